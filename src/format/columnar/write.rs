//! Writes Parquet and Arrow, in groups whose borders depend on the rows alone.

use std::io::Write;

use polars::{
    io::{ipc, parquet::write as parquet},
    prelude::*,
};

use super::{guarded, values};
use crate::data::{self, Batch, Error, Kind, Result, words};

const GROUP_ROWS: usize = 256 << 10;
const REMEDY: &str = "write CSV or JSON Lines instead";

fn dtype_of(kind: &Kind) -> DataType {
    if let Kind::Typed(dtype) = kind { dtype.clone() } else { DataType::String }
}

/// Typed rows, and about how much memory each takes.
pub struct Frame {
    frame: DataFrame,
    row_bytes: Vec<usize>,
}

impl Frame {
    pub fn of(batch: &Batch<'_>, schema: &data::Schema) -> Result<Self> {
        let mut row_bytes = vec![schema.width() * 16; batch.rows().len()];
        let mut columns = Vec::new();
        for (index, column) in schema.columns.iter().enumerate() {
            let (cells, dtype) = (batch.column(index)?, dtype_of(&column.kind));
            let texts = batch.rows().iter().zip(&mut row_bytes).map(|(&row, bytes)| {
                *bytes += cells.cell(row).len();
                Ok((row, Some(batch.utf8(cells.cell(row), row)?).filter(|text| !text.is_empty())))
            });
            let name = PlSmallStr::from(&column.name);
            let series = if dtype == DataType::String {
                let mut strings = StringChunkedBuilder::new(name, batch.rows().len());
                texts.into_iter().try_for_each(|cell: Result<_>| cell.map(|(_, text)| strings.append_option(text)))?;
                strings.finish().into_series()
            } else {
                let value = |(row, text): (u32, Option<_>)| {
                    let Some(text) = text else { return Ok(AnyValue::Null) };
                    let misfit = || {
                        format!(
                            "{} does not fit the {dtype} column {}",
                            words::quoted(text),
                            words::quoted(&column.name)
                        )
                    };
                    values::parse(text, &dtype)
                        .ok_or_else(|| Error::fault(misfit()).at(batch.place(row)).remedy(REMEDY))
                };
                let values = texts.map(|cell| cell.and_then(value)).collect::<Result<Vec<_>>>()?;
                guarded(&column.name, REMEDY, || Series::from_any_values_and_dtype(name, &values, &dtype, true))?
            };
            columns.push(series.into_column());
        }
        Ok(Self { frame: guarded("the output", REMEDY, || DataFrame::new(batch.rows().len(), columns))?, row_bytes })
    }
}

enum Encoder<W: Write> {
    Parquet(Box<parquet::BatchedWriter<W>>),
    Arrow(Box<ipc::BatchedWriter<W>>),
}

pub struct ColumnarWriter<W: Write> {
    name: String,
    encoder: Encoder<W>,
    pending: DataFrame,
    pending_bytes: usize,
    group_bytes: usize,
}

impl<W: Write> ColumnarWriter<W> {
    pub fn new(out: W, name: &str, is_parquet: bool, schema: &data::Schema, group_bytes: usize) -> Result<Self> {
        let schema: Schema =
            schema.columns.iter().map(|column| Field::new((&column.name).into(), dtype_of(&column.kind))).collect();
        let encoder = guarded(name, REMEDY, || {
            if is_parquet {
                return Ok(Encoder::Parquet(Box::new(
                    ParquetWriter::new(out).with_compression(ParquetCompression::Snappy).batched(&schema)?,
                )));
            }
            // The oldest level has no string views, which many readers still lack.
            let fields =
                polars_arrow::io::ipc::write::default_ipc_fields(schema.to_arrow(CompatLevel::oldest()).iter_values());
            Ok(Encoder::Arrow(Box::new(
                IpcWriter::new(out).with_compat_level(CompatLevel::oldest()).batched(&schema, fields)?,
            )))
        })?;
        Ok(Self {
            name: name.into(),
            encoder,
            pending: DataFrame::empty_with_schema(&schema),
            pending_bytes: 0,
            group_bytes,
        })
    }

    pub fn write(&mut self, Frame { frame, row_bytes }: Frame) -> Result<()> {
        let mut start = 0;
        for (row, bytes) in row_bytes.iter().enumerate() {
            self.pending_bytes += bytes;
            let is_full =
                self.pending_bytes >= self.group_bytes || self.pending.height() + row + 1 - start == GROUP_ROWS;
            if is_full || row + 1 == row_bytes.len() {
                guarded(&self.name, REMEDY, || {
                    self.pending.vstack_mut(&frame.slice(start as i64, row + 1 - start)).map(drop)
                })?;
                start = row + 1;
            }
            if is_full {
                self.write_group()?;
            }
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let empty = self.pending.clear();
        let mut group = std::mem::replace(&mut self.pending, empty);
        self.pending_bytes = 0;
        guarded(&self.name, REMEDY, || match &mut self.encoder {
            Encoder::Parquet(writer) => writer.write_batch(group.rechunk_mut()),
            Encoder::Arrow(writer) => writer.write_batch(group.rechunk_mut()),
        })
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.pending.height() > 0 {
            self.write_group()?;
        }
        guarded(&self.name, REMEDY, || match &mut self.encoder {
            Encoder::Parquet(writer) => writer.finish().map(drop),
            Encoder::Arrow(writer) => writer.finish(),
        })
    }
}
