//! `Neuron`, `Layer` and `Network` as Burn modules, and their cost against its definition.

mod support;

use burn::module::Param;
use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::{Linear, LinearConfig};
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer, SgdConfig};
use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::activation::log_softmax;
use logitnet::nn::Adam;
use logitnet::{
    Activation, Classifier, ErrorKind, Layer, LayerConfig, Link, Network, NetworkConfig, Neuron, NeuronConfig, Penalty,
    StepsConfig, Targets,
};
use support::{assert_close, normals, probabilities, random, softmax_truth, table};

const ACTIVATIONS: [Activation; 6] = [
    Activation::Sigmoid,
    Activation::Softmax,
    Activation::Tanh,
    Activation::Relu,
    Activation::Identity,
    Activation::Silu,
];

/// Flex runs the fused node. With gradient checkpointing it runs the definition, as every other device does.
#[allow(deprecated, reason = "NdArray is supported for as long as Burn ships it")]
fn devices() -> Vec<Device> {
    vec![
        Device::flex().autodiff(),
        Device::flex().autodiff().gradient_checkpointing(),
        #[cfg(feature = "ndarray")]
        Device::ndarray().autodiff(),
    ]
}

/// A device and a float type.
#[derive(Debug)]
struct Place(Device, DType);

impl Place {
    fn all() -> impl Iterator<Item = Self> {
        devices().into_iter().flat_map(|device| [DType::F64, DType::F32].map(|dtype| Self(device.clone(), dtype)))
    }

    fn doubles() -> impl Iterator<Item = Self> {
        Self::all().filter(|place| place.1 == DType::F64)
    }

    fn tolerance(&self) -> f64 {
        if self.1 == DType::F64 { 1e-11 } else { 2e-5 }
    }

    fn vector(&self, values: &[f64]) -> Tensor<1> {
        Tensor::from_data(values, (&self.0, self.1))
    }

    fn matrix(&self, values: &[f64], width: usize) -> Tensor<2> {
        Tensor::from_data(TensorData::new(values.to_vec(), [values.len() / width, width]), (&self.0, self.1))
    }

    fn labels(&self, labels: &[u32]) -> Tensor<1, Int> {
        Tensor::from_data(TensorData::new(labels.iter().map(|&label| label as i32).collect(), [labels.len()]), &self.0)
    }

    fn neuron(&self, weights: &[f64], bias: f64) -> Neuron {
        Neuron::from_tensors(self.vector(weights), self.vector(&[bias]))
    }

    fn layer(&self, weights: &[f64], biases: &[f64], activation: Activation) -> Layer {
        Layer::from_tensors(self.matrix(weights, biases.len()), self.vector(biases), activation)
    }

    fn init(&self, config: NetworkConfig) -> Network {
        config.with_seed(0).with_dtype(Some(self.1)).init(&self.0)
    }

    /// A network shaped like `network`, with these weights and biases, layer by layer.
    fn refill(&self, network: &Network, mut values: &[f64]) -> Network {
        let layer = |layer: &Layer| {
            let weights = values.split_off(..layer.inputs() * layer.units()).unwrap();
            self.layer(weights, values.split_off(..layer.units()).unwrap(), layer.activation)
        };
        Network::from_layers(network.layers().iter().map(layer).collect()).unwrap()
    }

    /// A network whose biases are random too.
    fn random(&self, config: NetworkConfig) -> Network {
        let network = self.init(config);
        let values: Vec<f64> = normals(&mut random(9), network.num_params()).iter().map(|value| value / 2.0).collect();
        self.refill(&network, &values)
    }
}

fn numbers<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    tensor.try_into_vec_as().unwrap()
}

fn parameters(network: &Network) -> Vec<f64> {
    network
        .layers()
        .iter()
        .flat_map(|layer| [numbers(layer.weight.val()), numbers(layer.bias.val())].concat())
        .collect()
}

fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

fn one_hot(labels: &[u32], classes: usize) -> Vec<f64> {
    labels.iter().flat_map(|&label| (0..classes as u32).map(move |class| f64::from(class == label))).collect()
}

/// The cost, its gradient in the parameters, and its gradient in the input. That last is times the number of rows, so
/// that it is not small enough to pass any tolerance.
fn differentiate(network: &Network, input: Tensor<2>, cost: impl Fn(Tensor<2>) -> Tensor<1>) -> Vec<f64> {
    let input = input.detach().require_grad();
    let value = cost(input.clone());
    let gradients = value.backward();
    let mut all = numbers(value);
    for layer in network.layers() {
        all.extend(numbers(layer.weight.grad(&gradients).unwrap()));
        all.extend(numbers(layer.bias.grad(&gradients).unwrap()));
    }
    all.extend(numbers(input.grad(&gradients).unwrap() * input.dims()[0] as f64));
    all
}

/// The textbook's weighted mean cross-entropy, in Burn's operations on `forward`.
fn plain_cost(network: &Network, input: Tensor<2>, shares: Tensor<2>, weights: Tensor<1>) -> Tensor<1> {
    let losses: Tensor<1> = -(shares * log_softmax(network.forward(input), 1)).sum_dim(1).squeeze_dim(1);
    (losses * weights.clone()).sum() / weights.sum()
}

/// No hidden layer, and then one and two of each activation, for two classes and for four.
fn shapes(inputs: usize) -> Vec<NetworkConfig> {
    let of_classes = |classes: usize| {
        let config = NetworkConfig::new(inputs, classes);
        let deep = |(hidden, activations)| config.clone().with_hidden(hidden).with_activations(activations);
        let layers =
            ACTIVATIONS.into_iter().flat_map(|one| [(vec![5], vec![one]), (vec![17, 3], vec![Activation::Tanh, one])]);
        layers.map(deep).chain([config.clone()]).collect::<Vec<_>>()
    };
    [2, 4].into_iter().flat_map(of_classes).collect()
}

