//! A [`Network`](crate::Network) and rows in, a trained network out: schedule, early stopping and temperature.
//!
//! Start at [`trainer`]. A [`single`] network gets its gradients from Burn's autodiff and moves by a Burn optimiser. The
//! members of an [`ensemble`] keep their weights on the CPU, in plain vectors. Both go through the same [`epochs`].

mod ensemble;
mod epochs;
mod learned;
mod member;
mod recipe;
mod run;
mod scales;
mod schedule;
mod set;
mod single;
mod temperature;
mod trainer;

pub(crate) use ensemble::Ensemble;
pub use set::Batch;
pub(crate) use set::TrainingSet;
pub use trainer::{Epoch, Trained, Trainer};
