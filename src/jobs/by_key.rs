//! What sets, distinct keys and groups have in common: one output row for each key.

use std::sync::Arc;

use crate::{
    data::{
        Batch, Counter, KeySpec, Result, RowFilter, Rows, Tally, key_parts, read_record, read_varint, write_record,
        write_varint,
    },
    engine::{Consumer, Emitter, Job, JobStatus, Keyed, Mapper, Order, Output, Partial, Reducer},
};

/// What an operation gathers about a key, and what it writes after the key's columns.
pub trait Fold: Sync {
    type Value: Partial;
    /// What it needs from one batch.
    type Reader<'b>;
    /// Whether the empty key is a key like any other. Otherwise its rows are counted and left out.
    const KEEPS_EMPTY_KEY: bool;

    fn reader<'b>(&self, input: usize, batch: &'b Batch<'_>) -> Result<Self::Reader<'b>>;

    fn add(&self, reader: &mut Self::Reader<'_>, row: u32, value: &mut Self::Value) -> Result<()>;

    fn end_batch(&self, _reader: Self::Reader<'_>, _tally: &mut Tally) {}

    /// Fails for what can be judged only after the whole map phase, whose tally is `mapped`.
    fn check(&self, _mapped: &Tally) -> Result<()> {
        Ok(())
    }

    fn keeps(&self, _key: &[u8], _value: &Self::Value) -> bool {
        true
    }

    /// `mapped` is the tally of the whole map phase.
    fn write(&self, _value: &Self::Value, _mapped: &Tally, _out: &mut Rows) {}
}

/// How a key is spelt in the output.
trait Spelling: Partial {
    const IS_KEPT: bool;

    fn offer(&mut self, _position: u64, _spelling: &[u8]) {}

    fn get<'a>(&'a self, key: &'a [u8]) -> &'a [u8] {
        key
    }
}

/// Under strict matching a key is its own spelling.
impl Spelling for () {
    const IS_KEPT: bool = false;
}

/// Of several spellings, the first one read.
#[derive(Default)]
struct FirstSpelling {
    position: Option<u64>,
    spelling: Vec<u8>,
}

impl Spelling for FirstSpelling {
    const IS_KEPT: bool = true;

    #[inline]
    fn offer(&mut self, position: u64, spelling: &[u8]) {
        if self.position.is_none_or(|first| position < first) {
            self.position = Some(position);
            spelling.clone_into(&mut self.spelling);
        }
    }

    fn get<'a>(&'a self, _key: &'a [u8]) -> &'a [u8] {
        &self.spelling
    }
}

impl Partial for FirstSpelling {
    fn encode(&self, out: &mut Vec<u8>) {
        write_record(out, &self.spelling[..], |out| write_varint(out, self.position.unwrap_or_default()));
    }

    fn absorb(&mut self, encoded: &mut &[u8]) {
        let (spelling, mut position) = read_record(encoded);
        self.offer(read_varint(&mut position), spelling);
    }

    fn heap_bytes(&self) -> usize {
        self.spelling.capacity()
    }

    fn reset(&mut self) {
        self.position = None;
    }
}

struct ByKey<F, S> {
    /// One for each input.
    keys: Vec<KeySpec>,
    fold: F,
    spelling: std::marker::PhantomData<fn() -> S>,
}

impl<F: Fold, S: Spelling> Mapper for ByKey<F, S> {
    type Value = (F::Value, S);

    fn map(&self, input: usize, batch: &Batch<'_>, out: &mut Emitter<'_, '_, Self::Value>) -> Result<()> {
        let key = &self.keys[input];
        let mut keys = key.keys(batch)?;
        let spellings = S::IS_KEPT.then(|| key.under(key.matching.strict()).keys(batch)).transpose()?;
        if !F::KEEPS_EMPTY_KEY {
            out.tally.add(Counter::EmptyKeyRecords, keys.drop_empty());
        }
        let (mut reader, mut place) = (self.fold.reader(input, batch)?, 0);
        out.emit(&keys, |index, (value, spelling)| {
            let row = keys.row(index);
            if let Some(spellings) = spellings.as_ref().filter(|_| S::IS_KEPT) {
                while spellings.row(place) != row {
                    place += 1;
                }
                spelling.offer(batch.position(row), &spellings.getter()(place));
            }
            self.fold.add(&mut reader, row, value)
        })?;
        self.fold.end_batch(reader, out.tally);
        Ok(())
    }
}

impl<F: Fold, S: Spelling> Reducer for (&ByKey<F, S>, Tally) {
    type Value = (F::Value, S);

    #[inline]
    fn reduce(&self, key: &[u8], (value, spelling): &Self::Value, out: &mut Rows) -> Result<()> {
        let (ByKey { keys, fold, .. }, mapped) = self;
        if fold.keeps(key, value) {
            match keys[0].columns.len() {
                1 => out.cell(spelling.get(key)),
                parts => key_parts(spelling.get(key), parts).for_each(|part| out.cell(&part)),
            }
            fold.write(value, mapped, out);
            out.end_row();
        }
        Ok(())
    }

    fn sort_key<'a>(&self, key: &'a [u8], (_, spelling): &'a Self::Value) -> &'a [u8] {
        spelling.get(key)
    }
}

/// A job by key, whatever its values are.
pub trait KeyedJob: Consumer {
    /// Starts from the values that an earlier run kept, if it kept them.
    fn resume(&self, earlier: &JobStatus) -> bool;

    fn reduce(&self, order: Order, output: &Output) -> Result<()>;
}

impl<F: Fold, S: Spelling> KeyedJob for Keyed<'_, ByKey<F, S>> {
    fn resume(&self, earlier: &JobStatus) -> bool {
        Keyed::resume(self, earlier)
    }

    fn reduce(&self, order: Order, output: &Output) -> Result<()> {
        let mapped = self.job().status.counters();
        self.mapper().fold.check(&mapped)?;
        Keyed::reduce(self, &(self.mapper(), mapped), order, output)
    }
}

/// A job that folds the rows of each key. `keys` has one entry for each input.
pub fn by_key<'j, F: Fold + 'j>(
    job: &'j Job,
    keys: Vec<KeySpec>,
    fold: F,
    filter: Option<Arc<dyn RowFilter>>,
) -> Box<dyn KeyedJob + 'j> {
    if keys[0].matching.is_loose() {
        Box::new(Keyed::new(job, ByKey::<F, FirstSpelling> { keys, fold, spelling: Default::default() }, filter))
    } else {
        Box::new(Keyed::new(job, ByKey::<F, ()> { keys, fold, spelling: Default::default() }, filter))
    }
}
