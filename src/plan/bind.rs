//! Binds a step's names to its tables' columns. Every mistake in a command shows here, before any job runs.

use std::sync::Arc;

use itertools::Itertools;

use super::{Table, key_choice::key_columns};
use crate::{
    data::{Blank, Column, KeySpec, Kind, Result, RowFilter, Schema, Tally, names_in},
    engine::{Engine, Feed},
    jobs::{Aggregates, LEFT, Predicate, RIGHT, Shaping},
    pipeline::{Op, Step},
};

/// One of a step's inputs.
#[derive(Clone)]
pub struct Side {
    pub table: Table,
    pub feed: Feed,
    pub key: KeySpec,
}

/// What is particular to the step's operation.
pub enum Work {
    /// The columns that each side gives.
    Join([Vec<usize>; 2]),
    /// A set operation, or distinct keys.
    Keys,
    Group(Aggregates),
    Filter(Vec<usize>),
}

pub struct Bound {
    pub step: Step,
    pub sides: Vec<Side>,
    pub work: Work,
    /// The rows that the operation makes, and what turns them into the step's.
    made: Schema,
    pub shaping: Shaping,
}

impl Bound {
    pub fn new(engine: &Engine, step: &Step, tables: &[Table]) -> Result<Self> {
        let tables = with_columns(engine, step, tables);
        let blank = if step.op == Op::Join { Blank::AnyPart } else { Blank::AllParts };
        let side = |(input, (table, key)): (usize, (&Table, Vec<usize>))| {
            let filter = step.from[input]
                .filter
                .as_ref()
                .map(|filter| predicate(filter, table.schema(), table.name()))
                .transpose()?;
            let key = KeySpec::new(table.schema(), key, step.matching, blank);
            Ok(Side { table: table.clone(), feed: Feed { source: table.source(), filter, input }, key })
        };
        let sides: Vec<Side> =
            tables.iter().zip(key_columns(step, &tables)?).enumerate().map(side).collect::<Result<_>>()?;
        let first = &sides[0];
        let (mut work, mut made) = match step.op {
            Op::Filter => (Work::Filter(Vec::new()), first.table.schema().clone()),
            Op::Join => join_columns(step, &sides),
            Op::Set(_) | Op::Distinct => (Work::Keys, key_schema(&sides)),
            Op::Group => {
                let aggregates = Aggregates::bind(
                    &step.aggregates,
                    first.table.schema(),
                    first.table.name(),
                    first.key.columns.len(),
                )?;
                let mut made = key_schema(&sides);
                made.extend(aggregates.columns(&Tally::default()), "_2");
                (Work::Group(aggregates), made)
            }
        };
        let owner = if step.op == Op::Filter { first.table.name() } else { "the result" };
        let having = step.having.as_ref().map(|having| predicate(having, &made, owner)).transpose()?;
        let mut chosen = step.select.as_ref().map_or_else(|| Ok(made.all()), |select| made.find_all(select, owner))?;
        match &mut work {
            Work::Filter(columns) => {
                made = made.select(&chosen);
                *columns = std::mem::replace(&mut chosen, made.all());
            }
            Work::Join([left, right]) => {
                // The join carries only the columns that are chosen, and those that it is sorted by.
                let sorted_by = first.key.columns.iter().filter(|_| step.sort);
                let needed = chosen.iter().chain(sorted_by).copied().sorted().dedup().collect_vec();
                let (of_left, of_right) = needed.split_at(needed.partition_point(|column| *column < left.len()));
                *right = of_right.iter().map(|column| right[column - left.len()]).collect();
                *left = of_left.to_vec();
                chosen.iter_mut().for_each(|column| *column = needed.partition_point(|other| other < column));
                made = made.select(&needed);
            }
            Work::Keys | Work::Group(_) => {}
        }
        let shaping = Shaping { having, columns: Some(chosen).filter(|chosen| *chosen != made.all()) };
        Ok(Self { step: step.clone(), sides, work, made, shaping })
    }

    /// The columns of the operation's rows. `mapped` is the tally of its map phase.
    pub fn made(&self, mapped: &Tally) -> Schema {
        let mut made = self.made.clone();
        if let Work::Group(aggregates) = &self.work {
            let after_key = made.columns.iter_mut().skip(self.sides[0].key.columns.len());
            after_key.zip(aggregates.columns(mapped)).for_each(|(column, known)| column.kind = known.kind);
        }
        made
    }

