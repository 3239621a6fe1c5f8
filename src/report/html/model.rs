//! The page of a fitted model.

use super::axis::Axis;
use super::canvas::{BLUE, GREY, PALETTE};
use super::chart::{Chart, Mark};
use super::dependence::{AVERAGED, Curve, effect_chart, importance, probability_axis, probability_of};
use super::page::{Figure, Page};
use super::{diagnostics, regions, training, wiring};
use crate::explain::{Effect, Explanation, Importance, SteppedRatio, Weight};
use crate::inference::{ContrastEstimate, OddsRatio, TermTables};
use crate::message::text::named;
use crate::model::Model;
use crate::report::figures::setting;
use crate::report::headline::headline;
use crate::report::ratios::contrast_name;
use crate::report::{Details, Summary};

const MOST_RATIOS: usize = 20;
/// Of the columns whose log-odds were asked for.
const MOST_BINNED_COLUMNS: usize = 12;
/// The columns that the finding may name.
const MOST_NAMED: usize = 3;

pub(in crate::report) fn page(
    summary: Summary,
    tables: &TermTables,
    explanation: &Explanation,
    details: &Details,
) -> String {
    let Summary { model, word } = summary;
    let Explanation { curve, dependence, .. } = explanation;
    let curve_is_effect = curve.as_ref().is_some_and(|curve| curve.column.is_some());
    let log_odds = if details.linearity.is_empty() { &explanation.log_odds } else { &details.linearity };
    let figures = [
        curve.as_ref().map(|curve| diagnostics::curve(model, curve)),
        odds_ratios(model, &tables.contrasts, &explanation.odds_ratios),
        explanation.wiring.as_ref().map(|wiring| wiring::figure(model, wiring)),
        training::learning(model.fit()),
        training::path(model, &explanation.paths),
        model.fit().tuning.as_ref().map(training::tuning),
        importance(&dependence.importance, "the model"),
        dependence
            .regions
            .as_ref()
            .map(|map| Figure::new("Decision regions", regions::READING, regions::charts(map, model.classes()))),
        (!curve_is_effect).then(|| effects(model, &dependence.effects)),
        Some(diagnostics::linearity(&log_odds[..log_odds.len().min(MOST_BINNED_COLUMNS)])),
        explanation.residuals.as_deref().map(diagnostics::residuals),
    ];
    let notices = model.fit().notices.iter().map(|notice| notice.reworded(word));
    let mut blocks = summary.sheet(tables).0.into_iter();
    let page = Page::new(finding(summary, tables, &dependence.importance)).blocks(blocks.next()).notes(notices);
    page.figures(figures).heading("In numbers").blocks(blocks.chain(details.sheet().0)).finish()
}

fn finding(summary: Summary, tables: &TermTables, importance: &[Importance]) -> String {
    let [first, _, ..] = importance else {
        return headline(summary.model, tables).unwrap_or_else(|| summary.title());
    };
    let leading = importance.iter().take((importance.len() - 1).min(MOST_NAMED));
    let names = leading.filter(|column| column.change > first.change / 2.0).map(|column| &column.name);
    format!("The model's predictions of `{}` depend most on {}.", summary.model.target(), named(names))
}

/// The term's name, after its class's if there are more than two.
pub(super) fn weight_name(model: &Model, Weight { term, unit }: Weight) -> String {
    let name = model.encoder.encoding.names_of(&[term]).concat();
    if model.classes().len() > 2 { format!("{}: {name}", model.classes()[unit]) } else { name }
}

