//! The outputs of a model and of a verdict, for a Rust caller or in another interface's words.

use std::fmt;

use serde_json::Value;

use super::sheet::Sheet;
use super::{Details, Summary, Wording, json};
use crate::compare::Verdict;
use crate::message::Setting;
use crate::model::Model;
#[cfg(feature = "report")]
use {
    super::html,
    crate::{classifier::PathPoint, explain::Explanation, message::Result, table::Table},
};

/// A [`Model`] or a [`Verdict`] whose text, JSON and page name settings in words of your own, rather than as Rust.
#[derive(Debug)]
pub struct Reworded<'a, T> {
    result: &'a T,
    word: Wording,
    command: Option<String>,
}

/// # Reports
impl Model {
    /// The model in words and tables, to be printed.
    pub fn summary(&self) -> Summary<'_> {
        self.reworded(Setting::to_string).summary()
    }

    /// The model's results as JSON, with any `details` added. To save a model, use [`save`](Self::save).
    pub fn to_json(&self, details: &Details) -> Value {
        self.reworded(Setting::to_string).to_json(details)
    }

    /// A self-contained HTML page: the [`summary`](Self::summary), any `details`, and the plots that apply.
    ///
    /// `table` should be the one that the model was fitted to. `path` is drawn if it is not empty, and comes from
    /// [`Classifier::path`](crate::Classifier::path) with the model's settings.
    ///
    /// ```
    /// use logitnet::{Classifier, Details, Table};
    ///
    /// let table = Table::read("examples/data/penguins.csv")?;
    /// let model = Classifier::new().fit(&table, "sex")?;
    /// let page = model.report(&table, &Details::default(), &[])?;
    /// assert!(page.contains("Odds ratios"));
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    #[cfg(feature = "report")]
    pub fn report(&self, table: &Table, details: &Details, path: &[PathPoint]) -> Result<String> {
        self.reworded(Setting::to_string).report(table, details, path)
    }

    /// The same outputs with each setting as `word` puts it, such as a flag or the name of a form's field.
    pub fn reworded(&self, word: fn(&Setting) -> String) -> Reworded<'_, Self> {
        Reworded { result: self, word, command: None }
    }
}

impl<'a> Reworded<'a, Model> {
    /// See [`Model::summary`].
    pub fn summary(&self) -> Summary<'a> {
        Summary { model: self.result, word: self.word }
    }

    /// See [`Model::to_json`].
    pub fn to_json(&self, details: &Details) -> Value {
        json::model(self.result, &self.result.term_tables(), details, self.word)
    }

    /// See [`Model::report`].
    #[cfg(feature = "report")]
    pub fn report(&self, table: &Table, details: &Details, path: &[PathPoint]) -> Result<String> {
        let tables = self.result.term_tables();
        let path: Vec<_> = path.iter().map(|point| (point.c, &point.model)).collect();
        let explanation = Explanation::new(self.result, &tables, table, &path)?;
        Ok(html::model::page(self.summary(), &tables, &explanation, details))
    }
}

impl Verdict {
    /// The scores, the recommendation and the failures as JSON.
    pub fn to_json(&self) -> Value {
        self.reworded(Setting::to_string).to_json()
    }

    /// A self-contained HTML page: the ranking, the calibration, and the found terms beside what the hidden layers learned.
    ///
    /// It refits the leading model of each rung on the rows that were judged. If that fails, the page says so in place of their plots.
    #[cfg(feature = "report")]
    pub fn report(&self) -> String {
        self.reworded(Setting::to_string).report()
    }

    /// The recommended model on all rows, and the [`report`](Self::report), without fitting that model twice.
    #[cfg(feature = "report")]
    pub fn refit_and_report(&self) -> Result<(Model, String)> {
        self.reworded(Setting::to_string).refit_and_report()
    }

    /// The same outputs with each setting as `word` puts it, such as a flag or the name of a form's field.
    pub fn reworded(&self, word: fn(&Setting) -> String) -> Reworded<'_, Self> {
        Reworded { result: self, word, command: None }
    }
}

impl Reworded<'_, Verdict> {
    /// Shows this line as the way to fit the verdict's [`formula`](Verdict::formula), in place of the Rust.
    pub fn with_command(self, command: String) -> Self {
        Self { command: Some(command), ..self }
    }

    /// See [`Verdict::to_json`].
    pub fn to_json(&self) -> Value {
        json::verdict(self.result, self.word)
    }

    /// See [`Verdict::report`].
    #[cfg(feature = "report")]
    pub fn report(&self) -> String {
        self.result.page(self.result.drawing(None), self.sheet(), self.word)
    }

    /// See [`Verdict::refit_and_report`].
    #[cfg(feature = "report")]
    pub fn refit_and_report(&self) -> Result<(Model, String)> {
        let model = self.result.refit(&self.result.recommended().candidate)?;
        let page = self.result.page(self.result.drawing(Some(&model)), self.sheet(), self.word);
        Ok((model, page))
    }

    fn sheet(&self) -> Sheet {
        self.result.sheet(self.word, self.command.as_deref())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reworded(Setting::to_string).fmt(f)
    }
}

impl fmt::Display for Reworded<'_, Verdict> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sheet().fmt(f)
    }
}
