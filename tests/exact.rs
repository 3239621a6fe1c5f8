//! Problems that can mislead a solver. Each is fitted rightly or refused with its cause.

mod support;

use logitnet::{Classifier, ErrorKind, Interval, Method, Model, NoticeKind, Penalty, Table};
use rand::RngExt;
use support::{assert_close, normals, probabilities, random, softmax_truth, table};

fn unpenalised() -> Classifier {
    Classifier::new().penalty(Penalty::None)
}

/// The group and the label of each row, for groups with these numbers of rows in each class.
fn grouped<const CLASSES: usize>(counts: &[[usize; CLASSES]]) -> (Vec<usize>, Vec<u32>) {
    let cells = counts
        .iter()
        .enumerate()
        .flat_map(|(group, counts)| (0..).zip(counts).map(move |(class, &rows)| (group, class, rows)));
    cells.flat_map(|(group, class, rows)| std::iter::repeat_n((group, class), rows)).unzip()
}

fn by_group(groups: &[usize], values: &[f64]) -> Vec<f64> {
    groups.iter().map(|&group| values[group]).collect()
}

fn log_odds([no, yes]: [usize; 2]) -> f64 {
    (yes as f64 / no as f64).ln()
}

#[test]
fn firth_adds_a_half_to_each_count_however_far_off_the_offset_starts() {
    let (groups, y) = grouped(&[[30, 20], [1, 0], [0, 2], [3, 1]]);
    let offsets = [0.0, 40.0, -60.0, 25.0];
    let table = Table::new().with_labels("g", &groups).unwrap().with_labels("y", y).unwrap();
    let table = table.with_numbers("o", by_group(&groups, &offsets)).unwrap();
    let model = Classifier::new().categorical(["g"]).offset("o").penalty(Penalty::Firth).fit(&table, "y").unwrap();
    let expected = by_group(&groups, &[20.5 / 51.0, 0.5 / 2.0, 2.5 / 3.0, 1.5 / 5.0]);
    assert_close(&Vec::from_iter(probabilities(&model, &table).into_iter().skip(1).step_by(2)), &expected, 1e-6);
}

#[test]
fn l1_with_many_classes_and_a_category_leaves_each_count_within_one_over_c() {
    for (seed, c) in [(0, 1.0), (1, 0.2), (2, 100.0), (3, 1e4)] {
        let mut random = random(seed);
        let counts: Vec<[usize; 10]> =
            (0..8).map(|_| std::array::from_fn(|_| random.random_range(0..6_usize).pow(3))).collect();
        let (groups, y) = grouped(&counts);
        let table = Table::new().with_labels("g", &groups).unwrap().with_labels("y", y).unwrap();
        let model = Classifier::new().categorical(["g"]).penalty(Penalty::l1(c)).fit(&table, "y").unwrap();
        let (fitted, coefficients) = (probabilities(&model, &table), model.coefficients().unwrap());
        for (group, counts) in counts.iter().enumerate() {
            let (row, rows) = (groups.partition_point(|&other| other < group), counts.iter().sum::<usize>() as f64);
            for class in 0..10 {
                let excess = counts[class] as f64 - rows * fitted[10 * row + class];
                match coefficients[class][1 + group].unwrap() {
                    0.0 => assert!(excess.abs() <= 1.0 / c + 1e-6),
                    weight => assert_close(&[excess], &[weight.signum() / c], 1e-6),
                }
            }
        }
    }
}

#[test]
fn sparse_timestamps_give_the_textbook_slope_and_error() {
    let (groups, y) = grouped(&[[30, 10], [15, 25]]);
    for start in [1.7e9, 1.7e12] {
        let (starts, times) = (Vec::from_iter(0..=y.len()), by_group(&groups, &[start, start + 1000.0]));
        let table = Table::from_sparse(&starts, &vec![0; y.len()], &times).unwrap().with_labels("y", &y).unwrap();
        let model = unpenalised().fit(&table, "y").unwrap();
        let slope = log_odds([15, 25]) - log_odds([30, 10]);
        let error = [30.0, 10.0, 15.0, 25.0].map(f64::recip).iter().sum::<f64>().sqrt();
        assert_close(&[1e3 * model.coefficient("0").unwrap()], &[slope], 1e-9);
        assert_close(&[1e3 * model.inference().unwrap().std_errors[0][1].unwrap()], &[error], 1e-9);
        assert_close(&probabilities(&model, &table)[..2], &[0.75, 0.25], 1e-6);

        // The penalty is on the raw slope, so it moves each group's count by 1 / (C × 1000).
        let lasso = Classifier::new().penalty(Penalty::l1(1e-3)).fit(&table, "y").unwrap();
        assert_close(&[1e3 * lasso.coefficient("0").unwrap()], &[log_odds([16, 24]) - log_odds([29, 11])], 1e-8);
    }
}

