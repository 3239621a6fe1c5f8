//! The statistics of a fit against R's, whose values `tests/r/statistics.R` writes, and against simulation.

mod support;

use logitnet::{
    ByTerm, ChiSquared, Classifier, Details, ErrorKind, Interval, Link, Method, Missing, Model, Penalty,
    StandardErrors, Table,
};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use support::{PENGUINS, assert_close, csv, normals, random, softmax_truth, table};

const LINKS: [Link; 3] = [Link::Logit, Link::Probit, Link::Cloglog];

fn trial() -> Table {
    csv(include_str!("r/trial.csv"))
}

fn unpenalised() -> Classifier {
    Classifier::new().penalty(Penalty::None)
}

fn usual() -> Classifier {
    unpenalised().features(["age", "dose", "arm"])
}

fn flat(table: &ByTerm) -> Vec<f64> {
    table.iter().flatten().flatten().copied().collect()
}

/// The coefficients, less a softmax's row of zeros.
fn estimates(model: &Model) -> Vec<f64> {
    flat(&model.coefficients().unwrap()[usize::from(model.classes().len() > 2)..].to_vec())
}

fn test_numbers(test: ChiSquared) -> [f64; 3] {
    [test.statistic, test.df as f64, test.p_value]
}

/// One quantity, by its name in the R script and in that order.
fn quantity(name: &str, model: &Model, table: &Table) -> Vec<f64> {
    let (inference, analysis) = (model.inference().unwrap(), model.analyse(table).unwrap());
    match name {
        "coefficients" => estimates(model),
        "covariance" => model.covariance().unwrap().concat(),
        "std_errors" => flat(&inference.std_errors),
        "p_values" => flat(&inference.p_values),
        "low" => flat(&inference.conf_low),
        "high" => flat(&inference.conf_high),
        "r2" => vec![inference.mcfadden_r2, inference.nagelkerke_r2],
        "criteria" => vec![inference.aic.unwrap(), inference.bic.unwrap()],
        "deviances" => vec![inference.deviance, inference.null_deviance, inference.residual_df],
        "model_test" => test_numbers(inference.model_test.unwrap()).to_vec(),
        "column_tests" => {
            analysis.column_tests().unwrap().iter().filter_map(|column| column.test).flat_map(test_numbers).collect()
        }
        "effects" => analysis.marginal_effects().unwrap().iter().map(|effect| effect.effect).collect(),
        "effect_errors" => {
            analysis.marginal_effects().unwrap().iter().map(|effect| effect.std_error.unwrap()).collect()
        }
        "intervals" => {
            let rows = model.predict_intervals(table).unwrap().into_iter().flatten().take(5);
            rows.flat_map(|row| row[usize::from(row.len() == 2)..].concat()).collect()
        }
        "residuals" => (analysis.residuals().unwrap().iter())
            .flat_map(|row| [row.fitted, row.pearson, row.deviance, row.leverage, row.cooks_distance.unwrap()])
            .collect(),
        "inflation" => model.variance_inflation().unwrap().iter().map(|factor| factor.vif).collect(),
        "calibration" => (analysis.hosmer_lemeshow().unwrap().bins.iter())
            .flat_map(|bin| [bin.rows, bin.predicted, bin.observed])
            .collect(),
        "hosmer_lemeshow" => test_numbers(analysis.hosmer_lemeshow().unwrap().test.unwrap()).to_vec(),
        "linearity" => (analysis
            .linearity(model.columns().find(|name| ["age", "body_mass_g"].contains(name)).unwrap())
            .unwrap()
            .iter())
        .flat_map(|bin| [bin.mean, bin.rows, bin.observed, bin.std_error, bin.fitted])
        .collect(),
        other => panic!("the R script has a quantity `{other}`, which is not checked"),
    }
}

fn from_r(case: &str) -> Vec<(String, Vec<f64>)> {
    let all: serde_json::Value = serde_json::from_str(include_str!("r/statistics.json")).unwrap();
    let read =
        |(name, values): (&String, &serde_json::Value)| (name.clone(), serde_json::from_value(values.clone()).unwrap());
    all[case].as_object().unwrap().iter().map(read).collect()
}

/// Every quantity that R has for this case agrees to six digits, however small it is.
#[track_caller]
fn assert_matches_r(case: &str, settings: Classifier, table: &Table, target: &str) -> Model {
    let (model, mut faults) = (settings.fit(table, target).unwrap(), Vec::new());
    for (name, expected) in from_r(case) {
        let found = quantity(&name, &model, table);
        let differs = |(found, expected): &(&f64, &f64)| {
            let error = (*found - *expected).abs();
            error.is_nan() || error > 1e-6 * expected.abs()
        };
        faults.extend((found.len() != expected.len()).then(|| format!("{name}: {found:?}, but R has {expected:?}")));
        faults.extend(found.iter().zip(&expected).find(differs).map(|(a, b)| format!("{name}: {a}, but R has {b}")));
    }
    assert!(faults.is_empty(), "{case}: {faults:#?}");
    model
}

