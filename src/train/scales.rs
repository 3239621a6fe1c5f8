//! A learned scale on each input's first-layer weights. Adam moves every weight about equally, so these are what lets a
//! column of noise fade and a sharp threshold stand out.

use super::TrainingSet;
use super::learned::{Learned, adam};
use crate::kernel::{ScaledRow, dot};

/// A level or a sparse input in fewer rows than this is rare.
const RARE: usize = 100;
const COLUMN_RATE: f64 = 0.2;
const INPUT_RATE: f64 = 0.08;
/// After this many steps the rates fall, as the root of the time. In a long run the scales would otherwise never settle.
const BOLD_STEPS: f64 = 100.0;
/// The logarithm of a scale stays within this of 0.
const MOST_LOGARITHM: f32 = 8.0;

/// How one input's scale is found. What is learned is its logarithm.
#[derive(Clone, Copy)]
pub(super) enum Scaling {
    /// From a part of its own and one that all the steps of this numeric column share.
    OfColumn(usize),
    Own,
    /// Low for a rare input, whose few rows would be learned by heart.
    Fixed(f32),
}

impl Scaling {
    /// For each of the first layer's inputs. `counts` are the rows that each sparse one occurs in.
    pub fn of_inputs(set: &TrainingSet, counts: &[usize]) -> Vec<Self> {
        let of_count =
            |&count: &usize| if count < RARE { Self::Fixed((count as f32 / RARE as f32).sqrt()) } else { Self::Own };
        let narrow = set.steps.narrow.iter().map(|step| Self::OfColumn(step.input));
        (0..set.inputs.width).map(Self::OfColumn).chain(counts.iter().map(of_count)).chain(narrow).collect()
    }
}

pub(super) struct Scales<'a> {
    scaling: &'a [Scaling],
    of_columns: Learned,
    of_inputs: Learned,
    /// What each input's weights have in them now.
    pub applied: Vec<f32>,
}

impl<'a> Scales<'a> {
    pub fn new(scaling: &'a [Scaling], columns: usize) -> Self {
        let start = |scaling: &Scaling| if let Scaling::Fixed(scale) = scaling { *scale } else { 1.0 };
        let [of_columns, of_inputs] = [columns, scaling.len()].map(|count| Learned::new(vec![0.0; count]));
        Self { scaling, of_columns, of_inputs, applied: scaling.iter().map(start).collect() }
    }

    /// Takes the `time`th step, and says what it does to the rows of `inputs` in the first layer's weights.
    pub fn step(&mut self, inputs: &[usize], weights: &Learned, units: usize, time: usize) -> Vec<ScaledRow<f32>> {
        for &input in inputs {
            let row = input * units..(input + 1) * units;
            let gradient = dot(&weights.gradient[row.clone()], &weights.values[row]);
            self.of_inputs.gradient[input] = gradient;
            if let Scaling::OfColumn(column) = self.scaling[input] {
                self.of_columns.gradient[column] += gradient;
            }
        }
        let slowing = (BOLD_STEPS / time as f64).min(1.0).sqrt();
        self.of_columns.step(0..self.of_columns.values.len(), adam(slowing * COLUMN_RATE, time));
        self.of_inputs.step(0..self.scaling.len(), adam(slowing * INPUT_RATE, time));
        let scaled = |&row: &usize| {
            let logarithm = match self.scaling[row] {
                Scaling::OfColumn(column) => self.of_columns.values[column] + self.of_inputs.values[row],
                Scaling::Own => self.of_inputs.values[row],
                Scaling::Fixed(scale) => return ScaledRow { row, scale, growth: 1.0 },
            };
            let new = libm::expf(logarithm.clamp(-MOST_LOGARITHM, MOST_LOGARITHM));
            let scale = std::mem::replace(&mut self.applied[row], new);
            ScaledRow { row, scale, growth: new / scale }
        };
        inputs.iter().map(scaled).collect()
    }
}
