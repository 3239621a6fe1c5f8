//! Named columns of equal length.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;

use super::column::{Column, word_of};
use super::kinds::header_looks_like_data;
use super::rules::Rules;
use super::{Decimal, Remedies};
use crate::domain::RowSelection;
use crate::kernel::{Sparse, map_each};
use crate::message::text::{counted, folded, named, nearest};
use crate::message::{Error, Place, Result, Sentence, Setting, limits, sentence};
use crate::read::Reader;

/// Named columns of numbers and words, and optionally a block of sparse inputs. Cloning one is cheap.
///
/// A table keeps cells as they were written. What counts as missing, and which columns are categories, is decided by
/// the [`Classifier`](crate::Classifier) or [`Model`](crate::Model) that uses it.
///
/// ```
/// use logitnet::Table;
///
/// let table = Table::new()
///     .with_numbers("dose", [0.5, 2.0, f64::NAN])?
///     .with_labels("cured", ["no", "yes", "yes"])?;
/// assert_eq!(table.rows(), 3);
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Table(Arc<Contents>);

#[derive(Clone, Default)]
struct Contents {
    columns: Vec<Column>,
    places: foldhash::HashMap<String, usize>,
    /// The places of each name in any letter case, found when first needed.
    any_case: OnceLock<foldhash::HashMap<String, Vec<usize>>>,
    rows: usize,
    /// Rows whose cells are all empty. They keep their place in predictions, and are otherwise absent.
    blanks: Vec<usize>,
    /// With the index that its first column is called by.
    sparse: Option<(Arc<Sparse>, usize)>,
    origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// Empty for a table that was built in memory.
    pub file: String,
    /// `(row, line)` wherever a row is not on the line after the row before.
    pub jumps: Vec<(usize, usize)>,
    /// The mark, if the user named it.
    pub decimal: Option<Decimal>,
    /// `None` unless it is a delimited file of several columns.
    pub delimiter: Option<char>,
    /// Whether the names of the columns come from a file's first row.
    pub has_header: bool,
    /// The width of the matrix that it was made from, whose columns have only their order to go by.
    pub matrix_width: Option<usize>,
}

impl Origin {
    pub fn line(&self, row: usize) -> Option<usize> {
        let (first, line) = self.jumps[..self.jumps.partition_point(|&(first, _)| first <= row)].last()?;
        Some(line + row - first)
    }
}

impl Table {
    /// The name of the label column of an svmlight file.
    pub const LABEL: &str = "label";

    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a delimited or svmlight file with the default [`Reader`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Reader::new().read(path)
    }

    /// A table of `width` columns named `V1`, `V2`, …, from values given row by row. NaN is a missing cell.
    pub fn from_rows<T: Copy + Into<f64> + Sync>(values: &[T], width: usize) -> Result<Self> {
        if width == 0 || !values.len().is_multiple_of(width) {
            let message = format!("{} do not make whole rows of {width}", counted(values.len(), "value"));
            return Err(Error::data(message, "give the values row by row, and the number of columns"));
        }
        // A cache line of neighbouring columns at a time, so that the rows are read only once.
        const BAND: usize = 8;
        let rows = values.len() / width;
        let bands = map_each(width.div_ceil(BAND), 100 * rows, |band| {
            let first = band * BAND;
            let mut columns: Vec<Vec<f64>> =
                (first..width.min(first + BAND)).map(|_| Vec::with_capacity(rows)).collect();
            for block in values.chunks(128 * width) {
                for (column, at) in columns.iter_mut().zip(first..) {
                    column.extend(block.chunks_exact(width).map(|row| row[at].into()));
                }
            }
            columns
                .into_iter()
                .zip(first + 1..)
                .map(|(values, number)| numeric_column(format!("V{number}"), values))
                .collect::<Vec<_>>()
        });
        let origin = Origin { matrix_width: Some(width), ..Origin::default() };
        Ok(Self::assemble(bands.into_iter().flatten().collect(), rows, Vec::new(), origin))
    }

