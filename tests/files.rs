//! Files as people save them: each gives the clean file's result, or a message with the place and the way out.

mod support;

use logitnet::{Case, Cause, Classifier, Decimal, Error, ErrorKind, Missing, Model, NoticeKind, Penalty};
use logitnet::{PredictionCsv, Reader, Table, Value};
use support::{assert_close, csv, probabilities};

const CLEAN: &str = "dose,city,y\n1.5,Zürich,no\n-2.25,New York,yes\n1234.5,Zürich,yes\n4,New York,no\n";

fn read(bytes: impl AsRef<[u8]>) -> logitnet::Result<Table> {
    Reader::new().read_from(bytes.as_ref(), "data.csv")
}

fn svmlight(text: &str) -> logitnet::Result<Table> {
    Reader::new().read_from(text.as_bytes(), "data.svm")
}

fn fit(text: &str) -> logitnet::Result<Model> {
    Classifier::new().fit(&read(text)?, "y")
}

fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    [header.to_owned()].into_iter().chain((0..rows).map(row)).map(|line| line + "\n").collect()
}

fn noticed(model: &Model, kind: NoticeKind) -> Vec<&str> {
    let notices = model.fit().notices.iter().filter(|notice| notice.kind == kind);
    notices.flat_map(|notice| &notice.names).map(String::as_str).collect()
}

#[track_caller]
fn assert_says<T>(result: logitnet::Result<T>, parts: &[&str]) -> Error {
    let Err(error) = result else { panic!("no error, though one should say {parts:?}") };
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}\nshould say {parts:?}");
    error
}

#[track_caller]
fn assert_is_clean(bytes: impl AsRef<[u8]>) {
    let shown = String::from_utf8_lossy(bytes.as_ref());
    let table = read(&bytes).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
    assert_eq!(table.names().collect::<Vec<_>>(), ["dose", "city", "y"], "{shown:?}");
    assert_eq!(table.numbers("dose").unwrap(), [1.5, -2.25, 1234.5, 4.0], "{shown:?}");
    assert_eq!(table.text("city").unwrap(), ["Zürich", "New York", "Zürich", "New York"], "{shown:?}");
    assert_eq!(table.text("y").unwrap(), ["no", "yes", "yes", "no"], "{shown:?}");
}

#[test]
fn any_delimiter_line_end_and_decimal_mark_give_the_clean_table() {
    for end in ["\n", "\r\n", "\r", "\r\r\n"] {
        for delimiter in [",", ";", "\t", "|", " , ", "; "] {
            let text = CLEAN.replace(',', delimiter).replace('\n', end);
            assert_is_clean(&text);
            assert_is_clean(text.trim_end());
            if !delimiter.contains(',') {
                assert_is_clean(text.replace('.', ","));
            }
        }
    }
}

#[test]
fn quotes_and_thousands_give_the_clean_table() {
    assert_is_clean(CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect::<String>());
    for spelling in ["\"1,234.5\"", "1 234.5", "1'234.5", "1.2345E+03", "+1234.50"] {
        assert_is_clean(CLEAN.replace("1234.5", spelling));
    }
    assert_is_clean(CLEAN.replace(',', ";").replace('.', ",").replace("1234", "1.234").replace('-', "\u{2212}"));
}

#[test]
fn a_byte_order_mark_settles_the_encoding_and_another_needs_its_name() {
    let marked = format!("\u{feff}{CLEAN}");
    assert_is_clean(&marked);
    assert_is_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_is_clean(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());

    let latin: Vec<u8> = CLEAN.chars().map(|c| c as u8).collect();
    assert_says(read(&latin), &["line 2", "--encoding"]);
    let table = Reader::new().encoding("windows-1252").read_from(&latin[..], "data.csv").unwrap();
    assert_eq!(table.text("city").unwrap()[0], "Zürich");
    let late = [lines("x,y", 30_000, |_| "1,a".into()).as_bytes(), b"2,\xfc\n"].concat();
    assert_says(read(late), &["line 30002", "--encoding"]);
}

#[test]
fn titles_above_the_header_are_skipped() {
    for title in [
        "sep=,\n",
        "Trial of 2024\n",
        "Trial,,\n,,\n",
        "Trial, second site\n",
        "Trial, second site, spring\n",
        "Trial,second site,spring,draft\n",
        "Site:,North,\nBy:,lab,two\n\n",
        "# made by,a,program\n# yesterday\n",
    ] {
        assert_is_clean(format!("{title}{CLEAN}"));
    }
    assert_eq!(csv("Sales\n2019,y\n1,a\n2,b\n").numbers("2019").unwrap(), [1.0, 2.0]);
}

