//! Lines, dots, boxes and text as SVG, in pixels from the top left.

use std::fmt;

use maud::{Html, html};
use unicode_width::UnicodeWidthStr;

use crate::message::text::printable;

pub(super) type Point = [f64; 2];

/// Red, green and blue. It displays as CSS.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Colour([u8; 3]);

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(super) const BLUE: Colour = Colour([0x00, 0x72, 0xb2]);
pub(super) const ORANGE: Colour = Colour([0xd5, 0x5e, 0x00]);
pub(super) const PALETTE: [Colour; 6] = [
    BLUE,
    ORANGE,
    Colour([0x00, 0x9e, 0x73]),
    Colour([0xcc, 0x79, 0xa7]),
    Colour([0xe6, 0x9f, 0x00]),
    Colour([0x56, 0xb4, 0xe9]),
];
pub(super) const INK: Colour = Colour([0x2b, 0x31, 0x39]);
pub(super) const GREY: Colour = Colour([0x8a, 0x92, 0x9c]);
pub(super) const PAPER: Colour = Colour([0xff; 3]);

const FONT_SIZE: f64 = 12.5;

/// A colour thinned with white, down to none of it at a `strength` of 0.
pub(super) fn tint(colour: Colour, strength: f64) -> Colour {
    Colour(colour.0.map(|part| (255.0 - strength * f64::from(255 - part)).round() as u8))
}

/// A generous guess, since the font is the reader's.
pub(super) fn text_width(text: &str) -> f64 {
    0.6 * FONT_SIZE * text.width() as f64
}

/// The text within about `width` pixels. The middle is what goes, since names often differ only in their ends.
pub(super) fn fitted(text: &str, width: f64) -> String {
    let text = printable(text);
    let needed = text_width(&text);
    if needed <= width {
        return text.into_owned();
    }
    let letters: Vec<char> = text.chars().collect();
    let half = ((letters.len() as f64 * width / needed).min(width / 4.0) as usize).saturating_sub(1) / 2;
    letters[..half].iter().chain(&['…']).chain(&letters[letters.len() - half..]).collect()
}

/// Where text lies from its point.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Left,
    Centre,
    Right,
}

/// The elements drawn so far. maud escapes their text.
#[derive(Default)]
pub(super) struct Canvas(String);

/// To a tenth of a pixel, which keeps a page small. The cast turns NaN into 0.
fn rounded(pixels: f64) -> f64 {
    f64::from((10.0 * pixels).round() as i32) / 10.0
}

impl Canvas {
    pub fn into_svg(self, size: Point) -> Html {
        let [width, height] = size.map(rounded);
        html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } font-size=(FONT_SIZE) {
                (Html::from_already_escaped(self.0))
            }
        }
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour, width: f64) {
        self.polyline(points, colour, width, None);
    }

    pub fn dashes(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour, width: f64) {
        self.polyline(points, colour, width, Some("5 5"));
    }

    pub fn dot(&mut self, centre: Point, radius: f64, colour: Colour, opacity: f64) {
        let [x, y] = centre.map(rounded);
        self.add(html! { circle cx=(x) cy=(y) r=(radius) fill=(colour) opacity=(opacity) {} });
    }

    pub fn fill(&mut self, corners: [Point; 2], colour: Colour) {
        let [[x0, y0], [x1, y1]] = corners.map(|corner| corner.map(rounded));
        let [width, height] = [x1 - x0, y1 - y0].map(|side| rounded(side.abs()));
        self.add(html! { rect x=(x0.min(x1)) y=(y0.min(y1)) width=(width) height=(height) fill=(colour) {} });
    }

    pub fn shade(&mut self, outline: impl IntoIterator<Item = Point>, colour: Colour) {
        let points: Vec<String> = outline.into_iter().map(|[x, y]| format!("{},{}", rounded(x), rounded(y))).collect();
        if !points.is_empty() {
            self.add(html! { polygon points=(points.join(" ")) fill=(colour) opacity="0.18" {} });
        }
    }

    pub fn text(&mut self, text: &str, point: Point, side: Side, colour: Colour) {
        self.write(text, point, side, colour, false);
    }

    /// Text that reads upwards.
    pub fn upright(&mut self, text: &str, point: Point, side: Side) {
        self.write(text, point, side, INK, true);
    }

    fn polyline(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour, width: f64, dashes: Option<&str>) {
        let points: Vec<String> = points.into_iter().map(|[x, y]| format!("{},{}", rounded(x), rounded(y))).collect();
        self.add(html! {
            polyline points=(points.join(" ")) fill="none" stroke=(colour) stroke-width=(rounded(width))
                stroke-dasharray=[dashes] {}
        });
    }

    fn write(&mut self, text: &str, point: Point, side: Side, colour: Colour, is_upright: bool) {
        let [x, y] = point.map(rounded);
        let anchor = match side {
            Side::Left => "end",
            Side::Centre => "middle",
            Side::Right => "start",
        };
        let turn = is_upright.then(|| format!("rotate(-90 {x} {y})"));
        self.add(html! { text x=(x) y=(y) dy="0.5ex" text-anchor=(anchor) fill=(colour) transform=[turn] { (text) } });
    }

    fn add(&mut self, element: Html) {
        self.0.push_str(&element.into_string());
    }
}
