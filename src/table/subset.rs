//! A table of some of another's rows.

use std::sync::Arc;

use super::{Column, Origin, Rules, Spelling, Table, Word, word_cell, word_of};
use crate::domain::{self, Folds, Groups, RowSelection, Targets};
use crate::kernel::map_each;
use crate::message::text::counted;
use crate::message::{Error, Result, limits, require};

impl Table {
    /// A table of these rows, counted from 0, in this order. A row may be taken more than once.
    ///
    /// Messages about the new table still name the lines of the file, and the file still settles the decimal mark.
    ///
    /// # Errors
    ///
    /// If there is no such row.
    pub fn take(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let checked = |row: usize| {
            if row < self.rows() {
                return Ok(row as u32);
            }
            let message = format!("{} has {}, so there is no row {row}", self.name(), counted(self.rows(), "row"));
            Err(Error::data(message, "count the rows from 0"))
        };
        let rows: Vec<u32> = rows.into_iter().map(checked).collect::<Result<_>>()?;
        limits::ROWS.check("the table", rows.len(), "take fewer rows")?;
        Ok(self.subset(&RowSelection::Some(rows.into())))
    }

    /// A table of the rows for whose index `keep` is true, as [`take`](Self::take) makes it.
    ///
    /// ```
    /// let table = logitnet::Table::new().with_numbers("age", [12, 40, 67])?;
    /// let ages = table.numbers("age")?;
    /// assert_eq!(table.filter(|row| ages[row] >= 18.0).numbers("age")?, [40.0, 67.0]);
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let rows: Vec<u32> = (0..self.rows()).filter(|&row| keep(row)).map(|row| row as u32).collect();
        self.subset(&RowSelection::Some(rows.into()))
    }

    /// The rows to train on and a `share` of them to test on, both in their first order. Each value of the column
    /// `stratify` is shared out in that proportion, and one that occurs only once stays in the first table.
    ///
    /// # Errors
    ///
    /// If there is no such column, or either table would have no rows.
    pub fn split(&self, share: f64, stratify: &str, seed: u64) -> Result<(Self, Self)> {
        let is_share = share > 0.0 && share < 1.0;
        require(is_share, format!("the share to test on must be between 0 and 1, not {share}"), "write 20% as 0.2")?;
        let labels = self.column(stratify)?.labels(self, &Rules::default());
        let Groups { of_row, count } = Groups::new((0..self.rows()).map(|row| labels.get(row).map(Spelling::key)));
        let strata = Targets::unweighted(domain::Labels::Classes(Arc::new(of_row)));
        let folds = Folds::new(&strata, count, None, &[share, 1.0 - share], seed);
        let part = |held_out: bool| self.subset(&RowSelection::Some(folds.rows(0, held_out).into()));
        let (train, test) = (part(false), part(true));
        require(
            test.rows() > 0,
            format!("no value of `{stratify}` has enough rows to put a share of {share} aside"),
            "stratify by a column of classes, or raise the share",
        )?;
        Ok((train, test))
    }

    fn subset(&self, rows: &RowSelection) -> Self {
        let columns = map_each(self.columns().len(), rows.len(), |index| self.columns()[index].subset(rows));
        let blanks = (0..rows.len()).filter(|&row| self.is_blank(rows.index(row))).collect();
        let taken = match &self.origin().taken {
            Some(earlier) => RowSelection::Some(Arc::new(rows.iter().map(|row| earlier.index(row) as u32).collect())),
            None => rows.clone(),
        };
        let table = Self::assemble(columns, rows.len(), blanks, Origin { taken: Some(taken), ..self.origin().clone() });
        match self.sparse() {
            Some((sparse, first)) => table.with_sparse(sparse.select(rows.iter(), sparse.width, Some), *first),
            None => table,
        }
    }
}

impl Column {
    /// Only the words of these rows are kept, in the order that they now occur in.
    fn subset(&self, rows: &RowSelection) -> Self {
        let mut spellings = self.first_spellings();
        let mut new_indices = vec![None; self.words.len()];
        let mut words = Vec::new();
        let mut cells = self.cells.pick(rows);
        for (row, cell) in cells.iter_mut().enumerate() {
            let mut add = |text: &str| {
                words.push(Word { text: text.to_owned(), first_row: row, count: 0 });
                words.len() - 1
            };
            if let Some(word) = word_of(*cell) {
                let index = *new_indices[word].get_or_insert_with(|| add(&self.words[word].text));
                words[index].count += 1;
                *cell = word_cell(index);
            } else if let Some(text) = spellings.remove(&cell.to_bits()) {
                add(text);
            }
        }
        Self { name: self.name.clone(), cells: Arc::new(cells), words, marks: self.marks.clone(), ..*self }
    }

    /// How numbers were first written, such as `+1`, by their bits. A class keeps that name in every subset.
    fn first_spellings(&self) -> foldhash::HashMap<u64, &str> {
        let spellings = self.words.iter().rev().filter(|word| word.count == 0 && !word.text.is_empty());
        spellings.map(|word| (self.cells[word.first_row].to_bits(), word.text.as_str())).collect()
    }
}