/// Labels smoothed towards equal shares, and row weights of which some are 0.
fn soft_and_weighted(labels: &[u32], classes: usize) -> (Vec<f64>, Vec<f64>) {
    let shares = one_hot(labels, classes).iter().map(|share| 0.7 * share + 0.3 / classes as f64).collect();
    (shares, (1..=labels.len()).map(|row| (row % 4) as f64 * 0.75).collect())
}

#[track_caller]
fn assert_cost_is_plain(place: &Place, network: &Network, input: Tensor<2>, labels: &[u32], classes: usize) {
    let (soft, weights) = soft_and_weighted(labels, classes);
    let (hard, soft) = (place.matrix(&one_hot(labels, classes), classes), place.matrix(&soft, classes));
    let (ones, weights) = (place.vector(&vec![1.0; labels.len()]), place.vector(&weights));
    let cases = [
        (Targets::from(place.labels(labels)), &hard, &ones),
        (Targets::from(place.labels(labels)).with_weights(weights.clone()), &hard, &weights),
        (Targets::from(soft.clone()), &soft, &ones),
        (Targets::from(soft.clone()).with_weights(weights.clone()), &soft, &weights),
    ];
    for (targets, shares, weights) in cases {
        let found = differentiate(network, input.clone(), |input| network.cost(input, targets.clone()));
        let plain = |input| plain_cost(network, input, shares.clone(), weights.clone());
        assert_close(&found, &differentiate(network, input.clone(), plain), place.tolerance());
    }
}

fn train<M: Module>(
    mut module: M,
    mut optimiser: ModuleOptimizer,
    rate: f64,
    steps: usize,
    cost: impl Fn(&M) -> Tensor<1>,
) -> M {
    for _ in 0..steps {
        let gradients = GradientsParams::from_grads(cost(&module).backward(), &module);
        module = optimiser.step(rate, module, gradients);
    }
    module
}

#[test]
fn neuron_is_the_sigmoid_of_a_weighted_sum() {
    for place in Place::all() {
        let (neuron, input) = (place.neuron(&[2.0, -1.0], 0.5), place.matrix(&[1.0, 1.0, -2.0, 0.5, 0.0, 0.5], 2));
        let logits = [1.5, -4.0, 0.0];
        assert_close(&numbers(neuron.forward(input.clone())), &logits, place.tolerance());
        assert_close(&numbers(neuron.probabilities(input.clone())), &logits.map(sigmoid), place.tolerance());
        let expected = -(sigmoid(1.5).ln() + sigmoid(4.0).ln() + 0.5_f64.ln()) / 3.0;
        assert_close(&numbers(neuron.cost(input.clone(), place.labels(&[1, 0, 1]))), &[expected], place.tolerance());
        assert_close(&numbers(neuron.cost(input, place.vector(&[1.0, 0.0, 0.3]))), &[expected], place.tolerance());
    }
}

#[test]
fn modules_take_inputs_of_any_rank() {
    // Six rows of [x, 1], whose logits are x - 2 and 1 - x.
    let x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let (first, both) = (x.map(|x| x - 2.0), x.map(|x| [x - 2.0, 1.0 - x]));
    let softmax = both.map(|[a, b]| [sigmoid(a - b), sigmoid(b - a)]);
    for place in Place::all() {
        let close = |found: Vec<f64>, expected: &[f64]| assert_close(&found, expected, place.tolerance());
        let input: Tensor<3> = place.matrix(x.map(|x| [x, 1.0]).as_flattened(), 2).reshape([2, 3, 2]);
        let neuron = place.neuron(&[1.0, -3.0], 1.0);
        let layer = |activation| place.layer(&[1.0, -1.0, -3.0, 1.0], &[1.0, 0.0], activation);
        let network = Network::from_layers(vec![Layer::from_neurons(std::slice::from_ref(&neuron)).unwrap()]).unwrap();

        assert_eq!(neuron.forward(input.clone()).dims(), [2, 3]);
        close(numbers(neuron.logits(input.clone())), &first);
        close(numbers(neuron.probabilities(input.clone())), &first.map(sigmoid));
        close(numbers(layer(Activation::Relu).logits(input.clone())), both.as_flattened());
        close(numbers(layer(Activation::Softmax).forward(input.clone())), softmax.as_flattened());
        close(numbers(layer(Activation::Softmax).probabilities(input.clone())), softmax.as_flattened());
        for activation in [Activation::Sigmoid, Activation::Identity] {
            let expected = both.map(|row| row.map(sigmoid));
            close(numbers(layer(activation).probabilities(input.clone())), expected.as_flattened());
        }
        assert_eq!(network.forward(input.clone().reshape([2, 1, 3, 2])).dims(), [2, 1, 3, 2]);
        close(numbers(network.logits(input.clone())), first.map(|z| [0.0, z]).as_flattened());
        close(numbers(network.probabilities(input.clone())), first.map(|z| [sigmoid(-z), sigmoid(z)]).as_flattened());

        let input = input.detach().require_grad();
        let cost = network.cost(input.clone(), place.labels(&[1; 6]));
        let gradient = first.map(|z| [1.0, -3.0].map(|weight| weight * (sigmoid(z) - 1.0) / 6.0));
        close(numbers(input.grad(&cost.backward()).unwrap()), gradient.as_flattened());
        close(numbers(cost), &[-first.map(|z| sigmoid(z).ln()).iter().sum::<f64>() / 6.0]);

        let row = place.vector(&[5.0, 1.0]);
        close(numbers::<1>(neuron.forward(row.clone())), &[3.0]);
        close(numbers::<1>(network.forward(row)), &[0.0, 3.0]);
    }
}

#[test]
fn input_whose_rank_is_never_named_is_a_matrix() {
    let device = Device::flex();
    let neuron = Neuron::from_weights(&[1.0, 1.0], 0.0, &device);
    let layer = Layer::from_neurons(std::slice::from_ref(&neuron)).unwrap();
    assert_eq!(neuron.forward(Tensor::from_floats([[1.0, 2.0]], &device)).dims().len(), 1);
    assert_eq!(layer.forward(Tensor::from_floats([[1.0, 2.0]], &device)).dims().len(), 2);
    let cost = layer.cost(Tensor::from_floats([[1.0, -1.0]], &device), Tensor::from_ints([1], &device));
    assert_close(&numbers(cost), &[2_f64.ln()], 1e-6);
}

