//! Where a result goes, and in which format.

use std::path::{Path, PathBuf};

use crate::{
    data::{Dialect, Error, Result},
    format::{
        Format,
        detect::{extension, format_of_name},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum OutputFormat {
    Csv,
    Tsv,
    Jsonl,
    Parquet,
    Arrow,
}

/// A file, or standard output.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub path: Option<PathBuf>,
    /// The format that `--to` or the file's name gives.
    pub format: Option<OutputFormat>,
}

impl Target {
    pub fn new(path: Option<PathBuf>, to: Option<OutputFormat>) -> Result<Self> {
        let path = path.filter(|path| path != Path::new("-"));
        let named = match path.as_deref().and_then(format_of_name) {
            _ if to.is_some() => to,
            Some(Format::Csv) => Some(OutputFormat::Csv),
            Some(Format::Tsv) => Some(OutputFormat::Tsv),
            Some(Format::Jsonl | Format::Json) => Some(OutputFormat::Jsonl),
            Some(Format::Parquet) => Some(OutputFormat::Parquet),
            Some(Format::Arrow) => Some(OutputFormat::Arrow),
            Some(other) => {
                return Err(Error::usage(format!("{other} can be read but not written"))
                    .remedy("name a .csv file, which spreadsheets open"));
            }
            None => None,
        };
        Ok(Self { path, format: named })
    }

    /// The form in which a run should keep its rows, given the one that suits its first input.
    pub fn dialect(&self, of_input: Dialect) -> Dialect {
        match self.format {
            Some(OutputFormat::Csv) => Dialect::Csv,
            Some(OutputFormat::Tsv) => Dialect::Tsv,
            _ => of_input,
        }
    }

    /// A `.csv` file has a header even when the columns have no names of their own.
    pub fn needs_header(&self) -> bool {
        self.path.as_deref().is_some_and(|path| extension(path).0 == "csv")
    }

    /// Whether nobody sees the rows until all of them are written.
    pub fn is_replaced_whole(&self) -> bool {
        self.path.as_deref().is_some_and(|path| !super::file::is_stream(path))
    }

    pub fn name(&self) -> String {
        self.path.as_ref().map_or("standard output".into(), |path| path.display().to_string())
    }
}
