//! The page of an evaluation.

use super::axis::Axis;
use super::canvas::{BLUE, Colour, GREY, INK, ORANGE, PAPER, Side, tint};
use super::chart::{Chart, Mark};
use super::page::{Figure, Page};
use crate::domain::largest;
use crate::metrics::{BinaryMetrics, CalibrationBin, ClassMetrics, Evaluation};
use crate::report::figures::{count, metric, setting};

pub(super) const CALIBRATED: &str =
    "On the diagonal, probabilities mean what they say. Above it the model says too little, and below it too much.";

const MOST_CLASSES: usize = 40;
/// What a row of the confusion matrix has room to write.
const MOST_COUNTS: usize = 12;
const MOST_DIGITS: usize = 40;

impl Evaluation {
    /// A self-contained HTML page: the metrics and the confusion matrix, and for two classes the ROC,
    /// precision–recall, calibration and cost curves.
    pub fn report(&self) -> String {
        let binary = self.binary.as_ref();
        let figures = [
            binary.map(calibration),
            binary.and_then(roc),
            binary.and_then(precision_recall),
            binary.map(cost),
            self.confusion_figure(),
            binary.is_none().then(|| self.class_figure()),
        ];
        let page = Page::new(self.finding()).blocks(self.probability_sheet().0).notes(&self.caveats);
        page.figures(figures).heading("Predicted classes").blocks(self.decision_sheet().0).finish()
    }

    fn confusion_figure(&self) -> Option<Figure> {
        let classes = &self.classes;
        if classes.len() > MOST_CLASSES {
            return None;
        }
        let mut marks = Vec::new();
        for ((counts, class), y) in self.confusion.iter().zip(&self.by_class).zip(0..) {
            for (&rows, x) in counts.iter().zip(0..) {
                let [x, y] = [x, y].map(f64::from);
                let depth = (rows / class.rows).max(0.0).sqrt();
                marks.push((Mark::Tile([[x - 0.5, y - 0.5], [x + 0.5, y + 0.5]]), tint(BLUE, depth)));
                if classes.len() <= MOST_COUNTS && classes.len() * count(class.rows).len() <= MOST_DIGITS {
                    marks.push((Mark::Label([x, y], Side::Centre, count(rows)), if depth > 0.7 { PAPER } else { INK }));
                }
            }
        }
        let chart = Chart::new(Axis::names("predicted class", classes), Axis::names("true class", classes));
        let chart = chart.with_height(1.0);
        let reading = "Right answers lie on the diagonal. A deeper colour is a larger share of the true class's rows.";
        Some(Figure::new("Confusion matrix", reading, [chart.with_all(marks)]))
    }

    fn class_figure(&self) -> Figure {
        let weakness: Vec<f64> = self.by_class.iter().map(|class| class.f1.map_or(-1.0, |f1| 1.0 - f1)).collect();
        let shown = largest(&weakness, MOST_CLASSES);
        let dots = |of: fn(&ClassMetrics) -> Option<f64>, shift: f64| {
            let dot = |(index, &class): (usize, &usize)| Some([of(&self.by_class[class])?, index as f64 + shift]);
            Mark::Dots(shown.iter().enumerate().filter_map(dot).collect())
        };
        let names = shown.iter().map(|&index| &self.classes[index]);
        let chart = Chart::new(Axis::proportion("share of rows"), Axis::names("", names))
            .named("recall", dots(|class| class.recall, -0.12), BLUE)
            .named("precision", dots(|class| class.precision, 0.12), ORANGE);
        let reading = "Recall is the share of a class that was found, and precision the share of its predictions that \
                       were right. The weakest classes come first.";
        Figure::new("Precision and recall by class", reading, [chart])
    }
}

fn diagonal() -> Mark {
    Mark::Dashes(vec![[0.0, 0.0], [1.0, 1.0]])
}

fn roc(binary: &BinaryMetrics) -> Option<Figure> {
    let chart = Chart::new(Axis::proportion("false positive rate"), Axis::proportion("true positive rate (recall)"))
        .named("guessing", diagonal(), GREY)
        .with(Mark::Line(binary.roc()), BLUE)
        .named("the model's threshold", Mark::Dots(vec![[1.0 - binary.specificity?, binary.recall?]]), ORANGE);
    let reading = format!(
        "Each threshold is a point, and nearer the top left is better. The area under the curve is {}.",
        metric(binary.roc_auc?)
    );
    Some(Figure::new("ROC curve", reading, [chart]))
}

fn precision_recall(binary: &BinaryMetrics) -> Option<Figure> {
    let chosen = binary.recall.zip(binary.precision).map(<[f64; 2]>::from);
    let chart = Chart::new(Axis::proportion("recall"), Axis::proportion("precision"))
        .named("guessing", Mark::horizontal(binary.mean_observed), GREY)
        .with(Mark::Line(binary.precision_recall()), BLUE)
        .named("the model's threshold", Mark::Dots(Vec::from_iter(chosen)), ORANGE);
    let reading = format!(
        "The share of positive predictions that are right, as more of the positive rows are found. The average precision is {}.",
        metric(binary.average_precision?)
    );
    Some(Figure::new("Precision and recall", reading, [chart]))
}

fn calibration(binary: &BinaryMetrics) -> Figure {
    let chart = calibration_chart(&[("rows, by decile".to_owned(), &binary.calibration, BLUE)]);
    Figure::new("Calibration", CALIBRATED, [chart])
}

/// Each curve has a name and a colour.
pub(super) fn calibration_chart(curves: &[(String, &[CalibrationBin], Colour)]) -> Chart {
    let bins = curves.iter().flat_map(|(_, bins, _)| *bins);
    let top = bins.fold(0.0, |top: f64, bin| top.max(bin.predicted).max(bin.observed));
    let chart = Chart::new(Axis::linear("mean predicted probability"), Axis::linear("observed share"));
    let chart = chart.named("perfect calibration", Mark::Dashes(vec![[0.0; 2], [top; 2]]), GREY);
    curves.iter().fold(chart, |chart, (name, bins, colour)| {
        let points: Vec<_> = bins.iter().map(|bin| [bin.predicted, bin.observed]).collect();
        chart.with(Mark::Line(points.clone()), *colour).named(name, Mark::Dots(points), *colour)
    })
}

fn cost(binary: &BinaryMetrics) -> Figure {
    let chart = Chart::new(Axis::proportion("threshold"), Axis::linear("mean cost of a row"))
        .with(Mark::Line(binary.cost_curve()), BLUE)
        .named("the model's threshold", Mark::vertical(binary.threshold), ORANGE);
    let [false_positive, false_negative] = binary.mistake_costs().map(setting);
    let source = if binary.costs.is_some() { "" } else { ", as the model's threshold implies" };
    let reading = format!(
        "A false positive costs {false_positive} and a false negative {false_negative}{source}. With calibrated \
         probabilities, the curve is lowest near the model's threshold."
    );
    Figure::new("Cost against threshold", reading, [chart])
}
