//! Temperature scaling (Guo et al. 2017): a network goes on ranking rows well after it has become too sure of them.

use std::ops::RangeInclusive;

use crate::domain::{Output, Targets};
use crate::kernel::cost_of_logits;

/// Wider limits would let a few held-back rows make a network certain, or flatten it.
pub(super) const USUAL: RangeInclusive<f64> = 2.0 / 3.0..=5.0;
/// Smoothed labels leave a network less sure than it should be.
pub(super) const SMOOTHED: RangeInclusive<f64> = 0.4..=5.0;
/// A temperature within this factor of the best costs next to nothing more.
const STEP: f64 = 1.05;

/// The temperature that the logits should be divided by, and their cost at it. The search climbs from `start`.
pub(super) fn fit(
    logits: &[f32],
    output: Output,
    targets: &Targets<f32>,
    start: f64,
    limits: &RangeInclusive<f64>,
) -> (f64, f64) {
    let at = |temperature: f64| (temperature, cost_of_logits(logits, temperature.recip(), output, targets));
    let mut best = at(start);
    for step in [STEP, STEP.recip()] {
        while limits.contains(&(best.0 * step)) {
            let next = at(best.0 * step);
            if next.1 < best.1 { best = next } else { break }
        }
    }
    best
}