#[test]
fn one_node_network_is_logistic_regression() {
    // With one yes/no column, the estimates are the log-odds of 1 in 4 and the log odds ratio of 3 in 5 against that.
    let (x, y) = ([0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0], [1, 0, 0, 0, 1, 1, 1, 0, 0]);
    let expected = [4.5_f64.ln(), -(3.0_f64.ln())];
    for place in Place::doubles() {
        let cost = |network: &Network| network.cost(place.matrix(&x, 1), place.labels(&y));
        let network = train(place.init(NetworkConfig::new(1, 2)), SgdConfig::new().init(), 5.0, 200, cost);
        assert_close(&parameters(&network), &expected, 1e-10);
    }
    let model = Classifier::new().penalty(Penalty::None).fit_slices(&x, &y).unwrap();
    assert_close(&parameters(&model.network(&Device::flex(), DType::F64).unwrap()), &expected, 1e-10);
}

#[test]
fn two_class_softmax_equals_the_sigmoid_unit() {
    let (x, y) = softmax_truth(1, 40, 2, 2);
    for place in Place::all() {
        let softmax = place.layer(&[0.5, 2.0, 1.0, -1.0], &[0.25, -0.5], Activation::Softmax);
        let unit = place.layer(&[1.5, -2.0], &[-0.75], Activation::Sigmoid);
        let [softmax, unit] = [softmax, unit].map(|layer| {
            let (network, input) = (Network::from_layers(vec![layer]).unwrap(), place.matrix(&x, 2));
            [numbers(network.probabilities(input.clone())), numbers(network.cost(input, place.labels(&y)))].concat()
        });
        assert_close(&softmax, &unit, place.tolerance());
    }
}

#[test]
fn forward_suits_burns_loss_and_argmax() {
    for (place, classes) in Place::all()
        .filter(|place| place.1 == DType::F32)
        .flat_map(|Place(device, dtype)| [2, 3].map(|classes| (Place(device.clone(), dtype), classes)))
    {
        let (x, y) = softmax_truth(2, 30, 3, classes);
        let (network, input) = (place.random(NetworkConfig::new(3, classes).with_hidden(vec![4])), place.matrix(&x, 3));
        let logits = network.forward(input.clone());
        assert_eq!(logits.dims(), [30, classes]);
        assert!(classes > 2 || numbers(logits.clone()).iter().step_by(2).all(|&first| first == 0.0));
        let burns = CrossEntropyLossConfig::new().init(&place.0).forward(logits.clone(), place.labels(&y));
        assert_close(&numbers(network.cost(input.clone(), place.labels(&y))), &numbers(burns), place.tolerance());
        assert_eq!(numbers(logits.argmax(1).float()), numbers(network.probabilities(input).argmax(1).float()));
    }
}

#[test]
fn each_activation_follows_its_formula() {
    let logits = [-2.0, 0.0, 0.5_f64];
    let total: f64 = logits.iter().map(|z| z.exp()).sum();
    let expected = [
        logits.map(sigmoid),
        logits.map(|z| z.exp() / total),
        logits.map(f64::tanh),
        [0.0, 0.0, 0.5],
        logits,
        logits.map(|z| z * sigmoid(z)),
    ];
    assert_eq!(LayerConfig::new(1, 1).activation, Activation::Sigmoid);
    for place in Place::all() {
        for (activation, expected) in ACTIVATIONS.into_iter().zip(expected) {
            let outputs = place.layer(&logits, &[0.0; 3], activation).forward(place.matrix(&[1.0], 1));
            assert_close(&numbers(outputs), &expected, place.tolerance());
        }
    }
}

#[test]
fn layer_is_built_from_neurons_and_read_back_as_them() {
    for place in Place::all() {
        let known = [([1.0, 2.0], 3.0), ([-4.0, 0.5], 0.0), ([0.25, 8.0], -1.0)];
        let neurons = known.map(|(weights, bias)| place.neuron(&weights, bias));
        let (layer, input) = (Layer::from_neurons(&neurons).unwrap(), place.matrix(&[0.5, -0.25], 2));
        let each: Vec<f64> = neurons.iter().flat_map(|neuron| numbers(neuron.probabilities(input.clone()))).collect();
        assert_close(&numbers(layer.forward(input.clone())), &each, place.tolerance());
        for (neuron, (weights, bias)) in layer.neurons().into_iter().zip(known) {
            assert_eq!((numbers(neuron.weight.val()), numbers(neuron.bias.val())), (weights.to_vec(), vec![bias]));
            assert!(neuron.weight.grad(&neuron.cost(input.clone(), place.labels(&[1])).backward()).is_some());
        }
        assert!(layer.weight.grad(&layer.cost(input, place.matrix(&[1.0; 3], 3)).backward()).is_some());
    }
}

#[test]
fn parts_that_do_not_fit_together_are_refused() {
    let place = Place(Device::flex(), DType::F32);
    let (one, double) = (place.neuron(&[1.0], 0.0), Place(Device::flex(), DType::F64).neuron(&[1.0], 0.0));
    for neurons in [vec![], vec![one.clone(), place.neuron(&[1.0, 2.0], 0.0)], vec![one, double]] {
        assert_eq!(Layer::from_neurons(&neurons).unwrap_err().kind(), ErrorKind::Settings);
    }
    let layer = |inputs, units| LayerConfig::new(inputs, units).init(&place.0);
    let ending = |units, activation| Layer { activation, ..layer(2, units) };
    for layers in [
        vec![],
        vec![layer(2, 3), layer(4, 1)],
        vec![ending(3, Activation::Relu)],
        vec![ending(1, Activation::Softmax)],
    ] {
        assert_eq!(Network::from_layers(layers).unwrap_err().kind(), ErrorKind::Settings);
    }
}

