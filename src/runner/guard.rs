//! Keeps a run from writing over what it reads.

use std::{os::unix::fs::MetadataExt, path::Path};

use super::Outputs;
use crate::{
    data::{Error, Result},
    format::Listing,
    pipeline::Pipeline,
};

/// Refuses a path that is an input or the pipeline file, or that an input would read.
pub fn check_is_no_input(pipeline: &Pipeline, what: &str, path: &Path) -> Result<()> {
    let refusal =
        |cause: String| Err(Error::usage(format!("{what} {} {cause}", path.display())).remedy("write somewhere else"));
    if pipeline.file.as_deref().is_some_and(|file| Listing::resolved(file) == Listing::resolved(path)) {
        return refusal("is the pipeline file, which is an input".into());
    }
    // A device such as /dev/null is never replaced.
    let is_replaced = path.metadata().ok().is_none_or(|metadata| metadata.is_file());
    for input in pipeline.inputs.values().filter(|_| is_replaced) {
        let is_read = match input.path == Path::new("-") {
            true => rustix::fs::fstat(std::io::stdin()).is_ok_and(|stdin| is_same_file(&stdin, path)),
            false => Listing::of(&input.path)?.would_read(path),
        };
        if is_read {
            return refusal(format!("would be read as the input {}", input.path.display()));
        }
    }
    Ok(())
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn is_same_file(open: &rustix::fs::Stat, path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && (file.dev(), file.ino()) == (open.st_dev as u64, open.st_ino as u64))
}

pub fn check_outputs(pipeline: &Pipeline, outputs: &Outputs) -> Result<()> {
    let files = [("the output", &outputs.target.path), ("the report", &outputs.report)];
    files
        .iter()
        .try_for_each(|(what, path)| path.as_ref().map_or(Ok(()), |path| check_is_no_input(pipeline, what, path)))?;
    if let [(_, Some(output)), (_, Some(report))] = files
        && Listing::resolved(output) == Listing::resolved(report)
        && !output.starts_with("/dev")
    {
        return Err(Error::usage("-o and --report name the same file").remedy("give each its own"));
    }
    outputs.keep.as_ref().map_or(Ok(()), |folder| super::keep::check_folder(pipeline, folder))
}
