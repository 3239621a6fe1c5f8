//! The penalty path, and the choice of C along it.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Classifier;
use super::prepared::Prepared;
use crate::domain::{Folds, Penalty, RowSelection, Targets};
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result, require};
use crate::model::{Estimate, Model, Tuning};
use crate::solve::Solver;
use crate::solve::path::Path;
use crate::table::Table;
use crate::terms::Dataset;
use crate::terms::Encoder;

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
        self.check()?;
        let no_path = || {
            Error::settings(
                "only an L1, L2 or elastic-net fit without hidden layers has a path",
                "choose such a penalty, and no hidden layers",
            )
        };
        let l1_ratio = self.chosen_penalty().l1_ratio().filter(|_| !self.has_hidden()).ok_or_else(no_path)?;
        require(
            grid.iter().all(|c| (1e-100..=1e100).contains(c)),
            "every C must be a positive number, from 1e-100 to 1e100",
            "a larger C is a weaker penalty",
        )?;
        let dataset = self.dataset(table, target)?;
        let prepared = self.prepare(&dataset, &dataset.rows)?;
        let path = Path {
            problem: &prepared.problem,
            factors: &self.penalty_factors(&prepared.problem.design, &prepared.encoding),
            l1_ratio,
        };
        let (grid, mut estimate) = (if grid.is_empty() { path.grid()? } else { grid.to_vec() }, Vec::new());
        path.walk(&grid, &Solver::default(), |objective, solution| {
            estimate.push(Estimate::linear(
                objective,
                &prepared.encoding,
                dataset.reference_class,
                solution,
                Penalty::elastic_net(grid[estimate.len()], l1_ratio),
            ))
        })?;
        let point = |(estimate, &c): (Estimate, &f64)| {
            Ok(PathPoint {
                c,
                model: self.assemble(
                    Encoder::of(&dataset, prepared.encoding.clone()),
                    estimate.on(&prepared, dataset.notices.clone()),
                )?,
            })
        };
        estimate.into_iter().zip(&grid).map(point).collect()
    }

    /// The stratified folds of some rows, with a notice for each class that is too rare for them.
    pub(crate) fn make_folds(
        &self,
        dataset: &Dataset,
        rows: &RowSelection,
        targets: &Targets<f64>,
        notices: &mut Vec<Notice>,
    ) -> Result<Folds> {
        let (classes, wanted) = (dataset.classes.names(), self.folds.unwrap_or(5));
        let folds =
            Folds::new(targets, rows.len(), classes.len(), dataset.response.groups(rows).as_ref(), wanted, self.seed)?;
        for (rare, what) in [
            (&folds.untested, "in only one row or group, so always trained on and never held out"),
            (&folds.thin, "too rare to be in every fold"),
        ] {
            let names: Vec<String> = rare.iter().map(|&class| classes[class].clone()).collect();
            notices.extend((!names.is_empty()).then(|| {
                Notice::new(NoticeKind::Folds, names.clone(), format!("classes that are {what}: {}", named(names)))
            }));
        }
        let fewer = || {
            Notice::new(
                NoticeKind::Folds,
                Vec::new(),
                format!("there are rows or groups for only {} of {wanted} folds", folds.used.len()),
            )
        };
        notices.extend((folds.used.len() < wanted).then(fewer));
        Ok(folds)
    }

    pub(super) fn tune(&self, prepared: &Prepared, l1_ratio: f64, notices: &mut Vec<Notice>) -> Result<Tuning> {
        let (problem, design) = (&prepared.problem, &prepared.problem.design);
        let (factors, folds) = (
            self.penalty_factors(design, &prepared.encoding),
            self.make_folds(prepared.dataset, prepared.rows, &prepared.unbalanced, notices)?,
        );
        // A fold that standardised its own rows would penalise each weight times its spread in those rows.
        let factors_of = |fold: u32| {
            let mut factors = factors.clone();
            if !self.raw && !design.columns.is_empty() {
                let weights: Vec<f64> = (0..problem.rows())
                    .map(|row| {
                        if folds.of_row[row] == fold {
                            0.0
                        } else {
                            prepared.unbalanced.weight(row) / prepared.unbalanced.total
                        }
                    })
                    .collect();
                let total: f64 = weights.iter().sum();
                for (factor, [sum, squares]) in
                    factors.iter_mut().zip(design.sums(&weights)).take(prepared.encoding.centres.len())
                {
                    let variance = squares / total - (sum / total).powi(2);
                    *factor = if variance > 1e-12 * squares / total { variance.sqrt() } else { 1.0 };
                }
            }
            factors
        };
        let path = Path { problem, factors: &factors, l1_ratio };
        let (c, done) = (path.grid()?, AtomicUsize::new(0));
        let tick = || {
            self.listener.tell("choosing C", done.fetch_add(1, Ordering::Relaxed) + 1, Some(c.len() * folds.used.len()))
        };
        let curve = path.cross_validate(&c, &folds, &factors_of, &tick)?;
        let best = (0..c.len()).fold(0, |best, at| if curve.losses[at] < curve.losses[best] { at } else { best });
        let simplest =
            curve.losses.iter().position(|&loss| loss <= curve.losses[best] + curve.errors[best]).unwrap_or(best);
        Ok(Tuning {
            folds: folds.used.len(),
            best_c: c[best],
            one_std_error_c: c[simplest],
            c,
            log_loss: curve.losses,
            std_error: curve.errors,
        })
    }
}
