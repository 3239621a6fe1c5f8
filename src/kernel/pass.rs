//! One pass over the rows through a whole network: logits, or the cost and its gradient.

use std::ops::Range;

use faer::{MatMut, MatRef};

use super::loss::GROUP;
use super::product::multiply;
use super::split::{LEAST_WORK, fold, tiles, zeros};
use super::vector::sum_pairs;
use super::{Real, add_scaled, vectorised};
use crate::domain::{Shape, Targets};

/// Rows of inputs, which know how to multiply themselves by a first layer.
pub(crate) trait Inputs<F>: Sync {
    fn rows(&self) -> usize;
    /// How many rows to take at a time.
    fn tile_rows(&self) -> usize;
    /// Roughly the operations that one row costs, forward and back, under a layer of `units`.
    fn work(&self, units: usize) -> usize;
    /// What starting on another part of the rows costs, counted like the elements of a gradient.
    fn overhead(&self, _units: usize) -> usize {
        0
    }
    /// Copies whatever of these rows cannot be read in place.
    fn gather(&self, rows: Range<usize>, gathered: &mut Vec<F>);
    /// `tile += inputs × weights`
    fn forward(&self, rows: Range<usize>, gathered: &[F], weights: &[F], tile: &mut [F]);
    /// `gradient += inputsᵀ × tile`
    fn backward(&self, rows: Range<usize>, gathered: &[F], tile: &[F], gradient: &mut [F]);
}

/// The distance from one unit to the next in a tile of this many rows.
pub(super) fn stride(rows: usize) -> usize {
    rows.next_multiple_of(GROUP)
}

/// A tile as a `[rows, units]` matrix.
pub(super) fn view<F>(tile: &[F], rows: usize) -> MatRef<'_, F> {
    MatRef::from_column_major_slice(tile, stride(rows), tile.len() / stride(rows)).subrows(0, rows)
}

pub(super) fn view_mut<F>(tile: &mut [F], rows: usize) -> MatMut<'_, F> {
    let units = tile.len() / stride(rows);
    MatMut::from_column_major_slice_mut(tile, stride(rows), units).subrows_mut(0, rows)
}

/// The mean cost, with the gradients that were asked for. The others are empty.
pub(crate) struct Cost<F> {
    pub value: f64,
    pub gradient: Vec<F>,
    /// `[rows, inputs]`
    pub input_gradient: Vec<F>,
}

/// One thread's walk through its rows.
pub(super) struct Pass<'a, F> {
    inputs: &'a dyn Inputs<F>,
    shape: &'a Shape,
    parameters: &'a [F],
    pub gathered: Vec<F>,
    /// Each layer's outputs on the way forward, and the gradient in its logits on the way back.
    pub layers: Vec<Vec<F>>,
    gates: Vec<Vec<F>>,
    spare: Vec<F>,
}

impl<'a, F: Real> Pass<'a, F> {
    pub fn new(inputs: &'a dyn Inputs<F>, shape: &'a Shape, parameters: &'a [F]) -> Self {
        let layers = vec![Vec::new(); shape.layers.len()];
        Self { inputs, shape, parameters, gathered: Vec::new(), gates: layers.clone(), layers, spare: Vec::new() }
    }

