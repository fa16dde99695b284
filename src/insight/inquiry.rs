//! One question's jobs, which others can watch while they run.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{
    data::{Dataset, KeySpec, Result, Schema},
    engine::{Engine, Feed, Job, JobStatus, Order, Output},
    jobs::{CopyRows, Fold, by_key},
};

#[derive(Clone)]
pub struct Inquiry {
    pub engine: Engine,
    current: Arc<Mutex<Option<Arc<JobStatus>>>>,
}

impl Inquiry {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: Engine { is_resumable: false, ..engine.clone() }, current: Arc::default() }
    }

    /// The job that is running, or that ran last.
    pub fn current(&self) -> Option<Arc<JobStatus>> {
        self.current.lock().clone()
    }

    pub(super) fn job(&self, name: &str) -> Job {
        let job = self.engine.job(name);
        *self.current.lock() = Some(job.status.clone());
        job
    }

    /// Runs a job that writes a table.
    pub(super) fn table(
        &self,
        name: &str,
        schema: Schema,
        run: impl FnOnce(&Job, &Output) -> Result<()>,
    ) -> Result<Arc<Dataset>> {
        let (job, rows) = (self.job(name), self.engine.dataset(name, schema));
        run(&job, &job.keep(rows.clone())).map(|()| job.finish())?;
        Ok(rows)
    }

    /// A feed's rows, as a table that can be read at any row.
    pub fn rows(&self, feed: &Feed) -> Result<Arc<Dataset>> {
        let schema = feed.source.schema();
        self.table(feed.source.name(), schema.clone(), |job, output| {
            job.map_only(std::slice::from_ref(feed), &CopyRows(schema.all()), output)
        })
    }

    /// One row for each key of the inputs, which are numbered as they are given.
    pub(super) fn fold(
        &self,
        inputs: Vec<(Feed, KeySpec)>,
        fold: impl Fold,
        schema: Schema,
        order: Order,
    ) -> Result<Arc<Dataset>> {
        let (feeds, keys): (Vec<_>, Vec<_>) =
            inputs.into_iter().enumerate().map(|(input, (feed, key))| (feed.as_input(input), key)).unzip();
        self.table("keys", schema, |job, output| {
            let keyed = by_key(job, keys, fold, None);
            self.engine.scan(&feeds, &[&*keyed])?;
            keyed.reduce(order, output)
        })
    }
}

/// A count that tenon wrote.
pub fn count_in(cell: &[u8]) -> u64 {
    cell.iter().filter(|byte| byte.is_ascii_digit()).fold(0, |count, digit| count * 10 + u64::from(digit - b'0'))
}
