//! Generated tables and comparisons that several test files use.
#![allow(dead_code, reason = "each test file uses its own part")]

use logitnet::{Model, Reader, Table};
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Gumbel, StandardNormal};

pub const PENGUINS: &str = "examples/data/penguins.csv";

/// Property tests are seeded, and leave no files behind.
pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn normals(random: &mut Xoshiro256PlusPlus, count: usize) -> Vec<f64> {
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}

/// Standard normal inputs, row by row, and labels drawn from a softmax regression on them.
pub fn softmax_truth(seed: u64, rows: usize, width: usize, classes: usize) -> (Vec<f64>, Vec<u32>) {
    let mut random = random(seed);
    let (x, weights) = (normals(&mut random, rows * width), normals(&mut random, classes * width));
    let mut label = |(at, row): (usize, &[f64])| {
        let logit = |weights: &[f64]| row.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>() / (width as f64).sqrt();
        let noisy = weights.chunks(width).map(|weights| logit(weights) + random.sample(Gumbel::new(0.0, 1.0).unwrap()));
        let drawn = noisy.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
        // The first rows make sure that every class occurs.
        (if at < classes { at } else { drawn }) as u32
    };
    let y = x.chunks(width).enumerate().map(&mut label).collect();
    (x, y)
}

/// Columns `V1`, `V2`, … and the target `y`.
pub fn table(x: &[f64], y: &[u32]) -> Table {
    Table::from_rows(x, x.len() / y.len()).unwrap().with_labels("y", y).unwrap()
}

pub fn csv(text: &str) -> Table {
    Reader::new().read_from(text.as_bytes(), "data.csv").unwrap()
}

/// Every row's probabilities, one row after another.
pub fn probabilities(model: &Model, table: &Table) -> Vec<f64> {
    let predictions = model.predict(table).unwrap();
    (0..table.rows()).flat_map(|row| predictions.probabilities(row).unwrap().to_vec()).collect()
}

/// Within `tolerance`, relative to the expected value or, where that is under 1, absolute.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs().max(1.0),
            "at {at}: {found}, expected {expected}"
        );
    }
}
