//! A typed value's plain text.

use std::io::Write;

use jiff::{
    SignedDuration,
    civil::{DateTime, Time},
};
use polars::prelude::*;
use polars_arrow::array::{Array, Utf8Array, View};
use polars_compute::decimal::DecimalFmtBuffer;

use crate::data::{BLOCK, Cells, Piece, timestamp_text, write_float};

pub const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Gives these rows of `cells` the text that `write` appends for each, unless `array` says that it is null.
#[inline(always)]
fn each(array: &dyn Array, rows: &[u32], cells: &mut Cells, mut write: impl FnMut(usize, &mut Vec<u8>)) {
    let validity = array.validity();
    cells.bytes.reserve(rows.len() * 16);
    for row in rows.iter().map(|row| *row as usize).filter(|row| validity.is_none_or(|validity| validity.get_bit(*row)))
    {
        cells.starts[row] = cells.bytes.len() as u32;
        write(row, &mut cells.bytes);
        cells.ends[row] = cells.bytes.len() as u32;
    }
}

/// As [`render`], for strings that lie end to end.
pub fn render_texts(texts: &Utf8Array<i64>, rows: &[u32], cells: &mut Cells) {
    let (bytes, offsets) = (&texts.values()[..], texts.offsets().as_slice());
    if rows.len() < texts.len() || texts.has_nulls() {
        let text = |row: usize| Piece::of(bytes, offsets[row] as usize..offsets[row + 1] as usize);
        return each(texts, rows, cells, |row, out| text(row).append_to::<BLOCK>(out));
    }
    cells.bytes.extend_from_slice(&bytes[offsets[0] as usize..offsets[rows.len()] as usize]);
    for (places, own) in [(&mut cells.starts, offsets), (&mut cells.ends, &offsets[1..])] {
        places.iter_mut().zip(own).for_each(|(place, offset)| *place = (offset - offsets[0]) as u32);
    }
}

/// Writes the text of these rows into `cells`, which has an empty span for every row of the series.
pub fn render(series: &Series, rows: &[u32], cells: &mut Cells) -> PolarsResult<()> {
    let series = series.rechunk();
    // Values that are stored as one number each need no lookup through the series.
    macro_rules! numbers {
        ($stored:expr, $value:expr) => {{
            let stored = $stored.downcast_as_array();
            each(stored, rows, cells, |row, out| _ = write_text(&$value(stored.value(row)), out))
        }};
    }
    match series.dtype() {
        DataType::String => {
            let strings = series.str()?.downcast_as_array();
            let (views, buffers) = (&strings.views()[..], &strings.data_buffers()[..]);
            let inline: &[u8] = bytemuck::cast_slice(views);
            each(strings, rows, cells, |row, out| {
                // A view is 16 bytes: the length, and then a short string itself or else where a long one is.
                let View { length, buffer_idx, offset, .. } = views[row];
                let elsewhere = (buffers.get(buffer_idx as usize).map_or(inline, |buffer| buffer), offset as usize);
                let is_inline = length <= View::MAX_INLINE_SIZE;
                let (buffer, start) = std::hint::select_unpredictable(is_inline, (inline, row * 16 + 4), elsewhere);
                Piece::of(buffer, start..start + length as usize).append_to::<BLOCK>(out);
            });
        }
        DataType::Int32 => numbers!(series.i32()?, |number: i32| AnyValue::Int64(number.into())),
        DataType::Int64 => numbers!(series.i64()?, AnyValue::Int64),
        DataType::Float64 => numbers!(series.f64()?, AnyValue::Float64),
        DataType::Date => numbers!(series.date()?.physical(), AnyValue::Date),
        DataType::Datetime(unit, zone) => {
            numbers!(series.datetime()?.physical(), |count| AnyValue::Datetime(count, *unit, zone.as_ref()))
        }
        DataType::Decimal(precision, scale) => {
            numbers!(series.decimal()?.physical(), |units| AnyValue::Decimal(units, *precision, *scale))
        }
        _ => each(&*series.chunks()[0], rows, cells, |row, out| {
            _ = write_text(&series.get(row).unwrap_or_default(), out)
        }),
    }
    Ok(())
}

