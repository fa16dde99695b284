//! An opened input: its files, paired by column name into one table.

use std::{
    collections::HashSet,
    sync::{Arc, Weak, atomic::Ordering},
};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    BadRows, Byte, Format, Listing, ReadOptions,
    columnar::ColumnarFile,
    stream::Stream,
    text::{Delimited, JsonLayout, Reading, Slot, TextFile},
};
use crate::data::{
    Cancel, Change, Column, DecimalMark, Dialect, Error, Kind, MAX_COLUMNS, Marks, Result, Schema, Size, Source,
    Splits, words,
};

/// Text compresses about this well.
const COMPRESSION_RATIO: u64 = 5;

pub enum Content {
    Text(TextFile),
    Columnar(ColumnarFile),
}

/// One file, as detection leaves it.
pub struct OpenFile {
    pub content: Content,
    /// A column with no name has an empty one.
    pub columns: Vec<(String, Kind)>,
    /// The columns before this one are empty, and no part of the table.
    pub first_column: usize,
    pub is_named: bool,
    pub is_line_based: bool,
    pub reader: Option<Delimited>,
    pub json: Option<JsonLayout>,
    pub warnings: Vec<String>,
}

impl OpenFile {
    pub fn new(columns: Vec<(String, Kind)>, content: Content) -> Self {
        Self {
            content,
            columns,
            first_column: 0,
            is_named: true,
            is_line_based: true,
            reader: None,
            json: None,
            warnings: Vec::new(),
        }
    }

    pub fn text(&self) -> Option<&TextFile> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    fn path(&self) -> &std::path::Path {
        match &self.content {
            Content::Text(text) => &text.stream.file.path,
            Content::Columnar(columnar) => &columnar.file.path,
        }
    }
}

/// What detection found for the input as a whole.
#[derive(Default)]
pub struct Described {
    /// Every file, the empty ones too.
    pub streams: Vec<Stream>,
    /// None for a pattern, and for an input with nothing in it.
    pub format: Option<Format>,
    pub separator: Option<u8>,
    /// Whether an unfinished last line was left for a later run.
    pub holds_back: bool,
}

/// How to read an input, for another reader than tenon's.
pub struct Outline {
    pub format: Format,
    pub reader: Option<Delimited>,
    pub is_named: bool,
    /// That of the first line.
    pub line_end: &'static str,
    /// The columns after these come from folders' names.
    pub width: usize,
}

struct Part {
    file: OpenFile,
    /// Where each of the input's columns is in this file.
    slots: Vec<Slot>,
    is_in_order: bool,
}

/// A file, folder, glob or pipe, and how to read it.
pub struct Input {
    name: String,
    schema: Schema,
    parts: Vec<Part>,
    about: Described,
    options: ReadOptions,
}

