//! What a model remembers of how it was fitted.

use serde::{Deserialize, Serialize};

use crate::domain::Penalty;
use crate::message::Notice;
use crate::train::Epoch;

/// How the weights are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// By minimising the cross-entropy: exactly without hidden layers, by mini-batches with them.
    #[default]
    Network,
    /// By Fisher's linear discriminant.
    Lda,
}

/// How a [`Model`](crate::Model) was fitted, and how that went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// How the weights were found.
    pub method: Method,
    /// The penalty, with the C that was used.
    pub penalty: Penalty,
    /// Whether the penalty was on the weights of standardised columns. Indicators and sparse input are never scaled.
    pub standardized: bool,
    /// Whether the classes were weighted to count equally, so that probabilities assume equal shares.
    pub balanced: bool,
    /// The rows that were used.
    pub rows: usize,
    /// The rows that were left out for a missing cell.
    pub rows_dropped: usize,
    /// The summed cross-entropy plus the penalty.
    pub objective: f64,
    /// Of the final model, on all the rows used.
    pub log_likelihood: f64,
    /// Whether an exact fit met its optimality conditions, as every one that is returned has. `None` with hidden layers.
    pub converged: Option<bool>,
    /// The solver's steps, or with hidden layers the epochs run.
    pub iterations: usize,
    /// With hidden layers, the costs after each epoch.
    pub history: Vec<Epoch>,
    /// With hidden layers, the epoch whose weights were kept, from 1.
    pub best_epoch: Option<usize>,
    /// If C was chosen by cross-validation, how.
    pub tuning: Option<Tuning>,
    /// What the fit decided or noticed on its own.
    pub notices: Vec<Notice>,
}

/// The cross-validation that chose C.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The number of folds.
    pub folds: usize,
    /// The values that were tried, from the strongest penalty to the weakest.
    pub c: Vec<f64>,
    /// The held-out log loss at each.
    pub log_loss: Vec<f64>,
    /// Its standard error over the folds.
    pub std_error: Vec<f64>,
    /// The value with the lowest loss, which the model uses.
    pub best_c: f64,
    /// The smallest value whose loss is within one standard error of the lowest.
    pub one_std_error_c: f64,
}
