//! What a column holds, judged from its name and its cells.

use super::column::{Column, Word};
use super::number::{has_leading_zero, is_number, looks_numeric};
use super::rules::Rules;
use super::{Decimal, Table, Unread};

/// More distinct values than this are not the levels of an ordinary category.
pub(crate) const MOST_LEVELS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Numbers,
    /// Whole numbers, some with a leading zero.
    Codes,
    /// A few whole numbers, and an open end such as `3+`.
    OpenEnded,
    Category,
    Dates,
    FreeText,
}

/// A column's filled cells, sorted into numbers and words.
struct Census<'a> {
    column: &'a Column,
    /// Numbers that are kept as they were written.
    numeric: Vec<&'a Word>,
    words: Vec<&'a Word>,
    filled: usize,
}

fn cells<'a>(words: impl IntoIterator<Item = &'a &'a Word>) -> usize {
    words.into_iter().map(|word| word.count).sum()
}

impl<'a> Census<'a> {
    fn new(column: &'a Column, rules: &Rules, is_numeric: impl Fn(&str) -> bool) -> Self {
        let (numeric, words): (Vec<_>, Vec<_>) = column.filled_words(rules).partition(|word| is_numeric(&word.text));
        let stored = column.cells.len() - column.words.iter().map(|word| word.count).sum::<usize>();
        let filled = stored + cells(&numeric) + cells(&words);
        Self { column, numeric, words, filled }
    }

    fn stored(&self) -> impl Iterator<Item = f64> {
        self.column.cells.iter().copied().filter(|cell| !cell.is_nan())
    }

    /// How many distinct numbers there are, counted no further than `most`.
    fn distinct_numbers(&self, most: usize) -> usize {
        let mut seen = foldhash::HashSet::default();
        for number in self.stored() {
            if seen.insert(number.to_bits()) && seen.len() >= most {
                break;
            }
        }
        seen.len() + self.numeric.len()
    }

    fn holds_numbers(&self) -> bool {
        let word_cells = cells(&self.words);
        // However many infinities there are, they are to be refused rather than made levels.
        let are_infinities = || self.words.iter().all(|word| word.text.parse().is_ok_and(f64::is_infinite));
        let are_markers = || self.words.len() <= 2 && self.distinct_numbers(MOST_LEVELS + 1) > MOST_LEVELS;
        word_cells < self.filled && (2 * word_cells < self.filled || are_infinities() || are_markers())
    }

    fn are_dates(&self) -> bool {
        2 * cells(self.words.iter().filter(|word| is_date(&word.text))) > self.filled
    }

    fn is_free_text(&self) -> bool {
        self.words.len() > MOST_LEVELS && 2 * (self.words.len() + self.distinct_numbers(self.filled)) > self.filled
    }

    fn are_codes(&self) -> bool {
        self.numeric.iter().any(|word| has_leading_zero(&word.text))
            && self.numeric.iter().all(|word| word.text.bytes().all(|byte| byte.is_ascii_digit()))
            && self.stored().all(|cell| cell.fract() == 0.0)
    }

    fn is_open_ended(&self) -> bool {
        let ends: Option<Vec<OpenEnd>> = self.words.iter().map(|word| open_end(&word.text)).collect();
        let Some(ends) = ends.filter(|ends| !ends.is_empty()) else { return false };
        let written = self.numeric.iter().map(|word| Decimal::Point.parse(&word.text).unwrap_or(f64::NAN));
        let is_inside = |number: f64| {
            ends.iter().all(|end| match *end {
                OpenEnd::From(bound) => number <= bound,
                OpenEnd::UpTo(bound) => number >= bound,
            })
        };
        (1..=MOST_LEVELS).contains(&self.distinct_numbers(MOST_LEVELS + 1))
            && self.stored().chain(written).all(|number| number.fract() == 0.0 && is_inside(number))
    }
}

pub(crate) fn kind(column: &Column, rules: &Rules) -> Kind {
    if column.words.is_empty() && !column.cells.is_empty() {
        return Kind::Numbers;
    }
    let census = Census::new(column, rules, |text| looks_numeric(text) && !column.marks.rule_out(text));
    if census.are_dates() {
        Kind::Dates
    } else if census.is_free_text() {
        Kind::FreeText
    } else if census.is_open_ended() {
        Kind::OpenEnded
    } else if !census.holds_numbers() {
        Kind::Category
    } else if census.are_codes() {
        Kind::Codes
    } else {
        Kind::Numbers
    }
}

/// Whether a column that is read as labels holds numbers, so that `.` is a missing cell.
pub(crate) fn is_numbered(column: &Column, rules: &Rules) -> bool {
    let census = Census::new(column, rules, is_number);
    census.holds_numbers() || census.is_open_ended()
}

