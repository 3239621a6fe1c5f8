//! Which rows a model can score, and which of those are odd. Tables and single rows are held to the same rules,
//! [`Encoding::cause`] and [`Variable::is_far_from`].

use super::encoding::{Encoding, Variable, VariableKind};
use super::{Cause, Caveat, Tally, Values, find_levels};
use crate::domain::RowSelection;
use crate::kernel::extent;
use crate::message::text::number_text;
use crate::table::{Labels, Levels};

impl Variable {
    /// Whether a number is beyond the training range by more than that range's width.
    #[inline]
    pub(super) fn is_far_from(&self, number: f64) -> bool {
        self.range.is_some_and(|[low, high]| number < low - (high - low) || number > high + (high - low))
    }

    pub(super) fn out_of_range(&self, number: f64) -> Caveat {
        let range = self.range.map(|[low, high]| format!("{} to {}", number_text(low), number_text(high)));
        Caveat { range, ..Caveat::new(Cause::OutOfRange, Some(&self.name), Some(number_text(number))) }
    }

    pub(super) fn outside_domain(&self, number: f64) -> Caveat {
        Caveat::new(Cause::OutsideDomain, Some(&self.name), Some(number_text(number)))
    }
}

impl Encoding {
    /// What becomes of a row in which a variable has no number or level that the model can use.
    pub fn cause(&self, variable: &Variable, is_missing: bool) -> Cause {
        if is_missing && !variable.holds.imputes() {
            Cause::MissingCell
        } else if self.reference_levels && !(is_missing && self.keeps_missing) {
            Cause::UnseenLevel
        } else {
            Cause::UnseenIgnored
        }
    }

    /// The rows that can be scored. `tally` gets the others, each under its first cause.
    pub fn screen(&self, values: &[Values], mut rows: RowSelection, tally: &mut impl Tally) -> RowSelection {
        for (index, (variable, values)) in self.variables.iter().zip(values).enumerate() {
            if values.has_missing() && !variable.holds.imputes() {
                rows = values.without_missing(&variable.name, &rows, tally);
            }
            if let Values::Labels(labels) = values {
                rows = self.without_unseen(Cause::UnseenLevel, variable, labels, &rows, tally);
            } else if let (Values::Numbers(numbers), Some(floor)) = (values, self.floor(index)) {
                let numbers = &numbers.values;
                rows = tally.remove(&rows, |row| numbers[row] <= floor, |row| variable.outside_domain(numbers[row]));
            }
        }
        rows
    }

    /// Tallies what is odd in rows that were scored: unseen values that add nothing, and numbers far out of range.
    pub fn remark(&self, values: &[Values], rows: &RowSelection, tally: &mut impl Tally) {
        for (variable, values) in self.variables.iter().zip(values) {
            match values {
                Values::Labels(labels) => {
                    self.without_unseen(Cause::UnseenIgnored, variable, labels, rows, tally);
                }
                Values::Numbers(numbers) => {
                    let (numbers, is_far) = (&numbers.values, |number: f64| variable.is_far_from(number));
                    let extent = || numbers.known_moments().map_or_else(|| extent(numbers), |moments| moments.extent);
                    if variable.range.is_some() && extent().into_iter().any(is_far) {
                        let numbers = numbers.pick(&RowSelection::All(numbers.len()));
                        let far = rows.iter().filter(|&row| is_far(numbers[row]));
                        tally.record(far, |row| variable.out_of_range(numbers[row]));
                    }
                }
                Values::Sparse(sparse, first) => {
                    let unseen = |row: usize| {
                        let columns = sparse.columns[sparse.starts[row]..sparse.starts[row + 1]].iter();
                        let mut indices = columns.map(|&column| first + column as usize);
                        indices.find(|&index| variable.holds.sparse_term(index).is_none())
                    };
                    let example = |row: usize| unseen(row).map(|index| format!("index {index}"));
                    let odd = rows.iter().filter(|&row| unseen(row).is_some());
                    tally.record(odd, |row| Caveat::new(Cause::UnseenIgnored, None, example(row)));
                }
            }
        }
    }

    /// Those of `rows` whose label is a level, or is unseen under another cause. `tally` gets the others.
    fn without_unseen(
        &self,
        cause: Cause,
        variable: &Variable,
        labels: &Labels,
        rows: &RowSelection,
        tally: &mut impl Tally,
    ) -> RowSelection {
        let VariableKind::Levels { levels, .. } = &variable.holds else { return rows.clone() };
        let found = find_levels(labels, levels).into_iter().zip(&labels.spellings);
        let has_cause: Vec<bool> = found
            .map(|(level, spelling)| level.is_none() && self.cause(variable, spelling.is_none()) == cause)
            .collect();
        if !has_cause.contains(&true) {
            return rows.clone();
        }
        let label = |row: usize| labels.get(row).map_or(Levels::MISSING, |spelling| &spelling.text).to_owned();
        let caveat = |row: usize| Caveat::new(cause, Some(&variable.name), Some(label(row)));
        tally.remove(rows, |row| has_cause[labels.codes[row] as usize], caveat)
    }
}

impl Values {
    /// Those of `rows` that have a cell in this column. `tally` gets the others.
    pub fn without_missing(&self, name: &str, rows: &RowSelection, tally: &mut impl Tally) -> RowSelection {
        tally.remove(rows, |row| self.is_missing(row), |_| Caveat::new(Cause::MissingCell, Some(name), None))
    }
}
