//! Cuts a text file into splits whose rows are exactly a sequential reader's.
//!
//! A split is a fixed range of bytes. It hands its unfinished last record to the next split, which
//! puts that in front of its own bytes. Finding where the last record starts can mean following
//! every quote, so a split first does that from a guessed start, in parallel. The guess counts
//! only if the handed-over record turns out to end there.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use crossbeam_channel::{Receiver, Sender};

use super::{Findings, MAX_RECORD, Parser, record_too_long};
use crate::{
    data::{Batch, Cells, Counter, Error, Origin, Remark, Result, Split, Splits, Tally, Visit},
    format::{snapshot::Reader, stream::Stream},
};

/// Room before a split's bytes for the record that it is handed.
const HEADROOM: usize = 4 << 10;

#[derive(Clone)]
pub struct TextFile {
    pub stream: Stream,
    pub parser: Arc<dyn Parser>,
    /// LF, or CR in a file that has only those.
    pub line_end: u8,
    /// Where the first row starts in the text, and on which line.
    pub start: (u64, u64),
    /// Where to stop, in a file that can be read at any offset.
    pub end: Option<u64>,
    /// The line that starts at `end`, once a pass has found that a whole record ends there. Else 0.
    pub line_at_end: Arc<AtomicU64>,
}

/// Where one of an input's columns comes from in one of its files.
#[derive(Clone, Debug, PartialEq)]
pub enum Slot {
    Cell(usize),
    Constant(String),
}

/// What to do with a file's rows once they are parsed.
#[derive(Clone, Copy)]
pub enum Reading<'a> {
    Rows {
        input: &'a str,
        slots: Option<&'a [Slot]>,
        skip_bad: bool,
    },
    /// Gives the bad rows instead, as place, cause and text.
    BadRows,
}

/// An unfinished record, on its way to the next split.
struct Carry {
    bytes: Vec<u8>,
    /// The lines on which it starts and ends.
    lines: Range<u64>,
    /// Looking at a huge record again only when it has doubled keeps the work linear.
    look_again_at: usize,
}

enum Chunk {
    At(Reader, Range<u64>),
    /// Text after headroom, and how many of the file's bytes it took.
    Decoded(Vec<u8>, u64),
}

impl TextFile {
    pub fn splits<'a>(&'a self, size: usize, reading: Reading<'a>) -> Splits<'a> {
        let mut chunks = match self.chunks(size) {
            Ok(chunks) => Some(chunks),
            Err(error) => return Box::new([Err(error)].into_iter()),
        };
        let (first, mut previous) = crossbeam_channel::bounded(1);
        _ = first.send(Carry { bytes: Vec::new(), lines: self.start.1..self.start.1, look_again_at: 0 });
        Box::new(std::iter::from_fn(move || {
            let chunk = chunks.as_mut()?();
            if !matches!(chunk, Ok((_, false))) {
                chunks = None;
            }
            Some(chunk.map(|(chunk, is_last)| {
                let (next, receiver) = crossbeam_channel::bounded(1);
                let previous = std::mem::replace(&mut previous, receiver);
                let split = TextSplit { file: self, reading, previous, next: (!is_last).then_some(next) };
                Box::new(move |cells: &mut Cells, tally: &mut Tally, visit: &mut Visit<'_>| {
                    split.read(chunk, cells, tally, visit)
                }) as Split
            }))
        }))
    }

    /// Something that gives each chunk in turn, and whether it is the last.
    #[allow(clippy::type_complexity)]
    fn chunks(&self, size: usize) -> Result<Box<dyn FnMut() -> Result<(Chunk, bool)> + Send + '_>> {
        if let Some(end) = self.end {
            let (reader, mut offset, size) = (self.stream.file.reader()?, self.start.0.min(end), size as u64);
            return Ok(Box::new(move || {
                // Chunks end at multiples of the size, so that every pass and run hashes the same ranges.
                let range = offset..end.min((offset / size + 1) * size);
                offset = range.end;
                Ok((Chunk::At(reader.clone(), range), offset == end))
            }));
        }
        let consumed = Arc::new(AtomicU64::new(0));
        let mut text = self.stream.open(consumed.clone())?;
        io::copy(&mut text.by_ref().take(self.start.0), &mut io::sink()).map_err(|error| self.stream.fault(error))?;
        Ok(Box::new(move || {
            let mut bytes = Vec::with_capacity(HEADROOM + size + 1);
            bytes.resize(HEADROOM, 0);
            let is_last = self.stream.fill(&mut text, size, &mut bytes)?;
            Ok((Chunk::Decoded(bytes, consumed.swap(0, Ordering::Relaxed)), is_last))
        }))
    }
}

