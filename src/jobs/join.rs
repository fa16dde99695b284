//! What every join strategy shares: the keys, the output's columns, and the counting of matches.

use std::sync::Arc;

use super::Misses;
use crate::{
    data::{Batch, Counter, KeySpec, Projection, Result, Rows, Tally},
    pipeline::How,
};

pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;

#[derive(Clone)]
pub struct Join {
    pub how: How,
    pub keys: [KeySpec; 2],
    /// The columns that each side gives the output: the left's, then the right's.
    pub columns: [Vec<usize>; 2],
    pub misses: Arc<Misses>,
}

impl Join {
    /// The same join, against a table that has only the `kept` columns of the right side.
    pub fn with_right_columns(&self, kept: &[usize]) -> Self {
        let mut join = self.clone();
        for column in join.keys[RIGHT].columns.iter_mut().chain(&mut join.columns[RIGHT]) {
            *column = kept.partition_point(|other| other < column);
        }
        join
    }

    /// Counts some rows of one side.
    pub fn count(side: usize, tally: &mut Tally, rows: usize, matched: usize, empty: usize) {
        tally.add(Counter::MatchedRecords, matched);
        tally.add(Counter::EmptyKeyRecords, empty);
        tally.add(Counter::UnmatchedRecords, rows - matched - empty);
        if side == LEFT {
            tally.add(Counter::LeftRecords, rows);
            tally.add(Counter::LeftMatchedRecords, matched);
        }
    }

    /// A writer of the left's cells for a right row that has no partner: its key, and blanks.
    pub fn stand_in<'b>(&self, right: &'b Batch<'_>, rows: &Rows) -> Result<impl Fn(u32, &mut Rows) + use<'b>> {
        let cell = |column: &usize| {
            let part = self.keys[LEFT].columns.iter().position(|key| key == column);
            part.map(|part| Projection::new(right, &self.keys[RIGHT].columns[part..=part], rows.dialect())).transpose()
        };
        let cells: Vec<_> = self.columns[LEFT].iter().map(cell).collect::<Result<_>>()?;
        Ok(move |row: u32, out: &mut Rows| {
            cells.iter().for_each(|cell| if let Some(cell) = cell { out.copy(cell, row) } else { out.blanks(1) })
        })
    }
}
