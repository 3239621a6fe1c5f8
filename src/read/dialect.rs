//! Finding what separates a file's cells, and guessing its decimal marks, from its first records.

use std::borrow::Cow;

use memchr::memchr;

use super::Reader;
use super::records::{Dialect, field, is_line_end, next_line};
use crate::domain::Format;
use crate::message::text::folded;
use crate::message::{Result, limits};
use crate::table::{Decimal, Form, looks_numeric};

/// Records that are looked at.
const SAMPLE: usize = 200;
/// Fewer will do once they have this many cells, but no fewer than a title, a header and three rows.
const ENOUGH: (usize, usize) = (200_000, 5);
/// Columns whose decimal marks are guessed at. A guess affects only the speed of reading.
const MOST_GUESSED: usize = 2000;

pub(super) struct Record<'a> {
    pub cells: Vec<Cow<'a, [u8]>>,
    pub start: usize,
    pub end: usize,
}

impl Record<'_> {
    /// The number of cells up to the last filled one.
    pub fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn numbers(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter_map(|cell| str::from_utf8(cell).ok()).filter(|cell| looks_numeric(cell))
    }

    pub fn has_numbers(&self) -> bool {
        self.numbers().next().is_some()
    }
}

/// The first records that are not blank.
pub(super) fn sample(text: &[u8], start: usize, dialect: Dialect) -> Vec<Record<'_>> {
    first_records(text, start, dialect, SAMPLE)
}

fn first_records(text: &[u8], mut start: usize, dialect: Dialect, most: usize) -> Vec<Record<'_>> {
    let mut records = Vec::new();
    let mut cells = Vec::new();
    let mut position = dialect.skip_padding(text, start);
    let mut seen = 0;
    while start < text.len() && records.len() < most && (seen < ENOUGH.0 || records.len() < ENOUGH.1) {
        let Ok((cell, end)) = field(text, position, dialect) else { break };
        cells.push(cell);
        if cells.len() > limits::COLUMNS.most {
            records.push(Record { cells, start, end });
            break;
        }
        match dialect.next_field(text, end) {
            Ok(next) => position = next,
            Err(line_end) => {
                let end = next_line(text, line_end).min(text.len());
                let room = Vec::with_capacity(cells.len());
                let record = Record { cells: std::mem::replace(&mut cells, room), start, end };
                if record.reach() > 0 {
                    seen += record.reach();
                    records.push(record);
                }
                start = end;
                position = dialect.skip_padding(text, start);
            }
        }
    }
    records
}

/// The commonest value, and how often it occurs. Ties go to the larger.
pub(super) fn commonest(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())).max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// The commonest number of cells, and how many records have it.
pub(super) fn usual_width(records: &[Record]) -> (usize, usize) {
    commonest(records.iter().map(|record| record.cells.len()))
}

/// The top of a file, from where its records start.
struct Top<'a> {
    text: &'a [u8],
    start: usize,
    reader: &'a Reader,
}

/// How the cells of `text` are separated, and where its records start, which is below any `sep=` line.
pub(super) fn find(text: &[u8], reader: &Reader) -> Result<(Dialect, usize)> {
    let first_line = text.split(|&byte| is_line_end(byte)).next().unwrap_or_default();
    let (declared, start) = match *first_line.strip_prefix(b"\"").unwrap_or(first_line) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..] if delimiter.is_ascii() => {
            (Some(delimiter), next_line(text, first_line.len()).min(text.len()))
        }
        _ => (None, 0),
    };
    let top = Top { text, start, reader };
    let dialect = match reader.delimiter_byte()?.or(declared) {
        Some(b' ') if top.agreeing(top.aligned()) > top.agreeing(top.with(b' ')) => top.aligned(),
        Some(delimiter) => top.with(delimiter),
        None => top.likeliest(),
    };
    Ok((dialect, start))
}

