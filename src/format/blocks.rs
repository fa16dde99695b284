//! Reads back rows that tenon wrote: a dataset's, or a block on its way to the output.

use std::ops::Range;

use super::text::{Delimited, Findings, Parser};
use crate::data::{
    Batch, Cells, Counter, Dataset, Origin, Result, Rows, Schema, Size, Source, Split, Splits, Tally, Visit,
};

/// Visits the rows that are the cells' bytes.
fn read(
    cells: &mut Cells,
    reader: Delimited,
    file: &str,
    mut before: Option<u64>,
    mut visit: impl FnMut(&mut Batch<'_>) -> Result<()>,
) -> Result<()> {
    let mut range = 0..cells.bytes.len();
    while !range.is_empty() {
        range.start = reader.parse(cells, range.clone(), &mut Findings::default());
        visit(&mut Batch::text(
            cells,
            before.map_or(Origin::Somewhere { file }, |before| Origin::Rows { file, before }),
        ))?;
        before = before.map(|before| before + cells.rows() as u64);
    }
    Ok(())
}

/// Visits a block of rows of `width` cells. Messages call it `name`.
pub fn reread(rows: Rows, width: usize, name: &str, visit: impl FnMut(&mut Batch<'_>) -> Result<()>) -> Result<()> {
    let dialect = rows.dialect();
    read(&mut Cells { bytes: rows.into_bytes(), ..Cells::default() }, Delimited::of(dialect, width), name, None, visit)
}

impl Dataset {
    fn reader(&self) -> Delimited {
        Delimited::of(self.dialect, self.schema.width())
    }

    /// The rows in `range` that have arrived, as text for people.
    pub fn rows(&self, range: Range<u64>) -> Result<Vec<Vec<String>>> {
        let (mut rows, mut cells) = (Vec::new(), Cells::default());
        for block in self.blocks_from(range.start).take_while(|block| block.first_row < range.end) {
            block.blob.copy_to(&mut cells.bytes)?;
            let mut first = block.first_row;
            read(&mut cells, self.reader(), &self.name, Some(block.first_row), |batch| {
                let wanted: Vec<_> =
                    batch.rows().iter().copied().filter(|row| range.contains(&(first + u64::from(*row)))).collect();
                first += batch.rows().len() as u64;
                batch.strings(&wanted, self.schema.width()).map(|strings| rows.extend(strings))
            })?;
        }
        Ok(rows)
    }
}

impl Source for Dataset {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn size(&self) -> Size {
        Size { stored: self.bytes(), as_text: Some(self.bytes()), rows: Some(self.row_count()) }
    }

    fn splits(&self, _size: usize) -> Splits<'_> {
        Box::new(self.blocks_from(0).map(move |block| {
            let split = move |cells: &mut Cells, tally: &mut Tally, visit: &mut Visit<'_>| {
                block.blob.copy_to(&mut cells.bytes)?;
                tally.add(Counter::BytesRead, cells.bytes.len());
                read(cells, self.reader(), &self.name, Some(block.first_row), |batch| visit(batch, tally))
            };
            Ok(Box::new(split) as Split)
        }))
    }
}
