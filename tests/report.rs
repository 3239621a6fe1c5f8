//! HTML pages: which plots they hold, and that they stay safe and small.
#![cfg(feature = "report")]

mod support;

use std::process::Command;

use logitnet::{
    Candidate, Classifier, Comparison, Details, Evaluation, Link, Method, Penalty, Strength, Table, Verdict,
};
use support::{PENGUINS, csv, normals, random, softmax_truth, table};

const MOST_BYTES: usize = 2_000_000;

fn penguins() -> Table {
    Table::read(PENGUINS).unwrap()
}

/// A disc of one class inside the other, which no straight line separates.
fn rings() -> Table {
    let x = normals(&mut random(0), 2 * 400);
    table(&x, &x.chunks(2).map(|row| u32::from(row[0].hypot(row[1]) < 1.2)).collect::<Vec<_>>())
}

fn page(classifier: Classifier, table: &Table, target: &str) -> String {
    classifier.fit(table, target).unwrap().report(table, &Details::default(), &[]).unwrap()
}

fn compare(table: &Table, target: &str) -> Verdict {
    let models = [Candidate::Baseline, Candidate::Logistic, Candidate::Hidden(vec![8])];
    Comparison::new(Classifier::new()).models(models).run(table, target).unwrap()
}

fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0).collect()
}

/// The figures' headings, of a page that must also be small and free of numbers that went wrong.
#[track_caller]
fn figures(page: &str) -> Vec<&str> {
    assert!(page.len() < MOST_BYTES, "{} bytes", page.len());
    assert!(["NaN", "inf<", "inf\"", "inf,", "inf "].iter().all(|number| !page.contains(number)));
    between(page, "<figcaption><h2>", "</h2>")
}

#[test]
fn one_neuron_gets_its_curve_odds_ratios_and_diagnostics() {
    let page = page(Classifier::new().penalty(Penalty::None), &penguins(), "sex");
    let expected = [
        "The fitted curve",
        "Odds ratios",
        "Which columns matter",
        "Decision regions",
        "Effect curves",
        "Observed against fitted log-odds",
        "Residuals and influence",
    ];
    assert_eq!(figures(&page), expected);
    assert!(page.contains("Bars are 95% intervals") && page.contains("<td>(Intercept)</td>"));
}

#[test]
fn the_page_opens_with_the_column_that_decides_the_class() {
    let x = normals(&mut random(1), 5 * 300);
    let table = table(&x, &x.chunks(5).map(|row| u32::from(row[3] + 0.1 * row[0] > 0.0)).collect::<Vec<_>>());
    let page = page(Classifier::new(), &table, "y");
    assert!(between(&page, "<body><h1>", "</h1>")[0].ends_with("depend most on <code>V4</code>."));
}

#[test]
fn odds_ratios_are_for_a_step_that_suits_the_column() {
    let page = page(Classifier::new().features(["body_mass_g", "bill_depth_mm"]), &penguins(), "sex");
    assert!(page.contains(">body_mass_g +1000<") && !page.contains("bill_depth_mm +"));
}

#[test]
fn both_columns_of_an_interaction_get_an_effect_curve() {
    let page = page(Classifier::new().features(["species", "body_mass_g", "species:body_mass_g"]), &penguins(), "sex");
    assert_eq!(figures(&page)[..4], ["The fitted curve", "Odds ratios", "Which columns matter", "Effect curves"]);
    assert!(page.contains("<h3>species</h3>") && page.contains("probability of male against body_mass_g"));
}

#[test]
fn a_column_is_binned_under_any_spelling_that_looks_the_same() {
    let x = normals(&mut random(4), 60);
    let table = Table::new().with_numbers("Caf\u{e9} size", x).unwrap();
    let table = table.with_labels("y", (0..60).map(|row| row % 3 == 0)).unwrap();
    let model = Classifier::new().fit(&table, "y").unwrap();
    assert_eq!(model.analyse(&table).unwrap().linearity("cafe\u{301}\u{a0}size").unwrap().len(), 10);
}

#[test]
fn a_network_gets_its_drawing_and_learning_curves() {
    let page = page(Classifier::new().hidden([6, 4]).epochs(20), &penguins(), "species");
    assert_eq!(
        figures(&page),
        ["The network", "Learning curves", "Which columns matter", "Decision regions", "Effect curves"]
    );
}

