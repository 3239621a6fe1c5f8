//! The verdict of a comparison, on tables whose true rule is known.

mod support;

use logitnet::{Candidate, Classifier, Comparison, ErrorKind, NoticeKind, Rung, Table, Verdict};
use proptest::prelude::*;
use rand::RngExt;
use support::*;

const COLUMNS: usize = 4;

/// Normal columns `V1` to `V4`, and labels drawn with these log-odds.
fn truth(seed: u64, rows: usize, log_odds: impl Fn(&[f64]) -> f64) -> (Vec<f64>, Vec<u32>) {
    let mut random = random(seed);
    let x = normals(&mut random, rows * COLUMNS);
    let y = x.chunks(COLUMNS).map(|row| u32::from(random.random_bool(1.0 / (1.0 + (-log_odds(row)).exp())))).collect();
    (x, y)
}

fn drawn(seed: u64, rows: usize, log_odds: impl Fn(&[f64]) -> f64) -> Table {
    let (x, y) = truth(seed, rows, log_odds);
    table(&x, &y)
}

fn line(x: &[f64]) -> f64 {
    1.2 * x[0] - 0.8 * x[1]
}

fn bowl_and_saddle(x: &[f64]) -> f64 {
    1.5 * (x[0] * x[0] - 1.0) + 1.2 * x[1] * x[2]
}

fn compare(table: &Table) -> Verdict {
    Comparison::new(Classifier::new()).run(table, "y").unwrap()
}

fn without_networks(classifier: Classifier) -> Comparison {
    Comparison::new(classifier).models([Candidate::Baseline, Candidate::Logistic, Candidate::Terms])
}

fn found(verdict: &Verdict) -> Vec<String> {
    verdict.formula.as_ref().unwrap().found.iter().map(|found| found.columns.join(":")).collect()
}

fn has_note(verdict: &Verdict, kind: NoticeKind) -> bool {
    verdict.notices.iter().any(|notice| notice.kind == kind)
}

#[test]
fn each_rung_is_recommended_for_its_own_truth() {
    let three_way = |x: &[f64]| 4.0 * (x[0] * x[1] * x[2]).signum();
    let truths: [fn(&[f64]) -> f64; 4] = [|_| 0.0, line, bowl_and_saddle, three_way];
    for (rung, log_odds) in [Rung::Baseline, Rung::Neuron, Rung::Terms, Rung::Hidden].into_iter().zip(truths) {
        let verdict = compare(&drawn(1, 2000, log_odds));
        assert_eq!(verdict.recommended().rung, rung, "{verdict}");
        assert_eq!(verdict.finding().contains("too close"), verdict.is_close());
    }
}

#[test]
fn the_formula_names_the_curve_and_the_product_and_fits_the_recommended_model() -> logitnet::Result<()> {
    let data = drawn(2, 2000, bowl_and_saddle);
    let verdict = without_networks(Classifier::new()).run(&data, "y")?;
    assert_eq!(found(&verdict)[..2], ["V1", "V2:V3"]);
    assert!(verdict.to_string().contains("a curve in V1") && verdict.to_string().contains("p-values"));

    let formula = verdict.formula.as_ref().unwrap();
    let from_text = Classifier::new().features(data.names_in(&formula.feature_list())).penalty(formula.penalty);
    let [refit, fit] = [verdict.refit(&Candidate::Terms)?, from_text.fit(&data, "y")?];
    assert_eq!(refit.inputs(), fit.inputs());
    assert_close(&probabilities(&refit, &data), &probabilities(&fit, &data), 1e-9);

    // The gains add up to the fall in the training loss, but for the difference in C.
    let plain = Classifier::new().fit(&data, "y")?;
    let fall = (fit.fit().log_likelihood - plain.fit().log_likelihood) / 2000.0;
    assert_close(&[formula.found.iter().map(|found| found.gain).sum()], &[fall], 0.01);
    Ok(())
}

#[test]
fn a_product_is_found_among_hundreds_of_columns_that_say_nothing_alone() {
    let (rows, width, mut random) = (1500, 300, random(3));
    let x = normals(&mut random, rows * width);
    let y: Vec<u32> =
        x.chunks(width).map(|row| u32::from((row[17] * row[250] > 0.0) != random.random_bool(0.1))).collect();
    let verdict =
        Comparison::new(Classifier::new().folds(2)).models([Candidate::Terms]).run(&table(&x, &y), "y").unwrap();
    assert_eq!(found(&verdict)[0], "V18:V251");
}

