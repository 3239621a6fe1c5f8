//! A device's random numbers belong to the whole process, so this file holds one test and nothing runs beside it.

use burn::prelude::*;
use burn::tensor::Distribution;
use logitnet::{LayerConfig, NetworkConfig, NeuronConfig};

/// What a fresh module of each kind gives for one row.
fn answers(seed: Option<u64>, device: &Device) -> [Vec<f32>; 4] {
    let row = || Tensor::<2>::from_floats([[1.0, -2.0]], device);
    let network = NetworkConfig { seed, ..NetworkConfig::new(2, 3) };
    let answers = [
        NeuronConfig { seed, ..NeuronConfig::new(2) }.init(device).forward(row()).into_data(),
        LayerConfig { seed, ..LayerConfig::new(2, 3) }.init(device).forward(row()).into_data(),
        network.init(device).forward(row()).into_data(),
        network.with_hidden(vec![4]).init(device).forward(row()).into_data(),
    ];
    answers.map(|answer| answer.iter().collect())
}

#[test]
fn the_device_decides_the_start_unless_a_seed_does() {
    let device = Device::flex();
    let differ = |a: &[Vec<f32>], b: &[Vec<f32>]| a.iter().zip(b).all(|(a, b)| a != b);
    let after_seeding = |device_seed: u64, seed: Option<u64>| {
        device.seed(device_seed);
        answers(seed, &device)
    };

    let first = after_seeding(1, None);
    assert!(differ(&first, &answers(None, &device)));
    assert!(differ(&first, &after_seeding(2, None)));
    assert_eq!(first, after_seeding(1, None));

    assert_eq!(after_seeding(1, Some(7)), after_seeding(2, Some(7)));
    let draw = || Tensor::<1>::random([8], Distribution::Default, &device).into_data();
    let after_seeded_modules = draw();
    device.seed(2);
    assert_eq!(after_seeded_modules, draw(), "an explicit seed must neither draw from the device nor reseed it");
}
