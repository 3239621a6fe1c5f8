//! Weighted sums of squares and products of a design, which is all that curvature is. The intercept comes last.

use std::ops::Range;

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::{Accum, Mat, Par};

use super::columns::Piece;
use super::pass::stride;
use super::split::{fold, tiles};
use super::vector::sum_pairs;
use super::{Column, Design, Inputs, Total, add_scaled, columns, sum, vectorised};
use crate::domain::{Link, Output, Targets};

/// Columns of a triangular matrix that are multiplied together. Their tile stays in the first-level cache.
const BAND: usize = 6;

/// One output's mean cost with its gradient and Hessian.
pub(crate) struct SecondOrder {
    pub total: Total,
    pub hessian: Mat<f64>,
    /// Each row's weight in the Hessian. Empty unless asked for.
    pub curvatures: Vec<f64>,
}

/// One thread's walk through its rows.
#[derive(Default)]
struct Walk {
    sums: Vec<f64>,
    of_rows: Vec<f64>,
    gathered: Vec<f64>,
    tiles: [Vec<f64>; 3],
}

impl Design {
    /// Adds up the `size` sums that `add` writes for each tile, and joins what it appends for each row.
    fn accumulate(&self, size: usize, work: usize, add: impl Fn(Range<usize>, &mut Walk) + Sync) -> Walk {
        let part = |rows: Range<usize>| {
            let mut walk = Walk { sums: vec![0.0; size], ..Walk::default() };
            for rows in tiles(rows, self.tile_rows().min(512)) {
                self.gather(rows.clone(), &mut walk.gathered);
                add(rows, &mut walk);
            }
            Walk { sums: walk.sums, of_rows: walk.of_rows, ..Walk::default() }
        };
        fold(self.rows(), work, if size < 1 << 18 { size / 2 } else { 4 * size }, part, |left, right| {
            add_scaled(&mut left.sums, 1.0, &right.sums);
            left.of_rows.extend(right.of_rows);
        })
    }

    /// Roughly the operations that one row adds to [`Self::gram`].
    pub fn gram_work(&self) -> usize {
        let (dense, entries) = (self.columns.len() + 1, self.sparse.as_ref().map_or(0, |sparse| sparse.row_length()));
        dense * (dense + 24) + entries * (12 * dense + 60 * entries)
    }

    /// `Xᵀ diag(weights) X`
    pub fn gram(&self, weights: &[f64]) -> Mat<f64> {
        let size = self.width() + 1;
        let add = |rows: Range<usize>, Walk { sums, gathered, tiles: [tile, ..], .. }: &mut Walk| {
            self.add_gram(rows.clone(), gathered, &weights[rows], tile, sums)
        };
        symmetric(&self.accumulate(size * size, self.gram_work(), add).sums, size)
    }

    /// All three cost little more than the Hessian alone, since they read the rows once.
    pub fn second_order(
        &self,
        link: Link,
        parameters: &[f64],
        targets: &Targets<f64>,
        with_curvatures: bool,
    ) -> SecondOrder {
        let (width, size) = (self.width(), self.width() + 1);
        let add = |rows: Range<usize>,
                   Walk { sums, of_rows, gathered, tiles: [scores, curvatures, spare] }: &mut Walk| {
            let (of_hessian, rest) = sums.split_at_mut(size * size);
            scores.clear();
            scores.resize(stride(rows.len()), parameters[width]);
            self.forward(rows.clone(), gathered, &parameters[..width], scores);
            curvatures.clear();
            curvatures.extend(&scores[..rows.len()]);
            targets.curvatures(rows.clone(), link, curvatures);
            rest[size] += targets.cross_entropy(rows.clone(), Output::Binary(link), scores, spare);
            rest[width] += sum(scores);
            self.backward(rows.clone(), gathered, scores, &mut rest[..width]);
            self.add_gram(rows, gathered, curvatures, spare, of_hessian);
            if with_curvatures {
                of_rows.extend(&*curvatures);
            }
        };
        let Walk { sums, of_rows, .. } =
            self.accumulate(size * size + size + 1, self.gram_work() + self.work(1) + 200, add);
        let (of_hessian, rest) = sums.split_at(size * size);
        let total = Total { value: rest[size], gradient: rest[..size].to_vec(), magnitudes: Vec::new() };
        SecondOrder { total, hessian: symmetric(of_hessian, size), curvatures: of_rows }
    }

