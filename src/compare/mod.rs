//! Several models on the same folds, and the verdict: is one neuron enough?
//!
//! Start at `comparison`, which makes each `candidate` an `entrant` and fits it on every fold. The `judge` scores the
//! held-out predictions for the `verdict`.

mod candidate;
mod comparison;
#[cfg(feature = "report")]
mod contrast;
mod entrant;
mod judge;
mod verdict;

pub use candidate::Candidate;
pub use comparison::Comparison;
#[cfg(feature = "report")]
pub(crate) use contrast::Contrast;
pub use verdict::{Score, Verdict};
