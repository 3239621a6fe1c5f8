//! Figures of how the weights were found.

use super::axis::Axis;
use super::canvas::{BLUE, GREY, ORANGE, PALETTE, tint};
use super::chart::{Chart, Mark};
use super::model::weight_name;
use super::page::Figure;
use crate::explain::WeightPath;
use crate::model::{Fit, Model, Tuning};
use crate::train::Epoch;

const C_LABEL: &str = "C (larger is a weaker penalty)";

pub(super) fn path(model: &Model, paths: &[WeightPath]) -> Option<Figure> {
    let line = |path: &WeightPath| Mark::Line(path.points.clone());
    let others = paths.iter().skip(PALETTE.len()).map(|path| (line(path), tint(GREY, 0.4)));
    let mut chart = Chart::new(Axis::log(C_LABEL), Axis::linear("coefficient × standard deviation")).with_all(others);
    for (path, colour) in paths.iter().zip(PALETTE) {
        chart = chart.named(&weight_name(model, path.weight), line(path), colour);
    }
    let chart = chart.named("this model", Mark::vertical(model.fit().penalty.c()?), GREY);
    let reading = "The largest coefficients, as the penalty weakens. Those that leave zero first are the last that the \
                   model would give up.";
    (!paths.is_empty()).then(|| Figure::new("The penalty path", reading, [chart]))
}

pub(super) fn tuning(tuning: &Tuning) -> Figure {
    let points: Vec<_> = tuning.c.iter().zip(&tuning.log_loss).map(|(&c, &loss)| [c, loss]).collect();
    let chart = Chart::new(Axis::log(C_LABEL), Axis::linear("held-out log loss"))
        .named("best", Mark::vertical(tuning.best_c), GREY)
        .named("within one standard error", Mark::vertical(tuning.one_std_error_c), ORANGE)
        .with(Mark::errors(points.iter().copied().zip(tuning.std_error.iter().copied())), BLUE)
        .with(Mark::Line(points), BLUE);
    let reading = "Lower is better, and the bars are one standard error over the folds. To the left the model is too \
                   simple; a rise to the right is overfitting.";
    Figure::new("The cross-validation curve", reading, [chart])
}

pub(super) fn learning(fit: &Fit) -> Option<Figure> {
    let line = |cost: fn(&Epoch) -> Option<f64>| {
        let points: Vec<_> =
            fit.history.iter().zip(1..).filter_map(|(epoch, number)| Some([f64::from(number), cost(epoch)?])).collect();
        if points.len() == 1 { Mark::Dots(points) } else { Mark::Line(points) }
    };
    let chart = Chart::new(Axis::linear("epoch"), Axis::linear("mean cross-entropy"))
        .named("training rows", line(|epoch| Some(epoch.training_cost)), BLUE)
        .named("validation rows", line(|epoch| epoch.validation_cost), ORANGE)
        .named("epoch kept", Mark::vertical(fit.best_epoch? as f64), GREY);
    let reading = "The cost after each epoch. If it still falls at the end, train for longer. If it rises on validation \
                   rows, the network has begun to overfit.";
    Some(Figure::new("Learning curves", reading, [chart]))
}
