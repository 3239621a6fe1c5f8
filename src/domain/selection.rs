//! A choice of a table's rows.

use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) enum RowSelection {
    All(usize),
    Some(Arc<Vec<u32>>),
}

impl RowSelection {
    pub fn len(&self) -> usize {
        match self {
            Self::All(count) => *count,
            Self::Some(rows) => rows.len(),
        }
    }

    /// Where the `row`th choice is in the table.
    #[inline(always)]
    pub fn index(&self, row: usize) -> usize {
        match self {
            Self::All(_) => row,
            Self::Some(rows) => rows[row] as usize,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..self.len()).map(|row| self.index(row))
    }

    /// Whether one is a clone of the other.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All(own), Self::All(other)) => own == other,
            (Self::Some(own), Self::Some(other)) => Arc::ptr_eq(own, other),
            _ => false,
        }
    }

    /// A choice among these choices.
    pub fn pick(&self, rows: &[u32]) -> Self {
        Self::Some(Arc::new(rows.iter().map(|&row| self.index(row as usize) as u32).collect()))
    }

    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        if self.iter().all(&keep) {
            return self.clone();
        }
        Self::Some(Arc::new(self.iter().filter(|&row| keep(row)).map(|row| row as u32).collect()))
    }

    /// The inverse of [`Self::of`], with zeros for the rows that are not chosen.
    pub fn scatter(&self, values: Vec<f64>) -> Vec<f64> {
        let Self::Some(rows) = self else { return values };
        let mut all = vec![0.0; rows.iter().max().map_or(0, |&last| last as usize + 1)];
        rows.iter().zip(values).for_each(|(&row, value)| all[row as usize] = value);
        all
    }

    pub fn of<'a, T: Copy>(&self, values: &'a [T]) -> Cow<'a, [T]> {
        match self {
            Self::All(_) => values.into(),
            Self::Some(rows) => rows.iter().map(|&row| values[row as usize]).collect(),
        }
    }
}