#[test]
fn penguins_match_r() {
    let settings = unpenalised().features(["body_mass_g", "bill_depth_mm", "species"]);
    let table = Table::read(PENGUINS).unwrap();
    let model = assert_matches_r("penguins", settings, &table, "sex");
    // The fourth penguin was not measured.
    assert_eq!(model.predict_intervals(&table).unwrap()[3], None);
    assert_eq!(model.analyse(&table).unwrap().residuals().unwrap()[3].row, 4);
}

#[test]
fn every_link_matches_r() {
    assert_matches_r("logit", usual(), &trial(), "cured");
    assert_matches_r("probit", usual().link(Link::Probit), &trial(), "cured");
    assert_matches_r("cloglog_with_offset", usual().link(Link::Cloglog).offset("exposure"), &trial(), "cured");
}

#[test]
fn powers_and_interactions_match_r() {
    let settings = unpenalised().features(["age", "dose", "arm", "age^2", "dose:arm", "age:dose"]);
    let model = assert_matches_r("interactions", settings, &trial(), "cured");
    assert_eq!(model.terms()[5..], ["age^2", "dose:arm=b", "dose:arm=c", "age:dose"]);
}

#[test]
fn chosen_reference_and_level_match_r() {
    let model = assert_matches_r("reference", usual().reference("arm", "c").level(0.8), &trial(), "cured");
    assert_eq!(model.terms()[3..], ["arm=a", "arm=b"]);
}

#[test]
fn successes_out_of_trials_match_r() {
    assert_matches_r("trials", usual().trials("tries"), &trial(), "wins");
    assert_matches_r("robust_trials", usual().trials("tries").robust(), &trial(), "wins");
}

#[test]
fn weights_match_r_on_repeated_rows() {
    assert_matches_r("copies", usual().weights("copies"), &trial(), "cured");
    assert_matches_r("copies_of_trials", usual().weights("copies").trials("tries"), &trial(), "wins");
    assert_matches_r("clustered_copies", usual().weights("copies").cluster("site"), &trial(), "cured");
}

#[test]
fn sandwiches_match_r() {
    assert_matches_r("robust_probit", usual().link(Link::Probit).robust(), &trial(), "cured");
    assert_matches_r("sampling", usual().sampling_weights("survey"), &trial(), "cured");
    let model =
        assert_matches_r("sampling_clusters", usual().sampling_weights("survey").cluster("site"), &trial(), "cured");
    let inference = model.inference().unwrap();
    assert_eq!((inference.errors, inference.model_test), (StandardErrors::Clustered(12), None));
}

#[test]
fn column_is_tested_with_the_aliased_terms_that_can_stand_in_for_it() {
    let is_b = trial().text("arm").unwrap().into_iter().map(|arm| arm == "b");
    let table = trial().with_labels("is_b", is_b).unwrap();
    let model =
        assert_matches_r("aliased", unpenalised().features(["age", "months", "dose", "arm", "is_b"]), &table, "cured");
    let tests = model.analyse(&table).unwrap().column_tests().unwrap();
    let freedoms: Vec<_> = tests.iter().map(|column| column.test.map(|test| test.df)).collect();
    assert_eq!(freedoms, [None, None, Some(1), Some(1), None]);
}

#[test]
fn aliased_column_changes_no_other_statistic() {
    let (table, with_months) = (trial(), unpenalised().features(["age", "months", "dose", "arm"]));
    let model = with_months.fit(&table, "cured").unwrap();
    assert_eq!(model.coefficient("months"), None);
    for (name, expected) in from_r("logit") {
        if !["covariance", "effects", "effect_errors", "column_tests"].contains(&name.as_str()) {
            assert_close(&quantity(&name, &model, &table), &expected, 1e-6);
        }
    }
}

#[test]
fn profile_intervals_match_r() {
    let profile = || usual().interval(Interval::Profile);
    assert_matches_r("profile_probit", profile().link(Link::Probit).level(0.99), &trial(), "cured");
    assert_matches_r("profile_offset", profile().link(Link::Cloglog).offset("exposure"), &trial(), "cured");
    assert_matches_r("profile_trials", profile().trials("tries"), &trial(), "wins");
}

#[test]
fn firth_and_its_profile_intervals_match_r() {
    let firth = |settings: Classifier| settings.penalty(Penalty::Firth).interval(Interval::Profile);
    assert_matches_r("firth", firth(usual()), &trial(), "cured");
    assert_matches_r("firth_copies", firth(usual().weights("copies")), &trial(), "cured");
}

