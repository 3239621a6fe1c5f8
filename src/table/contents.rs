//! Named columns of equal length.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::column::{Column, Unread, word_of};
use super::kinds::header_looks_like_data;
use super::rules::Rules;
use super::{Decimal, Remedies};
use crate::domain::{Format, RowSelection};
use crate::kernel::Sparse;
use crate::message::text::{counted, folded, named, nearest};
use crate::message::{Error, Place, Result, Sentence, Setting, limits, sentence};

/// A column's name is offered in place of an absent one if they are at least this alike, from 0 to 1.
const LEAST_LIKENESS: f64 = 0.8;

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
    /// Of the columns, by the hash of their names.
    indices: HashTable<usize>,
    hasher: RandomState,
    /// The indices of each name in any letter case, found when first needed.
    any_case: OnceLock<foldhash::HashMap<String, Vec<usize>>>,
    rows: usize,
    /// Rows whose cells are all empty. They keep their place in predictions, and are otherwise absent.
    blanks: Vec<usize>,
    /// With the index that its first column is called by.
    sparse: Option<(Arc<Sparse>, usize)>,
    origin: Origin,
}

impl Contents {
    fn index_of(&self, name: &str) -> Option<&usize> {
        self.indices.find(self.hasher.hash_one(name), |&index| self.columns[index].name == name)
    }

    /// Lets the columns from `first` on be found by name.
    fn index_from(&mut self, first: usize) {
        let hash = |&index: &usize| self.hasher.hash_one(self.columns[index].name.as_str());
        self.indices.reserve(self.columns.len() - first, hash);
        for index in first..self.columns.len() {
            self.indices.insert_unique(hash(&index), index, hash);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// Empty for a table that was built in memory.
    pub file: String,
    pub format: Format,
    /// `(row, line)` wherever a row is not on the line after the row before. A format without lines counts its rows.
    pub jumps: Vec<(usize, usize)>,
    /// The mark, if the user named it.
    pub decimal: Option<Decimal>,
    /// `None` unless it is a delimited file of several columns.
    pub delimiter: Option<char>,
    /// Whether the names of the columns come from a file's first row.
    pub has_header: bool,
    /// The width of the matrix that it was made from, whose columns have only their order to go by.
    pub matrix_width: Option<usize>,
    /// For a table that was taken from another, which row of the file each row is.
    pub taken: Option<RowSelection>,
}

impl Origin {
    /// The line of a row, counted among the rows of the file.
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
        Ok(column.numbers(self, &rules, Remedies::None)?.values.to_vec())
    }

    /// A column's cells as text. A number is in its shortest form, unless it was read [verbatim](crate::Reader::verbatim).
    pub fn text(&self, name: &str) -> Result<Vec<String>> {
        let column = self.column(name)?;
        let text = |&cell: &f64| word_of(cell).map_or_else(|| cell.to_string(), |word| column.words[word].text.clone());
        Ok(column.cells.iter().map(text).collect())
    }

    pub(super) fn with(mut self, column: Column) -> Result<Self> {
        let name = &column.name;
        let rows = column.cells.len();
        let contents = Arc::make_mut(&mut self.0);
        limits::ROWS.check("the table", rows, "fit a sample, or shards")?;
        if rows != contents.rows && (!contents.columns.is_empty() || contents.sparse.is_some()) {
            let [own, others] = [rows, contents.rows].map(|rows| counted(rows, "row"));
            let message = format!("column `{name}` has {own}, but the table has {others}");
            return Err(Error::data(message, "give one value for each row"));
        }
        if contents.index_of(name).is_some() {
            return Err(Error::data(format!("the table already has a column `{name}`"), "choose another name"));
        }
        contents.rows = rows;
        contents.any_case = OnceLock::new();
        contents.columns.push(column);
        contents.index_from(contents.columns.len() - 1);
        Ok(self)
    }

    pub(crate) fn assemble(columns: Vec<Column>, rows: usize, blanks: Vec<usize>, origin: Origin) -> Self {
        let mut contents = Contents { columns, rows, blanks, origin, ..Contents::default() };
        contents.index_from(0);
        Self(Arc::new(contents))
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

    pub(crate) fn is_blank(&self, row: usize) -> bool {
        self.0.blanks.binary_search(&row).is_ok()
    }

    /// The rows that are not blank.
    pub(crate) fn filled_rows(&self) -> RowSelection {
        let all = RowSelection::All(self.rows());
        if self.0.blanks.is_empty() { all } else { all.filter(|row| !self.is_blank(row)) }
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
        match &self.0.origin.taken {
            Some(taken) if !self.0.origin.file.is_empty() => self.place_in_file(taken.index(row)),
            _ => self.place_in_file(row),
        }
    }

    /// The same for a row that is counted among those of the file, whether or not it was taken.
    pub(super) fn place_in_file(&self, row: usize) -> Place {
        self.0.origin.line(row).map_or(Place::Row(row), |line| Place::in_file(self.name(), self.0.origin.format, line))
    }

    /// The column of exactly this name or, failing that, the only one that has it in another letter case.
    pub(crate) fn column(&self, name: &str) -> Result<&Column> {
        self.columns_in_turn()(name)
    }

    /// The same for one name after another. They usually come in the table's order, and then need no search.
    pub(crate) fn columns_in_turn<'a>(&'a self) -> impl FnMut(&str) -> Result<&'a Column> {
        let mut next = 0;
        move |name| {
            let is_next = self.0.columns.get(next).is_some_and(|column| column.name == name);
            let index = if is_next { next } else { self.position(name)? };
            next = index + 1;
            self.if_read(&self.0.columns[index])
        }
    }

