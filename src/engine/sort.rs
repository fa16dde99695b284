//! Sorts records by key, then by value, in bounded memory.
//!
//! Each worker sorts buffers into runs. The runs' page borders cut the key space into ranges,
//! which are merged in parallel.

use std::{cmp::Ordering, collections::BinaryHeap, collections::binary_heap::PeekMut, ops::Range};

use parking_lot::Mutex;

use super::{Engine, Job, Output, Phase, RowWriter};
use crate::data::{Blob, Counter, Piece, Result, Store, Tally, prefetch, read_record, write_record};

/// Larger buffers leave the cache, and would keep a cancelled job waiting.
const LARGEST_BUFFER: usize = 16 << 20;

/// A key and the start of a value: a point in the order.
type Bound = (Vec<u8>, Vec<u8>);

struct Page {
    first: Bound,
    blob: Blob,
}

type Run = Vec<Page>;

pub struct Sorter {
    engine: Engine,
    store: Store,
    runs: Mutex<Vec<Run>>,
    buffer_bytes: usize,
    page_bytes: usize,
}

/// The first 16 bytes as a number that sorts as they do.
#[inline(always)]
fn prefix(bytes: &[u8]) -> u128 {
    let first = |bytes: &[u8]| bytes.first_chunk().map_or(0, |word| u64::from_be_bytes(*word));
    match bytes.len() {
        16.. => u128::from(first(bytes)) << 64 | u128::from(first(&bytes[8..])),
        // The last eight bytes overlap the first eight, and are shifted clear of them.
        length @ 8.. => {
            u128::from(first(bytes)) << 64
                | u128::from(first(&bytes[length - 8..])) << (8 * (16 - length)) & u128::from(u64::MAX)
        }
        _ => bytes.iter().enumerate().fold(0, |word, (index, byte)| word | u128::from(*byte) << (120 - 8 * index)),
    }
}

impl Sorter {
    pub fn new(engine: &Engine) -> Self {
        let buffer_bytes = engine.allowance(4).clamp(256, LARGEST_BUFFER);
        let page_bytes = (buffer_bytes / 256).clamp(64, 32 << 10);
        Self {
            engine: engine.clone(),
            store: Store::new(&engine.budget),
            runs: Mutex::default(),
            buffer_bytes,
            page_bytes,
        }
    }

