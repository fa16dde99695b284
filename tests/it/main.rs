//! The integration tests, in one binary, since each binary links Polars.

mod commands;
mod docs;
mod explorer;
mod faults;
mod files;
mod formats;
mod insight;
mod model;
mod operations;
mod reader;
mod screens;
mod support;
mod terminal;
mod watch;
