//! A cheap first look at every column and every pair: score tests that ignore the terms already fitted.

use std::ops::Range;

use faer::Mat;

use super::residuals::{Residuals, cross_product, weighted};
use super::source::{Proposal, Source, standardise};
use crate::kernel::{add_scaled, dot, map_each};

const MOST_CURVES: usize = 10;
const MOST_PAIRS: usize = 20;
/// The multiplications that one look at the pairs may take.
const PAIR_WORK: usize = 3_000_000_000;
/// Their products take the square of this in memory.
const MOST_CONTRASTS: usize = 1200;
/// A statistic that is not this many standard deviations above its mean is not worth a closer look.
const LEAST_EXCESS: f64 = 1.5;

pub(super) struct Screen<'a> {
    sources: &'a [Source],
    /// The sources that are tried in pairs, each with its columns of `contrasts`.
    paired: Vec<(usize, Range<usize>)>,
    /// `[rows, contrasts]`, standardised: a category's indicators, or a number's rank and the square of that.
    contrasts: Mat<f32>,
    squares: Mat<f32>,
}

impl<'a> Screen<'a> {
    /// With too many columns the squares are left out, and then the columns that tell least about the `null` residuals.
    pub fn new(sources: &'a [Source], null: &Residuals) -> Self {
        let rows = null.curvatures.len();
        let affordable = (PAIR_WORK / (rows * (null.scores.ncols() + 1))).isqrt().min(MOST_CONTRASTS);
        let has_squares = sources.iter().map(|source| contrast_count(source, true)).sum::<usize>() <= affordable;
        let mut order: Vec<usize> = (0..sources.len()).collect();
        if !has_squares {
            order = ranked(order.into_iter().map(|index| (index, binned_excess(&sources[index], null))).collect());
        }
        let (mut paired, mut width) = (Vec::new(), 0);
        for index in order {
            let end = width + contrast_count(&sources[index], has_squares);
            if end <= affordable {
                paired.push((index, std::mem::replace(&mut width, end)..end));
            }
        }
        paired.sort_by_key(|(index, _)| *index);

        let mut contrasts = Mat::zeros(rows, width);
        paired.iter().for_each(|(index, columns)| write_contrasts(&sources[*index], &mut contrasts, columns.clone()));
        let squares = Mat::from_fn(rows, width, |row, column| contrasts[(row, column)] * contrasts[(row, column)]);
        Self { sources, paired, contrasts, squares }
    }

    pub fn pairs(&self) -> usize {
        self.paired.len() * self.paired.len().saturating_sub(1) / 2
    }

    /// The forms of each of the most promising columns.
    pub fn curves(&self, residuals: &Residuals) -> Vec<Vec<Proposal<'a>>> {
        let curved: Vec<&Source> = self.sources.iter().filter(|source| source.can_curve()).collect();
        let work = 20 * residuals.curvatures.len() * residuals.scores.ncols();
        let curves = map_each(curved.len(), work, |index| (curved[index], binned_excess(curved[index], residuals)));
        promising(curves).map(Source::curves).take(MOST_CURVES).collect()
    }

    /// The forms of each of the most promising pairs.
    pub fn products(&self, residuals: &Residuals) -> Vec<Vec<Proposal<'a>>> {
        let pairs = promising(self.pair_excesses(residuals)).map(|[first, second]| first.products(second));
        pairs.filter(|forms| !forms.is_empty()).take(MOST_PAIRS).collect()
    }

    /// Every product of two contrasts is tested at once, by a product of matrices.
    fn pair_excesses(&self, residuals: &Residuals) -> Vec<([&'a Source; 2], f64)> {
        let gram = |of: &Mat<f32>, weights: &[f32]| cross_product(of.as_ref(), weighted(of, weights).as_ref());
        let variances = gram(&self.squares, &residuals.curvatures);
        let scores: Vec<Mat<f64>> = (0..residuals.scores.ncols())
            .map(|output| gram(&self.contrasts, residuals.scores.col_as_slice(output)))
            .collect();
        let statistic = |cell: (usize, usize)| {
            scores.iter().map(|scores| scores[cell].powi(2)).sum::<f64>() / (variances[cell] + super::RIDGE)
        };
        let mut excesses = Vec::new();
        for (index, (first, rows)) in self.paired.iter().enumerate() {
            for (second, columns) in &self.paired[index + 1..] {
                let cells = rows.clone().flat_map(|row| columns.clone().map(move |column| (row, column)));
                let of_all =
                    excess(cells.map(statistic).sum(), (rows.len() * columns.len()) as f64 * residuals.freedom);
                let of_lines = excess(statistic((rows.start, columns.start)), residuals.freedom);
                excesses.push(([&self.sources[*first], &self.sources[*second]], of_all.max(of_lines)));
            }
        }
        excesses
    }
}

