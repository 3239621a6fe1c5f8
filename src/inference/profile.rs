//! Profile intervals: the values of a coefficient that the likelihood-ratio test would not reject.

use crate::kernel::{Cholesky, add_scaled, dot};
use crate::solve::{Objective, Solution, Solver};

/// The last secant, or where the profile is a wall the last bracket, spans this fraction of the way out.
const TOLERANCE: f64 = 1e-5;
/// A root this near the one that is wanted, with a slope this near its secant's, can be extrapolated…
const NEAR: f64 = 0.05;
/// …if its bend moves the limit by less than this fraction of the way out. The error is far less again.
const BEND: f64 = 1e-7;
/// The most that the distance from the estimate grows from one fit to the next.
const GROWTH: f64 = 4.0;
/// In standard errors, the longest first step of a joint search, and the step that ends it. That leaves about its square.
const LONGEST_STEP: f64 = 1.0;
const LAST_STEP: f64 = 5e-4;
/// The most that each of its steps may be of the one before.
const CONTRACTION: f64 = 0.5;
const MOST_FITS: usize = 100;
/// A fit can fail from a start that is far from its optimum, and is then tried again from nearer.
const MOST_FAILURES: usize = 4;

pub(crate) struct Profile<'a> {
    pub objective: &'a Objective<'a>,
    pub optimum: &'a Solution,
    pub information: &'a Cholesky,
}

/// The best fit with the combination held at a `distance` from its estimate.
struct Held {
    distance: f64,
    solution: Solution,
}

impl Profile<'_> {
    /// The value of a combination of the parameters at which the signed root of the rise in deviance is `quantile`.
    ///
    /// That root is usually nearly straight, and a few passes find it. Otherwise each trial value gets a fit of its own,
    /// and bisection takes over from Newton's method where it must.
    pub fn limit(&self, combination: &[f64], quantile: f64) -> Option<f64> {
        let objective = Objective { fixed: Some(combination), ..self.objective.clone() };
        let total = objective.problem.targets.total;
        let wanted = quantile.abs();
        // How the parameters follow the combination, for each standard error that it moves.
        let mut tangent = combination.to_vec();
        self.information.solve(&mut tangent);
        let std_error = (dot(combination, &tangent) / total).sqrt();
        tangent.iter_mut().for_each(|change| *change *= quantile.signum() / (total * std_error));
        let value =
            |distance: f64| dot(combination, &self.optimum.parameters) + quantile.signum() * distance * std_error;

        if let Some(distance) = self.in_one_search(combination, &tangent, wanted) {
            return Some(value(distance));
        }
        let mut inside = Held { distance: 0.0, solution: self.optimum.clone() };
        let mut outside = f64::INFINITY;
        let (mut last_distance, mut last_root) = (0.0, 0.0);
        let mut distance = wanted;
        let mut failures = 0;
        for _ in 0..MOST_FITS {
            let mut start = inside.solution.clone();
            add_scaled(&mut start.parameters, distance - inside.distance, &tangent);
            let Ok(solution) = Solver::default().minimise(&objective, start) else {
                failures += 1;
                distance = inside.distance + (distance - inside.distance) / 10.0;
                if failures > MOST_FAILURES { return None } else { continue }
            };
            let root = (2.0 * total * (solution.value - self.optimum.value)).max(0.0).sqrt();
            let secant = distance + (wanted - root) * (distance - last_distance) / (root - last_root);
            // The gradient is the constraint's Lagrange multiplier, and so gives the profile's own slope.
            let newton = distance + (wanted - root) * root / (total * dot(&solution.gradient, &tangent));
            // Both slopes together tell how the root bends.
            let bend = (secant - newton) * (newton - distance) / (last_distance - distance);
            let next = if bend.abs() < (newton - distance).abs() / 2.0 { newton + bend } else { secant };
            let is_straight =
                (root - wanted).abs() < NEAR && (secant - newton).abs() < NEAR * (newton - distance).abs();
            if is_straight && bend.abs() < BEND * distance {
                return Some(value(next));
            }
            if (root - wanted).abs() < TOLERANCE && (secant - distance).abs() < TOLERANCE * distance {
                return Some(value(secant));
            }
            let is_closing = (root - wanted).abs() < (last_root - wanted).abs() / 2.0;
            (last_distance, last_root) = (distance, root);

            let changes = solution.parameters.iter().zip(&inside.solution.parameters);
            tangent = changes.map(|(new, old)| (new - old) / (distance - inside.distance)).collect();
            if root < wanted {
                inside = Held { distance, solution };
            } else {
                outside = distance;
            }
            if outside - inside.distance < TOLERANCE * inside.distance {
                return Some(value(inside.distance));
            }
            distance = if is_closing && next > inside.distance && next < outside {
                next.min(GROWTH * distance)
            } else {
                ((inside.distance + outside) / 2.0).min(GROWTH * distance)
            };
        }
        None
    }

    /// The distance along `tangent` at which the root is `wanted`, by moving the combination and the other parameters at
    /// once (Venzon and Moolgavkar 1988). It steers by the estimate's information, and gives up unless that serves well.
    fn in_one_search(&self, combination: &[f64], tangent: &[f64], wanted: f64) -> Option<f64> {
        let total = self.objective.problem.targets.total;
        let (mut distance, mut parameters) = (wanted, self.optimum.parameters.clone());
        add_scaled(&mut parameters, distance, tangent);
        let mut last_step = LONGEST_STEP / CONTRACTION;
        loop {
            let (value, gradient) = self.objective.value_and_gradient(&parameters).ok()?;
            // Newton's step, less the part that would move the combination.
            let mut correction = gradient.clone();
            self.information.solve(&mut correction);
            let along = dot(combination, &correction) / dot(combination, tangent);
            add_scaled(&mut correction, -along, tangent);
            let newton_decrement = total * dot(&gradient, &correction);

            let root = (2.0 * total * (value - self.optimum.value) - newton_decrement).sqrt();
            let outwards = (wanted - root) * root / (total * dot(&gradient, tangent));
            distance += outwards;
            // In standard errors.
            let step = (outwards.powi(2) + newton_decrement.abs()).sqrt();
            if step.is_nan() || step >= CONTRACTION * last_step {
                return None;
            }
            if step < LAST_STEP && (root - wanted).abs() < NEAR {
                return Some(distance);
            }
            add_scaled(&mut parameters, -1.0, &correction);
            add_scaled(&mut parameters, outwards, tangent);
            last_step = step;
        }
    }
}
