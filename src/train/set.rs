//! The rows that are trained on, and their cost under some parameters: fused on Flex, by the definition elsewhere.

use burn::prelude::*;
use burn::tensor::{DType, Element};

use crate::domain::{self, Groups, Shape, StepUnits};
use crate::kernel::{self, Background, Foreground, Inputs, RowCopy, Stepped};
use crate::message::{Error, Result};
use crate::nn::{Network, Steps, StepsConfig, Targets, definition, device, fused, require_finite};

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
    background: Background,
    pub targets: domain::Targets<f64>,
    pub groups: Option<Groups>,
    /// What each input's weights are multiplied by before they are penalised.
    pub penalty_factors: Vec<f64>,
    /// `None` for Flex.
    pub device: Option<Device>,
    /// What the inputs go through, a batch at a time.
    pub(super) steps: StepUnits,
    steps_on_device: Option<Steps>,
}

impl TrainingSet {
    pub fn new(
        inputs: RowCopy,
        targets: domain::Targets<f64>,
        groups: Option<Groups>,
        penalty_factors: Vec<f64>,
        device: Option<Device>,
    ) -> Self {
        let background = Background::of(&inputs.all(targets.rows()));
        Self {
            inputs,
            background,
            targets,
            groups,
            penalty_factors,
            device,
            steps: StepUnits::default(),
            steps_on_device: None,
        }
    }

    pub(super) fn with_steps(self, steps: StepUnits) -> Self {
        let config = StepsConfig::of_units(self.width(), steps.clone()).with_dtype(Some(DType::F32));
        let steps_on_device = self.device.as_ref().filter(|_| !steps.is_empty()).map(|device| config.init(device));
        Self { steps, steps_on_device, ..self }
    }

    pub(super) fn of_batch(Batch { inputs, targets, groups }: Batch, network: &Network) -> Result<Self> {
        let ([rows, width], shape) = (inputs.dims(), network.shape());
        if width != network.inputs() || groups.as_ref().is_some_and(|groups| groups.len() != rows) {
            let message =
                format!("the network takes {} inputs, and the batch has {rows} rows of {width}", network.inputs());
            return Err(Error::data(
                message,
                "give one column for each input, and any groups as one number for each row",
            ));
        }
        let values: Vec<f32> = inputs.try_into_vec_as().map_err(Error::device)?;
        require_finite(&values, width)?;
        let targets: domain::Targets<f64> = targets.fitted_to(rows, shape.outputs())?.read(shape.outputs())?;
        if targets.total == 0.0 {
            return Err(Error::data("there are no rows to train on", "give at least one, with a weight above 0"));
        }
        let (inputs, device) = (RowCopy::of_values(values, width), device::unless_flex(network.device()));
        let set = Self::new(inputs, targets, groups.map(Groups::new), vec![1.0; shape.inputs()], device);
        Ok(set.with_steps(network.steps().map(Steps::units).transpose()?.unwrap_or_default()))
    }

    /// The number of inputs, dense and sparse, before any steps.
    pub(super) fn width(&self) -> usize {
        self.inputs.width + self.inputs.sparse.as_ref().map_or(0, |sparse| sparse.width)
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

    pub(super) fn tensor<F: Element>(&self, parameters: &[F]) -> Tensor<1> {
        Tensor::from_data(parameters, (self.device.as_ref().unwrap_or(&Device::flex()), DType::F32))
    }

    /// Some rows as the kernel reads them.
    fn fused<'a>(&'a self, shape: &Shape, rows: &'a [u32]) -> Box<dyn Inputs<f32> + 'a> {
        let rows = self.inputs.pick(rows);
        if !self.steps.is_empty() {
            Box::new(Stepped { rows, steps: &self.steps })
        } else if self.background.is_worth_skipping(rows.rows(), shape.layers[0].units) {
            Box::new(Foreground { rows, background: &self.background })
        } else {
            Box::new(rows)
        }
    }

    fn upload(&self, rows: &[u32], device: &Device) -> Tensor<2> {
        let inputs = device::upload(&self.inputs.pick(rows), device);
        self.steps_on_device.iter().fold(inputs, |inputs, steps| steps.forward(inputs))
    }

    /// The mean cost of some rows, which have these `targets`.
    pub(super) fn cost(
        &self,
        shape: &Shape,
        parameters: Tensor<1>,
        rows: &[u32],
        targets: &domain::Targets<f32>,
    ) -> Tensor<1> {
        let Some(device) = &self.device else {
            return fused::cost(shape, parameters, &*self.fused(shape, rows), None, targets);
        };
        let layers = definition::unflatten(shape, &parameters);
        definition::cost(shape, layers, self.upload(rows, device), Targets::of(targets, device))
    }

    /// For parameters that stay on the CPU: returns the same cost, and adds its gradient times `factor` to `gradient`.
    pub(super) fn add_gradient(
        &self,
        shape: &Shape,
        parameters: &[f32],
        (rows, mut targets): (&[u32], domain::Targets<f32>),
        (gradient, factor): (&mut [f32], f64),
    ) -> Result<f64> {
        if self.device.is_none() {
            targets.total /= factor;
            return Ok(kernel::add_gradient(&*self.fused(shape, rows), shape, parameters, &targets, gradient) / factor);
        }
        let (cost, own) =
            fused::differentiate(self.tensor(parameters), |tensor| self.cost(shape, tensor, rows, &targets));
        kernel::add_scaled(gradient, factor as f32, &own.try_into_vec_as::<f32>().map_err(Error::device)?);
        cost.try_into_scalar().map_err(Error::device)
    }

    /// `[rows, outputs]` logits.
    pub(super) fn logits(&self, shape: &Shape, parameters: &Tensor<1>, rows: &[u32]) -> Result<Vec<f32>> {
        let Some(device) = &self.device else {
            return Ok(kernel::logits(
                &*self.fused(shape, rows),
                shape,
                fused::values(&fused::contiguous(parameters.clone())),
            ));
        };
        let mut logits = Vec::with_capacity(rows.len() * shape.outputs());
        for part in rows.chunks(device::rows_in_part(shape.widest())) {
            let of_part =
                definition::logits(shape, definition::unflatten(shape, parameters), self.upload(part, device));
            logits.extend(of_part.try_into_vec_as::<f32>().map_err(Error::device)?);
        }
        Ok(logits)
    }

    /// The mean cost of all rows, to about seven digits, under the mean logits of the `members` that follow each other.
    pub fn loss(&self, shape: &Shape, members: &[f64]) -> Result<f64> {
        let rows: Vec<u32> = (0..self.rows() as u32).collect();
        let members: Vec<Tensor<1>> = members.chunks_exact(shape.parameters()).map(|own| self.tensor(own)).collect();
        let of_part = |part: &[u32]| {
            let mut total = vec![0.0; part.len() * shape.outputs()];
            for member in &members {
                kernel::add_scaled(&mut total, 1.0, &self.logits(shape, member, part)?);
            }
            let targets = self.targets.pick(part).narrowed();
            let cost = kernel::cost_of_logits(&total, 1.0 / members.len() as f64, shape.output, &targets);
            Ok(cost * (self.weight(part) / self.targets.total))
        };
        self.guarded(|| rows.chunks(device::rows_in_part(shape.outputs())).map(of_part).sum())
    }
}
