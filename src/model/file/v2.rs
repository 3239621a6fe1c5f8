//! Version 2, which is written today. `docs/model-file.md` describes it.
//!
//! A field that is added with `#[serde(default)]` leaves the files without it readable.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::stored::{Stores, stored};
use super::v1::{Activation, Case, Decimal, Epoch, Likelihood, Link, Method, Penalty, Roles, StandardErrors, Tuning};
use crate::{domain, message, model, solve, table, terms};

#[derive(Serialize, Deserialize)]
pub(super) struct Model<'a> {
    pub roles: Roles,
    pub classes: Vec<String>,
    pub reference_class: usize,
    pub threshold: f64,
    pub costs: Option<[f64; 2]>,
    pub encoding: Encoding,
    pub hidden: Vec<(usize, Activation)>,
    pub link: Link,
    pub steps: StepUnits,
    pub members: usize,
    pub parameters: Cow<'a, [f64]>,
    pub aliased: Vec<usize>,
    pub uncertainty: Option<Uncertainty<'a>>,
    pub fit: Fit,
}

impl<'a> Model<'a> {
    pub fn store(model: &'a model::Model) -> Self {
        Self {
            roles: Stores::store(&model.encoder.roles),
            classes: Stores::store(&model.encoder.classes),
            reference_class: model.encoder.reference_class,
            threshold: model.threshold(),
            costs: model.costs(),
            encoding: Stores::store(&model.encoder.encoding),
            hidden: model.hidden().iter().map(Stores::store).collect(),
            link: Stores::store(&model.link()),
            steps: Stores::store(&model.estimate.steps),
            members: model.members(),
            parameters: Stores::store(&model.estimate.parameters),
            aliased: Stores::store(&model.estimate.aliased),
            uncertainty: Stores::store(&model.estimate.uncertainty),
            fit: Stores::store(&model.estimate.fit),
        }
    }

    /// `None` unless the parts agree with each other.
    pub fn restore(self) -> Option<model::Model> {
        // A threshold that was edited outranks the costs that once set it.
        let costs = self.costs.map(domain::Decision::Costs).filter(|costs| costs.threshold() == self.threshold);
        let encoder = terms::Encoder {
            encoding: self.encoding.restore(),
            roles: self.roles.restore(),
            classes: self.classes.restore(),
            reference_class: self.reference_class,
            decision: costs.unwrap_or(domain::Decision::Threshold(self.threshold)),
        };
        let estimate = model::Estimate {
            parameters: self.parameters.restore(),
            hidden: self.hidden.restore(),
            steps: self.steps.restore(),
            aliased: self.aliased,
            uncertainty: self.uncertainty.restore(),
            fit: self.fit.restore(),
        };
        model::Model::new(encoder, self.link.restore(), estimate).filter(|model| model.members() == self.members)
    }
}

stored! { struct StepUnits for domain::StepUnits { "wide" => wide: Vec<Step>, "narrow" => narrow: Vec<Step>, } }
stored! { struct Step for domain::Step {
    "input" => input: usize, "middle" => middle: f64, "slope" => slope: f64, "height" => height: f64, "mean" => mean: f64,
} }

stored! { struct Encoding for terms::Encoding {
    "rules" => rules: Rules,
    "variables" => variables: Vec<Variable>,
    "features" => features: Vec<Vec<Factor>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] "bases" => bases: Vec<(usize, Basis)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] "landmarks" => landmarks: Vec<(usize, Landmarks)>,
    "offset" => offset: Option<usize>,
    "reference_levels" => reference_levels: bool,
    "centres" => centres: Vec<f64>,
    "scales" => scales: Vec<f64>,
    "matrix_width" => matrix_width: Option<usize>,
    "keeps_missing" => keeps_missing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")] "means" => means: Option<Means>,
} }
stored! { struct Means for terms::Means { "terms" => terms: Vec<f64>, "margins" => margins: Vec<f64>, } }
stored! { struct Factor for terms::Factor {
    "variable" => variable: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")] "basis" => basis: Option<usize>,
    "power" => power: u8,
    "skips_first" => skips_first: bool,
    #[serde(default)] "indicates_missing" => indicates_missing: bool,
} }
stored! { enum Basis for terms::Basis {
    "log" => Log,
    "log1p" => Log1p,
    "spline" => Spline { "df" => df: usize, "curves" => spline: Spline },
    "steps" => Steps { "most" => most: usize, "units" => units: Vec<Step> },
} }
stored! { struct Spline for terms::Spline { "knots" => knots: Vec<f64>, "pieces" => pieces: Vec<Vec<[f64; 4]>>, } }
stored! { enum Landmarks for terms::Landmarks {
    "numbers" => Numbers { "low" => low: f64, "median" => median: f64, "high" => high: f64, "are_all" => are_all: bool },
    "levels" => Levels { "commonest" => commonest: usize },
} }
stored! { struct Rules for table::Rules {
    "na" => na: Vec<(Option<String>, String)>,
    "no_default_na" => no_default_na: bool,
    "case" => case: Option<Case>,
    "decimal" => decimal: Option<Decimal>,
    "delimiter" => delimiter: Option<char>,
    "numbered" => numbered: Vec<String>,
} }
stored! { struct Variable for terms::Variable {
    "name" => name: String,
    "holds" => holds: VariableKind,
    #[serde(default, skip_serializing_if = "Option::is_none")] "range" => range: Option<[f64; 2]>,
} }
stored! { enum VariableKind for terms::VariableKind {
    "numbers" => Numbers { "fill" => fill: Option<f64> },
    "levels" => Levels { "names" => levels: Vec<String>, "imputed" => imputed: bool },
    "sparse" => Sparse { "first" => first: usize, "width" => width: usize, "indices" => indices: Option<Arc<[u32]>> },
} }

