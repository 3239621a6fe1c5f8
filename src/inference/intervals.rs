//! Intervals for predicted probabilities, by the delta method.

use super::normal_quantile;
use crate::domain::Link;
use crate::kernel::{Design, Inputs, dot, softmax_rows};
use crate::message::Result;
use crate::model::{Covariance, Model, spread};
use crate::table::Table;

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
        let intervals = spread(&rows, &intervals, table.rows(), classes, [f64::NAN; 2]);
        Ok(intervals.chunks_exact(classes).map(if_finite).collect())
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
            let variance: f64 =
                between.iter().zip(&others[1..]).map(|(row, gradient)| gradient * dot(row, &others[1..])).sum();
            let error = variance.max(0.0).sqrt();
            intervals.push([-quantile, quantile].map(|side| Link::Logit.at(log_odds + side * error).p()));
        }
    }
    intervals
}
