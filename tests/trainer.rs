//! From a table to tensors, through the `Trainer`, to a model and back.

mod support;

use std::ops::ControlFlow;

use burn::prelude::*;
use logitnet::{
    Activation, Batch, Classifier, Encoder, ErrorKind, Layer, Link, Missing, Model, Network, NetworkConfig, Penalty,
    Place, Table, Targets, Trainer,
};
use rand::seq::SliceRandom;
use support::*;

fn numbers<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    tensor.try_into_vec_as().unwrap()
}

fn cost(network: &Network, batch: &Batch) -> f64 {
    network.cost(batch.inputs.clone(), batch.targets.clone()).into_scalar()
}

fn weights(network: &Network) -> Vec<f64> {
    network.layers().iter().flat_map(|layer| numbers(layer.weight.val())).collect()
}

/// Two columns in units of their own, a category, and the target `y`.
fn mixed(rows: usize, classes: usize) -> Table {
    let (x, y) = softmax_truth(1, rows, 3, classes);
    let table = Table::new().with_numbers("mass", x.chunks(3).map(|row| 4000.0 + 800.0 * row[0])).unwrap();
    let table = table.with_labels("site", x.chunks(3).map(|row| if row[1] > 0.0 { "north" } else { "south" })).unwrap();
    table.with_numbers("dose", x.chunks(3).map(|row| 0.01 * row[2])).unwrap().with_labels("y", y).unwrap()
}

/// A new network with one hidden layer, and the rows of `table` for it.
fn start(table: &Table, units: usize) -> (Network, Batch) {
    let (encoder, device) = (Encoder::fit(table, "y").unwrap(), Device::flex());
    (encoder.network().with_hidden(vec![units]).with_seed(0).init(&device), encoder.tensors(table, &device).unwrap())
}

/// Labels that nothing predicts, so that later epochs can only learn their rows by heart.
fn noise() -> (Network, Batch) {
    let (x, mut y) = softmax_truth(0, 200, 30, 2);
    y.shuffle(&mut random(0));
    start(&table(&x, &y), 64)
}

#[track_caller]
fn assert_refused<T>(result: logitnet::Result<T>, kind: ErrorKind, part: &str) {
    let error = result.err().expect("it is refused");
    assert!(error.kind() == kind && error.to_string().contains(part), "{:?}: {error}", error.kind());
}

#[test]
fn encoder_standardises_numbers_and_gives_every_level_an_indicator() -> logitnet::Result<()> {
    // `x` has the mean 5 and the standard deviation 2.
    let table = csv("g,x,y\na,2,no\nb,4,yes\na,4,no\nb,4,no\na,5,yes\nb,5,yes\na,7,no\nb,9,yes\n");
    let (encoder, device) = (Encoder::fit(&table, "y")?, Device::flex());
    assert_eq!(encoder.names(), ["g=a", "g=b", "x"]);
    assert_eq!(encoder.classes(), ["no", "yes"]);
    assert_eq!(encoder.network().input_variance, Some(2.0));
    assert_close(&numbers(encoder.tensors(&table, &device)?.inputs)[..6], &[1.0, 0.0, -1.5, 0.0, 1.0, -0.5], 1e-6);
    let unlabelled = csv("x,g\n11,b\n5,unseen\n");
    assert_close(&numbers(encoder.inputs(&unlabelled, &device)?), &[0.0, 1.0, 3.0, 0.0, 0.0, 0.0], 1e-6);
    Ok(())
}

#[test]
fn a_missing_cell_is_dropped_refused_or_filled_with_the_mean() -> logitnet::Result<()> {
    let (table, device) = (csv("x,z,y\n1,5,0\nNA,6,1\n3,8,1\n"), Device::flex());
    let dropping = Classifier::new().features(["x"]).encoder(&table, "y")?;
    assert_close(&numbers(dropping.tensors(&table, &device)?.inputs), &[-1.0, 1.0], 1e-6);
    assert_refused(dropping.inputs(&table, &device), ErrorKind::Data, "line 3");

    let filling = Classifier::new().features(["x"]).missing(Missing::Impute).encoder(&table, "y")?;
    let z = 1.5_f64.sqrt();
    assert_close(&numbers(filling.inputs(&table, &device)?), &[-z, 0.0, z], 1e-6);
    Ok(())
}