    pub fn tiles(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<F> {
        let widest = self.shape.layers.iter().fold(1, |widest, layer| layer.units.max(widest));
        tiles(rows, stride(self.inputs.tile_rows().min((16_384 / widest).max(256))))
    }

    /// Leaves the logits in the last layer's tile.
    pub fn forward(&mut self, rows: Range<usize>) {
        self.inputs.gather(rows.clone(), &mut self.gathered);
        self.through_layers(rows);
    }

    /// The same, from inputs that have been gathered.
    fn through_layers(&mut self, rows: Range<usize>) {
        for (depth, layer) in self.shape.layers.iter().enumerate() {
            let (earlier, later) = self.layers.split_at_mut(depth);
            let (tile, weights) = (&mut later[0], &self.parameters[layer.weights()]);
            tile.clear();
            tile.reserve(layer.units * stride(rows.len()));
            for &bias in &self.parameters[layer.biases()] {
                tile.resize(tile.len() + stride(rows.len()), bias);
            }
            match earlier.last() {
                None => self.inputs.forward(rows.clone(), &self.gathered, weights, tile),
                Some(below) => {
                    let weights = MatRef::from_row_major_slice(weights, layer.inputs, layer.units);
                    multiply(view_mut(tile, rows.len()), view(below, rows.len()), weights);
                }
            }
            layer.activation.activate_keeping(tile, &mut self.gates[depth], stride(rows.len()));
            if let Some(dropout) = self.shape.dropout
                && depth + 1 < self.shape.layers.len()
            {
                dropout.mask(tile, stride(rows.len()), rows.start, depth);
            }
        }
    }

    /// Returns these rows' part of the cost, and leaves its gradient in place of the logits.
    fn loss(&mut self, rows: Range<usize>, targets: &Targets<F>) -> f64 {
        let logits = &mut self.layers[self.shape.layers.len() - 1];
        targets.cross_entropy(rows, self.shape.output, logits, &mut self.spare)
    }

    pub fn backward(&mut self, rows: Range<usize>, gradient: &mut [F]) {
        let count = rows.len();
        for (depth, layer) in self.shape.layers.iter().enumerate().rev() {
            let (earlier, later) = self.layers.split_at_mut(depth);
            let tile = &later[0];
            vectorised! {
                for (total, unit) in gradient[layer.biases()].iter_mut().zip(tile.chunks_exact(stride(count))) {
                    *total += sum_pairs(unit, unit, |value, _| value);
                }
            }
            let gradient = &mut gradient[layer.weights()];
            let Some(below) = earlier.last_mut() else {
                return self.inputs.backward(rows, &self.gathered, tile, gradient);
            };
            let gradient = MatMut::from_row_major_slice_mut(gradient, layer.inputs, layer.units);
            multiply(gradient, view(below, count).transpose(), view(tile, count));

            self.spare.clear();
            self.spare.resize(below.len(), F::zero());
            let weights = MatRef::from_row_major_slice(&self.parameters[layer.weights()], layer.inputs, layer.units);
            multiply(view_mut(&mut self.spare, count), view(tile, count), weights.transpose());
            if let Some(dropout) = self.shape.dropout {
                dropout.mask(&mut self.spare, stride(count), rows.start, depth - 1);
                // The units that were kept go back to their own outputs, which their derivatives are found from.
                vectorised!(below.iter_mut().for_each(|output| *output *= F::of(1.0 - dropout.rate)));
            }
            self.shape.layers[depth - 1].activation.differentiate(
                below,
                &self.gates[depth - 1],
                &self.spare,
                stride(count),
            );
        }
    }

    /// Appends the gradient in the inputs of the tile that `backward` has just been through.
    fn append_input_gradient(&self, rows: usize, gradient: &mut Vec<F>) {
        let (first, start) = (&self.shape.layers[0], gradient.len());
        gradient.resize(start + rows * first.inputs, F::zero());
        let weights = MatRef::from_row_major_slice(&self.parameters[first.weights()], first.inputs, first.units);
        let gradient = MatMut::from_row_major_slice_mut(&mut gradient[start..], rows, first.inputs);
        multiply(gradient, view(&self.layers[0], rows), weights.transpose());
    }
}

pub(super) fn work<F>(inputs: &dyn Inputs<F>, shape: &Shape) -> usize {
    let later: usize = shape.layers[1..].iter().map(|layer| 6 * layer.weights().len()).sum();
    inputs.work(shape.layers[0].units) + later + 100 * shape.outputs()
}

/// The weighted mean cross-entropy. `wanted` says whether to find its gradient in the `[inputs, parameters]`.
pub(crate) fn cost<F: Real>(
    inputs: &dyn Inputs<F>,
    shape: &Shape,
    parameters: &[F],
    targets: &Targets<F>,
    wanted: [bool; 2],
) -> Cost<F> {
    let size = if wanted.contains(&true) { parameters.len() } else { 0 };
    let part = |rows: Range<usize>| {
        let mut pass = Pass::new(inputs, shape, parameters);
        let mut cost = Cost { value: 0.0, gradient: zeros(size), input_gradient: Vec::new() };
        for rows in pass.tiles(rows) {
            pass.forward(rows.clone());
            cost.value += pass.loss(rows.clone(), targets);
            if size > 0 {
                pass.backward(rows.clone(), &mut cost.gradient);
            }
            if wanted[0] {
                pass.append_input_gradient(rows.len(), &mut cost.input_gradient);
            }
        }
        cost
    };
    let (work, overhead) = (work(inputs, shape), inputs.overhead(shape.layers[0].units));
    let sum = || {
        fold(inputs.rows(), work, size + overhead, part, |left, right| {
            left.value += right.value;
            add_scaled(&mut left.gradient, F::one(), &right.gradient);
            left.input_gradient.extend(right.input_gradient);
        })
    };
    // A caller from outside the pool moves to it once, rather than for each shared product.
    if inputs.rows() * work > 8 * LEAST_WORK { rayon::scope(|_| sum()) } else { sum() }
}

/// The same cost on one thread, with its gradient in the parameters added to `gradient`, of which sparse inputs touch little.
pub(crate) fn add_gradient<F: Real>(
    inputs: &dyn Inputs<F>,
    shape: &Shape,
    parameters: &[F],
    targets: &Targets<F>,
    gradient: &mut [F],
) -> f64 {
    let (mut pass, mut cost) = (Pass::new(inputs, shape, parameters), 0.0);
    for rows in pass.tiles(0..inputs.rows()) {
        pass.forward(rows.clone());
        cost += pass.loss(rows.clone(), targets);
        pass.backward(rows, gradient);
    }
    cost
}

/// Joins, in order, what `read` appends for each tile of logits. It gets the tile's rows, the tile and its stride.
pub(crate) fn map_logits<F: Real, T: Send>(
    inputs: &dyn Inputs<F>,
    shape: &Shape,
    parameters: &[F],
    read: impl Fn(Range<usize>, &mut [F], usize, &mut Vec<T>) + Sync,
) -> Vec<T> {
    let part = |rows: Range<usize>| {
        let (mut pass, mut results) = (Pass::new(inputs, shape, parameters), Vec::new());
        for rows in pass.tiles(rows) {
            pass.forward(rows.clone());
            read(rows.clone(), &mut pass.layers[shape.layers.len() - 1], stride(rows.len()), &mut results);
        }
        vec![results]
    };
    let parts: Vec<Vec<T>> = fold(inputs.rows(), work(inputs, shape), 0, part, |left, right| left.extend(right));
    let mut joined = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|part| joined.extend(part));
    joined
}

