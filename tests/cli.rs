//! The program itself: its commands, its exit codes, and what it leaves on the disk.
#![cfg(feature = "cli")]

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use support::{assert_close, softmax_truth};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_logitnet");
/// One in four is cured without the drug and three in four with it, an odds ratio of 9. The last row is incomplete.
const TRIAL: &str = "drug,cured\n0,yes\n0,no\n0,no\n0,no\n1,yes\n1,yes\n1,yes\n1,no\n,no\n";
const FIT: &str = "fit trial.csv --target cured --penalty none";

/// A folder with `trial.csv` and its `model.json`, in which commands run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("trial.csv", TRIAL);
        folder.run(&format!("{FIT} --out model.json"));
        folder
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a shell script in which `$0` is the program.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Output {
        Command::new("sh").args(["-c", script, PROGRAM]).current_dir(self.0.path()).output().unwrap()
    }

    /// Standard output and standard error of a command that succeeds.
    #[track_caller]
    fn run(&self, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{line}: {stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).0).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, code: i32, says: &str) {
        let output = self.command(line).output().unwrap();
        assert!(output.stdout.is_empty(), "{line}");
        assert_failed(&output, code, says);
    }
}

#[track_caller]
fn assert_failed(output: &Output, code: i32, says: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && stderr.contains(says), "{}: {stderr}", output.status);
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}\nshould have {parts:?}");
}

#[track_caller]
fn assert_numbers(json: &Value, expected: &[(&str, f64)]) {
    for &(place, number) in expected {
        let found = json.pointer(&format!("/{place}")).and_then(Value::as_f64);
        assert!(found.is_some_and(|found| (found - number).abs() < 1e-6), "{place} is {found:?}, expected {number}");
    }
}

fn cells(line: &str) -> Vec<f64> {
    line.split(',').filter_map(|cell| cell.parse().ok()).collect()
}

/// The log-likelihood of `TRIAL`.
fn log_likelihood() -> f64 {
    6.0 * 0.75_f64.ln() + 2.0 * 0.25_f64.ln()
}

#[test]
fn fit_names_the_positive_class_the_penalty_the_odds_ratio_and_the_rows_left_out() {
    let folder = Folder::new();
    let (text, notes) = folder.run(FIT);
    assert_has(&text, &["Positive class: `yes`", "Penalty: none", "odds ratio", "2.197", "9.000", "1 left out"]);
    // A pipe gets the note and no progress bar.
    assert!(notes.starts_with("note: 1 of 9 rows") && notes.lines().count() == 1 && !notes.contains('\r'), "{notes}");
    assert_eq!(folder.run("show model.json").0, text);
    assert_has(&folder.run("fit trial.csv --target cured").0, &["L2 with C = 1", "--penalty none"]);
}

#[test]
fn export_writes_what_the_library_does_and_a_refusal_changes_no_file() {
    let folder = Folder::new();
    let model = logitnet::Model::from_bytes(folder.read("model.json").as_bytes()).unwrap();
    let graph = folder.command("export model.json --to onnx").output().unwrap().stdout;
    assert_eq!(graph, model.to_onnx().unwrap());
    folder.run("export model.json --to sql --keep id,`a,b` --costs 1,4 --out scores.sql");
    let query = model.with_threshold(0.2).unwrap().to_sql(&["id", "a,b"]).unwrap();
    assert_eq!(folder.read("scores.sql"), query);

    folder.fails("export model.json --to onnx --keep id --out scores.sql", 1, "leave out --keep");
    folder.fails("export model.json --to sql --out model.json", 1, "also an input");
    folder.fails("export model.json", 2, "--to");
    assert_eq!((folder.read("scores.sql"), folder.files()), (query, 3));
}

