//! A file that takes its name only when it is whole.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    os::{fd::AsFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{
    data::{Error, Result},
    format::Listing,
};

pub struct OutputFile {
    pub(super) file: File,
    name: String,
    /// None for a pipe or a device, which is written as it is.
    place: Option<(PathBuf, Option<TempPath>)>,
}

/// Whether the path is a pipe or a device. `/dev/stdout` may lead to a file that the shell has opened.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|existing| !existing.is_file())
        || path.starts_with("/dev/fd")
        || path.parent() == Some(Path::new("/dev"))
}

fn beside(path: &Path) -> (tempfile::Builder<'static, 'static>, &Path) {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".tenon-").permissions(Permissions::from_mode(0o666));
    (builder, path.parent().unwrap_or(path))
}

impl OutputFile {
    pub fn standard_output() -> Result<Self> {
        let name = String::from("standard output");
        let file = io::stdout().as_fd().try_clone_to_owned().map_err(|error| Error::io(&name, error))?.into();
        Ok(Self { file, name, place: None })
    }

    pub fn create(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let existing = path.metadata().ok();
        let create = || {
            if is_stream(path) {
                return Ok((File::options().append(true).open(path)?, None));
            }
            if existing.is_some() {
                rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?;
            }
            let path = Listing::resolved(path);
            let (builder, folder) = beside(&path);
            let (file, temporary) = match unnamed::create(folder) {
                Ok(file) => (file, None),
                Err(_) => {
                    builder.tempfile_in(folder).map(|file| file.into_parts()).map(|(file, path)| (file, Some(path)))?
                }
            };
            existing.as_ref().map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
            Ok((file, Some((path, temporary))))
        };
        let (file, place) = create().map_err(|error: io::Error| Error::io(&name, error.kind().into()))?;
        Ok(Self { file, name, place })
    }

    /// Replaces the file at `path` with `bytes`.
    pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
        Self::create(path)?.publish_with(bytes)
    }

    pub fn publish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| Error::io(&self.name, error))?;
        self.publish()
    }

    /// Gives the file its name, in one rename.
    pub fn publish(self) -> Result<()> {
        let Some((path, temporary)) = self.place else { return Ok(()) };
        let (builder, folder) = beside(&path);
        let link = || Ok(builder.make_in(folder, |name| unnamed::link(&self.file, name))?.into_temp_path());
        let renamed = temporary.map_or_else(link, Ok).and_then(|temporary| Ok(temporary.persist(&path)?));
        renamed.map_err(|error| Error::io(&self.name, error))
    }
}

/// Linux can write a file with no name, which leaves nothing behind even after `kill -9`.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::{fs::File, io, os::fd::AsRawFd, path::Path};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    pub fn create(folder: &Path) -> io::Result<File> {
        Path::new("/proc/self/fd").metadata()?;
        Ok(rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?
            .into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::{fs::File, io, path::Path};

    pub fn create(_folder: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
