//! Groups: a count of each key's rows, and aggregates over them.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use polars::prelude::DataType;

use super::{
    accumulators::{Accumulator, Accumulators},
    by_key::Fold,
    predicate::{MissingCells, NumberColumn},
};
use crate::{
    data::{Batch, Column, ColumnView, Error, Kind, Numeric, Result, Rows, Schema, Tally},
    pipeline::{Aggregate, Function},
};

/// A group with no aggregates.
pub struct CountRows;

impl Fold for CountRows {
    type Value = u64;
    type Reader<'b> = ();
    const KEEPS_EMPTY_KEY: bool = true;

    fn reader(&self, _: usize, _: &Batch<'_>) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn add(&self, (): &mut (), _: u32, count: &mut u64) -> Result<()> {
        *count += 1;
        Ok(())
    }

    fn write(&self, count: &u64, _: &Tally, out: &mut Rows) {
        out.integer(*count);
    }
}

/// Input 0 is the rows. Different values can be too many for one group to hold, so each `distinct`
/// has a job of its own, whose pairs of key and value are one more input here.
#[derive(Clone)]
pub struct Aggregates {
    each: Arc<[(Function, NumberColumn, Column)]>,
    key_width: usize,
    /// For each minimum or maximum, its first cell whose marks are in doubt, by its position.
    doubts: Arc<Mutex<BTreeMap<(usize, u64), Error>>>,
}

/// What the mappers met in the column of a minimum or a maximum. A doubt matters only if there was no text.
const DOUBT: u32 = 1;
const TEXT: u32 = 2;

impl Aggregates {
    pub fn bind(aggregates: &[Aggregate], schema: &Schema, owner: &str, key_width: usize) -> Result<Self> {
        let bind = |Aggregate { function, column }: &Aggregate| {
            let index = schema.find(column, owner)?;
            Ok((*function, NumberColumn::new(schema, index, owner), schema.columns[index].clone()))
        };
        Ok(Self { each: aggregates.iter().map(bind).collect::<Result<_>>()?, key_width, doubts: Arc::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.each.is_empty()
    }

    /// The place among the aggregates, and the input column, of each `distinct`.
    pub fn distincts(&self) -> impl Iterator<Item = (usize, usize)> {
        self.each
            .iter()
            .enumerate()
            .filter(|(_, (function, ..))| *function == Function::Distinct)
            .map(|(slot, (_, column, _))| (slot, column.index))
    }

    /// The columns after the key. A sum's type follows from the decimals that the mappers saw.
    pub fn columns(&self, mapped: &Tally) -> impl Iterator<Item = Column> {
        let aggregates = self.each.iter().enumerate().map(|(slot, (function, _, source))| {
            let name = format!("{function}_{}", source.name);
            let kind = match (function, &source.kind, mapped.peak(slot) as usize) {
                (Function::Min | Function::Max, Kind::Rest, _) => {
                    return Column { name, kind: Kind::Text, ..source.clone() };
                }
                (Function::Min | Function::Max, ..) => return Column { name, ..source.clone() },
                (Function::Distinct, ..) => Kind::INTEGER,
                (Function::Mean, ..) | (_, Kind::Typed(DataType::Float32 | DataType::Float64), _) => {
                    Kind::Typed(DataType::Float64)
                }
                (_, Kind::Typed(DataType::Decimal(_, scale)), _) => Kind::Typed(DataType::Decimal(38, *scale)),
                (_, _, 0) => Kind::INTEGER,
                (_, _, scale @ ..=20) => Kind::Typed(DataType::Decimal(38, scale)),
                _ => Kind::Json,
            };
            Column::new(name, kind)
        });
        [Column::new("count", Kind::INTEGER)].into_iter().chain(aggregates)
    }
}

pub struct Reader<'b> {
    batch: &'b Batch<'b>,
    /// For an input of pairs, the aggregate that they are for, and their values.
    pairs: Option<(usize, ColumnView<'b>)>,
    columns: Vec<ColumnReader<'b>>,
}

struct ColumnReader<'b> {
    cells: ColumnView<'b>,
    missing: MissingCells,
    /// For a sum, the most decimals seen. For a minimum or maximum, `DOUBT` or `TEXT` if there was either.
    peak: u32,
}

impl Fold for Aggregates {
    type Value = (u64, Accumulators);
    type Reader<'b> = Reader<'b>;
    const KEEPS_EMPTY_KEY: bool = true;

