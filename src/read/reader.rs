//! How a file is read.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::delimited::Delimited;
use super::source::{PIECE, Source};
use super::svmlight::Svmlight;
use crate::message::{Error, Listener, Progress, Result, Setting, sentence};
use crate::table::{Decimal, Table};

/// What kind of text a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text, whatever its delimiter.
    Csv,
    /// Rows of `label index:value index:value …`.
    Svmlight,
}

/// Reads tables from delimited text, and from svmlight files named `.svm`, `.svmlight` or `.libsvm`.
///
/// The delimiter, the decimal mark, a byte-order mark and titles above the header are found from the file itself.
///
/// ```
/// use logitnet::Reader;
///
/// let table = Reader::new().columns(["dose", "cured"]).read_from("0,5;no\n2,25;yes\n".as_bytes(), "trial")?;
/// assert_eq!(table.numbers("dose")?, [0.5, 2.25]);
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reader {
    delimiter: Option<char>,
    pub(super) decimal: Option<Decimal>,
    pub(super) format: Option<Format>,
    pub(super) quotes: bool,
    /// The column of a model that reads just one. A file with that for a header is not split at spaces.
    pub(crate) only_column: Option<String>,
    /// How many classes each row of a batch will be scored for.
    pub(crate) classes: usize,
    encoding: Option<String>,
    pub(super) header: bool,
    pub(super) names: Option<Vec<String>>,
    pub(super) verbatim: Vec<String>,
    listener: Listener,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            delimiter: None,
            decimal: None,
            format: None,
            quotes: true,
            only_column: None,
            classes: 0,
            encoding: None,
            header: true,
            names: None,
            verbatim: Vec::new(),
            listener: Listener::default(),
        }
    }
}

impl Table {
    /// Reads a delimited or svmlight file with the default [`Reader`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Reader::new().read(path)
    }
}

impl Reader {
    /// A reader that finds everything out from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The format, whatever the file's name.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// A quote is a character like any other, as in a database's tab-separated dump.
    pub fn no_quotes(self) -> Self {
        Self { quotes: false, ..self }
    }

    /// The character between cells. By default it is found among comma, semicolon, tab, pipe and runs of spaces.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// The decimal mark. By default the columns that are used as numbers settle it.
    pub fn decimal(self, decimal: Decimal) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// The encoding of a file that has no byte-order mark, such as `windows-1252`. The default is UTF-8.
    pub fn encoding(self, name: &str) -> Self {
        Self { encoding: Some(name.to_owned()), ..self }
    }

    /// The first row is data, and the columns are named `V1`, `V2`, ….
    pub fn no_header(self) -> Self {
        Self { header: false, ..self }
    }

    /// The first row is data, and these are the columns' names.
    pub fn columns<T: Into<String>>(self, names: impl IntoIterator<Item = T>) -> Self {
        Self { header: false, names: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Keeps the text of every cell of these columns, for [`Table::text`].
    pub fn verbatim<T: Into<String>>(self, names: impl IntoIterator<Item = T>) -> Self {
        Self { verbatim: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Calls `callback` as bytes are read.
    pub fn on_progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Listener::new(callback), ..self }
    }

    /// The format that this reader takes a file of this name to have.
    pub fn format_of(&self, path: impl AsRef<Path>) -> Format {
        let ending = path.as_ref().extension().unwrap_or_default();
        let is_svmlight = ["svm", "svmlight", "libsvm"].iter().any(|known| ending.eq_ignore_ascii_case(known));
        self.format.unwrap_or(if is_svmlight { Format::Svmlight } else { Format::Csv })
    }

    /// Reads a whole file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.batches(path)?.whole()
    }

    /// Reads a whole stream. Its `name` appears in messages and, like a file's, can make it svmlight.
    pub fn read_from(&self, input: impl Read, name: &str) -> Result<Table> {
        self.batches_from(input, name)?.whole()
    }

    /// Reads a file a few megabytes at a time, so that memory does not grow with it.
    pub fn batches(&self, path: impl AsRef<Path>) -> Result<Batches<'static>> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|cause| Error::io("read", &name, cause))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len() as usize);
        self.open(file, name, size)
    }

    /// Reads a stream a few megabytes at a time.
    pub fn batches_from<'a>(&self, input: impl Read + 'a, name: &str) -> Result<Batches<'a>> {
        self.open(input, name.to_owned(), None)
    }

    fn open<'a>(&self, input: impl Read + 'a, name: String, size: Option<usize>) -> Result<Batches<'a>> {
        let find = |label: &String| {
            let help = "use a name such as windows-1252, latin1, shift_jis or utf-16le";
            let unknown = || Error::settings(format!("`{label}` is not a known encoding"), help);
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
        };
        let encoding = self.encoding.as_ref().map(find).transpose()?.unwrap_or(UTF_8);
        let source = Source::new(input, name, size, encoding, self.listener.clone())?;
        if self.format_of(&source.name) == Format::Csv {
            return Ok(Batches(Some(Parser::Delimited(Box::new(Delimited::new(source, self)?)))));
        }
        if self.delimiter.is_some() || self.decimal.is_some() || !self.header || !self.quotes {
            return Err(Error::settings(
                "an svmlight file has no delimiter, decimal mark, quotes or header to set",
                sentence!["leave those settings out or, if it is delimited text, use ", Setting::Format(Format::Csv)],
            ));
        }
        Ok(Batches(Some(Parser::Svmlight(Box::new(Svmlight::new(source, self))))))
    }

    /// The most bytes in one piece of a batch. A row's predictions grow with the classes, so its batch shrinks.
    pub(super) fn batch_piece(&self) -> usize {
        if self.classes <= 4 { usize::MAX } else { 4 * PIECE / self.classes }
    }

    pub(super) fn delimiter_byte(&self) -> Result<Option<u8>> {
        match self.delimiter {
            Some(c) if !c.is_ascii() || c.is_ascii_alphanumeric() || "\"\r\n.-+".contains(c) => Err(Error::settings(
                format!("{c:?} cannot be the delimiter"),
                "use a space, a tab or ASCII punctuation that is no part of a number",
            )),
            delimiter => Ok(delimiter.map(|c| c as u8)),
        }
    }
}

/// A file's rows as a series of tables. There is at least one, and none after an error.
pub struct Batches<'a>(Option<Parser<'a>>);

enum Parser<'a> {
    Delimited(Box<Delimited<'a>>),
    Svmlight(Box<Svmlight<'a>>),
}

impl Batches<'_> {
    fn table(&mut self, all: bool) -> Option<Result<Table>> {
        let (table, is_done) = match self.0.as_mut()? {
            Parser::Delimited(file) => (file.table(all), file.source.is_done()),
            Parser::Svmlight(file) => (file.table(all), file.source.is_done()),
        };
        if is_done || table.is_err() {
            self.0 = None;
        }
        Some(table)
    }

    fn whole(mut self) -> Result<Table> {
        self.table(true).unwrap_or_else(|| Ok(Table::new()))
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Self::Item> {
        self.table(false)
    }
}
