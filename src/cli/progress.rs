//! A progress bar on standard error, if that is a terminal and the work is long.

use std::io::{IsTerminal, stderr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use logitnet::Progress;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// The bar is cleared when this is dropped.
pub struct Bar(Arc<Mutex<Option<(&'static str, ProgressBar)>>>);

impl Bar {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn callback(&self) -> impl Fn(Progress) + Send + Sync + 'static {
        let (shown, start, is_terminal) = (self.0.clone(), Instant::now(), stderr().is_terminal());
        move |progress| {
            if !is_terminal || start.elapsed() < PATIENCE {
                return;
            }
            let Ok(mut shown) = shown.lock() else { return };
            shown.take_if(|(stage, _)| *stage != progress.stage);
            shown.get_or_insert_with(|| (progress.stage, new_bar(&progress))).1.set_position(progress.done);
        }
    }

    pub fn clear(&self) {
        if let Ok(mut shown) = self.0.lock() {
            *shown = None;
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

fn new_bar(progress: &Progress) -> ProgressBar {
    let (bar, template) = match progress.total {
        Some(total) => (ProgressBar::new(total), "{msg} {bar:40} {percent}% {elapsed}"),
        None => (ProgressBar::no_length(), "{msg} {spinner} {human_pos} {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_message(progress.stage).with_finish(ProgressFinish::AndClear)
}
