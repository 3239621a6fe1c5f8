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

mod classifier;
mod compare;
mod domain;
#[cfg(feature = "report")]
mod explain;
mod export;
mod inference;
mod kernel;
mod message;
mod metrics;
mod model;
pub mod nn;
mod read;
mod report;
mod solve;
mod table;
mod terms;
mod train;

pub use classifier::{Classifier, Interval, PathPoint};
pub use compare::{Candidate, Comparison, Formula, FoundTerm, Rung, Score, Verdict};
pub use domain::{Activation, Format, Link, Penalty, Strength};
pub use inference::{
    Analysis, ChiSquared, ColumnTest, Contrast, ContrastEstimate, ContrastValue, HosmerLemeshow, Inference, Inflation,
    LogOddsBin, MarginalEffect, OddsRatio, Residual,
};
pub use message::{Error, ErrorKind, Notice, NoticeKind, Place, Progress, Result, Sentence, Setting};
pub use metrics::{BinaryMetrics, CalibrationBin, ClassMetrics, CurvePoint, Evaluation, ThresholdMetrics};
pub use model::{
    AtomicFile, ByTerm, Fit, Method, Model, Prediction, Predictions, Reason, Reasons, StandardErrors, Tuning,
};
pub use nn::{Layer, LayerConfig, Network, NetworkConfig, Neuron, NeuronConfig, Steps, StepsConfig, Targets};
pub use read::{Batches, Reader};
pub use report::{Details, PredictionCsv, Reworded, Summary, json_text, residuals_csv};
pub use solve::Shard;
#[cfg(feature = "remote")]
pub use solve::remote::connect;
pub use table::{Case, Decimal, Integer, Missing, Table};
pub use terms::{Cause, Caveat, Encoder, Term, Value};
pub use train::{Batch, Epoch, Trained, Trainer};

/// Runs the Rust in the manual as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/library.md")]
    struct Library;
    #[doc = include_str!("../docs/devices.md")]
    struct Devices;
    #[doc = include_str!("../docs/deployment.md")]
    struct Deployment;
    #[cfg(feature = "report")]
    #[doc = include_str!("../docs/reports.md")]
    struct Reports;
}
