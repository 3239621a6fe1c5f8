//! How predictions depend on columns: mean probabilities over a sample, with a column shuffled or held at a value.

use super::sample::{Sample, evenly};
use super::weights::StandardDeviations;
use crate::domain::{RowSelection, largest, lower_quantile};
use crate::kernel::{add_scaled, extent, map_each, softmax_rows};
use crate::message::Result;
use crate::model::Model;
use crate::terms::{Values, VariableKind, find_levels};

/// The columns that are shuffled. Each costs a pass over the sample.
const MOST_COLUMNS: usize = 40;
const MOST_EFFECTS: usize = 4;
const MOST_LEVELS: usize = 12;
const MOST_HELD_LEVELS: usize = 4;
const CURVE_POINTS: usize = 50;
const GRID_POINTS: usize = 64;
/// The multiplications that one point of a curve or a grid may take.
const WORK: usize = 2_000_000;
/// The rows that one point averages over: at most, on a curve and on a grid, and at least, whatever the work.
const CURVE_ROWS: usize = 300;
const GRID_ROWS: usize = 100;
const LEAST_ROWS: usize = 16;

/// How far shuffling a column moves a row's probabilities, on average.
pub(crate) struct Importance {
    pub variable: usize,
    pub name: String,
    pub change: f64,
}

/// The values that a column is held at.
pub(crate) enum Sweep {
    Numbers(Vec<f64>),
    Levels { levels: Vec<String>, are_all: bool },
}

/// The partial dependence of some models on a column.
pub(crate) struct Effect {
    pub name: String,
    pub sweep: Sweep,
    /// `probabilities[model][class][point]`
    pub probabilities: Vec<Vec<Vec<f64>>>,
    /// `bands[class][point]`, for a single model that has standard errors and is not huge.
    pub bands: Vec<Vec<[f64; 2]>>,
}

/// The effect of one column at a few values of another.
pub(crate) struct Interaction {
    /// The other column.
    pub held: String,
    pub effects: Vec<(HeldAt, Effect)>,
}

pub(crate) enum HeldAt {
    Number(f64),
    Level(String),
}

/// The partial dependence of some models on two numeric columns.
pub(crate) struct Regions {
    pub names: [String; 2],
    pub grid: [Vec<f64>; 2],
    /// `nodes[model][y][x]`
    pub nodes: Vec<Vec<Vec<Node>>>,
    /// Each sampled row's point and class.
    pub rows: Vec<([f64; 2], usize)>,
}

/// What a model predicts at a point.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub class: usize,
    pub probability: f64,
    /// How far that probability is above the threshold, or above the next class's.
    pub lead: f64,
}

/// What there is to draw of models that read the same columns. The last model ranks the columns.
#[derive(Default)]
pub(crate) struct Dependence {
    /// From the most important down.
    pub importance: Vec<Importance>,
    pub effects: Vec<Effect>,
    pub regions: Option<Regions>,
}

impl Dependence {
    /// It is empty for sparse input, which has no columns to hold.
    pub fn new(models: &[&Model], sample: &Sample, deviations: &StandardDeviations) -> Result<Self> {
        if sample.values.iter().any(|values| matches!(values, Values::Sparse(..))) {
            return Ok(Self::default());
        }
        let Some(last) = models.last() else { return Ok(Self::default()) };
        let importance = sample.importance(last, deviations)?;
        let leading = importance.iter().take(MOST_EFFECTS);
        let effects = leading.map(|column| sample.effect(models, column.variable)).collect::<Result<_>>()?;
        let mut numeric = importance.iter().filter_map(|column| Some((column, sample.numbers(column.variable)?)));
        let regions = numeric.next().zip(numeric.next()).map(|pair| sample.regions(models, pair.into())).transpose()?;
        Ok(Self { importance, effects, regions })
    }
}

impl Effect {
    /// The `most` classes whose probability the column moves furthest. Of two classes, only the positive one.
    pub fn moved_classes(&self, most: usize) -> Vec<usize> {
        let classes = self.probabilities[0].len();
        let moved = |class: usize| {
            self.probabilities.iter().map(|model| extent(&model[class])).map(|[low, high]| high - low).sum()
        };
        if classes == 2 { vec![1] } else { largest(&(0..classes).map(moved).collect::<Vec<f64>>(), most) }
    }
}

impl Sample {
    fn importance(&self, model: &Model, deviations: &StandardDeviations) -> Result<Vec<Importance>> {
        let encoding = &model.encoder.encoding;
        let term_strengths = deviations.strengths(model);
        let mut strengths = vec![0.0; encoding.variables.len()];
        for (feature, terms) in encoding.ranges() {
            let strength: f64 = term_strengths[terms].iter().sum();
            feature.0.iter().for_each(|factor| strengths[factor.variable] += strength);
        }
        // The rows are in random order, so handing each the next one's cell is a shuffle.
        let next = RowSelection::Some((1..self.len() as u32).chain([0]).collect::<Vec<_>>().into());
        let usual = self.probabilities(model, [])?;
        let mut importance = Vec::new();
        for variable in largest(&strengths, MOST_COLUMNS).into_iter().filter(|&variable| strengths[variable] > 0.0) {
            let shuffled = self.probabilities(model, [(variable, self.values[variable].pick(&next, 0.0))])?;
            let moves: Vec<f64> = usual.iter().zip(&shuffled).map(|(a, b)| (a - b).abs() / 2.0).collect();
            let change = self.mean(&moves, model.classes().len()).iter().sum();
            if change > 0.0 {
                importance.push(Importance { variable, name: encoding.variables[variable].name.clone(), change });
            }
        }
        importance.sort_by(|a, b| b.change.total_cmp(&a.change));
        Ok(importance)
    }

