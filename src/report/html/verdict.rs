//! The page of a comparison.

use super::axis::Axis;
use super::canvas::{BLUE, GREY, INK, ORANGE};
use super::chart::{Chart, Mark};
use super::dependence::{AVERAGED, Curve, effect_chart, importance, probability_axis, probability_of};
use super::page::{Figure, Page};
use super::regions;
use crate::compare::{Candidate, Contrast, Score, Verdict};
use crate::explain::Effect;
use crate::message::Result;
use crate::report::Wording;

/// A baseline that is this many times as far behind as any other model would squeeze them into a few pixels.
const DISTANT: f64 = 5.0;

impl Verdict {
    pub(in crate::report) fn page(&self, contrast: Result<Contrast>, word: Wording) -> String {
        let (contrast, failure) = match contrast {
            Ok(contrast) => (contrast, None),
            Err(error) => {
                let failure = format!("the models could not be drawn: {}", error.reworded(word).message());
                (Contrast::default(), Some(failure))
            }
        };
        let last = contrast.scores.last();
        let columns =
            last.and_then(|last| importance(&contrast.dependence.importance, &format!("`{}`", last.candidate)));
        let figures = [Some(self.ranking()), columns, self.regions(&contrast), Some(self.effects(&contrast))];
        let notices = self.notices.iter().map(|notice| notice.reworded(word));
        let page = Page::new(self.finding()).blocks(self.sheet(word).0);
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
        let mut reading = "Lower is better. A bar is one standard error of the difference from the best, so a model \
                           whose bar reaches the dashed line is about as good."
            .to_owned();
        if is_distant {
            reading += " The baseline is too far behind to draw.";
        }
        Figure::new("The ranking", reading, [chart])
    }

    fn regions(&self, contrast: &Contrast) -> Option<Figure> {
        let map = contrast.dependence.regions.as_ref()?;
        let charts = regions::charts(map, self.dataset.classes.names()).into_iter().zip(&contrast.scores);
        let charts = charts.map(|(chart, score)| chart.titled(self.described(score)));
        Some(Figure::new("Decision regions", regions::READING, charts))
    }

    fn effects(&self, contrast: &Contrast) -> Figure {
        let names: Vec<String> = contrast.scores.iter().map(|score| self.described(score)).collect();
        let chart = |effect: &Effect| {
            let class = effect.moved_classes(1)[0];
            let curve = |model: usize| {
                let is_linear = contrast.scores[model].hidden.is_empty();
                Curve {
                    band: &[],
                    name: Some(&names[model]),
                    probabilities: &effect.probabilities[model][class],
                    colour: if is_linear { INK } else { BLUE },
                    is_dashed: is_linear,
                }
            };
            let axis =
                probability_axis(&probability_of(&self.dataset.classes.names()[class]), &contrast.dependence.effects);
            effect_chart(effect, axis, &(0..names.len()).map(curve).collect::<Vec<_>>())
        };
        let gap =
            if names.len() > 1 { " Where the two part, the hidden layers have learned something else." } else { "" };
        Figure::new("Effect curves", format!("{AVERAGED}{gap}"), contrast.dependence.effects.iter().map(chart))
    }

    fn described(&self, score: &Score) -> String {
        let kind = match score.hidden[..] {
            [] if self.dataset.classes.len() == 2 => "One neuron",
            [] => "One softmax layer",
            [_] => "A hidden layer",
            _ => "Hidden layers",
        };
        format!("{kind} ({})", score.candidate)
    }
}
