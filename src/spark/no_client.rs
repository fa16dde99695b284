//! Stands in for the client in a build without the `spark` feature.

use super::{
    Cluster,
    sql::{Reply, Tap},
};
use crate::data::{Cancel, Error, Result};

pub fn check_is_built<T>() -> Result<T> {
    Err(Error::usage("this build has no Spark client").remedy(
        "in tenon's source folder, run cargo install --locked --path . --features spark; tenon sql needs no client",
    ))
}

pub fn close_connections() {}

pub enum Connection {}

impl Connection {
    pub fn open(_: &Cluster) -> Result<std::sync::Arc<Self>> {
        check_is_built()
    }

    pub fn session(&self) -> &str {
        match *self {}
    }

    pub fn cache(&self, _view: &str, _select: &str, _: &Cancel) -> Result<()> {
        match *self {}
    }

    pub fn run(&self, _sql: &str, _: &Cancel) -> Result<Reply> {
        match *self {}
    }

    pub fn define(&self, _: &Tap, _: &Cancel) -> Result<()> {
        match *self {}
    }

    pub fn observe(&self, _sql: &str, _: &[Tap], _: &Cancel, _progress: &dyn Fn(u64, u64)) -> Result<Reply> {
        match *self {}
    }
}
