//! From a gradient to a step, and when to pay for better curvature.
//!
//! The solver starts with the best Hessian that costs only a few passes, and L-BFGS makes up for what that lacks. Once
//! slow progress has cost a third of what the next level of detail would, and the steps still to go would cost more
//! than all of it, the solver buys that level.

use super::hessian::{Detail, Hessian};
use super::lasso;
use super::memory::{Memory, Secant};
use super::objective::{Objective, Point};
use crate::kernel::{Cholesky, add_scaled, dot};
use crate::message::{Error, ErrorKind, Result};

/// What the first Hessian may cost, in passes.
const FIRST_COST: f64 = 6.0;
/// An exact Hessian this cheap is found afresh at every step.
const NEWTON_COST: f64 = 2.0;

pub(super) struct Step {
    pub direction: Vec<f64>,
    /// What a full step would take off the objective if its slope held: twice what it is expected to.
    pub decrease: f64,
    /// The parameters that stop at zero rather than cross it.
    stops_at_zero: usize,
}

impl Step {
    pub fn from(&self, point: &Point, length: f64) -> Vec<f64> {
        let mut moved = point.parameters.clone();
        add_scaled(&mut moved, length, &self.direction);
        moved
            .iter_mut()
            .zip(&point.parameters[..self.stops_at_zero])
            .filter(|(new, old)| **new * *old < 0.0)
            .for_each(|(new, _)| *new = 0.0);
        moved
    }

    pub fn is_short(&self, point: &Point) -> bool {
        let largest = |values: &[f64]| values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        largest(&self.direction) <= 1e-4 * largest(&point.parameters).max(1e-2)
    }
}

#[derive(Clone)]
pub(crate) struct Curvature {
    detail: Detail,
    hessian: Hessian,
    memory: Memory,
    every_step: bool,
    /// Steps taken at this level of detail.
    spent: usize,
    /// The share of the objective that each step since the Hessian was found promised to remove.
    promises: Vec<f64>,
    /// Whether the Hessian is this objective's, rather than a neighbour's.
    is_own: bool,
}

fn affordable(objective: &Objective) -> impl DoubleEndedIterator<Item = (Detail, f64)> {
    [Detail::Diagonal, Detail::Blocks, Detail::Sampled, Detail::Exact]
        .into_iter()
        .filter_map(|detail| Some((detail, detail.cost(objective)?)))
}

impl Curvature {
    pub(super) fn new(objective: &Objective, point: &Point, newton: bool) -> Result<Self> {
        let cost = |detail: Detail| detail.cost(objective).unwrap_or(f64::INFINITY);
        // Passes over shards cost far more than those over their sample, and under L1 a diagonal takes many more.
        let first_cost =
            if objective.shards.is_some() || objective.strengths.has_lasso() { 15.0 * FIRST_COST } else { FIRST_COST };
        let is_dense = 2 * objective.problem.design.columns.len() > objective.problem.design.width();
        let detail = match affordable(objective).rfind(|&(detail, cost)| {
            cost <= first_cost
                && (detail < Detail::Exact
                    || cost <= NEWTON_COST.max(1.5 * Detail::Sampled.cost(objective).unwrap_or(cost)))
        }) {
            _ if newton || objective.firth => Detail::Exact,
            Some((detail, _)) if detail > Detail::Diagonal => detail,
            // Dense columns are usually correlated, so a diagonal would soon be given up.
            _ => affordable(objective)
                .skip(1)
                .find(|&(_, cost)| is_dense && cost <= 15.0 * FIRST_COST)
                .map_or(Detail::Diagonal, |(detail, _)| detail),
        };
        let every_step = newton || objective.firth || (detail == Detail::Exact && cost(detail) <= NEWTON_COST);
        Ok(Self {
            detail,
            hessian: find(detail, objective, point)?,
            memory: Memory::default(),
            every_step,
            spent: 0,
            promises: Vec::new(),
            is_own: true,
        })
    }

    /// For the next problem in a series, with the same parameters.
    pub(super) fn reused(self) -> Self {
        Self { memory: Memory::default(), spent: 0, promises: Vec::new(), is_own: false, ..self }
    }

    /// A sample's curvature at its solution, for the problem that it was drawn from.
    pub(super) fn for_more_rows(self, sample: &Objective, parameters: &[f64]) -> Option<Self> {
        let detail = if self.detail == Detail::Exact { Detail::Sampled } else { self.detail };
        Some(Self { hessian: Hessian::new(self.detail, sample, parameters)?, every_step: false, detail, ..self })
    }

    /// Whether steps are Newton's own, so that each squares the error that is left.
    pub(super) fn is_newton(&self, objective: &Objective) -> bool {
        self.every_step && self.is_own && !objective.firth && objective.shards.is_none() && self.factor().is_some()
    }

    /// The factor of the whole Hessian, if that is what this is.
    pub fn factor(&self) -> Option<&Cholesky> {
        if let Hessian::Factored(factor) = &self.hessian { Some(factor) } else { None }
    }

