//! Columns that alone all but determine the target, as one that was recorded after it would.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::domain::Targets;
use crate::kernel::map_each;
use crate::message::text::named;
use crate::message::{Notice, NoticeKind, Setting, sentence};
use crate::terms::{Dataset, Values};

/// Rows enough to tell, shared among the classes.
const ROWS: usize = 2000;
/// In a leak, neighbours differ in their class under this share as often as they would by chance.
const MOST_CHANGES: f64 = 0.1;
/// Fewer changes by chance than this could all be absent by luck.
const FEWEST_BY_CHANCE: f64 = 12.0;

/// The runs test: sorted by such a column, the rows seldom change their class.
pub(super) fn notice(dataset: &Dataset, targets: &Targets<f64>, seed: u64) -> Option<Notice> {
    let (rows, counts) = sample(dataset, targets, seed);
    let chance = 1.0 - counts.iter().map(|&count| (count as f64 / rows.len() as f64).powi(2)).sum::<f64>();
    let is_leak = |variable: usize| {
        let values = &dataset.values[variable];
        let mut sorted: Vec<(f64, usize)> = match values {
            Values::Numbers(numbers) => rows.iter().map(|&(row, class)| (numbers.values[row], class)).collect(),
            Values::Labels(labels) => rows.iter().map(|&(row, class)| (labels.codes[row].into(), class)).collect(),
            Values::Sparse(..) => return false,
        };
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Levels have no order, so only rows of one level are neighbours.
        let is_ordered = matches!(values, Values::Numbers(_));
        let neighbours: Vec<_> = sorted.windows(2).filter(|pair| is_ordered || pair[0].0 == pair[1].0).collect();
        let changes = neighbours.iter().filter(|pair| pair[0].1 != pair[1].1).count();
        let by_chance = chance * neighbours.len() as f64;
        2 * neighbours.len() > rows.len()
            && by_chance >= FEWEST_BY_CHANCE
            && (changes as f64) < MOST_CHANGES * by_chance
    };
    let leaks = map_each(dataset.values.len(), 200 * rows.len(), is_leak).into_iter().enumerate();
    let names: Vec<String> =
        leaks.filter(|&(_, is_leak)| is_leak).map(|(variable, _)| dataset.name_of(variable).to_owned()).collect();
    let ignore = Setting::Ignore(Some(names.first()?.clone()));
    let subject = if names.len() == 1 { named(&names) } else { format!("each of {}", named(&names)) };
    let what = format!("{subject} alone all but determines `{}`", dataset.settings.roles.target);
    let message =
        sentence![what, "; if a column is not known when a prediction is needed, leave it out, as with ", ignore];
    Some(Notice::new(NoticeKind::Leak, names, message))
}

/// `(row, class)` in random order, without copies, and the number of each class.
fn sample(dataset: &Dataset, targets: &Targets<f64>, seed: u64) -> (Vec<(usize, usize)>, Vec<usize>) {
    let mut order: Vec<usize> = (0..targets.rows()).collect();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    order.shuffle(&mut random);
    let (mut rows, mut counts) = (Vec::new(), vec![0; dataset.classes.len()]);
    let most = (ROWS / counts.len()).max(50);
    let mut seen = foldhash::HashSet::default();
    for index in order {
        let row = dataset.rows.index(index);
        let is_new = dataset.response.copies.as_ref().is_none_or(|copies| seen.insert(copies[row].cell));
        if let Some((class, _)) = targets.parts(index).next()
            && is_new
            && counts[class] < most
        {
            rows.push((row, class));
            counts[class] += 1;
        }
    }
    // A class that filled up early would otherwise come first among equal values.
    rows.shuffle(&mut random);
    (rows, counts)
}
