//! The jobs of a join, under each strategy.

use std::sync::Arc;

use itertools::Itertools;

use super::{JoinPlan, Role, sample::Sample, stage::Stage, strategy};
use crate::{
    data::{Blank, Counter, Dataset, ErrorKind, KeySpec, Reservation, Result, Tally, key_parts, words},
    engine::{Feed, Job, Output, Reuse},
    jobs::{Held, Join, KeyFilter, LEFT, RIGHT, ReplicatedJoin, Wanted, repartition_join, sort_by_key},
    pipeline::How,
};

/// A join is worth a warning when it would give this many times the rows that it reads.
const MULTIPLIES: u64 = 10;

/// A held table that the next run may use again. It counts against the budget until then.
struct KeptTable(Arc<Held>, #[expect(dead_code, reason = "held for its drop")] Reservation);

impl Stage<'_> {
    pub fn announce_join(&mut self) {
        let samples = [LEFT, RIGHT].map(|side| Sample::of(&self.bound().sides[side]));
        let read = samples[LEFT].rows + samples[RIGHT].rows;
        let pairings = samples[LEFT].pairings(&samples[RIGHT]).filter(|_| !self.bound().step.how.only_filters());
        if let Some((rows, key)) = pairings.filter(|(rows, _)| *rows > (read * MULTIPLIES).max(10_000)) {
            let key = key_parts(key, self.bound().sides[LEFT].key.columns.len()).map(words::quoted).join(", ");
            let warning = format!(
                "this join will multiply about {} rows into about {}, since keys such as {key} repeat on both sides; if that is not meant, add a key column or use --how semi",
                words::brief(read),
                words::brief(rows)
            );
            self.context.run.warn(warning, self.context.notify);
        }
        let (plan, reason) = strategy::choose(self.bound(), &samples, self.engine().budget.held() as u64);
        self.announce(Some((plan, reason)));
    }

    pub fn run_join(&mut self, columns: &[Vec<usize>; 2]) -> Result<()> {
        let plan = self.step.plan.as_ref().map_or(JoinPlan::Repartition, |(plan, _)| *plan);
        let outcome = match plan {
            JoinPlan::Semijoin if self.bound().step.how.only_filters() => self.semi_join_filter(columns),
            JoinPlan::Semijoin => self.semi_join(columns),
            JoinPlan::Replicated { held } => self.replicated(columns, held),
            JoinPlan::Repartition => self.repartition(columns),
        };
        match outcome {
            // Tables are loaded before the first row is written, so nothing needs undoing.
            Err(error) if error.kind() == ErrorKind::OverBudget => {
                let limit = words::bytes(self.engine().budget.held() as u64);
                self.announce(Some((
                    JoinPlan::Repartition,
                    format!("{} gave way when what it holds outgrew {limit}", plan.strategy()),
                )));
                self.repartition(columns)
            }
            outcome => outcome,
        }?;
        self.sort()
    }

    fn join(&self, columns: &[Vec<usize>; 2]) -> Join {
        let keys = [LEFT, RIGHT].map(|side| self.bound().sides[side].key.clone());
        Join { how: self.bound().step.how, keys, columns: columns.clone(), misses: self.step.misses.clone() }
    }

    fn joined_output(&self, job: &Job, before: Option<&Dataset>) -> Result<Output> {
        if !self.bound().step.sort {
            return self.shaped_output(job, before);
        }
        Ok(self.kept(job, self.bound().made(&Tally::default()), before).1)
    }

    /// Loads an earlier job's rows for `job`'s mappers, as Hadoop's distributed cache would. They are not map input.
    fn broadcast(&self, job: &Job, rows: Arc<Dataset>, key: &KeySpec, columns: Option<&[usize]>) -> Result<Held> {
        let held = Held::load(&self.engine().job(""), &Feed::new(rows, 0), key, columns)?;
        job.status.progress().tally.set(Counter::BroadcastRecords, held.rows() as u64);
        Ok(held)
    }

    /// Whether `unique` has the keys that it had in the last run. After an append it can only have gained some.
    fn has_same_keys(&self) -> bool {
        let [Some(new), Some(old)] = [self.step.job(Role::Unique), self.earlier_job(Role::Unique)] else {
            return false;
        };
        let count = old.progress().output_records;
        let new = new.progress();
        new.reuse != Reuse::Nothing && new.output_records == count
    }

    /// The left rows to map, and the result's rows before theirs. They are all of them unless `may_resume`.
    fn left_feeds(&mut self, job: &Job, may_resume: bool) -> (Vec<Feed>, Option<Arc<Dataset>>) {
        let (feeds, before) = self.continue_rows(job, Role::Main, LEFT, may_resume);
        if before.is_some() {
            self.keep_misses();
        }
        (feeds, before)
    }

    fn filter_left(
        &mut self,
        job: Job,
        columns: &[Vec<usize>; 2],
        may_resume: bool,
        keys: impl FnOnce(&Self, &Job) -> Result<Arc<Held>>,
    ) -> Result<()> {
        let (feeds, before) = self.left_feeds(&job, may_resume);
        let (join, keys) = (self.join(columns), keys(self, &job)?);
        let wanted = if join.how == How::Semi { Wanted::Matched } else { Wanted::Unmatched };
        job.map_only(
            &feeds,
            &KeyFilter { join: &join, keys: &keys, columns: &columns[LEFT], wanted },
            &self.joined_output(&job, before.as_deref())?,
        )?;
        job.finish();
        Ok(())
    }

    /// `semi` and `anti` in two jobs: the right's keys, then the left rows that have one or not.
    fn semi_join_filter(&mut self, columns: &[Vec<usize>; 2]) -> Result<()> {
        let key = self.bound().sides[RIGHT].key.clone();
        let unique = self.collect_keys(Role::Unique, RIGHT, &key)?;
        self.filter_left(self.start(Role::Main), columns, self.has_same_keys(), |stage, job| {
            stage.broadcast(job, unique, &key.alone(), None).map(Arc::new)
        })
    }

    /// The three-job semi-join.
    fn semi_join(&mut self, columns: &[Vec<usize>; 2]) -> Result<()> {
        let (join, right) = (self.join(columns), self.bound().sides[RIGHT].clone());
        let unique = self.collect_keys(Role::Unique, LEFT, &join.keys[LEFT])?;

        let kept = join.keys[RIGHT].columns.iter().chain(&columns[RIGHT]).copied().sorted().dedup().collect_vec();
        let schema = right.table.schema().select(&kept);
        let aside = join.how.keeps_unmatched(RIGHT).then(|| self.engine().dataset("unmatched", schema.clone()));
        let job = self.start(Role::Filtered);
        let (feeds, before) = self.continue_rows(&job, Role::Filtered, RIGHT, aside.is_none() && self.has_same_keys());
        let (filtered, output) = self.kept(&job, schema, before.as_deref());
        if !feeds.is_empty() {
            let keys = self.broadcast(&job, unique, &join.keys[LEFT].alone(), None)?;
            let second = aside.clone().map(|aside| Output::new(&job, kept.len(), aside));
            let wanted = second.as_ref().map_or(Wanted::Matched, Wanted::SetAside);
            job.map_only(&feeds, &KeyFilter { join: &join, keys: &keys, columns: &kept, wanted }, &output)?;
        }
        job.finish();

        // The old left rows had all their partners in the old `filtered`, so their output stands.
        let job = self.start(Role::Main);
        let (mut feeds, before) = self.left_feeds(&job, aside.is_none() && self.is_unchanged(RIGHT));
        feeds.extend(aside.map(|aside| Feed::new(aside, RIGHT)));
        let join = self.join(columns).with_right_columns(&kept);
        let held = self.broadcast(&job, filtered, &join.keys[RIGHT], Some(&join.columns[RIGHT]))?;
        job.map_only(
            &feeds,
            &ReplicatedJoin::new(&join, &held, RIGHT, false),
            &self.joined_output(&job, before.as_deref())?,
        )?;
        job.finish();
        Ok(())
    }

    fn hold(&self, side: usize, columns: Option<&[usize]>) -> Result<Arc<Held>> {
        let kept = self
            .earlier_job(Role::Held)
            .and_then(|earlier| earlier.progress().kept.clone()?.downcast::<KeptTable>().ok());
        if let Some(kept) = kept.filter(|_| self.is_unchanged(side)) {
            self.reuse(Role::Held, None);
            return Ok(kept.0.clone());
        }
        let (job, side) = (self.start(Role::Held), &self.bound().sides[side]);
        let held = Arc::new(Held::load(&job, &side.feed, &side.key, columns)?);
        let reservation = self.engine().is_resumable.then(|| self.engine().budget.reserve(held.bytes())).flatten();
        let mut progress = job.status.progress();
        (progress.output_records, progress.kept) =
            (held.rows() as u64, reservation.map(|reservation| Arc::new(KeptTable(held.clone(), reservation)) as _));
        drop(progress);
        job.finish();
        Ok(held)
    }

    fn replicated(&mut self, columns: &[Vec<usize>; 2], side: usize) -> Result<()> {
        let how = self.bound().step.how;
        let held = self.hold(side, Some(&columns[side][..]).filter(|_| !how.only_filters()))?;
        let job = self.start(Role::Main);
        let count_held = |job: &Job| job.status.progress().tally.set(Counter::BroadcastRecords, held.rows() as u64);
        let reads_again = self.step.sides_of(Role::Main).contains(&side);
        let may_resume = side == RIGHT && !reads_again && self.is_unchanged(RIGHT);
        if side == RIGHT && how.only_filters() {
            return self.filter_left(job, columns, may_resume, |_, job| Ok(held.clone()).inspect(|_| count_held(job)));
        }
        let (feeds, before) = if side == RIGHT {
            self.left_feeds(&job, may_resume)
        } else {
            (vec![self.bound().sides[RIGHT].feed.clone()], None)
        };
        count_held(&job);
        let (join, output) = (self.join(columns), self.joined_output(&job, before.as_deref())?);
        let mapper = ReplicatedJoin::new(&join, &held, side, reads_again || side == LEFT);
        job.map_only(&feeds, &mapper, &output)?;
        if reads_again {
            job.map_only(&[self.bound().sides[side].feed.clone()], &mapper, &output)?;
        } else if let (LEFT, Some(loaded)) = (side, self.step.job(Role::Held).map(|job| job.counters())) {
            mapper
                .count_held_left(&job, loaded.get(Counter::MapInputRecords) - loaded.get(Counter::FilteredOutRecords));
        }
        job.finish();
        Ok(())
    }

    fn repartition(&self, columns: &[Vec<usize>; 2]) -> Result<()> {
        let job = self.start(Role::Main);
        let feeds = self.bound().sides.iter().map(|side| side.feed.clone()).collect_vec();
        repartition_join(&job, &self.join(columns), &feeds, &self.joined_output(&job, None)?)?;
        job.finish();
        Ok(())
    }

    fn sort(&self) -> Result<()> {
        let bound = self.bound();
        let Some((joined, key)) =
            self.step.job(Role::Main).and_then(|job| job.output()).zip(bound.key_in_made()).filter(|_| bound.step.sort)
        else {
            return Ok(());
        };
        let key = KeySpec::new(&joined.schema, key, bound.step.matching.strict(), Blank::AllParts);
        let (job, columns) =
            (self.start(Role::Sorted), bound.shaping.columns.clone().unwrap_or_else(|| joined.schema.all()));
        sort_by_key(&job, &Feed::new(joined, 0), &key, &columns, &self.output(&job, None)?)?;
        job.finish();
        Ok(())
    }
}
