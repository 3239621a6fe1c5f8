//! The language of features, and the readings of a fit with curves. `tests/r/terms.R` writes the expected values.

mod support;

use burn::tensor::Device;
use logitnet::{Cause, Classifier, Contrast, ContrastValue, Link, Missing, Model, Penalty, Result, Table, Term};
use proptest::prelude::*;
use support::{assert_close, cases, csv, probabilities, softmax_truth, table};

fn trial() -> Table {
    Table::read("tests/r/trial.csv").unwrap()
}

fn from_r(name: &str) -> Vec<f64> {
    let all: serde_json::Value = serde_json::from_str(include_str!("r/terms.json")).unwrap();
    serde_json::from_value(all[name].clone()).unwrap()
}

fn unpenalised() -> Classifier {
    Classifier::new().penalty(Penalty::None)
}

fn curved() -> Model {
    unpenalised().features(["spline(age,2)", "arm", "log(dose)", "spline(age,2):arm"]).fit(&trial(), "cured").unwrap()
}

#[test]
fn a_spline_has_the_terms_of_rs_ns_inside_and_outside_its_knots() -> Result<()> {
    let ages = Table::new().with_numbers("age", [-20.0, 30.0, 44.5, 50.0, 61.0, 150.0])?;
    let heaped = trial().numbers("age")?.into_iter().map(|age| if age > 38.0 && age < 62.0 { 50.0 } else { age });
    let heaped = Table::new().with_numbers("age", heaped)?.with_numbers("cured", trial().numbers("cured")?)?;
    for (case, df, table) in
        [("df1", 1, trial()), ("df4", 4, trial()), ("df7", 7, trial()), ("heaped", 4, heaped), ("copies", 4, trial())]
    {
        let settings = Classifier::new().features([Term::spline("age", df)]);
        let model = if case == "copies" { settings.weights("copies") } else { settings }.fit(&table, "cured")?;
        let b: Vec<f64> = model.coefficients().unwrap()[0].iter().flatten().copied().collect();
        let logit = |terms: &[f64]| b[0] + terms.iter().zip(&b[1..]).map(|(x, b)| x * b).sum::<f64>();
        let expected: Vec<f64> = from_r(case).chunks(df).flat_map(|terms| [0.0, logit(terms)]).collect();
        assert_close(model.predict(&ages)?.logit_matrix(), &expected, 1e-9);
    }
    Ok(())
}

#[test]
fn curves_by_level_have_rs_coefficients_tests_and_contrasts() -> Result<()> {
    let (model, trial) = (curved(), trial());
    let flat = |rows: logitnet::ByTerm| rows.concat().into_iter().flatten().collect::<Vec<f64>>();
    assert_close(&flat(model.coefficients().unwrap()), &from_r("coefficients"), 1e-6);
    assert_close(&flat(model.inference().unwrap().std_errors), &from_r("std_errors"), 1e-6);

    let analysis = model.analyse(&trial)?;
    let age = &analysis.column_tests()?[0];
    let tests =
        [age.test, age.nonlinear].map(Option::unwrap).map(|test| [test.statistic, test.df as f64, test.p_value]);
    assert_close(&tests.concat(), &from_r("age_tests"), 1e-6);

    let found = &analysis.contrast(&Contrast::new("age", 60, 40).at("arm", "b"))?[0];
    let odds = [found.odds_ratio, found.odds_ratio_low, found.odds_ratio_high];
    assert_close(&odds.map(Option::unwrap), &from_r("odds_ratio"), 1e-6);
    let risk = [found.risk_difference, found.risk_difference_low, found.risk_difference_high];
    assert_close(&risk.map(Option::unwrap), &from_r("risk_difference"), 1e-6);
    Ok(())
}

#[test]
fn a_saved_model_gives_contrasts_of_the_quartiles_within_each_level() -> Result<()> {
    let model = Model::from_bytes(&curved().to_bytes())?;
    let [upper, lower] = from_r("quartiles")[..] else { panic!() };
    let expected = ["a", "b", "c"].map(|arm| Contrast::new("age", upper, lower).at("arm", arm));
    assert_eq!(model.default_contrasts()[..3], expected);
    assert!(model.summary().to_string().contains(&format!("age={upper} vs {lower} at arm=b")));
    Ok(())
}