impl Stores<'_, table::Levels> for Vec<String> {
    fn store(levels: &table::Levels) -> Self {
        levels.names().to_vec()
    }

    fn restore(self) -> table::Levels {
        self.into()
    }
}

impl Stores<'_, terms::Feature> for Vec<Factor> {
    fn store(feature: &terms::Feature) -> Self {
        feature.0.iter().map(Factor::store).collect()
    }

    fn restore(self) -> terms::Feature {
        terms::Feature(self.into_iter().map(Factor::restore).collect())
    }
}

stored! { struct Uncertainty<'a> for model::Uncertainty {
    "errors" => errors: StandardErrors,
    "level" => level: f64,
    "covariance" => covariance: Covariance<'a>,
    "profile" => profile: Option<Vec<[Option<f64>; 2]>>,
    "likelihood" => likelihood: Likelihood,
} }
stored! { struct Covariance<'a> for model::Covariance {
    "triangle" => triangle: Cow<'a, [f64]>,
    "substitutions" => substitutions: Vec<Substitution>,
} }
stored! { struct Substitution for solve::basis::Substitution {
    "index" => index: usize,
    "less" => less: Vec<(usize, f64)>,
} }
stored! { struct Fit for model::Fit {
    "method" => method: Method,
    "penalty" => penalty: Penalty,
    "standardized" => standardized: bool,
    "balanced" => balanced: bool,
    "rows" => rows: usize,
    "rows_dropped" => rows_dropped: usize,
    "objective" => objective: f64,
    "log_likelihood" => log_likelihood: f64,
    "converged" => converged: Option<bool>,
    "iterations" => iterations: usize,
    "history" => history: Vec<Epoch>,
    "best_epoch" => best_epoch: Option<usize>,
    "tuning" => tuning: Option<Tuning>,
    "notices" => notices: Vec<Notice>,
} }

/// Its message keeps the settings as data, for whichever interface reads the file to word.
#[derive(Serialize, Deserialize)]
pub(super) struct Notice {
    pub kind: NoticeKind,
    pub names: Vec<String>,
    pub message: Vec<Part>,
}

impl Stores<'_, message::Notice> for Notice {
    fn store(notice: &message::Notice) -> Self {
        let sentence = notice.sentence();
        Self {
            kind: Stores::store(&notice.kind),
            names: notice.names.clone(),
            message: Stores::store(&sentence.parts()),
        }
    }

    fn restore(self) -> message::Notice {
        let sentence: message::Sentence = self.message.into_iter().map(Part::restore).collect();
        message::Notice::new(self.kind.restore(), self.names, sentence)
    }
}

stored! { enum NoticeKind for message::NoticeKind {
    "rows_dropped" => RowsDropped, "imputed" => Imputed, "not_features" => NotFeatures, "codes" => Codes,
    "open_ended" => OpenEnded, "wild_value" => WildValue, "header" => Header, "lone_class" => LoneClass,
    "aliased" => Aliased, "no_inference" => NoInference, "no_profile_limit" => NoProfileLimit, "device" => Device,
    "folds" => Folds, "no_validation" => NoValidation, "copies" => Copies, "leak" => Leak, "sample" => Sample,
    "unseen_ignored" => UnseenIgnored, "out_of_range" => OutOfRange,
} }
stored! { enum Part for message::Part { "text" => Text(text: String), "setting" => Setting(setting: Setting), } }
stored! { enum Format for domain::Format {
    "csv" => Csv, "svmlight" => Svmlight, "gz" => Gz, "parquet" => Parquet, "xlsx" => Xlsx,
} }
stored! { enum Setting for message::Setting {
    "features" => Features, "ignore" => Ignore(column: Option<String>),
    "categorical" => Categorical(column: Option<String>), "reference" => Reference, "positive" => Positive,
    "weights" => Weights, "sampling_weights" => SamplingWeights, "trials" => Trials, "offset" => Offset,
    "group" => Group, "time" => Time, "folds" => Folds, "models" => Models,

    "missing_drop" => MissingDrop, "missing_impute" => MissingImpute, "na" => Na(marker: String),
    "na_in" => NaIn(column: String, marker: String), "no_default_na" => NoDefaultNa, "case_fold" => CaseFold,
    "case_keep" => CaseKeep, "format" => Format(format: Format), "no_quotes" => NoQuotes, "delimiter" => Delimiter,
    "decimal_point" => DecimalPoint, "decimal_comma" => DecimalComma, "encoding" => Encoding(name: String),
    "no_header" => NoHeader, "columns" => Columns, "sheet" => Sheet,

    "model_network" => ModelNetwork, "model_lda" => ModelLda, "hidden" => Hidden, "activation" => Activation,
    "link" => Link, "link_logit" => LinkLogit, "penalty" => Penalty, "penalty_none" => PenaltyNone,
    "penalty_firth" => PenaltyFirth, "penalty_l2" => PenaltyL2, "c" => C, "c_auto" => CAuto, "l1_ratio" => L1Ratio,
    "no_standardize" => NoStandardize, "class_weight" => ClassWeight, "threshold" => Threshold, "costs" => Costs,

    "level" => Level, "robust" => Robust, "cluster" => Cluster, "interval_wald" => IntervalWald,
    "interval_profile" => IntervalProfile, "contrast" => Contrast, "at" => At,

    "epochs" => Epochs, "batch_size" => BatchSize, "learning_rate" => LearningRate, "validation" => Validation,
} }
