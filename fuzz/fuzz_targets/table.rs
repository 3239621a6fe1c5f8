//! Delimited text. The last byte chooses the options, so that any CSV file is a seed.
#![no_main]

use logitnet::{Case, Classifier, Decimal, Missing, Penalty, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&options, text)) = bytes.split_last() else { return };
    let has = |bit: u8| (options ^ b'\n') >> bit & 1 == 1;
    let reader = match (options ^ b'\n') & 7 {
        1 => Reader::new().no_header(),
        2 => Reader::new().columns(["a", "b", "y"]),
        3 => Reader::new().delimiter(' '),
        4 => Reader::new().decimal(Decimal::Comma),
        5 => Reader::new().encoding("windows-1252"),
        6 => Reader::new().verbatim(["a", "y"]),
        7 => Reader::new().no_quotes(),
        _ => Reader::new(),
    };
    // Repeating the text takes it past the end of the first batch.
    let text = text.repeat(if has(5) && has(6) && has(7) { 1 + 9000 / (1 + text.len()) } else { 1 });
    let Ok(table) = reader.read_from(&text[..], "data.csv") else { return };
    let batches = reader.batches_from(&text[..], "data.csv").expect("the same text opens again");
    assert_eq!(batches.map(|batch| batch.expect("the same text reads again").rows()).sum::<usize>(), table.rows());
    for name in table.names().take(20) {
        assert_eq!(table.text(name).expect("a column is found by its name").len(), table.rows());
        let _ = table.numbers(name);
    }

    let Some(target) = table.names().last().filter(|_| text.len() < 1000 && logitnet_fuzz::is_drawn(bytes)) else {
        return;
    };
    let classifier = if has(3) { Classifier::new().missing(Missing::Impute) } else { Classifier::new() };
    let classifier = if has(4) { classifier.case(Case::Fold).na("0") } else { classifier };
    logitnet_fuzz::fit(&if has(5) { classifier.penalty(Penalty::None) } else { classifier }, &table, target);
});
