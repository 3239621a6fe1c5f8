//! The interval of the ROC AUC, by DeLong, DeLong and Clarke-Pearson (1988).

use super::Ranking;

/// The half-width of a 95% interval, in standard errors.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;
/// A class needs more than one row to show a variance. A count of successes can be a rounding away from whole.
const LEAST_ROWS: f64 = 1.0 + 1e-9;

/// What a row's weight stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WeightKind {
    /// So many independent cases. Rows without weights are one each.
    Frequency,
    /// One case, drawn from so many.
    Sampling,
}

impl Ranking {
    /// A row's placement is the share of the other class that it is ranked rightly against, with ties as one half. The
    /// AUC is the mean placement of either class, and its variance the sum of those two means' variances.
    ///
    /// `None` for separated classes and for constant scores, whose placements have no variance to go by.
    pub fn roc_auc_interval(&self, auc: f64, kind: WeightKind) -> Option<[f64; 2]> {
        if self.overlap()? < 0.0 || self.rows.first()?.0 == self.rows.last()?.0 {
            return None;
        }
        let totals = [self.negatives, self.positives];
        let mut below = [0.0; 2];
        // For each class, Σ s (placement - auc)² and Σ s, where `s` is the squared shares of a row's cases, summed.
        let (mut squares, mut concentration) = ([0.0; 2], [0.0; 2]);
        for tied in self.rows.chunk_by(|a, b| a.0 == b.0) {
            let here = Self::class_totals(tied);
            let midrank = |class: usize| (below[class] + here[class] / 2.0) / totals[class];
            let placements = [1.0 - midrank(1), midrank(0)];
            for &(_, weight) in tied {
                let class = usize::from(weight > 0.0);
                let of_one_case = if kind == WeightKind::Sampling { weight.abs() } else { 1.0 };
                let squared_share = weight.abs() / totals[class] * (of_one_case / totals[class]);
                squares[class] += squared_share * (placements[class] - auc).powi(2);
                concentration[class] += squared_share;
            }
            below = [below[0] + here[0], below[1] + here[1]];
        }
        if concentration.iter().any(|concentration| concentration.recip() < LEAST_ROWS) {
            return None;
        }
        let variance = squares[0] / (1.0 - concentration[0]) + squares[1] / (1.0 - concentration[1]);
        let margin = NORMAL_QUANTILE * variance.sqrt();
        Some([(auc - margin).max(0.0), (auc + margin).min(1.0)])
    }
}
