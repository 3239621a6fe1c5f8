//! The fitted [`Model`]: plain numbers that predict, and their file.
//!
//! Start at `fitted`, which holds the type, and then `predict` and its `reasons`. `file` saves it; `record` and
//! `uncertainty` are what it keeps of its fit.

mod atomic;
mod coefficients;
mod decision;
mod file;
mod fitted;
mod network;
mod predict;
mod reasons;
mod record;
mod uncertainty;

pub use atomic::AtomicFile;
pub use coefficients::ByTerm;
pub(crate) use fitted::Estimate;
pub use fitted::Model;
pub(crate) use predict::{LARGEST_LOGIT, Labelled, spread};
pub use predict::{Prediction, Predictions};
pub(crate) use reasons::Explainer;
pub use reasons::{Reason, Reasons};
pub use record::{Fit, Method, Tuning};
pub use uncertainty::StandardErrors;
pub(crate) use uncertainty::{Covariance, Likelihood, Uncertainty};
