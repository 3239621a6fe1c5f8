//! L1 and elastic-net fits against their optimality conditions, the path, the choice of C, and sparse input.

mod support;

use burn::prelude::*;
use burn::tensor::DType;
use logitnet::{Candidate, Classifier, Comparison, Model, Penalty, Strength, Table};
use proptest::prelude::*;
use rand::RngExt;
use support::{assert_close, cases, normals, probabilities, random, softmax_truth, table};

/// Correlated columns in units of their own, with row weights of which some are 0.
struct Problem {
    x: Vec<f64>,
    y: Vec<u32>,
    weights: Vec<f64>,
}

impl Problem {
    fn new(seed: u64, rows: usize, width: usize, classes: usize) -> Self {
        let (mut x, y) = softmax_truth(seed, rows, width, classes);
        for row in x.chunks_mut(width) {
            let shared = row[0];
            row.iter_mut()
                .enumerate()
                .for_each(|(at, x)| *x = (*x + shared + at as f64 % 3.0) * 4_f64.powi(at as i32 % 5 - 2));
        }
        let weight = |row: usize| if seed.is_multiple_of(2) || row < classes { 1.0 } else { (row % 5) as f64 / 2.0 };
        Self { x, y, weights: (0..rows).map(weight).collect() }
    }

    fn table(&self) -> Table {
        table(&self.x, &self.y).with_numbers("w", self.weights.clone()).unwrap()
    }

    fn fit(&self, penalty: Penalty, standardize: bool) -> Model {
        let settings = Classifier::new().weights("w").penalty(penalty);
        if standardize { settings } else { settings.no_standardize() }.fit(&self.table(), "y").unwrap()
    }

    /// At the optimum, each weight's pull from the mean cost is balanced by the penalty's. A weight that is exactly zero
    /// can resist any pull up to the L1 strength. Pulls are measured for each standard deviation of their column.
    #[track_caller]
    fn assert_optimal(&self, model: &Model) {
        let (fit, coefficients) = (model.fit(), model.coefficients().unwrap());
        let (total, classes, width) =
            (self.weights.iter().sum::<f64>(), model.classes().len(), self.x.len() / self.y.len());
        let (strength, l1_ratio) = (1.0 / (fit.penalty.c().unwrap() * total), fit.penalty.l1_ratio().unwrap());
        let mean =
            |of: &dyn Fn(usize) -> f64| (0..self.y.len()).map(|row| self.weights[row] * of(row)).sum::<f64>() / total;
        let p = probabilities(model, &self.table());
        let mut objective = mean(&|row| -p[row * classes + self.y[row] as usize].ln());
        for (class, coefficients) in (classes - coefficients.len()..).zip(&coefficients) {
            let residual = |row: usize| p[row * classes + class] - f64::from(self.y[row] as usize == class);
            assert_close(&[mean(&residual)], &[0.0], 1e-6);
            for column in 0..width {
                let centre = mean(&|row| self.x[row * width + column]);
                let centred = |row: usize| self.x[row * width + column] - centre;
                let deviation = mean(&|row| centred(row).powi(2)).sqrt();
                let unit = if fit.standardized { deviation } else { 1.0 };
                let b = coefficients[1 + column].unwrap() * unit;
                let pull = mean(&|row| residual(row) * centred(row)) / unit + strength * (1.0 - l1_ratio) * b;
                let excess = if b == 0.0 {
                    pull.abs() - strength * l1_ratio
                } else {
                    (pull + strength * l1_ratio * b.signum()).abs()
                };
                assert!(excess * unit / deviation <= 1e-6, "class {class}, column {column}: {b} is off by {excess:e}");
                objective += strength * ((1.0 - l1_ratio) / 2.0 * b * b + l1_ratio * b.abs());
            }
        }
        assert_close(&[fit.objective / total], &[objective], 1e-9);
    }
}

fn penalties() -> impl Strategy<Value = Penalty> {
    let l1_ratios = prop_oneof![3 => Just(1.0), 2 => 0.01..1.0, 1 => Just(0.0)];
    (-2.0..2.0_f64, l1_ratios).prop_map(|(power, l1_ratio)| Penalty::elastic_net(10_f64.powf(power), l1_ratio))
}

