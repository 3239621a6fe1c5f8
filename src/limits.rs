//! The largest jobs that are accepted. `docs/input.md` lists them for users.

use crate::message::text::grouped;
use crate::message::{Error, ErrorKind, Result, Sentence};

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
pub(crate) const PRODUCTS: Limit = Limit { most: 500_000_000, what: "cells in its numeric interactions" };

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
