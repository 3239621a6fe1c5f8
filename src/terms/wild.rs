//! Values so far from the rest of their column that they may be codes for a missing cell, such as 99999.

use crate::domain::RowSelection;
use crate::kernel::{Cells, Moments};
use crate::message::text::{counted, number_text, shortened};
use crate::message::{Notice, NoticeKind, Setting, sentence};
use crate::table::Table;

/// A wild value is over this many times as far from the median as any other. Ordinary skewed columns stay well under.
const RATIO: f64 = 20.0;
/// Columns that get a note of their own. A wide table of rare counts may have hundreds.
const MOST_NOTES: usize = 12;

#[derive(Clone, Debug)]
pub(crate) struct WildValue {
    pub text: String,
    first_row: usize,
    /// How many rows have it.
    pub count: usize,
}

/// Notes on the wild values of these columns.
pub(super) fn notices(table: &Table, found: &[(String, WildValue)]) -> Vec<Notice> {
    let mut found = found.iter();
    let notice = |(name, WildValue { text, first_row, .. }): &(String, WildValue)| {
        let what = format!(
            "{}: in column `{}`, {text} is over {RATIO} times as far from the median as any other value",
            table.place(*first_row),
            shortened(name, 60)
        );
        let marker = Setting::NaIn(name.to_owned(), text.clone());
        Notice::new(
            NoticeKind::WildValue,
            vec![name.to_owned()],
            sentence![what, "; if it means missing, use ", marker],
        )
    };
    let mut notices: Vec<Notice> = found.by_ref().take(MOST_NOTES).map(notice).collect();
    let others: Vec<String> = found.map(|(name, ..)| name.to_owned()).collect();
    if !others.is_empty() {
        let message = format!("there is such a value in {} too", counted(others.len(), "other column"));
        notices.push(Notice::new(NoticeKind::WildValue, others, message));
    }
    notices
}

/// The least or the greatest value, if it is wild. NaN is a missing cell.
pub(super) fn wild_value(cells: &Cells, rows: &RowSelection, moments: &Moments) -> Option<WildValue> {
    let [least, greatest] = moments.range().filter(|_| moments.has_three_values)?;
    // The others lie within 2 / RATIO of the range from the far end, which most columns refute in their first rows.
    let reach = 2.0 / RATIO * (greatest - least);
    let stands_apart =
        |value: f64, far_end: f64| !cells.any(rows, |other| other != value && (other - far_end).abs() > reach);
    let (value, far_end) =
        [(greatest, least), (least, greatest)].into_iter().find(|&(value, far_end)| stands_apart(value, far_end))?;
    let values = cells.pick(rows);
    if !values.iter().any(|&other| other != value && other != far_end && !other.is_nan()) {
        return None;
    }
    let median = median(&values);
    let others = values.iter().filter(|&&other| other != value);
    let next_distance = others.map(|other| (other - median).abs()).fold(0.0, f64::max);
    let first_row = rows.index(values.iter().position(|&other| other == value)?);
    let count = values.iter().filter(|&&other| other == value).count();
    ((value - median).abs() > RATIO * next_distance).then(|| WildValue { text: number_text(value), first_row, count })
}

fn median(values: &[f64]) -> f64 {
    let mut filled: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let count = filled.len();
    let (below, &mut upper, _) = filled.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { upper.midpoint(below.iter().copied().fold(f64::NEG_INFINITY, f64::max)) }
}
