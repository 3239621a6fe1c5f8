//! Burn reports some failures of a GPU by panicking, as `parquet` does some damage. The library turns those into errors.
//!
//! A hook cannot know whether its panic will be caught, so messages are held until the command has ended.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

use super::failure::{Failure, Result};

static HELD: Mutex<String> = Mutex::new(String::new());

/// From now on, a panic's message waits for [`report_to`].
pub fn hold_back() {
    panic::set_hook(Box::new(|panic| {
        let mut message = format!("logitnet {panic}\n");
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            message += &backtrace.to_string();
        }
        HELD.lock().unwrap_or_else(PoisonError::into_inner).push_str(&message);
    }));
}

/// Runs a command, and then writes the messages that were held, unless it ended with an error that tells of them.
pub fn report_to(mut stream: impl Write, command: impl FnOnce() -> Result<()>) -> Result<()> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(command));
    let held = std::mem::take(&mut *HELD.lock().unwrap_or_else(PoisonError::into_inner));
    if !matches!(outcome, Ok(Err(Failure::Message(_)))) {
        let _ = stream.write_all(held.as_bytes());
    }
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_panic_that_became_an_error_stays_quiet() {
        hold_back();
        let mut after_error = Vec::new();
        let error = report_to(&mut after_error, || {
            panic::catch_unwind(|| panic!("device lost")).map_err(|_| Failure::new("the device failed", "use the CPU"))
        });
        let mut after_bug = Vec::new();
        let bug = panic::catch_unwind(AssertUnwindSafe(|| report_to(&mut after_bug, || panic!("a bug"))));
        drop(panic::take_hook());

        assert!(error.is_err() && after_error.is_empty());
        let message = String::from_utf8(after_bug).unwrap();
        assert!(bug.is_err() && message.contains("a bug") && message.contains(file!()), "{message}");
    }
}
