//! Labels and row weights, as tensors.

use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::{DType, Element};

use crate::domain;
use crate::kernel::Real;

/// What a cost is measured against: labels, and optionally a weight for each row.
///
/// Every `cost` takes `impl Into<Targets>`, so a tensor of labels can be passed as it is:
///
/// | Tensor | Meaning |
/// | --- | --- |
/// | `[rows]`, integers | The class of each row. Label `k` is output `k`; one sigmoid unit takes 0 and 1 |
/// | `[rows]`, floats | For one sigmoid unit, the probability of class 1 |
/// | `[rows, classes]` | The probability of each class |
/// | `[rows, units]` | For several sigmoid units, the answer to each one's yes/no question |
///
/// An input of higher rank counts its rows in order, so a `[batch, time, inputs]` input takes `[batch × time]` labels.
///
/// A `cost` panics on a label that is no class, a soft label outside [0, 1], or a weight that is negative or not finite.
/// To check them it reads them back from the device.
#[derive(Clone, Debug)]
pub struct Targets {
    pub(super) labels: Labels,
    pub(super) weights: Option<Tensor<1>>,
}

#[derive(Clone, Debug)]
pub(super) enum Labels {
    Classes(Tensor<1, Int>),
    Soft(Tensor<2>),
}

impl Targets {
    /// Counts each row `weights` times: `[rows]`. The cost is then divided by their sum.
    pub fn with_weights(self, weights: Tensor<1>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Plain numbers, put on a device.
    pub(crate) fn of<F: Real + Element>(targets: &domain::Targets<F>, device: &Device) -> Self {
        let labels = match &targets.labels {
            domain::Labels::Classes(classes) => Labels::Classes(Tensor::from_data(classes.as_slice(), device)),
            domain::Labels::Soft(labels, outputs) => Labels::Soft(Tensor::from_data(
                TensorData::new(labels.to_vec(), [targets.rows(), *outputs]),
                (device, DType::F32),
            )),
        };
        Self {
            labels,
            weights: targets
                .weights
                .as_ref()
                .map(|weights| Tensor::from_data(weights.as_slice(), (device, DType::F32))),
        }
    }

    /// The labels in the form that `outputs` units take, checked against the number of rows.
    pub(crate) fn fitted_to(self, rows: usize, outputs: usize) -> Self {
        let labels = match self.labels {
            Labels::Soft(soft_labels) if outputs == 1 && soft_labels.dims()[1] == 2 => {
                // The first class's column follows from the second's, so it is only checked.
                read_soft_labels::<f64>(soft_labels.clone().narrow(1, 0, 1));
                Labels::Soft(soft_labels.narrow(1, 1, 1))
            }
            labels => labels,
        };
        match &labels {
            Labels::Classes(classes) => assert_eq!(classes.dims(), [rows], "there must be one label for each row"),
            Labels::Soft(soft_labels) => {
                assert_eq!(soft_labels.dims(), [rows, outputs], "soft labels must be [rows, outputs]")
            }
        }
        assert!(self.weights.iter().all(|weights| weights.dims() == [rows]), "there must be one weight for each row");
        Self { labels, ..self }
    }

    /// The labels and weights as plain numbers. Every cost of a module passes here, to have their values checked.
    pub(crate) fn read<F: Real + Element>(&self, outputs: usize) -> domain::Targets<F> {
        let labels = match self.labels.clone() {
            Labels::Classes(classes) => domain::Labels::Classes(Arc::new(read_classes(classes, outputs.max(2)))),
            Labels::Soft(soft_labels) => domain::Labels::Soft(Arc::new(read_soft_labels(soft_labels)), outputs),
        };
        let unweighted = domain::Targets::unweighted(labels);
        match self.weights.clone() {
            Some(weights) => unweighted.weighted(read_weights(weights)),
            None => unweighted,
        }
    }
}

fn read_classes(classes: Tensor<1, Int>, count: usize) -> Vec<u32> {
    let checked = |class: i64| {
        assert!((0..count as i64).contains(&class), "label {class} is not one of the classes 0 to {}", count - 1);
        class as u32
    };
    classes.into_data().iter::<i64>().map(checked).collect()
}

fn read_soft_labels<F: Real + Element>(soft_labels: Tensor<2>) -> Vec<F> {
    let soft_labels: Vec<F> = soft_labels.try_into_vec_as().expect("soft labels can be read as numbers");
    for label in soft_labels.iter().map(|label| label.wide()) {
        assert!((0.0..=1.0).contains(&label), "a soft label must be from 0 to 1, not {label}");
    }
    soft_labels
}

fn read_weights<F: Real + Element>(weights: Tensor<1>) -> Vec<F> {
    let weights: Vec<F> = weights.try_into_vec_as().expect("row weights can be read as numbers");
    for weight in weights.iter().map(|weight| weight.wide()) {
        assert!(weight >= 0.0 && weight.is_finite(), "a row weight must be finite and 0 or more, not {weight}");
    }
    weights
}

impl From<Tensor<1, Int>> for Targets {
    fn from(classes: Tensor<1, Int>) -> Self {
        Self { labels: Labels::Classes(classes), weights: None }
    }
}

impl From<Tensor<2>> for Targets {
    fn from(soft_labels: Tensor<2>) -> Self {
        Self { labels: Labels::Soft(soft_labels), weights: None }
    }
}

impl From<Tensor<1>> for Targets {
    fn from(soft_labels: Tensor<1>) -> Self {
        soft_labels.unsqueeze_dim::<2>(1).into()
    }
}