#[test]
fn firth_matches_r_where_the_classes_are_separated() {
    let firth = Classifier::new().penalty(Penalty::Firth).interval(Interval::Profile);
    let x: Vec<f64> = (1..=10).map(f64::from).collect();
    assert_matches_r("firth_separated", firth.clone(), &table(&x, &[0, 0, 0, 0, 0, 1, 1, 1, 1, 1]), "y");

    let penguins = Table::read(PENGUINS).unwrap();
    let rows = penguins.text("species").unwrap().into_iter().zip(penguins.text("sex").unwrap());
    let is_gentoo =
        rows.map(|(species, sex)| if sex == "NA" { String::new() } else { (species == "Gentoo").to_string() });
    let penguins = penguins.with_labels("gentoo", is_gentoo).unwrap();
    assert_matches_r("firth_penguins", firth.features(["bill_depth_mm", "flipper_length_mm"]), &penguins, "gentoo");
}

#[test]
fn softmax_matches_r() {
    let softmax = || unpenalised().features(["dose", "arm"]);
    assert_matches_r("softmax", softmax(), &trial(), "stage");
    assert_matches_r("softmax_robust", softmax().robust(), &trial(), "stage");
    assert_matches_r("softmax_clusters", softmax().cluster("site"), &trial(), "stage");
    assert_matches_r("softmax_sampling", softmax().sampling_weights("survey"), &trial(), "stage");
    assert_matches_r("softmax_profile", softmax().interval(Interval::Profile), &trial(), "stage");
}

#[test]
fn odds_ratio_of_a_two_by_two_table_has_woolfs_interval() {
    let table = csv("smokes,ill,n\nno,no,80\nno,yes,20\nyes,no,30\nyes,yes,45\n");
    let model = unpenalised().weights("n").fit(&table, "ill").unwrap();
    let ratios = model.odds_ratios().unwrap();
    let (odds, error) = (ratios[0][1].unwrap(), (1.0 / 80.0 + 1.0 / 20.0 + 1.0 / 30.0 + 1.0 / 45.0_f64).sqrt());
    let margin = (1.959_963_984_540_054 * error).exp();
    assert_eq!(ratios[0][0], None);
    assert_close(&[&[odds.ratio], &odds.interval.unwrap()[..]].concat(), &[6.0, 6.0 / margin, 6.0 * margin], 1e-9);
    assert!(unpenalised().weights("n").link(Link::Probit).fit(&table, "ill").unwrap().odds_ratios().is_none());
}

#[test]
fn odds_ratio_is_a_ratio_of_predicted_odds_whatever_the_penalty() {
    for penalty in [Penalty::None, Penalty::l2(0.5), Penalty::l1(2.0)] {
        for target in ["cured", "stage"] {
            let model = Classifier::new()
                .features(["dose", "arm"])
                .reference("arm", "b")
                .penalty(penalty)
                .fit(&trial(), target)
                .unwrap();
            let odds = |dose: f64, arm: &str| {
                let p = model.predict_row(&[("dose", dose.into()), ("arm", arm.into())]).unwrap().probabilities;
                p[p.len() - 1] / p[0]
            };
            let found: Vec<f64> =
                model.odds_ratios().unwrap().pop().unwrap().iter().flatten().map(|odds| odds.ratio).collect();
            assert_close(
                &found,
                &[odds(1.0, "b"), odds(0.0, "a"), odds(0.0, "c")].map(|other| other / odds(0.0, "b")),
                1e-10,
            );
        }
    }
}

#[test]
fn p_value_is_right_far_into_the_tail() {
    let table = csv("x,y,n\n0,0,900\n0,1,100\n1,0,100\n1,1,900\n");
    let inference = unpenalised().weights("n").fit(&table, "y").unwrap().inference().unwrap();
    // The asymptotic series of the normal tail, whose next term is below 1e-9 here.
    let z = 81_f64.ln() / (2.0 / 900.0 + 2.0 / 100.0_f64).sqrt();
    let tail = (2.0 / std::f64::consts::PI).sqrt() * (-z * z / 2.0).exp() / z
        * (1.0 - z.powi(-2) + 3.0 * z.powi(-4) - 15.0 * z.powi(-6));
    assert!(tail < 1e-180);
    assert_close(&[inference.p_values[0][1].unwrap() / tail], &[1.0], 1e-6);
}

