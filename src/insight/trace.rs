//! Follows one key through a step: its rows in each input, and what each job did with it.

use itertools::Itertools;
use parking_lot::Mutex;

use super::{Inquiry, spelt_out};
use crate::{
    data::{Blank, KeySpec, Matching, Result, Tally, key_parts, words::counted},
    engine::Feed,
    jobs::{LEFT, RIGHT},
    pipeline::{How, Op},
    plan::{JoinPlan, Role, StepRun},
};

const ROWS_SHOWN: usize = 20;

/// A key's rows in one input.
#[derive(Debug, Default)]
pub struct Sightings {
    pub input: String,
    /// The rows that passed the input's filter, and those that did not.
    pub rows: u64,
    pub filtered_out: u64,
    /// The first ones: the place, the cells, and whether it passed.
    pub first: Vec<(String, Vec<String>, bool)>,
    /// Other spellings there, which a looser rule would match.
    pub similar: Vec<String>,
}

#[derive(Debug)]
pub struct Trace {
    pub key: String,
    pub inputs: Vec<Sightings>,
    /// Each job's name, and what it did.
    pub jobs: Vec<(String, String)>,
    rows_in_result: u64,
    verdict: String,
}

impl Sightings {
    pub fn summary(&self) -> String {
        let left_out = if self.filtered_out > 0 {
            format!(", and {} that the filter left out", self.filtered_out)
        } else {
            String::new()
        };
        format!("{} has it in {}{left_out}", self.input, counted(self.rows, "row"))
    }
}

impl Trace {
    pub fn conclusion(&self) -> String {
        match self.rows_in_result {
            0 => format!("It is not in the result: {}.", self.verdict),
            rows => format!("It is in {} of the result: {}.", counted(rows, "row"), self.verdict),
        }
    }
}

impl Inquiry {
    pub fn trace(&self, step: &StepRun, parts: &[String]) -> Result<Trace> {
        let bound = &step.bound;
        let width = bound.sides[0].key.columns.len();
        if parts.len() != width {
            let names = bound.key_schema().names().join(",");
            return Err(crate::data::Error::usage(format!("the key has {}", counted(width as u64, "part")))
                .remedy(format!("give a value for each of {names}")));
        }
        let is_empty = |part: &String| part.trim().is_empty();
        let is_empty = if bound.step.op == Op::Join { parts.iter().any(is_empty) } else { parts.iter().all(is_empty) };
        let form = |key: &KeySpec| {
            let mut form = Vec::new();
            key.form_of(parts.iter().filter(|_| !is_empty), &mut form);
            form
        };
        let wanted =
            [bound.step.matching, Matching::loosest()].map(|matching| form(&bound.sides[0].key.supposing(matching)));
        let inputs: Vec<_> =
            bound.sides.iter().map(|side| self.sightings(&side.feed, &side.key, &wanted)).collect::<Result<_>>()?;
        let counts = inputs
            .iter()
            .map(|input| if is_empty && bound.step.op != Op::Group { 0 } else { input.rows })
            .collect_vec();
        let (mut rows_in_result, mut verdict) = outcome(step, &inputs, &counts);
        if let (Some(having), 1) = (&bound.step.having, rows_in_result) {
            match step.output().zip(bound.key_in_output()) {
                Some((rows, columns)) => {
                    let key = KeySpec::new(&rows.schema, columns, bound.step.matching, Blank::AllParts);
                    rows_in_result = self.sightings(&Feed::new(rows, 0), &key, &wanted)?.rows;
                    verdict += &format!(", which {} {having}", if rows_in_result == 1 { "passes" } else { "fails" });
                }
                None => verdict += &format!(", which is kept if {having}"),
            }
        }
        if is_empty && bound.step.op != Op::Group {
            verdict = "an empty key matches nothing".into();
        }
        let jobs = step
            .jobs
            .iter()
            .map(|(role, job)| (job.name().to_owned(), deed(step, *role, &inputs, &counts, rows_in_result)))
            .collect();
        Ok(Trace { key: parts.join(", "), inputs, jobs, rows_in_result, verdict })
    }

