//! Joins and set operations on data files, on a parallel map/reduce engine.
//!
//! [`run`] runs a [`Pipeline`], as the `tenon` program does. The engine also takes jobs of your own:
//! a [`Mapper`] emits keys with [`Partial`] values, and a [`Reducer`] turns each key into rows.
//!
//! ```
//! use tenon::*;
//!
//! /// Adds up the bytes that each user has sent.
//! struct BytesSent(KeySpec);
//!
//! impl Mapper for BytesSent {
//!     type Value = u64;
//!
//!     fn map(&self, _input: usize, batch: &Batch<'_>, out: &mut Emitter<'_, '_, u64>) -> Result<()> {
//!         let (keys, messages) = (self.0.keys(batch)?, batch.column(1)?);
//!         out.emit(&keys, |index, total| {
//!             *total += messages.cell(keys.row(index)).len() as u64;
//!             Ok(())
//!         })
//!     }
//! }
//!
//! /// Keeps the users who have sent more than this.
//! struct MoreThan(u64);
//!
//! impl Reducer for MoreThan {
//!     type Value = u64;
//!
//!     fn reduce(&self, user: &[u8], total: &u64, out: &mut Rows) -> Result<()> {
//!         if *total > self.0 {
//!             out.cell(user);
//!             out.integer(*total);
//!             out.end_row();
//!         }
//!         Ok(())
//!     }
//! }
//!
//! # fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("chat.csv");
//! std::fs::write(&path, "user,message\nann,hello\nbob,hi\nann,goodbye\n")?;
//! let input = Opener::default().open(&path, &ReadOptions::default(), &["user".into()])?;
//! let mapper = BytesSent(KeySpec::on(&*input, "user")?);
//!
//! let job = Engine::new(0, Budget::default())?.job("talkers");
//! let job = job.map_reduce(&[Feed::new(input, 0)], mapper, &MoreThan(5), Schema::of(&["user", "bytes"]))?;
//!
//! assert_eq!(job.output().unwrap().rows(0..10)?, [["ann", "12"]]);
//! assert_eq!(job.counters().get(Counter::MapInputRecords), 3);
//! assert_eq!(job.counters().get(Counter::ReduceInputGroups), 2);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod cli;
mod data;
mod engine;
mod format;
mod insight;
mod jobs;
mod pipeline;
mod plan;
mod runner;
mod spark;
mod tui;

#[doc(hidden)]
pub use cli::main;
pub use data::{
    Batch, Budget, Cancel, ColumnView, Counter, Dataset, Error, ErrorKind, KeySpec, Keys, Result, Rows, Schema, Source,
    Tally,
};
pub use engine::{Emitter, Engine, Feed, Job, JobStatus, Mapper, Partial, Reducer};
pub use format::{Input, Opener, ReadOptions};
pub use pipeline::Pipeline;
pub use plan::Run;
pub use runner::run;
