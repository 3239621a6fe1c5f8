//! Average marginal effects, with their standard errors by the delta method.

use serde::Serialize;

use super::Analysis;
use crate::domain::{Link, RowSelection};
use crate::kernel::{Design, Inputs, dot, softmax_rows, sum};
use crate::message::{Error, Result};
use crate::terms::{Values, VariableKind};

/// A central difference's step is 2⁻¹⁵ of the column's spread, which leaves both truncation and rounding small.
const STEP_BITS: f64 = 15.0;

/// How much one column moves the probability of one class, on average over the rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MarginalEffect {
    /// A numeric column, for each extra unit, or `column=level`, against the reference level.
    pub name: String,
    /// The class whose probability moves.
    pub class: String,
    /// The mean change in that probability.
    pub effect: f64,
    /// Its standard error, if the model has them.
    pub std_error: Option<f64>,
}

impl Analysis<'_> {
    /// Each column's average marginal effect on the positive class, or with more classes on each.
    ///
    /// A column moves in all its interactions and powers at once, as with R's `margins`.
    pub fn marginal_effects(&self) -> Result<Vec<MarginalEffect>> {
        let model = self.model;
        let encoding = &model.encoder.encoding;
        let rows = RowSelection::All(self.data.rows.len());
        let relative_weights = self.data.targets.relative_weights();
        let mut values = self.own_values(&self.data.rows);
        let mut effects = Vec::new();
        let factors = encoding.features.iter().flat_map(|feature| &feature.0);
        for index in factors.map(|factor| factor.variable).collect::<indexmap::IndexSet<_>>() {
            let variable = &encoding.variables[index];
            let original = values[index].clone();
            let mut means_with = |changed: Values| -> Result<Vec<MeanProbability>> {
                values[index] = changed;
                let (design, scores) = model.scores(&values, &rows)?;
                Ok(MeanProbability::of_classes(&design, model.link(), &scores, &relative_weights, model.centres.len()))
            };
            match (&variable.holds, &original) {
                (VariableKind::Levels { levels, .. }, _) => {
                    let reference = means_with(Values::constant_label(&levels.names()[0], rows.len()))?;
                    for level in &levels.names()[1..] {
                        let means = means_with(Values::constant_label(level, rows.len()))?;
                        effects.extend(self.changes(&format!("{}={level}", variable.name), &reference, &means, 1.0));
                    }
                }
                (_, Values::Numbers(numbers)) => {
                    let step = small_step(&numbers.values);
                    let (low, high) =
                        (means_with(original.pick(&rows, -step))?, means_with(original.pick(&rows, step))?);
                    effects.extend(self.changes(&variable.name, &low, &high, 2.0 * step));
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

    /// The slope from one set of means to another, for the positive class or else for each.
    fn changes(&self, name: &str, from: &[MeanProbability], to: &[MeanProbability], run: f64) -> Vec<MarginalEffect> {
        let uncertainty = self.model.estimate.uncertainty.as_ref();
        let of_class = |class: usize| {
            let (from, to) = (&from[class], &to[class]);
            let gradient = to.gradient.iter().zip(&from.gradient).map(|(to, from)| (to - from) / run);
            MarginalEffect {
                name: name.to_owned(),
                class: self.model.classes()[class].clone(),
                effect: (to.value - from.value) / run,
                std_error: uncertainty.map(|uncertainty| uncertainty.covariance.std_error(gradient.enumerate())),
            }
        };
        (usize::from(from.len() == 2)..from.len()).map(of_class).collect()
    }
}

/// The step of a finite difference: a power of two, which even a timestamp can gain exactly. It is small beside the
/// median distance from the median, which no extreme row can inflate.
fn small_step(values: &[f64]) -> f64 {
    let median = |mut values: Vec<f64>| {
        let middle = values.len().checked_sub(1)? / 2;
        Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
    };
    let centre = median(values.to_vec()).unwrap_or(0.0);
    let spread = median(values.iter().map(|x| (x - centre).abs()).filter(|&distance| distance > 0.0).collect());
    let power = spread.unwrap_or(1.0).log2().floor() - STEP_BITS;
    let least_exact_power = centre.abs().log2().floor() - f64::from(f64::MANTISSA_DIGITS - 2);
    power.max(least_exact_power).exp2()
}

/// One class's weighted mean probability, and its gradient in the coefficients as the model's covariance orders them.
struct MeanProbability {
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
    /// For each class. `scores` is `[rows, outputs]`, `relative_weights` add up to 1, and the model has `terms` terms.
    fn of_classes(design: &Design, link: Link, scores: &[f64], relative_weights: &[f64], terms: usize) -> Vec<Self> {
        let rows: Vec<_> =
            scores.chunks_exact(scores.len() / design.rows()).map(|scores| slopes(link, scores)).collect();
        let classes = rows[0].0.len();
        let of_class = |class: usize| {
            let mut gradient = vec![0.0; (classes - 1) * (terms + 1)];
            for (other, gradient) in (1..).zip(gradient.chunks_exact_mut(terms + 1)) {
                let slopes = rows.iter().map(|(p, slope)| slope(p, class, other));
                let weights: Vec<f64> = slopes.zip(relative_weights).map(|(slope, weight)| weight * slope).collect();
                gradient[0] = sum(&weights);
                for (term, [total, _]) in design.terms.iter().zip(design.sums(&weights)) {
                    gradient[1 + term] = total;
                }
            }
            Self { value: dot(&rows.iter().map(|(p, _)| p[class]).collect::<Vec<_>>(), relative_weights), gradient }
        };
        (0..classes).map(of_class).collect()
    }
}
