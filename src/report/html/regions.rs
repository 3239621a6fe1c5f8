//! Maps of the predicted class over two columns.

use super::axis::Axis;
use super::canvas::{Colour, GREY, INK, PALETTE, Point, tint};
use super::chart::{Chart, Mark};
use crate::domain::largest;
use crate::explain::{Node, Regions};

/// How to read the maps, for their captions.
pub(super) const READING: &str = "The class predicted at each point, deeper where it is surer. Dots are rows, up to a \
    thousand, coloured by their true class. Any other columns are averaged out, so a dot on another colour need not be a mistake.";

/// A map for each model, all in the same colours.
pub(super) fn charts(regions: &Regions, classes: &[String]) -> Vec<Chart> {
    let coloured = widest_classes(regions, classes.len());
    let colour = |class: usize| coloured.iter().position(|&own| own == class).map_or(GREY, |index| PALETTE[index]);
    let cloud = |own: Colour| {
        Mark::Cloud(regions.rows.iter().filter(|&&(_, class)| colour(class) == own).map(|&(point, _)| point).collect())
    };
    let map = |nodes: &Vec<Vec<Node>>| {
        let [x, y] = [0, 1].map(|index| {
            let grid = &regions.grid[index];
            Axis::between(&regions.names[index], [grid[0], grid[grid.len() - 1]])
        });
        let chart = Chart::new(x, y).with_height(1.25).with_all(tiles(&regions.grid, nodes, colour));
        let chart = chart.named("other classes", cloud(GREY), GREY);
        let chart = coloured
            .iter()
            .zip(PALETTE)
            .fold(chart, |chart, (&class, own)| chart.named(&classes[class], cloud(own), own));
        chart.with(Mark::Strokes(boundaries(&regions.grid, nodes), 1.25), INK)
    };
    regions.nodes.iter().map(map).collect()
}

/// The classes that get a colour, in their own order.
fn widest_classes(regions: &Regions, classes: usize) -> Vec<usize> {
    let mut areas = vec![0.0; classes];
    regions.nodes.iter().flatten().flatten().for_each(|node| areas[node.class] += 1.0);
    let mut widest = largest(&areas, PALETTE.len());
    widest.sort_unstable();
    widest
}

/// A box for each run of nodes that have the same shade.
fn tiles([xs, ys]: &[Vec<f64>; 2], nodes: &[Vec<Node>], colour: impl Fn(usize) -> Colour) -> Vec<(Mark, Colour)> {
    let shade = |node: &Node| {
        let sureness = [0.6, 0.75, 0.9].into_iter().filter(|&step| node.probability > step).count();
        tint(colour(node.class), 0.13 + 0.05 * sureness as f64)
    };
    let [dx, dy] = [xs, ys].map(|grid| (grid[1] - grid[0]) / 2.0);
    let mut tiles = Vec::new();
    for (line, y) in nodes.iter().zip(ys) {
        let mut start = 0;
        for run in line.chunk_by(|a, b| shade(a) == shade(b)) {
            let corners = [[xs[start] - dx, y - dy], [xs[start + run.len() - 1] + dx, y + dy]];
            tiles.push((Mark::Tile(corners), shade(&run[0])));
            start += run.len();
        }
    }
    tiles
}

/// Marching squares: in each cell of the grid, joins the points on its edges where the class changes.
fn boundaries([xs, ys]: &[Vec<f64>; 2], nodes: &[Vec<Node>]) -> Vec<[Point; 2]> {
    let crossing = |(i, j): (usize, usize), (k, l): (usize, usize)| {
        let (from, to) = (nodes[j][i], nodes[l][k]);
        let fraction = from.lead / (from.lead + to.lead);
        (from.class != to.class).then(|| [xs[i] + fraction * (xs[k] - xs[i]), ys[j] + fraction * (ys[l] - ys[j])])
    };
    let mut strokes = Vec::new();
    for (i, j) in (1..xs.len()).flat_map(|i| (1..ys.len()).map(move |j| (i, j))) {
        let corners = [(i - 1, j - 1), (i, j - 1), (i, j), (i - 1, j)];
        let points: Vec<Point> =
            (0..4).filter_map(|index| crossing(corners[index], corners[(index + 1) % 4])).collect();
        strokes.extend(points.array_windows().copied());
    }
    strokes
}
