//! What is said of each predicted row: its reasons, and what is odd about it.

mod support;

use burn::prelude::*;
use logitnet::{
    Activation, Cause, Caveat, Classifier, Comparison, Encoder, ErrorKind, Layer, Link, Missing, Model, Network,
    NetworkConfig, NoticeKind, Penalty, PredictionCsv, Shard, Table,
};
use proptest::prelude::*;
use serde_json::{Value, json};
use support::{assert_close, cases, csv, normals, random, softmax_truth};

const COLUMNS: [&str; 4] = ["a", "b", "g", "h"];

/// Two correlated numbers, two categories, a weight `w` and an offset `o`.
fn rows(seed: u64, rows: usize, classes: usize) -> Table {
    let (x, y) = softmax_truth(seed, rows, 4, classes);
    let column = |of: &dyn Fn(&[f64]) -> f64| x.chunks(4).map(of).collect::<Vec<_>>();
    let noise = normals(&mut random(seed + 1), rows);
    let table = Table::new().with_numbers("a", column(&|x| 50.0 + 5.0 * x[0])).unwrap();
    let table = table.with_numbers("b", column(&|x| x[0] + x[1])).unwrap();
    let levels = x.chunks(4).map(|x| ["low", "mid", "top"][(x[1] + x[2] + 1.5).clamp(0.0, 2.0) as usize]);
    let table = table.with_labels("g", levels).unwrap();
    let table = table.with_labels("h", x.chunks(4).map(|x| x[3] > 0.3)).unwrap();
    let table = table.with_numbers("w", (0..rows).map(|row| 1.0 + (row % 3) as f64)).unwrap();
    table.with_numbers("o", noise).unwrap().with_labels("y", y).unwrap()
}

/// Each of `columns`' contributions to a row.
fn contributions(model: &Model, table: &Table, row: usize, columns: &[&str]) -> Vec<f64> {
    let reasons = model.reasons(table, usize::MAX).unwrap();
    assert_eq!(reasons.of(row).count(), columns.len());
    assert!(reasons.of(row).is_sorted_by(|a, b| a.contribution.abs() >= b.contribution.abs()));
    columns.iter().map(|&name| reasons.of(row).find(|reason| reason.column == name).unwrap().contribution).collect()
}

/// The log-odds, or with more classes that class's logit less the mean logit.
fn explained(logits: &[f64], class: usize) -> f64 {
    if logits.len() == 2 { logits[1] } else { logits[class] - logits.iter().sum::<f64>() / logits.len() as f64 }
}

fn mean(values: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    values.into_iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>() / weights.iter().sum::<f64>()
}

/// By the definition: over every order of the columns, the mean gain from giving the training rows the row's value.
fn shapley_values(model: &Model, train: &Table, new: &Table, row: usize) -> Vec<f64> {
    let class = model.predict(new).unwrap().class(row).unwrap();
    let worth = |coalition: usize| {
        let mut mixed = Table::new();
        for (bit, name) in COLUMNS.into_iter().enumerate() {
            let own = vec![new.text(name).unwrap()[row].clone(); train.rows()];
            mixed = mixed
                .with_labels(name, if coalition >> bit & 1 == 1 { own } else { train.text(name).unwrap() })
                .unwrap();
        }
        let predictions = model.predict(&mixed).unwrap();
        let logits = predictions.logit_matrix().chunks(model.classes().len());
        mean(logits.map(|logits| explained(logits, class)), &train.numbers("w").unwrap())
    };
    let worths: Vec<f64> = (0..16).map(worth).collect();
    let orders = (0..256).map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3));
    let mut values = vec![0.0; 4];
    for order in orders.filter(|order| (0..4).all(|column| order.contains(&column))) {
        let mut coalition = 0;
        for column in order {
            values[column] += (worths[coalition | 1 << column] - worths[coalition]) / 24.0;
            coalition |= 1 << column;
        }
    }
    values
}

/// Each row's contributions add up to its difference from the `baseline` logits.
fn assert_add_up(model: &Model, table: &Table, baseline: &[f64], tolerance: f64) {
    let (predictions, reasons) = (model.predict(table).unwrap(), model.reasons(table, 100).unwrap());
    for row in 0..table.rows() {
        let class = predictions.class(row).unwrap();
        let difference = explained(predictions.logits(row).unwrap(), class) - explained(baseline, class);
        assert_close(&[reasons.of(row).map(|reason| reason.contribution).sum()], &[difference], tolerance);
    }
}

