//! Symmetric positive definite matrices. They are factored on one thread, so that the thread count changes no bit.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::update::rank_r_update_clobber;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Col, Mat, MatRef, Par};

use super::product::multiply;
use super::vector::sum_pairs;
use super::{Real, add_scaled, dot, vectorised};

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

    /// The factor of some of a matrix's rows and the same columns.
    pub fn of_part(matrix: &Mat<f64>, indices: &[usize]) -> Option<Self> {
        Self::new(Mat::from_fn(indices.len(), indices.len(), |i, j| matrix[(indices[i], indices[j])]))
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
        substitute(|at| &self.0.col_as_slice(at)[at..], vector);
    }

    /// `None` unless that [suits it](Self::suits_single_precision).
    pub fn narrowed(&self) -> Option<NarrowCholesky> {
        let column = |at: usize| {
            let entries = &self.0.col_as_slice(at)[at..];
            entries.iter().map(|&entry| entry as f32).collect::<Vec<f32>>()
        };
        let columns: Vec<Vec<f32>> = (0..self.0.nrows()).map(column).collect();
        let is_in_range = columns.iter().all(|column| (1e-15..1e15).contains(&column[0]));
        (is_in_range && self.suits_single_precision()).then_some(NarrowCholesky(columns))
    }

    /// `vectorᵀ × matrix × vector`
    pub fn quadratic_form(&self, vector: &[f64]) -> f64 {
        (0..vector.len()).map(|at| dot(&self.0.col_as_slice(at)[at..], &vector[at..]).powi(2)).sum()
    }

    /// One column of `L`.
    pub fn column(&self, at: usize) -> Vec<f64> {
        [&vec![0.0; at], &self.0.col_as_slice(at)[at..]].concat()
    }

    /// Becomes the factor of the matrix without one of its rows and columns.
    pub fn remove(&mut self, removed: usize) {
        let size = self.0.nrows() - 1;
        let mut lost = self.0.submatrix(removed + 1, removed, size - removed, 1).to_owned();
        for column in 0..size {
            if column < removed {
                self.0.col_as_slice_mut(column).copy_within(removed + 1.., removed);
            } else {
                (column..size).for_each(|row| self.0[(row, column)] = self.0[(row + 1, column + 1)]);
            }
        }
        self.0.truncate(size, size);
        let later = self.0.as_mut().submatrix_mut(removed, removed, size - removed, size - removed);
        // Adding a square keeps a matrix positive definite, so only a NaN can fail, and it shows in what is solved.
        let _ = rank_r_update_clobber(later, lost.as_mut(), Col::ones(1).as_diagonal_mut());
    }

    /// Whether every column has a fair part that those before it do not explain.
    pub fn is_far_from_singular(&self) -> bool {
        self.leaves_unexplained(1e-8)
    }

    /// Whether that part is so large that rounding the matrix to `f32` changes it little.
    pub fn suits_single_precision(&self) -> bool {
        self.leaves_unexplained(1e-4)
    }

    fn leaves_unexplained(&self, share: f64) -> bool {
        let mut diagonal = vec![0.0; self.0.nrows()];
        for at in 0..self.0.nrows() {
            diagonal[at..]
                .iter_mut()
                .zip(&self.0.col_as_slice(at)[at..])
                .for_each(|(total, entry)| *total += entry * entry);
        }
        diagonal.iter().enumerate().all(|(at, total)| self.0[(at, at)].powi(2) > (share * total).max(1e-250))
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

/// The columns of `L` from the diagonal down, in `f32`: a quarter of the memory, which a large solve waits for.
#[derive(Clone, Debug)]
pub(crate) struct NarrowCholesky(Vec<Vec<f32>>);

impl NarrowCholesky {
    pub fn solve(&self, vector: &mut [f64]) {
        substitute(|at| &self.0[at], vector);
    }
}

/// Forward and back substitution, with each `column` of `L` from the diagonal down.
fn substitute<'a, F: Real>(column: impl Fn(usize) -> &'a [F], vector: &mut [f64]) {
    vectorised! {
        for at in 0..vector.len() {
            let column = column(at);
            let solved = vector[at] / column[0].wide();
            vector[at] = solved;
            for (rest, factor) in vector[at + 1..].iter_mut().zip(&column[1..]) {
                *rest -= solved * factor.wide();
            }
        }
        for at in (0..vector.len()).rev() {
            let column = column(at);
            vector[at] = (vector[at] - sum_pairs(&vector[at + 1..], &column[1..], |a, b| a * b.wide())) / column[0].wide();
        }
    }
}

pub(crate) fn product<F: Real>(left: MatRef<F>, right: MatRef<F>) -> Mat<F> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    multiply(result.as_mut(), left, right);
    result
}

/// Whether the columns before each column of a Gram matrix leave more than `share` of its sum of squares unexplained.
pub(crate) fn are_independent(gram: &Mat<f64>, share: f64) -> bool {
    Cholesky::new(gram.clone()).is_some_and(|factor| factor.leaves_unexplained(share))
}

/// The Cholesky factor of a Gram matrix that grows by one column at a time, so that a column can be passed over.
#[derive(Default)]
pub(crate) struct Elimination(Vec<Vec<f64>>);

pub(crate) struct EliminatedRow {
    factors: Vec<f64>,
    /// The part of the column's sum of squares that the columns so far do not explain.
    pub unexplained: f64,
}

impl Elimination {
    /// For a column with these `products` with the columns so far, and this sum of squares.
    pub fn row(&self, products: &[f64], square: f64) -> EliminatedRow {
        let mut factors = Vec::with_capacity(products.len() + 1);
        for (earlier, product) in self.0.iter().zip(products) {
            factors.push((product - dot(&factors, earlier)) / earlier[factors.len()]);
        }
        EliminatedRow { unexplained: square - dot(&factors, &factors), factors }
    }

    pub fn push(&mut self, EliminatedRow { mut factors, unexplained }: EliminatedRow) {
        factors.push(unexplained.sqrt());
        self.0.push(factors);
    }

    /// The least-squares multiples of the columns so far, for a column with these `products` with them.
    pub fn solve(&self, products: &[f64]) -> Vec<f64> {
        let mut multiples = self.row(products, 0.0).factors;
        for (index, row) in self.0.iter().enumerate().rev() {
            multiples[index] /= row[index];
            let multiple = multiples[index];
            add_scaled(&mut multiples[..index], -multiple, row);
        }
        multiples
    }
}
