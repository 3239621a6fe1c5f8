//! How long work tells its caller where it is.

use std::fmt;
use std::sync::Arc;

/// One report from long work. Reports may come from any thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `reading` or `training`.
    pub stage: &'static str,
    /// How much of the stage is done, in its own unit: bytes, steps, epochs or fits.
    pub done: u64,
    /// How much there is at most, where that is known.
    pub total: Option<u64>,
}

/// The caller's callback, if any.
#[derive(Clone, Default)]
pub(crate) struct Listener(Option<Arc<dyn Fn(Progress) + Send + Sync>>);

impl Listener {
    pub fn new(callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub fn tell(&self, stage: &'static str, done: usize, total: Option<usize>) {
        if let Some(callback) = &self.0 {
            callback(Progress { stage, done: done as u64, total: total.map(|total| total as u64) });
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}
