//! The statements that read an input on the cluster, in the way that was detected here.

use std::path::Path;

use itertools::Itertools;
use polars::prelude::DataType;

use super::sql::{check_parquet_names, files, identifier, literal, named, numbered, refusal, spark_type};
use crate::{
    data::{Column, Kind, Result, Source},
    format::{BadRows, Format, Input, Outline, ReadOptions},
};

/// What an unquoted empty cell reads as, which tells it from a quoted one.
const NO_CELL: &str = "\u{1}\u{2}";

/// A path as the cluster is given it.
pub fn cluster_path(path: &Path) -> Result<String> {
    let whole = if crate::pipeline::is_url(path) { path.into() } else { crate::format::Listing::resolved(path) };
    whole
        .to_str()
        .filter(|_| path != Path::new("-"))
        .map(String::from)
        .ok_or_else(|| refusal(format!("it can't read {}", path.display())))
}

pub fn check_options(options: &ReadOptions) -> Result<()> {
    let refused =
        options.given().find(|(name, _)| ["pattern", "skip", "encoding", "sheet"].contains(name)).map(|(name, _)| name);
    refused
        .or((options.bad_rows == Some(BadRows::Skip)).then_some("bad-rows skip"))
        .map_or(Ok(()), |name| Err(refusal(format!("it has no --{name}"))))
}

fn raising(test: &str, message: &str, example: &str) -> String {
    format!("IF({test}, raise_error(concat({}, {example})), true)", literal(&format!("{message}: ")))
}

/// Statements that define `view`, with the input's rows. `run` tells this reading of the files from any other.
pub fn read(view: &str, path: &str, input: &Input, run: &str) -> Result<Vec<String>> {
    let refuse = |what: &str| refusal(format!("{} {what}", input.name()));
    let Outline { format, reader, is_named, width, line_end } = input.outline().map_err(refuse)?;
    let (own, partitions) = input.schema().columns.split_at(width);
    let (raw, name) = (format!("{view}_files"), input.name());

    // Spark answers from any session's cache of the same plan, even if the files have changed. This makes the plan new.
    let define = |view: &str, source: &str, options: &[(&str, &str)]| {
        files(view, source, path, !partitions.is_empty(), &[options, &[("tenonRun", run)]].concat())
    };
    let lines = format!("(SELECT *, value AS line FROM {raw} WHERE tenon_trim(value) <> '')");
    let (source, from, cells): (String, String, Vec<String>) = match (format, reader) {
        (Format::Csv | Format::Tsv, Some(reader)) => {
            let names = own
                .iter()
                .enumerate()
                .map(|(index, column)| if is_named { identifier(&column.name) } else { format!("_c{index}") })
                .collect_vec();
            // In tab-separated text a stray quote is data, which Spark's reader has no setting for.
            let quote = reader.quote.map_or(String::new(), |quote| char::from(quote).into());
            let (is_csv, separator) = (
                format == Format::Csv,
                char::from(reader.separator).to_string() + if reader.padded { " " } else { "" },
            );
            let options = [
                ("sep", &*separator.replace('\\', "\\\\")),
                ("header", if is_named { "true" } else { "false" }),
                ("enforceSchema", "false"),
                ("mode", "FAILFAST"),
                ("quote", if is_csv { &quote } else { "" }),
                ("escape", if is_csv { &quote } else { "" }),
                ("multiLine", if is_csv { "true" } else { "false" }),
                ("unescapedQuoteHandling", "RAISE_ERROR"),
                ("nullValue", NO_CELL),
            ];
            // Left to detect line ends, Spark turns those inside quotes into LF.
            let options = options.into_iter().chain(is_csv.then_some(("lineSep", line_end))).collect_vec();
            let source = define(
                &format!("{raw} ({})", names.iter().map(|name| format!("{name} STRING")).join(", ")),
                "csv",
                &options,
            );
            let unquoted = |cell: &String| {
                let q = regex::escape(&quote);
                let [whole, open] = [format!("\\A{q}([^{q}]|{q}{q})*+{q}\\z"), format!("\\A{q}([^{q}]|{q}{q})*+\\z")]
                    .map(|pattern| literal(&pattern));
                let inside = format!(
                    "replace(substring({cell}, 2, length({cell}) - 2), {}, {})",
                    literal(&quote.repeat(2)),
                    literal(&quote)
                );
                let checked = raising(
                    &format!("{cell} RLIKE {open}"),
                    &format!("{name} has a quoted cell that may hold a tab or a line end"),
                    cell,
                );
                format!("CASE WHEN {cell} RLIKE {whole} THEN {inside} WHEN {checked} THEN {cell} END")
            };
            let cells = names
                .iter()
                .map(|cell| if is_csv || quote.is_empty() { cell.clone() } else { unquoted(cell) })
                .collect();
            // Another line end than the first line's makes a row too long, or else becomes part of its last cell.
            let last = names.last().cloned().unwrap_or_default();
            let is_foreign = match (line_end, names.len()) {
                ("\n", _) => format!("endswith({last}, '\\r')"),
                (_, 1) => format!("{last} RLIKE {}", literal(r"(?<!\r)\n")),
                _ => "false".into(),
            };
            let is_uniform = raising(&is_foreign, &format!("{name} may mix line ends, in a row that ends with"), &last);
            (source, format!("{raw} WHERE coalesce({}) IS NOT NULL AND {is_uniform}", names.join(", ")), cells)
        }
        (Format::Lines | Format::Kv, _) if is_named => {
            return Err(refuse("is a list with a header (--format tsv reads that)"));
        }
        (Format::Lines, _) => (define(&raw, "text", &[]), format!("{raw} WHERE value <> ''"), vec!["value".into()]),
        (Format::Kv, _) => (
            define(&raw, "text", &[]),
            lines,
            vec!["substring_index(line, '\\t', 1)".into(), "regexp_extract(line, '(?s)\\t(.*)', 1)".into()],
        ),
        (Format::Jsonl, _) => {
            let cells = own
                .iter()
                .map(json_field)
                .collect::<Option<_>>()
                .ok_or_else(|| refuse("has a field whose name holds both kinds of quote"))?;
            (define(&raw, "text", &[]), format!("(SELECT *, parse_json(line) AS record FROM {lines})"), cells)
        }
        (Format::Parquet, _) => {
            check_parquet_names(input.schema().names())?;
            let cells = own.iter().map(|column| {
                typed_cell(column)
                    .ok_or_else(|| refuse(&format!("has the column {}, of a nested, binary or time type", column.name)))
            });
            (define(&raw, "parquet", &[]), raw.clone(), cells.collect::<Result<_>>()?)
        }
        (Format::AmazonMeta, _) => {
            (define(&raw, "text", &[("lineSep", "\nId:")]), amazon_reviews(&raw, name), amazon_cells())
        }
        _ => return Err(refuse(&format!("is {format}"))),
    };
    let cells = cells
        .into_iter()
        .chain(partitions.iter().map(|column| identifier(&column.name)))
        .map(|cell| format!("coalesce({cell}, '')"));
    let row = format!("concat({})", numbered("c", input.schema().width()));
    let is_text = raising(
        &format!("NOT is_valid_utf8({row}) OR contains({row}, '\\uFFFD')"),
        &format!("{name} has a row that is not valid UTF-8"),
        &row,
    );
    Ok(vec![
        source,
        // A script is the same plan every time that it is run.
        format!("REFRESH TABLE {raw}"),
        format!(
            "CREATE OR REPLACE TEMPORARY VIEW {view} AS\n  SELECT * FROM (SELECT {} FROM {from})\n  WHERE {is_text}",
            named("c", cells)
        ),
    ])
}

