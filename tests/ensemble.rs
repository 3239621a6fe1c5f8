//! The automatic network, and what awkward columns cost it and a plain one.

mod support;

use burn::prelude::*;
use burn::tensor::DType;
use logitnet::{
    Activation, Classifier, Encoder, ErrorKind, Missing, Model, NetworkConfig, StepsConfig, Table, Trainer,
};
use proptest::prelude::*;
use rand::RngExt;
use support::*;

const WIDTH: usize = 4;

/// Rows whose log-odds are a threshold, a product and a line, and the log loss of that truth on them.
struct Rows {
    x: Vec<f64>,
    y: Vec<u32>,
    truth: f64,
}

impl Rows {
    fn new(seed: u64, rows: usize) -> Self {
        let mut random = random(seed);
        let x = normals(&mut random, rows * WIDTH);
        let log_odds = |row: &[f64]| 3.0 * f64::from(row[0] > 0.3) + row[1] * row[2] + row[3] - 1.0;
        let chances: Vec<f64> = x.chunks(WIDTH).map(|row| 1.0 / (1.0 + (-log_odds(row)).exp())).collect();
        let y: Vec<u32> = chances.iter().map(|&chance| random.random_bool(chance).into()).collect();
        let truth = chances.iter().zip(&y).map(|(p, &y)| -(if y == 1 { *p } else { 1.0 - p }).ln()).sum::<f64>();
        Self { x, y, truth: truth / rows as f64 }
    }

    fn table(&self) -> Table {
        table(&self.x, &self.y)
    }
}

fn auto() -> Classifier {
    Classifier::new().hidden_auto()
}

/// The test log loss as a multiple of the truth's, once `spoil` has been at the training rows and the test rows.
fn relative_loss(classifier: &Classifier, spoil: impl Fn(&mut Rows, bool)) -> f64 {
    let (mut train, mut test) = (Rows::new(1, 3000), Rows::new(2, 10_000));
    spoil(&mut train, true);
    spoil(&mut test, false);
    classifier.fit(&train.table(), "y").unwrap().evaluate(&test.table()).unwrap().log_loss / test.truth
}

fn one_wild_value_in_each_column(rows: &mut Rows, is_training: bool) {
    if is_training {
        (0..WIDTH).for_each(|column| rows.x[(10 + column) * WIDTH + column] = 99_999.0);
    }
}

#[track_caller]
fn assert_under(loss: f64, most: f64) {
    assert!(loss < most, "{loss} times the truth's log loss");
}

#[test]
fn it_comes_close_to_the_truth_where_one_neuron_cannot() {
    assert_under(relative_loss(&auto(), |_, _| ()), 1.07);
    assert!(relative_loss(&Classifier::new(), |_, _| ()) > 1.15);
}

#[test]
fn a_wild_value_costs_little() {
    assert_under(relative_loss(&auto(), one_wild_value_in_each_column), 1.07);
}

#[test]
fn a_wild_value_flattens_no_column_of_a_plain_network() {
    for activation in [Activation::Sigmoid, Activation::Relu] {
        let plain = Classifier::new().hidden([16, 8]).activation([activation]);
        assert_under(relative_loss(&plain, one_wild_value_in_each_column), 1.03 * relative_loss(&plain, |_, _| ()));
    }
}

#[test]
fn a_wild_value_does_not_become_the_fill_of_missing_cells() {
    let blank = |rows: &mut Rows| rows.x.iter_mut().step_by(3).for_each(|x| *x = f64::NAN);
    for classifier in [auto(), Classifier::new().hidden([16])].map(|classifier| classifier.missing(Missing::Keep)) {
        let with_wild = relative_loss(&classifier, |rows, is_training| {
            blank(rows);
            one_wild_value_in_each_column(rows, is_training);
        });
        assert_under(with_wild, 1.03 * relative_loss(&classifier, |rows, _| blank(rows)));
    }
}

#[test]
fn a_long_tail_costs_little() {
    assert_under(relative_loss(&auto(), |rows, _| rows.x.iter_mut().for_each(|x| *x = (3.0 * *x).exp())), 1.07);
}

