//! The top of a delimited file: its delimiter, any titles, and its header.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::Reader;
use super::number::looks_numeric;
use super::records::{count_lines, field, is_line_end, next_line};
use super::source::not_text;
use crate::error::{Error, Result};
use crate::limits;
use crate::text::counted;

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

    fn has_numbers(&self) -> bool {
        self.cells.iter().any(|cell| str::from_utf8(cell).is_ok_and(looks_numeric))
    }
}

/// The first records that are not blank.
fn sample(text: &[u8], mut at: usize, delimiter: u8) -> Vec<Record<'_>> {
    let (mut records, mut cells, mut start) = (Vec::new(), Vec::new(), at);
    while start < text.len() && records.len() < SAMPLE {
        let Ok((cell, end)) = field(text, at, delimiter) else { break };
        cells.push(cell);
        at = end + 1;
        if text.get(end).is_none_or(|&byte| is_line_end(byte)) || cells.len() > limits::COLUMNS.most {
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

/// The candidate that cuts the most records into the same number of cells.
fn find_delimiter(text: &[u8], start: usize, has_header: bool) -> u8 {
    let support = |delimiter: u8| {
        let records = sample(text, start, delimiter);
        let (width, agreeing) = commonest(records.iter().map(|record| record.cells.len()));
        let first = records.iter().position(|record| record.cells.len() > 1)?;
        // One column of decimal commas splits evenly too, but its header does not split.
        let splits_header = first == 0 || !has_header || !records[first].has_numbers();
        (splits_header && (width > 1 || (first == 0 && has_header))).then_some(if width > 1 { agreeing } else { 0 })
    };
    let supported =
        [b'\t', b';', b'|', b','].into_iter().filter_map(|delimiter| Some((delimiter, support(delimiter)?)));
    supported.min_by_key(|&(_, agreeing)| Reverse(agreeing)).map_or(NO_DELIMITER, |(delimiter, _)| delimiter)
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
        limits::COLUMNS.check(file, first.cells.len(), "use the svmlight format for very wide data")?;
        if !reader.header {
            let names = Self::given_names(reader, first, file)?;
            return Ok(Self { delimiter, names, start: first.start, line: line_at(first.start) });
        }

        // Titles stop short of the rows' last column. Numbers where the header should be mean that there were none.
        let (reach, _) = commonest(records[1..].iter().map(Record::reach));
        let below_titles = records.iter().position(|record| record.reach() >= reach);
        let is_header =
            |&at: &usize| !records[at].has_numbers() || records[..at].iter().all(|title| 2 * title.reach() < reach);
        let at = below_titles.filter(is_header).unwrap_or(0);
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
