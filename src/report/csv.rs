//! Predictions, coefficients and residuals as CSV that neither a spreadsheet nor a terminal will act on.

use rayon::prelude::*;

use crate::inference::{OddsRatio, Residual};
use crate::message::text::acts_in_terminal;
use crate::message::{Error, Result, Setting, sentence};
use crate::model::{Explainer, Model, Predictions};
use crate::table::{Table, is_number};
use crate::terms::{Caveat, Notes};

/// Text as one cell. What a spreadsheet would run as a formula gets an apostrophe; a number or a lone sign is none.
fn text_cell(text: &str) -> String {
    let has_sign = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_formula = has_sign && !is_number(text) && !matches!(text, "+" | "-");
    let mut cell = String::from(if is_formula { "'" } else { "" });
    for (index, c) in text.char_indices() {
        let is_layout = matches!(c, '\t' | '\n') || text[index..].starts_with("\r\n");
        if acts_in_terminal(c) && !is_layout { cell.extend(c.escape_default()) } else { cell.push(c) }
    }
    // Spreadsheets may split on semicolons or tabs too.
    if cell.contains([',', ';', '\t', '"', '\n']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}

/// Appends a comma, and the number in as few digits as read back exactly.
fn push_number(line: &mut String, number: Option<f64>) {
    line.push(',');
    if let Some(number) = number.filter(|number| number.is_finite()) {
        line.push_str(zmij::Buffer::new().format_finite(number));
    }
}

/// Writes a model's predictions as CSV, one table or batch at a time: `prediction`, then `p_<class>` for every class.
#[derive(Clone, Debug)]
#[must_use]
pub struct PredictionCsv<'a> {
    model: &'a Model,
    logits: bool,
    intervals: bool,
    reasons: usize,
    /// Made at the first batch, with the names of its columns as cells.
    explainer: Option<(Explainer<'a>, Vec<String>)>,
    notes: bool,
    keep: Vec<String>,
    has_header: bool,
    caveats: Vec<Caveat>,
}

impl<'a> PredictionCsv<'a> {
    /// A writer that has written nothing yet.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            logits: false,
            intervals: false,
            reasons: 0,
            explainer: None,
            notes: false,
            keep: Vec::new(),
            has_header: false,
            caveats: Vec::new(),
        }
    }

    /// Writes `z_<class>`, the logits, in place of the probabilities.
    pub fn logits(self, logits: bool) -> Self {
        Self { logits, ..self }
    }

    /// Adds `low_<class>` and `high_<class>`, the limits of each probability.
    pub fn intervals(self, intervals: bool) -> Self {
        Self { intervals, ..self }
    }

    /// Adds `reason_1`, `contribution_1`, …: [`Model::reasons`]. There are no more pairs than the model has columns.
    pub fn reasons(self, reasons: usize) -> Self {
        Self { reasons, explainer: None, ..self }
    }

    /// Adds `note`, which says what is odd about a row: [`Model::notes`].
    pub fn notes(self, notes: bool) -> Self {
        Self { notes, ..self }
    }

    /// Copies these columns to the end of each row. Read them with [`Reader::verbatim`](crate::Reader::verbatim).
    pub fn keep<T: Into<String>>(self, columns: impl IntoIterator<Item = T>) -> Self {
        Self { keep: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// One line for each row of `table`, after the header if this is the first.
    pub fn lines(&mut self, table: &Table) -> Result<String> {
        const BLOCK: usize = 1024;
        if self.reasons > 0 && self.explainer.is_none() {
            let explainer = Explainer::new(self.model, self.reasons)?;
            let cells = explainer.columns().iter().map(|column| format!(",{}", text_cell(column))).collect();
            self.explainer = Some((explainer, cells));
        }
        let mut notes = Notes { caveats: Vec::new(), by_row: self.notes.then(|| vec![Vec::new(); table.rows()]) };
        let scores = self.model.score_table(table, &mut notes)?;
        let reasons = match &self.explainer {
            Some((explainer, cells)) => Some((explainer.rank(&scores)?, cells)),
            None => None,
        };
        let predictions = self.model.predictions(scores, notes.caveats);
        let classes = self.model.classes();
        let intervals = self.intervals.then(|| self.model.predict_intervals(table)).transpose()?;
        let kept: Vec<Vec<String>> = self.keep.iter().map(|name| table.text(name)).collect::<Result<_>>()?;
        let labels: Vec<String> = classes.iter().map(|class| text_cell(class)).collect();
        let pairs = self.pairs();
        let block = |start: usize| {
            let mut text = String::with_capacity(BLOCK.min(table.rows()) * 24 * (classes.len() + 2 * pairs));
            for row in start..table.rows().min(start + BLOCK) {
                predictions.push_cells(&mut text, row, &labels, self.logits);
                if let Some(intervals) = &intervals {
                    (0..2 * classes.len()).for_each(|index| {
                        push_number(&mut text, intervals[row].as_ref().map(|limits| limits[index / 2][index % 2]))
                    });
                }
                if let Some((ranking, cells)) = &reasons {
                    let ranked = ranking.of(row);
                    for &(column, contribution) in ranked {
                        text.push_str(&cells[column]);
                        push_number(&mut text, Some(contribution));
                    }
                    text.extend(std::iter::repeat_n(",,", pairs - ranked.len()));
                }
                if let Some(by_row) = &notes.by_row {
                    let note = by_row[row].iter().map(Caveat::note).collect::<Vec<_>>().join("; ");
                    text.extend([",", &text_cell(&note)]);
                }
                kept.iter().for_each(|column| text.extend([",", &text_cell(&column[row])]));
                text.push('\n');
            }
            text
        };
        let mut blocks: Vec<String> = (0..table.rows()).into_par_iter().step_by(BLOCK).map(block).collect();
        if !std::mem::replace(&mut self.has_header, true) {
            blocks.insert(0, self.header());
        }
        predictions.caveats().iter().for_each(|caveat| caveat.add_to(&mut self.caveats));
        Ok(blocks.concat())
    }

    /// The rows so far that were not scored, or not as usual, counted by cause.
    pub fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }

    /// How many reasons each row has.
    fn pairs(&self) -> usize {
        self.explainer.as_ref().map_or(0, |(explainer, _)| explainer.count)
    }

    fn header(&self) -> String {
        let classes = self.model.classes();
        let mut names = prediction_names(classes, self.logits);
        if self.intervals {
            names.extend(classes.iter().flat_map(|class| [format!("low_{class}"), format!("high_{class}")]));
        }
        names.extend((1..=self.pairs()).flat_map(|rank| [format!("reason_{rank}"), format!("contribution_{rank}")]));
        names.extend(self.notes.then(|| "note".to_owned()));
        header_line(names.iter().chain(&self.keep))
    }
}

