//! Weights per standard deviation of their terms, which can be compared whatever the table's units.

use crate::domain::largest;
use crate::inference::{Analysis, OddsRatio};
use crate::message::Result;
use crate::model::{ByTerm, Model};

/// The weights that are followed along a penalty path.
const MOST_PATHS: usize = 40;
/// What a weight's size along the path counts for: only enough to order those that are zero in the model.
const TIE_BREAK: f64 = 1e-9;
/// A drawing of more units in a layer, or of more layers, could not be read.
const MOST_UNITS: usize = 12;
const MOST_HIDDEN_LAYERS: usize = 4;

/// The standard deviation of each of a model's terms.
pub(crate) struct StandardDeviations(Vec<f64>);

/// The weight from a term to a unit of the first layer.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    pub term: usize,
    pub unit: usize,
}

/// An odds ratio for `step` more units of a column: a power of ten near its spread, or 1 for a level.
pub(crate) struct SteppedRatio {
    pub weight: Weight,
    pub step: f64,
    pub odds: OddsRatio,
}

/// One standardised weight along a penalty path.
pub(crate) struct WeightPath {
    pub weight: Weight,
    /// `[C, value]`
    pub points: Vec<[f64; 2]>,
}

/// The strongest part of a network.
pub(crate) struct Wiring {
    /// For the inputs and then each layer, the units that are kept, in order.
    pub units: Vec<Vec<usize>>,
    /// `weights[layer][from][to]` among those, relative to the layer's largest.
    pub weights: Vec<Vec<Vec<f64>>>,
}

impl Analysis<'_> {
    pub(crate) fn standard_deviations(&self) -> Result<StandardDeviations> {
        let design = self.model.encoder.encoding.design(&self.data.values, &self.data.rows)?;
        let mut deviations = vec![0.0; self.model.centres.len()];
        for (&term, [mean, square]) in design.terms.iter().zip(design.sums(&self.data.targets.relative_weights())) {
            deviations[term] = (square - mean * mean).max(0.0).sqrt();
        }
        Ok(StandardDeviations(deviations))
    }
}

impl StandardDeviations {
    /// The odds ratios other than 1, from the strongest down. Per unit, those of grams and of tonnes could share no axis.
    pub fn stepped(&self, model: &Model, per_unit: &ByTerm<OddsRatio>) -> Vec<SteppedRatio> {
        let mut steps = vec![1.0; self.0.len()];
        model.encoder.encoding.dense_terms().for_each(|term| steps[term] = 10_f64.powf(self.0[term].log10().round()));
        let mut ratios = Vec::new();
        for (unit, row) in per_unit.iter().enumerate() {
            for (term, (odds, &step)) in row[1..].iter().zip(&steps).enumerate() {
                let Some(OddsRatio { ratio, interval }) = *odds else { continue };
                let raised = |ratio: f64| ratio.powf(step);
                let odds = OddsRatio { ratio: raised(ratio), interval: interval.map(|limits| limits.map(raised)) };
                ratios.push(SteppedRatio { weight: Weight { term, unit }, step, odds });
            }
        }
        ratios.retain(|row| row.odds.ratio.is_normal() && row.odds.ratio != 1.0);
        let strength = |row: &SteppedRatio| row.odds.ratio.ln().abs() / row.step * self.0[row.weight.term];
        ratios.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        ratios
    }

    fn standardised(&self, model: &Model, Weight { term, unit }: Weight) -> f64 {
        // A wide step has standardised its term already.
        let deviation = model.estimate.steps.position(term).map_or(self.0[term], |_| 1.0);
        deviation * model.estimate.parameters[term * model.shape.layers[0].units + unit]
    }

    /// For each term, the length of its standardised weights into the first layer.
    pub fn strengths(&self, model: &Model) -> Vec<f64> {
        let mut strengths = vec![0.0_f64; self.0.len()];
        for (term, step, weights) in model.first_weights().filter(|&(term, ..)| self.0[term] > 0.0) {
            // A step's deviation is at most half of its height, and a wide one's is about 1.
            let deviation = step.map_or(self.0[term], |step| (step.height / 2.0).min(1.0));
            strengths[term] = strengths[term].hypot(deviation * length(weights));
        }
        strengths
    }

    /// The weights that are largest in `model`, and then along the path, which has each value of C with its model.
    pub fn paths(&self, model: &Model, path: &[(f64, &Model)]) -> Vec<WeightPath> {
        if path.len() < 2 {
            return Vec::new();
        }
        let units = model.shape.layers[0].units;
        let weight = |index: usize| Weight { term: index / units, unit: index % units };
        let points = |weight: Weight| path.iter().map(move |&(c, other)| [c, self.standardised(other, weight)]);
        let size = |weight: Weight| {
            let along: f64 = points(weight).map(|[_, value]| value.abs()).sum();
            self.standardised(model, weight).abs() + TIE_BREAK * along
        };
        let sizes: Vec<f64> = (0..self.0.len() * units).map(weight).map(size).collect();
        let leading = largest(&sizes, MOST_PATHS).into_iter().filter(|&index| sizes[index] > 0.0).map(weight);
        leading.map(|weight| WeightPath { weight, points: points(weight).collect() }).collect()
    }

    /// Keeps the units of each layer that have the largest weights going out. Of several members it is the first.
    pub fn wiring(&self, model: &Model) -> Option<Wiring> {
        if !(1..=MOST_HIDDEN_LAYERS).contains(&model.hidden().len()) {
            return None;
        }
        let (layers, parameters) = (&model.shape.layers, &model.estimate.parameters);
        let hidden =
            layers[1..].iter().map(|layer| parameters[layer.weights()].chunks_exact(layer.units).map(length).collect());
        let sizes = [self.strengths(model)].into_iter().chain(hidden).chain([vec![1.0; model.shape.outputs()]]);
        let mut units: Vec<Vec<usize>> = sizes.map(|sizes| largest(&sizes, MOST_UNITS)).collect();
        units.iter_mut().for_each(|units| units.sort_unstable());
        let of_layer = |depth: usize| {
            let weight = |from: usize, to: usize| match depth {
                0 => self.standardised(model, Weight { term: from, unit: to }),
                _ => parameters[layers[depth].weights()][from * layers[depth].units + to],
            };
            let leaving = |&from: &usize| units[depth + 1].iter().map(|&to| weight(from, to)).collect();
            let mut weights: Vec<Vec<f64>> = units[depth].iter().map(leaving).collect();
            let top = weights.iter().flatten().fold(f64::MIN_POSITIVE, |top, weight| weight.abs().max(top));
            weights.iter_mut().flatten().for_each(|weight| *weight /= top);
            weights
        };
        Some(Wiring { weights: (0..layers.len()).map(of_layer).collect(), units })
    }
}

fn length(weights: &[f64]) -> f64 {
    weights.iter().fold(0.0, |length, &weight| length.hypot(weight))
}