#[test]
fn a_column_that_varies_only_by_rounding_is_constant() {
    let (x, y) = softmax_truth(0, 200, 1, 2);
    let noise = y.iter().map(|&label| 1.0 - f64::from(label) * f64::EPSILON);
    let with_noise = table(&x, &y).with_numbers("total", noise).unwrap();
    let new = table(&x, &y).with_numbers("total", vec![1.001; 200]).unwrap();
    for classifier in [Classifier::new(), unpenalised(), Classifier::new().method(Method::Lda)] {
        let expected = probabilities(&classifier.fit(&table(&x, &y), "y").unwrap(), &new);
        assert_close(&probabilities(&classifier.fit(&with_noise, "y").unwrap(), &new), &expected, 1e-9);
    }
}

#[test]
fn separation_is_found_beside_a_heavy_tailed_column() {
    for (seed, classes) in (0..12).zip([2, 3, 4].into_iter().cycle()) {
        let (x, y) = softmax_truth(seed, 1000, 1, classes);
        let amount = normals(&mut random(seed), 1000).into_iter().map(|z| (5.0 * z).exp());
        // Neither column shows it alone: they differ only on a few rows of the first class.
        let a = normals(&mut random(seed + 100), 1000);
        let b = a.iter().zip(&y).enumerate().map(|(row, (a, &label))| a + f64::from(row < 20 && label == 0));
        let table = table(&x, &y).with_numbers("amount", amount).unwrap().with_numbers("b", b).unwrap();
        let error = unpenalised().fit(&table.with_numbers("a", a).unwrap(), "y").unwrap_err();
        assert_eq!(
            (error.kind(), error.terms()),
            (ErrorKind::Separation, &["b", "a"].map(String::from)[..]),
            "{error}"
        );
    }
}

#[test]
fn a_polynomial_in_the_year_goes_through_each_years_log_odds() {
    let all = [[30, 10], [15, 25], [20, 20], [8, 30], [25, 12]];
    for (counts, differences) in
        [(&all[..4], &[-1.0, 3.0, -3.0, 1.0][..]), (&all[..], &[1.0, -4.0, 6.0, -4.0, 1.0][..])]
    {
        let (degree, (groups, y)) = (counts.len() - 1, grouped(counts));
        let table = Table::new().with_numbers("year", groups.iter().map(|&group| 2010.0 + 3.0 * group as f64)).unwrap();
        let table = table.with_labels("y", y).unwrap();
        let fitted =
            unpenalised().features((1..=degree).map(|power| format!("year^{power}"))).fit(&table, "y").unwrap();
        let model = Model::from_bytes(&fitted.to_bytes()).unwrap();

        // The highest coefficient is a divided difference of independent log-odds.
        let divisor: f64 = (1..=degree).map(|power| 3.0 * power as f64).product();
        let variance = |[no, yes]: [usize; 2]| 1.0 / no as f64 + 1.0 / yes as f64;
        let highest: f64 = counts.iter().zip(differences).map(|(&counts, multiple)| multiple * log_odds(counts)).sum();
        let error = counts
            .iter()
            .zip(differences)
            .map(|(&counts, multiple)| multiple * multiple * variance(counts))
            .sum::<f64>()
            .sqrt();
        let found = [&model.coefficients().unwrap(), &model.inference().unwrap().std_errors]
            .map(|table| table[0][degree].unwrap() * divisor);
        assert_close(&found, &[highest, error], 1e-5);

        let limits = [-1.0, 1.0].map(|side| log_odds(all[0]) + side * 1.959_963_984_540_054 * variance(all[0]).sqrt());
        let interval = model.predict_intervals(&table).unwrap()[0].clone().unwrap()[1];
        assert_close(&interval, &limits.map(|z| 1.0 / (1.0 + (-z).exp())), 1e-5);
    }
}