pub fn nanoseconds(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Nanoseconds => 1,
        TimeUnit::Microseconds => 1_000,
        TimeUnit::Milliseconds => 1_000_000,
    }
}

fn duration(count: i64, unit: TimeUnit) -> SignedDuration {
    SignedDuration::from_nanos_i128(i128::from(count) * nanoseconds(unit))
}

/// A date outside the years -9999 to 9999 is written as its stored integer.
fn write_text(value: &AnyValue<'_>, out: &mut Vec<u8>) -> std::io::Result<()> {
    match value {
        AnyValue::Null => Ok(()),
        AnyValue::String(text) => out.write_all(text.as_bytes()),
        AnyValue::Boolean(value) => write!(out, "{value}"),
        AnyValue::Float32(number) => write!(out, "{number}"),
        AnyValue::Float64(number) => {
            write_float(*number, out);
            Ok(())
        }
        AnyValue::Int64(number) => out.write_all(itoa::Buffer::new().format(*number).as_bytes()),
        AnyValue::Decimal(units, _, scale) => {
            out.write_all(DecimalFmtBuffer::new().format_dec128(*units, *scale, false, false).as_bytes())
        }
        AnyValue::Date(days) => match EPOCH.date().checked_add(SignedDuration::from_hours(i64::from(*days) * 24)) {
            Ok(date) => write!(out, "{date}"),
            Err(_) => write!(out, "{days}"),
        },
        AnyValue::Datetime(count, unit, zone) => match EPOCH.checked_add(duration(*count, *unit)) {
            Ok(time) => write!(out, "{}", timestamp_text(time, zone.is_some())),
            Err(_) => write!(out, "{count}"),
        },
        AnyValue::Time(count) => write!(out, "{}", Time::midnight().saturating_add(SignedDuration::from_nanos(*count))),
        AnyValue::Duration(count, unit) => write!(out, "{}", duration(*count, *unit)),
        AnyValue::Binary(bytes) => bytes.utf8_chunks().try_for_each(|chunk| {
            for &byte in chunk.valid().as_bytes() {
                if byte == b'\\' || byte.is_ascii_control() { write!(out, "\\x{byte:02X}")? } else { out.push(byte) }
            }
            chunk.invalid().iter().try_for_each(|byte| write!(out, "\\x{byte:02X}"))
        }),
        AnyValue::List(_) | AnyValue::Struct(..) => write_json(value, out),
        integer => out.write_all(itoa::Buffer::new().format(integer.extract::<i128>().unwrap_or_default()).as_bytes()),
    }
}

fn write_json(value: &AnyValue<'_>, out: &mut Vec<u8>) -> std::io::Result<()> {
    match value {
        AnyValue::Null => out.write_all(b"null"),
        AnyValue::List(items) => {
            out.push(b'[');
            for (index, item) in items.rechunk().iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write_json(&item, out)?;
            }
            out.write_all(b"]")
        }
        AnyValue::Struct(_, _, fields) => {
            out.push(b'{');
            for (index, (field, item)) in fields.iter().zip(value._iter_struct_av()).enumerate() {
                out.extend((index > 0).then_some(b','));
                serde_json::to_writer(&mut *out, field.name.as_str())?;
                out.push(b':');
                write_json(&item, out)?;
            }
            out.write_all(b"}")
        }
        _ if value.is_boolean()
            || (value.is_primitive_numeric() && value.extract::<f64>().is_some_and(f64::is_finite)) =>
        {
            write_text(value, out)
        }
        _ => {
            let mut text = Vec::new();
            write_text(value, &mut text)?;
            Ok(serde_json::to_writer(out, &String::from_utf8_lossy(&text))?)
        }
    }
}
