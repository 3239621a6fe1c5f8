//! Lines, dots, boxes and text as SVG, in pixels from the top left.

use plotters::coord::Shift;
use plotters::element::{DashedPathElement, Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use crate::message::text::printable;

pub(super) type Colour = RGBColor;
pub(super) type Point = [f64; 2];

// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(super) const BLUE: Colour = RGBColor(0x00, 0x72, 0xb2);
pub(super) const ORANGE: Colour = RGBColor(0xd5, 0x5e, 0x00);
pub(super) const PALETTE: [Colour; 6] = [
    BLUE,
    ORANGE,
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
];
pub(super) const INK: Colour = RGBColor(0x2b, 0x31, 0x39);
pub(super) const GREY: Colour = RGBColor(0x8a, 0x92, 0x9c);
pub(super) const PAPER: Colour = WHITE;

/// The backend takes whole numbers, so a pixel is several of its units.
const FINE: f64 = 4.0;
/// The backend divides a font's size by this.
const FONT_UNIT: f64 = 1.24;
const FONT_SIZE: f64 = 12.5;

/// A colour thinned with white, down to none of it at a `strength` of 0.
pub(super) fn tint(RGBColor(red, green, blue): Colour, strength: f64) -> Colour {
    let [red, green, blue] = [red, green, blue].map(|part| (255.0 - strength * f64::from(255 - part)).round() as u8);
    RGBColor(red, green, blue)
}

/// A generous guess, since the font is the reader's.
pub(super) fn text_width(text: &str) -> f64 {
    0.6 * FONT_SIZE * text.width() as f64
}

/// The text within about `width` pixels. The middle is what goes, since names often differ only in their ends.
pub(super) fn fitted(text: &str, width: f64) -> String {
    let text = printable(text);
    let (letters, needed): (Vec<char>, f64) = (text.chars().collect(), text_width(&text));
    if needed <= width {
        return text.into_owned();
    }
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

pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

fn fine([x, y]: Point) -> (i32, i32) {
    ((x * FINE).round() as i32, (y * FINE).round() as i32)
}

fn stroke(colour: Colour, width: f64) -> ShapeStyle {
    colour.stroke_width((width * FINE).ceil() as u32)
}

impl<'a> Canvas<'a> {
    /// The SVG element of whatever `draw` draws. Its text is escaped.
    pub fn svg(size: Point, draw: impl FnOnce(&Canvas)) -> String {
        let (mut svg, (width, height)) = (String::new(), fine(size));
        draw(&Canvas(SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area()));
        svg
    }

    pub fn line(&self, points: impl IntoIterator<Item = Point>, colour: Colour, width: f64) {
        self.add(&PathElement::new(points.into_iter().map(fine).collect::<Vec<_>>(), stroke(colour, width)));
    }

    pub fn dashes(&self, points: impl IntoIterator<Item = Point>, colour: Colour, width: f64) {
        let points: Vec<_> = points.into_iter().map(fine).collect();
        self.add(&DashedPathElement::new(points, 5 * FINE as i32, 5 * FINE as i32, stroke(colour, width)));
    }

    pub fn dot(&self, centre: Point, radius: f64, colour: Colour, opacity: f64) {
        self.add(&Circle::new(fine(centre), (radius * FINE) as i32, colour.mix(opacity).filled()));
    }

    pub fn fill(&self, corners: [Point; 2], colour: Colour) {
        self.add(&Rectangle::new(corners.map(fine), colour.filled()));
    }

    pub fn text(&self, text: &str, at: Point, side: Side, colour: Colour) {
        self.write(text, at, side, colour, FontTransform::None);
    }

    /// Text that reads upwards.
    pub fn upright(&self, text: &str, at: Point, side: Side) {
        self.write(text, at, side, INK, FontTransform::Rotate270);
    }

    fn write(&self, text: &str, at: Point, side: Side, colour: Colour, turn: FontTransform) {
        let anchor = match side {
            Side::Left => HPos::Right,
            Side::Centre => HPos::Center,
            Side::Right => HPos::Left,
        };
        let font = ("sans-serif", FONT_SIZE * FINE * FONT_UNIT).into_font().transform(turn);
        self.add(&Text::new(text.to_owned(), fine(at), font.color(&colour).pos(Pos::new(anchor, VPos::Center))));
    }

    fn add<E: Drawable<SVGBackend<'a>>>(&self, element: &E)
    where
        for<'b> &'b E: PointCollection<'b, (i32, i32)>,
    {
        // Writing to a string cannot fail.
        let _ = self.0.draw(element);
    }
}
