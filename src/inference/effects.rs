//! Average marginal effects, with their standard errors by the delta method.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::means::{MeanProbability, Scenario};
use super::{Analysis, normal_quantile};
use crate::domain::{RowSelection, absolute_deviation, lower_quantile};
use crate::message::{Error, Result, require};
use crate::table::Numbers;
use crate::terms::{Basis, Reading, Values, VariableKind};

/// A central difference's step is 2⁻¹⁵ of the column's spread, or of a logit, which leaves both truncation and rounding small.
const STEP_BITS: f64 = 15.0;

/// How much one column moves the probability of one class, on average over the rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MarginalEffect {
    /// A numeric column, for each extra unit or from 0 to 1 if it holds only those, or `column=level`, against the reference level.
    pub name: String,
    /// The class whose probability moves.
    pub class: String,
    /// The mean change in that probability.
    pub effect: f64,
    /// Its standard error, if the model has them.
    pub std_error: Option<f64>,
    /// The lower limit of its Wald interval, likewise.
    pub low: Option<f64>,
    /// The upper limit.
    pub high: Option<f64>,
}

/// What one effect compares.
struct Change {
    name: String,
    variable: usize,
    /// From one value on every row to another. Without them, it is the slope at each row's own value.
    between: Option<[Reading; 2]>,
}

/// For each class that is reported, the change in its mean probability.
type Differences = Vec<MeanProbability>;