#[track_caller]
fn assert_panics<T>(says: &str, mistake: impl FnOnce() -> T) {
    let Err(cause) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(mistake)) else {
        panic!("nothing panicked with {says:?}");
    };
    let message = cause.downcast_ref::<String>().map_or_else(|| *cause.downcast_ref::<&str>().unwrap(), String::as_str);
    assert!(message.contains(says), "{message}");
}

#[test]
fn targets_out_of_range_panic_on_every_path() {
    let halves = devices().into_iter().take(2).map(|device| Place(device, DType::F16));
    for place in Place::all().chain(halves) {
        let input = || place.matrix(&[1.0, 2.0], 1);
        let neuron = place.neuron(&[1.0], 0.0);
        let network = place.init(NetworkConfig::new(1, 3).with_hidden(vec![2]));
        let labels = |last: i32| Tensor::<1, Int>::from_ints([0, last], &place.0);
        assert_panics("label 2 is not one of the classes 0 to 1", || neuron.cost(input(), labels(2)));
        assert_panics("label 3 is not one of the classes 0 to 2", || network.cost(input(), labels(3)));
        assert_panics("label -1 is not", || network.layers()[0].cost(input(), labels(-1)));
        let learned = Targets::from(labels(3)).with_weights(place.vector(&[1.0, 1.0]).require_grad());
        assert_panics("label 3 is not", || network.cost(input(), learned));

        for wrong in [-0.25, 1.5, f64::NAN] {
            let says = format!("a soft label must be from 0 to 1, not {wrong}");
            assert_panics(&says, || neuron.cost(input(), place.vector(&[0.5, wrong])));
            assert_panics(&says, || neuron.cost(input(), place.matrix(&[0.5, 0.5, wrong, 0.5], 2)));
            assert_panics(&says, || network.cost(input(), place.matrix(&[1.0, 0.0, 0.0, 0.0, wrong, 0.0], 3)));
        }
        for wrong in [-1.0, f64::NAN, f64::INFINITY] {
            let targets = Targets::from(labels(1)).with_weights(place.vector(&[2.0, wrong]));
            assert_panics(&format!("must be finite and 0 or more, not {wrong}"), || network.cost(input(), targets));
        }
    }
}

#[test]
fn layer_of_no_units_is_refused_by_every_constructor() {
    let device = Device::flex();
    let (weight, bias) = (Tensor::<2>::zeros([2, 0], &device), Tensor::<1>::zeros([0], &device));
    assert_panics("at least one unit", || LayerConfig::new(2, 0).init(&device));
    assert_panics("at least one unit", || NetworkConfig::new(2, 2).with_hidden(vec![3, 0]).init(&device));
    assert_panics("at least one unit", || Layer::from_tensors(weight.clone(), bias.clone(), Activation::Sigmoid));
    let empty =
        Layer { weight: Param::from_tensor(weight), bias: Param::from_tensor(bias), activation: Activation::Tanh };
    let error = Network::from_layers(vec![empty, LayerConfig::new(0, 1).init(&device)]).unwrap_err();
    assert_eq!(error.message(), "layer 0 has no units");
    let error = Classifier::new().hidden([0]).fit_slices(&[0.0, 1.0], &[0, 1]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Settings);
}

#[test]
fn classifier_refuses_a_negative_weight_without_panicking() {
    let (x, y) = softmax_truth(18, 4, 1, 2);
    let data = table(&x, &y).with_numbers("w", [1.0, 1.0, -1.0, 1.0]).unwrap();
    for classifier in [Classifier::new(), Classifier::new().hidden([2])] {
        assert_eq!(classifier.weights("w").fit(&data, "y").unwrap_err().kind(), ErrorKind::Data);
    }
}

#[test]
fn relu_and_tanh_layers_have_no_cost_and_no_probabilities() {
    for place in Place::all() {
        for (activation, says) in [(Activation::Relu, "a relu layer has no"), (Activation::Tanh, "a tanh layer has no")]
        {
            let layer = place.layer(&[1.0], &[0.0], activation);
            assert_panics(says, || layer.probabilities(place.matrix(&[1.0], 1)));
            assert_panics(says, || layer.cost(place.matrix(&[1.0], 1), place.labels(&[1])));
        }
    }
}

#[test]
fn half_precision_survives_more_rows_than_it_can_count() {
    const ROWS: usize = 70_000;
    // f16 has 11 bits, and bf16 has 8.
    for (dtype, tolerance) in [(DType::F16, 2e-3), (DType::BF16, 2e-2)] {
        let place = Place(Device::flex().autodiff(), dtype);
        let neuron = place.neuron(&[300.0, -400.0], 0.0);
        let penalty = neuron.penalty(1.0, ROWS as f64);
        assert_eq!(penalty.dtype(), dtype);
        let gradient = neuron.weight.grad(&penalty.backward()).unwrap();
        assert_close(&numbers(gradient * 1000.0), &[30.0 / 7.0, -40.0 / 7.0], tolerance);
        assert_close(&numbers(penalty), &[125_000.0 / ROWS as f64], tolerance);

        let labels = Targets::from(place.labels(&vec![1; ROWS]));
        for targets in [labels.clone(), labels.with_weights(place.vector(&vec![1.0; ROWS]))] {
            let cost = neuron.cost(place.matrix(&vec![0.0; 2 * ROWS], 2), targets);
            assert_close(&numbers(cost), &[2_f64.ln()], tolerance);
        }
    }
}

#[test]
fn sigmoid_layer_costs_the_sum_of_its_neurons() {
    let x = normals(&mut random(3), 20 * 2);
    let answers: Vec<f64> = normals(&mut random(4), 20 * 3).iter().map(|&z| f64::from(z > 0.0)).collect();
    let (weights, biases) = ([0.5, -1.0, 2.0, 1.5, 0.25, -0.75], [0.1, 0.0, -0.3]);
    let (mut cost, mut slopes) = (0.0, [0.0; 3]);
    for (row, answers) in x.chunks(2).zip(answers.chunks(3)) {
        for unit in 0..3 {
            let p = sigmoid(row[0] * weights[unit] + row[1] * weights[3 + unit] + biases[unit]);
            cost -= (answers[unit] * p.ln() + (1.0 - answers[unit]) * (1.0 - p).ln()) / 20.0;
            slopes[unit] += (p - answers[unit]) / 20.0;
        }
    }
    for place in Place::all() {
        let layer = place.layer(&weights, &biases, Activation::Sigmoid);
        let found = layer.cost(place.matrix(&x, 2), place.matrix(&answers, 3));
        assert_close(&numbers(layer.bias.grad(&found.backward()).unwrap()), &slopes, place.tolerance());
        assert_close(&numbers(found), &[cost], place.tolerance());
    }
}

