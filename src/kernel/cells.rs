//! A column's values, placed so that a tile of many columns fits in the cache.
//!
//! Allocators start large blocks at round addresses. The same rows of every column would then compete for the same few
//! sets of the cache, and a pass would have to fetch each tile twice. So each column starts at an offset of its own.

use std::collections::TryReserveError;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::transpose::LINE;
use super::{Matrix, Moments, tiles};
use crate::domain::RowSelection;

/// The sets of a second-level cache repeat after about this many values.
const PERIOD: usize = 8192;

#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    buffer: Vec<f64>,
    start: usize,
    /// If the values are a column of this matrix, and not in the buffer.
    pub(super) lent: Option<(Arc<Matrix>, usize)>,
}

/// The most that a column may be set back by. Short ones lie side by side, and need nothing.
fn slack(length: usize) -> usize {
    if length < PERIOD / 2 { 0 } else { PERIOD.min(length / 4) }
}

/// Where in `buffer` a column of this length starts: at a cache line, the golden ratio on from the last column's.
fn start_in(buffer: &[f64], length: usize) -> usize {
    static TURN: AtomicU32 = AtomicU32::new(0);
    let lines = slack(length) / LINE;
    if lines == 0 {
        return 0;
    }
    let line = (u64::from(TURN.fetch_add(0x9e37_79b9, Ordering::Relaxed)) * lines as u64) >> 32;
    line as usize * LINE + buffer.as_ptr().align_offset(LINE * size_of::<f64>()) % LINE
}

impl Cells {
    pub fn with_capacity(capacity: usize) -> Self {
        Self::in_empty(Vec::with_capacity(capacity + slack(capacity)), capacity)
    }

    fn in_empty(mut buffer: Vec<f64>, capacity: usize) -> Self {
        let start = start_in(&buffer, capacity);
        buffer.resize(start, 0.0);
        Self { buffer, start, lent: None }
    }

    /// `None` if there is no memory for them.
    #[cfg(feature = "parquet")]
    pub fn try_zeros(length: usize) -> Option<Self> {
        let mut buffer = bytemuck::try_zeroed_vec(length + slack(length)).ok()?;
        let start = start_in(&buffer, length);
        buffer.truncate(start + length);
        Some(Self { buffer, start, lent: None })
    }

    pub fn capacity(&self) -> usize {
        self.buffer.capacity() - self.start
    }

    /// Moves to room for `capacity` values in all.
    pub fn try_grow(&mut self, capacity: usize) -> Result<(), TryReserveError> {
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(capacity + slack(capacity))?;
        let old = std::mem::replace(self, Self::in_empty(buffer, capacity));
        self.extend_from_slice(&old);
        Ok(())
    }

    pub fn extend_from_slice(&mut self, values: &[f64]) {
        self.buffer.extend_from_slice(values);
    }

    pub fn shrink_to_fit(&mut self) {
        self.buffer.shrink_to_fit();
    }
}

/// These copy no more of a lent column than they return.
impl Cells {
    pub(super) fn lent(matrix: Arc<Matrix>, index: usize) -> Self {
        Self { lent: Some((matrix, index)), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.lent.as_ref().map_or(self.buffer.len() - self.start, |(matrix, _)| matrix.rows)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn at(&self, row: usize) -> f64 {
        self.lent.as_ref().map_or_else(|| self[row], |(matrix, index)| matrix.at(row, *index))
    }

    /// A copy of some rows.
    pub fn pick(&self, rows: &RowSelection) -> Self {
        match (&self.lent, rows) {
            (Some((matrix, index)), _) => matrix.columns(*index..index + 1, rows).remove(0),
            (None, RowSelection::All(count)) => self[..*count].iter().copied().collect(),
            (None, RowSelection::Some(rows)) => {
                let values = &self[..];
                rows.iter().map(|&row| values[row as usize]).collect()
            }
        }
    }

    /// Whether one of these rows has such a value.
    pub fn any(&self, rows: &RowSelection, is_such: impl Fn(f64) -> bool) -> bool {
        let Some((matrix, index)) = &self.lent else { return rows.iter().any(|row| is_such(self[row])) };
        tiles(0..rows.len(), 256).any(|tile| {
            let copy = &mut [0.0; 256][..tile.len()];
            matrix.copy(*index..index + 1, rows, tile, copy);
            copy.iter().any(|&value| is_such(value))
        })
    }

    /// Those of all its rows, if it is lent.
    pub fn known_moments(&self) -> Option<Moments> {
        self.lent.as_ref().map(|(matrix, index)| matrix.moments()[*index])
    }
}

impl Deref for Cells {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        match &self.lent {
            None => &self.buffer[self.start..],
            Some((matrix, index)) => matrix.column(*index),
        }
    }
}

impl DerefMut for Cells {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.buffer[self.start..]
    }
}

impl Extend<f64> for Cells {
    #[inline(always)]
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        self.buffer.extend(values);
    }
}

impl FromIterator<f64> for Cells {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let values = values.into_iter();
        let mut cells = Self::with_capacity(values.size_hint().0);
        cells.extend(values);
        cells
    }
}

/// The values stay where they are.
impl From<Vec<f64>> for Cells {
    fn from(buffer: Vec<f64>) -> Self {
        Self { buffer, start: 0, lent: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_columns_keep_their_values_and_start_on_cache_lines_that_differ() {
        let values = || (0..100_000).map(f64::from);
        let mut columns: Vec<Cells> = (0..20).map(|_| values().collect()).collect();
        columns[0].try_grow(300_000).unwrap();
        assert!(columns[0].capacity() >= 300_000);
        assert!(columns.iter().all(|column| column.iter().copied().eq(values()) && column.as_ptr().addr() % 64 == 0));
        let starts: std::collections::HashSet<usize> = columns.iter().map(|column| column.start).collect();
        assert!(starts.len() > 10);
    }
}
