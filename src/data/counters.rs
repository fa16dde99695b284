//! Hadoop's counters and ours, and the oddities that become warnings.

use std::collections::BTreeMap;

use strum::{EnumCount, EnumIter, EnumMessage, IntoEnumIterator, IntoStaticStr};

use super::words::counted;

/// Something that a job counts as it works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, EnumIter, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Counter {
    /// Rows that the mappers read
    MapInputRecords,
    /// Rows that did not pass the filter
    FilteredOutRecords,
    /// Rows left without a partner or a place because their key is empty
    EmptyKeyRecords,
    /// Rows whose key the other side has
    MatchedRecords,
    /// Rows whose key the other side lacks
    UnmatchedRecords,
    /// Left rows of a join that passed the filter
    LeftRecords,
    /// Left rows of a join that found a partner
    LeftMatchedRecords,
    /// Rows that could not be read and were set aside
    BadRecords,
    /// Rows of bare separators, and lines that the pattern did not match
    SkippedRecords,
    /// Rows or keys held in memory for every mapper to look up
    BroadcastRecords,
    /// Records that the mappers passed on, after their own de-duplication
    MapOutputRecords,
    /// Records that went into a mapper's table of keys
    CombineInputRecords,
    /// Records that came out of a mapper's table of keys
    CombineOutputRecords,
    /// Bytes that moved from mappers to reducers
    ReduceShuffleBytes,
    /// Distinct keys that reached the reducers
    ReduceInputGroups,
    /// Records that reached the reducers
    ReduceInputRecords,
    /// Rows that the reducers wrote
    ReduceOutputRecords,
    /// Records written to temporary files for lack of memory
    SpilledRecords,
    /// Bytes read from the job's inputs
    BytesRead,
    /// Bytes that an earlier run had read already, and that were only checked
    BytesReused,
    /// Bytes of output, before any compression
    BytesWritten,
}

impl Counter {
    /// The name in a report, such as `map_input_records`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn meaning(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    /// Whether it depends on scheduling and reuse, and not on the data alone.
    pub(crate) fn is_physical(self, has_reducers: bool) -> bool {
        use Counter::*;
        let is_shuffled =
            matches!(self, CombineInputRecords | CombineOutputRecords | ReduceInputRecords | SpilledRecords);
        self.counts_bytes() || is_shuffled || (self == MapOutputRecords && has_reducers)
    }

    pub(crate) fn counts_bytes(self) -> bool {
        matches!(self, Self::ReduceShuffleBytes | Self::BytesRead | Self::BytesReused | Self::BytesWritten)
    }
}

/// Something in the data that is no error, but that the user should hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    BadRow,
    ShortRow,
    CellSpansLines,
    LineWithoutMatch,
    MissingNumber,
    /// Counts 1 or 0 for whether a batch ends with a total. Only the last batch's word stands.
    EndsWithTotal,
}

#[derive(Clone, Debug)]
struct Sighting {
    count: u64,
    task: u64,
    example: String,
}

/// Counts and remarks: one task's, or a whole job's.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    counts: [u64; Counter::COUNT],
    remarks: BTreeMap<(String, Remark), Sighting>,
    /// The largest values that mappers saw, for reducers to go by.
    peaks: Vec<u32>,
}

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, counter: Counter, amount: usize) {
        self.counts[counter as usize] += amount as u64;
    }

    pub(crate) fn set(&mut self, counter: Counter, amount: u64) {
        self.counts[counter as usize] = amount;
    }

    /// One counter's value.
    pub fn get(&self, counter: Counter) -> u64 {
        self.counts[counter as usize]
    }

    /// Every counter, in the order in which a record meets them.
    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> + '_ {
        Counter::iter().map(|counter| (counter, self.get(counter)))
    }

    /// Notes `count` sightings in `subject`. `example` says where the first was.
    pub(crate) fn remark(&mut self, remark: Remark, subject: &str, count: usize, example: impl FnOnce() -> String) {
        if count > 0 || remark == Remark::EndsWithTotal {
            let example = if count > 0 { example() } else { String::new() };
            self.note((subject.into(), remark), Sighting { count: count as u64, task: 0, example });
        }
    }

    fn note(&mut self, key: (String, Remark), new: Sighting) {
        let Some(old) = self.remarks.get_mut(&key) else {
            self.remarks.insert(key, new);
            return;
        };
        if key.1 != Remark::EndsWithTotal {
            old.count += new.count;
            if new.task < old.task {
                (old.task, old.example) = (new.task, new.example);
            }
        } else if new.task >= old.task {
            *old = new;
        }
    }

    /// Adds a task's tally. Its number decides which example comes first.
    pub(crate) fn absorb(&mut self, other: Self, task: u64) {
        self.counts.iter_mut().zip(other.counts).for_each(|(sum, count)| *sum += count);
        other.peaks.iter().enumerate().for_each(|(slot, value)| self.raise(slot, *value));
        for (key, sighting) in other.remarks {
            self.note(key, Sighting { task, ..sighting });
        }
    }

    pub(crate) fn raise(&mut self, slot: usize, value: u32) {
        self.peaks.resize(self.peaks.len().max(slot + 1), 0);
        self.peaks[slot] = self.peaks[slot].max(value);
    }

    pub(crate) fn peak(&self, slot: usize) -> u32 {
        self.peaks.get(slot).copied().unwrap_or(0)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> + '_ {
        self.remarks.iter().filter(|(_, seen)| seen.count > 0).map(
            |((subject, remark), Sighting { count, example, .. })| {
                let what = match remark {
                    Remark::BadRow => format!("skipped {}", counted(*count, "bad row")),
                    Remark::ShortRow => format!("padded {} with empty cells", counted(*count, "short row")),
                    Remark::CellSpansLines => {
                        format!(
                            "read {} across lines (--quote none reads quotes as data)",
                            counted(*count, "quoted cell")
                        )
                    }
                    Remark::LineWithoutMatch => format!("{} did not match the pattern", counted(*count, "line")),
                    Remark::MissingNumber => format!("took {} for a missing number", counted(*count, "cell")),
                    Remark::EndsWithTotal => {
                        return format!("{example}: the last row looks like a total, and was read as data");
                    }
                };
                format!("{subject}: {what}; the first is at {example}")
            },
        )
    }
}
