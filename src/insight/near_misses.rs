//! Unmatched keys that would match under a looser rule.
//!
//! The left keys are held under their loosest form, and the right keys stream past. Only keys that
//! meet in that form are then tried under each rule.

use std::sync::atomic::{AtomicU32, Ordering};

use itertools::Itertools;
use parking_lot::Mutex;
use strum::IntoEnumIterator;

use super::Inquiry;
use crate::{
    data::{Batch, KeySpec, KeyTable, Matching, Result, Rule, key_parts, words, write_record},
    engine::Feed,
    jobs::{Held, LEFT, RIGHT},
};

const EXAMPLES: usize = 3;
/// Enough spellings of one key to find every rule, and few enough that no input makes the work quadratic.
const MOST_TRIES: u32 = 64;

/// The left-only keys that one change to `--match` would match.
#[derive(Clone, Debug)]
pub struct NearMiss {
    /// The whole new value of `--match`.
    pub matching: Matching,
    /// The rules that it adds. None means that it only gives up `exact`.
    pub rules: Vec<Rule>,
    pub keys: u64,
    /// Pairs of a left and a right key.
    pub examples: Vec<(String, String)>,
}

impl NearMiss {
    /// As in "differ only by case".
    pub fn difference(&self) -> String {
        let name = |rule: &Rule| match rule {
            Rule::Case => "case",
            Rule::Number => "the spelling of a number",
            Rule::Date => "the spelling of a date",
            Rule::Invisible => "invisible characters",
        };
        if self.rules.is_empty() {
            "spaces or the form of an accent".into()
        } else {
            self.rules.iter().map(name).join(" and ")
        }
    }

    pub fn remedy(&self) -> String {
        if self.rules.is_empty() { "leaving out --match exact".into() } else { format!("--match {}", self.matching) }
    }
}

/// A key in quotes, with the characters that can't be seen spelt out.
pub fn spelt_out(key: &str) -> String {
    let spell = |c: char| if Matching::is_invisible(c) { format!("<U+{:04X}>", c as u32) } else { c.to_string() };
    words::quoted(key.chars().take(200).map(spell).collect::<String>())
}

pub struct Matcher {
    keys: [KeySpec; 2],
    /// Each way to loosen the match, those with fewer rules first, with the keys under it.
    candidates: Vec<(NearMiss, [KeySpec; 2])>,
    loosest: [KeySpec; 2],
    left: Held,
    /// For each left entry: a bit for each candidate that matches it, and above those how often it was tried.
    verdicts: Vec<AtomicU32>,
    examples: Mutex<Vec<Vec<(String, String)>>>,
}

impl Matcher {
    pub fn new(keys: &[KeySpec; 2]) -> Self {
        let current = keys[LEFT].matching;
        let under = |matching| keys.each_ref().map(|key| key.supposing(matching));
        let candidate = |rules: Vec<Rule>| {
            let matching =
                rules.iter().fold(if current.is_exact() { Matching::default() } else { current }, |matching, rule| {
                    matching.with(*rule)
                });
            (matching != current)
                .then(|| (NearMiss { matching, rules, keys: 0, examples: Vec::new() }, under(matching)))
        };
        let candidates = Rule::iter().filter(|rule| !current.has(*rule)).powerset().filter_map(candidate).collect_vec();
        let examples = Mutex::new(vec![Vec::new(); candidates.len()]);
        Self {
            keys: keys.clone(),
            candidates,
            loosest: under(Matching::loosest()),
            left: Held::default(),
            verdicts: Vec::new(),
            examples,
        }
    }

    /// A record that holds a left key, for [`Self::hold`].
    pub fn record(&self, key: &[u8], form: &mut Vec<u8>, page: &mut Vec<u8>) {
        self.loosest[LEFT].form_of(key_parts(key, self.keys[LEFT].columns.len()), form);
        write_record(page, &form[..], |out| out.extend_from_slice(key));
    }

    pub fn hold(&mut self, left: Held) {
        // An entry takes at least three places in its table.
        self.verdicts = std::iter::repeat_with(AtomicU32::default).take(left.table().index_limit() / 3 + 1).collect();
        self.left = left;
    }

