//! Delimited text into tables, in parallel, without holding the text.

use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::chunk::{Chunk, Fault, Format};
use super::column::{Column, Word, word_cell, word_of};
use super::layout::Layout;
use super::number::{is_ambiguous, is_code};
use super::source::{PIECE, Source, not_text};
use super::table::Origin;
use super::{Decimal, Reader, Table};
use crate::limits;
use crate::message::text::{counted, folded};
use crate::message::{Error, Result};

/// The first piece is small, since cells are slow to parse until they have settled the decimal mark.
const FIRST_PIECE: usize = 1 << 13;
/// Columns that are kept after the last one with a name. A spreadsheet may write thousands, all empty.
const MOST_UNNAMED: usize = 8;

/// A column while it is being read.
#[derive(Default)]
struct Growing {
    cells: Vec<f64>,
    words: IndexMap<String, (usize, usize), foldhash::fast::RandomState>,
    /// How many of the words have had their say on the decimal mark.
    voted: usize,
}

impl Growing {
    /// Fails with the row of a word that is not UTF-8.
    fn append(&mut self, chunk: &Chunk, column: usize) -> Result<(), usize> {
        let (start, cells) = (self.cells.len(), chunk.column(column));
        let mut places = Vec::with_capacity(chunk.words[column].len());
        for (word, &(row, count)) in &chunk.words[column] {
            let word = str::from_utf8(word).map_err(|_| start + row)?.trim();
            let place = self
                .words
                .get_index_of(word)
                .unwrap_or_else(|| self.words.insert_full(word.into(), (start + row, 0)).0);
            self.words[place].1 += count;
            places.push(word_cell(place));
        }
        if places.is_empty() {
            self.cells.extend_from_slice(cells);
        } else {
            self.cells.extend(cells.iter().map(|&cell| word_of(cell).map_or(cell, |word| places[word])));
        }
        Ok(())
    }

    /// Turns the words that are numbers after all into numbers. They stay listed, for their spelling.
    fn finish(mut self, name: String, decimal: Option<Decimal>, verbatim: bool) -> Column {
        let number = |text: &str| match decimal {
            _ if verbatim || is_code(text) => None,
            Some(decimal) => decimal.parse(text),
            None => Decimal::Point.parse(text).filter(|_| !text.contains(['.', ','])),
        };
        let numbers: Vec<Option<f64>> =
            self.words.iter().map(|(text, &(_, count))| number(text).filter(|_| count > 0)).collect();
        let mut left: usize =
            self.words.values().zip(&numbers).filter(|(_, number)| number.is_some()).map(|(word, _)| word.1).sum();
        let mut cells = self.cells.iter_mut();
        while let Some(cell) = cells.next().filter(|_| left > 0) {
            if let Some(number) = word_of(*cell).and_then(|word| numbers[word]) {
                (*cell, left) = (number, left - 1);
            }
        }
        self.cells.shrink_to_fit();
        let word = |((text, (first_row, count)), number): (_, Option<f64>)| Word {
            text,
            first_row,
            count: if number.is_some() { 0 } else { count },
        };
        Column { name, cells: Arc::new(self.cells), words: self.words.into_iter().zip(numbers).map(word).collect() }
    }
}

pub(super) struct Delimited<'a> {
    source: Source<'a>,
    format: Format,
    names: Vec<String>,
    /// Which of them the header gave.
    is_named: Vec<bool>,
    /// The most bytes in one piece of a batch.
    batch_piece: usize,
    /// The mark to assume for the likes of `1,250` where a batch must be handed out before the file has settled one.
    assumed_decimal: Option<Decimal>,
    /// The number of the next line to be read.
    line: usize,
    started: bool,
    /// Empty rows that have a place only if data follows. `None` before any data.
    held_blanks: Option<usize>,
}