#[test]
fn a_difference_of_timestamps_is_kept_but_a_rounded_sum_is_aliased() {
    let (x, y) = softmax_truth(3, 300, 2, 2);
    let column = |of: &dyn Fn(f64, f64) -> f64| x.chunks(2).map(|row| of(row[0], row[1])).collect::<Vec<f64>>();
    let with = |second: Vec<f64>| {
        let table = Table::new().with_numbers("start", column(&|a, _| (1.7e9 + 3e7 * a).round())).unwrap();
        table.with_numbers("second", second).unwrap().with_labels("y", &y).unwrap()
    };
    let delay = unpenalised().fit(&with(column(&|_, b| (3.0 * b).round())), "y").unwrap();
    let ends = with(column(&|a, b| (1.7e9 + 3e7 * a).round() + (3.0 * b).round()));
    let end = unpenalised().fit(&ends, "y").unwrap();
    let second =
        |model: &Model| [model.coefficient("second").unwrap(), model.inference().unwrap().std_errors[0][2].unwrap()];
    assert_close(&second(&end), &second(&delay), 1e-6);

    let sum = column(&|a, b| format!("{:.11e}", a + b / 3.0).parse().unwrap());
    let model = unpenalised().fit(&table(&x, &y).with_numbers("sum", sum).unwrap(), "y").unwrap();
    assert_eq!(model.coefficient("sum"), None);
}

#[test]
fn a_wild_value_leaves_the_profile_limits_of_the_rows_without_it() {
    let (groups, y) = grouped(&[[30, 10], [15, 25], [0, 1]]);
    let profile = |rows: usize| {
        let table = table(&by_group(&groups, &[0.0, 1.0, 1e9])[..rows], &y[..rows]);
        let model = unpenalised().interval(Interval::Profile).fit(&table, "y").unwrap();
        assert!(model.fit().notices.iter().all(|notice| notice.kind != NoticeKind::NoProfileLimit));
        let inference = model.inference().unwrap();
        [inference.conf_low, inference.conf_high].map(|limits| limits[0][1].unwrap())
    };
    assert_close(&profile(81), &profile(80), 1e-5);
}

#[test]
fn discriminant_refuses_more_terms_than_rows_and_names_a_category_that_determines_the_class() {
    let lda = Classifier::new().method(Method::Lda);
    let (x, y) = softmax_truth(0, 40, 60, 2);
    assert!(lda.fit(&table(&x, &y), "y").unwrap_err().message().contains("at most 38 terms"));

    let (groups, y) = grouped(&[[9, 0], [7, 0], [0, 8], [0, 6]]);
    let table =
        table(&x[..30], &y).with_labels("odour", groups.iter().map(|&group| ["a", "b", "c", "d"][group])).unwrap();
    let error = lda.fit(&table, "y").unwrap_err();
    assert_eq!((error.kind(), error.terms()), (ErrorKind::Separation, &["odour".to_owned()][..]));
}

#[test]
fn clusters_must_outnumber_the_coefficients() {
    let (x, y) = softmax_truth(0, 300, 3, 2);
    let fit = |clusters: u32| {
        unpenalised().cluster("site").fit(&table(&x, &y).with_numbers("site", (0..300).map(|row| row % clusters))?, "y")
    };
    assert!(fit(4).unwrap_err().message().contains("there are 4 for 4"));
    assert!(fit(5).is_ok());
}

#[test]
fn only_an_exact_fit_is_called_converged() {
    let (x, y) = softmax_truth(0, 60, 2, 2);
    let converged = |classifier: Classifier| classifier.fit(&table(&x, &y), "y").unwrap().fit().converged;
    assert_eq!(converged(Classifier::new()), Some(true));
    assert_eq!(converged(Classifier::new().hidden([2]).epochs(2)), None);
}

