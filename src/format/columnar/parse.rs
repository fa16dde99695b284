//! From a typed value's plain text back to the value. Going there and back loses nothing.

use jiff::{
    SignedDuration,
    civil::{Date, DateTime, Time},
};
use polars::prelude::*;
use polars_arrow::array::{PrimitiveArray, Utf8Array};
use polars_compute::decimal::str_to_dec128;
use serde_json::Value;

use super::{
    LEVEL,
    values::{EPOCH, nanoseconds},
};
use crate::data::UTC;

/// The values of a column's texts, or the place of the first text that is not of the type.
pub fn column(texts: &Utf8Array<i64>, dtype: &DataType) -> Result<PolarsResult<Series>, usize> {
    #[inline(always)]
    fn each<'a, T: Default>(texts: &'a Utf8Array<i64>, parse: impl Fn(&'a str) -> Option<T>) -> Result<Vec<T>, usize> {
        let mut values = Vec::with_capacity(texts.len());
        for text in texts.values_iter() {
            values.push(if text.is_empty() { T::default() } else { parse(text).ok_or(values.len())? });
        }
        Ok(values)
    }
    // Values that are stored as one number each need no list of `AnyValue`s.
    macro_rules! stored_as {
        ($native:ty, $($variant:ident)|+) => {{
            let stored = |text| match parse(text, dtype)? {
                $(AnyValue::$variant(number, ..))|+ => Some(number),
                _ => None,
            };
            let numbers = PrimitiveArray::<$native>::from_vec(each(texts, stored)?);
            let numbers = numbers.with_validity(texts.validity().cloned()).to(dtype.to_arrow(LEVEL));
            Series::from_arrow(PlSmallStr::EMPTY, numbers.boxed())
        }};
    }
    Ok(match dtype {
        DataType::Int32 | DataType::Date => stored_as!(i32, Int32 | Date),
        DataType::Int64 | DataType::Datetime(..) => stored_as!(i64, Int64 | Datetime),
        DataType::Float64 => stored_as!(f64, Float64),
        DataType::Decimal(..) => stored_as!(i128, Decimal),
        _ => {
            Series::from_any_values_and_dtype(PlSmallStr::EMPTY, &each(texts, |text| parse(text, dtype))?, dtype, true)
        }
    })
}

/// The value whose text this is, if it is one of the type.
#[inline(always)]
fn parse<'a>(text: &'a str, dtype: &'a DataType) -> Option<AnyValue<'a>> {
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
            AnyValue::Datetime(text.parse().ok().or_else(since)?, *unit, zone.as_ref())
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
