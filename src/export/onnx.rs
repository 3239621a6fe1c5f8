//! A graph as an ONNX model, in doubles throughout.

use indexmap::IndexMap;
use onnx_ir::{AttributeProto, AttributeType, GraphProto, Message, ModelProto, NodeProto, TensorProto, ValueInfoProto};

use super::graph::{Node, Operation};
use super::scoring::Scoring;
use crate::message::{Error, ErrorKind, Result, require};
use crate::model::Model;
use crate::terms::VariableKind;

const OUTPUT: &str = "probabilities";
/// The versions of ONNX 1.8, which have all that is needed.
const IR_VERSION: i64 = 7;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 13), (ML_DOMAIN, 2)];
const ML_DOMAIN: &str = "ai.onnx.ml";

// ONNX's `TensorProto.DataType`.
const INT64: i32 = 7;
const STRING: i32 = 8;
const DOUBLE: i32 = 11;

/// # Exporting to ONNX
impl Model {
    /// The bytes of an ONNX file. It has a `[rows]` input for each of [`columns`](Self::columns): doubles with NaN for a
    /// missing cell, or strings with an empty one. Its output `probabilities` is `[rows, classes]` doubles, NaN in a row
    /// that cannot be scored. Its metadata holds the `classes`, each category's `levels` and, for two classes,
    /// the `threshold`, as JSON.
    ///
    /// # Errors
    ///
    /// If the model takes sparse input or no columns, or has a column that is named `probabilities` or not at all.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let scoring = Scoring::new(self)?;
        require(
            self.columns().next().is_some(),
            "the model uses no column, so its graph would have no input to count the rows by",
            "every row has the same probabilities: use them as they are",
        )?;
        if let Some(column) = self.columns().find(|column| ["", OUTPUT].contains(column)) {
            let message = format!("a graph whose output is `{OUTPUT}` cannot have an input named `{column}`");
            return Err(Error::settings(message, "rename the column, and fit the model again").in_column(column));
        }

        // No column starts with as many underscores as the graph's own names do.
        let underscores = self.columns().map(|column| column.len() - column.trim_start_matches('_').len()).max();
        let mut writer = Writer { prefix: "_".repeat(underscores.unwrap_or(0) + 1), graph: GraphProto::default() };
        let mut results: Vec<String> = Vec::new();
        for (node, uses) in scoring.nodes.iter().zip(scoring.uses(&[scoring.probabilities])) {
            let operands: Vec<&str> = node.operands.iter().map(|&operand| results[operand].as_str()).collect();
            results.push(if uses > 0 { writer.add(node, &operands) } else { String::new() });
        }
        writer.node("Identity", &[&results[scoring.probabilities]]).output = vec![OUTPUT.to_owned()];
        writer.graph.output.push(by_row(OUTPUT, DOUBLE, Some(self.classes().len())));
        writer.graph.name = "logitnet".to_owned();
        self.onnx_file(writer.graph).write_to_bytes().map_err(|cause| {
            Error::new(ErrorKind::Limit, format!("the model does not fit an ONNX file: {cause}"), "use a smaller one")
        })
    }

    fn onnx_file(&self, graph: GraphProto) -> ModelProto {
        let mut file = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "logitnet".to_owned(),
            producer_version: env!("CARGO_PKG_VERSION").to_owned(),
            graph: Some(graph).into(),
            ..ModelProto::default()
        };
        for (domain, version) in OPERATOR_SETS {
            let import = file.opset_import.push_mut(Default::default());
            (import.domain, import.version) = (domain.to_owned(), version);
        }
        let threshold = (self.classes().len() == 2).then(|| ("threshold", self.threshold().into()));
        let levels = self.encoder.encoding.variables.iter().filter_map(|variable| match &variable.holds {
            VariableKind::Levels { levels, .. } => Some((&variable.name, levels.names())),
            _ => None,
        });
        let metadata = [("classes", serde_json::Value::from(self.classes())), ("levels", levels.collect())];
        for (key, value) in metadata.into_iter().chain(threshold) {
            let entry = file.metadata_props.push_mut(Default::default());
            (entry.key, entry.value) = (key.to_owned(), value.to_string());
        }
        file
    }
}

/// Each method adds to the graph, and returns the name of its result.
struct Writer {
    prefix: String,
    graph: GraphProto,
}

impl Writer {
    fn add(&mut self, Node { operation, width, .. }: &Node, operands: &[&str]) -> String {
        match operation {
            Operation::Numbers { column, .. } => self.input(column, DOUBLE),
            Operation::Level { column, markers, levels } => self.level(column, markers, levels),
            Operation::Constant(row) => self.doubles(row, *width),
            Operation::Lookup(table) => self.lookup(operands[0], table, *width),
            Operation::Pick(columns) => {
                let columns = self.integers(columns.iter().map(|&column| column as i64).collect());
                self.apply_with("Gather", &[operands[0], &columns], [integer("axis", 1)])
            }
            Operation::Join => self.apply_with("Concat", operands, [integer("axis", 1)]),
            // Not `MatMul`, into which onnxruntime folds a neighbouring factor as an `f32`.
            Operation::Affine { weights, biases } => {
                let (weights, biases) = (self.doubles(weights, *width), self.doubles(biases, *width));
                self.apply("Gemm", &[operands[0], &weights, &biases])
            }
            Operation::Total => self.along_columns("ReduceSum", operands[0]),
            Operation::Sum => self.apply("Sum", operands),
            // Not `Sub`, which onnxruntime drops if it takes away a constant that is 0 as an `f32`.
            Operation::Difference => {
                let negative = self.apply("Neg", &operands[1..]);
                self.apply("Sum", &[operands[0], &negative])
            }
            Operation::Quotient => self.apply("Div", operands),
            Operation::Product => self.apply("Mul", operands),
            Operation::Abs => self.apply("Abs", operands),
            Operation::Exp => self.apply("Exp", operands),
            Operation::Ln => self.apply("Log", operands),
            Operation::Sigmoid => self.sigmoid(operands[0]),
            Operation::Below => self.apply("Less", operands),
            Operation::Equal => self.apply("Equal", operands),
            Operation::Select => self.apply("Where", operands),
        }
    }