#[test]
fn marginal_effect_is_the_mean_slope_in_any_units_and_beside_an_extreme_row() {
    let (x, y) = softmax_truth(1, 200, 1, 2);
    let slope = unpenalised().fit_slices(&x, &y).unwrap().coefficient("V1").unwrap();
    let shifted = |shift: f64, scale: f64| x.iter().map(|x| shift + scale * x).collect::<Vec<f64>>();
    // The first row is of class 0.
    let extreme = [&[-1e9 * slope.signum()], &x[1..]].concat();
    for x in [shifted(0.0, 1e-9), shifted(1.7e9, 60.0), extreme] {
        let data = table(&x, &y);
        let model = unpenalised().fit(&data, "y").unwrap();
        let density: f64 = support::probabilities(&model, &data).chunks(2).map(|p| p[0] * p[1] / 200.0).sum();
        let effect = model.analyse(&data).unwrap().marginal_effects().unwrap()[0].effect;
        assert_close(&[effect / (density * model.coefficient("V1").unwrap())], &[1.0], 1e-6);
    }
}

#[test]
fn marginal_effects_of_a_saturated_model_are_differences_of_shares() {
    let table = csv("arm,y,n\na,0,3\na,1,1\nb,0,2\nb,1,2\nNA,0,1\nNA,1,4\n");
    let model = unpenalised().weights("n").missing(Missing::Impute).fit(&table, "y").unwrap();
    let effects = model.analyse(&table).unwrap().marginal_effects().unwrap();
    let found: Vec<f64> = effects.iter().flat_map(|effect| [effect.effect, effect.std_error.unwrap()]).collect();
    let error = |p: f64, rows: f64| (p * (1.0 - p) / rows + 0.25 * 0.75 / 4.0).sqrt();
    assert_close(&found, &[0.25, error(0.5, 4.0), 0.55, error(0.8, 5.0)], 1e-8);
}

#[test]
fn saved_model_keeps_its_inference() {
    let model = usual().interval(Interval::Profile).level(0.9).fit(&trial(), "stage").unwrap();
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("model.json")).unwrap();
    let loaded = Model::load(folder.path().join("model.json")).unwrap();
    assert_eq!(loaded.inference(), model.inference());
    assert_eq!(loaded.predict_intervals(&trial()).unwrap(), model.predict_intervals(&trial()).unwrap());
}

/// The columns that the error names must be exactly `columns`. Returns the message.
#[track_caller]
fn assert_separated(settings: Classifier, table: &Table, columns: &[&str]) -> String {
    let error = settings.fit(table, "y").map(|model| model.coefficients()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Separation, "{error}");
    let named: Vec<&str> = table.names().filter(|name| error.message().contains(&format!("`{name}`"))).collect();
    assert_eq!(named, columns, "{error}");
    error.to_string()
}

/// Three normal columns, and the class that `rule` gives each row from them and from a coin.
fn ruled(seed: u64, rows: usize, rule: impl Fn(&mut [f64], bool) -> u32) -> Table {
    let mut random = random(seed);
    let mut x = normals(&mut random, 3 * rows);
    let y: Vec<u32> = x.chunks_mut(3).map(|row| rule(row, random.random())).collect();
    table(&x, &y)
}

/// Seeds, numbers of rows and links.
fn trials_of_separation() -> impl Iterator<Item = (u64, usize, Classifier)> {
    let sizes = (0..8).map(|seed| (seed, 60 + 100 * seed as usize)).chain([(8, 30_000)]);
    sizes
        .flat_map(|(seed, rows)| LINKS.map(|link| (seed, rows, unpenalised().link(link))))
        .inspect(|(seed, rows, _)| println!("{seed}: {rows} rows"))
}

#[test]
fn complete_separation_names_its_column() {
    for (seed, rows, settings) in trials_of_separation() {
        let message = assert_separated(settings, &ruled(seed, rows, |x, _| u32::from(x[1] > 0.3)), &["V2"]);
        assert!(message.contains("l2") && message.contains("Firth"), "{message}");
    }
}

#[test]
fn quasi_complete_separation_names_its_column() {
    for (seed, rows, settings) in trials_of_separation() {
        let rule = |x: &mut [f64], coin: bool| {
            x[0] = 7.0 + x[0].round();
            u32::from(if x[0] == 7.0 { coin } else { x[0] > 7.0 })
        };
        assert_separated(settings, &ruled(seed, rows, rule), &["V1"]);
    }
}

#[test]
fn separation_by_a_combination_names_its_columns() {
    for (seed, rows, settings) in trials_of_separation() {
        let message =
            assert_separated(settings.clone(), &ruled(seed, rows, |x, _| u32::from(x[0] > x[2])), &["V1", "V3"]);
        assert!(message.contains("combination"), "{message}");
        let quasi = |x: &mut [f64], coin: bool| {
            (x[0], x[2]) = (x[0].round(), x[2].round());
            u32::from(if x[0] == x[2] { coin } else { x[0] > x[2] })
        };
        assert_separated(settings, &ruled(seed, rows, quasi), &["V1", "V3"]);
    }
}

