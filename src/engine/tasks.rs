//! Runs numbered tasks on every thread, and their commits in the tasks' order.
//!
//! Workers claim tasks in order, so the task that others wait for is always running. A worker
//! that is ahead queues its commits and goes on, until too much is queued.

use std::{
    cell::Cell,
    collections::{BTreeMap, VecDeque},
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Engine;
use crate::data::{Commit, Error, ErrorKind, Result, Sink};

#[derive(Default)]
struct Pending<'a> {
    commits: VecDeque<(Commit<'a>, usize)>,
    is_closed: bool,
}

#[derive(Default)]
struct State<'a> {
    /// The task whose commits may run.
    current: u64,
    pending: BTreeMap<u64, Pending<'a>>,
    queued_bytes: usize,
    is_draining: bool,
    /// The first task that failed. Those before it go on, since their errors would come first.
    failure: Option<(u64, Error)>,
}

struct Queue<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
    most_bytes: usize,
}

impl<'a> Queue<'a> {
    fn fail(&self, state: &mut State<'a>, task: u64, error: Error) {
        // A task that gave up because another failed has nothing to say.
        let rank = |task: u64, error: &Error| (error.kind() == ErrorKind::Cancelled, task);
        state.failure = match state.failure.take() {
            Some((first, old)) if rank(first, &old) <= rank(task, &error) => Some((first.min(task), old)),
            earlier => Some((earlier.map_or(task, |(first, _)| first.min(task)), error)),
        };
        self.changed.notify_all();
    }

    /// Runs the commits that are due, unless another thread is doing so.
    fn drain(&self, state: &mut MutexGuard<'_, State<'a>>) {
        if std::mem::replace(&mut state.is_draining, true) {
            return;
        }
        while state.failure.as_ref().is_none_or(|(failed, _)| state.current < *failed) {
            let current = state.current;
            let Some(pending) = state.pending.get_mut(&current) else { break };
            if let Some((commit, bytes)) = pending.commits.pop_front() {
                if let Err(error) = MutexGuard::unlocked(state, commit) {
                    self.fail(state, current, error);
                }
                state.queued_bytes -= bytes;
            } else if pending.is_closed {
                state.pending.remove(&current);
                state.current += 1;
            } else {
                break;
            }
            self.changed.notify_all();
        }
        state.is_draining = false;
    }
}

/// A task's place in the order.
pub struct Turn<'q, 'a> {
    queue: &'q Queue<'a>,
    pub task: u64,
    /// The sink that the task has written to.
    sink: Cell<Option<&'a dyn Sink>>,
}

impl<'a> Turn<'_, 'a> {
    /// Has this worker do the sink's slow work once the task is over.
    pub fn then_help(&self, sink: &'a dyn Sink) {
        self.sink.set(Some(sink));
    }

    /// Runs `commit` after every earlier one. It holds about `bytes` until then.
    pub fn then(&self, bytes: usize, commit: Commit<'a>) -> Result<()> {
        let Self { queue, task, .. } = *self;
        let mut state = queue.state.lock();
        state.pending.entry(task).or_default().commits.push_back((commit, bytes));
        state.queued_bytes += bytes;
        loop {
            queue.drain(&mut state);
            if state.failure.as_ref().is_some_and(|(failed, _)| *failed <= task) {
                return Err(Error::cancelled());
            }
            if state.queued_bytes <= queue.most_bytes || state.pending[&task].commits.is_empty() {
                return Ok(());
            }
            queue.changed.wait(&mut state);
        }
    }
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        // Otherwise the other workers would wait for this task for ever.
        if std::thread::panicking() {
            self.queue.fail(&mut self.queue.state.lock(), 0, Error::cancelled());
        }
    }
}

impl Engine {
    /// Runs every task, and returns how many there were. Each thread has a worker from `start`,
    /// which `finish` ends. The error is that of the first task to have one.
    pub(super) fn run_tasks<'a, T: Send, W>(
        &self,
        tasks: impl Iterator<Item = Result<T>> + Send,
        start: impl Fn() -> W + Sync,
        run: impl Fn(&mut W, &Turn<'_, 'a>, T) -> Result<()> + Sync,
        finish: impl Fn(W) -> Result<()> + Sync,
    ) -> Result<u64> {
        let most_bytes = (self.budget.working() / 8).min(self.threads() * (4 << 20));
        let queue = Queue { state: Mutex::default(), changed: Condvar::new(), most_bytes };
        let tasks = Mutex::new((0, tasks.fuse()));
        let has_failed = || queue.state.lock().failure.is_some();
        let claim = || {
            let (number, tasks) = &mut *tasks.lock();
            let task = if has_failed() { None } else { tasks.next() }?;
            *number += 1;
            Some((*number - 1, task))
        };
        // A broadcast can't be stolen by a worker that waits inside Polars, as a spawned loop could.
        self.pool.broadcast(|_| {
            let mut worker = None;
            while let Some((number, task)) = claim() {
                let turn = Turn { queue: &queue, task: number, sink: Cell::new(None) };
                let outcome =
                    self.cancel.check().and(task).and_then(|task| run(worker.get_or_insert_with(&start), &turn, task));
                let mut state = queue.state.lock();
                match outcome {
                    Ok(()) => state.pending.entry(number).or_default().is_closed = true,
                    Err(error) => queue.fail(&mut state, number, error),
                }
                queue.drain(&mut state);
                drop(state);
                if let Some(Err(error)) = turn.sink.get().map(Sink::work_off) {
                    queue.fail(&mut queue.state.lock(), number, error);
                }
            }
            if let Some(Err(error)) = worker.filter(|_| !has_failed()).map(&finish) {
                queue.fail(&mut queue.state.lock(), u64::MAX, error);
            }
        });
        queue.state.into_inner().failure.map_or(Ok(tasks.into_inner().0), |(_, error)| Err(error))
    }
}
