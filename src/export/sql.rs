//! A graph as SQL that SQLite, DuckDB and PostgreSQL all run.
//!
//! PostgreSQL stops the whole query where a product or `exp` overflows or underflows. So each is guarded: a result that
//! would be too small is 0, and one that would be too large is `NULL`.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::graph::{Node, Operation};
use super::query::{Query, USE_ONNX};
use super::scoring::Scoring;
use crate::message::text::named;
use crate::message::{Error, Result, limits, require};
use crate::model::Model;

/// A smaller product is 0.
const SMALLEST: f64 = 1e-300;
/// A sum of products stays under this, which leaves room for an offset.
const LARGEST: f64 = 8e307;
/// A smaller weight is 0. Its guard would otherwise drop inputs that matter to other units.
const SMALLEST_WEIGHT: f64 = 1e-200;
/// Expressions nest to 1,000, and each part of a sum is a level, so a longer sum is a sum of sums.
const LONGEST_SUM: usize = 100;
/// PostgreSQL cuts a name to this many bytes.
const NAME_BYTES: usize = 63;

/// # Exporting
impl Model {
    /// One `SELECT` over a table named `data`, for SQLite, DuckDB and PostgreSQL. It gives `prediction`, `p_<class>` for
    /// every class, and the columns to `keep`. `NULL` is a missing cell, and what a row gets if it cannot be scored.
    ///
    /// ```
    /// # use logitnet::{Classifier, Table};
    /// # let model = Classifier::new().fit(&Table::read("examples/data/penguins.csv")?, "species")?;
    /// let view = format!("CREATE VIEW scores AS {}", model.to_sql(&["year"])?);
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model is too large for a query, takes sparse input, or has a name that a database cannot hold.
    pub fn to_sql(&self, keep: &[&str]) -> Result<String> {
        let scoring = Scoring::new(self)?;
        limits::QUERY_PARAMETERS.check("the model", self.estimate.parameters.len(), USE_ONNX)?;
        check_distinct(self.columns())?;

        let mut writer = Writer { nodes: &scoring.nodes, query: Query::default(), results: Vec::new() };
        for (node, uses) in scoring.nodes.iter().zip(scoring.uses(&[scoring.probabilities, scoring.margins])) {
            writer.add(node, uses)?;
        }
        writer.name(scoring.probabilities);
        let Writer { mut query, results, .. } = writer;
        let (probabilities, margins) = (&results[scoring.probabilities], &results[scoring.margins]);

        let mut prediction = format!("CASE WHEN {} IS NULL THEN NULL", probabilities[0]);
        let mut outputs = Vec::new();
        for ((class, probability), margin) in self.classes().iter().zip(probabilities).zip(margins) {
            prediction += &format!(" WHEN {margin} >= 0 THEN {}", string(class)?);
            outputs.push(format!("{} AS {}", double(probability), identifier(&format!("p_{class}"))?));
        }
        outputs.insert(0, prediction + " END AS prediction");
        let mut used = [&probabilities[..], margins].concat();
        for column in keep {
            let kept = query.read(cell(column)?);
            outputs.push(format!("{kept} AS {}", identifier(column)?));
            used.push(kept);
        }
        query.select(&outputs, &used)
    }
}

struct Writer<'a> {
    nodes: &'a [Node],
    query: Query,
    /// For each node so far, an expression for each of its columns.
    results: Vec<Vec<String>>,
}

