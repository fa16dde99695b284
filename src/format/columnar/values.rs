//! A typed value's plain text, and the way back. Going there and back loses nothing.

use std::io::Write;

use jiff::{
    SignedDuration,
    civil::{Date, DateTime, Time},
};
use polars::prelude::*;
use polars_arrow::array::{Array, View};
use polars_compute::decimal::{DecimalFmtBuffer, str_to_dec128};
use serde_json::Value;

use crate::data::{BLOCK, Cells, Piece};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const UTC: &str = "+00:00";

/// Writes the text of these rows into `cells`, which has a span for every row of the series.
pub fn render(series: &Series, rows: &[u32], cells: &mut Cells) -> PolarsResult<()> {
    fn each(rows: &[u32], cells: &mut Cells, mut write: impl FnMut(usize, &mut Vec<u8>)) {
        cells.bytes.reserve(rows.len() * 16);
        for &row in rows {
            cells.starts[row as usize] = cells.bytes.len() as u32;
            write(row as usize, &mut cells.bytes);
            cells.ends[row as usize] = cells.bytes.len() as u32;
        }
    }
    let series = series.rechunk();
    match series.dtype() {
        DataType::String => {
            let strings = series.str()?.downcast_as_array();
            let (views, buffers, validity) = (&strings.views()[..], &strings.data_buffers()[..], strings.validity());
            let inline: &[u8] = bytemuck::cast_slice(views);
            each(rows, cells, |row, out| {
                if validity.is_none_or(|validity| validity.get_bit(row)) {
                    // A view is 16 bytes: the length, and then a short string itself or else where a long one is.
                    let View { length, buffer_idx, offset, .. } = views[row];
                    let elsewhere = (buffers.get(buffer_idx as usize).map_or(inline, |buffer| buffer), offset as usize);
                    let is_inline = length <= View::MAX_INLINE_SIZE;
                    let (buffer, start) = std::hint::select_unpredictable(is_inline, (inline, row * 16 + 4), elsewhere);
                    Piece::of(buffer, start..start + length as usize).append_to::<BLOCK>(out);
                }
            });
        }
        DataType::Int64 => {
            let (integers, mut digits) = (series.i64()?.downcast_as_array(), itoa::Buffer::new());
            each(rows, cells, |row, out| {
                if !integers.is_null(row) {
                    out.extend_from_slice(digits.format(integers.value(row)).as_bytes());
                }
            });
        }
        _ => each(rows, cells, |row, out| _ = write_text(&series.get(row).unwrap_or_default(), out)),
    }
    Ok(())
}

fn nanoseconds(unit: TimeUnit) -> i128 {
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
        AnyValue::Float64(number) => write!(out, "{number}"),
        AnyValue::Decimal(units, _, scale) => {
            out.write_all(DecimalFmtBuffer::new().format_dec128(*units, *scale, false, false).as_bytes())
        }
        AnyValue::Date(days) => match EPOCH.date().checked_add(SignedDuration::from_hours(i64::from(*days) * 24)) {
            Ok(date) => write!(out, "{date}"),
            Err(_) => write!(out, "{days}"),
        },
        AnyValue::Datetime(count, unit, zone) => match EPOCH.checked_add(duration(*count, *unit)) {
            Ok(time) => write!(out, "{} {}{}", time.date(), time.time(), if zone.is_some() { UTC } else { "" }),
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

/// The value whose text this is, if it is one of the type.
pub fn parse<'a>(text: &'a str, dtype: &DataType) -> Option<AnyValue<'a>> {
    let count = |since: SignedDuration, unit| i64::try_from(since.as_nanos() / nanoseconds(unit)).ok();
    Some(match dtype {
        DataType::String => AnyValue::String(text),
        DataType::Boolean => AnyValue::Boolean(text.parse().ok()?),
        DataType::Float32 => AnyValue::Float32(text.parse().ok()?),
        DataType::Float64 => AnyValue::Float64(text.parse().ok()?),
        DataType::Int8 => AnyValue::Int8(text.parse().ok()?),
        DataType::Int16 => AnyValue::Int16(text.parse().ok()?),
        DataType::Int32 => AnyValue::Int32(text.parse().ok()?),
        DataType::Int64 => AnyValue::Int64(text.parse().ok()?),
        DataType::UInt8 => AnyValue::UInt8(text.parse().ok()?),
        DataType::UInt16 => AnyValue::UInt16(text.parse().ok()?),
        DataType::UInt32 => AnyValue::UInt32(text.parse().ok()?),
        DataType::UInt64 => AnyValue::UInt64(text.parse().ok()?),
        DataType::Int128 => AnyValue::Int128(text.parse().ok()?),
        DataType::Decimal(precision, scale) => {
            AnyValue::Decimal(str_to_dec128(text.as_bytes(), *precision, *scale, false)?, *precision, *scale)
        }
        DataType::Date => {
            let days = || Some((text.parse::<Date>().ok()?.duration_since(EPOCH.date()).as_hours() / 24) as i32);
            AnyValue::Date(text.parse().ok().or_else(days)?)
        }
        DataType::Datetime(unit, zone) => {
            let since = || count(text.trim_end_matches(UTC).parse::<DateTime>().ok()?.duration_since(EPOCH), *unit);
            AnyValue::DatetimeOwned(text.parse().ok().or_else(since)?, *unit, zone.clone().map(Arc::new))
        }
        DataType::Time => {
            AnyValue::Time(count(text.parse::<Time>().ok()?.duration_since(Time::midnight()), TimeUnit::Nanoseconds)?)
        }
        DataType::Duration(unit) => AnyValue::Duration(count(text.parse().ok()?, *unit)?, *unit),
        DataType::Binary => {
            let mut pieces = text.split("\\x");
            let mut bytes = pieces.next()?.as_bytes().to_vec();
            for piece in pieces {
                bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
                bytes.extend_from_slice(&piece.as_bytes()[2..]);
            }
            AnyValue::BinaryOwned(bytes)
        }
        DataType::List(_) | DataType::Struct(_) => from_json(&serde_json::from_str(text).ok()?, dtype)?,
        _ => return None,
    })
}

fn from_json(json: &Value, dtype: &DataType) -> Option<AnyValue<'static>> {
    Some(match (json, dtype) {
        (Value::Null, _) => AnyValue::Null,
        (Value::Array(items), DataType::List(inner)) => {
            let items = items.iter().map(|item| from_json(item, inner)).collect::<Option<Vec<_>>>()?;
            AnyValue::List(Series::from_any_values_and_dtype(PlSmallStr::EMPTY, &items, inner, true).ok()?)
        }
        (Value::Object(object), DataType::Struct(fields)) => {
            let items = fields
                .iter()
                .map(|field| from_json(object.get(field.name.as_str())?, &field.dtype))
                .collect::<Option<_>>()?;
            AnyValue::StructOwned(Box::new((items, fields.clone())))
        }
        (Value::String(text), _) => parse(text, dtype)?.into_static(),
        (other, _) => parse(&other.to_string(), dtype)?.into_static(),
    })
}
