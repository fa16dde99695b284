//! Reads a row group at a time with `pread`, and a column only once a job asks for it.

use std::{
    cell::{Cell, OnceCell},
    io::{Cursor, Read, Seek, SeekFrom},
    sync::Arc,
};

use parking_lot::Mutex;
use polars::prelude::*;
use polars_arrow::{
    array::{Array, Utf8Array, new_empty_array},
    io::ipc::{IpcSchema, read as ipc},
};
use polars_compute::cast::cast_default;
use polars_parquet::{parquet::schema::types::PrimitiveLogicalType, read as parquet};

use super::{
    guarded,
    types::{as_in_parquet, series, uuid},
    values,
};
use crate::{
    data::{Batch, Cells, Counter, Kind, LazyColumns, Origin, Result, Size, Split, Splits, Tally, Visit},
    format::{
        Format,
        snapshot::{Reader, Snapshot},
        text::Slot,
    },
};

const REMEDY: &str = "check that the file is whole, and that --format is right";

pub struct ColumnarFile {
    pub file: Arc<Snapshot>,
    fields: Vec<ArrowField>,
    index: Index,
}

enum Index {
    Parquet(Box<parquet::FileMetadata>),
    ArrowFile(Box<ipc::FileMetadata>, ipc::Dictionaries),
    /// The streaming form has no index, so it is read from the start.
    ArrowStream,
}

/// A reader whose position can be asked for after Polars has taken it.
#[derive(Clone)]
struct Shared(Arc<Mutex<Reader>>);

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.lock().read(buffer)
    }
}

impl Seek for Shared {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        self.0.lock().seek(to)
    }
}

/// A group's column.
enum Loaded {
    /// Strings as most Arrow files have them. A series would turn them into views first.
    Texts(Utf8Array<i64>),
    Series(Series),
}

impl Loaded {
    fn of(arrays: Vec<Box<dyn Array>>, rows: usize) -> PolarsResult<Self> {
        let length: usize = arrays.iter().map(|array| array.len()).sum();
        polars_ensure!(length == rows, ComputeError: "a column has fewer rows than its group");
        if let [array] = &arrays[..]
            && matches!(array.dtype(), ArrowDataType::Utf8 | ArrowDataType::LargeUtf8)
            && let Some(texts) =
                cast_default(&**array, &ArrowDataType::LargeUtf8)?.as_any().downcast_ref::<Utf8Array<i64>>()
        {
            return Ok(Self::Texts(texts.clone()));
        }
        series(arrays).map(Self::Series)
    }
}

/// A row group or a record batch.
struct Group<'a> {
    file: &'a ColumnarFile,
    reader: Reader,
    number: usize,
    before: u64,
    rows: usize,
    columns: Vec<OnceCell<Loaded>>,
    bytes_read: Cell<usize>,
}

impl ColumnarFile {
    pub fn open(file: Arc<Snapshot>, format: Format) -> Result<Self> {
        let mut reader = file.reader()?;
        let mut magic = [0; 6];
        reader.read_at(0, &mut magic)?;
        let (fields, index) = guarded(&file.name, REMEDY, || {
            let fields = |schema: &ArrowSchema, stored: &IpcSchema| {
                polars_ensure!(schema.len() == stored.fields.len(), ComputeError: "two of its columns have the same name");
                Ok(schema.iter_values().cloned().collect::<Vec<_>>())
            };
            Ok(if format == Format::Parquet {
                let metadata = parquet::read_metadata(&mut reader)?;
                // Spark's and Hive's timestamps reach the year 9999, and nanoseconds only 2262.
                let options =
                    parquet::schema::SchemaInferenceOptions { int96_coerce_to_timeunit: ArrowTimeUnit::Microsecond };
                let schema = parquet::schema::infer_schema_with_options(&metadata, &Some(options))?;
                let mut fields: Vec<_> = schema.iter_values().map(as_in_parquet).collect();
                // Polars takes a UUID for any 16 bytes.
                let leaves = metadata
                    .schema()
                    .columns()
                    .iter()
                    .filter(|leaf| leaf.path_in_schema.len() == 1)
                    .map(|leaf| &leaf.descriptor.primitive_type);
                for leaf in leaves.filter(|leaf| leaf.logical_type == Some(PrimitiveLogicalType::Uuid)) {
                    fields
                        .iter_mut()
                        .filter(|field| field.name == leaf.field_info.name)
                        .for_each(|field| field.dtype = uuid());
                }
                (fields, Index::Parquet(Box::new(metadata)))
            } else if magic == *b"ARROW1" {
                let metadata = ipc::read_file_metadata(&mut reader)?;
                let dictionaries =
                    ipc::read_file_dictionaries(&mut reader, &metadata, &mut Vec::new(), Default::default())?;
                (fields(&metadata.schema, &metadata.ipc_schema)?, Index::ArrowFile(Box::new(metadata), dictionaries))
            } else {
                let metadata = ipc::read_stream_metadata(&mut reader)?;
                (fields(&metadata.schema, &metadata.ipc_schema)?, Index::ArrowStream)
            })
        })?;
        Ok(Self { file, fields, index })
    }