    fn input(&mut self, column: &str, data_type: i32) -> String {
        self.graph.input.push(by_row(column, data_type, None));
        self.along_columns("Unsqueeze", column)
    }

    fn level(&mut self, column: &str, markers: &[String], levels: &[String]) -> String {
        let unseen = levels.len() as i64;
        let missing = markers.iter().flat_map(|marker| usual_cases(marker)).map(|marker| (marker, unseen + 1));
        let codes: IndexMap<String, i64> = missing.chain(levels.iter().cloned().zip(0..)).collect();
        let (strings, ints) = codes.into_iter().map(|(text, code)| (text.into(), code)).collect();
        let text = self.input(column, STRING);
        let encoder = self.node("LabelEncoder", &[&text]);
        encoder.domain = ML_DOMAIN.to_owned();
        encoder.attribute = vec![
            AttributeProto { strings, ..attribute("keys_strings", AttributeType::STRINGS) },
            AttributeProto { ints, ..attribute("values_int64s", AttributeType::INTS) },
            integer("default_int64", unseen),
        ];
        let codes = encoder.output[0].clone();
        self.apply_with("Cast", &[&codes], [integer("to", DOUBLE.into())])
    }

    fn lookup(&mut self, index: &str, table: &[f64], width: usize) -> String {
        let end = self.doubles(&[(table.len() / width) as f64], 1);
        let index = self.apply("Min", &[index, &end]);
        let index = self.apply_with("Cast", &[&index], [integer("to", INT64.into())]);
        let index = self.along_columns("Squeeze", &index);
        let table = self.doubles(&[table, &vec![0.0; width]].concat(), width);
        self.apply("Gather", &[&table, &index])
    }

    /// Spelled out, since onnxruntime's own rounds a probability under 1e-16 to 0.
    fn sigmoid(&mut self, z: &str) -> String {
        let one = self.doubles(&[1.0], 1);
        let negative = self.apply("Neg", &[z]);
        let odds = self.apply("Exp", &[&negative]);
        let total = self.apply("Sum", &[&one, &odds]);
        self.apply("Reciprocal", &[&total])
    }

    fn along_columns(&mut self, operator: &str, operand: &str) -> String {
        let axes = self.integers(vec![1]);
        self.apply(operator, &[operand, &axes])
    }

    fn apply(&mut self, operator: &str, operands: &[&str]) -> String {
        self.apply_with(operator, operands, [])
    }

    fn apply_with<const N: usize>(&mut self, operator: &str, operands: &[&str], with: [AttributeProto; N]) -> String {
        let node = self.node(operator, operands);
        node.attribute = with.into();
        node.output[0].clone()
    }

    fn node(&mut self, operator: &str, operands: &[&str]) -> &mut NodeProto {
        let output = vec![format!("{}{operator}{}", self.prefix, self.graph.node.len())];
        let input = operands.iter().map(|&operand| operand.to_owned()).collect();
        self.graph.node.push_mut(NodeProto { op_type: operator.to_owned(), input, output, ..NodeProto::default() })
    }

    fn doubles(&mut self, values: &[f64], width: usize) -> String {
        let dims = vec![(values.len() / width) as i64, width as i64];
        self.constant(TensorProto { dims, data_type: DOUBLE, double_data: values.to_vec(), ..TensorProto::default() })
    }

    fn integers(&mut self, values: Vec<i64>) -> String {
        let dims = vec![values.len() as i64];
        self.constant(TensorProto { dims, data_type: INT64, int64_data: values, ..TensorProto::default() })
    }

    fn constant(&mut self, tensor: TensorProto) -> String {
        let name = format!("{}constant{}", self.prefix, self.graph.initializer.len());
        self.graph.initializer.push(TensorProto { name: name.clone(), ..tensor });
        name
    }
}

/// A marker holds in any case, but a graph can only compare strings whole.
fn usual_cases(marker: &str) -> [String; 4] {
    let mut capitalised = marker.to_ascii_lowercase();
    if let Some(initial) = capitalised.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    [marker.to_owned(), marker.to_ascii_lowercase(), marker.to_ascii_uppercase(), capitalised]
}

/// An input or an output that is `[rows]` or `[rows, columns]`.
fn by_row(name: &str, data_type: i32, columns: Option<usize>) -> ValueInfoProto {
    let mut value = ValueInfoProto { name: name.to_owned(), ..ValueInfoProto::default() };
    let tensor = value.type_.mut_or_insert_default().mut_tensor_type();
    tensor.elem_type = data_type;
    let dimensions = &mut tensor.shape.mut_or_insert_default().dim;
    dimensions.push_mut(Default::default()).set_dim_param("rows".to_owned());
    if let Some(columns) = columns {
        dimensions.push_mut(Default::default()).set_dim_value(columns as i64);
    }
    value
}

fn attribute(name: &str, kind: AttributeType) -> AttributeProto {
    AttributeProto { name: name.to_owned(), type_: kind.into(), ..AttributeProto::default() }
}

fn integer(name: &str, i: i64) -> AttributeProto {
    AttributeProto { i, ..attribute(name, AttributeType::INT) }
}
