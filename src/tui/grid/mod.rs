//! A table of any size on the screen. Its cursor, sort and filter outlive the rows that they are for.

mod page;
mod view;

use std::{cell::Cell, sync::Arc};

pub use page::Page;
pub use view::{Dressing, draw_plain};

use super::{
    commands::Motion,
    cursor::Cursor,
    query::{Lane, Latest, Query, Same, Workers},
};
use crate::{
    data::{Dataset, Error, Result},
    insight::{Direction, Inquiry, RowSort, Search},
    pipeline::Expression,
};

pub type Make = Box<dyn FnOnce(&Inquiry) -> Result<Arc<Dataset>> + Send>;

/// Where a grid's rows come from.
pub enum Origin {
    /// They are still being written.
    Growing(Arc<Dataset>),
    Ready(Arc<Dataset>),
    /// A job makes them, anew for each run.
    Made {
        run: u64,
        make: Make,
    },
    Missing(Error),
    NotYet,
}

#[derive(Clone, Default, PartialEq)]
pub struct Arrangement {
    pub filter: Option<Expression>,
    pub sort: Option<RowSort>,
}

#[derive(Default)]
pub struct Grid {
    pub cursor: Cursor,
    pub column: usize,
    first_column: Cell<usize>,
    wide_columns: Vec<usize>,
    arrangement: Arrangement,
    pub search: Option<Search>,
    /// The rows before they are arranged, and whether they are all there.
    base: Option<(Arc<Dataset>, bool)>,
    fault: Option<Error>,
    made: Latest<u64, Arc<Dataset>>,
    arranged: Latest<(Same<Dataset>, Arrangement), Arc<Dataset>>,
    page: Latest<(Same<Dataset>, u64, u64), Page>,
    finding: Option<Query<Option<(u64, usize)>>>,
}

impl Grid {
    pub fn sorted(sort: Option<RowSort>) -> Self {
        Self { arrangement: Arrangement { filter: None, sort }, ..Self::default() }
    }

    /// Brings the grid up to date with its origin. Returns anything that the user should hear of.
    pub fn settle(&mut self, origin: Origin, workers: &Workers) -> Option<Error> {
        self.made.poll();
        self.page.poll();
        self.take_base(origin, workers);
        let mut fault = None;
        if self.arranged.poll() && self.arranged.error().is_some() {
            fault = self.arranged.error().cloned();
            self.arrange(Arrangement::default());
        }
        if let Some((base, true)) = self.base.as_ref().filter(|_| self.is_arranged()) {
            self.arranged.follow((Same(base.clone()), self.arrangement.clone()), |(rows, how)| {
                let (rows, how) = (rows.0.clone(), how.clone());
                workers.ask(Lane::Asked, move |inquiry| inquiry.arrange(&rows, how.filter.as_ref(), how.sort.as_ref()))
            });
        }
        if let Some(found) = self.finding.as_mut().and_then(Query::take) {
            self.finding = None;
            match found {
                Ok(Some(place)) => (self.cursor.at, self.column) = place,
                Ok(None) => fault = Some(Error::usage("no cell has that text")),
                Err(error) => fault = Some(error),
            }
        }
        self.load_page(workers);
        fault
    }

    fn take_base(&mut self, origin: Origin, workers: &Workers) {
        self.fault = None;
        let base = match origin {
            Origin::Growing(rows) => Some((rows, false)),
            Origin::Ready(rows) => Some((rows, true)),
            Origin::Made { run, make } => {
                self.made.follow(run, |_| workers.ask(Lane::Asked, make));
                self.fault = self.made.error().cloned();
                let so_far = || Some((self.made.pending()?.job()?.output()?, false));
                self.made.get().map(|rows| (rows.clone(), true)).or_else(so_far)
            }
            Origin::Missing(error) => {
                self.fault = Some(error);
                None
            }
            Origin::NotYet => None,
        };
        let old = std::mem::replace(&mut self.base, base);
        old.filter(|(rows, _)| Arc::strong_count(rows) == 1).into_iter().for_each(super::query::discard);
    }

    /// Keeps a few screens of rows around the cursor.
    fn load_page(&mut self, workers: &Workers) {
        let Some(rows) = self.rows() else { return self.page = Latest::default() };
        let (length, screen) = (rows.row_count(), self.cursor.height().max(50));
        let around = |screens: u64| {
            let at = self.cursor.at.min(length.saturating_sub(1));
            at.saturating_sub(screens * screen)..length.min(at + screens * screen + 1)
        };
        let is_same = self.page.key().is_some_and(|(loaded, ..)| Arc::ptr_eq(&loaded.0, &rows));
        let covers = |page: &Page| page.range().start <= around(1).start && around(1).end <= page.range().end;
        if !is_same || !self.page.get().is_some_and(covers) {
            let range = around(2);
            self.page.follow((Same(rows.clone()), range.start, range.end), |_| {
                workers.ask(Lane::Quick, move |_| Ok(Page::new(&rows.schema, range.start, rows.rows(range)?)))
            });
        }
    }