    /// The columns' names and types. One of a type that can't be read fails only when it is used.
    pub fn columns(&self) -> impl Iterator<Item = (String, Kind)> {
        self.fields.iter().map(|field| {
            let empty = guarded("", "", || series(vec![new_empty_array(field.dtype.clone())]));
            let kind = match empty.as_ref().map(|series| series.dtype()) {
                Ok(DataType::String) | Err(_) => Kind::Text,
                Ok(dtype) => Kind::Typed(dtype.clone()),
            };
            (field.name.to_string(), kind)
        })
    }

    pub fn size(&self) -> Size {
        let stored = self.file.length().unwrap_or(0);
        let as_text = match &self.index {
            // A dictionary-encoded cell takes a few bits in the file, and several bytes as text.
            Index::Parquet(metadata) => {
                let unpacked: u64 =
                    metadata.row_groups.iter().map(|group| group.total_byte_size() as u64).fold(0, u64::saturating_add);
                unpacked.max((metadata.num_rows as u64).saturating_mul(self.fields.len() as u64 * 8))
            }
            _ => stored,
        };
        let rows = match &self.index {
            Index::ArrowStream => None,
            _ => self.groups().ok().and_then(|groups| {
                groups.map(|group| Some(group.ok()?.1 as u64)).try_fold(0u64, |sum, rows| sum.checked_add(rows?))
            }),
        };
        Size { stored, as_text: Some(as_text), rows }
    }

    pub fn splits<'a>(&'a self, size: usize, slots: &'a [Slot]) -> Splits<'a> {
        let mut before = 0;
        let groups = self.groups().unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
        Box::new(groups.enumerate().map(move |(number, group)| {
            let (reader, rows, loaded) = group?;
            let mut columns: Vec<OnceCell<_>> = loaded.into_iter().map(OnceCell::from).collect();
            columns.resize_with(self.fields.len(), OnceCell::new);
            let group = Group { file: self, reader, number, before, rows, columns, bytes_read: Cell::new(0) };
            before += rows as u64;
            Ok(Box::new(move |_: &mut Cells, tally: &mut Tally, visit: &mut Visit<'_>| {
                group.visit(size, slots, tally, visit)
            }) as Split)
        }))
    }

    /// Each group's row count, with its columns if they had to be read to find it.
    #[allow(clippy::type_complexity)]
    fn groups(&self) -> Result<Box<dyn Iterator<Item = Result<(Reader, usize, Vec<Loaded>)>> + Send + '_>> {
        let (reader, name) = (self.file.reader()?, &self.file.name);
        Ok(match &self.index {
            Index::Parquet(metadata) => Box::new(
                metadata.row_groups.iter().map(move |group| Ok((reader.clone(), group.num_rows(), Vec::new()))),
            ),
            Index::ArrowFile(metadata, _) => Box::new(metadata.blocks.chunks(1).map(move |block| {
                let rows = guarded(name, REMEDY, || ipc::get_row_count_from_blocks(&mut reader.clone(), block))?;
                Ok((reader.clone(), rows as usize, Vec::new()))
            })),
            Index::ArrowStream => {
                let mut stream = Shared(Arc::new(Mutex::new(reader.clone())));
                let metadata = guarded(name, REMEDY, || ipc::read_stream_metadata(&mut stream))?;
                let mut batches = ipc::StreamReader::new(stream.clone(), metadata, None);
                Box::new(std::iter::from_fn(move || {
                    let next = || {
                        let Some(ipc::StreamState::Some(batch)) = batches.next().transpose()? else {
                            // Polars seeks past the end of a batch that is cut short, and stops at the first end marker.
                            let is_at_end = stream.stream_position()? == stream.seek(SeekFrom::End(0))?;
                            polars_ensure!(is_at_end, ComputeError: "the stream does not end where the file does");
                            return Ok(None);
                        };
                        let columns = batch
                            .arrays()
                            .iter()
                            .map(|array| Loaded::of(vec![array.clone()], batch.len()))
                            .collect::<PolarsResult<_>>()?;
                        Ok(Some((reader.clone(), batch.len(), columns)))
                    };
                    guarded(name, REMEDY, next).transpose()
                }))
            }
        })
    }
}

