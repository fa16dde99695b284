//! CSV, TSV, key-value text and plain lists: the one scanner.
//!
//! A vector pass lists every separator, quote and line end. If that list is a regular grid, it is
//! the cells' ends already. Otherwise one walk over the list deals with quotes and odd rows.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr};

use super::{Findings, MAX_RECORD, Parser};
use crate::data::{Cells, Census, Dialect, MAX_COLUMNS, find_marks};

/// How far a closing quote is looked for: nearly a whole record.
const QUOTE_REACH: usize = MAX_RECORD - (64 << 10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimited {
    pub separator: u8,
    pub quote: Option<u8>,
    /// Whether a space after a separator belongs to the separator.
    pub padded: bool,
    /// Whether the last column is the rest of the line, separators and all.
    pub last_is_rest: bool,
    /// Whether short rows and cells of several lines are nothing to remark on.
    pub is_ragged: bool,
    pub width: usize,
}

/// What follows an opening quote.
enum Closing {
    At {
        quote: usize,
        has_doubled: bool,
    },
    /// The next lone quote does not end a cell.
    Stray,
    /// No lone quote follows. If the text `may_continue`, one still could.
    Missing {
        may_continue: bool,
    },
}

/// A cell as it stands in the text, without its outer quotes.
struct RawCell {
    span: Range<usize>,
    is_quoted: bool,
    has_doubled: bool,
}

struct Cursor {
    byte: usize,
    mark: usize,
}

struct Record {
    cells: usize,
    /// Where its line end is.
    end: usize,
    /// Whether its bytes differ from how tenon would write it.
    is_odd: bool,
    fault: Option<&'static str>,
}

/// One of a file's first rows, for detection.
#[derive(Debug)]
pub struct SampleRow {
    /// Where it is in the sample, with its line end.
    pub bytes: Range<usize>,
    pub cells: Vec<String>,
    pub is_bad: bool,
    /// Whether every separator in it has a space after it.
    pub is_padded: bool,
}

impl Delimited {
    pub fn new(separator: u8, width: usize) -> Self {
        Self { separator, quote: Some(b'"'), padded: false, last_is_rest: false, is_ragged: false, width }
    }

    /// The reader of what tenon writes.
    pub fn of(dialect: Dialect, width: usize) -> Self {
        Self { is_ragged: true, ..Self::new(dialect.separator(), width) }
    }

    /// Plain lists have one column, and key-value text two.
    pub fn lines(width: usize) -> Self {
        Self { quote: None, last_is_rest: true, is_ragged: true, ..Self::new(b'\t', width) }
    }

    /// In tab-separated text, a quote that does not pair up is data. Elsewhere it spoils its row.
    fn forgives_quotes(&self) -> bool {
        self.separator == b'\t'
    }

    #[inline(always)]
    fn ends_cell(&self, byte: u8) -> bool {
        (byte == self.separator) | (byte == b'\n') | (byte == b'\r')
    }

    /// Judges the quote at `open`, given each later quote's position in turn.
    #[inline(always)]
    fn closing(&self, text: &[u8], open: usize, mut next_quote: impl FnMut() -> Option<usize>) -> Closing {
        let mut has_doubled = false;
        while let Some(quote) = next_quote().filter(|quote| quote - open < QUOTE_REACH) {
            match text.get(quote + 1) {
                Some(after) if self.ends_cell(*after) => return Closing::At { quote, has_doubled },
                Some(after) if *after == text[open] => has_doubled = next_quote().is_some(),
                Some(_) => return Closing::Stray,
                None => break,
            }
        }
        Closing::Missing { may_continue: text.len() - open <= QUOTE_REACH }
    }

    #[inline(always)]
    fn record(&self, text: &[u8], marks: &[u32], cursor: &mut Cursor, mut cell: impl FnMut(usize, RawCell)) -> Record {
        let mut record = Record { cells: 0, end: 0, is_odd: false, fault: None };
        loop {
            let start = cursor.byte + usize::from(self.padded && record.cells > 0 && text[cursor.byte] == b' ');
            let mut quoted = None;
            if Some(text[start]) == self.quote {
                let mut mark = cursor.mark + 1;
                let next_quote = || loop {
                    let at = *marks.get(mark)? as usize;
                    mark += 1;
                    if text[at] == text[start] {
                        return Some(at);
                    }
                };
                match self.closing(text, start, next_quote) {
                    Closing::At { quote, has_doubled } => {
                        quoted = Some(RawCell { span: start + 1..quote, is_quoted: true, has_doubled });
                        // Tenon would quote it too if it holds a mark, as a separator or a line end is.
                        record.is_odd |= has_doubled | (mark == cursor.mark + 2);
                        cursor.mark = mark;
                    }
                    _ if self.forgives_quotes() => {}
                    Closing::Stray => record.fault = Some("a quote opens here, and the next one does not end a cell"),
                    Closing::Missing { .. } => record.fault = Some("a quote opens here and never closes"),
                }
            }
            let takes_rest = record.fault.is_some() || (self.last_is_rest && record.cells + 1 == self.width);
            let (end, byte) = loop {
                let at = marks[cursor.mark] as usize;
                cursor.mark += 1;
                let byte = text[at];
                if self.ends_cell(byte) & !(takes_rest & (byte == self.separator)) {
                    break (at, byte);
                }
                record.is_odd = true;
            };
            cell(record.cells, quoted.unwrap_or(RawCell { span: start..end, is_quoted: false, has_doubled: false }));
            record.cells += 1;
            cursor.byte = end + 1;
            if byte != self.separator {
                if byte == b'\r' && text.get(cursor.byte) == Some(&b'\n') {
                    (cursor.byte, cursor.mark) = (cursor.byte + 1, cursor.mark + 1);
                }
                return Record { end, ..record };
            }
        }
    }

    fn find_marks(&self, bytes: &[u8], range: Range<usize>, marks: &mut Vec<u32>) -> Census {
        find_marks(bytes, range, self.separator, self.quote.unwrap_or(b'"'), marks)
    }

    /// Takes the marks as the cells' ends, if every row has just the right separators.
    fn read_grid(&self, cells: &mut Cells, start: usize, census: &Census) -> bool {
        // With CRLF, the LF ends one more span that no column uses.
        let stride = self.width + usize::from(census.returns > 0);
        let rows = census.line_feeds;
        if census.has_quotes || self.padded || census.marks != rows * stride || ![0, rows].contains(&census.returns) {
            return false;
        }
        let marks = &cells.marks[..census.marks];
        let (mut row_start, mut is_regular) = (start, true);
        for row in marks.chunks_exact(stride) {
            let (cell_end, line_feed) = (row[self.width - 1] as usize, row[stride - 1] as usize);
            let line_end: u8 = if stride > self.width { b'\r' } else { b'\n' };
            is_regular &= (cells.bytes[cell_end] == line_end) & (cells.bytes[line_feed] == b'\n');
            is_regular &= (line_feed - cell_end == stride - self.width) & (cell_end - row_start >= self.width);
            row_start = line_feed + 1;
        }
        if is_regular && rows > 0 {
            cells.stride = stride;
            cells.starts.push(start as u32);
            cells.starts.extend(marks[..marks.len() - 1].iter().map(|mark| mark + 1));
            cells.ends.extend_from_slice(marks);
        }
        is_regular
    }

    fn read_rows(&self, cells: &mut Cells, marks: &[u32], range: Range<usize>, findings: &mut Findings) -> usize {
        let bytes = std::mem::take(&mut cells.bytes);
        let text = &bytes[..range.end];
        let mut cursor = Cursor { byte: range.start, mark: 0 };
        let mut doubled = Vec::new();
        let remarks_on_lines = self.forgives_quotes() && !self.is_ragged;
        while cursor.byte < range.end && !findings.is_full(cells) {
            let (start, first_span, first_doubled) = (cursor.byte, cells.ends.len(), doubled.len());
            let (mut has_content, mut overflows) = (false, false);
            let record = self.record(text, marks, &mut cursor, |index, cell| {
                has_content |= cell.is_quoted | !cell.span.is_empty();
                if index >= self.width {
                    overflows |= !text[cell.span].trim_ascii().is_empty();
                    return;
                }
                if cell.has_doubled {
                    doubled.push(cells.ends.len());
                }
                if remarks_on_lines && cell.is_quoted && memchr2(b'\n', b'\r', &text[cell.span.clone()]).is_some() {
                    findings.cells_across_lines.at(start);
                }
                cells.push(cell.span);
            });
            let is_blank = record.cells == 1 && self.width > 1 && text[start..record.end].trim_ascii().is_empty();
            if has_content && !is_blank && !overflows && record.fault.is_none() {
                if record.cells < self.width {
                    (record.cells..self.width).for_each(|_| cells.push(0..0));
                    if !self.is_ragged {
                        findings.short_rows.at(start);
                    }
                }
                cells.anchors.push(start as u32);
                cells.rewritten.push(record.is_odd || record.cells < self.width);
                continue;
            }
            cells.starts.truncate(first_span);
            cells.ends.truncate(first_span);
            doubled.truncate(first_doubled);
            if let Some(cause) = record.fault {
                findings.bad_row(
                    start..record.end,
                    cause,
                    "close the quote and double any inside it, give --quote none",
                );
            } else if overflows {
                let cause = format!(
                    "the row has {} cells, but the table has {}",
                    record.cells,
                    crate::data::words::counted(self.width as u64, "column")
                );
                findings.bad_row(
                    start..record.end,
                    cause,
                    "quote the cell that holds a separator, check --delimiter and --header",
                );
            } else if record.cells > 1 {
                findings.bare_separators += 1;
            }
        }
        cells.bytes = bytes;
        for index in doubled {
            let span = cells.starts[index] as usize..cells.ends[index] as usize;
            cells.ends[index] = (span.start + self.undouble(&mut cells.bytes[span])) as u32;
        }
        cursor.byte
    }

    /// Halves doubled quotes in place and returns the new length.
    fn undouble(&self, cell: &mut [u8]) -> usize {
        let (mut from, mut to) = (0, 0);
        while let Some(&byte) = cell.get(from) {
            cell[to] = byte;
            to += 1;
            from += 1 + usize::from(Some(byte) == self.quote);
        }
        // What is left over must not be counted as line ends.
        cell[to..].fill(b' ');
        to
    }

    /// The first rows of `text`, which ends a line, at whatever widths they have. Blank ones are left out.
    pub fn sample(&self, text: &[u8], most: usize) -> Vec<SampleRow> {
        let mut marks = Vec::new();
        let count = self.find_marks(text, 0..text.len(), &mut marks).marks;
        let (mut cursor, mut rows) = (Cursor { byte: 0, mark: 0 }, Vec::new());
        while cursor.byte < text.len() && rows.len() < most {
            let (start, mut cells, mut is_padded, mut is_quoted) = (cursor.byte, Vec::new(), true, false);
            let record = self.record(text, &marks[..count], &mut cursor, |index, cell| {
                // One more than the limit is enough to refuse it.
                if index <= MAX_COLUMNS {
                    let opening = cell.span.start - usize::from(cell.is_quoted);
                    is_padded &= index == 0 || text[opening - 1] == b' ' || matches!(text[opening], b'\n' | b'\r');
                    is_quoted |= cell.is_quoted;
                    let mut bytes = text[cell.span].to_vec();
                    let length = if cell.has_doubled { self.undouble(&mut bytes) } else { bytes.len() };
                    cells.push(String::from_utf8_lossy(bytes[..length].trim_ascii()).into_owned());
                }
            });
            if is_quoted || cells.iter().any(|cell| !cell.is_empty()) {
                rows.push(SampleRow { bytes: start..cursor.byte, cells, is_bad: record.fault.is_some(), is_padded });
            }
        }
        rows
    }
}

impl Parser for Delimited {
    /// Text without quotes costs one search.
    fn whole_records(&self, text: &[u8], line_end: u8) -> usize {
        let first = self.quote.and_then(|quote| memchr(quote, text)).unwrap_or(text.len());
        let mut whole = memrchr(line_end, &text[..first]).map_or(0, |at| at + 1);
        let Some(&quote) = text.get(first) else { return whole };
        let mut marks = Vec::new();
        let count = find_marks(text, first..text.len(), quote, quote, &mut marks).marks;
        let (mut marks, mut is_spoilt) = (marks[..count].iter().map(|at| *at as usize), false);
        while let Some(at) = marks.next() {
            if text[at] != quote {
                (whole, is_spoilt) = (if text[at] == line_end { at + 1 } else { whole }, false);
                continue;
            }
            let opens_cell = match text[..at] {
                [] => true,
                [.., separator, b' '] if self.padded && separator == self.separator => true,
                [.., before] => self.ends_cell(before),
            };
            if opens_cell && !is_spoilt {
                let mut inside = marks.clone();
                match self.closing(text, at, || inside.find(|at| text[*at] == quote)) {
                    Closing::At { .. } => marks = inside,
                    Closing::Missing { may_continue: true } => break,
                    _ => is_spoilt = !self.forgives_quotes(),
                }
            }
        }
        whole
    }

    fn guess_start(&self, text: &[u8], line_end: u8) -> Option<usize> {
        self.quote.and(memchr(line_end, text)).map(|at| at + 1)
    }

    fn parse(&self, cells: &mut Cells, range: Range<usize>, findings: &mut Findings) -> usize {
        cells.reset(self.width);
        let census = self.find_marks(&cells.bytes, range.clone(), &mut cells.marks);
        cells.ascii = census.ascii;
        cells.verbatim = (!self.padded && self.quote.is_none_or(|quote| quote == b'"')).then_some(self.separator);
        if self.read_grid(cells, range.start, &census) {
            return range.end;
        }
        let marks = std::mem::take(&mut cells.marks);
        let end = self.read_rows(cells, &marks[..census.marks], range, findings);
        cells.marks = marks;
        end
    }
}
