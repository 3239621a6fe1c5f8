//! Rows of a dataset, encoded and standardised, and the way back to the table's own terms and units.

use super::Classifier;
use crate::domain::{RowSelection, Shape, Targets};
use crate::kernel::{Column, Design, Moments};
use crate::message::{Error, Result, Setting, limits, sentence};
use crate::solve::Problem;
use crate::terms::{Dataset, Encoding};

pub(super) struct Prepared<'a> {
    pub dataset: &'a Dataset,
    pub rows: &'a RowSelection,
    pub encoding: Encoding,
    pub problem: Problem,
    /// The problem's targets before any class weights.
    pub unbalanced: Targets<f64>,
}

/// Centres and scales a column. Where a fit is exact, any centre gives the same answer, and one from the middle of the
/// values keeps their digits even beside an extreme row. Training wants the mean.
pub(super) fn standardise(
    column: &mut Column,
    moments: Moments,
    to_mean: bool,
    name: impl Fn() -> String,
) -> Result<()> {
    if !moments.constant && !(limits::MAGNITUDE.recip()..=limits::MAGNITUDE).contains(&moments.deviation) {
        let message = format!(
            "`{}` must hold finite numbers whose spread is between {:e} and {:e}",
            name(),
            limits::MAGNITUDE.recip(),
            limits::MAGNITUDE
        );
        return Err(Error::new(
            crate::ErrorKind::Limit,
            message,
            "change the column's units, or mark an extreme value as missing",
        ));
    }
    column.standardise(&moments, if to_mean { moments.mean } else { moments.median });
    Ok(())
}

impl Classifier {
    pub(super) fn prepare<'a>(&self, dataset: &'a Dataset, rows: &'a RowSelection) -> Result<Prepared<'a>> {
        let (unbalanced, classes) = (dataset.targets(rows)?, dataset.classes.len());
        let mut encoding =
            dataset.encoding(rows, &unbalanced, !self.has_hidden() && self.chosen_penalty().l1_ratio().is_none())?;
        let parameters = Shape::classifier(encoding.width(), &self.training.layers(), classes, self.link).parameters();
        limits::PARAMETERS.check("the model", parameters, "use fewer columns, levels or hidden units")?;
        if encoding.reference_levels {
            let size = (encoding.width() + 1) * if self.method == crate::model::Method::Lda { 1 } else { classes - 1 };
            limits::COVARIANCE.check(
                "the model",
                size,
                sentence!["use ", Setting::PenaltyL2, ", or leave out the columns with the most levels"],
            )?;
        }

        let mut design = encoding.design(&dataset.values, rows)?.without_empty_columns();
        let moments = design.moments(&unbalanced);
        for ((column, moments), &term) in design.columns.iter_mut().zip(moments).zip(&design.terms) {
            standardise(column, moments, self.has_hidden(), || encoding.names_of(&[term]).concat())?;
        }
        encoding.centres = design.columns.iter().map(|column| column.centre).collect();
        encoding.scales = design.columns.iter().map(|column| column.scale).collect();
        let targets = if self.balanced { unbalanced.balanced(rows.len(), classes) } else { unbalanced.clone() };
        let problem = Problem::new(design, targets, classes, self.link);
        let problem = if self.has_hidden() { problem } else { problem.densified() };
        Ok(Prepared { dataset, rows, encoding, problem, unbalanced })
    }

    /// What each input's weight is multiplied by before it is penalised. Only numeric columns are standardised.
    pub(super) fn penalty_factors(&self, design: &Design, encoding: &Encoding) -> Vec<f64> {
        let standardised = if self.raw { 0 } else { encoding.centres.len() };
        (0..design.width()).map(|input| if input < standardised { 1.0 } else { design.scale(input) }).collect()
    }
}
