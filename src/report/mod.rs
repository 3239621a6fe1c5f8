//! Results as text, JSON, CSV and HTML. The numbers come from other folders, and are only laid out here.
//!
//! Start at `reworded`, which asks for them and hands them to `summary`, `verdict`, `json` or `html`. Text and
//! pages are two layouts of one `sheet`.

mod costs;
mod csv;
mod details;
mod evaluation;
mod figures;
mod headline;
#[cfg(feature = "report")]
mod html;
mod json;
mod ratios;
mod reworded;
mod sheet;
mod summary;
mod verdict;

pub use csv::{PredictionCsv, residuals_csv};
pub use details::Details;
pub use json::json_text;
pub use reworded::Reworded;
pub use summary::Summary;

/// How an interface names a setting.
type Wording = fn(&crate::Setting) -> String;
