//! What the targets do with whatever they manage to read. Errors are fine; panics, hangs and huge allocations are not.

use logitnet::{Classifier, Details, Model, PredictionCsv, Table, json_text};

/// Describes a model in every way, and checks that it survives being saved.
pub fn describe(model: &Model) {
    assert_inert(&model.summary().to_string());
    assert_inert(&json_text(&model.to_json(&Details::default())));
    let _ = (model.covariance(), model.variance_inflation());
    let bytes = model.to_bytes();
    assert_eq!(Model::from_bytes(&bytes).expect("a saved model loads").to_bytes(), bytes);
}

/// Predicts and evaluates a table.
pub fn apply(model: &Model, table: &Table) {
    if let Ok(predictions) = model.predict(table) {
        assert_eq!(predictions.rows(), table.rows());
        for probabilities in (0..table.rows()).filter_map(|row| predictions.probabilities(row)) {
            assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        }
    }
    let mut csv = PredictionCsv::new(model).intervals(model.inference().is_some()).keep(table.names().take(2));
    // Quoted cells keep their tabs and line breaks.
    assert_inert(&csv.lines(table).unwrap_or_else(|error| error.to_string()).replace("\r\n", "\n").replace('\t', " "));
    assert_inert(&model.evaluate(table).map_or_else(|error| error.to_string(), |evaluation| evaluation.to_string()));
}

/// True for one input in 32. A fit takes far longer than a read, and fitting them all would starve the readers.
pub fn is_drawn(bytes: &[u8]) -> bool {
    bytes.iter().fold(0_u8, |sum, &byte| sum.wrapping_add(byte)).is_multiple_of(32)
}

/// Fits a table, and uses the model on it.
pub fn fit(classifier: &Classifier, table: &Table, target: &str) {
    match classifier.fit(table, target) {
        Ok(model) => {
            describe(&model);
            apply(&model, table);
        }
        Err(error) => assert_inert(&error.to_string()),
    }
}

fn assert_inert(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "a terminal would act on {text:?}");
}
