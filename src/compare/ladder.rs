//! The rule of the verdict: the lowest rung that no higher one beats, by a lead that is both clear and large enough.

use std::fmt;

use super::Candidate;
use super::trial::Runner;
use crate::domain::{Targets, entropy};

/// The least lead in log loss that matters,
const MARGIN: f64 = 0.005;
/// or this share of the baseline's loss, where a rare class makes every loss small.
const RELATIVE_MARGIN: f64 = 0.02;
/// A lead is clear at this many standard errors: the one-sided 5% point.
const CLEAR: f64 = 1.645;
/// Another seed could well move a lead by this many times its noise from seed to seed.
const ANOTHER_SEED: f64 = 2.0;

/// The kinds of model, from the simplest up. It displays as `baseline`, `neuron`, `terms` or `hidden`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rung {
    /// The class shares.
    Baseline,
    /// One neuron, or one softmax layer.
    Neuron,
    /// The same, with the curves and products that a search found.
    Terms,
    /// Hidden layers.
    Hidden,
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Baseline => "baseline",
            Self::Neuron => "neuron",
            Self::Terms => "terms",
            Self::Hidden => "hidden",
        })
    }
}

/// How much lower one model's mean loss is than another's.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub mean: f64,
    /// From the rows, the folds and training.
    pub std_error: f64,
    /// Its standard deviation from seed to seed, on these rows.
    pub seed_noise: f64,
}

pub(super) struct Ladder {
    /// Each candidate's index and rung, the simplest first.
    order: Vec<(usize, Rung)>,
    /// `leads[own][other]` is that of `other`.
    leads: Vec<Vec<Lead>>,
    margin: f64,
}

/// The least lead that matters for these rows.
pub(super) fn margin(targets: &Targets<f64>, classes: usize) -> f64 {
    MARGIN.min(RELATIVE_MARGIN * entropy(targets.priors(classes)))
}

impl Ladder {
    pub fn new(runners: &[Runner], leads: Vec<Vec<Lead>>, margin: f64) -> Self {
        let mut order: Vec<(usize, Rung)> = runners.iter().map(Runner::rung).enumerate().collect();
        // Fisher's rule assumes more than the logistic fit does, and cannot score an unseen level.
        let is_lda = |index: usize| runners[index].candidate == Candidate::Lda;
        order.sort_by_key(|&(index, rung)| (rung, is_lda(index), runners[index].parameters()));
        Self { order, leads, margin }
    }

    pub fn has_several_rungs(&self) -> bool {
        self.order.array_windows().any(|[(_, rung), (_, next)]| rung != next)
    }

    /// Takes off a candidate that has turned out to be one neuron, if the ladder has another.
    pub fn remove(&mut self, index: usize) {
        if self.order.iter().any(|&(other, rung)| other != index && rung == Rung::Neuron) {
            self.order.retain(|&(other, _)| other != index);
        }
    }

    pub fn recommended(&self) -> usize {
        self.climb(0.0).0
    }

    /// A candidate on another rung, if another seed could well recommend it.
    pub fn rival(&self) -> Option<usize> {
        let (_, rung) = self.climb(0.0);
        let others = [ANOTHER_SEED, -ANOTHER_SEED].map(|luck| self.climb(luck));
        others.into_iter().find(|&(_, other)| other != rung).map(|(index, _)| index)
    }

    /// Where the climb stops, if every lead were `luck` times its seed noise larger.
    fn climb(&self, luck: f64) -> (usize, Rung) {
        let mut reached = self.order[0];
        for (step, &(own, rung)) in self.order.iter().enumerate() {
            // A model that is worse than a simpler one is passed over, even if it is too erratic to be clearly beaten.
            if step > 0 && self.leads[reached.0][own].mean <= 0.0 {
                continue;
            }
            reached = (own, rung);
            let beats = |&(other, _): &(usize, Rung)| {
                let Lead { mean, std_error, seed_noise } = self.leads[own][other];
                mean + luck * seed_noise > self.margin.max(CLEAR * std_error)
            };
            if !self.order[step + 1..].iter().any(beats) {
                break;
            }
        }
        reached
    }
}
