//! Numbers as people write them.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// What the spelling of a number says of its decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// It is the same number under either mark: `12`, `1e-3`.
    Unmarked,
    /// It is no number under the other mark: `0.5`, `1,234,567`.
    Shown,
    /// Its mark could be a separator of thousands: `1.250`.
    Open,
    /// Its separator of thousands could be the mark: `1,250`.
    Thousands,
}

/// Whole numbers of more digits than this may not fit an `f64`.
const EXACT_DIGITS: usize = 15;

impl Decimal {
    pub(crate) fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    pub(crate) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    /// The number that a cell is, and its form. A code such as `007` is none.
    #[inline(always)]
    pub(crate) fn read(self, cell: &[u8]) -> Option<(f64, Form)> {
        if !matches!(cell.first()?, b'0'..=b'9' | b'-' | b'+' | b'.' | b',' | 0x80..) {
            return None;
        }
        if let Some((value, end, form)) = parse_plain(cell, 0, self.byte())
            && end == cell.len()
        {
            return Some((value, form));
        }
        let text = str::from_utf8(cell).ok().filter(|text| !is_code(text) && !is_address(text))?;
        let value = self.parse(text)?;
        let form = match (cell.contains(&self.byte()), cell.contains(&self.other().byte())) {
            (false, false) => Form::Unmarked,
            (true, false) if self.other().parse(text).is_some() => Form::Open,
            (false, true) if self.other().parse(text).is_some() => Form::Thousands,
            _ => Form::Shown,
        };
        Some((value, form))
    }

    /// The finite number that `text` is, with or without separators of thousands.
    pub(crate) fn parse(self, text: &str) -> Option<f64> {
        let (sign, text) = match text.strip_prefix(['-', '\u{2212}']) {
            Some(rest) => (-1.0, rest),
            None => (1.0, text.strip_prefix('+').unwrap_or(text)),
        };
        let mark = char::from(self.byte());
        if !text.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
            return None;
        }
        let (whole, rest) = text.split_at(text.find([mark, 'e', 'E']).unwrap_or(text.len()));
        let finite = |text: &str| {
            fast_float2::parse(text).ok().filter(|value: &f64| value.is_finite()).map(|value| sign * value)
        };
        if whole.bytes().all(|byte| byte.is_ascii_digit()) && (self == Self::Point || !rest.contains(['.', ','])) {
            return finite(text);
        }
        let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
        if let [first, middle @ .., last] = &groups[..] {
            // Pairs in the middle are India's lakhs and crores.
            let is_grouped = matches!(first.len(), 1..=3)
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && last.len() == 3
                && !rest.contains(['e', 'E']);
            let separators: Vec<char> = whole.chars().filter(|c| !c.is_ascii_digit()).collect();
            if !is_grouped || first.starts_with('0') || separators.iter().any(|&c| c != separators[0]) {
                return None;
            }
        }
        if self == Self::Comma && rest.contains('.') {
            return None;
        }
        finite(&(groups.concat() + &rest.replace(',', ".")))
    }

    /// The number that `text` is with a decimal point or, failing that, with a comma.
    pub(crate) fn parse_either(text: &str) -> Option<f64> {
        Self::Point.parse(text).or_else(|| Self::Comma.parse(text))
    }

    /// The only mark under which `text` is a number, if there is just one.
    pub(crate) fn shown_by(text: &str) -> Option<Self> {
        if !text.contains(['.', ',']) {
            return None;
        }
        match (Self::Point.parse(text), Self::Comma.parse(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }
}

/// Whether `text` is a different number under each mark, like `1,250`.
pub(super) fn is_open(text: &str) -> bool {
    matches!((Decimal::Point.parse(text), Decimal::Comma.parse(text)), (Some(point), Some(comma)) if point != comma)
}

/// Whether `text` is a number under either mark.
pub(crate) fn is_number(text: &str) -> bool {
    Decimal::parse_either(text).is_some()
}

/// Whether `text` is all digits, and starts with a zero that a number would not have.
pub(super) fn has_leading_zero(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is a run of digits that reading it as a number would change.
pub(super) fn is_code(text: &str) -> bool {
    has_leading_zero(text) || (text.len() > EXACT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether `text` is an IP address, which may pass for thousands.
fn is_address(text: &str) -> bool {
    text.parse::<std::net::Ipv4Addr>().is_ok()
}

/// Whether a person would call `text` a number: under either mark, as money or as a percentage.
pub(crate) fn looks_numeric(text: &str) -> bool {
    let is_ornament = |c: char| c.is_whitespace() || "$€£¥₹%()-".contains(c);
    is_number(text.trim_matches(is_ornament)) && !is_address(text)
}

/// The plain number that starts at `text[start]`, where it ends, and its form. The rest is left to [`Decimal::parse`].
#[inline(always)]
pub(crate) fn parse_plain(text: &[u8], start: usize, mark: u8) -> Option<(f64, usize, Form)> {
    const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let mut digits = 0_u64;
    let mut read_digits = |mut position: usize| {
        while let Some(digit @ 0..=9) = text.get(position).map(|byte| byte.wrapping_sub(b'0')) {
            digits = digits.wrapping_mul(10).wrapping_add(digit.into());
            position += 1;
        }
        position
    };
    let negative = *text.get(start)? == b'-';
    let first = start + usize::from(negative);
    let point = read_digits(first);
    let whole = point - first;
    if whole == 0 || whole > EXACT_DIGITS || (whole > 1 && text[first] == b'0') {
        return None;
    }
    let end = if text.get(point) == Some(&mark) { read_digits(point + 1) } else { point };
    let fraction = (end - point).saturating_sub(1);
    if whole + fraction > EXACT_DIGITS || text.get(end).is_some_and(|byte| byte | 0x20 == b'e') {
        let long = || fast_float2::parse_partial::<f64, _>(&text[start..]).ok().filter(|(value, _)| value.is_finite());
        let has_point = mark == b'.' && end > point;
        return has_point.then(long).flatten().map(|(value, length)| (value, start + length, Form::Shown));
    }
    // Both numbers are exact, so their quotient is correctly rounded.
    let size = digits as i64 as f64 / POWERS[fraction];
    // Without branches, since the forms come in no order.
    let is_open = (fraction == 3) & (digits.wrapping_sub(1000) < 999_000);
    let form =
        select_unpredictable(end == point, Form::Unmarked, select_unpredictable(is_open, Form::Open, Form::Shown));
    Some((f64::from_bits(size.to_bits() | u64::from(negative) << 63), end, form))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_need_groups_of_three() {
        for (text, point, comma) in [
            ("1,234.5", Some(1234.5), None),
            ("1.234,5", None, Some(1234.5)),
            ("1,250", Some(1250.0), Some(1.25)),
            ("0,250", None, Some(0.25)),
            ("1 234 567", Some(1_234_567.0), Some(1_234_567.0)),
            ("\u{2212}1,5E-3", None, Some(-0.0015)),
            ("1.250e3", Some(1250.0), None),
            ("1.2.3", None, None),
            ("1e999", None, None),
            (".", None, None),
        ] {
            assert_eq!((Decimal::Point.parse(text), Decimal::Comma.parse(text)), (point, comma), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]
        #[test]
        fn plain_numbers_match_the_standard_library(text in "-?(0|[1-9][0-9]{0,11})(\\.[0-9]{1,12}([eE]-?[0-9]{1,2})?)?") {
            let (value, end, form) = parse_plain(text.as_bytes(), 0, b'.').unwrap();
            assert_eq!((value, end, form == Form::Open), (text.parse().unwrap(), text.len(), is_open(&text)));
        }
    }
}
