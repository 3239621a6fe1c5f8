//! Hidden layers at their default settings, and the comparison that judges them.

mod support;

use logitnet::{Activation, Candidate, Classifier, Comparison, ErrorKind, Method, NoticeKind, Penalty, Table};
use rand::RngExt;
use rand::seq::SliceRandom;
use support::*;

/// Two uniform columns, and labels that follow `rule` but for a share `noise` that are flipped.
fn pattern(seed: u64, rows: usize, noise: f64, rule: fn(f64, f64) -> bool) -> (Vec<f64>, Vec<u32>) {
    let mut random = random(seed);
    let x: Vec<f64> = (0..2 * rows).map(|_| random.random_range(-1.0..1.0)).collect();
    let y = x.chunks(2).map(|row| u32::from(rule(row[0], row[1]) != random.random_bool(noise))).collect();
    (x, y)
}

fn xor(a: f64, b: f64) -> bool {
    (a > 0.0) != (b > 0.0)
}

fn ring(a: f64, b: f64) -> bool {
    a.hypot(b) < 0.8
}

#[test]
fn noisy_xor_comes_within_three_points_of_the_best_in_any_units() {
    for (seed, rows, scale, shift) in [(0, 2000, 1.0, 0.0), (1, 3000, 1e-6, 0.0), (2, 4000, 1e4, 1.7e9)] {
        let in_units =
            |(x, y): (Vec<f64>, Vec<u32>)| table(&x.iter().map(|x| x * scale + shift).collect::<Vec<_>>(), &y);
        let model = Classifier::new().hidden([16]).fit(&in_units(pattern(seed, rows, 0.1, xor)), "y").unwrap();
        // With a tenth of the labels flipped, the best possible accuracy is 0.9.
        let agreement = model.evaluate(&in_units(pattern(99, 20_000, 0.0, xor))).unwrap().accuracy;
        assert!(0.9 * agreement + 0.1 * (1.0 - agreement) > 0.87, "{agreement} on {rows} rows");
    }
}

#[test]
fn four_rows_of_xor_are_all_trained_on() {
    let gate = table(&[0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0], &[0, 1, 1, 0]);
    for (seed, width, activation) in [
        (0, 4, Activation::Sigmoid),
        (1, 8, Activation::Sigmoid),
        (2, 16, Activation::Sigmoid),
        (3, 8, Activation::Tanh),
        (4, 16, Activation::Relu),
    ] {
        let model = Classifier::new().hidden([width]).activation([activation]).seed(seed).fit(&gate, "y").unwrap();
        let evaluation = model.evaluate(&gate).unwrap();
        assert!(
            evaluation.accuracy == 1.0 && evaluation.log_loss < 0.3,
            "{width} {activation}: {}",
            evaluation.log_loss
        );
        assert!(model.fit().history.iter().all(|epoch| epoch.validation_cost.is_none()));
    }
}

#[test]
fn the_seed_decides_the_model() {
    let (x, y) = pattern(0, 300, 0.1, ring);
    let fit = |seed| {
        Classifier::new()
            .hidden([8, 4])
            .activation([Activation::Relu, Activation::Sigmoid])
            .seed(seed)
            .fit(&table(&x, &y), "y")
            .unwrap()
            .to_bytes()
    };
    assert!(fit(1) == fit(1) && fit(1) != fit(2));
}

#[test]
fn the_epoch_with_the_lowest_validation_cost_is_kept() {
    // There is nothing to learn, so later epochs can only learn their rows by heart.
    let (x, mut y) = softmax_truth(0, 200, 30, 2);
    y.shuffle(&mut random(0));
    let fit =
        Classifier::new().hidden([64]).epochs(150).validation(0.3).fit(&table(&x, &y), "y").unwrap().fit().clone();
    let costs: Vec<f64> = fit.history.iter().map(|epoch| epoch.validation_cost.unwrap()).collect();
    let best = fit.best_epoch.unwrap();
    assert!(costs.len() == 150 && best < 100 && costs.iter().all(|&cost| cost >= costs[best - 1]));

    assert!(-fit.log_likelihood / 200.0 > 3.0 * fit.history[149].training_cost);
}

