//! The jobs of set operations, distinct keys and groups.

use std::sync::Arc;

use itertools::Itertools;

use super::{Role, Work, stage::Stage};
use crate::{
    data::{Dataset, KeySpec, Result, Schema},
    engine::{Consumer, Feed, Job, Order, Reuse},
    jobs::{CountRows, Distinct, KeyedJob, TaggedSets, by_key},
    pipeline::Op,
};

impl Stage<'_> {
    /// Whether the step is one pass over one table, which other such steps can share.
    pub fn can_share_scan(&self) -> bool {
        matches!(self.bound().step.op, Op::Distinct | Op::Group)
            && self.bound().distincts().is_empty()
            && !self.has_earlier()
    }

    /// The feeds that a keyed job must map: only appended rows, if it can go on from its last run.
    fn feeds_for(&self, keyed: &dyn KeyedJob, role: Role, sides: &[usize]) -> Vec<Feed> {
        let earlier = self.earlier_job(role).filter(|earlier| earlier.progress().kept.is_some());
        match earlier.and_then(|earlier| Some((earlier, self.appended(sides.iter().copied())?))) {
            Some((earlier, feeds)) if keyed.resume(earlier) => {
                keyed.job().resume(earlier, Reuse::Prefix);
                feeds
            }
            _ => sides.iter().map(|side| self.bound().sides[*side].feed.clone()).collect(),
        }
    }

    /// Runs a job that collects one side's different keys, for later jobs of the step.
    pub fn collect_keys(&self, role: Role, side: usize, key: &KeySpec) -> Result<Arc<Dataset>> {
        let schema: Schema = self.bound().sides[side].table.schema().select(&key.columns);
        if self.is_unchanged(side)
            && let Some(keys) = self.reuse(role, Some(schema.clone()))
        {
            return Ok(keys);
        }
        let job = self.start(role);
        let keyed = by_key(&job, vec![key.clone(); side + 1], Distinct, None);
        self.engine().scan(&self.feeds_for(&*keyed, role, &[side]), &[&*keyed])?;
        let (keys, output) = self.kept(&job, schema, None);
        keyed.reduce(if self.context.delivery.shows_every_job() { Order::ByKey } else { Order::Any }, &output)?;
        job.finish();
        Ok(keys)
    }

    /// With `has_own_filter`, the job applies the step's filter itself, as it must in a shared scan.
    fn main_job<'j>(&self, job: &'j Job, has_own_filter: bool) -> Box<dyn KeyedJob + 'j> {
        let bound = self.bound();
        let mut keys = bound.sides.iter().map(|side| side.key.clone()).collect_vec();
        keys.extend(self.bound().distincts().iter().map(|_| bound.sides[0].key.alone()));
        let filter = bound.sides[0].feed.filter.clone().filter(|_| has_own_filter);
        match (&bound.work, bound.step.op) {
            (Work::Group(aggregates), _) if aggregates.is_empty() => by_key(job, keys, CountRows, filter),
            (Work::Group(aggregates), _) => by_key(job, keys, aggregates.clone(), filter),
            (_, Op::Set(op)) => by_key(
                job,
                keys,
                TaggedSets { op, inputs: bound.sides.len(), misses: self.step.misses.clone() },
                filter,
            ),
            _ => by_key(job, keys, Distinct, filter),
        }
    }

    pub fn run_keyed(&self) -> Result<()> {
        let side = &self.bound().sides[0];
        let mut pairs = Vec::new();
        for (slot, column) in self.bound().distincts() {
            let rows = self.collect_keys(Role::Pairs(slot), 0, &side.key.and(side.table.schema(), column))?;
            pairs.push(Feed::new(rows, pairs.len() + 1));
        }
        let job = self.start(Role::Main);
        let keyed = self.main_job(&job, false);
        let feeds = match &pairs[..] {
            [] => self.feeds_for(&*keyed, Role::Main, &(0..self.bound().sides.len()).collect_vec()),
            _ => [side.feed.clone()].into_iter().chain(pairs).collect(),
        };
        self.engine().scan(&feeds, &[&*keyed])?;
        keyed.reduce(Order::ByKey, &self.shaped_output(&job, None)?)?;
        job.finish();
        Ok(())
    }
}

/// Runs steps that all read one table, in one pass over it.
pub fn run_sharing_scan(stages: &[Stage<'_>]) -> Result<()> {
    let jobs = stages.iter().map(|stage| stage.start(Role::Main)).collect_vec();
    let keyed = stages.iter().zip(&jobs).map(|(stage, job)| stage.main_job(job, true)).collect_vec();
    let feed = Feed::new(stages[0].bound().sides[0].table.source(), 0);
    stages[0].engine().scan(&[feed], &keyed.iter().map(|keyed| &**keyed as &dyn Consumer).collect_vec())?;
    for (stage, keyed) in stages.iter().zip(keyed) {
        keyed.reduce(Order::ByKey, &stage.shaped_output(keyed.job(), None)?)?;
        keyed.job().finish();
    }
    Ok(())
}