impl Input {
    pub(super) fn new(
        name: String,
        listing: Listing,
        files: Vec<OpenFile>,
        about: Described,
        options: &ReadOptions,
        cancel: &Cancel,
    ) -> Result<Arc<Self>> {
        let named = files.iter().any(|file| file.is_named);
        let mut columns = IndexMap::<String, (String, Kind)>::new();
        let mut add = |name: &str, key: String, kind: &Kind| {
            let entry = columns.entry(key);
            let index = entry.index();
            entry
                .and_modify(|(_, known)| *known = known.widen(kind))
                .or_insert_with(|| (name.to_owned(), kind.clone()));
            index
        };
        let mut slots: Vec<Vec<(usize, Slot)>> = Vec::new();
        for file in &files {
            let own = unique_names(&file.columns[file.first_column..])
                .zip(&file.columns[file.first_column..])
                .zip(file.first_column..);
            slots.push(own.map(|(((name, key), (_, kind)), cell)| (add(&name, key, kind), Slot::Cell(cell))).collect());
        }
        for (file, slots) in files.iter().zip(&mut slots) {
            // A file's own column wins over its folder's name.
            let constants = listing.partition_columns(file.path()).into_iter();
            slots.splice(
                ..0,
                constants
                    .map(|(name, value)| (add(&name, Schema::fold(&name), &Kind::Text), Slot::Constant(value)))
                    .collect_vec(),
            );
        }
        if columns.len() > MAX_COLUMNS {
            return Err(Error::fault("it has more columns than the limit of 16,384").at(name));
        }
        let part = |(file, own): (OpenFile, Vec<(usize, Slot)>)| {
            let mut slots = vec![Slot::Constant(String::new()); columns.len()];
            own.into_iter().for_each(|(column, slot)| slots[column] = slot);
            Part {
                file,
                is_in_order: slots.iter().enumerate().all(|(column, slot)| *slot == Slot::Cell(column)),
                slots,
            }
        };
        let parts = files.into_iter().zip(slots).map(part).collect();
        Ok(Arc::new_cyclic(|this: &Weak<Self>| {
            let column = |(index, (name, kind)): (usize, (String, Kind))| {
                let decimal =
                    if matches!(kind, Kind::Text | Kind::Rest) { options.decimal } else { Some(DecimalMark::Point) };
                let marks = Marks::of(
                    this.clone(),
                    (index, &kind),
                    cancel,
                    about.separator != Some(b';'),
                    (decimal, options.date_order),
                );
                Column { name, kind, marks: Arc::new(marks) }
            };
            let schema = Schema::new(columns.into_values().enumerate().map(column).collect(), named);
            Self { name, schema, parts, about, options: options.clone() }
        }))
    }

    /// How it is read, as in `csv, semicolons, header, 4 columns`.
    pub fn description(&self) -> String {
        let Some(first) = self.parts.first().map(|part| &part.file) else { return "empty".into() };
        let separator = match (self.about.format, self.about.separator) {
            (Some(Format::Csv), Some(b';')) => Some("semicolons".into()),
            (Some(Format::Csv), Some(b'|')) => Some("pipes".into()),
            (Some(Format::Csv), Some(other)) if other != b',' => Some(format!("separator {}", Byte(Some(other)))),
            _ => None,
        };
        let stream = &self.about.streams[0];
        let facts = [
            Some(self.about.format.map_or("pattern".into(), |format| format.to_string())),
            separator,
            first.reader.map(|_| if first.is_named { "header" } else { "no header" }.into()),
            Some(words::counted(self.schema.width() as u64, "column")),
            stream.encoding.map(|encoding| encoding.name().to_lowercase()),
            stream.compression.map(|compression| compression.to_string()),
            (self.about.streams.len() > 1).then(|| words::counted(self.about.streams.len() as u64, "file")),
        ];
        facts.into_iter().flatten().join(", ")
    }

