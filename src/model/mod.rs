//! The fitted [`Model`]: its predictions, its coefficients and its file.

mod atomic;
mod coefficients;
mod file;
mod fitted;
mod network;
mod predict;
mod record;

pub use atomic::AtomicFile;
pub use coefficients::{ByTerm, OddsRatio};
pub(crate) use fitted::Estimate;
pub use fitted::Model;
pub(crate) use predict::{Labelled, spread};
pub use predict::{Prediction, Predictions};
pub use record::{Fit, Method, Tuning};
