//! A step while it runs: its jobs' names and outputs, and what they can take from the last run.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Bound, JoinPlan, Notice, Role, Run, StepRun, table::Changes};
use crate::{
    data::{Change, Dataset, Result, Schema, Sink},
    engine::{Engine, Feed, Job, JobStatus, Output, Reuse},
    format::{Target, Writer},
    jobs::Misses,
};

/// What becomes of the jobs' rows.
pub enum Delivery {
    /// The last job writes straight to the target, and keeps nothing.
    Stream(Target),
    /// The result is kept, to be written to the target afterwards.
    Keep(Target),
    /// Every job's rows are kept, and in an order that is the same on every run.
    KeepAll(Target),
}

impl Delivery {
    pub(super) fn shows_every_job(&self) -> bool {
        matches!(self, Self::KeepAll(_))
    }

    pub(super) fn target(&self) -> &Target {
        let (Self::Stream(target) | Self::Keep(target) | Self::KeepAll(target)) = self;
        target
    }
}

/// What all the steps of a run share.
pub struct Context<'a> {
    pub engine: Engine,
    pub run: &'a Run,
    pub earlier: Option<&'a Run>,
    pub delivery: &'a Delivery,
    pub changes: Changes,
    pub notify: &'a (dyn Fn(Notice<'_>) + Sync),
    /// The result's writer, once it is open.
    pub writer: Mutex<Option<Arc<Writer>>>,
}

pub struct Stage<'a> {
    pub context: &'a Context<'a>,
    pub index: usize,
    pub step: StepRun,
    /// The same step in the last run, if it was the same in every option.
    earlier: Option<StepRun>,
}

impl<'a> Stage<'a> {
    pub fn new(context: &'a Context<'a>, index: usize, bound: Bound) -> Self {
        let comparable = context.earlier.filter(|earlier| earlier.state().dialect == context.engine.dialect);
        let is_same = |old: &StepRun| {
            let same_keys =
                old.bound.sides.iter().zip(&bound.sides).all(|(old, new)| old.key.columns == new.key.columns);
            old.bound.step.nameless() == bound.step.nameless() && same_keys
        };
        // The explorer renames a step when another comes after it. What a step reads is compared by content.
        let alike = comparable.into_iter().flat_map(|earlier| earlier.steps()).filter(is_same);
        let earlier =
            alike.min_by_key(|old| (old.bound.step.from != bound.step.from, old.bound.step.name != bound.step.name));
        // Looking at unmatched keys may cost a small share of the run.
        let bytes: u64 = bound.sides.iter().map(|side| side.feed.source.size().stored).sum();
        let misses = Arc::new(Misses::new((bytes >> 16).clamp(4 << 10, 64 << 10) as usize));
        Self { context, index, step: StepRun { bound: Arc::new(bound), plan: None, jobs: Vec::new(), misses }, earlier }
    }

    pub fn bound(&self) -> &Bound {
        &self.step.bound
    }

    pub fn engine(&self) -> &Engine {
        &self.context.engine
    }

    /// Makes the step's jobs known.
    pub fn announce(&mut self, plan: Option<(JoinPlan, String)>) {
        self.earlier.take_if(|earlier| earlier.plan.as_ref().map(|plan| plan.0) != plan.as_ref().map(|plan| plan.0));
        self.step = StepRun::new(&self.context.run.pipeline, self.step.bound.clone(), plan, self.step.misses.clone());
        self.publish();
        (self.context.notify)(Notice::Planned(&self.step));
    }

    fn publish(&self) {
        self.context.run.state().steps[self.index] = Some(self.step.clone());
    }

    pub fn start(&self, role: Role) -> Job {
        self.engine().start(self.step.job(role).cloned().unwrap_or_else(|| JobStatus::new("", "")))
    }

    pub fn earlier_job(&self, role: Role) -> Option<&Arc<JobStatus>> {
        self.earlier.as_ref()?.job(role)
    }

    pub fn has_earlier(&self) -> bool {
        self.earlier.is_some()
    }