    /// Tries a batch of right rows against the held keys.
    pub fn try_right(&self, batch: &Batch<'_>) -> Result<()> {
        let found = self.left.find(&self.loosest[RIGHT].keys(batch)?);
        if found.iter().all(Option::is_none) {
            return Ok(());
        }
        let spellings = self.keys[RIGHT].under(self.keys[RIGHT].matching.strict()).keys(batch)?;
        for (right, first) in spellings
            .iter()
            .zip(found)
            .filter_map(|(right, first)| Some((right, first?)))
            .filter(|(right, _)| !right.is_empty())
        {
            for entry in self.left.entries(first).take(1 << 12) {
                let verdict = &self.verdicts[entry.index() / 3];
                if verdict.load(Ordering::Relaxed) >> 16 < MOST_TRIES {
                    verdict.fetch_add(1 << 16, Ordering::Relaxed);
                    verdict.fetch_or(self.judge(&self.left.table().value(entry), right), Ordering::Relaxed);
                }
            }
        }
        Ok(())
    }

    /// The candidates that explain why two keys differ: each single rule that does, or else the smallest combination.
    fn judge(&self, left: &[u8], right: &[u8]) -> u32 {
        let (parts, mut forms, mut bits) = (self.keys[LEFT].columns.len(), [Vec::new(), Vec::new()], 0);
        for (index, (candidate, keys)) in self.candidates.iter().enumerate() {
            let is_settled =
                bits != 0 && (candidate.rules.len() > 1 || self.candidates[0].0.rules.is_empty() && bits == 1);
            if is_settled {
                break;
            }
            keys[LEFT].form_of(key_parts(left, parts), &mut forms[LEFT]);
            keys[RIGHT].form_of(key_parts(right, parts), &mut forms[RIGHT]);
            if forms[LEFT] == forms[RIGHT] {
                bits |= 1 << index;
                let text =
                    |key| key_parts(key, parts).map(|part| String::from_utf8_lossy(&part).into_owned()).join(", ");
                let examples = &mut self.examples.lock()[index];
                if examples.get(EXAMPLES - 1).is_none_or(|last| left < last.0.as_bytes()) {
                    examples.push((text(left), text(right)));
                    examples.sort();
                    examples.dedup_by(|a, b| a.0 == b.0);
                    examples.truncate(EXAMPLES);
                }
            }
        }
        bits
    }

    /// Counts the verdicts on the held keys.
    pub fn count(&mut self) {
        for bits in self.verdicts.drain(..).map(|verdict| verdict.into_inner() & 0xffff).filter(|bits| *bits != 0) {
            let fewest = self.candidates[bits.trailing_zeros() as usize].0.rules.len();
            let chosen = self
                .candidates
                .iter_mut()
                .enumerate()
                .filter(|(index, (candidate, _))| bits >> index & 1 == 1 && candidate.rules.len() == fewest);
            chosen.take(if fewest == 1 { usize::MAX } else { 1 }).for_each(|(_, (candidate, _))| candidate.keys += 1);
        }
    }

    /// What was found, the commonest first.
    pub fn finish(self) -> Vec<NearMiss> {
        let found = self
            .candidates
            .into_iter()
            .zip(self.examples.into_inner())
            .map(|((candidate, _), examples)| NearMiss { examples, ..candidate });
        found.filter(|near| near.keys > 0).sorted_by_key(|near| std::cmp::Reverse(near.keys)).collect()
    }
}

impl Inquiry {
    /// Exact counts for `count` left-only keys. If they don't fit in memory at once, they are taken a part at a time.
    pub(super) fn near_misses(
        &self,
        keys: &[KeySpec; 2],
        left_only: &Feed,
        count: u64,
        right: &Feed,
    ) -> Result<Vec<NearMiss>> {
        let mut matcher = Matcher::new(keys);
        let size = left_only.source.size();
        let bytes = KeyTable::estimate(count, count * 2 * (size.stored / size.rows.unwrap_or(1).max(1)));
        let passes = bytes.div_ceil((self.engine.budget.held() as u64).max(1 << 20)).max(1);
        let spelling = keys[LEFT].under(keys[LEFT].matching.strict());
        for pass in 0..passes {
            let held = Mutex::new(Held::default());
            self.job("near misses").map_each(std::slice::from_ref(left_only), |_, batch, turn, _| {
                if turn.task % passes == pass {
                    let (mut form, mut page) = (Vec::new(), Vec::new());
                    spelling.keys(batch)?.iter().for_each(|key| matcher.record(key, &mut form, &mut page));
                    let held = &held;
                    let bytes = page.len();
                    let insert = move || {
                        held.lock().insert(&page, true);
                        Ok(())
                    };
                    turn.then(bytes, Box::new(insert))?;
                }
                Ok(())
            })?;
            matcher.hold(held.into_inner());
            self.job("near misses").map_each(std::slice::from_ref(right), |_, batch, _, _| matcher.try_right(batch))?;
            matcher.count();
        }
        Ok(matcher.finish())
    }
}
