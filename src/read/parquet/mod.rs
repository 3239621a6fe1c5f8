//! Parquet into tables.
//!
//! The `footer` lists the columns and the row groups. Each column of each row group is a `chunk`, which one thread
//! decodes from `storage`.

mod chunk;
mod footer;
mod storage;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parquet::errors::ParquetError;
use rayon::prelude::*;

use self::chunk::Chunk;
use self::footer::{Footer, Leaf};
use self::storage::Storage;
use super::Reader;
use super::open::{Parser, Seekable};
use crate::kernel::Cells;
use crate::message::{Error, Listener, Result, limits};
use crate::table::{Table, Vocabulary, word_of};

/// The cells in a batch, and the most probabilities that it will give.
const BATCH_CELLS: usize = 1 << 19;
const TOO_LARGE: &str = "if it really is a table, write it again without compression or dictionaries";

pub(super) struct Parquet {
    storage: Arc<Storage>,
    footer: Footer,
    listener: Listener,
    batch_rows: usize,
    /// The rows that earlier batches held.
    done: usize,
    /// The row groups that batches have started, and the chunks and the unread rows of the last.
    started: usize,
    chunks: Vec<Chunk>,
    left: usize,
}

impl Parquet {
    pub fn new(file: Box<dyn Seekable>, name: &str, size: u64, reader: &Reader) -> Result<Self> {
        let storage = Arc::new(Storage::new(file, name.to_owned(), size));
        let footer = Footer::read(&storage, reader)?;
        let batch_rows = BATCH_CELLS.div_ceil(footer.leaves.len().max(reader.classes).max(1));
        let listener = reader.listener.clone();
        Ok(Self { storage, footer, listener, batch_rows, done: 0, started: 0, chunks: Vec::new(), left: 0 })
    }

    fn whole(&self) -> Result<Table> {
        let Self { storage, footer, listener, .. } = self;
        let rows = footer.rows;
        let room = |_| Cells::try_zeros(rows).ok_or_else(|| limits::out_of_memory(&footer.file));
        let columns: Vec<Cells> = footer.leaves.iter().map(room).collect::<Result<_>>()?;
        let decoded = AtomicUsize::new(0);
        let column = |(leaf, mut cells): (&Leaf, Cells)| {
            let mut rest = &mut cells[..];
            let mut parts: Vec<_> = footer.groups.iter().filter_map(|&rows| rest.split_off_mut(..rows)).collect();
            let decode = |(group, part): (usize, &mut &mut [f64])| {
                let done = decoded.fetch_add(part.len(), Ordering::Relaxed);
                listener.tell("reading", done / footer.leaves.len(), Some(rows));
                guarded(&footer.file, || Chunk::new(storage, footer.chunk(leaf, group), leaf.meaning)?.decode(part))
            };
            let words = in_order(parts.par_iter_mut().enumerate().map(decode))?;
            let words = merge(parts, words);
            Ok((cells, words))
        };
        Ok(footer.table(in_order(footer.leaves.par_iter().zip(columns).map(column))?, 0..rows))
    }

    /// The next rows of one row group.
    fn batch(&mut self) -> Result<Table> {
        let footer = &self.footer;
        while self.left == 0 {
            let open = |leaf: &Leaf| Chunk::new(&self.storage, footer.chunk(leaf, self.started), leaf.meaning);
            self.chunks = guarded(&footer.file, || footer.leaves.iter().map(open).collect())?;
            self.left = footer.groups[self.started];
            self.started += 1;
        }
        let rows = self.left.min(self.batch_rows);
        let column = |chunk: &mut Chunk| {
            let mut cells = Cells::from(vec![0.0; rows]);
            let words = guarded(&footer.file, || chunk.decode(&mut cells))?;
            Ok((cells, words))
        };
        let columns = in_order(self.chunks.par_iter_mut().map(column))?;
        self.left -= rows;
        self.listener.tell("reading", self.done + rows, Some(footer.rows));
        Ok(footer.table(columns, self.done..self.done + rows))
    }
}

impl Parser for Parquet {
    fn is_done(&self) -> bool {
        self.done == self.footer.rows
    }

    fn table(&mut self, all: bool) -> Result<Table> {
        let table = if all || self.footer.rows == 0 { self.whole() } else { self.batch() }?;
        self.done += table.rows();
        Ok(table)
    }
}

/// The words of a whole column from those of its parts, whose cells are made to point to them.
fn merge(parts: Vec<&mut [f64]>, vocabularies: Vec<Vocabulary>) -> Vocabulary {
    let mut merged = Vocabulary::default();
    let mut start = 0;
    for (part, own) in parts.into_iter().zip(vocabularies) {
        if start == 0 {
            merged = own;
        } else if !own.0.is_empty() {
            let words: Vec<f64> =
                own.0.iter().map(|(text, (row, count))| merged.add(text, start + row, *count)).collect();
            part.iter_mut().for_each(|cell| *cell = word_of(*cell).map_or(*cell, |word| words[word]));
        }
        start += part.len();
    }
    merged
}

/// Collects results so that the error, if there are several, does not depend on the threads.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Calls the `parquet` crate, which reports some kinds of damage only by panicking.
fn guarded<T>(file: &str, work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|_| Error::damaged(file, "it cannot be decoded"))?;
    outcome.map_err(|cause| match cause {
        ParquetError::External(cause) => cause.downcast().map_or_else(|cause| Error::damaged(file, cause), |own| *own),
        cause => Error::damaged(file, cause),
    })
}