#[test]
fn a_tuned_lasso_gets_its_path_and_cross_validation_curve() {
    let (table, classifier) = (penguins(), Classifier::new().penalty(Penalty::l1(Strength::Auto)));
    let (model, path) = (classifier.fit(&table, "sex").unwrap(), classifier.path(&table, "sex", &[]).unwrap());
    let page = model.report(&table, &Details::default(), &path).unwrap();
    assert_eq!(figures(&page)[2..4], ["The penalty path", "The cross-validation curve"]);

    let other = classifier.features(["body_mass_g"]).fit(&table, "sex").unwrap();
    assert!(other.report(&table, &Details::default(), &path).unwrap_err().message().contains("other terms"));
}

#[test]
fn every_kind_of_model_gets_the_plots_that_apply() {
    let rows = (0..60).map(|at| {
        format!("{},{},{},{},9,{}\n", at % 7, at % 5, 1 + at % 3, at % 7 + at % 2, (at % 7 + at % 5 + at % 4) / 7)
    });
    let table = csv(&format!("a,b,w,hits,n,y\n{}", rows.collect::<String>()));
    let plain = || Classifier::new().features(["a", "b"]).penalty(Penalty::None);
    let kinds = [
        (plain().link(Link::Probit), "y", "Residuals and influence", "Odds ratios"),
        (plain().features(["a"]).offset("b"), "y", "The fitted curve", "Decision regions"),
        (plain().features(["a", "a^2"]), "y", "The fitted curve", "Effect curves"),
        (plain().method(Method::Lda), "y", "Odds ratios", "Residuals and influence"),
        (plain().weights("w"), "y", "Residuals and influence", "The network"),
        (plain().trials("n"), "hits", "The fitted curve", "The network"),
        (plain().categorical(["a", "b"]).penalty(Penalty::l2(1.0)), "y", "Effect curves", "Decision regions"),
        (plain(), "w", "Odds ratios", "The fitted curve"),
    ];
    for (at, (classifier, target, present, absent)) in kinds.into_iter().enumerate() {
        let page = page(classifier, &table, target);
        let figures = figures(&page);
        assert!(figures.contains(&present) && !figures.contains(&absent), "kind {at}: {figures:?}");
    }
}

#[test]
fn a_model_that_uses_no_column_still_gets_its_tables() {
    let verdict = compare(&rings(), "y");
    let baseline = verdict.refit(&Candidate::Baseline).unwrap().report(&rings(), &Details::default(), &[]).unwrap();
    let emptied = page(Classifier::new().penalty(Penalty::l1(1e-6)), &rings(), "y");
    assert_eq!(figures(&baseline), ["Residuals and influence"]);
    assert_eq!(figures(&emptied), [""; 0]);
    assert!(baseline.contains("(Intercept)") && emptied.contains("(Intercept)"));
}

#[test]
fn sparse_input_gets_no_plots_that_need_named_columns() {
    let (starts, columns): (Vec<usize>, Vec<u32>) = ((0..=60).collect(), (0..60).map(|row| row % 6).collect());
    let labels = (0..60).map(|row| u32::from(row % 6 < 3 || row % 7 == 0));
    let table = Table::from_sparse(&starts, &columns, &[1.0; 60]).unwrap().with_labels("y", labels).unwrap();
    assert_eq!(figures(&page(Classifier::new(), &table, "y")), ["The fitted curve", "Odds ratios"]);
    assert_eq!(figures(&compare(&table, "y").report()), ["The ranking", "Held-out calibration"]);
}

#[test]
fn an_evaluation_gets_curves_for_two_classes_only() {
    let report = |target| Classifier::new().fit(&penguins(), target).unwrap().evaluate(&penguins()).unwrap().report();
    assert_eq!(
        figures(&report("sex")),
        ["Calibration", "ROC curve", "Precision and recall", "Cost against threshold", "Confusion matrix"]
    );
    assert_eq!(figures(&report("species")), ["Confusion matrix", "Precision and recall by class"]);

    let no_positives = Evaluation::from_logits(&[0.0, -1.0, 0.0, 2.0], &[0, 0]).unwrap().report();
    assert_eq!(figures(&no_positives), ["Calibration", "Cost against threshold", "Confusion matrix"]);
}

#[test]
fn a_comparison_draws_the_neuron_beside_the_network() {
    let verdict = compare(&rings(), "y");
    let (model, page) = verdict.refit_and_report().unwrap();
    assert_eq!(
        figures(&page),
        ["The ranking", "Held-out calibration", "Which columns matter", "Decision regions", "Effect curves"]
    );
    assert_eq!(between(&page, "<h3>", "</h3>"), ["One neuron (logistic)", "A hidden layer (8)"]);
    assert_eq!(between(&page, "<body>", "</body>")[0].matches("Hidden layers earn their keep").count(), 1);
    assert_eq!(model.hidden().len(), 1);
    assert!(page == verdict.report());
}

