//! The rows and the target of one dataset under other features, so that models of different columns can be compared.

use super::{Columns, Dataset, VariableKind};
use crate::domain::RowSelection;
use crate::message::Result;

impl Dataset {
    pub fn with_features_of(&self, settings: &Columns) -> Result<Self> {
        let mut own = Self::new(&self.table, &self.settings.roles.target, settings)?;
        // They are of other rows.
        own.outline.variables.iter_mut().for_each(|variable| variable.range = None);
        let values = match &self.origins {
            Some(copies) => own.values.iter().map(|values| values.pick(copies, 0.0)).collect(),
            None => own.values,
        };
        Ok(Self {
            settings: own.settings,
            outline: own.outline,
            values,
            scan: None,
            wild_values: own.wild_values,
            notices: own.notices,
            ..self.clone()
        })
    }

    /// Those of `rows` that have no missing cell, or none that is not filled in.
    pub fn complete(&self, rows: &RowSelection) -> RowSelection {
        let mut rows = rows.clone();
        for (variable, values) in self.outline.variables.iter().zip(&self.values) {
            let is_required = matches!(
                variable.holds,
                VariableKind::Numbers { fill: None, .. } | VariableKind::Levels { imputed: false, .. }
            );
            if is_required && values.has_missing() {
                rows = rows.filter(|row| !values.is_missing(row));
            }
        }
        rows
    }
}