#[test]
fn objective_is_the_loss_of_the_sigmoid_network_plus_its_penalty() {
    let (x, y) = softmax_truth(1, 300, 3, 3);
    let data = table(&x, &y);
    let model = Classifier::new().hidden([5, 4]).penalty(Penalty::l2(2.0)).no_standardize().fit(&data, "y").unwrap();
    let network = model.network(&burn::tensor::Device::flex(), burn::tensor::DType::F64).unwrap();
    let (loss, penalty) =
        (300.0 * model.evaluate(&data).unwrap().log_loss, network.penalty(2.0, 1.0).into_scalar::<f64>());
    assert_close(&[-model.fit().log_likelihood, model.fit().objective], &[loss, loss + penalty], 1e-5);
}

#[test]
fn row_and_class_weights_move_a_network_to_the_weighted_shares() {
    // Level `a` has 3 positives in 4 by weight, and level `b` has 1 in 4.
    let data = csv(&format!("level,w,y\n{}", "a,3,1\na,1,0\nb,1,1\nb,3,0\n".repeat(50)));
    let model = Classifier::new().hidden([4]).weights("w").validation(0.0).fit(&data, "y").unwrap();
    assert_close(&probabilities(&model, &data)[2..6], &[0.25, 0.75, 0.75, 0.25], 0.02);

    let rare = csv(&format!("x,y\n{}", "1,0\n1,0\n1,0\n1,1\n2,0\n2,0\n2,0\n2,1\n".repeat(25)));
    let model = Classifier::new().hidden([4]).balanced().validation(0.0).fit(&rare, "y").unwrap();
    assert_close(&probabilities(&model, &rare)[..2], &[0.5, 0.5], 0.02);
}

#[test]
fn divergence_is_an_error_that_names_the_learning_rate() {
    let (x, y) = softmax_truth(0, 300, 5, 3);
    for (rate, activation) in [(1e30, Activation::Relu), (1e4, Activation::Sigmoid)] {
        let error = Classifier::new()
            .hidden([16, 16])
            .activation([activation])
            .learning_rate(rate)
            .epochs(5)
            .fit(&table(&x, &y), "y")
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::NotConverged && error.remedies().eq([&logitnet::Setting::LearningRate]),
            "{error}"
        );
    }
}

fn recommended(seed: u64, (x, y): (Vec<f64>, Vec<u32>)) -> Candidate {
    Comparison::new(Classifier::new().seed(seed)).run(&table(&x, &y), "y").unwrap().recommended().candidate.clone()
}

#[test]
fn a_logistic_truth_gets_a_linear_model() {
    for seed in 0..3 {
        let candidate = recommended(seed, softmax_truth(seed, 500, 5, 2 + seed as usize));
        assert!(matches!(candidate, Candidate::Lda | Candidate::Logistic), "{candidate} with seed {seed}");
    }
}

#[test]
fn xor_and_rings_need_only_terms() {
    for seed in 0..2 {
        // Four clusters. Where the classes meet at a knife edge, a network does follow it more closely.
        let (x, y) = pattern(seed, 400, 0.1, xor);
        assert_eq!(recommended(seed, (x.iter().map(|x| x + x.signum()).collect(), y)), Candidate::Terms, "seed {seed}");
        assert_eq!(recommended(seed, pattern(2 * seed + 1, 400, 0.1, ring)), Candidate::Terms, "seed {seed}");
    }
}

#[test]
fn shuffled_labels_get_the_baseline() {
    for seed in 0..3 {
        let (x, mut y) = softmax_truth(seed, 400, 5, 2);
        y.shuffle(&mut random(seed));
        assert_eq!(recommended(seed, (x, y)), Candidate::Baseline, "seed {seed}");
    }
}

fn linear_models(classifier: Classifier) -> Comparison {
    Comparison::new(classifier).models([Candidate::Baseline, Candidate::Lda, Candidate::Logistic])
}

