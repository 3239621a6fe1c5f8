//! The one loop that finds a minimiser.

use faer::Mat;

use super::certificate::{TOLERANCE, backward_error};
use super::curvature::{Curvature, is_damped, is_rough};
use super::lbfgs::Secant;
use super::line_search::line_search;
use super::objective::{Extra, Objective, Point};
use super::preconditioner::{Preconditioner, first_preconditioner};
use crate::kernel::Precision;
use crate::message::{Error, ErrorKind, Listener, Result, Setting, sentence};

/// Far more than L-BFGS needs on any problem that has been tried.
const MOST_STEPS: usize = 20_000;
/// A step of Newton's moves a far row's logit by about 1, and past 745 the row's gradient is zero.
const MOST_NEWTON_STEPS: usize = 1000;
/// A whole Hessian is not trusted after a step that gains under this share of its Newton decrement. A half is due.
const POOR_GAIN: f64 = 0.05;
/// The Newton decrement that the last step may be expected to leave. Steps that shrink slowly leave more.
const LEFT_OVER: f64 = 5e-14;
/// Steps in which the backward error must halve, or the curvature is no longer trusted.
const PATIENCE: usize = 8;

#[derive(Clone)]
pub(crate) struct Solution {
    pub parameters: Vec<f64>,
    /// The objective there, or NaN for a start that has not been evaluated.
    pub value: f64,
    /// Of the smooth part. Empty where it is not known.
    pub gradient: Vec<f64>,
    pub steps: usize,
    /// The last curvature, which a nearby problem can start with.
    pub curvature: Option<Curvature>,
    /// The cost's Hessian there, if the solver wanted it and had it.
    pub information: Option<Mat<f64>>,
}

