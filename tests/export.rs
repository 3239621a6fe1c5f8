//! Exported models: ONNX files run by a small interpreter, and the text of queries. `tests/engines` has the real engines.
#![cfg(feature = "onnx")]

mod support;

use std::collections::HashMap;

use logitnet::{Activation, Classifier, ErrorKind, Link, Missing, Model, Penalty, Table};
use onnx_ir::{Message, ModelProto, NodeProto};
use proptest::prelude::*;
use support::{PENGUINS, cases, softmax_truth};

/// One row's output, by ONNX's definitions of its operators. A value is the row, or a constant and its width.
fn run_onnx(file: &ModelProto, cell: impl Fn(&str) -> String) -> Vec<f64> {
    let graph = &file.graph;
    let mut values: HashMap<&str, Vec<f64>> = HashMap::new();
    for tensor in &graph.initializer {
        let integers = tensor.int64_data.iter().map(|&integer| integer as f64);
        values.insert(&tensor.name, integers.chain(tensor.double_data.iter().copied()).collect());
    }
    for input in &graph.input {
        values.insert(&input.name, vec![cell(&input.name).parse().unwrap_or(f64::NAN)]);
    }
    let source = |name: &str| &graph.node.iter().find(|node| node.output[0] == name).unwrap().input[0];
    let width = |name: &str| graph.initializer.iter().find(|tensor| tensor.name == name).unwrap().dims[1] as usize;
    for node in &graph.node {
        let x: Vec<&[f64]> = node.input.iter().map(|name| &values[name.as_str()][..]).collect();
        let result = match node.op_type.as_str() {
            "Identity" | "Cast" | "Squeeze" | "Unsqueeze" => x[0].to_vec(),
            "LabelEncoder" => vec![encode(node, &cell(source(&node.input[0]))) as f64],
            "Concat" => x.concat(),
            "ReduceSum" => vec![x[0].iter().sum()],
            "Gather" if node.attribute.is_empty() => {
                x[0].chunks(width(&node.input[0])).nth(x[1][0] as usize).unwrap().to_vec()
            }
            "Gather" => x[1].iter().map(|&column| x[0][column as usize]).collect(),
            "Gemm" => {
                let rows = || x[0].iter().zip(x[1].chunks(x[2].len()));
                (0..x[2].len()).map(|unit| x[2][unit] + rows().map(|(x, row)| x * row[unit]).sum::<f64>()).collect()
            }
            operator => (0..x.iter().map(|x| x.len()).max().unwrap())
                .map(|at| elementwise(operator, &x.iter().map(|x| x[at % x.len()]).collect::<Vec<_>>()))
                .collect(),
        };
        assert!(values.insert(&node.output[0], result).is_none(), "a name is given twice");
    }
    values.remove("probabilities").unwrap()
}

fn encode(node: &NodeProto, text: &str) -> i64 {
    let attribute = |name: &str| node.attribute.iter().find(|attribute| attribute.name == name).unwrap();
    let key = attribute("keys_strings").strings.iter().position(|key| key == text.as_bytes());
    key.map_or(attribute("default_int64").i, |key| attribute("values_int64s").ints[key])
}

fn elementwise(operator: &str, x: &[f64]) -> f64 {
    match operator {
        "Sum" => x.iter().sum(),
        "Neg" => -x[0],
        "Mul" => x[0] * x[1],
        "Div" => x[0] / x[1],
        "Reciprocal" => x[0].recip(),
        "Min" => x[0].min(x[1]),
        "Abs" => x[0].abs(),
        "Exp" => x[0].exp(),
        "Log" => x[0].ln(),
        "Less" => f64::from(x[0] < x[1]),
        "Equal" => f64::from(x[0] == x[1]),
        "Where" => x[if x[0] == 1.0 { 1 } else { 2 }],
        other => panic!("no operator {other}"),
    }
}

fn onnx(model: &Model) -> ModelProto {
    ModelProto::parse_from_bytes(&model.to_onnx().unwrap()).unwrap()
}

#[track_caller]
fn assert_graph_predicts(model: &Model, table: &Table) {
    let (file, predictions) = (onnx(model), model.predict(table).unwrap());
    let cells: HashMap<&str, Vec<String>> = model.columns().map(|name| (name, table.text(name).unwrap())).collect();
    for (row, expected) in predictions.probability_matrix().chunks(model.classes().len()).enumerate() {
        let found = run_onnx(&file, |column| cells[column][row].clone());
        let agree = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-12 || (a.is_nan() && b.is_nan());
        assert!(found.len() == expected.len() && found.iter().zip(expected).all(agree), "{found:?}, not {expected:?}");
    }
}

