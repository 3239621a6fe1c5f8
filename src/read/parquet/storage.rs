//! The bytes of a Parquet file, for several threads. The crate's own `File` readers would share one position.

use std::io::{self, BufRead, BufReader, Read, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use super::TOO_LARGE;
use crate::message::limits;
use crate::read::open::Seekable;

/// Thrift's compact protocol starts a field with its type in the low four bits.
const I32: u8 = 5;
const STRUCT: u8 = 12;
const DICTIONARY_PAGE: u64 = 2;
/// Enough for a page's header, unless it has long statistics.
const HEADER: usize = 256;

pub(super) struct Storage {
    file: Arc<Mutex<Box<dyn Seekable>>>,
    pub name: String,
    pub size: u64,
}

pub(super) struct Cursor {
    file: Arc<Mutex<Box<dyn Seekable>>>,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Storage {
    pub fn new(file: Box<dyn Seekable>, name: String, size: u64) -> Self {
        Self { file: Arc::new(Mutex::new(file)), name, size }
    }

    fn at(&self, position: u64) -> Cursor {
        Cursor { file: self.file.clone(), position }
    }

    /// The crate allocates whatever a page's header declares, and does not show the header first.
    fn check_page(&self, header: &[u8]) -> Result<()> {
        let [kind, unpacked, .., values] = leading_integers(header)[..] else { return Ok(()) };
        if kind == DICTIONARY_PAGE && values > unpacked {
            return Err(ParquetError::General("a dictionary has more values than bytes".to_owned()));
        }
        self.check_unpacked(unpacked as usize)
    }

    /// Refuses a part of the file that alone is past the limit of the whole.
    pub fn check_unpacked(&self, bytes: usize) -> Result<()> {
        let checked = limits::check_unpacked(&self.name, self.size, bytes, "bytes", TOO_LARGE);
        checked.map_err(|error| ParquetError::External(Box::new(error)))
    }
}

impl Length for Storage {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Storage {
    type T = BufReader<Cursor>;

    /// The crate calls this for each page's header, and for the file's last eight bytes.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = BufReader::with_capacity(HEADER, self.at(start));
        if start.saturating_add(8) < self.size {
            self.check_page(reader.fill_buf()?)?;
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if length as u64 > self.size.saturating_sub(start) {
            return Err(ParquetError::EOF("a page lies past the end of the file".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// What a page's header opens with: its kind, its unpacked and packed sizes, any checksum, and its number of values.
fn leading_integers(header: &[u8]) -> Vec<u64> {
    let mut bytes = header.iter().copied();
    let mut integers = Vec::new();
    let mut is_inner = false;
    while let Some(field) = bytes.next() {
        match field & 0xf {
            STRUCT if !is_inner => is_inner = true,
            I32 => {
                // Seven bits a byte from the lowest, in zigzag form: the first is the sign.
                let mut zigzag = 0;
                for (shift, byte) in (0..64).step_by(7).zip(&mut bytes) {
                    zigzag |= u64::from(byte & 0x7f) << shift;
                    if byte < 0x80 {
                        break;
                    }
                }
                integers.push(zigzag >> 1);
                if is_inner {
                    break;
                }
            }
            _ => break,
        }
    }
    integers
}