#[test]
fn a_first_row_without_numbers_is_not_taken_for_the_header() {
    assert_eq!(csv("x,y\n\nNA,a\n1,b\n2,a\n").rows(), 3);
    assert_says(fit("x,y\nmg,-\n1,b\n2,a\n"), &["line 2", "\"mg\""]);
}

#[test]
fn empty_rows_and_trailing_columns_change_nothing() {
    assert_is_clean(format!("\n\n{}\n,,\n  \n", CLEAN.replace("yes\n", "yes\n\n")));
    assert_is_clean(CLEAN.replace('\n', ",,\n"));
    assert_is_clean(CLEAN.replace('\n', &(",".repeat(16_381) + "\n")));
    let model = fit(&CLEAN.replace("yes\n", "yes\n,,\n")).unwrap();
    assert_eq!((model.fit().rows, model.fit().rows_dropped), (4, 0));
}

#[test]
fn an_open_decimal_mark_is_the_point_or_the_models_or_asked_for() {
    assert_eq!(csv("x,y\n1.250,a\n").numbers("x").unwrap(), [1.25]);
    assert_eq!(csv("x,y\n\"1,250\",a\n").numbers("x").unwrap(), [1250.0]);
    let open = "x;y\n1,250;a\n2,500;b\n";
    assert_says(fit(open), &["line 2", "`x`", "1,250", "--decimal"]);
    let told = Reader::new().decimal(Decimal::Comma).read_from(open.as_bytes(), "data.csv").unwrap();
    assert_eq!(told.numbers("x").unwrap(), [1.25, 2.5]);

    let model = fit("x;y\n1,25;a\n2,5;b\n").unwrap();
    assert_eq!(probabilities(&model, &csv(open)), probabilities(&model, &told));
    assert_says(fit("x;y\n1,5;a\n2.5;b\n3,5;a\n"), &["line 3", "2.5", "one decimal mark"]);
}

#[test]
fn a_late_cell_settles_the_decimal_mark_of_the_whole_file() {
    let table = csv(&(lines("x;y", 20_000, |_| "1,250;a".into()) + "0,5;b\n"));
    assert_eq!(table.numbers("x").unwrap()[0], 1.25);
}

#[test]
fn one_column_of_decimal_commas_is_one_column() {
    assert_eq!(csv("x\n1,5\n2,25\n").numbers("x").unwrap(), [1.5, 2.25]);
}

#[test]
fn a_delimiter_inside_every_row_does_not_win_without_a_header() {
    let read = |text: &str| Reader::new().no_header().read_from(text.as_bytes(), "data.csv").unwrap();
    assert_eq!(read("1,a|b,0\n2,c|d,1\n").text("V2").unwrap(), ["a|b", "c|d"]);
    assert_eq!(read("1,5;2,5\n3,5;4,5\n").numbers("V2").unwrap(), [2.5, 4.5]);
}

#[test]
fn faulty_rows_are_named_by_their_line() {
    assert_says(
        fit("x,n,y\n1,\"two\nlines\",a\n\n2,c,b\n1O.5,c,a\n"),
        &["data.csv, line 6", "`x`", "\"1O.5\"", "--na"],
    );
    assert_says(fit("x,y\n1,a\n2,b,c\n3,a\n4,b\n"), &["line 3", "3 cells", "2 columns"]);
    assert_says(fit("x,z,y\n1,1,a\n2,b\n3,1,a\n"), &["line 3", "2 cells", "3 columns"]);
    assert_says(fit("x,x,y\n1,2,a\n"), &["line 1", "`x`"]);
    assert_says(fit("x,y\n1,a\n2,\"b\n3,a\n"), &["line 3", "quote"]);
    assert_says(fit("x,y\n$1.50,a\n$2.50,b\n"), &["line 2", "currency"]);
    assert_says(fit(""), &["no table"]);
    assert_says(fit("x,y\n"), &["no"]);
}

