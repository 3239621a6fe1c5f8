//! Self-contained pages with SVG plots.
//!
//! `model`, `evaluation` and `verdict` each fill a `Page`. Every plot is a `Chart`, drawn on a `Canvas`.

mod axis;
mod canvas;
mod chart;
mod dependence;
mod diagnostics;
mod evaluation;
pub(super) mod model;
mod page;
mod regions;
mod training;
mod verdict;
mod wiring;