#[test]
fn multi_label_network_gives_each_class_its_own_yes_or_no() {
    for place in Place::all() {
        for classes in [2, 3] {
            let config = NetworkConfig::new(3, classes).with_hidden(vec![4]).with_multi_label(true);
            let (network, input) = (place.random(config), place.matrix(&normals(&mut random(20), 7 * 3), 3));
            let answers: Vec<f64> = normals(&mut random(21), 7 * classes).iter().map(|&z| f64::from(z > 0.0)).collect();
            let answers = place.matrix(&answers, classes);
            let logits = |input: Tensor<2>| network.layers()[1].logits(network.layers()[0].forward(input));
            assert_eq!(numbers(network.forward(input.clone())), numbers(logits(input.clone())));
            let expected: Vec<f64> = numbers(logits(input.clone())).into_iter().map(sigmoid).collect();
            assert_close(&numbers(network.probabilities(input.clone())), &expected, place.tolerance());

            // The cross-entropy of one answer is ln(1 + exp(z)) - y z.
            let plain = |z: Tensor<2>| (z.clone().exp().log1p() - z * answers.clone()).sum() / place.vector(&[7.0]);
            let expected = differentiate(&network, input.clone(), |input| plain(logits(input)));
            let found = differentiate(&network, input, |input| network.cost(input, answers.clone()));
            assert_close(&found, &expected, place.tolerance());
        }
    }
}

#[test]
fn cost_equals_its_definition() {
    for place in Place::all() {
        for (config, rows) in shapes(7).into_iter().zip([5, 37, 300].into_iter().cycle()) {
            println!("{place:?}, {rows} rows, {config:?}");
            let ((x, y), classes) = (softmax_truth(5, rows, 7, config.classes), config.classes);
            assert_cost_is_plain(&place, &place.random(config), place.matrix(&x, 7), &y, classes);
        }
    }
}

#[test]
fn cost_equals_its_definition_on_enough_rows_for_threads() {
    for dtype in [DType::F64, DType::F32] {
        let place = Place(Device::flex().autodiff(), dtype);
        for (rows, classes, hidden) in [(60_001, 2, vec![]), (20_003, 5, vec![]), (9_001, 3, vec![24])] {
            let (x, y) = softmax_truth(6, rows, 24, classes);
            // The definition is taken in f64, since Burn's own f32 sums lose digits over so many rows.
            let [found, expected] = [&place, &Place(place.0.clone(), DType::F64)].map(|at| {
                let network = at.random(NetworkConfig::new(24, classes).with_hidden(hidden.clone()));
                let (shares, weights) = soft_and_weighted(&y, classes);
                let (shares, weights) = (at.matrix(&shares, classes), at.vector(&weights));
                differentiate(&network, at.matrix(&x, 24), |input| match std::ptr::eq(at, &place) {
                    true => network.cost(input, Targets::from(shares.clone()).with_weights(weights.clone())),
                    false => plain_cost(&network, input, shares.clone(), weights.clone()),
                })
            });
            assert_close(&found, &expected, place.tolerance());
        }
    }
}

#[test]
fn cost_takes_one_row_and_one_input() {
    for place in Place::all() {
        for config in shapes(1) {
            let classes = config.classes;
            assert_cost_is_plain(&place, &place.random(config), place.matrix(&[0.7], 1), &[1], classes);
        }
    }
}

#[test]
fn cost_reads_transposed_sliced_and_repeated_inputs() {
    let (x, y) = softmax_truth(7, 12, 12, 3);
    for place in Place::all() {
        let (network, square) = (place.random(NetworkConfig::new(4, 3).with_hidden(vec![3])), place.matrix(&x, 12));
        let views = [
            square.clone().narrow(0, 0, 4).transpose(),
            square.clone().narrow(1, 5, 4),
            square.clone().reshape([36, 4]).narrow(0, 0, 12),
            square.clone().reshape([36, 4]).narrow(0, 7, 12),
            square.clone().narrow(1, 0, 4).flip([0]),
            square.narrow(0, 2, 1).narrow(1, 0, 4).expand([12, 4]),
        ];
        views.into_iter().for_each(|view| assert_cost_is_plain(&place, &network, view, &y, 3));
    }
}

#[test]
fn gradient_matches_finite_differences() {
    const STEP: f64 = 1e-6;
    let place = Place(Device::flex().autodiff(), DType::F64);
    for config in shapes(3) {
        let (classes, network) = (config.classes, place.random(config));
        let ((x, y), size) = (softmax_truth(8, 9, 3, classes), network.num_params());
        let (shares, weights) = soft_and_weighted(&y, classes);
        let targets = Targets::from(place.matrix(&shares, classes)).with_weights(place.vector(&weights));
        let slope = |at: usize| {
            let [low, high] = [-STEP, STEP].map(|step| {
                let mut all = [parameters(&network), x.clone()].concat();
                all[at] += step;
                numbers(place.refill(&network, &all).cost(place.matrix(&all[size..], 3), targets.clone()))[0]
            });
            (high - low) / (2.0 * STEP) * if at < size { 1.0 } else { 9.0 }
        };
        let found = differentiate(&network, place.matrix(&x, 3), |input| network.cost(input, targets.clone()));
        assert_close(&found[1..], &(0..size + x.len()).map(slope).collect::<Vec<_>>(), 1e-7);
    }
}