/// The logits of a model of plain columns, at the means of its inputs.
fn logits_at_means(model: &Model, train: &Table) -> Vec<f64> {
    let values = |input: &String| match input.split_once('=') {
        Some((column, level)) => train.text(column).unwrap().iter().map(|text| f64::from(text == level)).collect(),
        None => train.numbers(input).unwrap(),
    };
    let means: Vec<f64> = model.inputs().iter().map(|input| mean(values(input), &vec![1.0; train.rows()])).collect();
    let mut probabilities = vec![0.0; model.classes().len()];
    model.predict_inputs(&means, &mut probabilities).unwrap();
    probabilities.iter().map(|p| (p / probabilities[0]).ln()).collect()
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn contributions_are_shapley_values_against_the_training_rows(
        seed in 0..1000_u64,
        classes in 2..4_usize,
        features in prop::sample::select(vec![
            "a b g h", "a*b*g h", "spline(a,3)*g steps(b,3):h", "g*h log(a):b a^2", "a:b:g:h", "g:log(a):h:a b",
        ]),
        penalty in prop::sample::select(vec![Penalty::l2(10.0), Penalty::l1(2.0)]),
    ) {
        let (train, new) = (rows(seed, 90, classes), rows(seed + 5, 4, classes));
        let classifier = Classifier::new().features(features.split(' ')).weights("w").penalty(penalty);
        let model = Model::from_bytes(&classifier.fit(&train, "y").unwrap().to_bytes()).unwrap();
        for row in 0..new.rows() {
            assert_close(&contributions(&model, &new, row, &COLUMNS), &shapley_values(&model, &train, &new, row), 1e-9);
        }
    }
}

#[test]
fn reference_levels_and_a_column_far_from_zero_keep_the_shapley_values() {
    let (train, new) = (rows(1, 400, 2), rows(2, 3, 2));
    let classifier = Classifier::new().features(["a*b*h", "g*h"]).weights("w").penalty(Penalty::None);
    let model = classifier.fit(&train, "y").unwrap();
    let expected = shapley_values(&model, &train, &new, 0);
    assert_close(&contributions(&model, &new, 0, &COLUMNS), &expected, 1e-9);

    let shifted = |table: &Table| {
        let far = Table::new().with_numbers("a", table.numbers("a").unwrap().iter().map(|a| a + 1e6)).unwrap();
        let others = ["b", "g", "h", "w", "y"].into_iter();
        others.fold(far, |far, name| far.with_labels(name, table.text(name).unwrap()).unwrap())
    };
    let model = classifier.fit(&shifted(&train), "y").unwrap();
    assert_close(&contributions(&model, &shifted(&new), 0, &COLUMNS), &expected, 1e-5);
}

#[test]
fn an_offset_is_a_column_and_other_links_add_up_in_log_odds() {
    let (train, new) = (rows(3, 200, 2), rows(4, 20, 2));
    let means = ["a", "b", "o"].map(|name| mean(train.numbers(name).unwrap(), &[1.0; 200]));
    let at_means = csv(&format!("a,b,o\n{},{},{}\n", means[0], means[1], means[2]));
    for link in [Link::Logit, Link::Probit, Link::Cloglog] {
        let model = Classifier::new().features(["a", "b"]).offset("o").link(link).fit(&train, "y").unwrap();
        assert_add_up(&model, &new, model.predict(&at_means).unwrap().logits(0).unwrap(), 1e-10);
        assert_close(&contributions(&model, &at_means, 0, &["a", "b", "o"]), &[0.0; 3], 1e-12);

        let [a, _, o] = contributions(&model, &new, 0, &["a", "b", "o"])[..] else { panic!() };
        let moved = |name: &str, mean: f64| new.numbers(name).unwrap()[0] - mean;
        assert_close(&[a / o], &[model.coefficient("a").unwrap() * moved("a", means[0]) / moved("o", means[2])], 1e-9);
    }
}

#[test]
fn a_missing_cell_and_an_unseen_level_count_for_their_columns() {
    let train = csv("x,g,y\n1,a,0\n2,b,0\n,a,1\n5,a,1\n,b,0\n4,a,1\n");
    let model = Classifier::new().missing(Missing::Keep).fit(&train, "y").unwrap();
    let [missing, a, b] = ["x=(missing)", "g=a", "g=b"].map(|term| model.coefficient(term).unwrap());
    let expected = [missing * (1.0 - 2.0 / 6.0), -a * 4.0 / 6.0 - b * 2.0 / 6.0];
    assert_close(&contributions(&model, &csv("x,g\n,c\n"), 0, &["x", "g"]), &expected, 1e-12);
}

