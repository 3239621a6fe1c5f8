//! One value of a column against another: the odds ratio, and the mean difference in probability.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::{Analysis, OddsRatio, normal_quantile};
use crate::domain::Link;
use crate::message::text::named;
use crate::message::{Error, Result, Setting, require, sentence};
use crate::model::Model;
use crate::table::Decimal;
use crate::terms::{Feature, Landmarks, Reading, VariableKind};

/// The most contrasts that one column gets unasked.
const MOST_OF_A_COLUMN: usize = 60;

/// A question for [`Analysis::contrast`]: one value of a column against another.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Contrast {
    column: String,
    values: [String; 2],
    at: Vec<(String, String)>,
}

impl Contrast {
    /// `value` against `against`. Each is a number or a level.
    pub fn new(column: &str, value: impl Display, against: impl Display) -> Self {
        Self { column: column.to_owned(), values: [value.to_string(), against.to_string()], at: Vec::new() }
    }

    /// Fixes another column. The contrast's own column is passed over.
    pub fn at(mut self, column: &str, value: impl Display) -> Self {
        self.at.push((column.to_owned(), value.to_string()));
        self
    }
}

/// What a column is set to in a contrast.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ContrastValue {
    /// Of a numeric column.
    Number(f64),
    /// Of a category.
    Level(String),
}

impl Display for ContrastValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Level(level) => level.fmt(f),
        }
    }
}

/// The answer to a [`Contrast`], for one class. Limits are Wald's, and need a model with standard errors.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContrastEstimate {
    /// The column that changes.
    pub column: String,
    /// What it changes to.
    pub value: ContrastValue,
    /// What it changes from.
    pub against: ContrastValue,
    /// The columns that were fixed, and then any other that it interacts with, at its median or commonest level.
    #[serde(serialize_with = "as_object")]
    pub at: Vec<(String, ContrastValue)>,
    /// The class whose odds and probability move. Its odds are against the [reference class](Model::reference_class).
    pub class: String,
    /// `None` with hidden layers or another link than the logit, and where it would rest on an aliased term.
    pub odds_ratio: Option<f64>,
    /// Its lower limit.
    pub odds_ratio_low: Option<f64>,
    /// Its upper limit.
    pub odds_ratio_high: Option<f64>,
    /// The mean change in probability over the rows, whose columns stay as they are unless they were fixed.
    pub risk_difference: Option<f64>,
    /// Its lower limit.
    pub risk_difference_low: Option<f64>,
    /// Its upper limit.
    pub risk_difference_high: Option<f64>,
}

impl ContrastEstimate {
    pub(crate) fn odds(&self) -> Option<OddsRatio> {
        let interval = self.odds_ratio_low.zip(self.odds_ratio_high).map(Into::into);
        Some(OddsRatio { ratio: self.odds_ratio?, interval })
    }
}

fn as_object<S: Serializer>(pairs: &[(String, ContrastValue)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(column, value)| (column, value)))
}

/// A [`Contrast`] in the model's variables.
struct Change {
    variable: usize,
    values: [Reading; 2],
    fixed: Vec<(usize, Reading)>,
}

/// # Contrasts
impl Model {
    /// The contrasts of the columns in a curve, a power or a product, for which no one coefficient is an odds ratio.
    ///
    /// They set the upper quartile against the lower, or each level against the reference, within each level of the
    /// categories that the column interacts with. The [`summary`](Self::summary) shows their odds ratios.
    pub fn default_contrasts(&self) -> Vec<Contrast> {
        let contrast = |Change { variable, values, fixed }: Change| {
            let [value, against] = values.map(|reading| self.describe(variable, reading));
            let contrast = Contrast::new(&value.0, value.1, against.1);
            let fixed = fixed.into_iter().map(|(other, reading)| self.describe(other, reading));
            fixed.fold(contrast, |contrast, (column, value)| contrast.at(&column, value))
        };
        self.default_changes().into_iter().map(contrast).collect()
    }

    /// Their odds ratios, which need no rows.
    pub(super) fn default_odds_ratios(&self) -> Vec<ContrastEstimate> {
        self.default_changes().iter().filter_map(|change| self.odds_ratios_of(change).ok()).flatten().collect()
    }

    fn default_changes(&self) -> Vec<Change> {
        let encoding = &self.encoder.encoding;
        // The values to compare, the reference first.
        let values = |variable: usize| match (encoding.landmarks_of(variable), &encoding.variables[variable].holds) {
            (Some(&Landmarks::Numbers { low, high, .. }), _) => vec![Reading::Number(low), Reading::Number(high)],
            (_, VariableKind::Levels { levels, .. }) => (0..levels.len()).map(Reading::Level).collect(),
            _ => Vec::new(),
        };
        let is_discrete = |&variable: &usize| {
            !matches!(encoding.landmarks_of(variable), Some(Landmarks::Numbers { are_all: false, .. }))
        };
        let mut changes = Vec::new();
        for &(variable, _) in encoding.landmarks.iter().filter(|_| self.hidden().is_empty()) {
            let mut strata = vec![Vec::new()];
            for partner in encoding.partners(variable).into_iter().filter(is_discrete) {
                let within = |stratum: Vec<(usize, Reading)>| {
                    values(partner).into_iter().map(move |value| [&stratum[..], &[(partner, value)]].concat())
                };
                strata = strata.into_iter().flat_map(within).take(MOST_OF_A_COLUMN).collect();
            }
            let own = &values(variable);
            let within = |fixed: Vec<_>| {
                own[1..].iter().map(move |&value| Change { variable, values: [value, own[0]], fixed: fixed.clone() })
            };
            changes.extend(strata.into_iter().flat_map(within).take(MOST_OF_A_COLUMN));
        }
        changes
    }

