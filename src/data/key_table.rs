//! The one hash table: byte keys, looked up a batch at a time.
//!
//! Slots hold 32 bits of the hash and the place of an entry in an arena. Keys are always compared
//! in full. A few dozen keys at a time are hashed, then matched to slots, then compared, each in a loop
//! with no branch on the data. So memory arrives before it is needed, and few guesses go wrong.

use std::{
    hash::{BuildHasher, Hasher},
    hint::select_unpredictable,
    ops::Range,
};

use foldhash::fast::RandomState;

use super::{BLOCK, Piece, simd::prefetch};

/// So many keys are looked up together, one for each bit of a mask.
const CHUNK: usize = 64;
/// A key is nearly always within so many slots of its first.
const NEAR: usize = 3;
/// An entry is a word for its owner, two lengths, the key and a value, padded to four bytes.
const HEADER: usize = 12;
/// Enough past the last entry to compare any key, and to copy a key and a value, as whole blocks.
const SLACK: usize = 3 * BLOCK;
/// The arena is lengthened by so much more than it must be.
const STRIDE: usize = 2 << 10;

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

/// A chunk of keys, after a look at the slots near their first.
struct Lookup {
    words: [[u64; 4]; CHUNK],
    lengths: [usize; CHUNK],
    hashes: [u32; CHUNK],
    found: [Option<Entry>; CHUNK],
    /// One bit for each key that was not found, and one for each whose near slots are all taken or have its hash.
    missing: u64,
    doubtful: u64,
}

impl Lookup {
    #[inline(always)]
    fn new() -> Self {
        Self {
            words: [[0; 4]; CHUNK],
            lengths: [0; CHUNK],
            hashes: [0; CHUNK],
            found: [None; CHUNK],
            missing: 0,
            doubtful: 0,
        }
    }
}

#[inline(always)]
fn chunks(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(CHUNK).map(move |first| first..count.min(first + CHUNK))
}

/// The places of the bits that are set.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then_some(mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        place
    })
}