/// The `[rows, outputs]` mean logits of several `members`, which share each tile of inputs, and so its steps.
pub(crate) fn mean_logits(inputs: &dyn Inputs<f64>, shape: &Shape, members: &[Vec<f64>]) -> Vec<f64> {
    let part = |rows: Range<usize>| {
        let (mut pass, mut logits) = (Pass::new(inputs, shape, &members[0]), Vec::new());
        for rows in pass.tiles(rows) {
            inputs.gather(rows.clone(), &mut pass.gathered);
            let mut mean = vec![0.0; shape.outputs() * stride(rows.len())];
            for (parameters, count) in members.iter().zip(1..) {
                pass.parameters = parameters;
                pass.through_layers(rows.clone());
                let own = &pass.layers[shape.layers.len() - 1];
                mean.iter_mut().zip(own).for_each(|(mean, logit)| *mean += (logit - *mean) / f64::from(count));
            }
            append_rows(rows.clone(), &mut mean, stride(rows.len()), &mut logits);
        }
        logits
    };
    fold(inputs.rows(), members.len() * work(inputs, shape), 0, part, |left, right| left.extend(right))
}

/// `[rows, outputs]` logits.
pub(crate) fn logits<F: Real>(inputs: &dyn Inputs<F>, shape: &Shape, parameters: &[F]) -> Vec<F> {
    map_logits(inputs, shape, parameters, append_rows)
}

fn append_rows<F: Real>(rows: Range<usize>, tile: &mut [F], stride: usize, logits: &mut Vec<F>) {
    for row in 0..rows.len() {
        logits.extend(tile[row..].iter().step_by(stride));
    }
}
