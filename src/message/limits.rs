//! The largest jobs that are accepted. `docs/input.md` lists them for users.

use super::text::grouped;
use super::{Error, ErrorKind, Result, Sentence, Setting, require, sentence};

pub(crate) struct Limit {
    pub most: usize,
    what: &'static str,
}

pub(crate) const ROWS: Limit = Limit { most: 4_000_000_000, what: "rows" };
pub(crate) const COLUMNS: Limit = Limit { most: 500_000, what: "columns" };
pub(crate) const LINE: Limit = Limit { most: 32 << 20, what: "bytes" };
pub(crate) const CLASSES: Limit = Limit { most: 2_000, what: "classes" };
pub(crate) const TERMS: Limit = Limit { most: 1 << 24, what: "terms" };
pub(crate) const PARAMETERS: Limit = Limit { most: 50_000_000, what: "parameters" };
pub(crate) const COVARIANCE: Limit = Limit { most: 5_000, what: "rows in its covariance matrix" };
pub(crate) const TENSOR: Limit = Limit { most: 2_000_000_000, what: "cells" };
pub(crate) const PRODUCTS: Limit = Limit { most: 500_000_000, what: "cells in its curves and numeric interactions" };
pub(crate) const FACTORS: Limit = Limit { most: 8, what: "columns to split a contribution among" };
pub(crate) const SHARES: Limit = Limit { most: 50_000_000, what: "Shapley weights in its products" };
pub(crate) const REASONS: Limit = Limit { most: 50_000_000, what: "reasons" };
pub(crate) const QUERY_PARAMETERS: Limit = Limit { most: 20_000, what: "parameters to write in a query" };
/// What a table of PostgreSQL's can have.
pub(crate) const QUERY_COLUMNS: Limit = Limit { most: 1_600, what: "columns in one of its stages" };
pub(crate) const QUERY_STAGES: Limit = Limit { most: 100, what: "stages" };

/// A column's spread must lie between this and its inverse, so that variances fit an `f64`.
pub(crate) const MAGNITUDE: f64 = 1e140;

impl Limit {
    /// Refuses `count` if it is past the limit. `subject` is what has that many.
    pub fn check(&self, subject: &str, count: usize, help: impl Into<Sentence>) -> Result<()> {
        if count <= self.most {
            return Ok(());
        }
        let message =
            format!("{subject} has {} {}, and the limit is {}", grouped(count), self.what, grouped(self.most));
        Err(Error::new(ErrorKind::Limit, message, help))
    }

    /// The refusal of something that was counted only as far as the limit.
    pub fn exceeded(&self, subject: &str, help: impl Into<Sentence>) -> Error {
        let message = format!("{subject} has more than {} {}, which is the limit", grouped(self.most), self.what);
        Error::new(ErrorKind::Limit, message, help)
    }
}

/// Refuses a file of `packed` bytes if it unpacks to more bytes or cells, which are `what`, than a real table would.
#[cfg(any(feature = "gzip", feature = "parquet", feature = "xlsx"))]
pub(crate) fn check_unpacked(file: &str, packed: u64, count: usize, what: &str, help: impl ToString) -> Result<()> {
    // Well under the 1,000 times that deflate shrinks one row written over and over.
    const RATIO: usize = 200;
    const ALWAYS_ALLOWED: usize = 16 << 20;
    let most = RATIO.saturating_mul(packed as usize).max(ALWAYS_ALLOWED);
    if count <= most {
        return Ok(());
    }
    let message = format!("{file} unpacks to more than {} {what}, which is the limit for its size", grouped(most));
    Err(Error::new(ErrorKind::Limit, message, help.to_string()))
}

/// The refusal of a table for whose cells the system has no room.
pub(crate) fn out_of_memory(file: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("{file} does not fit in memory"), "use fewer rows or columns, or more memory")
}

/// Appends to what is being read from `file`, unless the system has no room.
pub(crate) fn append<T>(list: &mut Vec<T>, more: impl ExactSizeIterator<Item = T>, file: &str) -> Result<()> {
    list.try_reserve(more.len()).map_err(|_| out_of_memory(file))?;
    list.extend(more);
    Ok(())
}

/// Refuses hidden layers of these widths if they are too many, too wide or empty.
pub(crate) fn check_layers(widths: &[usize]) -> Result<()> {
    require(
        !widths.contains(&0),
        "a hidden layer needs at least one unit",
        sentence!["for no hidden layer, leave out ", Setting::Hidden],
    )?;
    require(
        widths.len() <= 100 && widths.iter().all(|&units| units <= 100_000),
        "there can be at most 100 hidden layers of 100,000 units",
        "use fewer or narrower layers",
    )
}
