//! Several models on the same folds, and the verdict: is one neuron enough?
//!
//! Start at `comparison`. It takes the table's `cases`, and has a `trial` fit each `candidate` on every fold, a `round` at
//! a time. The `judge` finds the leads, and the `ladder` turns them into the `verdict`. `search` finds curves and products.

mod candidate;
mod cases;
mod comparison;
mod copies;
#[cfg(feature = "report")]
mod drawing;
mod entrant;
mod formula;
mod judge;
mod ladder;
mod leaks;
mod round;
mod search;
mod time;
mod trial;
mod verdict;
mod wild;

pub use candidate::Candidate;
pub use comparison::Comparison;
#[cfg(feature = "report")]
pub(crate) use drawing::Drawing;
pub use formula::{Formula, FoundTerm};
pub use ladder::Rung;
pub use verdict::{Score, Verdict};