#[test]
fn first_layer_starts_in_inverse_proportion_to_the_spread_of_its_inputs() {
    let config = NetworkConfig::new(6, 2).with_hidden(vec![5]).with_seed(0);
    let first = |config: NetworkConfig| numbers(config.init(&Device::flex()).layers()[0].weight.val());
    let halves: Vec<f64> = first(config.clone()).iter().map(|weight| weight / 2.0).collect();
    assert_close(&first(config.with_input_variance(4.0 * 6.0)), &halves, 1e-6);
}

#[test]
fn encoder_and_trainer_give_the_model_of_the_classifier() -> logitnet::Result<()> {
    let device = Device::flex();
    // No rows are held back, then replicas judge the model, and then one split does.
    for (seed, rows, classes) in [(0, 40, 2), (1, 300, 3), (2, 2600, 2)] {
        let table = mixed(rows, classes);
        let model = Classifier::new().hidden([6, 4]).epochs(8).seed(seed).fit(&table, "y")?;

        let encoder = Encoder::fit(&table, "y")?;
        let network = encoder.network().with_hidden(vec![6, 4]).with_seed(seed).init(&device);
        let trained = Trainer::new().epochs(8).seed(seed).fit(network, encoder.tensors(&table, &device)?)?;
        assert_eq!(Some(trained.best_epoch), model.fit().best_epoch);
        let twin = Model::from_parts(encoder, trained.network)?;
        assert_close(&probabilities(&twin, &table), &probabilities(&model, &table), 1e-4);
    }
    Ok(())
}

#[test]
fn classifiers_encoder_carries_its_features_weights_and_groups() -> logitnet::Result<()> {
    let table = mixed(240, 2)
        .with_numbers("w", (0..240).map(|row| 0.5 + f64::from(row % 3)))?
        .with_labels("subject", (0..240).map(|row| row / 4))?;
    let classifier = Classifier::new().features(["mass", "site"]).weights("w").group("subject").hidden([5]).epochs(8);
    let (encoder, device) = (classifier.encoder(&table, "y")?, Device::flex());
    let batch = encoder.tensors(&table, &device)?;
    let groups = batch.groups.as_ref().unwrap();
    assert!(groups[0] == groups[3] && groups[3] != groups[4]);

    let network = encoder.network().with_hidden(vec![5]).with_seed(0).init(&device);
    let twin = Model::from_parts(encoder, Trainer::new().epochs(8).fit(network, batch)?.network)?;
    assert_close(&probabilities(&twin, &table), &probabilities(&classifier.fit(&table, "y")?, &table), 1e-4);
    Ok(())
}

/// The parts have the model's loss, and no epoch of further training costs a tenth more.
#[track_caller]
fn assert_trains_on_without_a_jump(model: Model, table: &Table) {
    let (before, device) = (model.evaluate(table).unwrap().log_loss, Device::flex());
    let (encoder, network) = model.into_parts(&device).unwrap();
    let batch = encoder.tensors(table, &device).unwrap();
    assert_close(&[cost(&network, &batch)], &[before], 1e-5);

    let trained = Trainer::new().epochs(10).validation(0.0).fit(network, batch).unwrap();
    assert!(trained.history.iter().all(|epoch| epoch.training_cost < 1.1 * before), "{before}: {:?}", trained.history);
    let after = Model::from_parts(encoder, trained.network).unwrap().evaluate(table).unwrap().log_loss;
    assert!(after < 1.01 * before, "from {before} to {after}");
}

#[test]
fn a_reloaded_model_trains_on_without_a_jump() -> logitnet::Result<()> {
    let penguins = Table::read(PENGUINS)?;
    let classifiers = [Classifier::new().hidden([16]), Classifier::new(), Classifier::new().penalty(Penalty::None)];
    for classifier in classifiers {
        for (table, target) in [(&penguins, "sex"), (&mixed(300, 3), "y")] {
            let model = classifier.fit(table, target)?;
            assert_trains_on_without_a_jump(Model::from_bytes(&model.to_bytes())?, table);
        }
    }
    Ok(())
}

#[test]
fn a_version_1_model_trains_on_without_a_jump() -> logitnet::Result<()> {
    let table = Table::read("tests/models/rows.csv")?;
    for name in ["network", "logistic", "softmax", "unpenalised", "lasso", "lda"] {
        println!("{name}");
        assert_trains_on_without_a_jump(Model::load(format!("tests/models/{name}.json"))?, &table);
    }
    Ok(())
}

