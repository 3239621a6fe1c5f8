//! Inputs stored row by row: a Burn tensor, or the copy of a design that mini-batches are drawn from.

use std::ops::Range;
use std::sync::Arc;

use faer::{MatMut, MatRef};
use rayon::prelude::*;

use super::columns::Piece;
use super::join::join;
use super::pass::{stride, view, view_mut};
use super::product::{is_shared, multiply};
use super::split::{LEAST_SWEPT, middle, zeros};
use super::transpose::{LINE, RUN, to_rows};
use super::vector::prefetch;
use super::{Design, Inputs, Real, Sparse, vectorised};

/// Rows that are drawn at random are asked for this many before they are copied.
const AHEAD: usize = 4;
/// Rows of a design that are copied together.
const BLOCK: usize = 256;

pub(crate) struct Rows<'a, F> {
    /// `[rows, width]`
    pub(super) values: &'a [F],
    count: usize,
    pub(super) width: usize,
    /// More inputs, which follow the dense ones.
    pub(super) sparse: Option<&'a Sparse>,
    selection: Option<&'a [u32]>,
}

impl<'a, F: Real> Rows<'a, F> {
    pub fn new(values: &'a [F], [count, width]: [usize; 2]) -> Self {
        Self { values, count, width, sparse: None, selection: None }
    }

    pub(super) fn indices(&self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        rows.map(|row| self.selection.map_or(row, |selection| selection[row] as usize))
    }

    /// `[rows, inputs]`, with the sparse inputs written out, and that shape.
    pub fn to_matrix(&self) -> (Vec<F>, [usize; 2]) {
        let width = self.width + self.sparse.map_or(0, |sparse| sparse.width);
        let mut matrix = vec![F::zero(); self.count * width];
        for (values, row) in matrix.chunks_exact_mut(width.max(1)).zip(self.indices(0..self.count)) {
            values[..self.width].copy_from_slice(&self.values[row * self.width..][..self.width]);
            if let Some(sparse) = self.sparse {
                sparse.for_row(row, |column, value| values[self.width + column] = F::of(value));
            }
        }
        (matrix, [self.count, width])
    }

    /// Gathers some rows, and leaves room for `extra` more. `write(first, values, copy)` gets a row's inputs from `first` on.
    pub(super) fn gather_with(
        &self,
        rows: Range<usize>,
        extra: usize,
        gathered: &mut Vec<F>,
        write: impl Fn(usize, &[F], &mut [F]) + Sync,
    ) {
        if gathered.len() != (rows.len() + extra) * self.width {
            *gathered = zeros((rows.len() + extra) * self.width);
        }
        let of_inputs = |first: usize, copy: MatMut<F>| {
            let (width, mut ahead) = (copy.nrows(), self.indices(rows.clone()).skip(AHEAD));
            for (row, copy) in self.indices(rows.clone()).zip(copy.col_iter_mut()) {
                if let Some(later) = ahead.next() {
                    let start = later * self.width + first;
                    (start..start + width).step_by(64 / size_of::<F>()).for_each(|at| prefetch(self.values, at));
                }
                let copy = copy.try_as_col_major_mut().expect("a row's copy is in one piece").as_slice_mut();
                write(first, &self.values[row * self.width + first..][..width], copy);
            }
        };
        let copy = MatMut::from_column_major_slice_mut(gathered, self.width, rows.len() + extra);
        if rows.len() * self.width < 2 * LEAST_SWEPT {
            return of_inputs(0, copy);
        }
        // Cut as the products will be.
        let (first, second) = copy.split_at_row_mut(middle(self.width));
        join(|| of_inputs(0, first), || of_inputs(middle(self.width), second));
    }

    fn dense<'b>(&'b self, rows: Range<usize>, gathered: &'b [F]) -> MatRef<'b, F> {
        let values = if self.selection.is_some() {
            gathered
        } else {
            &self.values[rows.start * self.width..rows.end * self.width]
        };
        MatRef::from_row_major_slice(values, rows.len(), self.width)
    }
}

