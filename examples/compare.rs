//! Is one neuron enough? Asked of the sex of penguins, of who survived the Titanic, and of a three-way XOR.

use logitnet::{Classifier, Comparison, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The class is the sign of a product of three columns, so no one column and no pair says anything about it.
fn three_way_xor(rows: usize) -> logitnet::Result<Table> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let points: Vec<f64> = (0..3 * rows).map(|_| random.random_range(-1.0..1.0)).collect();
    let mut is_odd = |point: &[f64]| (point.iter().product::<f64>() > 0.0) != random.random_bool(0.05);
    Table::from_rows(&points, 3)?.with_labels("odd", points.chunks(3).map(&mut is_odd))
}

fn main() -> logitnet::Result<()> {
    let tables = [
        (Table::read("examples/data/penguins.csv")?, "sex"),
        (Table::read("examples/data/titanic.csv")?, "survived"),
        (three_way_xor(2000)?, "odd"),
    ];
    for (table, target) in tables {
        // Every model is scored on the same held-out folds.
        let verdict = Comparison::new(Classifier::new()).run(&table, target)?;
        println!("{verdict}");

        let recommended = verdict.recommended();
        let model = verdict.refit(&recommended.candidate)?;
        println!(
            "\nThe rung is `{}`. On all rows, its model has {} parameters.\n",
            recommended.rung,
            model.parameters()
        );
    }
    Ok(())
}