fn odds_ratios(model: &Model, contrasts: &[ContrastEstimate], stepped: &[SteppedRatio]) -> Option<Figure> {
    let name = |row: &SteppedRatio| {
        let step = if row.step == 1.0 { String::new() } else { format!(" +{}", setting(row.step)) };
        weight_name(model, row.weight) + &step
    };
    let of_contrast = |contrast: &ContrastEstimate| {
        let class = if model.classes().len() > 2 { format!("{}: ", contrast.class) } else { String::new() };
        Some((class + &contrast_name(contrast), contrast.odds().filter(|odds| odds.ratio.is_normal())?))
    };
    let mut contrasts: Vec<(String, OddsRatio)> = contrasts.iter().filter_map(of_contrast).collect();
    let count = contrasts.len() + stepped.len();
    if count == 0 {
        return None;
    }
    // Where there are too many, each kind keeps at least half of the places.
    let places = MOST_RATIOS - stepped.len().min(MOST_RATIOS / 2);
    if contrasts.len() > places {
        contrasts.sort_by(|(_, a), (_, b)| b.ratio.ln().abs().total_cmp(&a.ratio.ln().abs()));
        contrasts.truncate(places);
    }
    let all = contrasts.into_iter().chain(stepped.iter().map(|row| (name(row), row.odds)));
    let shown: Vec<(String, OddsRatio)> = all.take(MOST_RATIOS).collect();
    let rows = || shown.iter().zip(0..).map(|((_, odds), index)| (*odds, f64::from(index)));
    let bars = rows().filter_map(|(odds, y)| Some(odds.interval?.map(|limit| [limit, y])));
    // What a contrast holds fixed goes under it.
    let lines = |name: &str| match name.split_once(" at ").filter(|(change, _)| change.contains(" vs ")) {
        Some((change, fixed)) => vec![change.to_owned(), format!("at {fixed}")],
        None => vec![name.to_owned()],
    };
    let chart =
        Chart::new(Axis::log("odds ratio"), Axis::names_in_lines("", shown.iter().map(|(name, _)| lines(name))))
            .with(Mark::vertical(1.0), GREY)
            .with(Mark::Strokes(bars.collect(), 1.75), BLUE)
            .with(Mark::Dots(rows().map(|(odds, y)| [odds.ratio, y]).collect()), BLUE);

    let whose = match model.classes() {
        [_, positive] => format!("`{positive}`"),
        _ => format!("a class against `{}`", model.reference_class()),
    };
    let mut reading = format!(
        "What the odds of {whose} are multiplied by for a level against its reference, for one more unit, or for the \
         step or the contrast shown."
    );
    if let Some(uncertainty) = &model.estimate.uncertainty {
        reading += &format!(" Bars are {}% intervals.", setting(100.0 * uncertainty.level));
    }
    if count > shown.len() {
        reading += &format!(" Only the {MOST_RATIOS} strongest are drawn.");
    }
    Some(Figure::new("Odds ratios", reading, [chart]))
}

fn effects(model: &Model, effects: &[Effect]) -> Figure {
    let classes = model.classes();
    let label = if let [_, positive] = classes { probability_of(positive) } else { "probability".to_owned() };
    let chart = |effect: &Effect| {
        let mut moved = effect.moved_classes(PALETTE.len());
        moved.sort_unstable();
        let curve = |(class, colour): (usize, _)| Curve {
            name: (classes.len() > 2).then_some(classes[class].as_str()),
            probabilities: &effect.probabilities[0][class],
            band: effect.bands.get(class).map_or(&[], Vec::as_slice),
            colour,
            is_dashed: false,
        };
        let curves: Vec<Curve> = moved.into_iter().zip(PALETTE).map(curve).collect();
        effect_chart(effect, probability_axis(&label, effects), &curves)
    };
    let which =
        if classes.len() > PALETTE.len() { " Each chart has the classes that its column moves most." } else { "" };
    let has_bands = effects.iter().any(|effect| !effect.bands.is_empty());
    let bands = match &model.estimate.uncertainty {
        Some(uncertainty) if has_bands => {
            format!(" Bands and bars are {}% intervals.", setting(100.0 * uncertainty.level))
        }
        _ => String::new(),
    };
    Figure::new("Effect curves", format!("{AVERAGED}{bands}{which}"), effects.iter().map(chart))
}