    /// What detection could not be sure of, or left out.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.parts.iter().flat_map(|part| &part.file.warnings).take(5).cloned().collect_vec();
        if self.schema.width() == 0 {
            warnings.push(format!("{} is empty", self.name));
        }
        warnings
    }

    /// The form of text output that suits this input.
    pub(crate) fn dialect(&self) -> Dialect {
        if matches!((self.about.format, self.about.separator), (Some(Format::Csv), Some(b',' | b';' | b'|'))) {
            Dialect::Csv
        } else {
            Dialect::Tsv
        }
    }

    /// Fails, with words that follow the input's name, unless the input is one plain table.
    pub(crate) fn outline(&self) -> Result<Outline, &'static str> {
        let (first, format) = self.parts.first().map(|part| &part.file).zip(self.about.format).ok_or("is empty")?;
        let starts_late = |text: &TextFile| first.reader.is_some() && text.start.1 > 1 + u64::from(first.is_named);
        if self.parts.iter().any(|part| part.file.text().is_some_and(starts_late)) {
            return Err("has lines above its table");
        } else if self.parts.iter().any(|part| part.file.columns != first.columns) {
            return Err("has files whose columns differ");
        } else if self.about.streams.iter().any(|stream| stream.encoding.is_some()) {
            return Err("is not UTF-8");
        }
        let ends_with_crlf =
            |head: Vec<u8>| head.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
        let line_end = match first.text() {
            Some(text) if text.line_end == b'\r' => "\r",
            Some(text) if text.stream.head(1 << 20).is_ok_and(ends_with_crlf) => "\r\n",
            _ => "\n",
        };
        Ok(Outline { format, line_end, reader: first.reader, is_named: first.is_named, width: first.columns.len() })
    }

    pub(crate) fn holds_back(&self) -> bool {
        self.about.holds_back
    }

    /// Fails if a file was rewritten since it was opened.
    pub(crate) fn verify(&self, cancel: &Cancel) -> Result<()> {
        self.about.streams.iter().try_for_each(|stream| stream.file.verify(cancel))
    }

    /// The rows that `--bad-rows skip` sets aside.
    pub(crate) fn bad_rows(self: &Arc<Self>) -> Arc<dyn Source> {
        Arc::new(View { input: self.clone(), schema: Schema::of(&["where", "cause", "text"]), tail: None })
    }

    /// How this input differs from an `earlier` version. What is the same is proved by hashing it again.
    pub(crate) fn change_since(self: &Arc<Self>, earlier: &Self, cancel: &Cancel) -> Change {
        let Some(tail) = self.tail_after(earlier) else { return Change::Other };
        let mut pairs = earlier.about.streams.iter().zip(&self.about.streams);
        if !pairs.all(|(old, new)| new.file.continues(&old.file, cancel)) {
            return Change::Other;
        }
        for (old, new) in
            earlier.parts.iter().zip(&self.parts).filter_map(|(old, new)| old.file.text().zip(new.file.text()))
        {
            if old.end == new.end {
                new.line_at_end.store(old.line_at_end.load(Ordering::Relaxed), Ordering::Relaxed);
            }
        }
        if tail.grown.is_none() && self.parts.len() == earlier.parts.len() {
            self.schema
                .columns
                .iter()
                .zip(&earlier.schema.columns)
                .for_each(|(new, old)| new.marks.inherit(&old.marks));
            return Change::None;
        }
        Change::Appended(Arc::new(View { input: self.clone(), schema: self.schema.clone(), tail: Some(tail) }))
    }

    /// What follows `earlier`, if this input is read in the same way and could be that one with more rows.
    fn tail_after(&self, earlier: &Self) -> Option<Tail> {
        let (old_files, files) = (&earlier.about.streams, &self.about.streams);
        let is_alike = self.options == earlier.options
            && self.schema.is_like(&earlier.schema)
            && old_files.len() <= files.len()
            && earlier.parts.len() <= self.parts.len()
            && old_files.iter().zip(files).all(|(old, new)| old.file.path == new.file.path);
        let mut grown = None;
        for (index, (old, new)) in earlier.parts.iter().zip(&self.parts).enumerate().take_while(|_| is_alike) {
            let reading =
                |file: &OpenFile| (file.reader, file.json, file.text().map(|text| (text.start, text.line_end)));
            (old.slots == new.slots && old.file.path() == new.file.path() && reading(&old.file) == reading(&new.file))
                .then_some(())?;
            if let Some((old, new)) = old.file.text().zip(new.file.text()).filter(|(old, new)| old.end != new.end) {
                // Rows can be added only at the very end, and only after a whole record.
                let line = old.line_at_end.load(Ordering::Relaxed);
                (index + 1 == earlier.parts.len() && old.end < new.end && line > 0).then_some(())?;
                grown = Some(TextFile { start: (old.end?, line), ..new.clone() });
            }
        }
        let may_differ = |stream: &Stream| {
            stream.plain_length().is_some()
                && !matches!(self.about.format, Some(Format::Parquet | Format::Arrow | Format::Xlsx))
        };
        let sizes_fit =
            old_files.iter().zip(files).all(|(old, new)| may_differ(old) || old.file.length() == new.file.length());
        // New rows could settle a decimal mark that the old ones left to custom.
        let is_settled = earlier.schema.columns.iter().all(|column| !column.marks.is_provisional());
        let has_more = grown.is_some() || self.parts.len() > earlier.parts.len();
        (is_alike && sizes_fit && (is_settled || !has_more)).then_some(Tail { grown, first_new: earlier.parts.len() })
    }

    fn splits_of<'a>(&'a self, part: &'a Part, text: Option<&'a TextFile>, size: usize) -> Splits<'a> {
        let reading = Reading::Rows {
            input: &self.name,
            slots: (!part.is_in_order).then_some(&part.slots),
            skip_bad: self.options.bad_rows == Some(BadRows::Skip),
        };
        match &part.file.content {
            Content::Text(whole) => text.unwrap_or(whole).splits(size, reading),
            Content::Columnar(columnar) => columnar.splits(size, &part.slots),
        }
    }
}

