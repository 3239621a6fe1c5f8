//! Products with dense columns that are read in place, and centred in registers on the way.
//!
//! Folding the centres into the intercept instead would lose the digits of a column such as a timestamp.

use std::sync::Arc;

use pulp::{Arch, Simd, WithSimd};

use super::vector::{prefetch, prefetch_address};
use super::{Cells, Moments};

/// Deviations that even a billion normal values stay within.
const TAME: f64 = 7.0;

/// A dense input, worth `(value - centre) * scale`.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub values: Arc<Cells>,
    pub centre: f64,
    pub scale: f64,
    /// A bound on the size of that.
    pub reach: f64,
}

impl Column {
    pub fn new(values: Arc<Cells>) -> Self {
        Self { values, centre: 0.0, scale: 1.0, reach: f64::INFINITY }
    }

    /// Centres and scales it. One that varies only by rounding is made exactly constant.
    pub fn standardise(&mut self, moments: &Moments, centre: f64) {
        if moments.constant && moments.deviation != 0.0 {
            self.values = Arc::new(vec![centre; self.values.len()].into());
        }
        self.centre = centre;
        self.scale = if moments.constant { 1.0 } else { moments.deviation.recip() };
        self.reach = (centre - moments.extent[0]).max(moments.extent[1] - centre) * self.scale;
    }

    /// Whether it gives no row much leverage.
    pub fn is_tame(&self) -> bool {
        self.reach <= TAME
    }

    #[inline(always)]
    pub fn scaled(&self, row: usize) -> f64 {
        (self.values.at(row) - self.centre) * self.scale
    }
}

/// A column's values on the rows of one tile.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub values: &'a [f64],
    /// The address of as much of the next tile, which is worth asking for early. Failing that, their own.
    pub next: usize,
    pub centre: f64,
    pub scale: f64,
}

/// Calls `$block::<_, UNITS, SIDE>` on even runs of up to six units. Its `UNITS × SIDE` sums must stay in registers.
macro_rules! for_unit_runs {
    ($simd:ty, $units:expr, |$first:ident| $block:ident $(<$flag:ident>)? ($($argument:expr),*)) => {{
        let mut $first = 0;
        while $first < $units {
            let left: usize = $units - $first;
            let run = left.div_ceil(left.div_ceil(6));
            match (run, side::<$simd>($units)) {
                (1, _) => $block::<$simd, 1, 4 $(, $flag)?>($($argument),*),
                (2, _) => $block::<$simd, 2, 4 $(, $flag)?>($($argument),*),
                (3, 4) => $block::<$simd, 3, 4 $(, $flag)?>($($argument),*),
                (4, 4) => $block::<$simd, 4, 4 $(, $flag)?>($($argument),*),
                (5, 4) => $block::<$simd, 5, 4 $(, $flag)?>($($argument),*),
                (_, 4) => $block::<$simd, 6, 4 $(, $flag)?>($($argument),*),
                (3, _) => $block::<$simd, 3, 2 $(, $flag)?>($($argument),*),
                (4, _) => $block::<$simd, 4, 2 $(, $flag)?>($($argument),*),
                (5, _) => $block::<$simd, 5, 2 $(, $flag)?>($($argument),*),
                _ => $block::<$simd, 6, 2 $(, $flag)?>($($argument),*),
            }
            $first += run;
        }
    }};
}

