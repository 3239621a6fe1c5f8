//! Why a command stops early.

pub enum Failure {
    /// Whoever reads the output has all that they want.
    ClosedPipe,
    Message(String),
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(message: impl AsRef<str>, help: &str) -> Self {
        Self::Message(format!("{}\nhelp: {help}", message.as_ref()))
    }
}

impl From<logitnet::Error> for Failure {
    fn from(error: logitnet::Error) -> Self {
        Self::Message(error.reworded(super::wording::flag).to_string())
    }
}
