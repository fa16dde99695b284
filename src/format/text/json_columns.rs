//! The pass that finds a JSON input's columns and their types, since a field can first appear anywhere.

use std::{ops::Range, sync::Arc};

use indexmap::IndexMap;
use parking_lot::Mutex;
use polars::prelude::DataType;
use rayon::prelude::*;

use super::{
    Findings, JsonLayout, Parser, Reading, TextFile,
    json::{Fields, Flaw},
    json_template::Value,
};
use crate::data::{Cancel, Cells, Error, Kind, MAX_COLUMNS, Result, Tally};

/// The sorts of value that a field has had, one bit each.
type Sorts = u8;
const BOOL: Sorts = 1;
const INTEGER: Sorts = 2;
/// An integer that a 64-bit float would round.
const LONG_INTEGER: Sorts = 4;
const FLOAT: Sorts = 8;
const STRING: Sorts = 16;
/// An array, or a number with too many digits for any fixed type.
const OTHER: Sorts = 32;

const TOO_MANY: &str = "it has more fields than the limit of 16,384 columns";

fn kind_of(sorts: Sorts) -> Kind {
    let only = |allowed: Sorts| sorts & !allowed == 0;
    match sorts {
        0 => Kind::Text,
        BOOL => Kind::Typed(DataType::Boolean),
        _ if only(INTEGER | LONG_INTEGER) => Kind::INTEGER,
        _ if only(INTEGER | FLOAT) => Kind::Typed(DataType::Float64),
        _ if only(!STRING) => Kind::Json,
        _ => Kind::Text,
    }
}

fn sort_of_number(text: &[u8]) -> Sorts {
    let is_integer = text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
    let spelt = || str::from_utf8(text).unwrap_or_default();
    match (is_integer, text.len()) {
        (true, ..=15) => INTEGER,
        (true, _) if spelt().parse::<i64>().is_ok() => LONG_INTEGER,
        (false, ..=15) if !text.iter().any(|byte| matches!(byte, b'e' | b'E')) => FLOAT,
        (false, _) => {
            let mantissa = spelt().split(['e', 'E']).next().unwrap_or_default();
            let digits = mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
            if digits <= 17 && spelt().parse().is_ok_and(f64::is_finite) { FLOAT } else { OTHER }
        }
        _ => OTHER,
    }
}

#[derive(Default)]
struct Seen {
    fields: IndexMap<Vec<u8>, Sorts, foldhash::fast::RandomState>,
    /// How many fields were known before this record, in case it turns out bad.
    settled: usize,
    /// What this record would add to the fields' sorts.
    pending: Vec<(usize, Sorts)>,
    expected: usize,
}

impl Fields for Seen {
    #[inline]
    fn number(&mut self, path: &[u8]) -> Result<Option<usize>, Flaw> {
        let is_expected = self.fields.get_index(self.expected).is_some_and(|(expected, _)| expected == path);
        let index = match is_expected.then_some(self.expected).or_else(|| self.fields.get_index_of(path)) {
            Some(index) => index,
            None if self.fields.len() - self.settled >= MAX_COLUMNS => return Err(Flaw(TOO_MANY.into())),
            None => self.fields.insert_full(path.to_vec(), 0).0,
        };
        self.expected = index + 1;
        Ok(Some(index))
    }

    #[inline(always)]
    fn field(&mut self, record: &[u8], index: usize, value: Value<'_>) -> Result<(), Flaw> {
        let sort = match value {
            Value::Null => 0,
            Value::Bool(_) => BOOL,
            Value::Number(span) => sort_of_number(&record[span]),
            Value::String(_) | Value::Unescaped(_) => STRING,
            Value::Array(_) => OTHER,
        };
        if self.fields[index] & sort != sort {
            self.pending.push((index, sort));
        }
        Ok(())
    }

    fn end_record(&mut self, _start: usize, keep: bool) -> bool {
        for (index, sort) in self.pending.drain(..).filter(|_| keep) {
            self.fields[index] |= sort;
        }
        if !keep {
            self.fields.truncate(self.settled);
        }
        (self.settled, self.expected) = (self.fields.len(), 0);
        self.settled <= MAX_COLUMNS
    }
}

/// A parser whose rows are the fields that it met: the path, then one byte of sorts.
struct Survey(JsonLayout);

impl Parser for Survey {
    fn whole_records(&self, text: &[u8], line_end: u8) -> usize {
        self.0.whole_records(text, line_end)
    }

    fn parse(&self, cells: &mut Cells, range: Range<usize>, findings: &mut Findings) -> usize {
        let mut seen = Seen::default();
        let end = self.0.read(&cells.bytes, range.clone(), &mut seen, findings);
        cells.reset(2);
        for (path, sorts) in seen.fields {
            for text in [&path[..], &[sorts]] {
                let span = cells.append(text);
                cells.push(span);
            }
            cells.anchors.push(range.start as u32);
        }
        end
    }
}

/// The fields in the first `most_splits` splits of the files, in order of first appearance.
pub fn survey_json(
    files: &[(TextFile, JsonLayout)],
    skip_bad: bool,
    most_splits: usize,
    cancel: &Cancel,
) -> Result<Vec<(Vec<u8>, Kind)>> {
    let surveys: Vec<_> =
        files.iter().map(|(file, layout)| TextFile { parser: Arc::new(Survey(*layout)), ..file.clone() }).collect();
    let splits =
        surveys.iter().flat_map(|file| file.splits(256 << 10, Reading::Rows { input: "", slots: None, skip_bad }));
    let found = Mutex::new(IndexMap::<Vec<u8>, ((usize, usize), Sorts)>::new());
    let failure = Mutex::new(None::<(usize, Error)>);
    let tasks = splits.take(most_splits).enumerate().take_while(|_| failure.lock().is_none());
    tasks.par_bridge().for_each_init(Cells::default, |cells, (task, split)| {
        let mut order = 0;
        let read = cancel.check().and(split).and_then(|split| {
            split(cells, &mut Tally::default(), &mut |batch, _| {
                let (paths, sorts, mut found) = (batch.column(0)?, batch.column(1)?, found.lock());
                for &row in batch.rows() {
                    order += 1;
                    let (first, all) = found.entry(paths.cell(row).to_vec()).or_insert(((task, order), 0));
                    (*first, *all) = ((*first).min((task, order)), *all | sorts.cell(row)[0]);
                    if found.len() > MAX_COLUMNS {
                        return Err(Error::fault(TOO_MANY)
                            .at(batch.place(row))
                            .remedy("move data out of the field names"));
                    }
                }
                Ok(())
            })
        });
        if let Err(error) = read {
            let mut failure = failure.lock();
            *failure = failure.take().into_iter().chain([(task, error)]).min_by_key(|(task, _)| *task);
        }
    });
    if let Some((_, error)) = failure.into_inner() {
        return Err(error);
    }
    let mut found = found.into_inner();
    found.sort_by(|_, a, _, b| a.0.cmp(&b.0));
    // A field that is an object in some records and null in the others is no column of its own.
    let parents = |path: &[u8]| memchr::memchr_iter(b'.', path).map(|dot| path[..dot].to_vec()).collect::<Vec<_>>();
    let objects: std::collections::HashSet<_> = found.keys().flat_map(|path| parents(path)).collect();
    let columns = found.into_iter().filter(|(path, (_, sorts))| *sorts != 0 || !objects.contains(path));
    Ok(columns.map(|(path, (_, sorts))| (path, kind_of(sorts))).collect())
}
