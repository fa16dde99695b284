//! A job's rows as a dataset whose blocks stay on the cluster until someone reads them.

use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;

use super::{link::Link, lower::Statement, sql::numbered};
use crate::data::{Dataset, Error, Result, Rows};

/// `monotonically_increasing_id` keeps a row's partition above these bits.
const PARTITION_SHIFT: u32 = 33;

struct Pages {
    link: Link,
    view: String,
    /// The query of the rows, in their order.
    select: String,
    /// Each partition's number and rows, once the rows have been numbered.
    partitions: Mutex<Option<Vec<(u64, u64)>>>,
}

impl Pages {
    fn number_rows(&self) -> Result<Vec<(u64, u64)>> {
        // An attempt that failed may have left its view.
        self.link.rows(&format!("DROP VIEW IF EXISTS {}", self.view))?;
        let numbered = format!("SELECT monotonically_increasing_id() AS id, * FROM ({})", self.select);
        self.link.connection.cache(&self.view, &numbered, &self.link.cancel)?;
        let counts = self.link.rows(&format!(
            "SELECT shiftright(id, {PARTITION_SHIFT}), count(1) FROM {} GROUP BY 1 ORDER BY 1",
            self.view
        ))?;
        Ok(counts.iter().filter_map(|row| row[0].parse().ok().zip(row[1].parse().ok())).collect())
    }

    fn fetch(&self, first: u64, count: u64, mut rows: Rows) -> Result<Vec<u8>> {
        let partitions = match &mut *self.partitions.lock() {
            Some(known) => known.clone(),
            unknown => unknown.insert(self.number_rows()?).clone(),
        };
        let id = |mut row: u64| {
            let holds = |&&(_, rows): &&(u64, u64)| row.checked_sub(rows).inspect(|rest| row = *rest).is_none();
            partitions.iter().find(holds).map_or(0, |(partition, _)| partition << PARTITION_SHIFT | row)
        };
        let fetched = self.link.rows(&format!(
            "SELECT * FROM {} WHERE id BETWEEN {} AND {}",
            self.view,
            id(first),
            id(first + count - 1)
        ))?;
        for row in fetched.iter().sorted_by_cached_key(|row| row[0].parse::<u64>().ok()) {
            row[1..].iter().for_each(|cell| rows.cell(cell.as_bytes()));
            rows.end_row();
        }
        let changed =
            || Error::fault("Spark has lost these rows, and their input has changed since").remedy("run again");
        (rows.count() == count).then(|| rows.into_bytes()).ok_or_else(changed)
    }
}

/// Gives an empty dataset the `total` rows of a statement that has run, in blocks of `block_rows`.
pub fn attach(dataset: &Dataset, link: &Link, statement: &Statement, total: u64, block_rows: u64) {
    let (width, dialect) = (dataset.schema.width(), dataset.dialect);
    let select = format!("SELECT {} FROM {}{}", numbered("c", width), statement.view, statement.order);
    let pages = Arc::new(Pages {
        link: link.clone(),
        view: format!("{}_pages", statement.view),
        select,
        partitions: Mutex::default(),
    });
    for first in (0..total).step_by(block_rows as usize) {
        let (pages, count) = (pages.clone(), block_rows.min(total - first));
        dataset.append_remote(count, move || pages.fetch(first, count, Rows::new(dialect, width)));
    }
}