#[cfg(feature = "report")]
#[test]
fn the_page_has_bands_and_draws_contrasts() -> Result<()> {
    let page = curved().report(&trial(), &logitnet::Details::default(), &[])?;
    assert!(page.contains("<polygon") && page.contains("the contrast shown"));
    Ok(())
}

#[test]
fn a_contrast_of_a_plain_level_is_its_odds_ratio_for_every_class() -> Result<()> {
    let trial = trial();
    let model = unpenalised().features(["dose", "arm"]).reference("stage", "late").fit(&trial, "stage")?;
    let ratios: Vec<_> = model.odds_ratios().unwrap().iter().filter_map(|row| row[2]).collect();
    let contrasts = model.analyse(&trial)?.contrast(&Contrast::new("arm", "b", "a"))?;
    assert_eq!((contrasts.len(), &contrasts[0].value), (2, &ContrastValue::Level("b".into())));
    for (contrast, odds) in contrasts.iter().zip(ratios) {
        let found = [contrast.odds_ratio, contrast.odds_ratio_low].map(Option::unwrap);
        assert_close(&found, &[odds.ratio, odds.interval.unwrap()[0]], 1e-10);
    }
    Ok(())
}

#[test]
fn built_terms_are_the_written_ones() -> Result<()> {
    let table = trial().with_numbers("a*(b, c)", trial().numbers("survey")?)?;
    let column = Term::column;
    for (term, text, last) in [
        (Term::spline("age", 2).crossed(column("arm")), "spline(age,2)*arm", "spline(age,2)[2]:arm=c"),
        (Term::log("a*(b, c)").power(2), "log(`a*(b, c)`)^2", "log(a*(b, c))^2"),
        (column("age").crossed(column("dose")).times(column("site")), "(age*dose):site", "age:dose:site"),
        (Term::steps("age", 8).times(Term::log1p("dose")), "steps(age):log1p(dose)", "steps(age)[8]:log1p(dose)"),
    ] {
        assert_eq!((term.to_string().as_str(), table.names_in(text).len()), (text, 1));
        let built = Classifier::new().features([term]).fit(&table, "cured")?;
        assert_eq!(built.inputs().last().unwrap(), last);
        assert_eq!(built.to_bytes(), Classifier::new().features([text]).fit(&table, "cured")?.to_bytes());
    }
    Ok(())
}

#[test]
fn overlaps_count_once_and_a_spline_stands_for_its_line() -> Result<()> {
    let model = unpenalised().features(["age*arm", "age*dose", "spline(age,2)"]).fit(&trial(), "cured")?;
    let expected = "arm=b arm=c age:arm=b age:arm=c dose age:dose spline(age,2)[1] spline(age,2)[2]";
    assert_eq!(model.inputs().join(" "), expected);
    Ok(())
}

#[test]
fn a_term_without_a_meaning_is_refused() {
    for (text, reason) in [
        ("spline(arm)", "curve of a category"),
        ("spline(age,0)", "from 1 to 100"),
        ("steps(age,many)", "not a whole number"),
        ("spline(age)^2", "not a power of one column"),
        ("spline(log(age))", "not another term"),
        ("log(age,2)", "too many arguments"),
        ("sqrt(age)", "nor a function"),
        ("spline(age", "nor a function"),
        ("age*", "lacks a term"),
        ("age*age", "by itself"),
        ("log(exposure)", "line 2"),
        (&format!("{}age{}", "(".repeat(999), ")".repeat(999)), "too deeply"),
    ] {
        let error = Classifier::new().features([text]).fit(&trial(), "cured").unwrap_err();
        assert!(error.message().contains(reason), "{error}");
    }
}

