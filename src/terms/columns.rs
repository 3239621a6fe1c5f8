//! What each column is for, as the user set it.

use super::features::Selection;
use super::{Roles, Term};
use crate::message::{Error, Result};
use crate::table::{Missing, Rules, Table, kinds};

/// The settings that say what each column is for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Columns {
    pub features: Option<Vec<Term>>,
    pub ignore: Vec<String>,
    pub categorical: Vec<String>,
    /// `(column, level)`
    pub references: Vec<(String, String)>,
    pub positive: Option<String>,
    pub offset: Option<String>,
    pub missing: Option<Missing>,
    pub roles: Roles,
    pub rules: Rules,
}

impl Columns {
    /// Names each column as the table does, and returns those that have a job, the target first.
    pub(super) fn find_in(&mut self, table: &Table) -> Result<Vec<usize>> {
        let mut taken = Vec::new();
        for name in self.roles.names().chain(&mut self.offset) {
            let index = table.position(name)?;
            if taken.contains(&index) {
                let message = format!("column `{name}` has been given two jobs");
                return Err(Error::settings(message, "use a different column for each").in_column(name));
            }
            taken.push(index);
            name.clone_from(&table.columns()[index].name);
        }
        let marked = self.rules.na.iter_mut().filter_map(|(column, _)| column.as_mut());
        let referenced = self.references.iter_mut().map(|(column, _)| column);
        for name in marked.chain(referenced).chain(&mut self.categorical) {
            *name = table.columns()[table.position(name)?].name.clone();
        }
        Ok(taken)
    }

    /// The columns whose cells a fit looks at, judged from the names of `header` alone.
    pub fn used(&self, header: &Table) -> Result<Vec<String>> {
        let mut used = self.clone().find_in(header)?;
        let ignored: Vec<usize> = self.ignore.iter().map(|name| header.position(name)).collect::<Result<_>>()?;
        let candidates: Vec<usize> = (0..header.columns().len()).filter(|index| !ignored.contains(index)).collect();
        for term in self.features.as_deref().unwrap_or(&[Term::all()]) {
            used.extend(term.products(header, &candidates, 0)?.iter().flatten().map(|factor| factor.column));
        }
        Ok(used.into_iter().map(|index| header.columns()[index].name.clone()).collect())
    }

    /// The rules with what the columns that are used show: the decimal mark, and where `.` is among numbers.
    pub(super) fn rules_for(&self, table: &Table, selection: &Selection) -> Result<Rules> {
        let mut numeric = Vec::new();
        let mut labelled = Vec::new();
        for &(index, is_category) in &selection.columns {
            if is_category { &mut labelled } else { &mut numeric }.push(&table.columns()[index]);
        }
        for name in self.roles.numeric().chain(&self.offset) {
            numeric.push(table.column(name)?);
        }
        for name in [&self.roles.target].into_iter().chain(self.roles.grouping()) {
            labelled.push(table.column(name)?);
        }
        labelled.retain(|column| kinds::is_numbered(column, &self.rules));
        let numbered = labelled.into_iter().map(|column| column.name.clone()).collect();
        Ok(Rules { numbered, ..table.with_settled_mark(&numeric, &self.rules) })
    }
}