impl<'a> Delimited<'a> {
    pub fn new(mut source: Source<'a>, reader: &Reader) -> Result<Self> {
        // Enough for a few long lines too.
        let first_line = source.whole(FIRST_PIECE, None, || 1)?;
        let top = source.whole((4 * first_line).clamp(1 << 16, limits::LINE.most), None, || 1)?;
        let layout = Layout::find(&source.pending[..top], &source.name, reader)?;
        source.pending.drain(..layout.start);
        let (cells, mut names) = (layout.names.len(), layout.names);
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        names.truncate(named + MOST_UNNAMED);
        let is_named = names.iter().map(|name| !name.is_empty()).collect();
        name_the_unnamed(&mut names);
        let is_verbatim = |name: &String| reader.verbatim.iter().any(|wanted| folded(wanted) == folded(name));
        let format = Format {
            delimiter: layout.delimiter,
            decimal: reader.decimal,
            verbatim: names.iter().map(is_verbatim).collect(),
            named,
            cells,
        };
        Ok(Self {
            source,
            format,
            names,
            is_named,
            batch_piece: reader.batch_piece(),
            assumed_decimal: reader.assumed_decimal,
            line: layout.line,
            started: false,
            held_blanks: None,
        })
    }

    pub fn is_done(&self) -> bool {
        self.source.ended && self.source.pending.is_empty()
    }

    /// The next rows: all that are left, or if `all` is false a few megabytes of them.
    pub fn table(&mut self, all: bool) -> Result<Table> {
        let mut columns: Vec<Growing> = self.names.iter().map(|_| Growing::default()).collect();
        let mut origin =
            Origin { file: self.source.name.clone(), semicolons: self.format.delimiter == b';', ..Origin::default() };
        let (mut rows, mut blanks) = (0, Vec::new());
        loop {
            // Wide rows come in larger pieces, or appending to each column would cost more than parsing.
            let size = if self.started { PIECE.max(256 * self.names.len()).min(16 * PIECE) } else { FIRST_PIECE };
            let size = if all { size } else { size.min(self.batch_piece) };
            let count = match self.format.decimal {
                _ if !self.started => 1,
                // Which cells get to vote on the mark must not depend on the number of threads.
                None => 8,
                Some(_) => (2 * rayon::current_num_threads()).clamp(4, 16),
            };
            let pieces = self.source.pieces(size, count, Some(self.format.delimiter), self.line)?;
            let mut chunks = Vec::new();
            for parsed in pieces.par_iter().map(|piece| Chunk::parse(piece, &self.format)).collect::<Vec<_>>() {
                let chunk = parsed.map_err(|(line, fault)| self.refuse(self.line + line, fault))?;
                origin.jumps.extend(chunk.jumps.iter().map(|(row, line)| (rows + row, self.line + line)));
                blanks.extend(chunk.blanks.iter().map(|row| rows + row));
                (rows, self.line) = (rows + chunk.rows, self.line + chunk.lines);
                chunks.push(chunk);
            }
            limits::ROWS.check(&origin.file, rows, "fit a sample, or shards")?;
            // Room for the whole file at once, since a column that grows leaves its old copies with the allocator.
            let expected = self
                .source
                .share_done()
                .filter(|_| all && self.started)
                .map(|share| (1.03 * rows as f64 / share) as usize);
            let append = |(at, column): (usize, &mut Growing)| {
                if let Some(expected) = expected.filter(|_| column.cells.capacity() < rows) {
                    // The guess can be far too high, and then the column just grows.
                    let _ = column.cells.try_reserve(expected - column.cells.len());
                }
                chunks.iter().try_for_each(|chunk| column.append(chunk, at)).err()
            };
            if let Some(row) = columns.par_iter_mut().enumerate().filter_map(append).min() {
                return Err(not_text(&origin.file, origin.line(row).unwrap_or(self.line)));
            }
            self.format.decimal = self.format.decimal.or_else(|| vote(&mut columns));
            if self.is_done() || (std::mem::replace(&mut self.started, true) && !all) {
                break;
            }
        }
        if !self.is_done()
            && self.format.decimal.is_none()
            && columns.iter().any(|column| column.words.keys().any(|word| is_ambiguous(word)))
        {
            self.format.decimal = self.assumed_decimal;
        }
        if let Some(line) = self.repeated_header(&columns).and_then(|row| origin.line(row)) {
            let message = format!("{}, line {line}: this row repeats the names of the columns", origin.file);
            return Err(Error::data(message, "delete it; where files are joined, keep only the first header"));
        }
        origin.decimal = self.format.decimal;
        let finish = |(at, column): (usize, Growing)| {
            column.finish(self.names[at].clone(), origin.decimal, self.format.verbatim[at])
        };
        let mut columns: Vec<Column> = columns.into_par_iter().enumerate().map(finish).collect();
        self.trim_blanks(&mut columns, &mut origin, &mut blanks, rows);
        let (rows, mut is_named) = (columns[0].cells.len(), self.is_named.iter());
        // A column that is empty in one batch may not be in the next.
        columns.retain(|column| is_named.next() == Some(&true) || !all || !column.is_empty());
        Ok(Table::assemble(columns, rows, blanks, origin))
    }

