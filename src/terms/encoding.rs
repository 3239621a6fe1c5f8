//! What a model remembers of its table: the columns that it uses, and the terms that they become.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::{Basis, Means, Reading};
use crate::kernel::Sparse;
use crate::message::limits;
use crate::message::text::folded;
use crate::table::names::unnamed;
use crate::table::{Levels, Rules};

#[derive(Clone, Debug, Default)]
pub(crate) struct Encoding {
    pub rules: Rules,
    pub variables: Vec<Variable>,
    pub features: Vec<Feature>,
    /// The curves that factors refer to, each with its variable.
    pub bases: Vec<(usize, Basis)>,
    /// For each variable in a curve, a power or a product, in ascending order. Predicting does not use them.
    pub landmarks: Vec<(usize, Landmarks)>,
    /// The variable that is added to the score as it is.
    pub offset: Option<usize>,
    /// Whether first levels are references, rather than having indicators of their own.
    pub reference_levels: bool,
    /// What is subtracted from each dense term before it meets the weights.
    pub centres: Vec<f64>,
    /// What standardises each dense term once it is centred. A model has it in its weights already.
    pub scales: Vec<f64>,
    /// The width of the matrix that the model was fitted on, if it was.
    pub matrix_width: Option<usize>,
    /// Whether a category's missing cell is scored even if training had none. It then adds nothing.
    pub keeps_missing: bool,
    /// Only reasons use them. A trial fit has none, and nor have most version 1 files.
    pub means: Option<Means>,
}

/// A column that the model reads.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub holds: VariableKind,
    /// The least and the greatest of its numbers in training. A trial fit and a version 1 file have none.
    pub range: Option<[f64; 2]>,
}

impl Variable {
    pub fn new(name: String, holds: VariableKind) -> Self {
        Self { name, holds, range: None }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum VariableKind {
    /// `fill` replaces a missing cell.
    Numbers { fill: Option<f64> },
    /// If `imputed`, a missing cell is the level [`Levels::MISSING`].
    Levels { levels: Levels, imputed: bool },
    /// The table's sparse block, with a term for each of `width` indices.
    Sparse {
        first: usize,
        width: usize,
        /// In ascending order. Without them, the indices run on from `first`.
        indices: Option<Arc<[u32]>>,
    },
}

/// The values of a variable at which a model is read.
#[derive(Clone, Debug)]
pub(crate) enum Landmarks {
    /// `low` and `high` are the quartiles, or the extremes where those are equal or `are_all` the values.
    Numbers {
        low: f64,
        median: f64,
        high: f64,
        are_all: bool,
    },
    Levels {
        commonest: usize,
    },
}

impl Landmarks {
    pub fn usual(&self) -> Reading {
        match *self {
            Self::Numbers { median, .. } => Reading::Number(median),
            Self::Levels { commonest } => Reading::Level(commonest),
        }
    }
}

/// With more unused indices than this, only those that occur get a term. Each term costs about 130 bytes to print.
const MOST_UNUSED_INDICES: usize = 1 << 20;

impl VariableKind {
    /// For a block whose first column is called by the index `first`.
    pub(super) fn of_sparse(sparse: &Sparse, first: usize) -> Self {
        if sparse.width > MOST_UNUSED_INDICES {
            let mut occurs = vec![false; sparse.width];
            sparse.columns.iter().for_each(|&column| occurs[column as usize] = true);
            let indices: Arc<[u32]> =
                (first as u32..).zip(occurs).filter_map(|(index, occurs)| occurs.then_some(index)).collect();
            if sparse.width - indices.len() > MOST_UNUSED_INDICES {
                return Self::Sparse { first, width: indices.len(), indices: Some(indices) };
            }
        }
        Self::Sparse { first, width: sparse.width, indices: None }
    }

    /// Whether a missing cell gets a number or a level.
    pub(super) fn imputes(&self) -> bool {
        matches!(self, Self::Numbers { fill: Some(_) } | Self::Levels { imputed: true, .. })
    }

    /// Which of a sparse block's terms has this index.
    #[inline]
    pub(super) fn sparse_term(&self, index: usize) -> Option<usize> {
        match self {
            Self::Sparse { indices: Some(indices), .. } => indices.binary_search(&(index as u32)).ok(),
            Self::Sparse { first, width, .. } => index.checked_sub(*first).filter(|term| term < width),
            _ => None,
        }
    }
}

/// A product of factors, most often of one. It has a term for each combination of its factors' levels and bases' terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Feature(pub SmallVec<Factor, 1>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Factor {
    pub variable: usize,
    /// Which of the encoding's bases the number goes through, before it is raised.
    pub basis: Option<usize>,
    pub power: u8,
    /// Whether a category's first level goes without a term.
    pub skips_first: bool,
    /// Whether it says that a number is missing, as a category of two levels whose first is skipped.
    pub indicates_missing: bool,
}

/// A row has no term in a feature: its level is the reference, or was never seen. Saturating sums keep this value.
pub(super) const NO_TERM: u32 = u32::MAX;

// In each feature, a row has one term at most for each combination of its bases' terms. Its index is the sum of the
// factors' shifts, and its value is the product of the raised numbers.
impl Factor {
    pub(super) fn new(variable: usize, power: u8) -> Self {
        Self { variable, basis: None, power, skips_first: false, indicates_missing: false }
    }