#[test]
fn a_graph_scores_usual_missing_unseen_and_extreme_rows_as_the_model_does() {
    let penguins = Table::read(PENGUINS).unwrap();
    let rows = support::csv(
        "island,year,body_mass_g,bill_depth_mm\nDream,2007,3700,18.5\nBiscoe,2009,5200,14\nAnvers,2008,4000,17\n\
         NA,2008,4000,17\nDream,2007,,18\nDream,2007,3700,\nBiscoe,2011,100,90\nDream,2007,-5,0\nDream,2007,1e15,17\n",
    );
    let all = || Classifier::new().features(["island", "body_mass_g", "bill_depth_mm"]);
    let curves = ["spline(body_mass_g,3)*island", "log(bill_depth_mm)^2", "steps(bill_depth_mm,3):log1p(body_mass_g)"];
    let activations = [Activation::Relu, Activation::Tanh, Activation::Silu, Activation::Sigmoid];
    for (classifier, target) in [
        (all(), "species"),
        (all().penalty(Penalty::None).link(Link::Probit), "sex"),
        (all().link(Link::Cloglog), "sex"),
        (all().missing(Missing::Keep).na("3700"), "species"),
        (Classifier::new().features(curves), "species"),
        (
            Classifier::new().features(["island*year", "body_mass_g"]).categorical(["year"]).penalty(Penalty::None),
            "sex",
        ),
        (all().hidden([4, 4, 3, 3]).activation(activations).epochs(3), "species"),
        (all().missing(Missing::Keep).hidden_auto().epochs(1), "species"),
    ] {
        assert_graph_predicts(&classifier.fit(&penguins, target).unwrap(), &rows);
    }
}

#[test]
fn version_1_models_export() {
    let rows = Table::read("tests/models/rows.csv").unwrap();
    for name in ["cloglog", "firth", "lasso", "lda", "logistic", "network", "probit", "softmax", "unpenalised"] {
        let model = Model::load(format!("tests/models/{name}.json")).unwrap();
        assert_graph_predicts(&model, &rows);
        model.to_sql(&[]).unwrap();
    }
}

#[test]
fn a_graphs_metadata_holds_the_classes_the_levels_and_the_threshold() {
    let file = onnx(&Model::load("tests/models/logistic.json").unwrap());
    let metadata: Vec<_> = file.metadata_props.iter().map(|entry| (&*entry.key, &*entry.value)).collect();
    assert_eq!(metadata, [("classes", r#"["no","yes"]"#), ("levels", r#"{"g":["a","b","c"]}"#), ("threshold", "0.3")]);
}

/// A number and a category of these names. `level` and `class` come last in order.
fn named(number: &str, category: &str, level: &str, class: &str) -> Model {
    let table = Table::new().with_numbers(number, [1.0, 2.0, 4.0, 3.0]).unwrap();
    let table = table.with_categories(category, [0, 1, 1, 0], ["a", level]).unwrap();
    Classifier::new().fit(&table.with_labels("y", ["a", "a", class, class]).unwrap(), "y").unwrap()
}

/// What is outside the quotes of names and strings.
fn unquoted(query: &str) -> String {
    let mut open = None;
    let is_code = |&c: &char| {
        let was_open = open.is_some();
        open = if open == Some(c) { None } else { open.or(['"', '\''].into_iter().find(|&quote| quote == c)) };
        !was_open && open.is_none()
    };
    query.chars().filter(is_code).collect::<String>().replace(" || substr(, 1, 1) || ", "")
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn no_text_of_the_users_leaves_its_quotes(text in r#"(['"\\;/*\n é-]|v1|\$\$){0,12}"#) {
        let [number, category, level, class, kept] = ["n", "c", "l", "k", "x"].map(|start| format!("{start}{text}z"));
        let query = named(&number, &category, &level, &class).to_sql(&[&kept]).unwrap();
        prop_assert_eq!(unquoted(&query), unquoted(&named("n", "c", "l", "k").to_sql(&["x"]).unwrap()));
    }
}

#[test]
fn names_that_an_engine_cannot_hold_are_refused_by_that_export_alone() {
    let long = "é".repeat(32);
    for (model, why) in [
        (named("n", "c", "l\0l", "k"), "NUL"),
        (named("age", "Age", "l", "k"), "`age` and `Age`"),
        (named(&format!("{long}a"), &format!("{long}b"), "l", "k"), "63 bytes"),
    ] {
        assert!(model.to_sql(&[]).unwrap_err().message().contains(why));
        model.to_onnx().unwrap();
    }
    let model = named("probabilities", "c", "l", "k");
    assert_eq!(model.to_onnx().unwrap_err().column(), Some("probabilities"));
    model.to_sql(&[]).unwrap();
    assert!(model.to_sql(&[""]).unwrap_err().message().contains("no name"));
}

#[test]
fn a_model_too_large_wide_or_deep_for_a_query_is_pointed_to_onnx() {
    for (width, hidden, what) in
        [(2, vec![150, 150], "parameters"), (1700, vec![], "columns"), (2, vec![2; 40], "stages")]
    {
        let (x, y) = softmax_truth(0, 20, width, 2);
        let classifier = if hidden.is_empty() { Classifier::new() } else { Classifier::new().hidden(hidden).epochs(1) };
        let model = classifier.fit_slices(&x, &y).unwrap();
        let error = model.to_sql(&[]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.message().contains(what) && error.help().contains("ONNX"), "{error}");
        model.to_onnx().unwrap();
    }
}

#[test]
fn a_model_of_sparse_input_is_refused() {
    let model = Model::load("tests/models/sparse.json").unwrap();
    assert!(model.to_sql(&[]).unwrap_err().message().contains("sparse"));
    assert!(model.to_onnx().unwrap_err().message().contains("sparse"));
}
