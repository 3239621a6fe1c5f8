//! The weights of a model without hidden layers, in the table's own units.

use std::collections::BTreeSet;

use super::Model;

/// A table with one row for each output unit (one for two classes), in the order of [`Model::terms`].
pub type ByTerm<T = f64> = Vec<Vec<Option<T>>>;

/// # Coefficients
impl Model {
    /// `(Intercept)`, and then the [`inputs`](Self::inputs).
    pub fn terms(&self) -> Vec<String> {
        ["(Intercept)".to_owned()].into_iter().chain(self.encoder.encoding.term_names()).collect()
    }

    /// The coefficients, with `None` for an aliased term. A model with hidden layers has none.
    pub fn coefficients(&self) -> Option<ByTerm> {
        if !self.hidden().is_empty() {
            return None;
        }
        let parameters = self.uncentred();
        let (terms, outputs) = (self.centres.len(), self.shape.outputs());
        let of_unit = |unit: usize| {
            let mut row: Vec<Option<f64>> =
                [terms].into_iter().chain(0..terms).map(|term| Some(parameters[term * outputs + unit] + 0.0)).collect();
            self.estimate.aliased.iter().for_each(|term| row[1 + term] = None);
            row
        };
        Some((0..outputs).map(of_unit).collect())
    }

    /// One neuron's coefficient of a term, such as `age` or `sex=male`. `None` if there is no such single number.
    pub fn coefficient(&self, term: &str) -> Option<f64> {
        let coefficients = self.coefficients().filter(|rows| rows.len() == 1)?;
        coefficients[0][self.terms().iter().position(|name| name == term)?]
    }

    /// The inputs with a weight other than zero, which an L1 penalty selected. Hidden layers have no exact zeros.
    pub fn selected(&self) -> Vec<String> {
        let used = self.first_weights().filter(|(.., weights)| weights.iter().any(|&weight| weight != 0.0));
        let terms: BTreeSet<usize> = used.map(|(term, ..)| term).collect();
        self.encoder.encoding.names_of(&Vec::from_iter(terms))
    }
}
