//! A side of a join, or only its keys, held in memory for every mapper to look up.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::{
    data::{
        Counter, Entry, Error, ErrorKind, KeySpec, KeyTable, Keys, Piece, Projection, Result, records, set_bits,
        write_record,
    },
    engine::{Feed, Job},
};

/// Keys, each with any number of values. A key's entry has its first value. Later ones are entries with no key
/// that form a ring, and the first points to the last of them, so that adding one is quick and they come out in order.
#[derive(Default)]
pub struct Held {
    table: KeyTable,
    rows: usize,
}

impl Held {
    /// Holds these columns of every row, written out already, or with none only the keys.
    /// Fails as soon as they outgrow the budget.
    pub fn load(job: &Job, feed: &Feed, key: &KeySpec, columns: Option<&[usize]>) -> Result<Self> {
        let (limit, dialect) = (job.engine.budget.held(), job.engine.dialect);
        // Memory that is reserved and not touched costs nothing, and saves copying as the table grows.
        let expected = feed
            .source
            .size()
            .as_text
            .unwrap_or(u64::MAX)
            .saturating_mul(2)
            .min(limit as u64 + limit as u64 / 8)
            .min(4 << 30);
        let held = Mutex::new(Self { table: KeyTable::with_capacity(expected as usize), rows: 0 });
        let insert = |page: Vec<u8>| {
            let mut held = held.lock();
            held.insert(&page, columns.is_some());
            if held.bytes() > limit {
                Err(Error::new(ErrorKind::OverBudget, "it does not fit in memory"))
            } else {
                Ok(())
            }
        };
        job.map_each(std::slice::from_ref(feed), |_, batch, turn, tally| {
            let mut keys = key.keys(batch)?;
            tally.add(Counter::EmptyKeyRecords, keys.drop_empty());
            let cells = Projection::new(batch, columns.unwrap_or_default(), dialect)?;
            let mut page = Vec::with_capacity(keys.len() * 48);
            for (index, key) in keys.pieces().enumerate() {
                write_record(&mut page, key, |out| cells.write(keys.row(index), out));
            }
            turn.then(page.capacity(), Box::new(|| insert(page)))
        })?;
        Ok(held.into_inner())
    }

    /// Adds a page of records. A key that is there already gets another value only if `repeats`.
    pub fn insert(&mut self, page: &[u8], repeats: bool) {
        let records: Vec<_> = records(page).collect();
        let add = |table: &mut KeyTable, index: usize, first: Entry, is_new: bool| {
            if is_new {
                table.set_word(first, 0);
            } else if repeats {
                let (entry, last) = (
                    table.append(Piece::from(&[][..]), 0, Some(records[index].1)),
                    Entry::from_word(table.word(first)),
                );
                table.set_word(entry, last.map_or(entry.word(), |last| table.word(last)));
                last.into_iter().chain([first]).for_each(|before| table.set_word(before, entry.word()));
            }
            self.rows += usize::from(is_new || repeats);
        };
        self.table.insert_all(records.len(), |index| records[index].0, |index| Some(records[index].1), add);
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
    }

    pub fn table(&self) -> &KeyTable {
        &self.table
    }

    /// Each key's first entry.
    #[inline]
    pub fn find(&self, keys: &Keys<'_>) -> Vec<Option<Entry>> {
        self.table.find_all(keys.len(), keys.getter())
    }

    /// The entries of the key whose first entry this is, in order.
    #[inline]
    pub fn entries(&self, first: Entry) -> impl Iterator<Item = Entry> {
        let after = |entry: Entry| Entry::from_word(self.table.word(entry));
        let last = after(first);
        std::iter::successors(Some(first), move |entry| match last {
            Some(last) if *entry != last => after(if *entry == first { last } else { *entry }),
            _ => None,
        })
    }

    #[inline]
    pub fn values(&self, first: Entry) -> impl Iterator<Item = Piece<'_>> {
        self.entries(first).map(|entry| self.table.value(entry))
    }
}

/// Which held keys the other side has.
pub struct Marked(Vec<AtomicU64>);

impl Marked {
    pub fn none(held: &Held) -> Self {
        Self(std::iter::repeat_with(AtomicU64::default).take(held.table.index_limit().div_ceil(64)).collect())
    }

    #[inline]
    pub fn has(&self, entry: Entry) -> bool {
        self.0[entry.index() / 64].load(Ordering::Relaxed) & 1 << (entry.index() % 64) != 0
    }

    #[inline]
    pub fn mark(&self, entry: Entry) {
        // Reading first keeps threads from fighting over the cache lines of popular keys.
        if !self.has(entry) {
            self.0[entry.index() / 64].fetch_or(1 << (entry.index() % 64), Ordering::Relaxed);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        self.0.iter().enumerate().flat_map(|(index, word)| {
            set_bits(word.load(Ordering::Relaxed)).filter_map(move |bit| Entry::from_word((index * 64 + bit) as u32))
        })
    }
}