    /// `sums` are row-major: the lower triangle, but with the intercept's products in the last column.
    fn add_gram(&self, rows: Range<usize>, gathered: &[f64], weights: &[f64], tile: &mut Vec<f64>, sums: &mut [f64]) {
        let (dense, size, stride) = (self.columns.len(), self.width() + 1, stride(rows.len()));
        let pieces = self.pieces(rows.clone(), gathered);
        let mut multiply = |tile: &[f64], first: usize, column: usize| {
            columns::backward::<false>(&pieces[first..], (tile, stride), (&mut sums[first * size + column..], size));
            if let Some(sparse) = &self.sparse {
                sparse.backward::<_, false>(rows.clone(), (tile, stride), (&mut sums[dense * size + column..], size));
            }
        };
        tile.resize(tile.len().max(BAND * stride), 0.0);
        for (band, pieces) in pieces.chunks(BAND).enumerate() {
            vectorised! {
                for (unit, piece) in tile.chunks_exact_mut(stride).zip(pieces) {
                    for ((product, x), weight) in unit.iter_mut().zip(piece.values).zip(weights) {
                        *product = (x - piece.centre) * piece.scale * weight;
                    }
                }
            }
            multiply(&tile[..pieces.len() * stride], band * BAND, band * BAND);
        }
        tile[..rows.len()].copy_from_slice(weights);
        multiply(&tile[..stride], 0, size - 1);
        sums[size * size - 1] += sum(weights);
        if let Some(sparse) = &self.sparse {
            sparse.gram(rows, weights, &mut sums[dense * size + dense..], size);
        }
    }

    /// `‖factor × x‖²` for each row `x`, with its intercept last. The factor is lower triangular.
    pub fn quadratic_forms(&self, factor: &Mat<f64>) -> Vec<f64> {
        let size = self.width() + 1;
        // A band of units skips the dense inputs that lie above the diagonal. Sparse inputs are best gone through once.
        let band_width = if self.sparse.is_some() { size } else { BAND };
        let band = |first: usize| {
            let units = band_width.min(size - first);
            let weights = (0..size).flat_map(|input| &factor.col_as_slice(input)[first..first + units]);
            weights.copied().collect::<Vec<f64>>()
        };
        let bands: Vec<Vec<f64>> = (0..size).step_by(band_width).map(band).collect();
        let add = |rows: Range<usize>, Walk { of_rows: forms, gathered, tiles: [tile, ..], .. }: &mut Walk| {
            let (start, stride) = (forms.len(), stride(rows.len()));
            forms.resize(start + rows.len(), 0.0);
            let pieces = self.pieces(rows.clone(), gathered);
            for (band, last) in bands.iter().zip((band_width..).step_by(band_width)) {
                let (weights, of_intercept) = band.split_at(band.len() / size * self.width());
                tile.clear();
                of_intercept.iter().for_each(|&weight| tile.resize(tile.len() + stride, weight));
                columns::forward(&pieces[..last.min(pieces.len())], weights, tile, stride);
                if let Some(sparse) = &self.sparse {
                    sparse.forward(rows.clone(), &weights[pieces.len() * size..], tile, stride);
                }
                vectorised! {
                    for unit in tile.chunks_exact(stride) {
                        forms[start..].iter_mut().zip(unit).for_each(|(form, z)| *form += z * z);
                    }
                }
            }
        };
        self.accumulate(0, self.work(size), add).of_rows
    }

    /// The lower triangle of `X diag(ridges)⁻¹ Xᵀ`, for dense columns.
    pub fn row_products(&self, ridges: &[f64]) -> Mat<f64> {
        let rows = self.rows();
        let part = |inputs: Range<usize>| {
            let (mut products, mut block) = (Mat::zeros(rows, rows), Mat::zeros(rows, 256));
            for inputs in tiles(inputs, block.ncols()) {
                for (at, input) in inputs.clone().enumerate() {
                    let Column { values, centre, scale, .. } = &self.columns[input];
                    let (factor, values) = (scale / ridges[input].sqrt(), self.selection.of(values));
                    block
                        .col_as_slice_mut(at)
                        .iter_mut()
                        .zip(&*values)
                        .for_each(|(entry, x)| *entry = (x - centre) * factor);
                }
                let block = block.subcols(0, inputs.len());
                matmul(
                    &mut products,
                    TriangularLower,
                    Accum::Add,
                    block,
                    Rectangular,
                    block.transpose(),
                    Rectangular,
                    1.0,
                    Par::Seq,
                );
            }
            products
        };
        fold(self.columns.len(), rows * (rows + 40), 4 * rows * rows, part, |left, right| *left += right)
    }