#[derive(Debug)]
pub struct KeyTable {
    slots: Vec<u64>,
    /// How far a hash is shifted to give its first slot.
    shift: u32,
    /// It starts with an entry that no key equals, and has slack after the `used` bytes.
    arena: Vec<u8>,
    used: usize,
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
        let mut arena = Vec::with_capacity(bytes + HEADER + SLACK);
        arena.extend([0xff; HEADER].iter().chain(&[0; SLACK]));
        Self {
            slots: vec![0; slots],
            shift: 32 - slots.ilog2(),
            arena,
            used: HEADER,
            keys: 0,
            seed: RandomState::default(),
        }
    }

    /// The memory in use, counting the old slots that growing holds beside the new.
    pub fn bytes(&self) -> usize {
        self.used + self.slots.len() * 12
    }

    /// About what this many entries take, with this many bytes of keys and values in all.
    pub fn estimate(entries: u64, bytes: u64) -> u64 {
        bytes + entries * (HEADER as u64 + 2 + 30)
    }

    /// How many different keys it has.
    pub fn len(&self) -> usize {
        self.keys
    }

    /// One more than the largest [`Entry::index`].
    pub fn index_limit(&self) -> usize {
        self.used / 4
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
        (self.used, self.keys) = (HEADER, 0);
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
        let start = self.used;
        self.used += (HEADER + key.length() + header[2] as usize).next_multiple_of(4);
        if self.arena.len() < self.used + SLACK {
            self.lengthen();
        }
        let (head, body) = self.arena[start..].split_at_mut(HEADER);
        head.copy_from_slice(header.map(u32::to_ne_bytes).as_flattened());
        key.copy_to::<BLOCK>(body);
        value.inspect(|value| value.copy_to::<{ 2 * BLOCK }>(&mut body[key.length()..]));
        entry
    }

    #[cold]
    fn lengthen(&mut self) {
        let length = self.used + SLACK + STRIDE;
        if length > self.arena.capacity() {
            // Memory that is not touched costs nothing, and each move touches all of it anew.
            self.arena.reserve((length * 7).min(64 << 20));
        }
        self.arena.resize(length, 0);
    }

    /// Every entry, oldest first.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        let after = |entry: &Entry| {
            entry.index() + (HEADER + (self.field(*entry, 1) + self.field(*entry, 2)) as usize).div_ceil(4)
        };
        let entry_at = |index: usize| Entry::from_word(index as u32).filter(|_| index < self.index_limit());
        std::iter::successors(entry_at(HEADER / 4), move |entry| entry_at(after(entry)))
    }

    /// The slot that holds the key or would, and its entry.
    #[inline(always)]
    fn probe(&self, key: Piece<'_>, hash: u32) -> (usize, Option<Entry>) {
        let mut index = (hash >> self.shift) as usize;
        // Passing other keys' slots without a branch saves most mispredictions.
        if let Some(near) = self.slots[index..].first_chunk::<NEAR>() {
            let [first, second, _] = near.map(|slot| (slot != 0) & ((slot >> 32) as u32 != hash));
            index += usize::from(first) + usize::from(first & second);
        }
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

    /// Looks for each of up to a chunk of keys near its first slot.
    #[inline(always)]
    fn look_near<'k>(&self, count: usize, key: impl Fn(usize) -> Piece<'k>, lookup: &mut Lookup) {
        let (count, slots, arena) = (count.min(CHUNK), &self.slots[..], &self.arena[..]);
        let (mut missing, mut doubtful) = (0, 0);
        for index in 0..count {
            let (key, mut hasher) = (key(index), self.seed.build_hasher());
            match key.padded() {
                Some(words) => {
                    words.into_iter().for_each(|word| hasher.write_u64(word));
                    lookup.words[index] = words;
                }
                None => hasher.write(&key),
            }
            // No hash is 0, which an empty slot has.
            (lookup.hashes[index], lookup.lengths[index]) = ((hasher.finish() >> 32) as u32 | 1, key.length());
            prefetch(slots, (lookup.hashes[index] >> self.shift) as usize);
        }
        for index in 0..count {
            let hash = lookup.hashes[index];
            let near = slots[(hash >> self.shift) as usize..].first_chunk().unwrap_or(&[u64::MAX << 32; NEAR]);
            let entry = near
                .iter()
                .fold(0, |entry, slot| select_unpredictable((slot >> 32) as u32 == hash, *slot as u32, entry));
            doubtful |= u64::from(near.iter().fold(true, |all, slot| all & (*slot != 0)) | (entry != 0)) << index;
            lookup.found[index] = Entry::from_word(entry);
            prefetch(arena, entry as usize * 4);
            prefetch(arena, entry as usize * 4 + HEADER + BLOCK - 1);
        }
        for index in 0..count {
            let (found, length) = (&mut lookup.found[index], lookup.lengths[index]);
            let entry = &arena[found.map_or(0, Entry::index) * 4..][..HEADER + BLOCK];
            let is_equal = match Piece::of(entry, HEADER..HEADER + length).padded() {
                Some(own) => (0..4).fold(0, |all, word| all | own[word] ^ lookup.words[index][word]) == 0,
                None => found.is_some_and(|entry| self.key(entry).bytes() == key(index).bytes()),
            } & (entry[4..8] == (length as u32).to_ne_bytes());
            *found = select_unpredictable(is_equal, *found, None);
            missing |= u64::from(!is_equal) << index;
        }
        (lookup.missing, lookup.doubtful) = (missing, doubtful & missing);
    }

    /// The entry of each of `count` keys.
    #[inline]
    pub fn find_all<'k>(&self, count: usize, key: impl Fn(usize) -> Piece<'k>) -> Vec<Option<Entry>> {
        let (mut lookup, mut found) = (Lookup::new(), Vec::with_capacity(count));
        for chunk in chunks(count) {
            let key = |index| key(chunk.start + index);
            self.look_near(chunk.len(), key, &mut lookup);
            for index in set_bits(lookup.doubtful) {
                lookup.found[index] = self.probe(key(index), lookup.hashes[index]).1;
            }
            found.extend_from_slice(&lookup.found[..chunk.len()]);
        }
        found
    }

    /// Visits each of `count` keys in order, with its entry and whether that is new.
    /// A new entry has the key's value, and as its word the number of keys before it.
    #[inline]
    pub fn insert_all<'k>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> Piece<'k>,
        value: impl Fn(usize) -> Option<Piece<'k>>,
        mut visit: impl FnMut(&mut Self, usize, Entry, bool),
    ) {
        let mut lookup = Lookup::new();
        for chunk in chunks(count) {
            // Small tables stay sparse, since a collision costs more than their memory does.
            while (self.keys + chunk.len()) * 8 > self.slots.len() * if self.slots.len() < 1 << 15 { 2 } else { 5 } {
                self.grow();
            }
            let (key, mut new) = (|index| key(chunk.start + index), 0u64);
            self.look_near(chunk.len(), key, &mut lookup);
            for index in set_bits(lookup.missing) {
                let (slot, found) = self.probe(key(index), lookup.hashes[index]);
                lookup.found[index] = found.or_else(|| {
                    let entry = self.append(key(index), self.keys as u32, value(chunk.start + index));
                    self.slots[slot] = u64::from(lookup.hashes[index]) << 32 | u64::from(entry.word());
                    (self.keys, new) = (self.keys + 1, new | 1 << index);
                    Some(entry)
                });
            }
            for (index, entry) in lookup.found[..chunk.len()].iter().enumerate() {
                entry.inspect(|entry| visit(self, chunk.start + index, *entry, new >> index & 1 == 1));
            }
        }
    }

    /// Each key's number, from 0 in the order in which the table first met them.
    #[inline]
    pub fn number_all<'k>(&mut self, count: usize, key: impl Fn(usize) -> Piece<'k>) -> Vec<u32> {
        let mut numbers = vec![0; count];
        self.insert_all(count, key, |_| None, |table, index, entry, _| numbers[index] = table.word(entry));
        numbers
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
        let text: Vec<u8> = (0..4000).map(|_| random.u8(..2)).collect();
        let span = |_| {
            let start = random.usize(..text.len());
            start..text.len().min(start + random.usize(..50))
        };
        let spans: Vec<_> = (0..40_000).map(span).collect();
        let key = |index: usize| Piece::of(&text, spans[index].clone());
        let (mut table, mut model) = (KeyTable::default(), HashMap::new());
        table.insert_all(
            20_000,
            key,
            |index| Some(key(index + 1)),
            |table, index, entry, is_new| {
                let before = model.len() as u32;
                let (number, _) = *model.entry(key(index).bytes()).or_insert((before, key(index + 1).bytes()));
                assert_eq!((table.word(entry), is_new), (number, number == before));
            },
        );
        assert_eq!((table.len(), table.entries().count()), (model.len(), model.len()));
        for (index, found) in table.find_all(spans.len(), key).into_iter().enumerate() {
            let found = found.map(|entry| (table.word(entry), table.value(entry).bytes()));
            assert_eq!(found.as_ref(), model.get(key(index).bytes()));
        }
    }
}