#[test]
fn cost_is_right_at_logits_of_zero_and_a_thousand() {
    // The logit, the label, the cost and its slope.
    let cases = [
        (0.0, 1, 2_f64.ln(), -0.5),
        (0.0, 0, 2_f64.ln(), 0.5),
        (1e3, 1, 0.0, 0.0),
        (1e3, 0, 1e3, 1.0),
        (-1e3, 1, 1e3, -1.0),
        (-1e3, 0, 0.0, 0.0),
    ];
    for place in Place::all() {
        for (z, label, cost, slope) in cases {
            let unit = Network::from_layers(vec![place.layer(&[z], &[0.0], Activation::Sigmoid)]).unwrap();
            let pair = Network::from_layers(vec![place.layer(&[0.0, z], &[0.0; 2], Activation::Softmax)]).unwrap();
            for (network, slopes) in [(unit, vec![slope; 2]), (pair, [-slope, slope].repeat(2))] {
                let input = place.matrix(&[1.0], 1);
                let found = differentiate(&network, input.clone(), |input| network.cost(input, place.labels(&[label])));
                assert_close(&found, &[vec![cost], slopes, vec![slope * z]].concat(), place.tolerance());
                assert_close(&numbers(network.probabilities(input)), &[sigmoid(-z), sigmoid(z)], place.tolerance());
            }
        }
    }
}

#[test]
fn saturated_hidden_units_leave_the_cost_finite() {
    for place in Place::all() {
        for activation in ACTIVATIONS {
            let hidden = place.layer(&[1e3, 0.0, -1e3], &[0.0; 3], activation);
            let network =
                Network::from_layers(vec![hidden, place.layer(&[1.0, 2.0, 3.0], &[0.0], Activation::Sigmoid)]).unwrap();
            assert_cost_is_plain(&place, &network, place.matrix(&[1.0, -1.0], 1), &[0, 1], 2);
        }
    }
}

#[test]
fn scale_of_row_weights_changes_nothing() {
    let (x, y) = softmax_truth(10, 8, 2, 3);
    for place in Place::all() {
        let network = place.random(NetworkConfig::new(2, 3));
        let at_scale = |scale: f64| {
            let weights: Vec<f64> = soft_and_weighted(&y, 3).1.iter().map(|weight| weight * scale).collect();
            let targets = Targets::from(place.labels(&y)).with_weights(place.vector(&weights));
            differentiate(&network, place.matrix(&x, 2), |input| network.cost(input, targets.clone()))
        };
        for scale in if place.1 == DType::F64 { [1e-100, 1e100] } else { [1e-20, 1e20] } {
            assert_close(&at_scale(scale), &at_scale(1.0), place.tolerance());
        }
        assert!(at_scale(0.0).iter().all(|&number| number == 0.0), "a batch with no weight teaches nothing");
    }
}

#[test]
fn gradients_reach_the_layers_that_feed_the_network_and_follow_a_scaled_cost() {
    let (x, y) = softmax_truth(11, 25, 4, 3);
    for place in Place::all() {
        let trunk = LayerConfig::new(4, 6).with_activation(Activation::Tanh).with_seed(0);
        let trunk = trunk.with_dtype(Some(place.1)).init(&place.0);
        let trainable = place.random(NetworkConfig::new(6, 3).with_hidden(vec![5]));
        for head in [trainable.clone().no_grad(), trainable.valid(), trainable] {
            let features = || trunk.forward(place.matrix(&x, 4));
            let plain = plain_cost(&head, features(), place.matrix(&one_hot(&y, 3), 3), place.vector(&[1.0; 25]));
            let [found, expected] = [head.cost(features(), place.labels(&y)), plain]
                .map(|cost| numbers(trunk.weight.grad(&(cost.square() * 3.0).backward()).unwrap()));
            assert_close(&found, &expected, place.tolerance());
        }
    }
}

#[test]
fn gradients_reach_labels_that_are_learned() {
    for place in Place::all() {
        let shares = place.vector(&[0.25, 0.5]).require_grad();
        let cost = place.neuron(&[2.0], 1.0).cost(place.matrix(&[1.0, -1.0], 1), shares.clone());
        // The cost's slope in a label is minus the logit, over the number of rows.
        assert_close(&numbers(shares.grad(&cost.backward()).unwrap()), &[-1.5, 0.5], place.tolerance());
    }
}

#[test]
fn cost_needs_no_autodiff() {
    let (x, y) = softmax_truth(12, 10, 3, 2);
    for place in Place::all() {
        let [tracked, plain] = [&place, &Place(place.0.clone().without_autodiff(), place.1)].map(|at| {
            numbers(at.random(NetworkConfig::new(3, 2).with_hidden(vec![4])).cost(at.matrix(&x, 3), at.labels(&y)))
        });
        assert_close(&plain, &tracked, place.tolerance());
    }
}

#[test]
fn cost_plus_penalty_is_the_objective_over_the_total_weight() {
    for (classes, l1_ratio) in [(2, 0.0), (3, 0.0), (2, 0.4), (3, 1.0)] {
        let (x, y) = softmax_truth(13, 60, 3, classes);
        let weights = soft_and_weighted(&y, classes).1;
        let (total, data) = (weights.iter().sum(), table(&x, &y).with_numbers("w", weights.clone()).unwrap());
        let settings = Classifier::new().weights("w").no_standardize().penalty(Penalty::elastic_net(0.3, l1_ratio));
        let model = settings.fit(&data, "y").unwrap();
        for place in Place::all() {
            let network = model.network(&place.0, place.1).unwrap();
            let targets = Targets::from(place.labels(&y)).with_weights(place.vector(&weights));
            let penalty = || {
                if l1_ratio == 0.0 {
                    network.penalty(0.3, total)
                } else {
                    network.elastic_net_penalty(0.3, l1_ratio, total)
                }
            };
            let found =
                differentiate(&network, place.matrix(&x, 3), |input| network.cost(input, targets.clone()) + penalty());
            assert_close(&found[..1], &[model.fit().objective / total], place.tolerance());
            if l1_ratio == 0.0 {
                let size = network.num_params();
                assert_close(&found[1..=size], &vec![0.0; size], place.tolerance().max(1e-9));
            }
        }
    }
}

