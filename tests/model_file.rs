//! Saved models: format version 1 stays readable, and damaged files are errors.

mod support;

use std::fs;

use logitnet::{Classifier, Details, ErrorKind, Model, Penalty, Table};
use serde_json::{Value, json};
use support::{PENGUINS, assert_close, csv, probabilities};

const KINDS: [&str; 10] =
    ["logistic", "unpenalised", "firth", "lasso", "probit", "cloglog", "softmax", "lda", "network", "sparse"];

fn saved(kind: &str) -> Value {
    serde_json::from_slice(&fs::read(format!("tests/models/{kind}.json")).unwrap()).unwrap()
}

fn load(file: &Value) -> logitnet::Result<Model> {
    Model::from_bytes(file.to_string().as_bytes())
}

fn saved_again(model: &Model) -> Value {
    serde_json::from_slice(&model.to_bytes()).unwrap()
}

fn rows(kind: &str) -> Table {
    Table::read(if kind == "sparse" { "tests/models/rows.svm" } else { "tests/models/rows.csv" }).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// One row's probabilities from its centred terms, by the formulas of `docs/model-file.md`.
fn by_formula(model: &Value, mut inputs: Vec<f64>, offset: f64) -> Vec<f64> {
    let (parameters, classes) = (numbers(&model["parameters"]), model["classes"].as_array().unwrap().len());
    let hidden: Vec<(usize, String)> = serde_json::from_value(model["hidden"].clone()).unwrap();
    let mut rest = &parameters[..];
    for (units, activation) in hidden.into_iter().chain([(if classes == 2 { 1 } else { classes }, String::new())]) {
        inputs.push(1.0);
        let layer = rest.split_off(..inputs.len() * units).unwrap();
        let score = |unit: usize| inputs.iter().enumerate().map(|(at, x)| x * layer[at * units + unit]).sum::<f64>();
        let activate = |z: f64| match activation.as_str() {
            "sigmoid" => 1.0 / (1.0 + (-z).exp()),
            "tanh" => z.tanh(),
            "relu" => z.max(0.0),
            _ => z,
        };
        inputs = (0..units).map(score).map(activate).collect();
    }
    assert!(rest.is_empty());
    if classes > 2 {
        return inputs.iter().map(|z| z.exp() / inputs.iter().map(|z| z.exp()).sum::<f64>()).collect();
    }
    let z = inputs[0] + offset;
    let p = match model["link"].as_str().unwrap() {
        "probit" => 0.5 * libm::erfc(-z / 2_f64.sqrt()),
        "cloglog" => 1.0 - (-z.exp()).exp(),
        _ => 1.0 / (1.0 + (-z).exp()),
    };
    vec![1.0 - p, p]
}

#[test]
fn version_one_models_predict_what_their_numbers_say() {
    let table = rows("dense");
    let (xs, zs, gs) = (table.numbers("x").unwrap(), table.numbers("z").unwrap(), table.text("g").unwrap());
    for kind in KINDS.into_iter().filter(|&kind| kind != "sparse") {
        let file = saved(kind);
        let centres = numbers(&file["model"]["encoding"]["centres"]);
        let expected = (0..table.rows()).flat_map(|row| {
            let (x, z, [a, b, c]) = (xs[row], zs[row], ["a", "b", "c"].map(|level| f64::from(gs[row] == level)));
            let mut centres = centres.iter();
            let mut less = |value: f64| value - centres.next().unwrap();
            let terms = match kind {
                "unpenalised" => vec![less(x), b, c, less(x * x), less(z * a), less(z * b), less(z * c)],
                "firth" | "probit" => vec![less(x), b, c],
                "cloglog" => vec![less(x)],
                "lda" => vec![less(x), less(z)],
                _ => vec![less(x), less(z), a, b, c],
            };
            by_formula(&file["model"], terms, if kind == "cloglog" { z } else { 0.0 })
        });
        assert_close(&probabilities(&load(&file).unwrap(), &table), &expected.collect::<Vec<_>>(), 1e-12);
    }
    let file = saved("sparse");
    let expected = by_formula(&file["model"], vec![2.0, 0.0, 1.0], 0.0);
    assert_close(&probabilities(&load(&file).unwrap(), &rows("sparse"))[..2], &expected, 1e-12);
}

#[test]
fn version_one_models_keep_their_rules_and_uncertainty() {
    let model = Model::load("tests/models/logistic.json").unwrap();
    assert_eq!((model.target(), model.threshold()), ("y", 0.3));
    let at = |x: f64| model.predict_row(&[("x", x.into()), ("z", 0.into()), ("g", "a".into())]).unwrap().probabilities;
    assert_close(&at(999.0), &at(rows("dense").numbers("x").unwrap().iter().sum::<f64>() / 40.0), 1e-12);

    let file = saved("probit");
    let error = load(&file).unwrap().inference().unwrap().std_errors[0][1].unwrap();
    assert_close(&[error * error], &numbers(&file["model"]["uncertainty"]["covariance"])[2..3], 1e-12);
}

#[test]
fn version_one_models_keep_their_own_markers_even_when_saved_again() {
    let mut file = saved("softmax");
    file["model"]["encoding"]["variables"][2]["levels"] = json!(["#N/A", "b", "c"]);
    let (model, original) = (load(&file).unwrap(), load(&saved("softmax")).unwrap());
    let again = saved_again(&model);
    assert_eq!(again["version"], 2);
    for model in [model, load(&again).unwrap()] {
        assert_eq!(probabilities(&model, &csv("x,z,g\n1,2,#N/A\n")), probabilities(&original, &csv("x,z,g\n1,2,a\n")));
        assert_eq!(model.predict(&csv("x,z,g\nn/a,2,b\n")).unwrap().label(0), None);
        assert_eq!(model.predict(&csv("x,z,g\n.,2,b\n")).unwrap_err().value(), Some("."));
    }
}

#[test]
fn version_one_models_lose_nothing_on_the_way_to_version_two() {
    for kind in KINDS {
        let model = load(&saved(kind)).unwrap();
        let again = saved_again(&model);
        assert_eq!(probabilities(&load(&again).unwrap(), &rows(kind)), probabilities(&model, &rows(kind)));

        let (old, new) = (&saved(kind)["model"], &again["model"]);
        for key in ["roles", "classes", "threshold", "hidden", "link", "parameters", "aliased"] {
            assert_eq!(new[key], old[key], "{kind}: {key}");
        }
        for (key, value) in old["fit"].as_object().unwrap().iter().filter(|(key, _)| *key != "notices") {
            assert_eq!(new["fit"][key], *value, "{kind}: {key}");
        }
        for key in ["errors", "level", "profile", "likelihood"] {
            assert_eq!(new["uncertainty"][key], old["uncertainty"][key], "{kind}: {key}");
        }
        assert_eq!(new["uncertainty"]["covariance"]["triangle"], old["uncertainty"]["covariance"]);
        assert_eq!(json!(model.fit().notices), old["fit"]["notices"]);
        assert_eq!(model.fit().converged, (kind != "network").then_some(true));
    }
}

#[test]
fn version_one_scales_are_the_lengths_of_the_weights() {
    let mut file = saved("softmax");
    let parameters = file["model"]["parameters"].as_array_mut().unwrap();
    parameters.splice(..6, [2.0, -3.0, 6.0, 0.0, 0.0, 0.0].map(Value::from));
    assert_close(&numbers(&saved_again(&load(&file).unwrap())["model"]["encoding"]["scales"]), &[7.0, 1.0], 1e-15);
}

/// A model file with every key of version 2, written from `docs/model-file.md`.
fn version_two() -> Value {
    let plain = |variable: usize| json!([{ "variable": variable, "power": 1, "skips_first": variable == 1, "indicates_missing": false }]);
    let encoding = json!({
        "rules": {
            "na": [["x", "999"]], "no_default_na": false, "case": "fold", "decimal": "comma", "delimiter": ";",
            "numbered": ["y"],
        },
        "variables": [
            { "name": "x", "holds": { "numbers": { "fill": 1.5 } }, "range": [0.5, 4.0] },
            { "name": "g", "holds": { "levels": { "names": ["a"], "imputed": false } } },
            { "name": "(sparse)", "holds": { "sparse": { "first": 1, "width": 0, "indices": [] } } },
        ],
        "features": [plain(0), plain(1), plain(2)],
        "offset": null, "reference_levels": true, "centres": [1.0], "scales": [0.5], "matrix_width": null,
        "keeps_missing": true, "means": { "terms": [1.5], "margins": [] },
    });
    let uncertainty = json!({
        "errors": { "clustered": 5 }, "level": 0.9,
        "covariance": { "triangle": [1.0, 0.0, 4.0], "substitutions": [{ "index": 1, "less": [[0, 0.5]] }] },
        "profile": [[-1.0, 1.0], [0.5, null]],
        "likelihood": { "null": -6.0, "saturated": 0.0, "count": 10.0 },
    });
    let message = json!([{ "text": "use " }, { "setting": { "na_in": ["x", "-1"] } }, { "text": " here" }]);
    let fit = json!({
        "method": "network", "penalty": { "elastic_net": { "c": { "c": 2.0 }, "l1_ratio": 0.5 } },
        "standardized": true, "balanced": false, "rows": 10, "rows_dropped": 1, "objective": 5.5, "log_likelihood": -5.0,
        "converged": true, "iterations": 3, "history": [{ "training_cost": 0.5, "validation_cost": 0.6 }], "best_epoch": 1,
        "tuning": { "folds": 2, "c": [2.0], "log_loss": [0.6], "std_error": [0.1], "best_c": 2.0, "one_std_error_c": 2.0 },
        "notices": [{ "kind": "wild_value", "names": ["x"], "message": message }],
    });
    let model = json!({
        "roles": { "target": "y", "weights": "w", "sampling": true, "trials": "n", "cluster": "clinic" },
        "classes": ["0", "1"], "reference_class": 0, "threshold": 0.4, "costs": [2.0, 3.0], "encoding": encoding,
        "hidden": [], "steps": { "wide": [], "narrow": [] }, "members": 1,
        "link": "logit", "parameters": [2.0, 3.0], "aliased": [], "uncertainty": uncertainty, "fit": fit,
    });
    json!({ "format": "logitnet", "version": 2, "model": model })
}

#[test]
fn version_two_is_read_and_written_with_exactly_its_documented_keys() {
    let model = load(&version_two()).unwrap();
    assert_eq!(saved_again(&model), version_two());
    assert_eq!(model.coefficients().unwrap(), [[Some(3.0 - 2.0 * 1.0), Some(2.0)]]);
}

#[test]
fn a_saved_notice_can_be_worded_by_whoever_loads_it() {
    let model = load(&version_two()).unwrap();
    let notice = &model.fit().notices[0];
    assert_eq!(notice.message, r#"use .na_in("x", "-1") here"#);
    assert_eq!(notice.reworded(|_| "this".into()).message, "use this here");
    let expected = json!([{ "kind": "wild_value", "names": ["x"], "message": notice.message }]);
    assert_eq!(model.to_json(&Details::default())["notices"], expected);
}

#[test]
fn a_column_that_split_or_clustered_the_training_rows_plays_no_part_in_evaluation() {
    let mut file = saved("softmax");
    file["model"]["roles"]["cluster"] = json!("clinic");
    let blank = csv("x,z,g,k,clinic\n1,2,a,CLASS,\n".replace("CLASS", &load(&file).unwrap().classes()[0]).as_str());
    assert_eq!(load(&file).unwrap().evaluate(&blank).unwrap().rows_dropped, 0);

    let grouped = Classifier::new().features(["x"]).penalty(Penalty::l2(logitnet::Strength::Auto)).group("g").folds(2);
    let file: Value = serde_json::from_slice(&grouped.fit(&rows("dense"), "y").unwrap().to_bytes()).unwrap();
    assert_eq!(file["model"]["roles"]["cluster"], Value::Null);
}

#[test]
fn a_reloaded_model_predicts_the_same_bits() {
    fn is_shareable(_: &(impl Send + Sync)) {}
    let (table, folder) = (Table::read(PENGUINS).unwrap(), tempfile::tempdir().unwrap());
    let base = Classifier::new().missing(logitnet::Missing::Impute);
    let exact = base.clone().features(["body_mass_g"]).penalty(Penalty::None);
    for classifier in [base.clone(), exact, base.hidden([4]).epochs(3).learning_rate(0.01)] {
        let (model, path) = (classifier.fit(&table, "species").unwrap(), folder.path().join("model.json"));
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        is_shareable(&loaded);
        assert_eq!(probabilities(&loaded, &table), probabilities(&model, &table));
        assert_eq!(loaded.to_bytes(), model.to_bytes());
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_file_that_an_editor_saved_again_still_loads() {
    let text = format!("\u{feff}{:#}", saved("softmax")).replace('\n', "\r\n");
    assert_eq!(Model::from_bytes(text.as_bytes()).unwrap().to_bytes(), load(&saved("softmax")).unwrap().to_bytes());
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let text = saved("unpenalised").to_string();
    for end in 0..text.len() {
        assert_eq!(Model::from_bytes(&text.as_bytes()[..end]).unwrap_err().kind(), ErrorKind::ModelFile);
    }
}

#[test]
fn a_newer_version_asks_for_an_upgrade() {
    let error = load(&json!({ "format": "logitnet", "version": 3, "graph": [] })).unwrap_err();
    assert!(error.message().contains("version 3") && error.help().contains("upgrade"), "{error}");
}

#[test]
fn other_files_are_refused() {
    assert_eq!(Model::load(PENGUINS).unwrap_err().kind(), ErrorKind::ModelFile);
    assert_eq!(Model::load("tests/models/absent.json").unwrap_err().kind(), ErrorKind::Io);
    let summary = load(&saved("lda")).unwrap().to_json(&Details::default()).to_string();
    for text in [summary, "[".repeat(100_000), format!("{{\"model\":{}", "[".repeat(100_000))] {
        assert_eq!(Model::from_bytes(text.as_bytes()).unwrap_err().kind(), ErrorKind::ModelFile);
    }
}

#[test]
fn parts_that_disagree_are_refused() {
    for (kind, place, value) in [
        ("logistic", "/parameters", json!([1.0])),
        ("logistic", "/classes", json!(["a", "a"])),
        ("logistic", "/threshold", json!(1.5)),
        ("logistic", "/encoding/centres", json!([])),
        ("logistic", "/encoding/features/0/0/variable", json!(9)),
        ("probit", "/uncertainty/covariance", json!([1.0])),
        ("softmax", "/link", json!("probit")),
        ("network", "/hidden/0/0", json!(u64::MAX)),
        ("sparse", "/encoding/variables/0/width", json!(1_u64 << 60)),
    ] {
        let mut file = saved(kind);
        *file["model"].pointer_mut(place).unwrap() = value;
        assert_eq!(load(&file).err().map(|error| error.kind()), Some(ErrorKind::ModelFile), "{place}");
    }
}

/// The JSON pointer of every value, though of only the first few in a list.
fn places(value: &Value, at: String) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().take(3).enumerate().map(|(at, value)| (at.to_string(), value)).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(|(key, value)| places(value, format!("{at}/{key}"))).chain([at.clone()]).collect()
}

#[test]
fn no_single_edit_makes_a_model_that_panics() {
    let edits = json!([null, 0, 1, 2, -1, 255, u64::MAX, 1e308, -1e308, 1e-320, true, false, "", [], [0], [[]]]);
    let in_both_versions = |kind| [(kind, saved(kind)), (kind, saved_again(&load(&saved(kind)).unwrap()))];
    let with_means = Classifier::new().features(["x:g", "z"]).fit(&rows("dense"), "y").unwrap();
    for (kind, file) in KINDS.into_iter().flat_map(in_both_versions).chain([("means", saved_again(&with_means))]) {
        let table = rows(kind);
        for place in places(&file, String::new()) {
            for edit in edits.as_array().unwrap() {
                let mut edited = file.clone();
                *edited.pointer_mut(&place).unwrap() = edit.clone();
                let Ok(model) = load(&edited) else { continue };
                let used = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    let _ = (model.summary().to_string(), model.to_json(&Details::default()), model.covariance());
                    let _ = (model.predict(&table), model.predict_intervals(&table), model.variance_inflation());
                    let _ = model.predict_row(&[("x", 1.into()), ("z", 1.into()), ("g", "b".into())]);
                    let _ = (model.reasons(&table, 2), model.notes(&table));
                    let _ = model.evaluate(&table).map(|evaluation| evaluation.to_string());
                }));
                assert!(used.is_ok(), "{kind}: {place} = {edit}");
            }
        }
    }
}
