//! Settles a delimited input's separator, header and columns from the head of its first file.

use std::collections::HashSet;

use itertools::Itertools;

use super::{
    Delimited,
    delimited::SampleRow,
    header::{self, TOP_ROWS, Verdict},
};
use crate::{
    data::{Error, MAX_COLUMNS, Result, Schema, words},
    format::{Byte, Format, Header, ReadOptions},
};

const SAMPLE_ROWS: usize = 200;

#[derive(Clone, Debug)]
pub struct Layout {
    /// `Csv`, `Tsv`, `Kv` or `Lines`.
    pub format: Format,
    pub reader: Delimited,
    /// The header's names, if there is one.
    pub names: Option<Vec<String>>,
    /// Where the data starts in the head.
    pub start: usize,
    pub warnings: Vec<String>,
}

impl Layout {
    /// `declared` is the format that the file's name or the user gives, and `used` the column
    /// names that the command uses.
    pub fn detect(head: &[u8], declared: Option<Format>, options: &ReadOptions, used: &[String]) -> Result<Self> {
        let used = Schema::folded_names(used);
        let (reader, rows) = match (declared, options.delimiter) {
            (Some(Format::Kv), _) => return Ok(Self::lines(Format::Kv, head, options, &used)),
            (Some(Format::Lines), _) | (_, Some(Byte(None))) => {
                return Ok(Self::lines(Format::Lines, head, options, &used));
            }
            (_, Some(Byte(Some(separator)))) => sampled(head, separator, options),
            (Some(Format::Tsv), _) if options.format.is_some() => sampled(head, b'\t', options),
            _ => match (best_separator(head, declared, options, &used), declared) {
                (Some(best), _) => best,
                (None, None) => return Ok(Self::lines(Format::Lines, head, options, &used)),
                (None, Some(format)) => sampled(head, if format == Format::Tsv { b'\t' } else { b',' }, options),
            },
        };
        if reader.quote == Some(reader.separator) {
            return Err(Error::usage("--delimiter and --quote are the same character"));
        }
        let mut warnings = Vec::new();
        let (mut first, has_header) = find_header(&rows, declared.is_some(), options, &used, &mut warnings);
        let is_guessed = declared.is_none() && options.delimiter.is_none();
        if !has_header && is_guessed {
            let same_width = rows.iter().map(|row| row.cells.len()).all_equal();
            match (reader.separator == b'\t', same_width) {
                (true, true) => {}
                (true, false) => return Ok(Self { warnings, ..Self::lines(Format::Kv, head, options, &used) }),
                (false, false) => return Ok(Self::lines(Format::Lines, head, options, &used)),
                (false, true) => warnings.push(format!(
                    "read as columns separated by \"{}\"; --format lines reads whole lines",
                    Byte(Some(reader.separator))
                )),
            }
            first = 0;
        }
        if first > 0 {
            let line = words::quoted(head[rows[0].bytes.clone()].trim_ascii());
            warnings.push(format!(
                "skipped {} above the table, starting with {line}; --skip 0 keeps them",
                words::counted(first as u64, "row")
            ));
        }
        let format = if reader.separator == b'\t' { Format::Tsv } else { Format::Csv };
        Self { format, reader, names: None, start: 0, warnings }.with_rows(&rows[first..], has_header)
    }

    fn lines(format: Format, head: &[u8], options: &ReadOptions, used: &HashSet<String>) -> Self {
        let reader = Delimited::lines(if format == Format::Kv { 2 } else { 1 });
        let rows = reader.sample(head, 1);
        let has_header =
            options.header.map_or_else(|| header::row_with_name(&rows, used).is_some(), |header| header == Header::Yes);
        let header = rows.first().filter(|_| has_header);
        let names = header.map(|row| row.cells.iter().cloned().pad_using(reader.width, |_| String::new()).collect());
        Self { format, reader, names, start: header.map_or(0, |row| row.bytes.end), warnings: Vec::new() }
    }

    /// Fixes the columns from the table's rows, which start with the header if there is one.
    fn with_rows(mut self, rows: &[SampleRow], has_header: bool) -> Result<Self> {
        let last_filled =
            |row: &SampleRow| row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(1, |last| last + 1);
        let good = || rows.iter().filter(|row| !row.is_bad);
        let width = match rows.first() {
            Some(header) if has_header && header.is_bad => {
                return Err(Error::fault("a quote in the header does not close at the end of its cell")
                    .remedy("close it, or give --quote none"));
            }
            // Unnamed columns at the end count only if they hold something.
            Some(header) if has_header => good().map(last_filled).max().unwrap_or(1).min(header.cells.len()),
            _ => good().map(|row| row.cells.len()).max().unwrap_or(1),
        };
        if width > MAX_COLUMNS {
            return Err(
                Error::fault("it has more columns than the limit of 16,384").remedy("check --delimiter and --format")
            );
        }
        if !self.reader.last_is_rest {
            self.reader.width = width;
        }
        let header = rows.first().filter(|_| has_header);
        self.names = header.map(|row| {
            row.cells.iter().cloned().pad_using(self.reader.width, |_| String::new()).take(self.reader.width).collect()
        });
        self.start = rows.first().map_or(0, |row| if has_header { row.bytes.end } else { row.bytes.start });
        Ok(self)
    }

