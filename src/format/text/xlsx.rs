//! Excel sheets. A sheet becomes tab-separated text, so titles and headers are found as in any file.

use std::{
    io::{BufReader, BufWriter, Seek, Write},
    sync::Arc,
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use polars::prelude::{DataType, TimeUnit};

use crate::{
    data::{Cancel, Dialect, Error, Kind, MAX_COLUMNS, Result, temporary_fault, temporary_file, words, write_float},
    format::snapshot::Snapshot,
};

/// The types that a cell can have, each with the last line on which a column had it.
#[derive(Clone, Copy, Debug, Default)]
struct LastSeen {
    text: u64,
    boolean: u64,
    integer: u64,
    float: u64,
    date: u64,
    datetime: u64,
}

pub struct Sheet {
    pub name: String,
    /// The workbook's other visible sheets.
    pub others: Vec<String>,
    pub text: Arc<Snapshot>,
    /// The first column that has a cell. A table need not start in column A.
    pub first_column: usize,
    columns: Vec<LastSeen>,
}

impl Sheet {
    /// Converts the first `most_rows` rows of the wanted sheet, or of the first one that has cells.
    pub fn read(file: &Arc<Snapshot>, wanted: Option<&str>, most_rows: u32, cancel: &Cancel) -> Result<Self> {
        let fault = |error: calamine::XlsxError| {
            Error::fault(format!("not a readable .xlsx workbook: {error}"))
                .at(&file.name)
                .remedy("save it again as .xlsx, or unpack it if it is a zip archive")
        };
        let mut book = Xlsx::new(BufReader::with_capacity(64 << 10, file.reader()?)).map_err(fault)?;
        let shown = book
            .sheets_metadata()
            .iter()
            .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
        let visible: Vec<String> = shown.map(|sheet| sheet.name.clone()).collect();
        let candidates = match wanted {
            None => visible.clone(),
            Some(wanted) => {
                let all = book.sheet_names();
                let by_number = || all.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
                let name = all.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()).or_else(by_number);
                let remedy = || words::nearest(wanted, all.iter().map(String::as_str));
                vec![name.cloned().ok_or_else(|| {
                    Error::usage(format!("{} has no sheet {}", file.name, words::quoted(wanted))).remedy(remedy())
                })?]
            }
        };
        let mut out = Converted {
            text: BufWriter::new(temporary_file()?),
            columns: Vec::new(),
            at: (0, 0),
            line: 1,
            first_column: usize::MAX,
        };
        let mut name = String::new();
        for candidate in candidates {
            let mut cells = book.worksheet_cells_reader(&candidate).map_err(fault)?;
            while let Some(cell) = cells.next_cell().map_err(fault)?.filter(|cell| cell.get_position().0 < most_rows) {
                cancel.check()?;
                out.cell(cell.get_position(), cell.get_value()).map_err(|error| error.at(&file.name))?;
            }
            name = candidate;
            if !out.columns.is_empty() {
                break;
            }
        }
        let mut text = out.text.into_inner().map_err(|error| temporary_fault(error.into_error()))?;
        let length = text.write_all(b"\n").and_then(|()| text.stream_position()).map_err(temporary_fault)?;
        let others = visible.into_iter().filter(|other| *other != name).collect();
        Ok(Self {
            name,
            others,
            text: file.converted(text, length),
            first_column: out.first_column,
            columns: out.columns,
        })
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// A column's type, from its cells on `line` and below.
    pub fn kind(&self, column: usize, line: u64) -> Kind {
        let seen = self.columns.get(column).copied().unwrap_or_default();
        let has = |last: u64| last >= line;
        match (
            has(seen.text),
            has(seen.boolean),
            has(seen.integer) || has(seen.float),
            has(seen.date) || has(seen.datetime),
        ) {
            (false, true, false, false) => Kind::Typed(DataType::Boolean),
            (false, false, true, false) => {
                Kind::Typed(if has(seen.float) { DataType::Float64 } else { DataType::Int64 })
            }
            (false, false, false, true) if has(seen.datetime) => {
                Kind::Typed(DataType::Datetime(TimeUnit::Milliseconds, None))
            }
            (false, false, false, true) => Kind::Typed(DataType::Date),
            _ => Kind::Text,
        }
    }
}

struct Converted {
    text: BufWriter<std::fs::File>,
    columns: Vec<LastSeen>,
    /// The row and column that the text has reached.
    at: (u32, u32),
    line: u64,
    first_column: usize,
}

impl Converted {
    fn cell(&mut self, (row, column): (u32, u32), value: &DataRef<'_>) -> Result<()> {
        let (text, last_seen): (String, fn(&mut LastSeen) -> &mut u64) = match value {
            DataRef::Empty | DataRef::SharedString("") => return Ok(()),
            DataRef::Int(number) => (number.to_string(), |seen| &mut seen.integer),
            DataRef::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => {
                (number.to_string(), |seen| &mut seen.integer)
            }
            DataRef::Float(number) => {
                let mut text = Vec::new();
                write_float(*number, &mut text);
                (String::from_utf8_lossy(&text).into_owned(), |seen| &mut seen.float)
            }
            DataRef::Bool(value) => (value.to_string(), |seen| &mut seen.boolean),
            DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
                let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
                let sign = if time.as_f64() < 0.0 { "-" } else { "" };
                (format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60), |seen| {
                    &mut seen.text
                })
            }
            DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, 0) => (format!("{year:04}-{month:02}-{day:02}"), |seen| &mut seen.date),
                (year, month, day, hour, minute, second, milli) => {
                    let fraction =
                        if milli == 0 { String::new() } else { format!(".{milli:03}").trim_end_matches('0').into() };
                    (format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}"), |seen| {
                        &mut seen.datetime
                    })
                }
            },
            DataRef::Error(error) => (error.to_string(), |seen| &mut seen.text),
            DataRef::SharedString(text) => (text.to_string(), |seen| &mut seen.text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                (text.clone(), |seen| &mut seen.text)
            }
        };
        let is_next = (row, column) > self.at || self.columns.is_empty();
        if !is_next || column as usize >= MAX_COLUMNS || row >= 1 << 20 {
            return Err(Error::fault(format!("a cell in row {} is out of place", u64::from(row) + 1))
                .remedy("save the workbook again"));
        }
        let mut bytes = vec![b'\n'; (row - self.at.0) as usize];
        bytes.extend(std::iter::repeat_n(b'\t', (column - if row == self.at.0 { self.at.1 } else { 0 }) as usize));
        Dialect::Tsv.write_cell(text.as_bytes().into(), &mut bytes);
        bytes.pop();
        self.line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        self.columns.resize(self.columns.len().max(column as usize + 1), LastSeen::default());
        *last_seen(&mut self.columns[column as usize]) = self.line;
        (self.at, self.first_column) = ((row, column), self.first_column.min(column as usize));
        self.text.write_all(&bytes).map_err(temporary_fault)
    }
}
