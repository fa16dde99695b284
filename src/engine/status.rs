//! What a job has done so far. Screens and reports read it, and the next run resumes from it.

use std::{
    any::Any,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};

use crate::data::{Dataset, Tally};

/// Spans closer than this are drawn as one, which keeps the timeline short.
const SPAN_GAP: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    #[default]
    Waiting,
    Map,
    Reduce,
    Sort,
    Done,
}

/// How much of an earlier run's work a job kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reuse {
    #[default]
    Nothing,
    /// It mapped only appended rows.
    Prefix,
    Everything,
}

/// A stretch of time for which one worker ran tasks of one phase.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub phase: Phase,
    pub start: Duration,
    pub end: Duration,
    pub tasks: u64,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub phase: Phase,
    /// How far the phase is, and its size. A size of 0 is unknown.
    pub done: u64,
    pub total: u64,
    pub tally: Tally,
    pub output_records: u64,
    pub started: Option<Instant>,
    pub took: Option<Duration>,
    pub reuse: Reuse,
    /// Each worker's spans.
    pub timeline: Vec<Vec<Span>>,
    /// The bytes in each partition of the shuffle.
    pub partitions: Vec<u64>,
    /// The output, if it is kept. It grows while the job runs.
    pub output: Option<Arc<Dataset>>,
    /// How many map tasks there have been, counting those of the runs that this one resumes.
    pub tasks: u64,
    /// What a later run needs in order to resume.
    pub kept: Option<Arc<dyn Any + Send + Sync>>,
}

impl Progress {
    pub fn elapsed(&self) -> Duration {
        self.took.or(self.started.map(|started| started.elapsed())).unwrap_or_default()
    }

    /// How far the phase is, from 0 to 1.
    pub fn share(&self) -> f64 {
        (self.done as f64 / self.total.max(1) as f64).min(if self.total == 0 { 0.0 } else { 1.0 })
    }

    pub fn stop_clock(&mut self) {
        self.took = Some(self.elapsed());
    }

    pub(super) fn record(&mut self, worker: usize, start: Instant) {
        let origin = *self.started.get_or_insert(start);
        let span =
            Span { phase: self.phase, start: start.saturating_duration_since(origin), end: origin.elapsed(), tasks: 1 };
        self.timeline.resize_with(self.timeline.len().max(worker + 1), Vec::new);
        match self.timeline[worker].last_mut() {
            Some(last) if last.phase == span.phase && span.start < last.end + SPAN_GAP.max(span.end / 1000) => {
                (last.end, last.tasks) = (span.end, last.tasks + 1);
            }
            _ => self.timeline[worker].push(span),
        }
    }
}

/// One job of a run.
pub struct JobStatus {
    pub(crate) name: String,
    /// What it does, in plain words.
    pub(crate) about: String,
    progress: Mutex<Progress>,
}

impl JobStatus {
    pub(crate) fn new(name: &str, about: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), about: about.into(), progress: Mutex::default() })
    }

    pub(crate) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock()
    }

    /// The job's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its counters, as they stand.
    pub fn counters(&self) -> Tally {
        self.progress().tally.clone()
    }

    /// Its rows, if they were kept.
    pub fn output(&self) -> Option<Arc<Dataset>> {
        self.progress().output.clone()
    }
}
