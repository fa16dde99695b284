//! The sample data that is built into the program.

use std::path::PathBuf;

use crate::data::{Error, Result};

macro_rules! samples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../sample-data/", $name)))),*]
    };
}

const FILES: [(&str, &str); 5] =
    samples!("users.tsv", "logs.tsv", "semijoin.toml", "amazon-meta.txt", "difference.toml");

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Demo {
    /// Join a log to its users in three jobs
    #[default]
    Semijoin,
    /// Buyers of best-sellers who are not frequent buyers
    Difference,
}

impl Demo {
    /// Copies the samples to a new folder, where they can be edited, and returns the demo's pipeline file.
    pub fn unpack(self) -> Result<PathBuf> {
        let fault = |error| {
            Error::io(std::env::temp_dir().display(), error).remedy("set TMPDIR to a folder that can be written")
        };
        let folder = tempfile::Builder::new().prefix("tenon-demo-").rand_bytes(4).tempdir().map_err(fault)?.keep();
        FILES.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text)).map_err(fault)?;
        Ok(folder.join(if matches!(self, Self::Semijoin) { "semijoin.toml" } else { "difference.toml" }))
    }
}
