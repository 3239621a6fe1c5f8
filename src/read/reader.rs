//! How a file is read.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::open::{Batches, Input};
use super::source::PIECE;
use crate::domain::Format;
use crate::message::{Error, Listener, Progress, Result};
use crate::table::{Decimal, Table};

/// Reads tables from delimited text, and from files whose names show another [`Format`]: `.svm`, `.svmlight` or
/// `.libsvm`; `.gz`; `.parquet`; `.xlsx`.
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
    pub(super) delimiter: Option<char>,
    pub(super) decimal: Option<Decimal>,
    pub(super) format: Option<Format>,
    pub(super) quotes: bool,
    /// The column of a model that reads just one. A file with that for a header is not split at spaces.
    pub(crate) only_column: Option<String>,
    /// How many classes each row of a batch will be scored for.
    pub(crate) classes: usize,
    pub(super) encoding: Option<String>,
    pub(super) header: bool,
    pub(super) names: Option<Vec<String>>,
    pub(super) verbatim: Vec<String>,
    pub(super) sheet: Option<String>,
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet can skip a column"))]
    pub(super) used: Option<Used>,
    pub(super) listener: Listener,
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
            sheet: None,
            used: None,
            listener: Listener::default(),
        }
    }
}

impl Table {
    /// Reads a file with the default [`Reader`].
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

    /// The sheet of a workbook. The default is the first that is not hidden.
    pub fn sheet(self, name: &str) -> Self {
        Self { sheet: Some(name.to_owned()), ..self }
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

    /// Calls `callback` as bytes are read, or the rows of a Parquet file.
    pub fn on_progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Listener::new(callback), ..self }
    }

    /// The format that this reader takes a file of this name to have. That of `.svm.gz` is svmlight.
    pub fn format_of(&self, path: impl AsRef<Path>) -> Format {
        let path = path.as_ref();
        let format = self.format.unwrap_or(Format::of_extension(path));
        let holds_svmlight = Format::of_extension(&path.with_extension("")) == Format::Svmlight;
        if format == Format::Gz && holds_svmlight { Format::Svmlight } else { format }
    }

    /// Reads a whole file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.batches(path)?.whole()
    }

    /// Reads a whole stream. Its `name` appears in messages and, like a file's, shows its format.
    pub fn read_from(&self, input: impl Read, name: &str) -> Result<Table> {
        self.batches_from(input, name)?.whole()
    }

    /// Reads a file a few megabytes at a time, so that memory does not grow with it. A workbook's sheet is held whole.
    pub fn batches(&self, path: impl AsRef<Path>) -> Result<Batches<'static>> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|cause| Error::io("read", &name, cause))?;
        let input = match file.metadata() {
            Ok(about) if about.is_file() => Input::File(file, about.len()),
            _ => Input::Stream(Box::new(file)),
        };
        Batches::open(input, &name, self)
    }

    /// Reads a stream a few megabytes at a time.
    pub fn batches_from<'a>(&self, input: impl Read + 'a, name: &str) -> Result<Batches<'a>> {
        Batches::open(Input::Stream(Box::new(input)), name, self)
    }

    /// Skips the columns of a Parquet file that `used` does not name.
    pub(crate) fn only(self, used: impl Fn(&Table) -> Option<Vec<String>> + Send + Sync + 'static) -> Self {
        Self { used: Some(Used(Arc::new(used))), ..self }
    }

    pub(super) fn find_encoding(&self) -> Result<&'static Encoding> {
        let Some(label) = &self.encoding else { return Ok(UTF_8) };
        let help = "use a name such as windows-1252, latin1, shift_jis or utf-16le";
        let unknown = || Error::settings(format!("`{label}` is not a known encoding"), help);
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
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

/// The columns that a job uses, given a table that has only the file's names. `None` stands for all.
#[derive(Clone)]
#[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet can skip a column"))]
pub(super) struct Used(pub Arc<Choice>);

type Choice = dyn Fn(&Table) -> Option<Vec<String>> + Send + Sync;

impl fmt::Debug for Used {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Used")
    }
}