    /// The effect of one of two columns, a number if there is one, with the other held at a few values.
    pub fn interaction(&self, models: &[&Model], mut pair: [usize; 2]) -> Result<Interaction> {
        let distinct = |variable: usize| self.numbers(variable).map_or(0, |numbers| spaced(numbers).len());
        pair.sort_by_key(|&variable| std::cmp::Reverse(distinct(variable)));
        let [across, held] = pair;
        let mut few = self.first(CURVE_ROWS);
        let cells: Vec<HeldAt> = match self.numbers(held) {
            Some(numbers) => spaced(numbers).into_iter().map(HeldAt::Number).collect(),
            None => self.commonest_levels(models[0], held, MOST_HELD_LEVELS).0.into_iter().map(HeldAt::Level).collect(),
        };
        let mut effects = Vec::new();
        for cell in cells {
            few.values[held] = match &cell {
                HeldAt::Number(number) => Values::constant(*number, few.len()),
                HeldAt::Level(level) => Values::constant_label(level, few.len()),
            };
            effects.push((cell, self.effect_on(&few, models, across)?));
        }
        Ok(Interaction { held: models[0].encoder.encoding.variables[held].name.clone(), effects })
    }

    pub fn effect(&self, models: &[&Model], variable: usize) -> Result<Effect> {
        self.effect_on(self, models, variable)
    }

    /// Along this sample's values of a column, averaged over the first rows of `averaged`.
    fn effect_on(&self, averaged: &Self, models: &[&Model], variable: usize) -> Result<Effect> {
        let few = averaged.affordable(models, CURVE_ROWS);
        let (sweep, cells): (Sweep, Vec<Values>) = match self.numbers(variable) {
            Some(numbers) => {
                let grid = evenly(usual_range(numbers), CURVE_POINTS);
                (Sweep::Numbers(grid.clone()), grid.into_iter().map(|x| Values::constant(x, few.len())).collect())
            }
            None => {
                let (levels, are_all) = self.commonest_levels(models[0], variable, MOST_LEVELS);
                let cells = levels.iter().map(|level| Values::constant_label(level, few.len())).collect();
                (Sweep::Levels { levels, are_all }, cells)
            }
        };
        let of_model = |model: &&Model| {
            let classes = model.classes().len();
            let held = |cell: &Values| Ok(few.mean(&few.probabilities(model, [(variable, cell.clone())])?, classes));
            let points = cells.iter().map(held).collect::<Result<Vec<_>>>()?;
            Ok((0..classes).map(|class| points.iter().map(|point| point[class]).collect()).collect())
        };
        let probabilities = models.iter().map(of_model).collect::<Result<_>>()?;
        let bands = if let [model] = models { few.bands(model, variable, cells)? } else { Vec::new() };
        Ok(Effect { name: models[0].encoder.encoding.variables[variable].name.clone(), sweep, probabilities, bands })
    }

    /// For each class, the interval of its mean probability with a variable held at each of `cells`.
    fn bands(&self, model: &Model, variable: usize, cells: Vec<Values>) -> Result<Vec<Vec<[f64; 2]>>> {
        let classes = model.classes().len();
        if model.estimate.uncertainty.is_none() || model.parameters().pow(2) * classes > WORK {
            return Ok(Vec::new());
        }
        let total: f64 = (0..self.len()).map(|row| self.targets.weight(row)).sum();
        let weights: Vec<f64> = (0..self.len()).map(|row| self.targets.weight(row) / total).collect();
        let mut values = self.values.clone();
        let mut bands = vec![Vec::new(); classes];
        for cell in cells {
            values[variable] = cell;
            bands.iter_mut().zip(model.mean_intervals(&values, &weights)?).for_each(|(band, limits)| band.push(limits));
        }
        Ok(bands)
    }

    fn regions(&self, models: &[&Model], pair: [(&Importance, &[f64]); 2]) -> Result<Regions> {
        let few = self.affordable(models, GRID_ROWS);
        let [(across, xs), (up, ys)] = pair;
        let grid = pair.map(|(column, numbers)| {
            let [low, high] = usual_range(numbers);
            let margin = (high - low) / 12.0;
            let has_floor = models.iter().any(|model| model.encoder.encoding.floor(column.variable).is_some());
            evenly([if has_floor { low } else { low - margin }, high + margin], GRID_POINTS)
        });
        let node = |model: &Model, x: f64, y: f64| {
            let held =
                [(across.variable, Values::constant(x, few.len())), (up.variable, Values::constant(y, few.len()))];
            Ok(Node::new(&few.mean(&few.probabilities(model, held)?, model.classes().len()), model.threshold()))
        };
        let of_model = |model: &&Model| {
            let line =
                |index: usize| grid[0].iter().map(|&x| node(model, x, grid[1][index])).collect::<Result<Vec<_>>>();
            map_each(GRID_POINTS, WORK, line).into_iter().collect()
        };
        Ok(Regions {
            names: [across.name.clone(), up.name.clone()],
            nodes: models.iter().map(of_model).collect::<Result<_>>()?,
            rows: (0..self.len()).map(|row| ([xs[row], ys[row]], self.class(row))).collect(),
            grid,
        })
    }

