//! Runs without the explorer: once, or on every change.

use std::{io::IsTerminal, path::PathBuf};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use super::{
    arguments::RunOptions,
    console::{Console, print_error},
    explain, table,
};
use crate::{
    data::{Counter, Error, ErrorKind, Result, Source, words},
    format::{Input, OutputFormat, Target},
    plan::{Notice, Run},
    runner::{Event, Findings, Outputs, Recipe, Runner, Session},
    spark,
};

pub fn run(recipe: Recipe, options: &RunOptions) -> Result<()> {
    let target = Target::new(options.output.clone(), options.to)?;
    let is_terminal = target.path.is_none() && std::io::stdout().is_terminal();
    if is_terminal && matches!(target.format, Some(OutputFormat::Parquet | OutputFormat::Arrow)) {
        return Err(Error::usage("that format is binary, and standard output is a terminal").remedy("give -o PATH"));
    }
    let outputs = Outputs {
        is_shown: is_terminal && target.format.is_none(),
        shows_every_job: false,
        target,
        report: options.report.clone(),
        keep: options.keep.clone(),
        explain: options.explain,
        trace: options.trace.clone(),
    };
    let (session, console) = (options.resources.session(outputs)?, Console::new(options.quiet));
    let local = [
        ("watch", options.watch),
        ("explain", options.explain),
        ("trace", options.trace.is_some()),
        ("keep", options.keep.is_some()),
    ];
    if let Some((option, _)) = local.iter().find(|(_, is_given)| *is_given && session.cluster.is_some()) {
        return Err(
            Error::usage(format!("--{option} needs the inputs on this machine")).remedy("leave out it or --spark")
        );
    }
    if options.watch {
        return watch(recipe, session, &console);
    } else if session.cluster.is_some() {
        close_cluster_on_signal();
    }
    let run = Run::new(1, recipe.pipeline()?);
    let tell = |notice: Notice<'_>| match notice {
        Notice::Opened(input) => console.note(&how_read(input)),
        Notice::Warning(warning) => console.warn(warning),
        Notice::Planned(step) => step.plan.iter().for_each(|(plan, reason)| {
            console.note(&format!("{}: {}, since {reason}", step.bound.step.name, plan.strategy()))
        }),
    };
    let findings = console.with_progress(&run, || session.perform(&run, None, &tell));
    let outcome = conclude(&run, &findings, &session.outputs, &console).map(|summary| console.note(&summary));
    // The process is about to end, and freeing gigabytes block by block would only delay that.
    // A cluster, though, must be told to free its own.
    if session.cluster.is_none() {
        std::mem::forget((run, findings));
    }
    outcome
}

/// Has the cluster free its tables before a signal ends the process.
fn close_cluster_on_signal() {
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP]) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            // The run fails when its session goes, which is no news.
            let _silenced = std::io::stderr().lock();
            spark::close_connections();
            _ = emulate_default_handler(signal);
        }
    });
}

fn how_read(input: &Input) -> String {
    format!("{}: {}", input.name(), input.description())
}

/// Shows what is left to show of a run, and returns its summary.
fn conclude(run: &Run, findings: &Findings, outputs: &Outputs, console: &Console) -> Result<String> {
    let outcome = run.outcome().unwrap_or(Ok(()));
    if let Some(rows) = run.result().filter(|_| outputs.is_shown && outcome.is_ok()) {
        table::print(&rows)?;
    }
    explain::lines(findings).iter().for_each(|line| console.answer(line));
    outcome?;
    let mut summary = format!("{} in {}", words::counted(run.rows(), "row"), words::seconds(run.elapsed()));
    if let Some(path) = &outputs.target.path {
        summary += &format!(" to {}", path.display());
    }
    if let Some((matched, rows)) = run.steps().last().and_then(|step| step.matches()) {
        summary += &format!(
            "; {} of {} found a partner ({})",
            words::grouped(matched),
            words::counted(rows, "left row"),
            words::percent(matched, rows)
        );
    }
    for (counter, what) in [(Counter::EmptyKeyRecords, "with an empty key"), (Counter::SkippedRecords, "skipped")] {
        // Inputs that are read twice are counted twice, so the jobs' counts can't be added up.
        let most = run.jobs().iter().map(|job| job.counters().get(counter)).max().filter(|count| *count > 0);
        most.into_iter().for_each(|count| summary += &format!("; {} {what}", words::counted(count, "row")));
    }
    Ok(summary)
}

fn watch(recipe: Recipe, session: Session, console: &Console) -> Result<()> {
    let ((events, received), outputs) = (crossbeam_channel::unbounded(), session.outputs.clone());
    let runner = Runner::start(session, move |event| _ = events.send(event))?;
    runner.run(recipe);
    let (mut cause, mut told) = (None::<PathBuf>, Vec::new());
    for event in received {
        let (run, findings) = match event {
            Event::Changed(file) => {
                cause = Some(file);
                continue;
            }
            Event::Finished(run, findings) => (run, findings),
            Event::Started(_) | Event::Progressed => continue,
        };
        // A run gets one line. Anything else is said only when it is new.
        let (notes, warnings): (Vec<_>, _) =
            (run.inputs().iter().map(|input| how_read(input)).collect(), run.warnings());
        notes.iter().filter(|note| !told.contains(*note)).for_each(|note| console.note(note));
        warnings.iter().filter(|warning| !told.contains(*warning)).for_each(|warning| console.warn(warning));
        let cause = cause
            .take()
            .and_then(|file| Some(format!(" ({} changed)", file.file_name()?.display())))
            .unwrap_or_default();
        match conclude(&run, &findings, &outputs, console) {
            Ok(summary) => {
                console.note(&format!("run {}{cause}: {summary}", run.number));
                told = [notes, warnings].concat();
            }
            // A wrong command does not mend itself.
            Err(error)
                if error.kind() == ErrorKind::ClosedPipe
                    || (run.number == 1 && matches!(error.kind(), ErrorKind::Usage | ErrorKind::NoKey)) =>
            {
                return Err(error);
            }
            Err(error) => print_error(&error.at(format_args!("run {}{cause}", run.number))),
        }
    }
    Err(Error::fault("watching has stopped"))
}
