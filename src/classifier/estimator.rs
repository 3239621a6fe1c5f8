//! The ways to find a model's weights, each with only the settings that apply to it.

use super::settings::{Hidden, InferenceSettings, ModelSettings};
use crate::domain::{Activation, Link, Penalty};
use crate::message::{Sentence, Setting, sentence};
use crate::model::Method;
use crate::terms::Coding;
use crate::train::Trainer;

/// Standard errors are found where there are [`InferenceSettings`].
#[derive(Clone, Debug)]
pub(crate) enum Estimator {
    Penalised(Penalised),
    Likelihood { link: Link, inference: Option<InferenceSettings> },
    Firth { inference: Option<InferenceSettings> },
    Discriminant { inference: Option<InferenceSettings> },
    Network(Layers),
    Ensemble { activations: [Activation; 2], trainer: Trainer },
}

/// One neuron or softmax layer under an elastic net.
#[derive(Clone, Debug)]
pub(crate) struct Penalised {
    pub link: Link,
    pub penalty: Penalty,
    pub standardize: bool,
    /// For choosing C.
    pub folds: Option<usize>,
}

/// Hidden layers, and how they are trained.
#[derive(Clone, Debug)]
pub(crate) struct Layers {
    pub widths: Vec<usize>,
    pub activations: Vec<Activation>,
    pub standardize: bool,
    pub trainer: Trainer,
}

impl Estimator {
    /// Takes what applies from the settings, and passes over the rest.
    pub(super) fn new(settings: &ModelSettings, inference: InferenceSettings) -> Self {
        let &ModelSettings { link, folds, .. } = settings;
        let (standardize, inference) = (!settings.no_standardize, Some(inference));
        match (&settings.hidden, settings.penalty.unwrap_or_default()) {
            _ if settings.method == Method::Lda => Self::Discriminant { inference },
            (Hidden::Auto, _) => {
                let given = [settings.activations.first(), settings.activations.last()];
                let activations = given.map(|given| given.copied().unwrap_or(Activation::Silu));
                Self::Ensemble { activations, trainer: settings.trainer.clone() }
            }
            (Hidden::Widths(widths), penalty) => Self::Network(Layers {
                widths: widths.clone(),
                activations: settings.activations.clone(),
                standardize,
                trainer: settings.trainer.clone().penalty(penalty),
            }),
            (_, Penalty::None) => Self::Likelihood { link, inference },
            (_, Penalty::Firth) => Self::Firth { inference },
            (_, penalty) => Self::Penalised(Penalised { link, penalty, standardize, folds }),
        }
    }

    /// Whether a setting applies to this estimator.
    pub fn takes(&self, setting: &Setting) -> bool {
        use Estimator::{Discriminant, Ensemble, Firth, Likelihood, Penalised};
        match setting {
            Setting::Link => matches!(self, Penalised(_) | Likelihood { .. }),
            Setting::Offset => matches!(self, Penalised(_) | Likelihood { .. } | Firth { .. }),
            Setting::Penalty => !matches!(self, Discriminant { .. } | Ensemble { .. }),
            Setting::PenaltyFirth => matches!(self, Firth { .. }),
            Setting::CAuto | Setting::Folds => self.is_tuned(),
            Setting::Group => self.is_tuned() || self.trainer().is_some(),
            Setting::Level | Setting::IntervalWald => {
                matches!(self, Likelihood { .. } | Firth { .. } | Discriminant { .. })
            }
            Setting::IntervalProfile => matches!(self, Likelihood { .. } | Firth { .. }),
            Setting::Robust | Setting::Cluster => matches!(self, Likelihood { .. }),
            Setting::Hidden
            | Setting::Activation
            | Setting::Epochs
            | Setting::BatchSize
            | Setting::LearningRate
            | Setting::Validation => self.trainer().is_some(),
            _ => true,
        }
    }

    /// The nearest thing that works, where an estimator does not take a setting.
    pub fn remedy(&self, setting: &Setting) -> Sentence {
        match setting {
            Setting::Link => sentence!["leave out ", Setting::Link, ", which is ", Setting::LinkLogit],
            Setting::Offset => "make the column a feature".into(),
            Setting::Folds | Setting::Group => {
                sentence!["it is for cross-validation: add ", Setting::CAuto, ", or compare models"]
            }
            Setting::Level | Setting::IntervalWald | Setting::IntervalProfile | Setting::Robust | Setting::Cluster => {
                sentence![
                    "use ",
                    Setting::ModelNetwork,
                    " with ",
                    Setting::PenaltyNone,
                    " and without ",
                    Setting::Hidden
                ]
            }
            _ if matches!(self, Self::Discriminant { .. }) => sentence!["leave it out, or use ", Setting::ModelNetwork],
            Setting::Penalty if matches!(self, Self::Ensemble { .. }) => {
                sentence!["leave it out, or give ", Setting::Hidden, " widths"]
            }
            Setting::PenaltyFirth | Setting::CAuto => {
                sentence!["use ", Setting::PenaltyL2, ", with a number for ", Setting::C, " or its default"]
            }
            _ => sentence!["add ", Setting::Hidden, ", or leave it out: without hidden layers the fit is exact"],
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Penalised(_) => "an L1 or L2 fit without hidden layers",
            Self::Likelihood { .. } => "an unpenalised fit without hidden layers",
            Self::Firth { .. } => "Firth's fit",
            Self::Discriminant { .. } => "Fisher's discriminant",
            Self::Network(_) => "a network with hidden layers",
            Self::Ensemble { .. } => "the automatic network, which averages and stops early instead",
        }
    }

    pub(super) fn link(&self) -> Link {
        match self {
            Self::Penalised(Penalised { link, .. }) | Self::Likelihood { link, .. } => *link,
            _ => Link::Logit,
        }
    }

    pub(super) fn coding(&self) -> Coding {
        match self {
            Self::Penalised(_) => Coding::AllLevels,
            Self::Network(_) | Self::Ensemble { .. } => Coding::ForTraining,
            _ => Coding::ReferenceLevels,
        }
    }

    /// Whether the penalty is on the weights of standardised columns.
    pub(super) fn standardizes(&self) -> bool {
        !matches!(
            self,
            Self::Penalised(Penalised { standardize: false, .. }) | Self::Network(Layers { standardize: false, .. })
        )
    }

    pub(super) fn is_tuned(&self) -> bool {
        matches!(self, Self::Penalised(penalised) if penalised.penalty.is_tuned())
    }

    /// Whether it holds rows out, to choose C or an epoch.
    pub(super) fn holds_out(&self) -> bool {
        self.is_tuned() || self.trainer().is_some_and(|trainer| trainer.validation != Some(0.0))
    }

    /// What trains its hidden layers, if it has any.
    pub(super) fn trainer(&self) -> Option<&Trainer> {
        match self {
            Self::Network(Layers { trainer, .. }) | Self::Ensemble { trainer, .. } => Some(trainer),
            _ => None,
        }
    }
}
