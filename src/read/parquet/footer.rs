//! What a Parquet file says of itself: its columns and its row groups.

use std::cell::LazyCell;
use std::ops::Range;

use parquet::basic::Compression;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};

use super::chunk::Meaning;
use super::storage::Storage;
use super::{TOO_LARGE, guarded};
use crate::domain::Format;
use crate::kernel::Cells;
use crate::message::text::folded;
use crate::message::{Error, ErrorKind, Result, limits};
use crate::read::Reader;
use crate::read::layout::{first_repeated, name_the_unnamed};
use crate::table::{Column, Decimal, Origin, Table, Unread, Vocabulary};

/// A column that is decoded.
pub(super) struct Leaf {
    /// Its index among the table's columns.
    column: usize,
    /// Its index among the file's, where each part of a nested column counts.
    index: usize,
    pub meaning: Meaning,
}

pub(super) struct Footer {
    pub file: String,
    metadata: ParquetMetaData,
    /// Every column's name, and why it is not read.
    columns: Vec<(String, Option<Unread>)>,
    pub leaves: Vec<Leaf>,
    /// The rows of each row group.
    pub groups: Vec<usize>,
    pub rows: usize,
    /// The mark of numbers that are stored as text, if the user named it.
    decimal: Option<Decimal>,
}

impl Footer {
    pub fn read(storage: &Storage, reader: &Reader) -> Result<Self> {
        let file = storage.name.clone();
        let metadata = guarded(&file, || ParquetMetaDataReader::new().parse_and_finish(storage))?;
        let groups = count_rows(&metadata).ok_or_else(|| Error::damaged(&file, "its counts of rows disagree"))?;
        let mut footer = Self {
            file,
            metadata,
            columns: Vec::new(),
            leaves: Vec::new(),
            rows: groups.iter().sum(),
            groups,
            decimal: reader.decimal,
        };
        footer.find_columns()?;
        footer.skip_unused(reader);
        footer.check_size(storage.size)?;
        Ok(footer)
    }

    fn find_columns(&mut self) -> Result<()> {
        let (file, schema) = (&self.file, self.metadata.file_metadata().schema_descr());
        let fields = schema.root_schema().get_fields();
        limits::COLUMNS.check(file, fields.len(), "use the svmlight format for very wide data")?;
        let mut names: Vec<String> = fields.iter().map(|field| field.name().trim().to_owned()).collect();
        name_the_unnamed(&mut names);
        if let Some(name) = first_repeated(names.iter()) {
            return Err(Error::data(format!("two columns of {file} are named `{name}`"), "rename one").in_column(name));
        }
        self.columns = names.into_iter().map(|name| (name, Some(Unread::Nested))).collect();
        for (index, descriptor) in schema.columns().iter().enumerate() {
            if let Some(meaning) = Meaning::of(descriptor) {
                let column = schema.get_column_root_idx(index);
                self.columns[column].1 = None;
                self.leaves.push(Leaf { column, index, meaning });
            }
        }
        Ok(())
    }

    fn skip_unused(&mut self, reader: &Reader) {
        let header = self.table(Vec::new(), 0..0);
        let Some(used) = reader.used.as_ref().and_then(|used| used.0(&header)) else { return };
        let used: foldhash::HashSet<String> = used.iter().chain(&reader.verbatim).map(|name| folded(name)).collect();
        for (name, unread) in self.columns.iter_mut().filter(|(_, unread)| unread.is_none()) {
            *unread = (!used.contains(&folded(name))).then_some(Unread::Skipped);
        }
        self.leaves.retain(|leaf| self.columns[leaf.column].1.is_none());
    }

    /// Refuses what the footer shows to be past the limits, before any page is read.
    fn check_size(&self, size: u64) -> Result<()> {
        let file = &self.file;
        limits::ROWS.check(file, self.rows, "fit a sample, or shards")?;
        limits::check_unpacked(file, size, self.rows.saturating_mul(self.leaves.len().max(1)), "cells", TOO_LARGE)?;
        let mut bytes = 0_usize;
        for group in self.metadata.row_groups() {
            for chunk in self.leaves.iter().map(|leaf| group.column(leaf.index)) {
                if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
                    let message = format!("{file} is compressed with Brotli or LZO, which are not read");
                    return Err(Error::new(ErrorKind::Format, message, "write it with Snappy, Zstandard, gzip or LZ4"));
                }
                bytes = bytes.saturating_add(chunk.uncompressed_size().max(0) as usize);
            }
        }
        limits::check_unpacked(file, size, bytes, "bytes", TOO_LARGE)
    }

    pub fn chunk(&self, leaf: &Leaf, group: usize) -> &ColumnChunkMetaData {
        self.metadata.row_group(group).column(leaf.index)
    }

    /// These rows, from the cells and words of each leaf. The other columns keep their names, and share empty cells.
    pub fn table(&self, decoded: Vec<(Cells, Vocabulary)>, rows: Range<usize>) -> Table {
        let empty = LazyCell::new(|| Column::new(String::new(), rows.clone().map(|_| Err(""))));
        let mut decoded = decoded.into_iter();
        let column =
            |(name, unread): &(String, Option<Unread>)| match if unread.is_none() { decoded.next() } else { None } {
                Some((cells, words)) => Column::of_cells(name.clone(), cells, words),
                None => Column { name: name.clone(), unread: *unread, ..Column::clone(&empty) },
            };
        let origin = Origin {
            file: self.file.clone(),
            format: Format::Parquet,
            jumps: vec![(0, rows.start + 1)],
            decimal: self.decimal,
            ..Origin::default()
        };
        Table::assemble(self.columns.iter().map(column).collect(), rows.len(), Vec::new(), origin)
    }
}

/// The rows of each row group, if the footer's counts agree.
fn count_rows(metadata: &ParquetMetaData) -> Option<Vec<usize>> {
    let rows = |group: &RowGroupMetaData| {
        let mut flat = group.columns().iter().filter(|chunk| chunk.column_descr().max_rep_level() == 0);
        let is_even = flat.all(|chunk| chunk.num_values() == group.num_rows());
        if is_even { usize::try_from(group.num_rows()).ok() } else { None }
    };
    let groups: Vec<usize> = metadata.row_groups().iter().map(rows).collect::<Option<_>>()?;
    let total = groups.iter().try_fold(0_i64, |total, &rows| total.checked_add(rows as i64))?;
    (total == metadata.file_metadata().num_rows()).then_some(groups)
}
