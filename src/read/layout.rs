//! The top of a delimited file: any titles, and its header.

use foldhash::HashSetExt;

use super::dialect::{Record, commonest, guess_marks, sample, usual_width};
use super::records::{Dialect, count_lines};
use super::source::Source;
use super::{Reader, dialect};
use crate::message::text::counted;
use crate::message::{Error, Result, Setting, limits, sentence};
use crate::table::names::unnamed;
use crate::table::{Decimal, Rules, looks_numeric, without_header};

/// In fewer rows, unquoted first cells that all differ are no sign of row names: the rows may just be too long.
const FEWEST_NAMED_ROWS: usize = 3;
/// More lines than this that are as wide as the rows are rows, and not titles.
const MOST_WIDE_TITLES: usize = 10;

pub(super) struct Layout {
    pub dialect: Dialect,
    /// For each column, the decimal mark that the parser should try.
    pub guesses: Vec<Decimal>,
    /// Empty where the header has no name.
    pub names: Vec<String>,
    /// Where the rows start, in bytes and as a line number.
    pub start: usize,
    pub line: usize,
}

/// Which record is a header as R's `write.table` writes it: one cell short, above rows that start with their names.
fn find_short_header(text: &[u8], records: &[Record], dialect: Dialect) -> Option<usize> {
    let (width, _) = usual_width(&records[1..]);
    let index = records.iter().position(|record| record.cells.len() == width)?.checked_sub(1)?;
    let header = &records[index];
    let rows: Vec<&Record> = records[index + 1..].iter().filter(|row| row.cells.len() == width).collect();

    let is_quoted = |record: &Record| text[record.start] == b'"';
    let are_quoted = is_quoted(header) && rows.iter().all(|row| is_quoted(row));
    let row_names: foldhash::HashSet<&[u8]> = rows.iter().map(|row| &*row.cells[0]).collect();
    let are_named = row_names.len() == rows.len() && !row_names.contains(&b""[..]);
    // Otherwise the rows end in a delimiter, and the header does not.
    let fill_last_column = rows.iter().any(|row| row.reach() == width);
    // Otherwise this is a title, and the first of the rows is the header.
    let recurs = |column: usize| rows[1..].iter().any(|row| row.cells[column] == rows[0].cells[column]);
    let are_words = !rows.iter().any(|row| row.has_numbers());
    let starts_with_data = rows[0].has_numbers() || (are_words && (are_quoted || (1..width).any(recurs)));
    // A decimal comma makes a row of a comma-separated file too long in the same way.
    let are_counted = dialect.delimiter != b','
        && rows.iter().zip(1..).all(|(row, number)| *row.cells[0] == *format!("{number}").as_bytes());
    let is_plain = are_quoted || (width > 2 && (rows.len() >= FEWEST_NAMED_ROWS || are_counted));
    (header.cells.len() + 1 == width && are_named && fill_last_column && starts_with_data && is_plain).then_some(index)
}

/// Between runs of spaces a title has a cell for each word, so the header is the first line as wide as the rows.
fn find_aligned_header(records: &[Record]) -> Option<usize> {
    let (width, _) = usual_width(records);
    records.iter().position(|record| record.cells.len() == width).filter(|&index| !records[index].has_numbers())
}

/// Which record is the header. Those above it are titles.
fn find_header(text: &[u8], records: &[Record]) -> usize {
    // Titles stop short of the rows' last column. Numbers where the header should be mean that there were none.
    let (reach, _) = commonest(records[1..].iter().map(Record::reach));
    let is_header = |&index: &usize| {
        !records[index].has_numbers()
            || records[..index].iter().all(|title| title.reach() == 1 || 2 * title.reach() < reach)
    };
    let first = records.iter().position(|record| record.reach() >= reach).filter(is_header).unwrap_or(0);

    // A title that holds the delimiter may be as wide as the rows. It is then told from a header, with a row of units
    // or of words below it, by being set apart from the line above the first numbers.
    let numbers = records.iter().position(|record| record.reach() >= reach && record.has_numbers());
    let Some(index) = numbers.filter(|&index| index > first + 1).map(|index| index - 1) else { return first };
    let title = &records[index - 1];
    let header = &records[index];
    let row = &records[index + 1];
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

    if is_set_apart && names_every_number && index - first <= MOST_WIDE_TITLES { index } else { first }
}

