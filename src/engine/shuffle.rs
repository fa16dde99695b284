//! Moves records from mappers to reducers, by the hash of their keys.

use std::sync::Arc;

use parking_lot::Mutex;
use twox_hash::XxHash3_64;

use super::{Engine, Job, Phase, tasks::Turn};
use crate::data::{Blob, Counter, Piece, Result, Store, Tally, prefetch, records, write_record};

/// Fixed, like the hash, so that output never depends on the machine. With this many, a reducer's
/// table stays in the cache for up to tens of millions of keys.
const PARTITIONS: usize = 256;

pub struct Shuffle {
    store: Store,
    partitions: Vec<Mutex<Vec<Arc<Blob>>>>,
    page_bytes: usize,
}

impl Shuffle {
    pub fn new(engine: &Engine) -> Self {
        let page_bytes = (engine.allowance(4) / PARTITIONS).clamp(64, 16 << 10);
        Self {
            store: Store::new(&engine.budget),
            partitions: (0..PARTITIONS).map(|_| Mutex::default()).collect(),
            page_bytes,
        }
    }

    /// One worker's buffers.
    pub fn scatter(&self) -> Scatter<'_> {
        Scatter { shuffle: self, pages: vec![Page::default(); PARTITIONS], tally: Tally::default() }
    }

    /// Adds the records of another shuffle, without copying them.
    pub fn share(&self, other: &Self) {
        self.partitions
            .iter()
            .zip(&other.partitions)
            .for_each(|(own, other)| own.lock().extend(other.lock().iter().cloned()));
    }

    /// Adds a page of records that belong in this partition.
    pub fn put(&self, partition: usize, page: &[u8]) -> Result<Arc<Blob>> {
        let blob = Arc::new(self.store.put(page)?);
        self.partitions[partition].lock().push(blob.clone());
        Ok(blob)
    }

    /// Runs a reduce task for each partition that has records. Their memory is freed as they are read.
    pub fn reduce<'a, W>(
        &self,
        job: &Job,
        start: impl Fn() -> W + Sync,
        reduce: impl Fn(&mut W, Partition, &Turn<'_, 'a>, &mut Tally) -> Result<()> + Sync,
        finish: impl Fn(W, &mut Tally) -> Result<()> + Sync,
    ) -> Result<()> {
        let sizes: Vec<u64> =
            self.partitions.iter().map(|pages| pages.lock().iter().map(|page| page.len() as u64).sum()).collect();
        job.begin(Phase::Reduce, sizes.iter().sum());
        job.status.progress().partitions.clone_from(&sizes);
        let partition = |number: usize| {
            Ok(Partition {
                number,
                pages: std::mem::take(&mut self.partitions[number].lock()),
                engine: job.engine.clone(),
            })
        };
        job.engine.run_tasks(
            (0..PARTITIONS).filter(|number| sizes[*number] > 0).map(partition),
            start,
            |worker, turn, partition| {
                job.task(turn.task, sizes[partition.number], |tally| reduce(worker, partition, turn, tally))
            },
            |worker| job.task(0, 0, |tally| finish(worker, tally)),
        )?;
        Ok(())
    }
}

/// One reducer's records, in no particular order.
pub struct Partition {
    pub number: usize,
    pages: Vec<Arc<Blob>>,
    engine: Engine,
}

impl Partition {
    /// Visits the records a page at a time.
    pub fn each_page(
        self,
        tally: &mut Tally,
        mut visit: impl FnMut(&[(Piece<'_>, Piece<'_>)], &mut Tally) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = Vec::new();
        self.pages.into_iter().try_for_each(|page| {
            self.engine.cancel.check()?;
            let page = page.read(&mut buffer)?;
            // Each record's length says where the next one is, so the processor can't fetch ahead by itself.
            (0..page.len()).step_by(64).for_each(|at| prefetch(page, at));
            let mut all = Vec::with_capacity(page.len() / 12);
            all.extend(records(page));
            tally.add(Counter::ReduceInputRecords, all.len());
            visit(&all, tally)
        })
    }
}

#[derive(Clone, Default)]
struct Page {
    bytes: Vec<u8>,
    records: usize,
}

pub struct Scatter<'a> {
    shuffle: &'a Shuffle,
    pages: Vec<Page>,
    tally: Tally,
}

impl Scatter<'_> {
    #[inline(always)]
    pub fn push(&mut self, key: Piece<'_>, value: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let partition = XxHash3_64::oneshot(&key) as usize % PARTITIONS;
        let page = &mut self.pages[partition];
        write_record(&mut page.bytes, key, value);
        page.records += 1;
        prefetch(&page.bytes, page.bytes.len() + 96);
        // Stopping a little short keeps the buffer from doubling for one last record.
        if page.bytes.len() + 192 >= self.shuffle.page_bytes { self.flush(partition) } else { Ok(()) }
    }

    #[cold]
    fn flush(&mut self, partition: usize) -> Result<()> {
        let Page { bytes, records } = &mut self.pages[partition];
        if self.shuffle.put(partition, bytes)?.is_spilled() {
            self.tally.add(Counter::SpilledRecords, *records);
        }
        self.tally.add(Counter::MapOutputRecords, std::mem::take(records));
        self.tally.add(Counter::ReduceShuffleBytes, bytes.len());
        bytes.clear();
        bytes.shrink_to(self.shuffle.page_bytes * 2);
        Ok(())
    }

    /// Passes on the counts so far, so that they can be watched.
    pub fn report(&mut self, tally: &mut Tally) {
        tally.absorb(std::mem::take(&mut self.tally), 0);
    }

    pub fn finish(&mut self, tally: &mut Tally) -> Result<()> {
        for partition in 0..PARTITIONS {
            if self.pages[partition].records > 0 {
                self.flush(partition)?;
            }
        }
        self.report(tally);
        Ok(())
    }
}