#[test]
fn a_curve_is_found_among_three_classes() {
    let (x, bowl) = truth(4, 1500, |x| 2.0 * (x[2] * x[2] - 1.0));
    let y: Vec<u32> = x
        .chunks(COLUMNS)
        .zip(bowl)
        .map(|(row, bowl)| if bowl == 1 { 2 } else { u32::from(row[0] + row[3] > row[1]) })
        .collect();
    let verdict = without_networks(Classifier::new()).run(&table(&x, &y), "y").unwrap();
    assert_eq!((verdict.recommended().rung, &found(&verdict)[0][..]), (Rung::Terms, "V3"));
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn units_and_the_scale_of_sampling_weights_change_no_curve(seed in 0..100_u64, scale in 1e-6..1e6_f64) {
        let (x, y) = truth(seed, 800, |x| 1.5 * (x[1] * x[1] - 1.0));
        let search = |scale: f64| {
            let weights = (0..800).map(|row| scale * f64::from(1 + row % 3));
            let data = table(&x.iter().map(|x| x * scale).collect::<Vec<_>>(), &y).with_numbers("w", weights).unwrap();
            let comparison = Comparison::new(Classifier::new().sampling_weights("w")).models([Candidate::Terms]);
            comparison.run(&data, "y").unwrap().formula.unwrap().found.remove(0)
        };
        let [plain, scaled] = [1.0, scale].map(search);
        prop_assert_eq!(&plain.columns, &["V2"]);
        prop_assert_eq!(plain.term, scaled.term);
        assert_close(&[plain.gain], &[scaled.gain], 1e-3);
    }

    #[test]
    fn copies_share_a_fold_and_teach_nothing(seed in 0..100_u64, copies in 2..6_usize) {
        let (x, y) = truth(seed, 120, |_| 0.0);
        let verdict = without_networks(Classifier::new()).run(&table(&x.repeat(copies), &y.repeat(copies)), "y").unwrap();
        prop_assert!(has_note(&verdict, NoticeKind::Copies));
        prop_assert_eq!(verdict.fold_of_rows(), &verdict.fold_of_rows()[..120].repeat(copies)[..]);
        prop_assert!(verdict.best().log_loss > 0.6);
    }
}

#[test]
fn weights_on_measurements_are_copies_and_counts_of_categories_are_not() {
    let weighted = drawn(5, 100, |_| 0.0).with_numbers("n", [10.0; 100]).unwrap();
    let verdict = Comparison::new(Classifier::new().weights("n")).run(&weighted, "y").unwrap();
    assert!(has_note(&verdict, NoticeKind::Copies) && verdict.recommended().rung == Rung::Baseline, "{verdict}");

    let cell = |cell: usize| {
        let yes = if (cell % 6 < 3) == (cell / 6 < 3) { 16 } else { 4 };
        format!("u{0},v{1},1,{yes}\nu{0},v{1},0,{2}\n", cell % 6, cell / 6, 20 - yes)
    };
    let counts = csv(&format!("u,v,y,n\n{}", (0..36).map(cell).collect::<String>()));
    let verdict = without_networks(Classifier::new().weights("n")).run(&counts, "y").unwrap();
    assert!(!has_note(&verdict, NoticeKind::Copies));
    assert_eq!((verdict.recommended().rung, found(&verdict)), (Rung::Terms, vec!["u:v".to_owned()]));
}

