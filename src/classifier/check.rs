//! Settings that are out of range or have no meaning together. Each refusal names the nearest thing that works.

use super::settings::Decision;
use super::{Classifier, Interval};
use crate::domain::{Activation, Link, Penalty};
use crate::message::{Result, Sentence, Setting, require, sentence};
use crate::model::Method;
use crate::terms::{Columns, Roles};

impl Classifier {
    /// Refuses settings that no table could make sense of. Fitting does this too; call it to find out before reading.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_model()?;
        self.check_inference()?;
        let uses_folds = self.folds.is_some() || (self.group.is_some() && !self.has_hidden());
        require(
            !uses_folds || self.skips_inference || self.chosen_penalty().is_tuned(),
            sentence![Setting::Folds, " and ", Setting::Group, " are for cross-validation"],
            sentence!["add ", Setting::CAuto, ", or compare models"],
        )
    }

    pub(crate) fn check_ranges(&self) -> Result<()> {
        let (training, is_positive) = (&self.training, |value: f64| value > 0.0 && value.is_finite());
        let is_share = |value: f64| value > 0.0 && value < 1.0;
        require(
            self.chosen_penalty().c().is_none_or(|c| (1e-100..=1e100).contains(&c)),
            sentence![Setting::C, " must be a positive number, from 1e-100 to 1e100"],
            sentence!["a larger C is a weaker penalty; for none, use ", Setting::PenaltyNone],
        )?;
        require(
            self.chosen_penalty().l1_ratio().is_none_or(|ratio| (0.0..=1.0).contains(&ratio)),
            sentence![Setting::L1Ratio, " must be from 0 to 1"],
            "0 is L2, and 1 is L1",
        )?;
        require(
            self.level.is_none_or(is_share),
            sentence![Setting::Level, " must be between 0 and 1"],
            "write 95% as 0.95",
        )?;
        require(
            !training.hidden.contains(&0),
            "a hidden layer needs at least one unit",
            sentence!["for no hidden layer, leave out ", Setting::Hidden],
        )?;
        require(
            training.hidden.len() <= 100 && training.hidden.iter().all(|&units| units <= 100_000),
            "there can be at most 100 hidden layers of 100,000 units",
            "use fewer or narrower layers",
        )?;
        require(
            !training.activations.contains(&Activation::Softmax),
            "softmax is for the output layer",
            "use sigmoid, tanh, relu or identity",
        )?;
        require(
            training.epochs.is_none_or(|epochs| (1..=1_000_000).contains(&epochs)),
            sentence![Setting::Epochs, " must be from 1 to 1,000,000"],
            "leave it out to use the default",
        )?;
        require(
            training.batch_size != Some(0),
            sentence![Setting::BatchSize, " must be at least 1"],
            "leave it out to use the default",
        )?;
        require(
            training.learning_rate.is_none_or(is_positive),
            sentence![Setting::LearningRate, " must be a positive number"],
            "leave it out to use the default",
        )?;
        require(
            training.validation.is_none_or(|share| (0.0..1.0).contains(&share)),
            sentence![Setting::Validation, " must be at least 0 and less than 1"],
            "write 10% as 0.1",
        )?;
        require(
            self.folds.is_none_or(|folds| (2..=10_000).contains(&folds)),
            sentence![Setting::Folds, " must be from 2 to 10,000"],
            "the default is 5",
        )?;
        match self.decision {
            Some(Decision::Threshold(threshold)) => require(
                is_share(threshold),
                sentence![Setting::Threshold, " must be between 0 and 1"],
                "it is a probability, such as 0.2",
            )?,
            Some(Decision::Costs(fp, fn_)) => {
                require(
                    is_positive(fp) && is_positive(fn_) && is_share(self.threshold_value()),
                    sentence![Setting::Costs, " must be two positive numbers"],
                    "give a false positive's cost and a false negative's, as in 1,4",
                )?;
                require(
                    !self.balanced,
                    sentence![Setting::Costs, " and ", Setting::ClassWeight, " would correct for the same thing twice"],
                    sentence!["keep ", Setting::Costs, " alone, which leaves the probabilities true"],
                )?;
            }
            None => {}
        }
        require(
            self.columns.roles.trials.is_none() || self.columns.positive.is_none(),
            sentence!["with ", Setting::Trials, ", a success is the positive class"],
            sentence!["leave out ", Setting::Positive, ", or make the target the number of failures"],
        )?;
        require(
            self.weights.is_none() || self.sampling_weights.is_none(),
            sentence![Setting::Weights, " and ", Setting::SamplingWeights, " cannot both be given"],
            "multiply them into one column of sampling weights",
        )?;
        require(
            self.cluster.is_none() || self.group.is_none(),
            sentence![
                Setting::Cluster,
                " is for standard errors and ",
                Setting::Group,
                " for cross-validation, and no fit has both"
            ],
            "keep one",
        )
    }

    fn check_model(&self) -> Result<()> {
        let (training, is_lda, has_hidden) = (&self.training, self.method == Method::Lda, self.has_hidden());
        let trains = training.epochs.is_some()
            || training.batch_size.is_some()
            || training.learning_rate.is_some()
            || training.validation.is_some();
        require(
            has_hidden || !trains,
            sentence![
                Setting::Epochs,
                ", ",
                Setting::BatchSize,
                ", ",
                Setting::LearningRate,
                " and ",
                Setting::Validation,
                " are for hidden layers"
            ],
            sentence!["add ", Setting::Hidden, ", or leave them out: without hidden layers the fit is exact"],
        )?;
        require(
            has_hidden || training.activations.is_empty(),
            sentence![Setting::Activation, " is for hidden layers"],
            sentence!["add ", Setting::Hidden, ", or for one neuron use ", Setting::Link],
        )?;
        require(
            training.activations.len() <= 1 || training.activations.len() == training.hidden.len(),
            sentence![Setting::Activation, " must give one name, or one for each hidden layer"],
            sentence!["match it to ", Setting::Hidden],
        )?;
        require(
            !(is_lda && has_hidden),
            "Fisher's discriminant has no hidden layers",
            sentence!["leave out ", Setting::ModelLda, " or ", Setting::Hidden],
        )?;
        require(
            !is_lda || self.chosen_penalty() == Penalty::None,
            "Fisher's discriminant takes no penalty",
            sentence!["leave out ", Setting::Penalty, " and ", Setting::C, ", or use ", Setting::ModelNetwork],
        )?;
        let is_one_neuron = !is_lda && !has_hidden;
        require(
            is_one_neuron || self.link == Link::Logit,
            sentence![Setting::Link, " is for one neuron fitted by likelihood"],
            sentence!["leave out ", Setting::Link, ", or ", Setting::Hidden, " and ", Setting::ModelLda],
        )?;
        require(
            is_one_neuron || self.columns.offset.is_none(),
            sentence![Setting::Offset, " is for one neuron fitted by likelihood"],
            sentence!["make the column a feature, or leave out ", Setting::Hidden, " and ", Setting::ModelLda],
        )?;
        require(
            !has_hidden || self.chosen_penalty() != Penalty::Firth,
            "Firth's penalty is for one neuron",
            sentence!["with hidden layers, use ", Setting::PenaltyL2],
        )?;
        require(
            !has_hidden || !self.chosen_penalty().is_tuned(),
            sentence![Setting::CAuto, " is for models without hidden layers"],
            sentence!["give ", Setting::C, " a number, or leave it out to use the default"],
        )?;
        require(
            self.chosen_penalty() != Penalty::Firth || self.link == Link::Logit,
            "Firth's fit is for the logit link",
            sentence!["use ", Setting::LinkLogit, ", or ", Setting::PenaltyL2],
        )
    }

    fn check_inference(&self) -> Result<()> {
        let (is_sandwich, is_profile) =
            (self.robust || self.cluster.is_some(), self.interval == Some(Interval::Profile));
        if !is_sandwich && self.level.is_none() && self.interval.is_none() {
            return Ok(());
        }
        let options =
            sentence![Setting::Level, ", ", Setting::Robust, ", ", Setting::Cluster, " and the kind of interval"];
        require(
            !self.has_hidden(),
            sentence![options.clone(), " are for models without hidden layers"],
            sentence!["leave out ", Setting::Hidden, " and use ", Setting::PenaltyNone],
        )?;
        require(
            self.chosen_penalty().l1_ratio().is_none(),
            sentence!["an L1 or L2 fit has no standard errors, which ", options, " are about"],
            sentence!["use ", Setting::PenaltyNone],
        )?;
        require(
            !self.balanced,
            "class weights leave a fit without standard errors",
            sentence![
                "leave out ",
                Setting::ClassWeight,
                ", or put the weights in a column for ",
                Setting::SamplingWeights
            ],
        )?;
        require(
            self.method != Method::Lda || !(is_sandwich || is_profile),
            "Fisher's discriminant has only Wald intervals under its normal model",
            sentence!["use ", Setting::ModelNetwork, " with ", Setting::PenaltyNone],
        )?;
        require(
            !is_sandwich || self.chosen_penalty() != Penalty::Firth,
            "Firth's fit has no sandwich errors",
            sentence!["use ", Setting::PenaltyNone, ", or ", Setting::IntervalProfile],
        )?;
        require(
            !is_profile || !(is_sandwich || self.sampling_weights.is_some()),
            "profile intervals trust the likelihood, and sandwich errors are for when it cannot be trusted",
            sentence!["use ", Setting::IntervalWald],
        )
    }

    pub(crate) fn check_classes(&self, classes: usize) -> Result<()> {
        let two = |holds: bool, what: Sentence, help: Sentence| {
            require(
                classes == 2 || holds,
                sentence![what, format!(" is for two classes, and the target has {classes}")],
                help,
            )
        };
        two(
            self.link == Link::Logit,
            sentence![Setting::Link],
            sentence!["more classes use the softmax, which is the logit's own form: leave out ", Setting::Link],
        )?;
        two(self.columns.offset.is_none(), sentence![Setting::Offset], "make the column a feature".into())?;
        two(self.chosen_penalty() != Penalty::Firth, "Firth's fit".into(), sentence!["use ", Setting::PenaltyL2])?;
        two(
            self.decision.is_none(),
            "a threshold".into(),
            sentence![
                "leave out ",
                Setting::Threshold,
                " and ",
                Setting::Costs,
                ": the most probable class is predicted"
            ],
        )
    }

    pub(crate) fn has_hidden(&self) -> bool {
        !self.training.hidden.is_empty()
    }

    pub(crate) fn threshold_value(&self) -> f64 {
        match self.decision {
            None => 0.5,
            Some(Decision::Threshold(threshold)) => threshold,
            Some(Decision::Costs(false_positive, false_negative)) => false_positive / (false_positive + false_negative),
        }
    }

    pub(crate) fn chosen_penalty(&self) -> Penalty {
        self.penalty.unwrap_or(if self.method == Method::Lda { Penalty::None } else { Penalty::default() })
    }

    pub(crate) fn column_settings(&self) -> Columns {
        let roles = Roles {
            weights: self.weights.clone().or(self.sampling_weights.clone()),
            sampling: self.sampling_weights.is_some(),
            cluster: self.cluster.clone(),
            group: self.group.clone(),
            ..self.columns.roles.clone()
        };
        Columns { roles, ..self.columns.clone() }
    }
}
