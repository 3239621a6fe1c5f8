//! The one kind of plot: marks between two axes, with a legend.

use maud::{Html, Output, ToHtml, html};

use super::axis::Axis;
use super::canvas::{Canvas, Colour, GREY, INK, Point, Side, fitted, text_width, tint};

const WIDTH: f64 = 440.0;
/// Of the area between the axes.
const HEIGHT: f64 = 250.0;
const LINE: f64 = 15.0;
/// Of one name in the legend.
const LEGEND_WIDTH: f64 = 300.0;
/// The most points of one line that are drawn.
const MOST_POINTS: usize = 1000;

/// Something drawn in one colour, in the axes' units.
pub(super) enum Mark {
    Line(Vec<Point>),
    Dashes(Vec<Point>),
    /// Separate strokes of some width, such as error bars.
    Strokes(Vec<[Point; 2]>, f64),
    /// A few points that each matter.
    Dots(Vec<Point>),
    /// Many small, translucent points.
    Cloud(Vec<Point>),
    /// A filled box, from one corner to the opposite one.
    Tile([Point; 2]),
    /// A translucent area, by its outline.
    Band(Vec<Point>),
    Label(Point, Side, String),
}

impl Mark {
    /// A dashed line across the whole chart. Infinite values lie on the chart's edges.
    pub fn vertical(x: f64) -> Self {
        Self::Dashes(vec![[x, f64::NEG_INFINITY], [x, f64::INFINITY]])
    }

    pub fn horizontal(y: f64) -> Self {
        Self::Dashes(vec![[f64::NEG_INFINITY, y], [f64::INFINITY, y]])
    }

    /// A bar above and below each point.
    pub fn errors(points: impl Iterator<Item = (Point, f64)>) -> Self {
        Self::Strokes(points.map(|([x, y], error)| [[x, y - error], [x, y + error]]).collect(), 1.25)
    }

    /// The area between the lower and upper limits at each `x`.
    pub fn band(xs: impl Iterator<Item = f64>, limits: &[[f64; 2]]) -> Self {
        let (lower, upper): (Vec<_>, Vec<_>) = xs.zip(limits).map(|(x, &[low, high])| ([x, low], [x, high])).unzip();
        Self::Band(lower.into_iter().chain(upper.into_iter().rev()).collect())
    }

    fn points(&self) -> &[Point] {
        match self {
            Self::Line(points)
            | Self::Dashes(points)
            | Self::Dots(points)
            | Self::Cloud(points)
            | Self::Band(points) => points,
            Self::Strokes(ends, _) => ends.as_flattened(),
            Self::Tile(corners) => corners,
            Self::Label(point, ..) => std::slice::from_ref(point),
        }
    }

    /// The style sheet's class for its sample in a legend.
    fn key(&self) -> &'static str {
        match self {
            Self::Line(_) | Self::Strokes(..) => "line",
            Self::Dashes(_) => "dashes",
            _ => "dot",
        }
    }
}

pub(super) struct Chart {
    title: Option<String>,
    axes: [Axis; 2],
    height: f64,
    marks: Vec<(Mark, Colour)>,
    /// Each name, and the index of its mark.
    legend: Vec<(String, usize)>,
}

impl Chart {
    pub fn new(x: Axis, y: Axis) -> Self {
        let height =
            y.count().map_or(HEIGHT, |names| (32.0 * names as f64).min(HEIGHT).max(LINE * (y.lines() * names) as f64));
        Self { title: None, axes: [x, y], height, marks: Vec::new(), legend: Vec::new() }
    }

    pub fn titled(self, title: String) -> Self {
        Self { title: Some(title), ..self }
    }

    /// At least so many times the usual height.
    pub fn with_height(self, times: f64) -> Self {
        Self { height: self.height.max(times * HEIGHT), ..self }
    }

    /// Draws a mark over the earlier ones.
    pub fn with(mut self, mark: Mark, colour: Colour) -> Self {
        self.marks.push((mark, colour));
        self
    }

    pub fn with_all(mut self, marks: impl IntoIterator<Item = (Mark, Colour)>) -> Self {
        self.marks.extend(marks);
        self
    }

    /// Draws a mark, and names it in the legend unless it is empty.
    pub fn named(mut self, name: &str, mark: Mark, colour: Colour) -> Self {
        if !mark.points().is_empty() {
            self.legend.push((fitted(name, LEGEND_WIDTH), self.marks.len()));
        }
        self.with(mark, colour)
    }

    fn svg(&self) -> Html {
        let points = || self.marks.iter().flat_map(|(mark, _)| mark.points());
        let frame =
            Frame::new([0, 1].map(|index| self.axes[index].covering(points().map(|point| point[index]))), self.height);
        let mut canvas = Canvas::default();
        frame.draw_axes(&mut canvas);
        for (mark, colour) in &self.marks {
            frame.draw(&mut canvas, mark, *colour);
        }
        canvas.into_svg([WIDTH, frame.height])
    }
}

impl ToHtml for Chart {
    fn append_html_to(&self, output: &mut Output) {
        let labels = self.axes.iter().rev().map(|axis| fitted(&axis.label, WIDTH)).filter(|label| !label.is_empty());
        let description = labels.reduce(|y, x| format!("{y} against {x}")).unwrap_or("a drawing".to_owned());
        output.push(html! {
            .chart {
                @if let Some(title) = &self.title { h3 { (fitted(title, WIDTH)) } }
                div role="img" aria-label=(description) { (self.svg()) }
                ul.legend {
                    @for (name, index) in &self.legend {
                        @let (mark, colour) = &self.marks[*index];
                        li { i class=(mark.key()) style={ "color:" (colour) } {} (name) }
                    }
                }
            }
        });
    }
}

