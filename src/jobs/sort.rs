//! Sorts rows. Those with equal keys stay in their order.

use crate::{
    data::{Batch, KeySpec, Projection, Result},
    engine::{Feed, Job, Output, Sorter},
};

/// Takes a row's sort key, and the row.
pub type Push<'a> = dyn FnMut(&[u8], u32) -> Result<()> + 'a;

/// Writes these columns of the feed's rows, in the byte order of the keys that `keys` pushes.
pub fn sort_by(
    job: &Job,
    feed: &Feed,
    columns: &[usize],
    output: &Output,
    keys: impl Fn(&Batch<'_>, &mut Push<'_>) -> Result<()> + Sync,
) -> Result<()> {
    let sorter = Sorter::new(&job.engine);
    job.map_with(
        std::slice::from_ref(feed),
        || sorter.buffer(),
        |buffer, _, batch, _, tally| {
            let cells = Projection::new(batch, columns, job.engine.dialect)?;
            keys(batch, &mut |key, row| {
                buffer.push(key.into(), tally, |out| {
                    out.extend_from_slice(&batch.position(row).to_be_bytes());
                    cells.write(row, out);
                })
            })
        },
        |mut buffer, tally| buffer.flush(tally),
    )?;
    sorter.finish(job, output, |value, out| {
        out.splice(&value[8..]);
        out.end()
    })
}

pub fn sort_by_key(job: &Job, feed: &Feed, key: &KeySpec, columns: &[usize], output: &Output) -> Result<()> {
    sort_by(job, feed, columns, output, |batch, push| {
        key.keys(batch)?.iter().zip(batch.rows()).try_for_each(|(key, row)| push(key, *row))
    })
}
