//! Where a probability becomes a prediction.

use crate::message::{Result, Setting, require, sentence};

/// For two classes, the probability above which the positive one is predicted, or the costs that set it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Decision {
    Threshold(f64),
    /// Of a false positive, and of a false negative.
    Costs([f64; 2]),
}

impl Default for Decision {
    fn default() -> Self {
        Self::Threshold(0.5)
    }
}

impl Decision {
    #[inline]
    pub fn threshold(self) -> f64 {
        match self {
            Self::Threshold(threshold) => threshold,
            Self::Costs([false_positive, false_negative]) => false_positive / (false_positive + false_negative),
        }
    }

    pub fn costs(self) -> Option<[f64; 2]> {
        if let Self::Costs(costs) = self { Some(costs) } else { None }
    }

    /// Refuses values that are out of range, and costs where the classes are `balanced` by weights.
    pub fn check(self, balanced: bool) -> Result<()> {
        let is_probability = self.threshold() > 0.0 && self.threshold() < 1.0;
        let Self::Costs([false_positive, _]) = self else {
            let message = sentence![Setting::Threshold, " must be between 0 and 1"];
            return require(is_probability, message, "it is a probability, such as 0.2");
        };
        require(
            is_probability && false_positive > 0.0,
            sentence![Setting::Costs, " must be two positive numbers"],
            "give a false positive's cost and a false negative's, as in 1,4",
        )?;
        require(
            !balanced,
            sentence![Setting::Costs, " and ", Setting::ClassWeight, " would correct for the same thing twice"],
            sentence!["fit with ", Setting::Costs, " alone, which leaves the probabilities true"],
        )
    }

    pub fn check_classes(self, classes: usize) -> Result<()> {
        let setting = if self.costs().is_some() { Setting::Costs } else { Setting::Threshold };
        require(
            classes == 2,
            sentence![setting, format!(" is for two classes, and the target has {classes}")],
            "leave it out: the most probable class is predicted",
        )
    }
}
