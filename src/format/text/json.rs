//! JSON Lines and JSON arrays. Nested fields become columns such as `a.b`; arrays stay JSON.

use std::ops::Range;

use foldhash::HashMap;
use jiter::{Jiter, JiterError, Peek};

use super::{
    Findings, Parser,
    json_template::{Template, Value},
    parser::next_line,
};
use crate::data::{Cells, DecimalMark, Number, words};

const MAX_DEPTH: usize = 128;
const REMEDY: &str = "mend the JSON";

/// How a file's records follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonLayout {
    Lines,
    /// Objects that may span lines, one after another.
    Sequence,
    /// The items of an array. Reading starts after its `[`.
    Array,
}

/// Why a record can't be read.
pub struct Flaw(pub String);

impl From<JiterError> for Flaw {
    fn from(error: JiterError) -> Self {
        Self(format!("not valid JSON: {}", error.error_type))
    }
}

/// Takes the fields of one record after another.
pub trait Fields {
    /// The number by which `field` knows a path, if it is wanted.
    fn number(&mut self, path: &[u8]) -> Result<Option<usize>, Flaw>;

    fn field(&mut self, record: &[u8], number: usize, value: Value<'_>) -> Result<(), Flaw>;
    /// Ends the record that starts at `start`, keeping it or not. Returns whether there is room for more.
    fn end_record(&mut self, start: usize, keep: bool) -> bool;
}

fn walk(
    json: &mut Jiter<'_>,
    record: &[u8],
    peek: Peek,
    path: &mut Vec<u8>,
    depth: usize,
    visit: &mut impl FnMut(&[u8], Value<'_>, Range<usize>) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    let start = json.current_index();
    let value = match peek {
        Peek::Object => {
            check_depth(depth)?;
            let parent = path.len();
            let mut key = json.next_object()?;
            while let Some(name) = key {
                path.extend((depth > 0).then_some(b'.'));
                path.extend_from_slice(name.as_bytes());
                let peek = json.peek()?;
                walk(json, record, peek, path, depth + 1, visit)?;
                path.truncate(parent);
                key = json.next_key()?;
            }
            return Ok(());
        }
        Peek::String => {
            // These are the string's bytes as they are spelt, escapes and all.
            let spelt = json.known_bytes()?;
            let end = start + spelt.len() + 2;
            if spelt.contains(&b'\\') {
                let mut string = Jiter::new(&record[start..end]);
                return visit(path_at(depth, path), Value::Unescaped(string.next_str()?.as_bytes()), start..end);
            }
            Value::String(start + 1..end - 1)
        }
        Peek::Null => json.known_null().map(|()| Value::Null)?,
        Peek::True | Peek::False => {
            json.known_bool(peek).map(|value| Value::Bool(start..start + if value { 4 } else { 5 }))?
        }
        Peek::Array => skip(json, peek, depth).map(|()| Value::Array(start..json.current_index()))?,
        _ => Value::Number(start..start + json.known_number_bytes(peek)?.len()),
    };
    visit(path_at(depth, path), value, start..json.current_index())
}

/// An array's item that is no object has one field.
fn path_at(depth: usize, path: &[u8]) -> &[u8] {
    if depth == 0 { b"value" } else { path }
}

fn check_depth(depth: usize) -> Result<(), Flaw> {
    if depth < MAX_DEPTH {
        Ok(())
    } else {
        Err(Flaw(format!("JSON is nested deeper than the limit of {MAX_DEPTH} levels")))
    }
}

fn skip(json: &mut Jiter<'_>, peek: Peek, depth: usize) -> Result<(), Flaw> {
    if peek == Peek::Array {
        check_depth(depth)?;
        let mut item = json.known_array()?;
        while let Some(peek) = item {
            skip(json, peek, depth + 1)?;
            item = json.array_step()?;
        }
    } else if peek == Peek::Object {
        check_depth(depth)?;
        let mut has_field = json.next_object_bytes()?.is_some();
        while has_field {
            let peek = json.peek()?;
            skip(json, peek, depth + 1)?;
            has_field = json.next_key_bytes()?.is_some();
        }
    } else {
        json.known_skip(peek)?;
    }
    Ok(())
}

impl JsonLayout {
    /// Where the next record of an array or a sequence starts, past commas and the closing bracket.
    fn next_record(self, text: &[u8], from: usize) -> Option<usize> {
        let is_between = |byte: u8| byte.is_ascii_whitespace() || byte == b',' || (byte == b']' && self == Self::Array);
        text[from..].iter().position(|byte| !is_between(*byte)).map(|at| from + at)
    }

    pub fn whole_records(self, text: &[u8], line_end: u8) -> usize {
        if self == Self::Lines {
            return memchr::memrchr(line_end, text).map_or(0, |at| at + 1);
        }
        let mut whole = 0;
        while let Some(start) = self.next_record(text, whole) {
            let mut json = Jiter::new(&text[start..]).with_allow_inf_nan();
            match json.next_skip() {
                // A number at the very end may have more digits.
                Ok(()) if start + json.current_index() < text.len() => whole = start + json.current_index(),
                // An error well before the end is real. Let the parser report it.
                Err(error) if start + error.index + 16 < text.len() => return text.len(),
                _ => break,
            }
        }
        whole
    }

    pub fn check_ending(self, tail: &[u8]) -> Option<&'static str> {
        (self == Self::Array && !tail.trim_ascii_end().ends_with(b"]")).then_some("the JSON array never closes")
    }

    /// Walks the records in `range` until `fields` is full, and returns where it stopped.
    pub fn read(
        self,
        bytes: &[u8],
        mut range: Range<usize>,
        fields: &mut impl Fields,
        findings: &mut Findings,
    ) -> usize {
        let (mut path, mut values, mut template, mut numbers) =
            (Vec::new(), Vec::new(), Template::default(), Vec::new());
        // Lines that needed the parser, less those that did not. Past a few, learning each one no longer pays.
        let mut misses = 0u32;
        loop {
            let line = &bytes[range.clone()];
            if let Some(length) = template.read(line, &mut values) {
                let mut wanted = numbers
                    .iter()
                    .zip(values.drain(..))
                    .filter_map(|(number, value)| Option::zip(*number, Some(value)));
                let read = wanted.try_for_each(|(number, value)| fields.field(line, number, value));
                let has_room = fields.end_record(range.start, read.is_ok());
                read.unwrap_or_else(|Flaw(cause)| {
                    findings.bad_row(range.start..range.start + line[..length].trim_ascii_end().len(), cause, REMEDY)
                });
                (range.start, misses) = (range.start + length, misses.saturating_sub(1));
                if has_room { continue } else { return range.start }
            }
            misses += 1;
            let learns = self == Self::Lines && (misses < 8 || misses.is_multiple_of(64));
            if learns {
                template.forget();
                numbers.clear();
            }
            let next = match self {
                Self::Lines => next_line(bytes, &mut range),
                _ => self.next_record(&bytes[..range.end], range.start).map(|start| start..range.end),
            };
            let Some(span) = next else { return range.end };
            let record = &bytes[span.clone()];
            let mut json = Jiter::new(record).with_allow_inf_nan();
            path.clear();
            let mut visit = |path: &[u8], value: Value<'_>, place: Range<usize>| {
                let number = fields.number(path)?;
                if learns {
                    template.learn(record, place);
                    numbers.push(number);
                }
                number.map_or(Ok(()), |number| fields.field(record, number, value))
            };
            let read = json.peek().map_err(Flaw::from).and_then(|peek| match peek {
                _ if peek == Peek::Object || self == Self::Array => {
                    walk(&mut json, record, peek, &mut path, 0, &mut visit)
                }
                _ => Err(Flaw("a record must be a JSON object".into())),
            });
            let read = if self == Self::Lines { read.and_then(|()| Ok(json.finish()?)) } else { read };
            if learns && read.is_ok() {
                template.complete(record);
            }
            let has_room = fields.end_record(span.start, read.is_ok());
            match read {
                Ok(()) if self == Self::Lines => {}
                Ok(()) => range.start = span.start + json.current_index(),
                Err(Flaw(cause)) if self == Self::Lines => findings.bad_row(span, cause, REMEDY),
                Err(Flaw(cause)) => {
                    findings.fatal(span.start + json.current_index().min(record.len()), cause, REMEDY);
                    return range.end;
                }
            }
            if !has_room {
                return range.start;
            }
        }
    }
}