#[test]
fn infinities_are_refused_however_many_there_are() {
    assert_says(fit("x,y\n1,a\n2,b\ninf,a\n"), &["line 4", "\"inf\""]);
    assert_says(fit("x,y\n1,a\n-Infinity,b\ninf,a\n"), &["line 3", "-Infinity"]);
    assert_says(fit("x,y\n1,a\n2,b\n1e999,a\n"), &["line 4", "1e999"]);
}

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    assert_says(read("x,n,y\n1,\"a,a\n2,b,b\n3,\"c,a\n4,d,b\n"), &["line 2", "quote"]);
    assert_eq!(csv("n,y\n5\" nail,a\n\"Big\" Al,b\n").text("n").unwrap(), ["5\" nail", "\"Big\" Al"]);
}

#[test]
fn the_header_of_a_joined_file_is_not_a_row() {
    assert_says(read("g,y\nu,a\nv,b\ng,y\nu,a\n"), &["line 4", "repeats"]);
    assert_says(Reader::new().columns(["g", "y"]).read_from(&b"g,y\nu,a\n"[..], "data.csv"), &["line 1", "repeats"]);
}

#[test]
fn missing_cells_are_left_out_and_counted() {
    let text = lines("x,y", 16, |row| {
        let x = ["", "na", "N/A", "NAN", "Null", "?", "999.0"].get(row).map_or(row.to_string(), |&x| x.to_owned());
        format!("{x},{}", row % 2)
    });
    let model = Classifier::new().na_in("x", "999").fit(&csv(&text), "y").unwrap();
    assert_eq!((model.fit().rows, model.fit().rows_dropped), (9, 7));
    assert_eq!(noticed(&model, NoticeKind::RowsDropped), ["x"]);
    assert_eq!(model.predict_row(&[("x", 999.into())]).unwrap().label, None);

    let model = Classifier::new().no_default_na().fit(&csv("g,y\nNA,a\nEU,b\n,a\n"), "y").unwrap();
    assert_eq!((model.inputs(), model.fit().rows), (vec!["g=EU".to_owned(), "g=NA".to_owned()], 2));
}

#[test]
fn imputing_fills_in_the_mean_and_a_level() {
    let impute = Classifier::new().missing(Missing::Impute);
    let model = impute.fit(&csv("x,g,y\n1,u,a\n,v,b\n8,,a\n3,u,b\n"), "y").unwrap();
    assert_eq!(model.inputs(), ["x", "g=u", "g=v", "g=(missing)"]);
    let filled = csv("x,g,y\n1,u,a\n4,v,b\n8,w,a\n3,u,b\n");
    let expected = probabilities(&Classifier::new().fit(&filled, "y").unwrap(), &filled);
    assert_close(&probabilities(&model, &csv("x,g\n1,u\nNA,v\n8,?\n3,u\n")), &expected, 1e-7);
}

#[test]
fn classes_are_ordered_by_value_and_keep_their_first_spelling() {
    let classes = |labels: &[&str]| {
        fit(&lines("x,y", labels.len(), |row| format!("{row},{}", labels[row]))).unwrap().classes().to_vec()
    };
    assert_eq!(classes(&["10", "2", "-1"]), ["-1", "2", "10"]);
    assert_eq!(classes(&["+1", "0.0", "1.0", "0", "1"]), ["0.0", "+1"]);
    assert_eq!(classes(&["YES", "no", "yes", "No"]), ["no", "YES"]);
    assert_eq!(classes(&["b", "C", "a"]), ["a", "b", "C"]);
    assert_eq!(Classifier::new().positive("no").fit(&csv(CLEAN), "y").unwrap().classes(), ["yes", "no"]);
}

#[test]
fn levels_that_differ_by_case_need_a_choice() {
    let table = csv("g,y\nAa,0\naa,1\nAa,1\n");
    assert_says(Classifier::new().fit(&table, "y"), &["line 3", "`Aa`", "`aa`", "--case fold", "--case keep"]);
    assert_eq!(Classifier::new().case(Case::Fold).fit(&table, "y").unwrap().inputs(), ["g=Aa"]);
    let kept = Classifier::new().case(Case::Keep).fit(&table, "Y").unwrap();
    assert_eq!(kept.inputs(), ["g=Aa", "g=aa"]);
    let caveats = kept.predict(&csv("G\naa\nAA\n")).unwrap().caveats().to_vec();
    assert_eq!((caveats[0].rows, caveats[0].example.as_deref()), (1, Some("AA")));
}

