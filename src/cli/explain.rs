//! `--explain` and `--trace`, as text.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::{
    data::words::{self, counted, grouped, padded},
    insight::{Account, Trace, spelt_out},
    runner::Findings,
};

const BAR: usize = 24;
const MOST_COMBINATIONS: usize = 32;

pub fn lines(findings: &Findings) -> Vec<String> {
    let accounts = findings.accounts.iter().flat_map(|(step, own)| account(step, own));
    accounts.chain(findings.trace.iter().flat_map(trace)).collect()
}

fn account(step: &str, account: &Account) -> Vec<String> {
    let mut lines = vec![String::new(), format!("{step}: the keys of {}", account.names.iter().join(" and "))];
    let combinations = account.combinations();
    let most = combinations.iter().map(|tags| account.share(*tags).keys).max().unwrap_or(0);
    let width = combinations.iter().map(|tags| account.label(*tags).width()).max().unwrap_or(0).clamp(9, 60);
    for &tags in combinations.iter().take(MOST_COMBINATIONS) {
        let keys = account.share(tags).keys;
        let [label, bar, keys] = [
            (account.label(tags), width, false),
            (words::bar(keys, most, BAR), BAR, false),
            (counted(keys, "key"), grouped(most).len() + 5, true),
        ]
        .map(|(text, width, is_right_aligned)| padded(&text, width, is_right_aligned));
        lines.push(format!("  {label}  {bar} {keys}, {}", account.rows_of(tags)));
    }
    lines.extend(
        (combinations.len() > MOST_COMBINATIONS)
            .then(|| format!("  and {} more, which --report lists", combinations.len() - MOST_COMBINATIONS)),
    );
    lines.extend(
        account
            .shares
            .contains_key(&0)
            .then(|| format!("  {}  {}", padded(&account.label(0), width, false), account.rows_of(0))),
    );
    lines.extend(account.cardinality().map(|cardinality| {
        format!("  {cardinality}: the shared keys make {} of rows", counted(account.pairs, "pair"))
    }));
    let hot = account
        .hottest
        .iter()
        .take(5)
        .map(|hot| {
            format!("{} ({})", words::quoted(&hot.key), hot.rows.iter().map(|rows| grouped(*rows)).join(" and "))
        })
        .join(", ");
    lines.extend((!hot.is_empty()).then(|| format!("  most rows: {hot}")));
    for near in &account.near_misses {
        lines.push(format!(
            "  {} would match but for {}; try {}",
            counted(near.keys, "unmatched key"),
            near.difference(),
            near.remedy()
        ));
        lines.extend(
            near.examples.iter().map(|(left, right)| format!("    {}  and  {}", spelt_out(left), spelt_out(right))),
        );
    }
    lines.push(String::new());
    lines
}

fn trace(trace: &Trace) -> Vec<String> {
    let mut lines = vec![String::new(), format!("the key {}", spelt_out(&trace.key))];
    for input in &trace.inputs {
        lines.push(format!("  {}", input.summary()));
        lines.extend(input.first.iter().map(|(place, cells, passed)| {
            format!(
                "    {place}: {}{}",
                words::clipped(&cells.join(" | "), 160),
                if *passed { "" } else { "  (filtered out)" }
            )
        }));
    }
    lines.extend(trace.jobs.iter().map(|(job, deed)| format!("  job {job} {deed}")));
    lines.extend([format!("  {}", trace.conclusion()), String::new()]);
    lines
}
