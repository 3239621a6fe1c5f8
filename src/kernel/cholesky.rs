//! Symmetric positive definite matrices, on one thread so that results never depend on the thread count.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatRef, Par};

use super::pass::multiply;
use super::vector::sum_pairs;
use super::{dot, vectorised};

/// `L` of `L Lᵀ`, in the lower triangle.
#[derive(Clone, Debug)]
pub(crate) struct Cholesky(Mat<f64>);

impl Cholesky {
    /// `None` unless the matrix is positive definite.
    pub fn new(mut matrix: Mat<f64>) -> Option<Self> {
        let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default()));
        let stack = MemStack::new(&mut memory);
        cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
        Some(Self(matrix))
    }

    /// The factor of a matrix that may be singular, with as little as will do added to its diagonal.
    pub fn damped(matrix: &Mat<f64>) -> Option<Self> {
        [1e-14, 1e-11, 1e-8, 1e-4].into_iter().find_map(|damping| {
            let mut matrix = matrix.clone();
            (0..matrix.nrows()).for_each(|i| matrix[(i, i)] = matrix[(i, i)].mul_add(1.0 + damping, 1e-280));
            Self::new(matrix)
        })
    }

    /// Replaces `vector` by the matrix's inverse times it.
    pub fn solve(&self, vector: &mut [f64]) {
        vectorised! {
            for at in 0..vector.len() {
                let column = &self.0.col_as_slice(at)[at..];
                let solved = vector[at] / column[0];
                vector[at] = solved;
                for (rest, factor) in vector[at + 1..].iter_mut().zip(&column[1..]) {
                    *rest -= solved * factor;
                }
            }
            for at in (0..vector.len()).rev() {
                let column = &self.0.col_as_slice(at)[at..];
                vector[at] = (vector[at] - sum_pairs(&column[1..], &vector[at + 1..], |a, b| a * b)) / column[0];
            }
        }
    }

    /// Whether every column has a fair part that those before it do not explain.
    pub fn is_far_from_singular(&self) -> bool {
        let mut diagonal = vec![0.0; self.0.nrows()];
        for at in 0..self.0.nrows() {
            diagonal[at..]
                .iter_mut()
                .zip(&self.0.col_as_slice(at)[at..])
                .for_each(|(total, entry)| *total += entry * entry);
        }
        diagonal.iter().enumerate().all(|(at, total)| self.0[(at, at)].powi(2) > (1e-8 * total).max(1e-250))
    }

    pub fn log_determinant(&self) -> f64 {
        (0..self.0.nrows()).map(|at| 2.0 * self.0[(at, at)].ln()).sum()
    }

    /// `L⁻¹`
    pub fn inverse_factor(&self) -> Mat<f64> {
        let mut inverse = Mat::zeros(self.0.nrows(), self.0.nrows());
        invert_lower_triangular(inverse.as_mut(), self.0.as_ref(), Par::Seq);
        inverse
    }

    pub fn inverse(&self) -> Mat<f64> {
        let factor = self.inverse_factor();
        product(factor.transpose(), factor.as_ref())
    }
}

pub(crate) fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    multiply(result.as_mut(), left, right);
    result
}

/// The columns of a Gram matrix that those before them in `order` explain, up to `tolerance` of their sum of squares.
pub(crate) fn dependent_columns(gram: &Mat<f64>, order: &[usize], tolerance: f64) -> Vec<usize> {
    let ordered = Mat::from_fn(order.len(), order.len(), |i, j| gram[(order[i], order[j])]);
    let is_clear =
        |factor: Cholesky| order.iter().zip(0..).all(|(&j, at)| factor.0[(at, at)].powi(2) > tolerance * gram[(j, j)]);
    if Cholesky::new(ordered).is_some_and(is_clear) {
        return Vec::new();
    }
    // The same factorisation one row at a time, so that a row can be passed over.
    let (mut kept, mut dependent): (Vec<(usize, Vec<f64>)>, _) = (Vec::new(), Vec::new());
    for &column in order {
        let mut row = Vec::with_capacity(kept.len() + 1);
        for (other, factors) in &kept {
            row.push((gram[(column, *other)] - dot(&row, factors)) / factors[row.len()]);
        }
        let unexplained = gram[(column, column)] - dot(&row, &row);
        if unexplained > tolerance * gram[(column, column)] {
            row.push(unexplained.sqrt());
            kept.push((column, row));
        } else {
            dependent.push(column);
        }
    }
    dependent
}
