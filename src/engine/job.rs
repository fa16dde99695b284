//! The engine's settings, and a job's life from start to finish.

use std::{sync::Arc, time::Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Feed, JobStatus, Keyed, Mapper, Order, Output, Phase, Reducer, Reuse};
use crate::data::{Budget, Cancel, Counter, Dataset, Dialect, Error, Result, Schema, Sink, Tally};

/// Small enough that a split, its spans and its output stay in a core's own cache.
const SPLIT_SIZE: usize = 256 << 10;
const LARGEST_SPLIT: usize = 32 << 20;

/// A thread pool and a memory budget, on which jobs run one at a time.
#[derive(Clone)]
pub struct Engine {
    pub(crate) pool: Arc<ThreadPool>,
    pub(crate) budget: Budget,
    pub(crate) cancel: Cancel,
    pub(crate) split_size: usize,
    pub(crate) dialect: Dialect,
    /// Whether jobs keep what a later run needs in order to map only appended rows.
    pub(crate) is_resumable: bool,
}

impl Engine {
    /// An engine with this many threads, or one for each core if that is 0.
    pub fn new(threads: usize, budget: Budget) -> Result<Self> {
        let threads = if threads == 0 { std::thread::available_parallelism().map_or(1, usize::from) } else { threads };
        // Expressions and JSON are walked recursively, to 128 levels.
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(8 << 20)
            .thread_name(|index| format!("worker {index}"))
            .build();
        let pool = pool.map_err(|error| {
            Error::fault(format!("can't start {threads} threads: {error}")).remedy("lower --threads")
        })?;
        Ok(Self {
            pool: Arc::new(pool),
            budget,
            cancel: Cancel::default(),
            split_size: SPLIT_SIZE,
            dialect: Dialect::default(),
            is_resumable: false,
        })
    }

    /// The same engine with splits of about this many bytes, up to 32 MiB.
    pub fn with_split_size(self, bytes: usize) -> Self {
        Self { split_size: bytes.clamp(1, LARGEST_SPLIT), ..self }
    }

    /// The same engine, stopping when `cancel` says so.
    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self.clone() }
    }

    /// An engine with threads of its own, for jobs that run while this one's do.
    pub(crate) fn beside(&self, threads: usize) -> Result<Self> {
        let Self { pool, budget, .. } = Self::new(threads, self.budget.beside())?;
        Ok(Self { pool, budget, ..self.clone() })
    }

    /// Lowers the workers' priority. Only Linux has one for each thread.
    pub(crate) fn give_way(&self, niceness: i32) {
        if cfg!(target_os = "linux") {
            self.pool.spawn_broadcast(move |_| _ = rustix::process::nice(niceness));
        }
    }

    /// Starts a job.
    pub fn job(&self, name: &str) -> Job {
        self.start(JobStatus::new(name, ""))
    }

    pub(crate) fn start(&self, status: Arc<JobStatus>) -> Job {
        status.progress().started = Some(Instant::now());
        Job { engine: self.clone(), status }
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// One worker's part of `1 / share` of the working memory.
    pub(crate) fn allowance(&self, share: usize) -> usize {
        self.budget.working() / share / self.threads()
    }

    pub(crate) fn dataset(&self, name: &str, schema: Schema) -> Arc<Dataset> {
        Arc::new(Dataset::new(name, schema, self.dialect, &self.budget))
    }
}

/// A running job.
pub struct Job {
    pub(crate) engine: Engine,
    pub(crate) status: Arc<JobStatus>,
}

impl Job {
    /// Maps the feeds, combines and shuffles by key, and reduces to rows of `schema`, sorted by key.
    pub fn map_reduce<M, R>(self, feeds: &[Feed], mapper: M, reducer: &R, schema: Schema) -> Result<Arc<JobStatus>>
    where
        M: Mapper,
        R: Reducer<Value = M::Value>,
    {
        let keyed = Keyed::new(&self, mapper, None);
        self.engine.scan(feeds, &[&keyed])?;
        keyed.reduce(reducer, Order::ByKey, &self.keep(self.engine.dataset(&self.status.name, schema)))?;
        self.finish();
        Ok(self.status.clone())
    }

    /// An output that keeps the job's rows.
    pub(crate) fn keep(&self, dataset: Arc<Dataset>) -> Output {
        self.status.progress().output = Some(dataset.clone());
        self.output(dataset.schema.width(), dataset)
    }

    /// An output whose rows count as the job's.
    pub(crate) fn output(&self, width: usize, sink: Arc<dyn Sink>) -> Output {
        Output::new(self, width, sink).counted(&self.status)
    }

    /// Takes over the counts of an earlier run of this job, apart from work that is not done again.
    pub(crate) fn resume(&self, earlier: &JobStatus, reuse: Reuse) {
        use Counter::*;
        let (old, mut new) = (earlier.progress(), self.status.progress());
        (new.tally, new.tasks, new.reuse) = (old.tally.clone(), old.tasks, reuse);
        new.tally.set(BytesReused, old.tally.get(BytesReused) + old.tally.get(BytesRead));
        new.tally.set(BytesRead, 0);
        if reuse == Reuse::Everything {
            (new.output_records, new.kept, new.partitions) =
                (old.output_records, old.kept.clone(), old.partitions.clone());
        } else if old.partitions.is_empty() {
            new.output_records = old.output_records;
        } else {
            let redone =
                [MapOutputRecords, CombineInputRecords, CombineOutputRecords, ReduceShuffleBytes, ReduceInputGroups];
            redone
                .into_iter()
                .chain([ReduceInputRecords, SpilledRecords, BytesWritten])
                .for_each(|counter| new.tally.set(counter, 0));
        }
    }

    pub(crate) fn begin(&self, phase: Phase, total: u64) {
        let mut progress = self.status.progress();
        (progress.phase, progress.done, progress.total) = (phase, 0, total);
    }

    /// Adds a finished task, or a part of one, to the job's counts and timeline.
    pub(super) fn record(&self, task: u64, start: Instant, done: u64, tally: Tally) {
        let mut progress = self.status.progress();
        progress.done += done;
        progress.tally.absorb(tally, task);
        progress.record(rayon::current_thread_index().unwrap_or(0), start);
    }

    /// Runs and records one task, which is `done` units of its phase.
    pub(crate) fn task(&self, task: u64, done: u64, work: impl FnOnce(&mut Tally) -> Result<()>) -> Result<()> {
        let (start, mut tally) = (Instant::now(), Tally::default());
        work(&mut tally).map(|()| self.record(task, start, done, tally))
    }

    pub(crate) fn count(&self, counter: Counter, amount: usize) {
        self.status.progress().tally.add(counter, amount);
    }

    pub(crate) fn finish(&self) {
        let has_reducers = !self.status.progress().partitions.is_empty();
        self.finish_as(has_reducers);
    }

    pub(crate) fn finish_as(&self, has_reducers: bool) {
        let mut progress = self.status.progress();
        let rows = progress.output_records;
        progress.tally.set(if has_reducers { Counter::ReduceOutputRecords } else { Counter::MapOutputRecords }, rows);
        progress.phase = Phase::Done;
        progress.stop_clock();
    }
}
