//! What a model knows of its table, as a value that users hold.

use super::{Dataset, Encoding, Roles};
use crate::message::limits;
use crate::table::Levels;

/// Turns a table into a network's inputs and labels. It holds the levels, fills, centres and scales of the training rows.
#[derive(Clone, Debug)]
pub struct Encoder {
    pub(crate) encoding: Encoding,
    pub(crate) roles: Roles,
    pub(crate) classes: Levels,
    /// The class that the odds of the others are measured against.
    pub(crate) reference_class: usize,
}

impl Encoder {
    pub(crate) fn of(dataset: &Dataset, encoding: Encoding) -> Self {
        let (roles, classes) = (dataset.settings.roles.clone(), dataset.classes.clone());
        Self { encoding, roles, classes, reference_class: dataset.reference_class }
    }

    /// Whether the parts agree with each other, as those of an edited model file may not.
    pub(crate) fn is_consistent(&self) -> bool {
        let classes = self.classes.len();
        self.encoding.is_consistent()
            && (2..=limits::CLASSES.most).contains(&classes)
            && self.classes.are_distinct()
            && if classes == 2 {
                self.reference_class == 0
            } else {
                self.reference_class < classes && self.roles.trials.is_none()
            }
    }
}
