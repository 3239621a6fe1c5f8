//! Average marginal effects, with their standard errors by the delta method.

use serde::Serialize;

use super::{Analysis, normal_quantile};
use crate::domain::{Link, RowSelection, absolute_deviation, lower_quantile};
use crate::kernel::{Design, Inputs, dot, softmax_rows, sum};
use crate::message::{Error, Result, require};
use crate::model::Model;
use crate::table::Numbers;
use crate::terms::{Basis, Values, VariableKind};

/// A central difference's step is 2⁻¹⁵ of the column's spread, which leaves both truncation and rounding small.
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

impl Analysis<'_> {
    /// Each column's average marginal effect on the positive class, or with more classes on each.
    ///
    /// A column moves in all its curves, powers and products at once, as with R's `margins`.
    pub fn marginal_effects(&self) -> Result<Vec<MarginalEffect>> {
        let model = self.model;
        let encoding = &model.encoder.encoding;
        let rows = self.data.rows.len();
        let weights = self.data.targets.relative_weights();
        let mut values = self.own_values(&self.data.rows);
        let mut effects = Vec::new();
        for index in encoding.used_variables() {
            let variable = &encoding.variables[index];
            let original = values[index].clone();
            let mut means_with = |changed: Values, weights: &[f64]| {
                values[index] = changed;
                model.mean_probabilities(&values, weights)
            };
            let mut add = |name: &str, from: &[MeanProbability], to: &[MeanProbability]| {
                let classes = usize::from(from.len() == 2)..from.len();
                effects.extend(classes.map(|class| self.effect(name, class, from, to)));
            };
            match (&variable.holds, &original) {
                (VariableKind::Levels { levels, .. }, _) => {
                    let reference = means_with(Values::constant_label(&levels.names()[0], rows), &weights)?;
                    for level in &levels.names()[1..] {
                        let means = means_with(Values::constant_label(level, rows), &weights)?;
                        add(&format!("{}={level}", variable.name), &reference, &means);
                    }
                }
                (_, Values::Numbers(numbers)) if is_zero_or_one(numbers) => {
                    let [from, to] = [0.0, 1.0].map(|value| means_with(Values::constant(value, rows), &weights));
                    add(&variable.name, &from?, &to?);
                }
                (_, Values::Numbers(numbers)) => {
                    self.require_slope(index)?;
                    let steps = steps(&numbers.values, encoding.floor(index));
                    let per_unit: Vec<f64> = weights.iter().zip(&steps).map(|(w, step)| w / (2.0 * step)).collect();
                    let [from, to] = [-1.0, 1.0].map(|side| {
                        let moved = numbers.values.iter().zip(&steps).map(|(x, step)| x + side * step);
                        let moved = Numbers { values: Vec::from_iter(moved).into(), ..numbers.clone() };
                        means_with(Values::Numbers(moved), &per_unit)
                    });
                    add(&variable.name, &from?, &to?);
                }
                _ => {
                    let message = "marginal effects are for named columns, and this model has sparse input";
                    return Err(Error::settings(message, "read the coefficients instead"));
                }
            }
            values[index] = original;
        }
        Ok(effects)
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

    /// The change in one class's mean, from one set of means to another.
    pub(super) fn effect(
        &self,
        name: &str,
        class: usize,
        from: &[MeanProbability],
        to: &[MeanProbability],
    ) -> MarginalEffect {
        let uncertainty = self.model.estimate.uncertainty.as_ref();
        let (from, to) = (&from[class], &to[class]);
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

impl Model {
    /// Each class's probability, summed over all the rows of `values` with these weights.
    pub(super) fn mean_probabilities(&self, values: &[Values], weights: &[f64]) -> Result<Vec<MeanProbability>> {
        let (design, scores) = self.scores(values, &RowSelection::All(weights.len()))?;
        Ok(MeanProbability::of_classes(&design, self.link(), &scores, weights, self.centres.len()))
    }

    /// For each class, the Wald interval of its mean probability, taken in the log-odds so that it stays within 0 and 1.
    #[cfg(feature = "report")]
    pub(crate) fn mean_intervals(&self, values: &[Values], relative_weights: &[f64]) -> Result<Vec<[f64; 2]>> {
        let uncertainty = self.uncertainty("intervals for probabilities")?;
        let interval = |MeanProbability { value: p, gradient }| {
            let error = uncertainty.covariance.std_error(gradient.into_iter().enumerate());
            if !(p > 0.0 && p < 1.0) {
                return [p; 2];
            }
            let margin = normal_quantile(uncertainty.level) * error / (p * (1.0 - p));
            [-margin, margin].map(|shift| Link::Logit.at(Link::Logit.score(p) + shift).p())
        };
        Ok(self.mean_probabilities(values, relative_weights)?.into_iter().map(interval).collect())
    }
}

/// Whether the cells that were not missing hold 0 and 1, and nothing else.
fn is_zero_or_one(numbers: &Numbers) -> bool {
    let cells = || (0..numbers.values.len()).filter(|&row| !numbers.was_missing(row)).map(|row| numbers.values[row]);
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

/// One class's weighted mean probability, and its gradient in the coefficients as the model's covariance orders them.
pub(super) struct MeanProbability {
    value: f64,
    gradient: Vec<f64>,
}

/// A row's probabilities, and for each class the slope of its probability in each later class's score.
fn slopes(link: Link, scores: &[f64]) -> (Vec<f64>, impl Fn(&[f64], usize, usize) -> f64 + use<>) {
    let curve = (scores.len() == 1).then(|| link.at(scores[0]));
    let mut p = curve.as_ref().map_or_else(|| scores.to_vec(), |curve| vec![curve.ln_q, curve.ln_p]);
    softmax_rows(&mut p, scores.len().max(2));
    let slope = curve.map(|curve| curve.slope());
    (p, move |p: &[f64], class: usize, other: usize| {
        slope.map_or(p[class] * (f64::from(class == other) - p[other]), |slope| if class == 1 { slope } else { -slope })
    })
}

impl MeanProbability {
    /// For each class. `scores` is `[rows, outputs]`, and the model has `terms` terms.
    fn of_classes(design: &Design, link: Link, scores: &[f64], row_weights: &[f64], terms: usize) -> Vec<Self> {
        let rows: Vec<_> =
            scores.chunks_exact(scores.len() / design.rows()).map(|scores| slopes(link, scores)).collect();
        let classes = rows[0].0.len();
        let of_class = |class: usize| {
            let mut gradient = vec![0.0; (classes - 1) * (terms + 1)];
            for (other, gradient) in (1..).zip(gradient.chunks_exact_mut(terms + 1)) {
                let slopes = rows.iter().map(|(p, slope)| slope(p, class, other));
                let weights: Vec<f64> = slopes.zip(row_weights).map(|(slope, weight)| weight * slope).collect();
                gradient[0] = sum(&weights);
                for (term, [total, _]) in design.terms.iter().zip(design.sums(&weights)) {
                    gradient[1 + term] = total;
                }
            }
            Self { value: dot(&rows.iter().map(|(p, _)| p[class]).collect::<Vec<_>>(), row_weights), gradient }
        };
        (0..classes).map(of_class).collect()
    }
}
