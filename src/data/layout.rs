//! The top of a delimited file: its delimiter, any titles, and its header.

use std::borrow::Cow;

use super::Reader;
use super::number::looks_numeric;
use super::records::{count_lines, field, is_line_end, next_line};
use super::rules::Rules;
use super::source::not_text;
use crate::limits;
use crate::message::text::counted;
use crate::message::{Error, Result};

/// Stands for the delimiter of a file that has one column. It never occurs in UTF-8.
const NO_DELIMITER: u8 = 0xff;
/// Records that are looked at.
const SAMPLE: usize = 200;

pub(super) struct Layout {
    pub delimiter: u8,
    /// Empty where the header has no name.
    pub names: Vec<String>,
    /// Where the rows start, in bytes and as a line number.
    pub start: usize,
    pub line: usize,
}

struct Record<'a> {
    cells: Vec<Cow<'a, [u8]>>,
    start: usize,
    end: usize,
}

impl Record<'_> {
    /// The number of cells up to the last filled one.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn numbers(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter_map(|cell| str::from_utf8(cell).ok()).filter(|cell| looks_numeric(cell))
    }

    fn has_numbers(&self) -> bool {
        self.numbers().next().is_some()
    }
}

/// The first records that are not blank.
fn sample(text: &[u8], mut at: usize, delimiter: u8) -> Vec<Record<'_>> {
    let (mut records, mut cells, mut start) = (Vec::new(), Vec::new(), at);
    while start < text.len() && records.len() < SAMPLE {
        let Ok((cell, end)) = field(text, at, delimiter) else { break };
        cells.push(cell);
        at = end + 1;
        if cells.len() > limits::COLUMNS.most {
            records.push(Record { cells, start, end });
            break;
        }
        if text.get(end).is_none_or(|&byte| is_line_end(byte)) {
            at = next_line(text, end).min(text.len());
            let record = Record { cells: std::mem::take(&mut cells), start, end: at };
            records.extend((record.reach() > 0).then_some(record));
            start = at;
        }
    }
    records
}

/// The commonest value, and how often it occurs. Ties go to the larger.
fn commonest(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())).max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// The candidate that cuts the most records into the same number of cells and, in a tie, that finds the most numbers.
fn find_delimiter(text: &[u8], start: usize, has_header: bool) -> u8 {
    let support = |delimiter: u8| {
        let records = sample(text, start, delimiter);
        let (width, agreeing) = commonest(records.iter().map(|record| record.cells.len()));
        let first = records.iter().position(|record| record.cells.len() > 1)?;
        // One column of decimal commas splits evenly too, but its header does not split.
        let is_one_number = || str::from_utf8(&text[records[first].start..records[first].end]).is_ok_and(looks_numeric);
        let splits_header = first == 0 || !has_header || !is_one_number();
        (splits_header && (width > 1 || (first == 0 && has_header))).then_some(if width > 1 { agreeing } else { 0 })
    };
    let numbers = |delimiter: u8| sample(text, start, delimiter).last().map_or(0, |record| record.numbers().count());
    // Of equals the last wins, and commas are the likeliest to be inside cells.
    let supported =
        [b',', b'|', b';', b'\t'].into_iter().filter_map(|delimiter| Some((delimiter, support(delimiter)?)));
    supported
        .max_by(|a, b| a.1.cmp(&b.1).then_with(|| numbers(a.0).cmp(&numbers(b.0))))
        .map_or(NO_DELIMITER, |(delimiter, _)| delimiter)
}

