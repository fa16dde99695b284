//! A file's head, and the format that it and the file's name suggest.

use std::path::Path;

use super::{
    Format, ReadOptions,
    stream::{Compression, Stream},
    text::{Amazon, JsonLayout, MAX_RECORD},
};
use crate::data::{Error, Result};

/// The extension in lower case, and the compression that a further one names.
pub fn extension(path: &Path) -> (String, Option<Compression>) {
    let of = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match Compression::of_extension(&of(path)) {
        Some(compression) => (of(&path.with_extension("")), Some(compression)),
        None => (of(path), None),
    }
}

pub fn format_of_name(path: &Path) -> Option<Format> {
    match &*extension(path).0 {
        "csv" => Some(Format::Csv),
        "tsv" | "tab" => Some(Format::Tsv),
        "jsonl" | "ndjson" => Some(Format::Jsonl),
        "json" => Some(Format::Json),
        "parquet" | "pq" => Some(Format::Parquet),
        "arrow" | "arrows" | "feather" | "ipc" => Some(Format::Arrow),
        "xlsx" | "xlsm" => Some(Format::Xlsx),
        _ => None,
    }
}

/// The binary format that these first bytes prove.
pub fn format_of_magic(start: &[u8]) -> Option<Format> {
    match start {
        [b'P', b'A', b'R', b'1', next, ..] if !next.is_ascii_graphic() && !next.is_ascii_whitespace() => {
            Some(Format::Parquet)
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Some(Format::Arrow),
        [b'P', b'K', 3, 4, ..] => Some(Format::Xlsx),
        _ => None,
    }
}

/// The first lines of a text, after its BOM and the lines that the user skips.
pub struct Head {
    /// Ends with a line end, unless it is empty or the start of one very long line.
    pub text: Vec<u8>,
    /// Where it starts in the file's text, and on which line.
    pub start: (u64, u64),
    pub line_end: u8,
    pub is_whole_file: bool,
}

impl Head {
    /// Reads about `length` bytes, and more if those hold too few lines.
    pub fn read(stream: &Stream, skip: usize, mut length: usize, needs_lines: impl Fn(&[u8]) -> bool) -> Result<Self> {
        let (mut reader, mut text, mut start) = (stream.open(Default::default())?, Vec::new(), (0, 1));
        length = length.min(stream.plain_length().map_or(usize::MAX, |whole| whole as usize + 1));
        let mut is_whole_file = stream.fill(&mut reader, length, &mut text)?;
        if text.starts_with("\u{feff}".as_bytes()) {
            text.drain(..3);
            start.0 = 3;
        }
        loop {
            let count = |byte| memchr::memchr_iter(byte, &text).count();
            // A file with CR line ends may still have an LF inside a cell.
            let returns = memchr::memchr_iter(b'\r', &text)
                .filter(|at| text.get(at + 1).map_or(is_whole_file, |next| *next != b'\n'))
                .count();
            let line_end = if returns > count(b'\n') { b'\r' } else { b'\n' };
            let to_skip = skip.saturating_sub(start.1 as usize - 1);
            let (skipped, lines) =
                memchr::memchr_iter(line_end, &text).take(to_skip).fold((0, 0), |(_, lines), at| (at + 1, lines + 1));
            text.drain(..skipped);
            start = (start.0 + skipped as u64, start.1 + lines as u64);
            let rest = memchr::memchr_iter(line_end, text.trim_ascii_start()).take(25).count();
            let is_enough =
                lines == to_skip && (rest == 25 || (rest > 0 && text.len() > 1 << 20) || !needs_lines(&text));
            if is_whole_file && lines < to_skip {
                start.0 += std::mem::take(&mut text).len() as u64;
            } else if is_whole_file && !text.is_empty() && !matches!(text.last(), Some(b'\n' | b'\r')) {
                text.push(line_end);
            } else if is_enough && !is_whole_file {
                text.truncate(
                    memchr::memrchr(line_end, &text).filter(|_| needs_lines(&text)).map_or(text.len(), |at| at + 1),
                );
            }
            if is_whole_file || is_enough {
                return Ok(Self { text, start, line_end, is_whole_file });
            }
            if text.len() > MAX_RECORD {
                return Err(super::text::record_too_long(&stream.file.name, start.1));
            }
            is_whole_file =
                stream.fill(&mut reader, (text.len() * 3).clamp(length, MAX_RECORD + 4 - text.len()), &mut text)?;
        }
    }

    /// The offset and line of a byte of the head, in the file's text.
    pub fn place(&self, at: usize) -> (u64, u64) {
        (self.start.0 + at as u64, self.start.1 + memchr::memchr_iter(self.line_end, &self.text[..at]).count() as u64)
    }

    pub fn is_blank(&self) -> bool {
        self.is_whole_file && self.text.trim_ascii().is_empty()
    }

    /// Refuses bytes that no text has.
    pub fn check_is_text(&self, options: &ReadOptions) -> Result<()> {
        let start = &self.text[..self.text.len().min(4096)];
        if start.starts_with(b"\xd0\xcf\x11\xe0") {
            Err(Error::fault("it is an old .xls or an encrypted workbook").remedy("save it as .xlsx or CSV"))
        } else if start.starts_with(b"BZh9") || start.starts_with(b"\xfd7zXZ") {
            Err(Error::fault("it is compressed with bzip2 or xz").remedy("pipe it through bzcat or xzcat"))
        } else if options.format.is_none() && memchr::memchr_iter(0, start).count() > start.len() / 8 {
            Err(Error::fault("it is full of zero bytes")
                .remedy("for UTF-16 without a BOM give --encoding utf-16le; otherwise check --format"))
        } else {
            Ok(())
        }
    }

    /// JSON or Amazon's format, if the text is that.
    pub fn structured_format(&self) -> Option<Format> {
        if looks_like_json(&self.text) {
            Some(Format::Json)
        } else {
            Amazon::recognises(&self.text).then_some(Format::AmazonMeta)
        }
    }

    /// How the JSON records follow each other, and where in the head the first one starts.
    pub fn json_layout(&self, declared: Option<Format>) -> (JsonLayout, usize) {
        let text = self.text.trim_ascii_start();
        let first_line = text.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let mut json = jiter::Jiter::new(first_line).with_allow_inf_nan();
        if text.starts_with(b"[") {
            (JsonLayout::Array, self.text.len() - text.len() + 1)
        } else if json.next_skip().and_then(|()| json.finish()).is_ok()
            || (declared == Some(Format::Jsonl) && first_line.trim_ascii() != b"{")
        {
            (JsonLayout::Lines, 0)
        } else {
            (JsonLayout::Sequence, 0)
        }
    }
}

pub fn looks_like_json(text: &[u8]) -> bool {
    let mut signs = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        [signs.next(), signs.next(), signs.next()],
        [Some(b'{'), Some(b'"' | b'}'), _] | [Some(b'['), Some(b'{'), Some(b'"' | b'}')]
    )
}
