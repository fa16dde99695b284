//! Pieces of Spark SQL. Inside a script, columns are `c0`, `c1`... and key parts `k0`, `k1`...,
//! all text and never null, so users' names appear only where a file is read or written.

use std::{collections::HashMap, fmt::Write};

use itertools::Itertools;
use polars::prelude::DataType;
use unicode_normalization::{IsNormalized, char::canonical_combining_class, is_nfc_quick};

use crate::data::{Counter, Error};

/// What a tap counts.
#[derive(Clone, Copy)]
pub enum Measure {
    Count(Counter),
    /// The most decimals that the aggregate at this place has met.
    Decimals(usize),
}

/// A part of a job's statement whose rows are counted as they pass.
pub struct Tap {
    pub view: String,
    pub select: String,
    pub counts: Vec<(Measure, String)>,
}

#[derive(Default)]
pub struct Reply {
    /// Each is an Arrow stream.
    pub batches: Vec<Vec<u8>>,
    /// Each tap's counts, by its view.
    pub observed: HashMap<String, Vec<u64>>,
}

pub fn refusal(what: impl std::fmt::Display) -> Error {
    Error::usage(format!("Spark can't do this as tenon does: {what}")).remedy("change that, or run it without Spark")
}

/// Text that stays text. Spark replaces `${...}` even inside quotes, so `$` is escaped too.
pub fn literal(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '\\' => quoted += "\\\\",
            '\'' | '$' | ';' | '\0'..' ' | '\x7f'..'\u{a0}' => _ = write!(quoted, "\\u{:04X}", c as u32),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// A name that stays a name.
pub fn identifier(name: &str) -> String {
    let quoted = format!("`{}`", name.replace('`', "``"));
    if name.contains(|c: char| c.is_control() || "$;\\".contains(c)) {
        format!("IDENTIFIER({})", literal(&quoted))
    } else {
        quoted
    }
}

/// Hadoop expands `${...}` in a Parquet file's schema, whatever the quoting.
pub fn check_parquet_names<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    names
        .find(|name| name.contains("${"))
        .map_or(Ok(()), |name| Err(refusal(format!("it would change the Parquet column name {name}"))))
}

pub fn spark_type(dtype: &DataType) -> Option<String> {
    let name = match dtype {
        DataType::Decimal(precision, scale) => return Some(format!("DECIMAL({precision}, {scale})")),
        DataType::Boolean => "BOOLEAN",
        DataType::Int8 => "TINYINT",
        DataType::Int16 | DataType::UInt8 => "SMALLINT",
        DataType::Int32 | DataType::UInt16 => "INT",
        DataType::Int64 | DataType::UInt32 => "BIGINT",
        DataType::UInt64 => "DECIMAL(20, 0)",
        DataType::Float32 => "FLOAT",
        DataType::Float64 => "DOUBLE",
        DataType::Date => "DATE",
        DataType::Datetime(_, None) => "TIMESTAMP_NTZ",
        DataType::Datetime(_, Some(_)) => "TIMESTAMP",
        DataType::Null => "STRING",
        _ => return None,
    };
    Some(name.into())
}

/// Defines a view of the files at `path`. Spark reads either subfolders or partitions, and not both.
pub fn files(view: &str, source: &str, path: &str, is_partitioned: bool, options: &[(&str, &str)]) -> String {
    let always = [("path", path), ("recursiveFileLookup", if is_partitioned { "false" } else { "true" })];
    let options = always.iter().chain(options).map(|(name, value)| format!("{name} {}", literal(value))).join(", ");
    format!("CREATE OR REPLACE TEMPORARY VIEW {view} USING {source} OPTIONS ({options})")
}

pub fn cache(view: &str, select: &str) -> String {
    format!("CACHE LAZY TABLE {view} AS {select}")
}

/// `c0, c1` or `k0, k1`.
pub fn numbered(prefix: &str, count: usize) -> String {
    (0..count).map(|index| format!("{prefix}{index}")).join(", ")
}

/// Expressions, named `c0`, `c1`... or `k0`, `k1`...
pub fn named(prefix: &str, expressions: impl IntoIterator<Item = String>) -> String {
    expressions.into_iter().enumerate().map(|(index, expression)| format!("{expression} AS {prefix}{index}")).join(", ")
}

/// A Java pattern for text that Unicode NFC might change.
fn uncomposed() -> String {
    let class = |is_in: &dyn Fn(char) -> bool| {
        let codes = ('\u{300}'..'\u{30000}').filter(|c| is_in(*c)).map(|c| (c as u32, c as u32));
        let ranges = codes.coalesce(|a, b| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
        ranges.map(|(first, last)| format!("\\x{{{first:X}}}-\\x{{{last:X}}}")).join("")
    };
    let (unstable, marks) =
        (class(&|c| is_nfc_quick([c].into_iter()) != IsNormalized::Yes), class(&|c| canonical_combining_class(c) > 0));
    format!("(?=[^\\x00-\\u02FF])([{unstable}]|[{marks}]{{2}})")
}

/// The settings and functions that every script starts with.
pub fn prelude() -> Vec<String> {
    // Spark has no way to compose text, so it stops at a cell for which that could matter.
    let text = format!(
        "CREATE OR REPLACE TEMPORARY FUNCTION tenon_text(cell STRING) RETURNS STRING\n\
        RETURN IF(octet_length(cell) > length(cell) AND cell RLIKE {},\n  \
        raise_error(concat('\"', cell, '\" may not be in Unicode NFC, which Spark cannot compose, so give --match exact')), tenon_trim(cell))",
        literal(&uncomposed())
    );
    include_str!("prelude.sql")
        .split_terminator(";\n")
        .map(|statement| statement.trim().to_owned())
        .chain([text])
        .collect()
}
