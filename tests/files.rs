//! Files as people save them: each gives the clean file's result, or a message with the place and the way out.

mod support;

use logitnet::{Case, Cause, Classifier, Decimal, Error, ErrorKind, Format, Missing, Model, NoticeKind, Penalty};
use logitnet::{Place, PredictionCsv, Reader, Setting, Table, Value};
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
fn assert_offers<T>(result: logitnet::Result<T>, parts: &[&str], settings: &[Setting]) -> Error {
    let error = assert_says(result, parts);
    assert_eq!(error.remedies().cloned().collect::<Vec<_>>(), settings, "{error}");
    error
}

const EITHER_MARK: [Setting; 2] = [Setting::DecimalComma, Setting::DecimalPoint];
const WITHOUT_HEADER: [Setting; 2] = [Setting::NoHeader, Setting::Columns];

fn categorical(column: &str) -> Setting {
    Setting::Categorical(Some(column.to_owned()))
}

/// The value of `x` that a model of one input has read from the first row, found by undoing its log-odds.
fn first_x(model: &Model, text: &str) -> logitnet::Result<f64> {
    let predictions = model.predict(&model.reader().read_from(text.as_bytes(), "new.csv")?)?;
    let slope = model.coefficients().unwrap()[0][1].unwrap();
    Ok((predictions.logits(0).unwrap()[1] - model.coefficient("(Intercept)").unwrap()) / slope)
}

#[track_caller]
fn assert_fits_alike(classifier: &Classifier, text: &str, clean: &str) {
    let [model, twin] = [text, clean].map(|text| classifier.fit(&csv(text), "y").unwrap());
    assert_eq!(
        (model.terms(), model.classes(), model.coefficients()),
        (twin.terms(), twin.classes(), twin.coefficients())
    );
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
    assert_offers(read(&latin), &["line 2"], &[Setting::Encoding("windows-1252".into())]);
    let table = Reader::new().encoding("windows-1252").read_from(&latin[..], "data.csv").unwrap();
    assert_eq!(table.text("city").unwrap()[0], "Zürich");
    let late = [lines("x,y", 30_000, |_| "1,a".into()).as_bytes(), b"2,\xfc\n"].concat();
    assert_says(read(late), &["line 30002", "encoding"]);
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
    assert_offers(fit(open), &["line 2", "`x`", "1,250"], &EITHER_MARK);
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
        &["data.csv, line 6", "`x`", "\"1O.5\"", ".na(\"1O.5\")"],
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
    assert_offers(
        Classifier::new().fit(&table, "y"),
        &["line 3", "`Aa`", "`aa`"],
        &[Setting::CaseFold, Setting::CaseKeep],
    );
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
    assert_offers(fit(&lines("x,y", 30, |row| format!("{row},{row}.5"))), &["measurement"], &[Setting::Trials]);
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
    let remedies = [Setting::Ignore(Some("Deck".into())), Setting::MissingImpute, Setting::MissingDrop];
    assert_offers(Classifier::new().fit(&table, "Survived"), &["`Deck`"], &remedies);
    let named = Classifier::new().features(["Deck"]).fit(&table, "Survived");
    assert_offers(named, &["`Deck`"], &[Setting::Features, Setting::MissingImpute, Setting::MissingDrop]);
    let model = Classifier::new().ignore(["Deck"]).fit(&table, "Survived").unwrap();
    assert_eq!(model.inputs(), ["Sex=female", "Sex=male", "Age"]);
    assert_eq!(model.fit().rows_dropped, 24);
    assert_eq!(noticed(&model, NoticeKind::NotFeatures), ["PassengerId", "Name", "Ticket"]);
    assert_eq!(Classifier::new().missing(Missing::Impute).fit(&table, "Survived").unwrap().fit().rows, 120);
}

