//! svmlight text.
#![no_main]

use std::sync::LazyLock;

use logitnet::{Classifier, Model, Reader, Table};

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let table = Reader::new().read_from(&b"1 1:2 3:1\n-1 2:1\n"[..], "data.svm").unwrap();
    Classifier::new().fit(&table, Table::LABEL).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(table) = Reader::new().read_from(text, "data.svm") else { return };
    logitnet_fuzz::apply(&MODEL, &table);
    // A long index is a large model, which is slow without being wrong.
    let is_narrow = text.split(|byte| !byte.is_ascii_digit()).all(|digits| digits.len() < 4);
    if is_narrow && table.rows() < 20 && logitnet_fuzz::is_drawn(text) {
        logitnet_fuzz::fit(&Classifier::new(), &table, Table::LABEL);
    }
});
