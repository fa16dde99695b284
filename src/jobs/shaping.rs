//! `--having`, and a `--select` that a job could not apply itself: a last look at its rows.

use std::sync::Arc;

use crate::{
    data::{Commit, Projection, Result, RowFilter, Rows, Sink, Tally},
    engine::Output,
    format::reread,
};

#[derive(Clone, Default)]
pub struct Shaping {
    pub having: Option<Arc<dyn RowFilter>>,
    /// The columns to keep, unless that is all of them in order.
    pub columns: Option<Vec<usize>>,
}

impl Shaping {
    /// An output that takes rows of `width` cells, and passes them on to `output` shaped.
    pub fn before(&self, mut output: Output, width: usize) -> Output {
        if self.having.is_some() || self.columns.is_some() {
            let columns = self.columns.clone().unwrap_or_else(|| (0..width).collect());
            output.sink = Arc::new(Shaped { having: self.having.clone(), columns, width, sink: output.sink });
            output.width = width;
        }
        output
    }
}

struct Shaped {
    having: Option<Arc<dyn RowFilter>>,
    columns: Vec<usize>,
    width: usize,
    sink: Arc<dyn Sink>,
}

impl Sink for Shaped {
    fn accept(&self, rows: Rows) -> Result<Commit<'_>> {
        let mut shaped = Rows::new(rows.dialect(), self.columns.len());
        reread(rows, self.width, "the groups", |batch| {
            self.having.as_ref().map_or(Ok(()), |having| having.apply(batch, &mut Tally::default()))?;
            let cells = Projection::new(batch, &self.columns, shaped.dialect())?;
            for &row in batch.rows() {
                shaped.copy(&cells, row);
                shaped.end_row();
            }
            Ok(())
        })?;
        if shaped.count() == 0 { Ok(Box::new(|| Ok(()))) } else { self.sink.accept(shaped) }
    }

    fn work_off(&self) -> Result<()> {
        self.sink.work_off()
    }
}
