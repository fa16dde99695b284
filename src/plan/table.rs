//! What a step reads: an input, or an earlier step's rows.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{
    data::{Change, Dataset, Schema, Source},
    engine::Engine,
    format::Input,
};

#[derive(Clone)]
pub enum Table {
    Input(Arc<Input>),
    Rows(Arc<Dataset>),
}

impl Table {
    pub fn source(&self) -> Arc<dyn Source> {
        match self {
            Self::Input(input) => input.clone(),
            Self::Rows(rows) => rows.clone(),
        }
    }

    fn as_source(&self) -> &dyn Source {
        match self {
            Self::Input(input) => &**input,
            Self::Rows(rows) => &**rows,
        }
    }

    pub fn name(&self) -> &str {
        self.as_source().name()
    }

    pub fn schema(&self) -> &Schema {
        self.as_source().schema()
    }

    /// Tells this table from every other that exists at the same time.
    pub fn identity(&self) -> usize {
        std::ptr::from_ref(self.as_source()).addr()
    }
}

/// How this run's tables differ from an earlier run's. Each is worked out once, and only if asked.
#[derive(Default)]
pub struct Changes(Mutex<HashMap<(usize, usize), Change>>);

impl Changes {
    pub fn between(&self, old: &Table, new: &Table, engine: &Engine) -> Change {
        let find = || match (old, new) {
            (Table::Input(old), Table::Input(new)) => engine.pool.install(|| new.change_since(old, &engine.cancel)),
            (Table::Rows(old), Table::Rows(new)) => match new.after(old) {
                Some(more) if more.row_count() == 0 => Change::None,
                Some(more) => Change::Appended(Arc::new(more)),
                None => Change::Other,
            },
            _ => Change::Other,
        };
        self.0.lock().entry((old.identity(), new.identity())).or_insert_with(find).clone()
    }
}
