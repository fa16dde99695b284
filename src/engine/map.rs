//! The map phase: every split of every feed, filtered and handed to the mappers.

use std::{sync::Arc, time::Instant};

use super::{Engine, Job, Output, Phase, RowWriter, tasks::Turn};
use crate::data::{Batch, Cells, Counter, Result, RowFilter, Source, Split, Tally};

/// A row's position is its input, its task and its row in the task, in 6, 30 and 28 bits.
const INPUT_SHIFT: u32 = 58;
const TASK_SHIFT: u32 = 28;

/// A source as a job reads it.
#[derive(Clone)]
pub struct Feed {
    pub(crate) source: Arc<dyn Source>,
    pub(crate) filter: Option<Arc<dyn RowFilter>>,
    /// The number that mappers know it by.
    pub(crate) input: usize,
}

impl Feed {
    /// All rows of `source`. Mappers are told that they come from `input`, which is below 64.
    pub fn new(source: Arc<dyn Source>, input: usize) -> Self {
        Self { source, filter: None, input }
    }

    /// The rows of this feed that also pass `filter`.
    pub(crate) fn narrowed(&self, filter: impl RowFilter + 'static) -> Self {
        let filter: Arc<dyn RowFilter> = Arc::new(filter);
        Self { filter: Some(self.filter.clone().map_or(filter.clone(), |own| Arc::new([own, filter]))), ..self.clone() }
    }

    pub(crate) fn unfiltered(&self) -> Self {
        Self { filter: None, ..self.clone() }
    }

    pub(crate) fn as_input(&self, input: usize) -> Self {
        Self { input, ..self.clone() }
    }
}

/// A job whose map phase can share a scan with others, so that their input is read once.
pub trait Consumer: Sync {
    fn job(&self) -> &Job;

    /// The rows of a shared scan that this job wants.
    fn filter(&self) -> Option<&dyn RowFilter>;

    /// One thread's state. It has `1 / sharers` of the usual memory.
    fn worker(&self, sharers: usize) -> Box<dyn Worker + '_>;
}

pub trait Worker {
    fn map(&mut self, input: usize, batch: &Batch<'_>, tally: &mut Tally) -> Result<()>;

    fn finish(&mut self, tally: &mut Tally) -> Result<()>;
}

/// The mapper of a job that has no reducers: its rows are the job's output.
pub trait RowMapper: Sync {
    fn map<'a>(
        &'a self,
        input: usize,
        batch: &mut Batch<'_>,
        out: &mut RowWriter<'_, '_, 'a>,
        tally: &mut Tally,
    ) -> Result<()>;
}

fn narrow(batch: &mut Batch<'_>, filter: Option<&dyn RowFilter>, tally: &mut Tally) -> Result<()> {
    let rows = batch.rows().len();
    filter.map_or(Ok(()), |filter| filter.apply(batch, tally))?;
    tally.add(Counter::FilteredOutRecords, rows - batch.rows().len());
    Ok(())
}

impl Engine {
    /// Reads the feeds in order, and gives each batch to `map` once for each of the jobs.
    fn map_phase<'a, W>(
        &self,
        jobs: &[&Job],
        feeds: &[Feed],
        start: impl Fn(usize) -> W + Sync,
        map: impl Fn(&mut W, usize, &mut Batch<'_>, &Turn<'_, 'a>, &mut Tally) -> Result<()> + Sync,
        finish: impl Fn(W, &mut Tally) -> Result<()> + Sync,
    ) -> Result<()> {
        let total = feeds.iter().map(|feed| feed.source.size().stored).sum();
        jobs.iter().for_each(|job| job.begin(Phase::Map, total));
        let earlier_tasks = jobs.iter().map(|job| job.status.progress().tasks).max().unwrap_or(0);
        let splits =
            feeds.iter().flat_map(|feed| feed.source.splits(self.split_size).map(move |split| Ok((feed, split?))));
        let run = |(cells, workers): &mut (Cells, Vec<W>), turn: &Turn<'_, 'a>, (feed, split): (&Feed, Split<'_>)| {
            let (started, task) = (Instant::now(), earlier_tasks + turn.task);
            let (mut reading, mut tallies) = (Tally::default(), vec![Tally::default(); jobs.len()]);
            let mut position = (feed.input as u64) << INPUT_SHIFT | task << TASK_SHIFT;
            split(cells, &mut reading, &mut |batch, _| {
                self.cancel.check()?;
                let rows = batch.rows().len();
                batch.first_position = position;
                position += rows as u64;
                workers.iter_mut().zip(&mut tallies).try_for_each(|(worker, tally)| {
                    batch.restore(rows);
                    tally.add(Counter::MapInputRecords, rows);
                    narrow(batch, feed.filter.as_deref(), tally)?;
                    map(worker, feed.input, batch, turn, tally)
                })
            })?;
            for (job, mut tally) in jobs.iter().zip(tallies) {
                tally.absorb(reading.clone(), task);
                job.record(task, started, reading.get(Counter::BytesRead), tally);
            }
            Ok(())
        };
        let finish = |(_, workers): (Cells, Vec<W>)| {
            jobs.iter().zip(workers).try_for_each(|(job, worker)| job.task(0, 0, |tally| finish(worker, tally)))
        };
        let tasks =
            self.run_tasks(splits, || (Cells::default(), (0..jobs.len()).map(&start).collect()), run, finish)?;
        jobs.iter().for_each(|job| job.status.progress().tasks = earlier_tasks + tasks);
        Ok(())
    }

    /// Reads the feeds once for all the consumers.
    pub(crate) fn scan(&self, feeds: &[Feed], consumers: &[&dyn Consumer]) -> Result<()> {
        self.map_phase(
            &consumers.iter().map(|consumer| consumer.job()).collect::<Vec<_>>(),
            feeds,
            |index| (consumers[index].filter(), consumers[index].worker(consumers.len())),
            |(filter, worker), input, batch, _, tally| {
                narrow(batch, *filter, tally).and_then(|()| worker.map(input, batch, tally))
            },
            |(_, mut worker), tally| worker.finish(tally),
        )
    }
}

impl Job {
    /// Runs a mapper whose rows go straight to the output, in the order of the input.
    pub(crate) fn map_only(&self, feeds: &[Feed], mapper: &dyn RowMapper, output: &Output) -> Result<()> {
        self.map_each(feeds, |input, batch, turn, tally| output.write(turn, |out| mapper.map(input, batch, out, tally)))
    }

    /// Maps every batch.
    pub(crate) fn map_each<'a>(
        &self,
        feeds: &[Feed],
        map: impl Fn(usize, &mut Batch<'_>, &Turn<'_, 'a>, &mut Tally) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map_with(feeds, || (), |(), input, batch, turn, tally| map(input, batch, turn, tally), |(), _| Ok(()))
    }

    /// Maps every batch, with one worker from `start` for each thread.
    pub(crate) fn map_with<'a, W>(
        &self,
        feeds: &[Feed],
        start: impl Fn() -> W + Sync,
        map: impl Fn(&mut W, usize, &mut Batch<'_>, &Turn<'_, 'a>, &mut Tally) -> Result<()> + Sync,
        finish: impl Fn(W, &mut Tally) -> Result<()> + Sync,
    ) -> Result<()> {
        self.engine.map_phase(&[self], feeds, |_| start(), map, finish)
    }
}
