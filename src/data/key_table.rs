//! The one hash table: byte keys, looked up a batch at a time.
//!
//! Slots hold 32 bits of the hash and the place of an entry in an arena. Keys are always compared
//! in full. Keys are hashed, then their slots read, then their entries, a chunk at a time, so that
//! each step's memory is on its way to the cache during the one before. That is most of the speed.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use super::{BLOCK, Piece, simd::prefetch};

/// Keys are looked up so many at a time: enough for the first one's memory to arrive before it is needed.
const CHUNK: usize = 64;
/// An entry is a word for its owner, two lengths, the key and a value, padded to four bytes.
const HEADER: usize = 12;

/// An entry's place in the arena, in units of four bytes. Never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry(std::num::NonZeroU32);

impl Entry {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.get() as usize
    }

    #[inline(always)]
    pub fn word(self) -> u32 {
        self.0.get()
    }

    #[inline(always)]
    pub fn from_word(word: u32) -> Option<Self> {
        std::num::NonZeroU32::new(word).map(Self)
    }
}

#[derive(Debug)]
pub struct KeyTable {
    slots: Vec<u64>,
    /// How far a hash is shifted to give its first slot.
    shift: u32,
    /// It ends with a block of zeros, so that every key can be compared as a block.
    arena: Vec<u8>,
    keys: usize,
    seed: RandomState,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl KeyTable {
    /// Room for about this many bytes of entries.
    pub fn with_capacity(bytes: usize) -> Self {
        let slots = 4 * CHUNK;
        let mut arena = Vec::with_capacity(bytes + 4 + BLOCK);
        arena.extend([0; 4 + BLOCK]);
        Self { slots: vec![0; slots], shift: 32 - slots.ilog2(), arena, keys: 0, seed: RandomState::default() }
    }

    /// The memory in use, counting the old slots that growing holds beside the new.
    pub fn bytes(&self) -> usize {
        self.arena.len() + self.slots.len() * 12
    }

    /// About what this many entries take, with this many bytes of keys and values in all.
    pub fn estimate(entries: u64, bytes: u64) -> u64 {
        bytes + entries * (HEADER as u64 + 2 + 30)
    }

    /// One more than the largest [`Entry::index`].
    pub fn index_limit(&self) -> usize {
        (self.arena.len() - BLOCK) / 4
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.arena.truncate(4 + BLOCK);
        self.keys = 0;
    }

    #[inline(always)]
    fn hash(&self, key: Piece<'_>) -> u32 {
        let mut hasher = self.seed.build_hasher();
        match key.padded() {
            Some(words) => words.into_iter().for_each(|word| hasher.write_u64(word)),
            None => hasher.write(&key),
        }
        (hasher.finish() >> 32) as u32
    }

    #[inline(always)]
    fn field(&self, entry: Entry, field: usize) -> u32 {
        let at = (entry.index() + field) * 4;
        u32::from_ne_bytes(self.arena[at..at + 4].try_into().unwrap_or_default())
    }

    /// The word that the table's owner keeps with an entry.
    #[inline(always)]
    pub fn word(&self, entry: Entry) -> u32 {
        self.field(entry, 0)
    }

    #[inline]
    pub fn set_word(&mut self, entry: Entry, word: u32) {
        self.arena[entry.index() * 4..][..4].copy_from_slice(&word.to_ne_bytes());
    }

    #[inline(always)]
    pub fn key(&self, entry: Entry) -> Piece<'_> {
        let start = entry.index() * 4 + HEADER;
        Piece::of(&self.arena, start..start + self.field(entry, 1) as usize)
    }

