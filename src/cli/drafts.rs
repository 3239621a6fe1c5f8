//! Drafts of output files, which an interrupt removes before it ends the program.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use logitnet::AtomicFile;

use super::failure::Result;

/// Every draft that was started. The lock keeps an interrupt from cutting into a creation or a commit.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn create(path: &Path) -> Result<AtomicFile> {
    // A pipe has no draft. Opening it waits for a reader, and an interrupt must not wait with it.
    if path.exists() && !path.is_file() {
        return Ok(AtomicFile::create(path)?);
    }
    #[cfg(unix)]
    interrupt::watch();
    let mut drafts = lock();
    let file = AtomicFile::create(path)?;
    drafts.extend(file.draft_path().map(PathBuf::from));
    Ok(file)
}

/// Puts the drafts in place. An interrupt comes before all of them or after all of them.
pub fn commit(files: impl IntoIterator<Item = AtomicFile>) -> Result<()> {
    let files: Vec<AtomicFile> = files.into_iter().collect();
    files.iter().try_for_each(AtomicFile::sync)?;
    let _drafts = lock();
    // Ctrl-C also ends whatever feeds standard input, so the work can seem complete before the watcher has woken.
    #[cfg(unix)]
    interrupt::stop_if_received(&_drafts);
    Ok(files.into_iter().try_for_each(AtomicFile::commit)?)
}

#[cfg(unix)]
mod interrupt {
    use std::ffi::c_int;
    use std::path::PathBuf;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Arc, LazyLock, Once, mpsc};
    use std::{fs, io, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    /// The number of the signal that has arrived, or 0.
    static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

    /// Starts the thread that waits for an interrupt, once. If that fails, the signals keep their usual effect.
    pub fn watch() {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| {
            let (ready, wait) = mpsc::channel::<()>();
            let _ = thread::Builder::new().spawn(move || {
                let Ok(mut signals) = catch_signals() else { return };
                drop(ready);
                for _ in signals.forever() {
                    stop_if_received(&super::lock());
                }
            });
            let _ = wait.recv();
        });
    }

    fn catch_signals() -> io::Result<Signals> {
        let signals = Signals::new::<_, c_int>([])?;
        for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)) {
            signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
            signals.add_signal(signal)?;
        }
        Ok(signals)
    }

    /// Whether the program was started with this signal ignored, as `nohup` does with a hang-up.
    fn is_ignored(signal: c_int) -> bool {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        match mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()) {
            Some(mask) => mask & (1 << (signal - 1)) != 0,
            // Only Linux tells. Elsewhere, a draft left behind is better than a job lost under `nohup`.
            None => signal == SIGHUP,
        }
    }

    /// Removes the drafts and dies of the signal, so that a shell sees the interrupt.
    pub fn stop_if_received(drafts: &[PathBuf]) {
        let signal = RECEIVED.load(Ordering::SeqCst);
        if signal == 0 {
            return;
        }
        for draft in drafts {
            let _ = fs::remove_file(draft);
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal as c_int);
    }
}
