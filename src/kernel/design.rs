//! The inputs of a fit, as a view of a table: some of its rows, dense columns first and compressed rows after them.

use std::ops::Range;
use std::sync::Arc;

use super::columns::Piece;
use super::pass::stride;
use super::split::for_each;
use super::transpose::LINE;
use super::vector::prefetch;
use super::{Cells, Column, Inputs, Moments, Sparse, Weighing, add_scaled, columns, fold, map_each, tiles};
use crate::domain::{RowSelection, Targets};

/// From this many columns, no tile stays in the cache. Threads then share the columns, and read long runs of each.
const WIDE: usize = 4096;
/// Of those, the columns that are multiplied at a time.
const BAND: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct Design {
    /// Which of the dense columns' rows are in the design.
    pub selection: RowSelection,
    pub columns: Vec<Column>,
    /// These rows are the design's own, already picked.
    pub sparse: Option<Arc<Sparse>>,
    /// The model's term for each input.
    pub terms: Vec<usize>,
    /// Runs of indicators that add up to 1 in every row.
    pub partitions: Vec<Range<usize>>,
}

impl Design {
    /// All the `rows` of some columns, each a term of its own.
    pub fn dense(rows: usize, columns: Vec<Column>) -> Self {
        let terms = (0..columns.len()).collect();
        Self { selection: RowSelection::All(rows), columns, sparse: None, terms, partitions: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.terms.len()
    }

    /// The factor that turns an input's weight into a coefficient in the table's units.
    pub fn scale(&self, input: usize) -> f64 {
        self.columns.get(input).map_or(1.0, |column| column.scale)
    }

    /// A model's parameters in the order and the scale of these inputs. Its first layer has `units` units, and `weights`
    /// weights.
    pub fn parameters(&self, of_terms: &[f64], units: usize, weights: usize) -> Vec<f64> {
        let of_input = |(input, term): (usize, &usize)| {
            of_terms[term * units..][..units].iter().map(move |weight| weight / self.scale(input))
        };
        self.terms.iter().enumerate().flat_map(of_input).chain(of_terms[weights..].iter().copied()).collect()
    }

    /// Some of the rows.
    pub fn pick(&self, rows: &[u32]) -> Self {
        let rows_of =
            |sparse: &Arc<Sparse>| Arc::new(sparse.select(rows.iter().map(|&row| row as usize), sparse.width, Some));
        Self { selection: self.selection.pick(rows), sparse: self.sparse.as_ref().map(rows_of), ..self.clone() }
    }

    /// Some of the inputs, in ascending order.
    pub fn select(&self, inputs: &[usize]) -> Self {
        if inputs.len() == self.width() {
            return self.clone();
        }
        let (dense, rest) = inputs.split_at(inputs.partition_point(|&input| input < self.columns.len()));
        let sparse = self.sparse.as_ref().filter(|_| !rest.is_empty()).map(|sparse| {
            if rest.len() == sparse.width {
                return sparse.clone();
            }
            let mut places = vec![None; sparse.width];
            rest.iter().zip(0_u32..).for_each(|(input, place)| places[input - self.columns.len()] = Some(place));
            Arc::new(sparse.select(0..sparse.rows(), rest.len(), |column| places[column].map(|place| place as usize)))
        });
        Self {
            selection: self.selection.clone(),
            columns: dense.iter().map(|&input| self.columns[input].clone()).collect(),
            sparse,
            terms: inputs.iter().map(|&input| self.terms[input]).collect(),
            partitions: Vec::new(),
        }
    }

    /// The same design without the sparse columns that have no entry, if they are a good part of it.
    pub fn without_empty_columns(self) -> Self {
        let Some(sparse) = self.sparse.as_ref().filter(|sparse| !sparse.values.is_empty()) else { return self };
        let mut is_used = vec![false; sparse.width];
        sparse.columns.iter().for_each(|&column| is_used[column as usize] = true);
        let used: Vec<usize> = (0..self.width())
            .filter(|input| input.checked_sub(self.columns.len()).is_none_or(|column| is_used[column]))
            .collect();
        if 4 * used.len() > 3 * self.width() { self } else { self.select(&used) }
    }

    /// The same design with its own copy of the picked rows, which is quicker to pass over many times.
    pub fn compact(self) -> Self {
        let RowSelection::Some(_) = self.selection else { return self };
        // A lent matrix's neighbouring columns share their cache lines.
        let bands: Vec<&[Column]> = self.columns.chunk_by(are_adjacent).flat_map(|run| run.chunks(LINE)).collect();
        let copies = map_each(bands.len(), 100 * self.rows(), |at| match &bands[at][0].values.lent {
            Some((matrix, index)) => matrix.columns(*index..index + bands[at].len(), &self.selection),
            None => vec![bands[at][0].values.pick(&self.selection)],
        });
        let column = |(values, column): (Cells, &Column)| Column { values: Arc::new(values), ..*column };
        let columns = copies.into_iter().flatten().zip(&self.columns).map(column).collect();
        Self { selection: RowSelection::All(self.rows()), columns, ..self }
    }

    /// Calls `visit(input, value)` for each stored value of one row.
    pub fn for_row(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let place = self.selection.index(row);
        let mut first = 0;
        for run in self.columns.chunk_by(are_adjacent) {
            let mut visit = |at: usize, value: f64| visit(first + at, (value - run[at].centre) * run[at].scale);
            match &run[0].values.lent {
                Some((matrix, index)) => matrix.for_row(place, *index..index + run.len(), visit),
                None => visit(0, run[0].values[place]),
            }
            first += run.len();
        }
        if let Some(sparse) = &self.sparse {
            sparse.for_row(row, |column, value| visit(self.columns.len() + column, value));
        }
    }

    /// The moments of each dense column's own values, under the targets' weights.
    pub fn moments(&self, targets: &Targets<f64>) -> Vec<Moments> {
        Weighing::new(self.rows(), targets.weights.as_deref().map(|weights| (&weights[..], targets.total)))
            .moments(self)
    }

    /// The weighted mean of each of a model's `width` terms. Those of the dense columns are in their `moments`.
    pub fn term_means(&self, moments: &[Moments], targets: &Targets<f64>, width: usize) -> Vec<f64> {
        let of_sparse = self.sparse.iter().flat_map(|sparse| sparse.means(targets));
        let mut means = vec![0.0; width];
        for (mean, &term) in moments.iter().map(|moments| moments.mean).chain(of_sparse).zip(&self.terms) {
            means[term] = mean;
        }
        means
    }

    fn is_wide(&self) -> bool {
        self.columns.len() >= WIDE
    }

    /// The run of the table's rows that these rows are, if they are one.
    fn run(&self, rows: &Range<usize>) -> Option<Range<usize>> {
        match &self.selection {
            RowSelection::All(_) => Some(rows.clone()),
            RowSelection::Some(selection) => {
                let (selection, start) = (&selection[rows.clone()], selection[rows.start] as usize);
                selection.windows(2).all(|pair| pair[0] + 1 == pair[1]).then_some(start..start + rows.len())
            }
        }
    }

    /// `total += inputsᵀ × tile`, or `|inputs|ᵀ × tile`.
    pub(super) fn transposed_product<const ABSOLUTE: bool>(
        &self,
        rows: Range<usize>,
        gathered: &[f64],
        tile: &[f64],
        total: &mut [f64],
    ) {
        let stride = stride(rows.len());
        let units = tile.len() / stride;
        let (dense, rest) = total.split_at_mut(self.columns.len() * units);
        let of_band = |(band, dense): (usize, &mut [f64])| {
            let pieces = self.pieces_of(band * BAND..band * BAND + dense.len() / units, rows.clone(), gathered);
            columns::backward::<ABSOLUTE>(&pieces, (tile, stride), (dense, units));
        };
        if self.is_wide() {
            for_each(dense.chunks_mut(BAND * units).enumerate(), of_band);
        } else {
            of_band((0, dense));
        }
        if let Some(sparse) = &self.sparse {
            sparse.backward::<_, ABSOLUTE>(rows, (tile, stride), (rest, units));
        }
    }

    pub(super) fn pieces<'a>(&'a self, rows: Range<usize>, gathered: &'a [f64]) -> Vec<Piece<'a>> {
        self.pieces_of(0..self.columns.len(), rows, gathered)
    }

    fn pieces_of<'a>(&'a self, columns: Range<usize>, rows: Range<usize>, gathered: &'a [f64]) -> Vec<Piece<'a>> {
        let (run, length) = (self.run(&rows), rows.len());
        let next =
            run.as_ref().filter(|_| rows.end < self.rows() && !self.is_wide()).map(|run| run.end..run.end + length);
        let piece = |(at, column): (usize, &'a Column)| {
            let values = match (&run, &column.values.lent) {
                (Some(run), None) => &column.values[run.clone()],
                _ => &gathered[at * length..][..length],
            };
            let next = match (&next, &column.values.lent) {
                (None, _) => values.as_ptr().addr(),
                (Some(_), None) => values.as_ptr_range().end.addr(),
                (Some(next), Some((matrix, index))) => matrix.address(*index, next.clone()),
            };
            Piece { values, next, centre: column.centre, scale: column.scale }
        };
        columns.clone().zip(&self.columns[columns]).map(piece).collect()
    }

    /// Whether some column is read from a caller's matrix.
    pub(super) fn is_lent(&self) -> bool {
        self.columns.iter().any(|column| column.values.lent.is_some())
    }
}

/// Whether two columns are neighbours in one lent matrix.
fn are_adjacent(left: &Column, right: &Column) -> bool {
    let both = left.values.lent.as_ref().zip(right.values.lent.as_ref());
    both.is_some_and(|((matrix, index), (other, next))| Arc::ptr_eq(matrix, other) && index + 1 == *next)
}

impl Inputs<f64> for Design {
    fn rows(&self) -> usize {
        self.selection.len()
    }

