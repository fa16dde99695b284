//! Estimates from the first rows of a join's inputs. They steer the plan and never the result.

use std::ops::ControlFlow;

use foldhash::HashMap;

use super::bind::Side;
use crate::data::{Tally, scan};

const SAMPLE_ROWS: u64 = 8_000;
const SAMPLE_BYTES: u64 = 1 << 20;

struct KeySeen {
    count: u64,
    first: u64,
    last: u64,
}

#[derive(Default)]
pub struct Sample {
    /// The estimated number of rows that pass the filter, and of their different keys.
    pub rows: u64,
    pub distinct: u64,
    /// Their estimated size as text. Unknown for a pipe that has not ended.
    pub bytes: Option<u64>,
    pub key_bytes: u64,
    sampled: u64,
    keys: HashMap<Vec<u8>, KeySeen>,
}

impl Sample {
    pub fn of(side: &Side) -> Self {
        let (mut sample, mut read, mut bytes_read, mut key_bytes) = (Self::default(), 0, 0, 0);
        // A fault in the data ends the sample early. The job that meets it will report it.
        let stopped = scan(&*side.feed.source, |batch, bytes| {
            (read, bytes_read) = (read + batch.rows().len() as u64, bytes);
            side.feed.filter.as_ref().map_or(Ok(()), |filter| filter.apply(batch, &mut Tally::default()))?;
            for key in side.key.keys(batch)?.iter() {
                sample.sampled += 1;
                key_bytes += key.len() as u64;
                let seen = sample.keys.entry(key[..key.len().min(256)].to_vec()).or_insert(KeySeen {
                    count: 0,
                    first: sample.sampled,
                    last: 0,
                });
                (seen.count, seen.last) = (seen.count + 1, sample.sampled);
            }
            Ok(if read >= SAMPLE_ROWS || bytes >= SAMPLE_BYTES || key_bytes >= SAMPLE_BYTES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        });
        let size = side.feed.source.size();
        let scaled = |amount: u64, part: u64, whole: u64| (amount as f64 * part as f64 / whole.max(1) as f64) as u64;
        let all_rows = match (stopped, size.rows) {
            (Ok(None), _) => read,
            (_, Some(rows)) => rows,
            _ if bytes_read == 0 => size.stored / 32,
            _ => scaled(read, size.stored, bytes_read),
        };
        sample.rows = scaled(all_rows.max(read), sample.sampled, read);
        sample.bytes = size.as_text.map(|bytes| scaled(bytes, sample.sampled.max(1), read));
        sample.key_bytes = key_bytes / sample.sampled.max(1);
        sample.distinct = sample.estimate_distinct();
        sample
    }

    /// Chao's estimate from the keys seen once and twice. Keys that come in runs go on as they began.
    fn estimate_distinct(&self) -> u64 {
        let seen_times = |times| self.keys.values().filter(|seen| seen.count == times).count() as u64;
        let (seen, once) = (self.keys.len() as u64, seen_times(1));
        let in_runs = self.keys.values().filter(|seen| seen.last - seen.first + 1 == seen.count).count() as u64;
        let unseen =
            if in_runs == seen { u64::MAX / 2 } else { once * once.saturating_sub(1) / (2 * (seen_times(2) + 1)) };
        (seen + unseen).min((seen as f64 * self.rows as f64 / self.sampled.max(1) as f64) as u64)
    }

    /// The rows that keys which repeat on both sides are likely to give, and the worst of those keys.
    pub fn pairings(&self, other: &Self) -> Option<(u64, &[u8])> {
        let growth = |sample: &Self| sample.rows as f64 / sample.sampled.max(1) as f64;
        // A key that is all over the sample goes on through the file. One that sits in a run has had all its rows.
        let is_spread =
            |sample: &Self, seen: &KeySeen| seen.count >= 8 && (seen.last - seen.first) * 2 > sample.sampled;
        let pairs = |(key, own): (&'_ Vec<u8>, &KeySeen)| {
            let theirs = other.keys.get(key).filter(|theirs| theirs.count > 1 && own.count > 1 && !key.is_empty())?;
            let scale = if is_spread(self, own) && is_spread(other, theirs) {
                growth(self) * growth(other)
            } else {
                growth(self).min(growth(other))
            };
            Some(((own.count * theirs.count) as f64 * scale) as u64)
        };
        let each: Vec<_> = self.keys.iter().filter_map(|entry| Some((pairs(entry)?, &entry.0[..]))).collect();
        each.iter()
            .max()
            .map(|(_, worst)| (each.iter().fold(0u64, |sum, (pairs, _)| sum.saturating_add(*pairs)), *worst))
    }
}
