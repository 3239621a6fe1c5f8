//! From a gradient to a step, and when to pay for better curvature.
//!
//! The solver starts with the best preconditioner that costs only a few passes, and L-BFGS makes up for what that lacks.
//! When progress is slow it buys a better one. When that fails too it takes damped Newton steps, which must work.

use super::hessian::Hessian;
use super::lasso::subgradient;
use super::lbfgs::{LbfgsHistory, Secant};
use super::line_search::Step;
use super::objective::{Objective, Point};
use super::preconditioner::{Preconditioner, affordable, second_order_cost};
use super::quadratic;
use crate::kernel::{Precision, add_scaled, dot};
use crate::message::{Error, ErrorKind, Result};

/// Steps beyond the cost of Newton's own that an exact Hessian may be kept and renewed for.
const MOST_STALE_STEPS: f64 = 30.0;
/// A tolerance above this is for a start or a fold.
const ROUGH: f64 = 1e-6;
/// Beyond this decrement, the Hessian changes too quickly to be worth knowing exactly.
const NEAR_OPTIMUM: f64 = 0.02;
/// A Newton decrement in the log-likelihood under which a step is less than a standard error long.
const NEAR_FIRTHS: f64 = 1.0;
/// Steps that Firth's Hessian is kept for when they are that short.
const FIRTH_STALE_STEPS: usize = 16;

#[derive(Clone)]
pub(crate) struct Curvature {
    preconditioner: Preconditioner,
    hessian: Hessian,
    history: LbfgsHistory,
    /// Steps taken with this kind of preconditioner.
    steps: usize,
    /// The Newton decrement of each step since the Hessian was found, as a share of the objective.
    decrements: Vec<f64>,
    /// Whether the Hessian is this objective's, rather than a neighbour's.
    is_own: bool,
    /// Whether it has been distrusted once already.
    has_failed: bool,
}

impl Curvature {
    pub(super) fn new(preconditioner: Preconditioner, objective: &Objective, point: &mut Point) -> Result<Self> {
        let hessian = hessian(preconditioner, objective, point)?;
        let (history, decrements) = (LbfgsHistory::default(), Vec::new());
        Ok(Self { preconditioner, hessian, history, steps: 0, decrements, is_own: true, has_failed: false })
    }

    /// For the next problem in a series, with the same parameters.
    pub(super) fn reused(mut self, objective: &Objective) -> Self {
        // Firth's history knows what no Hessian of its own does, but its steps would break a constraint.
        if !objective.firth || objective.fixed.is_some() {
            self.history.clear();
        }
        Self { steps: 0, decrements: Vec::new(), is_own: false, has_failed: false, ..self }
    }

    /// A sample's curvature at its solution, for the problem that it was drawn from.
    pub(super) fn for_more_rows(self, sample: &Objective, parameters: &[f64]) -> Option<Self> {
        let hessian = Hessian::new(self.preconditioner.min(Preconditioner::Exact), sample, parameters, &[])?;
        Some(Self { hessian, preconditioner: self.preconditioner.min(Preconditioner::Sampled), ..self })
    }

    /// Whether the Hessian is the cost's own, and was found at the current point.
    pub(super) fn is_exact(&self, objective: &Objective) -> bool {
        self.preconditioner >= Preconditioner::Exact
            && self.is_own
            && self.decrements.is_empty()
            && objective.has_second_order()
    }

    /// Whether the Hessian is found afresh at every step.
    pub(super) fn is_newton(&self) -> bool {
        self.preconditioner == Preconditioner::Newton && self.is_own
    }

    /// Whether the Hessian is one matrix over all the parameters.
    pub(super) fn is_whole(&self) -> bool {
        self.preconditioner >= Preconditioner::Sampled
    }

    pub(super) fn direction(&self, objective: &Objective, point: &Point, tolerance: f64) -> Step {
        if let Hessian::Matrix(matrix) = &self.hessian {
            let tolerance = (!self.is_newton()).then_some(tolerance);
            return quadratic::proximal_step(matrix, point, &objective.lasso(), tolerance);
        }
        if objective.strengths.has_lasso() {
            return self.orthant_direction(objective, point);
        }
        let constraint = objective.fixed.map(|fixed| {
            let mut solved = fixed.to_vec();
            self.hessian.solve(&mut solved, None);
            (fixed, solved)
        });
        let project = |vector: &mut [f64]| {
            if let Some((fixed, solved)) = &constraint {
                add_scaled(vector, -dot(fixed, vector) / dot(fixed, solved), solved);
            }
        };
        let mut direction: Vec<f64> = point.gradient.iter().map(|gradient| -gradient).collect();
        let precondition = |vector: &mut [f64]| {
            self.hessian.solve(vector, None);
            project(vector);
        };
        let scale = match (&self.hessian, self.history.latest()) {
            // Separated classes leave Firth's objective far flatter than its Hessian in most directions, though not in
            // all. The usual scale heeds the steep ones, so its geometric mean is taken with that along the step.
            (Hessian::Factored { factor, .. }, Some(latest)) if objective.firth => {
                (self.history.scale(precondition) * factor.quadratic_form(&latest.step) / latest.curvature).sqrt()
            }
            (Hessian::Factored { .. }, _) => 1.0,
            _ => self.history.scale(precondition),
        };
        self.history.solve(&mut direction, scale, precondition);
        // Once more, since near the optimum the first projection cancels nearly everything.
        project(&mut direction);
        Step { newton_decrement: -dot(&point.gradient, &direction), direction, stops_at_zero: 0 }
    }

