//! Activations on a tile of logits, and their derivatives.

use super::{Real, loss, vectorised};
use crate::domain::Activation;

#[inline(always)]
pub(super) fn sigmoid<F: Real>(z: F) -> F {
    let e = (-z.abs()).exp_negative();
    (if z < F::zero() { e } else { F::one() }) / (F::one() + e)
}

impl Activation {
    /// Like [`Self::activate`], before a way back. A SiLU's output does not tell its slope, so its `gates` are kept.
    pub(super) fn activate_keeping<F: Real>(self, tile: &mut [F], gates: &mut Vec<F>, stride: usize) {
        if self != Self::Silu {
            return self.activate(tile, stride);
        }
        gates.resize(tile.len(), F::zero());
        vectorised! {
            for (z, gate) in tile.iter_mut().zip(gates.iter_mut()) {
                *gate = sigmoid(*z);
                *z *= *gate;
            }
        }
    }

    /// Turns a tile of logits into outputs, in place.
    pub(crate) fn activate<F: Real>(self, tile: &mut [F], stride: usize) {
        let (zero, one) = (F::zero(), F::one());
        vectorised! {
            match self {
                Self::Sigmoid => for z in tile {
                    *z = sigmoid(*z);
                },
                Self::Silu => for z in tile {
                    *z *= sigmoid(*z);
                },
                Self::Tanh => for z in tile {
                    let e = (F::of(-2.0) * z.abs()).exp_negative();
                    *z = if *z < zero { e - one } else { one - e } / (one + e);
                },
                Self::Relu => for z in tile {
                    *z = if *z < zero { zero } else { *z };
                },
                Self::Softmax => loss::softmax_tile(tile, stride),
                Self::Identity => {}
            }
        }
    }

    /// Replaces a tile of outputs by the cost's gradient in their logits, given its gradient in the outputs.
    pub(super) fn differentiate<F: Real>(self, tile: &mut [F], gates: &[F], gradient: &[F], stride: usize) {
        let (zero, one) = (F::zero(), F::one());
        vectorised! {
            let pairs = tile.iter_mut().zip(gradient);
            match self {
                Self::Sigmoid => for (a, &g) in pairs {
                    *a = g * *a * (one - *a);
                },
                Self::Tanh => for (a, &g) in pairs {
                    *a = g * (one - *a * *a);
                },
                Self::Relu => for (a, &g) in pairs {
                    *a = if *a > zero { g } else { zero };
                },
                Self::Silu => for ((a, &g), &gate) in pairs.zip(gates) {
                    *a = g * a.mul_add(one - gate, gate);
                },
                Self::Identity => for (a, &g) in pairs {
                    *a = g;
                },
                Self::Softmax => for row in 0..stride {
                    let units = (row..tile.len()).step_by(stride);
                    let mean = units.clone().fold(zero, |mean, at| mean + tile[at] * gradient[at]);
                    units.for_each(|at| tile[at] *= gradient[at] - mean);
                },
            }
        }
    }
}
