//! The models that can be compared.

use std::fmt;
use std::str::FromStr;

use burn::tensor::Device;

use crate::classifier::Classifier;
use crate::domain::{Penalty, Strength};
use crate::message::Error;
use crate::model::Method;

/// One model in a [`Comparison`](crate::Comparison). It parses from, and displays as, `baseline`, `lda`, `logistic`,
/// `terms`, `auto`, or widths such as `16` and `64x64`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Candidate {
    /// The class shares, whatever the row.
    Baseline,
    /// Fisher's linear discriminant.
    Lda,
    /// One neuron, or one softmax layer. Its C is tuned, unless the settings give one.
    Logistic,
    /// The same, with the curves and products that a search of the training rows finds.
    Terms,
    /// A network with hidden layers of these widths.
    Hidden(Vec<usize>),
    /// The network of [`Classifier::hidden_auto`].
    Auto,
    /// The classifier that [`Comparison::candidate`](crate::Comparison::candidate) gave this name.
    Named(String),
}

impl Candidate {
    pub(super) const USUAL: [Self; 5] = [Self::Baseline, Self::Lda, Self::Logistic, Self::Terms, Self::Auto];

    /// The widths of its hidden layers, as far as its name tells: for `Auto`, those of a table of some thousand rows.
    /// Its [`Score`](crate::Score) has the widths that were fitted.
    pub fn hidden(&self) -> &[usize] {
        match self {
            Self::Hidden(widths) => widths,
            Self::Auto => &[64, 64],
            _ => &[],
        }
    }

    /// Those of the comparison's settings that apply to this model, unless it has its own.
    pub(super) fn classifier(&self, shared: &Classifier) -> Classifier {
        let mut classifier = shared.clone();
        let penalty = shared.model.penalty.unwrap_or_default();
        let with_c = |from: Strength, to: Strength| match penalty {
            Penalty::ElasticNet { c, l1_ratio } if c == from => Penalty::elastic_net(to, l1_ratio),
            other => other,
        };
        match self {
            Self::Baseline => classifier.penalty(Penalty::None).device(Device::flex()),
            Self::Lda => classifier.method(Method::Lda),
            Self::Logistic | Self::Terms => classifier.penalty(with_c(Strength::Default, Strength::Auto)),
            Self::Hidden(widths) => {
                // The last activation that is given serves any deeper layers.
                if let Some(&last) = classifier.model.activations.last() {
                    classifier.model.activations.resize(widths.len(), last);
                }
                classifier.model.penalty =
                    (penalty != Penalty::Firth).then(|| with_c(Strength::Auto, Strength::Default));
                classifier.hidden(widths.clone())
            }
            Self::Auto => classifier.hidden_auto(),
            Self::Named(_) => classifier,
        }
    }
}

impl FromStr for Candidate {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.trim().to_lowercase().as_str() {
            "baseline" => Ok(Self::Baseline),
            "auto" => Ok(Self::Auto),
            "lda" => Ok(Self::Lda),
            "logistic" | "softmax" => Ok(Self::Logistic),
            "terms" => Ok(Self::Terms),
            widths => {
                let widths: Option<Vec<usize>> =
                    widths.split('x').map(|width| width.parse().ok().filter(|&width| width > 0)).collect();
                widths.map(Self::Hidden).ok_or_else(|| {
                    Error::settings(
                        format!("`{name}` is not a model"),
                        "use baseline, lda, logistic, terms, auto, or widths such as 16 and 64x64",
                    )
                })
            }
        }
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Baseline => f.pad("baseline"),
            Self::Named(name) => f.pad(name),
            Self::Auto => f.pad("auto"),
            Self::Lda => f.pad("lda"),
            Self::Logistic => f.pad("logistic"),
            Self::Terms => f.pad("terms"),
            Self::Hidden(widths) => f.pad(&widths.iter().map(usize::to_string).collect::<Vec<_>>().join("x")),
        }
    }
}
