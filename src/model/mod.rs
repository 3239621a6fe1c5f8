//! What users hold: settings go into a [`Classifier`], and a fitted [`Model`] comes out.

mod analysis;
mod atomic;
mod check;
mod classifier;
mod coefficients;
#[cfg(feature = "report")]
mod dependence;
mod file;
mod fitted;
mod fitting;
mod inference;
mod linear;
mod penalty;
mod predict;
mod prepared;
mod record;
#[cfg(feature = "report")]
mod sample;
mod separated;
mod sharded;
#[cfg(feature = "report")]
mod spreads;
mod tuning;

pub use analysis::Analysis;
pub use atomic::AtomicFile;
pub use classifier::{Classifier, Interval};
pub use coefficients::{ByTerm, OddsRatio};
pub use fitted::Model;
pub use inference::Inference;
pub use penalty::{Penalty, Strength};
pub(crate) use predict::spread;
pub use predict::{Prediction, Predictions};
pub use record::{Fit, Method, Tuning};
pub use tuning::PathPoint;
#[cfg(feature = "report")]
pub(crate) use {
    dependence::{Dependence, Effect, Importance, Node, Regions, Sweep},
    sample::FittedCurve,
    spreads::{Spreads, SteppedRatio, Weight, Wiring, largest},
};
