//! A candidate with its settings resolved and its own view of the table, ready to be fitted on any rows.

use super::Candidate;
use crate::classifier::{Classifier, Plan};
use crate::domain::RowSelection;
use crate::message::{Result, Setting};
use crate::model::Model;
use crate::terms::{Columns, Dataset};

#[derive(Clone, Debug)]
pub(super) struct Entrant {
    pub plan: Plan,
    /// The comparison's rows, target and weights, under this candidate's features.
    pub dataset: Dataset,
}

impl Entrant {
    pub fn named(classifier: &Classifier, dataset: &Dataset) -> Result<Self> {
        let mut plan = classifier.plan()?;
        plan.check_classes(dataset.classes.len())?;
        let Columns { roles, positive, .. } = dataset.settings.clone();
        plan.columns = Columns { roles, positive, ..plan.columns };
        Ok(Self { dataset: dataset.with_features_of(&plan.columns)?, plan })
    }

    pub fn usual(candidate: &Candidate, shared: &Classifier, dataset: &Dataset) -> Result<Self> {
        let plan = candidate.classifier(shared).lenient_plan()?;
        plan.check_classes(dataset.classes.len())?;
        // Passing over an offset would fit another problem than the other candidates do.
        if plan.columns.offset.is_some() {
            plan.require_taken(&Setting::Offset)?;
        }
        Ok(Self {
            plan,
            dataset: if *candidate == Candidate::Baseline { dataset.without_features() } else { dataset.clone() },
        })
    }

    /// The model of those `rows` that have all its features.
    pub fn fit(&self, plan: &Plan, rows: &RowSelection) -> Result<Model> {
        plan.fit(&self.dataset, &self.dataset.complete(rows))
    }
}