#[test]
fn fit_and_show_have_their_json_keys() {
    let (folder, error) = (Folder::new(), (8.0_f64 / 3.0).sqrt());
    let (mut fit, slope, deviance) = (folder.json(FIT), 9_f64.ln(), -2.0 * log_likelihood());
    assert_eq!([&fit["classes"], &fit["terms"]], [&json!(["no", "yes"]), &json!(["(Intercept)", "drug"])]);
    assert!(fit["converged"] == true && fit["iterations"].is_u64());
    assert_numbers(&fit, &[("rows", 8.0), ("rows_dropped", 1.0), ("coefficients/0/1", slope)]);
    assert_numbers(&fit, &[("objective", -log_likelihood()), ("log_likelihood", log_likelihood())]);
    assert_numbers(&fit, &[("std_errors/0/1", error), ("z/0/1", slope / error), ("odds_ratios/0/1", 9.0)]);
    assert_numbers(&fit, &[("p_values/0/1", libm::erfc(slope / error / 2_f64.sqrt()))]);
    assert_numbers(&fit, &[("conf_low/0/1", slope - 1.959964 * error), ("conf_high/0/1", slope + 1.959964 * error)]);
    assert_numbers(&fit, &[("deviance", deviance), ("null_deviance", 16.0 * 2_f64.ln())]);
    assert_numbers(&fit, &[("aic", deviance + 4.0), ("bic", deviance + 2.0 * 8_f64.ln())]);

    let seconds = fit.as_object_mut().unwrap().remove("seconds").unwrap();
    assert!(seconds["read"].is_f64() && seconds["fit"].is_f64());
    assert_eq!(folder.json("show model.json"), fit);
    let network = folder.json("fit trial.csv --target cured --hidden 2 --epochs 3");
    assert_eq!([network.get("coefficients"), network.get("iterations")], [Some(&Value::Null), Some(&json!(3))]);
}

#[test]
fn a_levels_odds_ratio_is_against_the_reference_whatever_the_penalty() {
    let fit = Folder::new().json("fit trial.csv --target cured --categorical drug");
    let b = |term: usize| fit["coefficients"][0][term].as_f64().unwrap();
    assert!(fit["odds_ratios"][0][1].is_null());
    assert_numbers(&fit, &[("odds_ratios/0/2", (b(2) - b(1)).exp())]);
}

#[test]
fn evaluate_has_every_metric() {
    let folder = Folder::new();
    let json = folder.json("evaluate model.json trial.csv");
    assert_eq!([&json["classes"], &json["confusion"]], [&json!(["no", "yes"]), &json!([[3, 1], [1, 3]])]);
    assert_numbers(&json, &[("rows", 8.0), ("rows_dropped", 1.0), ("log_loss", -log_likelihood() / 8.0)]);
    assert_numbers(&json, &["accuracy", "precision", "recall", "specificity", "f1", "roc_auc"].map(|key| (key, 0.75)));
    assert_numbers(&json, &[("true_positives", 3.0), ("false_positives", 1.0), ("mcc", 0.5), ("brier", 0.1875)]);
    assert_numbers(&json, &[("true_negatives", 3.0), ("false_negatives", 1.0), ("average_precision", 0.6875)]);
    assert_has(&folder.run("evaluate model.json trial.csv").0.to_lowercase(), &["yes", "accuracy", "0.7500"]);

    folder.write("three.csv", "x,y\n1,low\n2,mid\n3,top\n");
    folder.run("fit three.csv --target y --out three.json");
    assert_has(&folder.run("evaluate three.json three.csv").0, &["precision", "recall", "mid"]);
}

#[test]
fn predict_writes_one_line_for_each_row() {
    let folder = Folder::new();
    let (text, notes) = folder.run("predict model.json trial.csv --keep cured");
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!((lines.len(), lines[0], lines[9]), (10, "prediction,p_no,p_yes,cured", ",,,no"));
    assert!(lines[1].starts_with("no,") && lines[1].ends_with(",yes"));
    assert_close(&cells(lines[1]), &[0.75, 0.25], 1e-8);
    assert_has(&notes, &["1 row not scored", "`drug`"]);
    let model = logitnet::Model::load(folder.0.path().join("model.json")).unwrap();
    assert_eq!(cells(lines[1]), support::probabilities(&model, &support::csv("drug\n0\n")));

    assert_eq!(folder.run("predict model.json trial.csv --logits --out logits.csv").0, "");
    let logits = folder.read("logits.csv");
    assert!(logits.starts_with("prediction,z_no,z_yes\n"));
    assert_close(&cells(logits.lines().nth(5).unwrap()), &[0.0, 3_f64.ln()], 1e-8);
}

