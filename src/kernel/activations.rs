//! Activations on a tile of logits, and their derivatives.

use super::{Real, loss, vectorised};
use crate::domain::Activation;

impl Activation {
    /// Turns a tile of logits into outputs, in place.
    pub(crate) fn activate<F: Real>(self, tile: &mut [F], stride: usize) {
        let (zero, one) = (F::zero(), F::one());
        vectorised! {
            match self {
                Self::Sigmoid => for z in tile {
                    let e = (-z.abs()).exp_negative();
                    *z = if *z < zero { e } else { one } / (one + e);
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
    pub(super) fn differentiate<F: Real>(self, tile: &mut [F], gradient: &[F], stride: usize) {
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
