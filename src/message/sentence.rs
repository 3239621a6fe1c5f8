//! Sentences that keep the settings which they name as data, so that each interface can word them in its own way.

use std::fmt;
use std::ops::Range;

use super::Setting;
use super::text::printable;

/// Joins text and [`Setting`]s into a [`Sentence`].
macro_rules! sentence {
    ($($part:expr),+ $(,)?) => {
        $crate::message::Sentence::default()$(.then($part))+
    };
}
pub(crate) use sentence;

/// Words for people. It displays with settings as Rust calls, and with control characters escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence {
    text: String,
    /// Each setting, with where `text` words it.
    settings: Vec<(Range<usize>, Setting)>,
}

/// A stretch of a [`Sentence`], as a model file stores it.
pub(crate) enum Part {
    Text(String),
    Setting(Setting),
}

impl Sentence {
    /// The words for a Rust caller, with the user's text exactly as it was given.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The settings that it names, in order.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().map(|(_, setting)| setting)
    }

    /// The same sentence with each setting as `word` puts it, such as a flag or the name of a form's field.
    pub fn reworded(&self, word: impl Fn(&Setting) -> String) -> Self {
        let reword = |part: Part| match part {
            Part::Text(text) => text,
            Part::Setting(setting) => word(&setting),
        };
        self.parts().into_iter().map(reword).collect::<String>().into()
    }

    pub(crate) fn then(mut self, more: impl Into<Self>) -> Self {
        let more = more.into();
        let start = self.text.len();
        self.text.push_str(&more.text);
        for (range, setting) in more.settings {
            self.settings.push((start + range.start..start + range.end, setting));
        }
        self
    }

    /// Its text and its settings, in turn.
    pub(crate) fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut end = 0;
        for (range, setting) in &self.settings {
            parts.extend([Part::Text(self.text[end..range.start].to_owned()), Part::Setting(setting.clone())]);
            end = range.end;
        }
        parts.push(Part::Text(self.text[end..].to_owned()));
        parts
    }
}

impl From<String> for Sentence {
    fn from(text: String) -> Self {
        Self { text, settings: Vec::new() }
    }
}

impl From<&str> for Sentence {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Setting> for Sentence {
    fn from(setting: Setting) -> Self {
        let text = setting.to_string();
        Self { settings: vec![(0..text.len(), setting)], text }
    }
}

impl FromIterator<Part> for Sentence {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), |sentence, part| match part {
            Part::Text(text) => sentence.then(text),
            Part::Setting(setting) => sentence.then(setting),
        })
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_are_reworded() {
        let advice = sentence!["mark `.na(\"x\")` with ", Setting::Na("x".into()), ", or use ", Setting::NoHeader];
        assert_eq!(advice.as_str(), "mark `.na(\"x\")` with .na(\"x\"), or use .no_header()");
        assert_eq!(advice.reworded(|_| "this".into()).as_str(), "mark `.na(\"x\")` with this, or use this");
    }
}
