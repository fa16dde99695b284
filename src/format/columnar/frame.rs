//! Rows of text as typed columns, ready to be written.

use std::ops::Range;

use polars::prelude::*;
use polars_arrow::{
    array::{Array, PrimitiveArray, Utf8Array},
    bitmap::Bitmap,
    compute::concatenate::concatenate,
    types::NativeType,
};

use super::{LEVEL, guarded, parse};
use crate::data::{self, BLOCK, Batch, ColumnView, Error, Kind, Result, words};

pub const REMEDY: &str = "write CSV or JSON Lines instead";

fn dtype_of(kind: &Kind) -> &DataType {
    if let Kind::Typed(dtype) = kind { dtype } else { &DataType::String }
}

pub fn arrow_schema(schema: &data::Schema) -> ArrowSchema {
    schema.columns.iter().map(|column| dtype_of(&column.kind).to_arrow_field((&column.name).into(), LEVEL)).collect()
}

pub struct Frame {
    pub rows: usize,
    pub columns: Vec<Box<dyn Array>>,
}

impl Frame {
    /// These columns of a batch, which are those of `schema`, and about how much memory each row takes.
    pub fn of(batch: &Batch<'_>, columns: &[usize], schema: &data::Schema) -> Result<(Self, Vec<usize>)> {
        let mut row_bytes = vec![schema.width() * 8; batch.rows().len()];
        let array = |(&index, column): (&usize, &data::Column)| {
            let dtype = dtype_of(&column.kind);
            let has_fixed_size = dtype.is_bool() || dtype.to_physical().is_primitive_numeric();
            if has_fixed_size
                && let Some(values) = batch.typed(index)?.filter(|values| values.dtype() == dtype)
                && let Some(array) =
                    guarded(&column.name, REMEDY, || Ok(with_zeros_under_nulls(values.rechunk().to_arrow(0, LEVEL))))?
            {
                return Ok(array);
            }
            let texts = texts(batch, batch.column(index)?)?;
            if !has_fixed_size {
                row_bytes.iter_mut().zip(texts.offsets().lengths()).for_each(|(bytes, length)| *bytes += length);
            }
            if *dtype == DataType::String {
                return Ok(texts.boxed());
            }
            let typed = || {
                Ok(match parse::column(&texts, dtype) {
                    Ok(series) => Ok(series?.rechunk().to_arrow(0, LEVEL)),
                    Err(misfit) => Err(misfit),
                })
            };
            guarded(&column.name, REMEDY, typed)?.map_err(|misfit| {
                let [text, name] = [texts.value(misfit), &column.name].map(words::quoted);
                let cause = format!("{text} does not fit the {dtype} column {name}");
                Error::fault(cause).at(batch.place(batch.rows()[misfit])).remedy(REMEDY)
            })
        };
        let columns = columns.iter().zip(&schema.columns).map(array).collect::<Result<_>>()?;
        Ok((Self { rows: batch.rows().len(), columns }, row_bytes))
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| column.sliced(rows.start, rows.len())).collect();
        Self { rows: rows.len(), columns }
    }

    /// The rows of one or more frames.
    pub(super) fn joined(mut frames: Vec<Self>) -> PolarsResult<Self> {
        // A lone array would be passed on as it is, with bits past its end that depend on the splits.
        if let [only] = &frames[..] {
            frames = vec![only.slice(0..1), only.slice(1..only.rows)];
        }
        let column = |index: usize| concatenate(&frames.iter().map(|frame| &*frame.columns[index]).collect::<Vec<_>>());
        let columns = (0..frames[0].columns.len()).map(column).collect::<PolarsResult<_>>()?;
        Ok(Self { rows: frames.iter().map(|frame| frame.rows).sum(), columns })
    }
}

/// What lies under a null depends on how the rows were cut, and would be written too.
fn with_zeros_under_nulls(array: Box<dyn Array>) -> Option<Box<dyn Array>> {
    fn zeroed<T: NativeType>(array: &dyn Array) -> Option<Box<dyn Array>> {
        let numbers = array.as_any().downcast_ref::<PrimitiveArray<T>>()?;
        let values = numbers.iter().map(|number| number.copied().unwrap_or_default()).collect();
        Some(numbers.clone().with_values(values).boxed())
    }
    if !array.has_nulls() {
        return Some(array);
    }
    [zeroed::<i32>, zeroed::<i64>, zeroed::<i128>, zeroed::<f64>].iter().find_map(|zeroed| zeroed(&*array))
}

/// A column's cells, end to end. An empty one is null.
fn texts(batch: &Batch<'_>, cells: ColumnView<'_>) -> Result<Utf8Array<i64>> {
    let rows = batch.rows();
    let (mut bytes, mut offsets) = (Vec::with_capacity(rows.len() * 16), vec![0; rows.len() + 1]);
    for (row, end) in rows.iter().zip(&mut offsets[1..]) {
        cells.piece(*row).append_to::<BLOCK>(&mut bytes);
        *end = bytes.len() as i64;
    }
    let are_filled = offsets.windows(2).map(|ends| ends[0] < ends[1]);
    let validity = (!are_filled.clone().fold(true, |all, one| all & one)).then(|| Bitmap::from_iter(are_filled));
    let array = || Utf8Array::try_new(ArrowDataType::LargeUtf8, offsets.try_into()?, bytes.into(), validity);
    guarded("the output", REMEDY, array)
        .or_else(|error| rows.iter().try_for_each(|row| batch.utf8(cells.cell(*row), *row).map(drop)).and(Err(error)))
}
