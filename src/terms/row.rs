//! An encoding applied to one row of named values.

use super::encoding::{Encoding, Variable, VariableKind};
use super::{Cause, Caveat};
use crate::message::text::folded;
use crate::message::{Error, Result};
use crate::table::{Decimal, Levels};

/// One cell of a row that is given by name. Numbers, text and `Option`s of them convert into it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A number. NaN is missing.
    Number(f64),
    /// A label, or for a column of numbers text that is read as a file's cell would be.
    Text(&'a str),
    /// No value.
    Missing,
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<i32> for Value<'_> {
    fn from(number: i32) -> Self {
        Self::Number(number.into())
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

impl Encoding {
    /// Writes one row into `terms`, which start as zeros, and returns its offset. `None` if it cannot be scored.
    pub fn row(&self, cells: &[(&str, Value)], caveats: &mut Vec<Caveat>, terms: &mut [f64]) -> Result<Option<f64>> {
        // For each variable, a number or the index of a level. An ignored level is NaN.
        let mut values = Vec::with_capacity(self.variables.len());
        for (at, Variable { name, holds }) in self.variables.iter().enumerate() {
            let cell = self.cell(cells, at)?;
            let text = || {
                if let Value::Text(text) = cell {
                    text.to_owned()
                } else if let Value::Number(number) = cell {
                    number.to_string()
                } else {
                    Levels::MISSING.to_owned()
                }
            };
            let level = match (holds, cell) {
                (
                    VariableKind::Numbers { fill: None } | VariableKind::Levels { imputed: false, .. },
                    Value::Missing,
                ) => {
                    caveats.push(Caveat::new(Cause::MissingCell, Some(name), None, 1));
                    return Ok(None);
                }
                (VariableKind::Numbers { fill }, _) => {
                    let number = match cell {
                        Value::Number(number) => Some(number).filter(|number| number.is_finite()),
                        Value::Text(text) => {
                            Decimal::shown_by(text).or(self.rules.decimal).unwrap_or(Decimal::Point).parse(text)
                        }
                        Value::Missing => *fill,
                    };
                    values.push(number.ok_or_else(|| {
                        Error::data(
                            format!("`{name}` holds numbers, but this value is \"{}\"", text()),
                            "give a finite number, or Value::Missing",
                        )
                    })?);
                    continue;
                }
                (VariableKind::Levels { levels, .. }, Value::Number(number)) => levels.find_number(number),
                (VariableKind::Levels { levels, .. }, Value::Text(text)) => levels.find(text),
                (VariableKind::Levels { levels, .. }, Value::Missing) => levels.find(Levels::MISSING),
                (VariableKind::Sparse { .. }, _) => None,
            };
            if level.is_none() {
                caveats.push(Caveat::new(self.unseen(), Some(name), Some(text()), 1));
                if self.reference_levels {
                    return Ok(None);
                }
            }
            values.push(level.map_or(f64::NAN, |level| level as f64));
        }
        for (feature, range) in self.ranges() {
            let (mut term, mut product, mut step) = (Some(range.start), 1.0, 1);
            for factor in &feature.0 {
                let value = values[factor.variable];
                if let VariableKind::Numbers { .. } = self.variables[factor.variable].holds {
                    product *= if factor.power == 1 { value } else { value.powi(factor.power.into()) };
                } else {
                    let at = (value as usize).checked_sub(factor.skips_first.into()).filter(|_| !value.is_nan());
                    term = term.zip(at).map(|(term, at)| term + at * step);
                    step *= self.span(factor);
                }
            }
            term.into_iter().for_each(|term| terms[term] = product);
        }
        Ok(Some(self.offset.map_or(0.0, |offset| values[offset])))
    }

    /// The value of variable `at`, which is looked for first at that place. Markers of a missing cell are applied.
    fn cell<'a>(&self, cells: &[(&str, Value<'a>)], at: usize) -> Result<Value<'a>> {
        let Variable { name, holds } = &self.variables[at];
        let is_marker = |text: &str| match holds {
            VariableKind::Numbers { .. } => self.rules.is_missing_number(name, text),
            _ => self.rules.is_declared_missing(name, text),
        };
        let any_case = || {
            let mut alike = cells.iter().filter(|(other, _)| folded(other) == folded(name));
            alike.next().filter(|_| alike.next().is_none())
        };
        let found = cells.get(at).into_iter().chain(cells).find(|(other, _)| *other == name).or_else(any_case);
        let absent = || {
            Error::data(
                format!("the row has no value for `{name}`"),
                "give one for each of Model::columns, or for sparse input use a Table",
            )
        };
        Ok(match found.ok_or_else(absent)?.1 {
            Value::Number(number)
                if number.is_nan()
                    || (!self.rules.na.is_empty() && self.rules.numeric_markers(name).contains(&number)) =>
            {
                Value::Missing
            }
            Value::Text(text) if is_marker(text.trim()) => Value::Missing,
            Value::Text(text) => Value::Text(text.trim()),
            value => value,
        })
    }
}
