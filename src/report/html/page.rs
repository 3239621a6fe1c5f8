//! A page: the finding, then figures and a sheet's paragraphs and tables.

use maud::{DOCTYPE, Html, Output, ToHtml, html};

use super::chart::Chart;
use crate::message::text::{printable, shortened};
use crate::report::sheet::{Block, Grid};

/// The bytes that paragraphs and tables may take. Figures are bounded by what they draw.
const MOST_BYTES: usize = 700_000;
const MOST_ROWS: usize = 320;
const MOST_COLUMNS: usize = 41;
const MOST_NOTES: usize = 50;
/// In characters.
const LONGEST_TITLE: usize = 120;
const LONGEST_SENTENCE: usize = 1200;

/// Charts under one heading, with a line on how to read them.
pub(super) struct Figure {
    title: String,
    reading: String,
    charts: Vec<Chart>,
}

impl Figure {
    pub fn new(title: impl Into<String>, reading: impl Into<String>, charts: impl IntoIterator<Item = Chart>) -> Self {
        Self { title: title.into(), reading: reading.into(), charts: charts.into_iter().collect() }
    }
}

impl ToHtml for Figure {
    fn append_html_to(&self, output: &mut Output) {
        output.push(html! {
            figure.wide[self.charts.len() > 1] {
                figcaption { h2 { (prose(&self.title)) } p { (prose(&self.reading)) } }
                .charts { @for chart in &self.charts { (chart) } }
            }
        });
    }
}

pub(super) struct Page {
    finding: String,
    /// Escaped.
    body: String,
    bytes_left: usize,
}

impl Page {
    pub fn new(finding: String) -> Self {
        Self { finding, body: String::new(), bytes_left: MOST_BYTES }
    }

    /// A sheet's blocks, but for the finding, which the page opens with.
    pub fn blocks(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        for block in blocks {
            let part = match block {
                Block::Table(grid) => table(&grid),
                Block::Code(line) => html! { pre { (printable(&line)) } },
                Block::Text(lines) => html! {
                    .text { @for line in lines.iter().filter(|&line| *line != self.finding) { p { (prose(line)) } } }
                },
            }
            .into_string();
            let Some(left) = self.bytes_left.checked_sub(part.len()) else {
                return self.notes(["The remaining tables are too long for a page. The text output has them."]);
            };
            self.bytes_left = left;
            self.body.push_str(&part);
        }
        self
    }

    pub fn heading(mut self, text: &str) -> Self {
        self.add(html! { h2.part { (text) } });
        self
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = impl ToString>) -> Self {
        for note in notes.into_iter().take(MOST_NOTES) {
            self.add(html! { p.note { b { "Note: " } (prose(&note.to_string())) } });
        }
        self
    }

    /// Those that have a chart. Single charts lie side by side where there is room.
    pub fn figures(mut self, figures: impl IntoIterator<Item = Option<Figure>>) -> Self {
        let figures = figures.into_iter().flatten().filter(|figure| !figure.charts.is_empty());
        self.add(html! { .figures { @for figure in figures { (figure) } } });
        self
    }

    fn add(&mut self, part: Html) {
        self.body.push_str(&part.into_string());
    }

    pub fn finish(self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (printable(&shortened(&self.finding, LONGEST_TITLE)).replace('`', "")) }
                    style { (Html::from_already_escaped_const(include_str!("page.css"))) }
                }
                body {
                    h1 { (prose(&self.finding)) }
                    (Html::from_already_escaped(self.body))
                    footer { "Made by logitnet " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        page.into_string()
    }
}

/// A sentence, with the names between its backticks set as code.
fn prose(text: &str) -> Html {
    let text = printable(&shortened(text, LONGEST_SENTENCE)).into_owned();
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } }
        } @else {
            (text)
        }
    }
}

fn table(Grid { title, rows }: &Grid) -> Html {
    let Some((header, rows)) = rows.split_first() else { return html! {} };
    html! {
        @if let Some(title) = title { h2 { (prose(title)) } }
        .table {
            table {
                thead { tr { @for cell in header.iter().take(MOST_COLUMNS) { th { (cell) } } } }
                tbody {
                    @for row in rows.iter().take(MOST_ROWS) {
                        tr { @for cell in row.iter().take(MOST_COLUMNS) { td { (cell) } } }
                    }
                }
            }
        }
        @if rows.len() > MOST_ROWS || header.len() > MOST_COLUMNS {
            p.note { "This table is cut short. The text output has all of it." }
        }
    }
}
