//! Whole runs: their outputs, and running again in the background when an input changes.

mod background;
mod demo;
mod guard;
mod keep;
mod report;
mod session;
mod watcher;

pub(crate) use background::{Event, Recipe, Runner};
pub(crate) use demo::Demo;
pub(crate) use guard::check_is_no_input;
pub use session::run;
pub(crate) use session::{Findings, Outputs, Session, write_table};