    fn describe(&self, variable: usize, reading: Reading) -> (String, ContrastValue) {
        let variable = &self.encoder.encoding.variables[variable];
        let value = match (reading, &variable.holds) {
            (Reading::Level(level), VariableKind::Levels { levels, .. }) => {
                ContrastValue::Level(levels.names()[level].clone())
            }
            _ => ContrastValue::Number(reading.number().unwrap_or_default()),
        };
        (variable.name.clone(), value)
    }

    /// The variable and the value that `setting` gives as text.
    fn find_value(&self, setting: Setting, column: &str, text: &str) -> Result<(usize, Reading)> {
        let encoding = &self.encoder.encoding;
        let refusal = |what: String, help: String| {
            Error::settings(sentence![setting.clone(), what], help).in_column(column).with_value(text)
        };
        let found = encoding.find_variable(column);
        let variable = found.filter(|&variable| encoding.used_variables().contains(&variable)).ok_or_else(|| {
            let help = format!("the model's columns are {}", named(self.columns()));
            refusal(format!(" names `{column}`, which is not among the features"), help)
        })?;
        if let VariableKind::Levels { levels, .. } = &encoding.variables[variable].holds {
            let unknown =
                || refusal(format!(" names `{text}`, which is not a level of `{column}`"), levels.suggestion(text));
            return Ok((variable, Reading::Level(levels.find(text.trim()).ok_or_else(unknown)?)));
        }
        let number = text.trim().parse::<f64>().ok().or_else(|| {
            encoding.rules.decimal.filter(|&mark| mark == Decimal::Comma).and_then(|mark| mark.parse(text.trim()))
        });
        let is_numeric = matches!(encoding.variables[variable].holds, VariableKind::Numbers { .. });
        let number = number.filter(|number| is_numeric && number.is_finite()).ok_or_else(|| {
            refusal(format!(" gives `{text}` for `{column}`, which holds numbers"), "give a number, such as 2.5".into())
        })?;
        if let Some(floor) = encoding.floor(variable).filter(|&floor| number <= floor) {
            let what = format!(" gives {number} for `{column}`, where its logarithm does not exist");
            return Err(refusal(what, format!("give a number above {floor}")));
        }
        Ok((variable, Reading::Number(number)))
    }

    fn change(&self, Contrast { column, values, at }: &Contrast) -> Result<Change> {
        let (variable, value) = self.find_value(Setting::Contrast, column, &values[0])?;
        let (_, against) = self.find_value(Setting::Contrast, column, &values[1])?;
        let fixed = at.iter().map(|(column, value)| self.find_value(Setting::At, column, value));
        let fixed: indexmap::IndexMap<usize, Reading> = fixed.collect::<Result<_>>()?;
        let fixed = fixed.into_iter().filter(|&(other, _)| other != variable).collect();
        Ok(Change { variable, values: [value, against], fixed })
    }

    /// For each class but the reference, without differences in probability.
    fn odds_ratios_of(&self, Change { variable, values, fixed }: &Change) -> Result<Vec<ContrastEstimate>> {
        let encoding = &self.encoder.encoding;
        let mut at = fixed.clone();
        for partner in encoding.partners(*variable) {
            if fixed.iter().all(|&(other, _)| other != partner) {
                let unknown = || {
                    let message = format!("the model has no usual value of `{}`", encoding.variables[partner].name);
                    Error::settings(message, sentence!["give one with ", Setting::At])
                };
                at.push((partner, encoding.landmarks_of(partner).ok_or_else(unknown)?.usual()));
            }
        }
        // The terms of any other column are the same on both sides.
        let [to, from] = values.map(|value| {
            let mut readings = vec![Reading::Unusable; encoding.variables.len()];
            at.iter().chain([&(*variable, value)]).for_each(|&(index, reading)| readings[index] = reading);
            let mut terms = vec![0.0; self.centres.len()];
            encoding.write_terms(&readings, &mut terms);
            terms
        });
        let differences = to.iter().zip(from).map(|(to, from)| to - from).enumerate();
        let differences: Vec<(usize, f64)> = differences.filter(|&(_, difference)| difference != 0.0).collect();
        let has_ratio = self.hidden().is_empty() && self.link() == Link::Logit && !self.rests_on_aliased(&differences);

        let of_class = |class: usize| {
            let (log_ratio, limits) = has_ratio.then(|| self.log_odds_ratio(class, &differences)).unzip();
            let limits = limits.flatten();
            let is_finite = log_ratio.iter().chain(limits.iter().flatten()).all(|number| number.is_finite());
            require_finite(is_finite)?;
            let [(column, value), (_, against)] = values.map(|value| self.describe(*variable, value));
            Ok(ContrastEstimate {
                column,
                value,
                against,
                at: at.iter().map(|&(other, reading)| self.describe(other, reading)).collect(),
                class: self.classes()[class].clone(),
                odds_ratio: log_ratio.map(f64::exp),
                odds_ratio_low: limits.map(|[low, _]| low.exp()),
                odds_ratio_high: limits.map(|[_, high]| high.exp()),
                risk_difference: None,
                risk_difference_low: None,
                risk_difference_high: None,
            })
        };
        self.compared_classes().map(of_class).collect()
    }

