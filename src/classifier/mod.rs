//! Settings and a table in, a [`Model`](crate::Model) out.

mod check;
mod fitting;
mod linear;
mod prepared;
mod separated;
mod settings;
mod sharded;
mod tuning;

pub use settings::{Classifier, Interval};
pub use tuning::PathPoint;
