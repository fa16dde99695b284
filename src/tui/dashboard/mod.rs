//! The dashboard: a run's jobs, counters and overlap, above one of its tables.

mod charts;
mod history;
mod insights;
mod navigation;
mod panels;
mod subject;
mod view;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

pub use self::navigation::Opening;
use self::{
    history::History,
    insights::Insights,
    subject::{Item, Part, Place, Subject},
};
use super::{
    canvas::Pane,
    commands::Tab,
    cursor::Cursor,
    grid::Grid,
    query::{Workers, discard},
};
use crate::{
    data::{Counter, Dataset, Error, ErrorKind},
    insight::{Account, NearMiss},
    pipeline::{Pipeline, Step},
    plan::{Run, StepRun, Table},
    runner::Event,
};

/// A table, as a new step's input.
pub enum Feeding {
    Named(String),
    /// This step gives it.
    Derived(Box<Step>),
}

pub struct Dashboard {
    /// The run that started last, and the last one that succeeded.
    latest: Option<Arc<Run>>,
    good: Option<Arc<Run>>,
    /// The result before the last good one.
    earlier_result: Option<Arc<Dataset>>,
    /// The file that changed last, and when. It is `is_stale` until a run that began after that has ended.
    change: Option<(PathBuf, String)>,
    is_stale: bool,
    pub is_paused: bool,
    /// Whether the jobs run on Spark. Only their outputs can then be looked at.
    pub is_remote: bool,
    history: History,
    insights: Insights,

    focus: Pane,
    tab: Tab,
    is_zoomed: bool,
    /// None follows the last job.
    selected: Option<Item>,
    /// None shows the first unmatched rows that there are.
    part: Option<Part>,
    /// Tables opened over the tab's own.
    opened: Vec<Subject>,
    grids: HashMap<Subject, Grid>,
    jobs: Cursor,
    counters: Cursor,
    overlap: Cursor,
    runs: Cursor,
    /// The number of the run that others are compared with.
    baseline: Option<u64>,
}

impl Dashboard {
    pub fn new(is_remote: bool) -> Self {
        Self {
            is_remote,
            latest: None,
            good: None,
            earlier_result: None,
            change: None,
            is_stale: false,
            is_paused: false,
            history: History::default(),
            insights: Insights::default(),
            focus: Pane::Table,
            tab: Tab::Rows,
            is_zoomed: false,
            selected: None,
            part: None,
            opened: Vec::new(),
            grids: HashMap::new(),
            jobs: Cursor::default(),
            counters: Cursor::default(),
            overlap: Cursor::default(),
            runs: Cursor::default(),
            baseline: None,
        }
    }

    /// `clock` is the time of day at which it happened.
    pub fn hear(&mut self, event: Event, clock: String) {
        match event {
            Event::Changed(file) => (self.change, self.is_stale) = (Some((file, clock)), true),
            Event::Started(run) => {
                if self.latest.as_ref().is_some_and(|old| old.pipeline != run.pipeline) {
                    self.forget_places(&run.pipeline);
                }
                self.is_stale = false;
                // Three large results at once would be a waste.
                discard((self.latest.replace(run), self.earlier_result.take()));
            }
            Event::Progressed => {}
            Event::Finished(run, _) => {
                self.history.add(&run, clock);
                if run.outcome() == Some(Ok(())) {
                    let old = self.good.replace(run);
                    discard((
                        std::mem::replace(&mut self.earlier_result, old.as_ref().and_then(|old| old.result())),
                        old,
                    ));
                    let shown = self.subjects();
                    self.grids
                        .iter_mut()
                        .filter(|(subject, _)| !shown.contains(subject))
                        .for_each(|(_, grid)| grid.release());
                }
            }
        }
    }

    /// After an edit, a cursor or a filter may be for columns that are gone.
    fn forget_places(&mut self, new: &Pipeline) {
        let shape = |pipeline: &Pipeline| {
            pipeline.steps.iter().map(|step| (step.op, step.from.len(), step.how)).collect::<Vec<_>>()
        };
        if self.latest.as_ref().is_some_and(|old| shape(&old.pipeline) != shape(new)) {
            (self.selected, self.tab, self.focus) = (None, Tab::Rows, Pane::Table);
        }
        (self.part, self.change, self.insights) = (None, None, Insights::default());
        self.opened.clear();
        self.grids.drain().for_each(|(_, mut grid)| grid.release());
    }

