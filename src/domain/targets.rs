//! What a cost is measured against.

use std::ops::Range;
use std::sync::Arc;

use crate::kernel::Real;

#[derive(Clone, Debug)]
pub(crate) enum Labels<F> {
    /// The class of each row.
    Classes(Arc<Vec<u32>>),
    /// `[rows, outputs]` probabilities.
    Soft(Arc<Vec<F>>),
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

impl<F: Real> Targets<F> {
    pub fn weight(&self, row: usize) -> F {
        self.weights.as_ref().map_or(F::one(), |weights| weights[row])
    }

    /// The share of a classifier's row that belongs to `class`.
    pub fn soft_label(&self, row: usize, class: usize) -> F {
        match &self.labels {
            Labels::Classes(classes) => F::of(f64::from(classes[row] as usize == class)),
            Labels::Soft(shares) if class == 1 => shares[row],
            Labels::Soft(shares) => F::one() - shares[row],
        }
    }

    /// A classifier's row as one or two classes, each with its part of the row's weight.
    pub fn parts(&self, row: usize) -> impl Iterator<Item = (usize, F)> {
        let classes = match &self.labels {
            Labels::Classes(classes) => classes[row] as usize..classes[row] as usize + 1,
            Labels::Soft(_) => 0..2,
        };
        let weighted = classes.map(move |class| (class, self.soft_label(row, class) * self.weight(row)));
        weighted.filter(|&(_, weight)| weight > F::zero())
    }

    /// The weight of each class among the first `rows`.
    pub fn class_totals(&self, rows: usize, classes: usize) -> Vec<f64> {
        let mut totals = vec![0.0; classes];
        (0..rows).for_each(|row| self.parts(row).for_each(|(class, weight)| totals[class] += weight.wide()));
        totals
    }

    /// The same rows, weighted so that every class has the same total.
    pub fn balanced(&self, rows: usize, classes: usize) -> Self {
        let totals = self.class_totals(rows, classes);
        let part = |(class, weight): (usize, F)| F::of(weight.wide() / totals[class] * (self.total / classes as f64));
        let weights: Vec<F> = (0..rows).map(|row| self.parts(row).map(part).fold(F::zero(), F::add)).collect();
        let labels = match &self.labels {
            Labels::Soft(_) => Labels::Soft(Arc::new(
                (0..rows).map(|row| part((1, self.soft_label(row, 1) * self.weight(row))) / weights[row]).collect(),
            )),
            classes => classes.clone(),
        };
        Self { labels, ..self.weighted(weights) }
    }

    /// The same labels under other weights.
    pub fn weighted(&self, weights: Vec<F>) -> Self {
        let total = weights.iter().map(|weight| weight.wide()).sum();
        Self { weights: Some(Arc::new(weights)), total, ..self.clone() }
    }

    /// A classifier's targets on some of its rows, in any precision.
    pub fn pick<G: Real>(&self, rows: &[u32]) -> Targets<G> {
        let pick =
            |values: &Arc<Vec<F>>| Arc::new(rows.iter().map(|&row| G::of(values[row as usize].wide())).collect());
        let labels = match &self.labels {
            Labels::Classes(classes) => {
                Labels::Classes(Arc::new(rows.iter().map(|&row| classes[row as usize]).collect()))
            }
            Labels::Soft(shares) => Labels::Soft(pick(shares)),
        };
        let total = rows.iter().map(|&row| self.weight(row as usize).wide()).sum();
        Targets { labels, weights: self.weights.as_ref().map(pick), offsets: self.offsets.as_ref().map(pick), total }
    }

    /// Writes a tile of labels and each row's part in the mean. Rows of padding get no weight.
    #[inline(always)]
    pub(crate) fn load(&self, rows: Range<usize>, labels: &mut [F], weights: &mut [F]) {
        let (stride, outputs) = (weights.len(), labels.len() / weights.len());
        for (unit, labels) in labels.chunks_exact_mut(stride).enumerate() {
            match &self.labels {
                Labels::Classes(classes) => {
                    let class = if outputs == 1 { 1 } else { unit as u32 };
                    for (label, &found) in labels.iter_mut().zip(&classes[rows.clone()]) {
                        *label = if found == class { F::one() } else { F::zero() };
                    }
                }
                Labels::Soft(shares) => {
                    for (label, row) in labels.iter_mut().zip(rows.clone()) {
                        *label = shares[row * outputs + unit];
                    }
                }
            }
        }
        let (weights, padding) = weights.split_at_mut(rows.len());
        let scale = F::of(if self.total > 0.0 { self.total.recip() } else { 0.0 });
        match &self.weights {
            Some(given) => weights.iter_mut().zip(&given[rows]).for_each(|(weight, &given)| *weight = given * scale),
            None => weights.fill(scale),
        }
        padding.fill(F::zero());
    }
}
