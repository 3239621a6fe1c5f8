//! What one look at a dense column shows of it.

use super::vector::sum_pairs;
use super::{extent, vectorised};

/// The median is that of a few rows, spaced evenly by weight.
const PROBES: usize = 9;
/// Rows that stay in the first-level cache from one of their sums to the next.
const BLOCK: usize = 2048;

/// A column's weighted mean and population standard deviation, and one of its middle values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments {
    pub median: f64,
    pub mean: f64,
    pub deviation: f64,
    /// Whether it varies by no more than rounding.
    pub constant: bool,
    /// Bounds on its values. Unlike the rest, they pass over NaN.
    pub extent: [f64; 2],
}

impl Moments {
    /// What a sum of shares is off by, or a number that was written with fifteen digits, as a share of its size.
    pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

    /// Takes in those of more rows, which have this `share` of the weight of all (Chan, Golub and LeVeque).
    pub fn absorb(&mut self, other: &Self, share: f64) {
        let gap = other.mean - self.mean;
        let variance = (1.0 - share) * (self.deviation.powi(2) + share * gap * gap) + share * other.deviation.powi(2);
        (self.mean, self.deviation) = (self.mean + share * gap, variance.sqrt());
        self.extent = [self.extent[0].min(other.extent[0]), self.extent[1].max(other.extent[1])];
        self.constant &= other.constant && gap.abs() <= Self::ROUNDING * self.mean.abs();
    }

    /// The extent, unless there is no value.
    pub fn range(&self) -> Option<[f64; 2]> {
        Some(self.extent).filter(|[least, greatest]| least <= greatest)
    }
}

/// How much each row counts, for the moments of any number of columns.
pub(crate) struct Weighing {
    shares: Option<Vec<f64>>,
    probes: [usize; PROBES],
}

impl Weighing {
    /// Any weights come with their total.
    pub fn new(rows: usize, weights: Option<(&[f64], f64)>) -> Self {
        let mut probes: [usize; PROBES] = std::array::from_fn(|at| (2 * at + 1) * rows / (2 * PROBES));
        let shares: Option<Vec<f64>> =
            weights.map(|(weights, total)| weights.iter().map(|weight| weight / total).collect());
        let mut reached = 0.0;
        for (row, share) in shares.iter().flatten().enumerate() {
            probes.iter_mut().skip((reached * PROBES as f64 + 0.5) as usize).for_each(|probe| *probe = row);
            reached += share;
        }
        Self { shares, probes }
    }

    pub fn moments(&self, values: &[f64]) -> Moments {
        // This goes first: in a short column it reads the probes in order, which is quicker than fetching each.
        let [mut least, mut greatest] = extent(&values[..values.len().min(BLOCK)]);
        let (probed, total) = (self.probes.map(|row| values[row]), values.len() as f64);
        // Counting has no branches to mispredict, which shows when there are many short columns.
        let is_low = |&x: &f64| probed.iter().filter(|&&other| other < x).count() <= PROBES / 2;
        let median = probed.into_iter().filter(is_low).fold(f64::NEG_INFINITY, f64::max);
        let (mut shift, mut square) = (0.0, 0.0);
        for (block, values) in values.chunks(BLOCK).enumerate() {
            vectorised! {
                if let Some(shares) = &self.shares {
                    shift += sum_pairs(values, &shares[block * BLOCK..], |x, share| share * (x - median));
                    square += sum_pairs(values, &shares[block * BLOCK..], |x, share| share * (x - median) * (x - median));
                } else {
                    shift += sum_pairs(values, values, |x, _| x - median) / total;
                    square += sum_pairs(values, values, |x, _| (x - median) * (x - median)) / total;
                }
            }
            if block > 0 {
                let [low, high] = extent(values);
                (least, greatest) = (least.min(low), greatest.max(high));
            }
        }
        let rounding = Moments::ROUNDING * median.abs();
        let constant = square.sqrt() <= rounding && (median - least).max(greatest - median) <= rounding;
        let deviation = (square - shift * shift).sqrt();
        Moments { median, mean: median + shift, deviation, constant, extent: [least, greatest] }
    }
}
