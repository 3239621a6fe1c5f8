//! Numbers at their edges, and what must not change a fit.

mod support;

use logitnet::{Cause, Classifier, ErrorKind, Penalty, Table};
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use support::{assert_close, cases, csv, probabilities, random, softmax_truth, table};

const ROWS: usize = 120;
const WIDTH: usize = 3;

fn penalties() -> impl Strategy<Value = Penalty> {
    prop::sample::select(vec![Penalty::default(), Penalty::None, Penalty::l1(0.5), Penalty::elastic_net(0.5, 0.5)])
}

/// The probabilities of the rows that were fitted.
fn fitted(penalty: Penalty, table: &Table) -> Vec<f64> {
    probabilities(&Classifier::new().penalty(penalty).fit(table, "y").unwrap(), table)
}

fn pick<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    rows.iter().flat_map(|row| &values[row * width..][..width]).copied().collect()
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn a_change_of_units_changes_no_prediction(
        seed: u64, classes in 2..5_usize, penalty in penalties(),
        powers in prop::array::uniform3(-100..=100), shifts in prop::array::uniform3(-1e4..1e4),
    ) {
        let (x, y) = softmax_truth(seed, ROWS, WIDTH, classes);
        let convert = |(at, x): (usize, &f64)| (x + shifts[at % WIDTH]) * 10_f64.powi(powers[at % WIDTH]);
        let converted: Vec<f64> = x.iter().enumerate().map(convert).collect();
        assert_close(&fitted(penalty, &table(&converted, &y)), &fitted(penalty, &table(&x, &y)), 1e-6);
    }

    #[test]
    fn the_order_of_rows_changes_no_prediction(seed: u64, classes in 2..5_usize, penalty in penalties()) {
        let ((x, y), mut order) = (softmax_truth(seed, ROWS, WIDTH, classes), Vec::from_iter(0..ROWS));
        order.shuffle(&mut random(seed));
        let shuffled = table(&pick(&x, WIDTH, &order), &pick(&y, 1, &order));
        assert_close(&fitted(penalty, &shuffled), &pick(&fitted(penalty, &table(&x, &y)), classes, &order), 1e-6);
    }

    #[test]
    fn the_order_of_columns_changes_no_prediction(seed: u64, classes in 2..5_usize, penalty in penalties()) {
        let (x, y) = softmax_truth(seed, ROWS, WIDTH, classes);
        let reversed: Vec<f64> = x.chunks(WIDTH).flat_map(|row| row.iter().rev()).copied().collect();
        assert_close(&fitted(penalty, &table(&reversed, &y)), &fitted(penalty, &table(&x, &y)), 1e-6);
    }

    #[test]
    fn weights_equal_repeated_rows(seed: u64, classes in 2..5_usize, penalty in penalties()) {
        let ((x, y), mut random) = (softmax_truth(seed, ROWS, WIDTH, classes), random(seed));
        let weights: Vec<u8> = (0..ROWS).map(|_| random.random_range(0..4)).collect();
        let copies: Vec<usize> = (0..ROWS).flat_map(|row| vec![row; weights[row].into()]).collect();
        let (classifier, all) = (Classifier::new().penalty(penalty), table(&x, &y).with_numbers("w", weights).unwrap());
        let repeated = classifier.fit(&table(&pick(&x, WIDTH, &copies), &pick(&y, 1, &copies)), "y").unwrap();
        let weighted = classifier.weights("w").fit(&all, "y").unwrap();
        assert_close(&probabilities(&weighted, &all), &probabilities(&repeated, &all), 1e-6);
        assert_close(&[weighted.fit().objective], &[repeated.fit().objective], 1e-9);
    }

    #[test]
    fn probabilities_sum_to_one_however_far_out(seed: u64, classes in 2..7_usize, power in 0..300) {
        let (x, y) = softmax_truth(seed, ROWS, WIDTH, classes);
        let far: Vec<f64> = x.iter().map(|x| x * 10_f64.powi(power)).collect();
        let found = probabilities(&Classifier::new().fit(&table(&x, &y), "y").unwrap(), &table(&far, &y));
        assert!(found.iter().all(|p| (0.0..=1.0).contains(p)));
        assert_close(&found.chunks(classes).map(|row| row.iter().sum()).collect::<Vec<f64>>(), &[1.0; ROWS], 1e-14);
    }
}

