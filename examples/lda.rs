//! Fisher's discriminant and logistic regression draw the same kind of boundary, and find it in different ways.
//!
//! Fisher's assumes that each class is normal. Where that is true it needs fewer rows, and separation does not trouble it.

use logitnet::{Classifier, ErrorKind, Method, Penalty, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Two normal classes in four columns. Their means are 1 apart in each, so every true weight is 1.
fn draw(rows: usize, random: &mut Xoshiro256PlusPlus) -> logitnet::Result<Table> {
    let values: Vec<f64> =
        (0..4 * rows).map(|at| (at / 4 % 2) as f64 + random.sample::<f64, _>(StandardNormal)).collect();
    Table::from_rows(&values, 4)?.with_labels("class", (0..rows).map(|row| row % 2))
}

fn main() -> logitnet::Result<()> {
    let (lda, logistic) = (Classifier::new().method(Method::Lda), Classifier::new().penalty(Penalty::None));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let test = draw(2000, &mut random)?;

    println!("200 samples of each size. Log loss on new rows, over the samples that both can fit:\n");
    println!("rows   separated      LDA   logistic");
    for rows in [16, 30, 60, 300] {
        let (mut fitted, mut losses) = (0, [0.0; 2]);
        for _ in 0..200 {
            let sample = draw(rows, &mut random)?;
            let models = match logistic.fit(&sample, "class") {
                Err(error) if error.kind() == ErrorKind::Separation => continue,
                model => [lda.fit(&sample, "class")?, model?],
            };
            for (loss, model) in losses.iter_mut().zip(models) {
                *loss += model.evaluate(&test)?.log_loss;
            }
            fitted += 1;
        }
        let [lda, logistic] = losses.map(|loss| loss / f64::from(fitted));
        println!("{rows:>4}{:>12}{lda:>9.3}{logistic:>11.3}", 200 - fitted);
    }

    let penguins = Table::read("examples/data/penguins.csv")?;
    let is_gentoo = penguins.text("species")?.into_iter().map(|species| species == "Gentoo");
    let (penguins, features) = (penguins.with_labels("gentoo", is_gentoo)?, ["bill_depth_mm", "flipper_length_mm"]);
    println!("\nA line separates Gentoo penguins from the rest. Logistic regression says:\n");
    if let Err(error) = logistic.features(features).fit(&penguins, "gentoo") {
        println!("{error}");
    }
    println!("\n{}", lda.features(features).fit(&penguins, "gentoo")?.summary());
    Ok(())
}
