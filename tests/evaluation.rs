//! The numbers of an evaluation against R and their definitions, and decisions that change without a refit.

mod support;

use logitnet::{BinaryMetrics, Candidate, Classifier, Comparison, Evaluation, Model, Penalty, Table};
use proptest::prelude::*;
use serde_json::{Value, json};
use support::{PENGUINS, assert_close, cases, csv, probabilities};

/// `qnorm(0.975)`
const Z95: f64 = 1.959_963_984_540_054;
/// Each row's log-odds, class and weight.
const ROWS: [(f64, u32, f64); 12] = [
    (-2.5, 0, 3.0),
    (-1.5, 0, 1.0),
    (-1.5, 1, 2.0),
    (-1.0, 0, 1.0),
    (-0.5, 0, 4.0),
    (0.0, 1, 1.0),
    (0.0, 0, 2.0),
    (0.5, 0, 1.0),
    (1.0, 1, 1.0),
    (1.0, 0, 3.0),
    (2.0, 1, 2.0),
    (3.0, 1, 1.0),
];

/// A model whose log-odds are the column `z`: an offset, beside an intercept of 0.
fn identity(settings: Classifier) -> Model {
    settings.features(["x"]).offset("z").fit(&csv("x,z,w,y\n0,0,1,0\n0,0,1,1\n"), "y").unwrap()
}

fn table(rows: &[(f64, u32, f64)]) -> Table {
    csv(&rows.iter().fold("x,z,y,w\n".to_owned(), |text, (z, y, w)| text + &format!("0,{z},{y},{w}\n")))
}

fn weighted(rows: &[(f64, u32, f64)]) -> BinaryMetrics {
    identity(Classifier::new().weights("w")).evaluate(&table(rows)).unwrap().binary.unwrap()
}

fn of_logits(log_odds: &[f64], labels: &[u32]) -> Evaluation {
    Evaluation::from_logits(&log_odds.iter().flat_map(|&z| [0.0, z]).collect::<Vec<_>>(), labels).unwrap()
}

/// DeLong's limits from every pair of rows, each of which is one case. Any weights are sampling weights.
fn delong(rows: &[(f64, u32, f64)]) -> Option<[f64; 2]> {
    let of_class = |class: u32| {
        let rows = move || rows.iter().filter(move |row| row.1 == class);
        rows().map(|&(z, _, w)| (z, w / rows().map(|row| row.2).sum::<f64>())).collect::<Vec<_>>()
    };
    let (negatives, positives) = (of_class(0), of_class(1));
    let win = |high: f64, low: f64| if high == low { 0.5 } else { f64::from(high > low) };
    let wins = |z: f64| negatives.iter().map(|&(other, share)| share * win(z, other)).sum::<f64>();
    let losses = |z: f64| positives.iter().map(|&(other, share)| share * win(other, z)).sum::<f64>();
    let auc: f64 = positives.iter().map(|&(z, share)| share * wins(z)).sum();
    let variance_of_mean = |class: &[(f64, f64)], placement: &dyn Fn(f64) -> f64| {
        let squares: f64 = class.iter().map(|&(z, share)| (share * (placement(z) - auc)).powi(2)).sum();
        squares / (1.0 - class.iter().map(|(_, share)| share * share).sum::<f64>())
    };
    let margin = Z95 * (variance_of_mean(&positives, &wins) + variance_of_mean(&negatives, &losses)).sqrt();
    (negatives.len().min(positives.len()) > 1 && margin > 1e-9)
        .then(|| [(auc - margin).max(0.0), (auc + margin).min(1.0)])
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn tied_and_weighted_rows_meet_the_definitions(
        drawn in prop::collection::vec((-6..6, 0..2_u32, 1..4_usize), 1..40),
        scale in prop::sample::select(vec![0.01, 0.5, 3.0]),
    ) {
        let rows: Vec<_> = drawn.iter().map(|&(z, y, w)| (scale * f64::from(z), y, w as f64)).collect();
        let copies: Vec<_> = rows.iter().flat_map(|&(z, y, w)| vec![(z, y, 1.0); w as usize]).collect();
        let found = weighted(&rows);
        let limits = |interval: Option<[f64; 2]>| Vec::from_iter(interval).concat();
        assert_close(&limits(found.roc_auc_interval), &limits(delong(&copies)), 1e-10);

        let sampled = identity(Classifier::new().sampling_weights("w")).evaluate(&table(&rows)).unwrap();
        assert_close(&limits(sampled.binary.unwrap().roc_auc_interval), &limits(delong(&rows)), 1e-10);

        // The intercept's score equation: once it is added, as many positives are expected as were seen.
        let has_class = |class: u32| rows.iter().any(|row| row.1 == class);
        prop_assert_eq!(found.calibration_intercept.is_some(), has_class(0) && has_class(1));
        if let Some(intercept) = found.calibration_intercept {
            let expected: f64 = copies.iter().map(|(z, ..)| 1.0 / (1.0 + (-z - intercept).exp())).sum();
            assert_close(&[expected / copies.len() as f64], &[found.mean_observed], 1e-7);
        }
        let outranks = |class: u32| rows.iter().any(|a| a.1 == class && rows.iter().any(|b| b.1 != class && a.0 > b.0));
        prop_assert_eq!(found.calibration_slope.is_some(), outranks(0) && outranks(1));

        for at in &found.thresholds {
            let count = |class: u32, is_flagged: bool| {
                let is_above = |z: f64| 1.0 / (1.0 + (-z).exp()) > at.threshold;
                copies.iter().filter(|row| row.1 == class && is_above(row.0) == is_flagged).count() as f64
            };
            prop_assert_eq!(
                [at.true_positives, at.false_negatives, at.false_positives, at.true_negatives],
                [count(1, true), count(1, false), count(0, true), count(0, false)]
            );
        }
    }
}

