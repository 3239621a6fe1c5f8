//! An encoding applied to one row of named values.

use super::encoding::{Encoding, NO_TERM, Variable, VariableKind};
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

impl Value<'_> {
    /// For a message.
    fn text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.to_owned(),
            Self::Missing => Levels::MISSING.to_owned(),
        }
    }
}

/// A variable's value in one row, as the model understands it.
#[derive(Clone, Copy)]
pub(crate) enum Reading {
    Number(f64),
    /// The number that stands for a missing cell.
    Imputed(f64),
    Level(usize),
    /// A missing cell that is not imputed, or an unseen level.
    Unusable,
}

impl Reading {
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) | Self::Imputed(number) => Some(number),
            _ => None,
        }
    }
}

impl Encoding {
    /// Writes one row into `terms`, which start as zeros, and returns its offset. `None` if it cannot be scored, and
    /// then the last of the `caveats` says why.
    pub fn row(&self, cells: &[(&str, Value)], caveats: &mut Vec<Caveat>, terms: &mut [f64]) -> Result<Option<f64>> {
        let mut readings = Vec::with_capacity(self.variables.len());
        for (index, variable) in self.variables.iter().enumerate() {
            let cell = self.cell(cells, index)?;
            let reading = self.reading(variable, cell)?;
            if let Reading::Unusable = reading {
                let cause = self.cause(variable, cell == Value::Missing);
                let example = (cause != Cause::MissingCell).then(|| cell.text());
                caveats.push(Caveat::new(cause, Some(&variable.name), example));
                if !cause.is_scored() {
                    return Ok(None);
                }
            }
            if let Reading::Number(number) = reading {
                if self.floor(index).is_some_and(|floor| number <= floor) {
                    caveats.push(variable.outside_domain(number));
                    return Ok(None);
                }
                if variable.is_far_from(number) {
                    caveats.push(variable.out_of_range(number));
                }
            }
            readings.push(reading);
        }
        self.write_terms(&readings, terms);
        Ok(Some(self.offset.and_then(|variable| readings[variable].number()).unwrap_or(0.0)))
    }

    /// From a reading of each variable. `terms` start as zeros.
    pub fn write_terms(&self, readings: &[Reading], terms: &mut [f64]) {
        for (feature, range) in self.ranges() {
            if let Some(Reading::Number(number)) = feature.plain().map(|variable| readings[variable])
                && !feature.0[0].indicates_missing
            {
                terms[range.start] = number;
                continue;
            }
            let mut term = range.start as u32;
            let mut product = 1.0;
            let mut curves = Vec::new();
            for (factor, stride) in self.strides(feature) {
                match readings[factor.variable] {
                    Reading::Imputed(_) if factor.indicates_missing => {}
                    Reading::Number(_) if factor.indicates_missing => term = NO_TERM,
                    Reading::Number(number) | Reading::Imputed(number) => match self.basis(factor) {
                        Some(basis) => curves.push((factor, basis, stride, number)),
                        None => product *= factor.raise(number),
                    },
                    Reading::Level(level) => term = term.saturating_add(factor.term_shift(Some(level), stride)),
                    Reading::Unusable => term = NO_TERM,
                }
            }
            if term == NO_TERM {
                continue;
            }
            for mut combination in 0..curves.iter().map(|(_, basis, ..)| basis.width()).product() {
                let (mut term, mut product) = (term as usize, product);
                for &(factor, basis, stride, number) in &curves {
                    let index = combination % basis.width();
                    combination /= basis.width();
                    term += index * stride;
                    product *= factor.raise(basis.value(index, number));
                }
                terms[term] = product;
            }
        }
    }

    pub fn reading(&self, Variable { name, holds, .. }: &Variable, cell: Value) -> Result<Reading> {
        let number = |number: Option<f64>| {
            number.filter(|number| number.is_finite()).map(Reading::Number).ok_or_else(|| {
                let message = format!("`{name}` holds numbers, but this value is \"{}\"", cell.text());
                Error::data(message, "give a finite number, or Value::Missing")
            })
        };
        let level = |level: Option<usize>| Ok(level.map_or(Reading::Unusable, Reading::Level));
        match (holds, cell) {
            (VariableKind::Numbers { .. }, Value::Number(value)) => number(Some(value)),
            (VariableKind::Numbers { .. }, Value::Text(text)) => {
                number(Decimal::shown_by(text).or(self.rules.decimal).unwrap_or(Decimal::Point).parse(text))
            }
            (&VariableKind::Numbers { fill: Some(fill) }, Value::Missing) => Ok(Reading::Imputed(fill)),
            (VariableKind::Levels { levels, .. }, Value::Number(value)) => level(levels.find_number(value)),
            (VariableKind::Levels { levels, .. }, Value::Text(text)) => level(levels.find(text)),
            (VariableKind::Levels { levels, imputed: true }, Value::Missing) => level(levels.find(Levels::MISSING)),
            _ => Ok(Reading::Unusable),
        }
    }

    /// The value of a variable, which is looked for first at its own index. Markers of a missing cell are applied.
    fn cell<'a>(&self, cells: &[(&str, Value<'a>)], index: usize) -> Result<Value<'a>> {
        let Variable { name, holds, .. } = &self.variables[index];
        let is_marker = |text: &str| match holds {
            VariableKind::Numbers { .. } => self.rules.is_missing_number(name, text),
            _ => self.rules.is_declared_missing(name, text),
        };
        let any_case = || {
            let mut alike = cells.iter().filter(|(other, _)| folded(other) == folded(name));
            match (alike.next(), alike.next()) {
                (only, None) => only,
                _ => None,
            }
        };
        let found = cells.get(index).into_iter().chain(cells).find(|(other, _)| *other == name).or_else(any_case);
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
