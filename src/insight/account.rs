//! The exact account of a step's keys: the overlap, the hottest keys, and the near misses.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use parking_lot::Mutex;

use super::{Inquiry, NearMiss, inquiry::count_in};
use crate::{
    data::{Batch, Column, ColumnView, Dataset, Kind, Result, words},
    engine::{Feed, Order},
    jobs::{LEFT, RIGHT, RowsPerInput},
    pipeline::Op,
    plan::{Bound, Side},
};

const HOTTEST: usize = 8;

/// The keys that one combination of inputs holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub keys: u64,
    /// Their rows in each input.
    pub rows: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HotKey {
    /// The rows that it gives a join, or else that it has.
    weight: Reverse<u64>,
    pub key: String,
    pub rows: Vec<u64>,
}

#[derive(Default)]
struct Summary {
    shares: BTreeMap<u64, Share>,
    most_rows: [u64; 2],
    pairs: u64,
    hottest: Vec<HotKey>,
}

pub struct Account {
    /// Every key, with its rows in each input.
    pub keys: Arc<Dataset>,
    pub names: Vec<String>,
    /// By the inputs that hold the keys, one bit each. Rows with an empty key are under 0.
    pub shares: BTreeMap<u64, Share>,
    /// For two inputs: the most rows that a shared key has on each side, and the pairs of rows that match.
    pub most_rows: [u64; 2],
    pub pairs: u64,
    pub hottest: Vec<HotKey>,
    pub near_misses: Vec<NearMiss>,
    layout: Layout,
}

/// Where things are in a table of keys.
#[derive(Clone, Copy)]
struct Layout {
    parts: usize,
    inputs: usize,
}

impl Layout {
    fn columns<'b>(self, batch: &'b Batch<'_>) -> Result<Vec<ColumnView<'b>>> {
        batch.columns(&(0..self.parts + self.inputs).collect_vec())
    }

    /// The inputs that hold a row's key, or 0 for the empty key.
    fn tags(self, columns: &[ColumnView<'_>], row: u32) -> u64 {
        let (key, counts) = columns.split_at(self.parts);
        let tags = counts
            .iter()
            .enumerate()
            .fold(0, |tags, (input, count)| tags | u64::from(count.cell(row) != b"0") << input);
        if key.iter().all(|part| part.cell(row).is_empty()) { 0 } else { tags }
    }

    fn feed(self, keys: &Arc<Dataset>, wanted: impl Fn(u64) -> bool + Send + Sync + 'static) -> Feed {
        Feed::new(keys.clone(), 0).narrowed(move |batch: &Batch<'_>| {
            let columns = self.columns(batch)?;
            Ok(batch.rows().iter().copied().filter(|row| wanted(self.tags(&columns, *row))).collect())
        })
    }
}

/// Short names for inputs, which differ even when the inputs are the same.
fn labels(sides: &[&Side]) -> Vec<String> {
    let whole = sides.iter().map(|side| side.table.name()).collect_vec();
    let short = whole.iter().map(|name| name.trim_end_matches('/').rsplit('/').next().unwrap_or(name)).collect_vec();
    let names = if short.iter().all_unique() { short } else { whole };
    let label = |(index, name): (usize, &&str)| {
        if names.iter().all_unique() { name.to_string() } else { format!("{name} ({})", index + 1) }
    };
    names.iter().enumerate().map(label).collect()
}

impl Inquiry {
    /// Each key of these sides of a step, with its rows in each.
    pub fn key_counts(&self, bound: &Bound, sides: &[usize], order: Order) -> Result<Arc<Dataset>> {
        let sides = sides.iter().map(|side| &bound.sides[*side]).collect_vec();
        let (labels, mut schema) = (labels(&sides), bound.key_schema());
        schema.named = true;
        match &labels[..] {
            [_] => schema.extend([Column::new("rows", Kind::INTEGER)], "_2"),
            _ => schema.extend(
                labels.iter().map(|label| Column::new(label, Kind::INTEGER)).chain([Column::new("in", Kind::Text)]),
                "_2",
            ),
        }
        self.fold(
            sides.iter().map(|side| (side.feed.clone(), side.key.clone())).collect(),
            RowsPerInput(labels),
            schema,
            order,
        )
    }

    pub fn account(&self, bound: &Bound, order: Order) -> Result<Account> {
        let layout = Layout { parts: bound.sides[0].key.columns.len(), inputs: bound.sides.len() };
        let keys = self.key_counts(bound, &(0..layout.inputs).collect_vec(), order)?;
        let total = Mutex::new(Summary::default());
        self.job("overlap").map_with(
            &[Feed::new(keys.clone(), 0)],
            Summary::default,
            |summary, _, batch, _, _| summary.add(layout, bound.step.op == Op::Join, batch),
            |summary, _| {
                total.lock().absorb(summary);
                Ok(())
            },
        )?;
        let Summary { shares, most_rows, pairs, hottest } = total.into_inner();
        let near_misses = match shares.get(&1) {
            Some(left_only) if layout.inputs == 2 => {
                let key = [LEFT, RIGHT].map(|side| bound.sides[side].key.alone());
                self.near_misses(
                    &key,
                    &layout.feed(&keys, |tags| tags == 1),
                    left_only.keys,
                    &layout.feed(&keys, |tags| tags & 2 != 0),
                )?
            }
            _ => Vec::new(),
        };
        Ok(Account {
            keys,
            names: labels(&bound.sides.iter().collect_vec()),
            shares,
            most_rows,
            pairs,
            hottest,
            near_misses,
            layout,
        })
    }
}