struct TextSplit<'a> {
    file: &'a TextFile,
    reading: Reading<'a>,
    previous: Receiver<Carry>,
    /// The last split has none.
    next: Option<Sender<Carry>>,
}

impl TextSplit<'_> {
    fn read(self, chunk: Chunk, cells: &mut Cells, tally: &mut Tally, visit: &mut Visit<'_>) -> Result<()> {
        match chunk {
            Chunk::At(reader, range) => {
                cells.bytes.resize(HEADROOM + (range.end - range.start) as usize, 0);
                tally.add(Counter::BytesRead, reader.read_at(range.start, &mut cells.bytes[HEADROOM..])?);
            }
            Chunk::Decoded(bytes, consumed) => {
                cells.bytes = bytes;
                tally.add(Counter::BytesRead, consumed as usize);
            }
        }
        let Some((mut range, line)) = self.exchange(&mut cells.bytes)? else { return Ok(()) };
        let origin = Origin::Lines {
            file: &self.file.stream.file.name,
            line,
            offset: range.start,
            line_end: self.file.line_end,
        };
        let ending = self.next.is_none().then(|| self.file.parser.check_ending(&cells.bytes[range.clone()])).flatten();
        while !range.is_empty() {
            let mut findings = Findings::default();
            cells.bytes.truncate(range.end);
            range.start = self.file.parser.parse(cells, range.clone(), &mut findings);
            match self.reading {
                Reading::Rows { input, slots, skip_bad } => {
                    account(&findings, cells, origin, input, skip_bad, tally)?;
                    slots.inspect(|slots| rearrange(cells, slots));
                }
                Reading::BadRows => list_bad_rows(&findings, cells, origin),
            }
            visit(&mut Batch::text(cells, origin), tally)?;
        }
        ending.map_or(Ok(()), |cause| {
            Err(Error::fault(cause).at(&self.file.stream.file.name).remedy("get a whole copy of the file"))
        })
    }

    /// Takes the record before this split and passes on the one after. Returns the whole records
    /// that are left in `bytes`, and the line on which they start.
    fn exchange(&self, bytes: &mut Vec<u8>) -> Result<Option<(Range<usize>, u64)>> {
        let TextFile { parser, line_end, .. } = self.file;
        let whole = |text: &[u8]| parser.whole_records(text, *line_end);
        let lines_in = |text: &[u8]| memchr::memchr_iter(*line_end, text).count() as u64;
        let chunk = &bytes[HEADROOM..];
        let chunk_lines = lines_in(chunk);
        let guess = parser.guess_start(chunk, *line_end).map(|start| (start, start + whole(&chunk[start..])));

        // The split before has failed if it hangs up.
        let Carry { bytes: mut carried, lines, look_again_at } =
            self.previous.recv().map_err(|_| Error::cancelled())?;
        let (carried_length, end_line) = (carried.len(), lines.end + chunk_lines);
        let start = HEADROOM.saturating_sub(carried_length);
        if carried_length <= HEADROOM {
            bytes[start..HEADROOM].copy_from_slice(&carried);
        } else {
            carried.extend_from_slice(chunk);
            std::mem::swap(bytes, &mut carried);
        }
        let text = &bytes[start..];
        if text.len() > MAX_RECORD + 2 && whole(&text[..MAX_RECORD + 2]) == 0 {
            return Err(record_too_long(&self.file.stream.file.name, lines.start));
        }
        let waits = text.len() < look_again_at.min(MAX_RECORD) && self.next.is_some();
        let cut = match guess {
            _ if waits => 0,
            Some((first, cut)) if whole(&text[..carried_length + first]) == carried_length + first => {
                carried_length + cut
            }
            _ => whole(text),
        };
        let Some(next) = &self.next else {
            if cut == text.len() {
                self.file.line_at_end.store(end_line, Ordering::Relaxed);
            } else if !matches!(text.last(), Some(b'\n' | b'\r')) {
                bytes.push(b'\n');
            }
            return Ok(Some((start..bytes.len(), lines.start)));
        };
        if cut == 0 {
            let look_again_at = if waits { look_again_at } else { text.len() * 2 };
            let bytes = if start == 0 { std::mem::take(bytes) } else { text.to_vec() };
            _ = next.send(Carry { bytes, lines: lines.start..end_line, look_again_at });
            return Ok(None);
        }
        _ = next.send(Carry {
            bytes: text[cut..].to_vec(),
            lines: end_line - lines_in(&text[cut..])..end_line,
            look_again_at: 0,
        });
        Ok(Some((start..start + cut, lines.start)))
    }
}

