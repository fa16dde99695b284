//! The quick look that every run gets: warnings about near misses and about a wrong key.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{near_misses::Matcher, spelt_out, suggest_keys};
use crate::{
    data::{Error, ErrorKind, Tally, scan, words},
    engine::Engine,
    jobs::{Held, LEFT, RIGHT},
    pipeline::{Op, SetOp},
    plan::{Run, StepRun},
};

/// The check reads this share of the step's bytes, and at least so many. It runs on one thread.
const SAMPLED_SHARE: u64 = 400;
const LEAST_SAMPLE: u64 = 256 << 10;

pub fn check(engine: &Engine, step: &StepRun) -> Vec<String> {
    let bound = &step.bound;
    if bound.sides.len() != 2 || bound.step.op == Op::Set(SetOp::Union) {
        return Vec::new();
    }
    let bytes =
        (bound.sides.iter().map(|side| side.feed.source.size().stored).sum::<u64>() / SAMPLED_SHARE).max(LEAST_SAMPLE);
    let mut warnings = near_misses(step, bytes);
    let is_explained = !warnings.is_empty();
    warnings.extend(wrong_key(engine, step, bytes, is_explained));
    warnings
}

/// The warnings about wrong keys alone, for a caller that counts the near misses exactly.
pub fn wrong_keys(engine: &Engine, steps: &[StepRun]) -> Vec<String> {
    steps.iter().filter_map(|step| wrong_key(engine, step, u64::MAX, false)).collect()
}

/// Compares keys that the job found unmatched with the first `bytes` of the right side.
fn near_misses(step: &StepRun, bytes: u64) -> Vec<String> {
    let (sides, missed) = (&step.bound.sides, step.misses.keys());
    if missed.is_empty() {
        return Vec::new();
    }
    let mut matcher = Matcher::new(&[LEFT, RIGHT].map(|side| sides[side].key.clone()));
    let (mut held, mut form, mut page) = (Held::default(), Vec::new(), Vec::new());
    missed.iter().for_each(|key| matcher.record(key, &mut form, &mut page));
    held.insert(&page, true);
    matcher.hold(held);
    let mut rows = 0;
    let stopped = scan(&*sides[RIGHT].feed.source, |batch, read| {
        rows += batch.rows().len() as u64;
        if read.max(rows * 8) > bytes + (64 << 10) {
            return Ok(ControlFlow::Break(()));
        }
        sides[RIGHT].feed.filter.as_ref().map_or(Ok(()), |filter| filter.apply(batch, &mut Tally::default()))?;
        matcher.try_right(batch).map(ControlFlow::Continue)
    });
    matcher.count();
    let is_exact = matches!(stopped, Ok(None)) && step.misses.has_room();
    let (prefix, suffix) = if is_exact { ("", "") } else { ("in a sample, ", "; --explain counts them all") };
    let warning = |near: super::NearMiss| {
        let (left, right) = near.examples.first()?;
        Some(format!(
            "{prefix}{} of {} would match in {} but for {}, such as {} and {}; try {}{suffix}",
            words::counted(near.keys, "unmatched key"),
            sides[LEFT].table.name(),
            sides[RIGHT].table.name(),
            near.difference(),
            spelt_out(left),
            spelt_out(right),
            near.remedy(),
        ))
    };
    matcher.finish().into_iter().filter_map(warning).collect()
}

/// When next to nothing matched, looks for a pair of columns that overlaps better.
fn wrong_key(engine: &Engine, step: &StepRun, bytes: u64, is_explained: bool) -> Option<String> {
    let (matched, rows) = step.matches().filter(|(matched, rows)| matched * 100 < *rows)?;
    let sides = &step.bound.sides;
    let [left, right] = [LEFT, RIGHT].map(|side| sides[side].table.source());
    if right.size().as_text == Some(0) {
        return None;
    }
    let suggestions = suggest_keys(engine, [&*left, &*right], if matched == 0 { u64::MAX } else { bytes });
    let is_current = |columns: [usize; 2]| {
        sides[LEFT].key.columns.iter().zip(&sides[RIGHT].key.columns).contains(&(&columns[LEFT], &columns[RIGHT]))
    };
    let better = suggestions
        .first()
        .filter(|best| !is_current(best.columns) && best.is_convincing() && (matched == 0 || best.left_share >= 0.2));
    let found = match matched {
        0 => format!("no row of {} found a partner in {}", left.name(), right.name()),
        _ => format!(
            "only {} of {} in {} found a partner",
            words::grouped(matched),
            words::counted(rows, "row"),
            left.name()
        ),
    };
    match better {
        Some(better) => Some(format!(
            "{found}; {} and {} overlap better: try {}",
            better.names[LEFT],
            better.names[RIGHT],
            better.options()
        )),
        None if is_explained => (matched == 0).then_some(found),
        None => (matched == 0).then(|| format!("{found}; check --on")),
    }
}

/// Gives the error of a join with no key a remedy that lists the likely pairs.
pub fn with_likely_keys(engine: &Engine, run: &Run, error: Error) -> Error {
    let unkeyed = run
        .pipeline
        .steps
        .iter()
        .filter(|step| step.op == Op::Join && step.from.iter().all(|input| input.on.is_none()));
    let inputs = unkeyed.exactly_one().ok().filter(|_| error.kind() == ErrorKind::NoKey).and_then(|step| {
        let inputs = &run.state().inputs;
        inputs.get(&step.from[LEFT].name).cloned().zip(inputs.get(&step.from[RIGHT].name).cloned())
    });
    let Some((left, right)) = inputs else { return error };
    let likely =
        suggest_keys(engine, [&*left, &*right], u64::MAX).iter().take(3).map(|pair| pair.options()).join(", or ");
    if likely.is_empty() { error } else { error.remedy(format!("by their values, the likely keys are {likely}")) }
}
