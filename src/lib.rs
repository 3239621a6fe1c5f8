//! Logistic neurons, layers and networks as [Burn](https://burn.dev) modules, with R's statistics and a fast exact solver.
//!
//! ```
//! use logitnet::{Classifier, Table};
//!
//! let table = Table::read("examples/data/penguins.csv")?;
//! let model = Classifier::new().fit(&table, "species")?;
//! println!("{}", model.summary());
//! assert!(model.evaluate(&table)?.accuracy > 0.99);
//! # Ok::<(), logitnet::Error>(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | Fit a table, slices or tensors | [`Classifier`], which gives a [`Model`] |
//! | Ask whether one neuron is enough | [`Comparison`] |
//! | Put logistic units in your own Burn model | [`Network`], [`Layer`] and [`Neuron`] |
//! | Read a fit as R would | [`Model::inference`] and [`Model::analyse`] |

#![warn(missing_docs)]

mod compare;
mod data;
mod fit;
mod kernel;
mod limits;
mod message;
mod metrics;
mod model;
pub mod nn;
mod progress;
mod report;
mod solve;
mod stats;

pub use compare::{Candidate, Comparison, Score, Verdict};
pub use data::{Batches, Case, Cause, Caveat, Decimal, Format, Missing, Reader, Table, Value};
pub use fit::train::Epoch;
pub use kernel::Link;
pub use message::{Error, ErrorKind, Notice, NoticeKind, Place, Result, Sentence, Setting};
pub use metrics::{BinaryMetrics, CalibrationBin, ClassMetrics, CurvePoint, Evaluation};
pub use model::{
    Analysis, AtomicFile, ByTerm, Classifier, Fit, Inference, Interval, Method, Model, OddsRatio, PathPoint, Penalty,
    Prediction, Predictions, Strength, Tuning,
};
pub use nn::{Activation, Layer, LayerConfig, Network, NetworkConfig, Neuron, NeuronConfig, Targets};
pub use progress::Progress;
pub use report::{Details, PredictionCsv, Summary, json_text, residuals_csv};
pub use solve::Shard;
#[cfg(feature = "remote")]
pub use solve::remote::connect;
pub use stats::{
    ChiSquared, ColumnTest, HosmerLemeshow, Inflation, LogOddsBin, MarginalEffect, Residual, StandardErrors,
};

/// Runs the Rust in the manual as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/library.md")]
    struct Library;
    #[doc = include_str!("../docs/devices.md")]
    struct Devices;
    #[cfg(feature = "report")]
    #[doc = include_str!("../docs/reports.md")]
    struct Reports;
}
