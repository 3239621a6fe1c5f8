//! Wild values, which a comparison treats as missing cells. One is enough to flatten its column for one neuron.

use crate::domain::Penalty;
use crate::message::text::{listed, shortened};
use crate::message::{Notice, NoticeKind};
use crate::terms::Dataset;

/// More wild cells than this many, and than this share of the rows, are a feature of the table.
const MOST: (usize, f64) = (3, 0.005);

/// `(column, marker)` for each wild value, if they are few.
pub(super) fn markers(dataset: &Dataset, penalty: Option<Penalty>) -> Vec<(String, String)> {
    let cells: usize = dataset.wild_values.iter().map(|(_, wild)| wild.count).sum();
    // Without a penalty, the indicator of a lone missing cell would separate the classes.
    if cells > MOST.0.max((MOST.1 * dataset.rows.len() as f64) as usize) || penalty == Some(Penalty::None) {
        return Vec::new();
    }
    dataset.wild_values.iter().map(|(column, wild)| (column.clone(), wild.text.clone())).collect()
}

/// The dataset's own notes on its wild values, and what became of them.
pub(super) fn notices(dataset: &Dataset, markers: &[(String, String)]) -> Vec<Notice> {
    let values = listed(markers.iter().map(|(column, value)| format!("{value} in `{}`", shortened(column, 60))));
    let message = format!("so that one row does not decide, every model here takes for a missing cell: {values}");
    let columns = markers.iter().map(|(column, _)| column.clone()).collect();
    let noted = dataset.notices.iter().filter(|notice| notice.kind == NoticeKind::WildValue).cloned();
    noted.chain([Notice::new(NoticeKind::WildValue, columns, message)]).collect()
}
