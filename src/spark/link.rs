//! A connection as one run uses it.

use std::sync::Arc;

use itertools::Itertools;

use super::{Cluster, client::Connection};
use crate::{
    data::{Cancel, Result},
    format::arrow_strings,
};

/// A connection, and the token that stops what runs on it.
#[derive(Clone)]
pub struct Link {
    pub connection: Arc<Connection>,
    pub cancel: Cancel,
}

impl Link {
    pub fn open(cluster: &Cluster, cancel: &Cancel) -> Result<Self> {
        Connection::open(cluster).map(|connection| Self { connection, cancel: cancel.clone() })
    }

    pub fn rows(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        self.connection.run(sql, &self.cancel)?.batches.iter().map(|batch| arrow_strings(batch)).flatten_ok().collect()
    }
}