    pub(super) fn missing_indicator(variable: usize) -> Self {
        Self { variable, basis: None, power: 1, skips_first: true, indicates_missing: true }
    }

    #[inline]
    pub(super) fn raise(&self, number: f64) -> f64 {
        if self.power == 1 { number } else { number.powi(self.power.into()) }
    }

    /// What a level adds to the index of a row's term, or [`NO_TERM`].
    #[inline]
    pub fn term_shift(&self, level: Option<usize>, stride: usize) -> u32 {
        let index = level.and_then(|level| level.checked_sub(self.skips_first.into()));
        index.map_or(NO_TERM, |index| (index * stride) as u32)
    }
}

impl Feature {
    pub(super) fn of(factor: Factor) -> Self {
        Self([factor].into())
    }

    /// The variable, if the feature is just that.
    pub fn plain(&self) -> Option<usize> {
        matches!(self.0[..], [Factor { power: 1, basis: None, .. }]).then(|| self.0[0].variable)
    }

    /// Whether it is the product of `factors`, in any order, or that with splines in place of straight lines.
    pub(super) fn spans(&self, factors: &[Factor], bases: &[(usize, Basis)]) -> bool {
        let is_spline = |own: &Factor| own.basis.is_some_and(|basis| matches!(bases[basis].1, Basis::Spline { .. }));
        let has = |factor: &Factor| {
            self.0.iter().any(|own| own == factor || (is_spline(own) && *factor == Factor { basis: None, ..*own }))
        };
        let variables = |factors: &[Factor]| {
            let mut variables: Vec<usize> = factors.iter().map(|factor| factor.variable).collect();
            variables.sort_unstable();
            variables
        };
        self.0.len() == factors.len() && factors.iter().all(has) && variables(&self.0) == variables(factors)
    }

    pub fn uses(&self, variable: usize) -> bool {
        self.0.iter().any(|factor| factor.variable == variable)
    }
}

impl Encoding {
    /// Numeric columns named `V1`, `V2`, …, each a feature.
    pub fn of_numbers(means: Vec<f64>, scales: Vec<f64>, ranges: &[[f64; 2]]) -> Self {
        let variable = |(index, &range): (usize, &[f64; 2])| Variable {
            name: unnamed(index),
            holds: VariableKind::Numbers { fill: None },
            range: Some(range),
        };
        let variables = ranges.iter().enumerate().map(variable).collect();
        let centres = means.clone();
        let means = Some(Means::of_terms(means));
        let features = (0..centres.len()).map(|variable| Feature::of(Factor::new(variable, 1))).collect();
        Self { variables, features, matrix_width: Some(centres.len()), centres, scales, means, ..Self::default() }
    }

    #[inline]
    pub fn basis(&self, factor: &Factor) -> Option<&Basis> {
        factor.basis.map(|index| &self.bases[index].1)
    }

    /// What a variable's values must be above, if it is in a logarithm.
    pub fn floor(&self, variable: usize) -> Option<f64> {
        let own = self.bases.iter().filter(|(other, _)| *other == variable);
        own.filter_map(|(_, basis)| basis.floor()).reduce(f64::max)
    }

    pub fn landmarks_of(&self, variable: usize) -> Option<&Landmarks> {
        let index = self.landmarks.binary_search_by_key(&variable, |&(variable, _)| variable).ok()?;
        Some(&self.landmarks[index].1)
    }

    /// The variables of the features, in the order that they first occur.
    pub fn used_variables(&self) -> IndexSet<usize> {
        self.features.iter().flat_map(|feature| &feature.0).map(|factor| factor.variable).collect()
    }

    /// The other variables that one is multiplied by.
    pub fn partners(&self, variable: usize) -> IndexSet<usize> {
        let factors = self.features.iter().filter(|feature| feature.uses(variable)).flat_map(|feature| &feature.0);
        factors.map(|factor| factor.variable).filter(|&other| other != variable).collect()
    }

    /// How many terms a factor has on its own.
    #[inline]
    pub fn span(&self, factor: &Factor) -> usize {
        match &self.variables[factor.variable].holds {
            VariableKind::Numbers { .. } => self.basis(factor).map_or(1, Basis::width),
            VariableKind::Levels { levels, .. } => levels.len().saturating_sub(factor.skips_first.into()),
            VariableKind::Sparse { width, .. } => *width,
        }
    }

    /// Each factor, with the distance between the terms of its neighbouring levels. The first changes fastest, as in R.
    pub fn strides<'a>(&self, feature: &'a Feature) -> impl Iterator<Item = (&'a Factor, usize)> {
        feature.0.iter().scan(1, |next, factor| {
            let stride = *next;
            *next *= self.span(factor);
            Some((factor, stride))
        })
    }

