//! A stream of text, cut into pieces of whole records.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::records::{count_lines, whole_records};
use super::{Reader, foreign};
use crate::domain::Format;
use crate::message::{Error, Listener, Place, Result, Sentence, Setting, limits, sentence};

/// The bytes that one thread parses at a time.
pub(super) const PIECE: usize = 1 << 19;
/// Takes the place of bytes that the encoding does not allow. It is not UTF-8, so the parser refuses it with its line.
const MALFORMED: u8 = 0xfe;

pub(super) struct Source<'a> {
    pub name: String,
    pub format: Format,
    input: Box<dyn Read + 'a>,
    /// `None` for UTF-8, which is checked as it is parsed.
    decoder: Option<Decoder>,
    has_byte_order_mark: bool,
    /// Read, but not yet handed out.
    pub pending: Vec<u8>,
    ended: bool,
    read: usize,
    size: Option<usize>,
    listener: Listener,
}

impl<'a> Source<'a> {
    /// A byte-order mark outranks the reader's encoding.
    pub fn new(mut input: impl Read + 'a, name: &str, size: Option<usize>, reader: &Reader) -> Result<Self> {
        let encoding = reader.find_encoding()?;
        let mut head = foreign::head(&mut input, name)?;
        let (encoding, mark_length) = Encoding::for_bom(&head).unwrap_or((encoding, 0));
        Ok(Self {
            name: name.to_owned(),
            format: reader.format_of(name),
            input: Box::new(std::io::Cursor::new(head.split_off(mark_length)).chain(input)),
            decoder: (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling()),
            has_byte_order_mark: mark_length > 0,
            pending: Vec::new(),
            ended: false,
            read: 0,
            size,
            listener: reader.listener.clone(),
        })
    }

    /// Reads until `bytes` are pending, or the text ends.
    fn fill(&mut self, bytes: usize) -> Result<()> {
        while self.pending.len() < bytes && !self.ended {
            let start = self.pending.len();
            let wanted = bytes - self.pending.len();
            self.pending.reserve(wanted);
            let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.pending);
            let read = read.map_err(|cause| Error::io("read", &self.name, cause))?;
            self.ended = read < wanted;
            self.read += read;
            if let Some(decoder) = &mut self.decoder {
                let encoded = self.pending.split_off(start);
                decode(decoder, &encoded, self.ended, &mut self.pending);
            }
            self.listener.tell("reading", self.read, self.size);
        }
        Ok(())
    }

    pub fn is_done(&self) -> bool {
        self.ended && self.pending.is_empty()
    }

    pub fn place(&self, line: usize) -> Place {
        Place::in_file(&self.name, self.format, line)
    }

    /// The error for bytes that are not text. The pending text shows which encoding to suggest.
    pub fn not_text(&self, line: usize) -> Error {
        let encoding = self.decoder.as_ref().map_or(UTF_8, Decoder::encoding);
        let suggest = |name: &str| sentence!["name its encoding, as in ", Setting::Encoding(name.to_owned())];
        let is_utf_16 = encoding.name().starts_with("UTF-16");
        let help: Sentence = match self.pending[..] {
            _ if self.has_byte_order_mark => "its byte-order mark says that it is: correct the line".into(),
            [1..=255, 0, _, 0, ..] if !is_utf_16 => suggest("utf-16le"),
            [0, 1..=255, 0, ..] if !is_utf_16 => suggest("utf-16be"),
            _ if self.pending.contains(&0) => "it holds zero bytes, as text does not: save the table as CSV".into(),
            _ if encoding == UTF_8 => suggest("windows-1252"),
            _ => "name the encoding that it was saved in, or save it again as UTF-8".into(),
        };
        Error::data(format!("this is not {} text", encoding.name()), help).at(self.place(line))
    }

    /// The fraction of a file that has been handed out, if its size is known.
    pub fn fraction_done(&self) -> Option<f64> {
        Some((self.read.saturating_sub(self.pending.len()) as f64 / self.size? as f64).clamp(1e-9, 1.0))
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
                let help = match delimiter {
                    Some(_) => sentence!["check that every quote is closed, or use ", Setting::NoQuotes],
                    None => "check that it is a table".into(),
                };
                return Err(limits::LINE.exceeded("this row", help).at(self.place(line())));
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

/// Appends `encoded` to `text` as UTF-8.
fn decode(decoder: &mut Decoder, mut encoded: &[u8], is_last: bool, text: &mut Vec<u8>) {
    let mut buffer = [0; 1 << 13];
    loop {
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(encoded, &mut buffer, is_last);
        text.extend_from_slice(&buffer[..written]);
        encoded = &encoded[read..];
        match result {
            DecoderResult::InputEmpty => return,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => text.push(MALFORMED),
        }
    }
}
