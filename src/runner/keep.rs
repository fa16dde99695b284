//! `--keep`: every job's output in a folder of its own, as Hadoop writes it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{check_is_no_input, write_table};
use crate::{
    data::{Dataset, Error, Result, Schema},
    engine::Engine,
    format::{OutputFile, OutputFormat, Target},
    pipeline::Pipeline,
};

const PART: &str = "part-00000";
const SUCCESS: &str = "_SUCCESS";
/// Says that the two files beside it are tenon's to replace.
const MARKER: &str = ".tenon";

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn check_job_folder(pipeline: &Pipeline, folder: &Path) -> Result<()> {
    check_is_no_input(pipeline, "--keep's file", &folder.join(PART))?;
    let is_output = |file: &PathBuf| {
        file.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.starts_with("part-") || name == SUCCESS)
    };
    let is_ours = |file: &PathBuf| folder.join(MARKER).exists() && (file.ends_with(PART) || file.ends_with(SUCCESS));
    match subfolders(folder).find(|file| is_output(file) && !is_ours(file)) {
        Some(file) => {
            Err(Error::usage(format!("{} was not written by tenon", file.display()))
                .remedy("give --keep another folder"))
        }
        None => Ok(()),
    }
}

/// What can be checked before the jobs' names are known.
pub fn check_folder(pipeline: &Pipeline, folder: &Path) -> Result<()> {
    if folder.is_file() {
        check_is_no_input(pipeline, "--keep", folder)?;
        return Err(Error::usage(format!("--keep {} is a file", folder.display())).remedy("name a folder"));
    }
    let earlier = subfolders(folder).filter(|job| job.join(MARKER).exists());
    pipeline
        .steps
        .iter()
        .map(|step| folder.join(&step.name))
        .chain(earlier)
        .try_for_each(|job| check_job_folder(pipeline, &job))
}

pub fn keep(engine: &Engine, pipeline: &Pipeline, folder: &Path, jobs: &[(String, Arc<Dataset>)]) -> Result<()> {
    jobs.iter().try_for_each(|(name, _)| check_job_folder(pipeline, &folder.join(name)))?;
    for (name, rows) in jobs {
        let folder = folder.join(name);
        fs::create_dir_all(&folder).map_err(|error| Error::io(folder.display(), error))?;
        OutputFile::replace(&folder.join(MARKER), b"")?;
        let headerless = rows.continued(name, Schema { named: false, ..rows.schema.clone() });
        write_table(engine, &headerless, &Target { path: Some(folder.join(PART)), format: Some(OutputFormat::Tsv) })?;
        OutputFile::replace(&folder.join(SUCCESS), b"")?;
    }
    // An earlier run's other jobs would pass for this one's.
    for stale in
        subfolders(folder).filter(|job| job.join(MARKER).exists() && !jobs.iter().any(|(name, _)| job.ends_with(name)))
    {
        [SUCCESS, PART, MARKER].iter().for_each(|file| _ = fs::remove_file(stale.join(file)));
        _ = fs::remove_dir(stale);
    }
    Ok(())
}