    /// The step's columns.
    pub fn schema(&self, mapped: &Tally) -> Schema {
        let made = self.made(mapped);
        let mut schema = Schema::new(Vec::new(), made.named);
        match &self.shaping.columns {
            // A column may be selected twice.
            Some(columns) => schema.extend(made.select(columns).columns, "_2"),
            None => schema.extend(made.columns, "_2"),
        }
        schema
    }

    /// The place among the aggregates, and the input column, of each `distinct`.
    pub fn distincts(&self) -> Vec<(usize, usize)> {
        if let Work::Group(aggregates) = &self.work { aggregates.distincts().collect() } else { Vec::new() }
    }

    /// The key's columns, under the first input's names.
    pub fn key_schema(&self) -> Schema {
        key_schema(&self.sides)
    }

    /// Where the key is in the operation's rows, if it is there.
    pub fn key_in_made(&self) -> Option<Vec<usize>> {
        let key = &self.sides[0].key.columns;
        match &self.work {
            Work::Join([left, _]) => key.iter().map(|column| left.iter().position(|other| other == column)).collect(),
            Work::Keys | Work::Group(_) => Some((0..key.len()).collect()),
            Work::Filter(_) => None,
        }
    }

    /// Where the key is in the step's rows, if it is there.
    pub fn key_in_output(&self) -> Option<Vec<usize>> {
        let Some(chosen) = &self.shaping.columns else { return self.key_in_made() };
        self.key_in_made()?.iter().map(|column| chosen.iter().position(|other| other == column)).collect()
    }
}

fn predicate(expression: &crate::pipeline::Expression, schema: &Schema, owner: &str) -> Result<Arc<dyn RowFilter>> {
    Ok(Arc::new(Predicate::bind(expression, schema, owner)?))
}

fn key_schema(sides: &[Side]) -> Schema {
    let mut schema = sides[0].table.schema().select(&sides[0].key.columns);
    schema.named = sides.iter().any(|side| side.table.schema().named);
    for side in &sides[1..] {
        let other = side.table.schema().select(&side.key.columns);
        schema
            .columns
            .iter_mut()
            .zip(&other.columns)
            .for_each(|(column, other)| column.kind = column.kind.widen(&other.kind));
    }
    schema
}

/// All of the left's columns, then the right's without its keys.
fn join_columns(step: &Step, sides: &[Side]) -> (Work, Schema) {
    let [left, right] = [LEFT, RIGHT].map(|side| sides[side].table.schema());
    let mut made = left.clone();
    if step.how.only_filters() {
        return (Work::Join([left.all(), Vec::new()]), made);
    }
    let of_right = (0..right.width()).filter(|column| !sides[RIGHT].key.columns.contains(column)).collect_vec();
    made.named |= right.named;
    made.extend(right.select(&of_right).columns, "_right");
    if step.how.keeps_unmatched(RIGHT) {
        for (column, key) in sides[LEFT].key.columns.iter().zip(key_schema(sides).columns) {
            made.columns[*column].kind = key.kind;
        }
    }
    (Work::Join([left.all(), of_right]), made)
}

/// An empty file has no columns. It gets those that the step asks of it, so that it is simply a table with no rows.
fn with_columns(engine: &Engine, step: &Step, tables: &[Table]) -> Vec<Table> {
    let model = tables.iter().map(Table::schema).find(|schema| schema.width() > 0);
    let stand_in = |(input, table): (usize, &Table)| {
        let (mut names, mut named) = (Vec::new(), false);
        match (&step.from[input].on, model) {
            (Some(on), _) => names = names_in(on),
            (None, Some(model)) => {
                names =
                    model.names().take(if step.op == Op::Join { 1 } else { usize::MAX }).map(String::from).collect();
                named = model.named;
            }
            (None, None) => names.extend(step.names_used(input).is_empty().then(|| "c1".into())),
        }
        let is_own = |name: &String| {
            input == 0 && model.is_none() || step.select.as_ref().is_none_or(|select| !names_in(select).contains(name))
        };
        names.extend(step.names_used(input).into_iter().filter(is_own));
        named |= step.from[input].on.is_some() && names.iter().any(|name| name.parse::<usize>().is_err());
        let columns = names
            .into_iter()
            .unique()
            .map(|name| Column::new(name, Kind::Typed(polars::prelude::DataType::Null)))
            .collect();
        Table::Rows(engine.dataset(table.name(), Schema::new(columns, named)))
    };
    tables
        .iter()
        .enumerate()
        .map(|(input, table)| if table.schema().width() == 0 { stand_in((input, table)) } else { table.clone() })
        .collect()
}
