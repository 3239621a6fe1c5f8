//! A caller's matrix, read in place. Each pass turns one block of its rows at a time into an ordinary design.

use std::ops::Range;
use std::sync::Arc;

use super::objective::Population;
use super::{Objective, Problem, Solution, Solver, exact};
use crate::domain::{Link, Shape, Strengths, Targets};
use crate::kernel::{self, Column, Design, Importance, Moments, Total, Weighing, add_scaled, fold, tiles};
use crate::message::Result;

/// A block and its copy stay in the second-level cache.
const BLOCK_CELLS: usize = 1 << 15;
/// Rows that stay in the first-level cache while their columns are copied.
const RUN: usize = 128;

pub(crate) struct Matrix<'a, T> {
    /// `[rows, columns]`
    values: &'a [T],
    /// Their centres and scales, without values.
    pub columns: Vec<Column>,
    /// Unweighted.
    targets: Targets<f64>,
}

impl<'a, T: Copy + Into<f64> + Sync> Matrix<'a, T> {
    pub fn new(values: &'a [T], targets: Targets<f64>) -> Self {
        Self { values, columns: vec![Column::new(Arc::default()); values.len() / targets.rows()], targets }
    }

    fn rows(&self, rows: Range<usize>) -> &[T] {
        &self.values[rows.start * self.columns.len()..rows.end * self.columns.len()]
    }

    /// Of some whole rows.
    fn design(&self, values: &[T]) -> Design {
        let (width, rows) = (self.columns.len(), values.len() / self.columns.len());
        let (mut columns, mut run) = (Vec::from_iter((0..width).map(|_| Vec::with_capacity(rows))), Vec::<f64>::new());
        for values in values.chunks(RUN * width) {
            // Memory is read in order, which is far quicker than a column at a time.
            run.clear();
            run.extend(values.iter().map(|&value| value.into()));
            for (column, at) in columns.iter_mut().zip(0..width) {
                column.extend(run.chunks_exact(width).map(|row| row[at]));
            }
        }
        let column = |(values, column): (Vec<f64>, &Column)| Column { values: Arc::new(values.into()), ..*column };
        Design::dense(rows, columns.into_iter().zip(&self.columns).map(column).collect())
    }

    /// Merges, from left to right, what each block of rows gives.
    fn fold<R: Send>(
        &self,
        of_block: impl Fn(Range<usize>, Design) -> R + Sync,
        merge: impl Fn(&mut R, R) + Sync,
    ) -> R {
        let size = (BLOCK_CELLS / self.columns.len()).max(256).next_multiple_of(32);
        let part = |rows: Range<usize>| {
            let mut results = tiles(rows, size).map(|rows| of_block(rows.clone(), self.design(self.rows(rows))));
            let mut first = results.next().expect("a part has rows");
            results.for_each(|result| merge(&mut first, result));
            first
        };
        fold(self.targets.rows(), 40 * self.columns.len(), 0, part, &merge)
    }

    /// Each column's. They are not finite if one of its values is not.
    pub fn moments(&self) -> Vec<Moments> {
        let of_block = |rows: Range<usize>, design: Design| {
            let weighing = Weighing::new(rows.len(), None);
            (rows.len(), Vec::from_iter(design.columns.iter().map(|column| weighing.moments(&column.values))))
        };
        let merged = self.fold(of_block, |(rows, left), (more, right)| {
            *rows += more;
            left.iter_mut().zip(&right).for_each(|(left, right)| left.absorb(right, more as f64 / *rows as f64));
        });
        merged.1
    }

    /// About `size` rows, as [`Problem::sample`] draws them.
    pub fn sample(&self, size: usize, classes: usize, link: Link) -> Problem {
        let is_tame = self.columns.iter().all(Column::is_tame);
        let sizes = if is_tame { Vec::new() } else { self.fold(|_, design| design.leverage_bounds(), Vec::extend) };
        let balanced = self.targets.balancing(&self.targets.priors(classes));
        let importance = Importance { rows: self.targets.rows(), weights: &balanced, sizes: &sizes };
        let sample = importance.subsample(importance.total() / size as f64);
        let rows: Vec<&[T]> = sample.rows.iter().map(|&row| self.rows(row as usize..row as usize + 1)).collect();
        let design = self.design(&rows.concat());
        let targets = Targets { total: self.targets.total, ..self.targets.pick(&sample.rows).weighted(sample.factors) };
        Problem::new(design, targets, classes, link)
    }

    /// The optimum of all the rows, which starts from that of the `sample` and takes its curvature.
    pub fn minimise(&self, solver: &Solver, sample: &Problem, strengths: Strengths) -> Result<Solution> {
        let on_sample = Objective::new(sample, strengths);
        let start = exact::minimise(&Solver { rough: Some(exact::ON_SAMPLE), ..Solver::default() }, &on_sample, None)?;
        solver.minimise(&Objective { population: Some(self), ..on_sample }, start.parameters.into())
    }
}

impl<T: Copy + Into<f64> + Sync> Population for Matrix<'_, T> {
    fn cost(&self, shape: &Shape, parameters: &[f64], with_magnitudes: bool) -> Result<Total> {
        let of_block = |rows: Range<usize>, design: Design| {
            let targets = Targets {
                total: self.targets.total,
                ..self.targets.pick(&Vec::from_iter(rows.start as u32..rows.end as u32))
            };
            kernel::costs(&design, shape, &[parameters], &targets, with_magnitudes).remove(0)
        };
        Ok(self.fold(of_block, |left, right| {
            left.value += right.value;
            add_scaled(&mut left.gradient, 1.0, &right.gradient);
            add_scaled(&mut left.magnitudes, 1.0, &right.magnitudes);
        }))
    }
}