#[test]
fn penalty_is_on_every_weight_and_no_bias() {
    for place in Place::all() {
        let (first, neuron) =
            (place.layer(&[1.0, -2.0], &[7.0, 7.0], Activation::Tanh), place.neuron(&[3.0, 0.0], 7.0));
        let last = Layer::from_neurons(std::slice::from_ref(&neuron)).unwrap();
        let network = Network::from_layers(vec![first.clone(), last]).unwrap();
        let found = [
            first.penalty(2.0, 5.0),
            neuron.penalty(2.0, 5.0),
            network.penalty(2.0, 5.0),
            network.elastic_net_penalty(2.0, 0.5, 5.0),
        ];
        assert_close(&found.map(numbers).concat(), &[0.25, 0.45, 0.7, 0.35 + 0.3], place.tolerance());
        let gradient = neuron.weight.grad(&neuron.penalty(1.0, 7.0).backward()).unwrap();
        assert_close(&numbers(gradient), &[3.0 / 7.0, 0.0], place.tolerance());
    }
}

#[test]
fn adam_takes_the_steps_of_burns_adam() {
    let (x, y) = softmax_truth(14, 50, 5, 3);
    for place in Place::all() {
        let tuned = AdamConfig::new().with_beta_1(0.8).with_beta_2(0.95).with_epsilon(1e-3);
        for (ours, burns) in
            [(Adam::new(), AdamConfig::new()), (Adam::new().with_betas(0.8, 0.95).with_epsilon(1e-3), tuned)]
        {
            let start = place.random(NetworkConfig::new(5, 3).with_hidden(vec![19]));
            let before = parameters(&start);
            let cost = |network: &Network| network.cost(place.matrix(&x, 5), place.labels(&y));
            let [ours, burns] = [ours.init(), burns.init()]
                .map(|optimiser| parameters(&train(start.clone(), optimiser, 0.01, 20, cost)));
            // Burn works out its corrections for bias in f32, whatever the weights' type.
            assert_close(&ours, &burns, 2e-5);
            assert_ne!(ours, before);
            assert_eq!(parameters(&start), before, "a step in place must not reach a clone");
        }
    }
}

#[derive(Module, Debug)]
struct Own {
    trunk: Linear,
    head: Network,
}

impl Own {
    fn new(seed: u64, device: &Device) -> Self {
        let mut trunk = LinearConfig::new(2, 8).with_bias(false).init(device);
        trunk.weight = LayerConfig::new(2, 8).with_seed(seed).init(device).weight;
        let head = NetworkConfig::new(8, 2).with_hidden(vec![8]).with_activations(vec![Activation::Tanh]);
        Self { trunk, head: head.with_seed(seed + 1).init(device) }
    }
}

#[test]
fn own_model_learns_xor_with_burns_optimiser_and_is_saved() {
    for place in Place::all().filter(|place| place.1 == DType::F32) {
        let input = place.matrix(&[-1.0, -1.0, -1.0, 1.0, 1.0, -1.0, 1.0, 1.0], 2);
        let cost = |own: &Own| own.head.cost(own.trunk.forward(input.clone()), place.labels(&[0, 1, 1, 0]));
        let own = train(Own::new(0, &place.0), AdamConfig::new().init(), 0.05, 150, cost);
        assert!(numbers(cost(&own))[0] < 0.01);
        let folder = tempfile::tempdir().unwrap();
        own.clone().save_file(folder.path().join("own.bpk")).unwrap();
        let loaded = Own::new(5, &place.0).try_load_file(folder.path().join("own.bpk")).unwrap();
        assert_eq!(numbers(cost(&loaded)), numbers(cost(&own)));
    }
}

#[test]
fn network_and_its_config_are_saved_in_either_float_type() {
    let folder = tempfile::tempdir().unwrap();
    let (settings, weights) = (folder.path().join("network.json"), folder.path().join("network.bpk"));
    for place in Place::all() {
        let config = NetworkConfig::new(3, 4).with_hidden(vec![5]).with_activations(vec![Activation::Relu]);
        config.clone().with_dtype(Some(place.1)).save(&settings).unwrap();
        let network = place.random(config);
        network.clone().save_file(&weights).unwrap();
        let loaded = NetworkConfig::load(&settings).unwrap().init(&place.0).try_load_file(&weights).unwrap();
        let input = place.matrix(&[0.1, -2.0, 0.7], 3);
        assert_eq!(numbers(loaded.forward(input.clone())), numbers(network.forward(input)));
    }
}

#[test]
fn network_moves_between_devices_and_still_learns() {
    let (x, y) = softmax_truth(15, 20, 3, 3);
    // Burn keeps a module's way of checkpointing wherever it moves.
    let checkpoints = |place: &Place| place.0.gradient_checkpointing_strategy();
    for from in Place::all() {
        for to in Place::all().filter(|to| to.1 == from.1 && checkpoints(to) == checkpoints(&from)) {
            let config = NetworkConfig::new(3, 3).with_hidden(vec![4]);
            let [moved, native] = [from.random(config.clone()).fork(&to.0), to.random(config)]
                .map(|network| differentiate(&network, to.matrix(&x, 3), |input| network.cost(input, to.labels(&y))));
            assert_close(&moved, &native, to.tolerance());
        }
    }
}

#[test]
fn seed_alone_fixes_the_starting_weights() {
    let start =
        |seed| parameters(&NetworkConfig::new(4, 2).with_hidden(vec![4, 4]).with_seed(seed).init(&Device::flex()));
    assert_eq!(start(1), start(1));
    assert_ne!(start(1), start(2));
    assert_ne!(start(1)[..16], start(1)[20..36], "layers of one shape must differ");
    for place in Place::all() {
        let neuron = NeuronConfig::new(3).with_dtype(Some(place.1)).init(&place.0);
        assert_eq!((neuron.weight.dims(), neuron.weight.dtype()), ([3], place.1));
    }
}