fn contrast_count(source: &Source, has_squares: bool) -> usize {
    match source.bin_count {
        2 => 1,
        _ if source.can_curve() => 1 + usize::from(has_squares),
        levels => levels,
    }
}

fn write_contrasts(source: &Source, contrasts: &mut Mat<f32>, columns: Range<usize>) {
    let weights = vec![(source.bins.len() as f32).recip(); source.bins.len()];
    let mut line = Vec::new();
    for (index, column) in columns.enumerate() {
        let contrast = contrasts.col_as_slice_mut(column);
        let of_bin = |bin: u8| if source.can_curve() { f32::from(bin) } else { f32::from(usize::from(bin) == index) };
        contrast.iter_mut().zip(&source.bins).for_each(|(value, &bin)| *value = of_bin(bin));
        standardise(contrast, &weights);
        if index == 0 {
            line = contrast.to_vec();
        } else if source.can_curve() {
            contrast.iter_mut().for_each(|value| *value *= *value);
            add_scaled(contrast, -dot(contrast, &line) * weights[0], &line);
            standardise(contrast, &weights);
        }
    }
}

/// The test of a level for each bin, at the coarseness that shows the most.
fn binned_excess(source: &Source, residuals: &Residuals) -> f64 {
    let by_bin = |values: &[f32]| {
        let mut sums = vec![0.0; source.bin_count];
        source.bins.iter().zip(values).for_each(|(&bin, &value)| sums[usize::from(bin)] += f64::from(value));
        sums
    };
    let variances = by_bin(&residuals.curvatures);
    let scores: Vec<Vec<f64>> =
        (0..residuals.scores.ncols()).map(|output| by_bin(residuals.scores.col_as_slice(output))).collect();
    let merging = |bins: usize| {
        let merged = |sums: &[f64]| sums.chunks(bins).map(|run| run.iter().sum()).collect::<Vec<f64>>();
        let variances = merged(&variances);
        let parts = scores.iter().flat_map(|scores| merged(scores).into_iter().zip(&variances));
        let statistic = parts.map(|(score, variance)| score * score / (variance + super::RIDGE)).sum();
        // The intercept and the straight line are fitted already.
        excess(statistic, variances.len().saturating_sub(2).max(1) as f64 * residuals.freedom)
    };
    [1, 2, 4, 8].into_iter().map(merging).fold(f64::NEG_INFINITY, f64::max)
}

/// How many standard deviations a chi-squared statistic is above its mean.
fn excess(statistic: f64, freedom: f64) -> f64 {
    (statistic - freedom) / (2.0 * freedom).sqrt()
}

/// From the largest excess down.
fn ranked<T>(mut excesses: Vec<(T, f64)>) -> Vec<T> {
    excesses.sort_by(|a, b| b.1.total_cmp(&a.1));
    excesses.into_iter().map(|(item, _)| item).collect()
}

fn promising<T>(mut excesses: Vec<(T, f64)>) -> impl Iterator<Item = T> {
    excesses.retain(|&(_, excess)| excess > LEAST_EXCESS);
    ranked(excesses).into_iter()
}
