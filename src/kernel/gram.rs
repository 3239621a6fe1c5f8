//! Weighted sums of squares and products of a design, which is all that curvature is. The intercept comes last.

use std::ops::Range;

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::columns::Piece;
use super::pass::stride;
use super::product::upper_products;
use super::split::{fold, tiles};
use super::vector::sum_pairs;
use super::{Column, Design, Inputs, Real, Total, add_scaled, columns, sum, vectorised};
use crate::domain::{Link, Output, Targets};

/// Columns of a triangular matrix that are multiplied together. Their tile stays in the first-level cache.
const BAND: usize = 6;

/// From this many dense columns, their products are faer's.
const MANY_COLUMNS: usize = 100;

/// Of the products of dense columns. `f32` takes half the time, and is enough to steer a well-conditioned fit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Single,
    Double,
}

/// What a second-order pass finds besides.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Also {
    Nothing,
    Curvatures,
    Magnitudes,
}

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
    tiles: [Vec<f64>; 2],
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    weighted: Vec<f64>,
    single: Vec<f32>,
    double: Vec<f64>,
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
        // A large matrix for each part is dear, and threads can share many columns instead.
        let elements = if size >= 1 << 18 || (self.has_many_columns() && size > self.width().pow(2)) {
            4 * size
        } else {
            size / 2
        };
        // Nor does a part of only a few rows pay, however much work each is.
        fold(self.rows(), work, elements.max(work), part, |left, right| {
            add_scaled(&mut left.sums, 1.0, &right.sums);
            left.of_rows.extend(right.of_rows);
        })
    }

    /// Roughly the operations that one row adds to [`Self::gram`].
    pub fn gram_work(&self, precision: Precision) -> usize {
        let (dense, entries) = (self.columns.len() + 1, self.sparse.as_ref().map_or(0, |sparse| sparse.row_length()));
        let products = if self.has_many_columns() && precision == Precision::Single { dense / 2 } else { dense };
        dense * (products + 24) + entries * (12 * dense + 60 * entries)
    }

    fn has_many_columns(&self) -> bool {
        self.sparse.is_none() && self.columns.len() >= MANY_COLUMNS
    }

    /// `Xᵀ diag(weights) X`, where no weight is negative.
    pub fn gram(&self, weights: &[f64]) -> Mat<f64> {
        self.gram_in(Precision::Double, weights)
    }

    pub fn gram_in(&self, precision: Precision, weights: &[f64]) -> Mat<f64> {
        let size = self.width() + 1;
        let add = |rows: Range<usize>, Walk { sums, gathered, scratch, .. }: &mut Walk| {
            self.add_gram(precision, (rows.clone(), gathered), &weights[rows], scratch, sums)
        };
        symmetric(&self.accumulate(size * size, self.gram_work(precision), add).sums, size)
    }

    /// All three cost little more than the Hessian alone, since they read the rows once.
    pub fn second_order(
        &self,
        link: Link,
        parameters: &[f64],
        targets: &Targets<f64>,
        precision: Precision,
        also: Also,
    ) -> SecondOrder {
        let (width, size) = (self.width(), self.width() + 1);
        let add = |rows: Range<usize>, walk: &mut Walk| {
            let Walk { sums, of_rows, gathered, tiles: [scores, curvatures], scratch } = walk;
            let (value, sums) = sums.split_at_mut(1);
            let (gradient, sums) = sums.split_at_mut(size);
            let (magnitudes, hessian) = sums.split_at_mut(size);
            scores.clear();
            scores.resize(stride(rows.len()), parameters[width]);
            self.forward(rows.clone(), gathered, &parameters[..width], scores);
            curvatures.clear();
            curvatures.extend(&scores[..rows.len()]);
            targets.curvatures(rows.clone(), link, curvatures);
            value[0] += targets.cross_entropy(rows.clone(), Output::Binary(link), scores, &mut scratch.weighted);
            gradient[width] += sum(scores);
            self.backward(rows.clone(), gathered, scores, &mut gradient[..width]);
            match also {
                Also::Nothing => {}
                Also::Curvatures => of_rows.extend(&*curvatures),
                Also::Magnitudes => self.add_magnitudes((rows.clone(), gathered), targets, scores, magnitudes),
            }
            self.add_gram(precision, (rows, gathered), curvatures, scratch, hessian);
        };
        let work = self.gram_work(precision) + self.work(1) + 200;
        let Walk { sums, of_rows, .. } = self.accumulate(1 + (2 + size) * size, work, add);
        let (gradient, rest) = sums[1..].split_at(size);
        let magnitudes = if also == Also::Magnitudes { rest[..size].to_vec() } else { Vec::new() };
        let total = Total { value: sums[0], gradient: gradient.to_vec(), magnitudes };
        SecondOrder { total, hessian: symmetric(&rest[size..], size), curvatures: of_rows }
    }

    /// `sums` are row-major: the lower triangle, but with the intercept's products in the last column.
    fn add_gram(
        &self,
        precision: Precision,
        (rows, gathered): (Range<usize>, &[f64]),
        weights: &[f64],
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (dense, size, stride) = (self.columns.len(), self.width() + 1, stride(rows.len()));
        let pieces = self.pieces(rows.clone(), gathered);
        scratch.weighted.resize(scratch.weighted.len().max(BAND * stride), 0.0);
        let multiply = |tile: &[f64], first: usize, sums: &mut [f64]| {
            columns::backward::<false>(&pieces[first..], (tile, stride), (&mut sums[first * size..], size));
            if let Some(sparse) = &self.sparse {
                sparse.backward::<_, false>(rows.clone(), (tile, stride), (&mut sums[dense * size..], size));
            }
        };
        if self.has_many_columns() {
            // Few rows are one part, so threads share their columns instead.
            let is_shared = self.rows() < 2048;
            match precision {
                Precision::Single => add_products(&pieces, weights, &mut scratch.single, sums, is_shared),
                Precision::Double => add_products(&pieces, weights, &mut scratch.double, sums, is_shared),
            }
        } else {
            for (band, pieces) in pieces.chunks(BAND).enumerate() {
                vectorised! {
                    for (unit, piece) in scratch.weighted.chunks_exact_mut(stride).zip(pieces) {
                        for ((product, x), weight) in unit.iter_mut().zip(piece.values).zip(weights) {
                            *product = (x - piece.centre) * piece.scale * weight;
                        }
                    }
                }
                multiply(&scratch.weighted[..pieces.len() * stride], band * BAND, &mut sums[band * BAND..]);
            }
        }
        scratch.weighted[..rows.len()].copy_from_slice(weights);
        multiply(&scratch.weighted[..stride], 0, &mut sums[size - 1..]);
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
                for (&Piece { values, centre, scale, .. }, [total, square]) in pieces.iter().zip(dense) {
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
}

/// The dense columns' part of [`Design::add_gram`], where they are enough to repay a copy for faer to multiply.
fn add_products<F: Real>(pieces: &[Piece], weights: &[f64], buffer: &mut Vec<F>, sums: &mut [f64], is_shared: bool) {
    // An odd number of cache lines from one column to the next spreads them over the cache.
    let (rows, dense, step) = (weights.len(), pieces.len(), stride(weights.len()) + 64 / size_of::<F>());
    buffer.resize((step + dense) * dense, F::zero());
    let (block, products) = buffer.split_at_mut(step * dense);
    let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
    vectorised! {
        // The square of a smaller number would be subnormal, which is slow.
        let least = F::min_positive_value().sqrt().wide();
        for (column, piece) in block.chunks_exact_mut(step).zip(pieces) {
            for ((entry, x), root) in column.iter_mut().zip(piece.values).zip(&roots) {
                let value = (x - piece.centre) * piece.scale * root;
                *entry = F::of(if value.abs() < least { 0.0 } else { value });
            }
        }
    }
    let block = MatRef::from_column_major_slice(block, step, dense).subrows(0, rows);
    upper_products(MatMut::from_column_major_slice_mut(products, dense, dense), block, is_shared);
    vectorised! {
        for (row, (sums, products)) in sums.chunks_mut(dense + 1).zip(products.chunks_exact(dense)).enumerate() {
            sums.iter_mut().zip(&products[..=row]).for_each(|(sum, product)| *sum += product.wide());
        }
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
