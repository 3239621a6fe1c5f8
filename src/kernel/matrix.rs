//! A caller's matrix, lent to a table for the length of one call rather than copied into it.
//!
//! Passes turn a tile of its rows at a time into columns. Whatever needs a column in one piece gets a copy, which is kept.

use std::ops::Range;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use super::transpose::{LINE, RUN, to_columns};
use super::vector::prefetch;
use super::{Cells, Column, Design, Moments, Weighing, map_each, tiles, vectorised};
use crate::domain::RowSelection;

pub(crate) struct Matrix {
    /// `None` once the loan has ended.
    source: RwLock<Option<&'static dyn Source>>,
    pub(super) rows: usize,
    width: usize,
    /// Where each row starts in memory, as the first one's address and the bytes from one to the next.
    layout: [usize; 2],
    /// Each holds [`LINE`] columns, since one costs as much to read as that many.
    copies: Vec<OnceLock<Vec<Cells>>>,
    moments: OnceLock<Vec<Moments>>,
}

/// `[rows, width]` values of any type.
trait Source: Sync {
    fn at(&self, cell: usize) -> f64;
    /// Writes these `columns` of some `rows`, one column after another.
    fn copy(&self, columns: Range<usize>, selection: &RowSelection, rows: Range<usize>, copy: &mut [f64]);
}

impl Matrix {
    /// Gives `job` the columns of `[rows, width]` values. They must not be read after it has returned.
    pub fn lend<T: Copy + Into<f64> + Sync, R>(
        values: &[T],
        width: usize,
        job: impl FnOnce(Vec<Arc<Cells>>) -> R,
    ) -> R {
        Self::during(values, width, |matrix| {
            job((0..width).map(|index| Arc::new(Cells::lent(matrix.clone(), index))).collect())
        })
    }

    /// `job(index, copy)` for each column of `[rows, width]` values.
    pub fn map_columns<T: Copy + Into<f64> + Sync, R: Send>(
        values: &[T],
        width: usize,
        job: impl Fn(usize, Cells) -> R + Sync,
    ) -> Vec<R> {
        // An even number of equal bands keeps the threads equally busy.
        let band = width.div_ceil(2 * width.div_ceil(4 * LINE));
        let bands = Self::during(values, width, |matrix| {
            map_each(width.div_ceil(band), 20 * matrix.rows * band, |at| {
                let columns = at * band..width.min((at + 1) * band);
                let copies = matrix.columns(columns.clone(), &RowSelection::All(matrix.rows));
                columns.zip(copies).map(|(index, copy)| job(index, copy)).collect::<Vec<R>>()
            })
        });
        bands.into_iter().flatten().collect()
    }

    fn during<T: Copy + Into<f64> + Sync, R>(values: &[T], width: usize, job: impl FnOnce(&Arc<Self>) -> R) -> R {
        struct Loan(Arc<Matrix>);
        impl Drop for Loan {
            fn drop(&mut self) {
                *self.0.source.write().unwrap_or_else(PoisonError::into_inner) = None;
            }
        }
        let source = RowMajor { values, width };
        // SAFETY: the reference is only used under the lock, and `loan` takes it away before `source` goes, on a panic too.
        let source = unsafe { std::mem::transmute::<&dyn Source, &'static dyn Source>(&source) };
        let loan = Loan(Arc::new(Self {
            source: RwLock::new(Some(source)),
            rows: values.len() / width,
            width,
            layout: [values.as_ptr().addr(), width * size_of::<T>()],
            copies: std::iter::repeat_with(OnceLock::new).take(width.div_ceil(LINE)).collect(),
            moments: OnceLock::new(),
        }));
        job(&loan.0)
    }

    pub(super) fn at(&self, row: usize, index: usize) -> f64 {
        self.read(|source| source.at(row * self.width + index))
    }

    /// Calls `visit` with each of these columns' place among them, and its value.
    pub(super) fn for_row(&self, row: usize, columns: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        self.read(|source| columns.enumerate().for_each(|(at, index)| visit(at, source.at(row * self.width + index))));
    }

    pub(super) fn copy(&self, columns: Range<usize>, selection: &RowSelection, rows: Range<usize>, copy: &mut [f64]) {
        self.read(|source| source.copy(columns, selection, rows, copy));
    }

    fn read<R>(&self, job: impl FnOnce(&dyn Source) -> R) -> R {
        let source = self.source.read().unwrap_or_else(PoisonError::into_inner);
        job(source.expect("a lent matrix is read only during its loan"))
    }

    /// A column in one piece.
    pub(super) fn column(&self, index: usize) -> &[f64] {
        let first = index / LINE * LINE;
        &self.copies[index / LINE]
            .get_or_init(|| self.columns(first..self.width.min(first + LINE), &RowSelection::All(self.rows)))
            [index - first]
    }

    /// A copy of some columns, on some rows.
    pub(super) fn columns(&self, columns: Range<usize>, selection: &RowSelection) -> Vec<Cells> {
        let mut copies: Vec<Cells> = columns.clone().map(|_| Cells::with_capacity(selection.len())).collect();
        let mut tile = vec![0.0; columns.len() * selection.len().min(4 * RUN)];
        for rows in tiles(0..selection.len(), 4 * RUN) {
            let tile = &mut tile[..columns.len() * rows.len()];
            self.copy(columns.clone(), selection, rows.clone(), tile);
            copies.iter_mut().zip(tile.chunks_exact(rows.len())).for_each(|(copy, run)| copy.extend_from_slice(run));
        }
        copies
    }

    /// Where in memory one column's share of these rows starts, if they were dealt out among the columns.
    pub(super) fn address(&self, index: usize, rows: Range<usize>) -> usize {
        let [first, step] = self.layout;
        first + rows.start * step + index * rows.len() * step / self.width
    }

    /// Each column's, over all rows. They are found once. A mean is finite only if all its values are.
    pub(super) fn moments(self: &Arc<Self>) -> &[Moments] {
        // Not computed inside `get_or_init`: while it waits, this thread may take up a job that asks again.
        self.moments.get().unwrap_or_else(|| {
            let columns = (0..self.width).map(|index| Column::new(Arc::new(Cells::lent(self.clone(), index))));
            let moments = Weighing::new(self.rows, None).by_tiles(&Design::dense(self.rows, columns.collect()));
            self.moments.get_or_init(|| moments)
        })
    }
}

struct RowMajor<'a, T> {
    values: &'a [T],
    width: usize,
}