    /// Goes on with the last run's unmatched keys, when its work goes on too.
    pub fn keep_misses(&mut self) {
        if let Some(earlier) = &self.earlier {
            self.step.misses = earlier.misses.clone();
            self.publish();
        }
    }

    pub fn change(&self, side: usize) -> Change {
        let Some(earlier) = &self.earlier else { return Change::Other };
        self.context.changes.between(&earlier.bound.sides[side].table, &self.bound().sides[side].table, self.engine())
    }

    pub fn is_unchanged(&self, side: usize) -> bool {
        self.has_same_size(side) && matches!(self.change(side), Change::None)
    }

    /// A cheap test that saves hashing an input whose job must run again anyway.
    pub fn has_same_size(&self, side: usize) -> bool {
        let size = |step: &StepRun| step.bound.sides[side].feed.source.size().stored;
        self.earlier.as_ref().is_some_and(|earlier| size(earlier) == size(&self.step))
    }

    /// The rows that were appended to these sides, if that is all that has happened to them.
    pub fn appended(&self, sides: impl IntoIterator<Item = usize>) -> Option<Vec<Feed>> {
        let mut feeds = Vec::new();
        for side in sides {
            match self.change(side) {
                Change::None => {}
                Change::Appended(source) => feeds.push(Feed { source, ..self.bound().sides[side].feed.clone() }),
                Change::Other => return None,
            }
        }
        Some(feeds)
    }

    /// Finishes a job with what it did in the last run. Its rows get this run's columns, which know this run's inputs.
    pub fn reuse(&self, role: Role, schema: Option<Schema>) -> Option<Arc<Dataset>> {
        let (job, earlier) = (self.start(role), self.earlier_job(role)?);
        job.resume(earlier, Reuse::Everything);
        let rows = earlier
            .output()
            .map(|rows| Arc::new(rows.continued(job.status.name(), schema.unwrap_or_else(|| rows.schema.clone()))));
        job.status.progress().output.clone_from(&rows);
        job.finish();
        rows
    }

    /// An output that keeps a job's rows. They follow those of `before`, if given.
    pub fn kept(&self, job: &Job, schema: Schema, before: Option<&Dataset>) -> (Arc<Dataset>, Output) {
        let rows = match before {
            Some(rows) => Arc::new(rows.continued(job.status.name(), schema)),
            None => self.engine().dataset(job.status.name(), schema),
        };
        (rows.clone(), job.keep(rows))
    }

    /// The output of the step's last job. Its rows follow those of `before`, if given.
    pub fn output(&self, job: &Job, before: Option<&Dataset>) -> Result<Output> {
        let schema = self.bound().schema(&job.status.counters());
        match self.context.delivery {
            Delivery::Stream(target) if self.index + 1 == self.context.run.pipeline.steps.len() => {
                let writer = Arc::new(Writer::create(target, &schema, self.engine().dialect, &self.engine().budget)?);
                *self.context.writer.lock() = Some(writer.clone());
                Ok(job.output(schema.width(), writer as Arc<dyn Sink>))
            }
            _ => Ok(self.kept(job, schema, before).1),
        }
    }

    /// As [`Self::output`], for rows as the operation makes them.
    pub fn shaped_output(&self, job: &Job, before: Option<&Dataset>) -> Result<Output> {
        Ok(self.bound().shaping.before(self.output(job, before)?, self.bound().made(&job.status.counters()).width()))
    }

    /// Has a map-only job go on from its last run, if it `may_resume` and rows were only appended to its side.
    /// Returns the feeds to map, and the rows that come before theirs.
    pub fn continue_rows(
        &self,
        job: &Job,
        role: Role,
        side: usize,
        may_resume: bool,
    ) -> (Vec<Feed>, Option<Arc<Dataset>>) {
        let earlier = self
            .earlier_job(role)
            .filter(|_| may_resume)
            .and_then(|earlier| Some((earlier, earlier.output()?, self.appended([side])?)));
        let Some((earlier, rows, feeds)) = earlier else { return (vec![self.bound().sides[side].feed.clone()], None) };
        job.resume(earlier, if feeds.is_empty() { Reuse::Everything } else { Reuse::Prefix });
        (feeds, Some(rows))
    }
}