#[test]
fn twenty_columns_of_noise_cost_little() {
    let add_noise = |rows: &mut Rows, is_training: bool| {
        let mut random = random(3 + u64::from(is_training));
        rows.x = rows.x.chunks(WIDTH).flat_map(|row| [row, &normals(&mut random, 20)].concat()).collect();
    };
    assert_under(relative_loss(&auto(), add_noise), 1.1);
}

#[test]
fn weights_move_it_to_the_weighted_shares() {
    // The input says nothing, and a success counts three times.
    let table = Table::new().with_numbers("x", (0..2000).map(|row| f64::from(row / 2 % 10))).unwrap();
    let table = table.with_labels("y", (0..2000).map(|row| row % 2)).unwrap();
    let table = table.with_numbers("w", (0..2000).map(|row| 0.5 + f64::from(row % 2))).unwrap();
    let model = auto().sampling_weights("w").fit(&table, "y").unwrap();
    assert_close(&probabilities(&model, &table)[..20], &[0.25, 0.75].repeat(10), 0.03);
}

#[test]
fn a_category_of_thousands_of_levels_is_learned_and_groups_keep_it_from_being_memorised() {
    let sites: Vec<usize> = (0..16_000).map(|row| row % 2000).collect();
    let table = Table::new().with_labels("site", sites.iter().map(|site| format!("s{site}"))).unwrap();
    let table = table.with_labels("y", sites.iter().map(|site| site % 2)).unwrap();
    let kept = |model: Model| model.fit().history[model.fit().best_epoch.unwrap() - 1].validation_cost.unwrap();
    let classifier = auto().features(["site"]);
    assert!(kept(classifier.fit(&table, "y").unwrap()) < 0.05);
    assert_close(&[kept(classifier.group("site").fit(&table, "y").unwrap())], &[2_f64.ln()], 0.02);
}

fn penguins() -> (Table, Model) {
    let table = Table::read(PENGUINS).unwrap();
    let model = auto().missing(Missing::Keep).fit(&table, "species").unwrap();
    (table, model)
}

#[test]
fn it_is_saved_described_and_drawn_like_any_other_model() {
    let (table, model) = penguins();
    let loaded = Model::from_bytes(&model.to_bytes()).unwrap();
    assert_eq!(probabilities(&loaded, &table), probabilities(&model, &table));
    let summary = loaded.summary().to_string();
    assert!(summary.contains("Members: 8") && summary.contains("logistic units on 5 numeric inputs"), "{summary}");
    assert!(loaded.report(&table, &Default::default(), &[]).unwrap().contains("one of 8 members"));
    let loss = model.evaluate(&table).unwrap().log_loss;
    assert_close(&[model.fit().log_likelihood], &[-344.0 * loss], 1e-4);
}

#[test]
fn members_and_steps_that_do_not_agree_with_the_weights_are_refused() {
    let file: serde_json::Value = serde_json::from_slice(&penguins().1.to_bytes()).unwrap();
    for (path, value) in
        [("/members", 7), ("/steps/narrow/0/input", 0), ("/steps/wide/0/input", 99), ("/steps/wide/0/slope", 0)]
    {
        let mut edited = file.clone();
        *edited["model"].pointer_mut(path).unwrap() = value.into();
        assert_eq!(
            Model::from_bytes(edited.to_string().as_bytes()).unwrap_err().kind(),
            ErrorKind::ModelFile,
            "{path}"
        );
    }
}

