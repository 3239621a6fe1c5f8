//! A model as a graph: from its terms, through its layers, to its answers.

use super::curves;
use super::graph::{Graph, Matrix, Node};
use super::terms::Terms;
use crate::domain::Step;
use crate::message::Result;
use crate::model::{LARGEST_LOGIT, Model};

/// A graph's nodes, and which of them are a model's answers. Both have a column for each class.
pub(super) struct Scoring {
    pub nodes: Vec<Node>,
    /// They have no value in a row that is not scored.
    pub probabilities: usize,
    /// The first class whose margin is not negative is predicted.
    pub margins: usize,
}

impl Scoring {
    pub fn new(model: &Model) -> Result<Self> {
        let graph = Graph::default();
        let scores = scores(model, &Terms::new(&graph, &model.encoder.encoding)?);
        let (probabilities, margins) = if scores.width == 1 {
            let z = scores.within(LARGEST_LOGIT);
            let cut = model.link().score(model.threshold());
            (curves::inverse_link(model.link(), z), (cut - z).beside(z - cut))
        } else {
            let margins = curves::less_largest(scores);
            (curves::softmax(margins), margins)
        };
        Ok(Self { probabilities: probabilities.node, margins: margins.node, nodes: graph.into_nodes() })
    }

    /// For each node, how many times the `results` and the nodes that lead to them use it.
    pub fn uses(&self, results: &[usize]) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        results.iter().for_each(|&result| uses[result] += 1);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if uses[index] > 0 {
                node.operands.iter().for_each(|&operand| uses[operand] += 1);
            }
        }
        uses
    }
}

/// The members' mean scores, with the offset.
fn scores<'g>(model: &Model, terms: &Terms<'g>) -> Matrix<'g> {
    let inputs = terms.dense.map(|dense| through_steps(model, dense));
    let members = model.estimate.parameters.chunks_exact(model.shape.parameters());
    let members = members.map(|own| through_layers(model, own, first_logits(model, own, inputs, terms)));
    let mut parts: Vec<Matrix> = match model.members() {
        1 => members.collect(),
        count => members.map(|scores| scores * (count as f64).recip()).collect(),
    };
    parts.extend(terms.offset.map(|offset| offset.within(LARGEST_LOGIT)));
    parts.push(terms.screen);
    terms.screen.graph.sum(&parts)
}

/// The wide units' outputs and then the narrow ones', or the dense terms if there are no steps.
fn through_steps<'g>(model: &Model, dense: Matrix<'g>) -> Matrix<'g> {
    let steps = &model.estimate.steps;
    if steps.is_empty() {
        return dense;
    }
    let column = |step: &Step| steps.position(step.input);
    curves::steps(steps.iter(), dense.pick(steps.iter().filter_map(column)))
}

fn first_logits<'g>(model: &Model, parameters: &[f64], inputs: Option<Matrix<'g>>, terms: &Terms<'g>) -> Matrix<'g> {
    let (encoding, first, graph) = (&model.encoder.encoding, &model.shape.layers[0], terms.screen.graph);
    let (weights, biases) = (&parameters[first.weights()], parameters[first.biases()].to_vec());
    let rows = encoding.dense_terms().chain(encoding.width()..first.inputs);
    let of_inputs = rows.flat_map(|row| &weights[row * first.units..][..first.units]).copied().collect();
    let mut parts = vec![match inputs {
        Some(inputs) => inputs.affine(of_inputs, biases),
        None => graph.constant(biases),
    }];
    parts.extend(terms.indicators.iter().map(|indicators| indicators.times(weights, first.units)));
    graph.sum(&parts)
}

/// From the first layer's logits to the last one's.
fn through_layers<'g>(model: &Model, parameters: &[f64], logits: Matrix<'g>) -> Matrix<'g> {
    let layers = &model.shape.layers;
    layers.iter().zip(&layers[1..]).fold(logits, |logits, (lower, layer)| {
        let (weights, biases) = (parameters[layer.weights()].to_vec(), parameters[layer.biases()].to_vec());
        curves::activate(lower.activation, logits).affine(weights, biases)
    })
}
