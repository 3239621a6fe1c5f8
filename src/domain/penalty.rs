//! What is added to the cost to keep weights small.

use serde::{Deserialize, Serialize};

use super::Strengths;
use crate::message::{Result, Setting, require, sentence};

/// What is added to the summed cross-entropy. Intercepts are never penalised.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Penalty {
    /// Nothing: maximum likelihood, as R's `glm` and `multinom`, with standard errors.
    None,
    /// Half the log determinant of the information is taken off, which keeps the estimate finite under separation.
    Firth,
    /// `((1 - l1_ratio) / 2 × Σw² + l1_ratio × Σ|w|) / C`
    ElasticNet {
        /// A larger C is a weaker penalty.
        c: Strength,
        /// From 0 for L2 to 1 for L1.
        l1_ratio: f64,
    },
}

/// How C is set. A number converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// 1 without hidden layers. With them, a value that suits the table's size.
    Default,
    /// The value with the lowest cross-validated log loss.
    Auto,
    /// This value.
    C(f64),
}

impl From<f64> for Strength {
    fn from(c: f64) -> Self {
        Self::C(c)
    }
}

impl Default for Penalty {
    fn default() -> Self {
        Self::l2(Strength::Default)
    }
}

impl Penalty {
    /// Shrinks all weights. This is the default.
    pub fn l2(c: impl Into<Strength>) -> Self {
        Self::elastic_net(c, 0.0)
    }

    /// Sets some weights to exactly zero.
    pub fn l1(c: impl Into<Strength>) -> Self {
        Self::elastic_net(c, 1.0)
    }

    /// A share `l1_ratio` of L1, and the rest L2.
    pub fn elastic_net(c: impl Into<Strength>, l1_ratio: f64) -> Self {
        Self::ElasticNet { c: c.into(), l1_ratio }
    }

    /// C, if it is a number. It is in every fitted model that has an elastic net.
    pub fn c(self) -> Option<f64> {
        if let Self::ElasticNet { c: Strength::C(c), .. } = self { Some(c) } else { None }
    }

    /// The share of L1, if this is an elastic net.
    pub fn l1_ratio(self) -> Option<f64> {
        if let Self::ElasticNet { l1_ratio, .. } = self { Some(l1_ratio) } else { None }
    }

    /// The same penalty, with this C unless it has a number of its own.
    pub(crate) fn or_c(self, c: f64) -> Self {
        self.l1_ratio().map_or(self, |l1_ratio| Self::elastic_net(self.c().unwrap_or(c), l1_ratio))
    }

    /// What it adds to the mean cost of rows of this total weight, on weights that are multiplied by `factors`.
    pub(crate) fn strengths(self, factors: &[f64], total_weight: f64) -> Strengths {
        Strengths::new(factors, self.c().map_or(0.0, |c| (c * total_weight).recip()), self.l1_ratio().unwrap_or(0.0))
    }

    pub(crate) fn check(self) -> Result<()> {
        require(
            self.c().is_none_or(|c| (1e-100..=1e100).contains(&c)),
            sentence![Setting::C, " must be a positive number, from 1e-100 to 1e100"],
            sentence!["a larger C is a weaker penalty; for none, use ", Setting::PenaltyNone],
        )?;
        require(
            self.l1_ratio().is_none_or(|ratio| (0.0..=1.0).contains(&ratio)),
            sentence![Setting::L1Ratio, " must be from 0 to 1"],
            "0 is L2, and 1 is L1",
        )
    }

    pub(crate) fn is_tuned(self) -> bool {
        matches!(self, Self::ElasticNet { c: Strength::Auto, .. })
    }
}
