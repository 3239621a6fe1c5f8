//! The one error type: what went wrong, where, and the way out.

use std::fmt;
use std::sync::Arc;

use super::{Sentence, Setting, sentence};
use crate::domain::Format;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// The table cannot be read, or cannot be used as asked.
    Data,
    /// The file is in a format that is not read, such as Stata's, or not in the one that its name shows.
    Format,
    /// A setting is out of range, or has no meaning beside another.
    Settings,
    /// The classes are separated, so no finite estimate exists.
    Separation,
    /// The solver did not reach the optimum, or training diverged.
    NotConverged,
    /// The job is past one of the stated limits.
    Limit,
    /// A model file is damaged, or comes from a newer release.
    ModelFile,
    /// A Burn device failed.
    Device,
}

/// Where a row is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// In a file of text.
    Line {
        /// The file's name.
        file: String,
        /// Counted from 1, header included.
        line: usize,
    },
    /// In a sheet or a Parquet file.
    FileRow {
        /// The file's name.
        file: String,
        /// Counted from 1, as the sheet numbers it. A Parquet file has no row for its header.
        row: usize,
    },
    /// In a table that was built in memory, counted from 0. It displays counted from 1.
    Row(usize),
}

impl Place {
    /// The line or the row of this number, whichever the format has.
    pub(crate) fn in_file(file: &str, format: Format, number: usize) -> Self {
        match format {
            Format::Parquet | Format::Xlsx => Self::FileRow { file: file.to_owned(), row: number },
            _ => Self::Line { file: file.to_owned(), line: number },
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, line } => write!(f, "{file}, line {line}"),
            Self::FileRow { file, row } => write!(f, "{file}, row {row}"),
            Self::Row(row) => write!(f, "row {}", row + 1),
        }
    }
}

/// A failure, with its facts. It displays as a message and a `help:` line, with control characters escaped.
#[derive(Clone)]
pub struct Error(Box<Facts>);

#[derive(Clone)]
struct Facts {
    kind: ErrorKind,
    message: Sentence,
    help: Sentence,
    place: Option<Place>,
    column: Option<String>,
    value: Option<String>,
    terms: Vec<String>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Sentence>, help: impl Into<Sentence>) -> Self {
        let (message, help) = (message.into(), help.into());
        let facts = Facts { kind, message, help, place: None, column: None, value: None, terms: vec![], source: None };
        Self(Box::new(facts))
    }

    pub(crate) fn data(message: impl Into<Sentence>, help: impl Into<Sentence>) -> Self {
        Self::new(ErrorKind::Data, message, help)
    }

    pub(crate) fn settings(message: impl Into<Sentence>, help: impl Into<Sentence>) -> Self {
        Self::new(ErrorKind::Settings, message, help)
    }

    pub(crate) fn io(action: &str, file: impl fmt::Display, cause: std::io::Error) -> Self {
        // One of these comes back inside an `io::Error` from a reader that unpacks.
        let cause = match cause.downcast::<Self>() {
            Ok(own) => return own,
            Err(cause) => cause,
        };
        let help = match cause.kind() {
            std::io::ErrorKind::StorageFull => "free some space, or choose another disk",
            _ => "check the path and its permissions",
        };
        Self::new(ErrorKind::Io, format!("cannot {action} {file}: {cause}"), help).caused_by(cause)
    }

    #[cfg(any(feature = "gzip", feature = "parquet", feature = "xlsx"))]
    pub(crate) fn damaged(file: &str, cause: impl fmt::Display) -> Self {
        let cause = super::text::shortened(&cause.to_string(), 200).into_owned();
        Self::data(format!("{file} is damaged or incomplete: {cause}"), "copy, download or export it again")
    }

    pub(crate) fn device(cause: impl fmt::Display) -> Self {
        let help = "check that the device or its server is running and has memory to spare, or use the CPU";
        Self::new(ErrorKind::Device, format!("the device failed: {cause}"), help)
    }

    /// Records the row, and opens the message with it.
    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.message = sentence![format!("{place}: "), std::mem::take(&mut self.0.message)];
        self.0.place = Some(place);
        self
    }

    pub(crate) fn in_column(mut self, name: &str) -> Self {
        self.0.column = Some(name.to_owned());
        self
    }

    pub(crate) fn with_value(mut self, value: impl fmt::Display) -> Self {
        self.0.value = Some(value.to_string());
        self
    }

    pub(crate) fn with_terms(mut self, terms: Vec<String>) -> Self {
        self.0.terms = terms;
        self
    }

    pub(crate) fn caused_by(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Which kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where and what, with the user's text exactly as it was given.
    pub fn message(&self) -> &str {
        self.0.message.as_str()
    }

    /// The way out.
    pub fn help(&self) -> &str {
        self.0.help.as_str()
    }

    /// The row at fault, if it is one row.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The column at fault, if it is one column.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// The cell or value at fault, in full.
    pub fn value(&self) -> Option<&str> {
        self.0.value.as_deref()
    }

    /// The features or terms at fault, such as those that separate the classes.
    pub fn terms(&self) -> &[String] {
        &self.0.terms
    }

    /// The settings that [`help`](Self::help) names.
    pub fn remedies(&self) -> impl Iterator<Item = &Setting> {
        self.0.help.settings()
    }

    /// The same error with each setting as `word` puts it, such as a flag or the name of a form's field.
    pub fn reworded(mut self, word: impl Fn(&Setting) -> String) -> Self {
        self.0.message = self.0.message.reworded(&word);
        self.0.help = self.0.help.reworded(&word);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nhelp: {}", self.0.message, self.0.help)
    }
}

// `fn main() -> Result<()>` prints this form, so it is the readable one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), self.message(), self.help()) == (other.kind(), other.message(), other.help())
    }
}

impl Eq for Error {}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

/// Refuses a setting unless `holds`.
pub(crate) fn require(holds: bool, message: impl Into<Sentence>, help: impl Into<Sentence>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::settings(message, help)) }
}
