//! Version 1, which logitnet 0.1 wrote, and its migration to version 2. Its keys never change.

use serde::Deserialize;

use super::stored::{Stores, stored};
use super::v2;
use crate::{domain, model, table, terms, train};

/// The default markers of a missing cell when version 1 was written.
const MARKERS: [&str; 5] = ["NA", "N/A", "NaN", "null", "?"];

#[derive(Deserialize)]
pub(super) struct Model {
    roles: Roles,
    classes: Vec<String>,
    threshold: f64,
    encoding: Encoding,
    hidden: Vec<(usize, Activation)>,
    link: Link,
    parameters: Vec<f64>,
    aliased: Vec<usize>,
    uncertainty: Option<Uncertainty>,
    fit: Fit,
}

#[derive(Deserialize)]
struct Encoding {
    rules: Rules,
    variables: Vec<Variable>,
    features: Vec<Vec<Factor>>,
    offset: Option<usize>,
    reference_levels: bool,
    centres: Vec<f64>,
}

#[derive(Deserialize)]
struct Factor {
    variable: usize,
    power: u8,
    skips_first: bool,
}

#[derive(Deserialize)]
struct Rules {
    na: Vec<(Option<String>, String)>,
    no_default_na: bool,
    case: Option<Case>,
    decimal: Option<Decimal>,
}

#[derive(Deserialize)]
#[serde(tag = "holds", rename_all = "lowercase")]
enum Variable {
    Numbers { name: String, fill: Option<f64> },
    Levels { name: String, levels: Vec<String>, imputed: bool },
    Sparse { name: String, first: usize, width: usize },
}

#[derive(Deserialize)]
struct Uncertainty {
    errors: StandardErrors,
    level: f64,
    covariance: Vec<f64>,
    profile: Option<Vec<[Option<f64>; 2]>>,
    likelihood: Likelihood,
}

#[derive(Deserialize)]
struct Fit {
    method: Method,
    penalty: Penalty,
    standardized: bool,
    balanced: bool,
    rows: usize,
    rows_dropped: usize,
    objective: f64,
    log_likelihood: f64,
    iterations: usize,
    history: Vec<Epoch>,
    best_epoch: Option<usize>,
    tuning: Option<Tuning>,
    notices: Vec<Notice>,
}

#[derive(Deserialize)]
struct Notice {
    /// Version 2 only added kinds.
    kind: v2::NoticeKind,
    names: Vec<String>,
    message: String,
}

// Version 2 shares the types from here to the migration. To change one, give that version a copy.

stored! { struct Roles for terms::Roles {
    "target" => target: String,
    "weights" => weights: Option<String>,
    "sampling" => sampling: bool,
    "trials" => trials: Option<String>,
    "cluster" => cluster: Option<String>,
} without group }
stored! { struct Likelihood for model::Likelihood {
    "null" => null: f64,
    "saturated" => saturated: f64,
    "count" => count: f64,
} }
stored! { struct Epoch for train::Epoch {
    "training_cost" => training_cost: f64,
    "validation_cost" => validation_cost: Option<f64>,
} }
stored! { struct Tuning for model::Tuning {
    "folds" => folds: usize,
    "c" => c: Vec<f64>,
    "log_loss" => log_loss: Vec<f64>,
    "std_error" => std_error: Vec<f64>,
    "best_c" => best_c: f64,
    "one_std_error_c" => one_std_error_c: f64,
} }
stored! { enum Case for table::Case { "fold" => Fold, "keep" => Keep, } }
stored! { enum Decimal for table::Decimal { "point" => Point, "comma" => Comma, } }
stored! { enum Link for domain::Link { "logit" => Logit, "probit" => Probit, "cloglog" => Cloglog, } }
stored! { enum Method for model::Method { "network" => Network, "lda" => Lda, } }
stored! { enum Strength for domain::Strength { "default" => Default, "auto" => Auto, "c" => C(c: f64), } }
stored! { enum Penalty for domain::Penalty {
    "none" => None, "firth" => Firth, "elastic_net" => ElasticNet { "c" => c: Strength, "l1_ratio" => l1_ratio: f64 },
} }
stored! { enum Activation for domain::Activation {
    "sigmoid" => Sigmoid, "softmax" => Softmax, "tanh" => Tanh, "relu" => Relu, "identity" => Identity,
    "silu" => Silu,
} }
stored! { enum StandardErrors for model::StandardErrors {
    "model" => Model, "robust" => Robust, "clustered" => Clustered(clusters: usize), "normal" => Normal,
} }