#[test]
fn hidden_layers_add_up_from_the_terms_means() {
    for classes in [2, 3] {
        let (train, new) = (rows(5, 120, classes), rows(6, 20, classes));
        let base = Classifier::new().features(COLUMNS).epochs(8);
        let activations = [Activation::Sigmoid, Activation::Tanh, Activation::Relu, Activation::Silu];
        let plain = activations.map(|activation| base.clone().hidden([6, 3]).activation([activation]));
        for classifier in plain.into_iter().chain([base.hidden_auto()]) {
            let model = classifier.fit(&train, "y").unwrap();
            assert_add_up(&model, &new, &logits_at_means(&model, &train), 1e-8);
        }
    }
}

#[test]
fn a_model_from_parts_has_reasons_even_with_steps_and_a_hidden_softmax() {
    let (train, new, device) = (rows(7, 100, 3), rows(8, 20, 3), Device::flex());
    let encoder = Classifier::new().features(COLUMNS).encoder(&train, "y").unwrap();
    let steps = encoder.steps(&train, 4).unwrap().init(&device);
    let config = NetworkConfig::new(steps.outputs(), 3).with_hidden(vec![5]).with_seed(0);
    let network = config.with_activations(vec![Activation::Softmax]).init(&device);
    let model = Model::from_parts(encoder, network.with_steps(steps).unwrap()).unwrap();
    assert_add_up(&model, &new, &logits_at_means(&model, &train), 1e-10);
}

#[test]
fn layers_without_a_curve_give_the_shapley_values_of_their_products() {
    let (train, new) = (rows(9, 80, 3), rows(10, 3, 3));
    let encoder = Classifier::new().features(["a*g", "b:h"]).weights("w").encoder(&train, "y").unwrap();
    let network = encoder.network().with_hidden(vec![4]).with_activations(vec![Activation::Identity]).with_seed(1);
    let model = Model::from_parts(encoder, network.init(&Device::flex())).unwrap();
    assert_close(&contributions(&model, &new, 0, &COLUMNS), &shapley_values(&model, &train, &new, 0), 1e-9);
}

#[test]
fn the_rescale_rule_shares_a_units_change_in_proportion_to_its_inputs() {
    let (device, train) = (Device::flex(), csv("u,v,y\n-1,-1,0\n1,1,1\n"));
    let layer = |weights: Tensor<2>| Layer::from_tensors(weights, Tensor::zeros([1], &device), Activation::Sigmoid);
    let layers =
        vec![layer(Tensor::from_floats([[1.0], [3.0]], &device)), layer(Tensor::from_floats([[2.0]], &device))];
    let model = Model::from_parts(Encoder::fit(&train, "y").unwrap(), Network::from_layers(layers).unwrap()).unwrap();
    let new = csv("u,v\n1,1\n3,-1\n");
    let change = 2.0 * (1.0 / (1.0 + (-4.0_f64).exp()) - 0.5);
    assert_close(&contributions(&model, &new, 0, &["u", "v"]), &[0.25 * change, 0.75 * change], 1e-12);
    // Where the inputs cancel, the secant is the tangent: 1/4 at 0.
    assert_close(&contributions(&model, &new, 1, &["u", "v"]), &[1.5, -1.5], 1e-8);
}

#[test]
fn a_sparse_index_is_a_column_and_its_absence_can_be_a_reason() {
    let (x, y) = softmax_truth(11, 150, 12, 2);
    let x: Vec<f64> = x.iter().map(|&x| if x > 0.0 { x } else { 0.0 }).collect();
    let stored = || (0..x.len()).filter(|&cell| x[cell] != 0.0);
    let starts: Vec<usize> = (0..=150).map(|row| stored().filter(|cell| cell / 12 < row).count()).collect();
    let (indices, values): (Vec<u32>, Vec<f64>) = stored().map(|cell| (cell as u32 % 12, x[cell])).unzip();
    let table = Table::from_sparse(&starts, &indices, &values).unwrap().with_labels("y", y).unwrap();
    let model = Classifier::new().fit(&table, "y").unwrap();
    let (names, reasons) = (model.inputs(), model.reasons(&table, 4).unwrap());
    for (row, values) in x.chunks(12).enumerate() {
        let moved = |at: usize| values[at] - mean(x[at..].iter().step_by(12).copied(), &[1.0; 150]);
        let mut expected: Vec<_> =
            (0..12).map(|at| (names[at].as_str(), model.coefficient(&names[at]).unwrap() * moved(at))).collect();
        expected.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        assert_eq!(reasons.of(row).count(), 4);
        for (reason, (name, contribution)) in reasons.of(row).zip(expected) {
            assert_eq!(reason.column, name);
            assert_close(&[reason.contribution], &[contribution], 1e-12);
        }
    }
}