/// Reads records into columns that a survey has found.
pub struct Json {
    layout: JsonLayout,
    paths: Vec<Vec<u8>>,
    columns: HashMap<Vec<u8>, usize>,
}

impl Json {
    pub fn new(layout: JsonLayout, paths: Vec<Vec<u8>>) -> Self {
        Self { layout, columns: paths.iter().cloned().zip(0..).collect(), paths }
    }
}

struct Row<'a> {
    parser: &'a Json,
    cells: &'a mut Cells,
    /// This record's spans: in the record, or in `rewritten` if the flag is set.
    spans: Vec<(Range<usize>, bool)>,
    /// Text that is not in the file as it stands. It will follow the file's bytes, at `rewritten_at`.
    rewritten: Vec<u8>,
    rewritten_at: usize,
    /// Fields mostly come in the same order, which saves looking them up.
    expected: usize,
}

impl Fields for Row<'_> {
    #[inline]
    fn number(&mut self, path: &[u8]) -> Result<Option<usize>, Flaw> {
        let is_expected = self.parser.paths.get(self.expected).is_some_and(|expected| expected == path);
        let column = is_expected.then_some(self.expected).or_else(|| self.parser.columns.get(path).copied());
        Ok(column.inspect(|column| self.expected = column + 1))
    }

    #[inline(always)]
    fn field(&mut self, record: &[u8], column: usize, value: Value<'_>) -> Result<(), Flaw> {
        let mut rewrite = |text: &[u8]| {
            self.rewritten.extend_from_slice(text);
            (self.rewritten.len() - text.len()..self.rewritten.len(), true)
        };
        let span = match value {
            Value::Null => return Ok(()),
            Value::Unescaped(text) => rewrite(text),
            // A number's plain text has no exponent and no trailing zeros.
            Value::Number(span) if record[span.clone()].iter().any(|byte| matches!(byte, b'e' | b'E')) => {
                Number::parse(&record[span.clone()], DecimalMark::Point)
                    .map_or((span, false), |number| rewrite(number.reduced().to_string().as_bytes()))
            }
            Value::Number(span) if record[span.end - 1] == b'0' && record[span.clone()].contains(&b'.') => {
                let last = record[span.clone()].iter().rposition(|byte| *byte != b'0').unwrap_or(0);
                (span.start..span.start + last + usize::from(record[span.start + last] != b'.'), false)
            }
            Value::Bool(span) | Value::Number(span) | Value::String(span) | Value::Array(span) => (span, false),
        };
        if !std::mem::replace(&mut self.spans[column], span).0.is_empty() {
            return Err(Flaw(format!("the field {} has two values", words::quoted(&self.parser.paths[column]))));
        }
        Ok(())
    }

    fn end_record(&mut self, start: usize, keep: bool) -> bool {
        for (span, is_rewritten) in self.spans.iter_mut().map(std::mem::take).filter(|_| keep) {
            let base = if is_rewritten { self.rewritten_at } else { start };
            self.cells.push(base + span.start..base + span.end);
        }
        self.cells.anchors.extend(keep.then_some(start as u32));
        self.expected = 0;
        !self.cells.is_full()
    }
}

impl Parser for Json {
    fn whole_records(&self, text: &[u8], line_end: u8) -> usize {
        self.layout.whole_records(text, line_end)
    }

    fn check_ending(&self, tail: &[u8]) -> Option<&'static str> {
        self.layout.check_ending(tail)
    }

    fn parse(&self, cells: &mut Cells, range: Range<usize>, findings: &mut Findings) -> usize {
        cells.reset(self.paths.len());
        let mut bytes = std::mem::take(&mut cells.bytes);
        let spans = vec![Default::default(); self.paths.len()];
        let mut row = Row { parser: self, cells, spans, rewritten: Vec::new(), rewritten_at: bytes.len(), expected: 0 };
        let end = self.layout.read(&bytes, range.clone(), &mut row, findings);
        bytes.append(&mut row.rewritten);
        cells.ascii = bytes[range.start..].is_ascii();
        cells.bytes = bytes;
        end
    }
}
