//! Rows to bytes, in every output format.

mod file;
mod json;
mod target;
mod writer;

pub use file::OutputFile;
pub use target::{OutputFormat, Target};
pub use writer::Writer;
