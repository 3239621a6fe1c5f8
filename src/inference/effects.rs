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

/// For each class that is reported, its mean probability before a change and after it.
type Sides = Vec<[MeanProbability; 2]>;

impl Analysis<'_> {
    /// Each column's average marginal effect on the positive class, or with more classes on each.
    ///
    /// A column moves in all its curves, powers and products at once, as with R's `margins`.
    pub fn marginal_effects(&self) -> Result<Vec<MarginalEffect>> {
        let changes = self.changes()?;
        let is_entangled = self.model.encoder.encoding.entangled();
        let is_plain = |change: &Change| self.model.is_linear() && !is_entangled[change.variable];
        let runs = changes.chunk_by(|a, b| is_plain(a) && is_plain(b));
        let mut effects = Vec::new();
        for changes in runs.flat_map(|run| run.chunks(self.model.shape.models_in_a_pass().div_ceil(2))) {
            let sides =
                if is_plain(&changes[0]) { self.by_parameters(changes)? } else { vec![self.by_rows(&changes[0])?] };
            for (change, sides) in changes.iter().zip(sides) {
                let of_class = |(class, [from, to]): (usize, [_; 2])| self.effect(&change.name, class, &from, &to);
                effects.extend(self.reported_classes().zip(sides).map(of_class));
            }
        }
        Ok(effects)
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

    /// For a linear model, and columns that are in no curve, power or product. These changes share their passes.
    fn by_parameters(&self, changes: &[Change]) -> Result<Vec<Sides>> {
        let scenarios: Vec<([Scenario; 2], f64)> = changes.iter().map(|change| self.scenarios(change)).collect();
        let mut cases = Vec::new();
        for ([from, to], _) in &scenarios {
            cases.extend(self.reported_classes().flat_map(|class| [(from, class), (to, class)]));
        }
        let mut means = self.means_under(&cases)?.into_iter();
        let mut per = |length: f64| {
            let MeanProbability { value, gradient } = means.next().expect("a mean for each case");
            MeanProbability { value: value / length, gradient: gradient.iter().map(|slope| slope / length).collect() }
        };
        let sides = |&(_, length): &(_, f64)| self.reported_classes().map(|_| [per(length), per(length)]).collect();
        Ok(scenarios.iter().map(sides).collect())
    }

    /// The two sides of a plain column's change, and how many of its units lie between them.
    fn scenarios(&self, change: &Change) -> ([Scenario; 2], f64) {
        let (model, encoding) = (self.model, &self.model.encoder.encoding);
        let own = || encoding.ranges().filter(|(feature, _)| feature.uses(change.variable));
        let Some(between) = change.between else {
            let term = own().find(|(feature, _)| encoding.is_dense(feature)).map_or(0, |(_, terms)| terms.start);
            let weights = &model.estimate.parameters[term * model.shape.outputs()..][..model.shape.outputs()];
            let largest = weights.iter().fold(f64::MIN_POSITIVE.sqrt(), |largest, weight| weight.abs().max(largest));
            let step = (-STEP_BITS).exp2() / largest;
            return ([-step, step].map(|shift| Scenario { shifts: vec![(term, shift)], replaces: false }), 2.0 * step);
        };
        let scenario = |reading: Reading| {
            let (mut readings, mut terms) =
                (vec![Reading::Unusable; encoding.variables.len()], vec![0.0; model.centres.len()]);
            readings[change.variable] = reading;
            encoding.write_terms(&readings, &mut terms);
            let shifts = own().flat_map(|(_, own)| own).map(|term| (term, terms[term] - model.centres[term]));
            Scenario { shifts: shifts.collect(), replaces: true }
        };
        (between.map(scenario), 1.0)
    }

    /// For any model, by changing the column itself.
    fn by_rows(&self, &Change { variable, between, .. }: &Change) -> Result<Sides> {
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
        Ok(from?.into_iter().zip(to?).skip(self.reported_classes().start).map(Into::into).collect())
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
    pub(super) fn effect(
        &self,
        name: &str,
        class: usize,
        from: &MeanProbability,
        to: &MeanProbability,
    ) -> MarginalEffect {
        let uncertainty = self.model.estimate.uncertainty.as_ref();
        let effect = to.value - from.value;
        let gradient = to.gradient.iter().zip(&from.gradient).map(|(to, from)| to - from);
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