#[test]
fn spaces_that_cannot_be_seen_make_no_new_level() {
    let odd = CLEAN.replacen("New York,no", "New\u{a0}York,no\u{200b}", 1);
    let (model, clean) = (fit(&odd).unwrap(), fit(CLEAN).unwrap());
    assert_eq!(model.inputs(), ["dose", "city=New York", "city=Zürich"]);
    assert_eq!(probabilities(&model, &csv(&odd)), probabilities(&clean, &csv(CLEAN)));
}

#[test]
fn a_class_of_one_row_is_named() {
    let model =
        fit(&lines("x,y", 30, |row| format!("{row},{}", if row == 7 { "ill." } else { ["ill", "well"][row % 2] })));
    let model = model.unwrap();
    assert_eq!(noticed(&model, NoticeKind::LoneClass), ["ill."]);
    assert!(model.fit().notices[0].message.contains("line 9"));
}

#[test]
fn a_measurement_is_no_target_but_a_dozen_numbered_classes_are() {
    assert_says(fit(&lines("x,y", 30, |row| format!("{row},{row}.5"))), &["measurement", "--trials"]);
    assert_eq!(fit(&lines("x,y", 24, |row| format!("{row},{}.5", row % 12))).unwrap().classes().len(), 12);
}

#[test]
fn leading_zeros_make_a_column_codes() {
    let model = fit("zip,y\n02134,a\n10001,b\n2134,a\n").unwrap();
    assert_eq!(model.inputs(), ["zip=02134", "zip=10001", "zip=2134"]);
    assert_eq!(noticed(&model, NoticeKind::Codes), ["zip"]);
}

#[test]
fn row_names_identifiers_and_dates_are_left_out_and_named() {
    let text = lines(",Unnamed: 0,PatientId,acid,site_id,seen,y", 6, |row| {
        format!("{row},{row},{row},{row},{},2024-03-1{row},{}", row % 3, row % 2)
    });
    let model = fit(&text).unwrap();
    assert_eq!(model.inputs(), ["acid", "site_id"]);
    assert_eq!(noticed(&model, NoticeKind::NotFeatures), ["Unnamed: 0.1", "Unnamed: 0", "PatientId", "seen"]);
    assert_eq!(Classifier::new().features(["PatientId"]).fit(&csv(&text), "y").unwrap().inputs(), ["PatientId"]);
    assert_eq!(csv("\"x\",\"y\"\n\"1\",5,\"a\"\n\"2\",6,\"b\"\n").numbers("x").unwrap(), [5.0, 6.0]);
}

#[test]
fn a_passenger_list_says_what_to_do_and_then_fits() {
    let table = csv(&lines("PassengerId,Survived,Name,Sex,Age,Ticket,Deck", 120, |row| {
        let age = if row % 5 == 0 { String::new() } else { (row * 7 % 60).to_string() };
        let ticket = if row % 4 == 0 { format!("PC {}", 17_000 + row) } else { (340_000 + row).to_string() };
        let (sex, deck) = (["male", "female"][row % 2], ["B", "C", "", "", "", "", "", "", ""][row % 9]);
        format!("{row},{},\"Name{row}, Mr. \"\"Al\"\"\",{sex},{age},{ticket},{deck}", row % 3 % 2)
    }));
    assert_says(Classifier::new().fit(&table, "Survived"), &["--ignore 'Deck'", "--missing impute"]);
    let model = Classifier::new().ignore(["Deck"]).fit(&table, "Survived").unwrap();
    assert_eq!(model.inputs(), ["Sex=female", "Sex=male", "Age"]);
    assert_eq!(model.fit().rows_dropped, 24);
    assert_eq!(noticed(&model, NoticeKind::NotFeatures), ["PassengerId", "Name", "Ticket"]);
    assert_eq!(Classifier::new().missing(Missing::Impute).fit(&table, "Survived").unwrap().fit().rows, 120);
}

#[test]
fn a_census_file_says_what_to_do_and_then_fits() {
    let text = "39, State-gov, 2174, <=50K\n50, ?, 0, >50K\n38, Private, 0, >50K\n53, Private, 0, <=50K\n\n";
    assert_says(fit(text), &["looks like data", "--no-header", "--columns"]);
    assert_says(fit(&text.replace("2174", "39")), &["--no-header"]);
    let table = Reader::new().columns(["age", "work", "gain", "y"]).read_from(text.as_bytes(), "census").unwrap();
    let model = Classifier::new().fit(&table, "y").unwrap();
    assert_eq!(model.inputs(), ["age", "work=Private", "work=State-gov", "gain"]);
    assert_eq!(model.fit().rows_dropped, 1);
    assert_says(model.evaluate(&csv("age,work,gain,y\n1,Private,0,>50K.\n")), &["line 2", "nearest is `>50K`"]);
}

