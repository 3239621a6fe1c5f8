//! A drawing of a network's neurons and weights.

use super::axis::Axis;
use super::canvas::{BLUE, INK, ORANGE, Side, fitted, tint};
use super::chart::{Chart, Mark};
use super::page::Figure;
use crate::explain::{StandardDeviations, Wiring};
use crate::model::Model;

const MOST_UNITS: usize = 12;
const MOST_HIDDEN_LAYERS: usize = 4;
/// Where the inputs and the outputs stand, with room beyond for their names.
const ENDS: [f64; 2] = [0.31, 0.82];

pub(super) fn figure(model: &Model, spreads: &StandardDeviations) -> Option<Figure> {
    if !(1..=MOST_HIDDEN_LAYERS).contains(&model.hidden().len()) {
        return None;
    }
    let Wiring { units, weights } = spreads.wiring(model, MOST_UNITS);
    let last = weights.len();
    let place = |depth: usize, at: usize| {
        [
            ENDS[0] + (ENDS[1] - ENDS[0]) * depth as f64 / last as f64,
            1.0 - (at as f64 + 0.5) / units[depth].len() as f64,
        ]
    };

    let mut wires = Vec::new();
    for (depth, layer) in weights.iter().enumerate() {
        for (from, leaving) in layer.iter().enumerate() {
            wires.extend(
                leaving.iter().enumerate().map(|(to, &weight)| ([place(depth, from), place(depth + 1, to)], weight)),
            );
        }
    }
    wires.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let wire = |(ends, weight): (_, f64)| {
        let colour = tint(if weight > 0.0 { BLUE } else { ORANGE }, 0.15 + 0.85 * weight.abs());
        (Mark::Strokes(vec![ends], 0.4 + 2.6 * weight.abs()), colour)
    };

    let neurons = (0..=last).flat_map(|depth| (0..units[depth].len()).map(move |at| place(depth, at)));
    let inputs = model.encoder.encoding.names_of(&units[0]);
    let inputs = inputs.iter().enumerate().map(|(at, name)| Mark::Label(place(0, at), Side::Left, fitted(name, 130.0)));
    let classes = model.classes().iter().skip(usize::from(model.classes().len() == 2)).take(MOST_UNITS);
    let outputs = classes.enumerate().map(|(at, name)| Mark::Label(place(last, at), Side::Right, fitted(name, 80.0)));
    let chart = Chart::new(Axis::blank(), Axis::blank())
        .with_height(1.1)
        .with_all(wires.into_iter().map(wire))
        .with(Mark::Dots(neurons.collect()), INK)
        .with_all(inputs.chain(outputs).map(|label| (label, INK)));

    let mut reading =
        "Inputs are on the left. Blue weights are positive and orange ones negative; a thicker line is a \
                       larger weight within its layer, with inputs standardised."
            .to_owned();
    if model.shape.layers.iter().any(|layer| layer.inputs.max(layer.units) > MOST_UNITS) {
        reading += &format!(" Only the {MOST_UNITS} strongest units of a layer are drawn.");
    }
    Some(Figure::new("The network", reading, [chart]))
}
