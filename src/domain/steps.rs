//! Logistic units of one input each, and where they go along its values.

use serde::{Deserialize, Serialize};

use super::{Distribution, absolute_deviation};

/// The median absolute deviation of a normal distribution, in standard deviations, is the inverse of this.
const MAD_TO_DEVIATION: f64 = 1.4826;
/// A wide unit is `SQUASH × tanh(z / SQUASH)` of its input's robust score: all but a line, until the input is wild.
const SQUASH: f64 = 3.0;
/// The first and last edges lie this share of a step inside the values, so that the extremes place nothing.
const MARGIN: f64 = 0.05;
/// Values that differ by less than this share of their size or spread are one value, as they nearly are to `f32`.
const RESOLUTION: f64 = 1e-5;
/// Rows enough to find quantiles and means.
const SAMPLE: usize = 4096;

/// `height × (sigmoid(slope × (x - middle)) - mean)` of one input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub input: usize,
    pub middle: f64,
    pub slope: f64,
    pub height: f64,
    pub mean: f64,
}

/// Their outputs are the inputs, of which some have been through a wide unit, and then the narrow units'.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StepUnits {
    /// At most one for each input, in ascending order. Each takes its input's place.
    pub wide: Vec<Step>,
    pub narrow: Vec<Step>,
}

/// One input's units, with the variance of each one's output. The first is the wide one.
pub(crate) struct Staircase(pub Vec<(Step, f64)>);

impl Step {
    pub fn is_finite(&self) -> bool {
        (self.middle + self.height + self.mean).is_finite() && self.slope.is_normal()
    }
}