impl Analysis<'_> {
    /// Each column's average marginal effect on the positive class, or with more classes on each.
    ///
    /// A column moves in all its curves, powers and products at once, as with R's `margins`.
    pub fn marginal_effects(&self) -> Result<Vec<MarginalEffect>> {
        let (changes, encoding) = (self.changes()?, &self.model.encoder.encoding);
        let is_entangled = encoding.entangled();
        let is_plain = |change: &Change| self.model.is_linear() && !is_entangled[change.variable];
        let (slopes, jumps): (Vec<&Change>, Vec<&Change>) =
            changes.iter().filter(|change| is_plain(change)).partition(|change| change.between.is_none());
        let (mut slopes, mut jumps) = (self.slopes(&slopes)?.into_iter(), self.jumps(&jumps)?.into_iter());
        let mut effects = Vec::new();
        for change in &changes {
            let known = if change.between.is_none() { &mut slopes } else { &mut jumps };
            match is_plain(change).then(|| known.next()).flatten() {
                Some(known) => effects.extend(known),
                None => effects.extend(self.effects_of(change, self.by_rows(change)?)),
            }
        }
        Ok(effects)
    }

    fn effects_of(&self, change: &Change, differences: Differences) -> Vec<MarginalEffect> {
        let of_class = |(class, difference)| self.effect(&change.name, class, &difference);
        self.reported_classes().zip(differences).map(of_class).collect()
    }

    fn reported_classes(&self) -> Range<usize> {
        let classes = self.model.classes().len();
        usize::from(classes == 2)..classes
    }

    fn changes(&self) -> Result<Vec<Change>> {
        let encoding = &self.model.encoder.encoding;
        let mut changes = Vec::new();
        for variable in encoding.used_variables() {
            let name = &encoding.variables[variable].name;
            let mut add = |name: String, between| changes.push(Change { name, variable, between });
            match (&encoding.variables[variable].holds, &self.data.values[variable]) {
                (VariableKind::Levels { levels, .. }, _) => {
                    for (index, level) in levels.names().iter().enumerate().skip(1) {
                        add(format!("{name}={level}"), Some([0, index].map(Reading::Level)));
                    }
                }
                (_, Values::Numbers(numbers)) if is_zero_or_one(numbers, &self.data.rows) => {
                    add(name.clone(), Some([0.0, 1.0].map(Reading::Number)));
                }
                (_, Values::Numbers(_)) => {
                    self.require_slope(variable)?;
                    add(name.clone(), None);
                }
                _ => {
                    let message = "marginal effects are for named columns, and this model has sparse input";
                    return Err(Error::settings(message, "read the coefficients instead"));
                }
            }
        }
        Ok(changes)
    }

    /// From the first of each pair of scenarios to the second. They share their passes.
    fn differences(&self, pairs: &[[Scenario; 2]]) -> Result<Vec<Differences>> {
        let mut cases = Vec::new();
        for [from, to] in pairs {
            cases.extend(self.reported_classes().flat_map(|class| [(from, class), (to, class)]));
        }
        let means = self.means_under(&cases)?;
        let of_pair = |means: &[[MeanProbability; 2]]| means.iter().map(|[from, to]| to.clone().less(from)).collect();
        Ok(means.as_chunks().0.chunks(self.reported_classes().len()).map(of_pair).collect())
    }

    /// For a linear model's plain numbers. Each moves the logits by its own weights, so where they outnumber the logits,
    /// the slopes in those serve for all.
    fn slopes(&self, changes: &[&Change]) -> Result<Vec<Vec<MarginalEffect>>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let (model, encoding) = (self.model, &self.model.encoder.encoding);
        let (outputs, size) = (model.shape.outputs(), model.centres.len() + 1);
        let mut terms = vec![0; encoding.variables.len()];
        for (feature, own) in encoding.ranges().filter(|(feature, _)| encoding.is_dense(feature)) {
            terms[feature.0[0].variable] = own.start;
        }
        let weights = |change: &Change| &model.estimate.parameters[terms[change.variable] * outputs..][..outputs];
        let are_many = changes.len() > outputs;
        let directions: Vec<Vec<f64>> = if are_many {
            (0..outputs).map(|unit| (0..outputs).map(|other| f64::from(other == unit)).collect()).collect()
        } else {
            changes.iter().map(|change| weights(change).to_vec()).collect()
        };

        let mut effects = vec![Vec::new(); changes.len()];
        for class in self.reported_classes() {
            let (mean, slopes) = self.slopes_in_logits(class, &directions)?;
            for (at, (change, effects)) in changes.iter().zip(&mut effects).enumerate() {
                let mut slope = MeanProbability { value: 0.0, gradient: vec![0.0; mean.gradient.len()] };
                if are_many {
                    weights(change)
                        .iter()
                        .zip(&slopes)
                        .for_each(|(&weight, of_unit)| slope.add_scaled(weight, of_unit));
                } else {
                    slope.add_scaled(1.0, &slopes[at]);
                }
                // The column's own weights also set how far it moves each logit.
                for (gradient, of_mean) in slope.gradient.chunks_exact_mut(size).zip(mean.gradient.chunks_exact(size)) {
                    gradient[1 + terms[change.variable]] += of_mean[0];
                }
                effects.push(self.effect(&change.name, class, &slope));
            }
        }
        Ok(effects)
    }

    /// One class's mean probability, and its slope as all rows' logits move in each of these directions.
    fn slopes_in_logits(
        &self,
        class: usize,
        directions: &[Vec<f64>],
    ) -> Result<(MeanProbability, Vec<MeanProbability>)> {
        let step = |direction: &[f64]| {
            (-STEP_BITS).exp2()
                / direction.iter().fold(f64::MIN_POSITIVE.sqrt(), |largest, along| along.abs().max(largest))
        };
        let mut scenarios = vec![Scenario::UNCHANGED];
        for direction in directions {
            let step = step(direction);
            let lift = |side: f64| direction.iter().map(|along| side * step * along).collect();
            scenarios.extend([-1.0, 1.0].map(|side| Scenario { lift: lift(side), ..Scenario::UNCHANGED }));
        }
        let mut means = self.means_under(&scenarios.iter().map(|scenario| (scenario, class)).collect::<Vec<_>>())?;
        let slope = |([from, to], direction): (&[MeanProbability; 2], &Vec<f64>)| {
            let MeanProbability { value, gradient } = to.clone().less(from);
            let length = 2.0 * step(direction);
            MeanProbability { value: value / length, gradient: gradient.iter().map(|change| change / length).collect() }
        };
        let slopes = means[1..].as_chunks().0.iter().zip(directions).map(slope).collect();
        Ok((means.swap_remove(0), slopes))
    }

    /// For a linear model's plain categories, and its plain numbers of two values.
    fn jumps(&self, changes: &[&Change]) -> Result<Vec<Vec<MarginalEffect>>> {
        let (model, encoding) = (self.model, &self.model.encoder.encoding);
        let scenario = |variable: usize, reading: Reading| {
            let (mut readings, mut terms) =
                (vec![Reading::Unusable; encoding.variables.len()], vec![0.0; model.centres.len()]);
            readings[variable] = reading;
            encoding.write_terms(&readings, &mut terms);
            let own = encoding.ranges().filter(|(feature, _)| feature.uses(variable)).flat_map(|(_, own)| own);
            Scenario {
                values: own.map(|term| (term, terms[term] - model.centres[term])).collect(),
                ..Scenario::UNCHANGED
            }
        };
        let pair = |change: &&Change| Some(change.between?.map(|reading| scenario(change.variable, reading)));
        let mut effects = Vec::new();
        for changes in changes.chunks(model.shape.models_in_a_pass().div_ceil(2)) {
            let differences = self.differences(&changes.iter().filter_map(pair).collect::<Vec<_>>())?;
            effects.extend(changes.iter().zip(differences).map(|(change, own)| self.effects_of(change, own)));
        }
        Ok(effects)
    }

    /// For any model, by changing the column itself.
    fn by_rows(&self, &Change { variable, between, .. }: &Change) -> Result<Differences> {
        let mut weights = self.data.targets.relative_weights();
        let moved = match (between, &self.values()[variable]) {
            (Some(between), _) => between.map(|reading| self.constant(variable, reading)),
            (None, Values::Numbers(numbers)) => {
                let steps = steps(&numbers.values, self.model.encoder.encoding.floor(variable));
                weights.iter_mut().zip(&steps).for_each(|(weight, step)| *weight /= 2.0 * step);
                [-1.0, 1.0].map(|side| {
                    let moved = numbers.values.iter().zip(&steps).map(|(x, step)| x + side * step);
                    Values::Numbers(Numbers { values: Arc::new(moved.collect()), ..numbers.clone() })
                })
            }
            (None, _) => unreachable!("only numbers have a slope"),
        };
        let [from, to] = moved.map(|moved| self.means_with(vec![(variable, moved)], &weights));
        Ok(from?.into_iter().zip(to?).skip(self.reported_classes().start).map(|(from, to)| to.less(&from)).collect())
    }

    fn require_slope(&self, variable: usize) -> Result<()> {
        let encoding = &self.model.encoder.encoding;
        let jumps = |(own, basis): &(usize, Basis)| {
            *own == variable && matches!(basis, Basis::Spline { spline, .. } if spline.has_jump())
        };
        let name = &encoding.variables[variable].name;
        let message = format!("the spline of `{name}` jumps where four knots share a value, and has no slope there");
        require(!encoding.bases.iter().any(jumps), message, "give it at most 4 degrees of freedom")
    }

    /// The change in one class's mean.
    pub(super) fn effect(&self, name: &str, class: usize, difference: &MeanProbability) -> MarginalEffect {
        let (uncertainty, effect) = (self.model.estimate.uncertainty.as_ref(), difference.value);
        let gradient = difference.gradient.iter().copied();
        let std_error = uncertainty.map(|uncertainty| uncertainty.covariance.std_error(gradient.enumerate()));
        let margin = uncertainty.zip(std_error).map(|(uncertainty, error)| normal_quantile(uncertainty.level) * error);
        MarginalEffect {
            name: name.to_owned(),
            class: self.model.classes()[class].clone(),
            effect,
            std_error,
            low: margin.map(|margin| effect - margin),
            high: margin.map(|margin| effect + margin),
        }
    }
}