#[test]
fn blanks_in_a_billing_export_leave_its_numbers_numbers() {
    let model = fit(&lines("customerID,TotalCharges,y", 40, |row| {
        let total = if row % 20 == 3 { " ".to_owned() } else { format!("{row}9.85") };
        format!("{row}-VHVEG,{total},{}", ["No", "Yes"][row % 2])
    }));
    let model = model.unwrap();
    assert_eq!((model.inputs(), model.fit().rows_dropped), (vec!["TotalCharges".to_owned()], 2));
}

#[test]
fn rows_that_cannot_be_scored_keep_their_place() {
    let train = csv("x,g,y\n1,u,a\n2,u,b\n3,u,a\n1,v,b\n2,v,a\n4,v,b\n");
    let new = csv("extra,G,x\n1,U,1\n,,\n1,new,1\n1,v,\n,,\n");
    let outcome = |penalty: Penalty| {
        let predictions = Classifier::new().penalty(penalty).fit(&train, "y").unwrap().predict(&new).unwrap();
        let scored: Vec<bool> = (0..predictions.rows()).map(|row| predictions.label(row).is_some()).collect();
        (scored, predictions.caveats().iter().map(|caveat| caveat.cause).collect::<Vec<_>>())
    };
    let causes = |unseen: Cause| vec![Cause::EmptyRow, Cause::MissingCell, unseen];
    assert_eq!(outcome(Penalty::None), (vec![true, false, false, false], causes(Cause::UnseenLevel)));
    assert_eq!(outcome(Penalty::default()), (vec![true, false, true, false], causes(Cause::UnseenIgnored)));
}

#[test]
fn an_unseen_level_adds_nothing_and_types_come_from_the_model() {
    let model = Classifier::new().categorical(["g"]).fit(&csv("x,g,y\n1,1,a\n2,2,b\n4,k,b\n"), "y").unwrap();
    let b = |term: &str| model.coefficient(term).unwrap();
    let predictions = model.predict(&csv("x,g\n3,7\n3,2.0\n")).unwrap();
    let base = b("(Intercept)") + 3.0 * b("x");
    assert_close(&[0, 1].map(|row| predictions.logits(row).unwrap()[1]), &[base, base + b("g=2")], 1e-12);
    assert_says(model.predict(&csv("x,g\nfew,1\n")), &["line 2", "\"few\""]);
    let row = model.predict_row(&[("g", Value::Text("7")), ("x", 3.into())]).unwrap();
    assert_close(&row.probabilities, predictions.probabilities(0).unwrap(), 1e-12);
}

#[test]
fn evaluation_counts_dropped_rows_and_uses_the_weight_column() {
    let model = Classifier::new().weights("w").fit(&csv("x,w,y\n-1,1,a\n1,1,b\n"), "y").unwrap();
    let weighted = model.evaluate(&csv("x,w,y\n-1,3,a\n-1,1,b\n,1,a\n1,1,\n")).unwrap();
    assert_eq!((weighted.accuracy, weighted.rows_dropped), (0.75, 2));
    assert_eq!(model.evaluate(&csv("x,y\n-1,a\n-1,b\n")).unwrap().accuracy, 0.5);
}

/// A model with so many classes that its batches are a few thousand rows.
fn many_classes() -> Model {
    fit(&lines("x,y", 400, |row| format!("{},c{}", row % 7, row % 200))).unwrap()
}

#[test]
fn batches_keep_every_row_in_its_place() {
    // Runs of empty rows and quoted line breaks, some of which must fall on the ends of batches.
    let note = |row: usize| if row % 700 < 600 && row > 0 { String::new() } else { format!("a,\"{row}\"\r\nb") };
    let text = lines("x,note", 140_000, |row| match note(row) {
        note if note.is_empty() => ",".to_owned(),
        note => format!("{row},\"{}\"", note.replace('"', "\"\"")),
    }) + ",\n,\n";
    let batches = many_classes().reader().batches_from(text.as_bytes(), "data.csv").unwrap();
    let batches: Vec<Table> = batches.map(Result::unwrap).collect();
    assert!(batches.len() > 3);
    let expected: Vec<String> = (0..140_000).map(note).collect();
    assert!(batches.iter().flat_map(|batch| batch.text("note").unwrap()).eq(expected.iter().cloned()));
    assert!(csv(&text).text("note").unwrap() == expected);
}

