//! The fit of the automatic network, and its way from a problem's inputs to the model's terms.

use burn::tensor::Device;

use super::Plan;
use super::network::record;
use super::prepared::Prepared;
use crate::domain::{Activation, Step};
use crate::message::Result;
use crate::model::Estimate;
use crate::train::{Ensemble, Trainer};

const MEMBERS: usize = 8;
/// Half the members have nearly all of the gain.
const TRIAL_MEMBERS: usize = 4;

impl Plan {
    pub(super) fn train_ensemble(
        &self,
        activations: [Activation; 2],
        trainer: &Trainer,
        prepared: &Prepared,
        device: Option<&Device>,
    ) -> Result<Estimate> {
        let Prepared { encoder, problem, .. } = prepared;
        let (set, design) = (self.training_set(prepared, device), &problem.design);
        let Ensemble { steps, shape, outcome, loss } = trainer.clone().seed(self.runtime.seed).fit_ensemble(
            set,
            activations,
            encoder.classes.len(),
            if self.is_trial { TRIAL_MEMBERS } else { MEMBERS },
            |history, epochs| self.runtime.listener.tell("training", history.len(), Some(epochs)),
        )?;

        // The steps take over the columns' scales, so the weights only change places.
        let units = shape.layers[0].units;
        let mut parameters = Vec::new();
        for own in outcome.parameters.chunks_exact(shape.parameters()) {
            let (of_inputs, rest) = own.split_at(design.width() * units);
            let start = parameters.len();
            parameters.resize(start + encoder.width() * units, 0.0);
            for (weights, term) in of_inputs.chunks_exact(units).zip(&design.terms) {
                parameters[start + term * units..][..units].copy_from_slice(weights);
            }
            parameters.extend(rest);
        }
        let steps = steps.scaled(|input| design.scale(input).recip());
        let steps = steps.map(|step| Step { input: design.terms[step.input], ..step });
        let fit = record(problem, loss, outcome.history, outcome.best_epoch);
        Ok(Estimate { parameters, hidden: shape.hidden(), steps, fit, ..Estimate::default() })
    }
}
