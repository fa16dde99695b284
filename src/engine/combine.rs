//! Mappers that emit keys, and the table in which each one combines equal keys before the shuffle.

use super::Scatter;
use crate::data::{Batch, Counter, KeyTable, Keys, Piece, Result, Tally, prefetch_whole, read_varint, write_varint};

/// At this many keys, a mapper asks whether its table is worth its time.
const FIRST_REVIEW: usize = 256 << 10;

/// Turns rows into keys, each with a partial value.
pub trait Mapper: Sync {
    /// What is known about a key so far.
    type Value: Partial;

    /// Maps one batch of the feed with the number `input`.
    fn map(&self, input: usize, batch: &Batch<'_>, out: &mut Emitter<'_, '_, Self::Value>) -> Result<()>;
}

/// A value that can be put together from parts in any order, as a count or a sum can.
pub trait Partial: Default + Send {
    /// Appends the value's bytes.
    fn encode(&self, out: &mut Vec<u8>);

    /// Takes one encoded value from the front of `encoded`, and merges it into this one.
    fn absorb(&mut self, encoded: &mut &[u8]);

    /// The memory that the value owns outside itself.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// Makes it the default again.
    fn reset(&mut self) {
        *self = Self::default();
    }
}

/// Only the key matters.
impl Partial for () {
    fn encode(&self, _: &mut Vec<u8>) {}

    fn absorb(&mut self, _: &mut &[u8]) {}
}

/// A count.
impl Partial for u64 {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        write_varint(out, *self);
    }

    #[inline]
    fn absorb(&mut self, encoded: &mut &[u8]) {
        *self += read_varint(encoded);
    }
}

impl<A: Partial, B: Partial> Partial for (A, B) {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
        self.1.encode(out);
    }

    #[inline]
    fn absorb(&mut self, encoded: &mut &[u8]) {
        self.0.absorb(encoded);
        self.1.absorb(encoded);
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes() + self.1.heap_bytes()
    }

    #[inline]
    fn reset(&mut self) {
        self.0.reset();
        self.1.reset();
    }
}

/// Keys and their values.
#[derive(Default)]
pub struct Table<V> {
    keys: KeyTable,
    values: Vec<V>,
    heap_bytes: usize,
}

impl<V: Partial> Table<V> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.values.capacity() * size_of::<V>() + self.heap_bytes
    }

    /// Calls `update` with the value of each of `count` keys.
    #[inline]
    pub fn update<'k>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> Piece<'k> + Copy,
        mut update: impl FnMut(usize, &mut V) -> Result<()>,
    ) -> Result<()> {
        let (places, values) = (self.keys.number_all(count, key), &mut self.values);
        values.resize_with(self.keys.len(), V::default);
        // A loop of its own lets the processor fetch many values at once.
        for (index, place) in places.iter().enumerate() {
            if let Some(later) = places.get(index + 16) {
                prefetch_whole(values, *later as usize);
            }
            let value = &mut values[*place as usize];
            self.heap_bytes -= value.heap_bytes();
            update(index, value)?;
            self.heap_bytes += value.heap_bytes();
        }
        Ok(())
    }

    /// Visits every key and leaves the table empty. It keeps its memory if that is under `keep` bytes.
    pub fn drain(&mut self, keep: usize, mut visit: impl FnMut(Piece<'_>, &V) -> Result<()>) -> Result<()> {
        self.keys.entries().zip(&self.values).try_for_each(|(entry, value)| visit(self.keys.key(entry), value))?;
        self.keys.clear();
        self.values.clear();
        self.heap_bytes = 0;
        if self.bytes() > keep {
            *self = Self::default();
        }
        Ok(())
    }
}

/// One worker's table and shuffle buffers.
pub struct Combiner<'a, V> {
    /// None once keys have turned out to repeat too seldom for a table to pay.
    table: Option<Table<V>>,
    scatter: Scatter<'a>,
    most_bytes: usize,
    /// The records that went into the table since it was last empty.
    records: usize,
    next_review: usize,
}

impl<'a, V: Partial> Combiner<'a, V> {
    pub fn new(scatter: Scatter<'a>, most_bytes: usize) -> Self {
        Self {
            table: Some(Table::default()),
            scatter,
            most_bytes: most_bytes.min(4 << 30),
            records: 0,
            next_review: FIRST_REVIEW,
        }
    }

    fn flush(&mut self, tally: &mut Tally) -> Result<()> {
        let Some(table) = &mut self.table else { return Ok(()) };
        tally.add(Counter::CombineOutputRecords, table.len());
        self.records = 0;
        table.drain(0, |key, value| self.scatter.push(key, |out| value.encode(out)))
    }

    fn review(&mut self, tally: &mut Tally) -> Result<()> {
        let Some(table) = &self.table else { return Ok(()) };
        let (is_full, is_due) = (table.bytes() > self.most_bytes, table.len() >= self.next_review);
        let repeats_seldom = table.len() * 100 > self.records * 85;
        self.next_review <<= u32::from(is_due);
        if is_full || (is_due && repeats_seldom) {
            self.flush(tally)?;
            self.table.take_if(|_| repeats_seldom);
        }
        Ok(())
    }

    pub fn finish(&mut self, tally: &mut Tally) -> Result<()> {
        self.flush(tally)?;
        self.scatter.finish(tally)
    }
}

/// Takes a mapper's keys.
pub struct Emitter<'e, 'a, V> {
    pub(super) combiner: &'e mut Combiner<'a, V>,
    pub(crate) tally: &'e mut Tally,
}

impl<V: Partial> Emitter<'_, '_, V> {
    /// Emits every key. `update` is given a key's index in `keys`, and adds that row to the key's value.
    #[inline]
    pub fn emit(&mut self, keys: &Keys<'_>, mut update: impl FnMut(usize, &mut V) -> Result<()>) -> Result<()> {
        let Combiner { table, scatter, records, .. } = self.combiner;
        if let Some(table) = table {
            table.update(keys.len(), keys.getter(), update)?;
            *records += keys.len();
            self.tally.add(Counter::CombineInputRecords, keys.len());
        } else {
            let mut value = V::default();
            for (index, key) in keys.pieces().enumerate() {
                value.reset();
                update(index, &mut value)?;
                scatter.push(key, |out| value.encode(out))?;
            }
        }
        scatter.report(self.tally);
        self.combiner.review(self.tally)
    }
}
