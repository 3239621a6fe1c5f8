//! Tables of sparse inputs, and what makes a row of them valid.

use super::{Origin, Table};
use crate::kernel::Sparse;
use crate::message::text::grouped;
use crate::message::{Error, Result, limits};

impl Table {
    /// A table of sparse inputs named `0`, `1`, …, from compressed rows as in SciPy's CSR.
    ///
    /// Row `i` has the values `values[starts[i]..starts[i + 1]]`, in the same range of `columns`.
    pub fn from_sparse(starts: &[usize], columns: &[u32], values: &[f64]) -> Result<Self> {
        let help = "give a start for each row and one more, and a column for each value";
        let refuse = |what: String| Error::data(format!("these are not compressed rows: {what}"), help);
        let end = columns.len();
        if starts.first() != Some(&0) || !starts.is_sorted() || starts.last() != Some(&end) || values.len() != end {
            return Err(refuse(format!(
                "the starts must rise from 0 to the {end} columns and {} values",
                values.len()
            )));
        }
        let mut sparse = Sparse::new(0);
        let mut entries = Vec::new();
        for (row, ends) in starts.windows(2).enumerate() {
            entries.extend((ends[0]..ends[1]).map(|index| (columns[index], values[index])));
            push_row(&mut sparse, &mut entries).map_err(|what| refuse(format!("in row {row}, {what}")))?;
        }
        Ok(Self::assemble(Vec::new(), sparse.rows(), Vec::new(), Origin::default()).with_sparse(sparse, 0))
    }
}

/// Moves `entries`, in any order, into a new row, or says what is wrong with them.
pub(crate) fn push_row(sparse: &mut Sparse, entries: &mut Vec<(u32, f64)>) -> Result<(), String> {
    entries.sort_unstable_by_key(|&(index, _)| index);
    if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(format!("index {} occurs twice", pair[0].0));
    }
    for (index, value) in entries.drain(..) {
        if index as usize >= limits::TERMS.most {
            return Err(format!("index {index} is past the limit of {} terms", grouped(limits::TERMS.most)));
        }
        if value.is_nan() || value.abs() > limits::MAGNITUDE {
            let most = limits::MAGNITUDE;
            return Err(format!("the value at index {index} is {value:e}, which is not a number within ±{most:e}"));
        }
        sparse.width = sparse.width.max(index as usize + 1);
        sparse.columns.push(index);
        sparse.values.push(value);
    }
    sparse.end_row();
    Ok(())
}