#[test]
fn calibration_is_rs() {
    // glm(y ~ z, binomial, weights = w), glm(y ~ 1, binomial, weights = w, offset = z), weighted.mean(plogis(z), w)
    let expected = [0.669_851_668_614_49, -0.908_127_394_975_55, 0.468_855_324_388_43, 7.0 / 22.0];
    let json = identity(Classifier::new().weights("w")).evaluate(&table(&ROWS)).unwrap().to_json();
    let keys = ["calibration_slope", "calibration_intercept", "mean_predicted", "mean_observed"];
    assert_close(&keys.map(|key| json[key].as_f64().unwrap()), &expected, 1e-8);
}

#[test]
fn an_unpenalised_fit_is_calibrated_on_its_own_rows() {
    let (x, y) = support::softmax_truth(0, 50_000, 3, 2);
    let table = support::table(&x, &y);
    let evaluation = Classifier::new().penalty(Penalty::None).fit(&table, "y").unwrap().evaluate(&table).unwrap();
    assert!(!evaluation.to_string().contains("-0.0000"));
    let binary = evaluation.binary.unwrap();
    assert_close(&[binary.calibration_slope.unwrap(), binary.calibration_intercept.unwrap()], &[1.0, 0.0], 1e-7);
}

#[test]
fn fractional_counts_give_no_interval() {
    let halved = weighted(&ROWS.map(|(z, y, w)| (z, y, w / 2.0)));
    assert_eq!(halved.roc_auc_interval, None);
    assert_close(&[halved.calibration_slope.unwrap()], &[0.669_851_668_614_49], 1e-8);
}

#[test]
fn a_figure_that_does_not_exist_is_null() {
    let keys = ["roc_auc_low", "roc_auc_high", "calibration_slope", "calibration_intercept", "mean_predicted"];
    let many = Evaluation::from_logits(&[0.0, 1.0, 2.0, 0.0, 2.0, 1.0], &[0, 1]).unwrap();
    for (evaluation, nulls) in [
        (of_logits(&[-2.0, -1.0, 1.0, 3.0], &[0, 1, 0, 1]), 0),
        (of_logits(&[-2.0, -1.0, 1.0, 3.0], &[0, 0, 1, 1]), 3),
        (of_logits(&[-2.0, -1.0, 1.0, 3.0], &[1, 1, 0, 0]), 3),
        (of_logits(&[0.7; 4], &[0, 1, 0, 1]), 3),
        (of_logits(&[-2.0, -1.0, 1.0, 3.0], &[1; 4]), 4),
        (many, 5),
    ] {
        let (json, text) = (evaluation.to_json(), evaluation.to_string());
        for (index, key) in keys.into_iter().enumerate() {
            assert_eq!(json.get(key).unwrap().is_null(), index < nulls, "{key} in {json}");
        }
        assert!(!format!("{text}{evaluation:?}").contains("NaN"), "{text}");
    }
}

#[test]
fn one_far_row_on_its_right_side_leaves_the_calibration_alone() {
    for far in [1e3, 1e8] {
        let binary = weighted(&[&ROWS[..], &[(-far, 0, 1.0)]].concat());
        let found = [binary.calibration_slope.unwrap(), binary.calibration_intercept.unwrap()];
        assert_close(&found, &[0.669_851_668_614_49, -0.908_127_394_975_55], 1e-6);
    }
}

