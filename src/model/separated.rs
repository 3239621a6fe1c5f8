//! The error for separated classes, in the table's own words.

use super::prepared::Prepared;
use crate::data::{Encoding, Holds, Values, find_levels};
use crate::fit::{Problem, separation};
use crate::message::text::{counted, listed, named};
use crate::message::{Error, ErrorKind};

pub(super) fn error(problem: &Problem, encoding: &Encoding, direction: &[f64], rows: Option<&Prepared>) -> Error {
    let terms = separation::terms(problem, direction);
    let features: Vec<_> = encoding
        .ranges()
        .filter(|(_, range)| terms.iter().any(|term| range.contains(term)))
        .map(|(feature, _)| feature)
        .collect();
    let is_sparse =
        features.iter().any(|feature| matches!(encoding.variables[feature.0[0].variable].holds, Holds::Sparse { .. }));
    let names = if is_sparse {
        encoding.names_of(&terms)
    } else {
        features.iter().map(|feature| encoding.feature_name(feature)).collect()
    };
    let mut message = format!(
        "the classes are separated by {}{}, so no finite estimate exists",
        if names.len() > 1 { "a combination of " } else { "" },
        named(names)
    );
    let levels: Vec<String> = rows
        .iter()
        .flat_map(|rows| {
            features.iter().filter_map(|feature| feature.plain()).flat_map(|variable| lopsided_levels(rows, variable))
        })
        .collect();
    if !levels.is_empty() {
        message += &format!(": {}", listed(levels));
    }
    let firth =
        if problem.classes() == 2 { ", or --penalty firth for finite estimates with standard errors" } else { "" };
    Error::new(
        ErrorKind::Separation,
        message,
        format!("use --penalty l2{firth}; or leave out a column that gives the answer away"),
    )
}

/// The levels of a category that lack some class, each with its number of rows.
fn lopsided_levels(Prepared { dataset, rows, encoding, problem, .. }: &Prepared, variable: usize) -> Vec<String> {
    let (name, classes) = (&encoding.variables[variable].name, dataset.classes.names());
    let (Holds::Levels { levels, .. }, Values::Labels(labels)) =
        (&encoding.variables[variable].holds, &dataset.values[variable])
    else {
        return Vec::new();
    };
    let (found, mut tallies) = (find_levels(labels, levels), vec![(0, vec![false; classes.len()]); levels.len()]);
    for (at, level) in rows.iter().enumerate().filter_map(|(at, row)| Some((at, found[labels.codes[row] as usize]?))) {
        tallies[level].0 += 1;
        problem.targets.parts(at).for_each(|(class, _)| tallies[level].1[class] = true);
    }
    let describe = |(level, (count, seen)): (&String, &(usize, Vec<bool>))| {
        let absent: Vec<&String> =
            classes.iter().zip(seen).filter(|(_, seen)| !**seen).map(|(class, _)| class).collect();
        (!absent.is_empty()).then(|| format!("`{name}={level}` ({}) has no {}", counted(*count, "row"), named(absent)))
    };
    levels.names().iter().zip(&tallies).filter_map(describe).collect()
}
