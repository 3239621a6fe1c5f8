//! Results as text, JSON, CSV and HTML. Nothing is computed here.

mod csv;
mod details;
mod evaluation;
mod figures;
#[cfg(feature = "report")]
mod html;
mod json;
mod sheet;
mod summary;
mod verdict;

pub use csv::{PredictionCsv, residuals_csv};
pub use details::Details;
pub use json::json_text;
pub use summary::Summary;