#[test]
fn patience_stops_that_many_epochs_after_the_best() -> logitnet::Result<()> {
    let (network, batch) = noise();
    let trained = Trainer::new().epochs(150).validation(0.3).patience(4).fit(network, batch)?;
    let costs: Vec<f64> = trained.history.iter().map(|epoch| epoch.validation_cost.unwrap()).collect();
    assert!(costs.len() < 150 && costs.iter().all(|&cost| cost >= costs[trained.best_epoch - 1]));
    assert_eq!(costs.len(), trained.best_epoch + 4);
    Ok(())
}

#[test]
fn a_callback_sees_each_epoch_and_can_stop_the_run() -> logitnet::Result<()> {
    let (network, batch) = start(&mixed(200, 3), 4);
    let trainer = Trainer::new().epochs(10).validation(0.2);
    let mut seen = Vec::new();
    let stopped = trainer.fit_with(network.clone(), batch.clone(), |history| {
        seen.extend(history.last().copied());
        if history.len() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    assert_eq!(seen, stopped.history);
    assert_eq!(seen, trainer.fit(network, batch)?.history[..3]);
    assert!((1..=3).contains(&stopped.best_epoch));
    Ok(())
}

#[test]
fn dropout_hinders_learning_by_heart_and_follows_the_seed() {
    let (network, batch) = noise();
    let train = |trainer: Trainer| trainer.epochs(40).validation(0.0).fit(network.clone(), batch.clone()).unwrap();
    let [plain, dropped, again] = [0.0, 0.5, 0.5].map(|rate| train(Trainer::new().dropout(rate)).network);
    assert!(cost(&dropped, &batch) > 1.5 * cost(&plain, &batch));
    assert_eq!(weights(&dropped), weights(&again));
}

#[test]
fn class_weights_multiply_the_odds() -> logitnet::Result<()> {
    // The odds are 1 to 3 at both values of `x`, so weights of 1 and 6 make them 2 to 1.
    let table = csv(&format!("x,y\n{}", "1,0\n1,0\n1,0\n1,1\n2,0\n2,0\n2,0\n2,1\n".repeat(25)));
    let (network, batch) = start(&table, 4);
    let trained = Trainer::new().class_weights([1.0, 6.0]).validation(0.0).fit(network, batch.clone())?;
    assert_close(&numbers(trained.network.probabilities(batch.inputs)), &[1.0 / 3.0, 2.0 / 3.0].repeat(200), 0.02);
    Ok(())
}

#[test]
fn a_neuron_on_standardised_inputs_has_its_coefficients_in_the_tables_units() -> logitnet::Result<()> {
    // The mean is 5 and the standard deviation 2, so 3 (x - 5) / 2 + 1 = 1.5 x - 6.5.
    let encoder = Encoder::fit(&csv("x,y\n3,no\n7,yes\n"), "y")?;
    let device = Device::flex();
    let layer = Layer::from_tensors(
        Tensor::from_floats([[3.0]], &device),
        Tensor::from_floats([1.0], &device),
        Activation::Sigmoid,
    );
    let model = Model::from_parts(encoder, Network::from_layers(vec![layer])?)?;
    assert_close(&[model.coefficient("x").unwrap()], &[1.5], 1e-12);
    assert_close(model.predict_slices(&[0.0, 5.0])?.logit_matrix(), &[0.0, -6.5, 0.0, 1.0], 1e-12);
    Ok(())
}

#[test]
fn a_model_of_parts_predicts_as_its_network_and_is_saved_and_described() -> logitnet::Result<()> {
    let device = Device::flex();
    for (classes, hidden, title) in [
        (2, vec![], "Logistic regression"),
        (3, vec![], "Softmax regression"),
        (2, vec![5], "Network with hidden 5"),
        (3, vec![5, 4], "Network with hidden 5"),
    ] {
        let table = mixed(60, classes);
        let encoder = Encoder::fit(&table, "y")?;
        let network = encoder.network().with_hidden(hidden).with_seed(0).init(&device);
        let expected = numbers(network.probabilities(encoder.inputs(&table, &device)?));
        let model = Model::from_parts(encoder, network)?;
        assert_close(&probabilities(&model, &table), &expected, 1e-5);

        let reloaded = Model::from_bytes(&model.to_bytes())?;
        assert_eq!(probabilities(&reloaded, &table), probabilities(&model, &table));
        let summary = reloaded.summary().to_string();
        assert_eq!(summary, model.summary().to_string());
        assert!(summary.starts_with(title), "{summary}");
        assert!(["0 rows", "NaN", "converged", "Penalty"].iter().all(|word| !summary.contains(word)), "{summary}");

        let (encoder, network) = reloaded.into_parts(&device)?;
        assert_close(&numbers(network.probabilities(encoder.inputs(&table, &device)?)), &expected, 1e-5);
    }
    Ok(())
}

#[test]
fn settings_out_of_range_are_refused() {
    let (network, batch) = start(&mixed(60, 2), 4);
    for (trainer, part) in [
        (Trainer::new().epochs(0), ".epochs("),
        (Trainer::new().batch_size(0), ".batch_size("),
        (Trainer::new().learning_rate(f64::NAN), ".learning_rate("),
        (Trainer::new().validation(1.0), ".validation("),
        (Trainer::new().patience(0), "patience"),
        (Trainer::new().dropout(1.0), "dropout"),
        (Trainer::new().penalty(Penalty::Firth), "Penalty::Firth"),
        (Trainer::new().class_weights([1.0, 0.0]), "positive"),
        (Trainer::new().class_weights([1.0; 3]), "3 class weights"),
    ] {
        assert_refused(trainer.fit(network.clone(), batch.clone()), ErrorKind::Settings, part);
    }
}

#[test]
fn rows_that_do_not_suit_the_network_are_refused() {
    let device = Device::flex();
    let fit = |batch: Batch| Trainer::new().fit(NetworkConfig::new(2, 2).with_seed(0).init(&device), batch);
    let (inputs, labels) = (Tensor::<2>::ones([2, 2], &device), Tensor::<1, Int>::from_ints([0, 1], &device));
    assert_refused(fit((Tensor::ones([2, 3], &device), labels.clone()).into()), ErrorKind::Data, "takes 2 inputs");

    let missing = Tensor::from_floats([[0.0, 1.0], [f32::NAN, 1.0]], &device);
    assert_eq!(fit((missing, labels.clone()).into()).unwrap_err().place(), Some(&Place::Row(1)));

    let weightless = Targets::from(labels.clone()).with_weights(Tensor::zeros([2], &device));
    assert_refused(fit((inputs.clone(), weightless).into()), ErrorKind::Data, "no rows");

    let mut grouped = Batch::from((inputs, labels));
    grouped.groups = Some(vec![0]);
    assert_refused(fit(grouped), ErrorKind::Data, "groups");
}

#[test]
fn a_label_that_is_no_class_is_an_error() {
    let device = Device::flex();
    let batch = (Tensor::<2>::ones([2, 2], &device), Tensor::<1, Int>::from_ints([0, 2], &device));
    let trained = Trainer::new().fit(NetworkConfig::new(2, 2).with_seed(0).init(&device), batch);
    assert_refused(trained, ErrorKind::Data, "label 2 is not one of the classes");
}

#[test]
fn the_threshold_survives_a_round_trip_through_the_parts() -> logitnet::Result<()> {
    let model = Classifier::new().threshold(0.2).fit(&mixed(60, 2), "y")?;
    let (encoder, network) = model.into_parts(&Device::flex())?;
    assert_eq!(Model::from_parts(encoder, network)?.threshold(), 0.2);
    Ok(())
}

#[test]
fn parts_that_do_not_match_are_refused() -> logitnet::Result<()> {
    let (table, device) = (mixed(60, 2), Device::flex());
    let encoder = Encoder::fit(&table, "y")?;
    for config in [NetworkConfig::new(3, 2), NetworkConfig::new(4, 3), encoder.network().with_multi_label(true)] {
        let model = Model::from_parts(encoder.clone(), config.with_seed(0).init(&device));
        assert_refused(model, ErrorKind::Settings, "Encoder::network");
    }
    let layer =
        Layer::from_tensors(Tensor::full([4, 1], f32::NAN, &device), Tensor::zeros([1], &device), Activation::Sigmoid);
    assert_refused(Model::from_parts(encoder.clone(), Network::from_layers(vec![layer])?), ErrorKind::Data, "finite");
    assert_refused(encoder.tensors(&csv("mass,site,y\n1,north,0\n"), &device), ErrorKind::Data, "dose");

    let probit = Classifier::new().link(Link::Probit).fit(&table, "y")?;
    assert_refused(probit.into_parts(&device), ErrorKind::Settings, "logit");
    Ok(())
}
