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
mod variant;
mod wild;

pub use caveat::{Cause, Caveat};
pub(crate) use dataset::{Columns, Dataset};
pub(crate) use encode::{Values, find_levels};
pub use encoder::Encoder;
pub(crate) use encoder::{Coding, standardise};
pub(crate) use encoding::{Encoding, Feature, Variable, VariableKind};
pub(crate) use response::{Response, Roles};
pub use row::Value;
