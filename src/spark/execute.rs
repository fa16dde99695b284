//! Runs a pipeline's statements on the cluster, and fills in the run as local jobs would.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Cluster, link::Link, lower::Statement, pages, script::Script, sql::Measure, write::Destination};
use crate::{
    data::{Counter, Error, Result, Tally},
    engine::{Engine, Job, Phase},
    format::{Target, arrow_strings},
    plan::{Bound, Notice, Role, Run, StepRun, Table},
};

/// A screen reads a little at a time, and a pipe reads everything.
const ROWS_FOR_SCREEN: u64 = 2_000;
const ROWS_FOR_PIPE: u64 = 50_000;

/// Runs every step. If the target has a path, the cluster writes the result there.
pub fn execute(
    run: &Run,
    (cluster, engine): (&Cluster, &Engine),
    (target, is_shown): (&Target, bool),
    notify: &(dyn Fn(Notice<'_>) + Sync),
) -> Result<()> {
    let (pipeline, link) = (&run.pipeline, Link::open(cluster, &engine.cancel)?);
    pipeline.validate()?;
    let sample = |(name, spec): (&str, _)| Ok((name.to_owned(), link.sample(spec, &pipeline.names_used(name))?));
    let inputs: IndexMap<_, _> = pipeline.used_inputs().into_iter().map(sample).collect::<Result<_>>()?;
    let engine = Engine { dialect: run.take_inputs(&inputs, target, notify), ..engine.clone() };
    let Script { setup, mut views, steps } = Script::of(pipeline, &inputs, link.connection.session(), &engine)?;
    let columns = steps.last().map(|(last, _)| last.bound.schema(&Tally::default())).unwrap_or_default();
    let destination = Destination::check(&link, pipeline, target, (&columns, engine.dialect))?;
    setup.iter().try_for_each(|statement| link.rows(statement).map(drop))?;

    let mut tables: HashMap<_, _> = inputs.into_iter().map(|(name, input)| (name, Table::Input(input))).collect();
    for (index, planned) in pipeline.steps.iter().enumerate() {
        // Bound again, since a sum's type is known only once its step has run.
        let (step, statements) = views.lower(pipeline, Bound::among(&engine, pipeline, planned, &tables)?)?;
        run.state().steps[index] = Some(step.clone());
        notify(Notice::Planned(&step));
        for (statement, (_, status)) in statements.iter().zip(&step.jobs) {
            let job = engine.start(status.clone());
            let total = run_job(&link, &job, statement)?;
            let schema = statement.schema.clone().unwrap_or_else(|| step.bound.schema(&status.counters()));
            let rows = engine.dataset(status.name(), schema);
            pages::attach(&rows, &link, statement, total, if is_shown { ROWS_FOR_SCREEN } else { ROWS_FOR_PIPE });
            finish(&job, &step, statement.role, total);
            status.progress().output = Some(rows.clone());
            tables.insert(planned.name.clone(), Table::Rows(rows));
        }
        step.check_matches()?;
        if let (Some(destination), [.., last], true) =
            (&destination, &statements[..], index + 1 == pipeline.steps.len())
        {
            destination.write(&link, last, tables[&planned.name].schema())?;
        }
    }
    Ok(())
}

/// Has Spark keep a statement's rows, and returns how many there are.
fn run_job(link: &Link, job: &Job, statement: &Statement) -> Result<u64> {
    job.begin(Phase::Map, 0);
    statement.taps.iter().try_for_each(|tap| link.connection.define(tap, &link.cancel))?;
    link.connection.cache(&statement.view, &statement.select, &link.cancel)?;
    let progress = |done, total| {
        let mut progress = job.status.progress();
        (progress.done, progress.total) = (done, total);
    };
    let reply = link.connection.observe(
        &format!("SELECT count(1) FROM {}", statement.view),
        &statement.taps,
        &link.cancel,
        &progress,
    )?;
    let mut tally = Tally::default();
    for tap in &statement.taps {
        let counts = reply
            .observed
            .get(&tap.view)
            .filter(|counts| counts.len() == tap.counts.len())
            .ok_or_else(|| Error::fault("Spark sent no counters").remedy("use Spark 4.2 or later"))?;
        for ((measure, _), &count) in tap.counts.iter().zip(counts) {
            match *measure {
                Measure::Count(counter) => tally.add(counter, count as usize),
                Measure::Decimals(slot) => tally.raise(slot, count as u32),
            }
        }
    }
    job.status.progress().tally = tally;
    let counted = reply.batches.iter().map(|batch| arrow_strings(batch)).collect::<Result<Vec<_>>>()?;
    counted.concat().concat().concat().parse().map_err(|_| Error::fault("Spark sent no count of the rows"))
}

fn finish(job: &Job, step: &StepRun, role: Role, rows: u64) {
    let mut progress = job.status.progress();
    if role == Role::Unique {
        progress.tally.set(Counter::ReduceInputGroups, rows);
    }
    progress.output_records = rows;
    drop(progress);
    job.finish_as(step.has_reducers(role));
}
