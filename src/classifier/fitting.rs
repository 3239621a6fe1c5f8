//! From settings and data to a model.

use std::fmt::Display;

use burn::tensor::{Device, Int, Tensor};

use super::Classifier;
use super::prepared::Prepared;
use crate::domain;
use crate::domain::{Penalty, RowSelection, Strengths};
use crate::inference::binomial_constants;
use crate::kernel;
use crate::message::{Error, Notice, NoticeKind, Result};
use crate::model::{Estimate, Fit, Model};
use crate::solve::{Problem, guarded};
use crate::table::Table;
use crate::terms::Encoder;
use crate::terms::{Dataset, VariableKind};
use crate::train::{Trainer, Training, diverged};

impl Estimate {
    /// With what is to be said of the rows that it was found on.
    pub(super) fn on(
        mut self,
        Prepared { dataset, rows, unbalanced, .. }: &Prepared,
        mut notices: Vec<Notice>,
    ) -> Self {
        self.fit.log_likelihood += binomial_constants(unbalanced, dataset.response.trials(rows).as_deref()).0;
        notices.append(&mut self.fit.notices);
        Self { fit: Fit { rows: rows.len(), rows_dropped: dataset.rows_dropped, notices, ..self.fit }, ..self }
    }
}

/// # Fitting
impl Classifier {
    /// Fits a model that predicts the column `target`. An svmlight file's is [`Table::LABEL`].
    ///
    /// Without hidden layers the result is the exact minimiser of the objective, and failing to reach it is an error.
    pub fn fit(&self, table: &Table, target: &str) -> Result<Model> {
        self.check()?;
        let dataset = self.dataset(table, target)?;
        self.fit_rows(&dataset, &dataset.rows)
    }

    /// Fits values given row by row, with one label for each row. The columns are named `V1`, `V2`, ….
    pub fn fit_slices<T: Copy + Into<f64> + Sync>(&self, values: &[T], labels: &[impl Display]) -> Result<Model> {
        if labels.is_empty() || !values.len().is_multiple_of(labels.len()) {
            return Err(Error::data(
                format!("{} values do not make {} equal rows", values.len(), labels.len()),
                "give the values row by row, and one label for each row",
            ));
        }
        self.fit(
            &Table::from_rows(values, values.len() / labels.len())?.with_labels(Table::LABEL, labels)?,
            Table::LABEL,
        )
    }

    /// Fits `[rows, columns]` inputs and `[rows]` labels from any device. The columns are named `V1`, `V2`, ….
    ///
    /// The classes are the labels that occur, in order, so label `k` is output `k` when none is skipped.
    pub fn fit_tensors(&self, inputs: Tensor<2>, labels: Tensor<1, Int>) -> Result<Model> {
        let labels: Vec<f64> = labels.try_into_vec_as().map_err(Error::device)?;
        self.fit(&Table::from_tensor(inputs)?.with_numbers(Table::LABEL, labels)?, Table::LABEL)
    }

    pub(crate) fn dataset(&self, table: &Table, target: &str) -> Result<Dataset> {
        let dataset = Dataset::new(table, target, &self.column_settings())?;
        self.check_classes(dataset.classes.len())?;
        Ok(dataset)
    }

    /// Fits some of a dataset's rows, and learns from no others.
    pub(crate) fn fit_rows(&self, dataset: &Dataset, rows: &RowSelection) -> Result<Model> {
        let holds_out =
            self.chosen_penalty().is_tuned() || (self.has_hidden() && self.training.validation != Some(0.0));
        let copies = holds_out.then(|| dataset.expand_frequency_weights(rows)).flatten();
        let (prepared, copied) = (
            self.prepare(dataset, rows)?,
            copies.as_ref().map(|copies| self.prepare(copies, &copies.rows)).transpose()?,
        );
        let (to_split, mut notices) = (copied.as_ref().unwrap_or(&prepared), dataset.notices.clone());
        let device = self.device_for(&prepared, &mut notices);
        let find = || {
            if self.has_hidden() { self.train(to_split, device) } else { self.fit_linear(&prepared, to_split, device) }
        };
        // Long work moves to the thread pool once, rather than at every pass.
        let estimate =
            if self.has_hidden() || prepared.problem.pass_work() > 4e6 { rayon::scope(|_| find()) } else { find() }?;
        let estimate = estimate.on(&prepared, notices);
        self.assemble(Encoder::of(dataset, copied.filter(|_| self.has_hidden()).unwrap_or(prepared).encoding), estimate)
    }

