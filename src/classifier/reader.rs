//! Which columns of a file a fit needs.

use super::Classifier;
use crate::read::Reader;

impl Classifier {
    /// A reader that skips the columns of a Parquet file which a fit of `target` with these settings would not use.
    pub fn reader(&self, target: &str) -> Reader {
        let mut columns = self.columns.clone();
        columns.roles.target = target.to_owned();
        Reader::new().only(move |header| columns.used(header).ok())
    }
}
