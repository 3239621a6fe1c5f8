//! The error for separated classes, in the table's own words.

use super::prepared::Prepared;
use crate::message::text::{counted, listed, named};
use crate::message::{Error, ErrorKind, Result, Setting, sentence};
use crate::terms::{Encoding, Values, VariableKind, find_levels};

/// The error for terms that are enough to separate the classes.
pub(super) fn by_terms(encoding: &Encoding, terms: &[usize], classes: usize) -> Error {
    let names = feature_names(encoding, terms);
    separation(
        format!("the classes are separated by {}, so no finite estimate exists", combination(&names)),
        names,
        classes,
    )
}

pub(super) fn for_discriminant(encoding: &Encoding, terms: &[usize]) -> Error {
    let names = feature_names(encoding, terms);
    let message = format!(
        "the classes are separated by {}, which never varies within one, so Fisher's rule would give it infinite weight",
        combination(&names)
    );
    let help = sentence![
        "if it gives the answer away, leave it out with ",
        Setting::Ignore(None),
        "; otherwise use ",
        Setting::ModelNetwork
    ];
    Error::new(ErrorKind::Separation, message, help).with_terms(names)
}

/// Refuses a category with a level that lacks some class. That is the usual cause of separation, and needs no search.
pub(super) fn check_levels(prepared: &Prepared) -> Result<()> {
    let (mut names, mut levels) = (Vec::new(), Vec::new());
    for variable in prepared.encoder.encoding.features.iter().filter_map(|feature| feature.plain()) {
        let lopsided = lopsided_levels(prepared, variable);
        if !lopsided.is_empty() {
            names.push(prepared.encoder.encoding.variables[variable].name.clone());
            levels.extend(lopsided);
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let message =
        format!("the classes are separated by {}, so no finite estimate exists: {}", named(&names), listed(levels));
    Err(separation(message, names, prepared.problem.classes()))
}

fn separation(message: String, names: Vec<String>, classes: usize) -> Error {
    let mut help = sentence!["use ", Setting::PenaltyL2];
    if classes == 2 {
        help = sentence![help, ", or ", Setting::PenaltyFirth, " for finite estimates with standard errors"];
    }
    Error::new(ErrorKind::Separation, message, help.then("; or leave out a column that gives the answer away"))
        .with_terms(names)
}

fn combination(names: &[String]) -> String {
    format!("{}{}", if names.len() > 1 { "a combination of " } else { "" }, named(names))
}

/// The features that some terms belong to. Sparse input is one feature, so there the terms themselves are named.
fn feature_names(encoding: &Encoding, terms: &[usize]) -> Vec<String> {
    let mut names = Vec::new();
    for (feature, range) in encoding.ranges() {
        let within: Vec<usize> = terms.iter().copied().filter(|term| range.contains(term)).collect();
        if matches!(encoding.variables[feature.0[0].variable].holds, VariableKind::Sparse { .. }) {
            names.extend(encoding.names_of(&within));
        } else if !within.is_empty() {
            names.push(encoding.feature_name(feature));
        }
    }
    names
}

/// The levels of a category that lack some class, each with its number of rows.
fn lopsided_levels(Prepared { dataset, rows, encoder, problem, .. }: &Prepared, variable: usize) -> Vec<String> {
    let (name, classes) = (&encoder.encoding.variables[variable].name, dataset.classes.names());
    let (VariableKind::Levels { levels, .. }, Values::Labels(labels)) =
        (&encoder.encoding.variables[variable].holds, &dataset.values[variable])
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
