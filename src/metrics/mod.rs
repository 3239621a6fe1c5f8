//! Logits and labels to numbers and curves.
//!
//! Start at `evaluation`. `ranking` has what needs the rows sorted, and `curves` the points that a page draws.

#[cfg(feature = "report")]
mod curves;
mod evaluation;
mod ranking;

pub(crate) use evaluation::Scored;
pub use evaluation::{BinaryMetrics, ClassMetrics, Evaluation};
pub use ranking::{CalibrationBin, CurvePoint};
pub(crate) use ranking::{Ranking, quantile_runs};
