//! A file's text as UTF-8: decompressed and decoded, where it needs to be.

use std::{
    io::{self, BufReader, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use encoding_rs::{Encoding, UTF_8};

use super::snapshot::Snapshot;
use crate::data::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn compress(self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
                gzip.write_all(bytes).and_then(|()| gzip.finish())
            }
            Self::Zstd => zstd::bulk::compress(bytes, 0),
        }
    }

    fn of_magic(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second form is a skippable frame, with which parallel compressors start.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// A file, and the layers between its bytes and its text.
#[derive(Clone)]
pub struct Stream {
    pub file: Arc<Snapshot>,
    pub compression: Option<Compression>,
    /// Set for anything but UTF-8.
    pub encoding: Option<&'static Encoding>,
}

impl Stream {
    pub fn new(file: Arc<Snapshot>, label: Option<&str>) -> Result<Self> {
        let mut magic = [0; 4];
        file.reader()?.read_at(0, &mut magic)?;
        let mut stream = Self { file, compression: Compression::of_magic(&magic), encoding: None };
        let start = if stream.compression.is_some() { stream.head(4)? } else { magic.to_vec() };
        let encoding =
            Encoding::for_bom(&start).map(|(encoding, _)| encoding).or_else(|| Encoding::for_label(label?.as_bytes()));
        stream.encoding = encoding.filter(|encoding| *encoding != UTF_8);
        Ok(stream)
    }

    /// The text's length, when the text is the file itself and so can be read at any offset.
    pub fn plain_length(&self) -> Option<u64> {
        self.file.length().filter(|_| self.compression.is_none() && self.encoding.is_none())
    }

    /// The text from its start. `consumed` counts the file's own bytes.
    pub fn open(&self, consumed: Arc<AtomicU64>) -> Result<Box<dyn Read + Send>> {
        let raw = Counted { reader: self.file.reader()?, consumed };
        let buffered = |raw| BufReader::with_capacity(64 << 10, raw);
        let bytes: Box<dyn Read + Send> = match self.compression {
            None if self.encoding.is_none() => Box::new(raw),
            None => Box::new(buffered(raw)),
            Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(raw))),
            Some(Compression::Zstd) => {
                Box::new(zstd::Decoder::with_buffer(buffered(raw)).map_err(|error| self.fault(error))?)
            }
        };
        Ok(match self.encoding {
            None => bytes,
            // Read a few bytes at a time, the decoder can lose part of its last character.
            encoding => Box::new(BufReader::new(
                encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(encoding).build(bytes),
            )),
        })
    }

    /// Appends up to `length` more bytes of `text`, and says whether it has ended.
    pub fn fill(&self, text: &mut dyn Read, length: usize, buffer: &mut Vec<u8>) -> Result<bool> {
        let (start, mut filled) = (buffer.len(), 0);
        buffer.resize(start + length, 0);
        while filled < length {
            match text.read(&mut buffer[start + filled..]).map_err(|error| self.fault(error))? {
                0 => break,
                read => filled += read,
            }
        }
        buffer.truncate(start + filled);
        Ok(filled < length)
    }

    pub fn head(&self, length: usize) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.fill(&mut self.open(Arc::default())?, length, &mut head)?;
        Ok(head)
    }

    pub fn fault(&self, error: io::Error) -> Error {
        Error::io(&self.file.name, error)
    }
}

struct Counted<R> {
    reader: R,
    consumed: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|length| _ = self.consumed.fetch_add(*length as u64, Ordering::Relaxed))
    }
}
