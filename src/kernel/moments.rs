//! What one look at a dense column shows of it.

use super::vector::prefetch;
use super::vectorised;

/// The median is that of a few rows, spaced evenly by weight.
const PROBES: usize = 9;
/// Sums that run side by side, so that they vectorise and are the same on every CPU.
const LANES: usize = 16;
/// Values are asked for this many before they are read. Past a short column's end, the next usually follows.
const AHEAD: usize = 1024;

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
        let (probed, total) = (self.probes.map(|row| values[row]), values.len() as f64);
        // Counting has no branches to mispredict, which shows when there are many short columns.
        let is_low = |&x: &f64| probed.iter().filter(|&&other| other < x).count() <= PROBES / 2;
        let median = probed.into_iter().filter(is_low).fold(f64::NEG_INFINITY, f64::max);
        let Sums { shift, square, least, greatest } = match &self.shares {
            Some(shares) => vectorised!(Sums::new(values, shares, median, |share, term| share * term)),
            None => {
                let sums = vectorised!(Sums::new(values, values, median, |_, term| term));
                Sums { shift: sums.shift / total, square: sums.square / total, ..sums }
            }
        };
        let rounding = Moments::ROUNDING * median.abs();
        let constant = square.sqrt() <= rounding && (median - least).max(greatest - median) <= rounding;
        let deviation = (square - shift * shift).sqrt();
        Moments { median, mean: median + shift, deviation, constant, extent: [least, greatest] }
    }
}

/// Of the values' distances from a centre and their squares, and the values' extent.
struct Sums {
    shift: f64,
    square: f64,
    least: f64,
    greatest: f64,
}

impl Sums {
    /// `weigh(share, term)` gives a row's part in a sum.
    #[inline(always)]
    fn new(values: &[f64], shares: &[f64], centre: f64, weigh: impl Fn(f64, f64) -> f64) -> Self {
        let [mut shift, mut square, mut least, mut greatest] =
            [0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY].map(|start| [start; LANES]);
        let lower = |a: f64, b: f64| if a < b { a } else { b };
        let higher = |a: f64, b: f64| if a > b { a } else { b };
        let ((groups, rest), (of_groups, of_rest)) = (values.as_chunks::<LANES>(), shares.as_chunks::<LANES>());
        for (group, shares) in groups.iter().zip(of_groups) {
            prefetch(group, AHEAD);
            prefetch(group, AHEAD + 8);
            for lane in 0..LANES {
                let (x, weighted) = (group[lane], weigh(shares[lane], group[lane] - centre));
                shift[lane] += weighted;
                square[lane] += weighted * (x - centre);
                (least[lane], greatest[lane]) = (lower(x, least[lane]), higher(x, greatest[lane]));
            }
        }
        let mut sums = Self { shift: 0.0, square: 0.0, least: f64::INFINITY, greatest: f64::NEG_INFINITY };
        let lanes = (0..LANES).map(|lane| [shift[lane], square[lane], least[lane], greatest[lane]]);
        let single =
            |(&x, &share): (&f64, &f64)| [weigh(share, x - centre), weigh(share, x - centre) * (x - centre), x, x];
        for [shift, square, least, greatest] in lanes.chain(rest.iter().zip(of_rest).map(single)) {
            (sums.shift, sums.square) = (sums.shift + shift, sums.square + square);
            (sums.least, sums.greatest) = (lower(least, sums.least), higher(greatest, sums.greatest));
        }
        sums
    }
}
