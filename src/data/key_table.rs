//! The one hash table: byte keys, looked up a batch at a time.
//!
//! Slots hold 32 bits of the hash and the place of an entry in an arena. Keys are always compared
//! in full. A batch is hashed first, so that slots and entries can be fetched into the cache some
//! rows before they are needed: for a large table, that is most of the speed.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use super::simd::prefetch;

const SLOT_AHEAD: usize = 24;
const ENTRY_AHEAD: usize = 12;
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
        let slots: usize = 64;
        let mut arena = Vec::with_capacity(bytes + 4);
        arena.extend([0; 4]);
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
        self.arena.len() / 4
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.arena.truncate(4);
        self.keys = 0;
    }

    #[inline(always)]
    fn hash(&self, key: &[u8]) -> u32 {
        let mut hasher = self.seed.build_hasher();
        hasher.write(key);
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
    pub fn key(&self, entry: Entry) -> &[u8] {
        &self.arena[entry.index() * 4 + HEADER..][..self.field(entry, 1) as usize]
    }

    #[inline(always)]
    pub fn value(&self, entry: Entry) -> &[u8] {
        &self.arena[entry.index() * 4 + HEADER + self.field(entry, 1) as usize..][..self.field(entry, 2) as usize]
    }

    /// Appends an entry that no slot points to.
    #[inline]
    pub fn append(&mut self, key: &[u8], word: u32, value: &[u8]) -> Entry {
        let entry = u32::try_from(self.arena.len() / 4)
            .ok()
            .and_then(Entry::from_word)
            .expect("budgets keep a table under 16 GiB");
        self.arena.extend_from_slice([word, key.len() as u32, value.len() as u32].map(u32::to_ne_bytes).as_flattened());
        self.arena.extend_from_slice(key);
        if !value.is_empty() {
            self.arena.extend_from_slice(value);
        }
        let padded = self.arena.len().next_multiple_of(4);
        self.arena.extend_from_slice(&[0; 4]);
        self.arena.truncate(padded);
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

    /// The slot that holds the key or would, and its entry.
    #[inline(always)]
    fn probe(&self, key: &[u8], hash: u32) -> (usize, Option<Entry>) {
        let mut index = (hash >> self.shift) as usize;
        loop {
            let slot = self.slots[index];
            match Entry::from_word(slot as u32) {
                None => return (index, None),
                Some(entry) if (slot >> 32) as u32 == hash && self.key(entry) == key => return (index, Some(entry)),
                Some(_) => index = (index + 1) & (self.slots.len() - 1),
            }
        }
    }

    #[inline(always)]
    fn fetch_ahead(&self, hashes: &[u32], index: usize) {
        if let Some(hash) = hashes.get(index + SLOT_AHEAD) {
            prefetch(&self.slots, (hash >> self.shift) as usize);
        }
        if let Some(&hash) = hashes.get(index + ENTRY_AHEAD) {
            // The key is nearly always in its first slot or the next. For a miss, fetch nothing new.
            let first = (hash >> self.shift) as usize;
            let [a, b] = [self.slots[first], self.slots[(first + 1) & (self.slots.len() - 1)]];
            let place =
                |slot: u64, other| std::hint::select_unpredictable((slot >> 32) as u32 == hash, slot as u32, other);
            let at = place(a, place(b, 0)) as usize * 4;
            prefetch(&self.arena, at);
            prefetch(&self.arena, at + 40);
        }
    }

    pub fn find(&self, key: &[u8]) -> Option<Entry> {
        self.probe(key, self.hash(key)).1
    }

    /// The entry of each of `count` keys.
    #[inline]
    pub fn find_all<'k>(&self, count: usize, key: impl Fn(usize) -> &'k [u8]) -> Vec<Option<Entry>> {
        let hashes: Vec<u32> = (0..count).map(|index| self.hash(key(index))).collect();
        let find = |(index, hash): (usize, &u32)| {
            self.fetch_ahead(&hashes, index);
            self.probe(key(index), *hash).1
        };
        hashes.iter().enumerate().map(find).collect()
    }

    /// Looks up each of `count` keys, and points its slot at the entry that `choose` returns:
    /// the one that was found, or one that it has appended.
    #[inline]
    pub fn upsert_all<'k>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> &'k [u8],
        mut choose: impl FnMut(&mut Self, usize, Option<Entry>) -> Entry,
    ) {
        let hashes: Vec<u32> = (0..count).map(|index| self.hash(key(index))).collect();
        for (index, &hash) in hashes.iter().enumerate() {
            self.fetch_ahead(&hashes, index);
            let (slot, found) = self.probe(key(index), hash);
            let chosen = choose(self, index, found);
            if found != Some(chosen) {
                self.slots[slot] = u64::from(hash) << 32 | chosen.index() as u64;
                self.keys += usize::from(found.is_none());
                if self.is_crowded() {
                    self.grow();
                }
            }
        }
    }

    /// Small tables stay sparse, since a collision costs more than their memory does.
    #[inline(always)]
    fn is_crowded(&self) -> bool {
        let eighths = if self.slots.len() < 1 << 17 { 2 } else { 5 };
        self.keys * 8 > self.slots.len() * eighths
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
            |index| &keys[index],
            |table, index, found| found.unwrap_or_else(|| table.append(&keys[index], index as u32, b"v")),
        );
        keys[..10_000].iter().enumerate().for_each(|(index, key)| _ = model.entry(key).or_insert(index as u32));
        assert_eq!((table.keys, table.entries().count()), (model.len(), model.len()));
        for (key, found) in keys.iter().zip(table.find_all(keys.len(), |index| &keys[index])) {
            assert_eq!(
                found.map(|entry| (table.word(entry), table.value(entry))),
                model.get(key).map(|word| (*word, &b"v"[..]))
            );
        }
    }
}
