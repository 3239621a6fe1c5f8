//! The columns that a search draws on, and the forms that it may give them.

use std::sync::OnceLock;

use faer::Mat;

use self::Form::{Log1p, Plain, Spline, Steps};
use crate::domain::{Distribution, Groups, RowSelection, Targets};
use crate::kernel::{dot, extent, map_each, vectorised};
use crate::terms::{Basis, Dataset, Encoding, Product, Values, VariableKind, find_levels};

/// The quantile bins of a numeric column.
const BINS: usize = 32;
/// Values enough to place knots and steps by, to within a quarter of a percentile.
const QUANTILES: usize = 400;
/// A category with more levels is in no product.
const MOST_LEVELS: usize = 32;
/// The most terms of one product.
const WIDEST: usize = 49;
/// A term that varies by less than this share of its size is constant, but for `f32`'s rounding.
const ROUNDING: f32 = 1e-6;

/// What a column goes through. `Plain` is a number's straight line, or a category's indicators.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Log1p,
    Spline,
    Steps(usize),
}

const MOST_STEPS: usize = 16;
const CURVES: [Form; 7] = [Log1p, Spline, Steps(1), Steps(2), Steps(4), Steps(8), Steps(MOST_STEPS)];
/// The forms of a product's numbers. Unlike a straight line, a step is centred and bounded, and of an odd number of
/// steps one is at the median.
const FACTORS: [Form; 6] = [Plain, Steps(1), Steps(2), Steps(3), Steps(4), Steps(7)];
const SPLINE_DF: usize = 3;

/// A column on the rows of one search.
pub(super) struct Source {
    variable: usize,
    /// `None` for a category.
    numbers: Option<(Vec<f64>, Distribution)>,
    /// Each row's quantile bin, or its level.
    pub bins: Vec<u8>,
    pub bin_count: usize,
    /// The share of the bins' variance that lies between groups.
    intraclass: f64,
    /// The terms of each form, by its index, once they are needed.
    terms: [OnceLock<Vec<Vec<f32>>>; MOST_STEPS + 3],
}

/// A curve or a product that could be added.
pub(super) struct Proposal<'a>(Vec<(&'a Source, Form)>);

impl Source {
    /// The features' columns, but for those that are constant or have many levels.
    pub fn all(
        dataset: &Dataset,
        encoding: &Encoding,
        rows: &RowSelection,
        targets: &Targets<f64>,
        groups: Option<&Groups>,
    ) -> Vec<Self> {
        let variables = encoding.used_variables();
        let source = |index: usize| Self::new(variables[index], &dataset.values, encoding, rows, targets);
        let sources = map_each(variables.len(), 200 * rows.len(), source).into_iter().flatten();
        let sources = sources.filter(|source| source.bin_count > 1);
        sources
            .map(|source| Self { intraclass: groups.map_or(0.0, |groups| intraclass(&source.bins, groups)), ..source })
            .collect()
    }

    fn new(
        variable: usize,
        values: &[Values],
        encoding: &Encoding,
        rows: &RowSelection,
        targets: &Targets<f64>,
    ) -> Option<Self> {
        let (numbers, bins, bin_count) = match (&encoding.variables[variable].holds, &values[variable]) {
            (VariableKind::Levels { levels, .. }, Values::Labels(labels)) if levels.len() <= MOST_LEVELS => {
                let found = find_levels(labels, levels);
                let level = |row: usize| found[labels.codes[row] as usize].unwrap_or(0) as u8;
                (None, rows.iter().map(level).collect(), levels.len())
            }
            (_, Values::Numbers(cells)) => {
                let counted = rows.iter().enumerate().map(|(index, row)| (cells.values[row], targets.weight(index)));
                let distribution = Distribution::new(counted).thinned(QUANTILES);
                let tops = distribution.thinned(BINS).values;
                let filled = rows.of(&encoding.numbers(variable, values)?).into_owned();
                let bins = filled.iter().map(|x| tops[..tops.len() - 1].partition_point(|top| top < x) as u8).collect();
                (Some((filled, distribution)), bins, tops.len())
            }
            _ => return None,
        };
        Some(Self { variable, numbers, bins, bin_count, intraclass: 0.0, terms: Default::default() })
    }

    /// Whether it is a number with more than two values.
    pub fn can_curve(&self) -> bool {
        self.numbers.as_ref().is_some_and(|(_, distribution)| distribution.values.len() > 2)
    }

