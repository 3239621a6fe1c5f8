//! What a column holds, judged from its name and its cells.

use super::Table;
use super::column::{Column, Word};
use super::number::{has_leading_zero, looks_numeric};
use super::rules::Rules;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Numbers,
    /// Whole numbers, some with a leading zero.
    Codes,
    Category,
    Dates,
    FreeText,
}

pub(super) fn kind(column: &Column, rules: &Rules) -> Kind {
    let cells = |words: &[&Word]| words.iter().map(|word| word.count).sum::<usize>();
    let (missing, present): (Vec<_>, Vec<_>) =
        column.words_in_use().partition(|word| rules.is_missing(&column.name, &word.text));
    let filled = column.cells.len() - cells(&missing);
    let (numeric, words): (Vec<&Word>, Vec<_>) = present.into_iter().partition(|word| looks_numeric(&word.text));
    let numbers = || column.cells.iter().filter(|cell| !cell.is_nan());
    let distinct =
        || words.len() + numeric.len() + numbers().map(|cell| cell.to_bits()).collect::<foldhash::HashSet<_>>().len();

    if 2 * words.iter().filter(|word| is_date(&word.text)).map(|word| word.count).sum::<usize>() > filled {
        Kind::Dates
    } else if words.len() > 20 && 2 * distinct() > filled {
        Kind::FreeText
    } else if cells(&words) < filled
        && words.iter().all(|word| word.text.parse().is_ok_and(f64::is_infinite))
        && !words.is_empty()
    {
        // However many infinities there are, they are to be refused rather than made levels.
        Kind::Numbers
    } else if 2 * cells(&words) >= filled {
        Kind::Category
    } else if numeric.iter().any(|word| has_leading_zero(&word.text))
        && numeric.iter().all(|word| word.text.bytes().all(|byte| byte.is_ascii_digit()))
        && numbers().all(|cell| cell.fract() == 0.0)
    {
        Kind::Codes
    } else {
        Kind::Numbers
    }
}

/// Why a column is not a feature unless it is asked for.
pub(super) fn why_not_a_feature(table: &Table, column: &Column, kind: Kind, rules: &Rules) -> Option<&'static str> {
    let all_differ = || {
        let labels = column.labels(table, rules);
        let mut seen = vec![false; labels.spellings.len()];
        let mut present =
            labels.codes.iter().map(|&code| code as usize).filter(|&code| labels.spellings[code].is_some());
        present.all(|code| !std::mem::replace(&mut seen[code], true))
    };
    match kind {
        _ if column.name.starts_with("Unnamed: ") => Some("row names or unnamed cells"),
        _ if ends_in_id(&column.name) && all_differ() => Some("identifiers"),
        Kind::Dates => Some("dates"),
        Kind::FreeText => Some("free text"),
        _ => None,
    }
}

/// `ID`, `patient_id` and `PatientId`, but not `acid`.
fn ends_in_id(name: &str) -> bool {
    let mut letters = name.chars().rev();
    match (letters.next(), letters.next(), letters.next()) {
        (Some('d' | 'D'), Some(i @ ('i' | 'I')), before) => {
            before.is_none_or(|before| !before.is_alphabetic() || (before.is_lowercase() && i == 'I'))
        }
        _ => false,
    }
}

/// `2024-03-01`, `1/3/24`, `1.3.2024`, `1 Mar 2024`, `March 1, 2024` and `2024-03`, with or without a time after them.
fn is_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let is_number = |part: &str, digits: usize, top: u32| {
        part.len() <= digits && part.parse::<u32>().is_ok_and(|number| (1..=top).contains(&number))
    };
    let is_name = |part: &str| {
        part.len() >= 3
            && MONTHS.iter().any(|month| month.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part)))
    };
    let is_month = |part: &str| is_number(part, 2, 12) || is_name(part);
    let is_day = |part: &str| is_number(part.split('T').next().unwrap_or(part), 2, 31);
    let is_year = |part: &str| matches!(part.len(), 2 | 4) && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    match (parts.next(), parts.next(), parts.next()) {
        (Some(a), Some(b), Some(c)) => {
            (is_year(a) && is_month(b) && is_day(c))
                || (is_year(c) && ((is_day(a) && is_month(b)) || (is_month(a) && is_day(b))))
        }
        (Some(a), Some(b), None) => {
            (a.len() == 4 && is_year(a) && b.len() == 2 && is_month(b)) || (is_name(a) && is_year(b))
        }
        _ => false,
    }
}