impl Top<'_> {
    fn with(&self, delimiter: u8) -> Dialect {
        let is_sheet = self.reader.format == Some(Format::Xlsx);
        Dialect { delimiter, has_quotes: self.reader.quotes, is_aligned: false, is_sheet }
    }

    fn aligned(&self) -> Dialect {
        Dialect { is_aligned: true, ..self.with(b' ') }
    }

    fn records(&self, dialect: Dialect) -> Vec<Record<'_>> {
        sample(self.text, self.start, dialect)
    }

    fn agreeing(&self, dialect: Dialect) -> usize {
        usual_width(&self.records(dialect)).1
    }

    fn likeliest(&self) -> Dialect {
        let punctuated = self.likeliest_punctuation();
        let splits_first = |dialect: Dialect| {
            first_records(self.text, self.start, dialect, 1).first().is_some_and(|first| first.cells.len() > 1)
        };
        if let Some((dialect, 1..)) = punctuated
            && splits_first(dialect)
        {
            return dialect;
        }
        let spaced = if self.is_one_column() { None } else { self.spaced() };
        match (punctuated, spaced) {
            // The punctuation is only in a title, or inside cells.
            (None | Some((_, 0)), Some((dialect, _))) | (_, Some((dialect, true))) => dialect,
            (Some((dialect, _)), _) => dialect,
            (None, None) => self.with(Dialect::NO_DELIMITER),
        }
    }

    /// Whether the names that were given, or the model's, show that spaces are inside the cells of a single column.
    fn is_one_column(&self) -> bool {
        let first_line = self.text[self.start..].split(|&byte| is_line_end(byte)).next().unwrap_or_default();
        let is_header = |name: &String| folded(name) == folded(&String::from_utf8_lossy(first_line));
        self.reader.only_column.as_ref().is_some_and(is_header)
            || self.reader.names.as_ref().is_some_and(|names| names.len() == 1)
    }

    /// The delimiter that cuts the most records into the same number of cells, with that count. In a tie, the one that
    /// finds the most numbers.
    fn likeliest_punctuation(&self) -> Option<(Dialect, usize)> {
        let has_header = self.reader.header;
        let support = |dialect: Dialect| {
            let records = self.records(dialect);
            let (width, agreeing) = usual_width(&records);
            let first = records.iter().position(|record| record.cells.len() > 1)?;
            // One column of decimal commas splits evenly too, but its header does not split.
            let line = &self.text[records[first].start..records[first].end];
            let splits_header = first == 0 || !has_header || !str::from_utf8(line).is_ok_and(looks_numeric);
            let is_possible = splits_header && (width > 1 || (first == 0 && has_header));
            is_possible.then_some((dialect, if width > 1 { agreeing } else { 0 }))
        };
        let numbers = |dialect: Dialect| self.records(dialect).last().map_or(0, |record| record.numbers().count());
        // Of equals the last wins, and commas are the likeliest to be inside cells.
        let present = b",|;\t".iter().copied().filter(|&delimiter| memchr(delimiter, self.text).is_some());
        let supported = present.filter_map(|delimiter| support(self.with(delimiter)));
        supported.max_by(|a, b| a.1.cmp(&b.1).then_with(|| numbers(a.0).cmp(&numbers(b.0))))
    }

    /// Spaces, if they cut the records evenly, and whether that holds of every record.
    fn spaced(&self) -> Option<(Dialect, bool)> {
        let count = self.records(self.aligned()).len();
        // Where each space is a delimiter, two in a row hold an empty cell.
        let single = self.agreeing(self.with(b' '));
        let has_empty_cells = single > self.agreeing(self.aligned()) && single + 1 >= count;
        let dialect = if has_empty_cells { self.with(b' ') } else { self.aligned() };

        let records = self.records(dialect);
        let (width, _) = usual_width(&records);
        // R's header is one cell short. A lone name above phrases is not that, unless it is in R's quotes.
        let is_quoted = |record: &Record| self.text[record.start] == b'"';
        let has_short_header =
            records.first()?.cells.len() + 1 == width && (width > 2 || records.iter().all(is_quoted));
        let rows = &records[usize::from(has_short_header)..];
        let agreeing = rows.iter().filter(|record| record.cells.len() == width).count();
        let could_be_header = |record: &Record| record.cells.len() == width && !record.has_numbers();
        let is_below_title = || records.iter().any(Record::has_numbers) && records.iter().any(could_be_header);
        let has_header = has_short_header || !self.reader.header || records[0].cells.len() > 1 || is_below_title();
        (width > 1 && 2 * agreeing > rows.len() && has_header).then_some((dialect, agreeing == rows.len()))
    }
}

/// How many cells show `mark`, and how many are open but written with it.
fn votes<'a>(cells: impl Iterator<Item = &'a Cow<'a, [u8]>>, mark: Decimal) -> (usize, usize) {
    let forms = cells.filter(|cell| cell.contains(&mark.byte())).filter_map(|cell| mark.read(cell));
    forms.fold(
        (0, 0),
        |(shown, open), (_, form)| if form == Form::Shown { (shown + 1, open) } else { (shown, open + 1) },
    )
}

/// For each of `width` columns, the mark that would let the parser store most of its cells as numbers.
pub(super) fn guess_marks(records: &[Record], dialect: Dialect, width: usize) -> Vec<Decimal> {
    let support = |mark: Decimal| {
        let is_customary = (dialect.delimiter == b';') == (mark == Decimal::Comma);
        (votes(records.iter().flat_map(|record| record.cells.iter().take(MOST_GUESSED)), mark), is_customary)
    };
    let usual = if support(Decimal::Comma) > support(Decimal::Point) { Decimal::Comma } else { Decimal::Point };
    let guess = |column: usize| {
        let cells = || records.iter().filter_map(move |record| record.cells.get(column));
        // A column of the likes of `1,250` is stored as 1.25, which is quickly undone.
        let is_all_thousands = matches!(votes(cells(), usual.other()), (0, 1..))
            && cells().all(|cell| !matches!(usual.read(cell), Some((_, Form::Shown | Form::Open))));
        if is_all_thousands { usual.other() } else { usual }
    };
    (0..width).map(|column| if column < MOST_GUESSED { guess(column) } else { usual }).collect()
}