    fn running(&self) -> Option<&Arc<Run>> {
        self.latest.as_ref().filter(|run| self.history.0.front().is_none_or(|last| last.number != run.number))
    }

    /// The run whose tables are on show. The last good one stays while its pipeline runs again, and after an error.
    fn shown(&self) -> Option<&Arc<Run>> {
        let is_new = |run: &&Arc<Run>| self.good.as_ref().is_none_or(|good| good.pipeline != run.pipeline);
        self.running().filter(is_new).or(self.good.as_ref()).or(self.latest.as_ref())
    }

    fn failure(&self) -> Option<Error> {
        self.latest.as_ref().filter(|_| self.running().is_none())?.outcome()?.err()
    }

    fn item(&self) -> Option<Item> {
        let items = Item::all(self.shown()?);
        let last_job = || items.last().filter(|item| matches!(item, Item::Job(_)) || self.failure().is_some()).cloned();
        self.selected.clone().filter(|item| items.contains(item)).or_else(last_job)
    }

    fn place(&self) -> Option<Place> {
        self.item()?.place(self.shown()?)
    }

    /// The step of the selected job or input.
    pub fn step(&self) -> Option<StepRun> {
        self.place().map(|place| place.step)
    }

    /// The place in `pipeline` of the step to edit: the one that failed, or else the selected one.
    pub fn step_index(&self, pipeline: &Pipeline) -> Option<usize> {
        let failure = self.failure().filter(|error| error.kind() != ErrorKind::Cancelled);
        let is_named = |step: &Step| {
            failure.as_ref().is_some_and(|error| error.message().starts_with(&format!("step \"{}\"", step.name)))
        };
        let selected = self.step().filter(|_| self.selected.is_some());
        let is_selected = |step: &Step| selected.as_ref().is_some_and(|own| own.bound.step.name == step.name);
        let steps = || pipeline.steps.iter();
        steps().position(is_named).or_else(|| steps().position(is_selected)).or(pipeline.steps.len().checked_sub(1))
    }

    /// An input, or the rows of a step that has ended.
    pub fn table(&self, name: &str) -> Option<Table> {
        let run = self.shown().filter(|run| run.outcome().is_some())?;
        let step = run.steps().into_iter().find(|step| step.bound.step.name == name);
        step.and_then(|step| step.output())
            .map(Table::Rows)
            .or_else(|| run.state().inputs.get(name).cloned().map(Table::Input))
    }

    fn account(&self) -> Option<&Account> {
        self.insights.account.get().map(|found| &*found.account)
    }

    /// The near miss that `m` takes in: the one under the cursor, or else the commonest.
    pub fn near_miss(&self) -> Option<&NearMiss> {
        let account = self.account()?;
        let pointed = self.overlap.index().checked_sub(self.shares().len()).filter(|_| self.focus == Pane::Overlap);
        account.near_misses.get(pointed.unwrap_or(0))
    }

    /// The rows of the overlap pane, before the near misses.
    fn shares(&self) -> Vec<u64> {
        let all = |account: &Account| {
            account.combinations().into_iter().chain(account.shares.contains_key(&0).then_some(0)).collect()
        };
        self.account().map_or_else(Vec::new, all)
    }

    /// The selected job's counters that have counted anything.
    fn counted(&self) -> Vec<(Counter, u64)> {
        let Some((_, job)) = self.place().and_then(|place| place.job) else { return Vec::new() };
        let is_always_shown = |counter| matches!(counter, Counter::MapInputRecords | Counter::MapOutputRecords);
        job.counters().iter().filter(|(counter, count)| *count > 0 || is_always_shown(*counter)).collect()
    }

