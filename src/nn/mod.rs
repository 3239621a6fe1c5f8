//! Logistic units as Burn modules.
//!
//! A [`Neuron`] is `sigmoid(w·x + b)`, a [`Layer`] is neurons side by side, and a [`Network`] is layers in a row. Each
//! has a `cost`: the mean cross-entropy, from logits. On Burn's Flex device that is one fused autodiff node; on any
//! other it is the same formula in ordinary tensor operations.
//!
//! [`Steps`] go in front: a few logistic units for each input, placed from data.
//!
//! Like Burn's `Linear`, they take `[..., inputs]` tensors of any rank.
//!
//! As with Burn's own modules, a mistake in the program panics: a tensor of the wrong shape, [`Targets`] out of
//! range, a layer of no units, or the cost of a ReLU, SiLU or tanh layer.

mod adam;
mod config;
pub(crate) mod definition;
pub(crate) mod device;
pub(crate) mod fused;
mod layer;
#[cfg(feature = "train")]
mod learner;
mod network;
mod neuron;
mod rank;
mod start;
mod steps;
pub(crate) mod tanh_form;
mod targets;

pub(crate) use adam::Decay;
pub use adam::{Adam, AdamState};
pub use layer::{Layer, LayerConfig};
#[cfg(feature = "train")]
pub use learner::RowBatcher;
pub use network::{Network, NetworkConfig};
pub use neuron::{Neuron, NeuronConfig};
pub use rank::{Input, RowRank};
pub(crate) use steps::require_finite;
pub use steps::{Steps, StepsConfig};
pub use targets::Targets;

pub use crate::domain::Activation;
