//! gzip, unpacked as it is read.

use std::io::{self, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use crate::message::{Error, limits};

/// Its failures are [`Error`]s inside `io::Error`s.
pub(super) struct Gzip<R> {
    /// The `Take` only counts the packed bytes.
    decoder: MultiGzDecoder<BufReader<io::Take<R>>>,
    name: String,
    unpacked: usize,
}

impl<R: Read> Gzip<R> {
    pub fn new(input: R, name: &str) -> Self {
        let decoder = MultiGzDecoder::new(BufReader::with_capacity(1 << 16, input.take(u64::MAX)));
        Self { decoder, name: name.to_owned(), unpacked: 0 }
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.decoder.read(buffer).map_err(|cause| match cause.raw_os_error() {
            Some(_) => cause,
            None => io::Error::other(Error::damaged(&self.name, cause)),
        })?;
        self.unpacked += read;
        let packed = u64::MAX - self.decoder.get_ref().get_ref().limit();
        let help = "if it really is a table, unpack it first";
        limits::check_unpacked(&self.name, packed, self.unpacked, "bytes", help).map_err(io::Error::other)?;
        Ok(read)
    }
}