    /// The parts of the overlap that `o` goes through.
    fn parts(&self) -> Vec<Part> {
        let Some(account) = self.account() else { return Vec::new() };
        let inputs = account.names.len();
        let of_share = |tags: u64| {
            let has_rows = move |side: &usize| (inputs == 2 || tags == 0) && account.share(tags).rows[*side] > 0;
            let sides = (0..inputs).filter(has_rows).map(Some).chain((tags != 0).then_some(None));
            sides.map(move |side| Part { tags, side })
        };
        let mut shares = self.shares();
        // What did not match comes first, and of that whatever there is.
        shares.sort_by_key(|tags| (tags.count_ones() as usize == inputs, account.share(*tags).keys == 0));
        shares.into_iter().flat_map(of_share).collect()
    }

    /// The tab's table and those opened over it.
    fn subjects(&self) -> Vec<Subject> {
        let own = match self.tab {
            Tab::Rows => self.item().map(Subject::Rows),
            Tab::Keys => self.item().map(Subject::Keys),
            Tab::Unmatched => {
                let parts = self.parts();
                let part = self.part.filter(|part| parts.contains(part)).or(parts.first().copied());
                self.step().zip(part).map(|(step, part)| Subject::Share(step.bound.step.name.clone(), part))
            }
            Tab::Changes => Some(Subject::Changes),
            Tab::Tasks | Tab::Runs => None,
        };
        own.into_iter().chain(self.opened.iter().cloned()).collect()
    }

    fn subject(&self) -> Option<Subject> {
        self.subjects().pop()
    }

    pub fn grid(&self) -> Option<&Grid> {
        self.grids.get(&self.subject()?)
    }

    pub fn grid_mut(&mut self) -> Option<&mut Grid> {
        let subject = self.subject()?;
        self.grids.get_mut(&subject)
    }

    pub fn table_title(&self) -> String {
        self.subject().map_or_else(String::new, |subject| self.title(&subject))
    }

    /// The key of the row under the cursor.
    pub fn current_key(&self) -> Option<Vec<String>> {
        let (subject, grid) =
            (self.subject().filter(|subject| !matches!(subject, Subject::Frequencies(..)))?, self.grid()?);
        let (row, columns) = (grid.current_row()?, self.key_columns(&subject, grid.names()));
        columns.iter().map(|column| row.get(*column).cloned()).collect::<Option<_>>().filter(|_| !columns.is_empty())
    }

    pub fn feeding(&self) -> Option<Feeding> {
        let subject = self.subject().or_else(|| self.item().map(Subject::Rows))?;
        let derived = || self.step_that_gives(&subject).map(|step| Feeding::Derived(Box::new(step)));
        self.name_in_pipeline(&subject).map(Feeding::Named).or_else(derived)
    }

    /// Starts whatever the screen needs. Returns anything that the user should hear of.
    pub fn settle(&mut self, workers: &Workers) -> Option<Error> {
        if let Some(run) = self
            .good
            .clone()
            .filter(|good| !self.is_remote && self.shown().is_some_and(|shown| Arc::ptr_eq(shown, good)))
        {
            self.insights.settle(&run, self.step(), workers);
            if !self.is_running() {
                self.insights.compare(self.earlier_result.clone().zip(run.result()), self.tab == Tab::Changes, workers);
            }
        }
        let at = self
            .shown()
            .zip(self.item())
            .and_then(|(run, item)| Item::all(run).iter().position(|other| *other == item));
        self.jobs.at = at.unwrap_or(0) as u64;
        let subject = self.subject();
        self.grids.iter_mut().filter(|(other, _)| subject.as_ref() != Some(other)).for_each(|(_, grid)| grid.hide());
        let subject = subject?;
        let (origin, sort) = (self.origin(&subject), self.first_sort(&subject));
        self.grids.entry(subject).or_insert_with(|| Grid::sorted(sort)).settle(origin, workers)
    }

    pub fn is_running(&self) -> bool {
        self.running().is_some()
    }

    /// Whether there is progress to draw.
    pub fn is_busy(&self) -> bool {
        self.is_running() || self.insights.is_busy() || self.grid().is_some_and(|grid| grid.activity().is_some())
    }

    /// Stops the work that the table is waiting for or, if no run is going on either, the rest.
    pub fn cancel(&mut self) -> bool {
        self.grid_mut().is_some_and(Grid::cancel) || (!self.is_running() && self.insights.cancel())
    }
}