/// Each column's name, made unique, and the key by which files' columns are paired.
fn unique_names(columns: &[(String, Kind)]) -> impl Iterator<Item = (String, String)> {
    let given: HashSet<&str> = columns.iter().map(|(name, _)| name.trim()).collect();
    let (mut names, mut keys, mut copies) = (HashSet::new(), HashSet::new(), std::collections::HashMap::new());
    columns.iter().enumerate().map(move |(index, (own, _))| {
        let base = if own.trim().is_empty() { format!("c{}", index + 1) } else { own.trim().to_owned() };
        let mut name = base.clone();
        while (name != own.trim() && given.contains(&*name)) || !names.insert(name.clone()) {
            let copy = copies.entry(base.clone()).or_insert(1);
            *copy += 1;
            name = format!("{base}_{copy}");
        }
        // Names that differ only by case are different columns of one file.
        let key =
            Some(Schema::fold(&name)).filter(|key| keys.insert(key.clone())).unwrap_or_else(|| format!("\0{name}"));
        (name, key)
    })
}

fn text_size(text: &TextFile) -> Size {
    let length = text.end.map(|end| end.saturating_sub(text.start.0)).or(text.stream.file.length());
    let ratio = if text.stream.compression.is_some() { COMPRESSION_RATIO } else { 1 };
    Size { stored: length.unwrap_or(0), as_text: length.map(|length| length * ratio), rows: None }
}

fn total<'a>(parts: impl Iterator<Item = &'a Part>, start: Size) -> Size {
    let sizes = parts.map(|part| match &part.file.content {
        Content::Text(text) => text_size(text),
        Content::Columnar(columnar) => columnar.size(),
    });
    sizes.fold(start, |a, b| Size {
        stored: a.stored + b.stored,
        as_text: a.as_text.zip(b.as_text).map(|(a, b)| a.saturating_add(b)),
        rows: a.rows.zip(b.rows).map(|(a, b)| a.saturating_add(b)),
    })
}

const NOTHING: Size = Size { stored: 0, as_text: Some(0), rows: Some(0) };

impl Source for Input {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn size(&self) -> Size {
        total(self.parts.iter(), NOTHING)
    }

    fn splits(&self, size: usize) -> Splits<'_> {
        Box::new(self.parts.iter().flat_map(move |part| self.splits_of(part, None, size)))
    }
}

/// The rest of the last old file, and the new files.
struct Tail {
    grown: Option<TextFile>,
    first_new: usize,
}

/// An input's appended rows or, without a tail, its bad ones.
struct View {
    input: Arc<Input>,
    schema: Schema,
    tail: Option<Tail>,
}

impl Source for View {
    fn name(&self) -> &str {
        &self.input.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn size(&self) -> Size {
        let Some(tail) = &self.tail else { return self.input.size() };
        total(self.input.parts[tail.first_new..].iter(), tail.grown.as_ref().map_or(NOTHING, text_size))
    }

    fn splits(&self, size: usize) -> Splits<'_> {
        let Input { parts, .. } = &*self.input;
        let Some(Tail { grown, first_new }) = &self.tail else {
            let texts = parts.iter().filter_map(|part| part.file.text());
            return Box::new(texts.flat_map(move |text| text.splits(size, Reading::BadRows)));
        };
        let rest = grown.iter().flat_map(move |text| self.input.splits_of(&parts[first_new - 1], Some(text), size));
        Box::new(rest.chain(parts[*first_new..].iter().flat_map(move |part| self.input.splits_of(part, None, size))))
    }
}