    /// One worker's buffer.
    pub fn buffer(&self) -> SortBuffer<'_> {
        SortBuffer { sorter: self, bytes: Vec::new(), entries: Vec::new() }
    }

    /// Writes the records that `fill` gives, which are in order, as a run.
    fn write_run(
        &self,
        tally: &mut Tally,
        fill: impl FnOnce(&mut dyn FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let (mut run, mut page, mut records) = (Run::new(), Vec::new(), 0);
        let mut end_page = |page: &mut Vec<u8>, records: &mut usize| {
            let (key, value) = read_record(&mut &page[..]);
            let stored =
                Page { first: (key.to_vec(), value[..value.len().min(16)].to_vec()), blob: self.store.put(page)? };
            tally.add(Counter::SpilledRecords, std::mem::take(records) * usize::from(stored.blob.is_spilled()));
            run.push(stored);
            page.clear();
            self.engine.cancel.check()
        };
        fill(&mut |key, value| {
            write_record(&mut page, key, |page| page.extend_from_slice(value));
            records += 1;
            if page.len() + 64 >= self.page_bytes { end_page(&mut page, &mut records) } else { Ok(()) }
        })?;
        if records > 0 {
            end_page(&mut page, &mut records)?;
        }
        self.runs.lock().push(run);
        Ok(())
    }

    /// Takes the runs, after merging some until a page of each fits in memory.
    fn take_runs(&self, tally: &mut Tally) -> Result<Vec<Run>> {
        let fan_in = (self.engine.allowance(2) / self.page_bytes).max(4);
        while self.runs.lock().len() > fan_in {
            let oldest: Vec<Run> = self.runs.lock().drain(..fan_in).collect();
            self.write_run(tally, |write| merge(&oldest, None, None, write))?;
        }
        Ok(std::mem::take(&mut self.runs.lock()))
    }

    /// Merges the runs in parallel, and has `write` turn each record into rows.
    pub fn finish(
        &self,
        job: &Job,
        output: &Output,
        write: impl Fn(&[u8], &mut RowWriter<'_, '_, '_>) -> Result<()> + Sync,
    ) -> Result<()> {
        job.begin(Phase::Sort, 0);
        let mut runs = Vec::new();
        job.task(0, 0, |tally| self.take_runs(tally).map(|taken| runs = taken))?;
        let mut bounds: Vec<&Bound> = runs.iter().flatten().map(|page| &page.first).collect();
        bounds.sort_unstable();
        // A range starts with a partly wasted page of every run, so it must have many more pages than that.
        let starts: Vec<_> =
            [None].into_iter().chain(bounds.into_iter().step_by((runs.len() * 4).max(32)).skip(1).map(Some)).collect();
        job.begin(Phase::Sort, starts.len() as u64);
        job.engine.run_tasks(
            (0..starts.len()).map(|index| Ok((starts[index], starts.get(index + 1).copied().flatten()))),
            || (),
            |(), turn, (from, to)| {
                job.task(turn.task, 1, |_| {
                    output.write(turn, |out| merge(&runs, from, to, |_, value| write(value, out)))
                })
            },
            |()| Ok(()),
        )?;
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Entry {
    /// Two words and not a `u128`, whose alignment would add a third to the size.
    prefix: [u64; 2],
    record: u32,
}

impl Entry {
    #[inline(always)]
    fn order(&self) -> u128 {
        u128::from(self.prefix[0]) << 64 | u128::from(self.prefix[1])
    }

    #[inline(always)]
    fn set_order(&mut self, order: u128) {
        self.prefix = [(order >> 64) as u64, order as u64];
    }
}

pub struct SortBuffer<'a> {
    sorter: &'a Sorter,
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

impl SortBuffer<'_> {
    #[inline]
    pub fn push(&mut self, key: Piece<'_>, tally: &mut Tally, value: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut entry = Entry { prefix: [0; 2], record: self.bytes.len() as u32 };
        entry.set_order(prefix(&key));
        self.entries.push(entry);
        write_record(&mut self.bytes, key, value);
        if self.bytes.len() + self.entries.len() * size_of::<Entry>() >= self.sorter.buffer_bytes {
            self.flush(tally)
        } else {
            Ok(())
        }
    }

    /// Sorts what is buffered into a run.
    pub fn flush(&mut self, tally: &mut Tally) -> Result<()> {
        if self.entries.is_empty() { Ok(()) } else { self.sorter.write_run(tally, |write| self.empty_into(write)) }
    }

    /// Visits every record of the sorter in order, on this thread, and leaves it empty.
    pub fn drain(
        &mut self,
        tally: &mut Tally,
        mut visit: impl FnMut(&[u8], &[u8], &mut Tally) -> Result<()>,
    ) -> Result<()> {
        if self.sorter.runs.lock().is_empty() {
            return self.empty_into(|key, value| visit(key, value, tally));
        }
        self.flush(tally)?;
        merge(&self.sorter.take_runs(tally)?, None, None, |key, value| visit(key, value, tally))
    }

    fn empty_into(&mut self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        sort(&mut self.entries, &self.bytes, 0);
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(later) = self.entries.get(index + 8) {
                prefetch(&self.bytes, later.record as usize);
            }
            let (key, value) = read_record(&mut &self.bytes[entry.record as usize..]);
            visit(key, value)?;
        }
        self.bytes.clear();
        self.entries.clear();
        Ok(())
    }
}

/// Sorts entries whose keys agree before `depth`, and whose prefixes are the 16 bytes from there.
fn sort(entries: &mut [Entry], bytes: &[u8], depth: usize) {
    let record = |entry: &Entry| read_record(&mut &bytes[entry.record as usize..]);
    entries.sort_unstable_by_key(Entry::order);
    for ties in entries.chunk_by_mut(|a, b| a.prefix == b.prefix).filter(|ties| ties.len() > 1) {
        let depth = depth + 16;
        if ties.len() < 4 || depth > 256 {
            ties.sort_unstable_by_key(record);
        } else if ties.iter().any(|entry| record(entry).0.len() > depth) {
            ties.iter_mut().for_each(|entry| entry.set_order(prefix(record(entry).0.get(depth..).unwrap_or_default())));
            sort(ties, bytes, depth);
        } else {
            // The keys differ at most by zero bytes at their ends, so their lengths order them.
            for entry in &mut *ties {
                let (key, value) = record(entry);
                entry.set_order((key.len() as u128) << 96 | prefix(value) >> 32);
            }
            ties.sort_unstable_by(|a, b| a.order().cmp(&b.order()).then_with(|| record(a).cmp(&record(b))));
        }
    }
}

/// A run's next record.
struct Cursor<'a> {
    prefix: u128,
    key: Range<usize>,
    value: Range<usize>,
    page: Vec<u8>,
    later_pages: &'a [Page],
}

