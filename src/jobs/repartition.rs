//! The repartition join: both sides are tagged, shuffled by key, and joined in the reducers.
//!
//! A reducer sorts its partition by key, with each key's right rows first and every side in its
//! input order. It keeps one key's right rows, on disk if need be, and streams the left rows past them.

use super::{Join, LEFT, RIGHT};
use crate::{
    data::{BLOCK, Batch, Blob, Counter, Projection, Result, Rows, Store, Tally, read_record, records, write_record},
    engine::{Engine, Feed, Job, Output, RowWriter, Scatter, Shuffle, Sorter},
    pipeline::How,
};

/// A value is its side, its position in 8 bytes, then a record of the left's cells and the right's.
const TAG_OF_SIDE: [u8; 2] = [1, 0];

pub fn repartition_join(job: &Job, join: &Join, feeds: &[Feed], output: &Output) -> Result<()> {
    let (shuffle, in_left_order) = (Shuffle::new(&job.engine), Sorter::new(&job.engine));
    job.map_with(
        feeds,
        || shuffle.scatter(),
        |scatter, side, batch, _, tally| tag(join, side, batch, scatter, output.rows()).map(|()| scatter.report(tally)),
        |mut scatter, tally| scatter.finish(tally),
    )?;
    shuffle.reduce(
        job,
        || in_left_order.buffer(),
        |reordered, partition, turn, tally| {
            let by_key = Sorter::new(&job.engine);
            let mut sorted = by_key.buffer();
            partition.each_page(tally, |page, tally| {
                page.iter()
                    .try_for_each(|(key, value)| sorted.push(*key, tally, |out| value.append_to::<{ 3 * BLOCK }>(out)))
            })?;
            output.write(turn, |out| {
                let mut group = Group::new(join, &job.engine);
                sorted.drain(tally, |key, value, tally| {
                    if group.key.as_deref() != Some(key) {
                        group.start(Some(key), out, tally)?;
                    }
                    let (position, cells) = value[1..].split_at(8);
                    if value[0] == TAG_OF_SIDE[RIGHT] {
                        return group.add_right(cells, tally);
                    }
                    group.left_rows += 1;
                    let (left, _) = read_record(&mut { cells });
                    match join.how {
                        How::Semi | How::Anti if group.is_matched() != (join.how == How::Semi) => Ok(()),
                        How::Semi | How::Anti => {
                            reordered.push(position.into(), tally, |out| out.extend_from_slice(left))
                        }
                        _ => group.join_left(left, out),
                    }
                })?;
                group.start(None, out, tally)
            })
        },
        |mut reordered, tally| reordered.flush(tally),
    )?;
    if !join.how.only_filters() {
        return Ok(());
    }
    in_left_order.finish(job, output, |cells, out| {
        out.splice(cells);
        out.end()
    })
}

fn tag(join: &Join, side: usize, batch: &Batch<'_>, scatter: &mut Scatter<'_>, mut left: Rows) -> Result<()> {
    let (keys, cells) = (join.keys[side].keys(batch)?, Projection::new(batch, &join.columns[side], left.dialect())?);
    let stand_in =
        (side == RIGHT && join.how.keeps_unmatched(RIGHT)).then(|| join.stand_in(batch, &left)).transpose()?;
    for (key, &row) in keys.pieces().zip(batch.rows()) {
        left.clear();
        match &stand_in {
            _ if side == LEFT => left.copy(&cells, row),
            Some(stand_in) => stand_in(row, &mut left),
            None => {}
        }
        scatter.push(key, |out| {
            out.push(TAG_OF_SIDE[side]);
            out.extend_from_slice(&batch.position(row).to_be_bytes());
            write_record(out, left.bytes(), |out| {
                if side == RIGHT {
                    cells.write(row, out);
                }
            });
        })?;
    }
    Ok(())
}

/// The key that a reducer is at, and its right rows.
struct Group<'a> {
    join: &'a Join,
    key: Option<Vec<u8>>,
    left_rows: usize,
    right_rows: usize,
    /// The latest right rows. Earlier ones are in `stored`.
    page: Vec<u8>,
    page_bytes: usize,
    stored: Vec<Blob>,
    store: Store,
    buffer: Vec<u8>,
}

impl<'a> Group<'a> {
    fn new(join: &'a Join, engine: &Engine) -> Self {
        let (page_bytes, store) = (engine.allowance(8).min(4 << 20), Store::new(&engine.budget));
        Self {
            join,
            key: None,
            left_rows: 0,
            right_rows: 0,
            page: Vec::new(),
            page_bytes,
            stored: Vec::new(),
            store,
            buffer: Vec::new(),
        }
    }

    fn has_empty_key(&self) -> bool {
        self.key.as_ref().is_none_or(Vec::is_empty)
    }

    fn is_matched(&self) -> bool {
        self.left_rows > 0 && self.right_rows > 0 && !self.has_empty_key()
    }

    fn add_right(&mut self, cells: &[u8], tally: &mut Tally) -> Result<()> {
        self.right_rows += 1;
        if self.join.how.only_filters() {
            return Ok(());
        }
        self.page.extend_from_slice(cells);
        if self.page.len() > self.page_bytes {
            let blob = self.store.put(&self.page)?;
            tally.add(Counter::SpilledRecords, if blob.is_spilled() { records(&self.page).count() } else { 0 });
            self.stored.push(blob);
            self.page.clear();
        }
        Ok(())
    }

    /// Writes every right row after `left` or, with none, after its own stand-in for a left row.
    #[inline]
    fn write_rights(&mut self, left: Option<&[u8]>, out: &mut RowWriter<'_, '_, '_>) -> Result<()> {
        let mut write = |page: &[u8]| {
            records(page).try_for_each(|(stand_in, right)| {
                out.splice(left.map_or(stand_in, Into::into));
                out.splice(right);
                out.end()
            })
        };
        for blob in &self.stored {
            write(blob.read(&mut self.buffer)?)?;
        }
        write(&self.page)
    }

    #[inline]
    fn join_left(&mut self, left: &[u8], out: &mut RowWriter<'_, '_, '_>) -> Result<()> {
        if self.is_matched() {
            return self.write_rights(Some(left), out);
        } else if !self.join.how.keeps_unmatched(LEFT) {
            return Ok(());
        }
        out.splice(left);
        out.blanks(self.join.columns[RIGHT].len());
        out.end()
    }

    /// Ends the current key, and starts the next if there is one.
    fn start(&mut self, next: Option<&[u8]>, out: &mut RowWriter<'_, '_, '_>, tally: &mut Tally) -> Result<()> {
        let (is_matched, is_empty) = (self.is_matched(), self.has_empty_key());
        if !is_matched && self.join.how.keeps_unmatched(RIGHT) {
            self.write_rights(None, out)?;
        }
        if !is_matched && self.left_rows > 0 {
            self.join.misses.note(self.key.as_deref());
        }
        for (side, rows) in [(LEFT, self.left_rows), (RIGHT, self.right_rows)] {
            Join::count(side, tally, rows, rows * usize::from(is_matched), rows * usize::from(is_empty));
        }
        (self.left_rows, self.right_rows) = (0, 0);
        self.page.clear();
        self.stored.clear();
        if let Some(next) = next {
            tally.add(Counter::ReduceInputGroups, 1);
            next.clone_into(self.key.get_or_insert_default());
        }
        Ok(())
    }
}