    pub(super) fn assemble(&self, encoder: Encoder, estimate: Estimate) -> Result<Model> {
        let fit = Fit { method: self.method, standardized: !self.raw, balanced: self.balanced, ..estimate.fit };
        Model::new(encoder, self.training.layers(), self.link, self.threshold_value(), Estimate { fit, ..estimate })
            .ok_or_else(|| Error::data("the fit's numbers overflowed", "rescale extreme columns or weights"))
    }

    /// The chosen device, unless this fit is one that only the CPU can do.
    fn device_for(&self, prepared: &Prepared, notices: &mut Vec<Notice>) -> Option<&Device> {
        let (device, design) = (self.device.as_ref()?, &prepared.problem.design);
        let is_sparse =
            prepared.encoding.variables.iter().any(|variable| matches!(variable.holds, VariableKind::Sparse { .. }));
        let reasons = [
            (is_sparse, "sparse input"),
            (design.width() - design.columns.len() > 256, "a model with hundreds of levels"),
            (design.width() == 0, "a model with no terms"),
            (self.link != domain::Link::Logit, "a probit or cloglog link"),
            (prepared.encoding.offset.is_some(), "an offset"),
            (self.method == crate::model::Method::Lda, "Fisher's discriminant"),
            (self.chosen_penalty() == Penalty::Firth, "Firth's fit"),
            (self.chosen_penalty().is_tuned(), "--c auto"),
            (
                !self.has_hidden() && self.chosen_penalty().l1_ratio().is_some_and(|ratio| ratio > 0.0),
                "an exact L1 fit",
            ),
        ];
        let Some((_, reason)) = reasons.iter().find(|(applies, _)| *applies) else { return Some(device) };
        notices.push(Notice::new(
            NoticeKind::Device,
            Vec::new(),
            format!("the fit ran on the CPU, since the chosen device is not used for {reason}"),
        ));
        None
    }

    fn train(&self, prepared: &Prepared, device: Option<&Device>) -> Result<Estimate> {
        let problem @ Problem { design, targets, .. } = &prepared.problem;
        let penalty = match self.chosen_penalty() {
            Penalty::ElasticNet { l1_ratio, .. } => Penalty::elastic_net(
                self.chosen_penalty().c().unwrap_or(Training::default_c(targets.total, problem.rows())),
                l1_ratio,
            ),
            other => other,
        };
        let (strength, l1_ratio) =
            (penalty.c().map_or(0.0, |c| (c * targets.total).recip()), penalty.l1_ratio().unwrap_or(0.0));
        let factors = [self.penalty_factors(design, &prepared.encoding)]
            .into_iter()
            .chain(self.training.hidden.iter().map(|&units| vec![1.0; units]));
        let strengths: Vec<Strengths> = factors.map(|factors| Strengths::new(&factors, strength, l1_ratio)).collect();
        let groups = prepared.dataset.response.groups(prepared.rows);
        let trainer = Trainer {
            problem,
            groups: groups.as_ref(),
            training: &self.training,
            strengths: &strengths,
            seed: self.seed,
            device,
            listener: &self.listener,
        };
        let trained = if device.is_some() { guarded(|| trainer.run()) } else { trainer.run() }?;

        // Training's own figure is good to seven digits. A pass in f64 gives the rest, where that is quick.
        let is_quick = problem.rows().saturating_mul(trained.parameters.len()) < 1_000_000_000;
        let loss = if is_quick {
            kernel::cost(design, &trained.shape, &trained.parameters, targets, [false; 2]).value
        } else {
            trained.loss
        };
        let null = problem.select(&[]);
        // Far worse than knowing nothing, even if still finite.
        if loss.is_nan() || loss > 2.0 * null.loss(&null.null_parameters(&null.priors())) {
            return Err(diverged(trained.history.len()));
        }
        let size: f64 = trained
            .shape
            .layers
            .iter()
            .zip(&strengths)
            .map(|(layer, strengths)| strengths.value(&trained.parameters[layer.weights()], layer.units))
            .sum();
        let (objective, log_likelihood, iterations) =
            ((loss + size) * targets.total, -loss * targets.total, trained.history.len());
        let fit = Fit {
            penalty,
            objective,
            log_likelihood,
            iterations,
            history: trained.history,
            best_epoch: Some(trained.best_epoch),
            ..Fit::default()
        };
        Ok(Estimate {
            parameters: problem.to_terms(&trained.shape, &trained.parameters, prepared.encoding.width()),
            fit,
            ..Estimate::default()
        })
    }
}
