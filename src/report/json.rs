//! Results as JSON. `docs/command-line.md` lists the keys.

use serde::Serialize;
use serde_json::{Number, Value};

use super::{Details, Wording};
use crate::compare::{Formula, Score, Verdict};
use crate::domain::{Activation, Link, Penalty};
use crate::inference::{ChiSquared, ContrastEstimate, OddsRatio, TermTables};
use crate::message::Notice;
use crate::message::text::acts_in_terminal;
use crate::metrics::{CalibrationBin, ClassMetrics, Evaluation, ThresholdMetrics};
use crate::model::{ByTerm, Method, Model, Tuning};
use crate::train::Epoch;

/// A little below 2⁵³, up to which an `f64` holds every whole number.
const MOST_EXACT: f64 = 9e15;

/// JSON as one line of text that is safe to print: characters that a terminal would act on are escaped.
pub fn json_text(value: &Value) -> String {
    let text = value.to_string();
    if !text.contains(acts_in_terminal) {
        return text;
    }
    text.chars().map(|c| if acts_in_terminal(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}

fn to_value(object: impl Serialize) -> Value {
    serde_json::to_value(object).expect("results are plain data")
}

#[derive(Serialize)]
struct ModelJson<'a> {
    target: &'a str,
    rows: usize,
    rows_dropped: usize,
    classes: &'a [String],
    positive: Option<&'a String>,
    threshold: Option<f64>,
    costs: Option<[f64; 2]>,
    model: Method,
    link: Link,
    hidden: Vec<usize>,
    activation: Vec<Activation>,
    members: usize,
    steps: usize,
    parameters: usize,
    penalty: &'a str,
    c: Option<f64>,
    l1_ratio: Option<f64>,
    tuning: &'a Option<Tuning>,
    terms: Vec<String>,
    coefficients: &'a Option<ByTerm>,
    odds_ratios: Option<ByTerm>,
    objective: f64,
    log_likelihood: f64,
    converged: Option<bool>,
    iterations: usize,
    best_epoch: Option<usize>,
    history: &'a [Epoch],
    notices: Vec<Notice>,
    #[serde(flatten)]
    inference: Option<InferenceJson<'a>>,
    #[serde(flatten)]
    details: &'a Details,
    contrasts: Vec<&'a ContrastEstimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<&'a Vec<Vec<f64>>>,
}

#[derive(Serialize)]
struct InferenceJson<'a> {
    std_errors: &'a ByTerm,
    z: &'a ByTerm,
    p_values: &'a ByTerm,
    level: f64,
    conf_low: &'a ByTerm,
    conf_high: &'a ByTerm,
    odds_ratio_low: Option<ByTerm>,
    odds_ratio_high: Option<ByTerm>,
    deviance: f64,
    null_deviance: f64,
    aic: Option<f64>,
    bic: Option<f64>,
    mcfadden_r2: f64,
    nagelkerke_r2: f64,
    model_test: Option<ChiSquared>,
}

