//! Ranks pairs of columns as join keys by how their values overlap.
//!
//! Two small samples of large files share hardly any keys. So a sample of each side is looked up in
//! a much longer stretch of the other, and the hits are scaled by how much of that side was read.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    data::{KeyTable, Schema, Source, is_missing, scan},
    engine::Engine,
    jobs::{LEFT, RIGHT},
};

/// A column is one bit of a mask.
const MOST_COLUMNS: usize = 128;
const SAMPLE_CELLS: usize = 80_000;
const SAMPLE_ROWS: usize = 16_000;
const STRETCH_CELLS: usize = 2_500_000;
/// For formats that are slow to read. Text reaches the limit in cells well before this.
const PATIENCE: Duration = Duration::from_millis(110);

#[derive(Clone, Debug)]
pub struct Suggestion {
    pub columns: [usize; 2],
    /// The columns as `--on` names them.
    pub names: [String; 2],
    /// About what share of the left column's different values the right column has.
    pub left_share: f64,
    /// The larger of that share and the other way round.
    pub share: f64,
    score: f64,
}

impl Suggestion {
    pub fn options(&self) -> String {
        let option = |name: &String| format!("--on {}", shlex::try_quote(name).unwrap_or_default());
        self.names.iter().dedup().map(option).join(" ")
    }

    /// Whether it is more than small numbers that happen to meet.
    pub fn is_convincing(&self) -> bool {
        self.score >= 0.1
    }
}

/// The values in one side's first rows.
#[derive(Default)]
struct Values {
    /// An entry's word is its place in `held_by`.
    table: KeyTable,
    held_by: Vec<u128>,
    columns: Vec<ColumnFacts>,
}

#[derive(Clone, Copy, Default)]
struct ColumnFacts {
    cells: usize,
    distinct: usize,
    numbers: usize,
}

impl ColumnFacts {
    fn uniqueness(self) -> f64 {
        self.distinct as f64 / self.cells.max(1) as f64
    }
}

fn width(source: &dyn Source) -> usize {
    source.schema().width().min(MOST_COLUMNS)
}

/// Visits each column of each batch, with its trimmed cells, up to about `most_rows`.
/// Returns the share of the source that was read.
fn read(
    source: &dyn Source,
    most_rows: usize,
    most_bytes: u64,
    deadline: Instant,
    mut visit: impl FnMut(usize, &[&[u8]]),
) -> f64 {
    let (size, mut rows, mut bytes) = (source.size(), 0, 0);
    let stopped = scan(source, |batch, read| {
        for column in 0..width(source) {
            let cells = batch.column(column)?;
            let values = batch
                .rows()
                .iter()
                .map(|row| cells.cell(*row).trim_ascii())
                .filter(|value| (1..=256).contains(&value.len()));
            visit(column, &values.collect_vec());
        }
        (rows, bytes) = (rows + batch.rows().len(), read);
        Ok(if rows >= most_rows || bytes >= most_bytes || Instant::now() > deadline {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    });
    let share = size.rows.map_or(bytes as f64 / size.stored.max(1) as f64, |all| rows as f64 / all.max(1) as f64);
    if matches!(stopped, Ok(None)) { 1.0 } else { share.clamp(1e-9, 1.0) }
}

impl Values {
    fn of(source: &dyn Source, most_bytes: u64, deadline: Instant) -> Self {
        let mut values = Self { columns: vec![ColumnFacts::default(); width(source)], ..Self::default() };
        let Self { table, held_by, columns } = &mut values;
        read(
            source,
            SAMPLE_ROWS.min(SAMPLE_CELLS / width(source).max(1)),
            most_bytes / 4,
            deadline,
            |column, cells| {
                let (facts, cells) =
                    (&mut columns[column], cells.iter().filter(|cell| !is_missing(cell)).collect_vec());
                facts.cells += cells.len();
                facts.numbers += cells
                    .iter()
                    .filter(|cell| cell.iter().all(|byte| byte.is_ascii_digit() || b".-".contains(byte)))
                    .count();
                let numbers = table.number_all(cells.len(), |index| (*cells[index]).into());
                held_by.resize(table.len(), 0);
                for number in numbers {
                    let mask = &mut held_by[number as usize];
                    facts.distinct += usize::from(*mask >> column & 1 == 0);
                    *mask |= 1 << column;
                }
            },
        );
        values
    }

    /// For each pair of an own column and one of `other`, how many sampled values it has; and how much of it was read.
    fn found_in(
        &self,
        other: &dyn Source,
        most_bytes: u64,
        deadline: Instant,
    ) -> (HashMap<(usize, usize), usize>, f64) {
        let mut seen_in = vec![0u128; self.held_by.len()];
        let share = read(other, STRETCH_CELLS / width(other).max(1), most_bytes, deadline, |column, cells| {
            let found = self.table.find_all(cells.len(), |index| cells[index].into());
            found.into_iter().flatten().for_each(|entry| seen_in[self.table.word(entry) as usize] |= 1 << column);
        });
        let bits = |mask: u128| {
            std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)))
                .take_while(|mask| *mask != 0)
                .map(|mask| mask.trailing_zeros() as usize)
        };
        let mut hits = HashMap::default();
        for (own, theirs) in self.held_by.iter().zip(seen_in).filter(|(_, theirs)| *theirs != 0) {
            bits(*own)
                .flat_map(|own| bits(theirs).map(move |theirs| (own, theirs)))
                .for_each(|pair| *hits.entry(pair).or_default() += 1);
        }
        (hits, share)
    }
}

