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

/// The parts of `text` between each `separator` that is outside backticks.
pub(crate) fn split(text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut rest = text;
    loop {
        // Backticks open only where a name starts.
        rest = backticked(rest).map_or(rest, |(_, after)| after);
        let Some(offset) = rest.find([',', ':']) else { break };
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
    /// A name that holds a comma goes in backticks. Text that is itself the name of a column is that column.
    pub fn names_in(&self, list: &str) -> Vec<String> {
        let name = |item: &str| match backticked(item) {
            Some((name, "")) if !self.has_column(item) => name,
            _ => item.trim().to_owned(),
        };
        if self.has_column(list) { vec![list.to_owned()] } else { split(list, ',').into_iter().map(name).collect() }
    }
}