#[test]
fn thresholds_are_priced_at_the_given_costs_and_reach_down_to_a_rare_class() {
    let model = identity(Classifier::new().weights("w")).with_costs(2.0, 6.0).unwrap();
    let evaluation = model.evaluate(&table(&ROWS)).unwrap();
    // Above ln(1/3) lie 11 negatives, and below it 2 positives.
    let own = evaluation.binary.as_ref().unwrap().thresholds.iter().find(|at| at.threshold == 0.25).unwrap();
    assert_close(&[own.cost], &[(11.0 * 2.0 + 2.0 * 6.0) / 22.0], 1e-12);
    assert_eq!(evaluation.confusion, [[4.0, 11.0], [2.0, 5.0]]);
    let text = evaluation.to_string();
    let order = ["log loss", "ROC AUC", "calibration slope", "mean observed", "* 0.25", "accuracy"];
    assert!(order.map(|words| text.find(words).unwrap()).is_sorted(), "{text}");

    let rare = of_logits(&[-6.0, -5.0, -4.0], &[0, 0, 1]).binary.unwrap();
    assert!(rare.thresholds.iter().any(|at| at.recall == Some(1.0) && at.false_positives == 0.0));
}

#[test]
fn a_new_decision_equals_a_refit_and_is_saved() {
    let table = Table::read(PENGUINS).unwrap();
    let fit = |settings: Classifier| settings.fit(&table, "sex").unwrap();
    let moved = fit(Classifier::new().threshold(0.7)).with_costs(1.0, 4.0).unwrap();
    assert_eq!(moved.to_bytes(), fit(Classifier::new().costs(1.0, 4.0)).to_bytes());

    let loaded = Model::from_bytes(&moved.to_bytes()).unwrap();
    assert_eq!((loaded.threshold(), loaded.costs()), (0.2, Some([1.0, 4.0])));
    let words = "Predicting `male` for a row that is `female` costs 1, and `female` for one that is `male` costs 4";
    assert!(loaded.summary().to_string().contains(words));
    assert_eq!(loaded.with_threshold(0.2).unwrap().costs(), None);

    let mut file: Value = serde_json::from_slice(&moved.to_bytes()).unwrap();
    file["model"]["threshold"] = json!(0.6);
    let edited = Model::from_bytes(file.to_string().as_bytes()).unwrap();
    assert_eq!((edited.threshold(), edited.costs()), (0.6, None));
}

#[test]
fn a_model_refuses_the_decisions_that_a_fit_refuses() {
    let table = Table::read(PENGUINS).unwrap();
    let message = |result: logitnet::Result<Model>| result.unwrap_err().to_string();
    for (settings, target, [first, second], says) in [
        (Classifier::new(), "sex", [-1.0, -4.0], "two positive numbers"),
        (Classifier::new(), "sex", [1.0, f64::NAN], "two positive numbers"),
        (Classifier::new().balanced(), "sex", [1.0, 4.0], "twice"),
        (Classifier::new(), "species", [1.0, 4.0], ".costs(…) is for two classes"),
    ] {
        let refusal = message(settings.fit(&table, target).unwrap().with_costs(first, second));
        assert!(refusal.contains(says), "{refusal}");
        assert_eq!(refusal, message(settings.costs(first, second).fit(&table, target)));
    }
    assert!(message(identity(Classifier::new()).with_threshold(1.0)).contains("between 0 and 1"));
}

#[test]
fn a_comparison_and_a_model_count_the_same_parameters() {
    let table = Table::read(PENGUINS).unwrap();
    let settings = Classifier::new().features(["species", "body_mass_g"]);
    let verdict = Comparison::new(settings.clone()).models([Candidate::Logistic]).run(&table, "sex").unwrap();
    let count = |settings: Classifier| settings.fit(&table, "sex").unwrap().parameters();
    // An intercept, two of three species and a slope.
    assert_eq!([verdict.scores[0].parameters, count(settings.clone()), count(settings.penalty(Penalty::None))], [4; 3]);
}

#[test]
fn sparse_input_is_not_said_to_be_standardised() {
    let table = Table::read("tests/models/rows.svm").unwrap();
    let fit = |settings: Classifier| settings.fit(&table, Table::LABEL).unwrap();
    let model = fit(Classifier::new());
    assert_eq!(probabilities(&model, &table), probabilities(&fit(Classifier::new().no_standardize()), &table));
    assert!(model.summary().to_string().contains("on raw columns"));
}
