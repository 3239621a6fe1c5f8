//! What a fit without hidden layers says: covariance, tests, intervals, residuals and effects.

mod analysis;
mod bins;
mod covariance;
mod effects;
mod likelihood;
mod profile;
mod residuals;
mod tables;
mod tails;

pub use analysis::Analysis;
pub(crate) use bins::log_odds_bins;
pub use bins::{HosmerLemeshow, LogOddsBin};
pub(crate) use covariance::{Covariance, Scores, coefficient_covariance};
pub use covariance::{Inflation, StandardErrors};
pub use effects::MarginalEffect;
pub(crate) use effects::{MeanProbability, probability_intervals};
pub use likelihood::{ChiSquared, ColumnTest};
pub(crate) use likelihood::{Likelihood, binomial_constants, maximum};
pub(crate) use profile::Profile;
pub use residuals::Residual;
pub(crate) use residuals::residuals;
pub use tables::Inference;
pub(crate) use tables::{Reported, Uncertainty};
pub(crate) use tails::{normal_quantile, two_sided_p};