#[test]
fn a_product_of_too_many_columns_is_fitted_but_has_no_reasons() {
    let (x, y) = softmax_truth(12, 40, 30, 2);
    let table = support::table(&x, &y);
    let product = (1..=30).map(|number| format!("V{number}")).collect::<Vec<_>>().join(":");
    let model = Classifier::new().features([product]).fit(&table, "y").unwrap();
    assert_eq!(model.reasons(&table, 1).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_version_one_model_has_reasons_only_where_it_has_the_means_and_never_a_range() {
    let table = Table::read("tests/models/rows.csv").unwrap();
    let far = csv("x,z,g\n1e6,0,a\n");
    for kind in ["logistic", "lda", "cloglog", "network"] {
        let model = Model::load(format!("tests/models/{kind}.json")).unwrap();
        assert!(model.reasons(&table, 1).unwrap_err().help().contains("fit the model again"), "{kind}");
        assert_eq!(model.predict(&far).unwrap().caveats(), []);
    }
    // Without the category's three terms, one has the means as fills and the other as centres.
    for (kind, units) in [("logistic", 1), ("network", 3)] {
        let mut file: Value =
            serde_json::from_slice(&std::fs::read(format!("tests/models/{kind}.json")).unwrap()).unwrap();
        file["model"]["encoding"]["features"].as_array_mut().unwrap().pop();
        file["model"]["parameters"].as_array_mut().unwrap().drain(2 * units..5 * units);
        let model = Model::from_bytes(file.to_string().as_bytes()).unwrap();
        assert_add_up(&model, &table, &logits_at_means(&model, &table), 1e-10);
    }
}

/// `x` runs from 10 to 20 in the rows that count.
fn ranged() -> Model {
    let train = csv("x,g,w,y\n10,a,1,0\n12,b,1,1\n15,a,1,1\n20,b,1,0\n500,a,0,1\n-500,a,1,\n");
    Classifier::new().weights("w").fit(&train, "y").unwrap()
}

fn causes(caveats: &[Caveat]) -> Vec<(Cause, usize)> {
    caveats.iter().map(|caveat| (caveat.cause, caveat.rows)).collect()
}

#[test]
fn a_number_is_out_of_range_once_it_is_a_whole_width_beyond() {
    let model = Model::from_bytes(&ranged().to_bytes()).unwrap();
    let new = csv("x,g,y\n0,a,0\n30,a,1\n30.5,a,0\n-0.5,b,1\n99,,1\n");
    let expected = [(Cause::MissingCell, 1), (Cause::OutOfRange, 2)];
    let predictions = model.predict(&new).unwrap();
    assert_eq!(causes(predictions.caveats()), expected);
    assert_eq!(causes(&model.evaluate(&new).unwrap().caveats), expected);
    let message = r#"2 rows scored with a value in `x`, such as "30.5", far outside its training range of 10 to 20"#;
    assert_eq!(predictions.caveats()[1].to_string(), message);
    assert_eq!(logitnet::Notice::from(&predictions.caveats()[1]).kind, NoticeKind::OutOfRange);
}

#[test]
fn an_offset_that_is_also_a_feature_is_one_column() {
    let model = Classifier::new().features(["x"]).offset("x").fit(&csv("x,y\n1,0\n2,1\n3,0\n4,1\n"), "y").unwrap();
    let far = csv("x\n12.5\n");
    assert_close(&contributions(&model, &far, 0, &["x"]), &[10.0 * (1.0 + model.coefficient("x").unwrap())], 1e-12);
    assert_eq!(causes(model.predict(&far).unwrap().caveats()), [(Cause::OutOfRange, 1)]);
}

#[test]
fn rows_keep_their_reasons_among_many_others_and_beside_unscored_ones() {
    let (x, y) = softmax_truth(14, 2500, 3, 3);
    let holed: Vec<f64> = x.iter().enumerate().map(|(cell, &x)| if cell % 21 == 4 { f64::NAN } else { x }).collect();
    let (train, new) = (support::table(&x, &y), support::table(&holed, &y));
    for classifier in [Classifier::new().features(["V1*V2", "V3"]), Classifier::new().hidden([3]).epochs(2)] {
        let model = classifier.fit(&train, "y").unwrap();
        let reasons = model.reasons(&new, 2).unwrap();
        for row in (0..2500).step_by(31) {
            let alone = model.reasons(&new.take([row]).unwrap(), 3).unwrap();
            assert!(reasons.of(row).eq(alone.of(0).take(2)));
            assert_eq!(reasons.of(row).count(), if row % 7 == 1 { 0 } else { 2 });
        }
    }
}

#[test]
fn a_row_has_the_same_notes_alone_as_in_a_table() {
    let cells = [(15.0, Some("a")), (99.0, Some("c")), (99.0, None), (f64::NAN, Some("c"))];
    let table = Table::new().with_numbers("x", cells.map(|(x, _)| x)).unwrap();
    let (model, table) = (ranged(), table.with_optional_labels("g", cells.map(|(_, g)| g)).unwrap());
    let notes = model.notes(&table).unwrap();
    let found: Vec<Vec<Cause>> = notes.iter().map(|row| row.iter().map(|caveat| caveat.cause).collect()).collect();
    let missing = vec![Cause::MissingCell];
    assert_eq!(found, [vec![], vec![Cause::OutOfRange, Cause::UnseenIgnored], missing.clone(), missing]);
    for ((x, g), notes) in cells.into_iter().zip(notes) {
        assert_eq!(model.predict_row(&[("x", x.into()), ("g", g.into())]).unwrap().caveats, notes);
    }
}

#[test]
fn reasons_and_notes_are_text_in_csv_and_leave_unscored_rows_empty() {
    let model = Classifier::new().fit(&csv("\"=x,1\",y\n1,0\n2,1\n3,0\n4,1\n"), "y").unwrap();
    let mut writer = PredictionCsv::new(&model).reasons(5).notes(true).keep(["id"]);
    let text =
        writer.lines(&csv("\"=x,1\",id\n2.5,a\n,b\n")).unwrap() + &writer.lines(&csv("\"=x,1\",id\n,c\n")).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[0], "prediction,p_0,p_1,reason_1,contribution_1,note,id");
    assert!(lines[1].ends_with(",\"'=x,1\",0.0,,a"), "{text}");
    assert_eq!(lines[2], ",,,,,\"not scored: a missing cell in `=x,1`\",b");
    assert_eq!((lines.len(), causes(writer.caveats())), (4, vec![(Cause::MissingCell, 2)]));
}

#[test]
fn a_comparisons_folds_say_nothing_of_ranges_but_its_refit_does() {
    let (mut x, y) = softmax_truth(13, 60, 1, 2);
    x[7] = 30.0;
    let models = ["logistic".parse().unwrap()];
    let verdict = Comparison::new(Classifier::new()).models(models.clone()).run(&support::table(&x, &y), "y").unwrap();
    assert_eq!(verdict.caveats, []);
    let predictions = verdict.refit(&models[0]).unwrap().predict_slices(&[50.0, 70.0]).unwrap();
    assert_eq!(causes(predictions.caveats()), [(Cause::OutOfRange, 1)]);
}

#[test]
fn shards_remember_the_range_and_the_means_of_all_their_rows() {
    let shard = |x: [[f32; 1]; 2]| {
        let device = Device::flex();
        Shard { inputs: Tensor::from_floats(x, &device), labels: Tensor::from_ints([0, 1], &device) }
    };
    let model = Classifier::new().fit_shards(&[shard([[2.0], [9.0]]), shard([[-3.0], [4.0]])]).unwrap();
    let encoding = &serde_json::from_slice::<Value>(&model.to_bytes()).unwrap()["model"]["encoding"];
    assert_eq!((&encoding["variables"][0]["range"], &encoding["means"]["terms"]), (&json!([-3.0, 9.0]), &json!([3.0])));
}

#[test]
fn the_note_on_imputed_cells_counts_only_rows_that_were_fitted() {
    let table = csv("x,z,y\n1,1,0\n,2,1\n3,3,0\n4,4,1\n,,\n,5,\n5,,\n");
    let model = Classifier::new().missing(Missing::Impute).fit(&table, "y").unwrap();
    let notice = model.fit().notices.iter().find(|notice| notice.kind == NoticeKind::Imputed).unwrap();
    assert_eq!(notice.message, "missing cells were imputed in `x` (1)");
}
