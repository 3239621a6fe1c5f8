//! The penalty path, and the choice of C along it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::estimator::Penalised;
use super::exact::estimate;
use super::prepared::Prepared;
use super::{Classifier, Estimator, Plan};
use crate::domain::{Folds, Penalty, RowSelection, Targets};
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result};
use crate::model::{Model, Tuning};
use crate::solve::Solver;
use crate::solve::path::Path;
use crate::table::Table;
use crate::terms::Dataset;

pub(crate) const DEFAULT_FOLDS: usize = 5;
/// Rough tuning uses as many of the folds as it takes to hold out this much: the rows times the classes' variance.
const ROUGH_EVIDENCE: f64 = 250.0;

/// It takes losses that differ by less than this share for equal.
const ROUGHLY_EQUAL: f64 = 0.002;

/// The exact fit at one C.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PathPoint {
    /// A larger C is a weaker penalty.
    pub c: f64,
    /// The model that a direct fit at this C gives.
    pub model: Model,
}

impl Classifier {
    /// The fits at each C of a `grid`, each started from the one before. The penalty's own C is not used.
    ///
    /// An empty grid asks for the one that [`Strength::Auto`](crate::Strength::Auto) uses. With L1, that starts at the
    /// largest C that zeroes every weight.
    pub fn path(&self, table: &Table, target: &str, grid: &[f64]) -> Result<Vec<PathPoint>> {
        let plan = self.plan()?;
        let Estimator::Penalised(penalised) = &plan.estimator else {
            return Err(Error::settings(
                "only an L1, L2 or elastic-net fit without hidden layers has a path",
                "choose such a penalty, and no hidden layers",
            ));
        };
        let l1_ratio = penalised.penalty.l1_ratio().unwrap_or(0.0);
        grid.iter().try_for_each(|&c| Penalty::l2(c).check())?;
        let dataset = plan.dataset(table, target)?;
        let Prepared { problem, encoder, .. } = &plan.prepare(&dataset, &dataset.rows)?;
        let path = Path { problem, factors: &plan.penalty_factors(&problem.design, encoder), l1_ratio };
        let grid = if grid.is_empty() { path.grid()? } else { grid.to_vec() };
        let mut points = Vec::new();
        path.walk(&grid, &Solver::default(), |objective, solution| {
            let c = grid[points.len()];
            let estimate = estimate(objective, solution, encoder, Penalty::elastic_net(c, l1_ratio));
            points.push(
                plan.model_of_rows(encoder.clone(), estimate, &dataset, &dataset.rows)
                    .map(|model| PathPoint { c, model }),
            );
            ControlFlow::Continue(())
        })?;
        points.into_iter().collect()
    }
}

impl Plan {
    pub(super) fn tune(&self, penalised: &Penalised, prepared: &Prepared, notices: &mut Vec<Notice>) -> Result<Tuning> {
        let Prepared { dataset, rows, problem, encoder, unbalanced } = prepared;
        let mut folds = cross_validation_folds(dataset, rows, unbalanced, penalised.folds, self.runtime.seed, notices)?;
        if self.is_trial {
            let variance: f64 = unbalanced.priors(problem.classes()).iter().map(|prior| prior * (1.0 - prior)).sum();
            let in_each = variance * rows.len() as f64 / folds.used.len() as f64;
            folds.used.truncate((ROUGH_EVIDENCE / in_each).ceil() as usize);
        }
        let factors = self.penalty_factors(&problem.design, encoder);
        let factors_of = |fold: u32| {
            let mut factors = factors.clone();
            if penalised.standardize && !encoder.encoding.centres.is_empty() {
                factors.splice(..encoder.encoding.centres.len(), deviations_without(prepared, &folds, fold));
            }
            factors
        };
        let path = Path { problem, factors: &factors, l1_ratio: penalised.penalty.l1_ratio().unwrap_or(0.0) };
        let c: Vec<f64> = path.grid()?.into_iter().step_by(if self.is_trial { 2 } else { 1 }).collect();
        let done = AtomicUsize::new(0);
        let tick = || {
            self.runtime.listener.tell(
                "choosing C",
                done.fetch_add(1, Ordering::Relaxed) + 1,
                Some(c.len() * folds.used.len()),
            )
        };
        let curve = path.cross_validate(&c, &folds, &factors_of, self.is_trial, &tick)?;

        let best = (0..c.len()).min_by(|&a, &b| curve.losses[a].total_cmp(&curve.losses[b])).unwrap_or(0);
        let simplest =
            curve.losses.iter().position(|&loss| loss <= curve.losses[best] + curve.errors[best]).unwrap_or(best);
        Ok(Tuning {
            folds: folds.used.len(),
            best_c: if self.is_trial { near_best(&c, &curve.losses, best) } else { c[best] },
            one_std_error_c: c[simplest],
            c,
            log_loss: curve.losses,
            std_error: curve.errors,
        })
    }
}

