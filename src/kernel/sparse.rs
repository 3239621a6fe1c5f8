//! Compressed rows: sparse input, and the indicators of categorical columns.

use std::ops::Range;

use super::split::fold;
use super::{Real, add_scaled, vectorised};
use crate::domain::Targets;

#[derive(Clone, Debug)]
pub(crate) struct Sparse {
    pub width: usize,
    /// Where each row's entries start, and where the last row's end.
    pub starts: Vec<usize>,
    /// Each entry's column, ascending within a row.
    pub columns: Vec<u32>,
    /// Empty when every entry is 1.
    pub values: Vec<f64>,
}

impl Sparse {
    pub fn new(width: usize) -> Self {
        Self { width, starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The mean number of entries in a row, rounded up.
    pub fn row_length(&self) -> usize {
        self.columns.len().div_ceil(self.rows().max(1))
    }

    pub fn end_row(&mut self) {
        self.starts.push(self.columns.len());
    }

    #[inline(always)]
    pub fn for_row(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let entries = self.starts[row]..self.starts[row + 1];
        let columns = &self.columns[entries.clone()];
        if self.values.is_empty() {
            for &column in columns {
                visit(column as usize, 1.0);
            }
        } else {
            for (&column, &value) in columns.iter().zip(&self.values[entries]) {
                visit(column as usize, value);
            }
        }
    }

    /// A copy of some rows, with each column moved to `place(column)` or left out. `place` must keep their order.
    pub fn select(
        &self,
        rows: impl Iterator<Item = usize>,
        width: usize,
        place: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        let mut copy = Self::new(width);
        for row in rows {
            self.for_row(row, |column, value| {
                if let Some(column) = place(column) {
                    copy.columns.push(column as u32);
                    copy.values.extend((!self.values.is_empty()).then_some(value));
                }
            });
            copy.end_row();
        }
        copy
    }

    /// Each column's sum of squares.
    pub(super) fn squares(&self) -> Vec<f64> {
        let part = |entries: Range<usize>| {
            let mut squares = vec![0.0; self.width];
            for entry in entries {
                squares[self.columns[entry] as usize] += self.values.get(entry).map_or(1.0, |value| value * value);
            }
            squares
        };
        super::split::fold(self.columns.len(), 50, self.width, part, |left, right| super::add_scaled(left, 1.0, &right))
    }

    /// These columns, and then those of `right`.
    pub fn beside(&self, right: &Self) -> Self {
        let mut joined = Self::new(self.width + right.width);
        for row in 0..self.rows() {
            for (part, first) in [(self, 0), (right, self.width)] {
                part.for_row(row, |column, value| {
                    joined.columns.push((first + column) as u32);
                    joined.values.push(value);
                });
            }
            joined.end_row();
        }
        joined
    }

    /// Each column's mean under the targets' weights.
    pub(super) fn means(&self, targets: &Targets<f64>) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let mut means = vec![0.0; self.width];
            for row in rows {
                let weight = targets.weight(row) / targets.total;
                self.for_row(row, |column, value| means[column] += weight * value);
            }
            means
        };
        fold(self.rows(), self.work(0), self.width, part, |left, right| add_scaled(left, 1.0, &right))
    }

    /// `tile += rows × weights`
    pub(super) fn forward<F: Real>(
        &self,
        rows: impl Iterator<Item = usize>,
        weights: &[F],
        tile: &mut [F],
        stride: usize,
    ) {
        let units = tile.len() / stride;
        let mut sums = vec![F::zero(); units];
        vectorised! {
            for (at, row) in rows.enumerate() {
                if units == 1 {
                    let mut sum = F::zero();
                    self.for_row(row, #[inline(always)] |column, value| sum += weights[column] * F::of(value));
                    tile[at] += sum;
                    continue;
                }
                sums.fill(F::zero());
                self.for_row(row, #[inline(always)] |column, value| {
                    add_row(&mut sums, F::of(value), &weights[column * units..][..units]);
                });
                sums.iter().enumerate().for_each(|(unit, &sum)| tile[unit * stride + at] += sum);
            }
        }
    }

    /// `gradient += rowsᵀ × tile`, or `|rows|ᵀ × tile`, where the gradient's rows are `step` apart.
    pub(super) fn backward<F: Real, const ABSOLUTE: bool>(
        &self,
        rows: impl Iterator<Item = usize>,
        (tile, stride): (&[F], usize),
        (gradient, step): (&mut [F], usize),
    ) {
        let units = tile.len() / stride;
        let mut deltas = vec![F::zero(); units];
        vectorised! {
            for (at, row) in rows.enumerate() {
                if units == 1 {
                    let delta = tile[at];
                    self.for_row(row, #[inline(always)] |column, value| gradient[column * step] += delta * F::of(if ABSOLUTE { value.abs() } else { value }));
                    continue;
                }
                deltas.iter_mut().enumerate().for_each(|(unit, delta)| *delta = tile[unit * stride + at]);
                self.for_row(row, #[inline(always)] |column, value| {
                    add_row(&mut gradient[column * step..][..units], F::of(if ABSOLUTE { value.abs() } else { value }), &deltas);
                });
            }
        }
    }

    /// Adds the lower triangle of `rowsᵀ × diag(weights) × rows` to a matrix whose rows are `step` apart.
    pub(super) fn gram(&self, rows: Range<usize>, weights: &[f64], gram: &mut [f64], step: usize) {
        for (row, weight) in rows.zip(weights) {
            let entries = self.starts[row]..self.starts[row + 1];
            let value = |entry: usize| self.values.get(entry).copied().unwrap_or(1.0);
            for entry in entries.clone() {
                let (line, weight) = (&mut gram[self.columns[entry] as usize * step..], weight * value(entry));
                for other in entries.start..=entry {
                    line[self.columns[other] as usize] += weight * value(other);
                }
            }
        }
    }

    /// Roughly the operations that one row costs, forward and back.
    pub(super) fn work(&self, units: usize) -> usize {
        self.row_length() * (100 + 12 * units)
    }
}

#[inline(always)]
fn add_row<F: Real>(total: &mut [F], factor: F, values: &[F]) {
    for (total, &value) in total.iter_mut().zip(values) {
        *total = value.mul_add(factor, *total);
    }
}
