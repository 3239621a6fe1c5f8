//! The costs of the two mistakes, in words.

use super::figures::setting;
use crate::message::text::{named, printable};
use crate::model::Model;

pub(super) fn costs_in_words(classes: &[String], costs: [f64; 2], threshold: f64) -> String {
    let [negative, positive] = [0, 1].map(|class| named([&classes[class]]));
    let [false_positive, false_negative] = costs.map(setting);
    format!(
        "Predicting {positive} for a row that is {negative} costs {false_positive}, and {negative} for one that is \
         {positive} costs {false_negative}, so the threshold is {}",
        setting(threshold)
    )
}

impl Model {
    /// Its [`costs`](Self::costs) as a sentence that names the classes, and is safe to print.
    pub fn costs_in_words(&self) -> Option<String> {
        Some(printable(&costs_in_words(self.classes(), self.costs()?, self.threshold())).into_owned())
    }
}
