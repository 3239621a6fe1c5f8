//! What users hold: settings go into a [`Classifier`], and a fitted [`Model`] comes out.

mod analysis;
mod atomic;
mod check;
mod classifier;
mod coefficients;
mod file;
mod fitted;
mod fitting;
mod inference;
mod linear;
mod penalty;
mod predict;
mod prepared;
mod record;
mod separated;
mod sharded;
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
