//! JSON Lines output. Typed cells keep their types, text stays text, and empty is null.

use polars::prelude::DataType;

use crate::data::{BLOCK, Batch, Column, Kind, Piece, Result, Schema};

pub fn write_json_lines(batch: &Batch<'_>, columns: &[usize], schema: &Schema, out: &mut Vec<u8>) -> Result<()> {
    let columns = batch.columns(columns)?;
    let label = |(index, name): (usize, &str)| {
        format!("{}{}:", if index == 0 { '{' } else { ',' }, serde_json::Value::from(name))
    };
    let labels: Vec<String> = schema.names().enumerate().map(label).collect();
    let padded: Vec<_> = labels.iter().map(|label| (format!("{label}{:BLOCK$}", ""), label.len())).collect();
    let is_json = |column: &Column| match &column.kind {
        Kind::Json | Kind::Typed(DataType::Boolean | DataType::List(_) | DataType::Struct(_)) => true,
        Kind::Typed(dtype) => dtype.is_numeric(),
        Kind::Text | Kind::Rest => false,
    };
    let are_json: Vec<bool> = schema.columns.iter().map(is_json).collect();
    for &row in batch.rows() {
        for ((&is_json, cells), (label, length)) in are_json.iter().zip(&columns).zip(&padded) {
            Piece::of(label.as_bytes(), 0..*length).append_to::<BLOCK>(out);
            let cell = cells.piece(row);
            if !is_json
                && !cell.is_empty()
                && !cell.has(|byte| ((byte as i8) < 0x20) | (byte == b'"') | (byte == b'\\'))
            {
                out.push(b'"');
                cell.append_to::<BLOCK>(out);
                out.push(b'"');
                continue;
            }
            let text = batch.utf8(cell.bytes(), row)?;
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