    /// OWL-QN: the objective is smooth as long as no weight changes its sign, and a zero weight moves only downhill.
    fn orthant_direction(&self, objective: &Objective, point: &Point) -> Step {
        let gradient = subgradient(point, &objective.lasso());
        let weights = objective.problem.shape.layers[0].weights().end;
        let is_zero = |index: usize| index < weights && point.parameters[index] == 0.0;
        let free: Vec<bool> = (0..gradient.len()).map(|index| !is_zero(index) || gradient[index] != 0.0).collect();
        let mut direction: Vec<f64> = gradient.iter().map(|gradient| -gradient).collect();
        let history = self.history.restricted(&free);
        let precondition = |vector: &mut [f64]| self.hessian.solve(vector, Some(&free));
        history.solve(&mut direction, history.scale(precondition), precondition);
        for (index, change) in direction.iter_mut().enumerate() {
            if is_zero(index) && *change * gradient[index] >= 0.0 {
                *change = 0.0;
            }
        }
        Step { newton_decrement: -dot(&gradient, &direction), direction, stops_at_zero: weights }
    }

    /// That of an exact Hessian which would replace this one.
    pub(super) fn precision(&self) -> Precision {
        match &self.hessian {
            Hessian::Factored { factor, .. }
                if self.preconditioner < Preconditioner::Newton && factor.suits_single_precision() =>
            {
                Precision::Single
            }
            _ => Precision::Double,
        }
    }

    /// Whether the next pass should bring the exact Hessian along, after a step with this decrement.
    ///
    /// A pass over a tall table waits for memory, so that costs little. Near the optimum it squares the error.
    pub(super) fn wants_hessian(&self, objective: &Objective, decrement: f64, tolerance: f64) -> bool {
        if self.preconditioner == Preconditioner::Newton {
            return objective.has_second_order();
        }
        if decrement > NEAR_OPTIMUM {
            return false;
        }
        let Some(cost) = self.cost_in_passing(objective) else { return false };
        // What each step leaves of the decrement. An exact Hessian's rate is about the decrement where it was found.
        let rate = match (self.preconditioner, self.decrements.last()) {
            (Preconditioner::Exact, _) if self.is_own => {
                4.0 * self.decrements.first().copied().unwrap_or(decrement).min(NEAR_OPTIMUM)
            }
            (_, Some(last)) => (decrement / last).clamp(1e-6, 0.5),
            (_, None) => decrement.sqrt() / 4.0,
        };
        let next = rate * decrement;
        let passes = |rate: f64| ((tolerance / next).ln() / rate.ln()).max(0.0);
        passes(rate) - passes(2.0 * next) > cost
    }

    /// What a pass would spend on replacing a whole Hessian by the exact one, where that is little.
    fn cost_in_passing(&self, objective: &Objective) -> Option<f64> {
        let applies = self.is_whole() && objective.has_second_order() && !objective.problem.is_small();
        applies.then(|| second_order_cost(objective.problem, self.precision())).flatten()
    }

    /// Learns from the step that led to `point`, and renews or replaces the Hessian where that pays.
    pub(super) fn update(
        &mut self,
        objective: &Objective,
        point: &mut Point,
        secant: Secant,
        decrement: f64,
        tolerance: f64,
    ) -> Result<()> {
        if point.hessian.is_some() {
            (self.preconditioner, self.steps) = (self.preconditioner.max(Preconditioner::Exact), self.steps + 1);
            self.history.clear();
            return self.renew(objective, point);
        }
        match &mut self.hessian {
            Hessian::Matrix(matrix) => quadratic::bfgs_update(matrix, &secant),
            _ => self.history.push(secant),
        }
        self.steps += 1;
        self.decrements.push(decrement);
        // Firth's Hessian is only an approximation, so near the optimum the history counts for more than a new one.
        let is_near =
            objective.firth && decrement * objective.scale(point) * objective.problem.targets.total < NEAR_FIRTHS;
        if is_near && self.decrements.len() < FIRTH_STALE_STEPS {
            return Ok(());
        }

        // It pays once slow progress has cost a third as much, and the steps still to go would cost more.
        let steps_left = self.steps_to(tolerance);
        let pays = |steps: usize, cost: f64| steps as f64 >= cost / 3.0 && steps_left > cost + 5.0;
        let cost = self.preconditioner.cost(objective).unwrap_or(f64::INFINITY);
        // A sample is spread thinly over many pairs of classes, and blocks reach a rough tolerance sooner.
        let is_thin = |kind| kind == Preconditioner::Sampled && is_rough(tolerance) && objective.problem.outputs() > 2;
        let better = affordable(objective).find(|&(kind, _)| kind > self.preconditioner && !is_thin(kind));
        let age = self.decrements.len();
        let distance: f64 = self.decrements.iter().map(|decrement| decrement.sqrt()).sum();
        let is_stale =
            !self.is_own || self.preconditioner == Preconditioner::Exact || (distance > 0.1 && 2 * age >= self.steps);
        // A better one will come with a pass, once a few steps have brought the optimum near.
        let can_wait = age < 4 && decrement < 10.0 * NEAR_OPTIMUM && self.cost_in_passing(objective).is_some();

        if self.preconditioner == Preconditioner::Exact
            && self.steps as f64 > MOST_STALE_STEPS + 3.0 * cost
            && objective.population.is_none()
        {
            self.preconditioner = Preconditioner::Newton;
        } else if let Some((kind, cost)) = better
            && self.steps > 2
            && pays(self.steps, cost)
        {
            (self.preconditioner, self.steps) = (kind, 0);
        } else if self.preconditioner != Preconditioner::Newton && !(is_stale && pays(age, cost) && !can_wait) {
            return Ok(());
        }
        // A whole Hessian at this point knows better than steps taken elsewhere, unless it is only a sample's.
        if self.is_whole() && !is_near && objective.population.is_none() {
            self.history.clear();
        }
        self.renew(objective, point)
    }

