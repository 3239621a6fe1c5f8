//! Rows behind their steps. The units' outputs exist for one tile at a time, so memory does not grow with their number.

use std::ops::Range;

use faer::{MatMut, MatRef};

use super::activations::sigmoid;
use super::pass::{stride, view, view_mut};
use super::product::multiply;
use super::{Inputs, Real, Rows, vectorised};
use crate::domain::{Step, StepUnits};

impl Step {
    #[inline(always)]
    pub fn output<F: Real>(&self, x: F) -> F {
        F::of(self.height) * (sigmoid(F::of(self.slope) * (x - F::of(self.middle))) - F::of(self.mean))
    }
}

/// The first layer's weights are those of the dense inputs, of the sparse ones, and then of the narrow steps.
pub(crate) struct Stepped<'a, F> {
    pub rows: Rows<'a, F>,
    /// Of the dense inputs.
    pub steps: &'a StepUnits,
}

impl<F: Real> Stepped<'_, F> {
    /// The dense inputs and the narrow steps of a gathered tile, each with its rows of the weights.
    fn blocks<'b>(&self, gathered: &'b [F], rows: usize) -> [(MatRef<'b, F>, Range<usize>); 2] {
        let (dense, narrow) = gathered.split_at(self.rows.width * stride(rows));
        let inputs = self.rows.width + self.rows.sparse.map_or(0, |sparse| sparse.width);
        [(view(dense, rows), 0..self.rows.width), (view(narrow, rows), inputs..inputs + self.steps.narrow.len())]
    }
}

impl<F: Real> Inputs<F> for Stepped<'_, F> {
    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn tile_rows(&self) -> usize {
        256
    }

    fn work(&self, units: usize) -> usize {
        self.rows.work(units) + self.steps.narrow.len() * 4 * units
    }

    fn gather(&self, rows: Range<usize>, gathered: &mut Vec<F>) {
        let (width, stride) = (self.rows.width, stride(rows.len()));
        gathered.resize((width + self.steps.narrow.len()) * stride, F::zero());
        let (dense, narrow) = gathered.split_at_mut(width * stride);
        for (place, row) in self.rows.indices(rows).enumerate() {
            let values = &self.rows.values[row * width..][..width];
            dense.chunks_exact_mut(stride).zip(values).for_each(|(input, &value)| input[place] = value);
        }
        vectorised! {
            for (step, outputs) in self.steps.narrow.iter().zip(narrow.chunks_exact_mut(stride)) {
                for (output, &x) in outputs.iter_mut().zip(&dense[step.input * stride..]) {
                    *output = step.output(x);
                }
            }
            for step in &self.steps.wide {
                for x in &mut dense[step.input * stride..][..stride] {
                    *x = step.output(*x);
                }
            }
        }
    }

    fn forward(&self, rows: Range<usize>, gathered: &[F], weights: &[F], tile: &mut [F]) {
        let (count, units) = (rows.len(), tile.len() / stride(rows.len()));
        for (block, inputs) in self.blocks(gathered, count) {
            let weights = &weights[inputs.start * units..inputs.end * units];
            multiply(view_mut(tile, count), block, MatRef::from_row_major_slice(weights, inputs.len(), units));
        }
        if let Some(sparse) = self.rows.sparse {
            sparse.forward(self.rows.indices(rows), &weights[self.rows.width * units..], tile, stride(count));
        }
    }

    fn backward(&self, rows: Range<usize>, gathered: &[F], tile: &[F], gradient: &mut [F]) {
        let (count, units) = (rows.len(), tile.len() / stride(rows.len()));
        for (block, inputs) in self.blocks(gathered, count) {
            let gradient = &mut gradient[inputs.start * units..inputs.end * units];
            multiply(
                MatMut::from_row_major_slice_mut(gradient, inputs.len(), units),
                block.transpose(),
                view(tile, count),
            );
        }
        if let Some(sparse) = self.rows.sparse {
            let gradient = &mut gradient[self.rows.width * units..];
            sparse.backward::<_, false>(self.rows.indices(rows), (tile, stride(count)), (gradient, units));
        }
    }
}
