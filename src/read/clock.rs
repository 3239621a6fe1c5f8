//! Times as text, as ISO 8601 writes them.

use std::fmt::Display;

/// `12:30:00`, with any fraction of a second. `per_second` is a power of ten, and the hours may pass 23.
pub(super) fn time(ticks: i64, per_second: u64) -> String {
    let sign = if ticks < 0 { "-" } else { "" };
    let (seconds, fraction) = (ticks.unsigned_abs() / per_second, ticks.unsigned_abs() % per_second);
    let whole = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction == 0 { whole } else { format!("{whole}.{fraction:0digits$}", digits = per_second.ilog10() as usize) }
}

/// A date and, unless it is midnight, the time of day.
pub(super) fn moment(date: impl Display, ticks: i64, per_second: u64) -> String {
    if ticks == 0 { date.to_string() } else { format!("{date} {}", time(ticks, per_second)) }
}
