//! Names in backticks, which may hold commas and operators. A backtick inside them is written twice.

use super::Table;

/// The name in backticks that `text` starts with, and what follows it.
pub(crate) fn backticked(text: &str) -> Option<(String, &str)> {
    let mut rest = text.trim_start().strip_prefix('`')?;
    let mut name = String::new();
    loop {
        let (part, after) = rest.split_once('`')?;
        name.push_str(part);
        match after.strip_prefix('`') {
            Some(more) => rest = more,
            None => return Some((name, after.trim_start())),
        }
        name.push('`');
    }
}

/// A name as a feature holds it: in backticks if it could be read as anything else.
pub(crate) fn written(name: &str) -> String {
    if name == "." || name.contains([',', ':', '*', '^', '(', ')', '`']) {
        format!("`{}`", name.replace('`', "``"))
    } else {
        name.to_owned()
    }
}

/// What a column without a name is called: `V1` for the first, as in R.
pub(crate) fn unnamed(index: usize) -> String {
    format!("V{}", index + 1)
}

/// The functions of the features language. Plain brackets have no name.
pub(crate) const FUNCTIONS: [&str; 5] = ["", "log", "log1p", "spline", "steps"];

/// The function that `text` starts with, what is inside its brackets, and what follows them.
pub(crate) fn bracketed(text: &str) -> Option<(&str, &str, &str)> {
    let opened =
        |function: &'static str| Some((function, text.trim_start().strip_prefix(function)?.strip_prefix('(')?));
    let (function, inside) = FUNCTIONS.into_iter().find_map(opened)?;
    let mut rest = inside;
    let mut depth = 1;
    while depth > 0 {
        rest = backticked(rest).map_or(rest, |(_, after)| after);
        let offset = rest.find(['(', ')', ',', ':', '*'])?;
        depth += i32::from(rest[offset..].starts_with('(')) - i32::from(rest[offset..].starts_with(')'));
        rest = &rest[offset + 1..];
    }
    Some((function, &inside[..inside.len() - rest.len() - 1], rest))
}

/// The parts of `text` between each `separator` that is outside backticks and a function's brackets.
pub(crate) fn split(text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut rest = text;
    loop {
        // Backticks and brackets open only where a name starts.
        rest = backticked(rest).map(|(_, after)| after).or_else(|| Some(bracketed(rest)?.2)).unwrap_or(rest);
        let Some(offset) = rest.find([',', ':', '*']) else { break };
        let index = text.len() - rest.len() + offset;
        if rest[offset..].starts_with(separator) {
            parts.push(&text[start..index]);
            start = index + 1;
        }
        rest = &text[index + 1..];
    }
    parts.push(&text[start..]);
    parts
}

impl Table {
    /// The items of a list that a person typed, such as ``dose,`Age, years` ``.
    ///
    /// A name that holds a comma goes in backticks, and `spline(age,3)` is one item. Text that is itself the name of a column is that column.
    pub fn names_in(&self, list: &str) -> Vec<String> {
        let name = |item: &str| match backticked(item) {
            Some((name, "")) if !self.has_column(item) => name,
            _ => item.trim().to_owned(),
        };
        if self.has_column(list) { vec![list.to_owned()] } else { split(list, ',').into_iter().map(name).collect() }
    }
}
