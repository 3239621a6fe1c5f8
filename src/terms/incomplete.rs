//! Rows with a missing cell: which are left out of a fit, and what the user is told of them.

use super::{Dataset, Values};
use crate::domain::RowSelection;
use crate::message::text::{counted, grouped, listed, shortened};
use crate::message::{Error, Notice, NoticeKind, Result, Sentence, Setting, sentence};

/// A class's prior among the dropped rows differs from the rest if the gap is at least this, so that it matters,
const LEAST_GAP: f64 = 0.05;
/// and at least this many standard errors, so that it is not chance.
const LEAST_STANDARD_ERRORS: f64 = 2.0;

/// Columns, each with its number of missing cells.
type Tally = Vec<(String, usize)>;

fn worded(tally: &Tally) -> String {
    listed(tally.iter().map(|(name, count)| format!("`{name}` ({})", grouped(*count))))
}

fn names(tally: &Tally) -> Vec<String> {
    tally.iter().map(|(name, _)| name.clone()).collect()
}

impl Dataset {
    pub(super) fn drop_incomplete_rows(&mut self) -> Result<()> {
        let present = self.rows.clone();
        if present.len() == 0 {
            let message = format!("{} has no rows to fit", self.table.name());
            return Err(Error::data(message, "check that it has data below its header, and a weight above 0"));
        }
        let response = self.response.columns();
        let roles = response.iter().map(|(name, values)| (*name, values, false));
        let variables = self.outline.variables.iter().zip(&self.values);
        let features = variables.map(|(variable, values)| (variable.name.as_str(), values, variable.holds.imputes()));
        let with_holes = roles.chain(features).filter(|(_, values, _)| values.has_missing());
        let (imputed, required): (Vec<_>, Vec<_>) = with_holes.partition(|&(.., is_imputed)| is_imputed);
        for (_, values, _) in &required {
            self.rows = self.rows.filter(|row| !values.is_missing(row));
        }
        let tally = |columns: Vec<(&str, &Values, bool)>, rows: &RowSelection| -> Tally {
            let count = |values: &Values| rows.iter().filter(|&row| values.is_missing(row)).count();
            let counts = columns.into_iter().map(|(name, values, _)| (name.to_owned(), count(values)));
            counts.filter(|&(_, count)| count > 0).collect()
        };
        let imputed = tally(imputed, &self.rows);
        let mut dropped = tally(required, &present);
        dropped.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        self.rows_dropped = present.len() - self.rows.len();

        if let Some((worst, _)) = dropped.first() {
            let [have, were] = if self.rows_dropped == 1 { ["has", "was"] } else { ["have", "were"] };
            let lost = format!(
                "{} of {} {have} a missing cell, in {}",
                grouped(self.rows_dropped),
                counted(present.len(), "row"),
                worded(&dropped)
            );
            if self.rows.len() == 0 || (2 * self.rows_dropped > present.len() && self.settings.missing.is_none()) {
                let message = format!("{}: {lost}", self.table.name());
                return Err(Error::data(message, self.ways_to_keep_rows(worst)).in_column(worst));
            }
            let priors = self.differing_class_priors(&present)?.unwrap_or_default();
            let message = format!("{lost}, and {were} left out{priors}");
            self.notices.push(Notice::new(NoticeKind::RowsDropped, names(&dropped), message));
        }
        if !imputed.is_empty() {
            let message = format!("missing cells were imputed in {}", worded(&imputed));
            self.notices.push(Notice::new(NoticeKind::Imputed, names(&imputed), message));
        }
        Ok(())
    }

    /// Only what would work for the column with the most missing cells.
    fn ways_to_keep_rows(&self, column: &str) -> Sentence {
        let has_role = self.response.columns().iter().any(|(name, _)| *name == column)
            || self.settings.offset.as_deref() == Some(column);
        let impute = sentence![", or keep the rows with ", Setting::MissingImpute];
        let help = if has_role {
            "fill in the cells, or choose another column".into()
        } else if self.settings.features.as_ref().is_some_and(|terms| terms.iter().all(|term| term.to_string() != "."))
        {
            sentence![format!("take `{column}` out of "), Setting::Features, impute]
        } else {
            sentence!["leave a column out with ", Setting::Ignore(Some(column.to_owned())), impute]
        };
        if self.rows.len() == 0 { help } else { sentence![help, ", or accept the loss with ", Setting::MissingDrop] }
    }

    /// The class priors of the dropped rows beside those of the kept ones, if they differ.
    fn differing_class_priors(&self, present: &RowSelection) -> Result<Option<String>> {
        let response = self.response.columns();
        let labelled = present.filter(|row| response.iter().all(|(_, values)| !values.is_missing(row)));
        let mut is_kept = vec![false; self.table.rows()];
        self.rows.iter().for_each(|row| is_kept[row] = true);
        let dropped = labelled.filter(|row| !is_kept[row]);
        if dropped.len() == 0 {
            return Ok(None);
        }
        let classes = self.response.occurring_classes(&labelled, &self.settings.rules)?;
        if classes.len() < 2 {
            return Ok(None);
        }
        let priors =
            |rows: &RowSelection| self.response.targets(&classes, rows).map(|targets| targets.priors(classes.len()));
        let of_dropped = priors(&dropped)?;
        let of_kept = priors(&self.rows)?;
        let of_all = priors(&labelled)?;
        let variance_factor = (dropped.len() as f64).recip() + (self.rows.len() as f64).recip();
        let differs = |class: usize| {
            let standard_error = (of_all[class] * (1.0 - of_all[class]) * variance_factor).sqrt();
            (of_dropped[class] - of_kept[class]).abs() >= LEAST_GAP.max(LEAST_STANDARD_ERRORS * standard_error)
        };
        let worded = |priors: &[f64]| {
            let each = classes.names().iter().zip(priors);
            listed(each.map(|(name, prior)| format!("{:.0}% `{}`", 100.0 * prior, shortened(name, 60))))
        };
        let sentence =
            || format!("; their classes are {}, against {} in the rest", worded(&of_dropped), worded(&of_kept));
        Ok((0..classes.len()).any(differs).then(sentence))
    }
}
