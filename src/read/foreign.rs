//! Files that are plainly not delimited text, so that the message can say what they are.

use super::Format;
use crate::message::{Error, ErrorKind, Sentence, Setting, sentence};

const UNPACK: &str = "unpack it, and give the file that is inside";
const EXPORT: &str = "save or export the table as CSV";

/// The bytes that a kind of file starts with, what it is called, and the way out.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"\x1f\x8b", "compressed with gzip", UNPACK),
    (b"BZh91AY&SY", "compressed with bzip2", UNPACK),
    (b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard", UNPACK),
    (b"PK\x03\x04", "a zip archive, such as an Excel workbook (xlsx)", EXPORT),
    (b"\xd0\xcf\x11\xe0", "an Office file, such as an Excel workbook (xls)", EXPORT),
    (b"PAR1\x15", "a Parquet file", EXPORT),
    (b"ARROW1\0", "an Arrow or Feather file", EXPORT),
    (b"<stata_dta>", "a Stata file", EXPORT),
    (b"$FL2", "an SPSS file", EXPORT),
    (b"$FL3", "an SPSS file", EXPORT),
    (b"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea\x81\x60", "a SAS file", EXPORT),
    (b"HEADER RECORD*******LIB", "a SAS transport file", EXPORT),
    (b"RDX2\n", "an R data file", EXPORT),
    (b"RDX3\n", "an R data file", EXPORT),
    (b"X\n\0\0\0", "an R data file", EXPORT),
    (b"SQLite format 3\0", "an SQLite database", EXPORT),
    (b"\x89HDF\r\n", "an HDF5 file", EXPORT),
    (b"\x93NUMPY", "a NumPy array", EXPORT),
    (b"MATLAB 5.0 MAT-file", "a MATLAB file", EXPORT),
    (b"%PDF-", "a PDF document", EXPORT),
];

/// The bytes that [`check_signature`] needs.
pub(super) const SIGNATURE_LENGTH: usize = 32;
/// The lines that [`check_text`] looks at.
const SAMPLE: usize = 20;

fn refusal(file: &str, what: &str, help: impl Into<Sentence>) -> Error {
    Error::new(ErrorKind::Format, format!("{file} is {what}, not delimited text"), help)
}

/// Refuses a binary file by its first bytes.
pub(super) fn check_signature(head: &[u8], file: &str) -> Result<(), Error> {
    // Before Stata 13: the format's number, the byte order, and the file type.
    if matches!(head, [102..=115, 1 | 2, 1, ..]) {
        return Err(refusal(file, "a Stata file", EXPORT));
    }
    match SIGNATURES.iter().find(|(signature, ..)| head.starts_with(signature)) {
        Some((_, what, help)) => Err(refusal(file, what, *help)),
        None => Ok(()),
    }
}

/// Refuses text of another format by its first lines.
pub(super) fn check_text(top: &[u8], file: &str) -> Result<(), Error> {
    let text = String::from_utf8_lossy(top);
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with(['%', '#']);
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(is_content).take(SAMPLE).collect();
    let opening: String = lines.iter().flat_map(|line| line.chars()).filter(|c| !c.is_whitespace()).take(16).collect();
    let opens_with = |starts: &[&str]| starts.iter().any(|start| opening.to_ascii_lowercase().starts_with(start));

    if opens_with(&["@relation"]) {
        Err(refusal(file, "an ARFF file", EXPORT))
    } else if opens_with(&["{\"", "[{\""]) {
        Err(refusal(file, "JSON", EXPORT))
    } else if opens_with(&["<?xml", "<!doctype", "<html", "<table"]) {
        Err(refusal(file, "XML or HTML", EXPORT))
    } else if is_svmlight(&lines) {
        Err(refusal(file, "in the svmlight format", sentence!["read it with ", Setting::Format(Format::Svmlight)]))
    } else {
        Ok(())
    }
}

/// Whether every line is a label and then `index:value` pairs, and some line has such a pair.
fn is_svmlight(lines: &[&str]) -> bool {
    let is_pair = |token: &str| token.starts_with("qid:") || super::svmlight::entry(token).is_some();
    let mut has_pairs = false;
    for line in lines {
        let mut tokens = line.split('#').next().unwrap_or_default().split_ascii_whitespace();
        let first = tokens.next().unwrap_or_default();
        let is_row = first.parse::<f64>().is_ok() || is_pair(first);
        if !is_row || !tokens.clone().all(is_pair) {
            return false;
        }
        has_pairs |= tokens.next().is_some();
    }
    has_pairs
}
