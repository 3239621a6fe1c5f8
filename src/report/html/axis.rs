//! A chart's axis: its limits, its ticks, and where a value lies along it.

use super::canvas::fitted;
use crate::report::figures::setting;

/// The pixels that one of an axis's names may take.
const NAME_WIDTH: f64 = 220.0;

#[derive(Clone)]
enum Scale {
    Linear,
    Log,
    /// At 0, 1, 2 and so on.
    Names(Vec<String>),
    Blank,
}

#[derive(Clone)]
pub(super) struct Axis {
    pub label: String,
    scale: Scale,
    /// In powers of ten on a log scale. `None` until they are given, or found by [`Axis::covering`].
    limits: Option<[f64; 2]>,
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), scale: Scale::Linear, limits: None }
    }

    pub fn between(label: impl Into<String>, limits: [f64; 2]) -> Self {
        Self { limits: Some(limits), ..Self::linear(label) }
    }

    /// From 0 to 1, with room for a mark at either end.
    pub fn proportion(label: impl Into<String>) -> Self {
        Self::between(label, [-0.03, 1.03])
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self { scale: Scale::Log, ..Self::linear(label) }
    }

    /// They run from the left, or from the top.
    pub fn names<T: AsRef<str>>(label: impl Into<String>, names: impl IntoIterator<Item = T>) -> Self {
        Self::names_in_lines(label, names.into_iter().map(|name| [name]))
    }

    /// For the side of a chart: names of one or more lines each.
    pub fn names_in_lines<T: AsRef<str>>(
        label: impl Into<String>,
        names: impl IntoIterator<Item = impl IntoIterator<Item = T>>,
    ) -> Self {
        let lines = names.into_iter().map(|lines| lines.into_iter().map(|line| fitted(line.as_ref(), NAME_WIDTH)));
        let names: Vec<String> = lines.map(|lines| Vec::from_iter(lines).join("\n")).collect();
        Self { label: label.into(), limits: Some([-0.5, names.len() as f64 - 0.5]), scale: Scale::Names(names) }
    }

    /// From 0 to 1, and not drawn.
    pub fn blank() -> Self {
        Self { scale: Scale::Blank, ..Self::between("", [0.0, 1.0]) }
    }

    /// The number of names, on an axis of names.
    pub fn count(&self) -> Option<usize> {
        if let Scale::Names(names) = &self.scale { Some(names.len()) } else { None }
    }

    /// The most lines that one name has.
    pub fn lines(&self) -> usize {
        if let Scale::Names(names) = &self.scale {
            names.iter().fold(1, |most, name| name.lines().count().max(most))
        } else {
            1
        }
    }

    /// The same axis, with limits a little beyond `values` if it had none.
    pub fn covering(&self, values: impl Iterator<Item = f64>) -> Self {
        let ends = values.map(|value| self.scaled(value)).filter(|value| value.is_finite()).map(|value| [value; 2]);
        let [low, high] = ends.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0, 1.0]);
        let room = if high - low > 1e-12 * high.abs() { 0.04 * (high - low) } else { (0.1 * high.abs()).max(0.1) };
        Self { limits: self.limits.or(Some([low - room, high + room])), ..self.clone() }
    }

    /// From 0 at the lower limit to 1 at the upper.
    pub fn position(&self, value: f64) -> f64 {
        let [low, high] = self.limits.unwrap_or([0.0, 1.0]);
        (self.scaled(value) - low) / (high - low)
    }

    /// About `wanted` values and their labels, or all the names.
    pub fn ticks(&self, wanted: f64) -> Vec<(f64, String)> {
        let [low, high] = self.limits.unwrap_or([0.0, 1.0]);
        let labelled = |value: f64| (value, setting(value));
        let mut ticks: Vec<(f64, String)> = match &self.scale {
            Scale::Blank => Vec::new(),
            Scale::Names(names) => names.iter().enumerate().map(|(index, name)| (index as f64, name.clone())).collect(),
            Scale::Linear => round_numbers(low, high, wanted),
            Scale::Log if high - low < 0.8 => round_numbers(10_f64.powf(low), 10_f64.powf(high), wanted),
            Scale::Log if high - low < 2.5 => {
                let powers = (low.floor() as i32..=high as i32).map(|power| 10_f64.powi(power));
                powers.flat_map(|power| [power, 2.0 * power, 5.0 * power]).map(labelled).collect()
            }
            Scale::Log => {
                let step = ((high - low) / wanted).ceil();
                multiples(low, high, step).map(|power| labelled(10_f64.powf(power))).collect()
            }
        };
        ticks.retain(|&(value, _)| (0.0..=1.0).contains(&self.position(value)));
        ticks
    }

    fn scaled(&self, value: f64) -> f64 {
        if matches!(self.scale, Scale::Log) { value.log10() } else { value }
    }
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    // Adding zero turns -0 into 0.
    (0..20).map(move |index| ((low / step).ceil() + f64::from(index)) * step + 0.0).filter(move |&value| value <= high)
}

/// Multiples of 1, 2 or 5 times a power of ten, with just the digits that tell them apart.
fn round_numbers(low: f64, high: f64, wanted: f64) -> Vec<(f64, String)> {
    let rough = (high - low) / wanted;
    let power = (rough / 0.7).log10().floor();
    let steps = [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powf(power));
    let step = steps.into_iter().find(|&step| step >= 0.7 * rough && rough < 1.45 * step).unwrap_or(steps[2]);
    let magnitude = low.abs().max(high.abs()).log10().floor();
    let label = |value: f64| match magnitude {
        _ if value == 0.0 => "0".to_owned(),
        -4.0..=6.0 => format!("{value:.*}", (-power).clamp(0.0, 17.0) as usize),
        _ => format!("{value:.*e}", (magnitude - power).clamp(0.0, 17.0) as usize),
    };
    multiples(low, high, step).map(|value| (value, label(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, values: [f64; 2]) -> Vec<String> {
        axis.covering(values.into_iter()).ticks(5.0).into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(Axis::proportion(""), [0.0; 2]), ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]);
        assert_eq!(labels(Axis::log(""), [0.4, 6.0]), ["0.5", "1", "2", "5"]);
    }

    #[test]
    fn ticks_differ_at_any_scale() {
        for values in [[1.7e9, 1.7e9 + 60.0], [-1e-90, 3e-90], [5.0, 5.0], [0.0, 1e200], [f64::NAN; 2]] {
            let labels = labels(Axis::linear(""), values);
            assert!((2..=9).contains(&labels.len()) && labels.windows(2).all(|pair| pair[0] != pair[1]), "{labels:?}");
        }
    }
}
