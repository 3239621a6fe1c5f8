//! A `Network` in Burn's `Learner`, and what Burn's metrics say of it.
#![cfg(feature = "train")]

mod support;

use burn::data::dataloader::DataLoaderBuilder;
use burn::data::dataset::InMemDataset;
use burn::optim::SgdConfig;
use burn::prelude::*;
use burn::train::metric::{AccuracyMetric, AurocMetric, LossMetric, Metric};
use burn::train::{Learner, LearnerSummary, SupervisedTraining};
use logitnet::NetworkConfig;
use logitnet::nn::RowBatcher;
use support::assert_close;

/// Trains on rows of one input. Gives the probabilities at 0 and at 1, and the last accuracy, AUROC and loss.
fn learn(rows: &[(f64, usize)], classes: usize) -> (Vec<f64>, Vec<f64>) {
    let loader = || {
        let dataset = InMemDataset::new(rows.iter().map(|&(x, class)| (vec![x], class)).collect());
        DataLoaderBuilder::new(RowBatcher).batch_size(rows.len()).set_device(Device::flex()).build(dataset)
    };
    let network = NetworkConfig::new(1, classes).with_seed(0).init(&Device::flex().autodiff());
    let metrics = (AccuracyMetric::new(), AurocMetric::default(), LossMetric::new());
    let names = [metrics.0.name(), metrics.1.name(), metrics.2.name()].map(|name| name.to_string());
    let logs = tempfile::tempdir().unwrap();
    let trained = SupervisedTraining::new(logs.path(), loader(), loader())
        .metrics(metrics)
        .with_application_logger(None)
        .num_epochs(120)
        .launch(Learner::new(network, SgdConfig::new().init(), 2.5));
    assert!(trained.error.is_none());

    let summary = LearnerSummary::new(logs.path(), &names).unwrap();
    let last = summary.metrics.valid.iter().map(|metric| metric.entries.last().unwrap().value).collect();
    let probabilities = trained.model.probabilities(Tensor::<2>::from_floats([[0.0], [1.0]], &Device::flex()));
    (probabilities.try_into_vec_as().unwrap(), last)
}

#[test]
fn learner_finds_logistic_regression_and_its_metrics_are_right() {
    // Class 1 has one row in four at 0, and three in four at 1.
    let rows = [(0.0, 0), (0.0, 0), (0.0, 0), (0.0, 1), (1.0, 0), (1.0, 1), (1.0, 1), (1.0, 1)];
    let (probabilities, metrics) = learn(&rows, 2);
    assert_close(&probabilities, &[0.75, 0.25, 0.25, 0.75], 1e-4);
    // Of 16 pairs, 9 are in order and 6 tie. Logits of [0, z] would give 62.5.
    let auroc = 100.0 * (9.0 + 6.0 / 2.0) / 16.0;
    let entropy = -(0.75 * 0.75_f64.ln() + 0.25 * 0.25_f64.ln());
    assert_close(&metrics, &[75.0, auroc, entropy], 1e-4);
}

#[test]
fn learner_finds_softmax_regression() {
    let counts = [(0.0, [3, 2, 1]), (1.0, [2, 1, 3])];
    let rows = counts.map(|(x, counts)| (0..3).flat_map(move |class| vec![(x, class); counts[class]]));
    let (probabilities, metrics) = learn(&rows.into_iter().flatten().collect::<Vec<_>>(), 3);
    assert_close(&probabilities, &[3.0, 2.0, 1.0, 2.0, 1.0, 3.0].map(|count| count / 6.0), 1e-4);
    assert_close(&metrics[..1], &[50.0], 1e-4);
}
