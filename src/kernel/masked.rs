//! A matrix product that skips the zeros of its right factor, which a bit mask marks for 64 entries at a time.
//!
//! It loads a vector for each multiplication, where a dense product keeps most in registers. That keeps up only from the
//! first-level cache, so the left factor is copied there a panel at a time.

use faer::{MatMut, MatRef};
use pulp::{Arch, Simd, WithSimd};

use super::tiles;

/// The inner indices that share a mask.
const BLOCK: usize = u64::BITS as usize;
/// Vectors of sums that grow side by side, so that none waits for its last addition.
const VECTORS: usize = 8;

/// A block's columns of the left factor, on some rows. A load that crossed a cache line would count twice.
#[repr(align(64))]
struct Panel<S: Simd>([[S::f32s; VECTORS]; BLOCK]);

/// The rows of a panel.
pub(super) fn height() -> usize {
    struct Height;
    impl WithSimd for Height {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            VECTORS * S::F32_LANES
        }
    }
    Arch::new().dispatch(Height)
}

/// `total += left × right`. The first two are stored by columns, and the third either way.
pub(super) fn multiply(total: MatMut<f32>, left: MatRef<f32>, right: MatRef<f32>) {
    struct Product<'a>(MatMut<'a, f32>, MatRef<'a, f32>, MatRef<'a, f32>);
    impl WithSimd for Product<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(mut total, left, right) = self;
            let mut panel = Panel([[simd.splat_f32s(0.0); VECTORS]; BLOCK]);
            let mut masks = vec![0; right.ncols()];
            for block in tiles(0..left.ncols(), BLOCK) {
                let right = right.subrows(block.start, block.len());
                mark(right, &mut masks);
                for rows in tiles(0..left.nrows(), VECTORS * S::F32_LANES) {
                    pack(left.submatrix(rows.start, block.start, rows.len(), block.len()), &mut panel);
                    let total = total.as_mut().subrows_mut(rows.start, rows.len());
                    add_panel(simd, total, &panel, right, &masks);
                }
            }
        }
    }
    Arch::new().dispatch(Product(total.as_dyn_mut(), left, right));
}

/// For each column of a block, one bit for each entry that is not zero.
#[inline(always)]
fn mark(block: MatRef<f32>, masks: &mut [u64]) {
    if let Some(block) = block.try_as_col_major() {
        for (mask, column) in masks.iter_mut().zip(block.col_iter()) {
            *mask = 0;
            for (bit, &entry) in column.as_slice().iter().enumerate() {
                *mask |= u64::from(entry != 0.0) << bit;
            }
        }
        return;
    }
    masks.fill(0);
    for (bit, row) in block.try_as_row_major().expect("it is stored by columns or by rows").row_iter().enumerate() {
        for (mask, &entry) in masks.iter_mut().zip(row.as_slice()) {
            *mask |= u64::from(entry != 0.0) << bit;
        }
    }
}

/// What a short panel leaves from the last one is multiplied too, but never used.
#[inline(always)]
fn pack<S: Simd>(left: MatRef<f32>, Panel(panel): &mut Panel<S>) {
    for (copy, column) in panel.iter_mut().zip(left.try_as_col_major().expect("it is stored by columns").col_iter()) {
        match S::as_simd_f32s(column.as_slice()).0.first_chunk() {
            Some(whole) => *copy = *whole,
            None => bytemuck::cast_slice_mut(copy)[..column.nrows()].copy_from_slice(column.as_slice()),
        }
    }
}

#[inline(always)]
fn add_panel<S: Simd>(simd: S, total: MatMut<f32>, Panel(panel): &Panel<S>, block: MatRef<f32>, masks: &[u64]) {
    let totals = total.try_as_col_major_mut().expect("it is stored by columns").col_iter_mut();
    for ((total, entries), mut mask) in totals.zip(block.col_iter()).zip(masks.iter().copied()) {
        let mut sums = [simd.splat_f32s(0.0); VECTORS];
        while mask != 0 {
            let at = mask.trailing_zeros() as usize;
            let entry = simd.splat_f32s(entries[at]);
            for (sum, &factor) in sums.iter_mut().zip(&panel[at]) {
                *sum = simd.mul_add_e_f32s(factor, entry, *sum);
            }
            mask &= mask - 1;
        }
        let total = total.as_slice_mut();
        match S::as_mut_simd_f32s(total).0.first_chunk_mut::<VECTORS>() {
            Some(whole) => whole.iter_mut().zip(sums).for_each(|(total, sum)| *total = simd.add_f32s(*total, sum)),
            None => {
                total.iter_mut().zip(bytemuck::cast_slice::<_, f32>(&{ sums })).for_each(|(total, sum)| *total += sum)
            }
        }
    }
}