fn coefficients(model: &Model) -> Vec<f64> {
    model.coefficients().unwrap().concat().into_iter().flatten().collect()
}

fn compressed(x: &[f64], width: usize) -> Table {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in x.chunks(width) {
        for (column, &value) in (0..).zip(row).filter(|(_, value)| **value != 0.0) {
            columns.push(column);
            values.push(value);
        }
        starts.push(values.len());
    }
    Table::from_sparse(&starts, &columns, &values).unwrap()
}

proptest! {
    #![proptest_config(cases(96))]

    #[test]
    fn fit_is_optimal(seed in 0..1000_u64, rows in 12..200_usize, width in 1..20_usize, classes in 2..5_usize, penalty in penalties(), standardize: bool) {
        let problem = Problem::new(seed, rows, width, classes);
        problem.assert_optimal(&problem.fit(penalty, standardize));
    }

    #[test]
    fn fit_is_optimal_with_more_columns_than_rows(seed in 0..1000_u64, rows in 8..40_usize, width in 40..250_usize, classes in 2..4_usize, penalty in penalties(), standardize: bool) {
        let problem = Problem::new(seed, rows, width, classes);
        problem.assert_optimal(&problem.fit(penalty, standardize));
    }

    #[test]
    fn sparse_categorical_and_dense_forms_give_one_fit(seed in 0..1000_u64, levels in 2..30_usize, classes in 2..4_usize, penalty in penalties()) {
        let (rows, width, mut random) = (150, levels + 3, random(seed));
        let codes: Vec<[usize; 2]> =
            (0..rows).map(|row| [if row < levels { row } else { random.random_range(0..levels) }, row % 3]).collect();
        let y: Vec<u32> = (0..rows).map(|row| if row < classes { row } else { (codes[row][0] + random.random_range(0..3) / 2) % classes } as u32).collect();
        let x: Vec<f64> = codes.iter().flat_map(|&[a, b]| (0..width).map(move |at| f64::from(at == a || at == levels + b))).collect();
        let names = |at: usize| codes.iter().map(move |codes| format!("level{:02}", codes[at]));
        let categorical = Table::new().with_labels("a", names(0)).unwrap().with_labels("b", names(1)).unwrap();

        let [dense, others @ ..] = [Table::from_rows(&x, width).unwrap(), compressed(&x, width), categorical].map(|form| {
            let form = form.with_labels("y", &y).unwrap();
            let model = Classifier::new().no_standardize().penalty(penalty).fit(&form, "y").unwrap();
            (probabilities(&model, &form), model)
        });
        for (p, model) in others {
            assert_close(&[model.fit().objective], &[dense.1.fit().objective], 1e-9);
            assert_close(&p, &dense.0, 1e-6);
            // Under L1 alone, a column's levels can trade weight with the intercept at no cost.
            if penalty.l1_ratio() < Some(1.0) {
                assert_close(&coefficients(&model), &coefficients(&dense.1), 1e-4);
            }
        }
        Problem { x, y, weights: vec![1.0; rows] }.assert_optimal(&dense.1);
    }
}

#[test]
fn fit_is_optimal_on_tall_tables() {
    for (seed, rows, width, classes) in [(0, 60_000, 30, 2), (1, 40_000, 12, 2), (2, 30_000, 10, 4)] {
        let problem = Problem::new(seed, rows, width, classes);
        for penalty in [Penalty::l1(0.002), Penalty::l1(1.0), Penalty::elastic_net(0.01, 0.5)] {
            problem.assert_optimal(&problem.fit(penalty, true));
        }
    }
}

#[test]
fn repeated_and_constant_columns_leave_the_lasso_as_it_was() {
    let (x, y) = softmax_truth(1, 100, 4, 2);
    let padded: Vec<f64> = x.chunks(4).flat_map(|row| [row, row, &[7.0]].concat()).collect();
    let [plain, padded] = [&x, &padded].map(|x| Classifier::new().penalty(Penalty::l1(0.5)).fit_slices(x, &y).unwrap());
    assert_close(&[padded.fit().objective], &[plain.fit().objective], 1e-10);
    assert_eq!(padded.coefficient("V9"), Some(0.0));
}

