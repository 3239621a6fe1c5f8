//! From rows to columns and back, a few of each at a time.

use super::Real;

/// The `f64`s in a cache line.
pub(super) const WAYS: usize = 8;
/// Rows of that many columns that stay in the first-level cache.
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
pub(super) fn to_columns(rows: &[[f64; 4]], [a, b, c, d]: [&mut [f64]; 4]) {
    for (row, (((a, b), c), d)) in rows.iter().zip(a.iter_mut().zip(b).zip(c).zip(d)) {
        [*a, *b, *c, *d] = *row;
    }
}
