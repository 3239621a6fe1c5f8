//! A bounded sample of the rows, so that plots cost about the same for any table.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::domain::{RowSelection, Targets};
use crate::inference::{Analysis, LogOddsBin, Residual};
use crate::kernel::extent;
use crate::message::Result;
use crate::terms::Values;

const MOST_ROWS: usize = 1000;

/// Rows in random order, so that the first few are a sample too.
pub(crate) struct Sample {
    /// Their indices among the analysis's rows.
    indices: Vec<u32>,
    /// Each variable on these rows.
    pub values: Vec<Values>,
    pub targets: Targets<f64>,
    /// Whether no row is left out.
    pub is_whole: bool,
}

/// The probability of the positive class along one axis, beside the rows.
pub(crate) struct FittedCurve {
    /// The model's only column, or `None` if the axis is the output neuron's score.
    pub column: Option<String>,
    pub line: Vec<[f64; 2]>,
    /// Along a column, the interval at each point of the line, if the model has standard errors.
    pub band: Vec<[f64; 2]>,
    /// Each sampled row's value on the axis, and its soft label.
    pub rows: Vec<[f64; 2]>,
    /// Whether those are all the rows.
    pub is_whole: bool,
    pub bins: Vec<LogOddsBin>,
}

impl Sample {
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// The first `rows`, or all if there are fewer.
    pub fn first(&self, rows: usize) -> Self {
        let kept: Vec<u32> = (0..rows.min(self.len()) as u32).collect();
        Self {
            indices: self.indices[..kept.len()].to_vec(),
            values: self.values.iter().map(|values| values.pick(&RowSelection::All(kept.len()), 0.0)).collect(),
            targets: self.targets.pick(&kept),
            is_whole: self.is_whole && kept.len() == self.len(),
        }
    }

    /// A variable's values, if they are numbers.
    pub fn numbers(&self, variable: usize) -> Option<&[f64]> {
        if let Values::Numbers(numbers) = &self.values[variable] { Some(&numbers.values) } else { None }
    }

    /// A row's class, or with trials its commoner outcome.
    pub fn class(&self, row: usize) -> usize {
        self.targets.parts(row).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(class, _)| class)
    }
}

/// Up to `most` of the numbers below `count`, in a random order that is the same every time.
fn drawn(count: usize, most: usize) -> impl Iterator<Item = usize> {
    rand::seq::index::sample(&mut Xoshiro256PlusPlus::seed_from_u64(0), count, most.min(count)).into_iter()
}

/// `count` values from the first limit to the second.
pub(super) fn evenly([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    (0..count).map(|index| low + (high - low) * (index as f64 / (count - 1) as f64)).collect()
}

impl Analysis<'_> {
    pub(crate) fn sample(&self) -> Sample {
        let indices: Vec<u32> = drawn(self.data.rows.len(), MOST_ROWS).map(|index| index as u32).collect();
        Sample {
            values: self.own_values(&self.data.rows.pick(&indices)),
            targets: self.data.targets.pick(&indices),
            is_whole: indices.len() == self.data.rows.len(),
            indices,
        }
    }

    /// For two classes. `None` if every row has the same score.
    pub(super) fn fitted_curve(&self, sample: &Sample) -> Result<Option<FittedCurve>> {
        const POINTS: usize = 200;
        let Self { model, data, .. } = self;
        let encoding = &model.encoder.encoding;
        if model.classes().len() > 2 {
            return Ok(None);
        }
        let is_alone = encoding.variables.len() == 1 && encoding.offset.is_none();
        let column = if is_alone { encoding.numbers(0, &data.values) } else { None };
        let along = match &column {
            Some(values) => data.rows.of(values).into_owned(),
            None => model.scores(&data.values, &data.rows)?.1,
        };
        let shown: Vec<f64> = sample.indices.iter().map(|&row| along[row as usize]).collect();
        let grid = evenly(extent(&shown), POINTS);
        if grid[0] == grid[POINTS - 1] {
            return Ok(None);
        }
        let scores = match column {
            Some(_) => model.scores(&[Values::complete(Arc::new(grid.clone().into()))], &RowSelection::All(POINTS))?.1,
            None => grid.clone(),
        };
        let interval = |&x: &f64| Ok(model.mean_intervals(&[Values::constant(x, 1)], &[1.0])?[1]);
        let has_band = column.is_some() && model.estimate.uncertainty.is_some();
        Ok(Some(FittedCurve {
            band: if has_band { grid.iter().map(interval).collect::<Result<_>>()? } else { Vec::new() },
            column: column.map(|_| encoding.variables[0].name.clone()),
            line: grid.iter().zip(scores).map(|(&x, score)| [x, model.link().at(score).p()]).collect(),
            rows: shown.iter().enumerate().map(|(row, &x)| [x, sample.targets.soft_label(row, 1)]).collect(),
            is_whole: sample.is_whole,
            bins: self.log_odds_along(&along),
        }))
    }

    /// The residuals of a sample, and of the extreme rows that it would miss. The most influential come first.
    pub(super) fn notable_residuals(&self) -> Result<Vec<Residual>> {
        const EXTREMES: usize = 50;
        let mut all = self.residuals()?;
        let mut kept: Vec<Residual> = drawn(all.len(), MOST_ROWS).map(|index| all[index]).collect();
        let influence = |row: &Residual| row.cooks_distance.unwrap_or(0.0);
        let sizes: [fn(&Residual) -> f64; 3] = [influence, |row| row.deviance.abs(), |row| row.leverage];
        if all.len() > MOST_ROWS {
            for size in sizes {
                kept.extend(&*all.select_nth_unstable_by(EXTREMES, |a, b| size(b).total_cmp(&size(a))).0);
            }
        }
        kept.sort_by(|a, b| influence(b).total_cmp(&influence(a)).then(a.row.cmp(&b.row)));
        kept.dedup_by_key(|residual| residual.row);
        Ok(kept)
    }
}
