//! What is worked out after each run without being asked for: the account, the checks and the changes.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    data::Dataset,
    engine::Order,
    insight::{Account, RowChanges, Share, wrong_keys},
    pipeline::{Op, Step},
    plan::{Bound, Run, StepRun},
    tui::query::{Lane, Latest, Same, Workers},
};

/// Comparing two results shuffles both, so larger ones wait until the user looks.
const COMPARED_UNASKED: u64 = 64 << 20;

/// A step's account, with the step that it is for.
pub struct StepAccount {
    /// Without the step's jobs, whose rows would be kept until the next account is done.
    pub bound: Arc<Bound>,
    pub account: Arc<Account>,
    /// The shares of the run before, if that had the same step.
    pub before: Option<BTreeMap<u64, Share>>,
}

#[derive(Default)]
pub struct Insights {
    asked_of: Option<Step>,
    pub account: Latest<u64, StepAccount>,
    pub warnings: Latest<u64, Vec<String>>,
    pub changes: Latest<Same<Dataset>, RowChanges>,
}

impl Insights {
    /// `run` has succeeded, and `step` is the one on show.
    pub fn settle(&mut self, run: &Arc<Run>, step: Option<StepRun>, workers: &Workers) {
        _ = (self.account.poll(), self.warnings.poll(), self.changes.poll());
        let step = step.filter(|step| step.bound.step.op != Op::Filter);
        if self.asked_of.as_ref() != step.as_ref().map(|step| &step.bound.step) {
            (self.asked_of, self.account) = (step.as_ref().map(|step| step.bound.step.clone()), Latest::default());
        }
        if let Some(bound) = step.map(|step| step.bound) {
            let before = self.account.get().map(|old| old.account.shares.clone());
            self.account.follow(run.number, |_| {
                workers.ask(Lane::Unasked, move |inquiry| {
                    Ok(StepAccount { account: Arc::new(inquiry.account(&bound, Order::Any)?), bound, before })
                })
            });
        }
        self.warnings.follow(run.number, |_| {
            // Taken when the query's turn comes, so that waiting keeps no rows.
            let run = Arc::downgrade(run);
            workers.ask(Lane::Unasked, move |inquiry| {
                Ok(run.upgrade().map_or_else(Vec::new, |run| wrong_keys(&inquiry.engine, &run.steps())))
            })
        });
    }

    /// Finds the changes between the result before and this one.
    pub fn compare(&mut self, results: Option<(Arc<Dataset>, Arc<Dataset>)>, shows_changes: bool, workers: &Workers) {
        match results {
            Some((old, new))
                if !shows_changes && new.bytes().max(old.bytes()) > COMPARED_UNASKED && new.after(&old).is_none() =>
            {
                self.changes.pause()
            }
            Some((old, new)) => self
                .changes
                .follow(Same(new.clone()), |_| workers.ask(Lane::Unasked, move |inquiry| inquiry.changes(&old, &new))),
            None => self.changes = Latest::default(),
        }
    }

    /// The changes, if they lead to these rows.
    pub fn changes_to(&self, rows: &Arc<Dataset>) -> Option<&RowChanges> {
        self.changes.get().filter(|_| self.changes.key().is_some_and(|new| Arc::ptr_eq(&new.0, rows)))
    }

    pub fn is_busy(&self) -> bool {
        self.account.is_pending() || self.changes.is_pending()
    }

    pub fn cancel(&mut self) -> bool {
        self.account.cancel() | self.changes.cancel()
    }
}
