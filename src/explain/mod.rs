//! How a model's predictions depend on its columns: effect curves, importance and its strongest weights.
//!
//! Start at `explanation`, which gathers all that the page of a model draws.

mod dependence;
mod explanation;
mod sample;
mod weights;

pub(crate) use dependence::{Dependence, Effect, HeldAt, Importance, Interaction, Node, Regions, Sweep};
pub(crate) use explanation::Explanation;
pub(crate) use sample::FittedCurve;
pub(crate) use weights::{SteppedRatio, Weight, WeightPath, Wiring};