#[test]
fn its_network_its_parts_and_single_rows_give_its_probabilities() -> logitnet::Result<()> {
    let (rows, device) = (Rows::new(0, 300), Device::flex());
    let x: Vec<f64> = rows.x.iter().map(|x| 50.0 * x + 1000.0).collect();
    let sites = (0..300).map(|row| ["a", "b"][row % 2]);
    let table = table(&x, &rows.y).with_labels("site", sites)?;
    let model = auto().features(["V1", "site", "V2", "V3", "V4"]).fit(&table, "y")?;
    let expected = probabilities(&model, &table);

    let encode = |(row, x): (usize, &[f64])| [x[0], 1.0 - (row % 2) as f64, (row % 2) as f64, x[1], x[2], x[3]];
    let inputs: Vec<f64> = x.chunks(WIDTH).enumerate().flat_map(encode).collect();
    let tensor = Tensor::<2>::from_data(TensorData::new(inputs.clone(), [300, 6]), (&device, DType::F64));
    let found: Vec<f64> = model.network(&device, DType::F64)?.probabilities(tensor).try_into_vec_as().unwrap();
    assert_close(&found, &expected, 1e-12);

    let mut of_row = [0.0; 2];
    model.predict_inputs(&inputs[6..12], &mut of_row)?;
    assert_close(&of_row, &expected[2..4], 1e-12);

    let (encoder, network) = model.into_parts(&device)?;
    let found: Vec<f64> = network.probabilities(encoder.inputs(&table, &device)?).try_into_vec_as().unwrap();
    assert_close(&found, &expected, 1e-4);
    assert_close(&probabilities(&Model::from_parts(encoder, network)?, &table), &expected, 1e-4);
    Ok(())
}

#[test]
fn the_trainer_takes_a_network_behind_an_encoders_steps() -> logitnet::Result<()> {
    let (train, test, device) = (Rows::new(1, 3000).table(), Rows::new(2, 10_000), Device::flex());
    let encoder = Encoder::fit(&train, "y")?;
    let steps = encoder.steps(&train, 16)?.init(&device);
    let config = NetworkConfig::new(steps.outputs(), 2).with_hidden(vec![32]).with_seed(0);
    let network = config.with_input_variance(WIDTH as f64).init(&device).with_steps(steps)?;
    let network = Trainer::new().fit(network, encoder.tensors(&train, &device)?)?.network;
    assert_under(Model::from_parts(encoder, network)?.evaluate(&test.table())?.log_loss / test.truth, 1.12);
    Ok(())
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let table = Rows::new(0, 3000).table();
    let fit = |threads: usize, seed: u64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| auto().seed(seed).fit(&table, "y").unwrap().to_bytes())
    };
    assert!(fit(1, 0) == fit(5, 0) && fit(1, 0) != fit(1, 1));
}

#[test]
fn a_penalty_is_refused_and_divergence_is_an_error() {
    let table = Rows::new(0, 300).table();
    assert_eq!(auto().penalty(logitnet::Penalty::l2(1.0)).fit(&table, "y").unwrap_err().kind(), ErrorKind::Settings);
    assert_eq!(auto().learning_rate(1e4).fit(&table, "y").unwrap_err().kind(), ErrorKind::NotConverged);
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn any_small_table_gives_probabilities(seed in 0_u64..1000, rows in 3_usize..60, classes in 2_usize..4, grain in 0.01..8.0_f64) {
        let (mut x, y) = softmax_truth(seed, rows, 2, classes);
        x.iter_mut().for_each(|x| *x = (*x / grain).round());
        let table = table(&x, &y);
        for row in probabilities(&auto().fit(&table, "y").unwrap(), &table).chunks(classes) {
            prop_assert!((row.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn a_change_of_units_changes_no_step(seed in 0_u64..1000, factor in 1e-3..1e3, shift in -10.0..10.0) {
        let outputs = |values: Vec<f64>| {
            let inputs = Tensor::<2>::from_data(TensorData::new(values, [200, 1]), (&Device::flex(), DType::F64));
            let steps = StepsConfig::fit(inputs.clone(), 8).unwrap().with_dtype(Some(DType::F64)).init(&Device::flex());
            steps.forward(inputs).try_into_vec_as::<f64>().unwrap()
        };
        let values: Vec<f64> = normals(&mut random(seed), 200).iter().map(|x| (100.0 * x).round() / 100.0).collect();
        let changed = values.iter().map(|x| factor * (x + shift)).collect();
        assert_close(&outputs(changed), &outputs(values), 1e-9);
    }
}