    /// The rows on show. While they are being arranged anew, those are the last ones.
    pub fn rows(&self) -> Option<Arc<Dataset>> {
        let base = self.base.as_ref().map(|(rows, _)| rows)?;
        Some(self.arranged.get().filter(|_| self.is_arranged()).unwrap_or(base).clone())
    }

    /// The rows, once they are all there and as the user has arranged them.
    pub fn finished_rows(&self) -> Result<Arc<Dataset>> {
        let is_finished = matches!(self.base, Some((_, true))) && !self.arranged.is_pending();
        let unfinished = || Error::usage("this table is not complete").remedy("try again when it is");
        self.rows().filter(|_| is_finished).ok_or_else(unfinished)
    }

    pub fn row_count(&self) -> u64 {
        self.rows().map_or(0, |rows| rows.row_count())
    }

    pub fn names(&self) -> &[String] {
        self.page.get().map_or(&[], |page| &page.names)
    }

    /// The cursor's row and column. They stay put when the table shrinks, in case it grows again.
    pub fn place(&self) -> (u64, usize) {
        (self.cursor.at.min(self.row_count().saturating_sub(1)), self.column.min(self.names().len().saturating_sub(1)))
    }

    pub fn current_row(&self) -> Option<&[String]> {
        self.page.get()?.row(self.place().0)
    }

    pub fn current_name(&self) -> Option<&String> {
        self.names().get(self.place().1)
    }

    pub fn step(&mut self, motion: Motion) {
        match motion {
            Motion::Left => self.column = self.place().1.saturating_sub(1),
            Motion::Right => self.column = self.place().1 + 1,
            _ => self.cursor.step(motion, self.row_count()),
        }
    }

    pub fn arrangement(&self) -> &Arrangement {
        &self.arrangement
    }

    fn is_arranged(&self) -> bool {
        self.arrangement != Arrangement::default()
    }

    pub fn arrange(&mut self, arrangement: Arrangement) {
        (self.arrangement, self.cursor.at, self.finding) = (arrangement, 0, None);
        if self.is_arranged() { self.arranged.pause() } else { self.arranged = Latest::default() }
    }

    /// Sorts by the cursor's column: up, then down, then not at all.
    pub fn cycle_sort(&mut self) {
        let Some(column) = self.current_name().cloned() else { return };
        let sort = match self.arrangement.sort.as_ref().filter(|sort| sort.column == column) {
            None => Some(RowSort { column, is_descending: false }),
            Some(sort) => (!sort.is_descending).then_some(RowSort { column, is_descending: true }),
        };
        self.arrange(Arrangement { sort, ..self.arrangement.clone() });
    }

    pub fn toggle_width(&mut self) {
        let column = self.place().1;
        if self.wide_columns.extract_if(.., |wide| *wide == column).count() == 0 {
            self.wide_columns.push(column);
        }
    }

    pub fn find(&mut self, direction: Direction, workers: &Workers) {
        let from = self.place().0;
        self.finding = self.rows().zip(self.search.clone()).map(|(rows, search)| {
            workers.ask(Lane::Asked, move |inquiry| inquiry.find(&rows, &search, from, direction))
        });
    }

    /// Stops whatever the grid is waiting for, and says whether there was anything.
    pub fn cancel(&mut self) -> bool {
        if self.arranged.is_pending() {
            let shown = self.arranged.key().map(|(_, shown)| shown.clone());
            self.arrange(shown.filter(|shown| *shown != self.arrangement).unwrap_or_default());
            return true;
        }
        self.finding.take().is_some() || self.made.cancel()
    }

    /// Stops work on a grid that is no longer on the screen.
    pub fn hide(&mut self) {
        if self.made.error().is_some() {
            self.made = Latest::default();
        }
        self.made.pause();
        self.arranged.pause();
        self.finding = None;
    }

    /// Lets go of the rows, and keeps the place.
    pub fn release(&mut self) {
        super::query::discard(self.base.take());
        (self.made, self.arranged, self.page) = Default::default();
    }

    /// What it is busy with, and how far that is.
    pub fn activity(&self) -> Option<String> {
        let verb = if self.arrangement.sort.is_some() { "sorting" } else { "filtering" };
        let finding = self.finding.as_ref().map(|query| ("finding", query.progress()));
        let making = || self.made.pending().map(|query| ("reading", query.progress()));
        let arranging = || self.arranged.pending().map(|query| (verb, query.progress()));
        finding.or_else(making).or_else(arranging).map(|(verb, progress)| format!("{verb}{progress}"))
    }

    /// Whether the cursor's row is about to be there.
    pub fn is_loading(&self) -> bool {
        self.page.is_pending()
    }
}