#[test]
fn level_with_one_class_is_named_with_its_rows() {
    for (seed, rows, settings) in trials_of_separation() {
        let (x, mut y) = softmax_truth(seed, rows, 2, 2);
        y[10..13].fill(1);
        // As the first level it is the reference, and has no term of its own.
        for rare in ["aaa", "zzz"] {
            let wards = (0..rows).map(|row| if (10..13).contains(&row) { rare } else { ["east", "west"][row % 2] });
            let message =
                assert_separated(settings.clone(), &table(&x, &y).with_labels("ward", wards).unwrap(), &["ward"]);
            assert!(message.contains(&format!("`ward={rare}` (3 rows)")) && !message.contains("east"), "{message}");
        }
    }
}

#[test]
fn one_separated_class_among_many_is_found() {
    for (seed, rows, _) in trials_of_separation().step_by(LINKS.len()) {
        for apart in 0..3 {
            let rule = |x: &mut [f64], coin: bool| (apart + if x[2] > 0.5 { 0 } else { 1 + u32::from(coin) }) % 3;
            let message = assert_separated(unpenalised(), &ruled(seed, rows, rule), &["V3"]);
            assert!(!message.contains("Firth"), "{message}");
        }
        let ordered = |x: &mut [f64], _| (x[0] + 2.0).clamp(0.0, 3.5) as u32;
        assert_separated(unpenalised(), &ruled(seed, rows, ordered), &["V1"]);
    }
}

#[test]
fn separation_is_found_in_a_table_large_enough_to_be_sampled() {
    let (rows, width) = (150_000, 20);
    let (x, mut y) = softmax_truth(3, rows, width, 2);
    y[70_000..70_002].fill(0);
    let flag = (0..rows).map(|row| f64::from((70_000..70_002).contains(&row)));
    assert_separated(unpenalised(), &table(&x, &y).with_numbers("flag", flag).unwrap(), &["flag"]);
}

#[test]
fn column_that_gives_the_answer_away_is_named_alone_among_many() {
    let x = normals(&mut random(4), 400 * 80);
    let y: Vec<u32> = x.chunks(80).map(|row| u32::from(row[41] > 0.0)).collect();
    assert_separated(unpenalised(), &table(&x, &y), &["V42"]);
}

#[test]
fn trials_with_only_successes_past_a_dose_are_separated() {
    let table = csv("dose,y,n\n1,0,10\n2,0,10\n3,4,10\n4,10,10\n");
    assert_separated(unpenalised().trials("n"), &table, &["dose"]);
}

#[test]
fn extreme_row_is_not_separation() {
    for (seed, rows, settings) in trials_of_separation().filter(|&(_, rows, _)| rows < 500) {
        let (x, y) = softmax_truth(seed, rows, 2, 2);
        let model = settings.fit_slices(&x, &y).unwrap();
        // A row so far out on its own class's side has no pull on the fit.
        for size in [1e4, 1e8, 1e12] {
            let far = [size * model.coefficient("V1").unwrap().signum(), 0.0];
            let with_far = settings.fit_slices(&[&x[..], &far].concat(), &[&y[..], &[1]].concat()).unwrap();
            assert_close(&estimates(&with_far), &estimates(&model), 1e-6);
        }
    }
}

#[test]
fn one_overlapping_pair_is_not_separation() {
    for (rows, link) in [20, 200, 20_000].into_iter().flat_map(|rows| LINKS.map(|link| (rows, link))) {
        let x: Vec<f64> = (0..rows).map(f64::from).collect();
        let mut y: Vec<u32> = (0..rows).map(|row| u32::from(row >= rows / 2)).collect();
        y.swap(rows as usize / 2 - 1, rows as usize / 2);
        let model = unpenalised().link(link).fit_slices(&x, &y).unwrap();
        assert!((0.5..2.0).contains(&model.coefficient("V1").unwrap()), "{link}, {rows} rows");
    }
}

