//! Scaling for training that one wild value cannot flatten a column by.

use crate::domain::{RowSelection, absolute_deviation, spread_sample};
use crate::kernel::{Column, Moments};

/// Rows that show whether a column needs a closer look.
pub(super) const PROBES: usize = 256;
/// This share of a column's values lies within its reach of the median. Of a normal column that is 2 deviations.
const WITHIN_REACH: f64 = 0.95;
/// Inputs are never cut back to less than this.
const LEAST_BOUND: f64 = 20.0;

/// The same moments, unless a few values make the deviation larger than the reach of all the others.
pub(super) fn robust(moments: Moments, column: &Column, rows: &RowSelection) -> Moments {
    let narrower = |most: usize| {
        let mut values: Vec<f64> = spread_sample(rows.len(), most).map(|row| column.values[rows.index(row)]).collect();
        let middle = values.len() / 2;
        let median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
        let reach = absolute_deviation(&values, median, WITHIN_REACH)?;
        (reach < moments.deviation).then_some((median, reach))
    };
    let is_suspect = !moments.constant && narrower(PROBES).is_some();
    match is_suspect.then(|| narrower(rows.len())).flatten() {
        Some((median, reach)) => Moments { mean: median, deviation: reach, ..moments },
        None => moments,
    }
}

/// What training cuts a standardised input back to. No standard score passes the root of the rows, so only a wild value does.
pub(crate) fn training_bound(rows: usize) -> f64 {
    (rows as f64).sqrt().max(LEAST_BOUND)
}
