//! From a table, slices or tensors to a model.

use std::fmt::Display;

use burn::tensor::{DType, Device, Int, Tensor};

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
    /// A large, tall matrix is read in place, but for any columns that have a missing cell or are in a curve or product.
    pub fn fit_slices<T: Copy + Into<f64> + Sync>(&self, values: &[T], labels: &[impl Display]) -> Result<Model> {
        self.fit_rows(values, labels.len(), || Table::of_labels(labels), None)
    }

    /// Like [`fit_slices`](Self::fit_slices), with the [`weights`](Self::weights) of the rows.
    pub fn fit_weighted_slices<T: Copy + Into<f64> + Sync>(
        &self,
        values: &[T],
        labels: &[impl Display],
        weights: &[f64],
    ) -> Result<Model> {
        self.fit_rows(values, labels.len(), || Table::of_labels(labels), Some(weights))
    }

    /// Fits `[rows, columns]` inputs and `[rows]` labels from any device. The columns are named `V1`, `V2`, ….
    ///
    /// The classes are the labels that occur, in order, so label `k` is output `k` when none is skipped.
    pub fn fit_tensors(&self, inputs: Tensor<2>, labels: Tensor<1, Int>) -> Result<Model> {
        self.fit_tensor(inputs, labels, None)
    }

    /// Like [`fit_tensors`](Self::fit_tensors), with the `[rows]` [`weights`](Self::weights) of the rows.
    pub fn fit_weighted_tensors(&self, inputs: Tensor<2>, labels: Tensor<1, Int>, weights: Tensor<1>) -> Result<Model> {
        self.fit_tensor(inputs, labels, Some(&weights.try_into_vec_as().map_err(Error::device)?))
    }

    fn fit_tensor(&self, inputs: Tensor<2>, labels: Tensor<1, Int>, weights: Option<&[f64]>) -> Result<Model> {
        let [rows, _] = inputs.dims();
        let labels: Vec<f64> = labels.try_into_vec_as().map_err(Error::device)?;
        let labels = || Table::new().with_numbers(Table::LABEL, labels);
        match inputs.dtype() {
            DType::F64 => {
                self.fit_rows(&inputs.try_into_vec_as::<f64>().map_err(Error::device)?, rows, labels, weights)
            }
            _ => self.fit_rows(&inputs.try_into_vec_as::<f32>().map_err(Error::device)?, rows, labels, weights),
        }
    }

    fn fit_rows<T: Copy + Into<f64> + Sync>(
        &self,
        values: &[T],
        rows: usize,
        labels: impl FnOnce() -> Result<Table>,
        weights: Option<&[f64]>,
    ) -> Result<Model> {
        if rows == 0 || !values.len().is_multiple_of(rows) {
            return Err(Error::data(
                format!("{} values do not make {rows} equal rows", values.len()),
                "give the values row by row, and one label for each row",
            ));
        }
        let classifier = if weights.is_some() { self.clone().weights(WEIGHT) } else { self.clone() };
        let response = || {
            weights
                .into_iter()
                .try_fold(labels()?, |table, weights| table.with_numbers(WEIGHT, weights.iter().copied()))
        };
        Table::lend_rows(values, values.len() / rows, response, |table| classifier.fit(table, Table::LABEL))
    }

    /// The encoder that these settings give a network with hidden layers: its features, levels, fills and scaling.
    pub fn encoder(&self, table: &Table, target: &str) -> Result<Encoder> {
        let plan = self.lenient_plan()?;
        Ok(Encoder { decision: plan.decision(), ..Encoder::for_training(&plan.dataset(table, target)?)? })
    }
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
