//! What a cost is measured against.

use std::ops::Range;
use std::sync::Arc;

use num_traits::Float;

#[derive(Clone, Debug)]
pub(crate) enum Labels<F> {
    /// The class of each row.
    Classes(Arc<Vec<u32>>),
    /// `[rows, outputs]` probabilities, and the number of outputs. One output is the second of two classes.
    Soft(Arc<Vec<F>>, usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Targets<F> {
    pub labels: Labels<F>,
    pub weights: Option<Arc<Vec<F>>>,
    /// Added to each row's logit.
    pub offsets: Option<Arc<Vec<F>>>,
    /// What the weighted sum of the losses is divided by.
    pub total: f64,
}

impl Targets<f64> {
    /// Each row's part of the total weight.
    pub fn relative_weights(&self) -> Vec<f64> {
        (0..self.rows()).map(|row| self.weight(row) / self.total).collect()
    }

    /// How much of a row belongs to `class`.
    pub fn soft_label(&self, row: usize, class: usize) -> f64 {
        match &self.labels {
            Labels::Classes(classes) => f64::from(classes[row] as usize == class),
            Labels::Soft(labels, 1) if class == 0 => 1.0 - labels[row],
            Labels::Soft(labels, 1) => labels[row],
            Labels::Soft(labels, outputs) => labels[row * outputs + class],
        }
    }

    /// The classes that a row belongs to, each with its part of the row's weight.
    pub fn parts(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let classes = match &self.labels {
            Labels::Classes(classes) => classes[row] as usize..classes[row] as usize + 1,
            Labels::Soft(_, outputs) => 0..*outputs.max(&2),
        };
        classes
            .map(move |class| (class, self.soft_label(row, class) * self.weight(row)))
            .filter(|&(_, weight)| weight > 0.0)
    }

    /// The weight of each class.
    pub fn class_totals(&self, classes: usize) -> Vec<f64> {
        if let (Labels::Classes(labels), None) = (&self.labels, &self.weights) {
            // Rows take turns at several counters, or each would wait for the one before.
            let mut counts = vec![[0_u32; 8]; classes];
            labels.iter().enumerate().for_each(|(row, &class)| counts[class as usize][row % 8] += 1);
            return counts.into_iter().map(|counts| f64::from(counts.iter().sum::<u32>())).collect();
        }
        let mut totals = vec![0.0; classes];
        (0..self.rows()).for_each(|row| self.parts(row).for_each(|(class, weight)| totals[class] += weight));
        totals
    }

    /// Each class's share of the weight.
    pub fn priors(&self, classes: usize) -> Vec<f64> {
        self.class_totals(classes).iter().map(|total| total / self.total).collect()
    }

    /// Writes some rows' weights, scaled so that each class's add up to 1.
    pub fn balancing(&self, priors: &[f64]) -> impl Fn(Range<usize>, &mut [f64]) + Sync + use<'_> {
        let rarity: Vec<f64> = priors.iter().map(|prior| (prior * self.total).recip()).collect();
        move |rows, weights| match (&self.labels, &self.weights) {
            (Labels::Classes(classes), None) => {
                weights.iter_mut().zip(&classes[rows]).for_each(|(weight, &class)| *weight = rarity[class as usize])
            }
            _ => {
                let of_row = |row: usize| self.parts(row).map(|(class, weight)| weight * rarity[class]).sum();
                weights.iter_mut().zip(rows).for_each(|(weight, row)| *weight = of_row(row))
            }
        }
    }

    /// The same rows, with each class's weight multiplied by its own factor.
    pub fn with_class_weights(&self, factors: &[f64]) -> Self {
        let weights: Vec<f64> =
            (0..self.rows()).map(|row| self.parts(row).map(|(class, weight)| weight * factors[class]).sum()).collect();
        let labels = match &self.labels {
            Labels::Soft(labels, outputs) => {
                let reweighted = |(cell, label): (usize, &f64)| {
                    let (row, class) = (cell / outputs, if *outputs == 1 { 1 } else { cell % outputs });
                    if weights[row] > 0.0 { label * self.weight(row) * factors[class] / weights[row] } else { *label }
                };
                Labels::Soft(Arc::new(labels.iter().enumerate().map(reweighted).collect()), *outputs)
            }
            classes => classes.clone(),
        };
        Self { labels, ..self.weighted(weights) }
    }

    /// The same rows, weighted so that every class has the same total.
    pub fn balanced(&self, classes: usize) -> Self {
        self.with_class_weights(
            &self.priors(classes).iter().map(|prior| 1.0 / (classes as f64 * prior)).collect::<Vec<_>>(),
        )
    }

    /// Label smoothing: a `share` of each label goes to the priors, so that a rare class stays as rare.
    pub fn smoothed(self, share: f64, priors: &[f64]) -> Self {
        let classes = usize::from(priors.len() == 2)..priors.len();
        let mut labels = Vec::with_capacity(self.rows() * classes.len());
        for row in 0..self.rows() {
            labels.extend(
                classes.clone().map(|class| (1.0 - share) * self.soft_label(row, class) + share * priors[class]),
            );
        }
        Self { labels: Labels::Soft(Arc::new(labels), classes.len()), ..self }
    }

    /// Some of the rows.
    pub fn pick(&self, rows: &[u32]) -> Self {
        let pick = |values: &[f64], width: usize| {
            Arc::new(rows.iter().flat_map(|&row| &values[row as usize * width..][..width]).copied().collect())
        };
        let labels = match &self.labels {
            Labels::Classes(classes) => {
                Labels::Classes(Arc::new(rows.iter().map(|&row| classes[row as usize]).collect()))
            }
            Labels::Soft(labels, outputs) => Labels::Soft(pick(labels, *outputs), *outputs),
        };
        let [weights, offsets] =
            [&self.weights, &self.offsets].map(|values| values.as_ref().map(|values| pick(values, 1)));
        Self { labels, weights, offsets, total: rows.iter().map(|&row| self.weight(row as usize)).sum() }
    }

    /// The same mean cost in `f32`, with weights that add up to 1, so that it can hold them.
    pub fn narrowed(&self) -> Targets<f32> {
        let narrow =
            |values: &[f64], divisor: f64| Arc::new(values.iter().map(|value| (value / divisor) as f32).collect());
        let labels = match &self.labels {
            Labels::Classes(classes) => Labels::Classes(classes.clone()),
            Labels::Soft(labels, outputs) => Labels::Soft(narrow(labels, 1.0), *outputs),
        };
        let divisor = if self.weights.is_some() && self.total > 0.0 { self.total } else { 1.0 };
        let weights = self.weights.as_ref().map(|weights| narrow(weights, divisor));
        let offsets = self.offsets.as_ref().map(|offsets| narrow(offsets, 1.0));
        Targets { labels, weights, offsets, total: self.total / divisor }
    }
}

impl<F: Float> Targets<F> {
    /// Rows that count once each.
    pub fn unweighted(labels: Labels<F>) -> Self {
        let uncounted = Self { labels, weights: None, offsets: None, total: 0.0 };
        Self { total: uncounted.rows() as f64, ..uncounted }
    }

    pub fn rows(&self) -> usize {
        match &self.labels {
            Labels::Classes(classes) => classes.len(),
            Labels::Soft(labels, outputs) => labels.len() / outputs,
        }
    }

    pub fn weight(&self, row: usize) -> F {
        self.weights.as_ref().map_or(F::one(), |weights| weights[row])
    }

    /// The same labels under other weights.
    pub fn weighted(&self, weights: Vec<F>) -> Self {
        let total = weights.iter().filter_map(F::to_f64).sum();
        Self { weights: Some(Arc::new(weights)), total, ..self.clone() }
    }
}

/// The log loss of predicting the classes' shares for every row.
pub(crate) fn entropy(priors: impl IntoIterator<Item = f64>) -> f64 {
    priors.into_iter().filter(|&prior| prior > 0.0).map(|prior| -prior * prior.ln()).sum()
}
