//! From the covariance of coefficients to the uncertainty of probabilities, by the delta method.

use serde::Serialize;

use super::normal_quantile;
use crate::domain::Link;
use crate::kernel::{Design, Inputs, dot, softmax_rows, sum};
use crate::message::Result;
use crate::model::{Covariance, Model, spread};
use crate::table::Table;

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

/// One class's weighted mean probability, and its gradient in the coefficients as a [`Covariance`] orders them.
pub(crate) struct MeanProbability {
    pub value: f64,
    pub gradient: Vec<f64>,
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
    pub fn of_classes(
        design: &Design,
        link: Link,
        scores: &[f64],
        relative_weights: &[f64],
        terms: usize,
    ) -> Vec<Self> {
        let rows: Vec<_> =
            scores.chunks_exact(scores.len() / design.rows()).map(|scores| slopes(link, scores)).collect();
        let classes = rows[0].0.len();
        let of_class = |class: usize| {
            let mut gradient = vec![0.0; (classes - 1) * (terms + 1)];
            for (other, gradient) in (1..).zip(gradient.chunks_exact_mut(terms + 1)) {
                let weights: Vec<f64> = rows
                    .iter()
                    .zip(relative_weights)
                    .map(|((p, slope), weight)| weight * slope(p, class, other))
                    .collect();
                gradient[0] = sum(&weights);
                design
                    .terms
                    .iter()
                    .zip(design.sums(&weights))
                    .for_each(|(term, [total, _])| gradient[1 + term] = total);
            }
            Self { value: dot(&rows.iter().map(|(p, _)| p[class]).collect::<Vec<_>>(), relative_weights), gradient }
        };
        (0..classes).map(of_class).collect()
    }
}

impl Model {
    /// For each row, an interval for each class's probability, at the model's level.
    pub fn predict_intervals(&self, table: &Table) -> Result<Vec<Option<Vec<[f64; 2]>>>> {
        let uncertainty = self.uncertainty("intervals for probabilities")?;
        let values = self.encoder.encoding.read(table)?;
        let (rows, _) = self.score(&values, table.filled_rows(), &mut Vec::new())?;
        let (design, scores) = self.scores(&values, &rows)?;
        let quantile = normal_quantile(uncertainty.level);
        let intervals =
            probability_intervals(&design, self.link(), &scores, &uncertainty.covariance, self.centres.len(), quantile);

        let classes = self.classes().len();
        let if_finite = |row: &[[f64; 2]]| row.iter().flatten().all(|limit| limit.is_finite()).then(|| row.to_vec());
        Ok(spread(&rows, &intervals, table.rows(), classes, [f64::NAN; 2])
            .chunks_exact(classes)
            .map(if_finite)
            .collect())
    }
}

/// `[rows, classes]` intervals for the probabilities. They are symmetric in the score, or for a softmax in the class's
/// log-odds, so they stay within 0 and 1.
fn probability_intervals(
    design: &Design,
    link: Link,
    scores: &[f64],
    covariance: &Covariance,
    terms: usize,
    quantile: f64,
) -> Vec<[f64; 2]> {
    let mut intervals = Vec::new();
    for (row, scores) in scores.chunks_exact((scores.len() / design.rows().max(1)).max(1)).enumerate() {
        let mut x = vec![(0, 1.0)];
        design.for_row(row, |input, value| x.push((1 + design.terms[input], value)));
        if let [z] = *scores {
            let error = covariance.std_error(x);
            let [low, high] = [-quantile, quantile].map(|side| link.at(z + side * error));
            intervals.extend([[high.ln_q.exp(), low.ln_q.exp()], [low.p(), high.p()]]);
            continue;
        }
        let of_class = |class: usize| {
            covariance.combination(x.iter().map(|&(index, value)| ((class - 1) * (terms + 1) + index, value)))
        };
        let later: Vec<_> = (1..scores.len()).map(of_class).collect();
        let between: Vec<Vec<f64>> =
            later.iter().map(|k| later.iter().map(|l| covariance.between(k, l)).collect()).collect();
        for class in 0..scores.len() {
            // The log-odds are the class's score less the log-sum-exp of the others', whose gradient is their softmax.
            let mut others = scores.to_vec();
            others[class] = f64::NEG_INFINITY;
            let top = (0..scores.len()).fold(0, |top, other| if others[other] > others[top] { other } else { top });
            softmax_rows(&mut others, scores.len());
            let log_odds = scores[class] - scores[top] + others[top].ln();
            others[class] = -1.0;
            let error = between
                .iter()
                .zip(&others[1..])
                .map(|(row, slope)| slope * dot(row, &others[1..]))
                .sum::<f64>()
                .max(0.0)
                .sqrt();
            intervals.push([-quantile, quantile].map(|side| Link::Logit.at(log_odds + side * error).p()));
        }
    }
    intervals
}