impl<F: Real> Inputs<F> for Rows<'_, F> {
    fn rows(&self) -> usize {
        self.count
    }

    fn tile_rows(&self) -> usize {
        512
    }

    fn work(&self, units: usize) -> usize {
        self.width * (4 * units).max(16) + self.sparse.map_or(0, |sparse| sparse.work(units))
    }

    fn overhead(&self, units: usize) -> usize {
        // A batch's rows stay together where threads can share its products, since each part would need every weight.
        if is_shared([self.count.min(128), self.width, units]) { 3 * self.width * units } else { 0 }
    }

    fn gather(&self, rows: Range<usize>, gathered: &mut Vec<F>) {
        if self.selection.is_some() {
            self.gather_with(rows, 0, gathered, |_, values, copy| copy.copy_from_slice(values));
        }
    }

    fn forward(&self, rows: Range<usize>, gathered: &[F], weights: &[F], tile: &mut [F]) {
        let (count, units) = (rows.len(), tile.len() / stride(rows.len()));
        let (dense, rest) = weights.split_at(self.width * units);
        let dense = MatRef::from_row_major_slice(dense, self.width, units);
        multiply(view_mut(tile, count), self.dense(rows.clone(), gathered), dense);
        if let Some(sparse) = self.sparse {
            sparse.forward(self.indices(rows), rest, tile, stride(count));
        }
    }

    fn backward(&self, rows: Range<usize>, gathered: &[F], tile: &[F], gradient: &mut [F]) {
        let (count, units) = (rows.len(), tile.len() / stride(rows.len()));
        let (dense, rest) = gradient.split_at_mut(self.width * units);
        let dense = MatMut::from_row_major_slice_mut(dense, self.width, units);
        multiply(dense, self.dense(rows.clone(), gathered).transpose(), view(tile, count));
        if let Some(sparse) = self.sparse {
            sparse.backward::<_, false>(self.indices(rows), (tile, stride(count)), (rest, units));
        }
    }
}

/// A design's rows, each in one piece, so that drawing rows at random is cheap.
pub(crate) struct RowCopy<F = f32> {
    values: Vec<F>,
    pub width: usize,
    pub sparse: Option<Arc<Sparse>>,
}

impl<F: Real> RowCopy<F> {
    /// Dense values beyond `bound`, either way, are cut to it.
    pub fn new(design: &Design, bound: f64) -> Self {
        let width = design.columns.len();
        let mut values = bytemuck::zeroed_vec(design.rows() * width);
        let fill = |(block, values): (usize, &mut [F])| {
            let (rows, mut gathered) = (block * BLOCK..block * BLOCK + values.len() / width, Vec::new());
            design.gather(rows.clone(), &mut gathered);
            vectorised!(write_rows(&design.pieces(rows, &gathered), F::of(bound), values));
        };
        values.par_chunks_mut(BLOCK * width.max(1)).with_min_len(4).enumerate().for_each(fill);
        Self { values, width, sparse: design.sparse.clone() }
    }

    /// From `[rows, width]` values.
    pub fn of_values(values: Vec<F>, width: usize) -> Self {
        Self { values, width, sparse: None }
    }

    pub fn value(&self, row: usize, input: usize) -> F {
        self.values[row * self.width + input]
    }

    /// All of its rows, which are `count`.
    pub fn all(&self, count: usize) -> Rows<'_, F> {
        Rows { sparse: self.sparse.as_deref(), ..Rows::new(&self.values, [count, self.width]) }
    }

    pub fn pick<'a>(&'a self, rows: &'a [u32]) -> Rows<'a, F> {
        Rows { selection: Some(rows), ..self.all(rows.len()) }
    }
}

/// Writes the pieces' standardised values row by row.
#[inline(always)]
fn write_rows<F: Real>(pieces: &[Piece], bound: F, values: &mut [F]) {
    let (mut columns, mut rows) = ([[F::zero(); RUN]; LINE], [[F::zero(); LINE]; RUN]);
    for (first, group) in (0..).step_by(LINE).zip(pieces.chunks(LINE)) {
        for (start, values) in (0..).step_by(RUN).zip(values.chunks_mut(RUN * pieces.len())) {
            for (at, (column, piece)) in columns.iter_mut().zip(group).enumerate() {
                if let Some(later) = pieces.get(first + LINE + at) {
                    (start..start + RUN).step_by(8).for_each(|row| prefetch(later.values, row));
                }
                for (value, x) in column.iter_mut().zip(&piece.values[start..]) {
                    let scaled = F::of((x - piece.centre) * piece.scale);
                    *value = if scaled.abs() > bound { bound.copysign(scaled) } else { scaled };
                }
            }
            to_rows(&columns, &mut rows);
            for (values, row) in values.chunks_exact_mut(pieces.len()).zip(&rows) {
                match values[first..].first_chunk_mut() {
                    Some(values) => *values = *row,
                    None => values[first..].copy_from_slice(&row[..group.len()]),
                }
            }
        }
    }
}
