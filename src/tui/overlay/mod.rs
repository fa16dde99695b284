//! What lies over a screen and takes the keys: a question, the palette, or a sheet to read.

mod palette;
mod prompt;
mod sheet;

pub use palette::Palette;
pub use prompt::{Asking, Prompt};
pub use sheet::{Content, Sheet};