#[test]
fn a_test_table_gives_the_scores_of_evaluate_and_a_paired_error() {
    let (x, y) = softmax_truth(3, 400, 4, 2);
    let (train, test) = (table(&x[..1200], &y[..300]), table(&x[1200..], &y[300..]));
    let classifier = Classifier::new().penalty(Penalty::l2(1.0));
    let verdict = Comparison::new(classifier.clone())
        .models([Candidate::Baseline, Candidate::Logistic])
        .test(test.clone())
        .run(&train, "y")
        .unwrap();
    let model = classifier.fit(&train, "y").unwrap();
    let evaluation = model.evaluate(&test).unwrap();
    let score = &verdict.scores[1];
    assert_close(
        &[score.log_loss, score.accuracy, score.roc_auc.unwrap()],
        &[evaluation.log_loss, evaluation.accuracy, evaluation.binary.unwrap().roc_auc.unwrap()],
        1e-9,
    );

    let share = |class: u32| y[..300].iter().filter(|&&label| label == class).count() as f64 / 300.0;
    let differences: Vec<f64> = probabilities(&model, &test)
        .chunks(2)
        .zip(&y[300..])
        .map(|(p, &class)| p[class as usize].ln() - share(class).ln())
        .collect();
    let mean = differences.iter().sum::<f64>() / 100.0;
    let error = (differences.iter().map(|difference| (difference - mean).powi(2)).sum::<f64>() / 99.0 / 100.0).sqrt();
    assert_close(&[verdict.scores[0].behind_best, verdict.scores[0].behind_best_std_error], &[mean, error], 1e-8);
}

#[test]
fn groups_keep_a_memorised_label_out_of_the_held_out_rows() {
    let rows: String = (0..240).map(|row| format!("p{0},p{0},{1}\n", row / 6, row / 6 % 2)).collect();
    let data = csv(&format!("person,name,y\n{rows}"));
    let loss = |classifier: Classifier| {
        Comparison::new(classifier).models([Candidate::Logistic]).run(&data, "y").unwrap().best().log_loss
    };
    assert!(loss(Classifier::new().ignore(["person"])) < 0.1);
    assert_close(&[loss(Classifier::new().group("person"))], &[2_f64.ln()], 0.01);
}

#[test]
fn a_row_that_one_candidate_cannot_score_is_left_out_for_all() {
    let (x, y) = softmax_truth(4, 100, 2, 2);
    let data = table(&x, &y)
        .with_labels("site", (0..100).map(|row| if row == 7 { "once" } else { ["a", "b"][row % 2] }))
        .unwrap();
    let verdict = linear_models(Classifier::new()).run(&data, "y").unwrap();
    assert_eq!((verdict.rows, verdict.rows_dropped, verdict.scores.len()), (99, 1, 3));
    assert!(verdict.caveats.iter().any(|caveat| caveat.example.as_deref() == Some("once")));
}

#[test]
fn a_rare_class_and_a_failed_candidate_are_reported_and_stop_nothing() {
    let (x, mut y) = softmax_truth(5, 100, 2, 2);
    y[50] = 2;
    let data = table(&x, &y).with_numbers("answer", y.iter().copied()).unwrap();
    let verdict = linear_models(Classifier::new()).run(&data, "y").unwrap();
    assert_eq!(
        (verdict.rows, &verdict.failures[0].0, &verdict.recommended().candidate),
        (99, &Candidate::Lda, &Candidate::Logistic)
    );
    assert!(verdict.notices.iter().any(|notice| notice.kind == NoticeKind::Folds && notice.names == ["2"]));
    assert_eq!(verdict.refit(&Candidate::Logistic).unwrap().fit().rows, 100);
}

#[test]
fn discriminant_names_constant_and_collinear_columns_and_ignores_them() {
    let (x, y) = softmax_truth(6, 90, 2, 3);
    let padded: Table = table(&x, &y)
        .with_numbers("flat", [7.0; 90])
        .unwrap()
        .with_numbers("sum", x.chunks(2).map(|row| row[0] + row[1]))
        .unwrap();
    let [plain, model] =
        [&table(&x, &y), &padded].map(|data| Classifier::new().method(Method::Lda).fit(data, "y").unwrap());
    assert_eq!(model.fit().notices[0].names, ["flat", "sum"]);
    assert_close(&probabilities(&model, &padded), &probabilities(&plain, &padded), 1e-9);
}