fn prediction_names(classes: &[String], logits: bool) -> Vec<String> {
    let prefix = if logits { "z" } else { "p" };
    ["prediction".to_owned()].into_iter().chain(classes.iter().map(|class| format!("{prefix}_{class}"))).collect()
}

fn header_line<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| text_cell(name)).collect::<Vec<_>>().join(",") + "\n"
}

impl Predictions {
    /// As [`PredictionCsv`] writes them: `prediction`, then `p_<class>` for every class.
    pub fn to_csv(&self) -> String {
        let labels: Vec<String> = self.classes.iter().map(|class| text_cell(class)).collect();
        let mut text = header_line(&prediction_names(&self.classes, false));
        for row in 0..self.rows() {
            self.push_cells(&mut text, row, &labels, false);
            text.push('\n');
        }
        text
    }

    /// `labels` are the classes as cells.
    fn push_cells(&self, text: &mut String, row: usize, labels: &[String], logits: bool) {
        text.push_str(self.class(row).map_or("", |class| &labels[class]));
        let numbers = if logits { self.logits(row) } else { self.probabilities(row) };
        (0..labels.len()).for_each(|class| push_number(text, numbers.map(|numbers| numbers[class])));
    }
}

impl Model {
    /// The summary's tables as CSV, with every digit: a row for each coefficient of each output unit, and then one for
    /// each odds ratio that is not a single coefficient's.
    ///
    /// # Errors
    ///
    /// If the model has hidden layers.
    pub fn coefficients_csv(&self) -> Result<String> {
        let tables = self.term_tables();
        let Some(coefficients) = &tables.coefficients else {
            let help = sentence!["leave out ", Setting::Hidden, ", or save the whole model"];
            return Err(Error::settings("a network with hidden layers has no table of coefficients", help));
        };
        let mut text = "class,term,coefficient,std_error,z,p_value,conf_low,conf_high,".to_owned();
        text.push_str("odds_ratio,odds_ratio_low,odds_ratio_high\n");
        let terms = self.terms();
        let classes = &self.classes()[self.classes().len() - coefficients.len()..];
        for (unit, class) in classes.iter().enumerate() {
            let mut line = |name: &str, numbers: [Option<f64>; 6], odds: Option<OddsRatio>| {
                text.extend([&text_cell(class), ",", &text_cell(name)]);
                let limit = |side: usize| Some(odds?.interval?[side]);
                for number in numbers.into_iter().chain([odds.map(|odds| odds.ratio), limit(0), limit(1)]) {
                    push_number(&mut text, number);
                }
                text.push('\n');
            };
            for (term, name) in terms.iter().enumerate() {
                let [error, z, p, low, high] = tables.inference.as_ref().map_or([None; 5], |it| {
                    [&it.std_errors, &it.z, &it.p_values, &it.conf_low, &it.conf_high].map(|table| table[unit][term])
                });
                line(name, [coefficients[unit][term], error, z, p, low, high], tables.beside(unit, term));
            }
            tables.apart(self, unit).for_each(|(name, odds)| line(&name, [None; 6], odds));
        }
        Ok(text)
    }
}

/// Residuals as CSV. `row` counts the table's rows from 1.
pub fn residuals_csv(residuals: &[Residual]) -> String {
    let mut text = "row,fitted,pearson,deviance,leverage,cooks_distance\n".to_owned();
    for residual in residuals {
        text.push_str(&(residual.row + 1).to_string());
        for number in [residual.fitted, residual.pearson, residual.deviance, residual.leverage] {
            push_number(&mut text, Some(number));
        }
        push_number(&mut text, residual.cooks_distance);
        text.push('\n');
    }
    text
}
