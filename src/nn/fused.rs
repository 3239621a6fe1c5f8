//! The cost as one autodiff node on Flex. Its two parents are the input and one flat vector of all parameters.
//!
//! A single pass of the kernel gives the value and both gradients, so going back only hands them on.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::ops::FloatTensorOps;
use burn::backend::{Autodiff, Flex};
use burn::prelude::*;
use burn::tensor::{DType, Element};

use super::definition;
use super::definition::Weights;
use super::targets::{Labels, Targets};
use crate::domain;
use crate::domain::Shape;
use crate::kernel;
use crate::kernel::{Inputs, Real, Rows};
use crate::message::{Error, Result};

/// Whether the kernel can read this tensor.
pub(super) fn is_fusable<const D: usize>(tensor: &Tensor<D>) -> bool {
    let device = tensor.device();
    let checkpoints = device.gradient_checkpointing_strategy().is_some_and(|strategy| strategy != Default::default());
    device == Device::flex() && !checkpoints && matches!(tensor.dtype(), DType::F32 | DType::F64)
}

/// A fusable tensor's values, in one piece. They are copied only if they were not.
pub(crate) fn contiguous<const D: usize>(tensor: Tensor<D>) -> FlexTensor {
    let primitive = tensor.without_autodiff().try_into_primitive::<Flex>().expect("the tensor is on Flex");
    primitive.to_contiguous()
}

pub(crate) fn values<F: Real + Element>(tensor: &FlexTensor) -> &[F] {
    tensor.as_slice().expect("the tensor is contiguous and of this type")
}

/// The cost of a network on a tensor: fused where the kernel can read everything, and by the definition elsewhere.
pub(super) fn cost_of_layers(shape: &Shape, layers: Vec<Weights>, input: Tensor<2>, targets: Targets) -> Tensor<1> {
    let ([rows, width], dtype) = (input.dims(), input.dtype());
    assert_eq!(width, shape.layers[0].inputs, "the input must have one column for each of the module's inputs");
    let targets = or_panic(targets.fitted_to(rows, shape.outputs()));
    let learned_targets = matches!(&targets.labels, Labels::Soft(soft_labels) if soft_labels.is_tracked())
        || targets.weights.as_ref().is_some_and(Tensor::is_tracked);
    let agree =
        layers.iter().all(|(weight, bias)| is_fusable(weight) && weight.dtype() == dtype && bias.dtype() == dtype);
    if learned_targets || !agree || !is_fusable(&input) {
        // The definition trusts its targets, and reading them checks them.
        or_panic(targets.read::<f64>(shape.outputs()));
        return definition::cost(shape, layers, input, targets);
    }
    let parameters =
        Tensor::cat(layers.into_iter().flat_map(|(weight, bias)| [weight.flatten(0, 1), bias]).collect(), 0);
    match dtype {
        DType::F64 => cost_of_tensor::<f64>(shape, parameters, input, targets),
        _ => cost_of_tensor::<f32>(shape, parameters, input, targets),
    }
}

/// As with Burn's own modules, a mistake in the program panics.
fn or_panic<T>(checked: Result<T>) -> T {
    checked.unwrap_or_else(|error| panic!("{error}"))
}

fn cost_of_tensor<F: Real + Element>(
    shape: &Shape,
    parameters: Tensor<1>,
    input: Tensor<2>,
    targets: Targets,
) -> Tensor<1> {
    let targets = or_panic(targets.read::<F>(shape.outputs()));
    let storage = contiguous(input.clone());
    cost(shape, parameters, &Rows::new(values(&storage), input.dims()), Some(input), &targets)
}

/// The node. `source` is the tensor that `inputs` reads, if it reads one.
pub(crate) fn cost<F: Real + Element>(
    shape: &Shape,
    parameters: Tensor<1>,
    inputs: &dyn Inputs<F>,
    source: Option<Tensor<2>>,
    targets: &domain::Targets<F>,
) -> Tensor<1> {
    let source = source.filter(Tensor::is_tracked);
    let wanted = [source.is_some(), parameters.is_tracked()];
    let cost = kernel::cost(inputs, shape, values(&contiguous(parameters.clone())), targets, wanted);
    let value = FlexTensor::from_data(TensorData::new(vec![F::of(cost.value)], [1]));
    if source.is_none() && !parameters.is_autodiff() {
        return Tensor::from_primitive::<Flex>(value);
    }
    let size = cost.gradient.len();
    let gradient = FlexTensor::from_data(TensorData::new(cost.gradient, [size]));
    let parameters = parameters.autodiff().try_into_primitive::<Autodiff<Flex>>().expect("the tensor is on Flex");
    let Some(source) = source else {
        return attach([parameters], [gradient], value);
    };
    let input_gradient = FlexTensor::from_data(TensorData::new(cost.input_gradient, source.dims()));
    let source = source.try_into_primitive::<Autodiff<Flex>>().expect("the tensor is on Flex");
    attach([source, parameters], [input_gradient, gradient], value)
}

type Tracked = burn::backend::tensor::FloatTensor<Autodiff<Flex>>;

fn attach<const N: usize>(parents: [Tracked; N], gradients: [FlexTensor; N], value: FlexTensor) -> Tensor<1> {
    let node =
        match CrossEntropy.prepare::<NoCheckpointing>(parents.each_ref().map(Tracked::node)).compute_bound().stateful()
        {
            OpsKind::Tracked(node) => node.finish(gradients, value),
            OpsKind::UnTracked(node) => node.finish(value),
        };
    Tensor::from_primitive::<Autodiff<Flex>>(node)
}

#[derive(Debug)]
struct CrossEntropy;

impl<const N: usize> Backward<Flex, N> for CrossEntropy {
    type State = [FlexTensor; N];

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let outer = gradients.consume::<Flex>(&ops.node).to_contiguous();
        let factor =
            if outer.dtype() == DType::F64 { values::<f64>(&outer)[0] } else { values::<f32>(&outer)[0].into() };
        for (parent, gradient) in ops.parents.into_iter().zip(ops.state) {
            if let Some(parent) = parent {
                let gradient = if factor == 1.0 { gradient } else { Flex::float_mul_scalar(gradient, factor.into()) };
                gradients.register::<Flex>(parent.id, gradient);
            }
        }
    }
}

/// A cost's value, and its gradient in `parameters` by `backward()`.
pub(crate) fn differentiate(
    parameters: Tensor<1>,
    cost: impl FnOnce(Tensor<1>) -> Tensor<1>,
) -> (Tensor<1>, Tensor<1>) {
    let parameters = parameters.autodiff().require_grad();
    let value = cost(parameters.clone());
    let gradient = parameters.grad_remove(&mut value.backward()).expect("the cost depends on its parameters");
    (value.without_autodiff(), gradient)
}

/// A value and a gradient as plain numbers.
pub(crate) fn read((value, gradient): (Tensor<1>, Tensor<1>)) -> Result<(f64, Vec<f64>)> {
    Ok((value.try_into_scalar().map_err(Error::device)?, gradient.try_into_vec_as().map_err(Error::device)?))
}
