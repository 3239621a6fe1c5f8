//! Finding weights: the exact solver, the penalty path, Fisher's discriminant and mini-batch training.

mod basis;
mod centred;
mod curvature;
mod diagonal;
pub(crate) mod exact;
mod hessian;
mod lasso;
pub(crate) mod lda;
mod memory;
mod objective;
pub(crate) mod path;
mod problem;
mod recipe;
#[cfg(feature = "remote")]
pub(crate) mod remote;
pub(crate) mod separation;
mod shards;
mod solver;
pub(crate) mod train;

pub(crate) use objective::{Objective, Strengths, quadratic_forms};
pub(crate) use problem::Problem;
pub(crate) use recipe::Training;
pub use shards::Shard;
pub(crate) use shards::{Shards, Survey, guarded};
pub(crate) use solver::{Solution, Solver};