/// Turns a parser's findings into an error, or into counts and remarks.
fn account(
    findings: &Findings,
    cells: &Cells,
    origin: Origin<'_>,
    input: &str,
    skip_bad: bool,
    tally: &mut Tally,
) -> Result<()> {
    let place = |byte| origin.place_of_byte(&cells.bytes, byte);
    if let Some(bad) = findings.bad_rows.iter().find(|bad| bad.is_fatal || !skip_bad) {
        let or_skip = if bad.is_fatal { "" } else { ", or set such rows aside with --bad-rows skip" };
        return Err(Error::fault(&bad.cause).at(place(bad.text.start)).remedy(format!("{}{or_skip}", bad.remedy)));
    }
    tally.add(Counter::BadRecords, findings.bad_rows.len());
    tally.add(Counter::SkippedRecords, findings.bare_separators + findings.lines_without_match.count);
    tally.remark(Remark::BadRow, input, findings.bad_rows.len(), || {
        format!("{}: {}", place(findings.bad_rows[0].text.start), findings.bad_rows[0].cause)
    });
    for (remark, seen) in [
        (Remark::ShortRow, findings.short_rows),
        (Remark::CellSpansLines, findings.cells_across_lines),
        (Remark::LineWithoutMatch, findings.lines_without_match),
    ] {
        tally.remark(remark, input, seen.count, || place(seen.first));
    }
    if let Some(last) = cells.rows().checked_sub(1) {
        let word =
            cells.bytes[cells.span(last, 0)].trim_ascii_start().split(|byte| !byte.is_ascii_alphanumeric()).next();
        let is_total =
            word.is_some_and(|word| word.eq_ignore_ascii_case(b"total") || word.eq_ignore_ascii_case(b"totals"));
        tally.remark(Remark::EndsWithTotal, input, is_total.into(), || place(cells.anchor(last)));
    }
    Ok(())
}

/// Puts a file's cells under its input's columns.
fn rearrange(cells: &mut Cells, slots: &[Slot]) {
    let constants: Vec<_> = slots
        .iter()
        .map(|slot| if let Slot::Constant(text) = slot { cells.append(text.as_bytes()) } else { 0..0 })
        .collect();
    let mut arranged = Cells::default();
    arranged.reset(slots.len());
    for row in 0..cells.rows() {
        arranged.anchors.push(cells.anchor(row) as u32);
        for (slot, constant) in slots.iter().zip(&constants) {
            arranged.push(if let Slot::Cell(column) = slot { cells.span(row, *column) } else { constant.clone() });
        }
    }
    *cells = Cells { bytes: std::mem::take(&mut cells.bytes), marks: std::mem::take(&mut cells.marks), ..arranged };
}

fn list_bad_rows(findings: &Findings, cells: &mut Cells, mut origin: Origin<'_>) {
    cells.reset(3);
    for bad in &findings.bad_rows {
        origin = origin.advanced(&cells.bytes, bad.text.start);
        for text in [&origin.place_of_byte(&cells.bytes, bad.text.start), &bad.cause] {
            let span = cells.append(text.as_bytes());
            cells.push(span);
        }
        cells.push(bad.text.clone());
        cells.anchors.push(bad.text.start as u32);
    }
}
