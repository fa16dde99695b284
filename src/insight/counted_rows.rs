//! The rows behind a counter, found again by a job.

use std::sync::Arc;

use itertools::Itertools;

use super::Inquiry;
use crate::{
    data::{Batch, Column, Counter, Dataset, Error, ErrorKind, Kind, Result, Schema},
    engine::{Feed, Order},
    jobs::{Held, Join, KeyFilter, LEFT, Predicate, RIGHT, Wanted, repartition_join},
    pipeline::How,
    plan::{Bound, Role, StepRun, Table},
};

/// Whether a counter can be opened as a table.
pub fn stands_for_rows(counter: Counter) -> bool {
    !counter.is_physical(false) && counter != Counter::SkippedRecords
}

impl Inquiry {
    pub fn rows_behind(&self, step: &StepRun, role: Role, counter: Counter) -> Result<Arc<Dataset>> {
        let (bound, sides) = (&step.bound, step.sides_of(role));
        let of_side = |&index: &usize| {
            let side = &bound.sides[index];
            match (counter, &side.table, &bound.step.from[index].filter) {
                (Counter::FilteredOutRecords, table, Some(filter)) => self
                    .rows(
                        &side
                            .feed
                            .unfiltered()
                            .narrowed(Predicate::bind(filter, table.schema(), table.name())?.inverted()),
                    )
                    .map(Some),
                (Counter::BadRecords, Table::Input(input), _) => self.rows(&Feed::new(input.bad_rows(), 0)).map(Some),
                (Counter::FilteredOutRecords | Counter::BadRecords, ..) => Ok(None),
                (Counter::EmptyKeyRecords, ..) => self.rows(&by_emptiness(bound, index, true)).map(Some),
                (Counter::MatchedRecords | Counter::UnmatchedRecords, ..) => {
                    self.rows_by_match(bound, index, counter == Counter::MatchedRecords).map(Some)
                }
                _ => self.rows(&side.feed.unfiltered()).map(Some),
            }
        };
        let output = |role| step.job(role).and_then(|job| job.output());
        match counter {
            Counter::LeftRecords => self.rows(&bound.sides[LEFT].feed),
            Counter::LeftMatchedRecords => self.rows_by_match(bound, LEFT, true),
            Counter::BroadcastRecords => {
                match step.jobs.iter().map(|(role, _)| *role).take_while(|earlier| *earlier != role).last() {
                    Some(Role::Held) => self.rows(&bound.sides[step.sides_of(Role::Held)[0]].feed),
                    earlier => earlier.and_then(output).ok_or_else(not_kept),
                }
            }
            Counter::MapOutputRecords if role == Role::Held => self.rows(&by_emptiness(bound, sides[0], false)),
            Counter::MapOutputRecords if step.job(role).is_some_and(|job| job.progress().partitions.is_empty()) => {
                output(role).ok_or_else(not_kept)
            }
            Counter::ReduceOutputRecords => output(role).ok_or_else(not_kept),
            Counter::MapOutputRecords | Counter::ReduceInputGroups => self.key_counts(bound, &sides, Order::ByKey),
            Counter::MapInputRecords if role == Role::Sorted => output(Role::Main).ok_or_else(not_kept),
            _ => self.stack(&sides.iter().map(of_side).flatten_ok().collect::<Result<Vec<_>>>()?),
        }
    }

    /// One side's rows whose key the other side has, or lacks. Rows with an empty key are in neither.
    pub fn rows_by_match(&self, bound: &Bound, side: usize, matched: bool) -> Result<Arc<Dataset>> {
        let (own, other) = (&bound.sides[side], &bound.sides[1 - side]);
        let (how, wanted) = if matched { (How::Semi, Wanted::Matched) } else { (How::Anti, Wanted::Unmatched) };
        let columns = [own.table.schema().all(), Vec::new()];
        let join = Join { how, keys: [own.key.clone(), other.key.clone()], columns, misses: Arc::default() };
        let feeds = [by_emptiness(bound, side, false).as_input(LEFT), other.feed.as_input(RIGHT)];
        let keys = Held::load(&self.job("keys"), &other.feed, &other.key, None);
        self.table(own.table.name(), own.table.schema().clone(), |job, output| match keys {
            Ok(keys) => job.map_only(
                &feeds[..1],
                &KeyFilter { join: &join, keys: &keys, columns: &join.columns[LEFT], wanted },
                output,
            ),
            Err(error) if error.kind() == ErrorKind::OverBudget => repartition_join(job, &join, &feeds, output),
            Err(error) => Err(error),
        })
    }

    /// Several inputs' rows in one table, with columns paired by name.
    fn stack(&self, tables: &[Arc<Dataset>]) -> Result<Arc<Dataset>> {
        if let [only] = tables {
            return Ok(only.clone());
        }
        let names = tables.iter().flat_map(|table| table.schema.names()).unique().collect_vec();
        let mut schema = Schema::of(&["input"]);
        schema.extend(names.iter().map(|name| Column::new(*name, Kind::Text)), "_2");
        let feeds = tables.iter().enumerate().map(|(input, table)| Feed::new(table.clone(), input)).collect_vec();
        self.table("rows", schema, |job, output| {
            job.map_each(&feeds, |input, batch, turn, _| {
                let table = &tables[input];
                let column = |name: &&str| {
                    table.schema.names().position(|own| own == *name).map(|column| batch.column(column)).transpose()
                };
                let columns: Vec<_> = names.iter().map(column).collect::<Result<_>>()?;
                output.write(turn, |out| {
                    batch.rows().iter().try_for_each(|row| {
                        out.cell(table.name.as_bytes());
                        columns.iter().for_each(|cells| out.cell(cells.map_or(&[], |cells| cells.cell(*row))));
                        out.end()
                    })
                })
            })
        })
    }
}

/// A side's rows whose key is empty, or is not.
pub fn by_emptiness(bound: &Bound, side: usize, is_empty: bool) -> Feed {
    let key = bound.sides[side].key.clone();
    bound.sides[side]
        .feed
        .narrowed(move |batch: &Batch<'_>| Ok(key.keys(batch)?.rows_where(|key| key.is_empty() == is_empty)))
}

fn not_kept() -> Error {
    Error::fault("those rows were not kept")
}
