//! A small Arrow stream that is in memory, as Spark's replies are.

use std::io::Cursor;

use polars::prelude::*;
use polars_arrow::{array::new_empty_array, io::ipc::read as ipc};

use super::{guarded, types::series, values};
use crate::data::{Cells, Result};

fn with_frame<T>(mut stream: &[u8], then: impl FnOnce(DataFrame) -> PolarsResult<T>) -> Result<T> {
    guarded("an Arrow stream", "choose columns of other types", || {
        let metadata = ipc::read_stream_metadata(&mut stream)?;
        let empty = |field: &ArrowField| (field.name.clone(), vec![new_empty_array(field.dtype.clone())]);
        let mut columns: Vec<_> = metadata.schema.iter_values().map(empty).collect();
        for batch in ipc::StreamReader::new(Cursor::new(stream), metadata, None) {
            let ipc::StreamState::Some(batch) = batch? else { break };
            columns.iter_mut().zip(batch.into_arrays()).for_each(|((_, arrays), array)| arrays.push(array));
        }
        let columns = columns.into_iter().map(|(name, arrays)| Ok(series(arrays)?.with_name(name).into_column()));
        then(DataFrame::new_infer_height(columns.collect::<PolarsResult<_>>()?)?)
    })
}

/// Its rows, as text.
pub fn arrow_strings(stream: &[u8]) -> Result<Vec<Vec<String>>> {
    with_frame(stream, |frame| {
        let (mut rows, all) = (vec![Vec::new(); frame.height()], (0..frame.height() as u32).collect::<Vec<_>>());
        for column in frame.columns() {
            let mut cells = Cells::of_one_column(all.len());
            values::render(column.as_materialized_series(), &all, &mut cells)?;
            let text = |row: &u32| String::from_utf8_lossy(cells.column(0).cell(*row)).into_owned();
            rows.iter_mut().zip(all.iter().map(text)).for_each(|(row, cell)| row.push(cell));
        }
        Ok(rows)
    })
}

pub fn arrow_as_parquet(stream: &[u8]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    with_frame(stream, |mut frame| ParquetWriter::new(&mut file).finish(&mut frame)).map(|_| file)
}