#[test]
fn sigmoid_network_starts_as_the_same_function_as_its_tanh_twin() {
    let place = Place(Device::flex(), DType::F64);
    let input = place.matrix(&normals(&mut random(19), 10 * 4), 4);
    let [sigmoid, tanh] = [Activation::Sigmoid, Activation::Tanh].map(|activation| {
        let config = NetworkConfig::new(4, 3).with_hidden(vec![6, 5]).with_activations(vec![activation]);
        numbers(place.init(config).forward(input.clone()))
    });
    assert_close(&sigmoid, &tanh, place.tolerance());
    assert!(tanh.iter().all(|&logit| logit != 0.0));
}

#[test]
fn hidden_layers_start_where_the_classifier_starts_them() {
    // Both columns have mean 0 and variance 1, and steps this small move no weight.
    let (x, y) = ([-1.0, -1.0, -1.0, 1.0, 1.0, -1.0, 1.0, 1.0], [0, 1, 1, 0]);
    let classifier = Classifier::new().hidden([5, 3]).seed(7).epochs(1).learning_rate(1e-12).validation(0.0);
    let fitted = classifier.fit_slices(&x, &y).unwrap().network(&Device::flex(), DType::F32).unwrap();
    let fresh = NetworkConfig::new(2, 2).with_hidden(vec![5, 3]).with_seed(7).init(&Device::flex());
    let hidden = (2 + 1) * 5 + (5 + 1) * 3;
    assert_close(&parameters(&fresh)[..hidden], &parameters(&fitted)[..hidden], 1e-5);
}

#[test]
fn configs_saved_by_the_first_release_load_with_their_seed() {
    let network = br#"{"inputs": 3, "classes": 2, "dtype": null, "hidden": [4], "activations": ["relu"], "seed": 7}"#;
    let layer = br#"{"inputs": 3, "units": 2, "dtype": "F64", "activation": "tanh", "seed": 7}"#;
    let neuron = br#"{"inputs": 3, "dtype": null, "seed": 7}"#;
    let expected = NetworkConfig::new(3, 2).with_hidden(vec![4]).with_activations(vec![Activation::Relu]).with_seed(7);
    assert_eq!(NetworkConfig::load_binary(network).unwrap().to_string(), expected.to_string());
    assert_eq!(LayerConfig::load_binary(layer).unwrap().seed, Some(7));
    assert_eq!(NeuronConfig::load_binary(neuron).unwrap().seed, Some(7));
}

#[test]
fn network_of_a_model_gives_its_probabilities_from_unscaled_inputs() {
    for classes in [2, 3] {
        let (x, y) = softmax_truth(16, 90, 2, classes);
        let x: Vec<[f64; 2]> = x.chunks(2).map(|row| [500.0 + 100.0 * row[0], row[1] / 1000.0]).collect();
        let data = table(x.as_flattened(), &y).with_labels("side", ["left", "right"].repeat(45)).unwrap();
        let hidden = |activation| Classifier::new().hidden([6, 4]).activation([activation]).epochs(5);
        let linear = [
            Classifier::new(),
            Classifier::new().penalty(Penalty::None),
            Classifier::new().method(logitnet::Method::Lda),
        ];
        for settings in linear.into_iter().chain([Activation::Sigmoid, Activation::Tanh, Activation::Relu].map(hidden))
        {
            let model = settings.fit(&data, "y").unwrap();
            let value = |row: usize, name: &str| match name {
                "V1" => x[row][0],
                "V2" => x[row][1],
                level => f64::from(level == ["side=left", "side=right"][row % 2]),
            };
            let inputs: Vec<f64> =
                (0..90).flat_map(|row| model.inputs().into_iter().map(move |name| value(row, &name))).collect();
            for place in Place::all() {
                let found =
                    model.network(&place.0, place.1).unwrap().probabilities(place.matrix(&inputs, inputs.len() / 90));
                assert_eq!(found.dtype(), place.1);
                assert_close(&numbers(found), &probabilities(&model, &data), place.tolerance());
            }
        }
    }
}

#[test]
fn probit_model_has_no_network() {
    let (x, y) = softmax_truth(17, 30, 2, 2);
    let model = Classifier::new().link(Link::Probit).fit_slices(&x, &y).unwrap();
    assert_eq!(model.network(&Device::flex(), DType::F32).unwrap_err().kind(), ErrorKind::Settings);
}

#[test]
fn steps_are_centred_logistic_units_between_the_values() {
    // The median is 1, and the other values lie 1 and 2 from it, of which the lower counts.
    let (values, fresh) = ([0.0, 1.0, 3.0], [-1e6, 0.25, 2.0, 1e6]);
    let unit = |middle: f64, slope: f64, height: f64, x: f64| {
        let output = |x: f64| sigmoid(slope * (x - middle));
        height * (output(x) - values.map(output).iter().sum::<f64>() / 3.0)
    };
    let half = 0.5_f64.sqrt();
    let expected =
        fresh.map(|x| [unit(1.0, 2.0 / (3.0 * 1.4826), 6.0, x), unit(0.5, 4.0, half, x), unit(2.0, 2.0, half, x)]);
    for place in Place::all() {
        let config = StepsConfig::fit(place.matrix(&values, 1), 16).unwrap();
        let steps = config.with_dtype(Some(place.1)).init(&place.0);
        assert_close(&numbers(steps.forward(place.matrix(&fresh, 1))), &expected.concat(), place.tolerance());
        assert_eq!(steps.forward(place.matrix(&fresh, 1).reshape([2, 2, 1])).dims(), [2, 2, 3]);
    }
}

#[test]
fn steps_pass_gradients_on_and_stay_where_they_are() {
    for place in Place::all() {
        let input = place.matrix(&[0.0, 1.0], 1).require_grad();
        let steps = StepsConfig::fit(input.clone(), 16).unwrap().with_dtype(Some(place.1)).init(&place.0);
        let gradients = steps.forward(input.clone()).sum().backward();
        // Two values get the wide unit alone, whose slope at the median is 1 over the deviation.
        assert_close(&numbers(input.grad(&gradients).unwrap())[1..], &[1.0 / 1.4826], place.tolerance());
        assert!(!steps.slope.val().is_require_grad());
    }
}
