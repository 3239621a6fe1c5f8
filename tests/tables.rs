//! Tables in memory: their columns, their subsets, and matrices in and out.

mod support;

use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use logitnet::{Classifier, Method, Missing, Model, Penalty, Reader, Table, Value};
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

/// A table with missing cells in `age` and `sex`, and its twin with the mean, an indicator and a level written in.
fn incomplete_and_twin() -> logitnet::Result<(Table, Table)> {
    let (x, y) = softmax_truth(3, 300, 2, 2);
    let ages: Vec<_> = (0..300).map(|row| (row % 7 != 0).then_some(x[2 * row])).collect();
    let mean = ages.iter().flatten().sum::<f64>() / ages.iter().flatten().count() as f64;
    let sexes = || (0..300).map(|row| [Some("f"), Some("m"), Some("f"), Some("m"), None][row % 5]);
    let rest = Table::new().with_numbers("income", x[1..].iter().step_by(2).copied())?.with_labels("y", &y)?;
    let table = rest.clone().with_optional_numbers("age", ages.clone())?.with_optional_labels("sex", sexes())?;
    let twin = rest
        .with_numbers("age", ages.iter().map(|age| age.unwrap_or(mean)))?
        .with_categories("gap", ages.iter().map(|age| u8::from(age.is_none())), ["no", "yes"])?
        .with_labels("sex", sexes().map(|sex| sex.unwrap_or("unknown")))?;
    Ok((table, twin))
}

#[test]
fn keep_is_the_mean_with_an_indicator() -> logitnet::Result<()> {
    let (table, twin) = incomplete_and_twin()?;
    let exact = Classifier::new().penalty(Penalty::None);
    let model =
        exact.clone().missing(Missing::Keep).features(["age", "income", "sex", "age:income"]).fit(&table, "y")?;
    let expected = exact.features(["age", "gap", "income", "sex", "age:income"]).fit(&twin, "y")?;
    assert_eq!(model.inputs(), ["age", "age=(missing)", "income", "sex=m", "sex=(missing)", "age:income"]);
    assert_close(&probabilities(&model, &table), &probabilities(&expected, &twin), 1e-8);

    let (analysis, expected) = (model.analyse(&table)?, expected.analyse(&twin)?);
    let effects = |analysis: &logitnet::Analysis| -> Vec<f64> {
        let effects = analysis.marginal_effects().unwrap().into_iter();
        effects.filter(|effect| effect.name != "gap=yes").map(|effect| effect.effect).collect()
    };
    assert_close(&effects(&analysis), &effects(&expected), 1e-7);
    // The test of `age` leaves out its indicator too.
    let tests = analysis.column_tests()?;
    let without = Classifier::new().penalty(Penalty::None).features(["income", "sex"]).fit(&twin, "y")?;
    let test = tests[0].test.unwrap();
    assert_eq!((tests.len(), tests[0].name.as_str(), test.df), (3, "age", 3));
    assert_close(&[test.statistic], &[2.0 * (model.fit().log_likelihood - without.fit().log_likelihood)], 1e-6);
    Ok(())
}

#[test]
fn every_saved_model_that_keeps_scores_missing_cells_alike_in_rows_and_tables() -> logitnet::Result<()> {
    let (table, _) = incomplete_and_twin()?;
    let table = table.with_labels("town", (0..300).map(|row| ["a", "b", "c"][row % 3]))?;
    let new = csv("income,age,sex,town\n0.5,,,a\n,1.5,m,\n1,2,f,b\n");
    let rows: [[Value; 4]; 3] = [
        [0.5.into(), Value::Missing, Value::Missing, "a".into()],
        [Value::Missing, 1.5.into(), "m".into(), Value::Missing],
        [1.into(), 2.into(), "f".into(), "b".into()],
    ];
    let keep = || Classifier::new().missing(Missing::Keep);
    let penalties = [Penalty::None, Penalty::Firth].map(|penalty| keep().penalty(penalty));
    for classifier in penalties.into_iter().chain([keep(), keep().method(Method::Lda), keep().hidden([3]).epochs(3)]) {
        let fitted = classifier.fit(&table, "y")?;
        let model = Model::from_bytes(&fitted.to_bytes())?;
        assert_eq!(probabilities(&model, &new), probabilities(&fitted, &new));
        for (row, expected) in rows.iter().zip(probabilities(&model, &new).chunks(2)) {
            let cells: Vec<_> = new.names().zip(*row).collect();
            assert_close(&model.predict_row(&cells)?.probabilities, expected, 1e-12);
        }
    }
    // A level that is unseen, and not missing, is still a fault.
    let model = keep().penalty(Penalty::None).fit(&table, "y")?;
    let predictions = model.predict(&csv("income,age,sex,town\n1,2,f,z\n1,2,f,\n1,2,f,a\n"))?;
    assert_eq!(predictions.label(0), None);
    assert_eq!(predictions.logits(1), predictions.logits(2));
    Ok(())
}

