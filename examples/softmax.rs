//! Three species of penguin from two measurements: one unit for each class, and a softmax that shares out probability.

use logitnet::{Classifier, Table};

fn main() -> logitnet::Result<()> {
    let table = Table::read("examples/data/penguins.csv")?;
    let model = Classifier::new().features(["bill_length_mm", "flipper_length_mm"]).fit(&table, "species")?;
    println!("{}", model.summary());

    let header: String = model.classes().iter().map(|class| format!("{class:>11}")).collect();
    println!("\nFour new penguins, of which the last lies between the species:\n\nbill  flipper{header}");
    for (bill, flipper) in [(38.0, 188.0), (50.0, 194.0), (47.0, 220.0), (44.0, 203.0)] {
        let prediction =
            model.predict_row(&[("bill_length_mm", bill.into()), ("flipper_length_mm", flipper.into())])?;
        let shares: String = prediction.probabilities.iter().map(|p| format!("{p:>11.3}")).collect();
        println!("{bill:>4}{flipper:>9}{shares}   {}", prediction.label.unwrap_or("not scored"));
    }

    println!("\nOn the rows that it was fitted to:\n\n{}", model.evaluate(&table)?);
    Ok(())
}
