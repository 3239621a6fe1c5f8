//! A `Network` as the head of your own Burn model: trained end to end, saved, and loaded again.
//!
//! Each row is a noisy signal with a spike up, a spike down or neither, anywhere along it. A convolution finds the spike.

use burn::nn::conv::{Conv1d, Conv1dConfig};
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use logitnet::{Evaluation, Network, NetworkConfig};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const LENGTH: usize = 24;

#[derive(Module, Debug)]
struct Detector {
    filters: Conv1d,
    head: Network,
}

impl Detector {
    fn new(device: &Device) -> Self {
        let head = NetworkConfig::new(8, 3).with_hidden(vec![8]).init(device);
        Self { filters: Conv1dConfig::new(1, 8, 3).init(device), head }
    }

    /// Each filter's strongest response. `[rows, 1, LENGTH]` -> `[rows, 8]`.
    fn features(&self, signals: Tensor<3>) -> Tensor<2> {
        self.filters.forward(signals).max_dim(2).squeeze_dim(2)
    }
}

fn signals(labels: &[u32], random: &mut Xoshiro256PlusPlus, device: &Device) -> Tensor<3> {
    let mut values: Vec<f32> = (0..labels.len() * LENGTH).map(|_| random.random_range(-1.0..1.0)).collect();
    for (signal, &label) in values.chunks_mut(LENGTH).zip(labels) {
        signal[random.random_range(1..LENGTH - 1)] += [0.0, 1.9, -1.9][label as usize];
    }
    Tensor::from_data(TensorData::new(values, [labels.len(), 1, LENGTH]), device)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (device, mut random) = (Device::flex().autodiff(), Xoshiro256PlusPlus::seed_from_u64(0));
    device.seed(0);
    let (mut detector, mut optimiser, labels) =
        (Detector::new(&device), AdamConfig::new().init(), [0, 1, 2].repeat(20));
    for step in 0..=400 {
        let features = detector.features(signals(&labels, &mut random, &device));
        let cost = detector.head.cost(features, Tensor::<1, Int>::from_data(labels.as_slice(), &device));
        if step % 100 == 0 {
            println!("step {step:>3}: cost {:.3}", cost.clone().into_scalar::<f64>());
        }
        let gradients = GradientsParams::from_grads(cost.backward(), &detector);
        detector = optimiser.step(0.03, detector, gradients);
    }

    let folder = tempfile::tempdir()?;
    detector.save_file(folder.path().join("detector.bpk"))?;
    let (device, labels) = (Device::flex(), labels.repeat(10));
    let loaded = Detector::new(&device).try_load_file(folder.path().join("detector.bpk"))?;
    let logits: Vec<f64> =
        loaded.head.forward(loaded.features(signals(&labels, &mut random, &device))).try_into_vec_as()?;
    println!("\nSaved, loaded, and tried on new signals:\n\n{}", Evaluation::from_logits(&logits, &labels)?);
    Ok(())
}
