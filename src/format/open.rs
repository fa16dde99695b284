//! Settles how to read an input, once, before any job.

use std::{
    collections::HashMap,
    fs::File,
    os::fd::AsFd,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    BadRows, Byte, Format, Input, Listing, ReadOptions,
    columnar::ColumnarFile,
    detect::{Head, format_of_magic, format_of_name, looks_like_json},
    input::{Content, Described, OpenFile},
    listing::nearest_file,
    snapshot::Snapshot,
    stream::Stream,
    text::{Amazon, Json, JsonLayout, Layout, Parser, Pattern, Sheet, TextFile, survey_json},
};
use crate::data::{Cancel, Error, Kind, Result, Schema, temporary_fault, temporary_file, words};

/// An input with more files than this opens each one only while it reads it.
const MOST_HELD_OPEN: usize = 16;
/// Enough of a sheet to find its header.
const GLANCE_ROWS: u32 = 500;
/// How long a file must be quiet before an unfinished last line counts, when watching.
pub const QUIET: Duration = Duration::from_secs(1);

/// How much of an input to look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    Whole,
    /// Only the columns that are asked for by name will be read, and their types won't matter.
    Named,
    /// Enough for a preview, in a time that does not depend on the input's size.
    Glance,
}

/// Pipes that have been opened. They can't be opened again, so later runs read what was kept.
pub type Pipes = Arc<Mutex<HashMap<PathBuf, Arc<Snapshot>>>>;

/// Opens inputs.
#[derive(Clone, Default)]
pub struct Opener {
    pub(crate) cancel: Cancel,
    pub(crate) pipes: Pipes,
    pub(crate) depth: Depth,
    /// Whether an unfinished last line of a file that was just written is left for later.
    pub(crate) is_watching: bool,
    /// Names in messages are relative to this.
    pub(crate) base: PathBuf,
    /// What messages call the input, when its files only stand in for it.
    pub(crate) alias: Option<String>,
}

impl Opener {
    /// Opens a file, folder, glob or pipe. `used` are the column names that will be asked for,
    /// which help to find the header.
    pub fn open(&self, path: &Path, options: &ReadOptions, used: &[String]) -> Result<Arc<Input>> {
        let (name, listing) = (self.name(path), Listing::of(path)?);
        let mut paths = listing.files(&name)?;
        if self.depth == Depth::Glance {
            paths.truncate(MOST_HELD_OPEN);
        }
        let open = |path: &PathBuf| {
            Stream::new(self.snapshot(path, paths.len() <= MOST_HELD_OPEN)?, options.encoding.as_deref())
        };
        let streams = in_order(&paths, open)?;

        let about = Described { streams: streams.clone(), ..Described::default() };
        let mut settling = Settling { opener: self, options, used, about, layout: None };
        let mut files = Vec::new();
        // The first file that has anything decides for all of them.
        let mut streams = streams.into_iter();
        for stream in streams.by_ref() {
            if let Some(first) = settling.first(stream)? {
                files.push(first);
                break;
            }
        }
        files.extend(in_order(streams.as_slice(), |stream| settling.sibling(stream.clone()))?.into_iter().flatten());
        settling.survey_json(&mut files)?;
        let holds_back = files.iter_mut().fold(false, |any, file| any | self.hold_back_last_line(file));
        Input::new(name, listing, files, Described { holds_back, ..settling.about }, options, &self.cancel)
    }

    fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.base) {
            _ if let Some(alias) = &self.alias => alias.clone(),
            _ if path == Path::new("-") => "standard input".into(),
            Ok(relative) if !relative.as_os_str().is_empty() => relative.display().to_string(),
            _ => path.display().to_string(),
        }
    }

    fn snapshot(&self, path: &Path, hold_open: bool) -> Result<Arc<Snapshot>> {
        self.cancel.check()?;
        let name = self.name(path);
        if let Some(pipe) = self.pipes.lock().get(path) {
            return Ok(pipe.clone());
        }
        let pipe = match path.metadata() {
            _ if path == Path::new("-") => std::io::stdin().as_fd().try_clone_to_owned().map(File::from),
            Ok(metadata) if metadata.is_file() => return Snapshot::of_file(path, name, hold_open),
            Ok(_) => File::open(path),
            Err(error) => {
                let error = Error::io(&name, error);
                return Err(nearest_file(path).into_iter().fold(error, Error::remedy));
            }
        };
        let pipe = pipe.map_err(|error| Error::io(&name, error))?;
        let snapshot = Snapshot::of_pipe(path, name, pipe)?;
        Ok(self.pipes.lock().entry(path.into()).or_insert(snapshot).clone())
    }

    /// Ends a file at its last line end if someone may be in the middle of writing a line.
    fn hold_back_last_line(&self, file: &mut OpenFile) -> bool {
        let Content::Text(text) = &mut file.content else { return false };
        let is_fresh = self.is_watching && text.stream.file.age().is_some_and(|age| age < QUIET);
        let (Some(end), Ok(reader), true) = (text.end, text.stream.file.reader(), is_fresh && file.is_line_based)
        else {
            return false;
        };
        let mut tail = vec![0; (end - text.start.0.min(end)).min(1 << 20) as usize];
        let start = end - tail.len() as u64;
        if reader.read_at(start, &mut tail).is_err() {
            return false;
        }
        text.end = Some(
            memchr::memrchr(text.line_end, &tail)
                .map_or(if start == text.start.0 { start } else { end }, |at| start + at as u64 + 1),
        );
        text.end != Some(end)
    }
}

/// Maps many items in parallel, and fails with the first one's error.
fn in_order<T: Sync, U: Send>(items: &[T], map: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    if items.len() <= MOST_HELD_OPEN {
        return items.iter().map(map).collect();
    }
    items.par_iter().map(&map).collect::<Vec<_>>().into_iter().collect()
}

/// What the first file of an input has decided.
struct Settling<'a> {
    opener: &'a Opener,
    options: &'a ReadOptions,
    used: &'a [String],
    about: Described,
    layout: Option<Layout>,
}

