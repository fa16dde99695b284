//! JSON Lines output. Typed cells keep their types, text stays text, and empty is null.

use polars::prelude::DataType;

use crate::data::{Batch, Kind, Result, Schema};

pub fn write_json_lines(batch: &Batch<'_>, schema: &Schema, out: &mut Vec<u8>) -> Result<()> {
    let columns = batch.columns(&schema.all())?;
    let label = |(index, name): (usize, &str)| {
        format!("{}{}:", if index == 0 { '{' } else { ',' }, serde_json::Value::from(name))
    };
    let labels: Vec<String> = schema.names().enumerate().map(label).collect();
    for &row in batch.rows() {
        for ((column, cells), label) in schema.columns.iter().zip(&columns).zip(&labels) {
            let text = batch.utf8(cells.cell(row), row)?;
            let is_json = match &column.kind {
                Kind::Json | Kind::Typed(DataType::Boolean | DataType::List(_) | DataType::Struct(_)) => true,
                Kind::Typed(dtype) => dtype.is_numeric(),
                Kind::Text | Kind::Rest => false,
            };
            out.extend_from_slice(label.as_bytes());
            if text.is_empty() {
                out.extend_from_slice(b"null");
            } else if is_json && !matches!(text.trim_start_matches('-'), "NaN" | "inf" | "Infinity") {
                // An array from a pretty-printed file has line breaks, though never inside its strings.
                out.extend(text.bytes().filter(|byte| !matches!(byte, b'\n' | b'\r')));
            } else {
                // Writing to a vector can't fail.
                _ = serde_json::to_writer(&mut *out, text);
            }
        }
        out.extend_from_slice(b"}\n");
    }
    Ok(())
}
