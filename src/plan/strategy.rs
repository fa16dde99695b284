//! Chooses a join's strategy, as the MapReduce literature does, and says why.

use super::{Bound, sample::Sample};
use crate::{
    data::{KeyTable, words},
    jobs::{LEFT, RIGHT},
    pipeline::Strategy,
};

/// Below this, every strategy takes a few milliseconds.
const SMALL: u64 = 4 << 20;

/// What holding a row costs, and what one more pass over a row costs, in about nanoseconds.
/// A table that has left the cache also slows each lookup.
const HOLD_COST: u64 = 45;
const PASS_COST: u64 = 10;
const CACHE_MISS_COST: u64 = 6;
const CACHED_BYTES: u64 = 24 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinPlan {
    Semijoin,
    Replicated { held: usize },
    Repartition,
}

impl JoinPlan {
    pub fn strategy(self) -> Strategy {
        match self {
            Self::Semijoin => Strategy::Semijoin,
            Self::Replicated { .. } => Strategy::Replicated,
            Self::Repartition => Strategy::Repartition,
        }
    }
}

pub fn choose(bound: &Bound, samples: &[Sample; 2], budget: u64) -> (JoinPlan, String) {
    let [left, right] = [LEFT, RIGHT].map(|side| bound.sides[side].table.name());
    let only_keys = bound.step.how.only_filters();
    let key_set =
        |side: usize| KeyTable::estimate(samples[side].distinct, samples[side].distinct * samples[side].key_bytes);
    let whole = |side: usize| {
        if only_keys {
            Some(key_set(side))
        } else {
            samples[side].bytes.map(|bytes| KeyTable::estimate(samples[side].rows, bytes))
        }
    };
    let fits = |side: usize| samples[side].bytes.is_some() && whole(side).is_some_and(|bytes| bytes <= budget);
    let about =
        |side: usize| whole(side).map_or("of unknown size".into(), |bytes| format!("about {}", words::bytes(bytes)));
    match bound.step.strategy {
        Strategy::Auto => {}
        Strategy::Semijoin => return (JoinPlan::Semijoin, "it was asked for".into()),
        Strategy::Repartition => return (JoinPlan::Repartition, "it was asked for".into()),
        // Holding the right side keeps the left's order.
        Strategy::Replicated if fits(RIGHT) || !fits(LEFT) => {
            return (JoinPlan::Replicated { held: RIGHT }, "it was asked for".into());
        }
        Strategy::Replicated => {
            return (
                JoinPlan::Replicated { held: LEFT },
                format!("it was asked for, and of the two only {left} fits in memory"),
            );
        }
    }
    if bound.sides.iter().all(|side| side.feed.source.size().as_text.is_some_and(|bytes| bytes <= SMALL)) {
        return (JoinPlan::Semijoin, "both inputs are small, and this strategy has the most to show".into());
    }

    let [left_rows, right_rows] = [LEFT, RIGHT].map(|side| samples[side].rows);
    let lookups = |rows: u64, table_bytes: u64| if table_bytes > CACHED_BYTES { rows * CACHE_MISS_COST } else { 0 };
    let holding = |side: usize| {
        // One thread inserts every row, even when only keys are kept.
        let kept = if only_keys { samples[side].distinct } else { samples[side].rows };
        kept * HOLD_COST
            + (samples[side].rows - kept) * PASS_COST / 2
            + lookups(samples[1 - side].rows, whole(side).unwrap_or(0))
    };
    let mut choices = Vec::new();
    let what = if only_keys { "the keys of " } else { "" };
    if fits(RIGHT) {
        choices.push((
            holding(RIGHT),
            JoinPlan::Replicated { held: RIGHT },
            format!("memory can hold {what}{right} ({}) while {left} streams past", about(RIGHT)),
        ));
    }
    if fits(LEFT) {
        let again = if only_keys || bound.step.how.keeps_unmatched(LEFT) { left_rows * PASS_COST } else { 0 };
        // It gives up the left's order, so it has to be clearly better.
        let cost = (holding(LEFT) + again) * if only_keys { 4 } else { 6 } / 4;
        choices.push((
            cost,
            JoinPlan::Replicated { held: LEFT },
            format!("memory can hold {what}{left} ({}), the smaller side, while {right} streams past", about(LEFT)),
        ));
    }
    let keyed = if only_keys { RIGHT } else { LEFT };
    let keys = samples[keyed].distinct;
    let collecting = keys * HOLD_COST * 3 / 2 + lookups(left_rows + right_rows, key_set(keyed));
    if only_keys && key_set(RIGHT) <= budget {
        choices.push((
            collecting,
            JoinPlan::Semijoin,
            format!("{right} has only about {} different keys, which memory can hold", words::brief(keys)),
        ));
    } else if !only_keys {
        let share = (keys as f64 / samples[RIGHT].distinct.max(1) as f64).min(1.0);
        let [rows, bytes] = [right_rows, whole(RIGHT).unwrap_or(0)].map(|amount| (amount as f64 * share) as u64);
        if key_set(LEFT).max(bytes) <= budget {
            let cost =
                left_rows * PASS_COST + collecting + rows * (HOLD_COST + 2 * PASS_COST) + lookups(left_rows, bytes);
            let reason = format!(
                "{left} has about {} different keys, so only the matching part of {right} needs holding",
                words::brief(keys)
            );
            choices.push((cost, JoinPlan::Semijoin, reason));
        }
    }
    let is_piped = samples.iter().any(|sample| sample.bytes.is_none());
    match choices.into_iter().min_by_key(|(cost, ..)| *cost) {
        _ if is_piped && !fits(RIGHT) => {
            (JoinPlan::Semijoin, "a pipe's size is unknown, and this strategy holds the least".into())
        }
        Some((_, plan, reason)) => (plan, reason),
        None => (
            JoinPlan::Repartition,
            format!("neither input fits in the {} that a join may hold, even pared down", words::bytes(budget)),
        ),
    }
}
