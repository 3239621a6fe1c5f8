//! The page of a comparison.

use super::axis::Axis;
use super::canvas::{BLUE, Colour, GREY, INK, ORANGE, PALETTE};
use super::chart::{Chart, Mark};
use super::dependence::{AVERAGED, Curve, effect_chart, importance, probability_axis, probability_of};
use super::evaluation::{CALIBRATED, calibration_chart};
use super::page::{Figure, Page};
use super::regions;
use crate::compare::{Candidate, Drawing, Rung, Score, Verdict};
use crate::explain::{Effect, HeldAt, Interaction};
use crate::message::Result;
use crate::report::Wording;
use crate::report::figures::setting;
use crate::report::sheet::Sheet;

/// A baseline that is this many times as far behind as any other model would squeeze them into a few pixels.
const DISTANT: f64 = 5.0;

impl Verdict {
    pub(in crate::report) fn page(&self, drawing: Result<Drawing>, sheet: Sheet, word: Wording) -> String {
        let (drawing, failure) = match drawing {
            Ok(drawing) => (drawing, None),
            Err(error) => {
                let failure = format!("the models could not be drawn: {}", error.reworded(word).message());
                (Drawing::default(), Some(failure))
            }
        };
        let last = drawing.scores.last();
        let columns =
            last.and_then(|last| importance(&drawing.dependence.importance, &format!("`{}`", last.candidate)));
        let has_no_curve = |effect: &&Effect| drawing.curves.iter().all(|curve| curve.name != effect.name);
        let effects: Vec<&Effect> = drawing.dependence.effects.iter().filter(has_no_curve).collect();
        let figures = [
            Some(self.ranking()),
            Some(self.calibration()),
            Some(self.effects("The curves that were found", &Vec::from_iter(&drawing.curves), &drawing.scores)),
            Some(self.products(&drawing)),
            columns,
            self.regions(&drawing),
            Some(self.effects("Effect curves", &effects, &drawing.scores)),
        ];
        let notices = self.notices.iter().map(|notice| notice.reworded(word));
        let page = Page::new(self.answer()).blocks(sheet.0);
        page.notes(notices).notes(&self.caveats).notes(failure).figures(figures).finish()
    }

    fn ranking(&self) -> Figure {
        let mut scores: Vec<&Score> = self.scores.iter().collect();
        scores.sort_by(|a, b| a.log_loss.total_cmp(&b.log_loss));
        let is_distant = matches!(scores[..], [_, .., next, last]
            if last.candidate == Candidate::Baseline && last.behind_best > DISTANT * (next.behind_best + next.behind_best_std_error));
        if is_distant {
            scores.pop();
        }

        let rows = || scores.iter().zip(0..).map(|(&score, index)| (score, f64::from(index)));
        let bar = |(score, y): (&Score, f64)| {
            [-1.0, 1.0].map(|side| [score.log_loss + side * score.behind_best_std_error, y])
        };
        let dot = |(score, y): (&Score, f64)| [score.log_loss, y];
        let chosen = rows().filter(|&(score, _)| score == self.recommended());
        let names = scores.iter().map(|score| score.candidate.to_string());
        let chart = Chart::new(Axis::linear("held-out log loss"), Axis::names("model", names))
            .named("best", Mark::vertical(self.best().log_loss), GREY)
            .with(Mark::Strokes(rows().map(bar).collect(), 1.75), INK)
            .with(Mark::Dots(rows().map(dot).collect()), INK)
            .named("recommended", Mark::Dots(chosen.map(dot).collect()), ORANGE);
        let mut reading = "Lower is better. A bar is one standard error of the difference from the best, which is \
                           the dashed line."
            .to_owned();
        if is_distant {
            reading += " The baseline is too far behind to draw.";
        }
        Figure::new("The ranking", reading, [chart])
    }

