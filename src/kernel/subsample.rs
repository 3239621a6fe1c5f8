//! Importance sampling of rows, without randomness: the same rows are chosen every time.

use super::split::fold;
use super::vectorised;

/// `Σ weights × sizes`
pub(crate) fn importance(weights: &[f64], sizes: &[f32]) -> f64 {
    let (mut lanes, mut total) = ([0.0; 32], 0.0);
    vectorised! {
        for (weights, sizes) in weights.chunks(32).zip(sizes.chunks(32)) {
            lanes.iter_mut().zip(weights).zip(sizes).for_each(|((lane, weight), &size)| *lane += weight * f64::from(size));
        }
    }
    lanes.iter().for_each(|lane| total += lane);
    total
}

/// Keeps each row with probability `weight × size / threshold`, and returns those rows with how many each stands for.
pub(crate) fn subsample(weights: &[f64], sizes: &[f32], threshold: f64) -> (Vec<u32>, Vec<f64>) {
    let scale = threshold.recip();
    let part = |rows: std::ops::Range<usize>| {
        let mut kept = Vec::new();
        vectorised! {
            for start in rows.clone().step_by(64) {
                let (end, mut mask) = (rows.end.min(start + 64), 0_u64);
                for (at, (weight, &size)) in weights[start..end].iter().zip(&sizes[start..end]).enumerate() {
                    mask |= u64::from(uniform((start + at) as u32) < weight * f64::from(size) * scale) << at;
                }
                while mask != 0 {
                    kept.push(start as u32 + mask.trailing_zeros());
                    mask &= mask - 1;
                }
            }
        }
        kept
    };
    let kept: Vec<u32> = fold(weights.len(), 20, 0, part, |left, right| left.extend(right));
    let factors = kept
        .iter()
        .map(|&row| (threshold / (weights[row as usize] * f64::from(sizes[row as usize]))).max(1.0))
        .collect();
    (kept, factors)
}

/// A number in `[0, 1)` that bears no relation to any pattern in the order of the rows.
#[inline(always)]
fn uniform(row: u32) -> f64 {
    let mixed = (row + 1).wrapping_mul(0x9e37_79b9);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b);
    f64::from(((mixed ^ (mixed >> 13)) >> 1) as i32) / f64::from(1_u32 << 31)
}
