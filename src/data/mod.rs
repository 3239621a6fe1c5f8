//! Tables: reading them, and turning their columns into the terms of a model.

mod caveat;
mod chunk;
mod column;
mod dataset;
mod delimited;
mod encode;
mod encoding;
mod features;
mod folds;
mod kinds;
mod layout;
mod levels;
mod number;
mod reader;
mod records;
mod response;
mod row;
mod rules;
mod source;
mod svmlight;
mod table;

pub use caveat::{Cause, Caveat};
pub(crate) use dataset::{Columns, Dataset};
pub(crate) use encode::{Values, find_levels};
pub(crate) use encoding::{Encoding, Feature, Holds, Variable};
pub(crate) use folds::{ALWAYS_TRAINED, Folds, shuffled, stratify};
pub(crate) use levels::Levels;
pub use number::Decimal;
pub(crate) use number::is_number;
pub use reader::{Batches, Reader};
pub(crate) use response::{Response, Roles};
pub use row::Value;
pub use rules::{Case, Missing};
pub use table::Table;
