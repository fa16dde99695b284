//! Rows to bytes, in every output format.

mod backlog;
mod file;
mod groups;
mod json;
mod out;
mod target;
mod writer;

pub use file::OutputFile;
pub use target::{OutputFormat, Target};
pub use writer::Writer;
