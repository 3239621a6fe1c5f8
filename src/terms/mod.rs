//! From a table's columns to a model's terms and targets.
//!
//! Start at `dataset`, a table made ready to fit. From its rows, `learn` makes an `encoding`, which `design` applies to
//! the rows that `screen` passes, and `row` to a single row. `term` is the language that features are written in, and
//! `basis` holds its curves. `shapley` splits terms among their columns, from the training `means`.

mod basis;
mod caveat;
mod columns;
mod dataset;
mod design;
mod encoder;
mod encoding;
mod features;
mod incomplete;
mod learn;
mod means;
mod names;
mod other_features;
mod products;
mod response;
mod robust;
mod row;
mod screen;
mod shapley;
mod spline;
mod term;
mod values;
mod wild;

pub(crate) use basis::Basis;
pub use caveat::{Cause, Caveat};
pub(crate) use caveat::{Notes, Tally};
pub(crate) use columns::Columns;
pub(crate) use dataset::Dataset;
pub use encoder::Encoder;
pub(crate) use encoder::{Coding, require_rows, standardise};
pub(crate) use encoding::{Encoding, Factor, Feature, Landmarks, Variable, VariableKind};
pub(crate) use means::Means;
pub(crate) use products::Product;
pub(crate) use response::{Response, Roles, RowCopies};
pub(crate) use robust::training_bound;
pub(crate) use row::Reading;
pub use row::Value;
pub(crate) use shapley::{Shapley, Slopes};
pub(crate) use spline::Spline;
pub use term::Term;
pub(crate) use values::{Values, find_levels};
