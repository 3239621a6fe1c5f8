//! What a model keeps so that its standard errors, tests and intervals can be found without its rows.

use serde::{Deserialize, Serialize};

use crate::solve::basis::{Substitution, substitute};

#[derive(Clone, Debug)]
pub(crate) struct Uncertainty {
    pub errors: StandardErrors,
    pub level: f64,
    pub covariance: Covariance,
    /// For each coefficient of each class but the reference. A limit that could not be found is `None`.
    pub profile: Option<Vec<[Option<f64>; 2]>>,
    pub likelihood: Likelihood,
}

impl Uncertainty {
    pub fn has_size(&self, size: usize) -> bool {
        self.covariance.has_size(size)
            && self.level > 0.0
            && self.level < 1.0
            && self.profile.iter().all(|limits| limits.len() == size)
    }
}

/// What the standard errors assume.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StandardErrors {
    /// The model is right: the inverse of the expected information.
    Model,
    /// Rows are independent: the HC0 sandwich.
    Robust,
    /// This many clusters of rows are independent: HC0 on their sums, times G / (G - 1).
    Clustered(usize),
    /// Each class is normal with the same covariance, as Fisher's discriminant has it.
    Normal,
}

/// What a fit's log-likelihood is measured against.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Likelihood {
    /// Of the model with only intercepts, and the offset.
    pub null: f64,
    /// Of a model that fits every row exactly. It is 0 unless rows are groups of trials.
    pub saturated: f64,
    /// The number of observations: rows, each as often as it counts.
    pub count: f64,
}

/// A symmetric matrix, saved as its lower triangle row by row.
///
/// A model's is over its intercept and terms for each class after the first, in the basis that they were fitted in. An
/// aliased term has zeros.
#[derive(Clone, Debug)]
pub(crate) struct Covariance {
    pub triangle: Vec<f64>,
    /// From the model's centred terms to that basis, for every class.
    pub substitutions: Vec<Substitution>,
}

/// A combination of the coefficients that a [`Covariance`] is over, as `(index, multiple)`.
pub(crate) struct Combination(pub Vec<(usize, f64)>);

impl Covariance {
    /// For `classes` classes after the first, each with `size` coefficients.
    pub fn new(
        classes: usize,
        size: usize,
        substitutions: &[Substitution],
        entry: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let for_class = |class: usize| {
            substitutions.iter().map(move |Substitution { index, less }| Substitution {
                index: class * size + index,
                less: less.iter().map(|&(other, multiple)| (class * size + other, multiple)).collect(),
            })
        };
        let cells = (0..classes * size).flat_map(|i| (0..=i).map(move |j| (i, j)));
        Self {
            triangle: cells.map(|(i, j)| entry(i, j)).collect(),
            substitutions: (0..classes).flat_map(for_class).collect(),
        }
    }

    pub fn has_size(&self, size: usize) -> bool {
        let fits =
            |Substitution { index, less }: &Substitution| *index < size && less.iter().all(|&(other, _)| other < size);
        size.checked_mul(size + 1) == Some(2 * self.triangle.len())
            && self.triangle.iter().all(|entry| entry.is_finite())
            && self.substitutions.iter().all(fits)
    }

    /// From a combination of the coefficients of the model's centred terms.
    pub fn combination(&self, multiples: impl IntoIterator<Item = (usize, f64)>) -> Combination {
        if self.substitutions.is_empty() {
            return Combination(multiples.into_iter().collect());
        }
        let mut all = vec![0.0; (2 * self.triangle.len()).isqrt()];
        multiples.into_iter().for_each(|(index, multiple)| all[index] += multiple);
        substitute(&self.substitutions, &mut all);
        Combination(all.into_iter().enumerate().filter(|&(_, multiple)| multiple != 0.0).collect())
    }

    pub fn between(&self, left: &Combination, right: &Combination) -> f64 {
        let entry = |i: usize, j: usize| self.triangle[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)];
        left.0.iter().map(|&(i, a)| a * right.0.iter().map(|&(j, b)| entry(i, j) * b).sum::<f64>()).sum()
    }

    pub fn std_error(&self, multiples: impl IntoIterator<Item = (usize, f64)>) -> f64 {
        let combination = self.combination(multiples);
        self.between(&combination, &combination).max(0.0).sqrt()
    }
}
