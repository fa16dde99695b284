//! Encodes the parts of a file on every thread, and writes them in order.
//!
//! Where a part ends must depend on the rows alone, so parts are cut during commits, one at a time. The
//! slow work on each is left for whichever worker is free next.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;

use crate::data::Result;

pub struct Backlog<Part, Encoded> {
    waiting: Mutex<Queue<VecDeque<Part>>>,
    encoded: Mutex<Queue<BTreeMap<u64, Encoded>>>,
}

#[derive(Default)]
struct Queue<T> {
    parts: T,
    /// The number of the next part to leave.
    next: u64,
}

impl<Part, Encoded> Default for Backlog<Part, Encoded> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), encoded: Mutex::default() }
    }
}

impl<Part, Encoded> Backlog<Part, Encoded> {
    pub fn push(&self, part: Part) {
        self.waiting.lock().parts.push_back(part);
    }

    fn claim(&self, spared: usize) -> Option<(u64, Part)> {
        let Queue { parts, next } = &mut *self.waiting.lock();
        let part = (parts.len() > spared).then(|| parts.pop_front())??;
        *next += 1;
        Some((*next - 1, part))
    }

    /// Encodes the parts that wait, but for `spared` of them, and writes those whose turn has come.
    pub fn work_off(
        &self,
        spared: usize,
        encode: impl Fn(Part) -> Result<Encoded>,
        write: impl Fn(Encoded) -> Result<()>,
    ) -> Result<()> {
        while let Some((number, part)) = self.claim(spared) {
            let part = encode(part)?;
            let Queue { parts, next } = &mut *self.encoded.lock();
            parts.insert(number, part);
            while let Some(due) = parts.remove(next) {
                write(due)?;
                *next += 1;
            }
        }
        Ok(())
    }
}
