//! Some rows of a dataset, encoded and standardised for an estimator.

use super::{Estimator, Plan};
use crate::domain::{RowSelection, Targets};
use crate::kernel::Design;
use crate::message::{Result, Setting, limits, sentence};
use crate::solve::Problem;
use crate::terms::{Dataset, Encoder};

pub(super) struct Prepared<'a> {
    pub dataset: &'a Dataset,
    pub rows: &'a RowSelection,
    pub encoder: Encoder,
    pub problem: Problem,
    /// The problem's targets before any class weights.
    pub unbalanced: Targets<f64>,
}

impl Plan {
    pub(super) fn prepare<'a>(&self, dataset: &'a Dataset, rows: &'a RowSelection) -> Result<Prepared<'a>> {
        let (unbalanced, classes) = (dataset.targets(rows)?, dataset.classes.len());
        let (encoder, design) = Encoder::learn(dataset, rows, &unbalanced, self.estimator.coding(), self.is_trial)?;
        self.check_size(&encoder)?;
        let targets = if self.balanced { unbalanced.balanced(classes) } else { unbalanced.clone() };
        // Gathering a fold's rows at every pass would cost more than the passes.
        let design = if self.is_trial && self.estimator.is_tuned() { design.compact() } else { design };
        let problem = Problem::new(design, targets, classes, self.estimator.link());
        let problem = if self.estimator.trainer().is_some() { problem } else { problem.densified() };
        Ok(Prepared { dataset, rows, encoder, problem, unbalanced })
    }

    pub(super) fn check_size(&self, encoder: &Encoder) -> Result<()> {
        let (size, classes) = (encoder.width() + 1, encoder.classes.len());
        let (network, covariance) = match &self.estimator {
            Estimator::Network(layers) => (layers.config(encoder), 0),
            Estimator::Penalised(_) | Estimator::Ensemble { .. } => (encoder.network(), 0),
            Estimator::Discriminant { .. } => (encoder.network(), size),
            _ => (encoder.network(), size * (classes - 1)),
        };
        limits::PARAMETERS.check(
            "the model",
            network.shape().parameters(),
            "use fewer columns, levels or hidden units",
        )?;
        limits::COVARIANCE.check(
            "the model",
            covariance,
            sentence!["use ", Setting::PenaltyL2, ", or leave out the columns with the most levels"],
        )
    }

    /// What each input's weight is multiplied by before it is penalised. Only numeric columns are standardised.
    pub(super) fn penalty_factors(&self, design: &Design, encoder: &Encoder) -> Vec<f64> {
        let standardised = if self.estimator.standardizes() { encoder.encoding.centres.len() } else { 0 };
        (0..design.width()).map(|input| if input < standardised { 1.0 } else { design.scale(input) }).collect()
    }
}