/// The axes, laid out in pixels.
struct Frame {
    axes: [Axis; 2],
    ticks: [Vec<(f64, String)>; 2],
    left: f64,
    right: f64,
    bottom: f64,
    height: f64,
    /// Whether the names along the bottom are too wide to lie flat.
    is_crowded: bool,
}

const TOP: f64 = 8.0;

impl Frame {
    fn new(axes: [Axis; 2], height: f64) -> Self {
        let widest = |ticks: &[(f64, String)]| {
            ticks.iter().flat_map(|(_, label)| label.lines()).map(text_width).fold(0.0, f64::max)
        };
        let room = |axis: &Axis| if axis.label.is_empty() { 0.0 } else { 22.0 };
        let up = axes[1].ticks(5.0);
        let (left, right, bottom) = (room(&axes[1]) + widest(&up) + 13.0, WIDTH - 16.0, TOP + height);
        let fits = |ticks: &[(f64, String)]| (widest(ticks) + 4.0) * ticks.len() as f64 <= right - left;
        let across = [6.0, 4.0].map(|wanted| axes[0].ticks(wanted)).into_iter().find(|ticks| fits(ticks));
        let is_crowded = across.is_none() && axes[0].count().is_some();
        let across = across.unwrap_or_else(|| axes[0].ticks(2.0));
        let below = room(&axes[0]) + if is_crowded { widest(&across) + 10.0 } else { 24.0 };
        Self { axes, ticks: [across, up], left, right, bottom, height: bottom + below, is_crowded }
    }

    /// A point outside the axes is moved to their edge.
    fn pixel(&self, point: Point) -> Point {
        let [x, y] = [0, 1].map(|index| self.axes[index].position(point[index]).clamp(0.0, 1.0));
        let down = if self.axes[1].count().is_some() { y } else { 1.0 - y };
        [self.left + x * (self.right - self.left), TOP + down * (self.bottom - TOP)]
    }

    fn contains(&self, point: Point) -> bool {
        (0..2).all(|index| (0.0..=1.0).contains(&self.axes[index].position(point[index])))
    }

    fn draw_axes(&self, canvas: &mut Canvas) {
        let &Self { left, right, bottom, .. } = self;
        let grid = tint(GREY, 0.22);
        for (value, label) in &self.ticks[0] {
            let [x, _] = self.pixel([*value, 1.0]);
            canvas.line([[x, TOP], [x, bottom + 3.0]], grid, 1.0);
            if self.is_crowded {
                canvas.upright(label, [x, bottom + 6.0], Side::Left);
            } else {
                canvas.text(label, [x.min(WIDTH - text_width(label) / 2.0), bottom + 13.0], Side::Centre, INK);
            }
        }
        for (value, label) in &self.ticks[1] {
            let [_, y] = self.pixel([1.0, *value]);
            canvas.line([[left - 3.0, y], [right, y]], grid, 1.0);
            let top = y - 0.45 * LINE * label.matches('\n').count() as f64;
            for (line, text) in label.lines().enumerate() {
                canvas.text(text, [left - 7.0, top + 0.9 * LINE * line as f64], Side::Left, INK);
            }
        }
        if !self.ticks[0].is_empty() {
            canvas.line([[left, TOP], [left, bottom], [right, bottom]], GREY, 1.0);
        }
        let across = fitted(&self.axes[0].label, WIDTH);
        let middle = ((left + right) / 2.0).min(WIDTH - text_width(&across) / 2.0);
        canvas.text(&across, [middle, self.height - 10.0], Side::Centre, INK);
        canvas.upright(&fitted(&self.axes[1].label, bottom + TOP), [9.0, (TOP + bottom) / 2.0], Side::Centre);
    }

    fn draw(&self, canvas: &mut Canvas, mark: &Mark, colour: Colour) {
        let inside = mark.points().iter().filter(|&&point| self.contains(point)).map(|&point| self.pixel(point));
        match mark {
            Mark::Line(points) => canvas.line(self.path(points), colour, 2.0),
            Mark::Dashes(points) => canvas.dashes(self.path(points), colour, if colour == GREY { 1.25 } else { 2.0 }),
            Mark::Strokes(ends, width) => ends.iter().for_each(|ends| canvas.line(self.path(ends), colour, *width)),
            Mark::Dots(_) => inside.for_each(|centre| canvas.dot(centre, 4.0, colour, 1.0)),
            Mark::Cloud(_) => inside.for_each(|centre| canvas.dot(centre, 2.25, colour, 0.6)),
            Mark::Band(outline) => canvas.shade(self.path(outline), colour),
            Mark::Tile(corners) => canvas.fill(corners.map(|corner| self.pixel(corner)), colour),
            Mark::Label(_, side, text) => inside.for_each(|[x, y]| {
                let gap = match side {
                    Side::Left => -8.0,
                    Side::Centre => 0.0,
                    Side::Right => 8.0,
                };
                canvas.text(text, [x + gap, y], *side, colour);
            }),
        }
    }

    fn path(&self, points: &[Point]) -> impl Iterator<Item = Point> {
        let step = points.len().div_ceil(MOST_POINTS).max(1);
        let kept = points.iter().enumerate().filter(move |(index, _)| index % step == 0 || index + 1 == points.len());
        kept.map(|(_, &point)| self.pixel(point)).filter(|[x, y]| !(x + y).is_nan())
    }
}
