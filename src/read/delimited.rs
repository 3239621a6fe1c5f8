//! Delimited text into tables, in parallel, without holding the text.

use std::sync::Arc;

use rayon::prelude::*;

use super::chunk::{Chunk, ColumnGrammar, Fault, Grammar};
use super::layout::{Layout, name_the_unnamed};
use super::open::Parser;
use super::records::Dialect;
use super::source::{PIECE, Source};
use super::{Reader, foreign};
use crate::domain::Format;
use crate::kernel::Cells;
use crate::message::text::{counted, folded};
use crate::message::{Error, Result, Setting, limits, sentence};
use crate::table::{Column, Example, Form, Marks, Origin, Table, Vocabulary, Word, can_be_undone, word_of};

/// The first piece is small, since its cells keep their spelling, which is slow.
const FIRST_PIECE: usize = 1 << 13;
/// With more columns it would be a row or two, which tell little of how labels are spelled.
const MOST_SPELLED: usize = 4096;
/// The bytes that are parsed at a time, unless two pieces are more.
const MOST_TEXT: usize = 1 << 27;
/// Columns that are kept after the last one with a name. A spreadsheet may write thousands, all empty.
const MOST_UNNAMED: usize = 8;
/// Room for this many times the expected rows, since later rows may be a little shorter.
const HEADROOM: f64 = 1.03;

/// A column while it is being read.
struct Growing {
    cells: Cells,
    vocabulary: Vocabulary,
    marks: Marks,
}

impl Growing {
    fn new(grammar: &ColumnGrammar) -> Self {
        Self { cells: Cells::default(), vocabulary: Vocabulary::default(), marks: Marks::new(grammar.guess) }
    }

    /// Makes room for `rows` cells, or better for `expected`, and says whether there was any.
    fn reserve(&mut self, rows: usize, expected: Option<usize>) -> bool {
        let mut grow = |rows: usize| self.cells.try_grow(rows.max(2 * self.cells.len())).is_ok();
        // The guess can be far too high, and then the column just grows.
        expected.is_some_and(&mut grow) || grow(rows)
    }

    /// Fails with the row of a word that is not UTF-8.
    fn append(&mut self, chunk: &Chunk, column: usize) -> Result<(), usize> {
        let start = self.cells.len();
        let cells = chunk.column(column);
        let mut word_cells = Vec::with_capacity(chunk.words[column].len());
        for (word, &(row, count)) in &chunk.words[column] {
            let word = str::from_utf8(word).map_err(|_| start + row)?;
            word_cells.push(self.vocabulary.add(word, start + row, count));
        }
        let Marks { shown, open, unquoted, thousands, .. } = &chunk.marks[column];
        for (first, found) in self.marks.examples().into_iter().zip([shown, open, unquoted, thousands]) {
            if let (None, Some(Example { row, text })) = (&first, found) {
                *first = Some(Example { row: start + row, text: text.clone() });
            }
        }
        if word_cells.is_empty() {
            self.cells.extend_from_slice(cells);
        } else {
            self.cells.extend(cells.iter().map(|&cell| word_of(cell).map_or(cell, |word| word_cells[word])));
        }
        Ok(())
    }

    /// Turns the words that are numbers after all into numbers. They stay listed, for their spelling.
    fn finish(mut self, name: String, grammar: &Grammar, is_verbatim: bool) -> Column {
        let is_confirmed = self.marks.confirm_guess();
        let number = |Word { text, count, .. }: &Word| {
            if is_verbatim || *count == 0 {
                return None;
            }
            let (value, form) = self.marks.guess.read(text.as_bytes())?;
            let is_safe = match form {
                Form::Shown => self.marks.shown.is_some(),
                Form::Open if self.marks.open.is_none() && self.marks.unquoted.is_none() => false,
                Form::Thousands => false,
                _ => is_confirmed || can_be_undone(value, form),
            };
            (grammar.is_mark_given || is_safe).then_some(value)
        };
        let mut words = self.vocabulary.into_words();
        let numbers: Vec<Option<f64>> = words.iter().map(number).collect();
        let turned = words.iter_mut().zip(&numbers).filter(|(_, number)| number.is_some());
        let mut left: usize = turned.map(|(word, _)| std::mem::take(&mut word.count)).sum();
        let mut cells = self.cells.iter_mut();
        while left > 0
            && let Some(cell) = cells.next()
        {
            if let Some(number) = word_of(*cell).and_then(|word| numbers[word]) {
                *cell = number;
                left -= 1;
            }
        }
        self.cells.shrink_to_fit();
        Column { words, marks: self.marks, ..Column::of_numbers(name, Arc::new(self.cells)) }
    }
}

