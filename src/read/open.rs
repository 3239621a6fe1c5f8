//! From a file or a stream to the parser of its format, and the tables that this gives.

use std::fs::File;
use std::io::{self, Read};

use super::delimited::Delimited;
use super::source::Source;
use super::svmlight::Svmlight;
use super::{Reader, foreign};
use crate::domain::Format;
use crate::message::{Error, ErrorKind, Result, Setting, require, sentence};
use crate::table::Table;

/// A file's rows as a series of tables. There is at least one, and none after an error.
pub struct Batches<'a>(Option<Box<dyn Parser + 'a>>);

pub(super) trait Parser {
    /// The next rows: all that are left, or if `all` is false a few megabytes of them.
    fn table(&mut self, all: bool) -> Result<Table>;

    fn is_done(&self) -> bool;
}

impl<'a> Batches<'a> {
    pub(super) fn open(input: Input<'a>, name: &str, reader: &Reader) -> Result<Self> {
        let format = reader.format_of(name);
        check_settings(reader, format)?;
        let parser: Box<dyn Parser> = match format {
            Format::Csv | Format::Gz => Box::new(Delimited::new(input.into_text(name, format, reader)?, reader)?),
            Format::Svmlight => Box::new(Svmlight::new(input.into_text(name, format, reader)?, reader)),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let (file, size) = input.into_seekable(name, format)?;
                Box::new(super::parquet::Parquet::new(file, name, size, reader)?)
            }
            #[cfg(feature = "xlsx")]
            Format::Xlsx => {
                let (file, size) = input.into_seekable(name, format)?;
                let text = super::sheet::as_text(file, name, size, reader)?;
                let (size, reader) = (text.len(), reader.clone().format(format).delimiter(','));
                Box::new(Delimited::new(Source::new(io::Cursor::new(text), name, Some(size), &reader)?, &reader)?)
            }
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => return Err(without_feature("parquet", name)),
            #[cfg(not(feature = "xlsx"))]
            Format::Xlsx => return Err(without_feature("xlsx", name)),
        };
        Ok(Self(Some(parser)))
    }

    fn table(&mut self, all: bool) -> Option<Result<Table>> {
        let parser = self.0.as_mut()?;
        let table = parser.table(all);
        if parser.is_done() || table.is_err() {
            self.0 = None;
        }
        Some(table)
    }

    pub(super) fn whole(mut self) -> Result<Table> {
        self.table(true).unwrap_or_else(|| Ok(Table::new()))
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Self::Item> {
        self.table(false)
    }
}

/// Refuses the settings that have no meaning in a format.
fn check_settings(reader: &Reader, format: Format) -> Result<()> {
    let help = sentence!["leave those settings out or, if it is delimited text, use ", Setting::Format(Format::Csv)];
    let shapes_text = reader.delimiter.is_some() || !reader.quotes;
    let (is_refused, message) = match format {
        Format::Csv | Format::Gz => (false, ""),
        Format::Svmlight => (
            shapes_text || reader.decimal.is_some() || !reader.header,
            "an svmlight file has no delimiter, decimal mark, quotes or header to set",
        ),
        Format::Parquet => (
            shapes_text || reader.encoding.is_some() || !reader.header,
            "a Parquet file has no delimiter, encoding, quotes or header to set",
        ),
        Format::Xlsx => {
            (shapes_text || reader.encoding.is_some(), "a workbook has no delimiter, encoding or quotes to set")
        }
    };
    require(!is_refused, message, help)?;
    let help = sentence!["leave out ", Setting::Sheet, " or, if it is one, use ", Setting::Format(Format::Xlsx)];
    require(reader.sheet.is_none() || format == Format::Xlsx, "only a workbook has sheets", help)
}

#[cfg_attr(
    all(feature = "gzip", feature = "parquet", feature = "xlsx"),
    expect(dead_code, reason = "no feature is absent")
)]
fn without_feature(feature: &str, file: &str) -> Error {
    let message = format!("{file} cannot be read, since logitnet was built without its feature `{feature}`");
    Error::new(ErrorKind::Format, message, format!("add \"{feature}\" to logitnet's features in Cargo.toml"))
}

pub(super) enum Input<'a> {
    /// A regular file, with its size.
    File(File, u64),
    Stream(Box<dyn Read + 'a>),
}

#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub(super) trait Seekable: Read + io::Seek + Send {}

#[cfg(any(feature = "parquet", feature = "xlsx"))]
impl<T: Read + io::Seek + Send> Seekable for T {}

impl<'a> Input<'a> {
    fn into_text(self, name: &str, format: Format, reader: &Reader) -> Result<Source<'a>> {
        let (mut input, size): (Box<dyn Read>, _) = match self {
            Self::File(file, size) => (Box::new(file), Some(size as usize)),
            Self::Stream(stream) => (stream, None),
        };
        let head = foreign::head(&mut input, name)?;
        // A format that is given may be that of the text inside.
        let may_be_packed = reader.format.is_some() || Format::of_extension(name.as_ref()) == Format::Gz;
        let is_packed = format == Format::Gz || (may_be_packed && foreign::format_shown(&head) == Some(Format::Gz));
        foreign::check_signature(&head, name, if is_packed { Format::Gz } else { format })?;
        let input = io::Cursor::new(head).chain(input);
        if !is_packed {
            return Source::new(input, name, size, reader);
        }
        #[cfg(feature = "gzip")]
        {
            let mut text = super::gzip::Gzip::new(input, name);
            let head = foreign::head(&mut text, name)?;
            foreign::check_unpacked(&head, name)?;
            Source::new(io::Cursor::new(head).chain(text), name, None, reader)
        }
        #[cfg(not(feature = "gzip"))]
        Err(without_feature("gzip", name))
    }

    /// For a format whose index is at its end. A stream is copied first, to a temporary file if it is large.
    #[cfg(any(feature = "parquet", feature = "xlsx"))]
    fn into_seekable(self, name: &str, format: Format) -> Result<(Box<dyn Seekable>, u64)> {
        const MOST_IN_MEMORY: usize = 32 << 20;
        match self {
            Self::File(mut file, size) => {
                foreign::check_signature(&foreign::head(&mut file, name)?, name, format)?;
                Ok((Box::new(file), size))
            }
            Self::Stream(mut stream) => {
                let head = foreign::head(&mut stream, name)?;
                foreign::check_signature(&head, name, format)?;
                let mut copy = tempfile::spooled_tempfile(MOST_IN_MEMORY);
                let size = io::copy(&mut head.chain(stream), &mut copy);
                Ok((Box::new(copy), size.map_err(|cause| Error::io("make a temporary copy of", name, cause))?))
            }
        }
    }
}
