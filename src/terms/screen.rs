//! Which rows a model can score. Tables and single rows are held to the same rule, [`Encoding::cause`].

use super::encoding::{Encoding, Variable, VariableKind};
use super::{Cause, Caveat, Values, find_levels};
use crate::domain::RowSelection;
use crate::kernel::Sparse;
use crate::table::Levels;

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

    /// The rows that can be scored. `caveats` counts the others, each under its first cause.
    pub fn screen(&self, values: &[Values], mut rows: RowSelection, caveats: &mut Vec<Caveat>) -> RowSelection {
        for (index, (variable, values)) in self.variables.iter().zip(values).enumerate() {
            let name = &variable.name;
            if values.has_missing() && !variable.holds.imputes() {
                rows = values.without_missing(name, &rows, caveats);
            }
            match (&variable.holds, values) {
                (VariableKind::Levels { levels, .. }, Values::Labels(labels)) => {
                    let cause = |(level, spelling): (Option<usize>, &Option<_>)| {
                        level.is_none().then(|| self.cause(variable, spelling.is_none()))
                    };
                    let causes: Vec<_> =
                        find_levels(labels, levels).into_iter().zip(&labels.spellings).map(cause).collect();
                    for cause in [Cause::UnseenLevel, Cause::UnseenIgnored] {
                        if !causes.contains(&Some(cause)) {
                            continue;
                        }
                        let has_cause = |row: usize| causes[labels.codes[row] as usize] == Some(cause);
                        let Some(first) = rows.iter().find(|&row| has_cause(row)) else { continue };
                        let example = labels.get(first).map_or(Levels::MISSING, |spelling| &spelling.text);
                        let others = rows.filter(|row| !has_cause(row));
                        Caveat::new(cause, Some(name), Some(example.to_owned()), rows.len() - others.len())
                            .add_to(caveats);
                        if !cause.is_scored() {
                            rows = others;
                        }
                    }
                }
                (_, Values::Numbers(numbers)) => {
                    let Some(floor) = self.floor(index) else { continue };
                    let is_outside = |row: usize| numbers.values[row] <= floor;
                    let example = rows.iter().find(|&row| is_outside(row)).map(|row| numbers.values[row].to_string());
                    let others = rows.filter(|row| !is_outside(row));
                    Caveat::new(Cause::OutsideDomain, Some(name), example, rows.len() - others.len()).add_to(caveats);
                    rows = others;
                }
                (holds, Values::Sparse(sparse, first)) => count_unseen_indices(holds, sparse, *first, &rows, caveats),
                _ => {}
            }
        }
        rows
    }
}

impl Values {
    /// Those of `rows` that have a cell in this column. `caveats` counts the others.
    pub fn without_missing(&self, name: &str, rows: &RowSelection, caveats: &mut Vec<Caveat>) -> RowSelection {
        let kept = rows.filter(|row| !self.is_missing(row));
        Caveat::new(Cause::MissingCell, Some(name), None, rows.len() - kept.len()).add_to(caveats);
        kept
    }
}

fn count_unseen_indices(
    holds: &VariableKind,
    sparse: &Sparse,
    first: usize,
    rows: &RowSelection,
    caveats: &mut Vec<Caveat>,
) {
    let mut unseen = rows.iter().filter_map(|row| {
        let columns = &sparse.columns[sparse.starts[row]..sparse.starts[row + 1]];
        columns.iter().map(|&column| first + column as usize).find(|&index| holds.sparse_term(index).is_none())
    });
    if let Some(index) = unseen.next() {
        Caveat::new(Cause::UnseenIgnored, None, Some(format!("index {index}")), 1 + unseen.count()).add_to(caveats);
    }
}