#[test]
fn a_wild_value_is_named_and_spoils_neither_the_verdict_nor_the_model() {
    let (mut x, y) = truth(6, 1000, line);
    let clean = table(&x, &y);
    x[COLUMNS * y.iter().position(|&label| label == 0).unwrap()] = 99999.0;
    let verdict = compare(&table(&x, &y));
    assert_eq!(
        (verdict.recommended().rung, &verdict.wild_values[..]),
        (Rung::Neuron, &[("V1".into(), "99999".into())][..])
    );
    assert!(verdict.notices.iter().any(|notice| notice.message.contains("99999")));
    let [model, of_clean] =
        [verdict.refit(&Candidate::Logistic), Classifier::new().fit(&clean, "y")].map(Result::unwrap);
    assert_eq!(model.fit().rows, 1000);
    assert_close(&[model.evaluate(&clean).unwrap().log_loss], &[of_clean.evaluate(&clean).unwrap().log_loss], 0.002);

    let on_test = Comparison::new(Classifier::new()).test(table(&x, &y)).run(&drawn(60, 1000, line), "y").unwrap();
    assert!(on_test.recommended().rung == Rung::Neuron && has_note(&on_test, NoticeKind::WildValue), "{on_test}");
}

#[test]
fn copies_of_a_few_answers_teach_nothing_even_across_groups_or_times() {
    let mut random = random(61);
    let x: Vec<f64> = (0..300 * 5).map(|_| f64::from(random.random_range(1..6))).collect();
    let y: Vec<u32> = (0..300).map(|_| random.random_range(0..2)).collect();
    let data = table(&x.repeat(3), &y.repeat(3)).with_labels("site", (0..900).map(|row| row % 97)).unwrap();
    let [plain, grouped] = [Classifier::new().ignore(["site"]), Classifier::new().group("site")].map(Comparison::new);
    for comparison in [plain, grouped, Comparison::default().time("site")] {
        let verdict = comparison.run(&data, "y").unwrap();
        assert!(has_note(&verdict, NoticeKind::Copies) && verdict.best().log_loss > 0.65, "{verdict}");
    }
}

#[test]
fn a_group_counts_as_one_row_for_a_column_that_is_constant_within_it() {
    // Forty sites with effects of their own, which their columns `V1` and `V2` know nothing about.
    let sites = normals(&mut random(62), 40 * 3);
    let (mut x, mut y) = (Vec::new(), Vec::new());
    for (seed, site) in (0..).zip(sites.chunks(3)) {
        let (own, labels) = truth(seed, 60, |x| 1.5 * site[2] + x[2] * x[3]);
        x.extend(own.chunks(COLUMNS).flat_map(|row| [site[0], site[1], row[2], row[3]]));
        y.extend(labels);
    }
    let data = table(&x, &y).with_labels("site", (0..2400).map(|row| row / 60)).unwrap();
    assert_eq!(found(&without_networks(Classifier::new().group("site")).run(&data, "y").unwrap()), ["V3:V4"]);
}

#[test]
fn a_leak_is_named_and_a_strong_column_is_not() {
    let (x, y) = truth(7, 600, |x| 3.0 * x[0]);
    let refund = y.iter().zip(x.chunks(COLUMNS)).map(|(&y, row)| 50.0 * f64::from(y) + row[3]);
    let data = table(&x, &y).with_numbers("refund", refund).unwrap();
    let verdict = compare(&data.with_labels("status", y.iter().map(|&y| ["open", "shut"][y as usize])).unwrap());
    let leak = verdict.notices.iter().find(|notice| notice.kind == NoticeKind::Leak).unwrap();
    assert_eq!(
        (&leak.names[..], verdict.recommended().rung),
        (&["refund".to_owned(), "status".to_owned()][..], Rung::Neuron)
    );
}

#[test]
fn a_large_table_is_judged_on_a_sample_that_keeps_its_rare_class() {
    let (x, y) = truth(8, 60_000, |x| x[0] - 6.0);
    let verdict = Comparison::new(Classifier::new()).models([Candidate::Baseline, Candidate::Logistic]);
    let verdict = verdict.run(&table(&x, &y), "y").unwrap();
    assert!(has_note(&verdict, NoticeKind::Sample) && verdict.rows < 25_000 && verdict.rows_dropped == 0);

    // Every rare row is in the sample, and its weight undoes that, so the baseline's loss is the table's entropy.
    let share = y.iter().sum::<u32>() as f64 / 60_000.0;
    let entropy = -share * share.ln() - (1.0 - share) * (1.0 - share).ln();
    assert_close(&[verdict.scores[0].log_loss / entropy], &[1.0], 0.02);
    assert_eq!(verdict.recommended().rung, Rung::Neuron);
    assert!(verdict.predictions(&Candidate::Logistic).unwrap().probability_matrix().iter().all(|p| p.is_finite()));
}

