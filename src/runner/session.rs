//! One run from start to finish: its checks, its jobs, and everything that it writes.

use std::{path::PathBuf, sync::Arc};

use super::{guard::check_outputs, keep::keep, report::report};
use crate::{
    data::{Dataset, ErrorKind, Result, names_in},
    engine::{Engine, Order},
    format::{Depth, Opener, OutputFile, OutputFormat, Target, Writer},
    insight::{Account, Inquiry, Trace, check, with_likely_keys},
    pipeline::{Op, Pipeline},
    plan::{Delivery, Notice, Run, execute},
    spark::{self, Cluster},
};

/// How often a run starts over because an input was rewritten under it.
const RESTARTS: usize = 2;

/// Runs a pipeline, and keeps every job's rows.
pub fn run(pipeline: &Pipeline, engine: &Engine) -> Result<Arc<Run>> {
    let session = Session::new(engine.clone(), Outputs { is_shown: true, shows_every_job: true, ..Outputs::default() });
    let run = Run::new(1, pipeline.clone());
    session.perform(&run, None, &|_| {});
    run.outcome().unwrap_or(Ok(())).map(|()| run)
}

/// What a run writes.
#[derive(Clone, Default)]
pub struct Outputs {
    pub target: Target,
    /// Whether the caller shows the result itself, so that it is kept and not written.
    pub is_shown: bool,
    /// Whether the caller shows the other jobs' rows too, and makes its own checks.
    pub shows_every_job: bool,
    pub report: Option<PathBuf>,
    pub keep: Option<PathBuf>,
    pub explain: bool,
    pub trace: Option<String>,
}

/// What `--explain` and `--trace` found.
#[derive(Default)]
pub struct Findings {
    /// By the step's name.
    pub accounts: Vec<(String, Account)>,
    pub trace: Option<Trace>,
}

#[derive(Clone)]
pub struct Session {
    pub engine: Engine,
    pub opener: Opener,
    pub outputs: Outputs,
    /// Where the jobs run, if not here. The run's inputs are then only samples.
    pub cluster: Option<Cluster>,
}

/// Writes a table to a file or to standard output.
pub fn write_table(engine: &Engine, rows: &Dataset, target: &Target) -> Result<()> {
    written(engine, rows, target)?.finish()?.publish()
}

fn written(engine: &Engine, rows: &Dataset, target: &Target) -> Result<Writer> {
    let writer = Writer::create(target, &rows.schema, rows.dialect, &engine.budget)?;
    engine.pour(rows, &writer).map(|()| writer)
}

impl Session {
    pub fn new(engine: Engine, outputs: Outputs) -> Self {
        let is_text = matches!(outputs.target.format, None | Some(OutputFormat::Csv | OutputFormat::Tsv));
        let depth =
            if is_text && !outputs.shows_every_job && outputs.trace.is_none() { Depth::Named } else { Depth::Whole };
        Self {
            opener: Opener { cancel: engine.cancel.clone(), depth, ..Opener::default() },
            engine,
            outputs,
            cluster: None,
        }
    }

    fn delivery(&self, pipeline: &Pipeline) -> Delivery {
        let Outputs { target, is_shown, shows_every_job, keep, trace, .. } = &self.outputs;
        // Rows on standard output can't be taken back.
        let may_be_refused =
            target.path.is_none() && pipeline.steps.last().is_some_and(|step| step.min_match.is_some());
        if *shows_every_job || keep.is_some() {
            Delivery::KeepAll(target.clone())
        } else if *is_shown || may_be_refused || trace.is_some() || self.engine.is_resumable {
            Delivery::Keep(target.clone())
        } else {
            Delivery::Stream(target.clone())
        }
    }

