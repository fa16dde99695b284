//! Lowers a step to Spark SQL, one statement for each of its jobs.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    conditions::{aggregate, condition},
    sql::{Measure, Tap, named, numbered, refusal},
};
use crate::{
    data::{Counter, Result, Schema, Tally},
    jobs::{LEFT, RIGHT},
    pipeline::{Function, How, Op, Pipeline, SetOp, Strategy},
    plan::{Bound, JoinPlan, Role, StepRun, Work},
};

pub struct Statement {
    pub role: Role,
    pub view: String,
    pub taps: Vec<Tap>,
    pub select: String,
    /// The key columns that its rows are in the order of, if any. Spark sorts them only for whoever reads them.
    pub order: String,
    /// Its columns, unless they are the step's.
    pub schema: Option<Schema>,
}

/// A step with its jobs, and their statements. `sources` are the views that it reads.
pub fn lower(pipeline: &Pipeline, bound: Bound, sources: &[String]) -> Result<(StepRun, Vec<Statement>)> {
    if bound.step.matching.is_loose() {
        return Err(pipeline.in_step(&bound.step, refusal("a loose --match needs the order in which rows were read")));
    }
    let number = pipeline.steps.iter().position(|step| step.name == bound.step.name).unwrap_or(0) + 1;
    let mut step = StepRun::new(pipeline, Arc::new(bound), None, Default::default());
    if step.bound.step.op == Op::Join {
        step = StepRun::new(pipeline, step.bound.clone(), Some(plan(&step.bound)), step.misses);
    }
    // Spark counts different values within the group's own job.
    step.jobs.retain(|(role, _)| !matches!(role, Role::Pairs(_)));
    let mut statements: Vec<Statement> = Vec::new();
    for (role, _) in &step.jobs {
        let view = format!("step{number}_{}", format!("{role:?}").to_lowercase());
        let earlier = statements.last().map(|earlier| earlier.view.clone());
        let job = Lowering { bound: &step.bound, sources, view, taps: Vec::new(), earlier };
        statements.push(job.statement(&step, *role).map_err(|error| pipeline.in_step(&step.bound.step, error))?);
    }
    Ok((step, statements))
}

fn plan(bound: &Bound) -> (JoinPlan, String) {
    let (plan, reason) = match bound.step.strategy {
        _ if bound.step.how.keeps_unmatched(RIGHT) => {
            (JoinPlan::Repartition, "Spark can't broadcast a side whose unmatched rows are kept")
        }
        Strategy::Auto => {
            (JoinPlan::Repartition, "it works at any size, and Spark broadcasts a side that turns out small")
        }
        Strategy::Semijoin => (JoinPlan::Semijoin, "it was asked for"),
        Strategy::Replicated => (JoinPlan::Replicated { held: RIGHT }, "it was asked for"),
        Strategy::Repartition => (JoinPlan::Repartition, "it was asked for"),
    };
    (plan, reason.into())
}

struct Lowering<'a> {
    bound: &'a Bound,
    sources: &'a [String],
    view: String,
    taps: Vec<Tap>,
    /// The view of the step's job before this one.
    earlier: Option<String>,
}

