//! One neuron learns a penguin's sex from its bill depth, in a hand-written Burn loop.
//!
//! The cost is convex, so every start rolls down to the one answer that the exact solver finds.

use burn::optim::{GradientsParams, SgdConfig};
use burn::prelude::*;
use logitnet::{Classifier, Neuron, Penalty, Table};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let table = Table::read("examples/data/penguins.csv")?;
    let rows = table.numbers("bill_depth_mm")?.into_iter().zip(table.text("sex")?).filter(|(_, sex)| sex != "NA");
    // Gradient descent wants inputs near 0, so depths are measured from a typical one.
    const TYPICAL: f64 = 17.0;
    let (depths, is_male): (Vec<f64>, Vec<i32>) =
        rows.map(|(mm, sex)| (mm - TYPICAL, i32::from(sex == "male"))).unzip();

    let device = Device::flex().autodiff();
    let input = Tensor::<1>::from_data(depths.as_slice(), &device).unsqueeze_dim(1);
    let labels = Tensor::<1, Int>::from_data(is_male.as_slice(), &device);

    println!("P(male) = sigmoid(a + b × depth), for {} penguins\n", depths.len());
    println!("{:<26}{:>9}{:>9}{:>9}", "", "a", "b", "cost");
    for (weight, bias) in [(0.0, 0.0), (-8.0, 5.0), (10.0, -10.0)] {
        let (mut neuron, mut optimiser) = (Neuron::from_weights(&[weight], bias, &device), SgdConfig::new().init());
        for _ in 0..300 {
            let gradients = neuron.cost(input.clone(), labels.clone()).backward();
            let gradients = GradientsParams::from_grads(gradients, &neuron);
            neuron = optimiser.step(1.0, neuron, gradients);
        }
        let cost: f64 = neuron.cost(input.clone(), labels.clone()).into_scalar();
        let b: f64 = neuron.weight.val().into_scalar();
        let a = neuron.bias.val().into_scalar::<f64>() - b * TYPICAL;
        println!("{:<26}{a:>9.4}{b:>9.4}{cost:>9.5}", format!("descent from ({weight}, {bias})"));
    }

    let model = Classifier::new().features(["bill_depth_mm"]).penalty(Penalty::None).fit(&table, "sex")?;
    let [a, b] = ["(Intercept)", "bill_depth_mm"].map(|term| model.coefficient(term).expect("the model has this term"));
    println!("{:<26}{a:>9.4}{b:>9.4}{:>9.5}\n", "the exact solver", model.evaluate(&table)?.log_loss);

    println!(
        "b is {}, so the curve {} with depth.",
        if b > 0.0 { "positive" } else { "negative" },
        if b > 0.0 { "rises" } else { "falls" }
    );
    println!("Each extra millimetre multiplies the odds of male by exp(b) = {:.2}.", b.exp());
    println!("The probability is one half at -a/b = {:.1} mm: the decision boundary.", -a / b);
    Ok(())
}