#[test]
fn a_marker_finds_its_column_however_an_accent_is_written() {
    let model = Classifier::new().na_in("\u{e2}ge", "999").fit(&csv("\u{e2}ge,y\n1,a\n3,b\n"), "y").unwrap();
    assert_eq!(model.predict(&csv("A\u{302}ge,y\n999,a\n")).unwrap().label(0), None);
}

#[test]
fn a_split_shares_out_each_class_and_keeps_the_order() -> logitnet::Result<()> {
    let labels = [["a"; 60].as_slice(), &["b"; 20], &["once"]].concat();
    let table = Table::new().with_numbers("row", 0..81)?.with_labels("y", labels)?;
    let (train, test) = table.split(0.25, "y", 0)?;
    let counts = |part: &Table| {
        ["a", "b", "once"].map(|class| part.text("y").unwrap().iter().filter(|label| *label == class).count())
    };
    assert_eq!((counts(&train), counts(&test)), ([45, 15, 1], [15, 5, 0]));

    let (trained, tested) = (train.numbers("row")?, test.numbers("row")?);
    assert!(trained.is_sorted() && tested.is_sorted() && tested.iter().all(|row| !trained.contains(row)));
    assert_eq!(table.split(0.25, "y", 0)?.1.numbers("row")?, tested);
    assert_ne!(table.split(0.25, "y", 1)?.1.numbers("row")?, tested);
    Ok(())
}

#[test]
fn a_split_needs_a_share_and_a_column_of_classes() {
    let table = csv("x,y\n1,a\n2,b\n3,a\n4,b\n");
    for share in [0.0, 1.0, 20.0, f64::NAN] {
        assert_refused(table.split(share, "y", 0), &["between 0 and 1"]);
    }
    assert_refused(table.split(0.5, "z", 0), &["`z`"]);
    assert_refused(table.split(0.5, "x", 0), &["`x`", "enough rows"]);
}

#[test]
fn weighted_slices_and_tensors_give_the_weighted_shares() -> logitnet::Result<()> {
    // By weight, 1 in 4 is positive at x = 0, and 5 in 7 at x = 1.
    let (x, y, weights) = ([0.0, 0.0, 1.0, 1.0], [0, 1, 0, 1], [3.0, 1.0, 2.0, 5.0]);
    let (classifier, device) = (Classifier::new().penalty(Penalty::None), Device::flex());
    let inputs = Tensor::<1>::from_floats(x, &device).unsqueeze_dim(1);
    let of_tensors = classifier.fit_weighted_tensors(
        inputs,
        Tensor::<1, Int>::from_ints(y, &device),
        Tensor::from_floats(weights, &device),
    )?;
    for model in [classifier.fit_weighted_slices(&x, &y, &weights)?, of_tensors] {
        assert_eq!(model.inputs(), ["V1"]);
        assert_close(
            model.predict_slices(&[0.0, 1.0])?.probability_matrix(),
            &[0.75, 0.25, 2.0 / 7.0, 5.0 / 7.0],
            1e-9,
        );
    }
    assert_refused(classifier.fit_weighted_slices(&x, &y, &weights[..3]), &["weight", "3", "4"]);
    assert_refused(classifier.fit_weighted_slices(&x, &y, &[1.0, -1.0, 1.0, 1.0]), &["weight", "-1"]);
    Ok(())
}
