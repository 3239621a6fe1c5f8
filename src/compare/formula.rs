//! What the search finds on all the rows, which is why one neuron was not enough.

use super::Candidate;
use super::entrant::Entrant;
use crate::domain::Penalty;
use crate::message::Result;
use crate::terms::{Product, Term};

/// A curve or a product that the search added to one neuron.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FoundTerm {
    /// As a feature, such as `steps(age)` or `dose:sex`.
    pub term: Term,
    /// The column of a curve, or the two of a product.
    pub columns: Vec<String>,
    /// How far it lowered the mean log loss of the rows that were searched, when it joined the terms found before it.
    pub gain: f64,
}

/// One neuron with the terms that were found. Given to a [`Classifier`](crate::Classifier) with the comparison's other
/// settings, `features` and `penalty` fit the model of [`Candidate::Terms`](crate::Candidate::Terms).
///
/// The terms were chosen on these rows, so their p-values in a fit to the same rows are too small.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Formula {
    /// The largest gain first.
    pub found: Vec<FoundTerm>,
    /// The comparison's own features, and then those.
    pub features: Vec<Term>,
    /// With its C tuned, unless the settings gave one.
    pub penalty: Penalty,
    /// In the order of `found`.
    pub(super) products: Vec<Product>,
}

impl Formula {
    /// The `features` as one list, with commas between them.
    pub fn feature_list(&self) -> String {
        self.features.iter().map(Term::to_string).collect::<Vec<_>>().join(",")
    }

    /// Whether this is the candidate's model. Without found terms it is the plain neuron's too.
    pub(super) fn is_of(&self, candidate: &Candidate) -> bool {
        *candidate == Candidate::Terms || (*candidate == Candidate::Logistic && self.found.is_empty())
    }

    pub(super) fn search(entrant: &Entrant) -> Result<Self> {
        let dataset = &entrant.dataset;
        let search = entrant.search(&dataset.rows)?;
        let mut gains: Vec<(Product, f64)> = search.products().into_iter().zip(search.gains()?).collect();
        gains.sort_by(|a, b| b.1.total_cmp(&a.1));
        let found_term = |(product, gain): &(Product, f64)| FoundTerm {
            term: dataset.term(product),
            columns: product.iter().map(|&(variable, _)| dataset.name_of(variable).to_owned()).collect(),
            gain: *gain,
        };
        let found: Vec<FoundTerm> = gains.iter().map(found_term).collect();
        let features =
            dataset.feature_terms().into_iter().chain(found.iter().map(|found| found.term.clone())).collect();
        let products: Vec<Product> = gains.into_iter().map(|(product, _)| product).collect();
        let model = entrant.plan.as_trial().fit(&dataset.with_products(&products), &dataset.rows)?;
        Ok(Self { found, features, penalty: model.fit().penalty, products })
    }
}
