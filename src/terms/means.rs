//! The training means that a row's reasons are measured from.

use indexmap::IndexSet;

use super::Values;
use super::encoding::{Encoding, Factor, Feature};
use crate::domain::Targets;
use crate::kernel::{Design, Moments};
use crate::message::{Result, limits};

/// Weighted means over the training rows, with missing cells filled in.
#[derive(Clone, Debug)]
pub(crate) struct Means {
    pub terms: Vec<f64>,
    /// Of the terms of [`Encoding::margins`].
    pub margins: Vec<f64>,
}

impl Feature {
    /// Its distinct variables, in the order of its factors.
    pub(super) fn variables(&self) -> Vec<usize> {
        self.0.iter().map(|factor| factor.variable).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// For each subset of its variables, the product of their factors. Bit `i` of a subset's index is variable `i`.
    pub(super) fn subsets(&self) -> Vec<Self> {
        let variables = self.variables();
        let subset = |bits: usize| {
            let is_in = |factor: &Factor| {
                variables.iter().enumerate().any(|(bit, &variable)| variable == factor.variable && bits >> bit & 1 == 1)
            };
            Self(self.0.iter().copied().filter(is_in).collect())
        };
        (0..1 << variables.len()).map(subset).collect()
    }
}

impl Encoding {
    /// What has a mean and is no feature: the offset, and the lesser products within each product.
    pub fn margins(&self) -> Vec<Feature> {
        let is_split = |feature: &&Feature| feature.0.len() > 1 && feature.variables().len() <= limits::FACTORS.most;
        let mut margins: IndexSet<Feature> =
            self.features.iter().filter(is_split).flat_map(|feature| feature.subsets().split_off(1)).collect();
        if !margins.is_empty() {
            let features: IndexSet<&Feature> = self.features.iter().collect();
            margins.retain(|margin| !features.contains(margin));
        }
        self.offset.map(|offset| Feature::of(Factor::new(offset, 1))).into_iter().chain(margins).collect()
    }

    /// The same variables under other features, which are not centred.
    pub(super) fn with_features(&self, features: Vec<Feature>) -> Self {
        Self { features, centres: Vec::new(), scales: Vec::new(), means: None, ..self.clone() }
    }

    /// From this encoding's own design, and the moments of that. `None` if a margin overflows.
    pub(super) fn learn_means(
        &self,
        values: &[Values],
        design: &Design,
        moments: &[Moments],
        targets: &Targets<f64>,
    ) -> Result<Option<Means>> {
        let mut means = Means { terms: design.term_means(moments, targets, self.width()), margins: Vec::new() };
        // One margin at a time, since together they could take more memory than the fit.
        let mut encoding = None;
        for margin in self.margins() {
            let encoding = encoding.get_or_insert_with(|| self.with_features(Vec::new()));
            encoding.features = vec![margin];
            let design = encoding.design(values, &design.selection)?;
            means.margins.extend(design.term_means(&design.moments(targets), targets, encoding.width()));
        }
        Ok(means.are_finite().then_some(means))
    }
}

impl Means {
    /// Of a model that has no margins.
    pub fn of_terms(terms: Vec<f64>) -> Self {
        Self { terms, margins: Vec::new() }
    }

    fn are_finite(&self) -> bool {
        self.terms.iter().chain(&self.margins).all(|mean| mean.is_finite())
    }

    /// Whether there is one for each term and margin of an encoding whose features are valid.
    pub(super) fn suit(&self, encoding: &Encoding) -> bool {
        let of_margins: usize = encoding.margins().iter().map(|margin| encoding.width_of(margin)).sum();
        self.terms.len() == encoding.width() && self.margins.len() == of_margins && self.are_finite()
    }
}
