//! The functions that turn one numeric column into terms: logarithms, splines and steps.

use super::spline::Spline;
use crate::domain::{Distribution, Staircase, Step};
use crate::kernel::vectorised;

pub(super) const DEFAULT_DF: usize = 4;
pub(super) const DEFAULT_STEPS: usize = 8;

/// Until it is learned, a spline has no knots and steps have no units.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Basis {
    Log,
    Log1p,
    Spline { df: usize, spline: Spline },
    Steps { most: usize, units: Vec<Step> },
}

impl Basis {
    pub fn spline(df: usize) -> Self {
        Self::Spline { df, spline: Spline::default() }
    }

    pub fn steps(most: usize) -> Self {
        Self::Steps { most, units: Vec::new() }
    }

    /// The same function, placed along the values of `variable`.
    pub fn learned(&self, variable: usize, distribution: &Distribution) -> Self {
        match *self {
            Self::Log | Self::Log1p => self.clone(),
            Self::Spline { df, .. } => Self::Spline { df, spline: Spline::at_quantiles(distribution, df) },
            Self::Steps { most, .. } => Self::Steps { most, units: Staircase::narrow(variable, distribution, most) },
        }
    }

    /// The number of its terms.
    pub fn width(&self) -> usize {
        match self {
            Self::Log | Self::Log1p => 1,
            Self::Spline { spline, .. } => spline.pieces.len(),
            Self::Steps { units, .. } => units.len(),
        }
    }

    #[inline]
    pub(super) fn value(&self, term: usize, x: f64) -> f64 {
        match self {
            Self::Log => libm::log(x),
            Self::Log1p => libm::log1p(x),
            Self::Spline { spline, .. } => spline.value(term, x),
            Self::Steps { units, .. } => units[term].output(x),
        }
    }

    /// One term's [`value`](Self::value) at each of `xs`.
    pub fn column(&self, term: usize, xs: &[f64]) -> Vec<f64> {
        let mut column = xs.to_vec();
        match self {
            Self::Steps { units, .. } => {
                let step = units[term];
                vectorised!(column.iter_mut().for_each(|x| *x = step.output(*x)));
            }
            _ => column.iter_mut().for_each(|x| *x = self.value(term, *x)),
        }
        column
    }

    /// What a value must be above.
    pub(super) fn floor(&self) -> Option<f64> {
        match self {
            Self::Log => Some(0.0),
            Self::Log1p => Some(-1.0),
            _ => None,
        }
    }

    /// For a spline or steps, the most terms that were asked for.
    pub fn size(&self) -> Option<usize> {
        match *self {
            Self::Log | Self::Log1p => None,
            Self::Spline { df: size, .. } | Self::Steps { most: size, .. } => Some(size),
        }
    }

    /// As it is written: `log(age)`, `spline(age)` or `spline(age,6)`.
    pub(super) fn call(&self, column: &str) -> String {
        match self {
            Self::Log => format!("log({column})"),
            Self::Log1p => format!("log1p({column})"),
            Self::Spline { df: DEFAULT_DF, .. } => format!("spline({column})"),
            Self::Spline { df, .. } => format!("spline({column},{df})"),
            Self::Steps { most: DEFAULT_STEPS, .. } => format!("steps({column})"),
            Self::Steps { most, .. } => format!("steps({column},{most})"),
        }
    }

    pub(super) fn is_consistent(&self) -> bool {
        let parts_agree = match self {
            Self::Log | Self::Log1p => true,
            Self::Spline { spline, .. } => spline.is_consistent(),
            Self::Steps { units, .. } => units.iter().all(Step::is_finite),
        };
        parts_agree && self.width() > 0
    }
}
