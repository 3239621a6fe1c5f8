//! Exact fits of a network without hidden layers: one objective, one solver and one certificate.
//!
//! Start at `exact`, which runs the `solver` on an `objective` until the `certificate` holds. Each step's direction comes
//! from `curvature`, which chooses a `preconditioner` and keeps its `hessian`. An L1 penalty adds `lasso` and
//! `quadratic`. Before a fit, `basis` takes out aliased terms; after one that fails, `separation` finds the cause.
//! Very wide tables are solved in their `dual`, and the `nested` models of a likelihood-ratio test share their passes.

pub(crate) mod basis;
mod certificate;
mod contrasts;
mod curvature;
mod diagonal;
mod dual;
pub(crate) mod exact;
mod hessian;
mod lasso;
mod lbfgs;
pub(crate) mod lda;
mod line_search;
pub(crate) mod nested;
mod nnls;
mod objective;
pub(crate) mod path;
mod preconditioner;
mod problem;
mod quadratic;
#[cfg(feature = "remote")]
pub(crate) mod remote;
pub(crate) mod separation;
mod shards;
mod solver;
#[cfg(test)]
mod tests;

pub(crate) use objective::Objective;
pub(crate) use problem::Problem;
pub use shards::Shard;
pub(crate) use shards::{Shards, Survey};
pub(crate) use solver::{Solution, Solver};