#[test]
fn summary_names_the_selected_columns() {
    let x = normals(&mut random(2), 400 * 10);
    let y: Vec<bool> = x.chunks(10).map(|row| row[2] > row[6]).collect();
    let model = Classifier::new().penalty(Penalty::l1(0.03)).fit_slices(&x, &y).unwrap();
    assert_eq!(model.selected(), ["V3", "V7"]);
    assert!(model.summary().to_string().contains("Selected 2 of 10 terms: `V3`"), "{}", model.summary());
}

/// Tall and wide, for two classes and for three.
fn shapes() -> impl Iterator<Item = Problem> {
    [(0, 150, 8, 2), (1, 150, 6, 3), (3, 40, 90, 2), (2, 45, 60, 3)]
        .into_iter()
        .map(|(seed, rows, width, classes)| Problem::new(seed, rows, width, classes))
}

#[test]
fn path_starts_at_the_largest_c_that_zeroes_everything_and_equals_direct_fits() {
    for problem in shapes() {
        for (l1_ratio, standardize) in [(1.0, true), (0.5, true), (1.0, false)] {
            let direct = |c: f64| problem.fit(Penalty::elastic_net(c, l1_ratio), standardize);
            let settings = Classifier::new().weights("w").penalty(Penalty::elastic_net(1.0, l1_ratio));
            let path = if standardize { settings } else { settings.no_standardize() }
                .path(&problem.table(), "y", &[])
                .unwrap();
            assert!(path[0].model.selected().is_empty() && !direct(1.001 * path[0].c).selected().is_empty());
            assert!(path.is_sorted_by(|a, b| a.c < b.c));
            path.iter().for_each(|point| problem.assert_optimal(&point.model));
            for point in path.iter().step_by(7) {
                assert_close(&coefficients(&point.model), &coefficients(&direct(point.c)), 1e-5);
            }
        }
    }
}

#[test]
fn lasso_is_optimal_among_thousands_of_columns() {
    for (seed, classes, c) in [(0, 2, 0.1), (1, 2, 1.0), (2, 3, 0.3)] {
        let problem = Problem::new(seed, 120, 5000, classes);
        problem.assert_optimal(&problem.fit(Penalty::l1(c), true));
    }
}

#[test]
fn path_follows_a_given_grid_in_any_order() {
    let (problem, grid) = (Problem::new(4, 80, 10, 2), [10.0, 0.001, 1.0, 0.1]);
    for penalty in [Penalty::l1(1.0), Penalty::l2(1.0)] {
        let path = Classifier::new().weights("w").penalty(penalty).path(&problem.table(), "y", &grid).unwrap();
        assert_eq!(path.iter().map(|point| point.model.fit().penalty.c().unwrap()).collect::<Vec<_>>(), grid);
        path.iter().for_each(|point| problem.assert_optimal(&point.model));
    }
    assert!(Classifier::new().penalty(Penalty::None).path(&problem.table(), "y", &grid).is_err());
    assert!(Classifier::new().path(&problem.table(), "y", &[0.0]).is_err());
}

#[test]
fn chosen_c_has_the_lowest_loss_and_gives_the_direct_fit() {
    for problem in shapes() {
        for l1_ratio in [0.0, 0.5, 1.0] {
            let model = problem.fit(Penalty::elastic_net(Strength::Auto, l1_ratio), true);
            let tuning = model.fit().tuning.as_ref().unwrap();
            let best = (0..tuning.c.len()).min_by(|&a, &b| tuning.log_loss[a].total_cmp(&tuning.log_loss[b])).unwrap();
            let near = tuning.log_loss.iter().position(|&loss| loss <= tuning.log_loss[best] + tuning.std_error[best]);
            assert_eq!([tuning.best_c, tuning.one_std_error_c], [tuning.c[best], tuning.c[near.unwrap()]]);
            let direct = problem.fit(Penalty::elastic_net(tuning.best_c, l1_ratio), true);
            assert_eq!(model.fit().penalty, direct.fit().penalty);
            assert_close(&coefficients(&model), &coefficients(&direct), 1e-9);
        }
    }
}

