//! Importance sampling of rows, without randomness: the same rows are chosen every time.

use std::ops::Range;

use super::split::{fold, tiles};
use super::{sum, vectorised};

/// Neighbouring rows share their draw, since they share a cache line and cost no more to fetch than one.
const NEIGHBOURS: usize = 8;
const TILE_ROWS: usize = 512;

/// How much each row matters: its weight times its size.
pub(crate) struct Importance<'a> {
    pub rows: usize,
    /// Writes some rows' weights.
    pub weights: &'a (dyn Fn(Range<usize>, &mut [f64]) + Sync),
    /// Empty if they are all 1.
    pub sizes: &'a [f32],
}

/// Some rows, each with its weight and the number of rows that it stands for.
#[derive(Default)]
pub(crate) struct Subsample {
    pub rows: Vec<u32>,
    pub weights: Vec<f64>,
    pub factors: Vec<f64>,
}

impl Importance<'_> {
    /// Visits each tile's rows, weights and importances.
    fn for_tiles(&self, rows: Range<usize>, mut visit: impl FnMut(Range<usize>, &[f64], &[f64])) {
        let (mut weights, mut importances) = ([0.0; TILE_ROWS], [0.0; TILE_ROWS]);
        for rows in tiles(rows, TILE_ROWS) {
            let weights = &mut weights[..rows.len()];
            (self.weights)(rows.clone(), weights);
            if self.sizes.is_empty() {
                visit(rows, weights, weights);
                continue;
            }
            vectorised! {
                for ((importance, weight), &size) in importances.iter_mut().zip(&*weights).zip(&self.sizes[rows.clone()]) {
                    *importance = weight * f64::from(size);
                }
            }
            visit(rows, weights, &importances[..weights.len()]);
        }
    }

    pub fn total(&self) -> f64 {
        let part = |rows: Range<usize>| {
            let mut total = 0.0;
            self.for_tiles(rows, |_, _, importances| total += sum(importances));
            total
        };
        fold(self.rows, 20, 0, part, |left, right| *left += right)
    }

    /// Keeps each row with probability `importance / threshold`.
    pub fn subsample(&self, threshold: f64) -> Subsample {
        let part = |rows: Range<usize>| {
            let mut kept = Subsample::default();
            self.for_tiles(rows, |rows, weights, importances| {
                for (first, mut mask) in (0..).step_by(64).zip(draw(rows.start, importances, threshold)) {
                    while mask != 0 {
                        let at = first + mask.trailing_zeros() as usize;
                        kept.rows.push((rows.start + at) as u32);
                        kept.weights.push(weights[at]);
                        kept.factors.push((threshold / importances[at]).max(1.0));
                        mask &= mask - 1;
                    }
                }
            });
            kept
        };
        fold(self.rows, 20, 0, part, |left, right| {
            left.rows.extend(right.rows);
            left.weights.extend(right.weights);
            left.factors.extend(right.factors);
        })
    }
}

/// One bit for each of a tile's rows, which start at `first`: whether it is kept.
fn draw(first: usize, importances: &[f64], threshold: f64) -> [u64; TILE_ROWS / 64] {
    let mut bytes = [0_u8; TILE_ROWS / NEIGHBOURS];
    let (groups, rest) = importances.as_chunks::<NEIGHBOURS>();
    vectorised! {
        let mut limits = [0.0; TILE_ROWS / NEIGHBOURS];
        for (limit, group) in limits.iter_mut().zip((first / NEIGHBOURS) as u32..) {
            *limit = uniform(group) * threshold;
        }
        for ((byte, group), &limit) in bytes.iter_mut().zip(groups).zip(&limits) {
            *byte = exceeding(group, limit);
        }
        if !rest.is_empty() {
            bytes[groups.len()] = exceeding(rest, limits[groups.len()]);
        }
    }
    bytemuck::cast::<_, [[u8; 8]; _]>(bytes).map(u64::from_le_bytes)
}

#[inline(always)]
fn exceeding(importances: &[f64], limit: f64) -> u8 {
    importances.iter().enumerate().fold(0, |byte, (bit, &importance)| byte | u8::from(limit < importance) << bit)
}

/// A number in `[0, 1)` that bears no relation to any pattern in the order of the rows.
#[inline(always)]
fn uniform(row: u32) -> f64 {
    let mixed = (row + 1).wrapping_mul(0x9e37_79b9);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b);
    f64::from(((mixed ^ (mixed >> 13)) >> 1) as i32) / f64::from(1_u32 << 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_keeps_every_heavy_row_and_stands_for_all_the_weight() {
        let weight = |row: usize| if row.is_multiple_of(1001) { 50.0 } else { (row % 3) as f64 };
        let weights =
            |rows: Range<usize>, own: &mut [f64]| own.iter_mut().zip(rows).for_each(|(own, row)| *own = weight(row));
        let importance = Importance { rows: 400_003, weights: &weights, sizes: &[] };
        let (total, sample) = ((0..importance.rows).map(weight).sum::<f64>(), importance.subsample(10.0));
        assert_eq!(importance.total(), total);
        assert_eq!(sample.rows.iter().filter(|&row| row % 1001 == 0).count(), 400);
        let estimate: f64 = sample.weights.iter().zip(&sample.factors).map(|(weight, factor)| weight * factor).sum();
        // The standard error is under 1%.
        assert!((estimate / total - 1.0).abs() < 0.03, "{estimate} for {total}");
    }
}
