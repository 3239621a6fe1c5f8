//! The settings of training, and what it returns.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::{Batch, TrainingSet, single};
use crate::domain::{Output, Penalty, Strength};
use crate::message::{Result, Setting, require, sentence};
use crate::nn::Network;

const MOST_EPOCHS: usize = 1_000_000;
/// The C of a network whose user gave none.
const DEFAULT_C: f64 = 30.0;

/// The costs after one epoch of training, as means over rows and without the penalty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// The mean over the epoch's batches, while the weights were changing.
    pub training_cost: f64,
    /// On the rows that were held back, if any were, at the temperature that suits them.
    pub validation_cost: Option<f64>,
}

/// A trained network, and how its training went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// On the device and in the float type that it came in.
    pub network: Network,
    /// The costs after each epoch.
    pub history: Vec<Epoch>,
    /// The epoch whose weights these are, from 1. It is 0 if none improved on a network that had been trained before.
    pub best_epoch: usize,
    /// What that epoch's logits were divided by, to suit the held-back rows. It is folded into the last layer.
    pub temperature: f64,
}

/// Trains a [`Network`] by mini-batches, as [`Classifier`](crate::Classifier) does. What is not set is chosen from the
/// number of rows and the layers' widths. Inputs should be standardised, as an [`Encoder`](crate::Encoder)'s are.
///
/// ```
/// use burn::prelude::*;
/// use logitnet::{NetworkConfig, Trainer};
///
/// let device = Device::flex();
/// let inputs = Tensor::<2>::from_floats([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]], &device);
/// let labels = Tensor::<1, Int>::from_ints([0, 1, 1, 0], &device);
/// let network = NetworkConfig::new(2, 2).with_hidden(vec![8]).with_seed(0).init(&device);
/// let trained = Trainer::new().fit(network, (inputs.clone(), labels))?;
/// assert_eq!(trained.network.logits(inputs).argmax(1).try_into_vec_as::<i32>().unwrap(), [0, 1, 1, 0]);
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Trainer {
    pub(crate) epochs: Option<usize>,
    pub(crate) batch_size: Option<usize>,
    pub(crate) learning_rate: Option<f64>,
    pub(crate) validation: Option<f64>,
    pub(super) patience: Option<usize>,
    pub(super) dropout: f64,
    pub(super) penalty: Penalty,
    class_weights: Option<Vec<f64>>,
    pub(super) seed: u64,
}

impl Trainer {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Passes over the training rows. The learning rate falls to zero over them.
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// Rows in each step.
    pub fn batch_size(self, rows: usize) -> Self {
        Self { batch_size: Some(rows), ..self }
    }

    /// The peak of Adam's learning rate. The default is ten times lower for a network that has been trained before.
    pub fn learning_rate(self, rate: f64) -> Self {
        Self { learning_rate: Some(rate), ..self }
    }

    /// The share of rows held back to choose the epoch and the temperature. With 0, every row is trained on.
    pub fn validation(self, share: f64) -> Self {
        Self { validation: Some(share), ..self }
    }

    /// Stops once this many epochs in a row have not lowered the validation cost. By default every epoch is run,
    /// as it is when no rows are held back.
    pub fn patience(self, epochs: usize) -> Self {
        Self { patience: Some(epochs), ..self }
    }

    /// The chance that a hidden unit is left out of a row's step. The default is 0.
    pub fn dropout(self, rate: f64) -> Self {
        Self { dropout: rate, ..self }
    }

    /// An L1, L2 or elastic-net penalty on all weights, or none. The default is L2 with C = 30.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// What the weight of each class's rows is multiplied by. The probabilities then assume those proportions.
    pub fn class_weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { class_weights: Some(weights.into_iter().collect()), ..self }
    }

    /// The seed of the validation split, of the order of the rows and, on Flex, of dropout. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains on the network's device, in `f32`. `batch` is a [`Batch`], or a pair of inputs and labels.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, the batch does not suit the network or is not finite, or training diverges.
    pub fn fit(&self, network: Network, batch: impl Into<Batch>) -> Result<Trained> {
        self.fit_with(network, batch, |_| ControlFlow::Continue(()))
    }

    /// Like [`fit`](Self::fit), but after each epoch shows `on_epoch` the history so far. If it breaks, training ends
    /// with the best epoch until then.
    pub fn fit_with(
        &self,
        network: Network,
        batch: impl Into<Batch>,
        mut on_epoch: impl FnMut(&[Epoch]) -> ControlFlow<()>,
    ) -> Result<Trained> {
        self.check()?;
        let shape = network.shape();
        let mut set = TrainingSet::of_batch(batch.into(), &network)?;
        if let Some(weights) = &self.class_weights {
            let is_multi_label = shape.outputs() > 1 && shape.output != Output::Softmax;
            require(
                weights.len() == shape.classes() && !is_multi_label,
                format!(
                    "there are {} class weights, for a network of {} exclusive classes",
                    weights.len(),
                    if is_multi_label { 0 } else { shape.classes() }
                ),
                "give one for each class, or weight the rows with Targets::with_weights",
            )?;
            set.targets = set.targets.with_class_weights(weights);
        }
        self.fit_set(&network, &set, |history, _| on_epoch(history))
    }

    /// `on_epoch` also gets the number of epochs that are planned.
    pub(crate) fn fit_set(
        &self,
        network: &Network,
        set: &TrainingSet,
        on_epoch: impl FnMut(&[Epoch], usize) -> ControlFlow<()>,
    ) -> Result<Trained> {
        set.guarded(|| single::train(self, network, set, on_epoch))
    }

    /// The penalty with a number for C. Weights that add up to less than the rows do not strengthen the default.
    pub(crate) fn penalty_for(&self, set: &TrainingSet) -> Penalty {
        self.penalty.or_c(DEFAULT_C * (set.rows() as f64 / set.targets.total).max(1.0))
    }

    pub(crate) fn check(&self) -> Result<()> {
        const DEFAULT: &str = "leave it out to use the default";
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        let is_share = |value: f64| (0.0..1.0).contains(&value);
        self.penalty.check()?;
        let is_for_one_neuron = matches!(self.penalty, Penalty::Firth | Penalty::ElasticNet { c: Strength::Auto, .. });
        require(
            !is_for_one_neuron,
            sentence![Setting::PenaltyFirth, " and ", Setting::CAuto, " are for exact fits, without hidden layers"],
            sentence!["use ", Setting::PenaltyL2, ", with a number for ", Setting::C, " or its default"],
        )?;
        require(
            self.epochs.is_none_or(|epochs| (1..=MOST_EPOCHS).contains(&epochs)),
            sentence![Setting::Epochs, " must be from 1 to 1,000,000"],
            DEFAULT,
        )?;
        require(self.batch_size != Some(0), sentence![Setting::BatchSize, " must be at least 1"], DEFAULT)?;
        require(
            self.learning_rate.is_none_or(is_positive),
            sentence![Setting::LearningRate, " must be a positive number"],
            DEFAULT,
        )?;
        require(
            self.validation.is_none_or(is_share),
            sentence![Setting::Validation, " must be at least 0 and less than 1"],
            "write 10% as 0.1",
        )?;
        require(self.patience != Some(0), "patience must be at least 1 epoch", DEFAULT)?;
        require(is_share(self.dropout), "dropout must be at least 0 and less than 1", "write 20% as 0.2")?;
        require(
            self.class_weights.iter().flatten().all(|&weight| is_positive(weight)),
            "class weights must be positive numbers",
            "to leave a class out, leave out its rows",
        )
    }
}
