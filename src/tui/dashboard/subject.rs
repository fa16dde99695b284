//! The tables that the dashboard can show, and where the rows of each come from.

use std::sync::Arc;

use itertools::Itertools;

use super::Dashboard;
use crate::{
    data::{Counter, Dataset, Error, Result},
    engine::{Feed, JobStatus, Order, Phase},
    insight::{Inquiry, RowSort, by_emptiness},
    pipeline::{How, Op, SetOp, Step, Use},
    plan::{Role, Run, StepRun},
    tui::{draft::label, grid::Origin},
};

/// A row of the list of jobs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Input(String),
    Job(String),
}

/// The keys that some inputs hold or, with a side, that side's rows with those keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub tags: u64,
    pub side: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Rows(Item),
    Keys(Item),
    Counted(Item, Counter),
    /// A part of the overlap of the step with this name.
    Share(String, Part),
    Changes,
    /// The values of a column of the table that this one was opened from.
    Frequencies(Box<Subject>, String),
}

/// An item in a run.
pub struct Place {
    /// A job's step, or the first one that reads an input.
    pub step: StepRun,
    pub job: Option<(Role, Arc<JobStatus>)>,
    /// The step's inputs that it stands for or maps.
    pub sides: Vec<usize>,
}

impl Item {
    pub fn all(run: &Run) -> Vec<Self> {
        let inputs = run.pipeline.used_inputs().into_keys().map(|name| Self::Input(name.into()));
        inputs.chain(run.jobs().iter().map(|job| Self::Job(job.name().into()))).collect()
    }

    pub fn place(&self, run: &Run) -> Option<Place> {
        run.steps().into_iter().find_map(|step| match self {
            Self::Input(name) => {
                let side = step.bound.step.from.iter().position(|input| input.name == *name)?;
                Some(Place { step, job: None, sides: vec![side] })
            }
            Self::Job(name) => {
                let job = step.jobs.iter().find(|(_, job)| job.name() == name)?.clone();
                Some(Place { sides: step.sides_of(job.0), job: Some(job), step })
            }
        })
    }

    pub fn label(&self, run: &Run) -> String {
        match self {
            Self::Input(name) => label(&run.pipeline, name),
            Self::Job(name) => name.clone(),
        }
    }
}

pub fn counter_title(counter: Counter) -> String {
    let name = counter.name().replace('_', " ");
    name[..1].to_uppercase() + &name[1..]
}

pub const ELSEWHERE: &str = "This needs the inputs on this machine. On Spark, each job's rows can be opened.";

fn missing(why: &str) -> Origin {
    Origin::Missing(Error::usage(why))
}

impl Dashboard {
    pub(super) fn origin(&self, subject: &Subject) -> Origin {
        let Some(run) = self.shown() else { return Origin::NotYet };
        fn made(run: u64, make: impl FnOnce(&Inquiry) -> Result<Arc<Dataset>> + Send + 'static) -> Origin {
            Origin::Made { run, make: Box::new(make) }
        }
        let place = match subject {
            Subject::Rows(item) | Subject::Keys(item) | Subject::Counted(item, _) => item.place(run),
            _ => None,
        };
        match (subject, place) {
            (Subject::Rows(Item::Input(_)) | Subject::Keys(_) | Subject::Counted(..) | Subject::Changes, _)
                if self.is_remote =>
            {
                missing(ELSEWHERE)
            }
            (Subject::Rows(Item::Input(name)), _) => match run.state().inputs.get(name).cloned() {
                Some(input) => made(run.number, move |inquiry| inquiry.rows(&Feed::new(input, 0))),
                None => Origin::NotYet,
            },
            (Subject::Rows(_), Some(Place { step, job: Some((role, job)), .. })) => {
                let is_done = job.progress().phase == Phase::Done || run.outcome().is_some();
                match job.output() {
                    Some(rows) if is_done => Origin::Ready(rows),
                    Some(rows) => Origin::Growing(rows),
                    None if is_done && run.outcome() == Some(Ok(())) => {
                        made(run.number, move |inquiry| inquiry.rows_behind(&step, role, Counter::MapOutputRecords))
                    }
                    None => Origin::NotYet,
                }
            }
            (Subject::Keys(_), Some(Place { step, .. })) if step.bound.step.op == Op::Filter => {
                missing("a filter has no key")
            }
            (Subject::Keys(_), Some(Place { step, sides, .. })) => {
                made(run.number, move |inquiry| inquiry.key_counts(&step.bound, &sides, Order::ByKey))
            }
            (&Subject::Counted(_, counter), Some(Place { step, job: Some((role, _)), .. }))
                if run.outcome().is_some() =>
            {
                made(run.number, move |inquiry| inquiry.rows_behind(&step, role, counter))
            }
            (&Subject::Share(_, part), _) => self.share_origin(part),
            (Subject::Changes, _) => match (self.insights.changes.get(), self.insights.changes.error()) {
                (Some(changes), _) => Origin::Ready(changes.rows.clone()),
                (_, Some(error)) => Origin::Missing(error.clone()),
                _ => Origin::NotYet,
            },
            (Subject::Frequencies(of, column), _) => {
                match self.grids.get(of).and_then(|grid| grid.finished_rows().ok()) {
                    Some(rows) => {
                        let column = column.clone();
                        made(0, move |inquiry| {
                            inquiry.frequencies(&rows, rows.schema.find(&column, &rows.name)?, Order::ByKey)
                        })
                    }
                    None => missing("the table that this one counts has changed"),
                }
            }
            _ => Origin::NotYet,
        }
    }