impl From<Vec<f64>> for Solution {
    fn from(parameters: Vec<f64>) -> Self {
        Self { parameters, value: f64::NAN, gradient: Vec::new(), steps: 0, curvature: None, information: None }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Solver {
    /// For a start or a fold: stop, uncertified, after a step whose Newton decrement is this share of the objective.
    pub rough: Option<f64>,
    pub most_steps: Option<usize>,
    /// Whether the last pass should bring the cost's Hessian along, where it can.
    pub wants_information: bool,
    pub listener: Listener,
}

impl Solver {
    /// The optimum, or an error.
    pub fn minimise(&self, objective: &Objective, start: Solution) -> Result<Solution> {
        optimal(self.descend(objective, start)?)
    }

    /// The same from a start that should be the optimum already, and so is offered to the certificate first.
    pub(super) fn confirm(&self, objective: &Objective, start: Solution) -> Result<Solution> {
        let point = objective.evaluate(start.parameters, Extra::Magnitudes)?;
        if backward_error(objective, &point) > TOLERANCE / 10.0 {
            return optimal(self.descend_from(objective, point, None, start.steps)?);
        }
        Ok(Solution { parameters: point.parameters, value: point.value, gradient: point.gradient, ..start })
    }

    /// The lowest point that was reached, and whether it is the optimum.
    pub(super) fn descend(&self, objective: &Objective, mut start: Solution) -> Result<(Solution, bool)> {
        objective.strengths.recentre(&mut start.parameters, objective.problem.outputs());
        let is_exact = start.curvature.is_none() && first_preconditioner(objective) >= Preconditioner::Exact;
        let extra =
            if is_exact && objective.has_second_order() { Extra::Hessian(Precision::Double) } else { Extra::None };
        self.descend_from(objective, objective.evaluate(start.parameters, extra)?, start.curvature, start.steps)
    }

    /// The same from a point that has been evaluated, and was reached in `earlier` steps.
    pub(super) fn descend_from(
        &self,
        objective: &Objective,
        mut point: Point,
        curvature: Option<Curvature>,
        earlier: usize,
    ) -> Result<(Solution, bool)> {
        let mut curvature = match curvature {
            Some(curvature) => curvature.reused(objective),
            None => Curvature::new(first_preconditioner(objective), objective, &mut point)?,
        };
        let (mut steps, mut newton_steps, mut is_optimal) = (0, 0, false);
        let mut last_decrement = f64::INFINITY;
        let mut stagnation = Stagnation { error: f64::INFINITY, step: 0 };
        while steps < self.most_steps.unwrap_or(MOST_STEPS)
            && newton_steps < MOST_NEWTON_STEPS
            && point.value.is_finite()
        {
            self.listener.tell("solving", steps, None);
            steps += 1;
            newton_steps += usize::from(curvature.is_newton());

            let tolerance = self.rough.unwrap_or_else(|| tolerance(objective, &curvature));
            let step = curvature.direction(objective, &point, tolerance);
            let decrement = step.newton_decrement / objective.scale(&point);
            // Where rounding has taken over, the decrement stops falling. Near a rough tolerance, which only a device's
            // `f32` rounds at, it may merely have risen for a step, as that of L-BFGS does.
            let is_near_rounding =
                decrement <= 1e3 * tolerance && (self.rough.is_none() || objective.population.is_some());
            let is_quick =
                !objective.problem.is_small() && is_quick(decrement, last_decrement, curvature.is_exact(objective));
            let is_last = decrement <= tolerance || is_quick || (is_near_rounding && last_decrement <= decrement);
            // A rough solution is never certified, so it must not end on a step that damping has shortened.
            let is_last = is_last && !(self.rough.is_some() && curvature.is_newton() && is_damped(&step, &point));
            last_decrement = decrement;

            let extra = match is_last {
                true if self.wants_information && objective.has_second_order() => Extra::Information,
                true if self.rough.is_none() => Extra::Magnitudes,
                false if curvature.wants_hessian(objective, decrement, tolerance) => {
                    Extra::Hessian(curvature.precision())
                }
                _ => Extra::None,
            };
            let next = line_search(objective, &point, &step, extra)?;
            let is_stuck = next.is_none();
            let gain = next.as_ref().map_or(0.0, |next| (point.value - next.value) / step.newton_decrement);
            // A rough solution is reached sooner by learning from a poor step than by Newton's steps.
            let is_poor = curvature.is_whole() && gain < POOR_GAIN && decrement > 1e-8 && !is_rough(tolerance);
            let secant = next.map(|next| Secant::between(&std::mem::replace(&mut point, next), &point));
            let mut is_trusted = !is_stuck && !is_poor;
            if is_last && self.rough.is_some() {
                is_optimal = true;
            } else if is_last || (is_stuck && curvature.is_newton()) {
                let error = certify(objective, &mut point)?;
                is_optimal = error <= TOLERANCE;
                is_trusted &= !stagnation.is_shown_by(error, steps);
            }
            if is_optimal {
                break;
            }
            match secant {
                Some(secant) if is_trusted || curvature.is_newton() => {
                    curvature.update(objective, &mut point, secant, decrement, tolerance)?
                }
                _ if curvature.distrust(objective, &mut point)? => {}
                _ => break,
            }
        }
        let Point { parameters, value, gradient, hessian, .. } = point;
        let information = hessian.filter(|_| self.wants_information && is_optimal);
        let steps = earlier + steps;
        Ok((Solution { parameters, value, gradient, steps, curvature: Some(curvature), information }, is_optimal))
    }
}

pub(super) fn optimal((solution, is_optimal): (Solution, bool)) -> Result<Solution> {
    if is_optimal { Ok(solution) } else { Err(not_converged(solution.steps)) }
}

/// The Newton decrement, as a share of the objective, at which one more step should pass the certificate.
fn tolerance(objective: &Objective, curvature: &Curvature) -> f64 {
    if curvature.is_newton() && !objective.firth && objective.population.is_none() {
        // That step squares the error.
        1e-11
    } else if objective.problem.is_small() && objective.population.is_none() && objective.fixed.is_none() {
        // Steps cost next to nothing, and buy the last digits. A profile needs only the value, which has them already.
        1e-17
    } else {
        1e-12
    }
}

/// Whether steps shrink so quickly that this one will leave next to nothing. An exact Hessian squares their rate.
fn is_quick(decrement: f64, last_decrement: f64, is_exact: bool) -> bool {
    let rate = if last_decrement.is_finite() { decrement / last_decrement } else { 1.0 };
    decrement < 4.0 * LEFT_OVER.sqrt() && decrement * rate.powi(if is_exact { 2 } else { 1 }) < LEFT_OVER
}

fn certify(objective: &Objective, point: &mut Point) -> Result<f64> {
    if point.magnitudes.is_empty() {
        *point = objective.evaluate(std::mem::take(&mut point.parameters), Extra::Magnitudes)?;
    }
    Ok(backward_error(objective, point))
}

/// The lowest backward error so far, to within a half, and the step that reached it.
struct Stagnation {
    error: f64,
    step: usize,
}

impl Stagnation {
    fn is_shown_by(&mut self, error: f64, step: usize) -> bool {
        let is_stagnant = error > self.error / 2.0 && step >= self.step + PATIENCE;
        if error <= self.error / 2.0 || is_stagnant {
            *self = Self { error, step };
        }
        is_stagnant
    }
}

pub(super) fn not_converged(steps: usize) -> Error {
    let message = format!("the fit did not reach its optimum in {steps} steps");
    let advice = "look for extreme values and nearly collinear columns, or use ";
    Error::new(ErrorKind::NotConverged, message, sentence![advice, Setting::PenaltyL2, " with a smaller ", Setting::C])
}
