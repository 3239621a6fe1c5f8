//! Figures of a two-class model beside its rows.

use std::f64::consts::GOLDEN_RATIO;

use super::axis::Axis;
use super::canvas::{BLUE, GREY, INK, ORANGE, Side};
use super::chart::{Chart, Mark};
use super::dependence::probability_of;
use super::page::Figure;
use crate::explain::FittedCurve;
use crate::inference::{LogOddsBin, Residual};
use crate::model::Model;

/// The most influential rows, which get their numbers written beside them.
const NAMED_ROWS: usize = 3;
/// The height of the band that a class's rows lie in. Multiples of the golden ratio fill it evenly.
const JITTER: f64 = 0.07;

pub(super) fn curve(model: &Model, curve: &FittedCurve) -> Figure {
    // Rows of one class would otherwise hide each other on a single line.
    let scattered = curve.rows.iter().enumerate().map(|(index, &[x, soft_label])| {
        let jitter = JITTER * ((index as f64 * GOLDEN_RATIO).fract() - 0.5);
        [x, if soft_label.fract() == 0.0 { soft_label + jitter } else { soft_label }]
    });
    let chart = Chart::new(
        Axis::linear(curve.column.as_deref().unwrap_or("the output neuron's score")),
        Axis::between(probability_of(&model.classes()[1]), [-0.06, 1.06]),
    )
    .named(if curve.is_whole { "rows" } else { "a sample of rows" }, Mark::Cloud(scattered.collect()), GREY)
    .named("threshold", Mark::horizontal(model.threshold()), GREY)
    .named("interval", Mark::band(curve.line.iter().map(|&[x, _]| x), &curve.band), BLUE)
    .named("fitted", Mark::Line(curve.line.clone()), BLUE)
    .named("observed, by decile", Mark::Dots(curve.bins.iter().map(|bin| [bin.mean, bin.share]).collect()), ORANGE);
    let expected = if model.fit().balanced {
        "The classes were weighted equally, so the curve overstates the rarer one."
    } else {
        "Where the model fits, the observed shares lie near the curve."
    };
    Figure::new("The fitted curve", format!("Positive rows lie at 1 and negative rows at 0. {expected}"), [chart])
}

pub(super) fn linearity(columns: &[(String, Vec<LogOddsBin>)]) -> Figure {
    let chart = |(column, bins): &(String, Vec<LogOddsBin>)| {
        Chart::new(Axis::linear(column), Axis::linear("log-odds"))
            .named("fitted", Mark::Line(bins.iter().map(|bin| [bin.mean, bin.fitted]).collect()), BLUE)
            .with(Mark::errors(bins.iter().map(|bin| ([bin.mean, bin.observed], 2.0 * bin.std_error))), ORANGE)
            .named("observed ± 2 s.e.", Mark::Dots(bins.iter().map(|bin| [bin.mean, bin.observed]).collect()), ORANGE)
    };
    let reading = "Rows are grouped by decile of a column. A run of dots that bends away from the line suggests a spline \
                   of that column, or hidden layers.";
    Figure::new("Observed against fitted log-odds", reading, columns.iter().map(chart))
}

/// `residuals` run from the most influential down.
pub(super) fn residuals(residuals: &[Residual]) -> Figure {
    let fit = Chart::new(Axis::linear("fitted probability"), Axis::linear("deviance residual"))
        .with(Mark::horizontal(0.0), GREY)
        .with(Mark::Cloud(residuals.iter().map(|row| [row.fitted, row.deviance]).collect()), BLUE);

    let points: Vec<_> = residuals.iter().map(|row| [row.leverage, row.cooks_distance.unwrap_or(f64::NAN)]).collect();
    let [widest, highest] = [0, 1].map(|index| points.iter().fold(0.0, |most, point| point[index].max(most)));
    let mut ceiling = f64::INFINITY;
    let label = |(&[x, y], residual): (&[f64; 2], &Residual)| {
        // Rows that are nearly level have their labels one under another.
        ceiling = y.min(ceiling - 0.06 * highest);
        let side = if x > 0.7 * widest { Side::Left } else { Side::Right };
        (Mark::Label([x, ceiling], side, format!("row {}", residual.row + 1)), INK)
    };
    let (named, others) = points.split_at(NAMED_ROWS.min(points.len()));
    let influence = Chart::new(Axis::linear("leverage"), Axis::linear("Cook's distance"))
        .with(Mark::Cloud(others.to_vec()), BLUE)
        .with(Mark::Dots(named.to_vec()), ORANGE)
        .with_all(named.iter().zip(residuals).map(label));
    let reading = "A residual beyond about ±3 is a row that the model did not expect. Leaving out a row with a large \
                   Cook's distance would move the coefficients most. Of a long table, a sample and the extremes are drawn.";
    Figure::new("Residuals and influence", reading, [fit, influence])
}
