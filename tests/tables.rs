//! Tables in memory: their columns, their subsets, and matrices in and out.

mod support;

use burn::tensor::{DType, Device, Tensor, TensorData};
use logitnet::{Classifier, Model, Penalty, Reader, Table};
use support::{assert_close, csv, probabilities, softmax_truth};

fn fit(table: &Table) -> Model {
    Classifier::new().fit(table, "y").unwrap()
}

#[track_caller]
fn assert_refused<T>(result: logitnet::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it is refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn taken_rows_fit_as_a_file_of_just_those_rows() {
    let table = csv("x,g,y\n1,a,+1\noops,z,-1\n3,b,-1\n4,a,+1\nNA,b,+1\n6,b,+1\n2,a,-1\n");
    let twin = csv("x,g,y\n2,a,-1\n6,b,+1\nNA,b,+1\n4,a,+1\n3,b,-1\n3,b,-1\n");
    let model = fit(&table.take([6, 5, 4, 3, 2, 2]).unwrap());
    assert_eq!(model.classes(), ["-1", "+1"]);
    assert_eq!(model.inputs(), ["x", "g=a", "g=b"]);
    assert_eq!(model.coefficients(), fit(&twin).coefficients());
}

#[test]
fn messages_about_taken_rows_name_the_lines_of_the_file() {
    let table = csv("x,y\n1,a\noops,b\n3,b\n4,a\noops,a\n6,b\n");
    let twice = table.filter(|row| row != 1).take([4, 3, 0, 1]).unwrap();
    assert_refused(twice.numbers("x"), &["line 6", "oops"]);
    assert_refused(table.take([0, 6]), &["6 rows", "no row 6"]);
    assert_eq!(table.filter(|_| false).rows(), 0);

    let model = fit(&csv("x;y\n0,5;a\n1,5;b\n"));
    let points = csv("x;y\n1;a\n2.5;b\n3;a\n");
    assert_refused(model.predict(&points.take([1]).unwrap()), &["line 3", "2.5"]);
}

#[test]
fn a_blank_row_stays_blank_when_taken() {
    let table = csv("x,y\n1,a\n,\n3,b\n");
    let predictions = fit(&table).predict(&table.take([2, 0, 1]).unwrap()).unwrap();
    assert_eq!(predictions.label(2), None);
    assert_eq!(predictions.caveats()[0].cause, logitnet::Cause::EmptyRow);
}

#[test]
fn sparse_rows_are_taken_with_their_labels() {
    let read = |text: &str| Reader::new().read_from(text.as_bytes(), "data.svm").unwrap();
    let taken = read("0 1:2\n1 2:1 3:4\n1 1:7\n0 3:-1\n").take([3, 1, 0]).unwrap();
    let twin = read("0 3:-1\n1 2:1 3:4\n0 1:2\n");
    let coefficients = |table| Classifier::new().fit(table, Table::LABEL).unwrap().coefficients();
    assert_eq!(coefficients(&taken), coefficients(&twin));
}

#[test]
fn integers_are_kept_exactly_or_refused() {
    let table = Table::new().with_integers("a", [-(1_i64 << 53), 7]).unwrap();
    let table = table.with_integers("b", [1_usize, 2].iter()).unwrap();
    assert_eq!(table.numbers("a").unwrap(), [-9_007_199_254_740_992.0, 7.0]);
    assert_eq!(table.numbers("b").unwrap(), [1.0, 2.0]);
    assert_refused(Table::new().with_integers("a", [(1_u64 << 53) + 1]), &["`a`", "9007199254740993"]);
    assert_refused(Table::new().with_integers("a", [u64::MAX]), &["18446744073709551615"]);
}

#[test]
fn none_is_an_empty_cell() -> logitnet::Result<()> {
    let table = Table::new()
        .with_optional_numbers("x", [Some(0.5), None])?
        .with_integers("n", [Some(2_u64), None])?
        .with_optional_labels("g", [Some("NA"), None])?
        .with_categories("c", [Some(1_u8), None], ["a", "b"])?;
    for (name, first) in [("x", "0.5"), ("n", "2"), ("g", "NA"), ("c", "b")] {
        assert_eq!(table.text(name)?, [first, ""]);
    }
    Ok(())
}

#[test]
fn coded_categories_are_categories_though_their_levels_are_numbers() -> logitnet::Result<()> {
    let target = Table::new().with_labels("y", [0, 1, 1, 0, 1])?;
    let coded = target.clone().with_categories("ward", [2, 0, 0, 1, 2], [10, 20, 30, 40])?;
    let twin = target.clone().with_labels("ward", [30, 10, 10, 20, 30])?;
    let model = fit(&coded.filter(|_| true));
    assert_eq!(model.inputs(), ["ward=10", "ward=20", "ward=30"]);
    assert_eq!(model.coefficients(), Classifier::new().categorical(["ward"]).fit(&twin, "y")?.coefficients());
    assert_refused(Table::new().with_categories("c", [0, 2], ["a", "b"]), &["2 levels", "code is 2"]);
    assert_refused(Table::new().with_categories("c", [-1], ["a"]), &["code is -1"]);
    Ok(())
}

#[test]
fn a_weighted_matrix_model_predicts_the_plain_matrix_by_its_formula() -> logitnet::Result<()> {
    let (x, y) = softmax_truth(1, 60, 2, 2);
    let table = support::table(&x, &y).with_integers("w", (0..60).map(|row| 1 + row % 3))?;
    let model = Classifier::new().weights("w").penalty(Penalty::None).fit(&table, "y")?;
    let b: Vec<f64> = model.coefficients().unwrap()[0].iter().flatten().copied().collect();
    let z = b[0] + 0.5 * b[1] - 2.0 * b[2];
    let predictions = model.predict_slices(&[0.5_f32, -2.0, f32::NAN, 1.0])?;
    let (logits, probabilities) = (predictions.logit_matrix(), predictions.probability_matrix());
    assert_close(&logits[..2], &[0.0, z], 1e-12);
    assert_close(&probabilities[..2], &[1.0 / (1.0 + z.exp()), 1.0 / (1.0 + (-z).exp())], 1e-12);
    assert_eq!(logits[2..].iter().chain(&probabilities[2..]).filter(|value| value.is_nan()).count(), 4);
    assert_refused(model.predict_slices(&[1.0, 2.0, 3.0]), &["whole rows of 2"]);
    Ok(())
}

#[test]
fn a_tensor_is_predicted_as_the_table_of_its_columns() -> logitnet::Result<()> {
    let (x, y) = softmax_truth(2, 30, 2, 3);
    let column = |first: usize| x[first..].iter().step_by(2).copied();
    let named = Table::new().with_numbers("a", column(0))?.with_numbers("b", column(1))?.with_labels("y", &y)?;
    let device = Device::flex();
    let tensor = |shape: [usize; 2]| Tensor::<2>::from_data(TensorData::new(x.clone(), shape), (&device, DType::F64));
    for table in [support::table(&x, &y), named] {
        let model = fit(&table);
        let answer = model.predict_tensor(tensor([30, 2]))?;
        assert_eq!((answer.dims(), answer.dtype()), ([30, 3], DType::F64));
        assert_eq!(answer.try_into_vec_as::<f64>().unwrap(), probabilities(&model, &table));
        assert_refused(model.predict_tensor(tensor([20, 3])), &["2 columns", "has 3"]);
    }
    Ok(())
}

#[test]
fn a_caveat_is_a_notice_with_the_same_words() {
    let model = fit(&csv("x,y\n1,a\n3,b\n"));
    let predictions = model.predict(&csv("x,y\nNA,a\n")).unwrap();
    let notice = logitnet::Notice::from(&predictions.caveats()[0]);
    assert_eq!(notice.kind, logitnet::NoticeKind::RowsDropped);
    assert_eq!(notice.names, ["x"]);
    assert_eq!(notice.message, "1 row not scored: a missing cell in `x`");
    assert_eq!(predictions.caveats()[0].to_string(), notice.message);
}
