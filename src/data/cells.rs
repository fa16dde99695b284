//! A block of text and where its cells lie, with nothing copied out.

use std::ops::Range;

use super::Piece;

/// A reader stops at about this many cells, so that short rows of a wide table can't fill memory.
const MOST_CELLS: usize = 1 << 20;

/// A worker's reusable buffers: the bytes of a split, and each cell's span in them.
#[derive(Debug, Default)]
pub struct Cells {
    pub(crate) bytes: Vec<u8>,
    pub(crate) starts: Vec<u32>,
    pub(crate) ends: Vec<u32>,
    /// Spans per row, which is at least the number of columns.
    pub(crate) stride: usize,
    /// Where each row's record starts. Empty when that is where its first cell starts.
    pub(crate) anchors: Vec<u32>,
    /// The separator, when a row's bytes are already how tenon would write its cells.
    pub(crate) verbatim: Option<u8>,
    /// The rows for which that is not so. Empty when there are none.
    pub(crate) rewritten: Vec<bool>,
    /// Set when no byte is above 127, so that no key needs a check or normalising.
    pub(crate) ascii: bool,
    /// Scratch for the scanner.
    pub(crate) marks: Vec<u32>,
}

impl Cells {
    /// So many empty cells.
    pub(crate) fn of_one_column(rows: usize) -> Self {
        Self { starts: vec![0; rows], ends: vec![0; rows], stride: 1, ..Self::default() }
    }

    /// Forgets the rows and keeps the bytes.
    pub(crate) fn reset(&mut self, stride: usize) {
        self.starts.clear();
        self.ends.clear();
        self.anchors.clear();
        self.rewritten.clear();
        (self.stride, self.verbatim, self.ascii) = (stride, None, false);
    }

    pub(crate) fn rows(&self) -> usize {
        self.ends.len().checked_div(self.stride).unwrap_or(0)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.ends.len() >= MOST_CELLS
    }

    #[inline]
    pub(crate) fn push(&mut self, span: Range<usize>) {
        self.starts.push(span.start as u32);
        self.ends.push(span.end as u32);
    }

    /// Appends `text` to the bytes and returns where it is.
    #[inline]
    pub(crate) fn append(&mut self, text: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(text);
        self.bytes.len() - text.len()..self.bytes.len()
    }

    pub(crate) fn span(&self, row: usize, column: usize) -> Range<usize> {
        let index = row * self.stride + column;
        self.starts[index] as usize..self.ends[index] as usize
    }

    pub(crate) fn anchor(&self, row: usize) -> usize {
        *self.anchors.get(row).unwrap_or(&self.starts[row * self.stride]) as usize
    }

    pub(crate) fn column(&self, column: usize) -> ColumnView<'_> {
        let first = column.min(self.ends.len());
        ColumnView {
            bytes: &self.bytes,
            starts: &self.starts[first..],
            ends: &self.ends[first..],
            stride: self.stride,
            ascii: self.ascii,
        }
    }
}

/// One column of a batch.
#[derive(Clone, Copy, Debug)]
pub struct ColumnView<'a> {
    pub(super) bytes: &'a [u8],
    starts: &'a [u32],
    ends: &'a [u32],
    stride: usize,
    pub(super) ascii: bool,
}

impl<'a> ColumnView<'a> {
    #[inline(always)]
    pub(super) fn span(&self, row: u32) -> (u32, u32) {
        let index = row as usize * self.stride;
        (self.starts[index], self.ends[index])
    }

    /// The span without the spaces around it.
    #[inline(always)]
    pub(super) fn trimmed_span(&self, row: u32) -> (u32, u32) {
        let (start, end) = self.span(row);
        if start == end || self.bytes[start as usize].min(self.bytes[end as usize - 1]) > b' ' {
            return (start, end);
        }
        let rest = self.cell(row).trim_ascii_start();
        let start = end - rest.len() as u32;
        (start, start + rest.trim_ascii_end().len() as u32)
    }

    #[inline(always)]
    pub(crate) fn piece(&self, row: u32) -> Piece<'a> {
        let (start, end) = self.span(row);
        Piece::of(self.bytes, start as usize..end as usize)
    }

    #[inline(always)]
    pub(crate) fn trimmed(&self, row: u32) -> Piece<'a> {
        let (start, end) = self.trimmed_span(row);
        Piece::of(self.bytes, start as usize..end as usize)
    }

    /// True only if no cell has a byte above 127.
    #[inline]
    pub(crate) fn is_ascii(&self) -> bool {
        self.ascii
    }

    /// The cell in one of the batch's rows.
    #[inline(always)]
    pub fn cell(&self, row: u32) -> &'a [u8] {
        let (start, end) = self.span(row);
        &self.bytes[start as usize..end as usize]
    }
}