#[test]
fn a_reference_class_has_the_zero_row_and_the_others_are_against_it() {
    let (groups, y) = grouped(&[[30, 10, 20], [15, 25, 5]]);
    let table = table(&by_group(&groups, &[0.0, 1.0]), &y);
    let model = unpenalised().reference("y", "1").interval(Interval::Profile).fit(&table, "y").unwrap();
    let (coefficients, inference) = (model.coefficients().unwrap(), model.inference().unwrap());
    assert_eq!((model.classes(), model.reference_class()), (&["0", "1", "2"].map(String::from)[..], "1"));
    assert_eq!((&coefficients[1][..], &inference.std_errors[1][..]), (&[Some(0.0); 2][..], &[None; 2][..]));
    for (class, counts) in [(0, [[10, 30], [25, 15]]), (2, [[10, 20], [25, 5]])] {
        let slope = log_odds(counts[1]) - log_odds(counts[0]);
        let error = counts.as_flattened().iter().map(|&rows| 1.0 / rows as f64).sum::<f64>().sqrt();
        let ratio = model.odds_ratios().unwrap()[class][1].unwrap().ratio;
        assert_close(
            &[coefficients[class][1].unwrap(), inference.std_errors[class][1].unwrap(), ratio.ln()],
            &[slope, error, slope],
            1e-8,
        );

        // The third class has parameters of its own, so it plays no part in these two classes' profile.
        let (groups, y) = grouped(&counts);
        let pair = unpenalised()
            .interval(Interval::Profile)
            .fit(&support::table(&by_group(&groups, &[0.0, 1.0]), &y), "y")
            .unwrap();
        assert_close(
            &[inference.conf_low[class][1].unwrap()],
            &[pair.inference().unwrap().conf_low[0][1].unwrap()],
            1e-5,
        );
    }
}

#[test]
fn firth_adds_a_half_to_each_count_of_a_tall_table_that_is_mostly_separated() {
    let counts = [[70_000, 0], [0, 50_000], [30, 50]];
    let (groups, y) = grouped(&counts);
    let x: Vec<f64> = groups.iter().flat_map(|&group| [1, 2].map(|level| f64::from(group == level))).collect();
    let model = Classifier::new().penalty(Penalty::Firth).fit(&table(&x, &y), "y").unwrap();
    let [first, second, third] = counts.map(|[no, yes]| ((yes as f64 + 0.5) / (no as f64 + 0.5)).ln());
    let found: Vec<f64> = model.coefficients().unwrap().concat().into_iter().flatten().collect();
    assert_close(&found, &[first, second - first, third - first], 1e-5);
}

#[test]
fn a_large_matrix_gives_the_model_of_its_table() {
    let (rows, width) = (60_001, 19);
    let with = |penalty: Penalty| Classifier::new().penalty(penalty);
    let weights: Vec<f64> = (0..rows).map(|row| (row % 4) as f64).collect();
    for (classes, settings, is_weighted) in [
        (2, Classifier::new(), false),
        (2, with(Penalty::l1(0.01)), true),
        (2, with(Penalty::None).features([".", "spline(V5)"]), false),
        (3, with(Penalty::l2(1e-3)).no_standardize(), false),
        (3, Classifier::new().method(Method::Lda), true),
    ] {
        let (x, y) = softmax_truth(3, rows, width, classes);
        let mut x: Vec<f32> = x.into_iter().map(|x| x as f32).collect();
        for row in x.chunks_mut(width) {
            (row[0], row[1], row[2], row[6]) = (2000.0 + row[0], (1.5 * row[1]).exp(), 7.0, f32::from(row[6] > 1.0));
        }
        for cell in [0.5, 99_999.0, f32::NAN] {
            x[5 * width + 3] = cell;
            let table = Table::from_rows(&x, width).unwrap().with_labels(Table::LABEL, &y).unwrap();
            let [found, expected] = if is_weighted {
                let table = table.clone().with_numbers("w", weights.clone()).unwrap();
                [
                    settings.fit_weighted_slices(&x, &y, &weights),
                    settings.clone().weights("w").fit(&table, Table::LABEL),
                ]
            } else {
                [settings.fit_slices(&x, &y), settings.fit(&table, Table::LABEL)]
            }
            .map(Result::unwrap);
            let [fit, expected_fit] = [&found, &expected].map(Model::fit);
            let said = |model: &Model| Vec::from_iter(model.fit().notices.iter().map(ToString::to_string));
            assert_eq!(
                (fit.rows, found.classes(), said(&found)),
                (expected_fit.rows, expected.classes(), said(&expected))
            );
            assert_eq!(said(&found).iter().any(|note| note.contains("99999")), cell == 99_999.0);
            assert_close(&[fit.objective], &[expected_fit.objective], 1e-9);
            let (scored, of_table) = (found.predict_slices(&x).unwrap(), expected.predict(&table).unwrap());
            let [scored, of_table] = [&scored, &of_table].map(|all| &all.probability_matrix()[6 * classes..]);
            assert_close(scored, of_table, 1e-6);
        }
    }
}
