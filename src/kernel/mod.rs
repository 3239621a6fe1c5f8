//! Fused CPU arithmetic on tiles of rows: the only place with SIMD or `unsafe`.
//!
//! A tile holds a few hundred rows unit by unit: `tile[unit * stride + row]`. Work along a row (a softmax, say) is then
//! a loop over whole vectors. Weights are `[inputs, units]`, row-major as in Burn, with the biases as one more row.

mod activations;
mod adam;
mod cells;
mod cholesky;
mod columns;
mod design;
mod dropout;
mod foreground;
mod gram;
mod join;
mod leverage;
mod linear;
mod loss;
mod masked;
mod matrix;
mod moments;
mod pass;
mod product;
mod real;
mod rescale;
mod rows;
mod single;
mod sparse;
mod split;
mod steps;
mod subsample;
mod transpose;
mod vector;

pub(crate) use adam::{AdamStep, ScaledRow};
pub(crate) use cells::Cells;
pub(crate) use cholesky::{Cholesky, EliminatedRow, Elimination, NarrowCholesky, are_independent, product};
pub(crate) use columns::Column;
pub(crate) use design::Design;
pub(crate) use foreground::{Background, Foreground};
pub(crate) use gram::{Also, Precision, SecondOrder};
pub(crate) use linear::{Total, class_probabilities, costs, probabilities};
pub(crate) use loss::{cost_of_logits, sigmoid_pair, softmax_rows};
pub(crate) use matrix::Matrix;
pub(crate) use moments::{Moments, Weighing};
pub(crate) use pass::{Inputs, add_gradient, cost, logits, map_logits, mean_logits};
pub(crate) use real::Real;
pub(crate) use rescale::{Rescale, secant};
pub(crate) use rows::{RowCopy, Rows};
pub(crate) use single::row_logits;
pub(crate) use sparse::Sparse;
pub(crate) use split::{fold, map_each, tiles};
pub(crate) use steps::Stepped;
pub(crate) use subsample::{Importance, Subsample};
pub(crate) use vector::{add_scaled, centre, dispatch, dot, extent, sum, vectorised};
