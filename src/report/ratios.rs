//! Odds ratios that are not one coefficient's exponential, and so stand apart from the coefficients.

use super::figures::{ratio, setting};
use crate::inference::{ContrastEstimate, ContrastValue, OddsRatio, TermTables};
use crate::model::Model;
use crate::terms::VariableKind;

/// To four digits, but with every whole one, so that years and timestamps stay apart.
pub(super) fn value_text(value: &ContrastValue) -> String {
    match *value {
        ContrastValue::Number(number) if (1e3..1e15).contains(&number.abs()) => {
            ((number * 10.0).round() / 10.0).to_string()
        }
        ContrastValue::Number(number) if number < 0.0 => format!("-{}", setting(-number)),
        ContrastValue::Number(number) => setting(number),
        ContrastValue::Level(ref level) => level.clone(),
    }
}

/// The two values, in full where rounding would make them look alike.
pub(super) fn values_text(contrast: &ContrastEstimate) -> [String; 2] {
    let values = [&contrast.value, &contrast.against];
    let rounded = values.map(value_text);
    if rounded[0] == rounded[1] { values.map(ContrastValue::to_string) } else { rounded }
}

/// Each as `sex=male`.
pub(super) fn conditions(contrast: &ContrastEstimate) -> Vec<String> {
    contrast.at.iter().map(|(column, value)| format!("{column}={}", value_text(value))).collect()
}

/// `age=60 vs 35 at sex=male`.
pub(super) fn contrast_name(contrast: &ContrastEstimate) -> String {
    let [value, against] = values_text(contrast);
    let at = if contrast.at.is_empty() { String::new() } else { format!(" at {}", conditions(contrast).join(", ")) };
    format!("{}={value} vs {against}{at}", contrast.column)
}

/// The ratio, and its interval if it has one.
pub(super) fn cells(odds: OddsRatio) -> impl Iterator<Item = String> {
    [ratio(odds.ratio)].into_iter().chain(odds.interval.map(|limits| limits.map(ratio).join(" to ")))
}

impl TermTables {
    /// The odds ratio that may be printed beside a coefficient. Under a penalty, a level's or a class's is instead that
    /// of a difference of two coefficients, and could point the other way.
    pub(super) fn beside(&self, unit: usize, term: usize) -> Option<OddsRatio> {
        let coefficient = self.coefficients.as_ref()?[unit][term]?;
        self.odds_ratios.as_ref()?[unit][term].filter(|odds| odds.ratio == coefficient.exp())
    }

    /// An output unit's other odds ratios, by name. An aliased contrast has `None`.
    pub(super) fn apart<'a>(
        &'a self,
        model: &'a Model,
        unit: usize,
    ) -> impl Iterator<Item = (String, Option<OddsRatio>)> + 'a {
        let encoding = &model.encoder.encoding;
        let class = &model.classes()[if model.classes().len() == 2 { 1 } else { unit }];
        let contrasts = self.contrasts.iter().filter(move |contrast| contrast.class == *class);
        let features =
            encoding.ranges().flat_map(|(feature, terms)| terms.enumerate().map(move |term| (feature, term)));
        let differences = features.filter_map(move |(feature, (index, term))| {
            let odds = self.odds_ratios.as_ref()?[unit][1 + term].filter(|_| self.beside(unit, 1 + term).is_none())?;
            let name = encoding.name_within(feature, index);
            let name = match &encoding.variables[feature.0[0].variable].holds {
                VariableKind::Levels { levels, .. } => format!("{name} vs {}", levels.names()[0]),
                _ => name,
            };
            Some((name, Some(odds)))
        });
        contrasts.map(|contrast| (contrast_name(contrast), contrast.odds())).chain(differences)
    }
}
