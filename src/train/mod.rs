//! Training.

mod centred;
mod recipe;
mod trainer;

pub(crate) use recipe::Training;
pub use trainer::Epoch;
pub(crate) use trainer::{Trainer, diverged};
