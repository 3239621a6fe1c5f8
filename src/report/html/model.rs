//! The page of a fitted model.

use super::axis::Axis;
use super::canvas::{BLUE, GREY, PALETTE};
use super::chart::{Chart, Mark};
use super::dependence::{AVERAGED, Curve, effect_chart, importance, probability_axis, probability_of};
use super::page::{Figure, Page};
use super::{diagnostics, regions, training, wiring};
use crate::classifier::PathPoint;
use crate::explain::{Dependence, Effect, Importance, StandardDeviations, SteppedRatio, Weight};
use crate::inference::{Analysis, LogOddsBin};
use crate::message::text::named;
use crate::message::{Result, require};
use crate::model::Model;
use crate::report::Details;
use crate::report::figures::setting;
use crate::table::Table;

const MOST_EFFECTS: usize = 4;
const MOST_RATIOS: usize = 20;

/// # Reports
impl Model {
    /// A self-contained HTML page: the [`summary`](Self::summary), any `details`, and the plots that apply.
    ///
    /// `table` should be the one that the model was fitted to. `path` is drawn if it is not empty, and comes from
    /// [`Classifier::path`](crate::Classifier::path) with the model's settings.
    ///
    /// ```
    /// use logitnet::{Classifier, Details, Table};
    ///
    /// let table = Table::read("examples/data/penguins.csv")?;
    /// let model = Classifier::new().fit(&table, "sex")?;
    /// let page = model.report(&table, &Details::default(), &[])?;
    /// assert!(page.contains("Odds ratios"));
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    pub fn report(&self, table: &Table, details: &Details, path: &[PathPoint]) -> Result<String> {
        let is_alike = |other: &Model| {
            (other.centres.len(), other.classes(), other.hidden())
                == (self.centres.len(), self.classes(), self.hidden())
        };
        require(
            path.iter().all(|point| is_alike(&point.model)),
            "the path has other terms or classes than the model",
            "find it with the model's own settings and table",
        )?;
        let analysis = self.analyse(table)?;
        let (sample, spreads) = (analysis.sample(), analysis.spreads()?);
        let dependence = Dependence::new(&[self], &sample, &spreads, MOST_EFFECTS)?;
        let curve = analysis.fitted_curve(&sample)?;
        let curve_is_effect = curve.as_ref().is_some_and(|curve| curve.column.is_some());
        let figures = [
            curve.map(|curve| diagnostics::curve(self, curve, sample.is_whole)),
            odds_ratios(self, &spreads),
            wiring::figure(self, &spreads),
            training::learning(self.fit()),
            training::path(self, path, &spreads),
            self.fit().tuning.as_ref().map(training::tuning),
            importance(&dependence.importance, "the model"),
            dependence
                .regions
                .as_ref()
                .map(|map| Figure::new("Decision regions", regions::READING, regions::charts(map, self.classes()))),
            (!curve_is_effect).then(|| effects(self.classes(), &dependence.effects)),
            Some(diagnostics::linearity(&log_odds(&analysis, details, &dependence.importance))),
            analysis.notable_residuals().ok().map(|residuals| diagnostics::residuals(&residuals)),
        ];
        let mut blocks = self.summary().sheet().0.into_iter();
        let page = Page::new(self.finding(&dependence.importance)).blocks(blocks.next()).notes(&self.fit().notices);
        Ok(page.figures(figures).heading("In numbers").blocks(blocks.chain(details.sheet().0)).finish())
    }

    fn finding(&self, importance: &[Importance]) -> String {
        let [first, _, ..] = importance else {
            return self.summary().reading().unwrap_or_else(|| self.summary().title());
        };
        let leading = importance.iter().take((importance.len() - 1).min(3));
        let names = leading.filter(|column| column.change > first.change / 2.0).map(|column| &column.name);
        format!("The model's predictions of `{}` depend most on {}.", self.target(), named(names))
    }
}

/// The term's name, after its class's if there are more than two.
pub(super) fn weight_name(model: &Model, Weight { term, unit }: Weight) -> String {
    let name = model.encoder.encoding.names_of(&[term]).concat();
    if model.classes().len() > 2 { format!("{}: {name}", model.classes()[unit]) } else { name }
}

fn odds_ratios(model: &Model, spreads: &StandardDeviations) -> Option<Figure> {
    let all = Some(spreads.odds_ratios(model)).filter(|all| !all.is_empty())?;
    let shown = &all[..all.len().min(MOST_RATIOS)];
    let name = |row: &SteppedRatio| {
        let step = if row.step == 1.0 { String::new() } else { format!(" +{}", setting(row.step)) };
        weight_name(model, row.weight) + &step
    };
    let rows = || shown.iter().zip(0..).map(|(row, at)| (row.odds, f64::from(at)));
    let bars = rows().filter_map(|(odds, y)| Some(odds.interval?.map(|limit| [limit, y])));
    let chart = Chart::new(Axis::log("odds ratio"), Axis::names("", shown.iter().map(name)))
        .with(Mark::vertical(1.0), GREY)
        .with(Mark::Strokes(bars.collect(), 1.75), BLUE)
        .with(Mark::Dots(rows().map(|(odds, y)| [odds.ratio, y]).collect()), BLUE);

    let whose = match model.classes() {
        [_, positive] => format!("`{positive}`"),
        _ => format!("a class against `{}`", model.reference_class()),
    };
    let mut reading = format!(
        "What the odds of {whose} are multiplied by for a level against its reference, for one more unit, or for the \
         step shown."
    );
    if let Some(uncertainty) = &model.estimate.uncertainty {
        reading += &format!(" Bars are {}% intervals.", setting(100.0 * uncertainty.level));
    }
    if all.len() > shown.len() {
        reading += &format!(" Only the {MOST_RATIOS} strongest are drawn.");
    }
    Some(Figure::new("Odds ratios", reading, [chart]))
}

fn effects(classes: &[String], effects: &[Effect]) -> Figure {
    let label = if let [_, positive] = classes { probability_of(positive) } else { "probability".to_owned() };
    let chart = |effect: &Effect| {
        let mut moved = effect.moved_classes(PALETTE.len());
        moved.sort_unstable();
        let curve = |(class, colour): (usize, _)| Curve {
            name: (classes.len() > 2).then_some(classes[class].as_str()),
            probabilities: &effect.probabilities[0][class],
            colour,
            is_dashed: false,
        };
        let curves: Vec<Curve> = moved.into_iter().zip(PALETTE).map(curve).collect();
        effect_chart(effect, probability_axis(&label, effects), &curves)
    };
    let which =
        if classes.len() > PALETTE.len() { " Each chart has the classes that its column moves most." } else { "" };
    Figure::new("Effect curves", format!("{AVERAGED}{which}"), effects.iter().map(chart))
}

/// The columns that were asked for, or else the two most important that have enough values to bend.
fn log_odds(analysis: &Analysis, details: &Details, importance: &[Importance]) -> Vec<(String, Vec<LogOddsBin>)> {
    if !details.linearity.is_empty() {
        return details.linearity.iter().take(12).cloned().collect();
    }
    let binned =
        importance.iter().filter_map(|column| Some((column.name.clone(), analysis.linearity(&column.name).ok()?)));
    binned.filter(|(_, bins)| bins.len() > 2).take(2).collect()
}
