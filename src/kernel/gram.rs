//! Weighted sums of squares and products of a design, which is all that curvature is. The intercept comes last.

use std::ops::Range;

use faer::Mat;

use super::columns::Piece;
use super::pass::stride;
use super::split::{fold, tiles};
use super::vector::sum_pairs;
use super::{Design, Inputs, add_scaled, columns, sum, vectorised};

/// Columns of a triangular matrix that are multiplied together. Their tile stays in the first-level cache.
const BAND: usize = 6;

impl Design {
    /// Adds up what `add` writes for each tile into `size` numbers. It also gets a buffer to use as it likes.
    fn accumulate(
        &self,
        size: usize,
        work: usize,
        add: impl Fn(Range<usize>, &[Piece], &mut Vec<f64>, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let (mut total, mut gathered, mut buffer) = (vec![0.0; size], Vec::new(), Vec::new());
            for rows in tiles(rows, self.tile_rows().min(512)) {
                self.gather(rows.clone(), &mut gathered);
                add(rows.clone(), &self.pieces(rows, &gathered), &mut buffer, &mut total);
            }
            total
        };
        fold(self.rows(), work, if size < 1 << 18 { size / 2 } else { 4 * size }, part, |left, right| {
            add_scaled(left, 1.0, &right)
        })
    }

    /// Roughly the operations that one row adds to [`Self::gram`].
    pub fn gram_work(&self) -> usize {
        let (dense, entries) = (self.columns.len() + 1, self.sparse.as_ref().map_or(0, |sparse| sparse.row_length()));
        dense * (dense + 24) + entries * (12 * dense + 60 * entries)
    }

    /// `Xᵀ diag(weights) X`
    pub fn gram(&self, weights: &[f64]) -> Mat<f64> {
        let (dense, size) = (self.columns.len(), self.width() + 1);
        // Row-major: the lower triangle, but with the intercept's products in the last column.
        let sums = self.accumulate(size * size, self.gram_work(), |rows, pieces, tile, sums| {
            let (stride, row_weights) = (stride(rows.len()), &weights[rows.clone()]);
            let mut multiply = |tile: &[f64], first: usize, column: usize| {
                columns::backward::<false>(
                    &pieces[first..],
                    (tile, stride),
                    (&mut sums[first * size + column..], size),
                );
                if let Some(sparse) = &self.sparse {
                    sparse.backward::<_, false>(
                        rows.clone(),
                        (tile, stride),
                        (&mut sums[dense * size + column..], size),
                    );
                }
            };
            for (band, pieces) in pieces.chunks(BAND).enumerate() {
                tile.resize(pieces.len() * stride, 0.0);
                vectorised! {
                    for (unit, piece) in tile.chunks_exact_mut(stride).zip(pieces) {
                        for ((product, x), weight) in unit.iter_mut().zip(piece.values).zip(row_weights) {
                            *product = (x - piece.centre) * piece.scale * weight;
                        }
                        unit[rows.len()..].fill(0.0);
                    }
                }
                multiply(tile, band * BAND, band * BAND);
            }
            tile.clear();
            tile.extend_from_slice(row_weights);
            tile.resize(stride, 0.0);
            multiply(tile, 0, size - 1);
            sums[size * size - 1] += sum(row_weights);
            if let Some(sparse) = &self.sparse {
                sparse.gram(rows, weights, &mut sums[dense * size + dense..], size);
            }
        });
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
        let part = |rows: Range<usize>| {
            let (mut forms, mut gathered, mut tile) = (Vec::with_capacity(rows.len()), Vec::new(), Vec::new());
            for rows in tiles(rows, 256) {
                self.gather(rows.clone(), &mut gathered);
                let (start, stride) = (forms.len(), stride(rows.len()));
                forms.resize(start + rows.len(), 0.0);
                for band in &bands {
                    let (weights, of_intercept) = band.split_at(band.len() / size * self.width());
                    tile.clear();
                    of_intercept.iter().for_each(|&weight| tile.resize(tile.len() + stride, weight));
                    self.forward(rows.clone(), &gathered, weights, &mut tile);
                    vectorised! {
                        for unit in tile.chunks_exact(stride) {
                            forms[start..].iter_mut().zip(unit).for_each(|(form, z)| *form += z * z);
                        }
                    }
                }
            }
            vec![forms]
        };
        fold(self.rows(), self.work(size), 0, part, |left, right| left.extend(right)).concat()
    }

    /// The weighted sum and sum of squares of each input: the last column and the diagonal of [`Self::gram`].
    pub fn sums(&self, weights: &[f64]) -> Vec<[f64; 2]> {
        let sums = self.accumulate(2 * self.width(), self.work(1), |rows, pieces, _, sums| {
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
        sums.as_chunks().0.to_vec()
    }

    /// Each row's sum of squares, with every input scaled to a mean square of about 1: a cheap stand-in for leverage.
    pub fn leverage_bounds(&self) -> Vec<f32> {
        let mut squares = vec![0.0; self.width() - self.columns.len()];
        if let Some(sparse) = &self.sparse {
            (0..sparse.rows()).for_each(|row| sparse.for_row(row, |column, x| squares[column] += x * x));
        }
        let factors: Vec<f64> = squares.iter().map(|square| self.rows() as f64 / square.max(1e-290)).collect();
        let part = |rows: Range<usize>| {
            let (mut sizes, mut gathered, mut tile) = (Vec::with_capacity(rows.len()), Vec::new(), Vec::new());
            for rows in tiles(rows, 2048.min(4 * self.tile_rows())) {
                self.gather(rows.clone(), &mut gathered);
                tile.clear();
                tile.resize(rows.len(), 1.0);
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
