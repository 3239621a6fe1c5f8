//! The kinds of file that a table is read from.

use std::path::Path;

/// What kind of file holds a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text, whatever its delimiter.
    #[default]
    Csv,
    /// Rows of `label index:value index:value …`.
    Svmlight,
    /// Delimited text, compressed with gzip. It needs the feature `gzip`.
    Gz,
    /// Apache Parquet. It needs the feature `parquet`.
    Parquet,
    /// An Excel workbook. It needs the feature `xlsx`.
    Xlsx,
}

impl Format {
    /// The format that a file's last extension shows.
    pub(crate) fn of_extension(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svm" | "svmlight" | "libsvm") => Self::Svmlight,
            Some("gz") => Self::Gz,
            Some("parquet") => Self::Parquet,
            Some("xlsx" | "xlsm") => Self::Xlsx,
            _ => Self::Csv,
        }
    }

    /// What messages call a file of this format.
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Csv => "delimited text",
            Self::Svmlight => "in the svmlight format",
            Self::Gz => "compressed with gzip",
            Self::Parquet => "a Parquet file",
            Self::Xlsx => "an Excel workbook (xlsx)",
        }
    }
}
