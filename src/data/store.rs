//! Blocks of bytes, in memory while the budget allows and in a temporary file past it.

use std::{fs::File, io, os::unix::fs::FileExt, sync::Arc};

use parking_lot::Mutex;

use super::{Budget, Error, Result, memory::Reservation};

/// A private file with no name, so that it is gone however the process ends.
pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(temporary_fault)
}

pub fn temporary_fault(error: io::Error) -> Error {
    Error::io(format_args!("a temporary file in {}", std::env::temp_dir().display()), error)
        .remedy("free some space there, set TMPDIR to another folder, or raise --memory")
}

/// Where one dataset, shuffle or sort keeps its blocks.
#[derive(Debug)]
pub struct Store {
    budget: Budget,
    /// The spill file and its length, once there is one.
    spill: Mutex<Option<(Arc<File>, u64)>>,
}

impl Store {
    pub fn new(budget: &Budget) -> Self {
        Self { budget: budget.clone(), spill: Mutex::default() }
    }

    /// Stores a copy of `bytes`.
    pub fn put(&self, bytes: &[u8]) -> Result<Blob> {
        // The allocator rounds sizes up by as much as an eighth.
        if let Some(reservation) = self.budget.reserve(bytes.len() + bytes.len() / 8) {
            return Ok(Blob::Memory { bytes: bytes.into(), _reservation: reservation });
        }
        let (file, offset) = {
            let mut spill = self.spill.lock();
            let (file, length) = match &mut *spill {
                Some(spill) => spill,
                none => none.insert((Arc::new(temporary_file()?), 0)),
            };
            let offset = *length;
            *length += bytes.len() as u64;
            (file.clone(), offset)
        };
        file.write_all_at(bytes, offset).map_err(temporary_fault)?;
        Ok(Blob::Spilled { file, offset, length: bytes.len() })
    }
}

/// A stored block.
pub enum Blob {
    Memory {
        bytes: Box<[u8]>,
        _reservation: Reservation,
    },
    Spilled {
        file: Arc<File>,
        offset: u64,
        length: usize,
    },
    /// It is fetched whenever it is read, and its length is a guess.
    Remote {
        fetch: Box<dyn Fn() -> Result<Vec<u8>> + Send + Sync>,
        length: usize,
    },
}

impl std::fmt::Debug for Blob {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a block of {} bytes", self.len())
    }
}

impl Blob {
    pub fn len(&self) -> usize {
        match self {
            Self::Memory { bytes, .. } => bytes.len(),
            Self::Spilled { length, .. } | Self::Remote { length, .. } => *length,
        }
    }

    pub fn is_spilled(&self) -> bool {
        matches!(self, Self::Spilled { .. })
    }

    /// The block's bytes, read into `buffer` if they are on disk.
    pub fn read<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self {
            Self::Memory { bytes, .. } => Ok(bytes),
            _ => self.copy_to(buffer).map(|()| &buffer[..]),
        }
    }

    /// Makes `buffer` a copy of the block.
    pub fn copy_to(&self, buffer: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Memory { bytes, .. } => bytes[..].clone_into(buffer),
            Self::Remote { fetch, .. } => *buffer = fetch()?,
            Self::Spilled { file, offset, length } => {
                buffer.resize(*length, 0);
                file.read_exact_at(buffer, *offset).map_err(temporary_fault)?;
            }
        }
        Ok(())
    }
}
