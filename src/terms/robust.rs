//! Scaling for training that one wild value cannot flatten a column by.

use super::{Encoding, Values, VariableKind};
use crate::domain::{RowSelection, absolute_deviation, lower_quantile, spread_sample};
use crate::kernel::{Cells, Column, Moments};

/// Rows that show whether a column needs a closer look.
pub(super) const PROBES: usize = 256;
/// This share of a column's values lies within its reach of the median. Of a normal column that is 2 deviations.
const WITHIN_REACH: f64 = 0.95;
/// Inputs are never cut back to less than this.
const LEAST_BOUND: f64 = 20.0;

/// The same moments, unless a few values make the deviation larger than the reach of all the others.
pub(super) fn robust(moments: Moments, column: &Column, rows: &RowSelection) -> Moments {
    let narrower =
        |most: usize| median_and_reach(&column.values, rows, most).filter(|&(_, reach)| reach < moments.deviation);
    let is_suspect = !moments.constant && narrower(PROBES).is_some();
    match is_suspect.then(|| narrower(rows.len())).flatten() {
        Some((median, reach)) => Moments { mean: median, deviation: reach, ..moments },
        None => moments,
    }
}

impl Encoding {
    /// Fills missing cells with the median where a wild value has dragged the mean out of the others' reach. They would
    /// all be wild otherwise.
    pub(super) fn tame_fills(&mut self, values: &[Values], rows: &RowSelection) {
        for (variable, values) in self.variables.iter_mut().zip(values) {
            if let (VariableKind::Numbers { fill: Some(fill) }, Values::Numbers(numbers)) =
                (&mut variable.holds, values)
                && values.has_missing()
                && let Some((median, reach)) = median_and_reach(&numbers.values, rows, rows.len())
                && (*fill - median).abs() > reach
            {
                *fill = median;
            }
        }
    }
}

/// Of the cells that are not missing, on up to `most` of the rows. `None` unless two of them differ.
fn median_and_reach(column: &Cells, rows: &RowSelection, most: usize) -> Option<(f64, f64)> {
    let cells = column.pick(&rows.pick(&Vec::from_iter(spread_sample(rows.len(), most).map(|row| row as u32))));
    let mut values: Vec<f64> = cells.iter().copied().filter(|value| !value.is_nan()).collect();
    let median = lower_quantile(&mut values, 0.5)?;
    Some((median, absolute_deviation(&values, median, WITHIN_REACH)?))
}

/// What training cuts a standardised input back to. No standard score passes the root of the rows, so only a wild value does.
pub(crate) fn training_bound(rows: usize) -> f64 {
    (rows as f64).sqrt().max(LEAST_BOUND)
}
