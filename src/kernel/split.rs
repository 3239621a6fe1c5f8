//! Work shared among threads. The parts and the order of their sum depend on the job's shape alone, so the number of
//! threads changes no bit of a result.

use std::mem::MaybeUninit;
use std::ops::Range;

use rayon::prelude::*;

use super::Real;
use super::join::join;
use super::loss::GROUP;

/// Floating-point operations that repay handing a part to another thread.
pub(super) const LEAST_WORK: usize = 2_000_000;
/// Operations that repay clearing and adding up one element of a part's own accumulator.
const WORK_PER_ELEMENT: usize = 256;
const MOST_PARTS: usize = 64;
/// Elements that repay handing a plain sweep over them to another thread.
pub(super) const LEAST_SWEPT: usize = 32_768;

/// Runs `part` on ranges that cover `0..rows`, and merges the results from left to right.
///
/// `work` is the rough number of operations for one row, and `elements` the size of what `merge` adds up.
pub(crate) fn fold<T: Send>(
    rows: usize,
    work: usize,
    elements: usize,
    part: impl Fn(Range<usize>) -> T + Sync,
    merge: impl Fn(&mut T, T) + Sync,
) -> T {
    fn halve<T: Send>(
        rows: Range<usize>,
        parts: usize,
        part: &(dyn Fn(Range<usize>) -> T + Sync),
        merge: &(dyn Fn(&mut T, T) + Sync),
    ) -> T {
        if parts < 2 || rows.len() < 2 * GROUP {
            return part(rows);
        }
        let cut = rows.start + (rows.len() / 2).next_multiple_of(GROUP);
        let (mut left, right) =
            join(|| halve(rows.start..cut, parts / 2, part, merge), || halve(cut..rows.end, parts / 2, part, merge));
        merge(&mut left, right);
        left
    }
    let parts = rows.saturating_mul(work) / LEAST_WORK.max(elements * WORK_PER_ELEMENT);
    halve(0..rows, parts.min(MOST_PARTS), &part, &merge)
}

/// Where to halve a length, so that neither half starts inside a cache line.
pub(super) fn middle(length: usize) -> usize {
    (length / 2).next_multiple_of(16)
}

/// The size of equal parts, at least `least` long, whose number is a power of two.
///
/// Threads halve their work, so each then tends to get the part that it had last time, and finds it in its own cache.
pub(super) fn part_size(length: usize, least: usize) -> usize {
    length.div_ceil(1 << (length / least).max(1).ilog2()).max(1)
}

/// A large vector is cleared by the threads that will add to it.
pub(super) fn zeros<F: Real>(length: usize) -> Vec<F> {
    if length < 2 * LEAST_SWEPT {
        return vec![F::zero(); length];
    }
    let mut zeros = Vec::with_capacity(length);
    let parts = zeros.spare_capacity_mut()[..length].chunks_mut(part_size(length, LEAST_SWEPT));
    for_each(parts, |part| part.fill(MaybeUninit::new(F::zero())));
    // SAFETY: the first `length` elements have just been written.
    unsafe { zeros.set_len(length) };
    zeros
}

/// Consecutive ranges of at most `size` rows.
pub(crate) fn tiles(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(size).map(move |start| start..end.min(start + size))
}

/// `job(0)`, `job(1)`, …, on several threads where the `work` of each makes that worthwhile.
pub(crate) fn map_each<T: Send>(jobs: usize, work: usize, job: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    if jobs < 2 || jobs.saturating_mul(work) < 2 * LEAST_WORK {
        return (0..jobs).map(job).collect();
    }
    (0..jobs).into_par_iter().map(job).collect()
}

/// `job` on each of a few large parts, on several threads.
pub(super) fn for_each<T: Send>(parts: impl Iterator<Item = T>, job: impl Fn(T) + Sync) {
    fn halve<T: Send>(mut parts: Vec<T>, job: &(dyn Fn(T) + Sync)) {
        if parts.len() < 2 {
            return parts.into_iter().for_each(job);
        }
        let later = parts.split_off(parts.len() / 2);
        join(|| halve(parts, job), || halve(later, job));
    }
    halve(parts.collect(), &job);
}
