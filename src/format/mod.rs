//! Bytes to batches, and rows to bytes.

mod blocks;
mod columnar;
mod detect;
mod input;
mod listing;
mod open;
mod options;
mod snapshot;
mod stream;
mod text;
mod write;

pub(crate) use blocks::reread;
pub(crate) use columnar::{arrow_as_parquet, arrow_strings, panic_is_caught};
pub(crate) use detect::{extension, format_of_name};
pub use input::Input;
pub(crate) use input::Outline;
pub(crate) use listing::Listing;
pub use open::Opener;
pub(crate) use open::{Depth, QUIET};
pub use options::ReadOptions;
pub(crate) use options::{BadRows, Byte, Format, Header};
pub(crate) use text::Shape;
pub(crate) use write::{OutputFile, OutputFormat, Target, Writer};
