//! Bases, steps, activations and links, in a graph's arithmetic.

use std::f64::consts::{PI, SQRT_2};

use super::graph::Matrix;
use super::graph::Operation::{Exp, Ln, Sigmoid};
use crate::domain::{Activation, Link, Step};
use crate::model::LARGEST_LOGIT;
use crate::terms::{Basis, Spline};

/// `[rows, 1]` -> `[rows, terms]`
pub(super) fn basis<'g>(basis: &Basis, x: Matrix<'g>) -> Matrix<'g> {
    match basis {
        Basis::Log => x.apply(Ln),
        Basis::Log1p => {
            // The second part puts back what the sum has rounded away.
            let sum = x + 1.0;
            sum.apply(Ln) + (x - (sum - 1.0)) / sum
        }
        Basis::Spline { spline, .. } => cubic_pieces(spline, x),
        Basis::Steps { units, .. } => steps(units.iter(), x),
    }
}

fn cubic_pieces<'g>(Spline { knots, pieces }: &Spline, x: Matrix<'g>) -> Matrix<'g> {
    let piece = x.below(knots.clone()).select(0.0, 1.0).total();
    let origin = piece.look_up([&knots[..1], knots].concat(), 1);
    let range = knots[knots.len() - 1] - knots[0];
    let t = (x - origin) * if range > 0.0 { range.recip() } else { 0.0 };
    let [a, b, c, d] = std::array::from_fn(|power| {
        let by_piece = (0..=knots.len()).flat_map(|piece| pieces.iter().map(move |term| term[piece][power]));
        piece.look_up(by_piece.collect(), pieces.len())
    });
    a + t * (b + t * (c + t * d))
}

/// `x` has a column for each unit, or one for all.
pub(super) fn steps<'a, 'g>(units: impl Iterator<Item = &'a Step>, x: Matrix<'g>) -> Matrix<'g> {
    let (middle, slope, mean, height): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        units.map(|unit| (unit.middle, unit.slope, unit.mean, unit.height)).collect();
    (((x - middle) * slope).apply(Sigmoid) - mean) * height
}

pub(super) fn activate(activation: Activation, z: Matrix) -> Matrix {
    match activation {
        Activation::Sigmoid => z.apply(Sigmoid),
        Activation::Softmax => softmax(less_largest(z)),
        Activation::Tanh => (z * 2.0).apply(Sigmoid) * 2.0 - 1.0,
        Activation::Relu => z.below(0.0).select(0.0, z),
        Activation::Identity => z,
        Activation::Silu => z * z.apply(Sigmoid),
    }
}

/// Logits less the largest of their row, which is found by halves since SQLite has no `GREATEST`.
pub(super) fn less_largest(logits: Matrix) -> Matrix {
    let logits = logits.within(LARGEST_LOGIT);
    let mut largest = logits;
    while largest.width > 1 {
        let (left, right) =
            (largest.pick(0..largest.width.div_ceil(2)), largest.pick(largest.width / 2..largest.width));
        largest = left.below(right).select(right, left);
    }
    logits - largest
}

/// Of logits whose largest is 0.
pub(super) fn softmax(logits: Matrix) -> Matrix {
    let odds = logits.apply(Exp);
    odds / odds.total()
}

/// Both classes' probabilities, from one score. `[rows, 1]` -> `[rows, 2]`
pub(super) fn inverse_link(link: Link, z: Matrix) -> Matrix {
    match link {
        Link::Logit => (0.0 - z).beside(z).apply(Sigmoid),
        Link::Probit => {
            let z = saturated(z, 40.0);
            normal_distribution(0.0 - z).beside(normal_distribution(z))
        }
        Link::Cloglog => {
            let hazard = saturated(z, 700.0).apply(Exp);
            let survival = (0.0 - hazard).apply(Exp);
            survival.beside(hazard.below(1e-8).select(hazard, 1.0 - survival))
        }
    }
}

fn saturated(z: Matrix, bound: f64) -> Matrix {
    z.below(-bound).select(-bound, (0.0 - z).below(-bound).select(bound, z))
}

/// Φ without `erf`, which neither SQL nor onnxruntime has for doubles: the midpoint rule on erfc's integral, with a
/// sigmoid for its poles. The error is about exp(-π² / SPACING²).
fn normal_distribution(z: Matrix) -> Matrix {
    const SPACING: f64 = 0.5;
    const POINTS: u8 = 12;
    let squares: Vec<f64> = (0..POINTS).map(|point| ((f64::from(point) + 0.5) * SPACING).powi(2)).collect();
    let heights = z.graph.constant(squares.iter().map(|square| libm::exp(-square) * SPACING / PI).collect());
    let x = z * SQRT_2.recip();
    let square = x * x;
    let integral = (heights / (square + squares)).total();
    (x * (2.0 * PI / SPACING)).apply(Sigmoid) - x * (0.0 - square).apply(Exp) * integral
}