impl<T: Copy + Into<f64> + Sync> Source for RowMajor<'_, T> {
    fn at(&self, cell: usize) -> f64 {
        self.values[cell].into()
    }

    fn copy(&self, columns: Range<usize>, selection: &RowSelection, rows: Range<usize>, copy: &mut [f64]) {
        match selection {
            RowSelection::All(_) => vectorised!(self.copy_rows(columns, rows.len(), |at| rows.start + at, copy)),
            RowSelection::Some(chosen) => {
                let row = |at: usize| chosen[(rows.start + at).min(chosen.len() - 1)] as usize;
                vectorised!(self.copy_rows(columns, rows.len(), row, copy))
            }
        }
    }
}

impl<T: Copy + Into<f64>> RowMajor<'_, T> {
    /// `row` is also asked for rows past the `count`, which are only prefetched.
    #[inline(always)]
    fn copy_rows(&self, columns: Range<usize>, count: usize, row: impl Fn(usize) -> usize, copy: &mut [f64]) {
        let (values, width) = (&self.values[columns.start..], self.width);
        if columns.len() < 4 {
            for (index, column) in copy.chunks_exact_mut(count).enumerate() {
                column.iter_mut().enumerate().for_each(|(at, copy)| *copy = values[row(at) * width + index].into());
            }
            return;
        }
        let mut fours = [[0.0; 4]; RUN];
        for run in tiles(0..count, RUN) {
            // The last four columns may overlap those before them.
            for first in (0..columns.len()).step_by(4).map(|first| first.min(columns.len() - 4)) {
                for (at, four) in run.clone().zip(&mut fours) {
                    let start = row(at) * width + first;
                    prefetch(values, row(at + RUN) * width + first);
                    four.iter_mut().zip(&values[start..start + 4]).for_each(|(wide, &value)| *wide = value.into());
                }
                let runs = [0, 1, 2, 3].map(|at| (first + at) * count + run.start..(first + at) * count + run.end);
                to_columns(&fours, copy.get_disjoint_mut(runs).expect("each column has its own part"));
            }
        }
    }
}

impl std::fmt::Debug for Matrix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a lent matrix of {} × {}", self.rows, self.width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]
        #[test]
        fn a_lent_column_is_every_nth_value(rows in 1..700_usize, width in 1..21_usize, step in 1..4_usize) {
            let values: Vec<u32> = (0..(rows * width) as u32).collect();
            let chosen: Vec<u32> = (0..rows as u32).rev().step_by(step).collect();
            let cell = |row: usize, column: usize| (row * width + column) as f64;
            Matrix::lend(&values, width, |columns| {
                let design = Design::dense(rows, columns.iter().cloned().map(Column::new).collect());
                let picked = design.pick(&chosen).compact();
                for (at, (cells, picked)) in columns.iter().zip(&picked.columns).enumerate() {
                    assert!(picked.values.iter().copied().eq(chosen.iter().map(|&row| cell(row as usize, at))));
                    assert_eq!(cells.known_moments().unwrap().extent, [cell(0, at), cell(rows - 1, at)]);
                    assert!(cells.iter().copied().eq((0..rows).map(|row| cell(row, at))));
                }
            });
        }
    }

    #[test]
    #[should_panic(expected = "only during its loan")]
    fn a_column_that_outlives_its_loan_cannot_be_read() {
        Matrix::lend(&[1.0, 2.0], 1, |columns| columns)[0].at(0);
    }
}
