//! A stream of text, cut into pieces of whole records.

use std::io::Read;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::records::{count_lines, whole_records};
use crate::limits;
use crate::message::{Error, Result};
use crate::progress::Listener;

/// The bytes that one thread parses at a time.
pub(super) const PIECE: usize = 1 << 19;

pub(super) struct Source<'a> {
    pub name: String,
    input: Box<dyn Read + 'a>,
    /// Read, but not yet handed out.
    pub pending: Vec<u8>,
    pub ended: bool,
    read: usize,
    size: Option<usize>,
    listener: Listener,
}

impl<'a> Source<'a> {
    pub fn new(
        input: impl Read + 'a,
        name: String,
        size: Option<usize>,
        encoding: Option<&'static Encoding>,
        listener: Listener,
    ) -> Self {
        let input = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        Self { name, input: Box::new(input), pending: Vec::new(), ended: false, read: 0, size, listener }
    }

    /// Reads until `bytes` are pending, or the text ends.
    pub fn fill(&mut self, bytes: usize) -> Result<()> {
        let wanted = bytes.saturating_sub(self.pending.len());
        if wanted > 0 && !self.ended {
            self.pending.reserve(wanted);
            let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.pending);
            let read = read.map_err(|cause| Error::io("read", &self.name, cause))?;
            (self.ended, self.read) = (read < wanted, self.read + read);
            self.listener.tell("reading", self.read, self.size);
        }
        Ok(())
    }

    /// The share of a file that has been handed out, if its size is known.
    pub fn share_done(&self) -> Option<f64> {
        Some(((self.read - self.pending.len()) as f64 / self.size? as f64).clamp(1e-9, 1.0))
    }

    /// How much of the pending text is whole records, after reading about `bytes` or, if more, one record.
    /// `line` finds the number of the first pending line.
    pub fn whole(&mut self, mut bytes: usize, delimiter: Option<u8>, line: impl Fn() -> usize) -> Result<usize> {
        loop {
            self.fill(bytes)?;
            if self.ended && self.pending.len() <= bytes {
                return Ok(self.pending.len());
            }
            if let Some(end) = whole_records(&self.pending[..bytes], delimiter) {
                return Ok(end);
            }
            if bytes > limits::LINE.most {
                let row = format!("{}, line {}: this row", self.name, line());
                return Err(limits::LINE.exceeded(&row, "check that it is a table, and that every quote is closed"));
            }
            bytes = (2 * bytes).min(limits::LINE.most + 1);
        }
    }

    /// Up to `count` pieces of about `bytes`, starting at `line`. None are left when the text has ended.
    pub fn pieces(&mut self, bytes: usize, count: usize, delimiter: Option<u8>, line: usize) -> Result<Vec<Vec<u8>>> {
        let mut pieces: Vec<Vec<u8>> = Vec::new();
        while pieces.len() < count {
            let line = || line + pieces.iter().map(|piece| count_lines(piece)).sum::<usize>();
            match self.whole(bytes, delimiter, line)? {
                0 => break,
                end => {
                    let rest = self.pending.split_off(end);
                    pieces.push(std::mem::replace(&mut self.pending, rest));
                }
            }
        }
        Ok(pieces)
    }
}

/// The error for bytes that are not UTF-8 text.
pub(super) fn not_text(file: &str, line: usize) -> Error {
    Error::data(
        format!("{file}, line {line}: this is not UTF-8 text"),
        "name its encoding, as in --encoding windows-1252 or --encoding utf-16le; save a workbook or archive as CSV first",
    )
}
