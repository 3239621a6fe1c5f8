//! Rows in which many cells are at their column's usual value, as with pixels and counts. Only the others are multiplied.
//!
//! A row is the background plus its difference from that, which has zeros to skip. The background goes through the
//! first layer once, as one more row of the tile.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};

use super::pass::{stride, view, view_mut};
use super::split::{LEAST_WORK, for_each, part_size, tiles};
use super::transpose::add_transposed;
use super::{Inputs, Rows, masked, sum, vectorised};

/// The rows that a background is found from.
const PROBES: usize = 64;
/// A value that fewer of them have is no background.
const FEWEST_ALIKE: usize = 6;
/// Skipping pays from about this many rows, inputs and units, and with up to this share of the cells left.
const FEWEST_ROWS: usize = 64;
const FEWEST_INPUTS: usize = 256;
const FEWEST_UNITS: usize = 128;
const DENSEST: f64 = 0.55;

/// Each dense input's usual value.
pub(crate) struct Background {
    values: Vec<f32>,
    /// The share of the cells that differ from it.
    density: f64,
}

impl Background {
    pub fn of(rows: &Rows<f32>) -> Self {
        let probes: Vec<usize> = (0..rows.rows()).step_by(rows.rows().div_ceil(PROBES)).collect();
        let commonest = |input: usize| {
            let mut values: Vec<f32> = probes.iter().map(|row| rows.values[row * rows.width + input]).collect();
            values.sort_unstable_by(f32::total_cmp);
            let longest = values.chunk_by(f32::eq).filter(|run| run.len() >= FEWEST_ALIKE).max_by_key(|run| run.len());
            longest.map_or((0.0, 0), |run| (run[0], run.len()))
        };
        let (values, counts): (Vec<f32>, Vec<usize>) = (0..rows.width).map(commonest).unzip();
        Self { values, density: 1.0 - counts.iter().sum::<usize>() as f64 / (probes.len() * rows.width) as f64 }
    }

    /// Whether skipping it is quicker than the whole product of these `rows` with a layer of `units`.
    pub fn is_worth_skipping(&self, rows: usize, units: usize) -> bool {
        let is_large = rows >= FEWEST_ROWS && self.values.len() >= FEWEST_INPUTS && units >= FEWEST_UNITS;
        is_large && self.density * (units.next_multiple_of(masked::height()) as f64) < DENSEST * units as f64
    }
}

pub(crate) struct Foreground<'a> {
    pub rows: Rows<'a, f32>,
    pub background: &'a Background,
}

impl Foreground<'_> {
    /// How many of the layer's units a thread takes at a time.
    fn band(&self, rows: usize, units: usize) -> usize {
        let least = (LEAST_WORK / (rows * self.rows.width)).max(FEWEST_UNITS);
        part_size(units, least).next_multiple_of(masked::height())
    }

    /// A gathered tile as `[inputs, rows + 1]`.
    fn differences<'b>(&self, gathered: &'b [f32]) -> MatRef<'b, f32> {
        MatRef::from_column_major_slice(gathered, self.rows.width, gathered.len() / self.rows.width)
    }
}

