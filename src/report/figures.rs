//! Numbers for people: a few significant digits.

use crate::message::text::grouped;

/// `value` to this many significant digits, in powers of ten only where it is very large or small.
pub(super) fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e').and_then(|(_, power)| power.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".to_owned(),
        Some(power @ -4..=6) => format!("{value:.*}", (digits as i32 - 1 - power).max(0) as usize),
        Some(_) => scientific,
        None => if value > 0.0 { ">1e308" } else { "-" }.to_owned(),
    }
}

/// A setting, without trailing zeros.
pub(super) fn setting(value: f64) -> String {
    let rounded: f64 = significant(value, 4).parse().unwrap_or(value);
    if (1e-4..1e7).contains(&rounded.abs()) || rounded == 0.0 { rounded.to_string() } else { format!("{rounded:e}") }
}

/// A ratio, with enough digits to show how it differs from 1.
pub(super) fn ratio(value: f64) -> String {
    let zeros = -(value - 1.0).abs().log10();
    if value == 0.0 {
        "<1e-308".to_owned()
    } else {
        significant(value, if value == 1.0 { 1 } else { (zeros as usize + 2).clamp(4, 12) })
    }
}

pub(super) fn p_value(p: f64) -> String {
    match p {
        ..1e-300 => "<1e-300".to_owned(),
        ..1e-3 => format!("{p:.1e}"),
        _ => significant(p, 3),
    }
}

/// A sum of weights, which is usually a whole number.
pub(super) fn count(value: f64) -> String {
    if value.fract() == 0.0 && (0.0..1e15).contains(&value) { grouped(value as usize) } else { significant(value, 4) }
}

/// A log loss, a share or an area.
pub(super) fn metric(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        // What rounds to zero has no sign.
        Some(value) if value.abs() < 5e-5 => "0.0000".to_owned(),
        Some(value) if value.abs() < 1e5 => format!("{value:.4}"),
        Some(value) => significant(value, 4),
        None => "-".to_owned(),
    }
}
