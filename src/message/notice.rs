//! What a fit decided or noticed on its own, returned as data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::printable;
use super::{Sentence, Setting};

/// What a [`Notice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoticeKind {
    /// Rows were left out of a fit, or not scored.
    RowsDropped,
    /// Missing cells were filled in.
    Imputed,
    /// Columns are not used as features.
    NotFeatures,
    /// Columns of whole numbers with leading zeros were read as categories.
    Codes,
    /// Columns of whole numbers with an open end, such as `3+`, were read as categories.
    OpenEnded,
    /// A value is so far from the rest of its column that it may stand for a missing cell.
    WildValue,
    /// The row that was taken for a header looks like data.
    Header,
    /// A class has only one row, as a mistyped label would.
    LoneClass,
    /// Terms are constant, or combinations of earlier ones, and have no coefficient.
    Aliased,
    /// Standard errors were left out.
    NoInference,
    /// Limits of profile intervals could not be found.
    NoProfileLimit,
    /// Work was done on the CPU rather than on the chosen device.
    Device,
    /// Cross-validation could not go quite as asked.
    Folds,
    /// A network had no rows to hold back, and so could not be stopped early.
    NoValidation,
    /// Rows repeat more than chance explains, so a comparison kept the copies together.
    Copies,
    /// A column alone all but determines the target.
    Leak,
    /// A comparison was judged on a sample of the rows.
    Sample,
    /// Rows were scored without a value that training never had. Only a [`Caveat`](crate::Caveat) gives this.
    UnseenIgnored,
    /// Rows were scored with a number far outside its training range. Only a [`Caveat`](crate::Caveat) gives this.
    OutOfRange,
}

/// Something that the user should know about a result. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notice {
    /// What it is about.
    pub kind: NoticeKind,
    /// The columns, terms or classes concerned.
    pub names: Vec<String>,
    /// The sentence, with the user's text exactly as it was given.
    pub message: String,
    /// The same with its settings as data. `None` if it names none.
    #[serde(skip)]
    pub(crate) sentence: Option<Sentence>,
}

impl Notice {
    pub(crate) fn new(kind: NoticeKind, names: Vec<String>, sentence: impl Into<Sentence>) -> Self {
        let sentence = sentence.into();
        let names_settings = sentence.settings().next().is_some();
        Self { kind, names, message: sentence.as_str().to_owned(), sentence: names_settings.then_some(sentence) }
    }

    pub(crate) fn sentence(&self) -> Sentence {
        self.sentence.clone().unwrap_or_else(|| self.message.clone().into())
    }

    /// The same notice with each setting as `word` puts it, such as a flag or the name of a form's field.
    pub fn reworded(&self, word: impl Fn(&Setting) -> String) -> Self {
        match &self.sentence {
            Some(sentence) => Self::new(self.kind, self.names.clone(), sentence.reworded(word)),
            None => self.clone(),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.message))
    }
}
