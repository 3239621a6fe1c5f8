//! A drawing of a network's neurons and weights.

use super::axis::Axis;
use super::canvas::{BLUE, INK, ORANGE, Side, fitted, tint};
use super::chart::{Chart, Mark};
use super::page::Figure;
use crate::explain::Wiring;
use crate::model::Model;

/// Where the inputs and the outputs stand, with room beyond for their names.
const ENDS: [f64; 2] = [0.31, 0.82];

pub(super) fn figure(model: &Model, Wiring { units, weights }: &Wiring) -> Figure {
    let last = weights.len();
    let point = |depth: usize, index: usize| {
        [
            ENDS[0] + (ENDS[1] - ENDS[0]) * depth as f64 / last as f64,
            1.0 - (index as f64 + 0.5) / units[depth].len() as f64,
        ]
    };

    let mut wires = Vec::new();
    for (depth, layer) in weights.iter().enumerate() {
        for (from, leaving) in layer.iter().enumerate() {
            wires.extend(
                leaving.iter().enumerate().map(|(to, &weight)| ([point(depth, from), point(depth + 1, to)], weight)),
            );
        }
    }
    wires.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let wire = |(ends, weight): (_, f64)| {
        let colour = tint(if weight > 0.0 { BLUE } else { ORANGE }, 0.15 + 0.85 * weight.abs());
        (Mark::Strokes(vec![ends], 0.4 + 2.6 * weight.abs()), colour)
    };

    let neurons = (0..=last).flat_map(|depth| (0..units[depth].len()).map(move |index| point(depth, index)));
    let inputs = model.encoder.encoding.names_of(&units[0]);
    let inputs =
        inputs.iter().enumerate().map(|(index, name)| Mark::Label(point(0, index), Side::Left, fitted(name, 130.0)));
    let classes = model.classes().iter().skip(usize::from(model.classes().len() == 2)).take(units[last].len());
    let outputs =
        classes.enumerate().map(|(index, name)| Mark::Label(point(last, index), Side::Right, fitted(name, 80.0)));
    let chart = Chart::new(Axis::blank(), Axis::blank())
        .with_height(1.1)
        .with_all(wires.into_iter().map(wire))
        .with(Mark::Dots(neurons.collect()), INK)
        .with_all(inputs.chain(outputs).map(|label| (label, INK)));

    let mut reading =
        "Inputs are on the left. Blue weights are positive and orange ones negative; a thicker line is a \
                       larger weight within its layer, with inputs standardised."
            .to_owned();
    let most = units.iter().map(Vec::len).fold(0, usize::max);
    if model.shape.layers.iter().any(|layer| layer.inputs.max(layer.units) > most) {
        reading += &format!(" Only the {most} strongest units of a layer are drawn.");
    }
    if model.members() > 1 {
        reading += &format!(" This is one of {} members, whose logits are averaged.", model.members());
    }
    if model.steps() > 0 {
        reading += " A numeric input comes through its steps, and the weights are those of the widest.";
    }
    Figure::new("The network", reading, [chart])
}
