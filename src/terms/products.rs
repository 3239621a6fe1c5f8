//! Curves and products added to a dataset's features, without reading its table again.

use super::encoding::{Factor, Feature};
use super::features::Selection;
use super::{Basis, Dataset, Term};

/// The factors of a feature: each a variable, and the curve that it goes through.
pub(crate) type Product = Vec<(usize, Option<Basis>)>;

impl Dataset {
    /// The dataset that its features give, with [`Self::term`] of each product listed after them.
    pub fn with_products(&self, products: &[Product]) -> Self {
        let mut dataset = self.clone();
        let (features, bases) = (dataset.outline.features, dataset.outline.bases);
        let mut selection = Selection { columns: Vec::new(), features, bases };
        for product in products {
            let factor = |(variable, basis): &(usize, Option<Basis>)| Factor {
                basis: basis.clone().map(|basis| selection.index_of((*variable, basis))),
                ..Factor::new(*variable, 1)
            };
            let feature = Feature(product.iter().map(factor).collect());
            selection.features.push(feature);
        }
        selection.drop_lines_within_splines();
        (dataset.outline.features, dataset.outline.bases) = (selection.features, selection.bases);
        dataset
    }

    pub fn has_product(&self, product: &Product) -> bool {
        let is_in_product = |factor: &Factor| {
            factor.power == 1 && product.contains(&(factor.variable, self.outline.basis(factor).cloned()))
        };
        self.outline.features.iter().any(|own| own.0.len() == product.len() && own.0.iter().all(is_in_product))
    }

    pub fn term(&self, product: &Product) -> Term {
        let factors = product.iter().map(|(variable, basis)| Term::curve(self.name_of(*variable), basis.clone()));
        factors.reduce(Term::times).expect("a product has a factor")
    }

    pub fn name_of(&self, variable: usize) -> &str {
        &self.outline.variables[variable].name
    }

    /// The features as the user gave them, in forms that can stand in a list.
    pub fn feature_terms(&self) -> Vec<Term> {
        let listable = |term: &Term| {
            let text = term.to_string();
            if *term == Term::from(&text) && self.table.has_column(&text) { Term::column(&text) } else { term.clone() }
        };
        match &self.settings.features {
            Some(terms) => terms.iter().map(listable).collect(),
            // There, a dot in a list would mean that column.
            None if self.table.has_column(".") => {
                self.outline.used_variables().into_iter().map(|variable| Term::column(self.name_of(variable))).collect()
            }
            None => vec![Term::all()],
        }
    }
}
