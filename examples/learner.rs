//! Burn's `Learner` trains a `Network` as it is, and reports Burn's own metrics. Run it with `--features train`.
//!
//! The class of a point says whether it lies inside a circle, which no straight boundary can tell.

use burn::data::dataloader::DataLoaderBuilder;
use burn::data::dataset::InMemDataset;
use burn::optim::AdamConfig;
use burn::prelude::*;
use burn::train::metric::{AccuracyMetric, AurocMetric, LossMetric};
use burn::train::{Learner, SupervisedTraining};
use logitnet::NetworkConfig;
use logitnet::nn::RowBatcher;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn points(count: usize, seed: u64) -> InMemDataset<(Vec<f64>, usize)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let point = |_| {
        let [x, y]: [f64; 2] = std::array::from_fn(|_| random.random_range(-2.0..2.0));
        (vec![x, y], usize::from(x.hypot(y) < 1.5))
    };
    InMemDataset::new((0..count).map(point).collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let network = NetworkConfig::new(2, 2).with_hidden(vec![32]).init(&device);

    let loader = || DataLoaderBuilder::new(RowBatcher).batch_size(200).set_device(Device::flex());
    let training = loader().shuffle(0).build(points(1000, 1));
    let validation = loader().build(points(200, 2));

    let logs = tempfile::tempdir()?;
    let trained = SupervisedTraining::new(logs.path(), training, validation)
        .metrics((AccuracyMetric::new(), AurocMetric::binary(), LossMetric::new()))
        .num_epochs(10)
        .summary()
        .launch(Learner::new(network, AdamConfig::new().init(), 0.1));

    let centre_and_corner = Tensor::<2>::from_floats([[0.0, 0.0], [2.0, 2.0]], &Device::flex());
    let inside: Vec<f32> = trained.model.probabilities(centre_and_corner).narrow(1, 1, 1).try_into_vec_as()?;
    println!("P(inside) is {:.3} at the centre and {:.3} in a corner.", inside[0], inside[1]);
    Ok(())
}
