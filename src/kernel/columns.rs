//! Products with dense columns that are read in place, and centred in registers on the way.
//!
//! Folding the centres into the intercept instead would lose the digits of a column such as a timestamp.

use std::array::from_fn;
use std::sync::Arc;

use pulp::{Arch, Simd, WithSimd};

use super::vector::prefetch;

/// A dense input, worth `(value - centre) * scale`.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub values: Arc<Vec<f64>>,
    pub centre: f64,
    pub scale: f64,
}

impl Column {
    pub fn new(values: Arc<Vec<f64>>) -> Self {
        Self { values, centre: 0.0, scale: 1.0 }
    }

    #[inline(always)]
    pub fn scaled(&self, row: usize) -> f64 {
        (self.values[row] - self.centre) * self.scale
    }
}

/// A column's values on the rows of one tile.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub values: &'a [f64],
    pub centre: f64,
    pub scale: f64,
}

impl Piece<'_> {
    /// The centred values in vector number `at`. Lanes past the last row hold something finite.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, at: usize) -> S::f64s {
        let (whole, rest) = S::as_simd_f64s(self.values);
        let values = whole.get(at).copied().unwrap_or_else(
            #[inline(always)]
            || simd.partial_load_f64s(rest),
        );
        simd.sub_f64s(values, simd.splat_f64s(self.centre))
    }
}

/// Calls `$block::<_, UNITS>` on even runs of units, each as long as the vector registers allow.
macro_rules! for_unit_runs {
    ($simd:ty, $units:expr, |$first:ident| $block:ident $arguments:tt) => {{
        let (mut $first, most) = (0, if <$simd>::REGISTER_COUNT >= 32 { 6 } else { 3 });
        while $first < $units {
            let left: usize = $units - $first;
            let run = left.div_ceil(left.div_ceil(most));
            match run {
                1 => $block::<$simd, 1> $arguments,
                2 => $block::<$simd, 2> $arguments,
                3 => $block::<$simd, 3> $arguments,
                4 => $block::<$simd, 4> $arguments,
                5 => $block::<$simd, 5> $arguments,
                _ => $block::<$simd, 6> $arguments,
            }
            $first += run;
        }
    }};
}

/// Columns that are streamed from memory side by side.
const STREAMS: usize = 8;

/// `tile += pieces × weights`. Columns whose weights are all zero are not read.
pub(super) fn forward(pieces: &[Piece], weights: &[f64], tile: &mut [f64], stride: usize) {
    struct Forward<'a>(&'a [Piece<'a>], &'a [f64], &'a mut [f64], usize);
    impl WithSimd for Forward<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(pieces, weights, tile, stride) = self;
            let units = tile.len() / stride;
            let weighted = pieces.iter().copied().zip(weights.chunks_exact(units));
            let used: Vec<_> = weighted.filter(|(_, weights)| weights.iter().any(|&weight| weight != 0.0)).collect();
            for (at, group) in used.chunks(STREAMS).enumerate() {
                let next = used.get((at + 1) * STREAMS..).unwrap_or_default();
                for_unit_runs!(S, units, |first| combine(
                    simd,
                    group,
                    next,
                    first,
                    &mut tile[first * stride..],
                    stride
                ));
            }
        }
    }
    Arch::new().dispatch(Forward(pieces, weights, tile, stride));
}

#[inline(always)]
fn combine<S: Simd, const UNITS: usize>(
    simd: S,
    group: &[(Piece, &[f64])],
    next: &[(Piece, &[f64])],
    first: usize,
    tile: &mut [f64],
    stride: usize,
) {
    const VECTORS: usize = 4;
    let mut factors = [[0.0; UNITS]; STREAMS];
    for (factors, (piece, weights)) in factors.iter_mut().zip(group) {
        *factors = from_fn(|unit| weights[first + unit] * piece.scale);
    }
    // Runs of a column are too short for the CPU to see them coming.
    let next = if first == 0 { &next[..next.len().min(STREAMS)] } else { &[] };
    let (tile, stride) = (S::as_mut_simd_f64s(tile).0.as_chunks_mut::<VECTORS>().0, stride / S::F64_LANES / VECTORS);
    for at in 0..stride {
        for (piece, _) in next {
            for line in 0..(VECTORS * S::F64_LANES).div_ceil(8) {
                prefetch(piece.values, at * VECTORS * S::F64_LANES + 8 * line);
            }
        }
        let mut sums = [tile[at]; UNITS];
        for unit in 1..UNITS {
            sums[unit] = tile[unit * stride + at];
        }
        for ((piece, _), factors) in group.iter().zip(&factors) {
            for vector in 0..VECTORS {
                let values = piece.load(simd, at * VECTORS + vector);
                for (sums, &factor) in sums.iter_mut().zip(factors) {
                    sums[vector] = simd.mul_add_e_f64s(values, simd.splat_f64s(factor), sums[vector]);
                }
            }
        }
        for (unit, sums) in sums.into_iter().enumerate() {
            tile[unit * stride + at] = sums;
        }
    }
}

/// `gradient += piecesᵀ × tile`, where the gradient's rows are `step` apart. The tile's padding must be zero.
pub(super) fn backward(pieces: &[Piece], tile: (&[f64], usize), gradient: (&mut [f64], usize)) {
    struct Backward<'a>(&'a [Piece<'a>], (&'a [f64], usize), (&'a mut [f64], usize));
    impl WithSimd for Backward<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(pieces, (tile, stride), (gradient, step)) = self;
            let units = tile.len() / stride;
            for at in (0..pieces.len()).step_by(SIDE) {
                let (pieces, gradient) = (&pieces[at..], &mut gradient[at * step..]);
                for_unit_runs!(S, units, |first| dots(
                    simd,
                    pieces,
                    &tile[first * stride..],
                    stride,
                    &mut gradient[first..],
                    step
                ));
            }
        }
    }
    Arch::new().dispatch(Backward(pieces, tile, gradient));
}

/// Columns whose dot products are found side by side.
const SIDE: usize = 4;

#[inline(always)]
fn dots<S: Simd, const UNITS: usize>(
    simd: S,
    pieces: &[Piece],
    tile: &[f64],
    stride: usize,
    gradient: &mut [f64],
    step: usize,
) {
    // A short last group repeats its last column.
    let group: [Piece; SIDE] = from_fn(|at| pieces[at.min(pieces.len() - 1)]);
    let vectors = group[0].values.len().div_ceil(S::F64_LANES);
    let units: [&[S::f64s]; UNITS] = from_fn(|unit| &S::as_simd_f64s(&tile[unit * stride..]).0[..vectors]);
    let mut sums = [[simd.splat_f64s(0.0); UNITS]; SIDE];
    for at in 0..vectors {
        for (piece, sums) in group.iter().zip(&mut sums) {
            let values = piece.load(simd, at);
            for (sum, unit) in sums.iter_mut().zip(units) {
                *sum = simd.mul_add_e_f64s(values, unit[at], *sum);
            }
        }
    }
    for (at, (piece, sums)) in pieces.iter().zip(sums).enumerate() {
        for (total, sum) in gradient[at * step..][..UNITS].iter_mut().zip(sums) {
            *total += simd.reduce_sum_f64s(sum) * piece.scale;
        }
    }
}
