//! A model's threshold, which can change without a refit.

use super::Model;
use crate::domain::Decision;
use crate::message::Result;

/// # Deciding
impl Model {
    /// For two classes, the probability above which the positive one is predicted.
    #[inline]
    pub fn threshold(&self) -> f64 {
        self.encoder.decision.threshold()
    }

    /// The costs of a false positive and of a false negative, if they set the threshold.
    pub fn costs(&self) -> Option<[f64; 2]> {
        self.encoder.decision.costs()
    }

    /// The same probabilities under another [`threshold`](crate::Classifier::threshold).
    ///
    /// # Errors
    ///
    /// Unless it is between 0 and 1, and the model has two classes.
    pub fn with_threshold(self, threshold: f64) -> Result<Self> {
        self.with_decision(Decision::Threshold(threshold))
    }

    /// The same probabilities under the threshold that these [`costs`](crate::Classifier::costs) set.
    ///
    /// ```
    /// # use logitnet::{Classifier, Table};
    /// # let table = Table::read("examples/data/penguins.csv")?;
    /// let model = Classifier::new().fit(&table, "sex")?.with_costs(1.0, 4.0)?;
    /// assert_eq!(model.threshold(), 0.2);
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless both are positive, and the model has two classes that were not [`balanced`](crate::Classifier::balanced).
    pub fn with_costs(self, false_positive: f64, false_negative: f64) -> Result<Self> {
        self.with_decision(Decision::Costs([false_positive, false_negative]))
    }

    fn with_decision(mut self, decision: Decision) -> Result<Self> {
        decision.check_classes(self.classes().len())?;
        decision.check(self.fit().balanced)?;
        self.encoder.decision = decision;
        Ok(self)
    }
}
