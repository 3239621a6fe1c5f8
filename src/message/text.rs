//! Users' text inside our sentences.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Control characters, and Unicode's line separators and overrides of writing direction.
pub(crate) fn acts_in_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with every character that a terminal would act on written as an escape.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts_in_terminal) {
        return text.into();
    }
    text.chars().map(|c| if acts_in_terminal(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The text as it looks: with accents composed, no-break spaces as spaces, and no zero-width spaces or byte-order marks.
pub(crate) fn as_seen(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.trim().into();
    }
    text.replace(['\u{a0}', '\u{202f}'], " ").replace(['\u{200b}', '\u{feff}'], "").trim().nfc().collect()
}

/// What names and levels are compared by when they do not match exactly.
pub(crate) fn folded(text: &str) -> String {
    as_seen(text).to_lowercase()
}

/// The first `length` characters, with an ellipsis if there were more.
pub(crate) fn shortened(text: &str, length: usize) -> Cow<'_, str> {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// "a, b and c", cut off after a dozen items.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(12).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{} more", grouped(more))),
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// "`a`, `b` and `c`".
pub(crate) fn named<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    listed(names.into_iter().map(|name| format!("`{}`", shortened(name.as_ref(), 60))))
}

/// "12,345".
pub(crate) fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A number with every digit, in powers of ten only where it is very large or small.
pub(crate) fn number_text(number: f64) -> String {
    if number == 0.0 || (1e-16..1e16).contains(&number.abs()) { number.to_string() } else { format!("{number:e}") }
}

/// "1 row", "2 rows".
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// The candidate most like `name`, and how alike they are, from 0 to 1.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, f64)> {
    let key = |text: &str| shortened(text, 100).to_lowercase();
    let name = key(name);
    let scored = candidates.into_iter().map(|candidate| (candidate, strsim::jaro_winkler(&name, &key(candidate))));
    scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
}