/// A frequency table whose cells follow XOR, and the same cases with a row each.
fn counted_and_written_out() -> [Table; 2] {
    let cells = [("a,c", 90, 30), ("a,d", 25, 95), ("b,c", 35, 85), ("b,d", 60, 20)];
    let rows = |write: &dyn Fn(&str, u32, usize) -> String| {
        cells.iter().map(|&(cell, no, yes)| write(cell, 0, no) + &write(cell, 1, yes)).collect::<String>()
    };
    [
        csv(&format!("u,v,y,n\n{}", rows(&|cell, y, n| format!("{cell},{y},{n}\n")))),
        csv(&format!("u,v,y\n{}", rows(&|cell, y, n| format!("{cell},{y}\n").repeat(n)))),
    ]
}

#[test]
fn counts_are_split_like_the_rows_written_out() {
    let [counted, long] = counted_and_written_out();
    for classifier in [Classifier::new().hidden([8]), Classifier::new().penalty(Penalty::l2(logitnet::Strength::Auto))]
    {
        let objectives = [classifier.clone().weights("n").fit(&counted, "y"), classifier.fit(&long, "y")]
            .map(|model| model.unwrap().fit().objective);
        assert_close(&objectives[..1], &objectives[1..], 1e-5);
    }
    for with_test in [false, true] {
        let scores = |classifier: Classifier, table: &Table| {
            let comparison = Comparison::new(classifier).models([Candidate::Lda, Candidate::Hidden(vec![8])]);
            let verdict = if with_test { comparison.test(table.clone()) } else { comparison }.run(table, "y").unwrap();
            assert_eq!(verdict.rows, table.rows());
            [verdict.scores[0].log_loss, verdict.scores[0].behind_best, verdict.scores[0].behind_best_std_error]
        };
        assert_close(&scores(Classifier::new().weights("n"), &counted), &scores(Classifier::new(), &long), 1e-5);
    }
}

#[test]
fn early_stopping_holds_back_whole_groups() {
    // Sixty subjects with labels that nothing predicts, each measured eight times alike.
    let (x, mut y) = softmax_truth(7, 60, 10, 2);
    y.shuffle(&mut random(7));
    let data = table(&x.repeat(8), &y.repeat(8)).with_labels("subject", (0..480).map(|row| row % 60)).unwrap();
    let lowest = |classifier: Classifier| {
        let model = classifier.hidden([32]).fit(&data, "y").unwrap();
        model.fit().history.iter().filter_map(|epoch| epoch.validation_cost).fold(f64::INFINITY, f64::min)
    };
    assert!(lowest(Classifier::new().ignore(["subject"])) < 0.2 && lowest(Classifier::new().group("subject")) > 0.6);
}

#[test]
fn a_model_that_wild_rows_make_worse_than_the_baseline_is_not_recommended_in_silence() {
    let (mut x, y) = softmax_truth(8, 200, 1, 2);
    let slope = Classifier::new().fit(&table(&x, &y), "y").unwrap().coefficient("V1").unwrap();
    x[1] = -9999.0 * slope.signum();
    // A second one, so that neither stands out enough to be left out.
    x[2] = x[1] / 2.0;
    let verdict = Comparison::new(Classifier::new()).run(&table(&x, &y), "y").unwrap();
    let is_named = verdict.notices.iter().any(|notice| notice.kind == NoticeKind::WildValue);
    assert!(
        verdict.wild_values.is_empty() && (is_named || verdict.recommended().log_loss <= verdict.scores[0].log_loss)
    );
}

#[test]
fn choice_of_c_reaches_a_small_column_beside_a_large_one() {
    let (x, y) = pattern(9, 400, 0.1, |a, _| a > 0.0);
    let data = table(&x, &y).with_numbers("income", normals(&mut random(1), 400).iter().map(|x| 3e4 * x)).unwrap();
    let slope =
        |classifier: Classifier| classifier.no_standardize().fit(&data, "y").unwrap().coefficient("V1").unwrap();
    let unpenalised = slope(Classifier::new().penalty(Penalty::None));
    for penalty in [Penalty::l1(logitnet::Strength::Auto), Penalty::l2(logitnet::Strength::Auto)] {
        assert!(slope(Classifier::new().penalty(penalty)) / unpenalised > 0.7, "{penalty:?}");
    }
}

fn named(name: &str) -> Candidate {
    Candidate::Named(name.to_owned())
}

