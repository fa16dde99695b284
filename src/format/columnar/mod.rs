//! Parquet and Arrow, through Polars.

mod frame;
mod parse;
mod read;
mod stream;
mod types;
mod values;
mod write;

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
};

pub use frame::Frame;
use polars::prelude::{CompatLevel, PolarsError, PolarsResult};
pub use read::ColumnarFile;
pub use stream::{arrow_as_parquet, arrow_strings};
pub use write::{ColumnarWriter, EncodedGroup};

use crate::data::{Error, Result};

/// The oldest level has no string views, which many readers still lack.
const LEVEL: CompatLevel = CompatLevel::oldest();

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread is about to become an ordinary error.
pub fn panic_is_caught() -> bool {
    GUARDED.get()
}

/// Calls Polars, which panics on some damaged files and on types that it was built without.
fn guarded<T>(place: &str, remedy: &str, call: impl FnOnce() -> PolarsResult<T>) -> Result<T> {
    let was_guarded = GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    GUARDED.set(was_guarded);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(PolarsError::IO { error, .. })) => {
            let ours = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()).cloned();
            return Err(ours.unwrap_or_else(|| Error::io(place, std::io::Error::new(error.kind(), error.to_string()))));
        }
        Ok(Err(error)) => error.to_string(),
        Err(panic) => panic
            .downcast_ref::<String>()
            .cloned()
            .unwrap_or_else(|| panic.downcast_ref::<&str>().unwrap_or(&"it can't be decoded").to_string()),
    };
    Err(Error::fault(cause.lines().next().unwrap_or_default()).at(place).remedy(remedy))
}