    /// Like [`from_rows`](Self::from_rows), from a `[rows, columns]` tensor on any device.
    pub fn from_tensor(tensor: Tensor<2>) -> Result<Self> {
        let [_, width] = tensor.dims();
        Self::from_rows(&tensor.try_into_vec_as::<f64>().map_err(Error::device)?, width)
    }

    /// A table of sparse inputs named `0`, `1`, …, from compressed rows as in SciPy's CSR.
    ///
    /// Row `i` has the values `values[starts[i]..starts[i + 1]]`, in the same range of `columns`.
    pub fn from_sparse(starts: &[usize], columns: &[u32], values: &[f64]) -> Result<Self> {
        let refuse = |what: String| {
            Error::data(
                format!("these are not compressed rows: {what}"),
                "give a start for each row and one more, and a column for each value",
            )
        };
        if starts.first() != Some(&0)
            || !starts.is_sorted()
            || starts.last() != Some(&columns.len())
            || columns.len() != values.len()
        {
            return Err(refuse(format!(
                "the starts must rise from 0 to the {} columns and {} values",
                columns.len(),
                values.len()
            )));
        }
        let (mut sparse, mut entries) = (Sparse::new(0), Vec::new());
        for (row, ends) in starts.windows(2).enumerate() {
            entries.extend((ends[0]..ends[1]).map(|at| (columns[at], values[at])));
            crate::read::push_row(&mut sparse, &mut entries).map_err(|what| refuse(format!("in row {row}, {what}")))?;
        }
        Ok(Self::assemble(Vec::new(), sparse.rows(), Vec::new(), Origin::default()).with_sparse(sparse, 0))
    }

    /// Adds a column of numbers. NaN is a missing cell.
    pub fn with_numbers<T: Into<f64>>(self, name: &str, values: impl IntoIterator<Item = T>) -> Result<Self> {
        self.with(numeric_column(name.to_owned(), values.into_iter().map(Into::into).collect()))
    }

    /// Adds a column of classes or levels. An empty label is a missing cell, but `NA` is a label like any other.
    pub fn with_labels<T: Display>(self, name: &str, labels: impl IntoIterator<Item = T>) -> Result<Self> {
        self.with(Column { is_literal: true, ..Column::new(name.to_owned(), labels.into_iter().map(Err)) })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// The names of the columns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.columns.iter().map(|column| column.name.as_str())
    }