/// How many sums each of these `units` grows side by side: of vectors of rows on the way forward, and of columns back.
#[inline(always)]
fn side<S: Simd>(units: usize) -> usize {
    if S::REGISTER_COUNT >= 32 || units <= 2 { 4 } else { 2 }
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
            let mut used = Vec::with_capacity(pieces.len());
            used.extend(weighted.filter(|(_, weights)| weights.iter().any(|&weight| weight != 0.0)));
            for (at, group) in used.chunks(STREAMS).enumerate() {
                // Runs of a column are too short for the CPU to see them coming, so the next ones are asked for.
                let next = used.get((at + 1) * STREAMS..).unwrap_or_default();
                for_unit_runs!(S, units, |first| combine(
                    simd,
                    group,
                    if first == 0 { next } else { &[] },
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
fn combine<S: Simd, const UNITS: usize, const SIDE: usize>(
    simd: S,
    group: &[(Piece, &[f64])],
    next: &[(Piece, &[f64])],
    first: usize,
    tile: &mut [f64],
    stride: usize,
) {
    let (run, mut factors) = (SIDE * S::F64_LANES, [[0.0; UNITS]; STREAMS]);
    for (factors, (piece, weights)) in factors.iter_mut().zip(group) {
        for (factor, weight) in factors.iter_mut().zip(&weights[first..]) {
            *factor = weight * piece.scale;
        }
    }
    let runs = group[0].0.values.len() / run;
    // The rows after the last whole run.
    for ((piece, _), factors) in group.iter().zip(&factors).filter(|((piece, _), _)| piece.values.len() > runs * run) {
        for (logits, &factor) in tile.chunks_exact_mut(stride).zip(factors) {
            for (z, value) in logits[runs * run..].iter_mut().zip(&piece.values[runs * run..]) {
                *z += (value - piece.centre) * factor;
            }
        }
    }
    let (tile, stride) = (S::as_mut_simd_f64s(tile).0.as_chunks_mut::<SIDE>().0, stride / run);
    for at in 0..runs {
        let mut sums = [tile[at]; UNITS];
        for unit in 1..UNITS {
            sums[unit] = tile[unit * stride + at];
        }
        for (column, ((piece, _), factors)) in group.iter().zip(&factors).enumerate() {
            if let Some((piece, _)) = next.get(column) {
                for line in 0..run.div_ceil(8) {
                    prefetch(piece.values, at * run + 8 * line);
                }
            }
            let values = S::as_simd_f64s(&piece.values[at * run..][..run]).0;
            let mut centred = [simd.splat_f64s(piece.centre); SIDE];
            for (centred, &values) in centred.iter_mut().zip(values) {
                *centred = simd.sub_f64s(values, *centred);
            }
            for (sums, &factor) in sums.iter_mut().zip(factors) {
                for (sum, centred) in sums.iter_mut().zip(centred) {
                    *sum = simd.mul_add_e_f64s(centred, simd.splat_f64s(factor), *sum);
                }
            }
        }
        for (unit, sums) in sums.into_iter().enumerate() {
            tile[unit * stride + at] = sums;
        }
    }
}

/// `gradient += piecesᵀ × tile`, or `|pieces|ᵀ × tile`, where the gradient's rows are `step` apart.
pub(super) fn backward<const ABSOLUTE: bool>(pieces: &[Piece], tile: (&[f64], usize), gradient: (&mut [f64], usize)) {
    struct Backward<'a, const ABSOLUTE: bool>(&'a [Piece<'a>], (&'a [f64], usize), (&'a mut [f64], usize));
    impl<const ABSOLUTE: bool> WithSimd for Backward<'_, ABSOLUTE> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(pieces, (tile, stride), (gradient, step)) = self;
            let units = tile.len() / stride;
            for at in (0..pieces.len()).step_by(side::<S>(units)) {
                let (pieces, gradient) = (&pieces[at..], &mut gradient[at * step..]);
                for_unit_runs!(S, units, |first| dots<ABSOLUTE>(
                    simd,
                    pieces,
                    first,
                    &tile[first * stride..],
                    stride,
                    &mut gradient[first..],
                    step
                ));
            }
        }
    }
    Arch::new().dispatch(Backward::<ABSOLUTE>(pieces, tile, gradient));
}

#[inline(always)]
fn dots<S: Simd, const UNITS: usize, const SIDE: usize, const ABSOLUTE: bool>(
    simd: S,
    pieces: &[Piece],
    first: usize,
    tile: &[f64],
    stride: usize,
    gradient: &mut [f64],
    step: usize,
) {
    let whole = S::as_simd_f64s(pieces[0].values).0;
    let (mut columns, mut ahead, mut centres) = ([whole; SIDE], [pieces[0].values; SIDE], [simd.splat_f64s(0.0); SIDE]);
    // A short last group repeats its last column.
    let piece = |at: usize| &pieces[at.min(pieces.len() - 1)];
    for at in 0..SIDE {
        (columns[at], ahead[at], centres[at]) = (
            &S::as_simd_f64s(piece(at).values).0[..whole.len()],
            piece(2 * SIDE + at).values,
            simd.splat_f64s(piece(at).centre),
        );
    }
    let mut units = [whole; UNITS];
    for (at, unit) in units.iter_mut().enumerate() {
        *unit = &S::as_simd_f64s(&tile[at * stride..]).0[..whole.len()];
    }
    let mut sums = [[simd.splat_f64s(0.0); UNITS]; SIDE];
    // Memory would be idle meanwhile, so it is asked for a part of the next tile.
    let asked = if UNITS == 1 {
        [0, 2]
    } else if first == 0 {
        [SIDE / 2 - 1; 2]
    } else {
        [SIDE - 1; 2]
    }
    .map(|at| piece(at).next);
    for row in 0..whole.len() {
        asked[..if UNITS == 1 { 2 } else { 1 }]
            .iter()
            .for_each(|next| prefetch_address(next + row * size_of::<S::f64s>()));
        let mut centred = centres;
        for at in 0..SIDE {
            // With one unit, forward may have skipped these columns, and there is time to spare.
            if UNITS == 1 {
                prefetch(ahead[at], row * S::F64_LANES);
            }
            let distance = simd.sub_f64s(columns[at][row], centres[at]);
            centred[at] = if ABSOLUTE { simd.abs_f64s(distance) } else { distance };
        }
        for unit in 0..UNITS {
            for at in 0..SIDE {
                sums[at][unit] = simd.mul_add_e_f64s(centred[at], units[unit][row], sums[at][unit]);
            }
        }
    }
    let mut totals = [[0.0; UNITS]; SIDE];
    for at in 0..SIDE {
        for unit in 0..UNITS {
            totals[at][unit] = simd.reduce_sum_f64s(sums[at][unit]);
        }
    }
    let done = whole.len() * S::F64_LANES;
    for (at, (piece, mut totals)) in pieces.iter().zip(totals).enumerate() {
        for (row, value) in (done..).zip(&piece.values[done..]) {
            let centred = if ABSOLUTE { (value - piece.centre).abs() } else { value - piece.centre };
            (0..UNITS).for_each(|unit| totals[unit] += centred * tile[unit * stride + row]);
        }
        for (gradient, total) in gradient[at * step..][..UNITS].iter_mut().zip(totals) {
            *gradient += total * piece.scale;
        }
    }
}