impl Settling<'_> {
    /// Reads the head of a text file, or finds that the file is binary.
    fn look(&self, stream: &Stream, length: usize) -> Result<Result<Head, Format>> {
        let named = format_of_name(&stream.file.path);
        let magic = format_of_magic(&Stream { encoding: None, ..stream.clone() }.head(8)?);
        if let Some(format @ (Format::Parquet | Format::Arrow | Format::Xlsx)) = self.options.format.or(magic) {
            return Ok(Err(format));
        }
        let may_be_json = |text: &[u8]| match self.options.format.or(named) {
            _ if self.options.pattern.is_some() => false,
            Some(format) => format == Format::Json,
            None => looks_like_json(text),
        };
        let head = Head::read(stream, self.options.skip.unwrap_or(0), length, |text| !may_be_json(text))?;
        if let (None, Some(format @ (Format::Parquet | Format::Arrow | Format::Xlsx))) = (self.options.format, named)
            && !head.is_blank()
            && !head.text.starts_with(b"\xd0\xcf")
        {
            let cause = format!("its name says {format}, but it does not start as such a file does");
            return Err(Error::fault(cause).at(&stream.file.name).remedy("name what it is with --format"));
        }
        head.check_is_text(self.options).map_err(|error| error.at(&stream.file.name))?;
        Ok(Ok(head))
    }

    /// Opens a file and settles the input from it, unless it is empty.
    fn first(&mut self, stream: Stream) -> Result<Option<OpenFile>> {
        let head = match self.look(&stream, 64 << 10)? {
            Ok(head) if head.is_blank() => return Ok(None),
            Ok(head) => head,
            Err(format) => {
                self.about.format = Some(format);
                return self.binary(stream, format);
            }
        };
        let declared = self.options.format.or(format_of_name(&stream.file.path));
        self.about.format = match declared {
            _ if self.options.pattern.is_some() => None,
            None if self.options.delimiter.is_none() => head.structured_format(),
            declared => declared,
        };
        if self.options.pattern.is_none()
            && !matches!(self.about.format, Some(Format::Json | Format::Jsonl | Format::AmazonMeta))
        {
            let layout = Layout::detect(&head.text, declared, self.options, self.used)
                .map_err(|error| error.at(&stream.file.name))?;
            (self.about.format, self.about.separator) = (Some(layout.format), Some(layout.reader.separator));
            self.layout = Some(layout.clone());
            return Ok(Some(delimited(stream, &head, layout)));
        }
        let file = self.structured(stream, &head)?;
        if let Some(layout) = file.json {
            self.about.format = Some(if layout == JsonLayout::Lines { Format::Jsonl } else { Format::Json });
        }
        Ok(Some(file))
    }

    fn sibling(&self, stream: Stream) -> Result<Option<OpenFile>> {
        let name = stream.file.name.clone();
        match (self.look(&stream, 4 << 10)?, &self.layout) {
            (Ok(head), _) if head.is_blank() => Ok(None),
            (Err(format), _) if Some(format) == self.about.format => self.binary(stream, format),
            (Ok(head), Some(layout)) => {
                Ok(Some(delimited(stream, &head, layout.for_sibling(&head.text).map_err(|error| error.at(name))?)))
            }
            (Ok(head), None) if !matches!(self.about.format, Some(Format::Parquet | Format::Arrow | Format::Xlsx)) => {
                self.structured(stream, &head).map(Some)
            }
            _ => Err(Error::fault("its format differs from that of the input's first file")
                .at(name)
                .remedy("choose the files with a glob, as in 'folder/*.csv'")),
        }
    }

    /// A file whose columns come from its format or a pattern.
    fn structured(&self, stream: Stream, head: &Head) -> Result<OpenFile> {
        let text = |names: &mut dyn Iterator<Item = &str>| names.map(|name| (name.to_owned(), Kind::Text)).collect();
        Ok(if let Some(pattern) = &self.options.pattern {
            let pattern = Pattern::new(pattern).map_err(Error::usage)?;
            let columns = text(&mut pattern.names());
            text_file(stream, head, 0, Arc::new(pattern), columns)
        } else if self.about.format == Some(Format::AmazonMeta) {
            text_file(stream, head, 0, Arc::new(Amazon), text(&mut Amazon::NAMES.into_iter()))
        } else {
            let (layout, start) = head.json_layout(self.options.format.or(format_of_name(&stream.file.path)));
            let file = text_file(stream, head, start, Arc::new(Json::new(layout, Vec::new())), Vec::new());
            OpenFile { json: Some(layout), is_line_based: layout == JsonLayout::Lines, ..file }
        })
    }

    fn binary(&self, stream: Stream, format: Format) -> Result<Option<OpenFile>> {
        let mut file = stream.file.clone();
        if stream.compression.is_some() {
            // These formats are read out of order.
            let (mut unpacked, stream) = (temporary_file()?, Stream { encoding: None, ..stream.clone() });
            let length = std::io::copy(&mut stream.open(Arc::default())?, &mut unpacked).map_err(temporary_fault)?;
            file = file.converted(unpacked, length);
        }
        if format == Format::Xlsx {
            return self.workbook(&file);
        }
        let file = ColumnarFile::open(file, format)?;
        Ok(Some(OpenFile::new(file.columns().collect(), Content::Columnar(file))))
    }

    /// The sheet that was asked for, or else the first that has a column which the command uses, or else the first.
    fn workbook(&self, file: &Arc<Snapshot>) -> Result<Option<OpenFile>> {
        let most_rows = if self.opener.depth == Depth::Glance { GLANCE_ROWS } else { u32::MAX };
        let read = |name: Option<&str>, most_rows| Sheet::read(file, name, most_rows, &self.opener.cancel);
        let first = read(self.options.sheet.as_deref(), most_rows)?;
        let names = Schema::folded_names(self.used);
        let has_name = |opened: &Option<OpenFile>| {
            opened.iter().flat_map(|file| &file.columns).any(|(name, _)| names.contains(&Schema::fold(name)))
        };
        let opened = self.sheet(file, &first)?;
        if self.options.sheet.is_none() && !names.is_empty() && !has_name(&opened) {
            for other in &first.others {
                if has_name(&self.sheet(file, &read(Some(other), GLANCE_ROWS)?)?) {
                    return self.sheet(file, &read(Some(other), most_rows)?);
                }
            }
        }
        Ok(opened)
    }

    fn sheet(&self, file: &Snapshot, sheet: &Sheet) -> Result<Option<OpenFile>> {
        let stream = Stream { file: sheet.text.clone(), compression: None, encoding: None };
        let head = Head::read(&stream, self.options.skip.unwrap_or(0), 64 << 10, |_| true)?;
        if head.is_blank() {
            return Ok(None);
        }
        let options = ReadOptions { delimiter: Some(Byte(Some(b'\t'))), quote: None, ..self.options.clone() };
        let mut layout =
            Layout::detect(&head.text, Some(Format::Tsv), &options, self.used).map_err(|error| error.at(&file.name))?;
        // Every cell of a sheet has its column, whether or not the header reaches that far.
        (layout.reader.width, layout.reader.is_ragged, layout.reader.padded) = (sheet.width(), true, false);
        layout.names.iter_mut().for_each(|names| names.resize(sheet.width(), String::new()));
        if self.options.sheet.is_none() && !sheet.others.is_empty() {
            let others = words::counted(sheet.others.len() as u64, "other");
            layout
                .warnings
                .push(format!("read the sheet {}; it has {others}, which --sheet chooses", words::quoted(&sheet.name)));
        }
        let line = head.place(layout.start).1;
        let mut opened = delimited(stream, &head, layout);
        opened.columns.iter_mut().enumerate().for_each(|(column, (_, kind))| *kind = sheet.kind(column, line));
        Ok(Some(OpenFile { first_column: sheet.first_column, ..opened }))
    }

    fn survey_json(&self, files: &mut [OpenFile]) -> Result<()> {
        let mut json: Vec<_> = files.iter_mut().filter(|file| file.json.is_some()).collect();
        let texts = json.iter().filter_map(|file| file.text().cloned().zip(file.json));
        let texts: Vec<_> = texts.collect();
        if texts.is_empty() {
            return Ok(());
        }
        let is_glance = self.opener.depth == Depth::Glance;
        let skip_bad = is_glance || self.options.bad_rows == Some(BadRows::Skip);
        let survey = |most_splits| survey_json(&texts, skip_bad, most_splits, &self.opener.cancel);
        let mut fields = survey(if self.opener.depth == Depth::Whole { usize::MAX } else { 2 })?;
        let is_found = |name: &String| fields.iter().any(|(path, _)| name.as_bytes() == path);
        if self.opener.depth == Depth::Named && !self.used.iter().all(is_found) {
            fields = survey(usize::MAX)?;
        }
        for file in &mut json {
            file.columns =
                fields.iter().map(|(path, kind)| (String::from_utf8_lossy(path).into_owned(), kind.clone())).collect();
            if let (Content::Text(text), Some(layout)) = (&mut file.content, file.json) {
                text.parser = Arc::new(Json::new(layout, fields.iter().map(|(path, _)| path.clone()).collect()));
            }
        }
        Ok(())
    }
}

fn text_file(
    stream: Stream,
    head: &Head,
    start: usize,
    parser: Arc<dyn Parser>,
    columns: Vec<(String, Kind)>,
) -> OpenFile {
    let text = TextFile {
        end: stream.plain_length(),
        stream,
        parser,
        line_end: head.line_end,
        start: head.place(start),
        line_at_end: Arc::default(),
    };
    OpenFile::new(columns, Content::Text(text))
}

fn delimited(stream: Stream, head: &Head, layout: Layout) -> OpenFile {
    let Layout { reader, names, start, warnings, .. } = layout;
    let kind = |column: usize| if reader.last_is_rest && column + 1 == reader.width { Kind::Rest } else { Kind::Text };
    let name = |column: usize| names.as_ref().map(|names| names[column].clone()).unwrap_or_default();
    let columns = (0..reader.width).map(|column| (name(column), kind(column))).collect();
    let warnings = warnings.into_iter().map(|warning| format!("{}: {warning}", stream.file.name)).collect();
    OpenFile {
        is_named: names.is_some(),
        warnings,
        reader: Some(reader),
        ..text_file(stream, head, start, Arc::new(reader), columns)
    }
}