#[test]
fn curve_is_the_loss_of_separate_fits_on_the_folds_of_a_comparison() {
    for mut problem in shapes() {
        // Scaling learned from all the rows would differ plainly in the fold that holds this one out.
        problem.x[0] += 1.0;
        for l1_ratio in [0.0, 1.0] {
            let model = problem.fit(Penalty::elastic_net(Strength::Auto, l1_ratio), true);
            let tuning = model.fit().tuning.as_ref().unwrap();
            for at in [2, 5, 8] {
                let settings = Classifier::new().weights("w").penalty(Penalty::elastic_net(tuning.c[at], l1_ratio));
                let verdict =
                    Comparison::new(settings).models([Candidate::Logistic]).run(&problem.table(), "y").unwrap();
                // The folds along the curve are solved to about three digits.
                assert_close(&[tuning.log_loss[at]], &[verdict.scores[0].log_loss], 1e-3);
            }
        }
    }
}

#[test]
fn svmlight_is_read_from_zero_or_one_and_unseen_indices_add_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let read = |text: &str| {
        std::fs::write(folder.path().join("rows.svm"), text).unwrap();
        Table::read(folder.path().join("rows.svm")).unwrap()
    };
    let dense = Classifier::new()
        .no_standardize()
        .fit_slices(&[2.0, 0.0, 0.0, 1.5, 1.0, -1.0, 0.0, 0.0], &[1, 0, 1, 0])
        .unwrap();
    for (a, b) in [(0, 1), (1, 2)] {
        let text = format!("# four rows\n1 {a}:2\n0 {b}:1.5 # a remark\n1 {a}:1 {b}:-1\n0\n");
        let model = Classifier::new().fit(&read(&text), Table::LABEL).unwrap();
        assert_eq!(model.inputs(), [a.to_string(), b.to_string()]);
        assert_close(&coefficients(&model), &coefficients(&dense), 1e-8);
        let found = probabilities(&model, &read(&format!("1 {b}:3 900:5\n")));
        assert_close(&found, &probabilities(&dense, &Table::from_rows(&[0.0, 3.0], 2).unwrap()), 1e-8);
    }
}

#[test]
fn sparse_rows_and_many_levels_are_never_made_dense() {
    // Written out, the sparse rows would take 160 GB and the indicators 8 GB.
    let rows = 100_000;
    let y: Vec<usize> = (0..rows).map(|row| row % 2).collect();
    let columns: Vec<u32> = (0..rows as u32).flat_map(|row| [row % 2, 2 + 2 * row]).collect();
    let starts: Vec<usize> = (0..=rows).map(|row| 2 * row).collect();
    let sparse = Table::from_sparse(&starts, &columns, &vec![1.0; 2 * rows]).unwrap();
    let levels = Table::new().with_labels("shop", (0..rows).map(|row| format!("s{}", row % 10_000))).unwrap();
    for data in [sparse, levels].map(|data| data.with_labels("y", &y).unwrap()) {
        for penalty in [Penalty::l2(1.0), Penalty::l1(1.0)] {
            let model = Classifier::new().penalty(penalty).fit(&data, "y").unwrap();
            assert_eq!(model.evaluate(&data).unwrap().accuracy, 1.0);
        }
    }
}

fn first_layer(model: &Model) -> Vec<f64> {
    model.network(&Device::flex(), DType::F64).unwrap().layers()[0].weight.val().try_into_vec_as().unwrap()
}

#[test]
fn l1_shrinks_a_hidden_layers_weights_on_noise() {
    const C: f64 = 0.5;
    let x = normals(&mut random(5), 1500 * 10);
    let y: Vec<u32> = x.chunks(10).map(|row| u32::from(row[0] * row[1] > 0.0)).collect();
    let data = table(&x, &y);
    let on_noise = |model: &Model| first_layer(model)[2 * 8..].iter().map(|weight| weight.abs()).sum::<f64>();
    let unpenalised = on_noise(&Classifier::new().hidden([8]).penalty(Penalty::None).fit(&data, "y").unwrap());
    for l1_ratio in [1.0, 0.5] {
        let settings = Classifier::new().hidden([8]).no_standardize().penalty(Penalty::elastic_net(C, l1_ratio));
        let model = settings.fit(&data, "y").unwrap();
        let evaluation = model.evaluate(&data).unwrap();
        assert!(evaluation.accuracy > 0.9, "{}", evaluation.accuracy);
        assert!(on_noise(&model) < unpenalised / 2.0, "{} against {unpenalised}", on_noise(&model));

        let penalty = model.network(&Device::flex(), DType::F64).unwrap().elastic_net_penalty(C, l1_ratio, 1500.0);
        let (objective, loss) = (model.fit().objective / 1500.0, -model.fit().log_likelihood / 1500.0);
        assert_close(&[objective - loss], &[penalty.into_scalar::<f64>()], 1e-9);
        // Training sums its loss in f32.
        assert_close(&[loss], &[evaluation.log_loss], 1e-9);
    }
}