    /// A logarithm is only for counts and amounts, where a new row is unlikely to be out of its domain.
    pub fn curves(&self) -> Vec<Proposal<'_>> {
        let is_amount = self.numbers.as_ref().is_some_and(|(values, _)| extent(values)[0] >= 0.0);
        let forms = CURVES.into_iter().filter(|&form| form != Log1p || is_amount);
        forms.map(|form| Proposal(vec![(self, form)])).collect()
    }

    pub fn products<'a>(&'a self, other: &'a Self) -> Vec<Proposal<'a>> {
        let forms = if self.can_curve() || other.can_curve() { &FACTORS[..] } else { &FACTORS[..1] };
        let proposal = |&form: &Form| {
            Proposal([self, other].map(|source| (source, if source.can_curve() { form } else { Plain })).into())
        };
        forms.iter().map(proposal).filter(|proposal| proposal.width() <= WIDEST).collect()
    }

    fn terms(&self, form: Form) -> &[Vec<f32>] {
        self.terms[form.index()].get_or_init(|| match (&self.numbers, form.basis()) {
            (Some((values, distribution)), Some(basis)) => {
                let basis = basis.learned(self.variable, distribution);
                (0..basis.width()).map(|term| narrowed(&basis.column(term, values))).collect()
            }
            (Some((values, _)), None) => vec![narrowed(values)],
            (None, _) => {
                let indicator =
                    |level: usize| self.bins.iter().map(|&own| f32::from(usize::from(own) == level)).collect();
                (0..self.bin_count).map(indicator).collect()
            }
        })
    }
}

fn intraclass(bins: &[u8], groups: &Groups) -> f64 {
    let mean = bins.iter().map(|&bin| f64::from(bin)).sum::<f64>() / bins.len() as f64;
    let (mut sums, mut squares) = (vec![(0.0, 0.0); groups.count], f64::MIN_POSITIVE);
    for (&bin, &group) in bins.iter().zip(&groups.of_row) {
        let (deviation, (sum, rows)) = (f64::from(bin) - mean, sums[group as usize]);
        sums[group as usize] = (sum + deviation, rows + 1.0);
        squares += deviation * deviation;
    }
    sums.into_iter().map(|(sum, rows)| sum * sum / rows).sum::<f64>() / squares
}

/// Scaled to at most 1, so that `f32` can hold them and their products. They are standardised later.
fn narrowed(values: &[f64]) -> Vec<f32> {
    let [least, greatest] = extent(values);
    let largest = greatest.max(-least).max(f64::MIN_POSITIVE);
    vectorised!(values.iter().map(|value| (value / largest) as f32).collect())
}

impl Form {
    fn index(self) -> usize {
        match self {
            Self::Plain => 0,
            Self::Log1p => 1,
            Self::Spline => 2,
            Self::Steps(most) => 2 + most,
        }
    }

    fn basis(self) -> Option<Basis> {
        match self {
            Self::Plain => None,
            Self::Log1p => Some(Basis::Log1p),
            Self::Spline => Some(Basis::spline(SPLINE_DF)),
            Self::Steps(most) => Some(Basis::steps(most)),
        }
    }
}

impl Proposal<'_> {
    pub fn product(&self) -> Product {
        self.0.iter().map(|(source, form)| (source.variable, form.basis())).collect()
    }

    pub fn factors(&self) -> usize {
        self.0.len()
    }

    /// Roughly the share of its terms' variance that lies between groups.
    pub fn intraclass(&self) -> f64 {
        self.0.iter().map(|(source, _)| source.intraclass).product()
    }

    /// The number of its terms.
    pub fn width(&self) -> usize {
        self.0.iter().map(|&(source, form)| source.terms(form).len()).product()
    }

    /// Writes its terms from the column `first` on, scaled as a fit would scale them. The rows' `weights` add up to 1.
    pub fn write(&self, terms: &mut Mat<f32>, first: usize, weights: &[f32]) {
        let is_indicator = self.0.iter().all(|(source, _)| source.numbers.is_none());
        for term in 0..self.width() {
            let column = terms.col_as_slice_mut(first + term);
            column.fill(1.0);
            let mut rest = term;
            for factor in self.0.iter().map(|&(source, form)| source.terms(form)) {
                vectorised!(column.iter_mut().zip(&factor[rest % factor.len()]).for_each(|(value, x)| *value *= x));
                rest /= factor.len();
            }
            if !is_indicator {
                standardise(column, weights);
            }
        }
    }
}

pub(super) fn standardise(column: &mut [f32], weights: &[f32]) {
    let mean = dot(column, weights);
    let squares: Vec<f32> = vectorised!(column.iter().map(|value| (value - mean) * (value - mean)).collect());
    let deviation = dot(&squares, weights).sqrt();
    let scale = if deviation > (ROUNDING * mean.abs()).max(1e-15) { deviation.recip() } else { 0.0 };
    vectorised!(column.iter_mut().for_each(|value| *value = (*value - mean) * scale));
}
