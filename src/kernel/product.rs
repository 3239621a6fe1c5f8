//! Matrix products, by faer. A large one is shared among threads, in parts that depend on its shape alone.

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par, unzip, zip};

use super::join::join;
use super::split::{for_each, middle};
use super::{Real, vectorised};

/// Operations that repay a second thread. More threads are taken for four times as many, since they may not exist.
const LEAST_WORK: usize = 8_000_000;
/// A shorter side is not cut: its halves would spend their time on the other two.
const LEAST_SIDE: usize = 256;

/// `total += left × right`
pub(super) fn multiply<F: Real>(total: MatMut<F>, left: MatRef<F>, right: MatRef<F>) {
    in_halves(total, left, right, LEAST_WORK);
}

/// Whether a product with these three sides is shared.
pub(super) fn is_shared(sides: [usize; 3]) -> bool {
    has_halves(sides, LEAST_WORK)
}

fn has_halves([rows, inner, columns]: [usize; 3], least_work: usize) -> bool {
    2 * rows * inner * columns >= least_work && rows.max(inner).max(columns) >= LEAST_SIDE
}

/// Cuts the longest side. Under a wide layer that is its inputs, forward and back, so each thread keeps its own weights.
fn in_halves<F: Real>(mut total: MatMut<F>, left: MatRef<F>, right: MatRef<F>, least_work: usize) {
    let (rows, inner, columns) = (left.nrows(), left.ncols(), right.ncols());
    if !has_halves([rows, inner, columns], least_work) {
        return matmul(total, Accum::Add, left, right, F::one(), Par::Seq);
    }
    let half = |total: MatMut<F>, left: MatRef<F>, right: MatRef<F>| in_halves(total, left, right, 4 * LEAST_WORK);
    if inner > rows.max(columns) {
        let ((near, far), (upper, lower)) = (left.split_at_col(middle(inner)), right.split_at_row(middle(inner)));
        let of_second = || {
            let mut second = Mat::zeros(rows, columns);
            half(second.as_mut(), far, lower);
            second
        };
        let ((), second) = join(|| half(total.rb_mut(), near, upper), of_second);
        vectorised!(zip!(total, &second).for_each(
            #[inline(always)]
            |unzip!(total, second)| *total += *second
        ));
    } else if rows >= columns {
        let ((first, second), (upper, lower)) = (total.split_at_row_mut(middle(rows)), left.split_at_row(middle(rows)));
        join(|| half(first, upper, right), || half(second, lower, right));
    } else {
        let (first, second) = total.split_at_col_mut(middle(columns));
        let (near, far) = right.split_at_col(middle(columns));
        join(|| half(first, left, near), || half(second, left, far));
    }
}

/// Writes the upper triangle of `blockᵀ × block`, and a little below it. faer's own covers half as much again.
pub(super) fn upper_products<F: Real>(mut products: MatMut<F>, block: MatRef<F>, is_shared: bool) {
    // Three of the widest vectors.
    let (band, mut bands) = (192 / size_of::<F>(), Vec::new());
    for first in (0..block.ncols()).step_by(band) {
        let (own, rest) = products.split_at_row_mut(band.min(block.ncols() - first));
        bands.push((first, own.subcols_mut(first, block.ncols() - first)));
        products = rest;
    }
    let of_band = |(first, products): (usize, MatMut<F>)| {
        let (own, later) = (block.subcols(first, products.nrows()), block.subcols(first, products.ncols()));
        matmul(products, Accum::Replace, own.transpose(), later, F::one(), Par::Seq);
    };
    if is_shared { for_each(bands.into_iter(), of_band) } else { bands.into_iter().for_each(of_band) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_product_is_the_whole_one_whichever_side_is_cut() {
        // Small whole numbers, so that no order of the sums can round.
        let matrix = |rows, columns| Mat::from_fn(rows, columns, |i, j| ((7 * i + 3 * j) % 11) as f32 - 5.0);
        for [rows, inner, columns] in [[1101, 130, 140], [130, 1101, 140], [130, 140, 1101]] {
            let (left, right, mut total) = (matrix(rows, inner), matrix(inner, columns), matrix(rows, columns));
            let expected = &total + &left * &right;
            assert!(is_shared([rows, inner, columns]));
            multiply(total.as_mut(), left.as_ref(), right.as_ref());
            assert!(total == expected);
        }
    }
}