    fn tile_rows(&self) -> usize {
        // Rows that must be gathered take memory, and so stay few.
        if self.is_wide() && matches!(self.selection, RowSelection::All(_)) && !self.is_lent() {
            return 1024;
        }
        // The way back finds the tile's values still in the second-level cache.
        stride((32_768 / self.columns.len().max(1)).clamp(256, 1024))
    }

    fn work(&self, units: usize) -> usize {
        self.columns.len() * (4 * units).max(20) + self.sparse.as_ref().map_or(0, |sparse| sparse.work(units))
    }

    fn overhead(&self, _: usize) -> usize {
        // A short run of a column is slow to fetch.
        self.columns.len() * if self.is_wide() { 128 } else { 16 }
    }

    fn gather(&self, rows: Range<usize>, gathered: &mut Vec<f64>) {
        let picked = match (&self.selection, self.run(&rows)) {
            (RowSelection::Some(selection), None) => &selection[rows.clone()],
            _ if self.is_lent() => &[],
            _ => return,
        };
        gathered.resize(self.columns.len() * rows.len(), 0.0);
        let mut first = 0;
        for run in self.columns.chunk_by(are_adjacent) {
            let copy = &mut gathered[first * rows.len()..][..run.len() * rows.len()];
            first += run.len();
            if let Some((matrix, index)) = &run[0].values.lent {
                matrix.copy(*index..index + run.len(), &self.selection, rows.clone(), copy);
                continue;
            }
            let next = self.columns.get(first).filter(|next| next.values.lent.is_none()).unwrap_or(&run[0]);
            let (values, next) = (&run[0].values[..], &next.values[..]);
            for (copy, &row) in copy.iter_mut().zip(picked) {
                prefetch(next, row as usize);
                *copy = values[row as usize];
            }
        }
    }

