//! One version of a file, however often a run reads it.
//!
//! The length is fixed when the file is opened, and every range that is read is hashed. A range
//! that reads differently later means that the file was rewritten, and the run is void. Files are
//! never mapped, since truncating a mapped file kills the process.

use std::{
    collections::BTreeMap,
    fs::{File, Metadata},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use crate::data::{Cancel, Error, ErrorKind, Result, temporary_fault, temporary_file};

pub struct Snapshot {
    pub name: String,
    pub path: PathBuf,
    body: Body,
}

enum Body {
    File {
        /// Kept open, unless the input has too many files for that.
        held: Option<Arc<File>>,
        metadata: Box<Metadata>,
        /// The hash of each `(offset, length)` that has been read.
        seen: Mutex<BTreeMap<(u64, usize), u64>>,
    },
    /// What a pipe has given so far, kept so that it can be read again.
    Spool { file: File, rest: Mutex<Spooling> },
}

struct Spooling {
    length: u64,
    pipe: Option<File>,
}

impl Snapshot {
    pub fn of_file(path: &Path, name: String, hold_open: bool) -> Result<Arc<Self>> {
        let opened = File::open(path).and_then(|file| Ok((Box::new(file.metadata()?), Arc::new(file))));
        let (metadata, file) = opened.map_err(|error| Error::io(&name, error))?;
        let length = metadata.len();
        let body = Body::File { held: hold_open.then(|| file.clone()), metadata, seen: Mutex::default() };
        let snapshot = Arc::new(Self { name, path: path.into(), body });
        // Pinning the end tells an append from an edit that shifts rows which are not yet read.
        Reader { snapshot: snapshot.clone(), file: Some(file), position: 0 }
            .read_at(length.saturating_sub(256), &mut [0; 256])?;
        Ok(snapshot)
    }

    pub fn of_pipe(path: &Path, name: String, pipe: File) -> Result<Arc<Self>> {
        // A larger buffer lets the writer go on while the workers are busy. Any size works.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 1 << 20);
        let body = Body::Spool { file: temporary_file()?, rest: Mutex::new(Spooling { length: 0, pipe: Some(pipe) }) };
        Ok(Arc::new(Self { name, path: path.into(), body }))
    }

    /// A temporary file of `length` bytes that stands in for this one.
    pub fn converted(&self, file: File, length: u64) -> Arc<Self> {
        let body = Body::Spool { file, rest: Mutex::new(Spooling { length, pipe: None }) };
        Arc::new(Self { name: self.name.clone(), path: self.path.clone(), body })
    }

    /// The length, unless it is a pipe that has not ended.
    pub fn length(&self) -> Option<u64> {
        match &self.body {
            Body::File { metadata, .. } => Some(metadata.len()),
            Body::Spool { rest, .. } => rest.try_lock().filter(|rest| rest.pipe.is_none()).map(|rest| rest.length),
        }
    }

    /// How long ago the file was last written.
    pub fn age(&self) -> Option<Duration> {
        let Body::File { metadata, .. } = &self.body else { return None };
        metadata.modified().ok()?.elapsed().ok()
    }

    pub fn reader(self: &Arc<Self>) -> Result<Reader> {
        let file = match &self.body {
            Body::File { held: Some(file), .. } => Some(file.clone()),
            Body::File { held: None, metadata, .. } => {
                let file = File::open(&self.path).map_err(|error| Error::io(&self.name, error))?;
                if !file.metadata().is_ok_and(|now| now.ino() == metadata.ino()) {
                    return Err(self.changed());
                }
                Some(Arc::new(file))
            }
            Body::Spool { .. } => None,
        };
        Ok(Reader { snapshot: self.clone(), file, position: 0 })
    }

    fn changed(&self) -> Error {
        Error::new(ErrorKind::InputChanged, "it was rewritten while it was being read")
            .at(&self.name)
            .remedy("run again when it is quiet, or work on a copy")
    }

    /// Fails unless everything that was read is still there. A file may have grown.
    pub fn verify(self: &Arc<Self>, cancel: &Cancel) -> Result<()> {
        let Body::File { held, metadata, .. } = &self.body else { return Ok(()) };
        let now = held.as_ref().map_or_else(|| self.path.metadata(), |file| file.metadata());
        let stamp = |metadata: &Metadata| (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        if now.is_ok_and(|now| stamp(&now) == stamp(metadata)) { Ok(()) } else { self.read_again(self, cancel) }
    }

    /// Whether this file holds everything that was read from `earlier`, in the same places.
    pub fn continues(self: &Arc<Self>, earlier: &Arc<Self>, cancel: &Cancel) -> bool {
        match (&self.body, &earlier.body) {
            (Body::File { .. }, Body::File { .. }) => {
                earlier.forget_nested_ranges();
                self.length() >= earlier.length() && self.read_again(earlier, cancel).is_ok()
            }
            _ => Arc::ptr_eq(self, earlier),
        }
    }

    /// Reads the ranges that were read from `other`, and compares their hashes.
    fn read_again(self: &Arc<Self>, other: &Self, cancel: &Cancel) -> Result<()> {
        let Body::File { seen, .. } = &other.body else { return Ok(()) };
        let ranges: Vec<_> = seen.lock().iter().map(|(range, hash)| (*range, *hash)).collect();
        let reader = self.reader()?;
        ranges.par_iter().with_min_len(16).try_for_each_init(Vec::new, |buffer, &((offset, length), hash)| {
            cancel.check()?;
            buffer.resize(length, 0);
            if reader.read_file(offset, buffer)? == hash { Ok(()) } else { Err(self.changed()) }
        })
    }

    /// Forgets ranges that lie inside another, so that the record does not grow from run to run.
    fn forget_nested_ranges(&self) {
        let Body::File { seen, .. } = &self.body else { return };
        let mut seen = seen.lock();
        let mut ranges: Vec<_> = std::mem::take(&mut *seen).into_iter().collect();
        ranges.sort_by_key(|((offset, length), _)| (*offset, std::cmp::Reverse(*length)));
        let mut covered = 0;
        ranges.retain(|((offset, length), _)| {
            let end = offset + *length as u64;
            let reaches_further = end > covered;
            covered = covered.max(end);
            reaches_further
        });
        seen.extend(ranges);
    }
}

/// A position in a snapshot. Clones share the open file.
#[derive(Clone)]
pub struct Reader {
    snapshot: Arc<Snapshot>,
    file: Option<Arc<File>>,
    position: u64,
}

impl Reader {
    /// Fills `buffer`, or as much of it as lies before the end, and says how much that was.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let end = self.length_up_to(offset.saturating_add(buffer.len() as u64))?;
        let length = (end.saturating_sub(offset) as usize).min(buffer.len());
        match &self.snapshot.body {
            _ if length == 0 => {}
            Body::File { .. } => _ = self.read_file(offset, &mut buffer[..length])?,
            Body::Spool { file, .. } => file.read_exact_at(&mut buffer[..length], offset).map_err(temporary_fault)?,
        }
        Ok(length)
    }

    /// Fills `buffer` from a regular file, and returns its hash.
    fn read_file(&self, offset: u64, buffer: &mut [u8]) -> Result<u64> {
        let (Body::File { seen, .. }, Some(file)) = (&self.snapshot.body, &self.file) else { return Ok(0) };
        file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::fault("it was cut short while it was being read")
                .at(&self.snapshot.name)
                .remedy("run again when it is whole"),
            _ => Error::io(&self.snapshot.name, error),
        })?;
        let hash = XxHash3_64::oneshot(buffer);
        if *seen.lock().entry((offset, buffer.len())).or_insert(hash) == hash {
            Ok(hash)
        } else {
            Err(self.snapshot.changed())
        }
    }

    /// The length or, for a pipe, at least `wanted` of it.
    fn length_up_to(&self, wanted: u64) -> Result<u64> {
        let (file, mut rest) = match &self.snapshot.body {
            Body::File { metadata, .. } => return Ok(metadata.len()),
            Body::Spool { file, rest } => (file, rest.lock()),
        };
        let Spooling { length, pipe } = &mut *rest;
        let mut buffer = Vec::new();
        while let Some(reader) = pipe.as_mut().filter(|_| *length < wanted) {
            let step = (wanted - *length).min(1 << 20);
            buffer.clear();
            buffer.reserve(step as usize);
            Read::take(reader, step).read_to_end(&mut buffer).map_err(|error| Error::io(&self.snapshot.name, error))?;
            file.write_all_at(&buffer, *length).map_err(temporary_fault)?;
            *length += buffer.len() as u64;
            if (buffer.len() as u64) < step {
                *pipe = None;
            }
        }
        Ok(*length)
    }

    /// The length. A pipe is read to its end.
    pub fn whole_length(&self) -> Result<u64> {
        self.length_up_to(u64::MAX)
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.read_at(self.position, buffer).map_err(io::Error::other)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.whole_length().map_err(io::Error::other)?.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
