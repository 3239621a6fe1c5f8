//! The svmlight format: `label index:value index:value … # comment`.

use rayon::prelude::*;

use super::Reader;
use super::open::Parser;
use super::source::{PIECE, Source};
use crate::kernel::Sparse;
use crate::message::text::shortened;
use crate::message::{Error, Result, limits};
use crate::table::{Column, Origin, Table, Vocabulary, parse_plain, push_row};

const HELP: &str = "write each row as `label index:value index:value`, numbering the indices from 0 or 1";

/// The rows of one piece of the file, each with its label and its line from 0.
struct Piece<'a> {
    sparse: Sparse,
    labels: Vec<(&'a str, usize)>,
    lines: usize,
}

fn parse(text: &str) -> Result<Piece<'_>, (usize, String)> {
    let mut piece = Piece { sparse: Sparse::new(0), labels: Vec::new(), lines: 0 };
    let mut entries = Vec::new();
    for (number, line) in text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r')).enumerate()
    {
        piece.lines = number + 1;
        let mut tokens = line.split('#').next().unwrap_or_default().split_ascii_whitespace();
        let Some(label) = tokens.next() else { continue };
        // A row to be predicted may come without a label.
        let (label, first) = if label.contains(':') { ("", Some(label)) } else { (label, None) };
        if label.contains(',') {
            return Err((number, format!("\"{}\" is not one label", shortened(label, 60))));
        }
        for token in first.into_iter().chain(tokens).filter(|token| !token.starts_with("qid:")) {
            let malformed = || (number, format!("\"{}\" is not index:value", shortened(token, 60)));
            entries.push(entry(token).ok_or_else(malformed)?);
        }
        push_row(&mut piece.sparse, &mut entries).map_err(|what| (number, what))?;
        piece.labels.push((label, number));
    }
    Ok(piece)
}

pub(super) fn entry(token: &str) -> Option<(u32, f64)> {
    let colon = token.bytes().position(|byte| byte == b':')?;
    let plain = parse_plain(token.as_bytes(), colon + 1, b'.').filter(|&(_, end, _)| end == token.len());
    let value = plain.map(|(value, ..)| value).or_else(|| fast_float2::parse(&token[colon + 1..]).ok())?;
    Some((token[..colon].parse().ok()?, value))
}

pub(super) struct Svmlight<'a> {
    source: Source<'a>,
    /// The number of the next line to be read.
    line: usize,
    /// The most bytes in one piece of a batch.
    batch_piece: usize,
}

impl<'a> Svmlight<'a> {
    pub fn new(source: Source<'a>, reader: &Reader) -> Self {
        Self { source, line: 1, batch_piece: reader.batch_piece() }
    }
}

impl Parser for Svmlight<'_> {
    fn is_done(&self) -> bool {
        self.source.is_done()
    }

    fn table(&mut self, all: bool) -> Result<Table> {
        let mut origin = Origin { file: self.source.name.clone(), ..Origin::default() };
        let mut sparse = Sparse::new(0);
        let mut labels = Vec::new();
        let mut words = Vocabulary::default();
        let is_first = self.line == 1;
        let size = if all { PIECE } else { PIECE.min(self.batch_piece) };
        while !self.source.is_done() && (all || labels.is_empty()) {
            let pieces = self.source.pieces(size, (2 * rayon::current_num_threads()).min(16), None, self.line)?;
            let parsed: Vec<_> = pieces.par_iter().map(|bytes| str::from_utf8(bytes).map(parse)).collect();
            for (piece, bytes) in parsed.into_iter().zip(&pieces) {
                let piece = piece.map_err(|error| {
                    self.source.not_text(self.line + super::records::count_lines(&bytes[..error.valid_up_to()]))
                })?;
                let piece =
                    piece.map_err(|(line, what)| Error::data(what, HELP).at(self.source.place(self.line + line)))?;
                let mut cells = Vec::with_capacity(piece.labels.len());
                for (row, (label, line)) in (labels.len()..).zip(piece.labels) {
                    if origin.line(row) != Some(self.line + line) {
                        origin.jumps.push((row, self.line + line));
                    }
                    cells.push(words.add(label, row, 1));
                }
                let starts = piece.sparse.starts[1..].iter().map(|start| start + sparse.columns.len());
                limits::append(&mut labels, cells.into_iter(), &origin.file)?;
                limits::append(&mut sparse.starts, starts, &origin.file)?;
                limits::append(&mut sparse.columns, piece.sparse.columns.into_iter(), &origin.file)?;
                limits::append(&mut sparse.values, piece.sparse.values.into_iter(), &origin.file)?;
                sparse.width = sparse.width.max(piece.sparse.width);
                self.line += piece.lines;
            }
        }
        if is_first && labels.is_empty() {
            return Err(Error::data(format!("{} holds no rows", origin.file), HELP));
        }
        // Terms are named by their index as written, and a file that never uses 0 has no term 0.
        let first = usize::from(sparse.width > 0 && !sparse.columns.contains(&0));
        sparse.columns.iter_mut().for_each(|column| *column -= first as u32);
        sparse.width -= first;
        let labels = Column::of_cells(Table::LABEL.to_owned(), labels.into(), words);
        Ok(Table::assemble(vec![labels], sparse.rows(), Vec::new(), origin).with_sparse(sparse, first))
    }
}