#[test]
fn meaningless_combinations_are_refused_with_the_nearest_that_works() {
    let (l2, lda) = (|| usual().penalty(Penalty::default()), || usual().method(Method::Lda));
    let firth = || usual().penalty(Penalty::Firth);
    let cases = [
        (usual().link(Link::Probit), "stage", "leave out .link("),
        (usual().offset("exposure"), "stage", "feature"),
        (usual().threshold(0.2), "stage", "most probable"),
        (firth(), "stage", "Penalty::l2"),
        (firth().link(Link::Probit), "cured", "Link::Logit"),
        (firth().robust(), "cured", "Penalty::None"),
        (firth().hidden([4]), "cured", "Penalty::l2"),
        (firth().sampling_weights("survey").level(0.9), "cured", "Penalty::None"),
        (l2().robust(), "cured", "Penalty::None"),
        (l2().cluster("site"), "cured", "Penalty::None"),
        (l2().level(0.9), "cured", "Penalty::None"),
        (l2().interval(Interval::Profile), "cured", "Penalty::None"),
        (l2().balanced().costs(1.0, 4.0), "cured", ".costs(…) alone"),
        (usual().hidden([4]).robust(), "cured", ".hidden("),
        (usual().hidden([4]).link(Link::Probit), "cured", ".link("),
        (usual().balanced().robust(), "cured", ".sampling_weights("),
        (usual().weights("survey").robust(), "cured", ".sampling_weights("),
        (usual().weights("copies").sampling_weights("survey"), "cured", "one column"),
        (usual().robust().interval(Interval::Profile), "cured", "Interval::Wald"),
        (usual().sampling_weights("survey").interval(Interval::Profile), "cured", "Interval::Wald"),
        (usual().level(95.0), "cured", "0.95"),
        (usual().epochs(5), "cured", ".hidden("),
        (lda().robust(), "cured", "Method::Network"),
        (lda().penalty(Penalty::l2(1.0)), "cured", "Method::Network"),
        (lda().offset("exposure"), "cured", "feature"),
    ];
    for (settings, target, help) in cases {
        let error = settings.fit(&trial(), target).unwrap_err();
        assert!(error.kind() == ErrorKind::Settings && error.help().contains(help), "{error}");
    }
}

#[test]
fn statistics_that_a_model_lacks_are_refused() {
    let table = trial();
    let fit = |settings: Classifier, target| settings.fit(&table, target).unwrap();
    let (l2, softmax) = (fit(usual().penalty(Penalty::default()), "cured"), fit(usual(), "stage"));
    assert!(l2.inference().is_none() && l2.covariance().is_err() && l2.variance_inflation().is_err());
    assert!(l2.predict_intervals(&table).is_err() && l2.analyse(&table).unwrap().residuals().is_err());
    let analysis = softmax.analyse(&table).unwrap();
    assert!(analysis.residuals().is_err() && analysis.hosmer_lemeshow().is_err() && analysis.linearity("age").is_err());
    assert!(l2.analyse(&table).unwrap().linearity("arm").is_err());
    for settings in [
        usual().cluster("site"),
        usual().sampling_weights("survey"),
        usual().penalty(Penalty::Firth),
        usual().method(Method::Lda),
    ] {
        let model = fit(settings, "cured");
        assert!(
            model.inference().unwrap().model_test.is_none() && model.analyse(&table).unwrap().column_tests().is_err()
        );
    }
    for settings in [usual().weights("survey"), usual().balanced()] {
        let model = fit(settings, "cured");
        assert!(model.inference().is_none());
        assert!(model.fit().notices.iter().any(|notice| notice.message.contains(".sampling_weights(")));
    }
}

#[test]
fn summary_reads_the_strongest_odds_ratio_and_for_a_power_or_a_product_a_contrast() {
    let sentence = |features: &[&str], link: Link| {
        let model = unpenalised().features(features.iter().copied()).link(link).fit(&trial(), "cured").unwrap();
        let summary = model.summary().to_string();
        assert!(link == Link::Logit || !summary.contains("odds"), "{summary}");
        summary
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .split_once("held fixed, ")
            .map(|(_, rest)| rest.to_owned())
    };
    let ratio = from_r("logit")[0].1[1].exp();
    let expected = format!("each extra unit of `age` multiplies the odds of `1` by {ratio:.3}.");
    assert!(sentence(&["age", "dose", "arm"], Link::Logit).unwrap().starts_with(&expected));
    assert!(sentence(&["dose", "arm", "age"], Link::Logit).unwrap().starts_with(&expected));
    assert!(sentence(&["dose", "age", "age^2"], Link::Logit).unwrap().starts_with("`age="));
    assert!(sentence(&["dose", "arm"], Link::Logit).unwrap().starts_with("`arm=b` rather than `arm=a`"));
    assert!(sentence(&["dose", "arm", "dose:arm"], Link::Logit).unwrap().contains(", at `"));
    assert_eq!(sentence(&["age", "dose"], Link::Probit), None);
}

