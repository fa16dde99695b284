//! The sink that turns a job's rows into a file's bytes.

use std::io::BufWriter;

use super::{OutputFile, OutputFormat, Target, groups::Groups, json::write_json_lines, out::Out};
use crate::{
    data::{Batch, Budget, Commit, Dialect, Error, Kind, Result, Rows, Schema, Sink},
    format::{
        columnar::{ColumnarWriter, Frame},
        detect::extension,
        reread,
    },
};

/// Encoding in the middle of a task holds up later tasks, so it happens only when more parts than this are waiting.
const SPARED: usize = 2;

enum Encoding {
    /// With `has_rest`, the rest of a key-value line is written back unquoted.
    Delimited {
        dialect: Dialect,
        has_rest: bool,
    },
    JsonLines,
    Columnar(Box<Groups>),
}

pub struct Writer {
    file: OutputFile,
    out: Out,
    schema: Schema,
    encoding: Encoding,
}

impl Writer {
    /// `dialect` is the form of text that is written when the target has no format of its own.
    pub fn create(target: &Target, schema: &Schema, dialect: Dialect, budget: &Budget) -> Result<Self> {
        let name = target.name();

        let file = target.path.as_deref().map_or_else(OutputFile::standard_output, OutputFile::create)?;
        let handle = file.file.try_clone().map_err(|error| Error::io(&name, error))?;
        let out = Out::new(handle, &name, target.path.as_deref().and_then(|path| extension(path).1));
        let encoding = match target.format {
            Some(OutputFormat::Jsonl) => Encoding::JsonLines,
            Some(format @ (OutputFormat::Parquet | OutputFormat::Arrow)) => {
                let writer =
                    ColumnarWriter::new(BufWriter::new(out.clone()), &name, format == OutputFormat::Parquet, schema)?;
                Encoding::Columnar(Box::new(Groups::new(writer, (budget.working() / 32).clamp(1 << 20, 16 << 20))))
            }
            _ => {
                let (dialect, has_header) =
                    (target.dialect(dialect), (schema.named || target.needs_header()) && schema.width() > 0);
                if has_header {
                    let mut header = Rows::new(dialect, schema.width());
                    schema.names().for_each(|name| header.cell(name.as_bytes()));
                    header.end_row();
                    out.put(header.bytes())?;
                }
                let has_rest = !has_header
                    && dialect == Dialect::Tsv
                    && schema.columns.iter().any(|column| column.kind == Kind::Rest);
                Encoding::Delimited { dialect, has_rest }
            }
        };
        Ok(Self { file, out, schema: schema.clone(), encoding })
    }

    /// Writes what is left. The file gets its name only when it is published.
    pub fn finish(self) -> Result<OutputFile> {
        if let Encoding::Columnar(groups) = self.encoding {
            groups.finish().map_err(|error| self.out.cause_of(error))?;
        }
        self.out.finish()?;
        Ok(self.file)
    }

    fn work_off_all_but(&self, spared: usize) -> Result<()> {
        if let Encoding::Columnar(groups) = &self.encoding {
            groups.work_off(spared).map_err(|error| self.out.cause_of(error))?;
        }
        self.out.work_off(spared)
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
    fn work_off(&self) -> Result<()> {
        self.work_off_all_but(0)
    }

    fn accept(&self, rows: Rows) -> Result<Commit<'_>> {
        self.work_off_all_but(SPARED)?;
        let (width, name) = (self.schema.width(), "the result");
        let Encoding::Delimited { dialect, has_rest } = self.encoding else {
            let mut commits = Vec::new();
            reread(rows, width, name, |batch| {
                self.accept_batch(batch, &self.schema.all()).map(|taken| commits.extend(taken))
            })?;
            return Ok(Box::new(move || commits.into_iter().try_for_each(|(_, commit)| commit())));
        };
        let bytes = if dialect == rows.dialect() && !(has_rest && (width == 2 || rows.bytes().contains(&b'"'))) {
            rows.into_bytes()
        } else {
            // A key with no value is written without its tab, so a row may be one cell short.
            let mut rewritten = Rows::new(dialect, if has_rest { 1 } else { width });
            reread(rows, width, name, |batch| self.write_delimited(batch, has_rest, &mut rewritten))?;
            rewritten.into_bytes()
        };
        Ok(Box::new(move || self.out.put(&bytes)))
    }

    fn accept_batch(&self, batch: &Batch<'_>, columns: &[usize]) -> Result<Option<(usize, Commit<'_>)>> {
        self.work_off_all_but(SPARED)?;
        Ok(match &self.encoding {
            Encoding::Delimited { .. } => None,
            Encoding::JsonLines => {
                let mut lines = Vec::with_capacity(batch.rows().len() * columns.len() * 24);
                write_json_lines(batch, columns, &self.schema, &mut lines)?;
                Some((lines.len(), Box::new(move || self.out.put(&lines))))
            }
            Encoding::Columnar(groups) => {
                let (frame, row_bytes) = Frame::of(batch, columns, &self.schema)?;
                Some((
                    row_bytes.iter().sum(),
                    Box::new(move || {
                        groups.add(&frame, &row_bytes);
                        Ok(())
                    }),
                ))
            }
        })
    }
}
