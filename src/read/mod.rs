//! Files to a [`Table`](crate::Table): delimited text, svmlight, gzip, Parquet and xlsx.
//!
//! Start at `reader`. A `source` hands out pieces of text to `svmlight` or to `delimited`, which finds the `dialect`
//! and the `layout` from the top of the file, and then parses each piece as a `chunk`, in parallel. `gzip` and `sheet`
//! make such text, and `parquet` makes columns itself.

mod chunk;
#[cfg(any(feature = "parquet", feature = "xlsx"))]
mod clock;
mod delimited;
mod dialect;
mod foreign;
#[cfg(feature = "gzip")]
mod gzip;
mod layout;
mod open;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod records;
#[cfg(feature = "xlsx")]
mod sheet;
mod source;
mod svmlight;

pub use open::Batches;
pub use reader::Reader;
