//! What a layer does to its logits.

use serde::{Deserialize, Serialize};

/// The function that turns a layer's logits into its outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Activation {
    /// `1 / (1 + exp(-z))`: each unit is a logistic neuron.
    #[default]
    Sigmoid,
    /// `exp(z_k) / sum(exp(z))`: the units are the probabilities of exclusive classes.
    Softmax,
    /// `tanh(z)`
    Tanh,
    /// `max(z, 0)`
    Relu,
    /// `z`
    Identity,
    /// `z / (1 + exp(-z))`: a logistic neuron that gates its own logit.
    Silu,
}

impl std::fmt::Display for Activation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