impl Layout {
    /// `text` is whole records from the start of `source`.
    pub fn find(text: &[u8], source: &Source, reader: &Reader) -> Result<Self> {
        let file = &source.name;
        if let Some(position) = str::from_utf8(text).err().map(|error| error.valid_up_to()).or(memchr::memchr(0, text))
        {
            return Err(source.not_text(1 + count_lines(&text[..position])));
        }
        let (dialect, start) = dialect::find(text, reader)?;
        let line_at = |position: usize| 1 + dialect.count_lines(&text[..position]);
        let records = sample(text, start, dialect);
        let Some(first) = records.first() else {
            let help = if dialect.has_quotes && text.contains(&b'"') {
                sentence!["check that every quote is closed, or use ", Setting::NoQuotes]
            } else {
                "check that the file is not empty".into()
            };
            return Err(Error::data(format!("{file} holds no table"), help));
        };
        if records.iter().any(|record| record.cells.len() > limits::COLUMNS.most) {
            return Err(limits::COLUMNS.exceeded(file, "use the svmlight format for very wide data"));
        }
        let layout = |names: Vec<String>, start: usize| {
            let guesses = match reader.decimal {
                Some(given) => vec![given; names.len()],
                None => guess_marks(&records, dialect, names.len()),
            };
            Self { dialect, guesses, names, start, line: line_at(start) }
        };
        if !reader.header {
            return Ok(layout(Self::given_names(reader, first, file)?, start));
        }

        let short_header = find_short_header(text, &records, dialect);
        let aligned_header = if dialect.is_aligned { find_aligned_header(&records) } else { None };
        let header = &records[short_header.or(aligned_header).unwrap_or_else(|| find_header(text, &records))];
        let mut names: Vec<String> =
            header.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
        if short_header.is_some() {
            names.insert(0, String::new());
        }
        if let Some(name) = first_repeated(names.iter().filter(|name| !name.is_empty())) {
            let help = sentence!["rename one of them or, if this row is data, ", without_header()];
            let error = Error::data(format!("two columns are named `{name}`"), help);
            return Err(error.at(source.place(line_at(header.start))).in_column(name));
        }
        Ok(layout(names, header.end))
    }

    fn given_names(reader: &Reader, first: &Record, file: &str) -> Result<Vec<String>> {
        let Some(names) = &reader.names else {
            return Ok((0..first.cells.len()).map(unnamed).collect());
        };
        if !(first.reach()..=first.cells.len()).contains(&names.len()) {
            let (names, cells) = (counted(names.len(), "name"), counted(first.cells.len(), "cell"));
            let message = format!(" gives {names}, but the first row of {file} has {cells}");
            return Err(Error::settings(sentence![Setting::Columns, message], "name every column, in order"));
        }
        if let Some(name) = first_repeated(names.iter()) {
            let message = sentence![Setting::Columns, format!(" gives `{name}` twice")];
            return Err(Error::settings(message, "give each column its own name"));
        }
        Ok(names.clone())
    }
}

pub(super) fn first_repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = foldhash::HashSet::with_capacity(names.size_hint().1.unwrap_or(0));
    names.find(|&name| !seen.insert(name))
}

/// Names columns as pandas does: `Unnamed: 0`, or `Unnamed: 0.1` if that is taken.
pub(super) fn name_the_unnamed(names: &mut [String]) {
    let taken: foldhash::HashSet<String> = names.iter().filter(|name| name.starts_with("Unnamed: ")).cloned().collect();
    for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        let mut candidates =
            [format!("Unnamed: {index}")].into_iter().chain((1..).map(|n| format!("Unnamed: {index}.{n}")));
        *name = candidates.find(|name| !taken.contains(name)).unwrap_or_default();
    }
}