    /// The row in which each of several columns first holds its own name.
    fn repeated_header(&self, columns: &[Growing]) -> Option<usize> {
        let named = columns.iter().zip(&self.names).zip(&self.is_named).filter(|(_, is_named)| **is_named);
        let rows: Vec<usize> =
            named.map(|((column, name), _)| Some(column.words.get(name)?.0)).collect::<Option<_>>()?;
        (rows.len() > 1 && rows.iter().all(|&row| row == rows[0])).then(|| rows[0])
    }

    /// Leaves only the empty rows that lie between rows of data, counting those at the end of the batch before.
    fn trim_blanks(&mut self, columns: &mut [Column], origin: &mut Origin, blanks: &mut Vec<usize>, rows: usize) {
        let trailing = blanks.iter().rev().zip((0..rows).rev()).take_while(|&(&blank, row)| blank == row).count();
        blanks.truncate(blanks.len() - trailing);
        let leading = blanks.iter().zip(0..).take_while(|&(&blank, row)| blank == row).count();
        let (kept, added) = match self.held_blanks {
            _ if trailing == rows => (0..0, 0),
            Some(held) => (0..rows - trailing, held),
            None => (leading..rows - trailing, 0),
        };
        self.held_blanks = if trailing == rows { self.held_blanks.map(|held| held + rows) } else { Some(trailing) };
        if kept.len() < rows || added > 0 {
            columns.iter_mut().for_each(|column| column.reframe(kept.clone(), added));
            *blanks = (0..added).chain(blanks[kept.start..].iter().map(|row| row + added - kept.start)).collect();
            for (row, line) in &mut origin.jumps {
                (*row, *line) = ((*row + added).saturating_sub(kept.start), *line + kept.start.saturating_sub(*row));
            }
        }
    }

    fn refuse(&self, line: usize, fault: Fault) -> Error {
        let place = format!("{}, line {line}", self.source.name);
        match fault {
            Fault::OpenQuote => Error::data(
                format!("{place}: a quote opens here and never closes"),
                "close it, and write a quote inside a quoted cell twice",
            ),
            Fault::Length(cells) => Error::data(
                format!(
                    "{place}: this row has {}, but the table has {}",
                    counted(cells, "cell"),
                    counted(self.format.named, "column")
                ),
                "correct or delete the row, put quotes round any cell that holds the delimiter, or name the delimiter with --delimiter",
            ),
        }
    }
}

/// Names columns as pandas does: `Unnamed: 0`, or `Unnamed: 0.1` if that is taken.
fn name_the_unnamed(names: &mut [String]) {
    let taken: foldhash::HashSet<String> = names.iter().filter(|name| name.starts_with("Unnamed: ")).cloned().collect();
    for (at, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        let mut candidates = [format!("Unnamed: {at}")].into_iter().chain((1..).map(|n| format!("Unnamed: {at}.{n}")));
        *name = candidates.find(|name| !taken.contains(name)).unwrap_or_default();
    }
}

/// The mark that most of the new cells need, if any needs one.
fn vote(columns: &mut [Growing]) -> Option<Decimal> {
    let mut votes = [0, 0];
    for column in columns {
        for (word, &(_, count)) in &column.words.as_slice()[column.voted..] {
            if let Some(decimal) = word.contains(['.', ',']).then(|| Decimal::shown_by(word)).flatten() {
                votes[decimal as usize] += count;
            }
        }
        column.voted = column.words.len();
    }
    (votes != [0, 0]).then_some(if votes[1] > votes[0] { Decimal::Comma } else { Decimal::Point })
}
