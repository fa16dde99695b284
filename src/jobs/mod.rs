//! The mappers and reducers of every operation.

mod accumulators;
mod by_key;
mod copy;
mod group;
mod held;
mod join;
mod misses;
mod predicate;
mod repartition;
mod replicated;
mod sets;
mod shaping;
mod sort;

pub(crate) use by_key::{Fold, KeyedJob, by_key};
pub(crate) use copy::CopyRows;
pub(crate) use group::{Aggregates, CountRows};
pub(crate) use held::Held;
pub(crate) use join::{Join, LEFT, RIGHT};
pub(crate) use misses::Misses;
pub(crate) use predicate::Predicate;
pub(crate) use repartition::repartition_join;
pub(crate) use replicated::{KeyFilter, ReplicatedJoin, Wanted};
pub(crate) use sets::{CountChanges, Distinct, RowsPerInput, TaggedSets};
pub(crate) use shaping::Shaping;
pub(crate) use sort::{sort_by, sort_by_key};
