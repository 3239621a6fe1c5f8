//! A candidate with its settings resolved and its own view of the table, ready to be fitted on any rows.

use super::Candidate;
use super::ladder::margin;
use super::search::Search;
use crate::classifier::{Classifier, Plan};
use crate::domain::RowSelection;
use crate::message::{Result, Setting};
use crate::model::Model;
use crate::terms::{Columns, Dataset};

/// A term is worth listing if it gains this share of the least lead that matters.
const LEAST_GAIN: f64 = 0.1;

#[derive(Clone, Debug)]
pub(super) struct Entrant {
    pub plan: Plan,
    /// The comparison's rows, target and weights, under this candidate's features.
    pub dataset: Dataset,
    /// Whether each fit begins with a search for more features.
    searches: bool,
}

impl Entrant {
    pub fn named(classifier: &Classifier, dataset: &Dataset) -> Result<Self> {
        let mut plan = classifier.plan()?;
        plan.check_classes(dataset.classes.len())?;
        let Columns { roles, positive, missing, .. } = dataset.settings.clone();
        plan.columns = Columns { roles, positive, missing: plan.columns.missing.or(missing), ..plan.columns };
        Ok(Self { dataset: dataset.with_features_of(&plan.columns)?, plan, searches: false })
    }

    pub fn usual(candidate: &Candidate, shared: &Classifier, dataset: &Dataset) -> Result<Self> {
        let plan = candidate.classifier(shared).lenient_plan()?;
        plan.check_classes(dataset.classes.len())?;
        // Passing over an offset would fit another problem than the other candidates do.
        if plan.columns.offset.is_some() {
            plan.require_taken(&Setting::Offset)?;
        }
        let dataset = if *candidate == Candidate::Baseline { dataset.without_features() } else { dataset.clone() };
        Ok(Self { plan, dataset, searches: *candidate == Candidate::Terms })
    }

    /// The model of those `rows` that have all its features.
    pub fn fit(&self, plan: &Plan, rows: &RowSelection) -> Result<Model> {
        let rows = self.dataset.complete(rows);
        if self.searches {
            return plan.fit(&self.dataset.with_products(&self.search(&rows)?.products()), &rows);
        }
        plan.fit(&self.dataset, &rows)
    }

    pub fn search(&self, rows: &RowSelection) -> Result<Search> {
        let (classes, mut targets) = (self.dataset.classes.len(), self.dataset.targets(rows)?);
        if let Some(copies) = &self.dataset.response.copies {
            let once = |(index, row): (usize, usize)| targets.weight(index) / copies[row].cases;
            targets = targets.weighted(rows.iter().enumerate().map(once).collect());
        }
        if self.plan.balanced {
            targets = targets.balanced(classes);
        }
        let least_gain = LEAST_GAIN * margin(&targets, classes);
        Search::run(&self.dataset, rows, targets, least_gain)
    }
}