#[test]
fn rows_and_tables_are_scored_alike_by_every_kind_of_model() -> Result<()> {
    let new = csv("age,dose,arm\n45,1.5,b\n,0.2,c\n200,,a\n50,0,a\n");
    let rows =
        [(Some(45.0), Some(1.5), "b"), (None, Some(0.2), "c"), (Some(200.0), None, "a"), (Some(50.0), Some(0.0), "a")];
    let terms = ["arm*spline(age,2)", "steps(age,2):spline(dose,2):arm", "log(dose)^2"];
    let usual = Classifier::new().features(terms).missing(Missing::Keep);
    for (settings, target) in [
        (usual.clone().link(Link::Probit), "cured"),
        (usual.clone().penalty(Penalty::l1(10.0)), "stage"),
        (usual.clone().hidden([3]).epochs(2), "stage"),
        (usual.clone().hidden_auto().epochs(2), "cured"),
    ] {
        let model = Model::from_bytes(&settings.fit(&trial(), target)?.to_bytes())?;
        let all = model.predict(&new)?;
        for (index, (age, dose, arm)) in rows.into_iter().enumerate() {
            let one = model.predict_row(&[("age", age.into()), ("dose", dose.into()), ("arm", arm.into())])?;
            assert_close(&one.probabilities, all.probabilities(index).unwrap_or_default(), 1e-9);
            assert_eq!(one.probabilities.is_empty(), index == 3);
        }
        assert_eq!(all.caveats()[0].cause, Cause::OutsideDomain);
    }
    assert_eq!(usual.encoder(&trial(), "cured")?.inputs(&trial(), &Device::flex())?.dims(), [90, 24]);
    Ok(())
}

#[test]
fn the_slope_of_a_logarithm_holds_over_many_magnitudes() -> Result<()> {
    let (z, y) = softmax_truth(2, 300, 1, 2);
    let x: Vec<f64> = z.iter().map(|z| (6.0 * z).exp()).collect();
    let data = table(&x, &y);
    let model = unpenalised().features(["log(V1)"]).fit(&data, "y")?;
    let density: f64 = probabilities(&model, &data).chunks(2).zip(&x).map(|(p, x)| p[0] * p[1] / x / 300.0).sum();
    let effect = model.analyse(&data)?.marginal_effects()?[0].effect;
    assert_close(&[effect / (density * model.coefficient("log(V1)").unwrap())], &[1.0], 1e-6);
    Ok(())
}

#[test]
fn no_coefficient_stands_beside_an_odds_ratio_that_points_the_other_way() -> Result<()> {
    for target in ["cured", "stage"] {
        let model = Classifier::new().features(["age", "arm"]).fit(&trial(), target)?;
        let text = model.coefficients_csv()?;
        for cells in text.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
            if let (Ok(coefficient), Ok(ratio)) = (cells[2].parse::<f64>(), cells[8].parse::<f64>()) {
                assert_close(&[ratio], &[coefficient.exp()], 1e-12);
            }
        }
        assert!(text.contains("arm=c vs a") && model.summary().to_string().contains("arm=c vs a"));
    }
    Ok(())
}

#[test]
fn the_headline_takes_the_column_that_matters_most() -> Result<()> {
    let (x, y) = softmax_truth(5, 400, 1, 2);
    let data = table(&x, &y).with_numbers("noise", (0..400).map(|row| f64::from(row % 7) / 1000.0))?;
    for settings in [unpenalised(), Classifier::new()] {
        for (term, words) in [("V1", "each extra unit of `V1`"), ("spline(V1)", "held fixed, `V1=")] {
            let summary = settings.clone().features(["noise", term]).fit(&data, "y")?.summary().to_string();
            assert!(summary.contains(words), "{summary}");
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn weights_equal_repeated_rows_in_any_units(seed: u64, size in 1..7_usize, is_spline: bool, power in -6..6) {
        let (x, y) = softmax_truth(seed, 80, 1, 3);
        let x: Vec<f64> = x.iter().map(|x| (4.0 * x).round()).collect();
        let copies: Vec<u32> = (0..80).map(|row| (row + 1) % 4).collect();
        let moved: Vec<f64> = x.iter().map(|x| (x + 1000.0) * 10_f64.powi(power)).collect();
        let weighted = table(&moved, &y).with_numbers("w", copies.clone())?;
        let rows = (0..80).flat_map(|row| std::iter::repeat_n(row, copies[row] as usize));
        let settings = Classifier::new().features([if is_spline { Term::spline } else { Term::steps }("V1", size)]);
        let expected = probabilities(&settings.fit(&table(&x, &y).take(rows)?, "y")?, &table(&x, &y));
        assert_close(&probabilities(&settings.weights("w").fit(&weighted, "y")?, &weighted), &expected, 1e-5);
    }

    #[test]
    fn no_list_of_features_causes_a_panic(list in r"(age|arm|dose|log\(|spline\(|steps\(|[.,:*^()`é 2]){1,9}") {
        let trial = trial();
        let _ = Classifier::new().features(trial.names_in(&list)).fit(&trial, "cured");
    }
}
