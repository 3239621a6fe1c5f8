//! Files to a [`Table`](crate::Table): delimited text and svmlight.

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
