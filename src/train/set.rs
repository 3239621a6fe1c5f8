//! The rows that are trained on, and their cost under some parameters: fused on Flex, by the definition elsewhere.

use burn::prelude::*;
use burn::tensor::DType;

use crate::domain::{self, Groups, Shape};
use crate::kernel::{self, RowCopy};
use crate::message::{Error, Place, Result};
use crate::nn::{Targets, definition, device, fused};

/// Rows as tensors, for a [`Trainer`](crate::Trainer). A pair of inputs and labels converts into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// `[rows, inputs]`
    pub inputs: Tensor<2>,
    /// The labels, and any row weights.
    pub targets: Targets,
    /// A number for each row. Rows that share one are held back together or not at all.
    pub groups: Option<Vec<u32>>,
}

impl<T: Into<Targets>> From<(Tensor<2>, T)> for Batch {
    fn from((inputs, targets): (Tensor<2>, T)) -> Self {
        Self { inputs, targets: targets.into(), groups: None }
    }
}

/// The rows stay in the CPU's memory. A device gets them a batch at a time, so it needs room for no more than that.
pub(crate) struct TrainingSet {
    pub inputs: RowCopy,
    pub targets: domain::Targets<f64>,
    pub groups: Option<Groups>,
    /// What each input's weights are multiplied by before they are penalised.
    pub penalty_factors: Vec<f64>,
    /// `None` for Flex.
    pub device: Option<Device>,
}

impl TrainingSet {
    pub(super) fn of_batch(Batch { inputs, targets, groups }: Batch, shape: &Shape, device: &Device) -> Result<Self> {
        let [rows, width] = inputs.dims();
        if width != shape.inputs() || groups.as_ref().is_some_and(|groups| groups.len() != rows) {
            let message =
                format!("the network takes {} inputs, and the batch has {rows} rows of {width}", shape.inputs());
            return Err(Error::data(
                message,
                "give one column for each input, and any groups as one number for each row",
            ));
        }
        let values: Vec<f32> = inputs.try_into_vec_as().map_err(Error::device)?;
        if let Some(index) = values.iter().position(|value| !value.is_finite()) {
            let message = format!("input {} is {}", index % width, values[index]);
            return Err(Error::data(message, "fill in missing values, and standardise the inputs")
                .at(Place::Row(index / width)));
        }
        let targets: domain::Targets<f64> = targets.fitted_to(rows, shape.outputs()).read(shape.outputs());
        if targets.total == 0.0 {
            return Err(Error::data("there are no rows to train on", "give at least one, with a weight above 0"));
        }
        Ok(Self {
            inputs: RowCopy::of_values(values, width),
            targets,
            groups: groups.map(Groups::new),
            penalty_factors: vec![1.0; width],
            device: device::unless_flex(device.clone()),
        })
    }

    pub fn rows(&self) -> usize {
        self.targets.rows()
    }

    pub(super) fn weight(&self, rows: &[u32]) -> f64 {
        rows.iter().map(|&row| self.targets.weight(row as usize)).sum()
    }

    pub(super) fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.device.is_some() { device::guarded(work) } else { work() }
    }

    pub(super) fn tensor(&self, parameters: &[f64]) -> Tensor<1> {
        Tensor::from_data(parameters, (self.device.as_ref().unwrap_or(&Device::flex()), DType::F32))
    }

    /// The mean cost of some rows.
    pub(super) fn cost(&self, shape: &Shape, parameters: Tensor<1>, rows: &[u32]) -> Tensor<1> {
        let (inputs, targets) = (self.inputs.pick(rows), self.targets.pick(rows).narrowed());
        let Some(device) = &self.device else { return fused::cost(shape, parameters, &inputs, None, &targets) };
        definition::cost(
            shape,
            definition::unflatten(shape, &parameters),
            device::upload(&inputs, device),
            Targets::of(&targets, device),
        )
    }

    /// `[rows, outputs]` logits.
    pub(super) fn logits(&self, shape: &Shape, parameters: &Tensor<1>, rows: &[u32]) -> Result<Vec<f32>> {
        let Some(device) = &self.device else {
            return Ok(kernel::logits(
                &self.inputs.pick(rows),
                shape,
                fused::values(&fused::contiguous(parameters.clone())),
            ));
        };
        let mut logits = Vec::with_capacity(rows.len() * shape.outputs());
        for part in rows.chunks(device::rows_in_part(shape.widest())) {
            let inputs = device::upload(&self.inputs.pick(part), device);
            let of_part = definition::logits(shape, definition::unflatten(shape, parameters), inputs);
            logits.extend(of_part.try_into_vec_as::<f32>().map_err(Error::device)?);
        }
        Ok(logits)
    }

    /// The mean cost of all rows, to about seven digits.
    pub fn loss(&self, shape: &Shape, parameters: &[f64]) -> Result<f64> {
        let rows: Vec<u32> = (0..self.rows() as u32).collect();
        let parameters = self.tensor(parameters);
        let of_part = |part: &[u32]| {
            let cost: f64 = self.cost(shape, parameters.clone(), part).try_into_scalar().map_err(Error::device)?;
            Ok(cost * (self.weight(part) / self.targets.total))
        };
        self.guarded(|| rows.chunks(device::rows_in_part(shape.widest())).map(of_part).sum())
    }
}