impl Inputs<f32> for Foreground<'_> {
    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn tile_rows(&self) -> usize {
        self.rows.tile_rows()
    }

    fn work(&self, units: usize) -> usize {
        self.rows.work(units)
    }

    fn overhead(&self, units: usize) -> usize {
        self.rows.overhead(units)
    }

    fn gather(&self, rows: Range<usize>, gathered: &mut Vec<f32>) {
        let background = &self.background.values;
        self.rows.gather_with(rows, 1, gathered, |first, values, copy| {
            vectorised! {
                for ((copy, value), usual) in copy.iter_mut().zip(values).zip(&background[first..]) {
                    *copy = value - usual;
                }
            }
        });
        let last = gathered.len() - background.len();
        gathered[last..].copy_from_slice(background);
    }

    fn forward(&self, rows: Range<usize>, gathered: &[f32], weights: &[f32], tile: &mut [f32]) {
        let (count, units) = (rows.len(), tile.len() / stride(rows.len()));
        let (dense, rest) = weights.split_at(self.rows.width * units);
        let dense = MatRef::from_column_major_slice(dense, units, self.rows.width);
        let band = self.band(count, units);
        for_each(tile.chunks_mut(band * stride(count)).zip(tiles(0..units, band)), |(tile, units)| {
            let mut products = Mat::zeros(units.len(), count + 1);
            masked::multiply(products.as_mut(), dense.subrows(units.start, units.len()), self.differences(gathered));
            add_transposed(view_mut(tile, count), products.subcols(0, count));
            vectorised! {
                for (logits, &shared) in tile.chunks_exact_mut(stride(count)).zip(products.col_as_slice(count)) {
                    logits.iter_mut().for_each(|logit| *logit += shared);
                }
            }
        });
        if let Some(sparse) = self.rows.sparse {
            sparse.forward(self.rows.indices(rows), rest, tile, stride(count));
        }
    }

    fn backward(&self, rows: Range<usize>, gathered: &[f32], tile: &[f32], gradient: &mut [f32]) {
        let (count, units) = (rows.len(), tile.len() / stride(rows.len()));
        let (dense, rest) = gradient.split_at_mut(self.rows.width * units);
        let band = self.band(count, units);
        let mut later = MatMut::from_column_major_slice_mut(dense, units, self.rows.width);
        let mut bands = Vec::new();
        for tile in tile.chunks(band * stride(count)) {
            let (own, rest) = later.split_at_row_mut(tile.len() / stride(count));
            bands.push((tile, own));
            later = rest;
        }
        for_each(bands.into_iter(), |(tile, gradient)| {
            let mut deltas = Mat::zeros(gradient.nrows(), count + 1);
            add_transposed(deltas.subcols_mut(0, count), view(tile, count));
            for (total, unit) in deltas.col_as_slice_mut(count).iter_mut().zip(tile.chunks_exact(stride(count))) {
                *total = sum(&unit[..count]);
            }
            masked::multiply(gradient, deltas.as_ref(), self.differences(gathered).transpose());
        });
        if let Some(sparse) = self.rows.sparse {
            sparse.backward::<_, false>(self.rows.indices(rows), (tile, stride(count)), (rest, units));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::domain::{Activation, Labels, Link, Shape, Targets};
    use crate::kernel::{RowCopy, Sparse, cost};

    /// Columns that each have a value of their own in all but a share `density` of their cells, and three indicators.
    fn table(random: &mut Xoshiro256PlusPlus, [rows, width]: [usize; 2], density: f64) -> RowCopy {
        let usual: Vec<f32> = (0..width).map(|_| random.random_range(-1.0..1.0)).collect();
        let cell =
            |at: usize| if random.random_bool(density) { random.random_range(-2.0..2.0) } else { usual[at % width] };
        let mut table = RowCopy::of_values((0..rows * width).map(cell).collect(), width);
        let columns = (0..rows).map(|_| random.random_range(0..3)).collect();
        table.sparse = Some(Arc::new(Sparse { starts: (0..=rows).collect(), columns, ..Sparse::new(3) }));
        table
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]
        #[test]
        fn skipping_the_background_gives_the_dense_cost_and_gradient(
            seed: u64, rows in 1..600_usize, width in 1..700_usize, units in 1..300_usize, density in 0.0..1.0,
        ) {
            let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
            let table = table(random, [rows, width], density);
            let batch: Vec<u32> = (0..rows).map(|_| random.random_range(0..rows as u32)).collect();
            let targets = Targets::unweighted(Labels::Classes(Arc::new(batch.iter().map(|row| row % 3).collect())));
            let shape = Shape::classifier(width + 3, &[(units, Activation::Tanh)], 3, Link::Logit);
            let parameters: Vec<f32> = (0..shape.parameters()).map(|_| random.random_range(-0.1..0.1)).collect();

            let skipping = Foreground { rows: table.pick(&batch), background: &Background::of(&table.all(rows)) };
            let [found, dense] = [&skipping as &dyn Inputs<f32>, &table.pick(&batch)]
                .map(|inputs| cost(inputs, &shape, &parameters, &targets, [false, true]));
            assert!((found.value - dense.value).abs() < 1e-5);
            assert!(found.gradient.iter().zip(dense.gradient).all(|(found, dense)| (found - dense).abs() < 1e-5));
        }
    }

    #[test]
    fn only_a_common_background_under_a_wide_layer_is_skipped() {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let [sparse, dense] = [0.3, 0.9].map(|density| Background::of(&table(random, [500, 300], density).all(500)));
        assert!((sparse.density - 0.3).abs() < 0.02, "{}", sparse.density);
        assert!(sparse.is_worth_skipping(128, 256));
        assert!(!sparse.is_worth_skipping(128, 4) && !dense.is_worth_skipping(128, 256));
    }
}
