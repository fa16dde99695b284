//! How a task's rows reach a job's sink: in blocks, and in order.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use super::{Engine, Job, JobStatus, tasks::Turn};
use crate::data::{Batch, Cancel, Commit, Counter, Dataset, Dialect, Projection, Result, Rows, Sink};

const BLOCK_BYTES: usize = 480 << 10;

/// A job's sink, and the shape of the rows that it takes.
#[derive(Clone)]
pub struct Output {
    pub sink: Arc<dyn Sink>,
    pub width: usize,
    dialect: Dialect,
    block_bytes: usize,
    cancel: Cancel,
}

impl Output {
    pub fn new(job: &Job, width: usize, sink: Arc<dyn Sink>) -> Self {
        let engine = &job.engine;
        Self {
            sink,
            width,
            dialect: engine.dialect,
            block_bytes: BLOCK_BYTES.min(engine.allowance(8)),
            cancel: engine.cancel.clone(),
        }
    }

    pub(super) fn counted(self, status: &Arc<JobStatus>) -> Self {
        Self { sink: Arc::new(Counted { sink: self.sink, status: status.clone() }), ..self }
    }

    /// An empty block for this output.
    pub fn rows(&self) -> Rows {
        Rows::new(self.dialect, self.width)
    }

    /// Writes rows during a task.
    pub fn write<'a>(
        &'a self,
        turn: &Turn<'_, 'a>,
        write: impl FnOnce(&mut RowWriter<'_, '_, 'a>) -> Result<()>,
    ) -> Result<()> {
        turn.then_help(&*self.sink);
        let mut writer = RowWriter { rows: self.rows(), output: self, turn };
        writer.rows.reserve(self.block_bytes + self.block_bytes / 32);
        write(&mut writer)?;
        writer.flush()
    }
}

/// Rows that pass to the sink whenever they fill a block, so a task's output can be of any size.
pub struct RowWriter<'t, 'q, 'a> {
    rows: Rows,
    output: &'a Output,
    pub turn: &'t Turn<'q, 'a>,
}

impl RowWriter<'_, '_, '_> {
    /// Ends the current row.
    #[inline]
    pub fn end(&mut self) -> Result<()> {
        self.rows.end_row();
        self.flush_if_full()
    }

    /// Writes these columns of all of a batch's rows, as the task's only rows from that batch.
    pub fn copy_batch(&mut self, batch: &Batch<'_>, columns: &[usize]) -> Result<()> {
        if batch.rows().is_empty() {
            return Ok(());
        }
        match self.output.sink.accept_batch(batch, columns)? {
            Some((bytes, commit)) => self.turn.then(bytes, commit),
            None => self.copy_all(&Projection::new(batch, columns, self.dialect())?, batch.rows()),
        }
    }

    /// Writes these rows of a batch.
    pub fn copy_all(&mut self, cells: &Projection<'_>, rows: &[u32]) -> Result<()> {
        rows.iter().try_for_each(|row| {
            self.rows.copy(cells, *row);
            self.end()
        })
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.rows.bytes().len() >= self.output.block_bytes {
            self.flush()?;
            self.rows.reserve(self.output.block_bytes + self.output.block_bytes / 32);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.output.cancel.check()?;
        if self.rows.count() == 0 {
            return Ok(());
        }
        let bytes = self.rows.bytes().len().max(self.output.block_bytes / 4);
        self.turn.then(bytes, self.output.sink.accept(self.rows.take())?)
    }
}

impl Deref for RowWriter<'_, '_, '_> {
    type Target = Rows;

    #[inline]
    fn deref(&self) -> &Rows {
        &self.rows
    }
}

impl DerefMut for RowWriter<'_, '_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Rows {
        &mut self.rows
    }
}

impl Engine {
    /// Passes a dataset's blocks to a sink, without reading their rows.
    pub(crate) fn pour(&self, dataset: &Dataset, sink: &dyn Sink) -> Result<()> {
        self.run_tasks(
            dataset.blocks_from(0).map(Ok),
            Vec::new,
            |buffer, turn, block| {
                let mut rows = Rows::new(dataset.dialect, dataset.schema.width());
                rows.append(block.blob.read(buffer)?, block.rows);
                turn.then_help(sink);
                turn.then(block.blob.len(), sink.accept(rows)?)
            },
            |_| Ok(()),
        )?;
        Ok(())
    }
}

struct Counted {
    sink: Arc<dyn Sink>,
    status: Arc<JobStatus>,
}

impl Counted {
    fn count(&self, rows: u64, bytes: usize) {
        let mut progress = self.status.progress();
        progress.output_records += rows;
        progress.tally.add(Counter::BytesWritten, bytes);
    }
}

impl Sink for Counted {
    fn accept(&self, rows: Rows) -> Result<Commit<'_>> {
        self.count(rows.count(), rows.bytes().len());
        self.sink.accept(rows)
    }

    fn accept_batch(&self, batch: &Batch<'_>, columns: &[usize]) -> Result<Option<(usize, Commit<'_>)>> {
        Ok(self.sink.accept_batch(batch, columns)?.inspect(|(bytes, _)| self.count(batch.rows().len() as u64, *bytes)))
    }

    fn work_off(&self) -> Result<()> {
        self.sink.work_off()
    }
}
