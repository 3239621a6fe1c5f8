//! From rows to columns and back, a few of each at a time.

use faer::reborrow::ReborrowMut;
use faer::{MatMut, MatRef};

use super::{Real, tiles, vectorised};

/// The `f64`s in a cache line.
pub(super) const LINE: usize = 8;
/// Rows of that many columns that stay in the first-level cache.
pub(super) const RUN: usize = 128;

#[inline(always)]
pub(super) fn to_rows<F: Real>(columns: &[[F; RUN]; LINE], rows: &mut [[F; LINE]; RUN]) {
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

/// `total += matrixᵀ`, where both are stored by columns.
pub(super) fn add_transposed<F: Real>(total: MatMut<F>, matrix: MatRef<F>) {
    let mut total = total.try_as_col_major_mut().expect("it is stored by columns");
    let matrix = matrix.try_as_col_major().expect("it is stored by columns");
    let (mut columns, mut rows) = ([[F::zero(); RUN]; LINE], [[F::zero(); LINE]; RUN]);
    vectorised! {
        for run in tiles(0..matrix.nrows(), RUN) {
            for group in tiles(0..matrix.ncols(), LINE) {
                for (column, index) in columns.iter_mut().zip(group.clone()) {
                    column[..run.len()].copy_from_slice(&matrix.col(index).as_slice()[run.clone()]);
                }
                to_rows(&columns, &mut rows);
                for (index, row) in run.clone().zip(&rows) {
                    let total = &mut total.rb_mut().col_mut(index).as_slice_mut()[group.start..];
                    match total.first_chunk_mut::<LINE>() {
                        Some(whole) => *whole = std::array::from_fn(|at| whole[at] + row[at]),
                        None => total.iter_mut().zip(row).for_each(|(total, &value)| *total += value),
                    }
                }
            }
        }
    }
}
