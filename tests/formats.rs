//! gzip, Parquet and xlsx: each gives the table that its text would, or a message with the place and the way out.
#![cfg(all(feature = "gzip", feature = "parquet", feature = "xlsx"))]

mod support;

use std::io::{Cursor, Write};
use std::sync::Arc;

use flate2::write::GzEncoder;
use logitnet::{Classifier, Decimal, Error, ErrorKind, Format, NoticeKind, Place, Reader, Result, Setting, Table};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use support::{cases, csv};
use zip::write::SimpleFileOptions;

const TRIAL: &str = "dose,city,y\n1.5,Zürich,no\n-2.25,Oslo,yes\n,Oslo,yes\n1234.5,Zürich,yes\n4,NA,no\n7,Oslo,no\n";
const TRIAL_SCHEMA: &str = "optional double dose; optional binary city (STRING); required binary y (STRING);";

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A Parquet file of row groups whose stored values are given as comma-separated text, with an empty cell for a null.
fn parquet(fields: &str, groups: &[&str]) -> Vec<u8> {
    fn parsed<T: std::str::FromStr>(cells: &[&str]) -> Vec<T> {
        cells.iter().map(|cell| cell.parse().ok().unwrap()).collect()
    }
    let schema = Arc::new(parse_message_type(&format!("message table {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    for text in groups {
        let mut group = file.next_row_group().unwrap();
        for index in 0.. {
            let Some(mut column) = group.next_column().unwrap() else { break };
            let mut cells: Vec<&str> = text.lines().map(|row| row.split(',').nth(index).unwrap()).collect();
            let levels: Vec<i16> = cells.iter().map(|cell| i16::from(!cell.is_empty())).collect();
            let starts = vec![0; levels.len()];
            let (levels, starts) = (Some(&levels[..]), Some(&starts[..]));
            cells.retain(|cell| !cell.is_empty());
            let fixed = |width: i32| {
                let bytes = |number: i128| number.to_be_bytes()[16 - width as usize..].to_vec().into();
                parsed(&cells).into_iter().map(bytes).collect::<Vec<_>>()
            };
            let texts: Vec<ByteArray> = cells.iter().map(|&cell| cell.into()).collect();
            match column.untyped() {
                ColumnWriter::BoolColumnWriter(it) => it.write_batch(&parsed(&cells), levels, starts),
                ColumnWriter::Int32ColumnWriter(it) => it.write_batch(&parsed(&cells), levels, starts),
                ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&parsed(&cells), levels, starts),
                ColumnWriter::FloatColumnWriter(it) => it.write_batch(&parsed(&cells), levels, starts),
                ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&parsed(&cells), levels, starts),
                ColumnWriter::ByteArrayColumnWriter(it) => it.write_batch(&texts, levels, starts),
                ColumnWriter::FixedLenByteArrayColumnWriter(it) => {
                    it.write_batch(&fixed(it.get_descriptor().type_length()), levels, starts)
                }
                ColumnWriter::Int96ColumnWriter(it) => {
                    let julian_days = parsed(&cells).into_iter().map(|day| Int96::from(vec![0, 0, day]));
                    it.write_batch(&julian_days.collect::<Vec<_>>(), levels, starts)
                }
            }
            .unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

fn trial_parquet() -> Vec<u8> {
    let rows: Vec<&str> = TRIAL.lines().collect();
    parquet(TRIAL_SCHEMA, &[&rows[1..3].join("\n"), &rows[3..].join("\n")])
}

/// A workbook whose sheets are given by their attributes and their rows' XML. Styles 1 to 5 are a date, a time of day, a
/// duration, a percentage and a code of five digits.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, text: &str| {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    };
    let link =
        |id: usize, kind: &str, to: &str| format!(r#"<Relationship Id="r{id}" Type="{KINDS}/{kind}" Target="{to}"/>"#);
    let (mut list, mut links) = (String::new(), String::new());
    for (id, (attributes, rows)) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet {attributes} r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/{id}.xml"));
        add(&format!("xl/worksheets/{id}.xml"), &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
    }
    add("_rels/.rels", &format!("<Relationships>{}</Relationships>", link(0, "officeDocument", "xl/workbook.xml")));
    add("xl/workbook.xml", &format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{list}</sheets></workbook>"#));
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    let styles = [0, 14, 21, 46, 9, 164].map(|format| format!(r#"<xf numFmtId="{format}"/>"#)).concat();
    let code = r#"<numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>"#;
    add("xl/styles.xml", &format!("<styleSheet>{code}<cellXfs>{styles}</cellXfs></styleSheet>"));
    zip.finish().unwrap().into_inner()
}

/// Rows from comma-separated text. A number is stored as one, and a cell that starts with `<` is its own XML.
fn rows(text: &str) -> String {
    let cell = |cell: &str| match cell {
        "" => "<c/>".to_owned(),
        _ if cell.starts_with('<') => cell.to_owned(),
        _ if cell.parse::<f64>().is_ok() => format!("<c><v>{cell}</v></c>"),
        _ => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    text.lines().map(|row| format!("<row>{}</row>", row.split(',').map(cell).collect::<String>())).collect()
}

fn sheet(text: &str) -> Vec<u8> {
    workbook(&[(r#"name="Sheet1""#, &rows(text))])
}

fn trial_files() -> [(Vec<u8>, &'static str, Format); 3] {
    [
        (gzip(TRIAL), "trial.csv.gz", Format::Gz),
        (trial_parquet(), "trial.PARQUET", Format::Parquet),
        (sheet(TRIAL), "trial.xlsx", Format::Xlsx),
    ]
}

fn read(bytes: &[u8], name: &str) -> Result<Table> {
    Reader::new().read_from(bytes, name)
}

fn contents(table: &Table) -> Vec<(String, Vec<String>)> {
    table.names().map(|name| (name.to_owned(), table.text(name).unwrap())).collect()
}

#[track_caller]
fn assert_says<T>(result: Result<T>, says: &str) -> Error {
    let Err(error) = result else { panic!("no error, though one should say {says:?}") };
    assert!(error.to_string().contains(says), "{error}\nshould say {says:?}");
    error
}

#[test]
fn each_format_gives_the_table_and_the_fit_of_its_text() {
    let folder = tempfile::tempdir().unwrap();
    let expected = Classifier::new().fit(&csv(TRIAL), "y").unwrap();
    for (bytes, name, format) in trial_files() {
        std::fs::write(folder.path().join(name), &bytes).unwrap();
        for table in [Table::read(folder.path().join(name)), Reader::new().format(format).read_from(&bytes[..], "-")] {
            let table = table.unwrap();
            assert_eq!(contents(&table), contents(&csv(TRIAL)), "{name}");
            let model = Classifier::new().fit(&table, "y").unwrap();
            assert_eq!((model.fit().rows_dropped, model.coefficients()), (2, expected.coefficients()), "{name}");
        }
    }
}

#[test]
fn a_file_in_another_format_than_its_name_shows_is_told_apart() {
    for (bytes, _, format) in trial_files() {
        let error = read(&bytes, "trial.csv").unwrap_err();
        assert_eq!(error.remedies().collect::<Vec<_>>(), [&Setting::Format(format)]);
        let error = Reader::new().format(format).read_from(TRIAL.as_bytes(), "trial").unwrap_err();
        assert_eq!((error.kind(), error.remedies().next()), (ErrorKind::Format, Some(&Setting::Format(Format::Csv))));
    }
    assert_says(read(&gzip(trial_parquet()), "trial.gz"), "is a Parquet file");
    assert_says(read(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old.xlsx"), "xls workbook");
}

#[test]
fn settings_that_a_format_lacks_are_refused() {
    assert_says(Reader::new().sheet("a").read_from(TRIAL.as_bytes(), "trial.csv"), "only a workbook");
    assert_says(Reader::new().no_header().read_from(&trial_parquet()[..], "trial.parquet"), "header");
    assert_says(Reader::new().delimiter(';').read_from(&sheet(TRIAL)[..], "trial.xlsx"), "delimiter");
}

#[test]
fn a_truncated_file_is_an_error_wherever_it_ends() {
    for (bytes, name, _) in trial_files() {
        for end in 0..bytes.len() {
            assert!(read(&bytes[..end], name).is_err(), "{name} to {end}");
        }
        assert_says(read(&bytes[..bytes.len() - 6], name), "damaged or incomplete");
    }
}

#[test]
fn gzip_members_are_joined_and_may_hold_svmlight() {
    let members = [gzip(&TRIAL[..20]), gzip(""), gzip(&TRIAL[20..])].concat();
    assert_eq!(contents(&read(&members, "trial.gz").unwrap()), contents(&csv(TRIAL)));
    let sparse = gzip("+1 1:0.5 3:2\n-1 2:1\n");
    for table in [read(&sparse, "heart.svm.gz"), Reader::new().format(Format::Svmlight).read_from(&sparse[..], "-")] {
        assert_eq!(table.unwrap().text(Table::LABEL).unwrap(), ["+1", "-1"]);
    }
}

#[test]
fn bombs_are_refused() {
    let long = "a".repeat(20_000);
    let repeats = gzip(format!("{long},b\n").repeat(50)).repeat(100_000 / 50);
    let far_cell = format!(r#"{}<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#, rows(TRIAL));
    for (bytes, name) in [
        ([gzip("x,y\n"), repeats].concat(), "bomb.gz"),
        (parquet("required binary x (STRING);", &[&format!("{long}\n").repeat(1000)]), "dictionary.parquet"),
        (workbook(&[(r#"name="a""#, &far_cell)]), "far.xlsx"),
        (workbook(&[(r#"name="a""#, &" ".repeat(20 << 20))]), "zip.xlsx"),
    ] {
        assert_eq!(assert_says(read(&bytes, name), "unpacks to more than").kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_parquet_page_is_not_given_the_memory_that_it_declares() {
    let mut bytes = trial_parquet();
    // After `PAR1` and the first page's kind comes its size, here 2^31 - 1 in Thrift's encoding.
    assert_eq!(bytes[4..7], [0x15, 4, 0x15]);
    bytes.splice(7..8, [0xfe, 0xff, 0xff, 0xff, 0x0f]);
    assert_eq!(read(&bytes, "page.parquet").unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn parquet_values_become_the_cells_that_they_stand_for() {
    for (field, stored, cell) in [
        ("boolean x", "true", "true"),
        ("int32 x (INTEGER(8,true))", "-3", "-3"),
        ("int32 x (INTEGER(32,false))", "-1", "4294967295"),
        ("int64 x (INTEGER(64,false))", "-1", "18446744073709551615"),
        ("int64 x", "9007199254740993", "9007199254740993"),
        ("float x", "0.375", "0.375"),
        ("double x", "NaN", ""),
        ("double x", "-inf", "-inf"),
        // The bytes 00 3e, which come lowest first.
        ("fixed_len_byte_array(2) x (FLOAT16)", "62", "1.5"),
        ("int32 x (DECIMAL(9,2))", "-1999", "-19.99"),
        ("fixed_len_byte_array(5) x (DECIMAL(11,3))", "-100", "-0.1"),
        ("fixed_len_byte_array(16) x (DECIMAL(38,20))", "30000000000000000000", "0.3"),
        ("int32 x (DATE)", "19782", "2024-02-29"),
        ("int32 x (TIME(MILLIS,false))", "45000250", "12:30:00.250"),
        ("int64 x (TIMESTAMP(MICROS,true))", "-1000000", "1969-12-31 23:59:59"),
        ("int64 x (TIMESTAMP(NANOS,false))", "86400000000000", "1970-01-02"),
        ("int96 x", "2451545", "2000-01-01"),
        ("fixed_len_byte_array(16) x (UUID)", "255", "00000000-0000-0000-0000-0000000000ff"),
        ("binary x (STRING)", " 02134 ", "02134"),
        ("binary x", "Zürich", "Zürich"),
    ] {
        let table = read(&parquet(&format!("optional {field};"), &[&format!("\n{stored}")]), "x.parquet").unwrap();
        assert_eq!(table.text("x").unwrap(), ["", cell], "{field}");
    }
}

#[test]
fn a_parquet_error_names_the_row_in_any_batch() {
    let model = Classifier::new().fit(&csv("x,y\n1,a\n2,b\n"), "y").unwrap();
    let bytes = parquet("required double x;", &["1\n2", "3\ninf"]);
    let last = model.reader().batches_from(&bytes[..], "new.parquet").unwrap().last().unwrap();
    for table in [last, read(&bytes, "new.parquet")] {
        let error = assert_says(model.predict(&table.unwrap()), "new.parquet, row 4: ");
        assert_eq!(error.place(), Some(&Place::FileRow { file: "new.parquet".into(), row: 4 }));
    }
}

#[test]
fn nested_columns_and_the_index_of_pandas_are_left_out() {
    let fields = "repeated int32 tags; optional group at { required int32 a; required int32 b; } required double x;
        required int64 __index_level_0__; required boolean y;";
    let table = read(&parquet(fields, &["1,1,1,0.5,7,true\n,,,1.5,3,false"]), "nested.parquet").unwrap();
    let model = Classifier::new().fit(&table, "y").unwrap();
    let left_out = model.fit().notices.iter().filter(|notice| notice.kind == NoticeKind::NotFeatures);
    assert_eq!(left_out.flat_map(|notice| &notice.names).collect::<Vec<_>>(), ["tags", "at", "__index_level_0__"]);
    assert_eq!(model.inputs(), ["x"]);
    assert_says(Classifier::new().features(["x", "tags"]).fit(&table, "y"), "`tags` of nested.parquet holds nested");
}

#[test]
fn a_damaged_parquet_column_is_not_read_unless_it_is_used() {
    let mut bytes = trial_parquet();
    bytes[4..30].fill(0xff);
    assert_says(read(&bytes, "trial.parquet"), "damaged");
    for classifier in [Classifier::new().features(["CITY"]), Classifier::new().ignore(["dose"])] {
        let table = classifier.reader("y").read_from(&bytes[..], "trial.parquet").unwrap();
        let model = classifier.fit(&table, "y").unwrap();
        assert_eq!(model.inputs(), ["city=Oslo", "city=Zürich"]);
        assert_says(table.numbers("dose"), "skipped");
        assert_eq!(model.evaluate(&model.reader().read_from(&bytes[..], "trial.parquet").unwrap()).unwrap().rows, 5);
        assert_says(model.reader().verbatim(["dose"]).read_from(&bytes[..], "trial.parquet"), "damaged");
    }
}

#[test]
fn a_sheets_values_become_the_cells_that_they_stand_for() {
    for (stored, cell) in [
        (r#"<c s="1"><v>45351</v></c>"#, "2024-02-29"),
        (r#"<c s="1"><v>45351.75</v></c>"#, "2024-02-29 18:00:00"),
        (r#"<c s="2"><v>0.25</v></c>"#, "06:00:00"),
        (r#"<c s="3"><v>1.5</v></c>"#, "36:00:00"),
        (r#"<c s="4"><v>0.15</v></c>"#, "0.15"),
        (r#"<c s="5"><v>2134</v></c>"#, "02134"),
        (r#"<c t="b"><v>1</v></c>"#, "TRUE"),
        (r#"<c t="e"><f>1/0</f><v>#DIV/0!</v></c>"#, "#DIV/0!"),
        ("<c><f>1+2</f><v>3</v></c>", "3"),
        ("<c><f>1+2</f></c>", ""),
        ("say \"a&#44;b\"", "say \"a,b\""),
    ] {
        let table = read(&sheet(&format!("x,y\n{stored},a")), "x.xlsx").unwrap();
        assert_eq!(table.text("x").unwrap(), [cell], "{stored}");
    }
}

#[test]
fn a_sheets_rows_keep_their_numbers_below_titles_and_line_breaks() {
    let text = "Loans&#10;of March\n\n,x,net&#10;note\n,1,a&#44;b&#44;c&#10;d&#44;e&#44;f&#10;g&#44;h&#44;i\n\n,2,b\n,3\n,oops,c";
    let table = read(&sheet(text), "loans.xlsx").unwrap();
    assert_eq!(table.names().collect::<Vec<_>>(), ["x", "net\nnote"]);
    assert_eq!(table.text("net\nnote").unwrap(), ["a,b,c\nd,e,f\ng,h,i", "", "b", "", "c"]);
    assert_says(table.numbers("x"), "loans.xlsx, row 8: ");
}

#[test]
fn a_decimal_mark_is_only_that_of_numbers_stored_as_text() {
    let reader = Reader::new().decimal(Decimal::Comma);
    let fields = "required double x; required binary text (STRING);";
    let text = r#"<c t="str"><v>1.250</v></c>"#;
    for (bytes, name) in
        [(sheet(&format!("x,text\n1.125,{text}")), "a.xlsx"), (parquet(fields, &["1.125,1.250"]), "a.parquet")]
    {
        let table = reader.read_from(&bytes[..], name).unwrap();
        assert_eq!([table.numbers("x").unwrap(), table.numbers("text").unwrap()], [[1.125], [1250.0]], "{name}");
    }
}

#[test]
fn the_first_visible_sheet_is_read_unless_another_is_named() {
    let (hidden, first, second) = (rows("h\n1"), rows("a\n1"), rows("b\n1"));
    let bytes = workbook(&[
        (r#"name="Lists" state="hidden""#, &hidden),
        (r#"name="Spring""#, &first),
        (r#"name="Autumn""#, &second),
        (r#"name="Notes""#, ""),
    ]);
    let names = |reader: Reader| reader.read_from(&bytes[..], "a.xlsx").map(|table| table.names().collect::<String>());
    assert_eq!([names(Reader::new()).unwrap(), names(Reader::new().sheet("autumn")).unwrap()], ["a", "b"]);
    assert_says(names(Reader::new().sheet("Winter")), "`Spring`, `Autumn`");
    assert_says(names(Reader::new().sheet("Notes")), "is empty");
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn row_groups_and_batches_change_no_cell(groups in prop::collection::vec("((-?[1-9][0-9]?)?,[a-c]?\n){0,6}", 0..4)) {
        let bytes = parquet("optional int32 x; optional binary g (STRING);", &groups.iter().map(String::as_str).collect::<Vec<_>>());
        let lines = |table: Result<Table>| {
            let [x, g] = ["x", "g"].map(|name| table.as_ref().unwrap().text(name).unwrap());
            x.iter().zip(g).map(|(x, g)| format!("{x},{g}\n")).collect::<String>()
        };
        prop_assert_eq!(lines(read(&bytes, "a.parquet")), groups.concat());
        let batches = Reader::new().batches_from(&bytes[..], "a.parquet").unwrap();
        prop_assert_eq!(batches.map(lines).collect::<String>(), groups.concat());
    }

    #[test]
    fn a_changed_byte_is_an_error_or_where_there_are_checksums_changes_no_cell(position: prop::sample::Index, change in 1..=255_u8) {
        for (mut bytes, name, format) in trial_files() {
            *position.get_mut(&mut bytes) ^= change;
            let Ok(table) = read(&bytes, name) else { continue };
            prop_assert!(format == Format::Parquet || contents(&table) == contents(&csv(TRIAL)), "{name}");
            let _ = Classifier::new().fit(&table, "y");
        }
    }
}