#[test]
fn a_census_file_says_what_to_do_and_then_fits() {
    let text = "39, State-gov, 2174, <=50K\n50, ?, 0, >50K\n38, Private, 0, >50K\n53, Private, 0, <=50K\n\n";
    assert_offers(fit(text), &["looks like data"], &WITHOUT_HEADER);
    assert_offers(fit(&text.replace("2174", "39")), &["line 1"], &WITHOUT_HEADER);
    let notices = Classifier::new().fit(&csv(text), "<=50K").unwrap().fit().notices.clone();
    assert_eq!(notices[0].kind, NoticeKind::Header);
    let unnamed = Reader::new().no_header().read_from(text.as_bytes(), "census").unwrap();
    assert_offers(Classifier::new().fit(&unnamed, "y"), &["`V1`"], &[Setting::Columns]);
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

#[test]
fn only_the_numeric_columns_in_use_have_a_say_in_the_decimal_mark() {
    // Long enough to be read in several pieces. Every dose could be a number of thousands, and some are whole.
    let dose = |row: usize| format!("{}.{:03}", 1 + row % 8, row * 125 % 1000);
    let clean = lines("x,y", 3000, |row| format!("{}0,{}", dose(row), row % 3 % 2));
    for delimiter in [",", "\t", "|"] {
        for extra in ["\"1,2\"", "192.168.100.101", "\"0,5\""] {
            let text = lines(&["x", "extra", "y"].join(delimiter), 3000, |row| {
                [dose(row), extra.to_owned(), (row % 3 % 2).to_string()].join(delimiter)
            });
            assert_fits_alike(&Classifier::new().features(["x"]), &text, &clean);
        }
    }
    let addresses = "x\tfrom\ty\n2.794\t192.168.100.101\ta\n1.125\t172.116.200.254\tb\n";
    assert_eq!(fit(addresses).unwrap().inputs(), ["x", "from=172.116.200.254", "from=192.168.100.101"]);
}

#[test]
fn a_used_column_settles_the_mark_of_the_others() {
    let rent = |row: usize| 500 + row * 250 % 3000;
    let clean = lines("rent,rooms,y", 3000, |row| {
        format!("{},{},{}", rent(row), if row == 2999 { "2.5" } else { "2" }, row % 2)
    });
    let german = lines("rent\trooms\ty", 3000, |row| {
        let rent = if rent(row) < 1000 {
            rent(row).to_string()
        } else {
            format!("{}.{:03}", rent(row) / 1000, rent(row) % 1000)
        };
        format!("{rent}\t{}\t{}", if row == 2999 { "2,5" } else { "2" }, row % 2)
    });
    assert_fits_alike(&Classifier::new(), &german, &clean);
    assert_offers(Classifier::new().ignore(["rooms"]).fit(&csv(&german), "y"), &["line 4", "1.000"], &EITHER_MARK);
}

#[test]
fn thousands_are_read_alike_all_through_a_long_file() {
    for first in ["7", "\"1,234,567\""] {
        let text = format!("x,z\n{first},0.5\n{}", "\"12,345\",0.5\n\"2,000\",0.5\n".repeat(2000));
        assert_eq!(csv(&text).numbers("x").unwrap()[1..], [12_345.0, 2000.0].repeat(2000));
    }
    let late = format!("x\tn\n{}1,250\ta\n", "0.5\ta\n".repeat(3000));
    assert_offers(first_x(&fit("x;y\n0,5;a\n2,5;b\n").unwrap(), &late), &["line 3002"], &EITHER_MARK);
}

#[test]
fn an_unquoted_cell_of_a_comma_file_has_a_point() {
    let error = assert_says(fit("x,z,y\n1.250,\"0,5\",a\n2.125,\"1,5\",b\n"), &["decimal point"]);
    assert_eq!((error.column(), error.value()), (Some("z"), Some("0,5")));
    assert_fits_alike(&Classifier::new(), "x,y\n\"1.250\",a\n\"0,5\",b\n", "x,y\n1250,a\n0.5,b\n");
    let dotted = "x,y\n\"1.234.567\",a\n\"7.654.321\",b\n";
    assert_fits_alike(&Classifier::new(), dotted, "x,y\n1234567,a\n7654321,b\n");
    assert_eq!(fit(&dotted.replace('"', "")).unwrap().inputs(), ["x=1.234.567", "x=7.654.321"]);
}

#[test]
fn other_rows_never_change_a_rows_number() {
    let (comma, point) = (fit("x;y\n0,5;a\n2,5;b\n").unwrap(), fit("x\ty\n0.5\ta\n2.5\tb\n").unwrap());
    for (model, first, expected) in [
        (&comma, "x;n\n1.125;a\n", Some(1125.0)),
        (&comma, "x;n\n1,125;a\n", Some(1.125)),
        (&comma, "x,n\n1.125,a\n", Some(1.125)),
        (&comma, "x\tn\n0.5\ta\n", Some(0.5)),
        (&comma, "x\tn\n1.125\ta\n", None),
        (&comma, "x\n1.125\n", None),
        (&point, "x\tn\n1,125\ta\n", Some(1125.0)),
        (&point, "x\n1.125\n", Some(1.125)),
        (&point, "x;n\n1.125;a\n", None),
    ] {
        let rest_of_row = first.trim_end().rsplit_once(char::is_numeric).unwrap().1;
        for other in ["7", "0.25", "\"0,25\""] {
            let text = format!("{first}{}", format!("{other}{rest_of_row}\n").repeat(3));
            match (first_x(model, &text), expected) {
                (Ok(x), Some(expected)) => assert_close(&[x], &[expected], 1e-9),
                (Err(error), Some(_)) => assert!(other != "7" && error.to_string().contains("line 3"), "{error}"),
                (result, None) => drop(assert_offers(result, &["line 2"], &EITHER_MARK)),
            }
        }
    }
    assert_offers(first_x(&comma, "x;n\n0.5;a\n"), &["line 2", "0.5"], &[Setting::DecimalPoint]);
}

#[test]
fn spaces_separate_cells_where_nothing_else_does() {
    assert_is_clean(CLEAN.replace("New York", "\"New York\"").replace(',', " "));
    let aligned = "  dose  city        y \n   1.5  Zürich      no\n -2.25  \"New York\"  yes\n\n1234.5  Zürich      yes  \n     4  \"New York\"  no";
    assert_is_clean(aligned);
    assert_is_clean(aligned.replace('.', ","));
    assert_is_clean(format!("A trial, at two sites\n{aligned}"));
    assert_eq!(csv("x z y\n1  a\n2 3 b\n4 5 a\n").text("z").unwrap(), ["", "3", "5"]);

    assert_eq!(csv("city\nNew York\nSan Jose\nSanta Fe\n").text("city").unwrap()[0], "New York");
    let model = fit("home city,y\nNew York,a\nSan Jose,b\n").unwrap();
    let cities = model.reader().read_from(&b"home city\nNew York\nSan Jose\n"[..], "new.csv").unwrap();
    assert_eq!(cities.text("home city").unwrap(), ["New York", "San Jose"]);
}

#[test]
fn a_header_that_is_one_cell_short_stands_above_row_names() {
    for text in [
        "\"x\" \"y\"\n\"1\" 5 \"a\"\n\"2\" NA \"b\"\n\"3\" 7 \"b\"\n",
        "x y\nann 5 a\nbob NA b\ncy 7 b\n",
        "y\tx\n1\ta\t5\n2\tb\t\n3\tb\t7\n",
    ] {
        assert_fits_alike(&Classifier::new(), text, "x,y\n5,a\n7,b\n");
    }
    assert_fits_alike(&Classifier::new(), "g y\nann u a\nbob v b\ncy u b\n", "g,y\nu,a\nv,b\nu,b\n");
    assert_says(read("x,w\n1,5,2\n"), &["line 2", "3 cells"]);
    assert_eq!(csv("x,y\n1,a,\n2,b,\n3,a,\n").numbers("x").unwrap(), [1.0, 2.0, 3.0]);
}

#[test]
fn a_quoted_cell_may_hold_lines_but_not_rows() {
    let text = "x\tnote\ty\n1\tfine\ta\n2\t\"big\tb\n3\tfine\ta\n4\t12\"\tb\n";
    let error = assert_offers(read(text), &["whole rows"], &[Setting::NoQuotes]);
    assert!(matches!(error.place(), Some(Place::Line { line: 3, .. })));
    assert_offers(read(text.replace("3\tfine\ta\n", "")), &["line 3"], &[Setting::NoQuotes]);
    let table = Reader::new().no_quotes().read_from(text.as_bytes(), "data.tsv").unwrap();
    assert_eq!(table.text("note").unwrap(), ["fine", "\"big", "fine", "12\""]);
    assert_eq!(csv("x,address\n1,\"5 Elm St\nSalem, MA\"\n").text("address").unwrap(), ["5 Elm St\nSalem, MA"]);
}

#[test]
fn a_byte_order_mark_outranks_the_named_encoding_and_bad_bytes_are_errors() {
    let read_as = |encoding: &str, bytes: &[u8]| Reader::new().encoding(encoding).read_from(bytes, "data.csv");
    let marked = read_as("windows-1252", format!("\u{feff}{CLEAN}").as_bytes()).unwrap();
    assert_eq!(marked.text("city").unwrap()[0], "Zürich");
    assert_says(read_as("utf-8", b"x,y\n1,a\n2,M\xf6ller\n"), &["line 3", "UTF-8"]);
    assert_offers(read_as("shift_jis", b"x,y\n1,a\n2,\x82\n"), &["line 3", "Shift_JIS"], &[]);
    assert_offers(read(b"\xef\xbb\xbfx,y\n1,\xf6\n"), &["line 2", "byte-order mark"], &[]);
    let unmarked: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_offers(read(&unmarked), &[], &[Setting::Encoding("utf-16le".into())]);
    assert_eq!(read_as("utf-16le", &unmarked).unwrap().text("city").unwrap()[0], "Zürich");
}

#[test]
fn other_formats_are_named() {
    for (bytes, name) in [
        (&b"<stata_dta><header>"[..], "Stata"),
        (b"\x72\x02\x01\0\x03\0", "Stata"),
        (b"$FL2@(#) SPSS DATA FILE", "SPSS"),
        (b"% Weka\n@RELATION trial\n@data\n1,2\n", "ARFF"),
        (b"[\n  {\"x\": 1, \"y\": 2}\n]", "JSON"),
    ] {
        assert_eq!(assert_offers(read(bytes), &[name], &[]).kind(), ErrorKind::Format);
    }
    let sparse = "+1 1:0.5 3:2\n-1\n";
    assert_offers(read(sparse), &["svmlight"], &[Setting::Format(Format::Svmlight)]);
    assert_eq!(Reader::new().format(Format::Svmlight).read_from(sparse.as_bytes(), "heart").unwrap().rows(), 2);
    assert_eq!(Reader::new().format(Format::Csv).read_from(CLEAN.as_bytes(), "data.svm").unwrap().rows(), 4);
}

#[test]
fn an_empty_first_row_keeps_its_place() {
    let model = fit("x,y\n1,a\n2,b\n").unwrap();
    for (reader, text) in [
        (Reader::new(), "x,n\n,\n2,a\n,\n"),
        (Reader::new(), "x\n\n2\n"),
        (Reader::new().columns(["x", "n"]), ",\n2,a\n"),
    ] {
        let predictions = model.predict(&reader.read_from(text.as_bytes(), "new.csv").unwrap()).unwrap();
        assert_eq!((predictions.rows(), predictions.label(0), predictions.label(1)), (2, None, Some("b")), "{text:?}");
    }
}

#[test]
fn the_markers_of_other_programs_are_missing_in_features_and_target() {
    for marker in ["#N/A", "#null!", "<NA>", "\\N", "."] {
        let text = format!("x,y\n1,0\n{marker},1\n3,{marker}\n4,1\n2,0\n");
        assert_fits_alike(&Classifier::new(), &text, "x,y\n1,0\n4,1\n2,0\n");
        assert_fits_alike(&Classifier::new().categorical(["x"]), &text, "x,y\n1,0\n4,1\n2,0\n");
    }
    assert_eq!(fit("g,y\n.,a\nu,b\n").unwrap().inputs(), ["g=.", "g=u"]);
}

#[test]
fn labels_in_memory_are_never_markers() {
    let model = Classifier::new().fit_slices(&[1.0, 2.0, 3.0, 4.0], &["NA", "EU", "NA", "?"]).unwrap();
    assert_eq!((model.classes().join(" "), model.fit().rows), ("? EU NA".to_owned(), 4));
    let table = Table::new().with_labels("region", ["NA", "EU"]).unwrap().with_labels("y", ["a", "b"]).unwrap();
    let model = Classifier::new().fit(&table, "y").unwrap();
    assert_eq!(model.predict_row(&[("region", "NA".into())]).unwrap().label, Some("a"));
}

#[test]
fn a_matrix_of_another_width_is_refused() {
    let model = Classifier::new().fit_slices(&[1.0, 2.0, 4.0, 3.0], &["a", "b"]).unwrap();
    let model = Model::from_bytes(&model.to_bytes()).unwrap();
    let predict = |width: usize| model.predict(&Table::from_rows(&[1.0; 6], width).unwrap());
    assert_says(predict(3), &["2 columns", "has 3"]);
    assert_eq!(predict(2).unwrap().rows(), 3);
}

#[test]
fn class_shares_of_dropped_rows_are_given_where_they_differ() {
    let note = |is_missing: fn(usize) -> bool| {
        let x = |row: usize| if is_missing(row) { String::new() } else { row.to_string() };
        fit(&lines("x,y", 100, |row| format!("{},{}", x(row), ["a", "b"][row % 2]))).unwrap().fit().notices[0]
            .to_string()
    };
    // 20 of the 50 rows of `b` go, and 30 of the 80 that stay are `b`.
    let uneven = note(|row| row < 40 && row % 2 == 1);
    assert!(uneven.contains("0% `a` and 100% `b`, against 62% `a` and 38% `b`"), "{uneven}");
    assert!(!note(|row| row < 20).contains('%'));
}

#[test]
fn many_numbers_beside_one_word_are_numbers() {
    let text =
        lines("x,y", 60, |row| format!("{},{}", if row < 21 { row.to_string() } else { "unknown".into() }, row % 2));
    assert_offers(fit(&text), &["line 23"], &[Setting::Na("unknown".into()), categorical("x")]);
    assert_offers(
        Classifier::new().features(["x^2"]).fit(&csv(&text.replace("unknown,0", "1,0")), "y"),
        &[],
        &[Setting::Na("unknown".into())],
    );
    assert_offers(fit("x,y\n1,a\n2,b\n").unwrap().predict(&csv(&text)), &["line 23"], &[]);
}

#[test]
fn whole_numbers_with_an_open_end_are_a_category() {
    for end in ["3+", ">2", "3 or more"] {
        let model = fit(&format!("n,y\n0,a\n1,b\n2,a\n{end},b\n")).unwrap();
        assert_eq!(model.inputs(), ["n=0", "n=1", "n=2", &format!("n={end}")]);
        assert_eq!(noticed(&model, NoticeKind::OpenEnded), ["n"]);
    }
    assert_says(fit("n,y\n0,a\n7,b\n2,a\n3+,b\n"), &["line 5", "3+"]);
    assert_eq!(fit("x,y\n1,0\n2,1\n3,2+\n").unwrap().classes(), ["0", "1", "2+"]);
}

#[test]
fn a_word_among_a_targets_numbers_and_a_proportion_are_errors_unless_declared() {
    let (word, proportion) = ("x,y\n1,0\n2,1\n3,pending\n", "x,y\n1,0\n2,0.25\n3,1\n");
    assert_offers(fit(word), &["line 4"], &[Setting::Na("pending".into()), categorical("y")]);
    assert_offers(fit(proportion), &["line 3", "0.25", "proportion"], &[Setting::Trials, categorical("y")]);
    for text in [word, proportion] {
        assert_eq!(Classifier::new().categorical(["y"]).fit(&csv(text), "y").unwrap().classes().len(), 3);
    }
}

#[test]
fn a_value_over_twenty_times_as_far_as_any_other_is_named() {
    // The median is 10, and the farthest ordinary value is 2 from it.
    let notices = |extreme: &str| {
        let text = format!("x,y\n8,a\n10,b\n10,a\n{extreme},b\n10,a\n12,b\n{extreme},a\n10,b\n10,a\n");
        fit(&text).unwrap().fit().notices.clone()
    };
    for wild in ["51", "-31"] {
        let note = notices(wild)[0].to_string();
        assert!(note.contains("line 5") && note.ends_with(&format!(".na_in(\"x\", \"{wild}\")")), "{note}");
    }
    assert_eq!((notices("50"), notices("-30")), (vec![], vec![]));
    assert_eq!(fit("x,y\n0,a\n0,b\n0,a\n99999,b\n").unwrap().fit().notices, []);
}

#[test]
fn named_row_names_and_statas_dates_are_left_out() {
    let model =
        fit("rownames,row.names,seen,at,x,y\n1,1,01jan2020,01JAN20:10:00:00,1,a\n2,2,29feb2020,02JAN20:11:30:00,2,b\n")
            .unwrap();
    assert_eq!(model.inputs(), ["x"]);
    assert_eq!(noticed(&model, NoticeKind::NotFeatures), ["rownames", "row.names", "seen", "at"]);
}

#[test]
fn names_in_backticks_may_hold_commas_and_operators() {
    let table = csv("\"Age, years\",a:b,x^2,it`s,y\n1,2,3,4,a\n2,1,5,7,b\n");
    assert_eq!(table.names_in("Age, years"), ["Age, years"]);
    assert_eq!(table.names_in("it`s, `Age, years`,`it``s`"), ["it`s", "Age, years", "it`s"]);
    let features = table.names_in("`Age, years`^2,`a:b`:`Age, years`,a:b,`x^2`^3:it`s");
    let model = Classifier::new().features(features).fit(&table, "y").unwrap();
    assert_eq!(model.inputs(), ["Age, years^2", "a:b:Age, years", "a:b", "x^2^3:it`s"]);
}

#[test]
fn far_apart_indices_give_the_model_of_close_ones() {
    let [far, near] =
        ["16777215", "5"].map(|last| svmlight(&format!("1 1:1 {last}:2\n0 2:1\n1 3:1\n0 4:1\n")).unwrap());
    let [model, twin] = [&far, &near].map(|table| Classifier::new().fit(table, Table::LABEL).unwrap());
    let model = Model::from_bytes(&model.to_bytes()).unwrap();
    assert_eq!(model.inputs(), ["1", "2", "3", "4", "16777215"]);
    assert_eq!(probabilities(&model, &far), probabilities(&twin, &near));
    let unseen = model.predict(&svmlight("2:1 5:9\n").unwrap()).unwrap();
    assert_eq!(
        (unseen.probabilities(0).unwrap(), unseen.caveats()[0].cause),
        (&probabilities(&twin, &near)[2..4], Cause::UnseenIgnored)
    );
}
