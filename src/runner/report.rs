//! `--report`: the run as JSON.

use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use super::Findings;
use crate::{
    data::{Rule, Source},
    engine::JobStatus,
    insight::Account,
    plan::{Run, StepRun},
};

const VERSION: u32 = 1;

pub fn report(run: &Run, findings: &Findings) -> String {
    let account_of = |step: &StepRun| {
        findings.accounts.iter().find(|(name, _)| *name == step.bound.step.name).map(|(_, account)| keys(account))
    };
    let step = |step: &StepRun| {
        let mut entry = json!({"name": step.bound.step.name, "op": step.bound.step.op.to_string()});
        if let Some((plan, reason)) = &step.plan {
            (entry["strategy"], entry["reason"]) = (plan.strategy().to_string().into(), reason.as_str().into());
        }
        account_of(step).into_iter().for_each(|keys| entry["keys"] = keys);
        entry
    };
    let steps: Vec<Value> = run.steps().iter().map(step).collect();
    let mut report = json!({
        "version": VERSION,
        "run": run.number,
        "rows": run.rows(),
        "seconds": run.elapsed().as_secs_f64(),
        "warnings": run.warnings(),
        "inputs": run.inputs().iter().map(|input| json!({"name": input.name(), "read_as": input.description()})).collect::<Value>(),
        "steps": steps,
        "jobs": run.jobs().iter().map(|status| job(status)).collect::<Value>(),
    });
    // A command has one step, so its facts stand at the top too.
    for fact in ["strategy", "reason", "keys"] {
        steps.iter().rev().find_map(|step| step.get(fact)).into_iter().for_each(|value| report[fact] = value.clone());
    }
    format!("{report:#}\n")
}

fn job(status: &JobStatus) -> Value {
    let progress = status.progress();
    let counters: Map<_, _> =
        progress.tally.iter().map(|(counter, value)| (counter.name().into(), value.into())).collect();
    json!({"name": status.name(), "seconds": progress.elapsed().as_secs_f64(), "output_records": progress.output_records, "counters": counters})
}

fn keys(account: &Account) -> Value {
    let combination = |tags: u64| {
        let holders: Vec<_> = account
            .names
            .iter()
            .enumerate()
            .filter(|(input, _)| tags >> input & 1 == 1)
            .map(|(_, name)| name)
            .collect();
        json!({"in": holders, "keys": account.share(tags).keys, "rows": account.share(tags).rows})
    };
    let mut keys = json!({});
    if account.names.len() == 2 {
        let alone =
            |rule: Rule| account.near_misses.iter().find(|near| near.rules == [rule]).map_or(0, |near| near.keys);
        let mut near_misses: Map<_, _> =
            Rule::iter().map(|rule| (<&str>::from(rule).into(), alone(rule).into())).collect();
        near_misses.insert(
            "combined".into(),
            account.near_misses.iter().filter(|near| near.rules.len() > 1).map(|near| near.keys).sum::<u64>().into(),
        );
        keys = json!({
            "left_only": account.share(1).keys,
            "both": account.share(3).keys,
            "right_only": account.share(2).keys,
            "near_misses": near_misses,
            "cardinality": account.cardinality(),
        });
    }
    keys["combinations"] = account.combinations().into_iter().map(combination).collect();
    keys["empty_key_rows"] = account.share(0).rows.into();
    keys["hottest"] = account.hottest.iter().map(|hot| json!({"key": hot.key, "rows": hot.rows})).collect();
    keys
}
