//! Rows that repeat more than chance explains. Split at random, a model would be scored on the rows that it learned.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::domain::{Groups, Targets};
use crate::kernel::map_each;
use crate::message::text::{counted, grouped};
use crate::message::{Notice, NoticeKind};
use crate::table::MOST_LEVELS;
use crate::terms::{Dataset, RowCopies, Values};

/// Fewer unexplained repeats than this share of the cases cannot move a verdict.
const LEAST_SHARE: f64 = 0.01;
/// Correlated columns repeat a little more than independent ones. Copies add at least this share to the repeats, or take
/// it from the distinct rows.
const LEAST_EXCESS: f64 = 0.5;
/// Copies agree in their class. Chance repeats disagree at least this share as often as rows that are drawn at random.
const LEAST_DISAGREEMENT: f64 = 0.25;
/// Rows that disagree belong together all the same, if they repeat several measurements this many times too often.
const BEYOND_DOUBT: f64 = 20.0;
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

/// Marks the dataset's copies, if it has them, and says so. Over time, the same inputs with another class are news.
pub(super) fn mark(dataset: &mut Dataset, targets: &Targets<f64>, is_timed: bool) -> Option<Notice> {
    let (of_row, cells) = cells(dataset, targets);
    let total: f64 = cells.iter().map(|cell| cell.cases).sum();
    let repeats = total - cells.len() as f64;
    if repeats < LEAST_SHARE * total || cells.len() < FEWEST_CELLS {
        return None;
    }
    let (by_chance, measurements) = chance_repeats(&dataset.values, &cells, total);
    let is_excess = repeats - by_chance >= (LEAST_EXCESS * by_chance.min(total - by_chance)).max(LEAST_SHARE * total);
    let is_beyond_doubt = !is_timed && measurements > 1 && repeats > BEYOND_DOUBT * by_chance;
    let are_copies = is_excess && agree(&cells, &targets.priors(dataset.classes.len()));
    if !(are_copies || is_beyond_doubt) {
        return None;
    }

    let mut copies = vec![RowCopies::default(); dataset.table.rows()];
    for (row, cell) in dataset.rows.iter().zip(of_row) {
        copies[row] = RowCopies { cell, cases: if are_copies { cells[cell as usize].cases } else { 1.0 } };
    }
    dataset.response.copies = Some(Arc::new(copies));
    let message = format!(
        "rows repeat more than chance explains ({} cases in {}), so no model is scored on a copy of a row that it \
         trained on",
        grouped(total as usize),
        counted(cells.len(), "distinct row")
    );
    Some(Notice::new(NoticeKind::Copies, Vec::new(), message))
}

/// Whether the cases of a cell have one class far more often than chance would give them.
fn agree(cells: &[Cell], priors: &[f64]) -> bool {
    let repeated = cells.iter().filter(|cell| cell.cases > 1.0);
    let chance_of_mixing = |cell: &Cell| 1.0 - priors.iter().map(|&prior| libm::pow(prior, cell.cases)).sum::<f64>();
    let by_chance: f64 = repeated.clone().map(chance_of_mixing).sum();
    repeated.filter(|cell| cell.is_mixed).count() as f64 <= LEAST_DISAGREEMENT * by_chance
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

/// The repeats that independent columns would give, and how many of the columns are measurements.
fn chance_repeats(columns: &[Values], cells: &[Cell], total: f64) -> (f64, usize) {
    let (mut means, mut measurements) = (vec![total; cells.len()], 0);
    for values in columns {
        let mut cases = HashMap::<u64, f64>::default();
        cells.iter().for_each(|cell| *cases.entry(values.key(cell.row)).or_default() += cell.cases);
        let is_measured = !matches!(values, Values::Labels(_)) && cases.len() > MOST_LEVELS;
        measurements += usize::from(is_measured);
        for (mean, cell) in means.iter_mut().zip(cells) {
            // Of a measurement, a cell's own cases are no evidence that its value is common.
            let own = if is_measured { cell.cases } else { 0.0 };
            *mean *= (cases[&values.key(cell.row)] - own) / total;
        }
    }
    // Of a Poisson number of cases, all but the first are repeats.
    let repeated_share = |mean: f64| if mean > 0.0 { 1.0 + libm::expm1(-mean) / mean } else { 0.0 };
    (cells.iter().zip(means).map(|(cell, mean)| cell.cases * repeated_share(mean)).sum(), measurements)
}
