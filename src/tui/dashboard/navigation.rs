//! Moving about the dashboard.

use super::{Dashboard, Item, Part, Subject};
use crate::{
    insight::stands_for_rows,
    tui::{
        canvas::Pane,
        commands::{Motion, Tab},
        grid::Arrangement,
    },
};

const PANES: [Pane; 4] = [Pane::Table, Pane::Jobs, Pane::Counters, Pane::Overlap];

/// What Enter leaves for the application to do.
pub enum Opening {
    Nothing,
    Row,
    NearMiss,
}

impl Dashboard {
    fn length_of(&self, pane: Pane) -> u64 {
        (match pane {
            Pane::Jobs => self.shown().map_or(0, |run| Item::all(run).len()),
            Pane::Counters => self.counted().len(),
            Pane::Overlap => self.shares().len() + self.account().map_or(0, |account| account.near_misses.len()),
            _ => self.history.0.len(),
        }) as u64
    }

    pub fn focus_on(&mut self, pane: Pane) {
        (self.focus, self.is_zoomed) = (pane, self.is_zoomed && pane == Pane::Table);
    }

    pub fn next_pane(&mut self, forward: bool) {
        let at = PANES.iter().position(|pane| *pane == self.focus).unwrap_or(0);
        self.focus_on(PANES[(at + if forward { 1 } else { PANES.len() - 1 }) % PANES.len()]);
    }

    pub fn step_cursor(&mut self, motion: Motion) {
        let length = self.length_of(self.focus);
        match self.focus {
            Pane::Jobs => self.step_job(motion),
            Pane::Counters => self.counters.step(motion, length),
            Pane::Overlap => self.overlap.step(motion, length),
            _ if self.tab == Tab::Runs && self.opened.is_empty() => self.runs.step(motion, length),
            _ => self.grid_mut().into_iter().for_each(|grid| grid.step(motion)),
        }
    }

    pub fn step_job(&mut self, motion: Motion) {
        self.jobs.step(motion, self.length_of(Pane::Jobs));
        self.select(self.jobs.index());
    }

    fn select(&mut self, index: usize) {
        let items = self.shown().map_or_else(Vec::new, |run| Item::all(run));
        self.selected = items.get(index).filter(|_| index + 1 < items.len()).cloned();
        self.opened.clear();
    }

    /// Goes to a row, and says whether the cursor was there already.
    pub fn point_at(&mut self, pane: Pane, row: u64, column: Option<usize>) -> bool {
        let had_focus = std::mem::replace(&mut self.focus, pane) == pane;
        let cursor = match pane {
            Pane::Jobs => {
                self.select(row as usize);
                &mut self.jobs
            }
            Pane::Counters => &mut self.counters,
            Pane::Overlap => &mut self.overlap,
            _ if self.subject().is_none() => &mut self.runs,
            _ => {
                let Some(grid) = self.grid_mut() else { return false };
                let was_there = grid.place() == (row, column.unwrap_or(grid.place().1));
                (grid.cursor.at, grid.column) = (row, column.unwrap_or(grid.column));
                return was_there && had_focus;
            }
        };
        std::mem::replace(&mut cursor.at, row) == row && had_focus
    }

    pub fn show(&mut self, tab: Tab) {
        (self.tab, self.focus) = (tab, Pane::Table);
        self.opened.clear();
    }

    pub fn toggle_zoom(&mut self) {
        (self.is_zoomed, self.focus) = (!self.is_zoomed, Pane::Table);
    }

    /// Shows the next part of the overlap.
    pub fn next_part(&mut self) {
        let parts = self.parts();
        if let (Tab::Unmatched, Some(Subject::Share(_, shown))) = (self.tab, self.subjects().first()) {
            self.part = parts.iter().cycle().skip_while(|part| *part != shown).nth(1).copied();
        }
        self.show(Tab::Unmatched);
    }

    pub fn mark_run(&mut self) {
        let number =
            self.history.0.get(self.runs.index()).map(|record| record.number).filter(|_| self.tab == Tab::Runs);
        self.baseline = number.filter(|number| self.baseline != Some(*number));
    }

    /// Opens the frequencies of a column of the table on show.
    pub fn count_values(&mut self, column: String) {
        let subject = self.subject().map(|of| Subject::Frequencies(Box::new(of), column));
        subject.iter().for_each(|subject| _ = self.grids.remove(subject));
        self.opened.extend(subject);
    }

    pub fn open(&mut self) -> Opening {
        match self.focus {
            Pane::Jobs if self.subject().is_none() => self.show(Tab::Rows),
            Pane::Jobs => self.focus = Pane::Table,
            Pane::Counters => {
                let counted = self.counted();
                let counter = counted.get(self.counters.index()).or(counted.last()).map(|(counter, _)| *counter);
                if let Some((item, counter)) = self.item().zip(counter.filter(|counter| stands_for_rows(*counter))) {
                    (self.opened, self.focus) = (vec![Subject::Counted(item, counter)], Pane::Table);
                }
            }
            Pane::Overlap => {
                let Some(&tags) = self.shares().get(self.overlap.index()) else { return Opening::NearMiss };
                self.part = self.parts().into_iter().find(|part| part.tags == tags).or(Some(Part { tags, side: None }));
                self.show(Tab::Unmatched);
            }
            _ => return Opening::Row,
        }
        Opening::Nothing
    }

    /// Undoes the last thing that narrowed the view.
    pub fn back(&mut self) {
        if self.focus != Pane::Table {
            return self.focus = Pane::Table;
        }
        if let Some(grid) = self.grid_mut() {
            if grid.search.take().is_some() {
                return;
            } else if grid.arrangement().filter.is_some() {
                return grid.arrange(Arrangement { filter: None, ..grid.arrangement().clone() });
            }
        }
        if self.opened.pop().is_none() && !std::mem::take(&mut self.is_zoomed) {
            self.selected.take_if(|_| self.tab == Tab::Rows);
            self.tab = Tab::Rows;
        }
    }
}
