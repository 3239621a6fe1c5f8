//! A model as a SQL query or an ONNX graph.
//!
//! `scoring` turns a model into a `graph` of plain arithmetic, with the help of `terms` and `curves`. `sql` and `onnx`
//! print that graph, and know nothing of terms, splines or links. `query` lays the SQL out.

mod curves;
mod graph;
#[cfg(feature = "onnx")]
mod onnx;
mod query;
mod scoring;
mod sql;
mod terms;
