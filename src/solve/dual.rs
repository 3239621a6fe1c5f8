//! An L2 fit with more columns than rows, as a problem of rows × rows.
//!
//! The optimal weights are `R⁻¹ Xᵀ α` for some `α`, where `R` holds the ridges. With `X R⁻¹ Xᵀ = L Lᵀ`, the columns of `L`
//! under a ridge of 1 therefore reach the same logits at the same penalty.

use std::sync::Arc;

use super::{Objective, Problem, Solution, Solver, exact};
use crate::domain::Strengths;
use crate::kernel::{self, Cholesky, Column, Design};

/// With more rows, their products cost more than the steps that they save.
const MOST_ROWS: usize = 1000;

/// The optimum, as nearly as rounding in the rows' products allows. `None` where this way does not apply or pay.
pub(super) fn solve(objective: &Objective) -> Option<Solution> {
    let Objective { problem, strengths, .. } = objective;
    let (design, rows, outputs) = (&problem.design, problem.rows(), problem.outputs());
    let is_wide = rows <= MOST_ROWS && design.width() > 4 * rows && design.sparse.is_none();
    if !is_wide || objective.population.is_some() || strengths.has_lasso() || strengths.ridge.contains(&0.0) {
        return None;
    }
    let products = design.row_products(&strengths.ridge);
    let factor = Cholesky::damped(&products)?;
    // This scale gives the rows a mean length of 1.
    let scale = (rows as f64 / products.diagonal().column_vector().sum()).sqrt();
    let columns = (0..rows).map(|at| Column { scale, ..Column::new(Arc::new(factor.column(at).into())) }).collect();
    let square = Problem::new(Design::dense(rows, columns), problem.targets.clone(), problem.classes(), problem.link());
    let of_square = Objective::new(&square, Strengths::new(&vec![scale; rows], 1.0, 0.0));
    let Solution { mut parameters, steps, .. } = exact::minimise(&Solver::default(), &of_square, None).ok()?;

    let intercepts = parameters.split_off(rows * outputs);
    parameters.resize((rows + 1) * outputs, 0.0);
    let logits = kernel::logits(&square.design, &square.shape, &parameters);
    let mut weights = vec![0.0; design.width() * outputs];
    for output in 0..outputs {
        let mut alpha: Vec<f64> = logits[output..].iter().step_by(outputs).copied().collect();
        factor.solve(&mut alpha);
        let own = weights[output..].iter_mut().step_by(outputs);
        own.zip(design.sums(&alpha))
            .zip(&strengths.ridge)
            .for_each(|((weight, [sum, _]), ridge)| *weight = sum / ridge);
    }
    weights.extend(intercepts);
    weights.iter().all(|weight| weight.is_finite()).then(|| Solution { steps, ..weights.into() })
}