/// The likeliest pairs first, from at most `most_bytes` of each side.
pub fn suggest_keys(engine: &Engine, sources: [&dyn Source; 2], most_bytes: u64) -> Vec<Suggestion> {
    let deadline = Instant::now() + PATIENCE;
    let look = |side: usize| {
        let values = Values::of(sources[side], most_bytes, deadline);
        let (hits, share) = values.found_in(sources[1 - side], most_bytes, deadline);
        (values.columns, hits, share)
    };
    let looks: [_; 2] = engine.pool.install(|| rayon::join(|| look(LEFT), || look(RIGHT))).into();
    let pairs = looks[LEFT]
        .1
        .keys()
        .copied()
        .chain(looks[RIGHT].1.keys().map(|(right, left)| (*left, *right)))
        .sorted()
        .dedup();
    let suggestion = |(left, right): (usize, usize)| {
        let columns = [left, right];
        let facts = [LEFT, RIGHT].map(|side| looks[side].0[columns[side]]);
        let hits = [LEFT, RIGHT]
            .map(|side| looks[side].1.get(&(columns[side], columns[1 - side])).copied().unwrap_or(0) as f64);
        // A part of a column of repeating values has nearly all of them. A part of a unique column has only its share.
        let coverage = |side: usize| looks[side].2.powf(facts[1 - side].uniqueness().powi(4));
        let shares =
            [LEFT, RIGHT].map(|side| (hits[side] / facts[side].distinct.max(1) as f64 / coverage(side)).min(1.0));
        // A key refers to a column that is nearly unique, and a few hits can be chance.
        let refers = |side: usize| {
            shares[side] * (0.05 + facts[1 - side].uniqueness().powi(2)) * hits[side] / (hits[side] + 2.0)
        };
        let is_numeric = facts.iter().all(|facts| facts.numbers * 10 > facts.cells * 9);
        let schemas = sources.map(|source| source.schema());
        let [left_name, right_name] =
            [LEFT, RIGHT].map(|side| Schema::fold(&schemas[side].columns[columns[side]].name));
        // Nearly every name holds `id`.
        let is_part = |part: &str, whole: &str| part.len() > 2 && whole.contains(part);
        // As `cust_no` names customers.csv.
        let names_table = |name: &str, side: usize| {
            let table = Schema::fold(sources[side].name().rsplit('/').next().unwrap_or_default());
            is_part(name.split(['_', ' ']).next().unwrap_or_default(), &table)
        };
        let naming = match schemas.iter().all(|schema| schema.named) {
            true if left_name == right_name => 1.5,
            true if is_part(&left_name, &right_name) || is_part(&right_name, &left_name) => 1.25,
            true if names_table(&left_name, RIGHT) || names_table(&right_name, LEFT) => 1.25,
            _ => 1.0,
        };
        // Any short run of serial numbers lies inside a longer one. A true pair also covers much of each other.
        let fit = refers(LEFT).max(refers(RIGHT)) * (1.0 + shares[LEFT].min(shares[RIGHT]) / 5.0);
        Suggestion {
            columns,
            names: [LEFT, RIGHT].map(|side| schemas[side].list(&columns[side..=side])),
            left_share: shares[LEFT],
            share: shares[LEFT].max(shares[RIGHT]),
            score: (fit + refers(LEFT).min(refers(RIGHT)) / 10.0) * naming * if is_numeric { 0.5 } else { 1.0 },
        }
    };
    pairs.map(suggestion).sorted_by(|a, b| b.score.total_cmp(&a.score)).take(8).collect()
}