/// The first word among a target's numbers. Labels from memory are classes, whatever they look like.
pub(crate) fn stray_class<'a>(column: &'a Column, rules: &Rules) -> Option<&'a Word> {
    let census = Census::new(column, rules, is_number);
    let first = *census.words.first()?;
    (!column.is_literal && census.holds_numbers() && !census.is_open_ended()).then_some(first)
}

/// Whether the names of a file's columns are like the cells below them.
pub(crate) fn header_looks_like_data(table: &Table) -> bool {
    let columns = table.columns();
    let rules = Rules::default();
    // pandas numbers the columns of an array from 0.
    let are_counted = columns.len() > 2 && columns.iter().enumerate().all(|(index, it)| it.name == index.to_string());
    if !table.origin().has_header || are_counted {
        return false;
    }
    let is_named = |column: &Column| {
        let is_cell = looks_numeric(&column.name) || rules.is_missing_number("", &column.name);
        !is_cell && !column.name.starts_with("Unnamed: ")
    };
    let names_numbers = |column: &Column| is_named(column) && kind(column, &rules) == Kind::Numbers;
    let recurs = |column: &&Column| column.words_in_use().any(|word| word.text == column.name);
    if columns.iter().any(names_numbers) {
        return false;
    }
    columns.iter().any(|column| looks_numeric(&column.name))
        || 2 * columns.iter().filter(recurs).count() > columns.len()
}

enum OpenEnd {
    From(f64),
    UpTo(f64),
}

/// `3+`, `>3`, `≥3` and `3 or more`, or the same downwards.
fn open_end(text: &str) -> Option<OpenEnd> {
    let text = text.to_lowercase();
    let bound = |prefixes: &[&str], suffixes: &[&str]| {
        let after = prefixes.iter().filter_map(|prefix| text.strip_prefix(prefix));
        let before = suffixes.iter().filter_map(|suffix| text.strip_suffix(suffix));
        after.chain(before).find_map(|number| number.trim().parse::<i32>().ok()).map(f64::from)
    };
    let from = bound(&[">", ">=", "≥", "over", "more than"], &["+", "or more", "or over", "and over"]);
    let up_to = bound(&["<", "<=", "≤", "under", "less than"], &["or less", "or fewer", "and under"]);
    from.map(OpenEnd::From).or(up_to.map(OpenEnd::UpTo))
}

/// Why a column is not a feature unless it is asked for.
pub(crate) fn why_not_a_feature(table: &Table, column: &Column, kind: Kind, rules: &Rules) -> Option<&'static str> {
    let all_differ = || {
        let labels = column.labels(table, rules);
        let mut seen = vec![false; labels.spellings.len()];
        let mut present =
            labels.codes.iter().map(|&code| code as usize).filter(|&code| labels.spellings[code].is_some());
        present.all(|code| !std::mem::replace(&mut seen[code], true))
    };
    match kind {
        _ if column.unread == Some(Unread::Nested) => Some("nested or binary values"),
        _ if column.name.starts_with("__index_level_") => Some("row names"),
        _ if column.name.starts_with("Unnamed: ") => Some("row names or unnamed cells"),
        _ if ["rownames", "row.names"].iter().any(|name| name.eq_ignore_ascii_case(&column.name)) => Some("row names"),
        _ if ends_in_id(&column.name) && column.unread.is_none() && all_differ() => Some("identifiers"),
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

/// `2024-03-01`, `1/3/24`, `1.3.2024`, `1 Mar 2024`, `March 1, 2024`, `01mar2024` and `2024-03`, and any time after.
fn is_date(text: &str) -> bool {
    #[rustfmt::skip]
    const MONTHS: [&str; 12] = [
        "january", "february", "march", "april", "may", "june",
        "july", "august", "september", "october", "november", "december",
    ];
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let is_number = |part: &str, digits: usize, top: u32| {
        part.len() <= digits && part.parse::<u32>().is_ok_and(|number| (1..=top).contains(&number))
    };
    let is_name = |part: &str| {
        let starts = |month: &str| month.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
        part.len() >= 3 && MONTHS.into_iter().any(starts)
    };
    let is_month = |part: &str| is_number(part, 2, 12) || is_name(part);
    let is_day = |part: &str| is_number(part.split('T').next().unwrap_or(part), 2, 31);
    let is_year = |part: &str| matches!(part.len(), 2 | 4) && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    // Stata and SAS write no separators, and SAS a colon before the time.
    let first = text.split([' ', ':']).next().unwrap_or(text);
    if let (Some(start), Some(last)) = (first.find(char::is_alphabetic), first.rfind(|c: char| c.is_ascii_alphabetic()))
        && start <= last
        && is_day(&first[..start])
        && is_name(&first[start..=last])
        && is_year(&first[last + 1..])
    {
        return true;
    }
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