#[test]
fn details_show_every_table_that_was_asked_for() {
    let (table, mut details) = (trial(), Details::default());
    let model = usual().fit(&table, "cured").unwrap();
    let analysis = model.analyse(&table).unwrap();
    details.column_tests = analysis.column_tests().ok();
    details.marginal_effects = analysis.marginal_effects().ok();
    details.hosmer_lemeshow = analysis.hosmer_lemeshow().ok();
    details.variance_inflation = model.variance_inflation().ok();
    details.linearity = vec![("age".to_owned(), analysis.linearity("age").unwrap())];
    details.covariance = Some((model.terms(), model.covariance().unwrap()));
    let text = details.to_string();
    println!("{}\n{text}", model.summary());
    for title in ["Likelihood-ratio", "marginal effects", "Hosmer–Lemeshow", "VIF", "linear in `age`", "Covariance"] {
        assert!(text.contains(title), "{text}");
    }
}

/// Fits many drawn tables. Each coefficient's 95% interval must cover `truth` within four standard errors of 95% of the
/// time, and the covariance that the fits report must be the one that their estimates show.
#[track_caller]
fn assert_covers(settings: Classifier, truth: &[f64], draw: impl Fn(&mut Xoshiro256PlusPlus) -> Table) {
    const FITS: f64 = 2000.0;
    let (size, mut random) = (truth.len(), random(0));
    let (mut covered, mut reported, mut shown) = (vec![0.0; size], vec![0.0; size * size], vec![0.0; size * size]);
    for _ in 0..FITS as usize {
        let model = settings.fit(&draw(&mut random), "y").unwrap();
        let (inference, found, covariance) =
            (model.inference().unwrap(), estimates(&model), model.covariance().unwrap());
        let (low, high) = (flat(&inference.conf_low), flat(&inference.conf_high));
        for i in 0..size {
            covered[i] += f64::from((low[i]..=high[i]).contains(&truth[i])) / FITS;
            for j in 0..size {
                reported[i * size + j] += covariance[i][j] / FITS;
                shown[i * size + j] += (found[i] - truth[i]) * (found[j] - truth[j]) / FITS;
            }
        }
    }
    println!("coverage: {covered:.3?}");
    assert_close(&covered, &vec![0.95; size], 4.0 * (0.95 * 0.05 / FITS).sqrt());
    let scaled = |matrix: &[f64]| -> Vec<f64> {
        let deviation = |i: usize| reported[i * size + i].sqrt();
        (0..size * size).map(|at| matrix[at] / (deviation(at / size) * deviation(at % size))).collect()
    };
    assert_close(&scaled(&shown), &scaled(&reported), 4.0 * (2.0 / FITS).sqrt());
}

fn pick(random: &mut Xoshiro256PlusPlus, odds: &[f64]) -> usize {
    let mut left = random.random::<f64>() * odds.iter().sum::<f64>();
    odds.iter()
        .take_while(|&&odds| {
            left -= odds;
            left > 0.0
        })
        .count()
}

/// Rows from a softmax regression on two columns. `truth` is each later class's intercept and two weights.
fn draw_softmax(random: &mut Xoshiro256PlusPlus, rows: usize, truth: &[f64]) -> (Vec<f64>, Vec<u32>) {
    let x: Vec<f64> = normals(random, 2 * rows).iter().map(|x| x + 1.0).collect();
    let label = |x: &[f64]| {
        let odds: Vec<f64> =
            [1.0].into_iter().chain(truth.chunks(3).map(|b| (b[0] + b[1] * x[0] + b[2] * x[1]).exp())).collect();
        pick(random, &odds) as u32
    };
    let y = x.chunks(2).map(label).collect();
    (x, y)
}

#[test]
fn wald_intervals_cover_95_times_in_100() {
    for truth in [&[-0.5, 0.8, -0.4][..], &[-0.5, 0.8, -0.4, 0.3, 0.0, -0.6]] {
        assert_covers(unpenalised(), truth, |random| {
            let (x, y) = draw_softmax(random, 500, truth);
            table(&x, &y)
        });
    }
}

#[test]
fn clustered_intervals_cover_where_every_row_comes_twice() {
    let truth = [-0.5, 0.8, -0.4];
    assert_covers(unpenalised().cluster("pair"), &truth, |random| {
        let (x, y) = draw_softmax(random, 400, &truth);
        table(&x.repeat(2), &y.repeat(2)).with_numbers("pair", (0..400).chain(0..400)).unwrap()
    });
}

