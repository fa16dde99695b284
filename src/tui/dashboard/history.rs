//! What is remembered of earlier runs: their counters, and none of their rows.

use std::{collections::VecDeque, time::Duration};

use crate::{
    data::{ErrorKind, Tally},
    pipeline::{Op, Pipeline, SetOp, Step},
    plan::Run,
    tui::draft::label,
};

const MOST_RUNS: usize = 200;

pub struct JobRecord {
    pub name: String,
    pub took: Duration,
    pub counters: Tally,
}

pub struct Record {
    pub number: u64,
    /// The time of day.
    pub clock: String,
    pub pipeline: Pipeline,
    pub strategy: Option<String>,
    /// The rows of the result, or a word for why there are none.
    pub rows: Result<u64, &'static str>,
    pub took: Duration,
    pub jobs: Vec<JobRecord>,
}

/// Newest first.
#[derive(Default)]
pub struct History(pub VecDeque<Record>);

impl History {
    pub fn add(&mut self, run: &Run, clock: String) {
        let jobs = run.jobs().into_iter().map(|job| {
            let took = job.progress().elapsed();
            JobRecord { name: job.name().into(), took, counters: job.counters() }
        });
        let rows = match run.outcome() {
            Some(Err(error)) => Err(if error.kind() == ErrorKind::Cancelled { "cancelled" } else { "failed" }),
            _ => Ok(run.rows()),
        };
        let strategy = run.steps().iter().rev().find_map(|step| Some(step.plan.as_ref()?.0.strategy().to_string()));
        let (number, pipeline, took) = (run.number, run.pipeline.clone(), run.elapsed());
        self.0.push_front(Record { number, clock, pipeline, strategy, rows, took, jobs: jobs.collect() });
        self.0.truncate(MOST_RUNS);
    }

    /// The last good run before this one.
    pub fn before(&self, number: u64) -> Option<&Record> {
        self.0.iter().find(|record| record.number < number && record.rows.is_ok())
    }
}

/// A step in a few words, as in `logs.tsv ⋈ users.tsv on user · inner`.
pub fn describe(pipeline: &Pipeline, step: &Step) -> String {
    let inputs: Vec<_> = step.from.iter().map(|input| label(pipeline, &input.name)).collect();
    let mut text = match step.op {
        Op::Join => inputs.join(" ⋈ "),
        Op::Set(SetOp::Difference) => inputs.join(" − "),
        Op::Set(SetOp::Intersection) => inputs.join(" ∩ "),
        Op::Set(SetOp::Union) => inputs.join(" ∪ "),
        Op::Set(SetOp::Symmetric) => inputs.join(" △ "),
        op => format!("{op} {}", inputs.concat()),
    };
    for (word, option, between) in
        [(" on ", "on", " = "), (" where ", "where", "; "), (" having ", "having", ""), (" · match ", "match", "")]
    {
        let values: Vec<_> = step.get(option).into_iter().filter(|value| !value.is_empty()).collect();
        text.extend((!values.is_empty()).then(|| format!("{word}{}", values.join(between))));
    }
    text.extend((step.op == Op::Join).then(|| format!(" · {}", step.how)));
    text
}
