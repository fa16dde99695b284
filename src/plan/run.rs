//! One run of a pipeline: what it read, what its jobs did, and how it ended.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use indexmap::IndexMap;
use itertools::Itertools;
use parking_lot::{Mutex, MutexGuard};

use super::{Bound, JoinPlan, Role};
use crate::{
    data::{Counter, Dataset, Dialect, Error, ErrorKind, Result, words},
    engine::JobStatus,
    format::{Input, Target},
    jobs::{LEFT, Misses, RIGHT},
    pipeline::{How, Pipeline},
};

/// Something that the user may want to hear of before the run ends.
pub enum Notice<'a> {
    Opened(&'a Input),
    Warning(&'a str),
    /// A step's jobs are known, or have changed.
    Planned(&'a StepRun),
}

/// A step, with its jobs.
#[derive(Clone)]
pub struct StepRun {
    pub bound: Arc<Bound>,
    /// For a join, the strategy and the reason for it.
    pub plan: Option<(JoinPlan, String)>,
    pub jobs: Vec<(Role, Arc<JobStatus>)>,
    pub misses: Arc<Misses>,
}

impl StepRun {
    pub fn job(&self, role: Role) -> Option<&Arc<JobStatus>> {
        self.jobs.iter().find(|(own, _)| *own == role).map(|(_, job)| job)
    }

    /// The step's inputs that a job maps.
    pub fn sides_of(&self, role: Role) -> Vec<usize> {
        let how = self.bound.step.how;
        let with = |side: usize, other_too: bool| if other_too { vec![side, 1 - side] } else { vec![side] };
        match (role, self.plan.as_ref().map(|(plan, _)| *plan)) {
            (Role::Unique, _) => vec![if how.only_filters() { RIGHT } else { LEFT }],
            (Role::Filtered, _) => vec![RIGHT],
            (Role::Held, Some(JoinPlan::Replicated { held })) => vec![held],
            (Role::Main, Some(JoinPlan::Replicated { held })) => {
                with(1 - held, how.keeps_unmatched(held) || (held == LEFT && how == How::Semi))
            }
            (Role::Main, Some(JoinPlan::Semijoin)) => with(LEFT, how.keeps_unmatched(RIGHT)),
            _ => (0..self.bound.sides.len()).collect(),
        }
    }

    pub fn output(&self) -> Option<Arc<Dataset>> {
        self.jobs.last()?.1.output()
    }

    /// Fails if fewer left rows found a partner than the step asks for.
    pub fn check_matches(&self) -> Result<()> {
        let Some((wanted, (matched, rows))) = self.bound.step.min_match.zip(self.matches()) else { return Ok(()) };
        if rows == 0 || matched as f64 / rows as f64 >= wanted {
            return Ok(());
        }
        let (left, share) = (self.bound.sides[0].table.name(), words::percent(matched, rows));
        let cause = format!(
            "{} of {} in {left} ({share}) found a partner, and --min-match asks for {wanted}",
            words::grouped(matched),
            words::counted(rows, "row")
        );
        Err(Error::new(ErrorKind::TooFewMatches, cause).remedy("--explain tells which keys did not match, and why"))
    }

    /// For a join, how many left rows found a partner, and how many there were.
    pub fn matches(&self) -> Option<(u64, u64)> {
        let counters = self.plan.as_ref().and(self.job(Role::Main))?.counters();
        Some((counters.get(Counter::LeftMatchedRecords), counters.get(Counter::LeftRecords)))
    }
}

#[derive(Default)]
pub struct State {
    pub inputs: IndexMap<String, Arc<Input>>,
    /// In the pipeline's order. A step is here once it has been planned.
    pub steps: Vec<Option<StepRun>>,
    pub dialect: Dialect,
    pub warnings: Vec<String>,
    pub ending: Option<(Duration, Result<()>)>,
}

/// A run of a pipeline. It can be looked at from other threads while it goes on.
pub struct Run {
    pub(crate) number: u64,
    pub(crate) pipeline: Pipeline,
    started: Instant,
    state: Mutex<State>,
}

impl Run {
    pub(crate) fn new(number: u64, pipeline: Pipeline) -> Arc<Self> {
        let run = Self { number, pipeline, started: Instant::now(), state: Mutex::default() };
        run.reset();
        Arc::new(run)
    }

    /// Forgets everything, to start over.
    pub(crate) fn reset(&self) {
        *self.state() = State { steps: vec![None; self.pipeline.steps.len()], ..State::default() };
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Makes the opened inputs known, and returns the form in which the run keeps its rows.
    pub(crate) fn take_inputs(
        &self,
        inputs: &IndexMap<String, Arc<Input>>,
        target: &Target,
        notify: &dyn Fn(Notice<'_>),
    ) -> Dialect {
        let dialect = target.dialect(inputs.values().next().map(|first| first.dialect()).unwrap_or_default());
        let mut state = self.state();
        (state.inputs, state.dialect) = (inputs.clone(), dialect);
        drop(state);
        for input in inputs.values() {
            notify(Notice::Opened(input));
            input.warnings().into_iter().for_each(|warning| self.warn(warning, notify));
        }
        dialect
    }

    pub(crate) fn steps(&self) -> Vec<StepRun> {
        self.state().steps.iter().flatten().cloned().collect()
    }

    pub(crate) fn inputs(&self) -> Vec<Arc<Input>> {
        self.state().inputs.values().cloned().collect()
    }

    /// The jobs, in the order of their steps.
    pub fn jobs(&self) -> Vec<Arc<JobStatus>> {
        self.steps().into_iter().flat_map(|step| step.jobs).map(|(_, job)| job).collect()
    }

    /// The last step's rows, if they were kept.
    pub fn result(&self) -> Option<Arc<Dataset>> {
        self.state().steps.last()?.as_ref()?.output()
    }

    /// How many rows the result has.
    pub fn rows(&self) -> u64 {
        self.state()
            .steps
            .last()
            .and_then(|step| Some(step.as_ref()?.jobs.last()?.1.progress().output_records))
            .unwrap_or(0)
    }

    /// What the user should know about the data.
    pub fn warnings(&self) -> Vec<String> {
        self.state().warnings.clone()
    }

    /// Adds a warning, unless it has been given.
    pub(crate) fn warn(&self, warning: String, notify: &dyn Fn(Notice<'_>)) {
        if !self.state().warnings.iter().contains(&warning) {
            notify(Notice::Warning(&warning));
            self.state().warnings.push(warning);
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.state().ending.as_ref().map_or_else(|| self.started.elapsed(), |(took, _)| *took)
    }

    /// None while it runs.
    pub(crate) fn outcome(&self) -> Option<Result<()>> {
        self.state().ending.as_ref().map(|(_, outcome)| outcome.clone())
    }

    pub(crate) fn end(&self, outcome: Result<()>) {
        self.jobs().iter().for_each(|job| job.progress().stop_clock());
        self.state().ending = Some((self.started.elapsed(), outcome));
    }
}