    /// How many more steps would reach `tolerance` at the rate of the later half of those so far.
    fn steps_to(&self, tolerance: f64) -> f64 {
        let (age, latest) = (self.decrements.len(), self.decrements[self.decrements.len() - 1]);
        let rate =
            if age < 2 { 0.01 } else { (latest / self.decrements[age / 2 - 1]).powf(1.0 / (age - age / 2) as f64) };
        if rate < 1.0 { (tolerance / latest).ln() / rate.ln() } else { f64::INFINITY }
    }

    /// After a failure, forgets all that may be stale, and after a second goes from a sample to all rows, or else over to
    /// Newton's steps. False if that changes nothing.
    pub(super) fn distrust(&mut self, objective: &Objective, point: &mut Point) -> Result<bool> {
        let is_fresh = self.is_own && self.decrements.is_empty() && self.history.is_empty();
        let has_newton = !self.is_newton() && Preconditioner::Newton.cost(objective).is_some();
        if has_newton && (is_fresh || self.has_failed) {
            let is_sampled = self.preconditioner == Preconditioner::Sampled && objective.population.is_none();
            self.preconditioner = if is_sampled { Preconditioner::Exact } else { Preconditioner::Newton };
        } else if is_fresh {
            return Ok(false);
        }
        (self.steps, self.has_failed) = (0, true);
        self.history.clear();
        self.renew(objective, point)?;
        Ok(true)
    }

    fn renew(&mut self, objective: &Objective, point: &mut Point) -> Result<()> {
        // The old one goes first, since both may be large.
        self.hessian = Hessian::Matrix(faer::Mat::new());
        self.hessian = hessian(self.preconditioner, objective, point)?;
        self.is_own = true;
        self.decrements.clear();
        Ok(())
    }
}

fn hessian(preconditioner: Preconditioner, objective: &Objective, point: &mut Point) -> Result<Hessian> {
    let damping = if preconditioner == Preconditioner::Newton { damping(objective, point) } else { Vec::new() };
    let hessian = match (point.hessian.take(), &point.augmented) {
        (Some(matrix), _) => Hessian::of_cost(matrix, objective, &damping),
        (None, Some(problem)) => {
            Hessian::new(preconditioner, &Objective { problem, ..objective.clone() }, &point.parameters, &damping)
        }
        (None, None) => Hessian::new(preconditioner, objective, &point.parameters, &damping),
    };
    hessian.ok_or_else(|| {
        let help = "look for extreme values or weights, and rescale them";
        Error::new(ErrorKind::NotConverged, "the fit's curvature overflowed", help)
    })
}

pub(super) fn is_rough(tolerance: f64) -> bool {
    tolerance > ROUGH
}

/// How far a parameter may move where the objective is straight: by 100 logits, and by ten times its size.
fn trust_radius(parameter: f64) -> f64 {
    100.0 + 10.0 * parameter.abs()
}

/// Levenberg's damping, which keeps each parameter within its trust radius and vanishes at the optimum.
fn damping(objective: &Objective, point: &Point) -> Vec<f64> {
    let is_free = |index: usize| objective.fixed.is_none_or(|fixed| fixed[index] == 0.0);
    let gradient = subgradient(point, &objective.lasso());
    let of = |index: usize| gradient[index].abs() / trust_radius(point.parameters[index]);
    (0..gradient.len()).map(|index| if is_free(index) { of(index) } else { 0.0 }).collect()
}

/// Whether damping has held the step back, so that its Newton decrement understates what is left.
pub(super) fn is_damped(step: &Step, point: &Point) -> bool {
    let mut changes = step.direction.iter().zip(&point.parameters);
    changes.any(|(change, &parameter)| change.abs() > trust_radius(parameter) / 100.0)
}