    fn forward(&self, rows: Range<usize>, gathered: &[f64], weights: &[f64], tile: &mut [f64]) {
        let stride = stride(rows.len());
        let units = tile.len() / stride;
        let (dense, rest) = weights.split_at(self.columns.len() * units);
        let add = |band: Range<usize>, tile: &mut [f64]| {
            let weights = &dense[band.start * units..band.end * units];
            columns::forward(&self.pieces_of(band, rows.clone(), gathered), weights, tile, stride);
        };
        if self.is_wide() {
            let part = |columns: Range<usize>| {
                let mut part = vec![0.0; tile.len()];
                tiles(columns, BAND).for_each(|band| add(band, &mut part));
                part
            };
            let merge = |left: &mut Vec<f64>, right: Vec<f64>| add_scaled(left, 1.0, &right);
            let product = fold(self.columns.len(), 2 * tile.len() + 100, tile.len(), part, merge);
            add_scaled(tile, 1.0, &product);
        } else {
            add(0..self.columns.len(), tile);
        }
        tile.chunks_exact_mut(stride).for_each(|unit| unit[rows.len()..].fill(0.0));
        if let Some(sparse) = &self.sparse {
            sparse.forward(rows, rest, tile, stride);
        }
    }

    fn backward(&self, rows: Range<usize>, gathered: &[f64], tile: &[f64], gradient: &mut [f64]) {
        self.transposed_product::<false>(rows, gathered, tile, gradient);
    }
}
