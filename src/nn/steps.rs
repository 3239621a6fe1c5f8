//! A small layer of logistic units for each input.

use burn::module::{Param, ParamId};
use burn::prelude::*;
use burn::tensor::DType;
use serde::{Deserialize, Serialize};

use super::definition;
use super::rank::{Input, map_rows};
use crate::domain::{Activation, Staircase, Step, StepUnits};
use crate::kernel::map_each;
use crate::message::{Error, Place, Result};

/// Where the units of [`Steps`] lie. It is found from data, and saved like any Burn configuration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepsConfig {
    inputs: usize,
    units: StepUnits,
    /// The units' float type. The default is the device's.
    pub dtype: Option<DType>,
}

impl burn::config::Config for StepsConfig {}

impl StepsConfig {
    /// Places a wide unit and up to `steps` narrow ones on each column of `[rows, inputs]`, which may be in any units.
    ///
    /// The narrow ones lie between the column's quantiles, so a column of few values gets fewer. 16 suits most tables.
    ///
    /// # Errors
    ///
    /// If there are no rows, or a value is not finite.
    pub fn fit(inputs: Tensor<2>, steps: usize) -> Result<Self> {
        let [rows, width] = inputs.dims();
        if rows == 0 {
            return Err(Error::data("there are no rows to place steps on", "give the training rows"));
        }
        let values: Vec<f64> = inputs.try_into_vec_as().map_err(Error::device)?;
        require_finite(&values, width)?;
        let staircase = |input: usize| Staircase::new(input, rows, |row| values[row * width + input], steps);
        Ok(Self::of_units(width, StepUnits::new(&map_each(width, Staircase::WORK, staircase))))
    }

    pub(crate) fn of_units(inputs: usize, units: StepUnits) -> Self {
        Self { inputs, units, dtype: None }
    }

    /// Sets the units' float type. `None` is the device's.
    pub fn with_dtype(self, dtype: Option<DType>) -> Self {
        Self { dtype, ..self }
    }

    /// The module.
    pub fn init(&self, device: &Device) -> Steps {
        let plain = |input: usize| Step { input, middle: 0.0, slope: 0.0, height: 0.0, mean: 0.0 };
        let own = |input: usize| self.units.position(input).map_or(plain(input), |wide| self.units.wide[wide]);
        let units: Vec<Step> = (0..self.inputs).map(own).chain(self.units.narrow.iter().copied()).collect();
        let dtype = self.dtype.unwrap_or_else(|| device.settings().float_dtype.into());
        let fixed = |field: fn(&Step) -> f64| {
            let values: Vec<f64> = units.iter().map(field).collect();
            Param::from_tensor(Tensor::from_data(values.as_slice(), (device, dtype))).set_require_grad(false)
        };
        let sources: Vec<i32> = units.iter().map(|step| step.input as i32).collect();
        Steps {
            source: Param::initialized(ParamId::new(), Tensor::from_data(sources.as_slice(), device)),
            middle: fixed(|step| step.middle),
            slope: fixed(|step| step.slope),
            height: fixed(|step| step.height),
            mean: fixed(|step| step.mean),
            inputs: self.inputs,
        }
    }
}

/// Refuses `[rows, width]` values unless all are finite.
pub(crate) fn require_finite<F: Copy + Into<f64>>(values: &[F], width: usize) -> Result<()> {
    let Some(cell) = values.iter().position(|&value| !value.into().is_finite()) else { return Ok(()) };
    let message = format!("input {} is {}", cell % width, values[cell].into());
    Err(Error::data(message, "fill in missing values, and leave out infinite ones").at(Place::Row(cell / width)))
}

/// Logistic units that each read one input: `height × (sigmoid(slope × (x - middle)) - mean)`.
///
/// They do for a network what splits do for trees. Thresholds and spikes become easy to learn, and since every output
/// is bounded and centred, no long tail or wild value can swamp the rest. The first outputs are one wide unit for each
/// input, and the narrow ones follow. Training does not move them, but gradients pass through to the inputs.
///
/// ```
/// use burn::prelude::*;
/// use logitnet::{NetworkConfig, StepsConfig};
///
/// let device = Device::flex();
/// let income = Tensor::<2>::from_floats([[0.0], [900.0], [2400.0], [3100.0], [99999.0]], &device);
/// let steps = StepsConfig::fit(income.clone(), 16)?.init(&device);
/// assert_eq!(steps.forward(income.clone()).dims(), [5, 1 + 4]);
///
/// let network = NetworkConfig::new(steps.outputs(), 2).with_hidden(vec![8]).init(&device).with_steps(steps)?;
/// assert_eq!(network.probabilities(income).dims(), [5, 2]);
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Module, Debug)]
pub struct Steps {
    /// The input that each unit reads. `[outputs]`
    pub source: Param<Tensor<1, Int>>,
    /// `[outputs]`
    pub middle: Param<Tensor<1>>,
    /// `[outputs]`. With a slope of 0 the output is the input itself, as an [`Encoder`](crate::Encoder)'s indicators are.
    pub slope: Param<Tensor<1>>,
    /// `[outputs]`
    pub height: Param<Tensor<1>>,
    /// `[outputs]`
    pub mean: Param<Tensor<1>>,
    inputs: usize,
}

impl Steps {
    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.slope.dims()[0]
    }

    /// `[..., inputs]` -> `[..., outputs]`
    pub fn forward<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        map_rows(input, |rows| {
            assert_eq!(rows.dims()[1], self.inputs, "the input must have one column for each of the module's inputs");
            let [middle, slope, height, mean] = self.fields().map(Tensor::unsqueeze::<2>);
            let x = rows.select(1, self.source.val());
            let is_plain = slope.clone().equal_elem(0.0).expand(x.shape());
            let units = definition::activate(Activation::Sigmoid, slope * (x.clone() - middle));
            (height * (units - mean)).mask_where(is_plain, x)
        })
    }

    fn fields(&self) -> [Tensor<1>; 4] {
        [&self.middle, &self.slope, &self.height, &self.mean].map(Param::val)
    }

    /// The units as plain numbers.
    pub(crate) fn units(&self) -> Result<StepUnits> {
        let sources: Vec<i64> = self.source.val().try_into_vec_as().map_err(Error::device)?;
        let [middle, slope, height, mean] = self.fields().map(|field| field.try_into_vec_as().map_err(Error::device));
        let [middle, slope, height, mean]: [Vec<f64>; 4] = [middle?, slope?, height?, mean?];
        let step = |unit: usize| Step {
            input: sources[unit] as usize,
            middle: middle[unit],
            slope: slope[unit],
            height: height[unit],
            mean: mean[unit],
        };
        let wide = (0..self.inputs).map(step).filter(|step| step.slope != 0.0).collect();
        let units = StepUnits { wide, narrow: (self.inputs..self.outputs()).map(step).collect() };
        if !units.suit(self.inputs) || (0..self.inputs).any(|unit| step(unit).input != unit) {
            return Err(Error::data("the steps are not finite, or not in their order", "make them with StepsConfig"));
        }
        Ok(units)
    }
}
