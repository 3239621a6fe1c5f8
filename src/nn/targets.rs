//! Labels and row weights, as tensors.

use burn::prelude::*;

/// What a cost is measured against: labels, and optionally a weight for each row.
///
/// Every `cost` takes `impl Into<Targets>`, so a tensor of labels can be passed as it is:
///
/// | Tensor | Meaning |
/// | --- | --- |
/// | `[rows]`, integers | The class of each row. Label `k` is output `k`; one sigmoid unit takes 0 and 1 |
/// | `[rows]`, floats | For one sigmoid unit, the probability of class 1 |
/// | `[rows, classes]` | The probability of each class |
/// | `[rows, units]` | For a sigmoid layer, the answer to each unit's yes/no question |
#[derive(Clone, Debug)]
pub struct Targets {
    pub(super) labels: Labels,
    pub(super) weights: Option<Tensor<1>>,
}

#[derive(Clone, Debug)]
pub(super) enum Labels {
    Classes(Tensor<1, Int>),
    Shares(Tensor<2>),
}

impl Targets {
    /// Counts each row `weights` times: `[rows]`. The cost is then divided by their sum.
    pub fn with_weights(self, weights: Tensor<1>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    pub(crate) fn select(self, rows: Tensor<1, Int>) -> Self {
        let labels = match self.labels {
            Labels::Classes(classes) => Labels::Classes(classes.select(0, rows.clone())),
            Labels::Shares(shares) => Labels::Shares(shares.select(0, rows.clone())),
        };
        Self { labels, weights: self.weights.map(|weights| weights.select(0, rows)) }
    }

    /// The labels in the form that `outputs` units take, checked against the number of rows.
    pub(super) fn fitted_to(self, rows: usize, outputs: usize) -> Self {
        let labels = match self.labels {
            Labels::Shares(shares) if outputs == 1 && shares.dims()[1] == 2 => Labels::Shares(shares.narrow(1, 1, 1)),
            labels => labels,
        };
        match &labels {
            Labels::Classes(classes) => assert_eq!(classes.dims(), [rows], "there must be one label for each row"),
            Labels::Shares(shares) => assert_eq!(shares.dims(), [rows, outputs], "soft labels must be [rows, outputs]"),
        }
        assert!(self.weights.iter().all(|weights| weights.dims() == [rows]), "there must be one weight for each row");
        Self { labels, ..self }
    }
}

impl From<Tensor<1, Int>> for Targets {
    fn from(classes: Tensor<1, Int>) -> Self {
        Self { labels: Labels::Classes(classes), weights: None }
    }
}

impl From<Tensor<2>> for Targets {
    fn from(shares: Tensor<2>) -> Self {
        Self { labels: Labels::Shares(shares), weights: None }
    }
}

impl From<Tensor<1>> for Targets {
    fn from(shares: Tensor<1>) -> Self {
        shares.unsqueeze_dim::<2>(1).into()
    }
}