/// One in four is positive at `low` and three in four at `high`, so the log odds ratio is ln 9 with variance 8/3.
fn two_groups(low: &str, high: &str, weight: &str) -> Table {
    let rows = [(low, 1), (low, 0), (low, 0), (low, 0), (high, 1), (high, 1), (high, 1), (high, 0)];
    csv(&rows.iter().fold("x,same,w,y\n".to_owned(), |text, (x, y)| format!("{text}{x},0.1,{weight},{y}\n")))
}

fn exact() -> Classifier {
    Classifier::new().features(["x"]).penalty(Penalty::None)
}

#[test]
fn timestamps_and_extreme_units_give_the_textbook_answer() {
    for (low, high, gap) in [
        ("1700000000", "1700000001", 1.0),
        ("1700000000000", "1700000060000", 6e4),
        ("1700000000000000000", "1700086400000000000", 8.64e13),
        ("1e-100", "3e-100", 2e-100),
        ("-1e100", "1e100", 2e100),
    ] {
        let table = two_groups(low, high, "1");
        let model = exact().fit(&table, "y").unwrap();
        let found = [model.coefficient("x").unwrap(), model.inference().unwrap().std_errors[0][1].unwrap()];
        assert_close(&found.map(|value| value * gap), &[9_f64.ln(), (8.0_f64 / 3.0).sqrt()], 1e-7);
        assert_close(&probabilities(&model, &table)[6..10], &[0.75, 0.25, 0.25, 0.75], 1e-7);
    }
}

#[test]
fn a_spread_whose_square_would_overflow_is_refused() {
    for (low, high) in [("-1e308", "1e308"), ("1e-300", "2e-300")] {
        let error = exact().fit(&two_groups(low, high, "1"), "y").unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.message().contains("`x`"), "{error}");
    }
}

#[test]
fn a_constant_column_gets_zero_or_no_coefficient() {
    let (table, both) = (two_groups("0", "1", "1"), Classifier::new().features(["same", "x"]));
    assert_eq!(both.fit(&table, "y").unwrap().coefficient("same"), Some(0.0));
    let model = both.penalty(Penalty::None).fit(&table, "y").unwrap();
    assert_eq!(model.coefficient("same"), None);
    assert_close(&[model.coefficient("x").unwrap()], &[9_f64.ln()], 1e-8);
}

#[test]
fn huge_and_tiny_weights_give_the_same_estimate_or_a_refusal() {
    let slope = |classifier: Classifier, weight: &str| {
        classifier.fit(&two_groups("0", "1", weight), "y").map(|model| [model.coefficient("x").unwrap()])
    };
    for weight in ["1e-200", "1e15", "1e200"] {
        assert_close(&slope(exact().weights("w"), weight).unwrap(), &[9_f64.ln()], 1e-8);
    }
    assert_close(&slope(exact().sampling_weights("w"), "1e308").unwrap(), &[9_f64.ln()], 1e-8);
    for (weight, says) in [("1e308", "add up to"), ("0", "no rows"), ("-1", "negative")] {
        assert!(slope(exact().weights("w"), weight).unwrap_err().message().contains(says));
    }
}

#[test]
fn a_row_of_weight_zero_brings_no_class_level_or_scale() {
    let (rows, weighted) = ("x,g,w,y\n1,u,1,a\n2,v,1,b\n4,u,1,b\n", Classifier::new().weights("w"));
    let [without, with] =
        ["", "1e200,new,0,c\n"].map(|more| weighted.fit(&csv(&format!("{rows}{more}")), "y").unwrap());
    assert_eq!((with.classes(), with.terms()), (without.classes(), without.terms()));
    assert_close(&probabilities(&with, &csv(rows)), &probabilities(&without, &csv(rows)), 1e-9);
}

