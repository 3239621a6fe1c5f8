//! What one look at a dense column shows of it.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::vector::prefetch;
use super::{Cells, Design, Inputs, fold, map_each, tiles};
use crate::domain::RowSelection;

/// The median is that of a few rows, spaced evenly by weight.
const PROBES: usize = 9;
/// Sums that run side by side, so that they vectorise and are the same on every CPU.
const LANES: usize = 8;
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
    /// Whether it may have more than two distinct values.
    pub has_three_values: bool,
    /// Bounds on its values. Unlike the rest, they pass over NaN.
    pub extent: [f64; 2],
}

impl Moments {
    /// What a sum of shares is off by, or a number that was written with fifteen digits, as a share of its size.
    pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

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

    /// Of each of a design's dense columns.
    pub fn moments(&self, design: &Design) -> Vec<Moments> {
        let is_plain = self.shares.is_none() && matches!(design.selection, RowSelection::All(_));
        let known = |at: usize| design.columns[at].values.known_moments().filter(|_| is_plain);
        if !is_plain && design.is_lent() {
            return self.by_tiles(design);
        }
        map_each(design.columns.len(), 16 * design.rows() + 200, |at| {
            known(at).unwrap_or_else(|| self.of_column(&design.columns[at].values, &design.selection))
        })
    }

    fn of_column(&self, cells: &Cells, rows: &RowSelection) -> Moments {
        let (values, median) = (rows.of(cells), self.median(cells, rows));
        self.finish(self.sums(&values, 0..rows.len(), median), median, rows.len())
    }

    /// The same a few rows at a time, which suits a lent matrix.
    pub(super) fn by_tiles(&self, design: &Design) -> Vec<Moments> {
        let medians: Vec<f64> =
            design.columns.iter().map(|column| self.median(&column.values, &design.selection)).collect();
        let part = |rows: Range<usize>| {
            let (mut sums, mut gathered) = (vec![Sums::NONE; medians.len()], Vec::new());
            for rows in tiles(rows, design.tile_rows()) {
                design.gather(rows.clone(), &mut gathered);
                for ((sums, piece), &median) in
                    sums.iter_mut().zip(design.pieces(rows.clone(), &gathered)).zip(&medians)
                {
                    sums.add(self.sums(piece.values, rows.clone(), median));
                }
            }
            sums
        };
        let sums = fold(design.rows(), 20 * medians.len(), 4 * medians.len(), part, |left, right| {
            left.iter_mut().zip(right).for_each(|(left, right)| left.add(right))
        });
        sums.into_iter().zip(medians).map(|(sums, median)| self.finish(sums, median, design.rows())).collect()
    }

    fn median(&self, cells: &Cells, rows: &RowSelection) -> f64 {
        let probed = self.probes.map(|row| cells.at(rows.index(row)));
        // Counting has no branches to mispredict, which shows when there are many short columns.
        let is_low = |&x: &f64| probed.iter().filter(|&&other| other < x).count() <= PROBES / 2;
        probed.into_iter().filter(is_low).fold(f64::NEG_INFINITY, f64::max)
    }

    fn sums(&self, values: &[f64], rows: Range<usize>, median: f64) -> Sums {
        let shares = self.shares.as_ref().map(|shares| &shares[rows]);
        Arch::new().dispatch(Scan { values, shares, centre: median })
    }

    fn finish(&self, sums: Sums, median: f64, rows: usize) -> Moments {
        let total = if self.shares.is_some() { 1.0 } else { rows as f64 };
        let (shift, square) = (sums.shift / total, sums.square / total);
        // Where every probe was NaN, the median is not one of the values.
        let own = if median.is_finite() { median } else { f64::NAN };
        let (least, greatest) = (sums.least.min(own), sums.greatest.max(own));
        let rounding = Moments::ROUNDING * median.abs();
        Moments {
            median,
            mean: median + shift,
            deviation: (square - shift * shift).sqrt(),
            constant: square.sqrt() <= rounding && (median - least).max(greatest - median) <= rounding,
            has_three_values: sums.least < sums.greatest,
            extent: [least, greatest],
        }
    }
}

/// Of the values' distances from a centre and their squares, and the extent of those that are not at the centre.
#[derive(Clone, Copy)]
struct Sums {
    shift: f64,
    square: f64,
    least: f64,
    greatest: f64,
}

impl Sums {
    const NONE: Self = Self { shift: 0.0, square: 0.0, least: f64::INFINITY, greatest: f64::NEG_INFINITY };

    /// The extent passes over NaN.
    #[inline(always)]
    fn add(&mut self, other: Self) {
        (self.shift, self.square) = (self.shift + other.shift, self.square + other.square);
        self.least = if other.least < self.least { other.least } else { self.least };
        self.greatest = if other.greatest > self.greatest { other.greatest } else { self.greatest };
    }
}

/// Finds the [`Sums`] of some values. Left to itself, the compiler does not keep all four in vectors.
struct Scan<'a> {
    values: &'a [f64],
    shares: Option<&'a [f64]>,
    centre: f64,
}

impl WithSimd for Scan<'_> {
    type Output = Sums;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Sums {
        let Sums { shift, square, least, greatest } = Sums::NONE;
        let mut lanes = [shift, square, least, greatest].map(|start| [start; LANES]);
        let (groups, rest) = self.values.as_chunks::<LANES>();
        let (of_groups, of_rest) = self.shares.unwrap_or(self.values).as_chunks::<LANES>();
        for (group, shares) in groups.iter().zip(of_groups) {
            prefetch(group, AHEAD);
            self.add_group(simd, group, shares, &mut lanes);
        }
        // A value at the centre adds nothing.
        let padded =
            |rest: &[f64], padding: f64| std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(padding));
        self.add_group(simd, &padded(rest, self.centre), &padded(of_rest, 0.0), &mut lanes);

        let ([shift, square, least, greatest], mut sums) = (lanes, Sums::NONE);
        for lane in 0..LANES {
            sums.add(Sums { shift: shift[lane], square: square[lane], least: least[lane], greatest: greatest[lane] });
        }
        sums
    }
}

impl Scan<'_> {
    #[inline(always)]
    fn add_group<S: Simd>(&self, simd: S, group: &[f64; LANES], shares: &[f64; LANES], lanes: &mut [[f64; LANES]; 4]) {
        let [shift, square, least, greatest] = lanes.each_mut().map(|lanes| S::as_mut_simd_f64s(lanes).0);
        let (centre, shares) = (simd.splat_f64s(self.centre), S::as_simd_f64s(shares).0);
        for (at, &x) in S::as_simd_f64s(group).0.iter().enumerate() {
            let distance = simd.sub_f64s(x, centre);
            let weighted = if self.shares.is_some() { simd.mul_f64s(shares[at], distance) } else { distance };
            shift[at] = simd.add_f64s(shift[at], weighted);
            square[at] = simd.add_f64s(square[at], simd.mul_f64s(weighted, distance));
            let other = simd.select_f64s(simd.equal_f64s(x, centre), simd.splat_f64s(f64::NAN), x);
            least[at] = simd.select_f64s(simd.less_than_f64s(other, least[at]), other, least[at]);
            greatest[at] = simd.select_f64s(simd.less_than_f64s(greatest[at], other), other, greatest[at]);
        }
    }
}