pub(super) struct Delimited<'a> {
    source: Source<'a>,
    grammar: Grammar,
    has_header: bool,
    names: Vec<String>,
    /// Which of them the header gave.
    is_named: Vec<bool>,
    /// The most bytes in one piece of a batch.
    batch_piece: usize,
    /// The number of the next line to be read.
    line: usize,
    /// Empty rows that have a place only if data follows.
    held_blanks: usize,
    is_at_start: bool,
}

impl<'a> Delimited<'a> {
    pub fn new(mut source: Source<'a>, reader: &Reader) -> Result<Self> {
        // Enough for a few long lines too.
        let first_line = source.whole(FIRST_PIECE, None, || 1)?;
        let top = source.whole((4 * first_line).clamp(1 << 16, limits::LINE.most), None, || 1)?;
        if matches!(reader.format, None | Some(Format::Gz)) {
            foreign::check_text(&source.pending[..top], &source.name)?;
        }
        let layout = Layout::find(&source.pending[..top], &source, reader)?;
        source.pending.drain(..layout.start);
        let cells = layout.names.len();
        let mut names = layout.names;
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        names.truncate(named + MOST_UNNAMED);
        let is_named = names.iter().map(|name| !name.is_empty()).collect();
        name_the_unnamed(&mut names);
        let is_verbatim = |name: &String| reader.verbatim.iter().any(|wanted| folded(wanted) == folded(name));
        let column = |(name, guess)| ColumnGrammar { guess, is_confirmed: false, is_verbatim: is_verbatim(name) };
        let grammar = Grammar {
            dialect: layout.dialect,
            columns: names.iter().zip(layout.guesses).map(column).collect(),
            is_mark_given: reader.decimal.is_some(),
            keeps_spellings: names.len() <= MOST_SPELLED,
            named,
            cells,
        };
        Ok(Self {
            source,
            grammar,
            has_header: reader.header,
            names,
            is_named,
            batch_piece: reader.batch_piece(),
            line: layout.line,
            held_blanks: 0,
            is_at_start: true,
        })
    }

    /// The row in which each of several columns first holds its own name.
    fn repeated_header(&self, columns: &[Growing]) -> Option<usize> {
        let named = columns.iter().zip(&self.names).zip(&self.is_named).filter(|(_, is_named)| **is_named);
        let rows: Vec<usize> =
            named.map(|((column, name), _)| Some(column.vocabulary.0.get(name)?.0)).collect::<Option<_>>()?;
        (rows.len() > 1 && rows.iter().all(|&row| row == rows[0])).then(|| rows[0])
    }

    /// Leaves only the empty rows that data follows, counting those at the end of the batch before.
    fn trim_blanks(&mut self, columns: &mut [Column], origin: &mut Origin, blanks: &mut Vec<usize>, rows: usize) {
        let trailing = blanks.iter().rev().zip((0..rows).rev()).take_while(|&(&blank, row)| blank == row).count();
        blanks.truncate(blanks.len() - trailing);
        let kept = rows - trailing;
        let added = if kept > 0 { std::mem::take(&mut self.held_blanks) } else { 0 };
        self.held_blanks += trailing;
        if trailing > 0 || added > 0 {
            columns.iter_mut().for_each(|column| column.reframe(kept, added));
            *blanks = (0..added).chain(blanks.iter().map(|row| row + added)).collect();
            origin.jumps.iter_mut().for_each(|(row, _)| *row += added);
        }
    }

    fn refuse(&self, line: usize, fault: Fault) -> Error {
        let no_quotes = sentence!["if quotes in this file are ordinary characters, use ", Setting::NoQuotes];
        let (message, help) = match fault {
            Fault::OpenQuote => (
                "a quote opens here and never closes".to_owned(),
                sentence!["close it, and write a quote inside a quoted cell twice; or, ", no_quotes],
            ),
            Fault::SwallowedRows => (
                "a quote opens here, and its cell swallows the lines below, which are whole rows themselves".to_owned(),
                sentence!["remove the quote or, ", no_quotes],
            ),
            Fault::Length(cells) => {
                let cells = counted(cells, "cell");
                let columns = counted(self.grammar.named, "column");
                let help = if self.grammar.dialect.has_quotes {
                    "correct or delete the row, put quotes round any cell that holds the delimiter, or name it with "
                } else {
                    "correct or delete the row, or name the delimiter with "
                };
                (format!("this row has {cells}, but the table has {columns}"), sentence![help, Setting::Delimiter])
            }
        };
        Error::data(message, help).at(self.source.place(line))
    }
}

