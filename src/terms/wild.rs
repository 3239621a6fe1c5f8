//! Values so far from the rest of their column that they may be codes for a missing cell, such as 99999.

use super::{Dataset, Values};
use crate::kernel::extent;
use crate::message::text::{counted, number_text, shortened};
use crate::message::{Notice, NoticeKind, Setting, sentence};
use crate::table::Table;

/// A wild value is over this many times as far from the median as any other. Ordinary skewed columns stay well under.
const RATIO: f64 = 20.0;
/// Columns that get a note of their own. A wide table of rare counts may have hundreds.
const MOST_NOTES: usize = 12;

/// Notes on wild values, each given as `(column, value, row)`.
pub(super) fn notices(table: &Table, found: Vec<(&str, f64, usize)>) -> Vec<Notice> {
    let mut found = found.into_iter();
    let notice = |(name, value, row): (&str, f64, usize)| {
        let text = number_text(value);
        let what = format!(
            "{}: in column `{}`, {text} is over {RATIO} times as far from the median as any other value",
            table.place(row),
            shortened(name, 60)
        );
        let marker = Setting::NaIn(name.to_owned(), text);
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
pub(crate) fn wild_value(values: &[f64], [least, greatest]: [f64; 2]) -> Option<f64> {
    // The others lie within 2 / RATIO of the range from the far end, which most columns refute in their first rows.
    let reach = 2.0 / RATIO * (greatest - least);
    let stands_apart =
        |value: f64, far_end: f64| !values.iter().any(|&other| other != value && (other - far_end).abs() > reach);
    let (value, far_end) =
        [(greatest, least), (least, greatest)].into_iter().find(|&(value, far_end)| stands_apart(value, far_end))?;
    let has_three_values = values.iter().any(|&other| other != value && other != far_end && !other.is_nan());
    if !has_three_values {
        return None;
    }
    let median = median(values);
    let others = values.iter().filter(|&&other| other != value);
    let next_distance = others.map(|other| (other - median).abs()).fold(0.0, f64::max);
    ((value - median).abs() > RATIO * next_distance).then_some(value)
}

fn median(values: &[f64]) -> f64 {
    let mut filled: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let count = filled.len();
    let (below, &mut upper, _) = filled.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { upper.midpoint(below.iter().copied().fold(f64::NEG_INFINITY, f64::max)) }
}

impl Dataset {
    /// Each column that it has noted a wild value in, with the value as text and the number of rows that have it.
    pub fn wild_values(&self) -> Vec<(String, String, usize)> {
        let noted = self.notices.iter().filter(|notice| notice.kind == NoticeKind::WildValue);
        let of_column = |name: &String| {
            let Values::Numbers(numbers) = &self.values[self.outline.find_variable(name)?] else { return None };
            let values = self.rows.of(&numbers.values);
            let wild = wild_value(&values, extent(&values))?;
            Some((name.clone(), number_text(wild), values.iter().filter(|&&value| value == wild).count()))
        };
        noted.flat_map(|notice| &notice.names).filter_map(of_column).collect()
    }
}