#[test]
fn a_comparison_draws_each_found_term_beside_the_network() {
    let verdict =
        Comparison::new(Classifier::new()).run(&Table::read("examples/data/titanic.csv").unwrap(), "survived");
    let page = verdict.unwrap().report();
    assert_eq!(figures(&page)[2..4], ["The curves that were found", "The products that were found"]);
    let titles = between(&page, "<h3>", "</h3>");
    assert!(titles.contains(&"class × sex: terms") && titles.contains(&"class × sex: auto"), "{titles:?}");
}

/// Pages whose every column, level and class is named with markup.
fn pages_of_markup() -> [String; 4] {
    let name = |stem: &str| format!("<q>&\"{stem}");
    let x = normals(&mut random(2), 240);
    let class = |row: usize| name(if x[row] + x[80 + row] + x[160 + row] > 0.0 { "yes" } else { "no" });
    let table = Table::new()
        .with_numbers(&name("a"), x[..80].to_vec())
        .and_then(|table| table.with_numbers(&name("`b</svg>"), x[80..160].to_vec()))
        .and_then(|table| table.with_labels(&name("c"), (0..80).map(|row| name(["u", "v\u{202e}"][row % 2]))))
        .and_then(|table| table.with_labels(&name("y"), (0..80).map(class)))
        .unwrap();
    [
        page(Classifier::new().penalty(Penalty::None), &table, &name("y")),
        page(Classifier::new().hidden([3]).epochs(5), &table, &name("y")),
        Classifier::new().fit(&table, &name("y")).unwrap().evaluate(&table).unwrap().report(),
        compare(&table, &name("y")).report(),
    ]
}

#[test]
fn users_text_is_escaped_in_prose_and_in_plots() {
    for page in pages_of_markup() {
        assert!(!page.contains("<q>") && !page.contains("&\"") && !page.contains('\u{202e}'));
        assert_eq!(page.matches("<svg").count(), page.matches("</svg>").count());
        assert!(between(&page, "<svg", "</svg>").iter().any(|svg| svg.contains("&lt;q&gt;&amp;&quot;")));
    }
}

#[test]
fn pages_stay_small_with_many_rows_columns_or_classes() {
    for (rows, width, classes) in [(100_000, 3, 2), (1500, 500, 2), (3000, 16, 26), (3000, 4, 300)] {
        let (x, y) = softmax_truth(3, rows, width, classes);
        let (table, mut details) = (table(&x, &y), Details::default());
        let model = Classifier::new().penalty(if classes == 2 { Penalty::Firth } else { Penalty::l2(1.0) });
        let model = if width < 100 { model } else { model.method(Method::Lda).penalty(Penalty::None) };
        let model = model.fit(&table, "y").unwrap();
        details.covariance = (classes == 2).then(|| (model.terms(), vec![vec![0.123; width + 1]; width + 1]));
        assert!(figures(&model.report(&table, &details, &[]).unwrap()).contains(&"Effect curves"));
        assert!(!figures(&model.evaluate(&table).unwrap().report()).is_empty());
    }
}

#[cfg(feature = "cli")]
#[test]
fn each_command_writes_its_page() {
    let (folder, data) = (tempfile::tempdir().unwrap(), std::path::absolute(PENGUINS).unwrap());
    let commands: [(&[&str], &[&str], &str); 3] = [
        (&["fit"], &["--target", "sex", "--penalty", "l1"], "The penalty path"),
        (&["compare"], &["--target", "sex", "--models", "lda,4", "--out", "model"], "The ranking"),
        (&["evaluate", "model"], &[], "ROC curve"),
    ];
    for (command, flags, figure) in commands {
        let mut program = Command::new(env!("CARGO_BIN_EXE_logitnet"));
        let output = program.current_dir(&folder).args(command).arg(&data).args(flags).args(["--report", "page.html"]);
        let output = output.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(figures(&std::fs::read_to_string(folder.path().join("page.html")).unwrap()).contains(&figure));
    }
}

#[cfg(unix)]
#[test]
fn a_browser_finds_every_plot_and_none_of_the_users_markup() {
    use std::os::unix::fs::MetadataExt;

    let (folder, [page, ..]) = (tempfile::tempdir().unwrap(), pages_of_markup());
    let file = folder.path().join("page.html");
    std::fs::write(&file, &page).unwrap();
    let is_root = file.metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(format!("file://{}", file.display()))
        .output();
    let output = match output {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return eprintln!("skipped: chromium is not on PATH");
        }
        output => output.unwrap(),
    };
    let document = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(figures(&document), figures(&page));
    assert_eq!(document.matches("</svg></div>").count(), page.matches("<svg").count());
    assert!(!document.contains("<q></") && !document.contains("</q>"));
}
