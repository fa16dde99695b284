//! What jobs read from and write to.

use std::{ops::ControlFlow, sync::Arc};

use super::{Batch, Cells, Counter, Result, Rows, Schema, Tally};

/// Rows that can be read in parallel, any number of times: an input, or an earlier job's output.
pub trait Source: Send + Sync {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Its columns.
    fn schema(&self) -> &Schema;

    #[doc(hidden)]
    fn size(&self) -> Size;

    /// One pass, as splits of about `bytes` each. A split may wait for the one before it,
    /// so each must be run or dropped promptly.
    #[doc(hidden)]
    fn splits(&self, bytes: usize) -> Splits<'_>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// The bytes that a pass reads, as far as is known.
    pub stored: u64,
    /// About how large the rows are as text. A pipe that has not ended can't say.
    pub as_text: Option<u64>,
    /// The number of rows, in formats that record it.
    pub rows: Option<u64>,
}

pub type Splits<'a> = Box<dyn Iterator<Item = Result<Split<'a>>> + Send + 'a>;

/// Reads one split, using the worker's buffers, and visits its batches in order.
pub type Split<'a> = Box<dyn FnOnce(&mut Cells, &mut Tally, &mut Visit<'_>) -> Result<()> + Send + 'a>;

pub type Visit<'a> = dyn FnMut(&mut Batch<'_>, &mut Tally) -> Result<()> + 'a;

/// Visits batches in order, on this thread, until `visit` has seen enough. It is told how many bytes were read.
pub fn scan<T>(
    source: &dyn Source,
    mut visit: impl FnMut(&mut Batch<'_>, u64) -> Result<ControlFlow<T>>,
) -> Result<Option<T>> {
    let (mut cells, mut tally, mut found) = (Cells::default(), Tally::default(), None);
    for split in source.splits(64 << 10) {
        let read = split?(&mut cells, &mut tally, &mut |batch, tally| {
            found = visit(batch, tally.get(Counter::BytesRead))?.break_value();
            // An error is what ends a split early.
            if found.is_some() { Err(super::Error::cancelled()) } else { Ok(()) }
        });
        if found.is_some() {
            break;
        }
        read?;
    }
    Ok(found)
}

/// How a source differs from the one that an earlier run read.
#[derive(Clone)]
pub enum Change {
    None,
    /// It has these rows more, at its end.
    Appended(Arc<dyn Source>),
    Other,
}

/// Narrows a batch to the rows that pass.
pub trait RowFilter: Send + Sync {
    fn apply(&self, batch: &mut Batch<'_>, tally: &mut Tally) -> Result<()>;
}

impl<F: Fn(&Batch<'_>) -> Result<Vec<u32>> + Send + Sync> RowFilter for F {
    fn apply(&self, batch: &mut Batch<'_>, _: &mut Tally) -> Result<()> {
        self(batch).map(|rows| batch.narrow(rows))
    }
}

impl RowFilter for [Arc<dyn RowFilter>; 2] {
    fn apply(&self, batch: &mut Batch<'_>, tally: &mut Tally) -> Result<()> {
        self.iter().try_for_each(|filter| filter.apply(batch, tally))
    }
}

/// The part of an output that must happen in row order, one at a time.
pub type Commit<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Takes a job's rows.
pub trait Sink: Send + Sync {
    /// Does what can be done in parallel, and returns the rest.
    fn accept(&self, rows: Rows) -> Result<Commit<'_>>;

    /// The same for some columns of a batch, if the sink would only read their text again. Also gives their size.
    fn accept_batch(&self, _batch: &Batch<'_>, _columns: &[usize]) -> Result<Option<(usize, Commit<'_>)>> {
        Ok(None)
    }

    /// Does slow work that commits have left for any thread. Workers call it between tasks, when nobody waits for them.
    fn work_off(&self) -> Result<()> {
        Ok(())
    }
}
