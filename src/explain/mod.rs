//! How a model's predictions depend on its columns: effect curves, importance and its strongest weights.

mod dependence;
mod sample;
mod spreads;

pub(crate) use dependence::{Dependence, Effect, Importance, Node, Regions, Sweep};
pub(crate) use sample::FittedCurve;
pub(crate) use spreads::{StandardDeviations, SteppedRatio, Weight, Wiring, largest};