    /// The layout of another file of the same input, whose columns may differ.
    pub fn for_sibling(&self, head: &[u8]) -> Result<Self> {
        let rows = self.reader.sample(head, TOP_ROWS);
        let sibling = Self { warnings: Vec::new(), ..self.clone() };
        let Some(names) = &self.names else {
            let mut sibling = sibling.with_rows(&rows, false)?;
            sibling.reader.width = sibling.reader.width.max(self.reader.width);
            return Ok(sibling);
        };
        let known = names.iter().filter(|name| !name.is_empty()).map(|name| Schema::fold(name)).collect();
        let header = header::row_with_name(&rows, &known).ok_or_else(|| {
            Error::fault(format!("its header has none of the first file's names, such as {}", words::quoted(&names[0])))
                .remedy("give it a header, leave it out with a glob, or give --header no")
        })?;
        let mut sibling = sibling.with_rows(&rows[header..], true)?;
        if header > 0 {
            sibling.warnings.push(format!("skipped {} above the header", words::counted(header as u64, "row")));
        }
        Ok(sibling)
    }
}

/// The rows under one separator, with a space after it if every one has that.
fn sampled(head: &[u8], separator: u8, options: &ReadOptions) -> (Delimited, Vec<SampleRow>) {
    let reader = Delimited { quote: options.quote.map_or(Some(b'"'), |quote| quote.0), ..Delimited::new(separator, 1) };
    let padded = Delimited { padded: true, ..reader };
    let has_pair = separator != b' ' && memchr::memmem::find(head, &[separator, b' ']).is_some();
    if has_pair {
        let rows = padded.sample(head, SAMPLE_ROWS);
        let table = &rows[header::titles(&rows)..];
        if table.iter().all(|row| row.is_padded)
            && table.iter().any(|row| row.cells.iter().skip(1).any(|cell| !cell.is_empty()))
        {
            return (padded, rows);
        }
    }
    (reader, reader.sample(head, SAMPLE_ROWS))
}

fn best_separator(
    head: &[u8],
    declared: Option<Format>,
    options: &ReadOptions,
    used: &HashSet<String>,
) -> Option<(Delimited, Vec<SampleRow>)> {
    let usual = declared.map(|format| if format == Format::Tsv { b'\t' } else { b',' });
    // In `1,5;2,5` the commas are decimal marks.
    let only_in_numbers = |separator: u8| {
        let between_digits =
            |at: usize| at > 0 && head[at - 1].is_ascii_digit() && head.get(at + 1).is_some_and(u8::is_ascii_digit);
        memchr::memchr_iter(separator, head).take(1000).all(between_digits)
    };
    let candidates =
        [b'|', b';', b',', b'\t'].into_iter().filter(|separator| memchr::memchr(*separator, head).is_some());
    let scored = candidates.filter_map(|separator| {
        let (reader, rows) = sampled(head, separator, options);
        let first_wide = rows.iter().take(TOP_ROWS).position(|row| row.cells.len() > 1)?;
        let wide = rows.iter().filter(|row| row.cells.len() > 1).count();
        let named = header::row_with_name(&rows, used).map(|row| rows[row].cells.len() > 1);
        let starts_table = first_wide == 0 && (Some(separator) == usual || separator == b'\t');
        let is_common = wide * 2 > rows.len() - first_wide && (wide > first_wide.min(2) || separator == b'\t');
        // A used name that stands alone is the header of one column, unless it is a title.
        let is_named_later = || header::row_with_name(&rows[first_wide..], used).is_some();
        if !named.map_or(starts_table || is_common, |is_wide| is_wide || is_named_later()) {
            return None;
        }
        let width = header::usual_width(&rows);
        let fitting = rows.iter().filter(|row| row.cells.len() == width && !row.is_bad).count() * 100 / rows.len();
        // A tab is hardly ever data, so it needs only to be common.
        let is_tab = separator == b'\t' && wide == rows.len() - first_wide && usual != Some(b',');
        let score = (
            named.is_some(),
            is_tab,
            fitting,
            !(separator == b',' && only_in_numbers(separator)),
            Some(separator) == usual,
            width,
        );
        Some((score, reader, rows))
    });
    scored.max_by_key(|(score, ..)| *score).map(|(_, reader, rows)| (reader, rows))
}

/// The table's first row, and whether it is a header.
fn find_header(
    rows: &[SampleRow],
    is_usual: bool,
    options: &ReadOptions,
    used: &HashSet<String>,
    warnings: &mut Vec<String>,
) -> (usize, bool) {
    let titles = if options.skip.is_some() { 0 } else { header::titles(rows) };
    let top = if options.skip.is_some() { &rows[..rows.len().min(1)] } else { rows };
    // A title may itself be a used name, as `Customer` over `customer,total`.
    let named = header::row_with_name(&top[titles.min(top.len())..], used)
        .map(|row| row + titles)
        .or_else(|| header::row_with_name(top, used));
    match (options.header, named) {
        (Some(Header::No), _) => (0, false),
        (_, Some(row)) => (row, true),
        (Some(Header::Yes), None) => (titles, true),
        (None, None) => match header::verdict(&rows[titles..]) {
            Verdict::Names => (titles, true),
            Verdict::Data => (titles, false),
            Verdict::Unclear => {
                if let Some(row) = rows.get(titles) {
                    let (taken, other) = if is_usual { ("the header", "no") } else { ("data", "yes") };
                    warnings.push(format!(
                        "took row 1, {}, for {taken}; if it is not, give --header {other}",
                        words::quoted(row.cells.join(", "))
                    ));
                }
                (titles, is_usual)
            }
        },
    }
}
