//! Work that the screen asks for and does not wait for.

use std::sync::{Arc, LazyLock};

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::{
    data::{Cancel, Error, Result},
    engine::{Engine, JobStatus},
    format::Opener,
    insight::Inquiry,
    runner::Session,
    spark::Cluster,
};

/// Each lane has its own threads, so that none waits for another or for the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Work of a few milliseconds: pages, listings, previews.
    Quick,
    /// Jobs that the user waits for.
    Asked,
    /// Jobs that follow a run, and give way to everything else.
    Unasked,
}

pub struct Workers {
    /// Each lane's engine, and the lock that keeps its jobs within one share of the memory.
    lanes: [(Engine, Arc<Mutex<()>>); 3],
    opener: Opener,
    pub cluster: Option<Cluster>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

impl Workers {
    /// `wake` is called when a query has its answer.
    pub fn new(session: &Session, wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let engine = &session.engine;
        let lanes = [engine.beside(2)?, engine.beside(engine.threads())?, engine.beside(engine.threads())?];
        engine.give_way(5);
        lanes[Lane::Asked as usize].give_way(3);
        lanes[Lane::Unasked as usize].give_way(19);
        Ok(Self {
            lanes: lanes.map(|lane| (lane, Arc::default())),
            opener: session.opener.clone(),
            cluster: session.cluster.clone(),
            wake: Arc::new(wake),
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.lanes[Lane::Quick as usize].0
    }

    /// It shares the run's pipes, which can be opened only once.
    pub fn opener(&self) -> &Opener {
        &self.opener
    }

    pub fn ask<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce(&Inquiry) -> Result<T> + Send + 'static,
    ) -> Query<T> {
        let (engine, turn) = self.lanes[lane as usize].clone();
        let query = Query {
            answer: Arc::default(),
            inquiry: Inquiry::new(&engine.with_cancel(&Cancel::default())),
            is_done: false,
        };
        let (answer, inquiry, wake) = (query.answer.clone(), query.inquiry.clone(), self.wake.clone());
        let run = move || {
            let _turn = (lane != Lane::Quick).then(|| turn.lock());
            let outcome = inquiry.engine.cancel.check().and_then(|()| work(&inquiry));
            *answer.lock() = Some(outcome);
            wake();
        };
        if let Err(error) = std::thread::Builder::new().name("query".into()).stack_size(16 << 20).spawn(run) {
            *query.answer.lock() = Some(Err(Error::io("a new thread", error)));
        }
        query
    }
}

/// Drops a value on another thread, since freeing a large table takes longer than a frame.
pub fn discard(value: impl Send + 'static) {
    static BIN: LazyLock<Sender<Box<dyn Send>>> = LazyLock::new(|| {
        let (bin, discarded) = crossbeam_channel::unbounded();
        std::thread::spawn(move || discarded.into_iter().for_each(drop));
        bin
    });
    _ = BIN.send(Box::new(value));
}

/// A question that is being answered. Dropping it cancels the work.
pub struct Query<T> {
    answer: Arc<Mutex<Option<Result<T>>>>,
    inquiry: Inquiry,
    is_done: bool,
}

impl<T> Query<T> {
    /// The answer, once.
    pub fn take(&mut self) -> Option<Result<T>> {
        self.answer.lock().take().inspect(|_| self.is_done = true)
    }

    /// The job that is at work on it.
    pub fn job(&self) -> Option<Arc<JobStatus>> {
        self.inquiry.current()
    }

    /// How far it is, as in ` 40%`.
    pub fn progress(&self) -> String {
        self.job().map_or_else(String::new, |job| format!(" {:.0}%", job.progress().share() * 100.0))
    }
}

impl<T> Drop for Query<T> {
    fn drop(&mut self) {
        // An input that was opened for the answer goes on using the token.
        if !self.is_done {
            self.inquiry.engine.cancel.cancel();
        }
    }
}

/// The latest answer to a question that changes. It stays until the next one has come.
pub struct Latest<K: Send + 'static, T: Send + 'static> {
    answer: Option<(K, Result<T>)>,
    pending: Option<(K, Query<T>)>,
}

impl<K: Send, T: Send> Default for Latest<K, T> {
    fn default() -> Self {
        Self { answer: None, pending: None }
    }
}

impl<K: PartialEq + Send, T: Send> Latest<K, T> {
    /// Takes in an answer that has come, and says whether one had.
    pub fn poll(&mut self) -> bool {
        let Some(answer) = self.pending.as_mut().and_then(|(_, query)| query.take()) else { return false };
        self.pending.take().map(|(key, _)| self.set(key, answer)).is_some()
    }

    fn set(&mut self, key: K, answer: Result<T>) {
        self.pending = None;
        self.answer.replace((key, answer)).into_iter().for_each(discard);
    }

    /// Asks about `key` instead of whatever is being asked.
    pub fn want(&mut self, key: K, ask: impl FnOnce(&K) -> Query<T>) {
        self.pending.take_if(|(pending, _)| *pending != key);
        self.follow(key, ask);
    }

    /// Asks about `key` once the question before has its answer, so that answers come even if it keeps changing.
    pub fn follow(&mut self, key: K, ask: impl FnOnce(&K) -> Query<T>) {
        if self.pending.is_none() && self.key() != Some(&key) {
            let query = ask(&key);
            self.pending = Some((key, query));
        }
    }

    /// Stops asking. The same question may be asked again.
    pub fn pause(&mut self) {
        self.pending = None;
    }

    /// Stops asking, and takes that for the answer. Says whether anything was being asked.
    pub fn cancel(&mut self) -> bool {
        self.pending.take().map(|(key, _)| self.set(key, Err(Error::cancelled()))).is_some()
    }

    /// What the answer is to.
    pub fn key(&self) -> Option<&K> {
        self.answer.as_ref().map(|(key, _)| key)
    }

    pub fn get(&self) -> Option<&T> {
        self.answer.as_ref()?.1.as_ref().ok()
    }

    pub fn error(&self) -> Option<&Error> {
        self.answer.as_ref()?.1.as_ref().err()
    }

    pub fn pending(&self) -> Option<&Query<T>> {
        self.pending.as_ref().map(|(_, query)| query)
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }
}

impl<K: Send, T: Send> Drop for Latest<K, T> {
    fn drop(&mut self) {
        self.answer.take().into_iter().for_each(discard);
    }
}

/// A shared value as a key: it equals only itself.
pub struct Same<T>(pub Arc<T>);

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