impl Writer<'_> {
    fn add(&mut self, node: &Node, uses: usize) -> Result<()> {
        let result = if uses > 0 { self.expressions(node)? } else { Vec::new() };
        self.results.push(result);
        // A long sum is named at once, so that the columns which it reads are carried no further.
        let is_long_sum =
            matches!((&node.operation, node.operands.len()), (Operation::Total, _) | (Operation::Sum, 3..));
        if uses > 1 || is_long_sum {
            self.name(self.results.len() - 1);
        }
        Ok(())
    }

    /// Makes a node's expressions cheap to repeat.
    fn name(&mut self, node: usize) {
        if self.constants(node).is_none() {
            self.results[node].iter_mut().for_each(|expression| *expression = self.query.name(expression));
        }
    }

    fn constants(&self, node: usize) -> Option<&[f64]> {
        if let Operation::Constant(row) = &self.nodes[node].operation { Some(row) } else { None }
    }

    fn expressions(&mut self, Node { operation, operands, width }: &Node) -> Result<Vec<String>> {
        use Operation::*;

        let repeats = matches!(operation, Lookup(_) | Pick(_) | Affine { .. } | Product | Exp | Sigmoid);
        for &operand in operands {
            if repeats || (self.nodes[operand].width < *width && !matches!(operation, Join)) {
                self.name(operand);
            }
        }
        let results = &self.results;
        let operands_at = |column: usize| -> Vec<String> {
            operands.iter().map(|&operand| results[operand][column % results[operand].len()].clone()).collect()
        };
        let each = |write: &dyn Fn(&[String]) -> String| (0..*width).map(|at| write(&operands_at(at))).collect();
        let first = operands.first().map_or(&[][..], |&operand| &results[operand]);
        Ok(match operation {
            Numbers { column, markers } => vec![self.query.read(numbers(column, markers)?)],
            Level { column, markers, levels } => vec![self.query.read(level(column, markers, levels)?)],
            Constant(row) => row.iter().copied().map(number).collect(),
            Lookup(table) => (0..*width).map(|at| lookup(&first[0], table[at..].iter().step_by(*width))).collect(),
            Pick(columns) => columns.iter().map(|&column| first[column].clone()).collect(),
            Join => operands.iter().flat_map(|&operand| results[operand].clone()).collect(),
            Affine { weights, biases } => affine(&mut self.query, first, weights, biases),
            Total => vec![sum(first)],
            Sum => each(&sum),
            Difference => each(&|x| format!("({} - {})", x[0], x[1])),
            Quotient => each(&|x| format!("({} / {})", x[0], x[1])),
            Product => match self.constants(operands[1]) {
                Some(row) => (0..*width).map(|at| scaled(&first[at % first.len()], row[at % row.len()])).collect(),
                None => each(&|x| product(&x[0], &x[1])),
            },
            Abs => each(&|x| format!("abs({})", x[0])),
            Exp => each(&|x| format!("CASE WHEN {0} < -700 THEN 0 WHEN {0} < 701 THEN exp({0}) END", x[0])),
            Ln => each(&|x| format!("ln({})", x[0])),
            Sigmoid => each(&|x| {
                format!("CASE WHEN {0} < -700 THEN 0 WHEN {0} > 700 THEN 1 ELSE 1 / (1 + exp(0 - {0})) END", x[0])
            }),
            Below => each(&|x| format!("{} < {}", x[0], x[1])),
            Equal => each(&|x| format!("{} = {}", x[0], x[1])),
            Select => each(&|x| format!("CASE WHEN {} THEN {} ELSE {} END", x[0], x[1], x[2])),
        })
    }
}

/// Unless it is whole it has an exponent, since DuckDB reads `0.5` as a decimal.
fn number(number: f64) -> String {
    match number {
        _ if number.is_nan() => "NULL".to_owned(),
        _ if number.fract() == 0.0 && number.abs() < 1e6 => (number as i32).to_string(),
        _ => format!("{number:e}"),
    }
}

fn double(expression: &str) -> String {
    format!("CAST({expression} AS DOUBLE PRECISION)")
}

fn sum(parts: &[String]) -> String {
    if parts.len() > LONGEST_SUM {
        return sum(&parts.chunks(LONGEST_SUM).map(sum).collect::<Vec<_>>());
    }
    format!("({})", parts.join(if parts.len() > 2 { "\n    + " } else { " + " }))
}

fn lookup<'a>(index: &str, values: impl Iterator<Item = &'a f64>) -> String {
    let entries = values.enumerate().filter(|(_, value)| **value != 0.0);
    let cases: String = entries.map(|(at, &value)| format!(" WHEN {at} THEN {}", number(value))).collect();
    // One double among them makes them all doubles, which PostgreSQL would take for decimals.
    if cases.is_empty() { double("0") } else { format!("CASE {index}{cases} ELSE {} END", double("0")) }
}

/// `x`, made safe to multiply by any of the `weights` in a sum of so many `parts`.
fn guarded(x: &str, weights: &[f64], parts: usize) -> String {
    let sizes = || weights.iter().map(|weight| weight.abs()).filter(|&size| size >= SMALLEST_WEIGHT);
    let low = SMALLEST / sizes().fold(1.0, f64::min);
    let high = (LARGEST / parts as f64 / sizes().fold(0.0, f64::max)).min(1e308);
    format!("CASE WHEN abs({x}) < {low:.0e} THEN 0 WHEN abs({x}) <= {high:.0e} THEN {x} END")
}

/// `None` if it is 0.
fn weighted(x: &str, weight: f64) -> Option<String> {
    (weight.abs() >= SMALLEST_WEIGHT).then(|| format!("{weight:e} * {x}"))
}

fn scaled(x: &str, weight: f64) -> String {
    weighted(&guarded(x, &[weight], 1), weight).map_or_else(|| double("0"), |product| format!("({product})"))
}