    fn calibration(&self) -> Figure {
        let scores = [Rung::Neuron, Rung::Terms, Rung::Hidden].into_iter().filter_map(|rung| self.leading(rung));
        let curves: Vec<_> =
            scores.map(|score| (self.described(score), &score.calibration[..], colour(score))).collect();
        let of = match self.dataset.classes.names() {
            [_, positive] => format!("the probability of `{positive}`"),
            _ => "the probability of the class that was predicted".to_owned(),
        };
        let reading = format!("Rows that the models did not train on, by decile of {of}. {CALIBRATED}");
        Figure::new("Held-out calibration", reading, (!curves.is_empty()).then(|| calibration_chart(&curves)))
    }

    fn regions(&self, drawing: &Drawing) -> Option<Figure> {
        let map = drawing.dependence.regions.as_ref()?;
        let charts = regions::charts(map, self.dataset.classes.names()).into_iter().zip(&drawing.scores);
        let charts = charts.map(|(chart, score)| chart.titled(self.described(score)));
        Some(Figure::new("Decision regions", regions::READING, charts))
    }

    /// A chart for each column, with a line for each model.
    fn effects(&self, title: &str, effects: &[&Effect], scores: &[Score]) -> Figure {
        let names: Vec<String> = scores.iter().map(|score| self.described(score)).collect();
        let chart = |effect: &&Effect| {
            let class = effect.moved_classes(1)[0];
            let curve = |(model, score): (usize, &Score)| Curve {
                band: &[],
                name: Some(&names[model]),
                probabilities: &effect.probabilities[model][class],
                colour: colour(score),
                is_dashed: score.rung == Rung::Neuron,
            };
            effect_chart(effect, self.axis(class, effects), &scores.iter().enumerate().map(curve).collect::<Vec<_>>())
        };
        let gap = if names.len() > 1 { " Where the lines part, the models have learned different things." } else { "" };
        Figure::new(title, format!("{AVERAGED}{gap}"), effects.iter().map(chart))
    }

    /// For each product, a chart of the model with the found terms and one of the network, or else of the plain neuron.
    fn products(&self, Drawing { scores, products, .. }: &Drawing) -> Figure {
        let charts = |Interaction { held, effects }: &Interaction| {
            let name = |(at, _): &(HeldAt, Effect)| match at {
                HeldAt::Number(number) => format!("{held} = {}", setting(*number)),
                HeldAt::Level(level) => format!("{held} = {level}"),
            };
            let names: Vec<String> = effects.iter().map(name).collect();
            let effects: Vec<&Effect> = effects.iter().map(|(_, effect)| effect).collect();
            let class = effects[0].moved_classes(1)[0];
            let chart = |model: usize| {
                let curve = |line: usize| Curve {
                    band: &[],
                    name: Some(&names[line]),
                    probabilities: &effects[line].probabilities[model][class],
                    colour: PALETTE[line],
                    is_dashed: false,
                };
                let chart =
                    effect_chart(effects[0], self.axis(class, &effects), &Vec::from_iter((0..names.len()).map(curve)));
                chart.titled(format!("{} × {held}: {}", effects[0].name, scores[model].candidate))
            };
            (scores.len().saturating_sub(2)..scores.len()).map(chart).collect::<Vec<Chart>>()
        };
        let reading = "The mean probability along one column, at a few values of the other. A product lets those lines \
                       differ in shape. Where two charts look alike, their models have learned the same thing.";
        Figure::new("The products that were found", reading, products.iter().flat_map(charts))
    }

    fn axis(&self, class: usize, effects: &[&Effect]) -> Axis {
        probability_axis(&probability_of(&self.dataset.classes.names()[class]), effects.iter().copied())
    }

    fn described(&self, score: &Score) -> String {
        let kind = if score.hidden.len() == 1 { "A hidden layer".to_owned() } else { self.kind(score.rung) };
        if score.candidate == Candidate::Terms { kind } else { format!("{kind} ({})", score.candidate) }
    }
}

fn colour(score: &Score) -> Colour {
    match score.rung {
        Rung::Hidden => BLUE,
        Rung::Terms => ORANGE,
        _ => INK,
    }
}
