//! The one hash table: byte keys, looked up a batch at a time.
//!
//! Slots hold 32 bits of the hash and the place of an entry in an arena. Keys are always compared
//! in full. A batch is hashed first, so that slots and entries can be fetched into the cache some
//! rows before they are needed: for a large table, that is most of the speed.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use super::{BLOCK, Piece, simd::prefetch};

const SLOT_AHEAD: usize = 24;
const ENTRY_AHEAD: usize = 12;
/// Room is made for so many keys at a time, since slots must not move while they are being fetched.
const CHUNK: usize = 1024;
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
        let slots: usize = 64;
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

    /// Each key's hash, and room for the slot to look from.
    #[inline(always)]
    fn hashes<'k>(&self, keys: impl Iterator<Item = Piece<'k>>) -> Vec<(u32, u32)> {
        let mut hashes: Vec<_> = keys.map(|key| (self.hash(key), 0)).collect();
        hashes.iter().take(SLOT_AHEAD).for_each(|(hash, _)| prefetch(&self.slots, (hash >> self.shift) as usize));
        hashes.iter_mut().take(ENTRY_AHEAD).for_each(|(hash, start)| *start = self.approach(*hash));
        hashes
    }

    /// The hash and the first slot of the key at `index`. Later keys' memory starts on its way to the cache.
    #[inline(always)]
    fn advance(&self, hashes: &mut [(u32, u32)], index: usize) -> (u32, usize) {
        if let Some((hash, _)) = hashes.get(index + SLOT_AHEAD) {
            prefetch(&self.slots, (hash >> self.shift) as usize);
        }
        if let Some((hash, start)) = hashes.get_mut(index + ENTRY_AHEAD) {
            *start = self.approach(*hash);
        }
        (hashes[index].0, hashes[index].1 as usize)
    }

    /// The slot to look from. Passing other keys' slots here, without a branch, saves most mispredictions.
    #[inline(always)]
    fn approach(&self, hash: u32) -> u32 {
        let home = hash >> self.shift;
        let Some(near) = self.slots[home as usize..].first_chunk::<3>() else { return home };
        let is_other = |slot: u64| (slot != 0) & ((slot >> 32) as u32 != hash);
        let passed = usize::from(is_other(near[0])) + usize::from(is_other(near[0]) & is_other(near[1]));
        let at = near[passed] as u32 as usize * 4;
        prefetch(&self.arena, at + 4);
        prefetch(&self.arena, at + HEADER + BLOCK - 1);
        home + passed as u32
    }

    pub fn find(&self, key: Piece<'_>) -> Option<Entry> {
        let hash = self.hash(key);
        self.probe(key, hash, (hash >> self.shift) as usize).1
    }

    /// The entry of each of `count` keys.
    #[inline]
    pub fn find_all<'k>(&self, count: usize, key: impl Fn(usize) -> Piece<'k>) -> Vec<Option<Entry>> {
        let (mut hashes, mut found) = (self.hashes((0..count).map(&key)), vec![None; count]);
        for (index, found) in found.iter_mut().enumerate() {
            let (hash, start) = self.advance(&mut hashes, index);
            *found = self.probe(key(index), hash, start).1;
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
            while (self.keys + chunk.len()) * 8 > self.slots.len() * if self.slots.len() < 1 << 15 { 2 } else { 5 } {
                self.grow();
            }
            let mut hashes = self.hashes(chunk.clone().map(&key));
            for (place, index) in chunk.enumerate() {
                let (hash, start) = self.advance(&mut hashes, place);
                let (slot, found) = self.probe(key(index), hash, start);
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
