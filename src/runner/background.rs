//! Runs on a thread of its own, and again whenever an input changes. The explorer and `--watch` share it.
//!
//! A change during a run lets that run finish and queues exactly one more, so a file that never
//! stops growing still gets fresh results.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender, select};
use parking_lot::Mutex;

use super::{Findings, Session, watcher::Watcher};
use crate::{
    data::{Cancel, Error, Result},
    format::QUIET,
    pipeline::Pipeline,
    plan::Run,
};

/// A save is a burst of events. A run starts after this much quiet, or this long after the first.
const SETTLE: Duration = Duration::from_millis(3);
const LONGEST_SETTLE: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_secs(2);

/// Where each run's pipeline comes from.
#[derive(Clone)]
pub enum Recipe {
    Fixed(Pipeline),
    /// A file that is read anew for each run, and other paths for some of its inputs.
    File(PathBuf, Vec<(String, PathBuf)>),
}

impl Recipe {
    pub fn pipeline(&self) -> Result<Pipeline> {
        let (file, paths) = match self {
            Self::Fixed(pipeline) => return Ok(pipeline.clone()),
            Self::File(file, paths) => (file, paths),
        };
        let mut pipeline = Pipeline::load(file)?;
        paths.iter().try_for_each(|(input, path)| pipeline.set_path(input, path)).map(|()| pipeline)
    }
}

pub enum Event {
    /// This file has changed, so the last result is stale.
    Changed(PathBuf),
    Started(Arc<Run>),
    /// The run has more to show: an input, a plan or a warning.
    Progressed,
    Finished(Arc<Run>, Box<Findings>),
}

enum Command {
    Run(Box<Recipe>),
    Again,
    Pause(bool),
}

/// Dropping it stops the thread.
pub struct Runner {
    commands: Sender<Command>,
    /// The running run's token. That of a finished run is never used, since its inputs are still read.
    running: Arc<Mutex<Option<Cancel>>>,
}

impl Runner {
    pub fn start(mut session: Session, emit: impl Fn(Event) + Send + Sync + 'static) -> Result<Self> {
        (session.engine.is_resumable, session.opener.is_watching) = (true, true);
        let ((commands, received), running) = (crossbeam_channel::unbounded(), Arc::default());
        let shared = Arc::clone(&running);
        let work = move || {
            let (wake, woken) = crossbeam_channel::bounded(1);
            let watcher = Watcher::new(wake.clone());
            Loop {
                session,
                emit: &emit,
                running: shared,
                commands: received,
                woken,
                watcher,
                last_good: None,
                runs: 0,
            }
            .run();
        };
        std::thread::Builder::new()
            .name("runner".into())
            .stack_size(16 << 20)
            .spawn(work)
            .map_err(|error| Error::io("a new thread", error))?;
        Ok(Self { commands, running })
    }

    /// Runs this instead of whatever is running, and goes on watching its inputs.
    pub fn run(&self, recipe: Recipe) {
        self.cancel();
        _ = self.commands.send(Command::Run(Box::new(recipe)));
    }

    /// Runs again, reusing nothing.
    pub fn again(&self) {
        self.cancel();
        _ = self.commands.send(Command::Again);
    }

    pub fn cancel(&self) {
        self.running.lock().iter().for_each(Cancel::cancel);
    }

    pub fn pause(&self, is_paused: bool) {
        _ = self.commands.send(Command::Pause(is_paused));
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.cancel();
    }
}

struct Loop<'a> {
    session: Session,
    emit: &'a (dyn Fn(Event) + Sync),
    running: Arc<Mutex<Option<Cancel>>>,
    commands: Receiver<Command>,
    woken: Receiver<()>,
    watcher: Watcher,
    last_good: Option<Arc<Run>>,
    runs: u64,
}

impl Loop<'_> {
    fn run(mut self) {
        let (mut recipe, mut pipeline) = (None, Pipeline::default());
        let (mut is_paused, mut is_asked, mut is_stale) = (false, false, false);
        // When a last line that was held back may have been quiet for long enough.
        let mut retry: Option<Instant> = None;
        loop {
            let is_due = is_asked || (is_stale && !is_paused);
            if let Some(recipe) = recipe.as_ref().filter(|_| is_due && self.commands.is_empty()) {
                retry = self.run_once(recipe, &mut pipeline).then(|| Instant::now() + QUIET);
                (is_asked, is_stale) = (false, false);
            }
            let changed = select! {
                recv(self.commands) -> command => {
                    match command {
                        Ok(Command::Run(new)) => (recipe, is_asked) = (Some(*new), true),
                        Ok(Command::Again) => (self.last_good, is_asked) = (None, true),
                        Ok(Command::Pause(pause)) => is_paused = pause,
                        Err(_) => return,
                    }
                    None
                }
                recv(self.woken) -> _ => self.settled_change(),
                default(retry.map_or(POLL, |retry| retry.saturating_duration_since(Instant::now()))) => {
                    is_stale |= retry.take().is_some();
                    self.watcher.poll().filter(|_| !is_stale)
                }
            };
            if let Some(file) = changed.filter(|_| !std::mem::replace(&mut is_stale, true)) {
                (self.emit)(Event::Changed(file));
            }
        }
    }

    fn settled_change(&self) -> Option<PathBuf> {
        let deadline = Instant::now() + LONGEST_SETTLE;
        while Instant::now() < deadline && self.woken.recv_timeout(SETTLE).is_ok() {}
        self.watcher.take_change()
    }

    /// Returns whether a last line was held back. `pipeline` is the last one that could be read.
    fn run_once(&mut self, recipe: &Recipe, pipeline: &mut Pipeline) -> bool {
        let file = if let Recipe::File(file, _) = recipe { Some(file.as_path()) } else { None };
        let watch = |watcher: &mut Watcher, pipeline: &Pipeline| {
            watcher.watch(pipeline.used_inputs().values().map(|input| input.path.as_path()).chain(file))
        };
        // Each file is watched before it is read, so that no change falls in between.
        watch(&mut self.watcher, pipeline);
        let mut loaded = recipe.pipeline();
        while let Ok(new) = &loaded
            && new != pipeline
        {
            pipeline.clone_from(new);
            watch(&mut self.watcher, pipeline);
            loaded = recipe.pipeline();
        }
        self.runs += 1;
        let (run, cancel) = (Run::new(self.runs, pipeline.clone()), Cancel::default());
        *self.running.lock() = Some(cancel.clone());
        (self.session.engine.cancel, self.session.opener.cancel) = (cancel.clone(), cancel);
        (self.emit)(Event::Started(run.clone()));
        let findings = match loaded {
            Ok(_) => self.session.perform(&run, self.last_good.as_deref(), &|_| (self.emit)(Event::Progressed)),
            Err(error) => {
                run.end(Err(error));
                Findings::default()
            }
        };
        *self.running.lock() = None;
        (self.emit)(Event::Finished(run.clone(), Box::new(findings)));
        let holds_back = run.inputs().iter().any(|input| input.holds_back());
        if run.outcome() == Some(Ok(())) {
            self.last_good = Some(run);
        }
        holds_back
    }
}
