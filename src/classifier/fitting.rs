//! From a table, slices or tensors to a model.

use std::fmt::Display;

use burn::tensor::{Device, Int, Tensor};

use super::prepared::Prepared;
use super::{Classifier, Estimator, Plan};
use crate::domain::{Link, Penalty, RowSelection};
use crate::inference::binomial_constants;
use crate::message::{Error, Notice, NoticeKind, Result, Sentence, Setting};
use crate::model::{Estimate, Fit, Method, Model};
use crate::table::Table;
use crate::terms::{Dataset, Encoder, VariableKind};

/// The name of the column that the weights of slices and tensors are put in.
const WEIGHT: &str = "weight";
/// A fit whose passes are this much work moves to the thread pool once, rather than at every pass.
const POOLED_WORK: f64 = 4e6;
/// A device takes indicators as dense columns, which stops paying at about this many.
const MOST_INDICATORS_ON_DEVICE: usize = 256;

/// # Fitting
impl Classifier {
    /// Fits a model that predicts the column `target`. An svmlight file's is [`Table::LABEL`].
    ///
    /// Without hidden layers the result is the exact minimiser of the objective, and failing to reach it is an error.
    pub fn fit(&self, table: &Table, target: &str) -> Result<Model> {
        let plan = self.plan()?;
        let dataset = plan.dataset(table, target)?;
        plan.fit(&dataset, &dataset.rows)
    }

    /// Fits values given row by row, with one label for each row. The columns are named `V1`, `V2`, ….
    ///
    /// A plain L2 fit reads a large, tall matrix in place. Any other copies the values into a [`Table`], as `f64`.
    pub fn fit_slices<T: Copy + Into<f64> + Sync>(&self, values: &[T], labels: &[impl Display]) -> Result<Model> {
        let plan = self.plan()?;
        check_slices(values, labels)?;
        match plan.fit_in_place(values, labels) {
            Some(model) => Ok(model),
            None => self.fit(&table_of_slices(values, labels)?, Table::LABEL),
        }
    }

    /// Like [`fit_slices`](Self::fit_slices), with the [`weights`](Self::weights) of the rows.
    pub fn fit_weighted_slices<T: Copy + Into<f64> + Sync>(
        &self,
        values: &[T],
        labels: &[impl Display],
        weights: &[f64],
    ) -> Result<Model> {
        self.fit_weighted(table_of_slices(values, labels)?, weights.to_vec())
    }

    /// Fits `[rows, columns]` inputs and `[rows]` labels from any device. The columns are named `V1`, `V2`, ….
    ///
    /// The classes are the labels that occur, in order, so label `k` is output `k` when none is skipped.
    pub fn fit_tensors(&self, inputs: Tensor<2>, labels: Tensor<1, Int>) -> Result<Model> {
        self.fit(&table_of_tensors(inputs, labels)?, Table::LABEL)
    }

    /// Like [`fit_tensors`](Self::fit_tensors), with the `[rows]` [`weights`](Self::weights) of the rows.
    pub fn fit_weighted_tensors(&self, inputs: Tensor<2>, labels: Tensor<1, Int>, weights: Tensor<1>) -> Result<Model> {
        self.fit_weighted(table_of_tensors(inputs, labels)?, weights.try_into_vec_as().map_err(Error::device)?)
    }

    fn fit_weighted(&self, table: Table, weights: Vec<f64>) -> Result<Model> {
        self.clone().weights(WEIGHT).fit(&table.with_numbers(WEIGHT, weights)?, Table::LABEL)
    }

    /// The encoder that these settings give a network with hidden layers: its features, levels, fills and scaling.
    pub fn encoder(&self, table: &Table, target: &str) -> Result<Encoder> {
        let plan = self.lenient_plan()?;
        Ok(Encoder { decision: plan.decision(), ..Encoder::for_training(&plan.dataset(table, target)?)? })
    }
}

fn check_slices<T>(values: &[T], labels: &[impl Display]) -> Result<()> {
    if labels.is_empty() || !values.len().is_multiple_of(labels.len()) {
        return Err(Error::data(
            format!("{} values do not make {} equal rows", values.len(), labels.len()),
            "give the values row by row, and one label for each row",
        ));
    }
    Ok(())
}

fn table_of_slices<T: Copy + Into<f64> + Sync>(values: &[T], labels: &[impl Display]) -> Result<Table> {
    check_slices(values, labels)?;
    Table::from_rows(values, values.len() / labels.len())?.with_labels(Table::LABEL, labels)
}

fn table_of_tensors(inputs: Tensor<2>, labels: Tensor<1, Int>) -> Result<Table> {
    let labels: Vec<f64> = labels.try_into_vec_as().map_err(Error::device)?;
    Table::from_tensor(inputs)?.with_numbers(Table::LABEL, labels)
}

