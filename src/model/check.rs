//! Settings that are out of range or have no meaning together. Each refusal names the nearest thing that works.

use super::classifier::Decision;
use super::{Classifier, Interval, Method, Penalty};
use crate::data::{Columns, Roles};
use crate::kernel::{Activation, Link};
use crate::message::{Result, require};

impl Classifier {
    /// Refuses settings that no table could make sense of. Fitting does this too; call it to find out before reading.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_model()?;
        self.check_inference()?;
        let uses_folds = self.folds.is_some() || (self.group.is_some() && !self.has_hidden());
        require(
            !uses_folds || self.skips_inference || self.chosen_penalty().is_tuned(),
            "--folds and --group are for cross-validation",
            "add --c auto, or use compare",
        )
    }

    pub(crate) fn check_ranges(&self) -> Result<()> {
        let (training, is_positive) = (&self.training, |value: f64| value > 0.0 && value.is_finite());
        let is_share = |value: f64| value > 0.0 && value < 1.0;
        require(
            self.chosen_penalty().c().is_none_or(|c| (1e-100..=1e100).contains(&c)),
            "--c must be a positive number, from 1e-100 to 1e100",
            "a larger C is a weaker penalty; for none, pass --penalty none",
        )?;
        require(
            self.chosen_penalty().l1_ratio().is_none_or(|ratio| (0.0..=1.0).contains(&ratio)),
            "--l1-ratio must be from 0 to 1",
            "0 is L2, and 1 is L1",
        )?;
        require(self.level.is_none_or(is_share), "--level must be between 0 and 1", "write 95% as 0.95")?;
        require(
            !training.hidden.contains(&0),
            "a hidden layer needs at least one unit",
            "for no hidden layer, leave out --hidden",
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
            "--epochs must be from 1 to 1,000,000",
            "leave it out to use the default",
        )?;
        require(training.batch_size != Some(0), "--batch-size must be at least 1", "leave it out to use the default")?;
        require(
            training.learning_rate.is_none_or(is_positive),
            "--learning-rate must be a positive number",
            "leave it out to use the default",
        )?;
        require(
            training.validation.is_none_or(|share| (0.0..1.0).contains(&share)),
            "--validation must be at least 0 and less than 1",
            "write 10% as 0.1",
        )?;
        require(
            self.folds.is_none_or(|folds| (2..=10_000).contains(&folds)),
            "--folds must be from 2 to 10,000",
            "the default is 5",
        )?;
        match self.decision {
            Some(Decision::Threshold(threshold)) => {
                require(is_share(threshold), "--threshold must be between 0 and 1", "it is a probability, such as 0.2")?
            }
            Some(Decision::Costs(fp, fn_)) => {
                require(
                    is_positive(fp) && is_positive(fn_) && is_share(self.threshold_value()),
                    "--costs must be two positive numbers",
                    "give a false positive's cost and a false negative's, as in 1,4",
                )?;
                require(
                    !self.balanced,
                    "--costs and --class-weight would correct for the same thing twice",
                    "keep --costs alone, which leaves the probabilities true",
                )?;
            }
            None => {}
        }
        require(
            self.columns.roles.trials.is_none() || self.columns.positive.is_none(),
            "with --trials, a success is the positive class",
            "leave out --positive, or make the target the number of failures",
        )?;
        require(
            self.weights.is_none() || self.sampling_weights.is_none(),
            "--weights and --sampling-weights cannot both be given",
            "multiply them into one column of sampling weights",
        )?;
        require(
            self.cluster.is_none() || self.group.is_none(),
            "--cluster is for standard errors and --group for cross-validation, and no fit has both",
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
            "--epochs, --batch-size, --learning-rate and --validation are for hidden layers",
            "add --hidden, or leave them out: without hidden layers the fit is exact",
        )?;
        require(
            has_hidden || training.activations.is_empty(),
            "--activation is for hidden layers",
            "add --hidden, or for one neuron use --link",
        )?;
        require(
            training.activations.len() <= 1 || training.activations.len() == training.hidden.len(),
            "--activation must give one name, or one for each hidden layer",
            "match it to --hidden",
        )?;
        require(
            !(is_lda && has_hidden),
            "Fisher's discriminant has no hidden layers",
            "leave out --model lda or --hidden",
        )?;
        require(
            !is_lda || self.chosen_penalty() == Penalty::None,
            "Fisher's discriminant takes no penalty",
            "leave out --penalty and --c, or use --model network",
        )?;
        let is_one_neuron = !is_lda && !has_hidden;
        require(
            is_one_neuron || self.link == Link::Logit,
            "--link is for one neuron fitted by likelihood",
            "leave out --link, or --hidden and --model lda",
        )?;
        require(
            is_one_neuron || self.columns.offset.is_none(),
            "--offset is for one neuron fitted by likelihood",
            "make the column a feature, or leave out --hidden and --model lda",
        )?;
        require(
            !has_hidden || self.chosen_penalty() != Penalty::Firth,
            "Firth's penalty is for one neuron",
            "with hidden layers, use --penalty l2",
        )?;
        require(
            !has_hidden || !self.chosen_penalty().is_tuned(),
            "--c auto is for models without hidden layers",
            "give --c a number, or leave it out to use the default",
        )?;
        require(
            self.chosen_penalty() != Penalty::Firth || self.link == Link::Logit,
            "Firth's fit is for the logit link",
            "use --link logit, or --penalty l2",
        )
    }

    fn check_inference(&self) -> Result<()> {
        let (is_sandwich, is_profile) =
            (self.robust || self.cluster.is_some(), self.interval == Some(Interval::Profile));
        if !is_sandwich && self.level.is_none() && self.interval.is_none() {
            return Ok(());
        }
        let options = "--level, --robust, --cluster and --interval";
        require(
            !self.has_hidden(),
            format!("{options} are for models without hidden layers"),
            "leave out --hidden and pass --penalty none",
        )?;
        require(
            self.chosen_penalty().l1_ratio().is_none(),
            format!("an L1 or L2 fit has no standard errors, which {options} are about"),
            "pass --penalty none",
        )?;
        require(
            !self.balanced,
            "class weights leave a fit without standard errors",
            "leave out --class-weight, or put the weights in a column for --sampling-weights",
        )?;
        require(
            self.method != Method::Lda || !(is_sandwich || is_profile),
            "Fisher's discriminant has only Wald intervals under its normal model",
            "use --model network --penalty none",
        )?;
        require(
            !is_sandwich || self.chosen_penalty() != Penalty::Firth,
            "Firth's fit has no sandwich errors",
            "use --penalty none, or --interval profile",
        )?;
        require(
            !is_profile || !(is_sandwich || self.sampling_weights.is_some()),
            "profile intervals trust the likelihood, and sandwich errors are for when it cannot be trusted",
            "use --interval wald",
        )
    }

    pub(crate) fn check_classes(&self, classes: usize) -> Result<()> {
        let two = |holds: bool, what: &str, help: &str| {
            require(classes == 2 || holds, format!("{what} is for two classes, and the target has {classes}"), help)
        };
        two(
            self.link == Link::Logit,
            "--link",
            "more classes use the softmax, which is the logit's own form: leave out --link",
        )?;
        two(self.columns.offset.is_none(), "--offset", "make the column a feature")?;
        two(self.chosen_penalty() != Penalty::Firth, "Firth's fit", "use --penalty l2")?;
        two(
            self.decision.is_none(),
            "a threshold",
            "leave out --threshold and --costs: the most probable class is predicted",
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
        let (weights, cluster) =
            (self.weights.clone().or(self.sampling_weights.clone()), self.cluster.clone().or(self.group.clone()));
        Columns {
            roles: Roles { weights, sampling: self.sampling_weights.is_some(), cluster, ..self.columns.roles.clone() },
            ..self.columns.clone()
        }
    }
}
