//! All that there is to draw of one model beside its rows.

use super::{Dependence, FittedCurve, SteppedRatio, WeightPath, Wiring};
use crate::inference::{LogOddsBin, Residual, TermTables};
use crate::message::{Result, require};
use crate::model::Model;
use crate::table::Table;

/// The columns whose observed log-odds are found.
const MOST_BINNED_COLUMNS: usize = 2;

/// What does not apply to the model is empty.
pub(crate) struct Explanation {
    pub curve: Option<FittedCurve>,
    /// From the strongest down.
    pub odds_ratios: Vec<SteppedRatio>,
    pub wiring: Option<Wiring>,
    /// From the largest weight down.
    pub paths: Vec<WeightPath>,
    pub dependence: Dependence,
    /// Of the most important columns that have enough values to show a curve.
    pub log_odds: Vec<(String, Vec<LogOddsBin>)>,
    /// From the most influential row down.
    pub residuals: Option<Vec<Residual>>,
}

impl Explanation {
    /// `path` has each value of C on a penalty path, with its model.
    pub fn new(model: &Model, tables: &TermTables, table: &Table, path: &[(f64, &Model)]) -> Result<Self> {
        let is_alike = |other: &Model| {
            other.centres.len() == model.centres.len()
                && other.classes() == model.classes()
                && other.hidden() == model.hidden()
        };
        require(
            path.iter().all(|(_, other)| is_alike(other)),
            "the path has other terms or classes than the model",
            "find it with the model's own settings and table",
        )?;
        let analysis = model.analyse(table)?;
        let sample = analysis.sample();
        let deviations = analysis.standard_deviations()?;
        let dependence = Dependence::new(&[model], &sample, &deviations)?;
        let names = dependence.importance.iter().map(|column| &column.name);
        let binned = names.filter_map(|name| Some((name.clone(), analysis.linearity(name).ok()?)));
        Ok(Self {
            curve: analysis.fitted_curve(&sample)?,
            odds_ratios: tables.odds_ratios.as_ref().map_or(Vec::new(), |ratios| deviations.stepped(model, ratios)),
            wiring: deviations.wiring(model),
            paths: deviations.paths(model, path),
            log_odds: binned.filter(|(_, bins)| bins.len() > 2).take(MOST_BINNED_COLUMNS).collect(),
            residuals: analysis.notable_residuals().ok(),
            dependence,
        })
    }
}
