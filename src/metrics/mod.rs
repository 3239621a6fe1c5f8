//! Logits and labels to numbers and curves.
//!
//! Start at `evaluation`. `ranking` sorts the rows, and `delong`, `recalibration` and `thresholds` work from that
//! order. `curves` has the points that a page draws.

#[cfg(feature = "report")]
mod curves;
mod delong;
mod evaluation;
mod ranking;
mod recalibration;
mod thresholds;

pub(crate) use delong::WeightKind;
pub(crate) use evaluation::Scored;
pub use evaluation::{BinaryMetrics, ClassMetrics, Evaluation};
pub use ranking::{CalibrationBin, CurvePoint};
pub(crate) use ranking::{Ranking, quantile_runs};
pub use thresholds::ThresholdMetrics;