#[test]
fn one_positive_in_a_hundred_thousand_gives_the_base_rate() {
    // The positive row is at the mean, so the slope is zero.
    let x: Vec<f64> = (0..100_000).map(|row| [0.0, 0.0, -1.0, 1.0][row % 4]).collect();
    let y: Vec<u32> = (0..100_000).map(|row| (row == 77_776).into()).collect();
    for penalty in [Penalty::None, Penalty::default()] {
        let model = Classifier::new().penalty(penalty).fit(&table(&x, &y), "y").unwrap();
        let found = ["(Intercept)", "V1"].map(|term| model.coefficient(term).unwrap());
        assert_close(&found, &[-(99_999_f64.ln()), 0.0], 1e-6);
    }
}

#[test]
fn two_rows_fit_with_a_penalty_and_are_separated_without() {
    let table = csv("x,y\n-1,a\n1,b\n");
    // The objective is 2 ln(1 + exp(-b)) + b²/2.
    let b = Classifier::new().fit(&table, "y").unwrap().coefficient("x").unwrap();
    assert_close(&[b], &[2.0 / (1.0 + b.exp())], 1e-8);
    assert_eq!(exact().fit(&table, "y").unwrap_err().kind(), ErrorKind::Separation);
}

#[test]
fn one_class_is_refused() {
    for text in ["x,y\n1,a\n", "x,y\n1,a\n2,a\n,b\n", "x,y\n1,1\n2,1.0\n"] {
        assert!(Classifier::new().fit(&csv(text), "y").unwrap_err().message().contains("only one class"));
    }
}

#[test]
fn saturated_probabilities_keep_their_loss_and_their_order() {
    let model = exact().fit(&two_groups("-1", "1", "1"), "y").unwrap();
    // The logit is x ln 3.
    let far = csv("x,y\n1000,0\n2000,1\n");
    assert_eq!(probabilities(&model, &far), [0.0, 1.0, 0.0, 1.0]);
    let json = model.evaluate(&far).unwrap().to_json();
    assert_close(&["log_loss", "roc_auc"].map(|key| json[key].as_f64().unwrap()), &[500.0 * 3_f64.ln(), 1.0], 1e-7);
    assert_close(&[probabilities(&model, &csv("x\n100\n"))[0] * 3_f64.powi(100)], &[1.0], 1e-5);
}

#[test]
fn a_logit_that_overflows_is_no_score() {
    let model = exact().fit(&two_groups("0", "1e-100", "1"), "y").unwrap();
    let predictions = model.predict(&csv("x\n1e300\n0\n")).unwrap();
    assert_eq!((predictions.label(0), predictions.label(1)), (None, Some("0")));
    assert_eq!(predictions.caveats()[0].cause, Cause::Overflow);
}

#[test]
fn sixty_classes_meet_the_optimality_conditions() {
    let (x, y) = support::softmax_truth(0, 1500, 20, 60);
    let table = support::table(&x, &y);
    let model = logitnet::Classifier::new().no_standardize().fit(&table, "y").unwrap();
    let p = support::probabilities(&model, &table);
    // With C = 1, each weight is the sum of its column times the residuals.
    for (class, coefficients) in model.coefficients().unwrap().iter().enumerate() {
        let residual = |row: usize| f64::from(y[row] as usize == class) - p[60 * row + class];
        let pulls: Vec<f64> =
            (0..20).map(|column| (0..1500).map(|row| residual(row) * x[20 * row + column]).sum()).collect();
        support::assert_close(&coefficients[1..].iter().flatten().copied().collect::<Vec<_>>(), &pulls, 1e-4);
    }
}

#[test]
fn one_class_far_from_the_others_is_separation_in_a_large_table_too() {
    for (seed, rows, gap) in [(0, 60_000, 12.0), (1, 100_000, 40.0), (2, 150_000, 1000.0)] {
        let (mut x, y) = support::softmax_truth(seed, rows, 3, 3);
        x.chunks_mut(3).zip(&y).filter(|(_, class)| **class == 0).for_each(|(row, _)| row[1] -= gap);
        let error =
            logitnet::Classifier::new().penalty(logitnet::Penalty::None).fit(&support::table(&x, &y), "y").unwrap_err();
        assert!(error.kind() == logitnet::ErrorKind::Separation && error.message().contains("V2"), "{error}");
    }
}
