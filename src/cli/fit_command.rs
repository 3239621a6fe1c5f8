//! The `fit` command that gives the model which `compare` found.

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory};
use logitnet::{Formula, Verdict};

use super::flags::Program;
use super::wording::{name, quoted};

/// The options under these headings shape the model, and so are handed on.
const HEADINGS: [&str; 5] = ["Columns", "Reading", "Model", "Cost", "Decision"];
/// But not these, which the formula sets, or which are for hidden layers.
const REPLACED: [&str; 3] = ["features", "c", "activation"];

/// Its arguments after the program's name, from those of the program that ran `compare`.
pub fn arguments(program: &ArgMatches, verdict: &Verdict, formula: &Formula) -> Vec<String> {
    let given = program.subcommand_matches("compare").expect("only compare finds a formula");
    let values = |id: &str| given.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into_owned());
    let mut arguments: Vec<String> = ["fit".to_owned()].into_iter().chain(values("data")).collect();
    let mut push = |option: &str, value: Option<String>| match value {
        Some(value) if value.starts_with('-') => arguments.push(format!("--{option}={value}")),
        value => arguments.extend([format!("--{option}")].into_iter().chain(value)),
    };
    values("target").for_each(|column| push("target", Some(column)));
    push("features", Some(formula.feature_list()));
    formula.penalty.c().into_iter().for_each(|c| push("c", Some(c.to_string())));
    values("group").chain(values("time")).for_each(|column| push("ignore", Some(name(&column))));
    verdict.wild_values.iter().for_each(|(column, value)| push("na", Some(format!("{}={value}", name(column)))));
    if !given.contains_id("missing") {
        push("missing", Some("keep".to_owned()));
    }

    let program = Program::command();
    for option in program.find_subcommand("compare").into_iter().flat_map(|compare| compare.get_arguments()) {
        let id = option.get_id().as_str();
        let is_handed_on = option.get_help_heading().is_some_and(|heading| HEADINGS.contains(&heading))
            && !REPLACED.contains(&id)
            && given.value_source(id) == Some(ValueSource::CommandLine);
        if let Some(long) = option.get_long().filter(|_| is_handed_on) {
            values(id).for_each(|value| push(long, option.get_action().takes_values().then_some(value)));
        }
    }
    arguments
}

/// As a line for a shell.
pub fn line(arguments: &[String]) -> String {
    let is_plain = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./,=:".contains(c));
    let words = arguments.iter().map(|word| if is_plain(word) { word.clone() } else { quoted(word) });
    ["logitnet".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}
