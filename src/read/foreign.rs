//! Files that are plainly not in the format that they were taken for, so that the message can say what they are.

use std::io::Read;

use crate::domain::Format;
use crate::message::{Error, ErrorKind, Sentence, Setting, sentence};

const UNPACK: &str = "unpack it, and give the file that is inside";
const EXPORT: &str = "save or export the table as CSV";

/// The bytes that a kind of file starts with, what it is called, and the way out.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"BZh91AY&SY", "compressed with bzip2", UNPACK),
    (b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard", UNPACK),
    (b"\xd0\xcf\x11\xe0", "an Office file, such as an xls workbook or one with a password", EXPORT),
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
const SIGNATURE_LENGTH: u64 = 32;
/// The lines that [`check_text`] looks at.
const SAMPLE: usize = 20;

fn refusal(file: &str, what: &str, expected: Format, help: impl Into<Sentence>) -> Error {
    Error::new(ErrorKind::Format, format!("{file} is {what}, not {}", expected.in_words()), help)
}

/// Takes the first bytes of a file.
pub(super) fn head(input: impl Read, file: &str) -> Result<Vec<u8>, Error> {
    let mut head = Vec::new();
    input.take(SIGNATURE_LENGTH).read_to_end(&mut head).map_err(|cause| Error::io("read", file, cause))?;
    Ok(head)
}

/// The format that starts with these bytes, unless it is text or is not read.
pub(super) fn format_shown(head: &[u8]) -> Option<Format> {
    match head {
        [0x1f, 0x8b, ..] => Some(Format::Gz),
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Format::Parquet),
        [b'P', b'K', 3, 4, ..] => Some(Format::Xlsx),
        _ => None,
    }
}

/// What a file that starts with these bytes is, and the way out, if it is of a kind that is not read.
fn kind_shown(head: &[u8]) -> Option<(&'static str, &'static str)> {
    // Before Stata 13: the format's number, the byte order, and the file type.
    if matches!(head, [102..=115, 1 | 2, 1, ..]) {
        return Some(("a Stata file", EXPORT));
    }
    SIGNATURES.iter().find(|(signature, ..)| head.starts_with(signature)).map(|&(_, what, help)| (what, help))
}

/// Refuses a file whose first bytes are not those of `expected`.
pub(super) fn check_signature(head: &[u8], file: &str, expected: Format) -> Result<(), Error> {
    if let Some((what, help)) = kind_shown(head) {
        return Err(refusal(file, what, expected, help));
    }
    match (format_shown(head), expected) {
        (None, Format::Csv | Format::Svmlight) => Ok(()),
        (Some(shown), _) if shown == expected => Ok(()),
        // Its first page may start in other ways, which could as well start a header.
        (None, Format::Parquet) if head.starts_with(b"PAR") => Ok(()),
        (Some(Format::Xlsx), _) => {
            let help = sentence!["if it is a workbook, use ", Setting::Format(Format::Xlsx), "; otherwise ", UNPACK];
            Err(refusal(file, "a zip archive, such as an Excel workbook (xlsx)", expected, help))
        }
        (Some(shown), _) => {
            Err(refusal(file, shown.in_words(), expected, sentence!["read it with ", Setting::Format(shown)]))
        }
        (None, _) => {
            let help = sentence!["if it is delimited text, use ", Setting::Format(Format::Csv)];
            Err(Error::new(ErrorKind::Format, format!("{file} is not {}", expected.in_words()), help))
        }
    }
}

/// Refuses a compressed file that holds something other than text.
#[cfg(feature = "gzip")]
pub(super) fn check_unpacked(head: &[u8], file: &str) -> Result<(), Error> {
    let what = format_shown(head).map(Format::in_words).or(kind_shown(head).map(|(what, _)| what));
    what.map_or(Ok(()), |what| Err(refusal(&format!("what {file} holds"), what, Format::Csv, UNPACK)))
}

/// Refuses text of another format by its first lines.
pub(super) fn check_text(top: &[u8], file: &str) -> Result<(), Error> {
    let text = String::from_utf8_lossy(top);
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with(['%', '#']);
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(is_content).take(SAMPLE).collect();
    let opening: String = lines.iter().flat_map(|line| line.chars()).filter(|c| !c.is_whitespace()).take(16).collect();
    let opens_with = |starts: &[&str]| starts.iter().any(|start| opening.to_ascii_lowercase().starts_with(start));

    let refuse = |what: &str, help: Sentence| Err(refusal(file, what, Format::Csv, help));
    if opens_with(&["@relation"]) {
        refuse("an ARFF file", EXPORT.into())
    } else if opens_with(&["{\"", "[{\""]) {
        refuse("JSON", EXPORT.into())
    } else if opens_with(&["<?xml", "<!doctype", "<html", "<table"]) {
        refuse("XML or HTML", EXPORT.into())
    } else if is_svmlight(&lines) {
        refuse(Format::Svmlight.in_words(), sentence!["read it with ", Setting::Format(Format::Svmlight)])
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
