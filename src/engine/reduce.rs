//! A keyed job from its map phase to its output: each partition's keys are merged in a table,
//! reduced to rows, and sorted.

use std::sync::Arc;

use super::{
    Consumer, Emitter, Job, JobStatus, Mapper, Output, Partial, Shuffle, Sorter,
    combine::{Combiner, Table},
    map::Worker,
    shuffle::Partition,
    sort::SortBuffer,
};
use crate::data::{Batch, Counter, Result, RowFilter, Rows, Tally, read_varint, write_record, write_varint};

/// Turns a key and its whole value into rows.
pub trait Reducer: Sync {
    /// The mapper's value.
    type Value: Partial;

    /// Writes any number of rows for one key.
    fn reduce(&self, key: &[u8], value: &Self::Value, out: &mut Rows) -> Result<()>;

    /// The bytes by which the key's rows are sorted.
    fn sort_key<'a>(&self, key: &'a [u8], _value: &'a Self::Value) -> &'a [u8] {
        key
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    ByKey,
    /// Whatever is fastest, for an output that only a later job reads. It differs from run to run.
    Any,
}

pub struct Keyed<'j, M> {
    job: &'j Job,
    mapper: M,
    filter: Option<Arc<dyn RowFilter>>,
    shuffle: Shuffle,
    /// Every key's value after the reduce, for a later run to start from.
    kept: Option<Arc<Shuffle>>,
}

impl<'j, M: Mapper> Keyed<'j, M> {
    pub fn new(job: &'j Job, mapper: M, filter: Option<Arc<dyn RowFilter>>) -> Self {
        Self {
            job,
            mapper,
            filter,
            shuffle: Shuffle::new(&job.engine),
            kept: job.engine.is_resumable.then(|| Arc::new(Shuffle::new(&job.engine))),
        }
    }

    pub fn mapper(&self) -> &M {
        &self.mapper
    }

    /// Starts from the values that an earlier run kept, if it kept them.
    pub fn resume(&self, earlier: &JobStatus) -> bool {
        let kept = earlier.progress().kept.clone().and_then(|kept| kept.downcast::<Shuffle>().ok());
        kept.inspect(|kept| self.shuffle.share(kept)).is_some()
    }

    pub fn reduce(&self, reducer: &impl Reducer<Value = M::Value>, order: Order, output: &Output) -> Result<()> {
        let (job, sorter) = (self.job, Sorter::new(&self.job.engine));
        self.shuffle.reduce(
            job,
            || (Table::default(), sorter.buffer(), output.rows()),
            |(table, sorted, rows), partition, turn, tally| match order {
                Order::Any => output.write(turn, |out| {
                    self.each_key(partition, table, tally, |key, value, _| {
                        reducer.reduce(key, value, out).and_then(|()| out.flush_if_full())
                    })
                }),
                Order::ByKey => self.each_key(partition, table, tally, |key, value, tally| {
                    rows.clear();
                    reducer.reduce(key, value, rows)?;
                    if rows.count() == 0 {
                        return Ok(());
                    }
                    sorted.push(reducer.sort_key(key, value).into(), tally, |out| {
                        write_varint(out, rows.count());
                        out.extend_from_slice(rows.bytes());
                    })
                }),
            },
            |(_, mut sorted, _), tally| sorted.flush(tally),
        )?;
        job.status.progress().kept = self.kept.clone().map(|kept| kept as _);
        if order == Order::Any {
            return Ok(());
        }
        sorter.finish(job, output, |mut value, out| {
            let count = read_varint(&mut value);
            out.append(value, count);
            out.flush_if_full()
        })
    }

    /// Visits each of a partition's keys with its whole value.
    fn each_key(
        &self,
        partition: Partition,
        table: &mut Table<M::Value>,
        tally: &mut Tally,
        mut reduce: impl FnMut(&[u8], &M::Value, &mut Tally) -> Result<()>,
    ) -> Result<()> {
        let (number, most_bytes) = (partition.number, self.job.engine.allowance(3).min(4 << 30));
        let sorter = Sorter::new(&self.job.engine);
        let (mut overflow, mut has_overflowed) = (sorter.buffer(), false);
        let spill = |table: &mut Table<M::Value>, overflow: &mut SortBuffer<'_>, tally: &mut Tally| {
            table.drain(0, |key, value| overflow.push(key, tally, |out| value.encode(out)))
        };
        partition.each_page(tally, |records, tally| {
            table.update(
                records.len(),
                |index| records[index].0,
                |index, value| {
                    value.absorb(&mut records[index].1.bytes());
                    Ok(())
                },
            )?;
            has_overflowed |= table.bytes() > most_bytes;
            if table.bytes() > most_bytes { spill(table, &mut overflow, tally) } else { Ok(()) }
        })?;

        let mut page = Vec::new();
        let keep = |page: &mut Vec<u8>, at_least: usize| match &self.kept {
            Some(kept) if page.len() >= at_least => kept.put(number, page).map(|_| page.clear()),
            _ => Ok(()),
        };
        let mut visit = |key: &[u8], value: &M::Value, tally: &mut Tally| {
            tally.add(Counter::ReduceInputGroups, 1);
            if self.kept.is_some() {
                write_record(&mut page, key, |out| value.encode(out));
                keep(&mut page, 64 << 10)?;
            }
            reduce(key, value, tally)
        };
        if has_overflowed {
            // The keys did not fit in a table. Sorted, each one's parts come together.
            spill(table, &mut overflow, tally)?;
            let mut current: Option<(Vec<u8>, M::Value)> = None;
            overflow.drain(tally, |key, mut encoded, tally| {
                if let Some((done, value)) = current.take_if(|(current, _)| current != key) {
                    visit(&done, &value, tally)?;
                }
                current.get_or_insert_with(|| (key.to_vec(), M::Value::default())).1.absorb(&mut encoded);
                Ok(())
            })?;
            current.map_or(Ok(()), |(key, value)| visit(&key, &value, tally))?;
        } else {
            table.drain(most_bytes / 2, |key, value| visit(&key, value, tally))?;
        }
        keep(&mut page, 1)
    }
}

impl<M: Mapper> Consumer for Keyed<'_, M> {
    fn job(&self) -> &Job {
        self.job
    }

    fn filter(&self) -> Option<&dyn RowFilter> {
        self.filter.as_deref()
    }

    fn worker(&self, sharers: usize) -> Box<dyn Worker + '_> {
        Box::new((&self.mapper, Combiner::new(self.shuffle.scatter(), self.job.engine.allowance(2 * sharers))))
    }
}

impl<M: Mapper> Worker for (&M, Combiner<'_, M::Value>) {
    fn map(&mut self, input: usize, batch: &Batch<'_>, tally: &mut Tally) -> Result<()> {
        self.0.map(input, batch, &mut Emitter { combiner: &mut self.1, tally })
    }

    fn finish(&mut self, tally: &mut Tally) -> Result<()> {
        self.1.finish(tally)
    }
}
