//! Settings and a table in, a [`Model`](crate::Model) out.
//!
//! A [`Classifier`] collects settings. [`plan`] resolves them into one [`estimator`], and [`fitting`] runs it.

mod ensemble;
mod estimator;
mod exact;
mod fitting;
mod network;
mod plan;
mod prepared;
mod reader;
mod separated;
mod settings;
mod sharded;
mod tuning;
mod uncertainty;

pub(crate) use estimator::Estimator;
pub(crate) use plan::Plan;
pub(crate) use settings::Hidden;
pub use settings::{Classifier, Interval};
pub use tuning::PathPoint;
pub(crate) use tuning::{DEFAULT_FOLDS, cross_validation_folds};
