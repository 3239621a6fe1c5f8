//! Named columns of numbers and words, and what their cells mean.
//!
//! Start at `contents`, the [`Table`], and `column`, which keeps cells as they were written. Under a model's `rules`,
//! `kinds` judges what a column holds, and `numbers` and `levels` read it.

mod column;
mod contents;
mod decimal;
pub(crate) mod kinds;
mod levels;
mod memory;
pub(crate) mod names;
mod number;
mod numbers;
mod rules;
mod sparse;
mod subset;

pub(crate) use column::{Column, Labels, Spelling, Unread, Vocabulary, Word, word_cell, word_of};
pub use contents::Table;
pub(crate) use contents::{Origin, without_header};
pub(crate) use decimal::{Example, Marks, can_be_undone, has_several_points};
pub(crate) use kinds::{Kind, MOST_LEVELS, kind, why_not_a_feature};
pub(crate) use levels::Levels;
pub use memory::Integer;
pub use number::Decimal;
pub(crate) use number::{Form, is_number, looks_numeric, parse_plain};
pub(crate) use numbers::{Numbers, Remedies};
pub(crate) use rules::Rules;
pub use rules::{Case, Missing};
pub(crate) use sparse::push_row;