impl Plan {
    /// Fits some of a dataset's rows, and learns from no others.
    pub fn fit(&self, dataset: &Dataset, rows: &RowSelection) -> Result<Model> {
        // The cases of a counted row must be free to fall on either side of a split.
        let copies = if self.estimator.holds_out() { dataset.expand_frequency_weights(rows) } else { None };
        let prepared = match (self.estimator.trainer(), &copies) {
            (Some(_), Some(copies)) => self.prepare(copies, &copies.rows),
            _ => self.prepare(dataset, rows),
        }?;
        let mut notices = Vec::new();
        let device = self.device_for(&prepared, &mut notices);
        let estimate = || match self.estimator {
            Estimator::Penalised(ref penalised) => self.fit_penalised(penalised, &prepared, copies.as_ref(), device),
            Estimator::Likelihood { inference, .. } => {
                self.fit_unpenalised(Penalty::None, inference, &prepared, device)
            }
            Estimator::Firth { inference } => self.fit_unpenalised(Penalty::Firth, inference, &prepared, device),
            Estimator::Discriminant { inference } => self.fit_discriminant(inference, &prepared),
            Estimator::Network(ref layers) => self.train(layers, &prepared, device),
            Estimator::Ensemble { activations, ref trainer } => {
                self.train_ensemble(activations, trainer, &prepared, device)
            }
        };
        let is_long = self.estimator.trainer().is_some() || prepared.problem.pass_work() > POOLED_WORK;
        let mut estimate = if is_long { rayon::scope(|_| estimate()) } else { estimate() }?;
        notices.extend(self.unvalidated(&prepared, &estimate.fit.history));
        estimate.fit.notices.splice(0..0, notices);
        self.model_of_rows(prepared.encoder, estimate, dataset, rows)
    }

    /// A model with what is to be said of the rows that it was fitted to.
    pub(super) fn model_of_rows(
        &self,
        encoder: Encoder,
        mut estimate: Estimate,
        dataset: &Dataset,
        rows: &RowSelection,
    ) -> Result<Model> {
        let fit = &mut estimate.fit;
        if let Some(trials) = dataset.response.trials(rows) {
            fit.log_likelihood += binomial_constants(&dataset.targets(rows)?, Some(&trials)).0;
        }
        (fit.rows, fit.rows_dropped) = (rows.len(), dataset.rows_dropped);
        fit.notices.splice(0..0, dataset.notices.iter().cloned());
        self.model(encoder, estimate)
    }

    pub(super) fn model(&self, encoder: Encoder, estimate: Estimate) -> Result<Model> {
        let method =
            if matches!(self.estimator, Estimator::Discriminant { .. }) { Method::Lda } else { Method::Network };
        let encoder = Encoder { decision: self.decision(), ..encoder };
        let fit = Fit { method, standardized: self.estimator.standardizes(), balanced: self.balanced, ..estimate.fit };
        Model::new(encoder, self.estimator.link(), Estimate { fit, ..estimate })
            .ok_or_else(|| Error::data("the fit's numbers overflowed", "rescale extreme columns or weights"))
    }

    /// The chosen device, unless this fit is one that only the CPU can do.
    fn device_for(&self, Prepared { encoder, problem, .. }: &Prepared, notices: &mut Vec<Notice>) -> Option<&Device> {
        let (device, design) = (self.runtime.device.as_ref()?, &problem.design);
        let is_sparse =
            encoder.encoding.variables.iter().any(|variable| matches!(variable.holds, VariableKind::Sparse { .. }));
        let reason: Sentence = match &self.estimator {
            _ if is_sparse => "sparse input".into(),
            _ if design.width() - design.columns.len() > MOST_INDICATORS_ON_DEVICE => {
                "a model with hundreds of levels".into()
            }
            _ if design.width() == 0 => "a model with no terms".into(),
            _ if problem.link() != Link::Logit => "a probit or cloglog link".into(),
            _ if problem.targets.offsets.is_some() => "an offset".into(),
            estimator @ (Estimator::Discriminant { .. } | Estimator::Firth { .. }) => estimator.name().into(),
            estimator if estimator.is_tuned() => Setting::CAuto.into(),
            Estimator::Penalised(penalised) if penalised.penalty.l1_ratio() > Some(0.0) => "an exact L1 fit".into(),
            _ => return Some(device),
        };
        let message = Sentence::from("the fit ran on the CPU, since the chosen device is not used for ").then(reason);
        notices.push(Notice::new(NoticeKind::Device, Vec::new(), message));
        None
    }
}
