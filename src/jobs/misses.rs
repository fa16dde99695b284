//! Some of the left keys that found no partner, noted while a job runs, for the near-miss check.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;

/// Longer keys are whole rows rather than names, and would only take memory.
const LONGEST_KEY: usize = 1 << 10;

/// The default notes none.
#[derive(Default)]
pub struct Misses {
    keys: Mutex<BTreeSet<Vec<u8>>>,
    /// How many more unmatched rows will be looked at. It bounds the time as well as the memory.
    room: AtomicUsize,
}

impl Misses {
    pub fn new(room: usize) -> Self {
        Self { keys: Mutex::default(), room: room.into() }
    }

    /// False once keys may have been left out.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.room.load(Ordering::Relaxed) > 0
    }

    pub fn note<'k>(&self, keys: impl IntoIterator<Item = &'k [u8]>) {
        if !self.has_room() {
            return;
        }
        let mut noted = self.keys.lock();
        let mut room = self.room.load(Ordering::Relaxed);
        for key in keys.into_iter().filter(|key| (1..=LONGEST_KEY).contains(&key.len())).take(room) {
            room -= 1;
            noted.insert(key.to_vec());
        }
        self.room.store(room, Ordering::Relaxed);
    }

    pub fn keys(&self) -> Vec<Vec<u8>> {
        self.keys.lock().iter().cloned().collect()
    }
}
