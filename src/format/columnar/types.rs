//! Arrow arrays as series. A type that this build of Polars lacks becomes the nearest one that it has.

use polars::prelude::*;
use polars_arrow::{
    array::{Array, DictionaryArray, DictionaryKey, FixedSizeBinaryArray, PrimitiveArray},
    datatypes::ExtensionType,
};
use polars_utils::float16::pf16;

const UUID: &str = "arrow.uuid";

pub fn uuid() -> ArrowDataType {
    let inner = ArrowDataType::FixedSizeBinary(16);
    ArrowDataType::Extension(Box::new(ExtensionType { name: UUID.into(), inner, metadata: None }))
}

fn is_uuid(dtype: &ArrowDataType) -> bool {
    matches!(dtype, ArrowDataType::Extension(extension) if extension.name == UUID)
}

pub fn supported(dtype: &ArrowDataType) -> ArrowDataType {
    let inner = |field: &ArrowField| ArrowField::new(field.name.clone(), supported(&field.dtype), true);
    match dtype.to_storage() {
        _ if is_uuid(dtype) => ArrowDataType::Utf8View,
        ArrowDataType::Dictionary(_, values, _) => match supported(values) {
            ArrowDataType::Utf8 | ArrowDataType::LargeUtf8 => ArrowDataType::Utf8View,
            other => other,
        },
        ArrowDataType::Float16 => ArrowDataType::Float32,
        ArrowDataType::Timestamp(unit, Some(zone)) if zone.starts_with(['+', '-']) => {
            ArrowDataType::Timestamp(*unit, Some("UTC".into()))
        }
        ArrowDataType::List(field) | ArrowDataType::LargeList(field) | ArrowDataType::FixedSizeList(field, _) => {
            ArrowDataType::LargeList(Box::new(inner(field)))
        }
        ArrowDataType::Struct(fields) => ArrowDataType::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    }
}

/// The values of a dictionary, if the array is one with keys of this type.
fn looked_up<K: DictionaryKey>(array: &dyn Array) -> Option<PolarsResult<Series>> {
    let dictionary = array.as_any().downcast_ref::<DictionaryArray<K>>()?;
    let keys: IdxCa = dictionary.keys_iter().map(|key| key.map(|key| key as IdxSize)).collect();
    Some(series_of(dictionary.values().clone()).and_then(|values| values.take(&keys)))
}

/// A UUID is text, so that it joins to the same UUID in a text file.
fn uuid_text(bytes: &[u8]) -> String {
    let dash = |index| if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" };
    bytes.iter().enumerate().map(|(index, byte)| format!("{}{byte:02x}", dash(index))).collect()
}

fn series_of(mut array: Box<dyn Array>) -> PolarsResult<Series> {
    let signed = [looked_up::<i8>, looked_up::<i16>, looked_up::<i32>, looked_up::<i64>];
    let unsigned = [looked_up::<u8>, looked_up::<u16>, looked_up::<u32>, looked_up::<u64>];
    if let Some(values) = signed.iter().chain(&unsigned).find_map(|look_up| look_up(&*array)) {
        return values;
    } else if let Some(ids) = array.as_any().downcast_ref::<FixedSizeBinaryArray>().filter(|_| is_uuid(array.dtype())) {
        return Ok(ids.iter().map(|id| id.map(uuid_text)).collect::<StringChunked>().into_series());
    } else if let Some(halves) = array.as_any().downcast_ref::<PrimitiveArray<pf16>>() {
        return Ok(halves.iter().map(|half| half.copied().map(f32::from)).collect::<Float32Chunked>().into_series());
    }
    *array.dtype_mut() = array.dtype().to_storage().clone();
    let dtype = supported(array.dtype());
    if dtype != *array.dtype() {
        array = polars_compute::cast::cast_default(&*array, &dtype)?;
    }
    Series::from_arrow(PlSmallStr::EMPTY, array)
}

/// The chunks of a column as one series.
pub fn series(arrays: Vec<Box<dyn Array>>) -> PolarsResult<Series> {
    let mut chunks = arrays.into_iter().map(series_of);
    let first = chunks.next().ok_or_else(|| polars_err!(ComputeError: "a column has no data"))?;
    chunks.try_fold(first?, |mut all, chunk| all.append_owned(chunk?).map(drop).map(|()| all))
}

#[cfg(test)]
mod tests {
    use polars_arrow::array::Utf8Array;

    use super::*;

    #[test]
    fn categories_and_uuids_read_as_text() {
        let values = Utf8Array::<i32>::from_slice(["low", "high"]).boxed();
        let categories =
            DictionaryArray::try_from_keys(PrimitiveArray::from([Some(1i8), None, Some(0)]), values, false);
        let ids = FixedSizeBinaryArray::new(uuid(), (0..16).collect::<Vec<u8>>().into(), None);
        let texts = series(vec![categories.unwrap().boxed(), ids.boxed()]).unwrap();
        let expected = [Some("high"), None, Some("low"), Some("00010203-0405-0607-0809-0a0b0c0d0e0f")];
        assert_eq!(texts.str().unwrap().iter().collect::<Vec<_>>(), expected);
    }
}
