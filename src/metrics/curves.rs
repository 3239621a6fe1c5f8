//! The curves that the threshold traces, as points. A rate of nothing to nothing is NaN.

use super::{BinaryMetrics, CurvePoint};

impl BinaryMetrics {
    /// The weight of all the positive rows, and of all the negative ones.
    fn totals(&self) -> [f64; 2] {
        self.curve.last().map_or([0.0; 2], |all| [all.true_positives, all.false_positives])
    }

    /// `[false positive rate, recall]`
    pub(crate) fn roc(&self) -> Vec<[f64; 2]> {
        let [positives, negatives] = self.totals();
        let rates =
            self.curve.iter().map(|point| [point.false_positives / negatives, point.true_positives / positives]);
        [[0.0; 2]].into_iter().chain(rates).collect()
    }

    /// `[recall, precision]`, in the steps whose area is the average precision.
    pub(crate) fn precision_recall(&self) -> Vec<[f64; 2]> {
        let [positives, _] = self.totals();
        let mut recall = 0.0;
        let step = |&CurvePoint { true_positives, false_positives, .. }: &CurvePoint| {
            let before = std::mem::replace(&mut recall, true_positives / positives);
            [before, recall].map(|recall| [recall, true_positives / (true_positives + false_positives)])
        };
        self.curve.iter().flat_map(step).collect()
    }

    /// `[threshold, mean cost of a row]`, in steps from a threshold of 1 down to 0.
    pub(crate) fn cost_curve(&self) -> Vec<[f64; 2]> {
        let [positives, negatives] = self.totals();
        let [of_alarm, of_miss] = self.mistake_costs();
        let cost =
            |found: f64, alarms: f64| (of_alarm * alarms + of_miss * (positives - found)) / (positives + negatives);
        let mut last = cost(0.0, 0.0);
        let mut points = vec![[1.0, last]];
        for point in &self.curve {
            let before = std::mem::replace(&mut last, cost(point.true_positives, point.false_positives));
            points.extend([[point.threshold, before], [point.threshold, last]]);
        }
        points.push([0.0, last]);
        points
    }
}

#[cfg(test)]
mod tests {
    use crate::metrics::Evaluation;

    #[test]
    fn areas_under_the_curves_are_the_metrics_and_equal_costs_count_mistakes() {
        let logits = [-2.0, -1.0, -0.5, 0.5, 0.5, 1.0, 3.0].map(|z| [0.0, z]);
        let evaluation = Evaluation::from_logits(logits.as_flattened(), &[0, 1, 0, 0, 1, 1, 1]).unwrap();
        let binary = evaluation.binary.unwrap();
        let area = |line: Vec<[f64; 2]>| -> f64 {
            line.array_windows().map(|[[x0, y0], [x1, y1]]| (x1 - x0) * (y0 + y1) / 2.0).sum()
        };
        let [_, cost] = binary.cost_curve().into_iter().find(|&[threshold, _]| threshold < 0.5).unwrap();
        assert!((area(binary.roc()) - binary.roc_auc.unwrap()).abs() < 1e-12);
        assert!((area(binary.precision_recall()) - binary.average_precision.unwrap()).abs() < 1e-12);
        assert!((cost - (1.0 - evaluation.accuracy)).abs() < 1e-12);
    }
}
