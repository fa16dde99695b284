//! Set operations by tagging: mappers tag each key with its input, and a reducer decides from the tags.

use std::sync::Arc;

use super::{Misses, by_key::Fold};
use crate::{
    data::{Batch, Result, Rows, Tally, read_varint, write_varint},
    engine::Partial,
    pipeline::SetOp,
};

/// The inputs that hold a key, one bit each.
#[derive(Default)]
pub struct Tags(u64);

impl Partial for Tags {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        write_varint(out, self.0);
    }

    #[inline]
    fn absorb(&mut self, encoded: &mut &[u8]) {
        self.0 |= read_varint(encoded);
    }
}

pub struct TaggedSets {
    pub op: SetOp,
    pub inputs: usize,
    pub misses: Arc<Misses>,
}

impl Fold for TaggedSets {
    type Value = Tags;
    type Reader<'b> = u64;
    const KEEPS_EMPTY_KEY: bool = false;

    fn reader(&self, input: usize, _: &Batch<'_>) -> Result<u64> {
        Ok(1 << input)
    }

    #[inline]
    fn add(&self, tag: &mut u64, _: u32, tags: &mut Tags) -> Result<()> {
        tags.0 |= *tag;
        Ok(())
    }

    #[inline]
    fn keeps(&self, key: &[u8], Tags(tags): &Tags) -> bool {
        if self.misses.has_room() && *tags == 1 {
            self.misses.note([key]);
        }
        self.op.keeps(*tags, self.inputs)
    }
}

/// Each key once.
pub struct Distinct;

impl Fold for Distinct {
    type Value = ();
    type Reader<'b> = ();
    const KEEPS_EMPTY_KEY: bool = false;

    fn reader(&self, _: usize, _: &Batch<'_>) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn add(&self, (): &mut (), _: u32, (): &mut ()) -> Result<()> {
        Ok(())
    }
}

/// How many rows of each input have a key. Two inputs need no allocation.
#[derive(Default)]
pub struct Counts {
    first: [u64; 2],
    others: Vec<u64>,
}

impl Counts {
    #[inline]
    fn of(&mut self, input: usize) -> &mut u64 {
        let Some(other) = input.checked_sub(2) else { return &mut self.first[input] };
        self.others.resize(self.others.len().max(other + 1), 0);
        &mut self.others[other]
    }

    fn iter(&self) -> impl Iterator<Item = u64> {
        self.first.iter().chain(&self.others).copied()
    }
}

impl Partial for Counts {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.others.len() as u8);
        self.iter().for_each(|count| write_varint(out, count));
    }

    #[inline]
    fn absorb(&mut self, encoded: &mut &[u8]) {
        (0..2 + read_varint(encoded) as usize).for_each(|input| *self.of(input) += read_varint(encoded));
    }

    fn heap_bytes(&self) -> usize {
        self.others.capacity() * 8
    }
}

/// Every key, the empty one too, with its row count in each input and the labels of those that have it.
pub struct RowsPerInput(pub Vec<String>);

impl Fold for RowsPerInput {
    type Value = Counts;
    type Reader<'b> = usize;
    const KEEPS_EMPTY_KEY: bool = true;

    fn reader(&self, input: usize, _: &Batch<'_>) -> Result<usize> {
        Ok(input)
    }

    #[inline]
    fn add(&self, input: &mut usize, _: u32, counts: &mut Counts) -> Result<()> {
        *counts.of(*input) += 1;
        Ok(())
    }

    fn write(&self, counts: &Counts, _: &Tally, out: &mut Rows) {
        counts.iter().chain(std::iter::repeat(0)).take(self.0.len()).for_each(|count| out.integer(count));
        let mut labels =
            self.0.iter().zip(counts.iter()).filter(|(_, count)| *count > 0).map(|(label, _)| label.as_str());
        match (labels.next(), labels.next()) {
            _ if self.0.len() == 1 => {}
            (Some(first), Some(second)) => {
                out.cell(itertools::join([first, second].into_iter().chain(labels), " + ").as_bytes())
            }
            (only, _) => out.cell(only.unwrap_or_default().as_bytes()),
        }
    }
}

/// The keys whose row counts differ between two inputs, with the difference.
pub struct CountChanges;

impl Fold for CountChanges {
    type Value = (u64, u64);
    type Reader<'b> = usize;
    const KEEPS_EMPTY_KEY: bool = true;

    fn reader(&self, input: usize, _: &Batch<'_>) -> Result<usize> {
        Ok(input)
    }

    fn add(&self, input: &mut usize, _: u32, (before, after): &mut (u64, u64)) -> Result<()> {
        *if *input == 0 { before } else { after } += 1;
        Ok(())
    }

    fn keeps(&self, _: &[u8], (before, after): &(u64, u64)) -> bool {
        before != after
    }

    fn write(&self, (before, after): &(u64, u64), _: &Tally, out: &mut Rows) {
        out.cell(format!("{:+}", *after as i64 - *before as i64).as_bytes());
    }
}