    /// `wanted` is the key as it compares, and in its loosest form.
    fn sightings(&self, feed: &Feed, key: &KeySpec, wanted: &[Vec<u8>; 2]) -> Result<Sightings> {
        let found = Mutex::new(Sightings { input: feed.source.name().into(), ..Sightings::default() });
        let (loosest, width) = (key.supposing(Matching::loosest()), feed.source.schema().width());
        self.job("trace").map_each(&[feed.unfiltered()], |_, batch, turn, _| {
            batch.narrow(loosest.keys(batch)?.rows_where(|key| key == wanted[1]));
            if batch.rows().is_empty() {
                return Ok(());
            }
            let keys = key.supposing(key.matching).keys(batch)?;
            let spelling = |key: &[u8]| {
                key_parts(key, loosest.columns.len()).map(|part| String::from_utf8_lossy(&part).into_owned()).join(", ")
            };
            let similar = keys.iter().filter(|key| *key != wanted[0]).unique().take(3).map(spelling).collect_vec();
            let same = keys.rows_where(|key| key == wanted[0]);
            batch.narrow(same.clone());
            let is_wanted = found.lock().first.len() < ROWS_SHOWN;
            let shown = if is_wanted {
                same.iter()
                    .map(|row| (*row, batch.place(*row)))
                    .zip(batch.strings(&same[..same.len().min(ROWS_SHOWN)], width)?)
                    .collect()
            } else {
                Vec::new()
            };
            feed.filter.as_ref().map_or(Ok(()), |filter| filter.apply(batch, &mut Tally::default()))?;
            let (passed, found) = (batch.rows().to_vec(), &found);
            let commit = move || {
                let mut found = found.lock();
                found.rows += passed.len() as u64;
                found.filtered_out += (same.len() - passed.len()) as u64;
                found.first.extend(
                    shown.into_iter().map(|((row, place), cells)| (place, cells, passed.binary_search(&row).is_ok())),
                );
                found.first.truncate(ROWS_SHOWN);
                found.similar = found.similar.drain(..).chain(similar).unique().take(3).collect();
                Ok(())
            };
            turn.then(1 << 10, Box::new(commit))
        })?;
        Ok(found.into_inner())
    }
}

/// The rows that the key has in the result, and why. `counts` are the rows that can match.
fn outcome(step: &StepRun, inputs: &[Sightings], counts: &[u64]) -> (u64, String) {
    let names = |has: bool| {
        inputs.iter().zip(counts).filter(|(_, count)| (**count > 0) == has).map(|(input, _)| &input.input).join(" and ")
    };
    let mut why = match (counts.iter().all(|count| *count > 0), counts.iter().any(|count| *count > 0)) {
        (true, _) => format!("it is in {}", names(true)),
        (_, true) => format!("it is in {} but not in {}", names(true), names(false)),
        _ => "no input has it".into(),
    };
    for input in inputs.iter().filter(|input| input.rows == 0) {
        if input.filtered_out > 0 {
            why += &format!("; the filter left out its {} in {}", counted(input.filtered_out, "row"), input.input);
        } else if let Some(similar) = input.similar.first() {
            why += &format!("; {} has {}, which a looser --match would match", input.input, spelt_out(similar));
        }
    }
    let tags = counts.iter().enumerate().fold(0, |tags, (input, count)| tags | u64::from(*count > 0) << input);
    let how = step.bound.step.how;
    let rows = match step.bound.step.op {
        Op::Join if tags == 3 => match how {
            How::Semi => counts[LEFT],
            How::Anti => 0,
            _ => counts[LEFT] * counts[RIGHT],
        },
        Op::Join => {
            [LEFT, RIGHT].into_iter().filter(|side| how.keeps_unmatched(*side)).map(|side| inputs[side].rows).sum()
        }
        Op::Set(op) => op.keeps(tags, inputs.len()).into(),
        Op::Group if tags != 0 => return (1, format!("its {} make one group", counted(counts[0], "row"))),
        _ => tags,
    };
    (rows, why)
}

fn deed(step: &StepRun, role: Role, inputs: &[Sightings], counts: &[u64], rows_in_result: u64) -> String {
    let rows_of = |side: usize| format!("{} of {}", counted(inputs[side].rows, "row"), inputs[side].input);
    let wrote = if rows_in_result == 0 {
        "wrote nothing for it".into()
    } else {
        format!("wrote {}", counted(rows_in_result, "row"))
    };
    let side = step.sides_of(role)[0];
    match (role, step.plan.as_ref().map(|(plan, _)| *plan)) {
        (Role::Sorted, _) => format!("sorted its {}", counted(rows_in_result, "row")),
        (Role::Unique | Role::Held | Role::Filtered | Role::Pairs(_), _) if counts[side] == 0 => {
            format!("did not meet it in {}", inputs[side].input)
        }
        (Role::Unique, _) => format!("met it in {}, and put it in the set once", rows_of(side)),
        (Role::Pairs(_), _) => format!("collected the different values in its {}", rows_of(side)),
        (Role::Held, _) => format!("loaded its {} into memory", rows_of(side)),
        (Role::Filtered, _) if counts[LEFT] > 0 => format!("found it in the set, and kept its {}", rows_of(RIGHT)),
        (Role::Filtered, _) => format!(
            "did not find it in the set, and {} its {}",
            if step.bound.step.how.keeps_unmatched(RIGHT) { "set aside" } else { "dropped" },
            rows_of(RIGHT)
        ),
        (Role::Main, Some(JoinPlan::Semijoin | JoinPlan::Replicated { .. })) => {
            format!(
                "looked up its {}, found {}, and {wrote}",
                rows_of(side),
                if counts.contains(&0) { "no partner" } else { "it in memory" }
            )
        }
        (Role::Main, _) => {
            format!("sent its {} to one reducer, which {wrote}", (0..inputs.len()).map(rows_of).join(" and "))
        }
    }
}
