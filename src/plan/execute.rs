//! Runs a pipeline's steps in order.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexMap;

use super::{
    Bound, Notice, Role, Run, Table, Work,
    keyed_jobs::run_sharing_scan,
    stage::{Context, Delivery, Stage},
};
use crate::{
    data::{Error, ErrorKind, Result, Tally},
    engine::Engine,
    format::{Depth, Input, Opener, Writer},
    jobs::CopyRows,
    pipeline::{Pipeline, Step, is_url},
};

fn open_inputs(pipeline: &Pipeline, opener: &Opener) -> Result<IndexMap<String, Arc<Input>>> {
    let base = pipeline.file.as_ref().map(|file| file.with_file_name("")).unwrap_or_default();
    let opener = Opener { base, ..opener.clone() };
    let open = |(name, input): (&str, &crate::pipeline::InputSpec)| {
        if is_url(&input.path) {
            return Err(Error::usage("only a cluster can read it")
                .at(input.path.display())
                .remedy("give --spark sc://HOST:PORT"));
        }
        let depth = if opener.depth == Depth::Named && pipeline.reads_only_named_columns(name) {
            Depth::Named
        } else {
            Depth::Whole
        };
        Ok((
            name.to_owned(),
            Opener { depth, ..opener.clone() }.open(&input.path, &input.options, &pipeline.names_used(name))?,
        ))
    };
    pipeline.used_inputs().into_iter().map(open).collect()
}

impl Bound {
    pub fn among(engine: &Engine, pipeline: &Pipeline, step: &Step, tables: &HashMap<String, Table>) -> Result<Self> {
        let own: Vec<_> = step.from.iter().filter_map(|input| tables.get(&input.name).cloned()).collect();
        Self::new(engine, step, &own).map_err(|error| pipeline.in_step(step, error))
    }

    /// Binds every step, with empty tables for the steps that it reads.
    pub fn all(engine: &Engine, pipeline: &Pipeline, inputs: &IndexMap<String, Arc<Input>>) -> Result<Vec<Self>> {
        let mut tables = tables_of(inputs);
        let bind = |step: &Step| {
            let bound = Self::among(engine, pipeline, step, &tables)?;
            tables.insert(step.name.clone(), Table::Rows(engine.dataset(&step.name, bound.schema(&Tally::default()))));
            Ok(bound)
        };
        pipeline.steps.iter().map(bind).collect()
    }
}

fn tables_of(inputs: &IndexMap<String, Arc<Input>>) -> HashMap<String, Table> {
    inputs.iter().map(|(name, input)| (name.clone(), Table::Input(input.clone()))).collect()
}

/// Opens the inputs and runs every step, taking what it can from an `earlier` run that succeeded.
/// Returns the writer that the result was streamed to, if it was.
pub fn execute(
    run: &Run,
    engine: &Engine,
    opener: &Opener,
    delivery: &Delivery,
    earlier: Option<&Run>,
    notify: &(dyn Fn(Notice<'_>) + Sync),
) -> Result<Option<Writer>> {
    let pipeline = &run.pipeline;
    pipeline.validate()?;
    let inputs = engine.pool.install(|| open_inputs(pipeline, opener))?;
    let engine = Engine { dialect: run.take_inputs(&inputs, delivery.target(), notify), ..engine.clone() };
    Bound::all(&engine, pipeline, &inputs)?;

    let context =
        Context { engine, run, earlier, delivery, changes: Default::default(), notify, writer: Default::default() };
    let mut tables = tables_of(&inputs);
    let outcome = (0..pipeline.steps.len()).try_for_each(|index| {
        if tables.contains_key(&pipeline.steps[index].name) {
            return Ok(());
        }
        for stage in run_step(&context, index, &tables)? {
            stage
                .step
                .jobs
                .iter()
                .flat_map(|(_, job)| job.counters().warnings().collect::<Vec<_>>())
                .for_each(|warning| run.warn(warning, notify));
            stage.step.check_matches()?;
            tables.insert(
                stage.bound().step.name.clone(),
                Table::Rows(stage.step.output().unwrap_or_else(|| context.engine.dataset("", Default::default()))),
            );
        }
        Ok(())
    });
    // Rows that were rewritten under the run can look like any fault, so that is checked first.
    if !matches!(&outcome, Err(error) if [ErrorKind::Cancelled, ErrorKind::ClosedPipe].contains(&Error::kind(error))) {
        context.engine.pool.install(|| inputs.values().try_for_each(|input| input.verify(&context.engine.cancel)))?;
    }
    outcome.map(|()| context.writer.lock().take().and_then(Arc::into_inner))
}

/// Runs a step, and any later ones that can share its pass over an input.
fn run_step<'a>(context: &'a Context<'a>, index: usize, tables: &HashMap<String, Table>) -> Result<Vec<Stage<'a>>> {
    let pipeline = &context.run.pipeline;
    let stage_at = |index: usize| {
        Ok::<_, Error>(Stage::new(
            context,
            index,
            Bound::among(&context.engine, pipeline, &pipeline.steps[index], tables)?,
        ))
    };
    let mut stage = stage_at(index)?;
    let bound = stage.step.bound.clone();
    if let Work::Join(_) = bound.work {
        stage.announce_join()
    } else {
        stage.announce(None)
    }
    let sides = || 0..bound.sides.len();
    if sides().all(|side| stage.has_same_size(side)) && sides().all(|side| stage.is_unchanged(side)) {
        stage.keep_misses();
        for (index, (role, _)) in stage.step.jobs.iter().enumerate() {
            let is_last = index + 1 == stage.step.jobs.len();
            stage.reuse(
                *role,
                stage.earlier_job(*role).filter(|_| is_last).map(|earlier| bound.schema(&earlier.counters())),
            );
        }
        return Ok(vec![stage]);
    }
    match &bound.work {
        Work::Join(columns) => stage.run_join(columns)?,
        Work::Filter(columns) => {
            let job = stage.start(Role::Main);
            let (feeds, before) = stage.continue_rows(&job, Role::Main, 0, true);
            job.map_only(&feeds, &CopyRows(columns.clone()), &stage.output(&job, before.as_deref())?)?;
            job.finish();
        }
        Work::Keys | Work::Group(_) if stage.can_share_scan() => {
            let reads_the_same = |later: &usize| matches!(&pipeline.steps[*later].from[..], [only] if only.name == bound.step.from[0].name);
            let mut stages = vec![stage];
            for later in (index + 1..pipeline.steps.len()).filter(reads_the_same).take(7) {
                let mut later = stage_at(later)?;
                if later.can_share_scan() && !tables.contains_key(&later.bound().step.name) {
                    later.announce(None);
                    stages.push(later);
                }
            }
            return run_sharing_scan(&stages).map(|()| stages);
        }
        Work::Keys | Work::Group(_) => stage.run_keyed()?,
    }
    Ok(vec![stage])
}
