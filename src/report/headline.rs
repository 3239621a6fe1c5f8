//! The odds ratio that matters most, in a sentence.

use super::figures::ratio;
use super::ratios::{conditions, values_text};
use crate::inference::{ContrastEstimate, ContrastValue, OddsRatio, TermTables};
use crate::message::text::named;
use crate::model::Model;
use crate::terms::VariableKind;

/// The standard deviations between a normal column's quartiles.
const QUARTILE_RANGE: f64 = 1.349;

enum Subject<'a> {
    Term { unit: usize, term: usize },
    Contrast(&'a ContrastEstimate),
}

/// With intervals, how many of its own widths a log odds ratio is from 0, which orders them as z does. Without, its size
/// for one standard deviation of its term.
fn strength(odds: OddsRatio, deviation: f64, has_intervals: bool) -> f64 {
    let size = odds.ratio.ln().abs();
    match odds.interval {
        Some([low, high]) if has_intervals => size / (high.ln() - low.ln()),
        _ if has_intervals => 0.0,
        _ => size * deviation,
    }
}

/// Of a level's indicator, if the levels are equally common.
fn level_deviation(model: &Model, column: usize) -> Option<f64> {
    let VariableKind::Levels { levels, .. } = &model.encoder.encoding.variables[column].holds else { return None };
    let share = (levels.len() as f64).recip();
    Some((share * (1.0 - share)).sqrt())
}

fn strongest<'a>(model: &Model, tables: &'a TermTables) -> Option<(Subject<'a>, OddsRatio)> {
    let encoding = &model.encoder.encoding;
    let mut deviations: Vec<f64> = model.encoder.term_scales().iter().map(|scale| scale.recip()).collect();
    for (feature, terms) in encoding.ranges() {
        if let Some(deviation) = level_deviation(model, feature.0[0].variable) {
            deviations[terms].fill(deviation);
        }
    }
    let deviations = &deviations;
    let terms = tables.odds_ratios.as_ref()?.iter().enumerate().flat_map(|(unit, row)| {
        let of_term =
            move |(term, odds): (usize, &Option<_>)| Some((Subject::Term { unit, term }, (*odds)?, deviations[term]));
        row[1..].iter().enumerate().filter_map(of_term)
    });
    let contrasts = tables.contrasts.iter().filter_map(|contrast| {
        let deviation = match contrast.value {
            ContrastValue::Number(_) => QUARTILE_RANGE.recip(),
            ContrastValue::Level(_) => {
                level_deviation(model, encoding.variables.iter().position(|column| column.name == contrast.column)?)?
            }
        };
        Some((Subject::Contrast(contrast), contrast.odds()?, deviation))
    });
    let readable = terms.chain(contrasts).filter(|(_, odds, _)| odds.ratio != 1.0 && odds.ratio.is_normal());
    let ranked = readable
        .map(|(subject, odds, deviation)| (subject, odds, strength(odds, deviation, tables.inference.is_some())));
    ranked.reduce(|best, next| if next.2 > best.2 { next } else { best }).map(|(subject, odds, _)| (subject, odds))
}

pub(super) fn headline(model: &Model, tables: &TermTables) -> Option<String> {
    let (encoding, classes) = (&model.encoder.encoding, model.classes());
    let (subject, odds) = strongest(model, tables)?;
    let (cause, class) = match subject {
        Subject::Term { unit, term } => {
            let (feature, _) = encoding.ranges().find(|(_, terms)| terms.contains(&term))?;
            let variable = &encoding.variables[feature.0[0].variable];
            let name = named(encoding.names_of(&[term]));
            let cause = match &variable.holds {
                VariableKind::Levels { levels, .. } => {
                    format!("{name} rather than `{}={}`", variable.name, levels.names()[0])
                }
                _ if feature.0[0].indicates_missing => format!("a missing cell in `{}`", variable.name),
                _ => format!("each extra unit of {name}"),
            };
            (cause, &classes[if classes.len() == 2 { 1 } else { unit }])
        }
        Subject::Contrast(contrast) => {
            let [value, against] = values_text(contrast).map(|value| format!("`{}={value}`", contrast.column));
            let at =
                if contrast.at.is_empty() { String::new() } else { format!(", at {},", named(conditions(contrast))) };
            (format!("{value} rather than {against}{at}"), &contrast.class)
        }
    };
    let against = if classes.len() > 2 { format!(" against `{}`", model.reference_class()) } else { String::new() };
    let mut variables = encoding.features.iter().flat_map(|feature| &feature.0).map(|factor| factor.variable);
    let has_one_variable = variables.next().is_some_and(|first| variables.all(|other| other == first));
    let is_alone = has_one_variable && (model.columns().count() > 0 || encoding.width() == 1);
    let opening = if is_alone { "In this model," } else { "With the other columns held fixed," };
    Some(format!("{opening} {cause} multiplies the odds of `{class}`{against} by {}.", ratio(odds.ratio)))
}