    pub(super) fn direction(&self, objective: &Objective, point: &Point, tolerance: f64) -> Step {
        if let Hessian::Matrix(matrix) = &self.hessian {
            let (direction, decrease) = lasso::descend(matrix, point, &objective.lasso(), tolerance);
            return Step { direction, decrease, stops_at_zero: 0 };
        }
        if objective.strengths.has_lasso() {
            return self.orthant_direction(objective, point);
        }
        let blocked = objective.fixed.map(|fixed| {
            let mut solved = fixed.to_vec();
            self.hessian.solve(&mut solved, None);
            (fixed, solved)
        });
        let mut direction: Vec<f64> = point.gradient.iter().map(|slope| -slope).collect();
        self.memory.solve(&mut direction, self.detail < Detail::Sampled, |vector| {
            self.hessian.solve(vector, None);
            blocked
                .iter()
                .for_each(|(fixed, solved)| add_scaled(vector, -dot(fixed, vector) / dot(fixed, solved), solved));
        });
        Step { decrease: -dot(&point.gradient, &direction), direction, stops_at_zero: 0 }
    }

    /// Under an L1 penalty the objective is smooth as long as no weight changes its sign.
    fn orthant_direction(&self, objective: &Objective, point: &Point) -> Step {
        let (slopes, weights) =
            (lasso::slopes(point, &objective.lasso()), objective.problem.shape.layers[0].weights().end);
        let free: Vec<bool> =
            (0..slopes.len()).map(|at| point.parameters[at] != 0.0 || slopes[at] != 0.0 || at >= weights).collect();
        let mut direction: Vec<f64> = slopes.iter().map(|slope| -slope).collect();
        self.memory.restricted(&free).solve(&mut direction, true, |vector| self.hessian.solve(vector, Some(&free)));
        for at in 0..weights {
            if point.parameters[at] == 0.0 && direction[at] * slopes[at] >= 0.0 {
                direction[at] = 0.0;
            }
        }
        Step { decrease: -dot(&slopes, &direction), direction, stops_at_zero: weights }
    }

    /// Learns from a step that promised to remove a share `promised` of the objective, and decides what to pay for next.
    pub(super) fn update(
        &mut self,
        objective: &Objective,
        from: &Point,
        to: &Point,
        promised: f64,
        tolerance: f64,
    ) -> Result<()> {
        let difference = |to: &[f64], from: &[f64]| to.iter().zip(from).map(|(to, from)| to - from).collect();
        let secant = Secant {
            step: difference(&to.parameters, &from.parameters),
            change: difference(&to.gradient, &from.gradient),
        };
        match &mut self.hessian {
            Hessian::Matrix(matrix) if !self.every_step => lasso::correct(matrix, &secant),
            _ => self.memory.push(secant),
        }
        self.spent += 1;
        self.promises.push(promised);

        let (age, recent) = (self.promises.len(), &self.promises[self.promises.len() / 2..]);
        let rate =
            if age < 2 { 0.01 } else { (promised / self.promises[age / 2 - 1]).powf((recent.len() as f64).recip()) };
        let steps_left = if rate < 1.0 { (tolerance / promised).ln() / rate.ln() } else { f64::INFINITY };
        let repays = |steps: usize, cost: f64| steps as f64 >= cost / 3.0 && steps_left > cost + 5.0;
        let distance: f64 = self.promises.iter().map(|promise| promise.sqrt()).sum();
        let has_moved = !self.is_own || self.detail == Detail::Exact || (distance > 0.1 && 2 * age >= self.spent);
        if let Some((detail, _)) = affordable(objective)
            .find(|&(detail, _)| detail > self.detail)
            .filter(|&(_, cost)| repays(self.spent, cost) && self.spent > 2)
        {
            (self.detail, self.spent) = (detail, 0);
        } else if !(self.every_step || (has_moved && self.detail.cost(objective).is_some_and(|cost| repays(age, cost))))
        {
            return Ok(());
        }
        // A whole Hessian at this point knows better than steps taken elsewhere, if it is the objective's own.
        if self.detail >= Detail::Sampled && !objective.firth && objective.shards.is_none() {
            self.memory.clear();
        }
        self.refresh(objective, to)
    }

    /// After a step has failed, forgets everything that might be stale. False if there was nothing to forget.
    pub(super) fn start_again(&mut self, objective: &Objective, point: &Point) -> Result<bool> {
        if self.is_own && self.spent == 0 {
            return Ok(false);
        }
        self.spent = 0;
        self.memory.clear();
        self.refresh(objective, point).map(|()| true)
    }

    fn refresh(&mut self, objective: &Objective, point: &Point) -> Result<()> {
        // The old one goes first, since both may be large.
        self.hessian = Hessian::Matrix(faer::Mat::new());
        (self.hessian, self.is_own) = (find(self.detail, objective, point)?, true);
        self.promises.clear();
        Ok(())
    }
}

fn find(detail: Detail, objective: &Objective, point: &Point) -> Result<Hessian> {
    let overflow = || {
        Error::new(
            ErrorKind::NotConverged,
            "the fit's curvature overflowed",
            "look for extreme values or weights, and rescale them",
        )
    };
    Hessian::new(detail, objective, &point.parameters).ok_or_else(overflow)
}
