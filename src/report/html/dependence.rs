//! Figures of which columns matter, and how.

use super::axis::Axis;
use super::canvas::{BLUE, Colour};
use super::chart::{Chart, Mark};
use super::page::Figure;
use crate::explain::{Effect, Importance, Sweep};

const MOST_COLUMNS: usize = 15;

/// How effect curves are found, for their captions.
pub(super) const AVERAGED: &str =
    "The mean probability over a sample of rows, when one column is set to each value and the others stay as they are.";

/// One model's probability of one class, along a column.
pub(super) struct Curve<'a> {
    pub name: Option<&'a str>,
    pub probabilities: &'a [f64],
    /// The interval at each point, or none.
    pub band: &'a [[f64; 2]],
    pub colour: Colour,
    pub is_dashed: bool,
}

pub(super) fn importance(columns: &[Importance], model: &str) -> Option<Figure> {
    if columns.len() < 2 {
        return None;
    }
    let columns = &columns[..columns.len().min(MOST_COLUMNS)];
    let bar = |(index, column): (usize, &Importance)| {
        (Mark::Tile([[0.0, index as f64 - 0.3], [column.change, index as f64 + 0.3]]), BLUE)
    };
    let chart = Chart::new(
        Axis::between("mean change in probability", [0.0, 1.05 * columns[0].change]),
        Axis::names("", columns.iter().map(|column| &column.name)),
    );
    let reading = format!(
        "How far the probabilities of {model} move when a column is shuffled. Columns that say the same thing share the credit."
    );
    Some(Figure::new("Which columns matter", reading, [chart.with_all(columns.iter().enumerate().map(bar))]))
}

/// "probability of 1" would read as a certainty.
pub(super) fn probability_of(class: &str) -> String {
    format!("probability of {}{class}", if class.parse::<f64>().is_ok() { "class " } else { "" })
}

/// One scale for all the effects, so that they can be compared. A rare class's would lie flat on a scale up to 1.
pub(super) fn probability_axis<'a>(label: &str, effects: impl IntoIterator<Item = &'a Effect> + Clone) -> Axis {
    let classes = effects.clone().into_iter().flat_map(|effect| &effect.probabilities);
    let drawn = classes.flat_map(|classes| &classes[usize::from(classes.len() == 2)..]).flatten();
    let bands = effects.into_iter().flat_map(|effect| effect.bands.iter().skip(usize::from(effect.bands.len() == 2)));
    let top = drawn.chain(bands.flatten().flatten()).fold(1e-6, |top: f64, &probability| top.max(probability));
    if top < 0.7 { Axis::between(label, [-0.03 * top, 1.1 * top]) } else { Axis::proportion(label) }
}

/// Lines along a numeric column, or dots beside the levels of a category.
pub(super) fn effect_chart(effect: &Effect, probability: Axis, curves: &[Curve]) -> Chart {
    let chart = match &effect.sweep {
        Sweep::Numbers(_) => Chart::new(Axis::linear(&effect.name), probability),
        Sweep::Levels { levels, are_all } => {
            let which = if *are_all { "" } else { " (commonest levels)" };
            Chart::new(probability, Axis::names("", levels)).titled(format!("{}{which}", effect.name))
        }
    };
    curves.iter().enumerate().fold(chart, |chart, (index, curve)| {
        let (band, mark) = match &effect.sweep {
            Sweep::Numbers(grid) => {
                let points = grid.iter().zip(curve.probabilities).map(|(&x, &p)| [x, p]).collect();
                let line = if curve.is_dashed { Mark::Dashes(points) } else { Mark::Line(points) };
                (Mark::band(grid.iter().copied(), curve.band), line)
            }
            Sweep::Levels { .. } => {
                let shift = 0.6 * ((index as f64 + 0.5) / curves.len() as f64 - 0.5);
                let dots = curve.probabilities.iter().enumerate().map(|(level, &p)| [p, level as f64 + shift]);
                let bars =
                    curve.band.iter().enumerate().map(|(level, limits)| limits.map(|p| [p, level as f64 + shift]));
                (Mark::Strokes(bars.collect(), 1.25), Mark::Dots(dots.collect()))
            }
        };
        let chart = chart.with(band, curve.colour);
        match curve.name {
            Some(name) => chart.named(name, mark, curve.colour),
            None => chart.with(mark, curve.colour),
        }
    })
}