pub(super) fn model(model: &Model, tables: &TermTables, details: &Details, word: Wording) -> Value {
    let of_ratios = |part: fn(OddsRatio) -> Option<f64>| {
        let rows = tables.odds_ratios.as_ref()?.iter();
        Some(rows.map(|row| row.iter().map(|odds| odds.and_then(part)).collect()).collect())
    };
    let inference = tables.inference.as_ref().map(|inference| InferenceJson {
        std_errors: &inference.std_errors,
        z: &inference.z,
        p_values: &inference.p_values,
        level: inference.level,
        conf_low: &inference.conf_low,
        conf_high: &inference.conf_high,
        odds_ratio_low: of_ratios(|odds| Some(odds.interval?[0])),
        odds_ratio_high: of_ratios(|odds| Some(odds.interval?[1])),
        deviance: inference.deviance,
        null_deviance: inference.null_deviance,
        aic: inference.aic,
        bic: inference.bic,
        mcfadden_r2: inference.mcfadden_r2,
        nagelkerke_r2: inference.nagelkerke_r2,
        model_test: inference.model_test,
    });
    let is_new = |new: &&ContrastEstimate| {
        let key = (&new.column, &new.value, &new.against, &new.at, &new.class);
        details.contrasts.iter().all(|old| (&old.column, &old.value, &old.against, &old.at, &old.class) != key)
    };
    let fit = model.fit();
    let penalty = match fit.penalty {
        Penalty::None => "none",
        Penalty::Firth => "firth",
        Penalty::ElasticNet { l1_ratio: 0.0, .. } => "l2",
        Penalty::ElasticNet { l1_ratio: 1.0, .. } => "l1",
        Penalty::ElasticNet { .. } => "elastic-net",
    };
    let is_binary = model.classes().len() == 2;
    let (hidden, activation) = model.hidden().iter().copied().unzip();
    to_value(ModelJson {
        target: model.target(),
        rows: fit.rows,
        rows_dropped: fit.rows_dropped,
        classes: model.classes(),
        positive: is_binary.then(|| &model.classes()[1]),
        threshold: is_binary.then(|| model.threshold()),
        costs: model.costs(),
        model: fit.method,
        link: model.link(),
        hidden,
        activation,
        members: model.members(),
        steps: model.steps(),
        parameters: model.parameters(),
        penalty,
        c: fit.penalty.c(),
        l1_ratio: fit.penalty.l1_ratio(),
        tuning: &fit.tuning,
        terms: model.terms(),
        coefficients: &tables.coefficients,
        odds_ratios: of_ratios(|odds| Some(odds.ratio)),
        objective: fit.objective,
        log_likelihood: fit.log_likelihood,
        converged: fit.converged,
        iterations: fit.iterations,
        best_epoch: fit.best_epoch,
        history: &fit.history,
        notices: fit.notices.iter().map(|notice| notice.reworded(word)).collect(),
        inference,
        details,
        contrasts: details.contrasts.iter().chain(tables.contrasts.iter().filter(is_new)).collect(),
        covariance: details.covariance.as_ref().map(|(_, matrix)| matrix),
    })
}

#[derive(Serialize)]
struct EvaluationJson<'a> {
    rows: usize,
    rows_dropped: usize,
    classes: &'a [String],
    confusion: Vec<Vec<Option<Number>>>,
    accuracy: f64,
    log_loss: f64,
    roc_auc_low: Option<f64>,
    roc_auc_high: Option<f64>,
    calibration_slope: Option<f64>,
    calibration_intercept: Option<f64>,
    mean_predicted: Option<f64>,
    mean_observed: Option<f64>,
    costs: Option<[f64; 2]>,
    thresholds: Option<&'a [ThresholdMetrics]>,
    by_class: &'a [ClassMetrics],
    #[serde(flatten)]
    binary: Option<BinaryJson<'a>>,
}

#[derive(Serialize)]
struct BinaryJson<'a> {
    true_positives: Option<Number>,
    false_positives: Option<Number>,
    true_negatives: Option<Number>,
    false_negatives: Option<Number>,
    precision: Option<f64>,
    recall: Option<f64>,
    specificity: Option<f64>,
    f1: Option<f64>,
    mcc: Option<f64>,
    roc_auc: Option<f64>,
    average_precision: Option<f64>,
    brier: f64,
    threshold: f64,
    calibration: &'a [CalibrationBin],
}

/// A sum of weights, as a whole number where it is one.
fn count(value: f64) -> Option<Number> {
    if value.fract() == 0.0 && value < MOST_EXACT { Some((value as u64).into()) } else { Number::from_f64(value) }
}

