//! The values of a column, counted by weight, and their exact quantiles.

/// A part of a row that is smaller than this is what rounding left of a sum of weights.
const LEAST_PART: f64 = 1e-9;

/// Distinct values in ascending order, at least one. A row of weight 3 gives the same as that row three times.
pub(crate) struct Distribution {
    pub values: Vec<f64>,
    /// How many rows have each value.
    pub counts: Vec<f64>,
}

impl Distribution {
    /// From `(value, weight)` pairs. NaN is left out, and with nothing else the one value is 0.
    pub fn new(rows: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut rows: Vec<(f64, f64)> = rows.filter(|&(value, weight)| !value.is_nan() && weight > 0.0).collect();
        if rows.is_empty() {
            rows.push((0.0, 1.0));
        }
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let total = |rows: &[(f64, f64)]| rows.iter().map(|(_, weight)| weight).sum::<f64>();
        // Weights with a mean under 1 cannot be counts, and are rescaled to that mean.
        let one_row = (total(&rows) / rows.len() as f64).min(1.0);
        let (values, counts) = rows.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, total(run) / one_row)).unzip();
        Self { values, counts }
    }

    /// About `most` of the values, spread over the quantiles. Each takes the counts of those just below it.
    pub fn thinned(&self, most: usize) -> Self {
        let least = if self.values.len() > most { self.total() / most as f64 } else { 0.0 };
        let (mut values, mut counts, mut waiting) = (Vec::new(), Vec::new(), 0.0);
        for (index, (&value, count)) in self.values.iter().zip(&self.counts).enumerate() {
            waiting += count;
            // A spike stays apart from the values below it, and the extremes stay.
            if waiting >= least || index == 0 || self.counts.get(index + 1).is_none_or(|&next| next >= least) {
                values.push(value);
                counts.push(std::mem::take(&mut waiting));
            }
        }
        Self { values, counts }
    }

    pub fn total(&self) -> f64 {
        self.counts.iter().sum()
    }

    pub fn extent(&self) -> [f64; 2] {
        [self.values[0], self.values[self.values.len() - 1]]
    }

    /// R's default, type 7: the mean of the sorted rows over a window that is one row wide.
    pub fn quantile(&self, share: f64) -> f64 {
        let start = (self.total() - 1.0) * share;
        let mut quantile = self.values[0];
        let mut reached = 0.0;
        for (pair, count) in self.values.windows(2).zip(&self.counts) {
            reached += count;
            let part_above = 1.0 - (reached - start);
            if part_above > 1.0 - LEAST_PART {
                quantile = pair[1];
            } else if part_above > LEAST_PART {
                quantile += part_above * (pair[1] - pair[0]);
            } else {
                break;
            }
        }
        quantile
    }
}

/// The value at this share of the way up, or the one below where that falls between two. It reorders the values.
pub(crate) fn lower_quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// A quantile of the distances from `centre`, over the values that differ from it. Of several, it is never the largest.
pub(crate) fn absolute_deviation(values: &[f64], centre: f64, share: f64) -> Option<f64> {
    let mut distances: Vec<f64> = values.iter().map(|value| (value - centre).abs()).filter(|&gap| gap > 0.0).collect();
    lower_quantile(&mut distances, share)
}

/// The indices of the `most` largest sizes, from the largest down.
pub(crate) fn largest(sizes: &[f64], most: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    order.truncate(most);
    order
}