    fn compared_classes(&self) -> impl Iterator<Item = usize> {
        (0..self.classes().len()).filter(|&class| class != self.encoder.reference_class)
    }

    /// Whether the rows leave the effect of these changes in terms open. A curve does without its spare terms.
    fn rests_on_aliased(&self, differences: &[(usize, f64)]) -> bool {
        let encoding = &self.encoder.encoding;
        let is_aliased = |term: &usize| self.estimate.aliased.binary_search(term).is_ok();
        let changed: Vec<usize> = differences.iter().map(|&(term, _)| term).collect();
        let is_open = |(feature, terms): (&Feature, Range<usize>)| {
            let mut own = changed.iter().filter(|term| terms.contains(term)).peekable();
            let is_curve = feature.0.iter().any(|factor| encoding.basis(factor).is_some());
            own.peek().is_some() && if is_curve { own.all(is_aliased) } else { own.any(is_aliased) }
        };
        changed.iter().any(is_aliased) && encoding.ranges().any(is_open)
    }

    /// The change in a class's log-odds when terms change by these differences, and its limits.
    fn log_odds_ratio(&self, class: usize, differences: &[(usize, f64)]) -> (f64, Option<[f64; 2]>) {
        let (outputs, size) = (self.shape.outputs(), self.centres.len() + 1);
        let weight = |term: usize| {
            let weights = &self.estimate.parameters[term * outputs..][..outputs];
            if let [only] = *weights { only } else { weights[class] - weights[self.encoder.reference_class] }
        };
        let estimate = differences.iter().map(|&(term, difference)| difference * weight(term)).sum();
        let sides = [(class, 1.0), (self.encoder.reference_class, -1.0)].into_iter().filter(|&(class, _)| class > 0);
        let gradient = sides.flat_map(|(class, sign)| {
            differences.iter().map(move |&(term, difference)| ((class - 1) * size + 1 + term, sign * difference))
        });
        let limits = self.estimate.uncertainty.as_ref().map(|uncertainty| {
            let margin = normal_quantile(uncertainty.level) * uncertainty.covariance.std_error(gradient);
            [estimate - margin, estimate + margin]
        });
        (estimate, limits)
    }
}

fn require_finite(is_finite: bool) -> Result<()> {
    let message = sentence!["the values of ", Setting::Contrast, " are so large that the logits overflow"];
    require(is_finite, message, "give values within the columns' ranges")
}

impl Analysis<'_> {
    /// The odds ratio and the mean difference in probability, for each class but the reference.
    ///
    /// ```
    /// use logitnet::{Classifier, Contrast, Penalty, Table};
    ///
    /// let table = Table::read("examples/data/penguins.csv")?;
    /// let model = Classifier::new().features(["body_mass_g*species"]).penalty(Penalty::None).fit(&table, "sex")?;
    /// let heavier = Contrast::new("body_mass_g", 4000, 3500).at("species", "Adelie");
    /// assert!(model.analyse(&table)?.contrast(&heavier)?[0].odds_ratio_low > Some(1.0));
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    pub fn contrast(&self, contrast: &Contrast) -> Result<Vec<ContrastEstimate>> {
        let model = self.model;
        let change = model.change(contrast)?;
        let mut estimates = model.odds_ratios_of(&change)?;
        let weights = self.data.targets.relative_weights();
        let [to, from] = change.values.map(|value| {
            let readings = change.fixed.iter().copied().chain([(change.variable, value)]);
            self.means_with(
                readings.map(|(variable, reading)| (variable, self.constant(variable, reading))).collect(),
                &weights,
            )
        });
        let (to, from) = (to?, from?);
        for (estimate, class) in estimates.iter_mut().zip(model.compared_classes()) {
            let effect = self.effect(&estimate.column, class, &to[class].clone().less(&from[class]));
            require_finite(effect.effect.is_finite())?;
            if estimate.odds_ratio.is_some() || model.link() != Link::Logit || !model.hidden().is_empty() {
                estimate.risk_difference = Some(effect.effect);
                (estimate.risk_difference_low, estimate.risk_difference_high) = (effect.low, effect.high);
            }
        }
        Ok(estimates)
    }
}
