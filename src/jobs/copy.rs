//! The mapper of a filter: the engine has narrowed the batch already, so it only writes.

use crate::{
    data::{Batch, Projection, Result, Tally},
    engine::{RowMapper, RowWriter},
};

/// Writes these columns of every row.
pub struct CopyRows(pub Vec<usize>);

impl RowMapper for CopyRows {
    fn map(&self, _: usize, batch: &mut Batch<'_>, out: &mut RowWriter<'_, '_, '_>, _: &mut Tally) -> Result<()> {
        out.copy_all(&Projection::new(batch, &self.0, out.dialect())?, batch.rows())
    }
}
