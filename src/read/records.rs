//! Delimited text into records and fields.
//!
//! A quote opens a field only at its start, spaces aside, and `""` inside one is a quote. Lines end in LF, CRLF or CR.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memrchr2};

use crate::table::{Rules, is_number};

/// How the cells of a line are told apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Otherwise a quote is a character like any other.
    pub has_quotes: bool,
    /// Whether a run of spaces is one delimiter, and none at either end of a line.
    pub is_aligned: bool,
    /// Whether the text was written from a sheet, whose rows are counted as its lines.
    pub is_sheet: bool,
}

impl Dialect {
    /// Stands for the delimiter of a file that has one column. It never occurs in UTF-8.
    pub const NO_DELIMITER: u8 = 0xff;

    /// The lines that end in `text`, which starts outside quotes. A break inside a sheet's cell ends none.
    pub fn count_lines(self, text: &[u8]) -> usize {
        if self.is_sheet {
            text.split(|&byte| byte == b'"').step_by(2).map(count_lines).sum()
        } else {
            count_lines(text)
        }
    }

    #[inline(always)]
    pub fn skip_padding(self, text: &[u8], position: usize) -> usize {
        if self.is_aligned {
            position + text[position..].iter().take_while(|&&byte| byte == b' ').count()
        } else {
            position
        }
    }

    /// Where the field after the one that ends at `end` starts, or else where the line ends.
    #[inline(always)]
    pub fn next_field(self, text: &[u8], end: usize) -> Result<usize, usize> {
        if text.get(end) != Some(&self.delimiter) {
            return Err(end);
        }
        let next = self.skip_padding(text, end + 1);
        if self.is_aligned && text.get(next).is_none_or(|&byte| is_line_end(byte)) { Err(next) } else { Ok(next) }
    }
}

/// A quote is still open where the text ends, or seems to close in the middle of a cell on a later line.
#[derive(Debug)]
pub(super) struct OpenQuote;

#[inline(always)]
pub(super) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Where the next line starts, given where this one ends.
#[inline(always)]
pub(super) fn next_line(text: &[u8], end: usize) -> usize {
    end + 1 + usize::from(text.get(end) == Some(&b'\r') && text.get(end + 1) == Some(&b'\n'))
}

pub(super) fn count_lines(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
        + memchr_iter(b'\r', text).filter(|&position| text.get(position + 1) != Some(&b'\n')).count()
}

/// Where the quote that was opened at `open` closes.
#[inline(always)]
fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut position = open + 1;
    loop {
        position += memchr(b'"', &text[position..])?;
        if text.get(position + 1) != Some(&b'"') {
            return Some(position);
        }
        position += 2;
    }
}

/// The field that starts at `start`, unquoted and trimmed, and the position of the byte that ends it.
#[inline(always)]
pub(super) fn field(text: &[u8], start: usize, dialect: Dialect) -> Result<(Cow<'_, [u8]>, usize), OpenQuote> {
    let delimiter = dialect.delimiter;
    let end_from = |from: usize| {
        let length = text[from..].iter().position(|&byte| byte == delimiter || is_line_end(byte));
        length.map_or(text.len(), |length| from + length)
    };
    let open = start + text[start..].iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
    if text.get(open) != Some(&b'"') || !dialect.has_quotes {
        let end = end_from(open);
        return Ok((text[open..end].trim_ascii().into(), end));
    }
    let close = closing_quote(text, open).ok_or(OpenQuote)?;
    let inside = text[open + 1..close].trim_ascii();
    let end = end_from(close + 1);
    if !text[close + 1..end].trim_ascii().is_empty() {
        // Two stray quotes would otherwise swallow the rows between them.
        let spans_lines = text[open..close].iter().any(|&byte| is_line_end(byte));
        return if spans_lines { Err(OpenQuote) } else { Ok((text[open..end].trim_ascii().into(), end)) };
    }
    if !inside.contains(&b'"') {
        return Ok((inside.into(), end));
    }
    let mut second_of_pair = true;
    let keep = |&byte: &u8| {
        second_of_pair ^= byte == b'"';
        byte != b'"' || second_of_pair
    };
    Ok((inside.iter().copied().filter(keep).collect(), end))
}