fn affine(query: &mut Query, inputs: &[String], weights: &[f64], biases: &[f64]) -> Vec<String> {
    let mut units: Vec<Vec<String>> = biases.iter().map(|&bias| vec![number(bias)]).collect();
    for (input, weights) in inputs.iter().zip(weights.chunks_exact(biases.len())) {
        let input = query.name(&guarded(input, weights, inputs.len()));
        units.iter_mut().zip(weights).for_each(|(parts, &weight)| parts.extend(weighted(&input, weight)));
    }
    units.iter().map(|parts| sum(parts)).collect()
}

fn product(a: &str, b: &str) -> String {
    // The root of a product is always in range.
    let root = format!("sqrt(abs({a})) * sqrt(abs({b}))");
    format!("CASE WHEN {root} < 1e-150 THEN 0 WHEN {root} < 1e154 THEN {a} * {b} END")
}

/// With its table's name, since SQLite reads an unknown `"column"` as text.
fn cell(column: &str) -> Result<String> {
    Ok(format!("data.{}", identifier(column)?))
}

fn is_missing(cell: &str, markers: impl Iterator<Item = impl AsRef<str>>) -> Result<String> {
    // SQLite's `lower` changes only ASCII letters, and the others' all letters.
    let lower = markers.flat_map(|marker| [marker.as_ref().to_ascii_lowercase(), marker.as_ref().to_lowercase()]);
    let list: IndexSet<String> = lower.map(|marker| string(&marker)).collect::<Result<_>>()?;
    Ok(format!("{cell} IS NULL OR lower(CAST({cell} AS TEXT)) IN ({})", Vec::from_iter(list).join(", ")))
}

/// Markers matter here too: SQLite keeps them in a column of numbers, and would cast them to 0.
fn numbers(column: &str, markers: &[String]) -> Result<String> {
    let cell = cell(column)?;
    let is_missing = is_missing(&cell, markers.iter().map(String::as_str).chain(["nan", "-nan"]))?;
    Ok(format!("CASE WHEN {is_missing} THEN NULL\n    ELSE {} END", double(&cell)))
}

fn level(column: &str, markers: &[String], levels: &[String]) -> Result<String> {
    let cell = cell(column)?;
    let (mut by_text, mut by_value) = (String::new(), String::new());
    for (code, level) in levels.iter().enumerate() {
        by_text += &format!(" WHEN {} THEN {code}", string(level)?);
        by_value.extend(as_value(level).map(|value| format!(" WHEN {cell} = '{value}' THEN {code}")));
        // SQLite has no booleans, and is given them as 0 and 1.
        let bit = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(level));
        by_value.extend(bit.map(|bit| format!(" WHEN CAST({cell} AS TEXT) = '{bit}' THEN {code}")));
    }
    let (is_missing, unseen, missing) = (is_missing(&cell, markers.iter())?, levels.len(), levels.len() + 1);
    let otherwise = format!("CASE WHEN {is_missing} THEN {missing}{by_value} ELSE {unseen} END");
    Ok(format!("CASE CAST({cell} AS TEXT){by_text}\n    ELSE {otherwise} END"))
}

/// A level that a database may have loaded as a whole number or a boolean, as text that it converts to that type.
fn as_value(level: &str) -> Option<&str> {
    let value = level.strip_suffix(".0").unwrap_or(level);
    let is_boolean = ["true", "false", "yes", "no", "t", "f"].iter().any(|word| word.eq_ignore_ascii_case(level));
    (is_boolean || value.parse::<i64>().is_ok()).then_some(value)
}

fn quoted(text: &str, quote: &str) -> Result<String> {
    if text.contains('\0') {
        let message = format!("{} holds a NUL character, which a query cannot", named([text]));
        return Err(Error::settings(message, "remove it from the data, and fit the model again"));
    }
    Ok(format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2))))
}

fn identifier(name: &str) -> Result<String> {
    require(!name.is_empty(), "a column has no name, and a query needs one", "give every column a name")?;
    quoted(name, "\"")
}

fn string(text: &str) -> Result<String> {
    // This is one backslash even to a PostgreSQL that is set to read them as escapes, where `\'` would not end a string.
    Ok(quoted(text, "'")?.replace('\\', r"' || substr('\\', 1, 1) || '"))
}

/// Refuses columns that some database would take for one.
fn check_distinct<'a>(columns: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashMap::default();
    for column in columns {
        if let Some(other) = seen.insert(column[..column.floor_char_boundary(NAME_BYTES)].to_ascii_lowercase(), column)
        {
            let why = format!("their first {NAME_BYTES} bytes differ at most by case");
            let message = format!("a database may take the columns {} for one: {why}", named([other, column]));
            let help = "rename one and fit the model again, or export it to ONNX";
            return Err(Error::settings(message, help).in_column(column));
        }
    }
    Ok(())
}