impl Summary {
    fn add(&mut self, layout: Layout, is_join: bool, batch: &Batch<'_>) -> Result<()> {
        let (columns, mut rows) = (layout.columns(batch)?, Vec::new());
        for &row in batch.rows() {
            rows.clear();
            rows.extend(columns[layout.parts..].iter().map(|count| count_in(count.cell(row))));
            let tags = layout.tags(&columns, row);
            self.shares.entry(tags).or_default().add(1, &rows);
            let mut weight = if is_join || tags == 0 { 0 } else { rows.iter().sum() };
            if let (3, &[left, right]) = (tags, &rows[..]) {
                self.most_rows = [self.most_rows[LEFT].max(left), self.most_rows[RIGHT].max(right)];
                self.pairs = self.pairs.saturating_add(left.saturating_mul(right));
                weight = if is_join { left.saturating_mul(right) } else { weight };
            }
            let is_hot = rows.iter().any(|count| *count > 1) && weight > 1;
            if is_hot && self.hottest.get(HOTTEST - 1).is_none_or(|coolest| weight >= coolest.weight.0) {
                let key = columns[..layout.parts].iter().map(|part| String::from_utf8_lossy(part.cell(row))).join(", ");
                self.note_hot([HotKey { weight: Reverse(weight), key, rows: rows.clone() }]);
            }
        }
        Ok(())
    }

    fn note_hot(&mut self, keys: impl IntoIterator<Item = HotKey>) {
        self.hottest.extend(keys);
        self.hottest.sort();
        self.hottest.truncate(HOTTEST);
    }

    fn absorb(&mut self, other: Self) {
        other
            .shares
            .into_iter()
            .for_each(|(tags, share)| self.shares.entry(tags).or_default().add(share.keys, &share.rows));
        self.most_rows = [LEFT, RIGHT].map(|side| self.most_rows[side].max(other.most_rows[side]));
        self.pairs = self.pairs.saturating_add(other.pairs);
        self.note_hot(other.hottest);
    }
}

impl Share {
    fn add(&mut self, keys: u64, rows: &[u64]) {
        self.keys += keys;
        self.rows.resize(rows.len(), 0);
        self.rows.iter_mut().zip(rows).for_each(|(sum, rows)| *sum += rows);
    }
}

impl Account {
    pub fn share(&self, tags: u64) -> Share {
        self.shares.get(&tags).cloned().unwrap_or_else(|| Share { keys: 0, rows: vec![0; self.names.len()] })
    }

    /// The combinations to show: for two inputs always left, both and right; for more, the largest first.
    pub fn combinations(&self) -> Vec<u64> {
        match self.names.len() {
            2 => vec![1, 3, 2],
            _ => self
                .shares
                .iter()
                .filter(|(tags, _)| **tags != 0)
                .sorted_by_key(|(_, share)| Reverse(share.keys))
                .map(|(tags, _)| *tags)
                .collect(),
        }
    }

    pub fn label(&self, tags: u64) -> String {
        let holders = self
            .names
            .iter()
            .enumerate()
            .filter(|(input, _)| tags >> input & 1 == 1)
            .map(|(_, name)| name)
            .collect_vec();
        match (holders.len(), self.names.len()) {
            (0, _) => "empty key".into(),
            (1, 1) => format!("in {}", holders[0]),
            (1, _) => format!("{} only", holders[0]),
            (2, 2) => "both".into(),
            (some, all) if some == all => "all".into(),
            _ => holders.iter().join(" + "),
        }
    }

    /// A share's rows in each input that has any, as in `12 + 3 rows`.
    pub fn rows_of(&self, tags: u64) -> String {
        let share = self.share(tags);
        let rows = share
            .rows
            .iter()
            .enumerate()
            .filter(|(input, _)| tags == 0 || tags >> input & 1 == 1)
            .map(|(_, rows)| *rows)
            .collect_vec();
        if let [only] = rows[..] {
            words::counted(only, "row")
        } else {
            format!("{} rows", rows.into_iter().map(words::grouped).join(" + "))
        }
    }

    /// The keys that exactly these inputs hold.
    pub fn keys_in(&self, tags: u64) -> Feed {
        self.layout.feed(&self.keys, move |own| own == tags)
    }

    /// Such as `many-to-one`, for two inputs that share a key.
    pub fn cardinality(&self) -> Option<String> {
        let [left, right] = self.most_rows.map(|rows| if rows > 1 { "many" } else { "one" });
        (self.pairs > 0).then(|| format!("{left}-to-{right}"))
    }
}
