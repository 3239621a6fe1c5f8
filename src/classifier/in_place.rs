//! An L2 fit of a large, tall matrix that is not copied into a table.
//!
//! It covers only what needs none of a table's judgement. Anything else, an error included, is left to the table.

use std::fmt::Display;

use super::exact::{DEFAULT_C, estimate};
use super::{Estimator, Plan};
use crate::model::Model;
use crate::solve::{Matrix, Objective, Solver};
use crate::table::Table;
use crate::terms::{Columns, Dataset, Encoder, Encoding, standardise, wild_value};

/// A copy of fewer cells is no burden.
const FEWEST_CELLS: usize = 1 << 23;
/// The rows for each parameter in the sample that gives the curvature, which is at most a quarter of them all.
const SAMPLED: usize = 100;

impl Plan {
    pub(super) fn fit_in_place<T: Copy + Into<f64> + Sync>(
        &self,
        values: &[T],
        labels: &[impl Display],
    ) -> Option<Model> {
        let Estimator::Penalised(penalised) = &self.estimator else { return None };
        let is_plain = self.columns == Columns::default() && !self.balanced && self.runtime.device.is_none();
        let is_ridge = !penalised.penalty.is_tuned() && penalised.penalty.l1_ratio() == Some(0.0);
        let (rows, width) = (labels.len(), values.len() / labels.len());
        if !is_plain || !is_ridge || values.len() < FEWEST_CELLS || rows < 4 * SAMPLED * width {
            return None;
        }
        let labels = Table::new().with_labels(Table::LABEL, labels).ok()?;
        let dataset =
            Dataset::new(&labels, Table::LABEL, &Columns { features: Some(Vec::new()), ..Columns::default() }).ok()?;
        let classes = dataset.classes.len();
        let size = (SAMPLED * (width + 1) * (classes - 1)).max(rows / 16);
        if dataset.rows.len() < rows || rows < 4 * size || self.check_classes(classes).is_err() {
            return None;
        }

        let mut matrix = Matrix::new(values, dataset.targets(&dataset.rows).ok()?);
        let moments = matrix.moments();
        for (column, moments) in matrix.columns.iter_mut().zip(&moments) {
            if moments.constant && moments.deviation != 0.0 {
                return None;
            }
            standardise(column, moments, moments.mean, String::new).ok()?;
        }
        let sample = matrix.sample(size, classes, penalised.link);
        let ranges: Vec<[f64; 2]> = moments.iter().map(|moments| moments.extent).collect();
        if sample.design.columns.iter().zip(&ranges).any(|(column, &range)| wild_value(&column.values, range).is_some())
        {
            return None;
        }

        let (means, scales) = matrix.columns.iter().map(|column| (column.centre, column.scale)).unzip();
        let encoding =
            Encoding { rules: dataset.settings.rules.clone(), ..Encoding::of_numbers(means, scales, &ranges) };
        let encoder = Encoder::new(encoding, &dataset);
        let penalty = penalised.penalty.or_c(DEFAULT_C);
        let strengths = penalty.strengths(&self.penalty_factors(&sample.design, &encoder), rows as f64);
        let solver = Solver { listener: self.runtime.listener.clone(), ..Solver::default() };
        let solution = matrix.minimise(&solver, &sample, strengths.clone()).ok()?;
        let estimate = estimate(&Objective::new(&sample, strengths), &solution, &encoder, penalty);
        self.model_of_rows(encoder, estimate, &dataset, &dataset.rows).ok()
    }
}