#[test]
fn intervals_of_fishers_discriminant_cover_95_times_in_100() {
    // The covariance is L L' for L = [[1, 0], [0.6, 0.8]], so its inverse is [[1, -0.6], [-0.6, 1]] / 0.64.
    let (means, priors) = ([[1.0, 2.0], [2.5, 2.0], [0.5, 3.5]], [0.5, 0.15, 0.35_f64]);
    for classes in [2, 3] {
        let of_class = |class: usize| {
            let [d, middle] = [-1.0, 1.0].map(|sign| [0, 1].map(|at| means[class][at] + sign * means[0][at]));
            let b = [(d[0] - 0.6 * d[1]) / 0.64, (d[1] - 0.6 * d[0]) / 0.64];
            [(priors[class] / priors[0]).ln() - (b[0] * middle[0] + b[1] * middle[1]) / 2.0, b[0], b[1]]
        };
        let truth: Vec<f64> = (1..classes).flat_map(of_class).collect();
        assert_covers(Classifier::new().method(Method::Lda), &truth, |random| {
            let y: Vec<u32> = (0..500).map(|_| pick(random, &priors[..classes]) as u32).collect();
            let row = |(&class, z): (&u32, &[f64])| {
                let mean = means[class as usize];
                [mean[0] + z[0], mean[1] + 0.6 * z[0] + 0.8 * z[1]]
            };
            table(&y.iter().zip(normals(random, 1000).chunks(2)).flat_map(row).collect::<Vec<_>>(), &y)
        });
    }
}

/// Numbers `V1`, `V2`, …, of which the first matters far more than the others, a 0/1 column, and a category.
fn mixed(width: usize, classes: usize) -> Table {
    let rows = 1500;
    let (mut x, y) = softmax_truth(7, rows, width, classes);
    x.chunks_mut(width).zip(&y).for_each(|(row, &class)| row[0] += 3.0 * f64::from(class % 2));
    let flags = (0..rows).map(|row| f64::from(x[row * width + 1] + x[row * width + 2] * x[row * width + 3] > 0.0));
    let table = table(&x, &y).with_numbers("flag", flags).unwrap();
    table.with_labels("site", (0..rows).map(|row| ["a", "b", "c"][row * row % 7 % 3])).unwrap()
}

#[test]
fn column_tests_are_the_differences_of_separate_fits() {
    for (width, classes, link) in [(70, 2, Link::Logit), (8, 2, Link::Probit), (25, 3, Link::Logit)] {
        let table = mixed(width, classes);
        let model = unpenalised().link(link).fit(&table, "y").unwrap();
        let tests = model.analyse(&table).unwrap().column_tests().unwrap();
        for column in tests[..2].iter().chain(&tests[width - 1..]) {
            let smaller = unpenalised().link(link).ignore([column.name.as_str()]).fit(&table, "y").unwrap();
            let statistic = 2.0 * (model.fit().log_likelihood - smaller.fit().log_likelihood);
            assert_close(&[column.test.unwrap().statistic], &[statistic], 1e-9);
            assert_eq!(column.test.unwrap().df, (classes - 1) * if column.name == "site" { 2 } else { 1 });
        }
    }
}

#[test]
fn marginal_effects_are_mean_changes_in_the_predictions() {
    for (width, classes, link) in [(40, 2, Link::Logit), (8, 2, Link::Cloglog), (12, 4, Link::Logit)] {
        let table = mixed(width, classes);
        let model = unpenalised().link(link).fit(&table, "y").unwrap();
        let effects = model.analyse(&table).unwrap().marginal_effects().unwrap();
        // The last class's mean probability, with each cell of a column rewritten.
        let mean = |column: &str, change: &dyn Fn(&str) -> String| {
            let changed = table.names().fold(Table::new(), |changed, name| {
                let cells = table.text(name).unwrap().into_iter();
                changed.with_labels(name, cells.map(|cell| if name == column { change(&cell) } else { cell })).unwrap()
            });
            let p = support::probabilities(&model, &changed);
            p[classes - 1..].iter().step_by(classes).sum::<f64>() / table.rows() as f64
        };
        let set = |column: &str, value: &str| mean(column, &|_| value.to_owned());
        let last = format!("V{width}");
        let moved = |by: f64| mean(&last, &|cell| (cell.parse::<f64>().unwrap() + by).to_string());
        for (name, expected) in [
            (last.as_str(), (moved(1e-4) - moved(-1e-4)) / 2e-4),
            ("flag", set("flag", "1") - set("flag", "0")),
            ("site=c", set("site", "c") - set("site", "a")),
        ] {
            assert_close(&[effects.iter().rfind(|effect| effect.name == name).unwrap().effect], &[expected], 1e-8);
        }
    }
}

#[test]
fn leverages_add_up_to_the_number_of_coefficients() {
    let table = mixed(20, 2);
    for (ignored, coefficients) in [("site", 22.0), ("flag", 23.0)] {
        let model = unpenalised().ignore([ignored]).fit(&table, "y").unwrap();
        let residuals = model.analyse(&table).unwrap().residuals().unwrap();
        assert_close(&[residuals.iter().map(|residual| residual.leverage).sum()], &[coefficients], 1e-10);
    }
}