#[test]
#[cfg(feature = "dates")]
fn a_fold_in_time_is_scored_by_a_fit_to_the_earlier_rows() -> logitnet::Result<()> {
    // Ten rows a day, out of order, in two time zones.
    let day = |row: usize| row * 7 % 24;
    let stamp = |row: usize| format!("2024-03-{:02}T{}", day(row) + 1, ["12:00Z", "14:00+02:00"][row / 24 % 2]);
    let data = drawn(9, 240, line).with_labels("when", (0..240).map(stamp))?;
    let plain = Classifier::new().features(["V1", "V2"]);
    let verdict = Comparison::new(Classifier::new()).time("when").candidate("plain", plain.clone()).run(&data, "y")?;
    let expected: Vec<Option<usize>> = (0..240).map(|row| (day(row) / 4).checked_sub(1)).collect();
    assert_eq!((verdict.fold_of_rows(), verdict.rows), (&expected[..], 200));

    let held_out = verdict.predictions(&Candidate::Named("plain".into()))?;
    let of_past = plain.fit(&data.filter(|row| day(row) < 12), "y")?.predict(&data)?;
    for row in (0..240).filter(|&row| expected[row] == Some(2)) {
        assert_close(held_out.probabilities(row).unwrap(), of_past.probabilities(row).unwrap(), 1e-6);
    }
    assert_eq!(held_out.to_csv().lines().take(2).collect::<Vec<_>>(), ["prediction,p_0,p_1", ",,"]);
    Ok(())
}

#[test]
#[cfg(feature = "dates")]
fn times_that_cannot_order_the_rows_are_refused() {
    let refusal = |time: fn(usize) -> String| {
        let data = drawn(10, 60, line).with_labels("when", (0..60).map(time)).unwrap();
        Comparison::new(Classifier::new()).time("when").run(&data, "y").unwrap_err()
    };
    let error = refusal(|row| if row == 9 { "3/4/2024".into() } else { format!("2024-{:02}", row % 12 + 1) });
    assert!(error.kind() == ErrorKind::Data && error.to_string().contains("3/4/2024"), "{error}");
    assert!(refusal(|_| "2024-03-01".into()).to_string().contains("times differ"));
}

#[test]
fn few_groups_still_stop_a_network_and_one_group_is_noted() {
    let data = drawn(11, 3000, line).with_labels("site", (0..3000).map(|row| row % 4)).unwrap();
    let network = Classifier::new().hidden([8]).epochs(3).group("site");
    assert!(network.fit(&data, "y").unwrap().fit().history[0].validation_cost.is_some());
    let on_two_sites =
        Comparison::new(Classifier::new().group("site")).run(&data.filter(|row| row % 4 < 2), "y").unwrap();
    assert!(has_note(&on_two_sites, NoticeKind::NoValidation) && on_two_sites.recommended().rung == Rung::Neuron);
    let on_one_site = network.fit(&data.filter(|row| row % 4 == 0), "y").unwrap();
    assert!(on_one_site.fit().notices.iter().any(|notice| notice.kind == NoticeKind::NoValidation));
}

#[test]
fn firm_verdicts_agree_from_seed_to_seed() {
    // A slight curve, which is about as large as a lead that matters.
    let data = drawn(12, 900, |x| x[0] + 0.25 * x[1] * x[1]);
    let verdicts = (0..6).map(|seed| without_networks(Classifier::new().seed(seed)).run(&data, "y").unwrap());
    let firm: Vec<Rung> =
        verdicts.filter(|verdict| !verdict.is_close()).map(|verdict| verdict.recommended().rung).collect();
    assert!(firm.windows(2).all(|pair| pair[0] == pair[1]), "{firm:?}");
    assert!(without_networks(Classifier::new()).run(&data, "y").unwrap().rounds > 1);
}

#[test]
fn the_number_of_threads_changes_no_figure() {
    let data = drawn(13, 1500, bowl_and_saddle);
    let [one, three] = [1, 3].map(|threads| {
        let verdict = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| compare(&data));
        (verdict.scores.iter().map(|score| score.log_loss).collect::<Vec<_>>(), verdict.formula)
    });
    assert_eq!(one, three);
}