#[test]
fn held_out_predictions_are_those_of_a_fit_to_the_other_folds() -> logitnet::Result<()> {
    let (mut x, y) = softmax_truth(10, 121, 3, 3);
    x[3 * 120] = f64::NAN;
    let data = table(&x, &y);
    let candidates = [("all", Classifier::new()), ("two", Classifier::new().features(["V1", "V3"]))];
    let mut comparison = Comparison::new(Classifier::new().folds(4).missing(logitnet::Missing::Drop));
    for (name, classifier) in &candidates {
        comparison = comparison.candidate(name, classifier.clone());
    }
    let verdict = comparison.run(&data, "y")?;
    let compared: Vec<Candidate> = verdict.scores.iter().map(|score| score.candidate.clone()).collect();
    assert_eq!(compared, [Candidate::Baseline, named("all"), named("two")]);
    let folds = verdict.fold_of_rows();
    assert_eq!((folds.len(), folds[120]), (121, None));

    for (name, classifier) in &candidates {
        let held_out = verdict.predictions(&named(name)).unwrap();
        for fold in 0..4 {
            let expected = classifier.fit(&data.filter(|row| folds[row] != Some(fold)), "y")?.predict(&data)?;
            let rows: Vec<usize> = (0..121).filter(|&row| folds[row] == Some(fold)).collect();
            assert_eq!(rows.len(), 30);
            for row in rows {
                assert_close(held_out.probabilities(row).unwrap(), expected.probabilities(row).unwrap(), 1e-6);
            }
        }
        assert_eq!(held_out.probabilities(120), None);
    }
    assert_eq!(verdict.refit(&named("two"))?.inputs(), ["V1", "V3"]);
    assert!(verdict.predictions(&Candidate::Lda).is_err());

    // With one rung there is no call to repeat the folds for, so the score is that of these predictions.
    let verdict = comparison.models([]).run(&data, "y")?;
    let held_out = verdict.predictions(&named("all"))?;
    let loss: f64 = (0..120).map(|row| -held_out.probabilities(row).unwrap()[y[row] as usize].ln()).sum();
    assert_close(&[verdict.scores[0].log_loss], &[loss / 120.0], 1e-12);
    Ok(())
}

#[test]
fn a_test_table_is_one_fold_with_the_predictions_of_the_whole_fit() -> logitnet::Result<()> {
    let (x, y) = softmax_truth(11, 100, 2, 2);
    let (train, test) = table(&x, &y).split(0.3, "y", 0)?;
    let comparison = Comparison::new(Classifier::new()).candidate("ridge", Classifier::new());
    let verdict = comparison.test(test.clone()).run(&train, "y")?;
    assert_eq!(verdict.fold_of_rows(), [Some(0); 30]);
    let expected = probabilities(&Classifier::new().fit(&train, "y")?, &test);
    assert_close(verdict.predictions(&named("ridge")).unwrap().probability_matrix(), &expected, 1e-6);
    Ok(())
}

#[test]
fn a_named_network_is_set_against_the_best_model_without_hidden_layers() -> logitnet::Result<()> {
    let (x, y) = pattern(0, 200, 0.05, xor);
    let comparison = Comparison::new(Classifier::new())
        .candidate("line", Classifier::new())
        .candidate("curve", Classifier::new().hidden([8]));
    let verdict = comparison.run(&table(&x, &y), "y")?;
    assert_eq!(verdict.recommended().candidate, named("curve"));
    assert_eq!(verdict.recommended().hidden, [8]);
    let finding = verdict.finding();
    assert!(finding.contains("Use `curve`") && finding.ends_with("for `line`."), "{finding}");
    Ok(())
}

#[test]
fn a_name_is_given_once_and_must_be_known() {
    let (x, y) = softmax_truth(12, 60, 2, 2);
    let comparison = || Comparison::new(Classifier::new()).candidate("mine", Classifier::new());
    for name in ["mine", "baseline"] {
        let error = comparison().candidate(name, Classifier::new()).run(&table(&x, &y), "y").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Settings);
    }
    let verdict = comparison().run(&table(&x, &y), "y").unwrap();
    assert_eq!(verdict.refit(&named("other")).unwrap_err().kind(), ErrorKind::Settings);
}
