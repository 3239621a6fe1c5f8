//! From a table's columns to a model's terms and targets.

mod caveat;
mod dataset;
mod encode;
mod encoder;
mod encoding;
mod features;
mod incomplete;
mod response;
mod row;
mod wild;

pub use caveat::{Cause, Caveat};
pub(crate) use dataset::{Columns, Dataset};
pub(crate) use encode::{Values, find_levels};
pub use encoder::Encoder;
pub(crate) use encoding::{Encoding, Factor, Feature, Variable, VariableKind};
pub(crate) use response::{Response, Roles};
pub use row::Value;
