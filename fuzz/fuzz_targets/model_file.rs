//! Model files. `tests/models` holds the seeds.
#![no_main]

use std::sync::LazyLock;

use logitnet::{Model, Reader, Table, Value};

static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
    let dense = "x,z,g,w,y,k\n0.5,1,a,1,no,low\n-2,3,b,2,yes,mid\n1e9,,c,1,yes,high\n1,2,new,0,no,low\n";
    [(dense, "data.csv"), ("1 1:2 3:1\n-1 2:1 9:4\n", "data.svm")]
        .map(|(text, name)| Reader::new().read_from(text.as_bytes(), name).unwrap())
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::from_bytes(bytes) else { return };
    logitnet_fuzz::describe(&model);
    TABLES.iter().for_each(|table| logitnet_fuzz::apply(&model, table));
    for value in [Value::Number(1.0), Value::Text("a"), Value::Missing] {
        let _ = model.predict_row(&model.columns().map(|name| (name, value)).collect::<Vec<_>>());
    }
    let _ = model.predict_inputs(&vec![1.0; model.inputs().len()], &mut vec![0.0; model.classes().len()]);
});