impl StepUnits {
    pub fn new(staircases: &[Staircase]) -> Self {
        Self {
            wide: staircases.iter().map(|stairs| stairs.0[0].0).collect(),
            narrow: staircases.iter().flat_map(|stairs| &stairs.0[1..]).map(|&(step, _)| step).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.wide.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Step> {
        self.wide.iter().chain(&self.narrow)
    }

    pub fn map(&self, change: impl Fn(Step) -> Step) -> Self {
        let changed = |steps: &[Step]| steps.iter().copied().map(&change).collect();
        Self { wide: changed(&self.wide), narrow: changed(&self.narrow) }
    }

    /// The same outputs from inputs that are multiplied by `factor(input)`.
    pub fn scaled(&self, factor: impl Fn(usize) -> f64) -> Self {
        self.map(|step| Step {
            middle: step.middle * factor(step.input),
            slope: step.slope / factor(step.input),
            ..step
        })
    }

    /// Which of the wide units has this input.
    pub fn position(&self, input: usize) -> Option<usize> {
        self.wide.binary_search_by_key(&input, |step| step.input).ok()
    }

    /// Whether they are finite and in order, and read no more than `inputs` inputs.
    pub fn suit(&self, inputs: usize) -> bool {
        self.wide.is_sorted_by(|a, b| a.input < b.input)
            && self.iter().all(|step| step.input < inputs && self.position(step.input).is_some() && step.is_finite())
    }
}

impl Staircase {
    /// Roughly the operations that placing one takes.
    pub const WORK: usize = 100 * SAMPLE;

    /// A wide unit, and up to `steps` narrow ones between the quantiles of `value(row)`.
    pub fn new(input: usize, rows: usize, value: impl Fn(usize) -> f64, steps: usize) -> Self {
        let mut values: Vec<f64> = spread_sample(rows, SAMPLE).map(value).collect();
        values.sort_unstable_by(f64::total_cmp);
        let median = values[values.len() / 2];
        let deviation = absolute_deviation(&values, median, 0.5).map_or(1.0, |deviation| MAD_TO_DEVIATION * deviation);
        let counted: Vec<(f64, f64)> = values.into_iter().map(|value| (value, 1.0)).collect();
        Self::place(input, &counted, median, deviation, steps)
    }

    /// Up to `steps` narrow units, placed on every row by its weight. With two values or one, the wide unit instead.
    pub fn narrow(input: usize, distribution: &Distribution, steps: usize) -> Vec<Step> {
        // Centred, as a network's inputs are, so that a shift merges no values.
        let median = distribution.quantile(0.5);
        let centred = distribution.values.iter().map(|value| value - median);
        let counted: Vec<(f64, f64)> = centred.zip(distribution.counts.iter().copied()).collect();
        let distances = counted.iter().map(|&(value, count)| (value.abs(), count)).filter(|&(gap, _)| gap > 0.0);
        let spread = Distribution::new(distances).quantile(0.5);
        let deviation = if spread > 0.0 { MAD_TO_DEVIATION * spread } else { 1.0 };
        let Self(units) = Self::place(input, &counted, 0.0, deviation, steps);
        let narrow = &units[usize::from(units.len() > 1)..];
        narrow.iter().map(|&(step, _)| Step { middle: step.middle + median, ..step }).collect()
    }

    /// `counted` are ascending values, each with its number of rows.
    fn place(input: usize, counted: &[(f64, f64)], median: f64, deviation: f64, steps: usize) -> Self {
        let shares = distinct_shares(counted, deviation);
        let unit = |middle: f64, slope: f64, height: f64| {
            let (mut mean, mut square) = (0.0, 0.0);
            for &(value, share) in &shares {
                let output = 1.0 / (1.0 + libm::exp(slope * (middle - value)));
                mean += share * output;
                square += share * output * output;
            }
            (Step { input, middle, slope, height, mean }, height * height * (square - mean * mean).max(0.0))
        };
        let wide = unit(median, 2.0 / (SQUASH * deviation), 2.0 * SQUASH);
        let edges = edges(&shares, steps);
        let height = (edges.len().saturating_sub(1) as f64).sqrt().recip();
        // At its middle a unit is as steep as a ramp from one edge to the next.
        let narrow = edges.array_windows().map(|&[low, high]| unit(low.midpoint(high), 4.0 / (high - low), height));
        Self([wide].into_iter().chain(narrow).collect())
    }
}

/// Up to `most` of the rows, spread by the golden ratio so that no period in the table can bias them.
pub(crate) fn spread_sample(rows: usize, most: usize) -> impl Iterator<Item = usize> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    (0..rows.min(most))
        .map(move |draw| if rows <= most { draw } else { ((draw as f64 * GOLDEN).fract() * rows as f64) as usize })
}

/// The distinct ones among sorted values, each with its share of them.
fn distinct_shares(sorted: &[(f64, f64)], deviation: f64) -> Vec<(f64, f64)> {
    let count = |run: &[(f64, f64)]| run.iter().map(|(_, count)| count).sum::<f64>();
    let total = count(sorted);
    let runs = sorted.chunk_by(|(low, _), (high, _)| high - low <= RESOLUTION * deviation.max(low.abs()));
    runs.map(|run| (run[0].0, count(run) / total)).collect()
}

/// Quantiles that enclose `steps` gaps. A spike counts for no more than one gap, so that it leaves edges for the rest.
fn edges(shares: &[(f64, f64)], steps: usize) -> Vec<f64> {
    // The wide unit tells two values apart already.
    if steps == 0 || shares.len() <= 2 {
        return Vec::new();
    }
    if shares.len() <= steps + 1 {
        return shares.iter().map(|&(value, _)| value).collect();
    }
    let mut total = 0.0;
    let mut cumulative = Vec::with_capacity(shares.len());
    for (_, share) in shares {
        total += share.min(1.0 / steps as f64);
        cumulative.push(total);
    }
    let edge = |edge: usize| {
        let level = total * (edge as f64).clamp(MARGIN, steps as f64 - MARGIN) / steps as f64;
        shares[cumulative.partition_point(|&reached| reached < level)].0
    };
    let mut edges: Vec<f64> = (0..=steps).map(edge).collect();
    edges.dedup();
    edges
}
