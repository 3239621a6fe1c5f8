//! Dropout on a tile. The mask is a hash of the seed and the cell, so the way back finds it again without storing it.

use super::{Real, vectorised};
use crate::domain::Dropout;

impl Dropout {
    /// Zeroes the cells that are left out, and scales up the others. `first_row` and `depth` say which tile it is.
    pub(super) fn mask<F: Real>(self, tile: &mut [F], stride: usize, first_row: usize, depth: usize) {
        let threshold = (self.rate * f64::from(u32::MAX)) as u32;
        vectorised! {
            let kept = F::of(1.0 / (1.0 - self.rate));
            for (unit, outputs) in tile.chunks_exact_mut(stride).enumerate() {
                let key = mix(mix(self.seed ^ depth as u32).wrapping_add(unit as u32)).wrapping_add(first_row as u32);
                for (row, output) in outputs.iter_mut().enumerate() {
                    *output = if mix(key.wrapping_add(row as u32)) < threshold { F::zero() } else { *output * kept };
                }
            }
        }
    }
}

/// Wellons's `lowbias32`.
#[inline(always)]
fn mix(value: u32) -> u32 {
    let value = (value ^ (value >> 16)).wrapping_mul(0x7feb_352d);
    let value = (value ^ (value >> 15)).wrapping_mul(0x846c_a68b);
    value ^ (value >> 16)
}
