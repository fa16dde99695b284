//! Arrow arrays as series. A type that this build of Polars lacks becomes the nearest one that it has.

use polars::prelude::*;
use polars_arrow::{
    array::{
        Array, DictionaryArray, DictionaryKey, FixedSizeBinaryArray, FixedSizeListArray, ListArray, MapArray,
        PrimitiveArray, StructArray, Utf8ViewArray,
    },
    datatypes::{ExtensionType, TimeUnit},
    offset::{Offsets, OffsetsBuffer},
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

/// A field as Parquet stores it. Polars decodes by the type that the writer had, which may differ.
pub fn as_in_parquet(field: &ArrowField) -> ArrowField {
    let inner = |field: &ArrowField| Box::new(as_in_parquet(field));
    let dtype = match &field.dtype {
        ArrowDataType::Dictionary(_, values, _) => match &**values {
            ArrowDataType::Utf8 | ArrowDataType::LargeUtf8 => ArrowDataType::Utf8View,
            other => other.clone(),
        },
        ArrowDataType::Time32(TimeUnit::Second) => ArrowDataType::Time32(TimeUnit::Millisecond),
        ArrowDataType::List(item) => ArrowDataType::List(inner(item)),
        ArrowDataType::LargeList(item) => ArrowDataType::LargeList(inner(item)),
        ArrowDataType::FixedSizeList(item, length) => ArrowDataType::FixedSizeList(inner(item), *length),
        ArrowDataType::Map(pair, is_sorted) => ArrowDataType::Map(inner(pair), *is_sorted),
        ArrowDataType::Struct(fields) => ArrowDataType::Struct(fields.iter().map(as_in_parquet).collect()),
        other => other.clone(),
    };
    // Without its metadata, a categorical column decodes straight to its values.
    ArrowField::new(field.name.clone(), dtype, field.is_nullable)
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

/// The offsets and the items of any kind of list.
fn list_parts(array: &dyn Array) -> Option<(OffsetsBuffer<i64>, &dyn Array)> {
    let any = array.as_any();
    let fixed =
        |list: &FixedSizeListArray| Offsets::try_from_lengths(std::iter::repeat_n(list.size(), list.len())).ok();
    (any.downcast_ref::<ListArray<i64>>().map(|list| (list.offsets().clone(), &**list.values())))
        .or_else(|| any.downcast_ref::<ListArray<i32>>().map(|list| (list.offsets().into(), &**list.values())))
        .or_else(|| any.downcast_ref::<MapArray>().map(|map| (map.offsets().into(), &**map.field())))
        .or_else(|| any.downcast_ref().and_then(|list| Some((fixed(list)?.into(), &**list.values()))))
}

/// The same values, in types that Polars has, at every depth.
fn supported(array: &dyn Array) -> PolarsResult<Box<dyn Array>> {
    let signed = [looked_up::<i8>, looked_up::<i16>, looked_up::<i32>, looked_up::<i64>];
    let unsigned = [looked_up::<u8>, looked_up::<u16>, looked_up::<u32>, looked_up::<u64>];
    let (any, validity) = (array.as_any(), array.validity().cloned());
    if let Some(values) = signed.iter().chain(&unsigned).find_map(|look_up| look_up(array)) {
        return Ok(values?.rechunk().to_arrow(0, CompatLevel::newest()));
    } else if let Some(ids) = any.downcast_ref::<FixedSizeBinaryArray>().filter(|_| is_uuid(array.dtype())) {
        return Ok(Utf8ViewArray::from_slice(ids.iter().map(|id| id.map(uuid_text)).collect::<Vec<_>>()).boxed());
    } else if let Some(halves) = any.downcast_ref::<PrimitiveArray<pf16>>() {
        return Ok(halves.iter().map(|half| half.copied().map(f32::from)).collect::<PrimitiveArray<f32>>().boxed());
    } else if let Some((offsets, items)) = list_parts(array) {
        let items = supported(items)?;
        return Ok(ListArray::try_new(
            ListArray::<i64>::default_datatype(items.dtype().clone()),
            offsets,
            items,
            validity,
        )?
        .boxed());
    } else if let Some(record) = any.downcast_ref::<StructArray>() {
        let values: Vec<_> = record.values().iter().map(|values| supported(&**values)).collect::<PolarsResult<_>>()?;
        let fields = record
            .fields()
            .iter()
            .zip(&values)
            .map(|(field, values)| ArrowField::new(field.name.clone(), values.dtype().clone(), true));
        return Ok(
            StructArray::try_new(ArrowDataType::Struct(fields.collect()), record.len(), values, validity)?.boxed()
        );
    }
    let mut array = array.to_boxed();
    *array.dtype_mut() = array.dtype().to_storage().clone();
    match array.dtype() {
        ArrowDataType::Date64 => return polars_compute::cast::cast_default(&*array, &ArrowDataType::Date32),
        ArrowDataType::Timestamp(unit, Some(zone)) if zone.starts_with(['+', '-']) => {
            *array.dtype_mut() = ArrowDataType::Timestamp(*unit, Some("UTC".into()));
        }
        dtype @ (ArrowDataType::Interval(_) | ArrowDataType::Union(_)) => {
            polars_bail!(ComputeError: "its type, {dtype:?}, can't be read");
        }
        _ => {}
    }
    Ok(array)
}

fn series_of(array: Box<dyn Array>) -> PolarsResult<Series> {
    Series::from_arrow(PlSmallStr::EMPTY, supported(&*array)?)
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