    fn reader<'b>(&self, input: usize, batch: &'b Batch<'_>) -> Result<Reader<'b>> {
        if let Some((slot, _)) = input.checked_sub(1).and_then(|nth| self.distincts().nth(nth)) {
            return Ok(Reader { batch, pairs: Some((slot, batch.column(self.key_width)?)), columns: Vec::new() });
        }
        let reader = |(_, column, _): &(_, NumberColumn, _)| {
            Ok(ColumnReader { cells: batch.column(column.index)?, missing: MissingCells::default(), peak: 0 })
        };
        Ok(Reader { batch, pairs: None, columns: self.each.iter().map(reader).collect::<Result<_>>()? })
    }

    #[inline]
    fn add(
        &self,
        Reader { batch, pairs, columns }: &mut Reader<'_>,
        row: u32,
        (count, slots): &mut Self::Value,
    ) -> Result<()> {
        let slots = slots.make_room(self.each.len());
        if let Some((slot, values)) = pairs {
            slots[*slot].count((!values.cell(row).is_empty()).into());
            return Ok(());
        }
        *count += 1;
        for (slot, (((function, column, _), reader), accumulator)) in
            self.each.iter().zip(columns).zip(slots).enumerate()
        {
            let cell = reader.cells.cell(row);
            match function {
                Function::Distinct => {}
                Function::Sum | Function::Mean => {
                    if let Some(number) = column.number(batch, cell, row, &mut reader.missing)? {
                        if number.is_infinite() {
                            let fault =
                                Error::fault("an infinity can't be added").remedy("leave such rows out with --where");
                            return Err(fault.at(batch.place(row)));
                        }
                        reader.peak = reader.peak.max(number.scale());
                        accumulator.add(number, 1);
                    }
                }
                Function::Min | Function::Max => {
                    let numeric = if reader.peak == TEXT {
                        Ok(Numeric::Other)
                    } else {
                        column.classify(batch, cell, row, &mut reader.missing)
                    };
                    let numeric = numeric.unwrap_or_else(|doubt| {
                        reader.peak = DOUBT;
                        let mut doubts = self.doubts.lock();
                        doubts.insert((slot, batch.position(row)), doubt);
                        let later = doubts.range((slot, 0)..(slot + 1, 0)).nth(1).map(|(place, _)| *place);
                        later.inspect(|place| _ = doubts.remove(place));
                        Numeric::Empty
                    });
                    if let Numeric::Other = numeric {
                        reader.peak = TEXT;
                        if !reader.cells.is_ascii() {
                            batch.utf8(cell, row)?;
                        }
                    }
                    accumulator.with_extreme(*function == Function::Max, |extreme| {
                        extreme.offer_text(cell.trim_ascii());
                        if let Numeric::Number(number) = numeric {
                            extreme.offer_number(number, cell.trim_ascii());
                        }
                    });
                }
            }
        }
        Ok(())
    }

    fn end_batch(&self, Reader { batch, columns, .. }: Reader<'_>, tally: &mut Tally) {
        let mut reported = Vec::new();
        for (slot, ((function, column, _), reader)) in self.each.iter().zip(columns).enumerate() {
            tally.raise(slot, reader.peak);
            let is_text = matches!(function, Function::Min | Function::Max) && reader.peak > 0;
            if !is_text && *function != Function::Distinct && !reported.contains(&column.index) {
                reported.push(column.index);
                column.report(reader.missing, batch, tally);
            }
        }
    }

    fn check(&self, mapped: &Tally) -> Result<()> {
        self.doubts
            .lock()
            .iter()
            .find(|((slot, _), _)| mapped.peak(*slot) == DOUBT)
            .map_or(Ok(()), |(_, doubt)| Err(doubt.clone()))
    }

    fn write(&self, (count, Accumulators(slots)): &Self::Value, mapped: &Tally, out: &mut Rows) {
        out.integer(*count);
        for (slot, ((function, ..), accumulator)) in self.each.iter().zip(slots).enumerate() {
            match (accumulator, function) {
                (Accumulator::Count(count), _) => out.integer(*count),
                (Accumulator::Nothing, Function::Distinct) => out.integer(0),
                (Accumulator::Nothing, _) => out.blanks(1),
                (Accumulator::Sum { total, cells }, Function::Mean) => {
                    out.cell(total.mean(*cells).to_string().as_bytes())
                }
                (Accumulator::Sum { total, .. }, _) => out.cell(total.to_string().as_bytes()),
                (Accumulator::Extreme(extreme), _) if mapped.peak(slot) > 0 => out.cell(&extreme.as_text),
                (Accumulator::Extreme(extreme), _) => {
                    out.cell(extreme.as_number.as_deref().map_or(&[], |(_, text)| text))
                }
            }
        }
    }
}
