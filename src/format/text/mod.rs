//! Text formats. Each is a [`Parser`]; [`TextFile`] cuts any of them into exact splits.

mod amazon;
mod delimited;
mod header;
mod json;
mod json_columns;
mod json_template;
mod layout;
mod parser;
mod pattern;
mod pattern_path;
mod shape;
mod splits;
mod xlsx;

pub use amazon::Amazon;
pub use delimited::Delimited;
pub use json::{Json, JsonLayout};
pub use json_columns::survey_json;
pub use layout::Layout;
pub use parser::{Findings, MAX_RECORD, Parser, record_too_long};
pub use pattern::Pattern;
pub use shape::Shape;
pub use splits::{Reading, Slot, TextFile};
pub use xlsx::Sheet;
