//! Adam as a Burn optimiser whose step is one fused sweep on Flex.

use std::ops::Range;
use std::sync::Arc;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
pub use burn::optim::AdamState;
use burn::optim::{AdamConfig, AdaptiveMomentumState, LearningRate, ModuleOptimizer, Optimizer};
use burn::prelude::*;
use burn::tensor::{DType, Element};

use super::fused::{contiguous, is_fusable, values};
use crate::kernel::{AdamStep, Real};

/// Burn's Adam, with the same steps and state, taken in one sweep on Flex. It works on any module.
///
/// ```
/// let optimiser = logitnet::nn::Adam::new().with_betas(0.9, 0.95).init();
/// ```
#[derive(Clone, Debug)]
pub struct Adam {
    betas: [f32; 2],
    epsilon: f32,
    /// Covers a flat vector of parameters from end to end, or is empty.
    decay: Arc<[Decay]>,
}

/// A run of parameters whose gradient gains `ridge * w + lasso * sign(w)`.
#[derive(Clone, Debug)]
pub(crate) struct Decay {
    pub range: Range<usize>,
    pub ridge: f64,
    pub lasso: f64,
}

impl Decay {
    /// Keeps a strength within what `f32` can multiply.
    const STRONGEST: f64 = 1e12;

    /// Covers `length` more parameters, with the last run if that has the same strengths.
    pub fn extend(runs: &mut Vec<Self>, length: usize, ridge: f64, lasso: f64) {
        let (ridge, lasso) = (ridge.min(Self::STRONGEST), lasso.min(Self::STRONGEST));
        match runs.last_mut() {
            Some(last) if (last.ridge, last.lasso) == (ridge, lasso) => last.range.end += length,
            last => {
                let start = last.map_or(0, |last| last.range.end);
                runs.push(Self { range: start..start + length, ridge, lasso });
            }
        }
    }
}

impl Default for Adam {
    fn default() -> Self {
        Self { betas: [0.9, 0.999], epsilon: 1e-5, decay: Arc::default() }
    }
}

impl Adam {
    /// Burn's defaults: β₁ = 0.9, β₂ = 0.999, ε = 1e-5.
    pub fn new() -> Self {
        Self::default()
    }

    /// How slowly the running means of the gradient and of its square forget.
    pub fn with_betas(self, beta_1: f32, beta_2: f32) -> Self {
        Self { betas: [beta_1, beta_2], ..self }
    }

    /// What is added to the root mean square of the gradient before dividing by it.
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    pub(crate) fn with_decay(self, decay: Vec<Decay>) -> Self {
        Self { decay: decay.into(), ..self }
    }

    /// An optimiser for a whole module, like the one from Burn's `AdamConfig::init`.
    pub fn init(self) -> ModuleOptimizer {
        self.into()
    }

    fn plain_step<const D: usize>(
        &self,
        rate: LearningRate,
        weights: Tensor<D>,
        mut gradient: Tensor<D>,
        state: Option<AdamState<D>>,
    ) -> (Tensor<D>, Option<AdamState<D>>) {
        if self.decay.iter().any(|decay| decay.ridge + decay.lasso > 0.0) {
            let of_penalty = |decay: &Decay| {
                let weights = weights.clone().narrow(0, decay.range.start, decay.range.len());
                weights.clone() * decay.ridge + weights.sign() * decay.lasso
            };
            gradient = gradient + Tensor::cat(self.decay.iter().map(of_penalty).collect(), 0);
        }
        let config = AdamConfig::new().with_beta_1(self.betas[0]).with_beta_2(self.betas[1]).with_epsilon(self.epsilon);
        config.build().step(rate, weights, gradient, state)
    }

    fn sweep<F: Real + Element>(&self, step: AdamStep, gradient: &FlexTensor, tensors: &mut [FlexTensor; 3]) {
        let gradient = values::<F>(gradient);
        let [weights, means, squares] = tensors.each_mut().map(FlexTensor::storage_mut::<F>);
        let whole = [Decay { range: 0..gradient.len(), ridge: 0.0, lasso: 0.0 }];
        for &Decay { ref range, ridge, lasso } in if self.decay.is_empty() { &whole } else { &self.decay[..] } {
            let moments = [&mut means[range.clone()], &mut squares[range.clone()]];
            AdamStep { ridge, lasso, ..step }.apply(&mut weights[range.clone()], &gradient[range.clone()], moments);
        }
    }
}

impl Optimizer for Adam {
    type State<const D: usize> = AdamState<D>;

    fn step<const D: usize>(
        &self,
        rate: LearningRate,
        weights: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<AdamState<D>>,
    ) -> (Tensor<D>, Option<AdamState<D>>) {
        if !is_fusable(&weights) || weights.is_autodiff() || gradient.dtype() != weights.dtype() {
            return self.plain_step(rate, weights, gradient, state);
        }
        let (time, means, squares) = match state {
            Some(AdamState { momentum }) => (momentum.time + 1, momentum.moment_1, momentum.moment_2),
            None => (1, weights.zeros_like(), weights.zeros_like()),
        };
        let step = AdamStep {
            rate,
            betas: self.betas.map(f64::from),
            epsilon: self.epsilon.into(),
            time,
            ridge: 0.0,
            lasso: 0.0,
        };
        let (gradient, mut tensors) = (contiguous(gradient), [weights, means, squares].map(contiguous));
        match gradient.dtype() {
            DType::F64 => self.sweep::<f64>(step, &gradient, &mut tensors),
            _ => self.sweep::<f32>(step, &gradient, &mut tensors),
        }
        let [weights, means, squares] = tensors.map(Tensor::from_primitive::<Flex>);
        (weights, Some(AdamState::new(AdaptiveMomentumState::new(time, means, squares))))
    }

    fn to_device<const D: usize>(state: AdamState<D>, device: &Device) -> AdamState<D> {
        burn::optim::Adam::to_device(state, device)
    }
}