impl Model {
    /// `None` unless the parts agree with each other.
    pub fn restore(self) -> Option<model::Model> {
        let mut model = self.migrate().restore()?;
        model.encoder.encoding.scales = scales_from_weights(&model);
        model.encoder.encoding.means = known_means(&model).map(terms::Means::of_terms);
        Some(model)
    }

    fn migrate(self) -> v2::Model<'static> {
        v2::Model {
            fit: self.fit.migrate(self.hidden.is_empty()),
            roles: self.roles,
            classes: self.classes,
            reference_class: 0,
            threshold: self.threshold,
            costs: None,
            encoding: self.encoding.migrate(),
            hidden: self.hidden,
            link: self.link,
            steps: v2::StepUnits { wide: Vec::new(), narrow: Vec::new() },
            members: 1,
            parameters: self.parameters.into(),
            aliased: self.aliased,
            uncertainty: self.uncertainty.map(Uncertainty::migrate),
        }
    }
}

/// Version 1 has no scales. These give each dense term standardised weights of length 1, which are fit to train on.
fn scales_from_weights(model: &model::Model) -> Vec<f64> {
    let units = model.shape.layers[0].units;
    let scale = |term: usize| {
        let length = model.estimate.parameters[term * units..][..units].iter().copied().fold(0.0, f64::hypot);
        if length.is_normal() { length } else { 1.0 }
    };
    model.encoder.encoding.dense_terms().map(scale).collect()
}

/// Version 1 has a term's mean only as its centre behind hidden layers, or as the fill of a plain numeric column.
fn known_means(model: &model::Model) -> Option<Vec<f64>> {
    let encoding = &model.encoder.encoding;
    if !encoding.margins().is_empty() {
        return None;
    }
    if !model.hidden().is_empty() && encoding.centres.len() == encoding.width() {
        return Some(encoding.centres.clone());
    }
    let fill = |feature: &terms::Feature| match encoding.variables[feature.plain()?].holds {
        terms::VariableKind::Numbers { fill } => fill,
        _ => None,
    };
    encoding.features.iter().map(fill).collect()
}

impl Encoding {
    fn migrate(self) -> v2::Encoding {
        let Rules { mut na, no_default_na, case, decimal } = self.rules;
        // Names the markers that the model took for granted, so that it gains none of the later ones.
        if !no_default_na {
            na.extend(MARKERS.map(|marker| (None, marker.to_owned())));
        }
        v2::Encoding {
            rules: v2::Rules { na, no_default_na: true, case, decimal, delimiter: None, numbered: Vec::new() },
            variables: self.variables.into_iter().map(Variable::migrate).collect(),
            features: self
                .features
                .into_iter()
                .map(|factors| factors.into_iter().map(Factor::migrate).collect())
                .collect(),
            bases: Vec::new(),
            landmarks: Vec::new(),
            offset: self.offset,
            reference_levels: self.reference_levels,
            // Until the weights are known to fit the terms.
            scales: vec![1.0; self.centres.len()],
            centres: self.centres,
            matrix_width: None,
            keeps_missing: false,
            means: None,
        }
    }
}

impl Factor {
    fn migrate(self) -> v2::Factor {
        let Self { variable, power, skips_first } = self;
        v2::Factor { variable, basis: None, power, skips_first, indicates_missing: false }
    }
}

impl Variable {
    fn migrate(self) -> v2::Variable {
        let (name, holds) = match self {
            Self::Numbers { name, fill } => (name, v2::VariableKind::Numbers { fill }),
            Self::Levels { name, levels, imputed } => (name, v2::VariableKind::Levels { levels, imputed }),
            Self::Sparse { name, first, width } => (name, v2::VariableKind::Sparse { first, width, indices: None }),
        };
        v2::Variable { name, holds, range: None }
    }
}

impl Uncertainty {
    fn migrate(self) -> v2::Uncertainty<'static> {
        let Self { errors, level, covariance, profile, likelihood } = self;
        let covariance = v2::Covariance { triangle: covariance.into(), substitutions: Vec::new() };
        v2::Uncertainty { errors, level, covariance, profile, likelihood }
    }
}

impl Fit {
    fn migrate(self, is_exact: bool) -> v2::Fit {
        let notice =
            |Notice { kind, names, message }| v2::Notice { kind, names, message: vec![v2::Part::Text(message)] };
        v2::Fit {
            method: self.method,
            penalty: self.penalty,
            standardized: self.standardized,
            balanced: self.balanced,
            rows: self.rows,
            rows_dropped: self.rows_dropped,
            objective: self.objective,
            log_likelihood: self.log_likelihood,
            converged: is_exact.then_some(true),
            iterations: self.iterations,
            history: self.history,
            best_epoch: self.best_epoch,
            tuning: self.tuning,
            notices: self.notices.into_iter().map(notice).collect(),
        }
    }
}