/// The name `a.b` can be one field or two.
fn json_field(column: &Column) -> Option<String> {
    let step = |name: &str| {
        ['\'', '"'].into_iter().find(|quote| !name.contains(*quote)).map(|quote| format!("[{quote}{name}{quote}]"))
    };
    let paths = [column.name.split('.').map(step).collect::<Option<String>>()?, step(&column.name)?];
    let value = paths
        .iter()
        .dedup()
        .map(|path| format!("variant_get(record, {}, 'string')", literal(&format!("${path}"))))
        .join(", ");
    Some(if column.kind == Kind::Typed(DataType::Float64) {
        format!("tenon_float(coalesce({value}))")
    } else {
        format!("coalesce({value})")
    })
}

fn typed_cell(column: &Column) -> Option<String> {
    let text = format!("CAST({} AS STRING)", identifier(&column.name));
    match &column.kind {
        Kind::Typed(DataType::Float32 | DataType::Float64) => Some(format!("tenon_float({text})")),
        Kind::Typed(DataType::Datetime(_, Some(_))) => Some(format!("concat({text}, '+00:00')")),
        Kind::Typed(dtype) => spark_type(dtype).map(|_| text),
        _ => Some(text),
    }
}

const REVIEW: &str = r"\A(\d{4})-(\d\d?)-(\d\d?) +cus?tomer: *(\S+) +rating: *(\S+) +votes: *(\S+) +helpful: *(\S+)\z";

/// Each record is a product, from after its `Id:`.
fn amazon_reviews(raw: &str, name: &str) -> String {
    let lines = format!(
        "regexp_extract_all(regexp_extract(value, {}, 1), {}, 1)",
        literal(r"(?s)\n\s*reviews:(.*)"),
        literal(r"\n\s*(\S[^\r\n]*\S)")
    );
    let is_whole = raising(
        &format!("review NOT RLIKE {}", literal(REVIEW)),
        &format!("{name} has a line that is no review"),
        "review",
    );
    format!("(SELECT *, explode({lines}) AS review FROM {raw}) WHERE {is_whole}")
}

fn amazon_cells() -> Vec<String> {
    let field = |pattern: &str| format!("tenon_trim(regexp_extract(value, {}, 1))", literal(pattern));
    let line = |label: &str| field(&format!(r"\n\s*{label}:([^\r\n]*)"));
    let part = |group: usize| format!("regexp_extract(review, {}, {group})", literal(REVIEW));
    let product = [
        field(r"\A(?:Id:)?([^\r\n]*)"),
        line("ASIN"),
        format!("regexp_replace({}, {}, ' ')", field(r"(?s)\n\s*title:(.*?)\n\s*group:"), literal(r"\s*\n\s*")),
        line("group"),
        format!("nullif(nullif({}, '0'), '-1')", line("salesrank")),
        format!("concat_ws('-', {}, lpad({}, 2, '0'), lpad({}, 2, '0'))", part(1), part(2), part(3)),
    ];
    product.into_iter().chain((4..8).map(part)).collect()
}