    /// In the model's order, and whether that is all of them.
    fn commonest_levels(&self, model: &Model, variable: usize, most: usize) -> (Vec<String>, bool) {
        let (VariableKind::Levels { levels, .. }, Values::Labels(labels)) =
            (&model.encoder.encoding.variables[variable].holds, &self.values[variable])
        else {
            return (Vec::new(), true);
        };
        let found = find_levels(labels, levels);
        let mut counts = vec![0.0; levels.len()];
        labels.codes.iter().filter_map(|&code| found[code as usize]).for_each(|level| counts[level] += 1.0);
        let mut kept = largest(&counts, most);
        kept.sort_unstable();
        (kept.into_iter().map(|level| levels.names()[level].clone()).collect(), levels.len() <= most)
    }

    /// Fewer rows for larger models.
    fn affordable(&self, models: &[&Model], most: usize) -> Self {
        let parameters = models.iter().map(|model| model.parameters()).fold(1, usize::max);
        self.first((WORK / parameters).clamp(LEAST_ROWS, most))
    }

    /// `[rows, classes]`, with the cells of some variables replaced.
    fn probabilities<const N: usize>(&self, model: &Model, changes: [(usize, Values); N]) -> Result<Vec<f64>> {
        let classes = model.classes().len();
        let mut values = self.values.clone();
        changes.into_iter().for_each(|(variable, cells)| values[variable] = cells);
        let mut logits = model.class_logits(&values, &RowSelection::All(self.len()))?;
        softmax_rows(&mut logits, classes);
        Ok(logits)
    }

    /// The weighted mean of `[rows, width]` values.
    fn mean(&self, values: &[f64], width: usize) -> Vec<f64> {
        let total: f64 = (0..self.len()).map(|row| self.targets.weight(row)).sum();
        let mut mean = vec![0.0; width];
        for (row, values) in values.chunks_exact(width).enumerate() {
            add_scaled(&mut mean, self.targets.weight(row) / total, values);
        }
        mean
    }
}

impl Node {
    fn new(probabilities: &[f64], threshold: f64) -> Self {
        let (class, lead) = if let [_, positive] = *probabilities {
            (usize::from(positive > threshold), (positive - threshold).abs())
        } else {
            let top = largest(probabilities, 2);
            (top[0], probabilities[top[0]] - probabilities[top[1]])
        };
        Self { class, probability: probabilities[class], lead }
    }
}

/// The 5th, 50th and 95th percentiles, or the extremes if those are all equal.
fn spaced(numbers: &[f64]) -> Vec<f64> {
    let mut sorted = numbers.to_vec();
    let mut values: Vec<f64> =
        [0.05, 0.5, 0.95].into_iter().filter_map(|share| lower_quantile(&mut sorted, share)).collect();
    values.dedup();
    if values.len() > 1 { values } else { extent(numbers).into() }
}

/// From the 1st to the 99th percentile, so that an outlier does not squeeze the rest, unless those are equal.
fn usual_range(numbers: &[f64]) -> [f64; 2] {
    let tail = numbers.len() / 100;
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    let [low, high] = extent(&sorted[tail..sorted.len() - tail]);
    if low < high { [low, high] } else { extent(numbers) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Classifier, Table};

    #[test]
    fn an_effect_is_the_weighted_mean_prediction_with_the_column_held() {
        let column = |period: u32| (0..40).map(move |row| row % period);
        let with_x = |x: Vec<f64>| {
            let table = Table::new().with_numbers("x", x)?.with_numbers("z", column(3))?;
            table.with_numbers("w", column(4).map(|w| w + 1))?.with_labels("y", column(7).map(|x| x > 3))
        };
        let table = with_x(column(7).map(f64::from).collect()).unwrap();
        let model = Classifier::new().weights("w").fit(&table, "y").unwrap();
        let analysis = model.analyse(&table).unwrap();
        let dependence =
            Dependence::new(&[&model], &analysis.sample(), &analysis.standard_deviations().unwrap()).unwrap();

        let held = model.predict(&with_x(vec![6.0; 40]).unwrap()).unwrap();
        let part = |(row, w): (usize, u32)| held.probabilities(row).unwrap()[1] * f64::from(w + 1) / 100.0;
        let expected: f64 = column(4).enumerate().map(part).sum();
        assert!((dependence.effects[0].probabilities[0][1][CURVE_POINTS - 1] - expected).abs() < 1e-12);
    }
}