impl Evaluation {
    /// The metrics and the confusion matrix as JSON.
    pub fn to_json(&self) -> Value {
        let metrics = self.binary.as_ref();
        let binary = metrics.map(|binary| BinaryJson {
            true_positives: count(self.confusion[1][1]),
            false_positives: count(self.confusion[0][1]),
            true_negatives: count(self.confusion[0][0]),
            false_negatives: count(self.confusion[1][0]),
            precision: binary.precision,
            recall: binary.recall,
            specificity: binary.specificity,
            f1: binary.f1,
            mcc: binary.mcc,
            roc_auc: binary.roc_auc,
            average_precision: binary.average_precision,
            brier: binary.brier,
            threshold: binary.threshold,
            calibration: &binary.calibration,
        });
        to_value(EvaluationJson {
            rows: self.rows,
            rows_dropped: self.rows_dropped,
            classes: &self.classes,
            confusion: self.confusion.iter().map(|row| row.iter().copied().map(count).collect()).collect(),
            accuracy: self.accuracy,
            log_loss: self.log_loss,
            roc_auc_low: metrics.and_then(|binary| Some(binary.roc_auc_interval?[0])),
            roc_auc_high: metrics.and_then(|binary| Some(binary.roc_auc_interval?[1])),
            calibration_slope: metrics.and_then(|binary| binary.calibration_slope),
            calibration_intercept: metrics.and_then(|binary| binary.calibration_intercept),
            mean_predicted: metrics.map(|binary| binary.mean_predicted),
            mean_observed: metrics.map(|binary| binary.mean_observed),
            costs: metrics.and_then(|binary| binary.costs),
            thresholds: metrics.map(|binary| &binary.thresholds[..]),
            by_class: &self.by_class,
            binary,
        })
    }
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    models: Vec<ScoreJson<'a>>,
    recommended: String,
    verdict: String,
    close: bool,
    finding: String,
    found_terms: Vec<FoundTermJson>,
    features: Option<String>,
    c: Option<f64>,
    failed: Vec<FailureJson>,
    folds: Option<usize>,
    rounds: usize,
    rows: usize,
    rows_dropped: usize,
    classes: &'a [String],
    notices: Vec<Notice>,
}

#[derive(Serialize)]
struct ScoreJson<'a> {
    name: String,
    hidden: &'a [usize],
    parameters: usize,
    log_loss: f64,
    accuracy: f64,
    roc_auc: Option<f64>,
    average_precision: Option<f64>,
    behind_best: f64,
    behind_best_std_error: f64,
    seconds: f64,
}

#[derive(Serialize)]
struct FoundTermJson {
    term: String,
    gain: f64,
}

#[derive(Serialize)]
struct FailureJson {
    name: String,
    error: String,
}

fn score(score: &Score) -> ScoreJson<'_> {
    ScoreJson {
        name: score.candidate.to_string(),
        hidden: &score.hidden,
        parameters: score.parameters,
        log_loss: score.log_loss,
        accuracy: score.accuracy,
        roc_auc: score.roc_auc,
        average_precision: score.average_precision,
        behind_best: score.behind_best,
        behind_best_std_error: score.behind_best_std_error,
        seconds: score.seconds,
    }
}

pub(super) fn verdict(verdict: &Verdict, word: Wording) -> Value {
    let failed = verdict.failures.iter().map(|(candidate, error)| FailureJson {
        name: candidate.to_string(),
        error: error.clone().reworded(word).message().to_owned(),
    });
    let formula = verdict.formula.as_ref();
    let found = formula.into_iter().flat_map(|formula| &formula.found);
    to_value(VerdictJson {
        models: verdict.scores.iter().map(score).collect(),
        recommended: verdict.recommended().candidate.to_string(),
        verdict: verdict.recommended().rung.to_string(),
        close: verdict.is_close(),
        finding: verdict.finding(),
        found_terms: found.map(|found| FoundTermJson { term: found.term.to_string(), gain: found.gain }).collect(),
        features: formula.map(Formula::feature_list),
        c: formula.and_then(|formula| formula.penalty.c()),
        rounds: verdict.rounds,
        failed: failed.collect(),
        folds: verdict.folds,
        rows: verdict.rows,
        rows_dropped: verdict.rows_dropped,
        classes: verdict.dataset.classes.names(),
        notices: verdict.notices.iter().map(|notice| notice.reworded(word)).collect(),
    })
}
