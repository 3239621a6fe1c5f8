//! How far each row lies from the others, which decides how surely a sample must have it.

use std::ops::Range;

use super::split::{fold, tiles};
use super::{Design, Inputs, vectorised};

impl Design {
    /// Each row's sum of squares, with every input scaled to a mean square of about 1: a cheap stand-in for leverage.
    ///
    /// A tame column counts as 1 without being read. If all are, so that the rows are alike, this is empty.
    pub fn leverage_bounds(&self) -> Vec<f32> {
        let is_wild = |&input: &usize| self.columns.get(input).is_none_or(|column| !column.is_tame());
        let wild = self.select(&(0..self.width()).filter(is_wild).collect::<Vec<_>>());
        if wild.width() == 0 { Vec::new() } else { wild.squares((1 + self.width() - wild.width()) as f64) }
    }

    fn squares(&self, least: f64) -> Vec<f32> {
        let squares = self.sparse.as_ref().map_or_else(Vec::new, |sparse| sparse.squares());
        let factors: Vec<f64> = squares.iter().map(|square| self.rows() as f64 / square.max(1e-290)).collect();
        let part = |rows: Range<usize>| {
            let (mut sizes, mut gathered, mut tile) = (Vec::with_capacity(rows.len()), Vec::new(), Vec::new());
            for rows in tiles(rows, 2048.min(4 * self.tile_rows())) {
                self.gather(rows.clone(), &mut gathered);
                tile.clear();
                tile.resize(rows.len(), least);
                let pieces = self.pieces(rows.clone(), &gathered);
                vectorised! {
                    for piece in &pieces {
                        for (size, x) in tile.iter_mut().zip(piece.values) {
                            *size += ((x - piece.centre) * piece.scale).powi(2);
                        }
                    }
                }
                if let Some(sparse) = &self.sparse {
                    for (row, size) in rows.zip(&mut tile) {
                        sparse.for_row(row, |column, x| *size += x * x * factors[column]);
                    }
                }
                sizes.extend(tile.iter().map(|&size| size.min(1e20) as f32));
            }
            vec![sizes]
        };
        fold(self.rows(), self.work(1), 0, part, |left, right| left.extend(right)).concat()
    }
}