#[test]
fn predict_gives_reasons_and_notes_and_both_commands_count_rows_out_of_range() {
    let folder = Folder::new();
    folder.write("new.csv", "drug,cured\n1,yes\n100,no\n");
    let (text, notes) = folder.run("predict model.json new.csv --reasons 2 --notes");
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.splitn(6, ',').collect()).collect();
    assert_eq!(lines[0], ["prediction", "p_no", "p_yes", "reason_1", "contribution_1", "note"]);
    assert_eq!((lines[1][3], lines[1][5]), ("drug", ""));
    assert_close(&[lines[1][4].parse().unwrap()], &[0.5 * 9_f64.ln()], 1e-8);
    for text in [lines[2][5], &notes, &folder.run("evaluate model.json new.csv").1] {
        assert_has(text, &["`drug`", "100", "training range of 0 to 1"]);
    }
    folder.fails("predict model.json new.csv --reasons 0", 2, "--reasons");
}

#[test]
fn the_threshold_and_the_costs_are_saved_and_decide() {
    let folder = Folder::new();
    for (option, threshold, label) in [("--threshold 0.8", 0.8, "no,"), ("--costs 1,4", 0.2, "yes,")] {
        assert_numbers(&folder.json(&format!("{FIT} {option} --out decided.json")), &[("threshold", threshold)]);
        let (text, _) = folder.run("predict decided.json trial.csv");
        assert_eq!(text.lines().filter(|line| line.starts_with(label)).count(), 8);
    }
}

#[test]
fn predict_and_evaluate_take_a_new_decision_and_say_the_costs_back() {
    let folder = Folder::new();
    let words = "Predicting `yes` for a row that is `no` costs 1, and `no` for one that is `yes` costs 4";
    let (text, notes) = folder.run("predict model.json trial.csv --costs 1,4");
    assert_eq!(text.lines().filter(|line| line.starts_with("yes,")).count(), 8);
    assert_has(&notes, &[words]);
    assert_has(&folder.run("evaluate model.json trial.csv --costs 1,4").0, &[words]);
    assert_eq!(folder.json("evaluate model.json trial.csv --threshold 0.8")["confusion"], json!([[4, 0], [4, 0]]));
    folder.fails("predict model.json trial.csv --threshold 20", 1, "--threshold must be between 0 and 1");
    folder.fails("evaluate model.json trial.csv --threshold 0.2 --costs 1,4", 2, "--costs");
}

#[test]
fn every_command_takes_the_reading_options() {
    let folder = Folder::new();
    folder.write("odd.txt", b"0,500:s\xed\n1,500:no\n0,750:no\n1,250:s\xed\n".repeat(5));
    let options = "--delimiter : --decimal , --encoding latin1 --columns x,y";
    assert_eq!(
        folder.json(&format!("fit odd.txt --target y --out odd.json {options}"))["classes"],
        json!(["no", "sí"])
    );
    assert_eq!(folder.json(&format!("evaluate odd.json odd.txt {options}"))["rows"], 20);
    assert_eq!(folder.json(&format!("compare odd.txt --target y --models logistic {options}"))["rows"], 20);
    assert_eq!(folder.run(&format!("predict odd.json odd.txt {options}")).0.lines().count(), 21);
}

#[test]
fn a_bad_command_line_exits_with_two_and_any_other_failure_with_one() {
    let folder = Folder::new();
    folder.fails("fit trial.csv", 2, "--target");
    folder.fails(&format!("{FIT} --hiden 3"), 2, "--hidden");
    folder.fails(&format!("{FIT} --threads 0"), 2, "--threads");
    folder.fails("fit trial.csv --target cured --penalty ridge", 2, "l2");
    folder.fails("fit absent.csv --target cured", 1, "cannot read absent.csv");
    folder.fails("fit trial.csv --target curde", 1, "did you mean `cured`?");
    folder.fails(&format!("{FIT} --threshold 2"), 1, "threshold");
    folder.fails("predict trial.csv model.json", 1, "not a whole logitnet model");
    folder.fails("predict model.json trial.csv --keep name", 1, "`name`");
}

