//! Folds in the order of time, so that a model is scored only on rows that came after those it learned from.

use crate::domain::{ALWAYS_TRAINED, Targets};
use crate::message::text::{counted, shortened};
use crate::message::{Error, Notice, NoticeKind, Result};
use crate::table::{Spelling, is_number};
use crate::terms::Dataset;

/// The time of each of the table's rows. NaN for one that has none.
pub(super) fn read(dataset: &Dataset, column: &str, notices: &mut Vec<Notice>) -> Result<Vec<f64>> {
    let (table, column) = (&dataset.table, dataset.table.column(column)?);
    let (labels, name) = (column.labels(table, &dataset.settings.rules), &column.name);
    let timed = dataset.rows.filter(|row| labels.get(row).is_some());
    let has_dates = labels.spellings.iter().flatten().any(|spelling| !is_number(&spelling.text));
    let time = |Spelling { text, number, .. }: &Spelling| {
        if has_dates { seconds(text) } else { number.or_else(|| text.parse().ok()).filter(|time| time.is_finite()) }
    };
    let times: Vec<Option<f64>> = labels.spellings.iter().map(|spelling| spelling.as_ref().and_then(time)).collect();
    let time_of = |row: usize| times[labels.codes[row] as usize];

    // A word among numbers makes them all unreadable, and is the one to name.
    let unread =
        timed.iter().filter(|&row| time_of(row).is_none()).filter_map(|row| Some((row, &labels.get(row)?.text)));
    if let Some((row, text)) = unread.min_by_key(|(_, text)| is_number(text)) {
        let message = format!("column `{name}` orders the rows in time, but this cell is \"{}\"", shortened(text, 60));
        let help = if cfg!(feature = "dates") {
            "give all its cells as numbers, or all as ISO dates such as 2024-03-01 or 2024-03-01T14:30"
        } else {
            "give its cells as numbers or, for ISO dates, add \"dates\" to logitnet's features in Cargo.toml"
        };
        return Err(Error::data(message, help).at(table.place(row)).in_column(name).with_value(text));
    }
    let dropped = dataset.rows.len() - timed.len();
    if dropped > 0 {
        let message = format!("left out of the folds for having no time in `{name}`: {}", counted(dropped, "row"));
        notices.push(Notice::new(NoticeKind::RowsDropped, vec![name.clone()], message));
    }
    Ok((0..table.rows()).map(|row| time_of(row).unwrap_or(f64::NAN)).collect())
}

/// Gives each copy the time of the first, so that they share a fold.
pub(super) fn backdate_copies(dataset: &Dataset, times: &mut [f64]) {
    let Some(copies) = &dataset.response.copies else { return };
    let mut earliest = vec![f64::NAN; dataset.rows.len()];
    let cell = |row: usize| copies[row].cell as usize;
    dataset.rows.iter().for_each(|row| earliest[cell(row)] = times[row].min(earliest[cell(row)]));
    dataset.rows.iter().for_each(|row| times[row] = earliest[cell(row)]);
}

/// Since 1970. A month stands for its first day, and a time without an offset is in UTC.
#[cfg(feature = "dates")]
fn seconds(text: &str) -> Option<f64> {
    use jiff::{fmt::temporal::Pieces, tz::Offset};

    let day = if text.len() == "2024-03".len() { format!("{text}-01") } else { text.to_owned() };
    let pieces = Pieces::parse(&day).ok()?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok()?.as_duration().as_secs_f64())
}

#[cfg(not(feature = "dates"))]
fn seconds(_: &str) -> Option<f64> {
    None
}

/// The rows are cut into one more run than there are folds, between different times. The first run is only trained on,
/// and so is any other that has not every class before it.
pub(super) fn folds(
    times: &[f64],
    targets: &Targets<f64>,
    classes: &[String],
    count: usize,
    notices: &mut Vec<Notice>,
) -> Result<Vec<u32>> {
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let mut of_row = vec![ALWAYS_TRAINED; times.len()];
    let mut is_seen = vec![false; classes.len()];
    let (mut before, mut run, mut folds) = (0, 0, 0_u32);
    let mut late_class = None;
    for tied in order.chunk_by(|&a, &b| times[a] == times[b]) {
        let middle = (before + tied.len() / 2) * (count + 1) / times.len();
        if middle > run {
            let unseen = is_seen.iter().position(|&is_seen| !is_seen);
            late_class = unseen.filter(|_| before > 0).or(late_class);
            (run, folds) = (middle, folds + u32::from(unseen.is_none()));
        }
        for &row in tied {
            of_row[row] = folds.checked_sub(1).unwrap_or(ALWAYS_TRAINED);
            targets.parts(row).for_each(|(class, _)| is_seen[class] = true);
        }
        before += tied.len();
    }
    let late = late_class.map(|class| format!("the class `{}` appears only late", shortened(&classes[class], 60)));
    match (folds, late) {
        (0, None) => Err(Error::data("no row comes clearly later than the others", "check that the times differ")),
        (0, Some(late)) => Err(Error::data(
            format!("{late}, so no model of the past can score a fold"),
            "merge it with another, or remove it",
        )),
        (_, late) => {
            let notice =
                |late| Notice::new(NoticeKind::Folds, Vec::new(), format!("{late}, so only later folds are scored"));
            notices.extend(late.map(notice));
            Ok(of_row)
        }
    }
}