    /// Whether a feature has a numeric factor, so that its terms are dense columns.
    pub fn is_dense(&self, feature: &Feature) -> bool {
        let is_numeric =
            |factor: &Factor| matches!(self.variables[factor.variable].holds, VariableKind::Numbers { .. });
        feature.0.iter().any(|factor| is_numeric(factor) && !factor.indicates_missing)
    }

    /// How many terms a feature has.
    #[inline]
    pub(super) fn width_of(&self, feature: &Feature) -> usize {
        feature.0.iter().fold(1, |width: usize, factor| width.saturating_mul(self.span(factor)))
    }

    /// Each feature with the range of its terms. The intercept is not counted among the terms.
    pub fn ranges(&self) -> impl Iterator<Item = (&Feature, Range<usize>)> {
        self.features.iter().scan(0_usize, |end, feature| {
            let start = *end;
            *end = start.saturating_add(self.width_of(feature));
            Some((feature, start..*end))
        })
    }

    pub fn width(&self) -> usize {
        self.ranges().last().map_or(0, |(_, terms)| terms.end)
    }

    /// The variable of this name. An exact match wins, and failing that any case will do.
    pub fn find_variable(&self, name: &str) -> Option<usize> {
        let exact = self.variables.iter().position(|variable| variable.name == name);
        exact.or_else(|| self.variables.iter().position(|variable| folded(&variable.name) == folded(name)))
    }

    /// The terms that are dense columns, in order.
    pub fn dense_terms(&self) -> impl Iterator<Item = usize> {
        self.ranges().filter(|(feature, _)| self.is_dense(feature)).flat_map(|(_, terms)| terms)
    }

    /// The centre of every term.
    pub fn term_centres(&self) -> Vec<f64> {
        let mut centres = vec![0.0; self.width()];
        self.dense_terms().zip(&self.centres).for_each(|(term, &centre)| centres[term] = centre);
        centres
    }

    /// For each variable, whether it is in a curve, a power or a product, so that no one coefficient is its effect.
    pub fn entangled(&self) -> Vec<bool> {
        let mut entangled = vec![false; self.variables.len()];
        let factors = self.features.iter().filter(|feature| feature.plain().is_none()).flat_map(|feature| &feature.0);
        factors.for_each(|factor| entangled[factor.variable] = true);
        entangled
    }

    /// Whether the parts agree with each other, as those of an edited model file may not.
    pub fn is_consistent(&self) -> bool {
        let holds = |variable: usize| self.variables.get(variable).map(|variable| &variable.holds);
        let is_valid = |(index, feature): (usize, &Feature)| {
            let factor_is_valid = |factor: &Factor| match holds(factor.variable) {
                holds if factor.indicates_missing => {
                    matches!(holds, Some(VariableKind::Numbers { fill: Some(_) }))
                        && feature.0[..] == [Factor::missing_indicator(factor.variable)]
                }
                Some(VariableKind::Numbers { .. }) => {
                    let is_own = |basis: usize| self.bases.get(basis).is_some_and(|(own, _)| *own == factor.variable);
                    factor.power > 0 && factor.basis.is_none_or(is_own)
                }
                _ if factor.basis.is_some() => false,
                Some(VariableKind::Levels { levels, .. }) => factor.power == 1 && levels.len() > 0,
                Some(VariableKind::Sparse { first, width, indices }) => {
                    let are_listed =
                        |indices: &Arc<[u32]>| indices.len() == *width && indices.is_sorted_by(|a, b| a < b);
                    indices.iter().all(are_listed)
                        && *first <= 1
                        && feature.plain().is_some()
                        && index + 1 == self.features.len()
                }
                None => false,
            };
            // A factor without terms makes the width 0, however large the others are.
            let combinations =
                || feature.0.iter().fold(1, |count: usize, factor| count.saturating_mul(self.span(factor).max(1)));
            !feature.0.is_empty() && feature.0.iter().all(factor_is_valid) && combinations() <= limits::TERMS.most
        };
        let suits = |(variable, landmarks): &(usize, Landmarks)| match (holds(*variable), landmarks) {
            (Some(VariableKind::Numbers { .. }), Landmarks::Numbers { .. }) => true,
            (Some(VariableKind::Levels { levels, .. }), Landmarks::Levels { commonest }) => *commonest < levels.len(),
            _ => false,
        };
        self.features.iter().enumerate().all(is_valid)
            && self.bases.iter().all(|(variable, basis)| {
                matches!(holds(*variable), Some(VariableKind::Numbers { .. })) && basis.is_consistent()
            })
            && self.landmarks.is_sorted_by(|a, b| a.0 < b.0)
            && self.landmarks.iter().all(suits)
            && self.offset.is_none_or(|offset| matches!(holds(offset), Some(VariableKind::Numbers { .. })))
            && self.width() <= limits::TERMS.most
            && self.dense_terms().count() == self.centres.len()
            && self.scales.len() == self.centres.len()
            && self.scales.iter().all(|scale| scale.is_normal())
            && self.variables.iter().filter_map(|variable| variable.range).all(|[low, high]| low <= high)
            && self.means.iter().all(|means| means.suit(self))
    }
}
