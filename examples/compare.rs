//! Is one neuron enough? Asked of the sex of penguins, and of points in a ring, where no straight boundary can help.

use logitnet::{Candidate, Classifier, Comparison, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn ring(rows: usize) -> logitnet::Result<Table> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let points: Vec<f64> = (0..2 * rows).map(|_| random.random_range(-1.0..1.0)).collect();
    let mut is_inside = |point: &[f64]| point[0].hypot(point[1]) + random.random_range(-0.2..0.2) < 0.8;
    Table::from_rows(&points, 2)?.with_labels("inside", points.chunks(2).map(&mut is_inside))
}

fn main() -> logitnet::Result<()> {
    let models = [
        Candidate::Baseline,
        Candidate::Lda,
        Candidate::Logistic,
        Candidate::Hidden(vec![8]),
        Candidate::Hidden(vec![8, 8]),
    ];
    let comparison = Comparison::new(Classifier::new()).models(models);

    for (table, target) in [(Table::read("examples/data/penguins.csv")?, "sex"), (ring(1000)?, "inside")] {
        // Every model is scored on the same held-out folds.
        let verdict = comparison.run(&table, target)?;
        println!("{verdict}");

        // The recommended model is the smallest that is within one standard error of the best.
        let candidate = &verdict.recommended().candidate;
        let model = verdict.refit(candidate)?;
        println!("\nFitted again on all rows, `{candidate}` has {} parameters.\n", model.parameters());
    }
    Ok(())
}
