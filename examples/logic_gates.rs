//! One neuron draws one straight boundary. That is enough for AND and OR, but XOR takes three neurons.

use burn::optim::GradientsParams;
use burn::prelude::*;
use logitnet::nn::Adam;
use logitnet::{Classifier, Layer, Network, NetworkConfig, Neuron, Penalty};

const CORNERS: [[f64; 2]; 4] = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
const XOR: [i32; 4] = [0, 1, 1, 0];

fn show(name: &str, network: &Network, input: &Tensor<2>) {
    let ones = network.probabilities(input.clone()).narrow(1, 1, 1).into_data();
    println!("{name:<34}{}", ones.iter::<f64>().map(|p| format!("{p:>7.3}")).collect::<String>());
}

fn main() -> logitnet::Result<()> {
    let device = Device::flex().autodiff();
    let input = Tensor::from_data(CORNERS, &device);
    println!("{:<34}    0,0    0,1    1,0    1,1", "P(1) for the inputs");

    let gates = [("AND", [0, 0, 0, 1], 1.0), ("AND", [0, 0, 0, 1], 1e4), ("OR", [0, 1, 1, 1], 1e4), ("XOR", XOR, 1e4)];
    for (gate, outputs, c) in gates {
        let model = Classifier::new().penalty(Penalty::l2(c)).fit_slices(CORNERS.as_flattened(), &outputs)?;
        show(&format!("{gate}, one neuron, C = {c}"), &model.network(&device, input.dtype())?, &input);
    }

    // XOR is "OR, and not AND".
    let or = Neuron::from_weights(&[20.0, 20.0], -10.0, &device);
    let nand = Neuron::from_weights(&[-20.0, -20.0], 30.0, &device);
    let and = Neuron::from_weights(&[20.0, 20.0], -30.0, &device);
    let wired = Network::from_layers(vec![Layer::from_neurons(&[or, nand])?, Layer::from_neurons(&[and])?])?;
    show("XOR, three neurons wired by hand", &wired, &input);

    // So small a network gets stuck from about three starts in four.
    let cost = |network: &Network| network.cost(input.clone(), Tensor::<1, Int>::from_data(XOR, &device));
    for seed in 0..10 {
        let mut network = NetworkConfig::new(2, 2).with_hidden(vec![2]).with_seed(seed).init(&device);
        let mut optimiser = Adam::new().init();
        for _ in 0..2000 {
            let gradients = GradientsParams::from_grads(cost(&network).backward(), &network);
            network = optimiser.step(0.02, network, gradients);
        }
        show(&format!("XOR, three neurons, from seed {seed}"), &network, &input);
        if cost(&network).into_scalar::<f64>() < 0.05 {
            break;
        }
    }

    println!("\nAt C = 1 the penalty outweighs four rows, and AND is unsure. With no penalty the weights would grow");
    println!("for ever, since the classes are separated. A large C gives a sharp gate with finite weights.");
    println!("No line splits XOR's corners, so one neuron's best answer is one half everywhere.");
    println!("Three neurons can learn it, but not from every start: their cost has more than one valley.");
    Ok(())
}
