//! Some rows of a table, as text, with the width and alignment of each column.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::{
    data::{Schema, words},
    format::Shape,
};

/// No terminal is wider, so no more of a cell needs measuring.
const WIDEST: usize = 1000;

pub struct Page {
    pub names: Vec<String>,
    /// The number of the first row, from 0.
    pub first: u64,
    pub rows: Vec<Vec<String>>,
    pub widths: Vec<usize>,
    pub is_numeric: Vec<bool>,
}

impl Page {
    pub fn new(schema: &Schema, first: u64, rows: Vec<Vec<String>>) -> Self {
        let names: Vec<String> = schema.names().map(String::from).collect();
        let cells = |column: usize| rows.iter().map(move |row| row[column].as_str());
        let width = |column: usize| cells(column).map(|cell| words::clipped(cell, WIDEST).width()).max().unwrap_or(0);
        Self {
            widths: (0..names.len()).map(width).collect(),
            is_numeric: (0..names.len()).map(|column| Shape::are_numbers(cells(column).take(50))).collect(),
            names,
            first,
            rows,
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.first..self.first + self.rows.len() as u64
    }

    pub fn row(&self, row: u64) -> Option<&[String]> {
        self.rows.get(row.checked_sub(self.first)? as usize).map(Vec::as_slice)
    }
}
