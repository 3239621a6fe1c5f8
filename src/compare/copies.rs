//! Rows that repeat more than chance explains. Split at random, a model would be scored on the rows that it learned.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use crate::domain::{Groups, Targets};
use crate::kernel::map_each;
use crate::message::text::{counted, grouped};
use crate::message::{Notice, NoticeKind};
use crate::table::MOST_LEVELS;
use crate::terms::{Dataset, RowCopies, Values};

/// Fewer repeats than this share of the cases cannot move a verdict.
const LEAST_SHARE: f64 = 0.01;
/// A cell is surprising if it has this many times the cases that independent columns would give it.
const SURPRISE: f64 = 20.0;
/// Copies agree in their class. Chance repeats disagree at least this share as often as rows that are drawn at random.
const LEAST_DISAGREEMENT: f64 = 0.2;
/// With fewer cells, a model could learn nothing about one that is held out whole.
const FEWEST_CELLS: usize = 25;

/// The rows that have the same inputs.
#[derive(Clone, Default)]
struct Cell {
    /// The table's row for one of them.
    row: usize,
    cases: f64,
    class: Option<usize>,
    is_mixed: bool,
}

/// Marks the dataset's copies, if it has them, and says so.
pub(super) fn mark(dataset: &mut Dataset, targets: &Targets<f64>) -> Option<Notice> {
    let (of_row, cells) = cells(dataset, targets);
    let total: f64 = cells.iter().map(|cell| cell.cases).sum();
    let repeated: Vec<&Cell> = cells.iter().filter(|cell| cell.cases > 1.0).collect();
    let repeats = total - cells.len() as f64;
    if repeats < LEAST_SHARE * total || cells.len() < FEWEST_CELLS {
        return None;
    }

    let priors = targets.priors(dataset.classes.len());
    let mixed_by_chance: f64 =
        repeated.iter().map(|cell| 1.0 - priors.iter().map(|prior| prior.powf(cell.cases)).sum::<f64>()).sum();
    if repeated.iter().filter(|cell| cell.is_mixed).count() as f64 > LEAST_DISAGREEMENT * mixed_by_chance {
        return None;
    }
    let mut expected = vec![total; repeated.len()];
    for values in &dataset.values {
        expected
            .iter_mut()
            .zip(frequencies(values, &cells, &repeated))
            .for_each(|(count, same)| *count *= same / total);
    }
    let surprising = repeated.iter().zip(expected).filter(|(cell, expected)| cell.cases > SURPRISE * expected);
    if surprising.map(|(cell, _)| cell.cases - 1.0).sum::<f64>() < repeats / 2.0 {
        return None;
    }

    let mut copies = vec![RowCopies::default(); dataset.table.rows()];
    for (row, cell) in dataset.rows.iter().zip(of_row) {
        copies[row] = RowCopies { cell, cases: cells[cell as usize].cases };
    }
    dataset.response.copies = Some(Arc::new(copies));
    let message = format!(
        "rows repeat more than chance explains: {} are copies of {}; copies stay in one fold and count once in the search",
        grouped(total as usize),
        counted(cells.len(), "distinct row")
    );
    Some(Notice::new(NoticeKind::Copies, Vec::new(), message))
}

/// The cell of each of the dataset's rows, and the cells.
fn cells(dataset: &Dataset, targets: &Targets<f64>) -> (Vec<u32>, Vec<Cell>) {
    const BLOCK: usize = 4096;
    let rows = &dataset.rows;
    let hashes = map_each(rows.len().div_ceil(BLOCK), 20 * BLOCK * dataset.values.len(), |block| {
        let mut hashes = vec![0_u64; BLOCK.min(rows.len() - block * BLOCK)];
        for values in &dataset.values {
            for (hash, index) in hashes.iter_mut().zip(block * BLOCK..) {
                *hash = FixedState::default().hash_one((*hash, values.key(rows.index(index))));
            }
        }
        hashes
    });
    let Groups { of_row, count } = Groups::new(hashes.into_iter().flatten());
    let are_counts = dataset.response.weights_count_rows(rows);
    let mut cells = vec![Cell::default(); count];
    for (index, row) in rows.iter().enumerate() {
        let cell = &mut cells[of_row[index] as usize];
        cell.row = row;
        cell.cases += if are_counts { targets.weight(index) } else { 1.0 };
        targets.parts(index).for_each(|(class, _)| cell.is_mixed |= *cell.class.get_or_insert(class) != class);
    }
    (of_row, cells)
}

/// The cases that share each repeated cell's value. Of a measurement, the cell's own are no evidence that it is common.
fn frequencies(values: &Values, cells: &[Cell], repeated: &[&Cell]) -> Vec<f64> {
    let mut cases: HashMap<u64, f64> = repeated.iter().map(|cell| (values.key(cell.row), 0.0)).collect();
    let mut distinct = HashSet::default();
    for cell in cells {
        let key = values.key(cell.row);
        cases.entry(key).and_modify(|cases| *cases += cell.cases);
        if distinct.len() <= MOST_LEVELS {
            distinct.insert(key);
        }
    }
    let is_measured = !matches!(values, Values::Labels(_)) && distinct.len() > MOST_LEVELS;
    repeated.iter().map(|cell| cases[&values.key(cell.row)] - if is_measured { cell.cases } else { 0.0 }).collect()
}
