//! The names of features and terms: `age`, `age^2`, `sex=male`, `spline(age)[2]`, `age=(missing)` and `age:sex=male`.

use std::ops::Range;

use super::Basis;
use super::encoding::{Encoding, Factor, Feature, VariableKind};
use crate::table::Levels;

impl Encoding {
    fn factor_name(&self, factor: &Factor) -> String {
        let name = &self.variables[factor.variable].name;
        let name = self.basis(factor).map_or_else(|| name.clone(), |basis| basis.call(name));
        match factor.power {
            _ if factor.indicates_missing => format!("{name}={}", Levels::MISSING),
            1 => name,
            power => format!("{name}^{power}"),
        }
    }

    /// `age`, `age^2` or `age:sex`.
    pub fn feature_name(&self, feature: &Feature) -> String {
        feature.0.iter().map(|factor| self.factor_name(factor)).collect::<Vec<_>>().join(":")
    }

    /// The name of a feature's term number `term`. As in R, the first factor's levels change fastest.
    pub fn name_within(&self, feature: &Feature, mut term: usize) -> String {
        let part = |factor: &Factor| {
            let index = term % self.span(factor);
            term /= self.span(factor);
            match &self.variables[factor.variable].holds {
                VariableKind::Numbers { .. } if self.basis(factor).and_then(Basis::size).is_some() => {
                    format!("{}[{}]", self.factor_name(factor), index + 1)
                }
                VariableKind::Numbers { .. } => self.factor_name(factor),
                VariableKind::Levels { levels, .. } => {
                    format!("{}={}", self.factor_name(factor), levels.names()[index + usize::from(factor.skips_first)])
                }
                VariableKind::Sparse { indices: Some(indices), .. } => indices[index].to_string(),
                VariableKind::Sparse { first, .. } => (first + index).to_string(),
            }
        };
        feature.0.iter().map(part).collect::<Vec<_>>().join(":")
    }

    pub fn term_names(&self) -> impl Iterator<Item = String> {
        self.ranges()
            .flat_map(move |(feature, terms)| (0..terms.len()).map(move |index| self.name_within(feature, index)))
    }

    /// The names of some terms, given in ascending order.
    pub fn names_of(&self, wanted: &[usize]) -> Vec<String> {
        let within = |(feature, terms): (_, Range<usize>)| {
            let inside = &wanted
                [wanted.partition_point(|&term| term < terms.start)..wanted.partition_point(|&term| term < terms.end)];
            inside.iter().map(move |term| self.name_within(feature, term - terms.start))
        };
        self.ranges().flat_map(within).collect()
    }
}
