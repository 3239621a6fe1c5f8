//! The one error type: what went wrong, where, and the way out.

use std::fmt;

use crate::text::printable;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// The table cannot be read, or cannot be used as asked.
    Data,
    /// A setting is out of range, or has no meaning beside another.
    Settings,
    /// The classes are separated, so no finite estimate exists.
    Separation,
    /// The solver did not reach the optimum, or training diverged.
    NotConverged,
    /// The job is past one of the stated limits.
    Limit,
    /// A model file is damaged, or comes from a newer release.
    ModelFile,
    /// A Burn device failed.
    Device,
}

/// A failure. It displays as a message and a `help:` line, with control characters escaped.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    help: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: help.into() }
    }

    pub(crate) fn data(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message, help)
    }

    pub(crate) fn settings(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ErrorKind::Settings, message, help)
    }

    pub(crate) fn io(action: &str, file: impl fmt::Display, cause: &std::io::Error) -> Self {
        let help = match cause.kind() {
            std::io::ErrorKind::StorageFull => "free some space, or choose another disk",
            _ => "check the path and its permissions",
        };
        Self::new(ErrorKind::Io, format!("cannot {action} {file}: {cause}"), help)
    }

    pub(crate) fn device(cause: impl fmt::Display) -> Self {
        let help = "check that the device or its server is running and has memory to spare, or use the CPU";
        Self::new(ErrorKind::Device, format!("the device failed: {cause}"), help)
    }

    /// Which kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where and what, with the user's text exactly as it was given.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The way out.
    pub fn help(&self) -> &str {
        &self.help
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nhelp: {}", printable(&self.message), printable(&self.help))
    }
}

// `fn main() -> Result<()>` prints this form, so it is the readable one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Refuses a setting unless `holds`.
pub(crate) fn require(holds: bool, message: &str, help: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::settings(message, help)) }
}
