//! How predictions depend on columns: mean probabilities over a sample, with a column shuffled or held at a value.

use super::sample::{Sample, evenly, extent};
use super::spreads::{StandardDeviations, largest};
use crate::domain::RowSelection;
use crate::kernel::{add_scaled, map_each, softmax_rows};
use crate::message::Result;
use crate::model::Model;
use crate::terms::{Values, VariableKind, find_levels};

/// The columns that are shuffled. Each costs a pass over the sample.
const MOST_COLUMNS: usize = 40;
const MOST_LEVELS: usize = 12;
const CURVE_POINTS: usize = 50;
const GRID_POINTS: usize = 64;
/// The multiplications that one point of a curve or a grid may take.
const WORK: usize = 2_000_000;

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
}

/// The partial dependence of some models on two numeric columns.
pub(crate) struct Regions {
    pub names: [String; 2],
    pub grid: [Vec<f64>; 2],
    /// `nodes[model][y][x]`
    pub nodes: Vec<Vec<Vec<Node>>>,
    /// Each sampled row's place and class.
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
    /// With the effects of up to `most` columns. It is empty for sparse input, which has no columns to hold.
    pub fn new(models: &[&Model], sample: &Sample, spreads: &StandardDeviations, most: usize) -> Result<Self> {
        let has_sparse = sample.values.iter().any(|values| matches!(values, Values::Sparse(..)));
        let Some(last) = models.last().filter(|_| !has_sparse) else { return Ok(Self::default()) };
        let importance = sample.importance(last, spreads)?;
        let effects =
            importance.iter().take(most).map(|column| sample.effect(models, column)).collect::<Result<_>>()?;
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
    fn importance(&self, model: &Model, spreads: &StandardDeviations) -> Result<Vec<Importance>> {
        let (encoding, strengths) = (&model.encoder.encoding, spreads.strengths(model));
        let mut pulls = vec![0.0; encoding.variables.len()];
        for (feature, terms) in encoding.ranges() {
            let pull: f64 = strengths[terms].iter().sum();
            feature.0.iter().for_each(|factor| pulls[factor.variable] += pull);
        }
        // The rows are in random order, so handing each the next one's cell is a shuffle.
        let next = RowSelection::Some((1..self.len() as u32).chain([0]).collect::<Vec<_>>().into());
        let (usual, classes) = (self.probabilities(model, [])?, model.classes().len());
        let mut importance = Vec::new();
        for variable in largest(&pulls, MOST_COLUMNS).into_iter().filter(|&variable| pulls[variable] > 0.0) {
            let shuffled = self.probabilities(model, [(variable, self.values[variable].pick(&next, 0.0))])?;
            let moves: Vec<f64> = usual.iter().zip(&shuffled).map(|(a, b)| (a - b).abs() / 2.0).collect();
            let (name, change) = (encoding.variables[variable].name.clone(), self.mean(&moves, classes).iter().sum());
            importance.extend((change > 0.0).then_some(Importance { variable, name, change }));
        }
        importance.sort_by(|a, b| b.change.total_cmp(&a.change));
        Ok(importance)
    }

    fn effect(&self, models: &[&Model], &Importance { variable, ref name, .. }: &Importance) -> Result<Effect> {
        let few = self.affordable(models, 300);
        let (sweep, cells): (Sweep, Vec<Values>) = match self.numbers(variable) {
            Some(numbers) => {
                let grid = evenly(usual_range(numbers), CURVE_POINTS);
                (Sweep::Numbers(grid.clone()), grid.into_iter().map(|x| constant(x, few.len())).collect())
            }
            None => {
                let (levels, are_all) = self.commonest_levels(models[0], variable);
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
        Ok(Effect { name: name.clone(), sweep, probabilities: models.iter().map(of_model).collect::<Result<_>>()? })
    }

    fn regions(&self, models: &[&Model], pair: [(&Importance, &[f64]); 2]) -> Result<Regions> {
        let (few, [(across, xs), (up, ys)]) = (self.affordable(models, 100), pair);
        let grid = [xs, ys].map(|numbers| {
            let [low, high] = usual_range(numbers);
            evenly([low - (high - low) / 12.0, high + (high - low) / 12.0], GRID_POINTS)
        });
        let node = |model: &Model, x: f64, y: f64| {
            let held = [(across.variable, constant(x, few.len())), (up.variable, constant(y, few.len()))];
            Ok(Node::new(&few.mean(&few.probabilities(model, held)?, model.classes().len()), model.threshold()))
        };
        let of_model = |model: &&Model| {
            let line = |at: usize| grid[0].iter().map(|&x| node(model, x, grid[1][at])).collect::<Result<Vec<_>>>();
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
    fn commonest_levels(&self, model: &Model, variable: usize) -> (Vec<String>, bool) {
        let (VariableKind::Levels { levels, .. }, Values::Labels(labels)) =
            (&model.encoder.encoding.variables[variable].holds, &self.values[variable])
        else {
            return (Vec::new(), true);
        };
        let (found, mut counts) = (find_levels(labels, levels), vec![0.0; levels.len()]);
        labels.codes.iter().filter_map(|&code| found[code as usize]).for_each(|level| counts[level] += 1.0);
        let mut kept = largest(&counts, MOST_LEVELS);
        kept.sort_unstable();
        (kept.into_iter().map(|level| levels.names()[level].clone()).collect(), levels.len() <= MOST_LEVELS)
    }

    /// Fewer rows for larger models.
    fn affordable(&self, models: &[&Model], most: usize) -> Self {
        let parameters = models.iter().map(|model| model.parameters()).fold(1, usize::max);
        self.first((WORK / parameters).clamp(16, most))
    }

    /// `[rows, classes]`, with the cells of some variables replaced.
    fn probabilities<const N: usize>(&self, model: &Model, changes: [(usize, Values); N]) -> Result<Vec<f64>> {
        let (mut values, classes) = (self.values.clone(), model.classes().len());
        changes.into_iter().for_each(|(variable, cells)| values[variable] = cells);
        let (_, scores) = model.scores(&values, &RowSelection::All(self.len()))?;
        let mut logits = if classes == 2 {
            scores.into_iter().flat_map(|z| [0.0, model.link().log_odds(z)]).collect()
        } else {
            scores
        };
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

fn constant(value: f64, rows: usize) -> Values {
    Values::complete(vec![value; rows].into())
}

/// From the 1st to the 99th percentile, so that an outlier does not squeeze the rest, unless those are equal.
fn usual_range(numbers: &[f64]) -> [f64; 2] {
    let (mut sorted, tail) = (numbers.to_vec(), numbers.len() / 100);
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
        let dependence = Dependence::new(&[&model], &analysis.sample(), &analysis.spreads().unwrap(), 1).unwrap();

        let held = model.predict(&with_x(vec![6.0; 40]).unwrap()).unwrap();
        let part = |(row, w): (usize, u32)| held.probabilities(row).unwrap()[1] * f64::from(w + 1) / 100.0;
        let expected: f64 = column(4).enumerate().map(part).sum();
        assert!((dependence.effects[0].probabilities[0][1][CURVE_POINTS - 1] - expected).abs() < 1e-12);
    }
}