#[test]
fn a_late_batch_names_the_line_of_the_file() {
    let text = lines("x,note", 40_000, |row| ["1,\"a\nb\"", ","][row % 2].to_owned());
    let reader = many_classes().reader();
    for (row, fault) in [("one,a\n", "\"one\""), ("1,a,b\n", "3 cells")] {
        let text = format!("{text}{row}");
        let mut batches = reader.batches_from(text.as_bytes(), "data.csv").unwrap();
        assert_says(batches.try_for_each(|batch| batch?.numbers("x").map(drop)), &["line 60002", fault]);
    }
}

#[test]
fn kept_columns_are_copied_as_written() {
    let (model, keep) = (fit("x,y\n1,a\n2,b\n").unwrap(), ["Unnamed: 0", " price", "x"]);
    let table = model.reader().verbatim(keep).read_from(&b",price,x\n1.0,12.50,007.5\n"[..], "data.csv").unwrap();
    assert!(PredictionCsv::new(&model).keep(keep).lines(&table).unwrap().ends_with(",1.0,12.50,007.5\n"));
}

#[test]
fn svmlight_rows_equal_the_same_numbers_in_columns() {
    let sparse = svmlight("# made by hand\r\n+1 qid:4 3:1e0 1:2 # first\r\n\r\n-1\t2:1\r1 1:.5\n-1\n").unwrap();
    let dense = csv("a,b,c,y\n2,0,1,1\n0,1,0,-1\n0.5,0,0,1\n0,0,0,-1\n");
    let model = Classifier::new().fit(&sparse, Table::LABEL).unwrap();
    assert_eq!(model.inputs(), ["1", "2", "3"]);
    assert_eq!(model.classes(), ["-1", "+1"]);
    let expected = probabilities(&Classifier::new().no_standardize().fit(&dense, "y").unwrap(), &dense);
    assert_close(&probabilities(&model, &sparse), &expected, 1e-6);
    // Index 0 and index 9 are unseen, and shift nothing.
    assert_close(&probabilities(&model, &svmlight("0:5 2:1 9:1\n").unwrap()), &expected[2..4], 1e-6);
}

#[test]
fn faulty_svmlight_rows_are_named_by_their_line() {
    for (row, fault) in [("1 2:x", "2:x"), ("1 2:1 2:3", "twice"), ("1 2:nan", "NaN"), ("1,2 1:1", "one label")] {
        assert_says(svmlight(&format!("1 1:1\n\n{row}\n")), &["data.svm, line 3", fault]);
    }
    assert_says(svmlight("# nothing\n"), &["no rows"]);
}

#[test]
fn each_limit_is_refused_by_name() {
    let limit = |result: logitnet::Result<Model>, parts: &[&str]| {
        assert_eq!(assert_says(result, parts).kind(), ErrorKind::Limit);
    };
    limit(fit(&format!("x,y\n1,a\n{}\n", "a".repeat(33 << 20))), &["line 3", "33,554,432 bytes"]);
    limit(fit(&"a,".repeat(500_001)), &["500,000 columns"]);
    let table = csv(&lines("a,b,k,y", 12_000, |row| format!("a{0},b{0},k{1},{2}", row % 6000, row % 2001, row % 2)));
    let with = |feature: &str| Classifier::new().features([feature]);
    limit(with("y").fit(&table, "k"), &["2,001 classes"]);
    limit(with("a:b").fit(&table, "y"), &["36,000,000 terms"]);
    limit(with("a").hidden([10_000]).fit(&table, "y"), &["parameters", "50,000,000"]);
    limit(with("a").penalty(Penalty::None).fit(&table, "y"), &["covariance", "5,000"]);
    assert_says(svmlight("1 4000000000:1\n"), &["line 1", "16,777,216 terms"]);
}

#[test]
fn an_accent_is_the_same_level_composed_or_not() {
    let table = support::csv("drink,y\ncaf\u{e9},1\ncafe\u{301},0\ntea,0\ntea,1\n");
    assert_eq!(logitnet::Classifier::new().fit(&table, "y").unwrap().inputs(), ["drink=caf\u{e9}", "drink=tea"]);
}