/// To one digit, the smallest C that is about as good as the `best`, moved along the parabola through its neighbours.
fn near_best(c: &[f64], losses: &[f64], best: usize) -> f64 {
    let best = losses.iter().position(|&loss| loss <= (1.0 + ROUGHLY_EQUAL) * losses[best]).unwrap_or(best);
    let shift = match losses.get(best.saturating_sub(1)..best + 2) {
        Some(&[left, middle, right]) if left + right > 2.0 * middle => {
            (left - right) / (left + right - 2.0 * middle) / 2.0
        }
        _ => 0.0,
    };
    format!("{:.0e}", c[best] * libm::pow(c[1] / c[0], shift.clamp(-0.5, 0.5))).parse().unwrap_or(c[best])
}

/// Each standardised column's deviation on the rows that a fold trains on. A fold that standardised its own rows would
/// penalise each weight times that.
fn deviations_without(Prepared { problem, encoder, unbalanced, .. }: &Prepared, folds: &Folds, fold: u32) -> Vec<f64> {
    let mut weights = unbalanced.relative_weights();
    folds.rows(fold, true).into_iter().for_each(|row| weights[row as usize] = 0.0);
    let total: f64 = weights.iter().sum();
    let deviation = |[sum, squares]: [f64; 2]| {
        let variance = squares / total - (sum / total).powi(2);
        if variance > 1e-12 * squares / total { variance.sqrt() } else { 1.0 }
    };
    problem.design.sums(&weights).into_iter().take(encoder.encoding.centres.len()).map(deviation).collect()
}

/// Equal stratified folds of some rows, with a notice for each class that is too rare for them.
pub(crate) fn cross_validation_folds(
    dataset: &Dataset,
    rows: &RowSelection,
    targets: &Targets<f64>,
    count: Option<usize>,
    seed: u64,
    notices: &mut Vec<Notice>,
) -> Result<Folds> {
    let (classes, count) = (dataset.classes.names(), count.unwrap_or(DEFAULT_FOLDS));
    let folds = Folds::new(targets, classes.len(), dataset.response.groups(rows).as_ref(), &vec![1.0; count], seed);
    if folds.used.is_empty() {
        return Err(Error::data(
            "there are too few rows or groups to hold any out and still train on every class",
            "cross-validation needs each class in at least two rows or groups",
        ));
    }
    let rare = [
        (&folds.untested, "in only one row or group, so always trained on and never held out"),
        (&folds.thin, "too rare to be in every fold"),
    ];
    for (rare, what) in rare.into_iter().filter(|(rare, _)| !rare.is_empty()) {
        let names: Vec<String> = rare.iter().map(|&class| classes[class].clone()).collect();
        let message = format!("classes that are {what}: {}", named(&names));
        notices.push(Notice::new(NoticeKind::Folds, names, message));
    }
    if folds.used.len() < count {
        let message = format!("there are rows or groups for only {} of {count} folds", folds.used.len());
        notices.push(Notice::new(NoticeKind::Folds, Vec::new(), message));
    }
    Ok(folds)
}