#[test]
fn predict_answers_before_its_input_ends() {
    let folder = Folder::new();
    let mut child = folder.command("predict model.json - --threads 2").stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let rows = format!("1,{}\n", "a".repeat(60)).repeat(1000);
    let feeder = std::thread::spawn(move || {
        stdin.write_all(b"drug,note\n").and_then(|()| (0..2000).try_for_each(|_| stdin.write_all(rows.as_bytes())))
    });
    assert!(BufReader::new(stdout).lines().nth(1).unwrap().unwrap().starts_with("yes,"));
    // The pipe is now closed, which ends the program quietly with most of its input unread.
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(feeder.join().unwrap().is_err());
}

#[test]
fn a_closed_pipe_is_success_and_the_model_is_still_saved() {
    let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
    drop(reader);
    let output = folder.command(&format!("{FIT} --out again.json")).stdout(writer).output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
    assert_eq!(folder.read("again.json"), folder.read("model.json"));
}

#[test]
fn a_failed_command_leaves_its_output_as_it_was() {
    let folder = Folder::new();
    folder.write("old", "precious");
    folder.write("late.csv", format!("drug,note\n{}oops,a\n", format!("1,{}\n", "a".repeat(60)).repeat(160_000)));
    folder.fails("fit trial.csv --target absent --out old", 1, "absent");
    folder.fails("predict model.json late.csv --out old", 1, "line 160002");
    assert_eq!((folder.read("old").as_str(), folder.files()), ("precious", 4));
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    let folder = Folder::new();
    folder.fails(&format!("{FIT} --out ./trial.csv"), 1, "also an input");
    folder.fails(&format!("{FIT} --out same --residuals same"), 1, "another output");
    folder.fails("predict model.json trial.csv --out model.json", 1, "also an input");
    folder.fails("evaluate model.json trial.csv --report trial.csv", 1, "also an input");
    #[cfg(unix)]
    assert_failed(&folder.shell("ln -s trial.csv link; \"$0\" predict model.json trial.csv --out link"), 1, "also an");
    #[cfg(target_os = "linux")]
    assert_failed(&folder.shell("\"$0\" predict model.json - --out trial.csv < trial.csv"), 1, "also an input");
    assert_eq!(folder.read("trial.csv"), TRIAL);
}

