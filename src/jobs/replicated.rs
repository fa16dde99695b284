//! The map-only jobs: one input streams past keys or rows that are held in memory.

use super::{Held, Join, LEFT, RIGHT, held::Marked};
use crate::{
    data::{Batch, Counter, Entry, Projection, Result, Tally},
    engine::{Job, Output, RowMapper, RowWriter},
};

/// Looks up a batch of one side, and counts and notes what it finds. With `marked`, only marked keys count.
fn look_up(
    join: &Join,
    side: usize,
    held: &Held,
    marked: Option<&Marked>,
    batch: &Batch<'_>,
    tally: &mut Tally,
) -> Result<Vec<Option<Entry>>> {
    let keys = join.keys[side].keys(batch)?;
    let mut found = held.find(&keys);
    if let Some(marked) = marked {
        found.iter_mut().for_each(|entry| *entry = entry.filter(|entry| marked.has(*entry)));
    }
    Join::count(side, tally, keys.len(), found.iter().filter(|entry| entry.is_some()).count(), keys.count_empty());
    if side == LEFT {
        join.misses.note(keys.iter().zip(&found).filter(|(_, entry)| entry.is_none()).map(|(key, _)| key));
    }
    Ok(found)
}

/// The rows that found a partner, or those that did not.
fn rows_where(matched: bool, rows: &[u32], found: &[Option<Entry>]) -> Vec<u32> {
    let (mut chosen, mut count) = (vec![0; rows.len()], 0);
    for (row, entry) in rows.iter().zip(found) {
        chosen[count] = *row;
        count += usize::from(entry.is_some() == matched);
    }
    chosen.truncate(count);
    chosen
}

/// Which rows a [`KeyFilter`] writes.
pub enum Wanted<'a> {
    Matched,
    Unmatched,
    /// The matched rows, and the others to this second output.
    SetAside(&'a Output),
}

/// Keeps the rows of one side by whether their key is in a set.
pub struct KeyFilter<'a> {
    pub join: &'a Join,
    pub keys: &'a Held,
    pub columns: &'a [usize],
    pub wanted: Wanted<'a>,
}

impl RowMapper for KeyFilter<'_> {
    fn map<'a>(
        &'a self,
        side: usize,
        batch: &mut Batch<'_>,
        out: &mut RowWriter<'_, '_, 'a>,
        tally: &mut Tally,
    ) -> Result<()> {
        let found = look_up(self.join, side, self.keys, None, batch, tally)?;
        let chosen = rows_where(!matches!(self.wanted, Wanted::Unmatched), batch.rows(), &found);
        if let Wanted::SetAside(aside) = self.wanted {
            let cells = Projection::new(batch, self.columns, out.dialect())?;
            aside.write(out.turn, |aside| aside.copy_all(&cells, &rows_where(false, batch.rows(), &found)))?;
        }
        batch.narrow(chosen);
        out.copy_batch(batch, self.columns)
    }
}

/// Joins the side that streams to the side that is held.
///
/// The held side's own rows may follow as a second input, to give those that have no partner or,
/// for a semi-join, those that have.
pub struct ReplicatedJoin<'a> {
    join: &'a Join,
    held: &'a Held,
    held_side: usize,
    marked: Option<Marked>,
}

impl<'a> ReplicatedJoin<'a> {
    /// `marks` says whether to remember which held keys were met.
    pub fn new(join: &'a Join, held: &'a Held, held_side: usize, marks: bool) -> Self {
        Self { join, held, held_side, marked: marks.then(|| Marked::none(held)) }
    }

    /// Counts the left rows from the marks, when they are held and are not read again.
    pub fn count_held_left(&self, job: &Job, left_rows: u64) {
        let Some(marked) = &self.marked else { return };
        job.count(Counter::LeftRecords, left_rows as usize);
        job.count(Counter::LeftMatchedRecords, marked.iter().map(|first| self.held.entries(first).count()).sum());
        let table = self.held.table();
        let unmatched = table.entries().filter(|entry| !marked.has(*entry)).map(|entry| table.key(entry).bytes());
        self.join.misses.note(unmatched);
    }

    /// Writes rows that have no partner, with blanks for the other side.
    fn alone<'b>(
        &self,
        side: usize,
        batch: &'b Batch<'_>,
        out: &RowWriter<'_, '_, '_>,
    ) -> Result<impl Fn(u32, &mut RowWriter<'_, '_, '_>) -> Result<()> + use<'b>> {
        let cells = Projection::new(batch, &self.join.columns[side], out.dialect())?;
        let stand_in = (side == RIGHT).then(|| self.join.stand_in(batch, out)).transpose()?;
        let blanks = if side == LEFT { self.join.columns[RIGHT].len() } else { 0 };
        Ok(move |row, out: &mut RowWriter<'_, '_, '_>| {
            stand_in.iter().for_each(|stand_in| stand_in(row, out));
            out.copy(&cells, row);
            out.blanks(blanks);
            out.end()
        })
    }
}

impl RowMapper for ReplicatedJoin<'_> {
    fn map(
        &self,
        side: usize,
        batch: &mut Batch<'_>,
        out: &mut RowWriter<'_, '_, '_>,
        tally: &mut Tally,
    ) -> Result<()> {
        let Self { join, held, held_side, marked } = self;
        if side == *held_side {
            let found = look_up(join, side, held, marked.as_ref(), batch, tally)?;
            batch.narrow(rows_where(!join.how.keeps_unmatched(side), batch.rows(), &found));
            let alone = self.alone(side, batch, out)?;
            return batch.rows().iter().try_for_each(|row| alone(*row, out));
        }
        let mut found = look_up(join, side, held, None, batch, tally)?;
        if let Some(marked) = marked {
            found.iter().flatten().for_each(|entry| marked.mark(*entry));
        }
        if join.how.only_filters() {
            return Ok(());
        } else if !join.how.keeps_unmatched(side) {
            batch.narrow(rows_where(true, batch.rows(), &found));
            found.retain(Option::is_some);
        }
        let (cells, alone) =
            (Projection::new(batch, &join.columns[side], out.dialect())?, self.alone(side, batch, out)?);
        for (index, (&row, first)) in batch.rows().iter().zip(&found).enumerate() {
            // A large table's entries have left the cache again since the whole batch was looked up.
            found.get(index + 8).copied().flatten().inspect(|later| held.table().fetch(*later));
            let Some(first) = first else {
                alone(row, out)?;
                continue;
            };
            for partner in held.values(*first) {
                if side == LEFT {
                    out.copy(&cells, row);
                    out.splice(partner);
                } else {
                    out.splice(partner);
                    out.copy(&cells, row);
                }
                out.end()?;
            }
        }
        Ok(())
    }
}
