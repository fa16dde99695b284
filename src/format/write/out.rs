//! An output's bytes on their way to its file, compressed if its name asks for that.

use std::{
    fs::File,
    io::{self, Write},
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use super::backlog::Backlog;
use crate::{
    data::{Error, Result},
    format::stream::Compression,
};

/// Each piece of this size is a gzip member or a zstd frame of its own, so that every thread can compress.
const PIECE: usize = 2 << 20;

/// Clones write to the same file.
#[derive(Clone)]
pub struct Out(Arc<Shared>);

struct Shared {
    file: File,
    name: String,
    compression: Option<Compression>,
    /// Why the file could not be written. Polars passes that on only as text.
    fault: OnceLock<Error>,
    piece: Mutex<Vec<u8>>,
    pieces: Backlog<Vec<u8>, Vec<u8>>,
}

impl Out {
    pub fn new(file: File, name: &str, compression: Option<Compression>) -> Self {
        Self(Arc::new(Shared {
            file,
            name: name.into(),
            compression,
            fault: OnceLock::new(),
            piece: Mutex::default(),
            pieces: Backlog::default(),
        }))
    }

    pub fn put(&self, bytes: &[u8]) -> Result<()> {
        self.clone().write_all(bytes).map_err(|error| Error::io(&self.0.name, error))
    }

    /// The failed write behind an encoder's error, if there was one.
    pub fn cause_of(&self, error: Error) -> Error {
        self.0.fault.get().cloned().unwrap_or(error)
    }

    /// Compresses and writes the pieces that are full, but for `spared` of them. Any thread may, at any time.
    pub fn work_off(&self, spared: usize) -> Result<()> {
        let Shared { file, name, compression: Some(compression), pieces, .. } = &*self.0 else { return Ok(()) };
        let fault = |error| Error::io(name, error);
        pieces.work_off(
            spared,
            |piece| compression.compress(&piece).map_err(fault),
            |packed| { file }.write_all(&packed).map_err(fault),
        )
    }

    pub fn finish(&self) -> Result<()> {
        // Even an empty last piece is written, since a file of no bytes is not valid gzip or zstd.
        self.0.pieces.push(std::mem::take(&mut self.0.piece.lock()));
        self.work_off(0)
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.compression.is_none() {
            let remember =
                |error| io::Error::other(self.0.fault.get_or_init(|| Error::io(&self.0.name, error)).clone());
            return (&self.0.file).write_all(bytes).map(|()| bytes.len()).map_err(remember);
        }
        let mut piece = self.0.piece.lock();
        let taken = bytes.len().min(PIECE - piece.len());
        piece.extend_from_slice(&bytes[..taken]);
        if piece.len() == PIECE {
            self.0.pieces.push(std::mem::replace(&mut piece, Vec::with_capacity(PIECE)));
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