/// Whether the cells that were not missing hold 0 and 1, and nothing else.
fn is_zero_or_one(numbers: &Numbers, rows: &RowSelection) -> bool {
    let cells = || rows.iter().filter(|&row| !numbers.was_missing(row)).map(|row| numbers.values[row]);
    cells().all(|x| x == 0.0 || x == 1.0) && cells().any(|x| x == 0.0) && cells().any(|x| x == 1.0)
}

/// Each row's step. A logarithm bends on the scale of the distance from its `floor`, so near that the step shrinks.
fn steps(values: &[f64], floor: Option<f64>) -> Vec<f64> {
    let usual = small_step(values);
    let near = |x: f64, floor: f64| ((x - floor).log2().floor() - STEP_BITS).exp2();
    values.iter().map(|&x| floor.map_or(usual, |floor| usual.min(near(x, floor)))).collect()
}

/// The step of a finite difference: a power of two, which even a timestamp can gain exactly. It is small beside the
/// median distance from the median, which no extreme row can inflate.
fn small_step(values: &[f64]) -> f64 {
    let centre = lower_quantile(&mut values.to_vec(), 0.5).unwrap_or(0.0);
    let spread = absolute_deviation(values, centre, 0.5);
    let power = spread.unwrap_or(1.0).log2().floor() - STEP_BITS;
    let least_exact_power = centre.abs().log2().floor() - f64::from(f64::MANTISSA_DIGITS - 2);
    power.max(least_exact_power).exp2()
}
