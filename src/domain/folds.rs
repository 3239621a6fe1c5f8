//! Stratified folds of any sizes: for cross-validation, for early stopping and for splitting a table.

use std::hash::Hash;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::Targets;

/// The fold of rows that are never held out, since their class would then be missing from training.
pub(crate) const ALWAYS_TRAINED: u32 = u32::MAX;

/// Rows that are related, numbered from 0 in order of first appearance.
#[derive(Clone, Debug)]
pub(crate) struct Groups {
    pub of_row: Vec<u32>,
    pub count: usize,
}

impl Groups {
    /// Rows with equal keys are in one group.
    pub fn new<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Self {
        let mut numbers = foldhash::HashMap::default();
        let number = |key: K| {
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        Self { of_row: keys.into_iter().map(number).collect(), count: numbers.len() }
    }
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
    /// Folds in proportion to `sizes`, each with its part of every class and with whole groups.
    pub fn new(targets: &Targets<f64>, classes: usize, groups: Option<&Groups>, sizes: &[f64], seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        // A row of successes and failures goes with its successes.
        let mut strata = vec![Vec::new(); classes];
        (0..targets.rows()).for_each(|row| strata[targets.parts(row).last().map_or(0, |(class, _)| class)].push(row));
        strata.iter_mut().for_each(|stratum| stratum.shuffle(&mut random));
        let mut of_row = match groups {
            Some(groups) => deal_groups(&strata, groups, sizes, seed),
            None => deal_rows(&strata, sizes),
        };

        let folds_of_class: Vec<usize> =
            strata.iter().map(|rows| occupied(rows.iter().map(|&row| of_row[row]), sizes.len()).len()).collect();
        let untested: Vec<usize> = (0..classes).filter(|&class| folds_of_class[class] == 1).collect();
        let group_of = |row: usize| groups.map_or(row as u32, |groups| groups.of_row[row]);
        let pinned: foldhash::HashSet<u32> =
            untested.iter().flat_map(|&class| &strata[class]).map(|&row| group_of(row)).collect();
        for row in (0..of_row.len()).filter(|&row| pinned.contains(&group_of(row))) {
            of_row[row] = ALWAYS_TRAINED;
        }
        let used = occupied(of_row.iter().copied(), sizes.len());
        let thin = (0..classes).filter(|&class| (2..used.len()).contains(&folds_of_class[class])).collect();
        Self { of_row, used, untested, thin }
    }

    /// The rows that a fold holds out, or those that it trains on.
    pub fn rows(&self, fold: u32, held_out: bool) -> Vec<u32> {
        (0..self.of_row.len() as u32).filter(|&row| (self.of_row[row as usize] == fold) == held_out).collect()
    }
}

/// Those of `count` folds that occur, in order.
fn occupied(folds: impl Iterator<Item = u32>, count: usize) -> Vec<u32> {
    let mut occurs = vec![false; count];
    folds.filter(|&fold| fold != ALWAYS_TRAINED).for_each(|fold| occurs[fold as usize] = true);
    (0..count as u32).filter(|&fold| occurs[fold as usize]).collect()
}

/// Sainte-Laguë's rule: each row in turn goes to the fold that is furthest behind its share.
fn deal_rows(strata: &[Vec<usize>], sizes: &[f64]) -> Vec<u32> {
    // Positive floats are in the order of their bits.
    let turn =
        |fold: usize, dealt: usize| std::cmp::Reverse((((dealt as f64 + 0.5) / sizes[fold]).to_bits(), fold, dealt));
    let mut queue: std::collections::BinaryHeap<_> = (0..sizes.len()).map(|fold| turn(fold, 0)).collect();
    let mut of_row = vec![0; strata.iter().map(Vec::len).sum()];
    for &row in strata.iter().flatten() {
        let Some(mut first) = queue.peek_mut() else { break };
        let (_, fold, dealt) = first.0;
        (of_row[row], *first) = (fold as u32, turn(fold, dealt + 1));
    }
    of_row
}

/// Gives each group, largest first, to the fold that has the least of its classes so far, for its size.
fn deal_groups(strata: &[Vec<usize>], groups: &Groups, sizes: &[f64], seed: u64) -> Vec<u32> {
    let mut members = vec![Vec::new(); groups.count];
    for (class, stratum) in strata.iter().enumerate() {
        stratum.iter().for_each(|&row| members[groups.of_row[row] as usize].push(class));
    }
    let mut order: Vec<usize> = (0..groups.count).collect();
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    order.sort_by_key(|&group| std::cmp::Reverse(members[group].len()));

    // The share of each class that each fold has.
    let mut filled = vec![vec![0.0; strata.len()]; sizes.len()];
    let (mut rows, mut of_group) = (vec![0; sizes.len()], vec![0; groups.count]);
    for group in order {
        let share = |class: usize| 1.0 / strata[class].len() as f64;
        let crowding = |fold: usize| {
            members[group].iter().map(|&class| filled[fold][class] * share(class)).sum::<f64>() / sizes[fold]
        };
        let emptiest =
            (0..sizes.len()).min_by(|&a, &b| crowding(a).total_cmp(&crowding(b)).then(rows[a].cmp(&rows[b])));
        let fold = emptiest.unwrap_or(0);
        members[group].iter().for_each(|&class| filled[fold][class] += share(class));
        rows[fold] += members[group].len();
        of_group[group] = fold as u32;
    }
    groups.of_row.iter().map(|&group| of_group[group as usize]).collect()
}
