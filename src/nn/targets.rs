//! Labels and row weights, as tensors.

use std::ops::RangeInclusive;
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::{DType, Element};

use crate::domain;
use crate::kernel::Real;
use crate::message::{Error, Result};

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
    pub(crate) fn fitted_to(self, rows: usize, outputs: usize) -> Result<Self> {
        let labels = match self.labels {
            Labels::Soft(soft_labels) if outputs == 1 && soft_labels.dims()[1] == 2 => {
                // The first class's column follows from the second's, so it is only checked.
                read_soft_labels::<f64>(soft_labels.clone().narrow(1, 0, 1))?;
                Labels::Soft(soft_labels.narrow(1, 1, 1))
            }
            labels => labels,
        };
        let fault = match &labels {
            Labels::Classes(classes) if classes.dims() != [rows] => "there must be one label for each row",
            Labels::Soft(soft_labels) if soft_labels.dims() != [rows, outputs] => "soft labels must be [rows, outputs]",
            _ if self.weights.iter().any(|weights| weights.dims() != [rows]) => "there must be one weight for each row",
            _ => return Ok(Self { labels, ..self }),
        };
        Err(Error::data(fault, format!("the inputs have {rows} rows, and the module {outputs} outputs")))
    }

    /// The labels and weights as plain numbers. Every cost of a module passes here, to have their values checked.
    pub(crate) fn read<F: Real + Element>(&self, outputs: usize) -> Result<domain::Targets<F>> {
        let labels = match self.labels.clone() {
            Labels::Classes(classes) => domain::Labels::Classes(Arc::new(read_classes(classes, outputs.max(2))?)),
            Labels::Soft(soft_labels) => domain::Labels::Soft(Arc::new(read_soft_labels(soft_labels)?), outputs),
        };
        let unweighted = domain::Targets::unweighted(labels);
        let Some(weights) = self.weights.clone() else { return Ok(unweighted) };
        Ok(unweighted.weighted(read_within(weights, 0.0..=f64::MAX, "a row weight must be finite and 0 or more")?))
    }
}

fn read_classes(classes: Tensor<1, Int>, count: usize) -> Result<Vec<u32>> {
    let classes = classes.into_data();
    if let Some(class) = classes.iter::<i64>().find(|class| !(0..count as i64).contains(class)) {
        let message = format!("label {class} is not one of the classes 0 to {}", count - 1);
        return Err(Error::data(message, "number the classes from 0"));
    }
    Ok(classes.iter::<i64>().map(|class| class as u32).collect())
}

fn read_soft_labels<F: Real + Element>(soft_labels: Tensor<2>) -> Result<Vec<F>> {
    read_within(soft_labels, 0.0..=1.0, "a soft label must be from 0 to 1")
}

fn read_within<F: Real + Element, const D: usize>(
    tensor: Tensor<D>,
    range: RangeInclusive<f64>,
    rule: &str,
) -> Result<Vec<F>> {
    let values: Vec<F> = tensor.try_into_vec_as().map_err(Error::device)?;
    match values.iter().map(|value| value.wide()).find(|value| !range.contains(value)) {
        Some(value) => Err(Error::data(format!("{rule}, not {value}"), "correct it, or leave out its row")),
        None => Ok(values),
    }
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
