//! What a text format must be able to do.

use std::ops::Range;

use crate::data::{Cells, Error, find_marks};

pub const MAX_RECORD: usize = 64 << 20;

pub fn record_too_long(file: &str, line: u64) -> Error {
    Error::fault(format!("{file}, line {line}: a record is longer than the limit of 64 MiB"))
        .remedy("check --format, and that the file has line ends")
}

pub trait Parser: Send + Sync {
    /// The length of the whole records at the front of `text`, which starts at a record.
    fn whole_records(&self, text: &[u8], line_end: u8) -> usize {
        memchr::memrchr(line_end, text).map_or(0, |at| at + 1)
    }

    /// Where a record probably starts, for formats in which [`Self::whole_records`] has to read
    /// all of its text. A right guess lets splits do that reading in parallel.
    fn guess_start(&self, _text: &[u8], _line_end: u8) -> Option<usize> {
        None
    }

    /// Reads rows from `range` of the cells' bytes, which is whole records and ends a line, until
    /// it ends or the cells are full. Returns where it stopped.
    fn parse(&self, cells: &mut Cells, range: Range<usize>, findings: &mut Findings) -> usize;

    /// What is wrong with a file whose last unread text is `tail`, if anything.
    fn check_ending(&self, _tail: &[u8]) -> Option<&'static str> {
        None
    }
}

/// A record that can't be read.
#[derive(Debug)]
pub struct BadRow {
    pub text: Range<usize>,
    pub cause: String,
    pub remedy: &'static str,
    /// Set when the rows after it can't be found, so that it can't be skipped.
    pub is_fatal: bool,
}

/// How often something was seen, and at which byte first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub count: usize,
    pub first: usize,
}

impl Seen {
    pub fn at(&mut self, byte: usize) {
        if self.count == 0 {
            self.first = byte;
        }
        self.count += 1;
    }
}

/// Whatever a parser met besides good rows.
#[derive(Debug, Default)]
pub struct Findings {
    pub bad_rows: Vec<BadRow>,
    pub short_rows: Seen,
    pub cells_across_lines: Seen,
    pub lines_without_match: Seen,
    pub bare_separators: usize,
}

impl Findings {
    pub fn bad_row(&mut self, text: Range<usize>, cause: impl Into<String>, remedy: &'static str) {
        self.bad_rows.push(BadRow { text, cause: cause.into(), remedy, is_fatal: false });
    }

    pub fn fatal(&mut self, at: usize, cause: impl Into<String>, remedy: &'static str) {
        self.bad_rows.push(BadRow { text: at..at, cause: cause.into(), remedy, is_fatal: true });
    }

    /// Whether the parser should hand over what it has.
    pub fn is_full(&self, cells: &Cells) -> bool {
        cells.is_full() || self.bad_rows.len() >= 1 << 14
    }
}

/// The next line of `range` that is not blank, which is left after it.
pub fn next_line(bytes: &[u8], range: &mut Range<usize>) -> Option<Range<usize>> {
    while range.start < range.end {
        let start = range.start;
        let end = memchr::memchr2(b'\n', b'\r', &bytes[range.clone()]).map_or(range.end, |length| start + length);
        range.start = range.end.min(end + 1);
        if !bytes[start..end].iter().all(u8::is_ascii_whitespace) {
            return Some(start..end);
        }
    }
    None
}

/// A text's lines, from the scanner's list of their ends and of one other character.
pub struct Lines {
    marks: Vec<u32>,
    /// The marks that are yet to be passed.
    unread: Range<usize>,
    pub next_start: usize,
}

impl Lines {
    /// Scans `range` of the cells' bytes, which ends a line, and notes whether it is ASCII.
    pub fn scan(cells: &mut Cells, range: Range<usize>, other: u8) -> Self {
        let mut marks = std::mem::take(&mut cells.marks);
        let census = find_marks(&cells.bytes, range.clone(), other, other, &mut marks);
        cells.ascii = census.ascii;
        Self { marks, unread: 0..census.marks, next_start: range.start }
    }

    /// The next line that is not blank, and where it has the other character.
    #[inline(always)]
    pub fn next(&mut self, bytes: &[u8]) -> Option<(Range<usize>, &[u32])> {
        loop {
            let marks = &self.marks[self.unread.clone()];
            let others = marks.iter().position(|at| matches!(bytes[*at as usize], b'\n' | b'\r'))?;
            let line = self.next_start..marks[others] as usize;
            (self.unread.start, self.next_start) = (self.unread.start + others + 1, line.end + 1);
            if !bytes[line.clone()].trim_ascii_end().is_empty() {
                return Some((line, &marks[..others]));
            }
        }
    }

    /// Gives the cells their scratch space back.
    pub fn finish(self, cells: &mut Cells) {
        cells.marks = self.marks;
    }
}
