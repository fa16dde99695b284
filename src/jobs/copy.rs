//! The mapper of a filter: the engine has narrowed the batch already, so it only writes.

use crate::{
    data::{Batch, Result, Tally},
    engine::{RowMapper, RowWriter},
};

/// Writes these columns of every row.
pub struct CopyRows(pub Vec<usize>);

impl RowMapper for CopyRows {
    fn map(&self, _: usize, batch: &mut Batch<'_>, out: &mut RowWriter<'_, '_, '_>, _: &mut Tally) -> Result<()> {
        out.copy_batch(batch, &self.0)
    }
}
