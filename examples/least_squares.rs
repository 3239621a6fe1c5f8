//! Why not fit a straight line to the labels? Three things go wrong, and logistic regression suffers from none.

use logitnet::{Classifier, Penalty, Table};

/// The intercept and slope of the least-squares line.
fn line(x: &[f64], y: &[f64]) -> (f64, f64) {
    let [mean_x, mean_y] = [x, y].map(|values| values.iter().sum::<f64>() / values.len() as f64);
    let with_x = |values: &[f64]| x.iter().zip(values).map(|(x, value)| (x - mean_x) * value).sum::<f64>();
    let slope = with_x(y) / with_x(x);
    (mean_y - slope * mean_x, slope)
}

fn main() -> logitnet::Result<()> {
    let logistic = Classifier::new().penalty(Penalty::None);
    let mut hours: Vec<f64> = (1..=12).map(f64::from).collect();
    let mut passed = vec![0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0];

    println!("1. A line leaves the range of a probability.\n\n   hours of study   line   logistic");
    let ((a, b), model) = (line(&hours, &passed), logistic.fit_slices(&hours, &passed)?);
    for x in [0.0, 6.0, 15.0] {
        println!("{x:>17}{:>7.2}{:>11.3}", a + b * x, model.predict_row(&[("V1", x.into())])?.probabilities[1]);
    }

    println!("\n2. A row that is far out on the right side drags the line's boundary.\n");
    for case in ["twelve students", "and one who passed after 100 hours"] {
        let ((a, b), model) = (line(&hours, &passed), logistic.fit_slices(&hours, &passed)?);
        let [intercept, slope] =
            ["(Intercept)", "V1"].map(|term| model.coefficient(term).expect("the model has this term"));
        println!("   {case:<36} line: {:>5.2} hours   logistic: {:.2} hours", (0.5 - a) / b, -intercept / slope);
        hours.push(100.0);
        passed.push(1.0);
    }

    println!("\n3. Numbering three classes forces an order on them. Species of penguin from flipper length:\n");
    let table = Table::read("examples/data/penguins.csv")?;
    let rows = table.numbers("flipper_length_mm")?.into_iter().zip(table.text("species")?);
    let (flippers, species): (Vec<f64>, Vec<String>) = rows.filter(|(mm, _)| !mm.is_nan()).unzip();
    for order in
        [["Adelie", "Chinstrap", "Gentoo"], ["Chinstrap", "Adelie", "Gentoo"], ["Adelie", "Gentoo", "Chinstrap"]]
    {
        let codes: Vec<f64> =
            species.iter().map(|name| order.iter().take_while(|&other| other != name).count() as f64).collect();
        let (a, b) = line(&flippers, &codes);
        let right =
            flippers.iter().zip(&codes).filter(|&(x, &code)| (a + b * x).round().clamp(0.0, 2.0) == code).count();
        let softmax = logistic.fit_slices(&flippers, &codes)?;
        let softmax = softmax.evaluate(&Table::from_rows(&flippers, 1)?.with_labels(Table::LABEL, &codes)?)?.accuracy;
        let line = right as f64 / codes.len() as f64;
        println!(
            "   {:<30} line: {:.0}% right   softmax: {:.0}% right",
            order.join(" < "),
            100.0 * line,
            100.0 * softmax
        );
    }
    Ok(())
}