    /// A column's numbers, with NaN for a missing cell. Its own cells settle the decimal mark.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let column = self.column(name)?;
        let rules = self.with_settled_mark(&[column], &Rules::default());
        Ok(Arc::unwrap_or_clone(column.numbers(self, &rules, Remedies::None)?.values))
    }

    /// A column's cells as text. A number is in its shortest form, unless the [`Reader`] kept the column verbatim.
    pub fn text(&self, name: &str) -> Result<Vec<String>> {
        let column = self.column(name)?;
        Ok(column
            .cells
            .iter()
            .map(|&cell| word_of(cell).map_or_else(|| cell.to_string(), |word| column.words[word].text.clone()))
            .collect())
    }

    fn with(mut self, column: Column) -> Result<Self> {
        let (name, rows, contents) = (&column.name, column.cells.len(), Arc::make_mut(&mut self.0));
        limits::ROWS.check("the table", rows, "fit a sample, or shards")?;
        if rows != contents.rows && (!contents.columns.is_empty() || contents.sparse.is_some()) {
            let message = format!(
                "column `{name}` has {}, but the table has {}",
                counted(rows, "row"),
                counted(contents.rows, "row")
            );
            return Err(Error::data(message, "give one value for each row"));
        }
        if contents.places.insert(name.clone(), contents.columns.len()).is_some() {
            return Err(Error::data(format!("the table already has a column `{name}`"), "choose another name"));
        }
        (contents.rows, contents.any_case) = (rows, OnceLock::new());
        contents.columns.push(column);
        Ok(self)
    }

    pub(crate) fn assemble(columns: Vec<Column>, rows: usize, blanks: Vec<usize>, origin: Origin) -> Self {
        let places = columns.iter().enumerate().map(|(at, column)| (column.name.clone(), at)).collect();
        Self(Arc::new(Contents { columns, places, rows, blanks, origin, ..Contents::default() }))
    }

    pub(crate) fn with_sparse(mut self, sparse: Sparse, first: usize) -> Self {
        Arc::make_mut(&mut self.0).sparse = Some((Arc::new(sparse), first));
        self
    }

    pub(crate) fn sparse(&self) -> Option<&(Arc<Sparse>, usize)> {
        self.0.sparse.as_ref()
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// The rows that are not blank.
    pub(crate) fn filled_rows(&self) -> RowSelection {
        let all = RowSelection::All(self.rows());
        if self.0.blanks.is_empty() { all } else { all.filter(|row| self.0.blanks.binary_search(&row).is_err()) }
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// What messages call the table.
    pub(crate) fn name(&self) -> &str {
        if self.0.origin.file.is_empty() { "the table" } else { &self.0.origin.file }
    }

    /// Where a row is, for a message.
    pub(crate) fn place(&self, row: usize) -> Place {
        self.0.origin.line(row).map_or(Place::Row(row), |line| Place::Line { file: self.name().to_owned(), line })
    }

    /// The column of exactly this name or, failing that, the only one that has it in another letter case.
    pub(crate) fn column(&self, name: &str) -> Result<&Column> {
        self.position(name).map(|at| &self.0.columns[at])
    }

    /// The places of the columns that `name` could mean.
    fn matches(&self, name: &str) -> &[usize] {
        if let Some(at) = self.0.places.get(name) {
            return std::slice::from_ref(at);
        }
        let any_case = self.0.any_case.get_or_init(|| {
            let mut places = foldhash::HashMap::<_, Vec<usize>>::default();
            self.names().enumerate().for_each(|(at, name)| places.entry(folded(name)).or_default().push(at));
            places
        });
        any_case.get(&folded(name)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.matches(name).len() == 1
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        let alike = self.matches(name);
        if let &[at] = alike {
            return Ok(at);
        }
        let help = if alike.is_empty() {
            self.advice_on_absent_column(name)
        } else {
            format!("say which of {} you mean", named(alike.iter().map(|&at| &self.0.columns[at].name))).into()
        };
        Err(Error::data(format!("{} has no column `{name}`", self.name()), help).in_column(name))
    }

    fn advice_on_absent_column(&self, name: &str) -> Sentence {
        let (origin, names) = (self.origin(), named(self.names()));
        match nearest(name, self.names()) {
            _ if self.sparse().is_some() => "sparse input has no named columns but its labels".into(),
            _ if header_looks_like_data(self) => sentence!["the first row looks like data: ", without_header()],
            Some((nearest, likeness)) if likeness > 0.8 => format!("did you mean `{nearest}`?").into(),
            _ if origin.file.is_empty() => format!("its columns are {names}").into(),
            _ if self.0.columns.len() == 1 => {
                sentence![
                    format!("its only column is {names}; if that is several, name the delimiter with "),
                    Setting::Delimiter
                ]
            }
            _ if origin.has_header => {
                sentence![format!("its columns are {names}; if that row is data, "), without_header()]
            }
            _ => sentence![format!("its columns are {names}; give them other names with "), Setting::Columns],
        }
    }
}

/// The ways to read a first row as data.
pub(crate) fn without_header() -> Sentence {
    sentence!["use ", Setting::NoHeader, " or name the columns with ", Setting::Columns]
}

fn numeric_column(name: String, values: Vec<f64>) -> Column {
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        return Column::of_numbers(name, Arc::new(values));
    }
    let word = |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
    Column::new(name, values.into_iter().map(|value| if value.is_finite() { Ok(value) } else { Err(word(value)) }))
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("rows", &self.rows()).field("columns", &self.names().collect::<Vec<_>>()).finish()
    }
}
