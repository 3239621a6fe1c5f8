//! Files to a [`Table`](crate::Table): delimited text and svmlight.
//!
//! Start at `reader`. A `source` hands out pieces of text to `svmlight` or to `delimited`, which finds the `dialect`
//! and the `layout` from the top of the file, and then parses each piece as a `chunk`, in parallel.

mod chunk;
mod delimited;
mod dialect;
mod foreign;
mod layout;
mod reader;
mod records;
mod source;
mod svmlight;

pub use reader::{Batches, Format, Reader};
