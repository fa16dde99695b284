//! Cuts typed rows into groups whose borders depend on the rows alone, and writes them as Parquet or Arrow.

use std::io::BufWriter;

use parking_lot::Mutex;

use super::{backlog::Backlog, out::Out};
use crate::{
    data::Result,
    format::columnar::{ColumnarWriter, EncodedGroup, Frame},
};

const GROUP_ROWS: usize = 128 << 10;

#[derive(Default)]
struct Group {
    frames: Vec<Frame>,
    rows: usize,
    bytes: usize,
}

pub struct Groups {
    writer: ColumnarWriter<BufWriter<Out>>,
    most_bytes: usize,
    open: Mutex<Group>,
    full: Backlog<Group, EncodedGroup>,
}

impl Groups {
    pub fn new(writer: ColumnarWriter<BufWriter<Out>>, most_bytes: usize) -> Self {
        Self { writer, most_bytes, open: Mutex::default(), full: Backlog::default() }
    }

    /// Adds the next rows. `row_bytes` is about how much memory each takes.
    pub fn add(&self, frame: &Frame, row_bytes: &[usize]) {
        let (group, mut start) = (&mut *self.open.lock(), 0);
        for (end, bytes) in (1..).zip(row_bytes) {
            (group.rows, group.bytes) = (group.rows + 1, group.bytes + bytes);
            let is_full = group.bytes >= self.most_bytes || group.rows == GROUP_ROWS;
            if is_full || end == row_bytes.len() {
                group.frames.push(frame.slice(start..end));
                start = end;
            }
            if is_full {
                self.full.push(std::mem::take(group));
            }
        }
    }

    /// Encodes and writes the groups that are full, but for `spared` of them. Any thread may, at any time.
    pub fn work_off(&self, spared: usize) -> Result<()> {
        self.full.work_off(spared, |group| self.writer.encode(group.frames), |group| self.writer.write(group))
    }

    pub fn finish(self) -> Result<()> {
        let last = std::mem::take(&mut *self.open.lock());
        if last.rows > 0 {
            self.full.push(last);
        }
        self.work_off(0).and_then(|()| self.writer.finish())
    }
}
