//! Fetches the head of an input from the cluster, so that it is detected as a local file is.

use std::sync::Arc;

use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    Cluster,
    link::Link,
    read::{check_options, cluster_path},
    sql::{files, literal, refusal},
};
use crate::{
    data::{Cancel, Error, Result, temporary_fault},
    format::{Format, Input, Opener, arrow_as_parquet, format_of_name},
    pipeline::InputSpec,
};

const HEAD_LINES: usize = 300;

impl Link {
    /// A stand-in for an input, with its first rows and all its columns.
    pub fn sample(&self, spec: &InputSpec, used: &[String]) -> Result<Arc<Input>> {
        check_options(&spec.options)?;
        let path = cluster_path(&spec.path)?;
        self.rows(&files("head", "text", &path, true, &[]))?;
        let partitions = self
            .rows("DESCRIBE head")?
            .into_iter()
            .skip(1)
            .take_while(|row| !row[0].starts_with('#'))
            .map(|row| row[0].clone())
            .collect_vec();
        self.rows(&files("head", "text", &path, !partitions.is_empty(), &[]))?;
        let first = self.rows(
            "SELECT input_file_name(), startswith(value, 'PAR1') FROM head WHERE input_file_block_start() = 0 LIMIT 1",
        )?;
        let Some([file, is_parquet]) = first.first().map(Vec::as_slice) else {
            return Err(refusal(format!("{path} is empty, so it has no columns")));
        };
        let folder = tempfile::tempdir().map_err(temporary_fault)?;
        let open = |name: &str, partitions: &[String], bytes: &[u8]| {
            let below = partitions
                .iter()
                .map(|column| format!("{}=0/", utf8_percent_encode(column, NON_ALPHANUMERIC)))
                .join("");
            std::fs::create_dir_all(folder.path().join(&below))
                .and_then(|()| std::fs::write(folder.path().join(below + name), bytes))
                .map_err(temporary_fault)?;
            let opener = Opener { alias: Some(spec.path.display().to_string()), ..Opener::default() };
            opener.open(folder.path(), &spec.options, used)
        };
        let named = format_of_name(file.as_ref());
        if spec.options.format.or(named).map_or(is_parquet == "true", |format| format == Format::Parquet) {
            self.rows(&files("head", "parquet", &path, !partitions.is_empty(), &[]))?;
            let reply = self.connection.run(&format!("SELECT * FROM head LIMIT {HEAD_LINES}"), &self.cancel)?;
            let batch = reply.batches.first().ok_or_else(|| Error::fault("Spark sent no columns").at(&path))?;
            return open("head", &[], &arrow_as_parquet(batch)?);
        } else if let Some(format @ (Format::Arrow | Format::Xlsx)) = spec.options.format.or(named) {
            return Err(refusal(format!("{path} is {format}")));
        }
        let name = named.map_or("head".into(), |format| format!("head.{format}"));
        let lines = |sql: &str| Ok::<_, Error>(self.rows(sql)?.into_iter().map(|row| format!("{}\n", row[0])).join(""));
        let of_file = format!("input_file_name() = {} AND input_file_block_start() = 0", literal(file));
        // Only LF ends these lines, so that detection sees the file's own line ends.
        self.rows(&files("raw_head", "text", &path, !partitions.is_empty(), &[("lineSep", "\n")]))?;
        let mut text =
            lines(&format!("SELECT make_valid_utf8(value) FROM raw_head WHERE {of_file} LIMIT {HEAD_LINES}"))?;
        let input = open(&name, &partitions, text.as_bytes())?;
        if !input.outline().is_ok_and(|outline| outline.format == Format::Jsonl) {
            return Ok(input);
        }
        // A field can first appear anywhere, so one line of each shape joins the sample.
        text += &lines(
            "SELECT min(value) FROM head WHERE trim(value) <> '' GROUP BY schema_of_variant(parse_json(value)) ORDER BY 1",
        )?;
        open(&name, &partitions, text.as_bytes())
    }
}

impl Cluster {
    /// A stand-in for an input on the cluster, with its first rows.
    pub fn sample(&self, spec: &InputSpec, used: &[String], cancel: &Cancel) -> Result<Arc<Input>> {
        Link::open(self, cancel)?.sample(spec, used)
    }
}
