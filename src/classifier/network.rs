//! The fit of hidden layers: an [`Encoder`]'s network, through the [`Trainer`](crate::Trainer).

use std::ops::ControlFlow;

use burn::tensor::{DType, Device};

use super::Plan;
use super::estimator::Layers;
use super::prepared::Prepared;
use crate::domain::{Link, Penalty, Shape};
use crate::kernel::{self, RowCopy};
use crate::message::text::counted;
use crate::message::{Notice, NoticeKind, Result};
use crate::model::{Estimate, Fit};
use crate::nn::{Network, NetworkConfig};
use crate::solve::Problem;
use crate::terms::{Encoder, training_bound};
use crate::train::{Epoch, Trained, TrainingSet};

/// The log-likelihood is found in `f64` up to this many rows times parameters, and past it to `f32`'s seven digits.
const MOST_WORK_IN_F64: usize = 1_000_000_000;

impl Layers {
    pub(super) fn config(&self, encoder: &Encoder) -> NetworkConfig {
        encoder.network().with_hidden(self.widths.clone()).with_activations(self.activations.clone())
    }
}

impl Plan {
    pub(super) fn train(&self, layers: &Layers, prepared: &Prepared, device: Option<&Device>) -> Result<Estimate> {
        let Prepared { encoder, problem, .. } = prepared;
        let set = self.training_set(prepared, device);
        let trainer = layers.trainer.clone().seed(self.runtime.seed);
        let start = start(layers.config(encoder).with_seed(self.runtime.seed), problem)?;
        let Trained { network, history, best_epoch, .. } = trainer.fit_set(&start, &set, |history, epochs| {
            self.runtime.listener.tell("training", history.len(), Some(epochs));
            ControlFlow::Continue(())
        })?;

        let (shape, parameters) = (network.shape(), network.parameters()?);
        let loss = if problem.rows().saturating_mul(parameters.len()) < MOST_WORK_IN_F64 {
            kernel::cost(&problem.design, &shape, &parameters, &problem.targets, [false; 2]).value
        } else {
            set.loss(&shape, &parameters)?
        };
        let strengths = shape.layers.iter().zip(trainer.strengths(&set, &shape));
        let penalty: f64 =
            strengths.map(|(layer, strengths)| strengths.value(&parameters[layer.weights()], layer.units)).sum();
        let fit = Fit {
            penalty: trainer.penalty_for(&set),
            objective: (loss + penalty) * problem.targets.total,
            ..record(problem, loss, history, best_epoch)
        };
        let parameters = problem.to_terms(&shape, &parameters, encoder.width());
        Ok(Estimate { parameters, hidden: shape.hidden(), fit, ..Estimate::default() })
    }

    /// That groups left a network with no rows to stop it early, if they did.
    pub(super) fn unvalidated(&self, Prepared { dataset, rows, .. }: &Prepared, history: &[Epoch]) -> Option<Notice> {
        let is_unvalidated = self.estimator.holds_out() && history.last()?.validation_cost.is_none();
        let groups = dataset.response.groups(rows).filter(|_| is_unvalidated)?;
        let message = format!(
            "with {} in {}, none could be held back to stop training early, so the network may be overfitted",
            counted(rows.len(), "row"),
            counted(groups.count, "group")
        );
        Some(Notice::new(NoticeKind::NoValidation, Vec::new(), message))
    }

    pub(super) fn training_set(
        &self,
        Prepared { dataset, rows, encoder, problem, .. }: &Prepared,
        device: Option<&Device>,
    ) -> TrainingSet {
        TrainingSet::new(
            RowCopy::new(&problem.design, training_bound(rows.len())),
            problem.targets.clone(),
            dataset.response.groups(rows),
            self.penalty_factors(&problem.design, encoder),
            device.cloned(),
        )
    }
}

/// The record of training that ended at this mean `loss`, without a penalty.
pub(super) fn record(problem: &Problem, loss: f64, history: Vec<Epoch>, best_epoch: usize) -> Fit {
    Fit {
        penalty: Penalty::None,
        objective: loss * problem.targets.total,
        log_likelihood: -loss * problem.targets.total,
        iterations: history.len(),
        history,
        best_epoch: Some(best_epoch),
        ..Fit::default()
    }
}

/// The network that `config` gives, with its inputs in the order of the problem's.
fn start(mut config: NetworkConfig, Problem { design, targets, .. }: &Problem) -> Result<Network> {
    if design.sparse.as_ref().is_some_and(|sparse| !sparse.values.is_empty()) {
        // Sparse values are not standardised, so only the rows can tell their size.
        config.input_variance = Some(design.sums(&targets.relative_weights()).iter().map(|[_, squares]| squares).sum());
    }
    let network = config.with_dtype(Some(DType::F32)).init(&Device::flex());
    let (shape, of_terms) = (network.shape(), network.parameters()?);
    let first = shape.layers[0];
    let rows = design.terms.iter().flat_map(|term| &of_terms[term * first.units..][..first.units]);
    let parameters: Vec<f64> = rows.chain(&of_terms[first.weights().end..]).copied().collect();
    let shape = Shape::classifier(design.width(), &shape.hidden(), shape.classes(), Link::Logit);
    Ok(Network::from_parameters(&shape, &parameters, &Device::flex(), DType::F32))
}
