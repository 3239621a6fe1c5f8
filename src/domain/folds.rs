//! Stratified folds and validation splits.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::domain::Targets;
use crate::message::{Error, Result};

/// The fold of rows that are never held out, since their class would then be missing from training.
pub(crate) const ALWAYS_TRAINED: u32 = u32::MAX;

/// The rows of each class, shuffled. A row of successes and failures goes with its successes.
pub(crate) fn stratify(targets: &Targets<f64>, rows: usize, classes: usize, seed: u64) -> Vec<Vec<u32>> {
    let (mut strata, mut random) = (vec![Vec::new(); classes], Xoshiro256PlusPlus::seed_from_u64(seed));
    (0..rows).for_each(|row| strata[targets.parts(row).last().map_or(0, |(class, _)| class)].push(row as u32));
    strata.iter_mut().for_each(|stratum| stratum.shuffle(&mut random));
    strata
}

pub(crate) fn shuffled(count: usize, seed: u64) -> Vec<u32> {
    let mut order: Vec<u32> = (0..count as u32).collect();
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    order
}

pub(crate) struct Folds {
    pub of_row: Vec<u32>,
    /// The folds that have rows.
    pub used: Vec<u32>,
    /// Classes whose rows are [`ALWAYS_TRAINED`].
    pub untested: Vec<usize>,
    /// Other classes that some fold has no row of.
    pub thin: Vec<usize>,
}

impl Folds {
    /// `count` folds with the classes spread evenly. `groups` numbers the rows that must stay together, from 0.
    pub fn new(
        targets: &Targets<f64>,
        rows: usize,
        classes: usize,
        groups: Option<&(Vec<u32>, usize)>,
        count: usize,
        seed: u64,
    ) -> Result<Self> {
        let (strata, count) = (stratify(targets, rows, classes, seed), count.min(rows));
        let mut of_row = vec![0; rows];
        match groups {
            Some((groups, total)) => {
                let of_group = deal_groups(&strata, groups, *total, count, seed);
                of_row.iter_mut().zip(groups).for_each(|(fold, &group)| *fold = of_group[group as usize]);
            }
            None => strata
                .iter()
                .flatten()
                .enumerate()
                .for_each(|(turn, &row)| of_row[row as usize] = (turn % count) as u32),
        }
        let folds_of = |rows: &mut dyn Iterator<Item = usize>, of_row: &[u32]| {
            let mut seen = vec![false; count];
            rows.filter(|&row| of_row[row] != ALWAYS_TRAINED).for_each(|row| seen[of_row[row] as usize] = true);
            (0..count as u32).filter(|&fold| seen[fold as usize]).collect::<Vec<u32>>()
        };
        let spread: Vec<usize> = strata
            .iter()
            .map(|stratum| folds_of(&mut stratum.iter().map(|&row| row as usize), &of_row).len())
            .collect();
        let untested: Vec<usize> = (0..classes).filter(|&class| spread[class] == 1).collect();
        let group_of = |row: usize| groups.map_or(row as u32, |(groups, _)| groups[row]);
        let pinned: foldhash::HashSet<u32> =
            untested.iter().flat_map(|&class| &strata[class]).map(|&row| group_of(row as usize)).collect();
        (0..rows).filter(|&row| pinned.contains(&group_of(row))).for_each(|row| of_row[row] = ALWAYS_TRAINED);
        let used = folds_of(&mut (0..rows), &of_row);
        if used.is_empty() {
            return Err(Error::data(
                "there are too few rows or groups to hold any out and still train on every class",
                "cross-validation needs each class in at least two rows or groups",
            ));
        }
        let thin = (0..classes).filter(|&class| (2..used.len()).contains(&spread[class])).collect();
        Ok(Self { of_row, used, untested, thin })
    }

    /// The rows that a fold holds out, or those that it trains on.
    pub fn rows(&self, fold: u32, held_out: bool) -> Vec<u32> {
        (0..self.of_row.len() as u32).filter(|&row| (self.of_row[row as usize] == fold) == held_out).collect()
    }
}

/// Gives each group, largest first, to the fold that has the least of its classes so far.
fn deal_groups(strata: &[Vec<u32>], groups: &[u32], total: usize, count: usize, seed: u64) -> Vec<u32> {
    let mut members = vec![Vec::new(); total];
    for (class, stratum) in strata.iter().enumerate() {
        stratum.iter().for_each(|&row| members[groups[row as usize] as usize].push(class));
    }
    let mut order: Vec<usize> = shuffled(total, seed).into_iter().map(|group| group as usize).collect();
    order.sort_by_key(|&group| std::cmp::Reverse(members[group].len()));
    let (mut shares, mut sizes, mut of_group) = (vec![vec![0.0; strata.len()]; count], vec![0; count], vec![0; total]);
    for group in order {
        let crowding = |fold: usize| {
            members[group].iter().map(|&class| shares[fold][class] / strata[class].len() as f64).sum::<f64>()
        };
        let fold =
            (0..count).min_by(|&a, &b| crowding(a).total_cmp(&crowding(b)).then(sizes[a].cmp(&sizes[b]))).unwrap_or(0);
        members[group].iter().for_each(|&class| shares[fold][class] += 1.0 / strata[class].len() as f64);
        (sizes[fold], of_group[group]) = (sizes[fold] + members[group].len(), fold as u32);
    }
    of_group
}
