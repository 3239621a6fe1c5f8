//! Tables from a program's own values: matrices, and columns of numbers, integers, labels and codes.

use std::fmt::Display;
use std::sync::Arc;

use burn::tensor::{DType, Tensor};

use super::names::unnamed;
use super::{Column, Origin, Table};
use crate::domain::RowSelection;
use crate::kernel::{Cells, Matrix, map_each, vectorised};
use crate::message::text::counted;
use crate::message::{Error, Place, Result};

/// A copy of fewer cells is no burden, and is quicker to pass over.
const FEWEST_LENT: usize = 1 << 20;
/// An `f64` holds every whole number up to this size.
const LARGEST_EXACT: u128 = 1 << f64::MANTISSA_DIGITS;

/// A whole number of up to 64 bits, or an `Option` of one, for [`Table::with_integers`] and [`Table::with_categories`].
pub trait Integer {
    /// The number, or `None` for a missing cell.
    fn to_integer(&self) -> Option<i128>;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            fn to_integer(&self) -> Option<i128> {
                Some(*self as i128)
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<T: Integer> Integer for Option<T> {
    fn to_integer(&self) -> Option<i128> {
        self.as_ref()?.to_integer()
    }
}

impl<T: Integer> Integer for &T {
    fn to_integer(&self) -> Option<i128> {
        T::to_integer(self)
    }
}

impl Table {
    /// A table of `width` columns named `V1`, `V2`, …, from values given row by row. NaN is a missing cell.
    pub fn from_rows<T: Copy + Into<f64> + Sync>(values: &[T], width: usize) -> Result<Self> {
        let rows = whole_rows(values, width)?;
        let column = |at: usize, cells: Cells| numeric_column(unnamed(at), cells);
        Ok(Self::of_matrix(Matrix::map_columns(values, width, column), rows))
    }

    /// Gives `job` the same table, followed by the columns of `more`. A large, tall matrix is lent to it, not copied.
    pub(crate) fn lend_rows<T: Copy + Into<f64> + Sync, R>(
        values: &[T],
        width: usize,
        more: impl FnOnce() -> Result<Self>,
        job: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        let rows = whole_rows(values, width)?;
        let with_more = |table: Self, more: Self| job(&more.columns().iter().cloned().try_fold(table, Self::with)?);
        if values.len() < FEWEST_LENT || rows < 4 * width {
            return with_more(Self::from_rows(values, width)?, more()?);
        }
        Matrix::lend(values, width, |columns| {
            // Labels are displayed on this thread, which they need not be able to leave, while others look at the values.
            let more = rayon::in_place_scope(|scope| {
                scope.spawn(|_| _ = columns[0].known_moments());
                more()
            })?;
            let column = |at: usize| match (unnamed(at), &columns[at]) {
                (name, cells) if cells.known_moments().is_some_and(|moments| moments.mean.is_finite()) => {
                    Column::of_numbers(name, cells.clone())
                }
                (name, cells) => numeric_column(name, cells.pick(&RowSelection::All(rows))),
            };
            with_more(Self::of_matrix(map_each(width, rows, column), rows), more)
        })
    }

    /// A table of these labels alone, called [`Table::LABEL`].
    pub(crate) fn of_labels(labels: &[impl Display]) -> Result<Self> {
        // Displaying a label costs as much as several passes over its row, and a small integer is the same as its text.
        macro_rules! as_numbers {
            ($($type:ty),*) => {$(
                if let Ok(integers) = castaway::cast!(labels, &[$type])
                    && integers.iter().all(|&integer| i32::try_from(integer).is_ok())
                {
                    return Self::new().with_numbers(Self::LABEL, integers.iter().map(|&integer| integer as i32));
                }
            )*};
        }
        as_numbers!(u8, u16, u32, u64, usize, i32, i64);
        Self::new().with_labels(Self::LABEL, labels)
    }

    fn of_matrix(columns: Vec<Column>, rows: usize) -> Self {
        let origin = Origin { matrix_width: Some(columns.len()), ..Origin::default() };
        Self::assemble(columns, rows, Vec::new(), origin)
    }

    /// Like [`from_rows`](Self::from_rows), from a `[rows, columns]` tensor on any device.
    pub fn from_tensor(tensor: Tensor<2>) -> Result<Self> {
        let [_, width] = tensor.dims();
        match tensor.dtype() {
            DType::F64 => Self::from_rows(&tensor.try_into_vec_as::<f64>().map_err(Error::device)?, width),
            _ => Self::from_rows(&tensor.try_into_vec_as::<f32>().map_err(Error::device)?, width),
        }
    }

    /// Adds a column of numbers. NaN is a missing cell.
    pub fn with_numbers<T: Into<f64>>(self, name: &str, values: impl IntoIterator<Item = T>) -> Result<Self> {
        self.with(numeric_column(name.to_owned(), values.into_iter().map(Into::into).collect()))
    }

    /// Adds a column of numbers. `None` and NaN are missing cells.
    pub fn with_optional_numbers<T: Into<f64>>(
        self,
        name: &str,
        values: impl IntoIterator<Item = Option<T>>,
    ) -> Result<Self> {
        self.with_numbers(name, values.into_iter().map(|value| value.map_or(f64::NAN, Into::into)))
    }

    /// Adds a column of whole numbers, or of `Option`s of them. `None` is a missing cell.
    ///
    /// # Errors
    ///
    /// If a number is beyond ±2⁵³, where an `f64` would round it.
    pub fn with_integers(self, name: &str, values: impl IntoIterator<Item = impl Integer>) -> Result<Self> {
        let numbers = values.into_iter().enumerate().map(|(row, value)| match value.to_integer() {
            None => Ok(f64::NAN),
            Some(value) if value.unsigned_abs() <= LARGEST_EXACT => Ok(value as i64 as f64),
            Some(value) => {
                let message = format!("in column `{name}`, {value} is beyond ±2^53, and would be rounded");
                let help = "add identifiers with Table::with_labels, or convert to f64 to accept the rounding";
                Err(Error::data(message, help).at(Place::Row(row)).in_column(name).with_value(value.to_string()))
            }
        });
        self.with(numeric_column(name.to_owned(), numbers.collect::<Result<_>>()?))
    }

    /// Adds a column of classes or levels. An empty label is a missing cell, but `NA` is a label like any other.
    pub fn with_labels<T: Display>(self, name: &str, labels: impl IntoIterator<Item = T>) -> Result<Self> {
        self.with(label_column(name, labels))
    }

    /// Like [`with_labels`](Self::with_labels), with `None` for a missing cell.
    pub fn with_optional_labels<T: Display>(
        self,
        name: &str,
        labels: impl IntoIterator<Item = Option<T>>,
    ) -> Result<Self> {
        self.with_labels(name, labels.into_iter().map(|label| label.map_or_else(String::new, |it| it.to_string())))
    }

    /// Adds a category that is coded already: each code is an index into `levels`, or `None` for a missing cell.
    ///
    /// It is a category even if the levels are numbers. A model has the levels that occur, sorted as any labels are.
    ///
    /// # Errors
    ///
    /// If a code is negative, or past the last level.
    pub fn with_categories(
        self,
        name: &str,
        codes: impl IntoIterator<Item = impl Integer>,
        levels: impl IntoIterator<Item = impl Display>,
    ) -> Result<Self> {
        let levels: Vec<String> = levels.into_iter().map(|level| level.to_string()).collect();
        let labels = codes.into_iter().enumerate().map(|(row, code)| {
            let Some(code) = code.to_integer() else { return Ok("") };
            let level = usize::try_from(code).ok().and_then(|index| levels.get(index));
            level.map(String::as_str).ok_or_else(|| {
                let message =
                    format!("column `{name}` has {}, but this code is {code}", counted(levels.len(), "level"));
                let help = "number the levels from 0, and give None for a missing cell";
                Error::data(message, help).at(Place::Row(row)).in_column(name).with_value(code.to_string())
            })
        });
        let labels: Vec<&str> = labels.collect::<Result<_>>()?;
        self.with(Column { is_category: true, ..label_column(name, labels) })
    }

    /// The same columns under other names, one for each.
    pub(crate) fn renamed<'a>(&self, names: impl Iterator<Item = &'a str>) -> Self {
        let rename = |(column, name): (&Column, &str)| Column { name: name.to_owned(), ..column.clone() };
        let columns = self.columns().iter().zip(names).map(rename).collect();
        Self::assemble(columns, self.rows(), Vec::new(), Origin::default())
    }
}

fn whole_rows<T>(values: &[T], width: usize) -> Result<usize> {
    if width == 0 || !values.len().is_multiple_of(width) {
        let message = format!("{} do not make whole rows of {width}", counted(values.len(), "value"));
        return Err(Error::data(message, "give the values row by row, and the number of columns"));
    }
    Ok(values.len() / width)
}

fn label_column(name: &str, labels: impl IntoIterator<Item = impl Display>) -> Column {
    Column { is_literal: true, ..Column::new(name.to_owned(), labels.into_iter().map(Err)) }
}

fn are_finite(values: &[f64]) -> bool {
    vectorised!(values.iter().fold(true, |all, value| all & value.is_finite()))
}

fn numeric_column(name: String, values: Cells) -> Column {
    if are_finite(&values) {
        return Column::of_numbers(name, Arc::new(values));
    }
    let word = |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
    Column::new(name, values.iter().map(|&value| if value.is_finite() { Ok(value) } else { Err(word(value)) }))
}
