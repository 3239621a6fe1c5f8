//! As C falls, L2 shrinks every weight a little, while L1 sets them to exactly zero, one after another.

use logitnet::{Classifier, Penalty, Strength, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Only the first three columns matter.
const TRUTH: [f64; 8] = [2.0, -1.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0];

fn cells(weights: impl Iterator<Item = f64>) -> String {
    weights.map(|weight| if weight == 0.0 { format!("{:>8}", ".") } else { format!("{weight:>8.3}") }).collect()
}

fn main() -> logitnet::Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let values: Vec<f64> = (0..400 * TRUTH.len()).map(|_| random.sample(StandardNormal)).collect();
    let labels = values.chunks(TRUTH.len()).map(|row| {
        let logit: f64 = row.iter().zip(TRUTH).map(|(x, weight)| x * weight).sum();
        random.random_bool(1.0 / (1.0 + (-logit).exp()))
    });
    let table = Table::from_rows(&values, TRUTH.len())?.with_labels("y", labels)?;

    println!("{:<14}{}", "", table.names().take(TRUTH.len()).map(|name| format!("{name:>8}")).collect::<String>());
    println!("{:<14}{}", "the truth", cells(TRUTH.into_iter()));
    for (name, penalty) in [("L2", Penalty::l2(Strength::Auto)), ("L1", Penalty::l1(Strength::Auto))] {
        let classifier = Classifier::new().penalty(penalty);
        println!();
        for point in classifier.path(&table, "y", &[10.0, 0.3, 0.1, 0.03, 0.01, 0.003])? {
            let weights = point.model.inputs().into_iter().filter_map(|input| point.model.coefficient(&input));
            println!("{name}, C = {:<6}{}", point.c, cells(weights));
        }
        if let Some(tuning) = &classifier.fit(&table, "y")?.fit().tuning {
            let [best, simplest] = [tuning.best_c, tuning.one_std_error_c];
            println!("Cross-validation picks C = {best:.3}, and C = {simplest:.3} is within one standard error of it.");
        }
    }
    Ok(())
}
