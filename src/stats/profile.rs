//! Profile intervals: the values of a coefficient that the likelihood-ratio test would not reject.

use rayon::prelude::*;

use crate::fit::{Objective, Solution, Solver};
use crate::kernel::{Cholesky, add_scaled, dot};
use crate::message::{Error, ErrorKind, Result};

/// The lower and upper limit of each combination of the parameters, `quantile` standard errors' worth from the optimum.
pub(crate) fn profile_intervals(
    objective: &Objective,
    optimum: &Solution,
    information: &Cholesky,
    combinations: &[Vec<f64>],
    quantile: f64,
) -> Result<Vec<[f64; 2]>> {
    let limits = |combination: &Vec<f64>| {
        let objective = Objective { fixed: Some(combination), ..objective.clone() };
        Ok([
            limit(&objective, optimum, information, combination, -quantile)?,
            limit(&objective, optimum, information, combination, quantile)?,
        ])
    };
    combinations.par_iter().map(limits).collect()
}

/// Finds where the signed root of the rise in deviance is `wanted`. That root is nearly straight, so secants are quick.
fn limit(
    objective: &Objective,
    optimum: &Solution,
    information: &Cholesky,
    combination: &[f64],
    wanted: f64,
) -> Result<f64> {
    let total = objective.problem.targets.total;
    // How the parameters follow the combination near the optimum, for each standard error that it moves.
    let mut follow = combination.to_vec();
    information.solve(&mut follow);
    let error = (dot(combination, &follow) / total).sqrt();
    follow.iter_mut().for_each(|change| *change *= wanted.signum() / (total * error));

    let solver = Solver { tolerance: (1e-9 / total).clamp(1e-15, 1e-11), most_steps: 1000, ..Solver::new(objective) };
    let (mut last, mut last_distance, mut last_root) = (optimum.clone(), 0.0, 0.0);
    let (mut inside, mut outside, mut distance) = (0.0, f64::INFINITY, wanted.abs());
    for _ in 0..100 {
        let mut start = last.clone();
        add_scaled(&mut start.parameters, distance - last_distance, &follow);
        let solved = solver.minimise(objective, start)?;
        let root = (2.0 * total * (solved.value - optimum.value)).max(0.0).sqrt();
        *if root < wanted.abs() { &mut inside } else { &mut outside } = distance;
        let secant = distance + (wanted.abs() - root) * (distance - last_distance) / (root - last_root);
        let next = if (inside..=outside).contains(&secant) {
            secant.min(4.0 * distance)
        } else {
            (2.0 * distance).min((inside + outside) / 2.0)
        };
        if (next - distance).abs() < 1e-5 * distance {
            return Ok(dot(combination, &optimum.parameters) + wanted.signum() * next * error);
        }
        let change =
            solved.parameters.iter().zip(&last.parameters).map(|(new, old)| (new - old) / (distance - last_distance));
        follow = change.collect();
        (last, last_distance, last_root, distance) = (solved, distance, root, next);
    }
    Err(Error::new(ErrorKind::NotConverged, "a profile interval has no end that could be found", "use --interval wald"))
}