    fn if_read<'a>(&self, column: &'a Column) -> Result<&'a Column> {
        let (what, help) = match column.unread {
            None => return Ok(column),
            Some(Unread::Nested) => ("holds nested or binary values", "flatten it into columns of numbers or text"),
            Some(Unread::Skipped) => ("was skipped as unused", "read the file with Reader::new(), which skips none"),
        };
        Err(Error::data(format!("column `{}` of {} {what}", column.name, self.name()), help).in_column(&column.name))
    }

    /// The indices of the columns that `name` could mean.
    fn matches(&self, name: &str) -> &[usize] {
        if let Some(index) = self.0.index_of(name) {
            return std::slice::from_ref(index);
        }
        let any_case = self.0.any_case.get_or_init(|| {
            let mut indices = foldhash::HashMap::<_, Vec<usize>>::default();
            self.names().enumerate().for_each(|(index, name)| indices.entry(folded(name)).or_default().push(index));
            indices
        });
        any_case.get(&folded(name)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.matches(name).len() == 1
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        let alike = self.matches(name);
        if let &[index] = alike {
            return Ok(index);
        }
        let help = if alike.is_empty() {
            self.advice_on_absent_column(name)
        } else {
            format!("say which of {} you mean", named(alike.iter().map(|&index| &self.0.columns[index].name))).into()
        };
        Err(Error::data(format!("{} has no column `{name}`", self.name()), help).in_column(name))
    }

    fn advice_on_absent_column(&self, name: &str) -> Sentence {
        let origin = self.origin();
        let names = named(self.names());
        match nearest(name, self.names()) {
            _ if self.sparse().is_some() => "sparse input has no named columns but its labels".into(),
            _ if header_looks_like_data(self) => sentence!["the first row looks like data: ", without_header()],
            Some((nearest, likeness)) if likeness > LEAST_LIKENESS => format!("did you mean `{nearest}`?").into(),
            _ if origin.file.is_empty() || origin.format == Format::Parquet => {
                format!("its columns are {names}").into()
            }
            _ if origin.format == Format::Xlsx && origin.has_header => {
                sentence![format!("its columns are {names}; if the table is on another sheet, use "), Setting::Sheet]
            }
            _ if self.0.columns.len() == 1 && origin.format != Format::Xlsx => {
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

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("rows", &self.rows()).field("columns", &self.names().collect::<Vec<_>>()).finish()
    }
}