#[test]
fn hidden_layer_learns_xor_from_sparse_rows() {
    let (rows, width, mut random) = (1200, 300, random(6));
    let (mut x, mut y) = (vec![0.0; rows * width], Vec::new());
    for row in x.chunks_mut(width) {
        let [a, b]: [bool; 2] = [random.random(), random.random()];
        (row[0], row[width - 1]) = (a.into(), b.into());
        row[random.random_range(1..width - 1)] = 0.5;
        y.push(u32::from(a != b));
    }
    let (data, device) = (compressed(&x, width).with_labels("y", &y).unwrap(), Device::flex());
    for penalty in [Penalty::default(), Penalty::l1(3.0)] {
        let model = Classifier::new().hidden([8]).penalty(penalty).fit(&data, "y").unwrap();
        assert!(model.evaluate(&data).unwrap().accuracy > 0.99);
        let dense = Tensor::from_data(TensorData::new(x.clone(), [rows, width]), (&device, DType::F64));
        let expected: Vec<f64> =
            model.network(&device, DType::F64).unwrap().probabilities(dense).try_into_vec_as().unwrap();
        assert_close(&probabilities(&model, &data), &expected, 1e-10);
    }
}

#[test]
fn ridge_is_optimal_on_tall_and_on_wide_tables() {
    for (seed, rows, width, classes) in [(0, 90_000, 12, 2), (1, 40_000, 40, 2), (2, 30, 3000, 2), (3, 25, 900, 4)] {
        let problem = Problem::new(seed, rows, width, classes);
        for (c, standardize) in [(1.0, true), (1000.0, false)] {
            problem.assert_optimal(&problem.fit(Penalty::l2(c), standardize));
        }
    }
}

#[test]
fn l1_on_many_levels_leaves_each_levels_residuals_within_one_over_c() {
    let (rows, mut random) = (12_000, random(4));
    let columns = [300_usize, 40, 2].map(|levels| {
        (0..rows).map(|_| (levels as f64 * random.random::<f64>().powi(2)) as usize).collect::<Vec<usize>>()
    });
    for (classes, c) in [(2, 1.0), (2, 0.05), (3, 0.5)] {
        let draw =
            |row: usize| (columns[0][row] % 5 / 2 + columns[1][row] % 3 / 2 + random.random_range(0..4) / 3) % classes;
        let y: Vec<usize> = (0..rows).map(draw).collect();
        let mut table = Table::new().with_labels("y", &y).unwrap();
        for (name, codes) in ["a", "b", "c"].into_iter().zip(&columns) {
            table = table.with_labels(name, codes.iter().map(|code| format!("level{code:03}"))).unwrap();
        }
        let model = Classifier::new().penalty(Penalty::l1(c)).fit(&table, "y").unwrap();
        let (p, coefficients) = (probabilities(&model, &table), model.coefficients().unwrap());
        let mut weights = coefficients.last().unwrap()[1..].iter().flatten();
        for codes in &columns {
            let mut residuals = std::collections::BTreeMap::<usize, f64>::new();
            for (row, &code) in codes.iter().enumerate() {
                *residuals.entry(code).or_default() += f64::from(y[row] == classes - 1) - p[(row + 1) * classes - 1];
            }
            for (residual, &weight) in residuals.into_values().zip(&mut weights) {
                let excess =
                    if weight == 0.0 { residual.abs() - 1.0 / c } else { (residual - weight.signum() / c).abs() };
                assert!(excess < 1e-3, "{weight} leaves {residual} at C = {c}");
            }
        }
    }
}
