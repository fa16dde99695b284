//! The sink that turns a job's rows into a file's bytes.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{OutputFile, OutputFormat, Target, json::write_json_lines};
use crate::{
    data::{Batch, Budget, Commit, Dialect, Error, Kind, Result, Rows, Schema, Sink},
    format::{
        columnar::{ColumnarWriter, Frame},
        detect::extension,
        reread,
        stream::Compression,
    },
};

/// Compressors get their input in pieces of this size, so their output can't depend on the splits.
const PIECE: usize = 128 << 10;

enum Bytes {
    Plain(File),
    Gzip(flate2::write::GzEncoder<File>),
    Zstd(zstd::Encoder<'static, File>),
}

/// The open output, shared with the columnar encoder.
#[derive(Clone)]
struct Out(Arc<Mutex<(Bytes, Vec<u8>)>>);

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (sink, piece) = &mut *self.0.lock();
        let compressor: &mut dyn Write = match sink {
            Bytes::Plain(file) => return file.write(bytes),
            Bytes::Gzip(gzip) => gzip,
            Bytes::Zstd(zstd) => zstd,
        };
        let taken = bytes.len().min(PIECE - piece.len());
        piece.extend_from_slice(&bytes[..taken]);
        if piece.len() == PIECE {
            compressor.write_all(piece)?;
            piece.clear();
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Out {
    fn finish(&self) -> io::Result<()> {
        match &mut *self.0.lock() {
            (Bytes::Plain(_), _) => Ok(()),
            (Bytes::Gzip(gzip), rest) => gzip.write_all(rest).and_then(|()| gzip.try_finish()),
            (Bytes::Zstd(zstd), rest) => zstd.write_all(rest).and_then(|()| zstd.do_finish()),
        }
    }
}

enum Encoding {
    /// With `has_rest`, the rest of a key-value line is written back unquoted.
    Delimited {
        dialect: Dialect,
        has_rest: bool,
    },
    JsonLines,
    Columnar(Box<Mutex<ColumnarWriter<BufWriter<Out>>>>),
}

pub struct Writer {
    file: OutputFile,
    name: String,
    out: Out,
    schema: Schema,
    encoding: Encoding,
}

impl Writer {
    /// `dialect` is the form of text that is written when the target has no format of its own.
    pub fn create(target: &Target, schema: &Schema, dialect: Dialect, budget: &Budget) -> Result<Self> {
        let name = target.name();
        let fault = |error| Error::io(&name, error);
        let file = target.path.as_deref().map_or_else(OutputFile::standard_output, OutputFile::create)?;
        let handle = file.file.try_clone().map_err(fault)?;
        let bytes = match target.path.as_deref().and_then(|path| extension(path).1) {
            None => Bytes::Plain(handle),
            Some(Compression::Gzip) => Bytes::Gzip(flate2::write::GzEncoder::new(handle, flate2::Compression::new(3))),
            Some(Compression::Zstd) => Bytes::Zstd(zstd::Encoder::new(handle, 0).map_err(fault)?),
        };
        let mut out = Out(Arc::new(Mutex::new((bytes, Vec::new()))));
        let encoding = match target.format {
            Some(OutputFormat::Jsonl) => Encoding::JsonLines,
            Some(format @ (OutputFormat::Parquet | OutputFormat::Arrow)) => {
                let (is_parquet, group_bytes) =
                    (format == OutputFormat::Parquet, (budget.working() / 8).clamp(1 << 20, 32 << 20));
                Encoding::Columnar(Box::new(Mutex::new(ColumnarWriter::new(
                    BufWriter::new(out.clone()),
                    &name,
                    is_parquet,
                    schema,
                    group_bytes,
                )?)))
            }
            _ => {
                let (dialect, has_header) =
                    (target.dialect(dialect), (schema.named || target.needs_header()) && schema.width() > 0);
                if has_header {
                    let mut header = Rows::new(dialect, schema.width());
                    schema.names().for_each(|name| header.cell(name.as_bytes()));
                    header.end_row();
                    out.write_all(header.bytes()).map_err(fault)?;
                }
                let has_rest = !has_header
                    && dialect == Dialect::Tsv
                    && schema.columns.iter().any(|column| column.kind == Kind::Rest);
                Encoding::Delimited { dialect, has_rest }
            }
        };
        Ok(Self { file, name, out, schema: schema.clone(), encoding })
    }

    /// Writes what is left. The file gets its name only when it is published.
    pub fn finish(self) -> Result<OutputFile> {
        if let Encoding::Columnar(writer) = self.encoding {
            writer.into_inner().finish()?;
        }
        self.out.finish().map_err(|error| Error::io(&self.name, error))?;
        Ok(self.file)
    }

    fn write_delimited(&self, batch: &Batch<'_>, has_rest: bool, rows: &mut Rows) -> Result<()> {
        let columns = batch.columns(&self.schema.all())?;
        for &row in batch.rows() {
            for (index, (column, cells)) in self.schema.columns.iter().zip(&columns).enumerate() {
                let cell = cells.cell(row);
                let is_rest = has_rest && column.kind == Kind::Rest && memchr::memchr2(b'\n', b'\r', cell).is_none();
                if !is_rest {
                    rows.cell(cell);
                } else if !cell.is_empty() || index != 1 || columns.len() > 2 {
                    rows.splice(cell);
                    rows.blanks(1);
                }
            }
            rows.end_row();
        }
        Ok(())
    }
}

impl Sink for Writer {
    fn accept(&self, rows: Rows) -> Result<Commit<'_>> {
        let (width, name) = (self.schema.width(), "the result");
        let bytes = match &self.encoding {
            Encoding::Delimited { dialect, has_rest }
                if *dialect == rows.dialect() && !(*has_rest && (width == 2 || rows.bytes().contains(&b'"'))) =>
            {
                rows.into_bytes()
            }
            Encoding::Delimited { dialect, has_rest } => {
                // A key with no value is written without its tab, so a row may be one cell short.
                let mut rewritten = Rows::new(*dialect, if *has_rest { 1 } else { width });
                reread(rows, width, name, |batch| self.write_delimited(batch, *has_rest, &mut rewritten))?;
                rewritten.into_bytes()
            }
            Encoding::JsonLines => {
                let mut lines = Vec::with_capacity(rows.bytes().len() * 2);
                reread(rows, width, name, |batch| write_json_lines(batch, &self.schema, &mut lines))?;
                lines
            }
            Encoding::Columnar(writer) => {
                let mut frames = Vec::new();
                reread(rows, width, name, |batch| Frame::of(batch, &self.schema).map(|frame| frames.push(frame)))?;
                return Ok(Box::new(move || frames.into_iter().try_for_each(|frame| writer.lock().write(frame))));
            }
        };
        Ok(Box::new(move || self.out.clone().write_all(&bytes).map_err(|error| Error::io(&self.name, error))))
    }
}
