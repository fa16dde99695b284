//! Which jobs a step has, what they are called, and what each does in plain words.

use std::sync::Arc;

use itertools::Itertools;

use super::{Bound, JoinPlan, StepRun, Work};
use crate::{
    engine::JobStatus,
    jobs::{LEFT, Misses, RIGHT},
    pipeline::{How, Op, Pipeline, RESULT, SetOp},
};

/// A job's part in its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The distinct keys of one side of a join.
    Unique,
    /// The right rows that have such a key.
    Filtered,
    /// Loads one side of a join into memory.
    Held,
    /// The different values in each group, for the aggregate at this place.
    Pairs(usize),
    /// The operation itself.
    Main,
    Sorted,
}

impl StepRun {
    /// A step whose jobs have not started. The last one has the step's name.
    pub fn new(pipeline: &Pipeline, bound: Arc<Bound>, plan: Option<(JoinPlan, String)>, misses: Arc<Misses>) -> Self {
        let jobs = match (&bound.work, &plan) {
            (Work::Join(_), Some((plan, _))) => join_jobs(&bound, *plan),
            (Work::Join(_), None) => Vec::new(),
            (Work::Keys | Work::Group(_), _) => keyed_jobs(&bound),
            (Work::Filter(_), _) => vec![(
                Role::Main,
                format!("Keeps the rows of {} that pass. It has no reducers.", bound.sides[0].table.name()),
            )],
        };
        let (step, count) = (&bound.step.name, jobs.len());
        let status = |(index, (role, about)): (usize, (Role, String))| {
            let own = match role {
                Role::Unique => "unique".into(),
                Role::Filtered => "filtered".into(),
                Role::Held => "held".into(),
                Role::Pairs(slot) => format!("distinct{}", slot + 1),
                Role::Main | Role::Sorted => "joined".into(),
            };
            let is_plain = step == RESULT && pipeline.step(&own).is_none();
            let name = if index + 1 == count {
                step.clone()
            } else if is_plain {
                own
            } else {
                format!("{step}.{own}")
            };
            (role, JobStatus::new(&name, &about))
        };
        Self { jobs: jobs.into_iter().enumerate().map(status).collect(), bound, plan, misses }
    }

    pub fn has_reducers(&self, role: Role) -> bool {
        match (role, &self.plan) {
            (Role::Unique | Role::Pairs(_), _) => true,
            (Role::Main, Some((plan, _))) => *plan == JoinPlan::Repartition,
            (Role::Main, None) => self.bound.step.op != Op::Filter,
            (Role::Filtered | Role::Held | Role::Sorted, _) => false,
        }
    }
}

fn join_jobs(bound: &Bound, plan: JoinPlan) -> Vec<(Role, String)> {
    let how = bound.step.how;
    let names @ [left, right] = [LEFT, RIGHT].map(|side| bound.sides[side].table.name());
    let filters = format!(
        "Keeps the rows of {left} whose key is {}in {right}. It has no reducers.",
        if how == How::Anti { "not " } else { "" }
    );
    let unique = |name| {
        (Role::Unique, format!("Collects each different key in {name}: a set in each mapper, merged by the reducers."))
    };
    let mut jobs = match plan {
        JoinPlan::Semijoin if how.only_filters() => vec![unique(right), (Role::Main, filters)],
        JoinPlan::Semijoin => vec![
            unique(left),
            (Role::Filtered, format!("Gives every mapper that set, and keeps the rows of {right} whose key is in it.")),
            (
                Role::Main,
                format!(
                    "Holds the filtered rows in memory, and joins each row of {left} to them. No table is shuffled."
                ),
            ),
        ],
        JoinPlan::Replicated { held } => vec![
            (Role::Held, format!("Loads {} into memory, for every mapper to look up.", names[held])),
            (
                Role::Main,
                if how.only_filters() {
                    filters
                } else {
                    format!("Joins each row of {} to the rows in memory. It has no reducers.", names[1 - held])
                },
            ),
        ],
        JoinPlan::Repartition => vec![(
            Role::Main,
            format!("Tags the rows of {left} and {right}, shuffles them by key, and joins them in the reducers."),
        )],
    };
    jobs.extend(bound.step.sort.then(|| (Role::Sorted, "Sorts the joined rows by their key.".into())));
    jobs
}

fn keyed_jobs(bound: &Bound) -> Vec<(Role, String)> {
    let (first, key) = (bound.sides[0].table.name(), bound.key_schema().names().join(", "));
    let about = match bound.step.op {
        Op::Set(op) => {
            let kept = match op {
                SetOp::Difference => format!("only in {first}"),
                SetOp::Intersection => "in every input".into(),
                SetOp::Union => "in any input".into(),
                SetOp::Symmetric => "in exactly one input".into(),
            };
            format!("Tags each key with its input, brings equal keys together, and keeps those that are {kept}.")
        }
        Op::Group => format!("Brings together the rows of {first} with the same {key}, and counts them."),
        _ => format!("Collects each different {key} in {first}, once."),
    };
    let pairs = bound.distincts().into_iter().map(|(slot, column)| {
        (
            Role::Pairs(slot),
            format!("Collects each different {} for each {key}.", bound.sides[0].table.schema().columns[column].name),
        )
    });
    pairs.chain([(Role::Main, about)]).collect()
}