impl Group<'_> {
    fn visit(&self, size: usize, slots: &[Slot], tally: &mut Tally, visit: &mut Visit<'_>) -> Result<()> {
        let row_bytes = match &self.file.index {
            Index::Parquet(metadata) => metadata.row_groups[self.number].total_byte_size() / self.rows.max(1),
            _ => 0,
        };
        let step = (size / row_bytes.max(slots.len() * 8).max(1)).clamp(1, 8192);
        for offset in (0..self.rows).step_by(step) {
            let slice = Slice { group: self, slots, offset, rows: step.min(self.rows - offset) };
            let origin = Origin::Rows { file: &self.file.file.name, before: self.before + offset as u64 };
            visit(&mut Batch::columnar(&slice, slots.len(), slice.rows, origin), tally)?;
        }
        tally.add(Counter::BytesRead, self.bytes_read.get());
        Ok(())
    }

    fn load(&self, column: usize) -> PolarsResult<Loaded> {
        let field = &self.file.fields[column];
        let arrays = match &self.file.index {
            Index::Parquet(metadata) => {
                let (mut pages, mut types) = (Vec::new(), Vec::new());
                for chunk in metadata.row_groups[self.number].columns_under_root_iter(&field.name).into_iter().flatten()
                {
                    let range = chunk.byte_range();
                    polars_ensure!(range.end <= self.file.file.length().unwrap_or(0), ComputeError: "a column lies past the end of the file");
                    let mut bytes = vec![0; (range.end - range.start) as usize];
                    self.reader.read_at(range.start, &mut bytes).map_err(std::io::Error::other)?;
                    self.bytes_read.update(|read| read + bytes.len());
                    let reader = parquet::PageReader::new(Cursor::new(bytes.into()), chunk, Vec::new(), usize::MAX);
                    pages.push(parquet::BasicDecompressor::new(reader, Vec::new()));
                    types.push(&chunk.descriptor().descriptor.primitive_type);
                }
                parquet::column_iter_to_arrays(pages, types, field.clone(), None)?.0
            }
            Index::ArrowFile(metadata, dictionaries) => {
                let (mut reader, [mut message, mut data]) = (self.reader.clone(), [Vec::new(), Vec::new()]);
                self.bytes_read
                    .update(|read| read + metadata.blocks[self.number].body_length as usize / self.columns.len());
                ipc::read_batch(
                    &mut reader,
                    dictionaries,
                    metadata,
                    Some(&[column]),
                    None,
                    self.number,
                    false,
                    &mut message,
                    &mut data,
                    Default::default(),
                )?
                .into_arrays()
            }
            Index::ArrowStream => Vec::new(),
        };
        Loaded::of(arrays, self.rows)
    }
}

/// One batch's rows of a group.
struct Slice<'a> {
    group: &'a Group<'a>,
    slots: &'a [Slot],
    offset: usize,
    rows: usize,
}

impl Slice<'_> {
    /// Calls `read` with this batch's part of one of the file's columns.
    fn with_column<T>(&self, column: usize, read: impl FnOnce(Loaded) -> PolarsResult<T>) -> Result<T> {
        let Group { file, columns, .. } = self.group;
        let place = format!("{}, column {}", file.file.name, file.fields[column].name);
        guarded(&place, "check that the file is whole, or leave the column out with --select", || {
            let loaded = match columns[column].get() {
                Some(loaded) => loaded,
                None => self.group.load(column).map(|loaded| columns[column].get_or_init(|| loaded))?,
            };
            read(match loaded {
                Loaded::Texts(texts) => Loaded::Texts(texts.clone().sliced(self.offset, self.rows)),
                Loaded::Series(series) => Loaded::Series(series.slice(self.offset as i64, self.rows)),
            })
        })
    }
}

impl LazyColumns for Slice<'_> {
    fn render(&self, column: usize, rows: &[u32]) -> Result<Cells> {
        let mut cells = Cells::of_one_column(self.rows);
        match &self.slots[column] {
            _ if rows.is_empty() => {}
            Slot::Constant(text) => {
                cells.bytes.extend_from_slice(text.as_bytes());
                cells.ends.fill(text.len() as u32);
            }
            Slot::Cell(column) => self.with_column(*column, |loaded| match loaded {
                Loaded::Texts(texts) => {
                    values::render_texts(&texts, rows, &mut cells);
                    Ok(())
                }
                Loaded::Series(series) => values::render(&series, rows, &mut cells),
            })?,
        }
        cells.ascii = cells.bytes.is_ascii();
        Ok(cells)
    }

    fn typed(&self, column: usize, rows: &[u32]) -> Result<Option<Series>> {
        let Slot::Cell(column) = self.slots[column] else { return Ok(None) };
        self.with_column(column, |loaded| match loaded {
            Loaded::Texts(_) => Ok(None),
            Loaded::Series(series) if rows.len() == series.len() => Ok(Some(series)),
            Loaded::Series(series) => series.take_slice(rows).map(Some),
        })
    }
}
