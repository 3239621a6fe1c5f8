//! Work shared among threads. The parts and the order of their sum depend on the job's shape alone, so the number of
//! threads changes no bit of a result.

use std::ops::Range;

use rayon::prelude::*;

/// Floating-point operations that repay handing a part to another thread.
const LEAST_WORK: usize = 2_000_000;
/// Operations that repay clearing and adding up one element of a part's own accumulator.
const WORK_PER_ELEMENT: usize = 256;
const MOST_PARTS: usize = 64;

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
        if parts < 2 || rows.len() < 64 {
            return part(rows);
        }
        let middle = rows.start + (rows.len() / 2).next_multiple_of(32);
        let (mut left, right) = rayon::join(
            || halve(rows.start..middle, parts / 2, part, merge),
            || halve(middle..rows.end, parts / 2, part, merge),
        );
        merge(&mut left, right);
        left
    }
    let parts = rows.saturating_mul(work) / LEAST_WORK.max(elements * WORK_PER_ELEMENT);
    halve(0..rows, parts.min(MOST_PARTS), &part, &merge)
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
