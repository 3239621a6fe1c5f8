//! rayon's `join`, for work that comes in short bursts.
//!
//! An idle thread of rayon's sleeps within microseconds, and waking it can take as long as its half of a training step.
//! So a thread that has done its half stays awake for a little while, and takes whatever work turns up.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rayon::Yield;

const PATIENCE: Duration = Duration::from_micros(150);

thread_local! {
    /// Whether this thread has a `join` of its own to go back to.
    static IS_JOINING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let is_done = AtomicBool::new(false);
    rayon::join_context(
        |_| {
            let was_joining = IS_JOINING.replace(true);
            let result = first();
            work_until(|_| is_done.load(Ordering::Relaxed));
            IS_JOINING.set(was_joining);
            result
        },
        |context| {
            let result = second();
            if context.migrated() && !IS_JOINING.get() {
                rayon::spawn(|| work_until(|has_worked| has_worked || IS_JOINING.get()));
            }
            is_done.store(true, Ordering::Relaxed);
            result
        },
    )
}

/// Runs the pool's jobs until `is_over`, which is told whether there has been one, or until patience runs out.
fn work_until(is_over: impl Fn(bool) -> bool) {
    let (start, mut has_worked) = (Instant::now(), false);
    while !is_over(has_worked) && start.elapsed() < PATIENCE {
        has_worked |= rayon::yield_now() == Some(Yield::Executed);
        // A caller from outside the pool may be waiting for this core.
        std::thread::yield_now();
    }
}