impl Lowering<'_> {
    fn parts(&self) -> usize {
        self.bound.sides[0].key.columns.len()
    }

    fn keys(&self) -> String {
        numbered("k", self.parts())
    }

    /// The function that makes a cell a key.
    fn key_function(&self) -> &'static str {
        if self.bound.step.matching.is_exact() { "" } else { "tenon_text" }
    }

    fn tap(&mut self, name: &str, select: String, counts: impl IntoIterator<Item = (Counter, &'static str)>) -> String {
        let counts = counts.into_iter().map(|(counter, test)| (Measure::Count(counter), format!("count_if({test})")));
        let view = format!("{}_{name}", self.view);
        self.taps.push(Tap { view: view.clone(), select, counts: counts.collect() });
        view
    }

    fn filter(&self, side: usize) -> Result<String> {
        let filter = self.bound.step.from[side].filter.as_ref();
        filter.map_or(Ok("true".into()), |filter| condition(&filter.condition, self.bound.sides[side].table.schema()))
    }

    /// The query of one side's rows that pass its filter, with their key and whether that is `blank`.
    fn map(&mut self, side: usize, counts_blanks: bool) -> Result<String> {
        let mut rows = format!(
            "SELECT {}, {} IS TRUE AS passes FROM {}",
            numbered("c", self.bound.sides[side].table.schema().width()),
            self.filter(side)?,
            self.sources[side]
        );
        if self.parts() > 0 {
            let parts = self.bound.sides[side]
                .key
                .columns
                .iter()
                .map(|column| format!("{}(IF(passes, c{column}, ''))", self.key_function()));
            let blank = (0..self.parts()).map(|part| format!("k{part} = ''")).join(if self.bound.step.op == Op::Join {
                " OR "
            } else {
                " AND "
            });
            rows = format!("SELECT *, {blank} AS blank FROM (SELECT *, {} FROM ({rows}))", named("k", parts));
        }
        let counts = [(Counter::MapInputRecords, "true"), (Counter::FilteredOutRecords, "NOT passes")];
        let blanks = counts_blanks.then_some((Counter::EmptyKeyRecords, "passes AND blank"));
        Ok(format!(
            "(SELECT * FROM {} WHERE passes)",
            self.tap(&format!("in{}", side + 1), rows, counts.into_iter().chain(blanks))
        ))
    }

    fn distinct_keys(&mut self, side: usize) -> Result<String> {
        let columns = named("c", (0..self.parts()).map(|part| format!("k{part}")));
        Ok(format!("SELECT DISTINCT {columns}, {} FROM {} WHERE NOT blank", self.keys(), self.map(side, true)?))
    }

    /// Joins a side to its partners, whose columns are `r0`, `r1`... Each row has `found`, and comes once with `nth` = 1.
    fn look_up(&mut self, side: usize, partners: Option<String>, columns: &[usize]) -> Result<String> {
        let (is_alone, keys) = (partners.is_some(), self.keys());
        let is_full = self.bound.step.how.keeps_unmatched(RIGHT);
        let (hint, partners) = match partners {
            Some(view) => ("/*+ BROADCAST(r) */ ", view),
            None => {
                let hint = if self.bound.step.strategy == Strategy::Repartition { "/*+ MERGE(r) */ " } else { "" };
                let rows = if self.bound.step.how.only_filters() {
                    self.distinct_keys(RIGHT)?
                } else {
                    self.map(RIGHT, true)?
                };
                (hint, format!("({rows})"))
            }
        };
        let nth = if side == RIGHT || self.bound.step.how.only_filters() {
            "1".into()
        } else {
            format!("row_number() OVER (PARTITION BY {keys} ORDER BY k0)")
        };
        let theirs = columns
            .iter()
            .map(|column| format!(", r.c{column} AS r{column}"))
            .chain((0..self.parts()).map(|part| format!(", r.k{part} AS rk{part}")))
            .join("");
        let on = (0..self.parts()).map(|part| format!("l.k{part} = r.k{part} AND ")).join("");
        let select = format!(
            "SELECT {hint}l.*{theirs}, l.k0 IS NOT NULL AND r.k0 IS NOT NULL AS found, coalesce(r.nth, 1) AS nth\n    FROM {} l {} JOIN (SELECT *, {nth} AS nth FROM {partners}) r ON {on}NOT l.blank",
            self.map(side, true)?,
            if is_full { "FULL" } else { "LEFT" },
        );
        let own =
            [(Counter::MatchedRecords, "found AND nth = 1"), (Counter::UnmatchedRecords, "NOT found AND NOT blank")];
        let left = [
            (Counter::LeftRecords, "k0 IS NOT NULL AND (nth = 1 OR NOT found)"),
            (Counter::LeftMatchedRecords, "found AND nth = 1"),
        ];
        Ok(self.tap(
            "paired",
            select,
            own.into_iter().filter(|_| is_alone).chain(left.into_iter().filter(|_| side == LEFT)),
        ))
    }

    fn join(&mut self, [left, right]: &[Vec<usize>; 2]) -> Result<String> {
        let (how, [left_key, right_key]) =
            (self.bound.step.how, [LEFT, RIGHT].map(|side| &self.bound.sides[side].key.columns));
        let stand_ins = right_key.iter().filter(|_| how.keeps_unmatched(RIGHT));
        let paired =
            self.look_up(LEFT, self.earlier.clone(), &right.iter().chain(stand_ins).copied().unique().collect_vec())?;
        let of_left = left.iter().map(|column| match left_key.iter().position(|key| key == column) {
            _ if !how.keeps_unmatched(RIGHT) => format!("c{column}"),
            Some(part) => format!("coalesce(c{column}, r{})", right_key[part]),
            None => format!("coalesce(c{column}, '')"),
        });
        let cells = named("c", of_left.chain(right.iter().map(|column| format!("coalesce(r{column}, '')"))));
        let kept = match how {
            How::Inner | How::Semi => "found",
            How::Anti => "NOT found",
            How::Right => "rk0 IS NOT NULL",
            How::Left | How::Full => "true",
        };
        Ok(format!(
            "SELECT {cells}, {} FROM {paired} WHERE {kept}",
            named("k", (0..self.parts()).map(|part| format!("coalesce(k{part}, rk{part})")))
        ))
    }

    fn set(&mut self) -> Result<String> {
        let (keys, inputs) = (self.keys(), self.bound.sides.len());
        let tagged = (0..inputs).map(|side| {
            Ok(format!("SELECT {keys}, shiftleft(1L, {side}) AS tag FROM {} WHERE NOT blank", self.map(side, true)?))
        });
        let tagged = tagged.collect::<Result<Vec<_>>>()?.join("\n    UNION ALL ");
        let kept = match self.bound.step.op {
            Op::Set(SetOp::Difference) => "tags = 1".into(),
            Op::Set(SetOp::Intersection) => format!("bit_count(tags) = {inputs}"),
            Op::Set(SetOp::Symmetric) => "bit_count(tags) = 1".into(),
            _ => "true".into(),
        };
        let groups = self.tap(
            "keys",
            format!("SELECT {keys}, bit_or(tag) AS tags FROM ({tagged}) GROUP BY {keys}"),
            [(Counter::ReduceInputGroups, "true")],
        );
        Ok(format!(
            "SELECT {}, {keys} FROM {groups} WHERE {kept}",
            named("c", (0..self.parts()).map(|part| format!("k{part}")))
        ))
    }

    fn group(&mut self) -> Result<String> {
        let (keys, schema) = (self.keys(), self.bound.sides[0].table.schema());
        let all = format!("{} WHERE {}", self.sources[0], self.filter(0)?);
        let (mut inputs, mut scales) = (vec![keys.clone()], Vec::new());
        let mut cells =
            (0..self.parts()).map(|part| format!("k{part}")).chain(["CAST(count(1) AS STRING)".into()]).collect_vec();
        for (slot, wanted) in self.bound.step.aggregates.iter().enumerate() {
            let [input, value] = aggregate(
                wanted.function,
                slot,
                (schema, schema.find(&wanted.column, "the table")?),
                &all,
                self.key_function(),
            )?;
            inputs.push(input);
            cells.push(format!("coalesce({value}, '')"));
            scales.extend((wanted.function == Function::Sum).then(|| {
                (
                    Measure::Decimals(slot),
                    format!("CAST(max(length(regexp_extract(c{}, '[.](.*)', 1))) AS BIGINT)", cells.len() - 1),
                )
            }));
        }
        let rows = format!("SELECT {} FROM {}", inputs.join(",\n      "), self.map(0, false)?);
        let groups = self.tap(
            "groups",
            format!("SELECT {}, {keys}\n    FROM ({rows}) GROUP BY {keys}", named("c", cells)),
            [(Counter::ReduceInputGroups, "true")],
        );
        self.taps.last_mut().into_iter().for_each(|tap| tap.counts.append(&mut scales));
        let having = self
            .bound
            .step
            .having
            .as_ref()
            .map(|having| condition(&having.condition, &self.bound.made(&Tally::default())));
        Ok(format!("SELECT * FROM {groups} WHERE {}", having.transpose()?.as_deref().unwrap_or("true")))
    }

    fn statement(mut self, step: &StepRun, role: Role) -> Result<Statement> {
        let (bound, side) = (self.bound, step.sides_of(role)[0]);
        let own = bound.sides[side].table.schema();
        let as_it_is = format!("SELECT {}, {} FROM", numbered("c", own.width()), self.keys());
        let (mut select, schema) = match (role, &bound.work) {
            (Role::Held, _) if !bound.step.how.only_filters() => {
                (format!("{as_it_is} {} WHERE NOT blank", self.map(side, true)?), own.clone())
            }
            (Role::Unique | Role::Held, _) => (self.distinct_keys(side)?, own.select(&bound.sides[side].key.columns)),
            (Role::Filtered, _) => {
                (format!("{as_it_is} {} WHERE found", self.look_up(RIGHT, self.earlier.clone(), &[])?), own.clone())
            }
            (Role::Sorted, _) => {
                let joined = format!("SELECT * FROM {}", self.earlier.clone().unwrap_or_default());
                (
                    format!("SELECT * FROM {}", self.tap("in", joined, [(Counter::MapInputRecords, "true")])),
                    Schema::default(),
                )
            }
            (_, Work::Join(columns)) => (self.join(columns)?, bound.made(&Tally::default())),
            (_, Work::Keys) => (self.set()?, Schema::default()),
            (_, Work::Group(_)) => (self.group()?, Schema::default()),
            (_, Work::Filter(columns)) => (
                format!(
                    "SELECT {} FROM {}",
                    named("c", columns.iter().map(|column| format!("c{column}"))),
                    self.map(0, false)?
                ),
                Schema::default(),
            ),
        };
        let is_last = step.jobs.last().is_some_and(|(last, _)| *last == role);
        if let Some(chosen) = bound.shaping.columns.as_ref().filter(|_| is_last) {
            select = format!(
                "SELECT {}, {} FROM ({select})",
                named("c", chosen.iter().map(|column| format!("c{column}"))),
                self.keys()
            );
        }
        let is_sorted =
            matches!(role, Role::Unique | Role::Sorted) || matches!(bound.work, Work::Keys | Work::Group(_));
        let order = if is_sorted { format!(" ORDER BY {}", self.keys()) } else { String::new() };
        Ok(Statement { role, view: self.view, taps: self.taps, select, order, schema: (!is_last).then_some(schema) })
    }
}
