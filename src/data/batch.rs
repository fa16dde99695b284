//! The rows that a mapper gets at one time, whatever format they came from.

use std::cell::OnceCell;

use polars::prelude::Series;

use super::{Cells, ColumnView, Error, Result, words};

/// Columnar data, which becomes text only for the columns and rows that a job asks for.
pub trait LazyColumns {
    /// One span for every row of the batch; those not in `rows` may be empty.
    fn render(&self, column: usize, rows: &[u32]) -> Result<Cells>;

    /// The values in these rows as they are stored, if the column has a type.
    fn typed(&self, column: usize, rows: &[u32]) -> Result<Option<Series>>;
}

/// Where a batch came from, for messages.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// Text in which the byte at `offset` is on `line`.
    Lines { file: &'a str, line: u64, offset: usize, line_end: u8 },
    /// Rows that follow `before` others.
    Rows { file: &'a str, before: u64 },
    /// Rows whose number is not known yet.
    Somewhere { file: &'a str },
}

enum Body<'a> {
    Text(&'a Cells),
    Columnar { columns: &'a dyn LazyColumns, rendered: Vec<OnceCell<Cells>> },
}

/// Some consecutive rows of an input. A filter narrows it without moving any bytes.
pub struct Batch<'a> {
    body: Body<'a>,
    rows: Vec<u32>,
    origin: Origin<'a>,
    /// The place of row 0 in the job's input order.
    pub(crate) first_position: u64,
}

impl<'a> Batch<'a> {
    pub(crate) fn text(cells: &'a Cells, origin: Origin<'a>) -> Self {
        Self { body: Body::Text(cells), rows: (0..cells.rows() as u32).collect(), origin, first_position: 0 }
    }

    pub(crate) fn columnar(columns: &'a dyn LazyColumns, width: usize, rows: usize, origin: Origin<'a>) -> Self {
        let rendered = (0..width).map(|_| OnceCell::new()).collect();
        Self { body: Body::Columnar { columns, rendered }, rows: (0..rows as u32).collect(), origin, first_position: 0 }
    }

    /// The rows that are left, in order, as indexes for [`ColumnView::cell`].
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// Narrows the batch to `rows`, which must be some of its own.
    pub(crate) fn narrow(&mut self, rows: Vec<u32>) {
        self.rows = rows;
    }

    /// Undoes any narrowing, given the number of rows at first.
    pub(crate) fn restore(&mut self, rows: usize) {
        if self.rows.len() < rows {
            self.rows = (0..rows as u32).collect();
            if let Body::Columnar { rendered, .. } = &mut self.body {
                rendered.iter_mut().for_each(|column| _ = column.take());
            }
        }
    }

    /// One column's cells.
    pub fn column(&self, column: usize) -> Result<ColumnView<'_>> {
        match &self.body {
            Body::Text(cells) => Ok(cells.column(column)),
            Body::Columnar { columns, rendered } => {
                let slot = &rendered[column];
                let cells = match slot.get() {
                    Some(cells) => cells,
                    None => {
                        let cells = columns.render(column, &self.rows)?;
                        slot.get_or_init(|| cells)
                    }
                };
                Ok(cells.column(0))
            }
        }
    }

    /// One column's values as they are stored, if they come from a columnar file.
    pub(crate) fn typed(&self, column: usize) -> Result<Option<Series>> {
        match &self.body {
            Body::Text(_) => Ok(None),
            Body::Columnar { columns, .. } => columns.typed(column, &self.rows),
        }
    }

    pub(crate) fn columns(&self, columns: &[usize]) -> Result<Vec<ColumnView<'_>>> {
        columns.iter().map(|column| self.column(*column)).collect()
    }

    /// Some of the rows, as text for people.
    pub(crate) fn strings(&self, rows: &[u32], width: usize) -> Result<Vec<Vec<String>>> {
        let columns = self.columns(&(0..width).collect::<Vec<_>>())?;
        let strings =
            |row: &u32| columns.iter().map(|column| String::from_utf8_lossy(column.cell(*row)).into_owned()).collect();
        Ok(rows.iter().map(strings).collect())
    }

    pub(super) fn cells(&self) -> Option<&'a Cells> {
        match self.body {
            Body::Text(cells) => Some(cells),
            Body::Columnar { .. } => None,
        }
    }

    /// A number that orders this row among all that the job reads.
    #[inline]
    pub(crate) fn position(&self, row: u32) -> u64 {
        self.first_position + u64::from(row)
    }

    /// The file and line of a row, as in `users.csv, line 7`.
    pub fn place(&self, row: u32) -> String {
        match (self.origin, self.cells()) {
            (Origin::Lines { .. }, Some(cells)) => self.origin.place_of_byte(&cells.bytes, cells.anchor(row as usize)),
            (Origin::Rows { file, before }, _) => format!("{file}, row {}", before + u64::from(row) + 1),
            (Origin::Lines { file, .. } | Origin::Somewhere { file }, _) => file.into(),
        }
    }

    /// A cell as text, which it must be to be compared.
    #[inline]
    pub(crate) fn utf8<'c>(&self, cell: &'c [u8], row: u32) -> Result<&'c str> {
        simdutf8::basic::from_utf8(cell).map_err(|_| {
            Error::fault(format!("{} is not valid UTF-8", words::quoted(cell)))
                .at(self.place(row))
                .remedy("name the file's encoding, as in --encoding windows-1252")
        })
    }
}

impl Origin<'_> {
    /// The same origin, counted from the later byte `at`.
    pub fn advanced(mut self, bytes: &[u8], at: usize) -> Self {
        if let Self::Lines { line, offset, line_end, .. } = &mut self {
            *line += memchr::memchr_iter(*line_end, &bytes[*offset..at]).count() as u64;
            *offset = at;
        }
        self
    }

    pub fn place_of_byte(self, bytes: &[u8], at: usize) -> String {
        match self.advanced(bytes, at) {
            Self::Lines { file, line, .. } => format!("{file}, line {line}"),
            Self::Rows { file, .. } | Self::Somewhere { file } => file.into(),
        }
    }
}
