//! A table's rows as a comparison splits them: counts written out, copies kept together, and a sample of many.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{copies, time};
use crate::classifier::{DEFAULT_FOLDS, cross_validation_folds};
use crate::domain::{RowSelection, Targets};
use crate::message::{Notice, Result};
use crate::terms::Dataset;

/// A sample is drawn only where it leaves out a good part of the rows.
const WORTH_SAMPLING: f64 = 1.25;
/// In a sample, each class gets at least this part of an equal share, if it has the rows.
const RARE_SHARE: f64 = 0.25;

pub(super) struct Cases {
    /// With a row for each of the table's.
    pub dataset: Dataset,
    /// With a row for each case that can be placed in a fold. The rest is in the order of these rows.
    expanded: Dataset,
    targets: Targets<f64>,
    times: Option<Vec<f64>>,
}

/// The cases that models are fitted and judged on.
pub(super) struct Sample {
    pub dataset: Dataset,
    /// The case of each of its rows.
    pub cases: Vec<u32>,
    /// The share of the cases that it has.
    pub share: f64,
}

impl Cases {
    pub fn new(mut dataset: Dataset, time: Option<&str>, notices: &mut Vec<Notice>) -> Result<Self> {
        notices.extend(dataset.notices.iter().cloned());
        let mut times = time.map(|column| time::read(&dataset, column, notices)).transpose()?;
        let targets = dataset.targets(&dataset.rows)?;
        notices.extend(copies::mark(&mut dataset, &targets, times.is_some()));

        let mut timed = dataset.clone();
        if let Some(times) = &mut times {
            time::backdate_copies(&dataset, times);
            timed.rows = dataset.rows.filter(|row| !times[row].is_nan());
            timed.rows_dropped += dataset.rows.len() - timed.rows.len();
        }
        let expanded = timed.expand_frequency_weights(&timed.rows).unwrap_or(timed);
        let times = times.map(|times| expanded.table_rows().of(&times).into_owned());
        Ok(Self { dataset, targets: expanded.targets(&expanded.rows)?, expanded, times })
    }

    /// The table's row for each case.
    pub fn origins(&self) -> &RowSelection {
        self.expanded.table_rows()
    }

    /// The fold of each case.
    pub fn folds(&self, count: Option<usize>, seed: u64, notices: &mut Vec<Notice>) -> Result<Vec<u32>> {
        let Self { expanded, targets, .. } = self;
        match &self.times {
            Some(times) => {
                time::folds(times, targets, expanded.classes.names(), count.unwrap_or(DEFAULT_FOLDS), notices)
            }
            None => Ok(cross_validation_folds(expanded, &expanded.rows, targets, count, seed, notices)?.of_row),
        }
    }

    /// About `size` cases. Those of a rare class are more likely to be drawn, and weigh that much less.
    pub fn sample(&self, size: usize, seed: u64) -> Sample {
        let (count, classes) = (self.targets.rows(), self.expanded.classes.len());
        let share = if count as f64 > WORTH_SAMPLING * size as f64 { size as f64 / count as f64 } else { 1.0 };
        let class_of = |case: usize| self.targets.parts(case).last().map_or(0, |(class, _)| class);
        let mut counts = vec![0.0; classes];
        (0..count).for_each(|case| counts[class_of(case)] += 1.0);
        let least = RARE_SHARE * size as f64 / classes as f64;
        let chances: Vec<f64> = counts.into_iter().map(|count: f64| (least / count).clamp(share, 1.0)).collect();

        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let is_drawn = |&case: &usize| random.random::<f64>() < chances[class_of(case)];
        let cases: Vec<u32> = (0..count).filter(is_drawn).map(|case| case as u32).collect();
        if cases.len() == count {
            return Sample { dataset: self.expanded.clone(), cases, share };
        }
        let factors: Vec<f64> = cases.iter().map(|&case| share / chances[class_of(case as usize)]).collect();
        Sample { dataset: self.expanded.subset(&self.expanded.rows.pick(&cases), &factors), cases, share }
    }
}
