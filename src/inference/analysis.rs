//! What a model says about the rows that it was fitted to.

use std::sync::OnceLock;

use super::bins::log_odds_bins;
use super::residuals::residuals;
use super::{HosmerLemeshow, LogOddsBin, Residual};
use crate::domain::RowSelection;

use crate::kernel::{Design, softmax_rows};
use crate::message::text::named;
use crate::message::{Error, Result, Setting, require, sentence};
use crate::metrics::Scored;
use crate::model::{Labelled, Method, Model};
use crate::solve::Problem;
use crate::table::Table;
use crate::terms::{Encoding, Values};

/// A model beside its training table, for the statistics that need the rows. See [`Model::analyse`].
pub struct Analysis<'a> {
    pub(crate) model: &'a Model,
    pub(crate) data: Labelled,
    /// The used rows' [own values](Self::own_values) and their design, made when they are first needed.
    values: OnceLock<Vec<Values>>,
    design: OnceLock<Design>,
}

impl Model {
    /// Residuals, tests and effects on `table`, which should be the one that the model was fitted to.
    pub fn analyse(&self, table: &Table) -> Result<Analysis<'_>> {
        Ok(Analysis { model: self, data: self.labelled(table)?, values: OnceLock::new(), design: OnceLock::new() })
    }
}

impl Analysis<'_> {
    /// Each used row's residuals, leverage and Cook's distance, for one neuron without an L1 or L2 penalty.
    pub fn residuals(&self) -> Result<Vec<Residual>> {
        self.require_two_classes("residuals")?;
        let fit = self.model.fit();
        let is_likelihood = self.model.hidden().is_empty()
            && fit.penalty.c().is_none()
            && fit.method == Method::Network
            && !fit.balanced;
        let penalties = sentence![Setting::PenaltyNone, " or ", Setting::PenaltyFirth];
        let help = sentence!["fit with ", penalties, ", and without hidden layers or class weights"];
        require(is_likelihood, "leverage and Cook's distance are for one neuron fitted by likelihood", help)?;
        let (problem, parameters) = self.problem()?;
        let counts = if self.model.encoder.roles.sampling { None } else { self.data.response.counts(&self.data.rows) };
        let help = "analyse the table that the model was fitted to";
        residuals(&problem, &parameters, counts.as_deref())
            .ok_or_else(|| Error::data("these rows do not determine the model's coefficients", help))
    }

    /// Observed against fitted shares by decile, with Hosmer and Lemeshow's test.
    pub fn hosmer_lemeshow(&self) -> Result<HosmerLemeshow> {
        self.require_two_classes("calibration bins")?;
        let Labelled { logits, targets, .. } = &self.data;
        let bins = Scored { logits, targets, classes: 2, threshold: 0.5 }.ranking(1).calibration();
        Ok(HosmerLemeshow::new(bins, self.data.response.weights_count_rows(&self.data.rows)))
    }

    /// Is the logit linear in this column? The observed and the fitted log-odds, by decile of it.
    pub fn linearity(&self, column: &str) -> Result<Vec<LogOddsBin>> {
        self.require_two_classes("observed log-odds")?;
        let encoding = &self.model.encoder.encoding;
        let variable = encoding.find_variable(column);
        let help = || format!("the model's columns are {}", named(self.model.columns()));
        let values = variable
            .and_then(|index| encoding.numbers(index, &self.data.values))
            .ok_or_else(|| Error::settings(format!("`{column}` is not a numeric column of the model"), help()))?;
        Ok(self.log_odds_along(&self.data.rows.of(&values)))
    }

    /// For two classes, the bins by decile of `values`, which has one for each used row.
    pub(crate) fn log_odds_along(&self, values: &[f64]) -> Vec<LogOddsBin> {
        let mut probabilities = self.data.logits.clone();
        softmax_rows(&mut probabilities, 2);
        log_odds_bins(values, &probabilities, &self.data.targets)
    }

    /// A copy of each variable on some rows, with missing numbers filled in, ready to be changed.
    pub(crate) fn own_values(&self, rows: &RowSelection) -> Vec<Values> {
        let filled = |at: usize| self.model.encoder.encoding.filled(at, &self.data.values);
        let own =
            |at: usize| if matches!(rows, RowSelection::All(_)) { filled(at) } else { filled(at).pick(rows, 0.0) };
        (0..self.data.values.len()).map(own).collect()
    }

    pub(super) fn values(&self) -> &[Values] {
        self.values.get_or_init(|| self.own_values(&self.data.rows))
    }

    pub(super) fn design(&self) -> Result<&Design> {
        if let Some(design) = self.design.get() {
            return Ok(design);
        }
        let design = self.model.encoder.encoding.design(self.values(), &RowSelection::All(self.data.rows.len()))?;
        Ok(self.design.get_or_init(|| design))
    }

    fn require_two_classes(&self, what: &str) -> Result<()> {
        require(
            self.model.classes().len() == 2,
            format!("{what} are for two classes"),
            "fit one class against the rest, or see `evaluate` for each class's precision and recall",
        )
    }

    /// The problem that the model solves on these rows, without its aliased terms, and the model's parameters in it.
    pub(super) fn problem(&self) -> Result<(Problem, Vec<f64>)> {
        let problem =
            self.problem_without(&self.model.encoder.encoding, &self.model.estimate.aliased)?.densified().independent();
        let parameters = problem.to_inputs(self.model.estimate.parameters.clone());
        Ok((problem, parameters))
    }

    /// `terms` are in ascending order.
    pub(super) fn problem_without(&self, encoding: &Encoding, terms: &[usize]) -> Result<Problem> {
        let model = self.model;
        let targets = &self.data.targets;
        let design = encoding.design(&self.data.values, &self.data.rows)?;
        let mut design = design.select(&inputs_of(&design, |term| terms.binary_search(&term).is_err()));
        let moments = design.moments(targets);
        for (column, moments) in design.columns.iter_mut().zip(moments) {
            let centre = if encoding.centres.is_empty() { moments.median } else { column.centre };
            column.standardise(&moments, centre);
        }
        Ok(Problem::new(design, targets.clone(), model.classes().len(), model.link()))
    }
}

pub(super) fn inputs_of(design: &Design, is_kept: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..design.width()).filter(|&input| is_kept(design.terms[input])).collect()
}
