//! Encodes groups of rows as Parquet or Arrow, on any thread, and writes them.

use std::io::Write;

use parking_lot::Mutex;
use polars::prelude::*;
use polars_arrow::{
    array::{Array, DictionaryArray, PrimitiveArray, Utf8Array},
    io::ipc::write as ipc,
    record_batch::RecordBatch,
};
use polars_parquet::write::{self as parquet, CompressedPage, DynIter, DynStreamingIterator, Encoding, ParquetType};

use super::{
    Frame,
    frame::{REMEDY, arrow_schema},
    guarded,
};
use crate::data::{self, KeyTable, Piece, Result};

const COMPRESSION: parquet::CompressionOptions = parquet::CompressionOptions::Snappy;
const ARROW_OPTIONS: ipc::WriteOptions = ipc::WriteOptions { compression: None };
/// After each stretch of this many texts, a column is judged on whether they repeat enough for a dictionary.
const STRETCH: usize = 8 << 10;

fn parquet_options() -> parquet::WriteOptions {
    let (statistics, version) = (Default::default(), parquet::Version::V1);
    parquet::WriteOptions { statistics, version, compression: COMPRESSION, data_page_size: None }
}

enum File<W: Write> {
    Parquet(Box<parquet::FileWriter<W>>),
    Arrow(Box<ipc::FileWriter<W>>),
}

pub enum EncodedGroup {
    /// The number of rows, and each column's pages.
    Parquet(usize, Vec<Vec<CompressedPage>>),
    Arrow(ipc::EncodedData),
}

pub struct ColumnarWriter<W: Write> {
    name: String,
    schema: Arc<ArrowSchema>,
    /// None for Arrow.
    parquet_types: Option<Vec<ParquetType>>,
    file: Mutex<File<W>>,
}

impl<W: Write> ColumnarWriter<W> {
    pub fn new(out: W, name: &str, is_parquet: bool, schema: &data::Schema) -> Result<Self> {
        guarded(name, REMEDY, || {
            let schema = Arc::new(arrow_schema(schema));
            let (parquet_types, file) = if is_parquet {
                let file = parquet::FileWriter::try_new(out, (*schema).clone(), parquet_options())?;
                (Some(file.parquet_schema().fields().to_vec()), File::Parquet(Box::new(file)))
            } else {
                (None, File::Arrow(Box::new(ipc::FileWriter::try_new(out, schema.clone(), None, ARROW_OPTIONS)?)))
            };
            Ok(Self { name: name.into(), schema, parquet_types, file: Mutex::new(file) })
        })
    }

    /// Makes one group of one or more frames.
    pub fn encode(&self, frames: Vec<Frame>) -> Result<EncodedGroup> {
        guarded(&self.name, REMEDY, || {
            let Frame { rows, columns } = Frame::joined(frames)?;
            let Some(types) = &self.parquet_types else {
                let batch = RecordBatch::try_new(rows, self.schema.clone(), columns)?;
                let mut encoded = ipc::EncodedData::default();
                ipc::encode_record_batch(&batch, &ARROW_OPTIONS, &mut encoded);
                return Ok(EncodedGroup::Arrow(encoded));
            };
            let mut leaves = Vec::new();
            for (column, kind) in columns.into_iter().zip(types) {
                let (column, encodings) = with_encodings(column)?;
                for pages in parquet::array_to_columns(column, kind.clone(), parquet_options(), &encodings)? {
                    let compressed = pages.map(|page| Ok(parquet::compress(page?, Vec::new(), COMPRESSION)?));
                    leaves.push(compressed.collect::<PolarsResult<_>>()?);
                }
            }
            Ok(EncodedGroup::Parquet(rows, leaves))
        })
    }

    pub fn write(&self, group: EncodedGroup) -> Result<()> {
        guarded(&self.name, REMEDY, || match (&mut *self.file.lock(), group) {
            (File::Arrow(file), EncodedGroup::Arrow(batch)) => file.write_encoded_record_batch(&batch),
            (File::Parquet(file), EncodedGroup::Parquet(rows, leaves)) => {
                let columns = leaves.iter().map(|pages| {
                    Ok(DynStreamingIterator::new(parquet::fallible_streaming_iterator::convert(pages.iter().map(Ok))))
                });
                file.write(rows as u64, DynIter::new(columns))
            }
            _ => polars_bail!(ComputeError: "a group was encoded for another format"),
        })
    }

    pub fn finish(self) -> Result<()> {
        guarded(&self.name, REMEDY, || {
            let mut out = match self.file.into_inner() {
                File::Parquet(mut file) => file.end(None).map(|_| file.into_inner())?,
                File::Arrow(mut file) => file.finish().map(|()| file.into_inner())?,
            };
            Ok(out.flush()?)
        })
    }
}

/// A column as it will be stored in Parquet. The key table makes a dictionary of text several times faster than Polars.
fn with_encodings(column: Box<dyn Array>) -> PolarsResult<(Box<dyn Array>, Vec<Encoding>)> {
    let Some(texts) = column.as_any().downcast_ref::<Utf8Array<i64>>() else {
        let encodings = parquet::get_dtype_encoding(column.dtype());
        return Ok((column, encodings));
    };
    let (mut table, mut keys) = (KeyTable::default(), Vec::with_capacity(texts.len()));
    let (bytes, offsets) = (&texts.values()[..], texts.offsets().as_slice());
    // A null's key is never stored. It takes a filled cell's, or its empty text would pass for the column's least value.
    let Some(filled) = (0..texts.len()).find(|row| texts.is_valid(*row)) else {
        return Ok((column, vec![Encoding::Plain]));
    };
    let text = |row: usize| {
        let row = if offsets[row] == offsets[row + 1] { filled } else { row };
        Piece::of(bytes, offsets[row] as usize..offsets[row + 1] as usize)
    };
    for first in (0..texts.len()).step_by(STRETCH) {
        keys.append(&mut table.number_all(STRETCH.min(texts.len() - first), |index| text(first + index)));
        if table.len() * 4 > keys.len() * 3 {
            return Ok((column, vec![Encoding::Plain]));
        }
    }
    let values = Utf8Array::<i64>::from_iter_values(
        table.entries().map(|entry| String::from_utf8_lossy(table.key(entry).bytes())),
    );
    let keys = PrimitiveArray::from_vec(keys).with_validity(texts.validity().cloned());
    Ok((DictionaryArray::<u32>::try_from_keys(keys, values.boxed(), false)?.boxed(), vec![Encoding::RleDictionary]))
}
