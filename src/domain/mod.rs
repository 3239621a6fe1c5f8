//! The plain values that every other folder speaks of: activations, links, shapes, steps, targets, penalties, decisions,
//! folds and formats.

mod activation;
mod decision;
mod distribution;
mod folds;
mod format;
mod link;
mod penalty;
mod selection;
mod shape;
mod steps;
mod strengths;
mod targets;

pub use activation::Activation;
pub(crate) use decision::Decision;
pub(crate) use distribution::{Distribution, absolute_deviation, largest, lower_quantile};
pub(crate) use folds::{ALWAYS_TRAINED, Folds, Groups};
pub use format::Format;
pub use link::Link;
pub use penalty::{Penalty, Strength};
pub(crate) use selection::RowSelection;
pub(crate) use shape::{Dropout, Output, Shape, Span};
pub(crate) use steps::{Staircase, Step, StepUnits, spread_sample};
pub(crate) use strengths::Strengths;
pub(crate) use targets::{Labels, Targets, entropy};
