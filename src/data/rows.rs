//! Rows as tenon writes them: delimited text, quoted only where it must be.
//!
//! Every cell is written with the separator after it, and the end of a row turns the last one
//! into a line end. So written cells can be stored, shuffled and spliced without being read again.

use super::{BLOCK, Batch, Cells, ColumnView, Piece, Result};

/// The two forms of delimited output. A run keeps its rows in the form that it will write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Separated by commas.
    Csv,
    /// Separated by tabs.
    #[default]
    Tsv,
}

impl Dialect {
    #[inline]
    pub(crate) fn separator(self) -> u8 {
        match self {
            Self::Csv => b',',
            Self::Tsv => b'\t',
        }
    }

    /// In tab-separated text, a quote matters only at the start of a cell.
    #[inline(always)]
    fn needs_quotes(self, cell: Piece<'_>) -> bool {
        match self {
            Self::Csv => cell.has_any(*b",\n\r\""),
            Self::Tsv => cell.has_any(*b"\t\n\r\r") || cell.first() == Some(&b'"'),
        }
    }

    #[inline(always)]
    pub(crate) fn write_cell(self, cell: Piece<'_>, out: &mut Vec<u8>) {
        if self.needs_quotes(cell) {
            write_quoted(&cell, out)
        } else {
            cell.append_to::<BLOCK>(out)
        }
        out.push(self.separator());
    }
}

fn write_quoted(cell: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    let mut from = 0;
    for quote in memchr::memchr_iter(b'"', cell) {
        // The next piece starts at this quote again, which doubles it.
        out.extend_from_slice(&cell[from..=quote]);
        from = quote;
    }
    out.extend_from_slice(&cell[from..]);
    out.push(b'"');
}

/// A block of output rows.
#[derive(Debug)]
pub struct Rows {
    bytes: Vec<u8>,
    row_start: usize,
    count: u64,
    width: usize,
    dialect: Dialect,
}

impl Rows {
    pub(crate) fn new(dialect: Dialect, width: usize) -> Self {
        Self { bytes: Vec::new(), row_start: 0, count: 0, width, dialect }
    }

    /// Adds a cell to the current row.
    #[inline]
    pub fn cell(&mut self, cell: &[u8]) {
        self.dialect.write_cell(cell.into(), &mut self.bytes);
    }

    /// Adds a whole number to the current row.
    pub fn integer(&mut self, number: u64) {
        self.bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        self.blanks(1);
    }

    #[inline]
    pub(crate) fn blanks(&mut self, count: usize) {
        self.bytes.resize(self.bytes.len() + count, self.dialect.separator());
    }

    /// Adds cells that were written earlier in this dialect.
    #[inline(always)]
    pub(crate) fn splice<'w>(&mut self, written: impl Into<Piece<'w>>) {
        written.into().append_to::<{ 2 * BLOCK }>(&mut self.bytes);
    }

    #[inline(always)]
    pub(crate) fn copy(&mut self, cells: &Projection<'_>, row: u32) {
        cells.write(row, &mut self.bytes);
    }

    /// Ends the current row.
    #[inline]
    pub fn end_row(&mut self) {
        if self.bytes.len() - self.row_start == self.width {
            self.quote_empty_row();
        }
        if let Some(last) = self.bytes.last_mut() {
            *last = b'\n';
        }
        self.row_start = self.bytes.len();
        self.count += 1;
    }

    /// Readers skip a row of bare separators, so an empty row starts with `""`.
    #[cold]
    fn quote_empty_row(&mut self) {
        self.bytes.splice(self.row_start..self.row_start, *b"\"\"");
    }

    /// Adds `count` whole rows that were written earlier.
    #[inline]
    pub(crate) fn append(&mut self, written: &[u8], count: u64) {
        self.bytes.extend_from_slice(written);
        self.row_start = self.bytes.len();
        self.count += count;
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        (self.row_start, self.count) = (0, 0);
    }

    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.dialect, self.width))
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

/// Some columns of a batch, ready to be written. Neighbouring cells go out in one copy.
pub struct Projection<'a> {
    columns: Vec<ColumnView<'a>>,
    /// The text, when it is in the dialect already, and the first and last column of each run.
    verbatim: Option<(&'a Cells, Vec<(usize, usize)>)>,
    dialect: Dialect,
}

impl<'a> Projection<'a> {
    pub fn new(batch: &'a Batch<'_>, columns: &[usize], dialect: Dialect) -> Result<Self> {
        let runs = || columns.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect();
        let verbatim =
            batch.cells().filter(|cells| cells.verbatim == Some(dialect.separator())).map(|cells| (cells, runs()));
        Ok(Self { columns: batch.columns(columns)?, verbatim, dialect })
    }

    #[inline(always)]
    pub fn write(&self, row: u32, out: &mut Vec<u8>) {
        match &self.verbatim {
            Some((cells, runs)) if cells.rewritten.get(row as usize) != Some(&true) => {
                let base = row as usize * cells.stride;
                for (first, last) in runs {
                    let (mut start, mut end) = (cells.starts[base + first] as usize, cells.ends[base + last] as usize);
                    if !cells.rewritten.is_empty() {
                        // A span leaves out its cell's quotes. Only a quoted cell has one right after it.
                        start -= usize::from(cells.bytes[cells.ends[base + first] as usize] == b'"');
                        end += usize::from(cells.bytes[end] == b'"');
                    }
                    Piece::of(&cells.bytes, start..end).append_to::<{ 2 * BLOCK }>(out);
                    out.push(self.dialect.separator());
                }
            }
            _ => self.write_each(row, out),
        }
    }

    fn write_each(&self, row: u32, out: &mut Vec<u8>) {
        for column in &self.columns {
            self.dialect.write_cell(column.piece(row), out);
        }
    }
}
