//! Has the cluster write a result, to a folder that is new or is tenon's own.

use itertools::Itertools;

use super::{
    link::Link,
    lower::Statement,
    read::cluster_path,
    sql::{check_parquet_names, files, identifier, literal, refusal, spark_type},
};
use crate::{
    data::{Column, Dialect, Error, Kind, Result, Schema},
    format::{OutputFormat, Target, extension},
    pipeline::Pipeline,
};

/// Readers leave out a name that starts with `_`.
const MARKER: &str = "_tenon";

/// The query of a step's rows, under their own names. `cell` gives the value of `c0`, `c1`...
pub fn with_names(statement: &Statement, schema: &Schema, cell: impl Fn(usize, &Column) -> String) -> String {
    let columns = schema
        .columns
        .iter()
        .enumerate()
        .map(|(index, column)| format!("{} AS {}", cell(index, column), identifier(&column.name)));
    format!("SELECT {} FROM (SELECT * FROM {}{})", columns.format(", "), statement.view, statement.order)
}

pub struct Destination {
    path: String,
    format: OutputFormat,
    compression: Option<String>,
    needs_header: bool,
}

fn exists(link: &Link, path: &str) -> Result<bool> {
    match link.rows(&files("probe", "binaryFile", path, false, &[])) {
        Err(error) if error.message().contains("PATH_NOT_FOUND") => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

impl Destination {
    /// Where `target` is on the cluster, if it has a path and may be replaced.
    pub fn check(
        link: &Link,
        pipeline: &Pipeline,
        target: &Target,
        (schema, dialect): (&Schema, Dialect),
    ) -> Result<Option<Self>> {
        let Some(given) = &target.path else { return Ok(None) };
        let path = cluster_path(given)?.trim_end_matches('/').to_owned();
        let refuse = |why: &str| Err(Error::usage(format!("the output {path} {why}")).remedy("write somewhere else"));
        let bare = |path: &str| format!("{}/", path.trim_start_matches("file:").trim_matches('/'));
        for input in pipeline.used_inputs().values() {
            let (input, output) = (bare(&cluster_path(&input.path)?), bare(&path));
            let is_globbed = globset::Glob::new(&format!("{input}**"))
                .is_ok_and(|glob| glob.compile_matcher().is_match(format!("{output}part")));
            if input.starts_with(&output) || output.starts_with(&input) || is_globbed {
                return refuse("overlaps an input");
            }
        }
        let format =
            target.format.unwrap_or(if dialect == Dialect::Csv { OutputFormat::Csv } else { OutputFormat::Tsv });
        check_parquet_names(schema.names().filter(|_| format == OutputFormat::Parquet))?;
        if format == OutputFormat::Arrow {
            return Err(refusal("it can't write Arrow files"));
        } else if path.contains(['*', '?', '[', '{', '\\']) {
            return refuse("looks like a glob to Spark");
        } else if exists(link, &path)? && !exists(link, &format!("{path}/{MARKER}"))? {
            return refuse("was not written by tenon");
        }
        let compression = extension(given).1.map(|compression| compression.to_string());
        Ok(Some(Self { path, format, compression, needs_header: target.needs_header() }))
    }

    pub fn write(&self, link: &Link, statement: &Statement, schema: &Schema) -> Result<()> {
        let is_text = matches!(self.format, OutputFormat::Csv | OutputFormat::Tsv);
        let select = with_names(statement, schema, |index, column| match &column.kind {
            // A row of bare separators would be skipped when it is read.
            _ if is_text && index == 0 => "c0".into(),
            Kind::Typed(dtype) if !is_text => {
                format!("CAST(nullif(c{index}, '') AS {})", spark_type(dtype).as_deref().unwrap_or("STRING"))
            }
            Kind::Json if self.format == OutputFormat::Jsonl => format!("parse_json(nullif(c{index}, ''))"),
            _ => format!("nullif(c{index}, '')"),
        });
        let (header, separator) = (
            (schema.named || self.needs_header).to_string(),
            if self.format == OutputFormat::Csv { "," } else { "\t" },
        );
        let (source, options) = match self.format {
            OutputFormat::Jsonl => ("json", vec![("ignoreNullFields", "false")]),
            _ if !is_text => ("parquet", Vec::new()),
            _ => {
                let exact =
                    [("escape", "\""), ("ignoreLeadingWhiteSpace", "false"), ("ignoreTrailingWhiteSpace", "false")];
                (
                    "csv",
                    [
                        [
                            ("header", &*header),
                            ("sep", separator),
                            ("extension", if self.format == OutputFormat::Csv { "csv" } else { "tsv" }),
                        ]
                        .as_slice(),
                        &exact,
                    ]
                    .concat(),
                )
            }
        };
        let options = [("path", &*self.path)]
            .into_iter()
            .chain(options)
            .chain(self.compression.as_deref().map(|name| ("compression", name)));
        let options = options.map(|(name, value)| format!("{name} {}", literal(value))).join(", ");
        link.rows(&format!("INSERT OVERWRITE DIRECTORY USING {source} OPTIONS ({options}) {select}"))?;
        link.rows(&format!(
            "INSERT OVERWRITE DIRECTORY {} USING text SELECT 'tenon'",
            literal(&format!("{}/{MARKER}", self.path))
        ))
        .map(drop)
    }
}
