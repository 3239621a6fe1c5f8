//! A table's rows as a comparison splits them: counts written out, copies kept together, and a sample of many.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{copies, time};
use crate::classifier::{DEFAULT_FOLDS, Plan, cross_validation_folds};
use crate::domain::{RowSelection, Targets};
use crate::message::text::{counted, listed};
use crate::message::{Notice, NoticeKind, Result};
use crate::table::Table;
use crate::terms::Dataset;

/// A sample is drawn only where it leaves out a good part of the rows.
const WORTH_SAMPLING: f64 = 1.25;
/// In a sample, each class gets at least this part of an equal share, if it has the rows.
const RARE_SHARE: f64 = 0.25;
/// More wild rows than this share are a feature of the table.
const MOST_WILD: f64 = 0.005;
/// A class with fewer cases needs every one.
const FEWEST_IN_CLASS: f64 = 10.0;

pub(super) struct Cases {
    /// With a row for each of the table's.
    pub dataset: Dataset,
    /// With a row for each case. The rest is in the order of these rows.
    expanded: Dataset,
    targets: Targets<f64>,
    times: Option<Vec<f64>>,
    is_wild: Vec<bool>,
}

/// The cases that models are fitted and judged on.
pub(super) struct Sample {
    pub dataset: Dataset,
    /// The case of each of its rows.
    pub cases: Vec<u32>,
    /// The share of the cases that it has. Wild ones do not count.
    pub share: f64,
}

impl Cases {
    pub fn new(
        plan: &Plan,
        table: &Table,
        target: &str,
        time: Option<&str>,
        notices: &mut Vec<Notice>,
    ) -> Result<Self> {
        let mut dataset = plan.dataset(table, target)?;
        let times = time.map(|column| time::read(&mut dataset, column)).transpose()?;
        notices.extend(dataset.notices.iter().cloned());
        let targets = dataset.targets(&dataset.rows)?;
        notices.extend(copies::mark(&mut dataset, &targets));
        let wild = wild_rows(&dataset, &targets, notices);

        let (expanded, targets) = match dataset.expand_frequency_weights(&dataset.rows) {
            Some(expanded) => (expanded.clone(), expanded.targets(&expanded.rows)?),
            None => (dataset.clone(), targets),
        };
        let origins = expanded.table_rows();
        let times = times.map(|times| origins.of(&times).into_owned());
        let is_wild = origins.iter().map(|row| wild.binary_search(&row).is_ok()).collect();
        Ok(Self { dataset, expanded, targets, times, is_wild })
    }

    /// The table's rows that are left out for being wild.
    pub fn wild_rows(&self) -> usize {
        let mut rows: Vec<usize> =
            self.origins().iter().zip(&self.is_wild).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        rows.dedup();
        rows.len()
    }

    /// The table's row for each case.
    pub fn origins(&self) -> &RowSelection {
        self.expanded.table_rows()
    }

    /// The fold of each case.
    pub fn folds(&self, count: Option<usize>, seed: u64, notices: &mut Vec<Notice>) -> Result<Vec<u32>> {
        let Self { expanded, targets, .. } = self;
        match &self.times {
            Some(times) => time::folds(times, targets, expanded.classes.len(), count.unwrap_or(DEFAULT_FOLDS)),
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
        let is_drawn = |&case: &usize| random.random::<f64>() < chances[class_of(case)] && !self.is_wild[case];
        let cases: Vec<u32> = (0..count).filter(is_drawn).map(|case| case as u32).collect();
        if cases.len() == count {
            return Sample { dataset: self.expanded.clone(), cases, share };
        }
        let factors: Vec<f64> = cases.iter().map(|&case| share / chances[class_of(case as usize)]).collect();
        Sample { dataset: self.expanded.subset(&self.expanded.rows.pick(&cases), &factors), cases, share }
    }
}

/// The table's rows that have a wild value, in order, if they are few.
fn wild_rows(dataset: &Dataset, targets: &Targets<f64>, notices: &mut Vec<Notice>) -> Vec<usize> {
    let (mut wild, totals) = (dataset.wild_rows(), targets.class_totals(dataset.classes.len()));
    wild.retain(|&index| targets.parts(index).all(|(class, _)| totals[class] >= FEWEST_IN_CLASS));
    if wild.is_empty() || wild.len() > 3.max((MOST_WILD * targets.rows() as f64) as usize) {
        return Vec::new();
    }
    let rows: Vec<usize> = wild.into_iter().map(|index| dataset.rows.index(index)).collect();
    let places = listed(rows.iter().map(|&row| dataset.table.place(row).to_string()));
    let message = format!("the verdict leaves out {} with a wild value: {places}", counted(rows.len(), "row"));
    notices.push(Notice::new(NoticeKind::WildValue, Vec::new(), message));
    rows
}
