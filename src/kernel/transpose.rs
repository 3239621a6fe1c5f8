//! From columns to rows and back, a few columns at a time, in loops that the compiler turns into vector shuffles.

use super::Real;

/// Columns that are turned together.
pub(super) const WAYS: usize = 8;
/// Rows of those columns that stay in the first-level cache.
pub(super) const RUN: usize = 128;

#[inline(always)]
pub(super) fn to_rows<F: Real>(columns: &[[F; RUN]; WAYS], rows: &mut [[F; WAYS]; RUN]) {
    for (at, row) in rows.iter_mut().enumerate() {
        for (value, column) in row.iter_mut().zip(columns) {
            *value = column[at];
        }
    }
}

#[inline(always)]
pub(super) fn to_columns<F: Real>(rows: &[[F; WAYS]; RUN], columns: &mut [[F; RUN]; WAYS]) {
    for (at, row) in rows.iter().enumerate() {
        for (value, column) in row.iter().zip(&mut *columns) {
            column[at] = *value;
        }
    }
}
