//! Projection on a cone, by Lawson and Hanson's non-negative least squares.
//!
//! The projection of `c` on `{d : a·d ≥ 0 for every a}` is the shortest `c + Σ y a` with all `y ≥ 0`. Constraints are
//! handed in as they are found to be violated, so only a few of them are ever held.

use crate::kernel::{add_scaled, dot};

pub(super) struct Projection {
    target: Vec<f64>,
    /// The QR factors of the active constraints, column by column.
    q: Vec<Vec<f64>>,
    r: Vec<Vec<f64>>,
    /// The `y` of each active constraint.
    multipliers: Vec<f64>,
}

impl Projection {
    pub fn new(target: Vec<f64>) -> Self {
        Self { target, q: Vec::new(), r: Vec::new(), multipliers: Vec::new() }
    }

    /// The projection under the active constraints.
    pub fn point(&self) -> Vec<f64> {
        self.orthogonalise(self.target.clone()).0
    }

    /// Makes a violated constraint active, and releases those that no longer bind.
    pub fn enforce(&mut self, constraint: Vec<f64>) {
        let (mut rest, mut along) = self.orthogonalise(constraint);
        let length = dot(&rest, &rest).sqrt();
        rest.iter_mut().for_each(|value| *value /= length);
        along.push(length);
        self.q.push(rest);
        self.r.push(along);
        self.multipliers.push(0.0);
        loop {
            let solved = self.least_squares();
            let negative = solved.iter().zip(&self.multipliers).enumerate().filter(|(_, (new, _))| **new < 0.0);
            let first =
                negative.map(|(index, (new, old))| (index, old / (old - new))).min_by(|a, b| a.1.total_cmp(&b.1));
            let Some((index, length)) = first else {
                self.multipliers = solved;
                return;
            };
            for (old, new) in self.multipliers.iter_mut().zip(solved) {
                *old = (*old + length * (new - *old)).max(0.0);
            }
            self.release(index);
        }
    }

    /// Gram–Schmidt, twice over: the part of `vector` that no active constraint spans, and the amounts that they do.
    fn orthogonalise(&self, mut vector: Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        let mut along = vec![0.0; self.q.len()];
        for _ in 0..2 {
            for (unit, total) in self.q.iter().zip(&mut along) {
                let amount = dot(unit, &vector);
                add_scaled(&mut vector, -amount, unit);
                *total += amount;
            }
        }
        (vector, along)
    }

    /// The multipliers, of either sign, that make `c + Σ y a` shortest.
    fn least_squares(&self) -> Vec<f64> {
        let mut solved: Vec<f64> = self.q.iter().map(|unit| -dot(unit, &self.target)).collect();
        for (index, column) in self.r.iter().enumerate().rev() {
            solved[index] /= column[index];
            let amount = solved[index];
            add_scaled(&mut solved[..index], -amount, column);
        }
        solved
    }

    /// Takes a column out of R, and makes it triangular again with Givens rotations.
    fn release(&mut self, released: usize) {
        self.multipliers.remove(released);
        self.r.remove(released);
        for index in released..self.r.len() {
            let (top, bottom) = (self.r[index][index], self.r[index][index + 1]);
            let (cos, sin) = (top / top.hypot(bottom), bottom / top.hypot(bottom));
            let rotate = |a: f64, b: f64| (cos * a + sin * b, cos * b - sin * a);
            for column in &mut self.r[index..] {
                (column[index], column[index + 1]) = rotate(column[index], column[index + 1]);
            }
            self.r[index].pop();
            let (left, right) = self.q.split_at_mut(index + 1);
            left[index].iter_mut().zip(&mut right[0]).for_each(|(a, b)| (*a, *b) = rotate(*a, *b));
        }
        self.q.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_that_no_longer_binds_is_released() {
        // (-1, -3) projects on the edge x + y = 0 of the cone, at (1, -1), where x ≥ 0 is slack.
        let mut projection = Projection::new(vec![-1.0, -3.0]);
        projection.enforce(vec![1.0, 0.0]);
        projection.enforce(vec![1.0, 1.0]);
        let point = projection.point();
        assert!((point[0] - 1.0).abs() < 1e-14 && (point[1] + 1.0).abs() < 1e-14, "{point:?}");
    }
}