    /// The weighted sum and sum of squares of each input: the last column and the diagonal of [`Self::gram`].
    pub fn sums(&self, weights: &[f64]) -> Vec<[f64; 2]> {
        let walk = self.accumulate(2 * self.width(), self.work(1), |rows, Walk { sums, gathered, .. }| {
            let pieces = self.pieces(rows.clone(), gathered);
            let (dense, rest) = sums.as_chunks_mut::<2>().0.split_at_mut(pieces.len());
            vectorised! {
                for (&Piece { values, centre, scale }, [total, square]) in pieces.iter().zip(dense) {
                    let weights = &weights[rows.clone()];
                    *total += sum_pairs(values, weights, |x, weight| (x - centre) * scale * weight);
                    *square += sum_pairs(values, weights, |x, weight| ((x - centre) * scale).powi(2) * weight);
                }
            }
            for (sparse, row) in self.sparse.iter().flat_map(|sparse| rows.clone().map(move |row| (sparse, row))) {
                let weight = weights[row];
                sparse.for_row(row, |column, x| {
                    let [total, square] = &mut rest[column];
                    (*total, *square) = (*total + weight * x, *square + weight * x * x);
                });
            }
        });
        walk.sums.as_chunks().0.to_vec()
    }

    /// Each row's sum of squares, with every input scaled to a mean square of about 1: a cheap stand-in for leverage.
    ///
    /// A tame column counts as 1 without being read. If all are, so that the rows are alike, this is empty.
    pub fn leverage_bounds(&self) -> Vec<f32> {
        let is_wild = |&input: &usize| self.columns.get(input).is_none_or(|column| !column.is_tame());
        let wild = self.select(&(0..self.width()).filter(is_wild).collect::<Vec<_>>());
        if wild.width() == 0 { Vec::new() } else { wild.squares((1 + self.width() - wild.width()) as f64) }
    }

    fn squares(&self, least: f64) -> Vec<f32> {
        let squares = self.sparse.as_ref().map_or_else(Vec::new, |sparse| sparse.squares());
        let factors: Vec<f64> = squares.iter().map(|square| self.rows() as f64 / square.max(1e-290)).collect();
        let part = |rows: Range<usize>| {
            let (mut sizes, mut gathered, mut tile) = (Vec::with_capacity(rows.len()), Vec::new(), Vec::new());
            for rows in tiles(rows, 2048.min(4 * self.tile_rows())) {
                self.gather(rows.clone(), &mut gathered);
                tile.clear();
                tile.resize(rows.len(), least);
                let pieces = self.pieces(rows.clone(), &gathered);
                vectorised! {
                    for piece in &pieces {
                        for (size, x) in tile.iter_mut().zip(piece.values) {
                            *size += ((x - piece.centre) * piece.scale).powi(2);
                        }
                    }
                }
                if let Some(sparse) = &self.sparse {
                    for (row, size) in rows.zip(&mut tile) {
                        sparse.for_row(row, |column, x| *size += x * x * factors[column]);
                    }
                }
                sizes.extend(tile.iter().map(|&size| size.min(1e20) as f32));
            }
            vec![sizes]
        };
        fold(self.rows(), self.work(1), 0, part, |left, right| left.extend(right)).concat()
    }
}

/// From sums as [`Design::add_gram`] leaves them.
fn symmetric(sums: &[f64], size: usize) -> Mat<f64> {
    let mut gram = Mat::zeros(size, size);
    for (j, row) in sums.chunks_exact(size).enumerate() {
        gram.col_as_slice_mut(j)[..=j].copy_from_slice(&row[..=j]);
    }
    gram.col_as_slice_mut(size - 1)
        .iter_mut()
        .zip(sums.chunks_exact(size))
        .for_each(|(entry, row)| *entry = row[size - 1]);
    for band in (0..size).step_by(16) {
        for i in band..size {
            (band..i.min(band + 16)).for_each(|j| gram[(i, j)] = gram[(j, i)]);
        }
    }
    gram
}