/// Which record is the header. Those above it are titles.
fn find_header(text: &[u8], records: &[Record]) -> usize {
    // Titles stop short of the rows' last column. Numbers where the header should be mean that there were none.
    let (reach, _) = commonest(records[1..].iter().map(Record::reach));
    let is_header = |&at: &usize| {
        !records[at].has_numbers() || records[..at].iter().all(|title| title.reach() == 1 || 2 * title.reach() < reach)
    };
    let first = records.iter().position(|record| record.reach() >= reach).filter(is_header).unwrap_or(0);

    // A title that holds the delimiter may be as wide as the rows. It is then told from a header, with a row of units
    // or of words below it, by being set apart from the line above the first numbers.
    let numbers = records.iter().position(|record| record.reach() >= reach && record.has_numbers());
    let Some(at) = numbers.filter(|&at| at > first + 1).map(|at| at - 1) else { return first };
    let (title, header, row) = (&records[at - 1], &records[at], &records[at + 1]);
    let is_prose = |record: &Record| text[record.start..record.end].windows(2).any(|pair| pair == b", ");
    let is_set_apart = title.cells.len() != header.cells.len()
        || (title.end < header.start && header.end == row.start)
        || text[title.start..].starts_with(b"# ")
        || (is_prose(title) && !is_prose(header));
    let names_every_number = header.cells.len() == row.cells.len()
        && header.cells.iter().zip(&row.cells).all(|(name, cell)| {
            !Rules::default().is_missing("", &String::from_utf8_lossy(name))
                || !str::from_utf8(cell).is_ok_and(looks_numeric)
        });
    // More than a few lines as wide as the rows are rows.
    if is_set_apart && names_every_number && at - first <= 10 { at } else { first }
}

impl Layout {
    /// `text` is whole records from the start of `file`.
    pub fn find(text: &[u8], file: &str, reader: &Reader) -> Result<Self> {
        let line_at = |at: usize| 1 + count_lines(&text[..at]);
        if let Some(at) = str::from_utf8(text).err().map(|error| error.valid_up_to()).or(memchr::memchr(0, text)) {
            return Err(not_text(file, line_at(at)));
        }
        let first_line = text.split(|&byte| is_line_end(byte)).next().unwrap_or_default();
        let (declared, start) = match *first_line.strip_prefix(b"\"").unwrap_or(first_line) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..] if delimiter.is_ascii() => {
                (Some(delimiter), next_line(text, first_line.len()).min(text.len()))
            }
            _ => (None, 0),
        };
        let delimiter =
            reader.delimiter_byte()?.or(declared).unwrap_or_else(|| find_delimiter(text, start, reader.header));
        let records = sample(text, start, delimiter);
        let Some(first) = records.first() else {
            return Err(Error::data(
                format!("{file} holds no table"),
                "check that the file is not empty, and that every quote is closed",
            ));
        };
        if records.iter().any(|record| record.cells.len() > limits::COLUMNS.most) {
            return Err(limits::COLUMNS.exceeded(file, "use the svmlight format for very wide data"));
        }
        if !reader.header {
            let names = Self::given_names(reader, first, file)?;
            return Ok(Self { delimiter, names, start: first.start, line: line_at(first.start) });
        }

        let at = find_header(text, &records);
        let (header, rows) = (&records[at], &records[at + 1..]);
        let mut names: Vec<String> =
            header.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
        // R's write.table gives the quoted row names no header at all.
        if !rows.is_empty() && rows.iter().all(|row| row.reach() == names.len() + 1 && text[row.start] == b'"') {
            names.insert(0, String::new());
        }
        let mut seen = foldhash::HashSet::default();
        if let Some(name) = names.iter().find(|&name| !name.is_empty() && !seen.insert(name)) {
            let message = format!("{file}, line {}: two columns are named `{name}`", line_at(header.start));
            let help = if header.has_numbers() {
                "if this row is data, pass --no-header or --columns LIST"
            } else {
                "rename one of them"
            };
            return Err(Error::data(message, help));
        }
        Ok(Self { delimiter, names, start: header.end, line: line_at(header.end) })
    }

    fn given_names(reader: &Reader, first: &Record, file: &str) -> Result<Vec<String>> {
        let Some(names) = &reader.names else {
            return Ok((1..=first.cells.len()).map(|number| format!("V{number}")).collect());
        };
        if !(first.reach()..=first.cells.len()).contains(&names.len()) {
            let message = format!(
                "--columns gives {}, but the first row of {file} has {}",
                counted(names.len(), "name"),
                counted(first.cells.len(), "cell")
            );
            return Err(Error::settings(message, "name every column, in order"));
        }
        let mut seen = foldhash::HashSet::default();
        match names.iter().find(|&name| !seen.insert(name)) {
            Some(name) => {
                Err(Error::settings(format!("--columns gives `{name}` twice"), "give each column its own name"))
            }
            None => Ok(names.clone()),
        }
    }
}
