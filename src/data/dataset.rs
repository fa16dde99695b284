//! A job's output: ordered blocks of rows, readable while they are still arriving.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Blob, Budget, Commit, Dialect, Result, Rows, Schema, Sink, Store};

/// Rows as delimited text, in memory up to the budget and in a temporary file past it.
#[derive(Debug)]
pub struct Dataset {
    pub(crate) name: String,
    pub(crate) schema: Schema,
    pub(crate) dialect: Dialect,
    store: Arc<Store>,
    blocks: RwLock<Vec<Block>>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub first_row: u64,
    pub rows: u64,
    pub blob: Arc<Blob>,
}

impl Dataset {
    pub(crate) fn new(name: &str, schema: Schema, dialect: Dialect, budget: &Budget) -> Self {
        Self { name: name.into(), schema, dialect, store: Arc::new(Store::new(budget)), blocks: RwLock::default() }
    }

    /// A dataset that starts with this one's rows, without copying them.
    pub(crate) fn continued(&self, name: &str, schema: Schema) -> Self {
        Self { name: name.into(), ..self.with_blocks(schema, self.blocks.read().clone()) }
    }

    fn with_blocks(&self, schema: Schema, blocks: Vec<Block>) -> Self {
        Self {
            name: self.name.clone(),
            schema,
            dialect: self.dialect,
            store: self.store.clone(),
            blocks: RwLock::new(blocks),
        }
    }

    /// The rows after those of `earlier`, if this dataset continues that one.
    pub(crate) fn after(&self, earlier: &Self) -> Option<Self> {
        let (old, new) = (earlier.blocks.read_recursive(), self.blocks.read_recursive());
        let continues =
            old.len() <= new.len() && old.iter().zip(&*new).all(|(old, new)| Arc::ptr_eq(&old.blob, &new.blob));
        let before = old.last().map_or(0, |block| block.first_row + block.rows);
        let renumbered = |block: &Block| Block { first_row: block.first_row - before, ..block.clone() };
        (continues && self.schema.is_like(&earlier.schema))
            .then(|| self.with_blocks(self.schema.clone(), new[old.len()..].iter().map(renumbered).collect()))
    }

    /// How many rows have arrived.
    pub fn row_count(&self) -> u64 {
        self.blocks.read().last().map_or(0, |block| block.first_row + block.rows)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.blocks.read().iter().map(|block| block.blob.len() as u64).sum()
    }

    /// The blocks from the one that holds `row` onwards.
    pub(crate) fn blocks_from(&self, row: u64) -> impl Iterator<Item = Block> + '_ {
        let first = self.blocks.read().partition_point(|block| block.first_row + block.rows <= row);
        (first..).map_while(|index| self.blocks.read().get(index).cloned())
    }

    /// Adds a block that is somewhere else.
    pub(crate) fn append_remote(&self, rows: u64, fetch: impl Fn() -> Result<Vec<u8>> + Send + Sync + 'static) {
        self.append(
            rows,
            Arc::new(Blob::Remote { fetch: Box::new(fetch), length: rows as usize * self.schema.width() * 8 }),
        );
    }

    fn append(&self, rows: u64, blob: Arc<Blob>) {
        let first_row = self.row_count();
        self.blocks.write().push(Block { first_row, rows, blob });
    }
}

impl Sink for Dataset {
    fn accept(&self, rows: Rows) -> Result<Commit<'_>> {
        let (count, blob) = (rows.count(), Arc::new(self.store.put(rows.bytes())?));
        Ok(Box::new(move || {
            self.append(count, blob);
            Ok(())
        }))
    }
}
