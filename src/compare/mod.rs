//! Several models on the same folds, and the verdict: is one neuron enough?

mod candidate;
mod comparison;
mod verdict;

pub use candidate::Candidate;
pub use comparison::Comparison;
pub use verdict::{Score, Verdict};
