//! The settings that a message can name.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::read::Format;

/// A setting of a [`Classifier`](crate::Classifier), [`Reader`](crate::Reader) or [`Comparison`](crate::Comparison)
/// that a message names, with its value where the message has one to offer. It displays as the Rust that sets it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the method or value of the same name")]
pub enum Setting {
    Features,
    Ignore(Option<String>),
    Categorical(Option<String>),
    Reference,
    Positive,
    Weights,
    SamplingWeights,
    Trials,
    Offset,
    Group,
    Folds,
    Models,

    MissingDrop,
    MissingImpute,
    Na(String),
    NaIn(String, String),
    NoDefaultNa,
    CaseFold,
    CaseKeep,
    Format(Format),
    NoQuotes,
    Delimiter,
    DecimalPoint,
    DecimalComma,
    Encoding(String),
    NoHeader,
    Columns,

    ModelNetwork,
    ModelLda,
    Hidden,
    Activation,
    Link,
    LinkLogit,
    Penalty,
    PenaltyNone,
    PenaltyFirth,
    PenaltyL2,
    C,
    CAuto,
    L1Ratio,
    NoStandardize,
    ClassWeight,
    Threshold,
    Costs,

    Level,
    Robust,
    Cluster,
    IntervalWald,
    IntervalProfile,

    Epochs,
    BatchSize,
    LearningRate,
    Validation,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ignore(Some(column)) => return write!(f, ".ignore([{column:?}])"),
            Self::Categorical(Some(column)) => return write!(f, ".categorical([{column:?}])"),
            Self::Na(marker) => return write!(f, ".na({marker:?})"),
            Self::NaIn(column, marker) => return write!(f, ".na_in({column:?}, {marker:?})"),
            Self::Format(format) => return write!(f, "Format::{format:?}"),
            Self::Encoding(name) => return write!(f, ".encoding({name:?})"),
            Self::Features => ".features(…)",
            Self::Ignore(None) => ".ignore(…)",
            Self::Categorical(None) => ".categorical(…)",
            Self::Reference => ".reference(…)",
            Self::Positive => ".positive(…)",
            Self::Weights => ".weights(…)",
            Self::SamplingWeights => ".sampling_weights(…)",
            Self::Trials => ".trials(…)",
            Self::Offset => ".offset(…)",
            Self::Group => ".group(…)",
            Self::Folds => ".folds(…)",
            Self::Models => ".models(…)",
            Self::MissingDrop => "Missing::Drop",
            Self::MissingImpute => "Missing::Impute",
            Self::NoDefaultNa => ".no_default_na()",
            Self::CaseFold => "Case::Fold",
            Self::CaseKeep => "Case::Keep",
            Self::NoQuotes => ".no_quotes()",
            Self::Delimiter => ".delimiter(…)",
            Self::DecimalPoint => "Decimal::Point",
            Self::DecimalComma => "Decimal::Comma",
            Self::NoHeader => ".no_header()",
            Self::Columns => ".columns(…)",
            Self::ModelNetwork => "Method::Network",
            Self::ModelLda => "Method::Lda",
            Self::Hidden => ".hidden(…)",
            Self::Activation => ".activation(…)",
            Self::Link => ".link(…)",
            Self::LinkLogit => "Link::Logit",
            Self::Penalty => ".penalty(…)",
            Self::PenaltyNone => "Penalty::None",
            Self::PenaltyFirth => "Penalty::Firth",
            Self::PenaltyL2 => "Penalty::l2(…)",
            Self::C => "C",
            Self::CAuto => "Strength::Auto",
            Self::L1Ratio => "the L1 ratio",
            Self::NoStandardize => ".no_standardize()",
            Self::ClassWeight => ".balanced()",
            Self::Threshold => ".threshold(…)",
            Self::Costs => ".costs(…)",
            Self::Level => ".level(…)",
            Self::Robust => ".robust()",
            Self::Cluster => ".cluster(…)",
            Self::IntervalWald => "Interval::Wald",
            Self::IntervalProfile => "Interval::Profile",
            Self::Epochs => ".epochs(…)",
            Self::BatchSize => ".batch_size(…)",
            Self::LearningRate => ".learning_rate(…)",
            Self::Validation => ".validation(…)",
        })
    }
}
