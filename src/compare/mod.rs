//! Several models on the same folds, and the verdict: is one neuron enough?

mod candidate;
mod comparison;
#[cfg(feature = "report")]
mod contrast;
mod entrant;
mod verdict;

pub use candidate::Candidate;
pub use comparison::Comparison;
#[cfg(feature = "report")]
pub(crate) use contrast::Contrast;
pub use verdict::{Score, Verdict};
