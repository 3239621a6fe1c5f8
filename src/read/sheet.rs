//! A sheet of an xlsx workbook as comma-separated text, so that titles, headers and cells follow that format's rules.

use std::io::{self, BufReader, Read, Seek};

use calamine::{DataRef, ExcelDateTime, Reader as _, SheetType, SheetVisible, Style, Xlsx};
use zip::ZipArchive;

use super::{Reader, clock};
use crate::message::text::{folded, named};
use crate::message::{Error, Result, Setting, limits, sentence};
use crate::table::Decimal;

const MILLISECONDS_IN_DAY: f64 = 86_400_000.0;
const TOO_LARGE: &str = "if it really is a table, save it as CSV";

/// One record for each row of the sheet from its first, all of the same width. Text is always in quotes.
pub(super) fn as_text(mut file: impl Read + Seek, name: &str, size: u64, reader: &Reader) -> Result<Vec<u8>> {
    check_parts(&mut file, name, size)?;
    let damaged = |cause| Error::damaged(name, cause);
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(damaged)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let sheet = choose(&sheets, reader.sheet.as_deref(), name)?;
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let digits: Vec<usize> = cells.styles().iter().map(fewest_digits).collect();

    let mut grid = Grid::default();
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
        let Some(text) = field(cell.get_value(), digits.get(style).copied().unwrap_or(0), reader.decimal) else {
            continue;
        };
        let (row, column) = cell.get_position();
        if !grid.push(row as usize, column as usize, &text) {
            return Err(Error::damaged(name, format!("the cells of row {} are out of order", row + 1)));
        }
        let (rows, width) = (grid.rows.len(), grid.width);
        let help = format_args!("cells reach row {rows} and column {width}: delete any stray ones or, {TOO_LARGE}");
        limits::check_unpacked(name, size, grid.padded_size(), "bytes", help)?;
    }
    if grid.rows.is_empty() {
        let others = named(sheets.iter().map(|sheet| &sheet.name));
        let help = sentence![format!("its sheets are {others}; choose one with "), Setting::Sheet];
        return Err(Error::data(format!("sheet `{sheet}` of {name} is empty"), help));
    }
    Ok(grid.padded())
}

/// Refuses a zip bomb by the sizes that its parts declare, which the zip reader holds them to, and then damage by their
/// checksums. `calamine` stops short of a part's end, where its checksum is tested.
fn check_parts(file: impl Read + Seek, name: &str, size: u64) -> Result<()> {
    let mut archive = ZipArchive::new(file).map_err(|cause| Error::damaged(name, cause))?;
    let mut total = 0_usize;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(|cause| Error::damaged(name, cause))?;
        total = total.saturating_add(part.size() as usize);
        limits::check_unpacked(name, part.compressed_size(), part.size() as usize, "bytes", TOO_LARGE)?;
        limits::check_unpacked(name, size, total, "bytes", TOO_LARGE)?;
        io::copy(&mut part, &mut io::sink()).map_err(|cause| Error::damaged(name, cause))?;
    }
    Ok(())
}

/// The sheet that was asked for, in any letter case, or else the first worksheet that is not hidden.
fn choose<'a>(sheets: &'a [calamine::Sheet], wanted: Option<&str>, file: &str) -> Result<&'a str> {
    let worksheets = || sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let found = match wanted {
        Some(wanted) => worksheets().find(|sheet| folded(&sheet.name) == folded(wanted)),
        None => worksheets().min_by_key(|sheet| sheet.visible != SheetVisible::Visible),
    };
    found.map(|sheet| sheet.name.as_str()).ok_or_else(|| match wanted {
        Some(wanted) => {
            let help = format!("its sheets are {}", named(worksheets().map(|sheet| &sheet.name)));
            Error::data(format!("{file} has no sheet `{wanted}`"), help).with_value(wanted)
        }
        None => Error::data(format!("{file} has no sheet of cells"), "save the table as an xlsx workbook, or as CSV"),
    })
}

/// The digits that a format such as `00000` pads a code to.
fn fewest_digits(style: &Style) -> usize {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    if code.bytes().all(|byte| byte == b'0') { code.len().min(32) } else { 0 }
}

/// A cell as a field of the text, unless it is empty.
fn field(value: &DataRef, digits: usize, decimal: Option<Decimal>) -> Option<String> {
    let quoted = |text: &str| (!text.trim().is_empty()).then(|| format!("\"{}\"", text.replace('"', "\"\"")));
    match value {
        DataRef::Empty => None,
        DataRef::Int(number) => Some(format!("{number:0digits$}")),
        DataRef::Float(number) if number.fract() == 0.0 && *number >= 0.0 => Some(format!("{number:0digits$}")),
        // The mark that the user named is that of numbers stored as text, and must not change the others.
        DataRef::Float(number) if decimal == Some(Decimal::Comma) => quoted(&number.to_string().replace('.', ",")),
        DataRef::Float(number) => Some(number.to_string()),
        DataRef::Bool(is_true) => Some(if *is_true { "TRUE" } else { "FALSE" }.to_owned()),
        DataRef::DateTime(serial) => Some(date(serial)),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quoted(text),
        DataRef::Error(error) => quoted(&error.to_string()),
    }
}

/// A date, a time of day or a duration, each of which a sheet stores as a number of days.
fn date(serial: &ExcelDateTime) -> String {
    if serial.is_duration() || serial.as_f64() < 1.0 {
        return clock::time((serial.as_f64() * MILLISECONDS_IN_DAY).round() as i64, 1000);
    }
    let (year, month, day, hour, minute, second, millisecond) = serial.to_ymd_hms_milli();
    let seconds = 3600 * i64::from(hour) + 60 * i64::from(minute) + i64::from(second);
    clock::moment(format_args!("{year:04}-{month:02}-{day:02}"), 1000 * seconds + i64::from(millisecond), 1000)
}

/// Records that stop at their last filled cell, since the sheet's width is known only at its end.
#[derive(Default)]
struct Grid {
    text: Vec<u8>,
    /// Where each record ends in `text`, and how many fields it has.
    rows: Vec<(usize, usize)>,
    width: usize,
    /// The bytes of the fields themselves.
    filled: usize,
}

impl Grid {
    /// Adds a field, and says whether it comes after all the others, as it must.
    fn push(&mut self, row: usize, column: usize, field: &str) -> bool {
        if row + 1 < self.rows.len() {
            return false;
        }
        self.rows.resize(row + 1, (self.text.len(), 0));
        let (_, fields) = self.rows[row];
        if column < fields {
            return false;
        }
        self.text.extend(std::iter::repeat_n(b',', column + 1 - fields.max(1)));
        self.text.extend_from_slice(field.as_bytes());
        self.rows[row] = (self.text.len(), column + 1);
        self.width = self.width.max(column + 1);
        self.filled += field.len();
        true
    }

    fn padded_size(&self) -> usize {
        self.rows.len().saturating_mul(self.width).saturating_add(self.filled)
    }

    fn padded(&self) -> Vec<u8> {
        let mut padded = Vec::with_capacity(self.padded_size());
        let mut start = 0;
        for &(end, fields) in &self.rows {
            padded.extend_from_slice(&self.text[start..end]);
            padded.extend(std::iter::repeat_n(b',', self.width - fields.max(1)));
            padded.push(b'\n');
            start = end;
        }
        padded
    }
}