impl Parser for Delimited<'_> {
    fn is_done(&self) -> bool {
        self.source.is_done()
    }

    fn table(&mut self, all: bool) -> Result<Table> {
        let mut columns: Vec<Growing> = self.grammar.columns.iter().map(Growing::new).collect();
        let Dialect { delimiter, has_quotes, .. } = self.grammar.dialect;
        let mut origin = Origin {
            file: self.source.name.clone(),
            format: self.source.format,
            decimal: self.grammar.is_mark_given.then_some(self.grammar.columns[0].guess),
            delimiter: (delimiter != Dialect::NO_DELIMITER).then_some(delimiter.into()),
            has_header: self.has_header,
            ..Origin::default()
        };
        let mut rows = 0;
        let mut blanks = Vec::new();
        loop {
            let is_first = std::mem::take(&mut self.is_at_start);
            // Wide rows come in larger pieces, or appending to each column would cost more than parsing.
            let size = if is_first { FIRST_PIECE } else { PIECE.max(256 * self.names.len()) };
            let size = if all { size } else { size.min(self.batch_piece) };
            let count = if is_first {
                1
            } else {
                (2 * rayon::current_num_threads()).clamp(4, 16).min((MOST_TEXT / size).max(2))
            };
            let pieces = self.source.pieces(size, count, has_quotes.then_some(delimiter), self.line)?;
            let mut chunks = Vec::new();
            for parsed in pieces.par_iter().map(|piece| Chunk::parse(piece, &self.grammar)).collect::<Vec<_>>() {
                let chunk = parsed.map_err(|(line, fault)| self.refuse(self.line + line, fault))?;
                let jumps = chunk.jumps.iter().map(|(row, line)| (rows + row, self.line + line));
                limits::append(&mut origin.jumps, jumps, &origin.file)?;
                limits::append(&mut blanks, chunk.blanks.iter().map(|row| rows + row), &origin.file)?;
                rows += chunk.rows;
                self.line += chunk.lines;
                chunks.push(chunk);
            }
            limits::ROWS.check(&origin.file, rows, "fit a sample, or shards")?;
            // Room for the whole file at once, since a column that grows leaves its old copies with the allocator.
            let done = if all && !is_first { self.source.fraction_done() } else { None };
            let expected = done.map(|fraction| (HEADROOM * rows as f64 / fraction) as usize);
            if !columns.par_iter_mut().all(|column| column.cells.capacity() >= rows || column.reserve(rows, expected)) {
                return Err(limits::out_of_memory(&origin.file));
            }
            let append = |(index, column): (usize, &mut Growing)| {
                chunks.iter().try_for_each(|chunk| column.append(chunk, index)).err()
            };
            if let Some(row) = columns.par_iter_mut().enumerate().filter_map(append).min() {
                return Err(self.source.not_text(origin.line(row).unwrap_or(self.line)));
            }
            if is_first {
                // Only the first piece confirms a guess, since the later ones depend on the number of threads.
                for (grammar, column) in self.grammar.columns.iter_mut().zip(&columns) {
                    grammar.is_confirmed = column.marks.confirm_guess();
                }
                self.grammar.keeps_spellings = false;
            }
            if self.source.is_done() || !(is_first || all) {
                break;
            }
        }
        if let Some(line) = self.repeated_header(&columns).and_then(|row| origin.line(row)) {
            let help = "delete it; where files are joined, keep only the first header";
            return Err(Error::data("this row repeats the names of the columns", help).at(self.source.place(line)));
        }
        let finish = |(index, column): (usize, Growing)| {
            column.finish(self.names[index].clone(), &self.grammar, self.grammar.columns[index].is_verbatim)
        };
        let mut columns: Vec<Column> = columns.into_par_iter().enumerate().map(finish).collect();
        self.trim_blanks(&mut columns, &mut origin, &mut blanks, rows);
        let rows = columns[0].cells.len();
        let mut is_named = self.is_named.iter();
        // A column that is empty in one batch may not be in the next.
        columns.retain(|column| is_named.next() == Some(&true) || !all || !column.is_empty());
        Ok(Table::assemble(columns, rows, blanks, origin))
    }
}
