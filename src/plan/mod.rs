//! From a pipeline to jobs: binding names to columns, choosing strategies, and running the steps.

mod bind;
mod execute;
mod join_jobs;
mod key_choice;
mod keyed_jobs;
mod outline;
mod run;
mod sample;
mod stage;
mod strategy;
mod table;

pub(crate) use bind::{Bound, Side, Work};
pub(crate) use execute::execute;
pub(crate) use outline::Role;
pub use run::Run;
pub(crate) use run::{Notice, StepRun};
pub(crate) use stage::Delivery;
pub(crate) use strategy::JoinPlan;
pub(crate) use table::Table;
