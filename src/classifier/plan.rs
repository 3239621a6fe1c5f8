//! Settings resolved, once, into what a fit needs. Those that are out of range or have no meaning together are refused.

use super::settings::{Hidden, Runtime};
use super::{Classifier, Estimator, Interval};
use crate::domain::{Activation, Decision, Link, Penalty};
use crate::message::{Error, Listener, Result, Setting, limits, require, sentence};
use crate::table::Table;
use crate::terms::{Columns, Dataset};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub columns: Columns,
    pub estimator: Estimator,
    pub balanced: bool,
    decision: Option<Decision>,
    pub runtime: Runtime,
    /// Whether the fit only serves to judge the settings. It then tunes C roughly, trains fewer members, and learns no
    /// ranges or means.
    pub is_trial: bool,
}

impl Classifier {
    /// Refuses settings that no table could make sense of. Fitting does this too; call it to find out before reading.
    pub fn check(&self) -> Result<()> {
        self.plan().map(drop)
    }

    pub(crate) fn plan(&self) -> Result<Plan> {
        let plan = self.lenient_plan()?;
        self.given().iter().try_for_each(|setting| plan.require_taken(setting))?;
        Ok(plan)
    }

    /// A plan that passes over the settings which its estimator does not take.
    pub(crate) fn lenient_plan(&self) -> Result<Plan> {
        self.check_ranges()?;
        self.check_conflicts()?;
        let mut columns = self.columns.clone();
        if let Some(weights) = &self.sampling_weights {
            (columns.roles.weights, columns.roles.sampling) = (Some(weights.clone()), true);
        }
        let estimator = Estimator::new(&self.model, self.inference);
        Ok(Plan {
            columns,
            estimator,
            balanced: self.balanced,
            decision: self.decision,
            runtime: self.runtime.clone(),
            is_trial: false,
        })
    }

    /// The settings that were given and that not every estimator takes.
    pub(crate) fn given(&self) -> Vec<Setting> {
        let (model, inference, roles) = (&self.model, &self.inference, &self.columns.roles);
        let settings = [
            (Setting::Hidden, model.hidden != Hidden::None),
            (Setting::Penalty, model.penalty.is_some_and(|penalty| penalty != Penalty::None)),
            (Setting::PenaltyFirth, model.penalty == Some(Penalty::Firth)),
            (Setting::CAuto, model.penalty.is_some_and(Penalty::is_tuned)),
            (Setting::Link, model.link != Link::Logit),
            (Setting::Offset, self.columns.offset.is_some()),
            (Setting::Activation, !model.activations.is_empty()),
            (Setting::Epochs, model.trainer.epochs.is_some()),
            (Setting::BatchSize, model.trainer.batch_size.is_some()),
            (Setting::LearningRate, model.trainer.learning_rate.is_some()),
            (Setting::Validation, model.trainer.validation.is_some()),
            (Setting::Folds, model.folds.is_some()),
            (Setting::Group, roles.group.is_some()),
            (Setting::Level, inference.level.is_some()),
            (Setting::Robust, inference.robust),
            (Setting::Cluster, roles.cluster.is_some()),
            (Setting::IntervalWald, inference.interval == Some(Interval::Wald)),
            (Setting::IntervalProfile, inference.interval == Some(Interval::Profile)),
        ];
        settings.into_iter().filter(|(_, is_given)| *is_given).map(|(setting, _)| setting).collect()
    }

    fn check_ranges(&self) -> Result<()> {
        let (model, is_share) = (&self.model, |value: f64| value > 0.0 && value < 1.0);
        model.penalty.unwrap_or_default().check()?;
        model.trainer.check()?;
        if let Hidden::Widths(widths) = &model.hidden {
            limits::check_layers(widths)?;
        }
        require(
            !model.activations.contains(&Activation::Softmax),
            "softmax is for the output layer",
            "use sigmoid, tanh, relu, silu or identity",
        )?;
        require(
            model.folds.is_none_or(|folds| (2..=10_000).contains(&folds)),
            sentence![Setting::Folds, " must be from 2 to 10,000"],
            "the default is 5",
        )?;
        require(
            self.inference.level.is_none_or(is_share),
            sentence![Setting::Level, " must be between 0 and 1"],
            "write 95% as 0.95",
        )?;
        self.decision.unwrap_or_default().check(self.balanced)
    }

    fn check_conflicts(&self) -> Result<()> {
        let (model, roles) = (&self.model, &self.columns.roles);
        require(
            model.activations.len() <= 1 || [0, model.activations.len()].contains(&model.hidden.depth()),
            sentence![Setting::Activation, " must give one name, or one for each hidden layer"],
            sentence!["match it to ", Setting::Hidden],
        )?;
        require(
            roles.trials.is_none() || self.columns.positive.is_none(),
            sentence!["with ", Setting::Trials, ", a success is the positive class"],
            sentence!["leave out ", Setting::Positive, ", or make the target the number of failures"],
        )?;
        require(
            roles.weights.is_none() || self.sampling_weights.is_none(),
            sentence![Setting::Weights, " and ", Setting::SamplingWeights, " cannot both be given"],
            "multiply them into one column of sampling weights",
        )?;
        let is_sandwich = self.inference.robust || roles.cluster.is_some() || self.sampling_weights.is_some();
        require(
            !is_sandwich || self.inference.interval != Some(Interval::Profile),
            "profile intervals trust the likelihood, and sandwich errors are for when it cannot be trusted",
            sentence!["use ", Setting::IntervalWald],
        )
    }
}

impl Plan {
    pub fn require_taken(&self, setting: &Setting) -> Result<()> {
        let message = sentence![setting.clone(), " does not apply to ", self.estimator.name()];
        require(self.estimator.takes(setting), message, self.estimator.remedy(setting))
    }

    pub fn decision(&self) -> Decision {
        self.decision.unwrap_or_default()
    }

    pub fn threshold(&self) -> f64 {
        self.decision().threshold()
    }

    /// For one fit of many, which reports no progress and finds no standard errors, ranges or means.
    pub fn as_trial(&self) -> Self {
        let mut plan = Self { is_trial: true, ..self.clone() };
        plan.runtime.listener = Listener::default();
        if let Estimator::Likelihood { inference, .. }
        | Estimator::Firth { inference }
        | Estimator::Discriminant { inference } = &mut plan.estimator
        {
            *inference = None;
        }
        plan
    }

    pub fn dataset(&self, table: &Table, target: &str) -> Result<Dataset> {
        let dataset = Dataset::new(table, target, &self.columns)?;
        self.check_classes(dataset.classes.len())?;
        Ok(dataset)
    }

    /// Refuses what has a meaning only for two classes.
    pub fn check_classes(&self, classes: usize) -> Result<()> {
        let (setting, help) = if classes == 2 {
            return Ok(());
        } else if self.estimator.link() != Link::Logit {
            (
                Setting::Link,
                sentence!["more classes use the softmax, which is the logit's own form: leave out ", Setting::Link],
            )
        } else if self.columns.offset.is_some() {
            (Setting::Offset, "make the column a feature".into())
        } else if matches!(self.estimator, Estimator::Firth { .. }) {
            (Setting::PenaltyFirth, sentence!["use ", Setting::PenaltyL2])
        } else {
            return self.decision.map_or(Ok(()), |decision| decision.check_classes(classes));
        };
        Err(Error::settings(sentence![setting, format!(" is for two classes, and the target has {classes}")], help))
    }
}
