//! Scores and labels to numbers and curves.

#[cfg(feature = "report")]
mod curves;
mod evaluation;
mod ranking;

pub(crate) use evaluation::Scored;
pub use evaluation::{BinaryMetrics, ClassMetrics, Evaluation};
pub use ranking::{CalibrationBin, CurvePoint};
pub(crate) use ranking::{Ranking, quantile_runs};