/// Whether the record at `start`, whose quoted cell runs over several lines to `end`, is really whole rows of `widths`
/// cells that lie between two stray quotes.
#[cold]
pub(super) fn swallows_rows(
    text: &[u8],
    start: usize,
    end: usize,
    dialect: Dialect,
    widths: RangeInclusive<usize>,
) -> bool {
    let end = memchr2(b'\n', b'\r', &text[end..]).map_or(text.len(), |length| end + length);
    // Most prose is cleared by counting its delimiters.
    let (mut lines, mut wide_lines) = (0, 0);
    let mut ends = memchr2_iter(b'\n', b'\r', &text[start..end]).map(|length| start + length).chain([end]);
    let mut position = ends.next().unwrap_or(end);
    for end in ends {
        let line = &text[std::mem::replace(&mut position, end) + 1..end];
        lines += usize::from(line.iter().any(u8::is_ascii_graphic));
        wide_lines += usize::from(widths.contains(&(1 + memchr_iter(dialect.delimiter, line).count())));
    }
    if !dialect.is_aligned && 2 * wide_lines <= lines {
        return false;
    }
    let record = String::from_utf8_lossy(&text[start..end]);
    let cells_of = |line| -> Vec<&str> {
        let cells = str::split(line, char::from(dialect.delimiter)).map(str::trim);
        cells.filter(|cell| !(dialect.is_aligned && cell.is_empty())).collect()
    };
    let mut lines = record.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(cells_of);
    let first = lines.next().unwrap_or_default();
    // Prose with the right number of commas has words where a row has numbers.
    let is_word = |cell: &str| !is_number(cell) && !Rules::default().is_missing_number("", cell);
    let is_row = |cells: &[&str]| {
        widths.contains(&cells.len()) && !first.iter().zip(cells).any(|(above, cell)| is_number(above) && is_word(cell))
    };
    let later: Vec<bool> = lines.map(|cells| is_row(&cells)).collect();
    let rows = later.iter().filter(|&&is_row| is_row).count();
    2 * rows > later.len() && (rows > 1 || is_row(&first))
}

/// The bytes from `start` up to the next delimiter or line end as one number, and where they end, if they are under 16.
#[inline(always)]
pub(super) fn short_field(text: &[u8], start: usize, delimiter: u8) -> Option<(u128, usize)> {
    const ONES: u128 = u128::MAX / 255;
    let bytes = u128::from_le_bytes(*text.get(start..)?.first_chunk()?);
    // Marks the first byte that is below `limit`, and perhaps later ones.
    let below = |bytes: u128, limit: u8| bytes.wrapping_sub(ONES * u128::from(limit)) & !bytes & (ONES << 7);
    let length =
        (below(bytes ^ (ONES * u128::from(delimiter)), 1) | below(bytes, b'\r' + 1)).trailing_zeros() as usize / 8;
    let ends = length < 16 && (text[start + length] == delimiter || is_line_end(text[start + length]));
    ends.then(|| (bytes & ((1 << (8 * length)) - 1), start + length))
}

/// Where the last record that is certainly complete ends. `text` starts at the start of a record.
/// Without a `delimiter` quotes mean nothing, and every line is a record.
pub(super) fn whole_records(text: &[u8], delimiter: Option<u8>) -> Option<usize> {
    // A last CR may be half of a CRLF.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let last_line_end =
        |from: usize, to: usize| memrchr2(b'\n', b'\r', &text[from..to]).map(|position| from + position + 1);
    let Some(delimiter) = delimiter else { return last_line_end(0, text.len()) };
    let mut found = None;
    let mut position = 0;
    while let Some(quote) = memchr(b'"', &text[position..]).map(|offset| position + offset) {
        found = last_line_end(position, quote).or(found);
        let before = text[..quote].iter().rfind(|&&byte| byte != b' ' || byte == delimiter);
        position = quote + 1;
        if before.is_none_or(|&byte| byte == delimiter || is_line_end(byte)) {
            let Some(close) = closing_quote(text, quote) else { return found };
            position = close + 1;
        }
    }
    last_line_end(position, text.len()).or(found)
}