    #[inline(always)]
    pub fn value(&self, entry: Entry) -> Piece<'_> {
        let start = entry.index() * 4 + HEADER + self.field(entry, 1) as usize;
        Piece::of(&self.arena, start..start + self.field(entry, 2) as usize)
    }

    /// Starts loading an entry into the cache.
    #[inline(always)]
    pub fn fetch(&self, entry: Entry) {
        [0, 63].into_iter().for_each(|offset| prefetch(&self.arena, entry.index() * 4 + offset));
    }

    /// Appends an entry that no slot points to.
    #[inline(always)]
    pub fn append(&mut self, key: Piece<'_>, word: u32, value: Option<Piece<'_>>) -> Entry {
        let entry = u32::try_from(self.index_limit())
            .ok()
            .and_then(Entry::from_word)
            .expect("budgets keep a table under 16 GiB");
        let header = [word, key.length() as u32, value.map_or(0, Piece::length) as u32];
        self.arena.truncate(entry.index() * 4);
        self.arena.extend_from_slice(header.map(u32::to_ne_bytes).as_flattened());
        key.append_to::<BLOCK>(&mut self.arena);
        value.inspect(|value| value.append_to::<{ 2 * BLOCK }>(&mut self.arena));
        let padded = self.arena.len().next_multiple_of(4);
        self.arena.extend_from_slice(&[0; 4 + BLOCK]);
        self.arena.truncate(padded + BLOCK);
        entry
    }

    /// Every entry, oldest first.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        let after = |entry: &Entry| {
            entry.index() + (HEADER + (self.field(*entry, 1) + self.field(*entry, 2)) as usize).div_ceil(4)
        };
        let entry_at = |index: usize| Entry::from_word(index as u32).filter(|_| index < self.index_limit());
        std::iter::successors(entry_at(1), move |entry| entry_at(after(entry)))
    }

    /// The slot that holds the key or would, and its entry, looking from the slot `index` on.
    #[inline(always)]
    fn probe(&self, key: Piece<'_>, hash: u32, mut index: usize) -> (usize, Option<Entry>) {
        loop {
            let slot = self.slots[index];
            match Entry::from_word(slot as u32) {
                None => return (index, None),
                Some(entry) if (slot >> 32) as u32 == hash && self.key(entry).equals(key) => {
                    return (index, Some(entry));
                }
                Some(_) => index = (index + 1) & (self.slots.len() - 1),
            }
        }
    }

    /// Each key's hash, and the slot to look from. What they lead to is on its way to the cache.
    #[inline(always)]
    fn approach<'k>(&self, keys: impl Iterator<Item = Piece<'k>>) -> [(u32, u32); CHUNK] {
        let (mut starts, mut count) = ([(0, 0); CHUNK], 0);
        for (start, key) in starts.iter_mut().zip(keys) {
            let hash = self.hash(key);
            (*start, count) = ((hash, hash >> self.shift), count + 1);
            prefetch(&self.slots, start.1 as usize);
            prefetch(&self.slots, start.1 as usize + 2);
        }
        for (hash, start) in &mut starts[..count] {
            // Passing other keys' slots here, without a branch, saves most of the probe's mispredictions.
            let Some(near) = self.slots[*start as usize..].first_chunk::<3>() else { continue };
            let is_other = |slot: u64| (slot != 0) & ((slot >> 32) as u32 != *hash);
            let passed = usize::from(is_other(near[0])) + usize::from(is_other(near[0]) & is_other(near[1]));
            *start += passed as u32;
            let at = near[passed] as u32 as usize * 4;
            prefetch(&self.arena, at);
            prefetch(&self.arena, at + HEADER + BLOCK - 1);
        }
        starts
    }

    pub fn find(&self, key: Piece<'_>) -> Option<Entry> {
        let hash = self.hash(key);
        self.probe(key, hash, (hash >> self.shift) as usize).1
    }

    /// The entry of each of `count` keys.
    #[inline]
    pub fn find_all<'k>(&self, count: usize, key: impl Fn(usize) -> Piece<'k>) -> Vec<Option<Entry>> {
        let mut found = vec![None; count];
        for (found, first) in found.chunks_mut(CHUNK).zip((0..).step_by(CHUNK)) {
            let starts = self.approach((first..first + found.len()).map(&key));
            for ((found, (hash, start)), index) in found.iter_mut().zip(&starts).zip(first..) {
                *found = self.probe(key(index), *hash, *start as usize).1;
            }
        }
        found
    }

    /// Looks up each of `count` keys, and points its slot at the entry that `choose` returns:
    /// the one that was found, or one that it has appended.
    #[inline]
    pub fn upsert_all<'k>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> Piece<'k>,
        mut choose: impl FnMut(&mut Self, usize, Option<Entry>) -> Entry,
    ) {
        for chunk in (0..count).step_by(CHUNK).map(|first| first..count.min(first + CHUNK)) {
            // Small tables stay sparse, since a collision costs more than their memory does.
            let eighths = if self.slots.len() < 1 << 16 { 2 } else { 5 };
            if (self.keys + chunk.len()) * 8 > self.slots.len() * eighths {
                self.grow();
            }
            for (&(hash, start), index) in self.approach(chunk.clone().map(&key)).iter().zip(chunk) {
                let (slot, found) = self.probe(key(index), hash, start as usize);
                let chosen = choose(self, index, found);
                if found != Some(chosen) {
                    self.slots[slot] = u64::from(hash) << 32 | chosen.index() as u64;
                    self.keys += usize::from(found.is_none());
                }
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = vec![0; self.slots.len() * 2];
        self.shift -= 1;
        for &slot in self.slots.iter().filter(|slot| **slot != 0) {
            let mut index = (slot >> 32 >> self.shift) as usize;
            while slots[index] != 0 {
                index = (index + 1) & (slots.len() - 1);
            }
            slots[index] = slot;
        }
        self.slots = slots;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_the_standard_map() {
        let mut random = fastrand::Rng::with_seed(3);
        let keys: Vec<Vec<u8>> =
            (0..20_000).map(|_| (0..random.usize(..24)).map(|_| random.u8(..2)).collect()).collect();
        let (mut table, mut model) = (KeyTable::default(), HashMap::new());
        table.upsert_all(
            10_000,
            |index| keys[index][..].into(),
            |table, index, found| {
                found.unwrap_or_else(|| table.append(keys[index][..].into(), index as u32, Some(b"v"[..].into())))
            },
        );
        keys[..10_000].iter().enumerate().for_each(|(index, key)| _ = model.entry(key).or_insert(index as u32));
        assert_eq!((table.keys, table.entries().count()), (model.len(), model.len()));
        for (key, found) in keys.iter().zip(table.find_all(keys.len(), |index| keys[index][..].into())) {
            assert_eq!(
                found.map(|entry| (table.word(entry), table.value(entry).bytes())),
                model.get(key).map(|word| (*word, &b"v"[..]))
            );
        }
    }
}
