//! A report as paragraphs and tables, which the terminal and the HTML page both lay out.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::message::text::{printable, shortened};

/// In characters.
const LONGEST_CELL: usize = 60;
const LONGEST_CONTRAST: usize = 200;
const LINE_WIDTH: usize = 110;

pub(super) enum Block {
    /// Lines that belong together.
    Text(Vec<String>),
    Table(Grid),
    /// A line to be copied, and so never broken.
    Code(String),
}

pub(super) struct Grid {
    pub title: Option<String>,
    /// The header first. The first column holds names, and the others figures. Cells are short and safe to print.
    pub rows: Vec<Vec<String>>,
}

#[derive(Default)]
pub(super) struct Sheet(pub Vec<Block>);

impl Sheet {
    pub fn text(&mut self, lines: impl IntoIterator<Item = String>) {
        let lines: Vec<String> = lines.into_iter().collect();
        if !lines.is_empty() {
            self.0.push(Block::Text(lines));
        }
    }

    pub fn table<T: Into<String>>(
        &mut self,
        title: Option<String>,
        header: impl IntoIterator<Item = T>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.table_of_cells(LONGEST_CELL, title, header, rows);
    }

    /// A table whose rows' names may differ only in their last words, and so are given more room.
    pub fn contrasts<T: Into<String>>(
        &mut self,
        title: String,
        header: impl IntoIterator<Item = T>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.table_of_cells(LONGEST_CONTRAST, Some(title), header, rows);
    }

    fn table_of_cells<T: Into<String>>(
        &mut self,
        longest: usize,
        title: Option<String>,
        header: impl IntoIterator<Item = T>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let rows = [header.into_iter().map(Into::into).collect()].into_iter().chain(rows);
        let cell = |text: &String| printable(&shortened(text, longest)).into_owned();
        let rows = rows.map(|row: Vec<String>| row.iter().map(cell).collect()).collect();
        self.0.push(Block::Table(Grid { title, rows }));
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let blocks: Vec<String> = self.0.iter().map(|block| lines(block).join("\n")).collect();
        f.write_str(&blocks.join("\n\n"))
    }
}

fn lines(block: &Block) -> Vec<String> {
    let Grid { title, rows } = match block {
        Block::Text(lines) => return lines.iter().flat_map(|line| wrapped(&printable(line))).collect(),
        Block::Code(line) => return vec![printable(line).into_owned()],
        Block::Table(grid) => grid,
    };
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|index| rows.iter().filter_map(|row| row.get(index)).map(|cell| cell.width()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths).enumerate().map(|(index, (cell, width))| {
            let gap = " ".repeat(width - cell.width());
            if index == 0 { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    title.iter().map(|title| printable(title).into_owned()).chain(rows.iter().map(line)).collect()
}

fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + word.width() < LINE_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