impl Cursor<'_> {
    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        (&self.page[self.key.clone()], &self.page[self.value.clone()])
    }

    #[inline]
    fn is_before(&self, bound: &Bound) -> bool {
        self.record() < (&bound.0, &bound.1)
    }

    /// Moves on, and says whether there was another record.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        if self.value.end == self.page.len() {
            let Some(page) = self.later_pages.split_off_first() else { return Ok(false) };
            page.blob.copy_to(&mut self.page)?;
            self.value = 0..0;
        }
        let (key, value) = read_record(&mut &self.page[self.value.end..]);
        let range = |part: &[u8]| {
            let start = part.as_ptr().addr() - self.page.as_ptr().addr();
            start..start + part.len()
        };
        (self.prefix, self.key, self.value) = (prefix(key), range(key), range(value));
        Ok(true)
    }
}

impl Ord for Cursor<'_> {
    /// Reversed, since the heap gives its greatest.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.prefix.cmp(&self.prefix).then_with(|| other.record().cmp(&self.record()))
    }
}

impl PartialOrd for Cursor<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cursor<'_> {}

/// Visits the runs' records from one bound up to another, in order.
fn merge(
    runs: &[Run],
    from: Option<&Bound>,
    to: Option<&Bound>,
    mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
) -> Result<()> {
    let mut heap = BinaryHeap::new();
    for run in runs {
        let first = from.map_or(0, |from| run.partition_point(|page| page.first < *from).saturating_sub(1));
        let mut cursor =
            Box::new(Cursor { prefix: 0, key: 0..0, value: 0..0, page: Vec::new(), later_pages: &run[first..] });
        while cursor.advance()? {
            if !from.is_some_and(|from| cursor.is_before(from)) {
                heap.push(cursor);
                break;
            }
        }
    }
    let end = to.map(|to| (prefix(&to.0), to));
    while let Some(mut cursor) = heap.peek_mut() {
        if end.is_some_and(|(prefix, to)| cursor.prefix >= prefix && !cursor.is_before(to)) {
            break;
        }
        let (key, value) = cursor.record();
        visit(key, value)?;
        if !cursor.advance()? {
            PeekMut::pop(cursor);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Budget;

    #[test]
    fn it_equals_a_plain_sort_at_every_budget() {
        let mut random = fastrand::Rng::with_seed(4);
        for budget in [0, 20_000, 1 << 30] {
            let mut bytes = |longest: usize| {
                let common = [0, 7, 15, 40, 300][random.usize(..5)].min(longest);
                std::iter::repeat_n(9, common)
                    .chain((0..random.usize(..4)).map(|_| random.u8(..2)))
                    .collect::<Vec<u8>>()
            };
            let mut records: Vec<_> = (0..3000).map(|_| (bytes(300), bytes(200))).collect();
            let (sorter, tally) = (Sorter::new(&Engine::new(1, Budget::new(budget)).unwrap()), &mut Tally::default());
            let (mut buffer, mut sorted) = (sorter.buffer(), Vec::new());
            records
                .iter()
                .for_each(|(key, value)| buffer.push(key[..].into(), tally, |out| out.extend(value)).unwrap());
            buffer.drain(tally, |key, value, _| Ok(()).map(|()| sorted.push((key.to_vec(), value.to_vec())))).unwrap();
            records.sort();
            assert_eq!(sorted, records);
            assert_eq!(tally.get(Counter::SpilledRecords) > 0, budget < 1 << 30);
        }
    }
}
