//! What a fit without hidden layers says: covariance, tests, intervals, residuals, effects and contrasts.
//!
//! Start at `tables`, which needs only the model, and then `analysis`, which sets it beside its rows.

mod analysis;
mod bins;
mod column_tests;
mod contrasts;
mod covariance;
mod effects;
mod intervals;
mod likelihood;
mod means;
mod odds;
mod profile;
mod residuals;
mod tables;
mod tails;

pub use analysis::Analysis;
pub use bins::{HosmerLemeshow, LogOddsBin};
pub use contrasts::{Contrast, ContrastEstimate, ContrastValue};
pub use covariance::Inflation;
pub(crate) use covariance::{Scores, coefficient_covariance};
pub use effects::MarginalEffect;
pub use likelihood::{ChiSquared, ColumnTest};
pub(crate) use likelihood::{binomial_constants, maximum};
pub use odds::OddsRatio;
pub(crate) use odds::TermTables;
pub(crate) use profile::Profile;
pub use residuals::Residual;
pub use tables::Inference;
pub(crate) use tables::Reported;
pub(crate) use tails::normal_quantile;