    fn share_origin(&self, Part { tags, side }: Part) -> Origin {
        let account = &self.insights.account;
        let (Some(&run), Some(found)) = (account.key(), account.get()) else {
            return account.error().cloned().map_or(Origin::NotYet, Origin::Missing);
        };
        let (bound, keys) = (found.bound.clone(), found.account.keys_in(tags));
        let make = move |inquiry: &Inquiry| match side {
            None => inquiry.rows(&keys),
            Some(side) if tags == 0 => inquiry.rows(&by_emptiness(&bound, side, true)),
            Some(side) => inquiry.rows_by_match(&bound, side, tags == 3),
        };
        Origin::Made { run, make: Box::new(make) }
    }

    /// How a table is sorted when it is first shown.
    pub(super) fn first_sort(&self, subject: &Subject) -> Option<RowSort> {
        let (column, is_descending) = match subject {
            Subject::Share(_, Part { side: None, .. }) => {
                (self.step()?.bound.key_schema().names().next()?.into(), false)
            }
            Subject::Frequencies(_, column) => {
                (if column.eq_ignore_ascii_case("count") { "count_2" } else { "count" }.into(), true)
            }
            _ => return None,
        };
        Some(RowSort { column, is_descending })
    }

    pub(super) fn title(&self, subject: &Subject) -> String {
        let item = |item: &Item| self.shown().map_or_else(String::new, |run| item.label(run));
        match subject {
            Subject::Rows(own) => item(own),
            Subject::Keys(own) => format!("keys · {}", item(own)),
            Subject::Counted(own, counter) => format!("{} · {}", counter_title(*counter).to_lowercase(), item(own)),
            Subject::Share(_, Part { tags, side }) => self.account().map_or_else(String::new, |account| match side {
                Some(side) if tags.count_ones() != 1 => {
                    format!("{} · rows of {}", account.label(*tags), account.names[*side])
                }
                _ => format!("{} · {}", account.label(*tags), if side.is_some() { "rows" } else { "keys" }),
            }),
            Subject::Changes => "changes".into(),
            Subject::Frequencies(_, column) => format!("values of {column}"),
        }
    }

    /// Which of a table's columns are its step's key.
    pub(super) fn key_columns(&self, subject: &Subject, names: &[String]) -> Vec<usize> {
        let Some(Place { step, job, sides }) = self.place() else { return Vec::new() };
        let bound = &step.bound;
        let of_side = |side: usize| bound.sides[side].table.schema().select(&bound.sides[side].key.columns);
        let is_last = |role| step.jobs.last().is_some_and(|(last, _)| *last == role);
        let key = match (subject, job) {
            (Subject::Frequencies(..), _) => return vec![0],
            (Subject::Rows(_), Some((role, _))) if is_last(role) => return bound.key_in_output().unwrap_or_default(),
            (Subject::Keys(_) | Subject::Share(_, Part { side: None, .. }), _) => {
                return (0..of_side(0).width()).collect();
            }
            (Subject::Share(_, Part { side: Some(side), .. }), _) => of_side(*side),
            (Subject::Changes, _) => of_side(0),
            _ => of_side(sides[0]),
        };
        let find = |key: &crate::data::Schema| {
            key.names().map(|key| names.iter().position(|name| name == key)).collect::<Option<_>>()
        };
        find(&key).or_else(|| find(&of_side(0))).unwrap_or_default()
    }

    /// The name by which a new step can read this table, if it has one.
    pub(super) fn name_in_pipeline(&self, subject: &Subject) -> Option<String> {
        match subject {
            Subject::Rows(Item::Input(name)) => Some(name.clone()),
            Subject::Rows(Item::Job(name)) => self.shown()?.pipeline.step(name).map(|step| step.name.clone()),
            _ => None,
        }
    }

    /// A step that gives this table, if one can.
    pub(super) fn step_that_gives(&self, subject: &Subject) -> Option<Step> {
        let Place { step, job, sides } = self.place()?;
        let bound = &step.bound;
        let keyed = |&side: &usize| {
            let on = Some(bound.sides[side].table.schema().list(&bound.sides[side].key.columns));
            Use { on, ..bound.step.from[side].clone() }
        };
        let new = |op, how, sides: &[usize]| {
            let from = sides.iter().map(keyed).collect_vec();
            Some(Step { from, how, matching: bound.step.matching, ..Step::new("", op, [""; 0]) })
        };
        let is_pair = bound.sides.len() == 2;
        match (subject, job.map(|(role, _)| role), &sides[..]) {
            (Subject::Rows(_), Some(Role::Unique), _) => new(Op::Distinct, How::Inner, &sides),
            (Subject::Rows(_), Some(Role::Filtered), _) => new(Op::Join, How::Semi, &[1, 0]),
            (Subject::Keys(_), _, [_]) if bound.step.op != Op::Filter => new(Op::Group, How::Inner, &sides),
            (Subject::Share(_, part), ..) if is_pair => match (part.tags, part.side) {
                (3, None) => new(Op::Set(SetOp::Intersection), How::Inner, &[0, 1]),
                (3, Some(side)) => new(Op::Join, How::Semi, &[side, 1 - side]),
                (1 | 2, None) => {
                    new(Op::Set(SetOp::Difference), How::Inner, &[part.tags as usize - 1, 2 - part.tags as usize])
                }
                (1 | 2, Some(side)) => new(Op::Join, How::Anti, &[side, 1 - side]),
                _ => None,
            },
            _ => None,
        }
    }
}
