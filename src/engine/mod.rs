//! Map/reduce on a thread pool: splits, map, combine, shuffle, sort, reduce, and the counters of each.

mod combine;
mod job;
mod map;
mod output;
mod reduce;
mod shuffle;
mod sort;
mod status;
mod tasks;

pub use combine::{Emitter, Mapper, Partial};
pub use job::{Engine, Job};
pub use map::Feed;
pub(crate) use map::{Consumer, RowMapper};
pub(crate) use output::{Output, RowWriter};
pub use reduce::Reducer;
pub(crate) use reduce::{Keyed, Order};
pub(crate) use shuffle::{Scatter, Shuffle};
pub(crate) use sort::Sorter;
pub use status::JobStatus;
pub(crate) use status::{Phase, Progress, Reuse, Span};