#[test]
fn a_path_that_cannot_be_written_fails_before_the_data_is_read() {
    let folder = Folder::new();
    for output in ["--out absent/model.json", "--out .", "--out absent/", "--report absent/page.html"] {
        folder.fails(&format!("fit absent.csv --target y {output}"), 1, "cannot write");
        folder.fails(&format!("compare absent.csv --target y {output}"), 1, "cannot write");
    }
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_or_is_killed_midway_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("many.csv", format!("drug\n{}", "1\n".repeat(1000)));
    folder.write("old", "precious");
    // Past this size a write fails, as on a full disk, or else its signal kills the program.
    for command in [FIT, "predict model.json many.csv"] {
        let script = format!("ulimit -c 0; ulimit -f 1; exec \"$0\" {command} --out old");
        let files = folder.files();
        assert_failed(&folder.shell(&format!("trap '' XFSZ; {script}")), 1, "cannot write");
        assert_eq!((folder.read("old").as_str(), folder.files()), ("precious", files));
        assert!(!folder.shell(&script).status.success());
        assert_eq!(folder.read("old"), "precious");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn results_that_cannot_be_printed_fail_the_command() {
    let folder = Folder::new();
    folder.write("old", "precious");
    assert_failed(&folder.shell(&format!("\"$0\" {FIT} --out old > /dev/full")), 1, "No space left");
    assert_eq!(folder.read("old"), "precious");
}

#[test]
#[cfg(target_os = "linux")]
fn an_output_keeps_its_link_its_permissions_and_what_the_shell_appends_to() {
    let folder = Folder::new();
    folder.write("old", "precious\n");
    folder.shell("\"$0\" predict model.json trial.csv --out /dev/stdout >> old");
    assert!(folder.read("old").starts_with("precious\nprediction,"));
    let script = format!("chmod 600 old; ln -s old link; \"$0\" {FIT} --out link >&2; test -L link && ls -l old");
    assert!(folder.shell(&script).stdout.starts_with(b"-rw-------"));
    assert_eq!(folder.read("old"), folder.read("model.json"));
}

#[test]
#[cfg(target_os = "linux")]
fn limits_are_refused_within_a_gigabyte() {
    let folder = Folder::new();
    folder.write("wide.csv", "a,".repeat(10_000_000));
    folder.write("far.svm", "1 4000000000:1\n-1 1:1\n");
    for (command, says) in [
        ("fit /dev/zero --target y --threads 2", "bytes"),
        ("fit wide.csv --target y --threads 2", "columns"),
        ("fit far.svm --threads 2", "terms"),
        ("fit trial.csv --target cured --hidden 100000,100000 --threads 2", "parameters"),
        ("show /dev/zero", "model file"),
    ] {
        assert_failed(&folder.shell(&format!("ulimit -v 1000000; exec \"$0\" {command}")), 1, says);
    }
}

#[test]
fn the_model_file_is_the_same_for_any_number_of_threads() {
    let (folder, (x, y)) = (Folder::new(), softmax_truth(0, 40_000, 12, 3));
    let row = |(at, (x, y)): (usize, (&[f64], &u32))| {
        format!("{y},{},g{}{}\n", y % 2, at % 7, x.iter().map(|x| format!(",{x:.5}")).collect::<String>())
    };
    folder.write("big.csv", x.chunks(12).zip(&y).enumerate().map(row).collect::<String>());
    for options in [
        "--target V1 --ignore V2",
        "--target V2 --ignore V1 --penalty none --robust",
        "--target V2 --ignore V1 --penalty l1",
        "--target V1 --ignore V2 --hidden 16 --epochs 2 --batch-size 4096",
    ] {
        let [one, others @ ..] = [1, 2, 5].map(|threads| {
            folder.run(&format!("fit big.csv --no-header {options} --threads {threads} --out big.json"));
            folder.read("big.json")
        });
        assert!(others.iter().all(|other| *other == one), "{options}");
    }
}

#[test]
fn text_stays_exact_in_json_and_does_nothing_in_a_terminal() {
    let (folder, name) = (Folder::new(), "<b>x</b>\u{1b}[31m, \"q\"");
    let labels = ["=1+1", "a\u{1b}]0;title\u{7}", "b,\"c\"\r\nd", "e\u{9b}2J\u{202e}f"];
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let rows = labels.iter().cycle().take(40).map(|label| format!("{0},{0}\n", quoted(label)));
    folder.write("odd.csv", format!("{},y\n{}", quoted(name), rows.collect::<String>()));
    folder.write("new.csv", format!("{},y\nnew\u{1b}[2J,\u{1b}[2J\n", quoted(name)));
    folder.run("fit odd.csv --target y --out odd.json");
    let shown = folder.json("show odd.json");
    assert_eq!([&shown["classes"], &shown["terms"][1]], [&json!(labels), &json!(format!("{name}==1+1"))]);
    for line in [
        "show odd.json",
        "show odd.json --json",
        "evaluate odd.json odd.csv",
        "evaluate odd.json new.csv",
        "compare odd.csv --target y --models logistic",
        "predict odd.json odd.csv --keep y",
        "predict odd.json new.csv --keep y",
        "fit odd.csv --target absent",
    ] {
        let Output { stdout, stderr, .. } = folder.command(line).output().unwrap();
        let text = String::from_utf8([stdout, stderr].concat()).unwrap().replace("\r\n", "\n");
        assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{line}: {text:?}");
    }
}

#[test]
fn csv_output_disarms_formulas_and_keeps_numbers_and_layout() {
    let folder = Folder::new();
    for (cell, written) in [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("+a", "'+a"),
        ("+", "+"),
        ("-", "-"),
        ("-1", "-1"),
        ("+1.5e-3", "+1.5e-3"),
        ("\"-1,234.5\"", "\"-1,234.5\""),
        ("\"a\tb\r\n\"\"c\"\"\"", "\"a\tb\r\n\"\"c\"\"\""),
    ] {
        folder.write("new.csv", format!("drug,=note\n1,{cell}\n"));
        let (text, _) = folder.run("predict model.json new.csv --keep =note");
        assert!(
            text.starts_with("prediction,p_no,p_yes,'=note\n") && text.ends_with(&format!(",{written}\n")),
            "{text}"
        );
    }
    folder.write("signs.csv", "x,y\n0,-1\n1,=A1\n");
    folder.run("fit signs.csv --target y --out signs.json");
    assert_has(&folder.run("predict signs.json signs.csv").0, &["\n-1,", "\n'=A1,"]);
}

#[test]
fn every_list_takes_names_in_backticks_or_one_whole_name() {
    let folder = Folder::new();
    folder.write("odd.csv", TRIAL.replace("drug", "\"drug,mg\""));
    let slope = 9_f64.ln();
    for name in ["`drug,mg`", "drug,mg"] {
        let fit = format!("fit odd.csv --target cured --penalty none --features {name}");
        assert_numbers(&folder.json(&format!("{fit} --out odd.json")), &[("coefficients/0/1", slope)]);
        let flipped = folder.json(&format!("{fit} --categorical {name} --reference `drug,mg`=1"));
        assert_numbers(&flipped, &[("coefficients/0/1", -slope)]);
        assert!(
            folder
                .run(&format!("predict odd.json odd.csv --keep {name}"))
                .0
                .starts_with("prediction,p_no,p_yes,\"drug,mg\"\n")
        );
        folder.fails(&format!("fit odd.csv --target cured --ignore {name}"), 1, "no column to predict");
    }
    folder.write("bare.csv", TRIAL.replace("drug,cured\n", ""));
    assert_eq!(folder.json("fit bare.csv --columns `a,b`,y --target y")["terms"][1], "a,b");
}

#[test]
#[cfg(unix)]
fn advice_works_when_pasted() {
    let folder = Folder::new();
    let long = "#".repeat(255);
    for (name, cell) in [("-x", "-"), ("a, b", "<=5"), ("it's", "can't"), ("a=`b`", "\"$HOME\" isn't!"), ("x", &long)] {
        let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
        let header = format!("{},z,y", quoted(name));
        folder.write("stray.csv", format!("{header}\n1,1,a\n{},2,b\n2,3,b\n3,4,a\n", quoted(cell)));
        folder.write("sparse.csv", format!("{header}\n1,1,a\n,2,b\n,3,b\n,4,a\n2,5,b\n"));
        folder.write("wild.csv", format!("{header}\n1,1,a\n2,2,b\n3,3,b\n999,4,a\n"));
        for (file, flag, after) in [
            ("stray.csv", "--na ", " to treat"),
            ("stray.csv", "--categorical ", " if the"),
            ("sparse.csv", "--ignore ", ", or keep"),
            ("wild.csv", "--na ", "\n"),
        ] {
            let said =
                String::from_utf8(folder.command(&format!("fit {file} --target y")).output().unwrap().stderr).unwrap();
            let advice = said[said.find(flag).expect(&said)..].split(after).next().unwrap();
            let output = folder.shell(&format!("\"$0\" fit {file} --target y {advice}"));
            assert!(
                output.status.success() && !String::from_utf8_lossy(&output.stderr).contains(flag),
                "{advice}: {output:?}"
            );
        }
    }
    assert_has(folder.json("fit wild.csv --target y")["notices"][0]["message"].as_str().unwrap(), &["--na 'x=999'"]);
}

#[test]
fn the_program_names_flags_where_the_library_names_rust() {
    let folder = Folder::new();
    let x = |row: usize| if row == 7 { 999_999 } else { row % 5 };
    let rows = (0..60).map(|row| format!("{},{},{}\n", x(row), row % 3, ["a", "b"][row % 2]));
    folder.write("wild.csv", format!("x,z,y\n{}", rows.collect::<String>()));
    let (notice, advice) = ("--na 'x=999999'", "pass --penalty none.");

    let (summary, notes) = folder.run("fit wild.csv --target y --out wild.json --report fit.html");
    assert_has(&(summary + &notes), &[notice, advice]);
    assert_has(&folder.read("fit.html"), &[notice, advice]);
    let (summary, notes) = folder.run("show wild.json");
    assert_has(&(summary + &notes), &[notice, advice]);
    assert_has(&folder.json("show wild.json")["notices"].to_string(), &[notice]);

    let compare = "compare wild.csv --target y --offset z --models logistic,lda --report compare.html";
    let failure = "--offset does not apply to";
    assert_has(&folder.run(compare).0, &[failure]);
    assert_has(&folder.json(compare).to_string(), &[notice, failure]);
    assert_has(&folder.read("compare.html"), &[notice, failure]);

    let model = logitnet::Model::from_bytes(folder.read("wild.json").as_bytes()).unwrap();
    let table = logitnet::Table::read(folder.0.path().join("wild.csv")).unwrap();
    let page = model.report(&table, &Default::default(), &[]).unwrap();
    let text = format!("{} {}", model.summary(), model.to_json(&Default::default()));
    for output in [page, text] {
        assert_has(&output, &[".na_in(", "Penalty::None"]);
        assert!(!output.contains("--"), "{output}");
    }
}

#[test]
fn another_format_is_named_before_a_missing_target() {
    let folder = Folder::new();
    folder.write("heart", "+1 1:2\n-1 2:1\n");
    folder.write("survey.dta", "<stata_dta>");
    folder.fails("fit heart", 1, "--format svmlight");
    folder.fails("compare survey.dta", 1, "Stata");
    assert_eq!(folder.json("fit heart --format svmlight")["terms"], json!(["(Intercept)", "1", "2"]));
}

#[test]
#[cfg(target_os = "linux")]
fn the_largest_svmlight_index_fits_within_a_gigabyte() {
    let folder = Folder::new();
    folder.write("far.svm", "1 1:1 16777215:2\n0 2:1\n1 3:1\n0 4:1\n");
    for command in
        ["fit far.svm --json --out far.json --threads 1", "show far.json", "predict far.json far.svm --threads 1"]
    {
        let output = folder.shell(&format!("ulimit -v 1000000; exec \"$0\" {command}"));
        assert!(output.status.success(), "{command}: {output:?}");
    }
}

#[test]
fn a_packed_file_is_read_by_its_name_or_from_standard_input() {
    let folder = Folder::new();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(TRIAL.as_bytes()).unwrap();
    folder.write("trial.csv.gz", packed.finish().unwrap());
    assert_eq!(folder.run("predict model.json trial.csv.gz").0, folder.run("predict model.json trial.csv").0);
    #[cfg(unix)]
    {
        assert_failed(&folder.shell("$0 evaluate model.json - <trial.csv.gz"), 1, "--format gz");
        assert!(folder.shell("$0 evaluate model.json - --format gz <trial.csv.gz").status.success());
    }
    folder.fails("evaluate model.json trial.csv --sheet March", 1, "leave out --sheet");
}

#[test]
fn the_command_of_a_comparison_fits_the_model_that_it_saves() {
    let folder = Folder::new();
    let row = |row: usize| {
        let dose = (row * 37 % 101) as f64 / 25.0 - 2.0;
        let cell = if row.is_multiple_of(50) { "-9".to_owned() } else { dose.to_string() };
        format!("{cell};{row};{}\n", u8::from((dose.abs() > 1.0) != row.is_multiple_of(9)))
    };
    folder.write("bowl.txt", (0..600).map(row).collect::<String>());
    let reading = "--delimiter ; --columns dose(mg),day,y --na -9 --positive 0 --threshold 0.4";
    let compare = "compare bowl.txt --target y --models logistic,terms --time day --folds 3 --seed 2 --json";
    let output =
        folder.command(&format!("{compare} {reading} --out saved --predictions held_out.csv")).output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&result["verdict"], &result["close"]), (&json!("terms"), &json!(false)));
    assert_eq!(folder.read("held_out.csv").lines().count(), 601);

    let command: Vec<&str> = result["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    folder.run(&format!("{} --out fitted", command.join(" ")));
    assert_eq!(folder.read("fitted"), folder.read("saved"));
}
