//! The rows that one run's result has gained and lost since the last.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

use super::{Inquiry, inquiry::count_in};
use crate::{
    data::{Blank, Column, Dataset, Error, KeySpec, Kind, Matching, Projection, Result, Schema},
    engine::{Feed, Order},
    jobs::{CountChanges, Shaping, by_key},
};

/// New rows past this many are listed but not marked.
const MOST_MARKED: u64 = 20_000;

pub struct RowChanges {
    /// `change`, such as `+1` or `-2`, then the row.
    pub rows: Arc<Dataset>,
    pub added: u64,
    pub removed: u64,
    /// Set when rows were only appended.
    first_appended: Option<u64>,
    new_rows: HashSet<Vec<String>>,
}

impl RowChanges {
    /// Whether a row is new. `number` is its place in the result, if it is shown in that order.
    pub fn is_new(&self, number: Option<u64>, row: &[String]) -> bool {
        self.first_appended.zip(number).map_or_else(|| self.new_rows.contains(row), |(first, number)| number >= first)
    }
}

impl Inquiry {
    pub fn changes(&self, old: &Arc<Dataset>, new: &Arc<Dataset>) -> Result<RowChanges> {
        if !old.schema.names().eq(new.schema.names()) {
            return Err(Error::fault("the columns have changed, so the rows can't be compared"));
        }
        let (width, appended) = (new.schema.width(), new.after(old).map(Arc::new));
        let mut schema = Schema::new(vec![Column::new("change", Kind::Text)], true);
        schema.extend(new.schema.columns.iter().cloned(), "_2");
        let rows = self.table("changes", schema, |job, output| match &appended {
            Some(more) => job.map_each(&[Feed::new(more.clone(), 0)], |_, batch, turn, _| {
                output.write(turn, |out| {
                    let cells = Projection::new(batch, &new.schema.all(), out.dialect())?;
                    batch.rows().iter().try_for_each(|row| {
                        out.cell(b"+1");
                        out.copy(&cells, *row);
                        out.end()
                    })
                })
            }),
            None => {
                let whole_row = KeySpec::new(&new.schema, new.schema.all(), Matching::EXACT, Blank::AllParts);
                let keyed = by_key(job, vec![whole_row; 2], CountChanges, None);
                self.engine.scan(&[Feed::new(old.clone(), 0), Feed::new(new.clone(), 1)], &[&*keyed])?;
                let change_first =
                    Shaping { having: None, columns: Some([width].into_iter().chain(0..width).collect()) };
                keyed.reduce(Order::ByKey, &change_first.before(output.clone(), width + 1))
            }
        })?;
        let totals = Mutex::new([0, 0]);
        self.job("changes").map_each(&[Feed::new(rows.clone(), 0)], |_, batch, _, _| {
            let (changes, mut totals) = (batch.column(0)?, totals.lock());
            batch
                .rows()
                .iter()
                .map(|row| changes.cell(*row))
                .for_each(|change| totals[usize::from(change.starts_with(b"-"))] += count_in(change));
            Ok(())
        })?;
        let [added, removed] = totals.into_inner();
        let new_rows = rows
            .rows(0..MOST_MARKED)?
            .into_iter()
            .filter(|row| row[0].starts_with('+'))
            .map(|mut row| row.split_off(1))
            .collect();
        Ok(RowChanges { rows, added, removed, first_appended: appended.map(|_| old.row_count()), new_rows })
    }
}
