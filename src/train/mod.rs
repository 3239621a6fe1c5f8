//! A [`Network`](crate::Network) and rows in, a trained network out: schedule, early stopping and temperature.
//!
//! Start at [`trainer`]. Gradients come from Burn's autodiff, and the weights move by a Burn optimiser.

mod epochs;
mod run;
mod schedule;
mod set;
mod temperature;
mod trainer;

pub use set::Batch;
pub(crate) use set::TrainingSet;
pub use trainer::{Epoch, Trained, Trainer};
