//! The layout of a query: named expressions, in a chain of common table expressions.

use std::fmt::Write;

use indexmap::IndexMap;

use crate::message::{Result, limits};

pub(super) const USE_ONNX: &str = "export it to ONNX, or fit a smaller model";

/// A select list may not use its own columns, so each expression is computed one stage after the last that it reads.
///
/// Expression `n` is the column `vn`. Users' names and levels occur only in the first stage and the outputs' labels.
#[derive(Default)]
pub(super) struct Query(IndexMap<String, Definition>);

struct Definition {
    stage: usize,
    reads: Vec<usize>,
}

/// The columns in an expression that has no text of the user's.
fn reads(expression: &str) -> impl Iterator<Item = usize> {
    expression.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(column)
}

fn column(word: &str) -> Option<usize> {
    word.strip_prefix('v')?.parse().ok()
}

impl Query {
    /// Names an expression of the table `data`.
    pub fn read(&mut self, expression: String) -> String {
        self.define(expression, Vec::new())
    }

    /// Names an expression of earlier names, unless it is one itself.
    pub fn name(&mut self, expression: &str) -> String {
        match column(expression) {
            Some(_) => expression.to_owned(),
            None => self.define(expression.to_owned(), reads(expression).collect()),
        }
    }

    fn define(&mut self, expression: String, reads: Vec<usize>) -> String {
        let stage = self.stage_after(&reads);
        format!("v{}", self.0.insert_full(expression, Definition { stage, reads }).0)
    }

    fn stage_after(&self, reads: &[usize]) -> usize {
        reads.iter().map(|&read| self.0[read].stage + 1).max().unwrap_or(0)
    }

    /// The whole query, whose select list is `outputs`. They read no columns but those in `used`.
    pub fn select(&self, outputs: &[String], used: &[String]) -> Result<String> {
        let used: Vec<usize> = used.iter().flat_map(|expression| reads(expression)).collect();
        let stages = self.stage_after(&used);
        limits::QUERY_STAGES.check("the query", stages, USE_ONNX)?;
        // A column is carried up to the last stage that reads it. One that nothing reads is left out.
        let mut last_read = vec![0; self.0.len()];
        used.iter().for_each(|&read| last_read[read] = stages);
        for (index, Definition { stage, reads }) in self.0.values().enumerate().rev() {
            if last_read[index] > 0 {
                reads.iter().for_each(|&read| last_read[read] = last_read[read].max(*stage));
            }
        }

        let list = |columns: &[String]| {
            limits::QUERY_COLUMNS.check("the query", columns.len(), USE_ONNX).map(|()| columns.join(",\n  "))
        };
        let (mut text, mut source) = (String::new(), "data".to_owned());
        for stage in 0..stages {
            let alive =
                self.0.iter().enumerate().filter(|(index, (_, it))| (it.stage..last_read[*index]).contains(&stage));
            let columns =
                alive.map(
                    |(index, (expression, it))| {
                        if it.stage == stage { format!("{expression} AS v{index}") } else { format!("v{index}") }
                    },
                );
            let (opening, name) = (if stage == 0 { "WITH" } else { "," }, format!("logitnet_{}", stage + 1));
            let columns = list(&columns.collect::<Vec<_>>())?;
            // Otherwise a database puts each expression in the place of its name, and the query grows exponentially.
            let _ = write!(text, "{opening} {name} AS MATERIALIZED (SELECT\n  {columns}\nFROM {source})");
            source = name;
        }
        Ok(format!("{text}\nSELECT\n  {}\nFROM {source}\n", list(outputs)?))
    }
}
