//! A model that was fitted to one year's penguins is saved, loaded, and trained further once there are more.

use burn::prelude::*;
use logitnet::{Classifier, Model, Table, Trainer};

fn main() -> logitnet::Result<()> {
    let (train, test) = Table::read("examples/data/penguins.csv")?.split(0.3, "sex", 0)?;
    let years = train.numbers("year")?;
    let first_year = train.filter(|row| years[row] == 2007.0);
    let saved = Classifier::new().ignore(["year"]).hidden([16]).fit(&first_year, "sex")?.to_bytes();

    let model = Model::from_bytes(&saved)?; // or Model::load(path)
    println!("Fitted to {} rows, the test log loss is {:.3}.", model.fit().rows, model.evaluate(&test)?.log_loss);

    // The encoder keeps the first fit's levels and scaling, so the weights mean what they did.
    let device = Device::flex();
    let (encoder, network) = model.into_parts(&device)?;
    let batch = encoder.tensors(&train, &device)?;
    let rows = batch.inputs.dims()[0];
    let trained = Trainer::new().patience(20).fit(network, batch)?;
    println!("Trained for {} more epochs, and kept epoch {}.", trained.history.len(), trained.best_epoch);

    let model = Model::from_parts(encoder, trained.network)?;
    println!("With {rows} rows, the test log loss is {:.3}.", model.evaluate(&test)?.log_loss);
    Ok(())
}