    /// Performs a run and ends it, taking what it can from an `earlier` one that succeeded.
    /// What was found is worth showing even if `--min-match` then failed the run.
    pub fn perform(&self, run: &Run, earlier: Option<&Run>, notify: &(dyn Fn(Notice<'_>) + Sync)) -> Findings {
        let mut findings = Findings::default();
        let outcome = self.try_to_perform(run, earlier, notify, &mut findings);
        run.end(outcome.map_err(|error| with_likely_keys(&self.engine, run, error)));
        findings
    }

    fn try_to_perform(
        &self,
        run: &Run,
        earlier: Option<&Run>,
        notify: &(dyn Fn(Notice<'_>) + Sync),
        findings: &mut Findings,
    ) -> Result<()> {
        check_outputs(&run.pipeline, &self.outputs)?;
        let is_written_elsewhere = self.cluster.is_some() && self.outputs.target.path.is_some();
        let report_file = self.outputs.report.as_deref().map(OutputFile::create).transpose()?;
        let (streamed, mut refusal) = match self.run_jobs(run, earlier, notify) {
            Err(error) if error.kind() == ErrorKind::TooFewMatches => (None, Some(error)),
            outcome => (outcome?, None),
        };
        *findings = self.look_into(run, notify)?;
        if refusal.is_none() {
            let kept = run.result().filter(|_| streamed.is_none() && !self.outputs.is_shown && !is_written_elsewhere);
            let writer = kept.map(|rows| written(&self.engine, &rows, &self.outputs.target)).transpose();
            // Everything that can fail comes before the output takes its name.
            let output = match writer.and_then(|writer| writer.or(streamed).map(Writer::finish).transpose()) {
                // The run is complete, so `| head` is no reason to lose its other outputs.
                Err(error) if error.kind() == ErrorKind::ClosedPipe => {
                    refusal = Some(error);
                    None
                }
                output => output?,
            };
            if let Some(folder) = &self.outputs.keep {
                keep(&self.engine, &run.pipeline, folder, &self.kept_tables(run, findings)?)?;
            }
            output.map_or(Ok(()), OutputFile::publish)?;
        }
        report_file.map_or(Ok(()), |file| file.publish_with(report(run, findings).as_bytes()))?;
        refusal.map_or(Ok(()), Err)
    }

    /// Runs the jobs, and starts over if an input is rewritten under them while that is still possible.
    fn run_jobs(
        &self,
        run: &Run,
        earlier: Option<&Run>,
        notify: &(dyn Fn(Notice<'_>) + Sync),
    ) -> Result<Option<Writer>> {
        if let Some(cluster) = &self.cluster {
            return spark::execute(
                run,
                (cluster, &self.engine),
                (&self.outputs.target, self.outputs.shows_every_job),
                notify,
            )
            .map(|()| None);
        }
        let delivery = self.delivery(&run.pipeline);
        let mut restarts =
            if matches!(&delivery, Delivery::Stream(target) if !target.is_replaced_whole()) { 0 } else { RESTARTS };
        loop {
            match execute(run, &self.engine, &self.opener, &delivery, earlier, notify) {
                Err(error) if error.kind() == ErrorKind::InputChanged && restarts > 0 => restarts -= 1,
                outcome => return outcome,
            }
            run.reset();
        }
    }

    fn look_into(&self, run: &Run, notify: &dyn Fn(Notice<'_>)) -> Result<Findings> {
        let (inquiry, mut findings) = (Inquiry::new(&self.engine), Findings::default());
        let steps = run.steps();
        for step in steps.iter().filter(|_| !self.outputs.shows_every_job && self.cluster.is_none()) {
            check(&self.engine, step).into_iter().for_each(|warning| run.warn(warning, notify));
            if self.outputs.explain
                && step.bound.step.op != Op::Filter
                && (step.bound.sides.len() > 1 || steps.len() == 1)
            {
                let order = if self.outputs.keep.is_some() { Order::ByKey } else { Order::Any };
                findings.accounts.push((step.bound.step.name.clone(), inquiry.account(&step.bound, order)?));
            }
        }
        if let Some((key, step)) =
            self.outputs.trace.as_ref().zip(steps.iter().rfind(|step| step.bound.step.op != Op::Filter))
        {
            let parts = if step.bound.sides[0].key.columns.len() == 1 { vec![key.clone()] } else { names_in(key) };
            findings.trace = Some(inquiry.trace(step, &parts)?);
        }
        Ok(findings)
    }

    /// Each job's rows and, with `--explain`, the keys on each side of an overlap.
    fn kept_tables(&self, run: &Run, findings: &Findings) -> Result<Vec<(String, Arc<Dataset>)>> {
        let mut tables: Vec<_> =
            run.jobs().iter().filter_map(|job| Some((job.name().to_owned(), job.output()?))).collect();
        for (step, account) in findings.accounts.iter().filter(|(_, account)| account.names.len() == 2) {
            for (tags, name) in [(1, "left_only"), (3, "both"), (2, "right_only")] {
                tables.push((format!("{step}.{name}"), Inquiry::new(&self.engine).rows(&account.keys_in(tags))?));
            }
        }
        Ok(tables)
    }
}
