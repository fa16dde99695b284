//! A place in a list, and the part of the list that is on the screen.

use std::{cell::Cell, ops::Range};

use super::commands::Motion;

/// Only a view knows its height, so drawing is what moves the window.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub at: u64,
    top: Cell<u64>,
    height: Cell<u64>,
}

impl Cursor {
    pub fn index(&self) -> usize {
        self.at as usize
    }

    pub fn height(&self) -> u64 {
        self.height.get()
    }

    pub fn go_to(&mut self, at: u64, length: u64) {
        self.at = at.min(length.saturating_sub(1));
    }

    pub fn step(&mut self, motion: Motion, length: u64) {
        let rows = motion.rows(self.height.get());
        self.go_to(self.at.min(length.saturating_sub(1)).saturating_add_signed(rows), length);
        if rows.unsigned_abs() > 1 {
            self.top.update(|top| top.saturating_add_signed(rows));
        }
    }

    /// The rows to draw in this height. They hold the cursor.
    pub fn window(&self, length: u64, height: u16) -> Range<u64> {
        let (height, at) = (u64::from(height), self.at.min(length.saturating_sub(1)));
        let top = self.top.get().max((at + 1).saturating_sub(height)).min(at).min(length.saturating_sub(height));
        self.top.set(top);
        self.height.set(height);
        top..length.min(top + height)
    }
}
