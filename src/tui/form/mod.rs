//! The form for one step: its operation, key and options, checked as they are typed.

mod fields;
mod operations;
mod view;

use std::collections::HashMap;

use itertools::Itertools;

use self::{fields::Field, operations::Operation};
use super::{
    canvas::Pane,
    commands::Motion,
    cursor::Cursor,
    draft::{Pick, label, push_step, rename_step},
    entry::{Entry, spelt},
    preview::{Preview, Subject},
    query::{Lane, Latest, Workers},
};
use crate::{
    data::{Error, Result},
    format::ReadOptions,
    insight::{Suggestion, suggest_keys},
    pipeline::{InputSpec, Op, Pipeline, RESULT, Step},
    plan::{Bound, Table},
};

struct Side {
    /// The input's or the step's name in the pipeline.
    name: String,
    preview: Latest<Subject, Preview>,
    shows_reading: bool,
}

pub struct Form {
    /// The pipeline before this step's changes.
    pipeline: Pipeline,
    /// The step's place, if it is there already.
    editing: Option<usize>,
    sides: Vec<Side>,
    operations: Vec<&'static Operation>,
    operation: Cursor,
    field: Cursor,
    focus: Pane,
    values: HashMap<Field, Entry>,
    /// By the inputs and their columns' names, since an input is opened again whenever a name is typed.
    suggestions: Latest<Vec<(String, Vec<String>)>, Vec<Suggestion>>,
    /// Once set, suggestions no longer fill in the key.
    is_key_chosen: bool,
    /// The step, bound to the previews' columns, once they are there.
    checked: Result<Option<Bound>>,
    /// A fault that has stopped one attempt to run. A preview can be wrong, so it does not stop the next.
    refused: Option<Error>,
}

impl Form {
    /// A form for a new step. `column` is a likely key of the first input, and `filter` a likely condition.
    pub fn adding(
        mut pipeline: Pipeline,
        picks: Vec<Pick>,
        (column, filter): (Option<String>, Option<String>),
    ) -> Self {
        let name = |pick| match pick {
            Pick::File(input) => pipeline.add_input(input),
            Pick::Table(name) => name,
        };
        let names = picks.into_iter().map(name).collect_vec();
        let mut form = Self::new(pipeline, None, names);
        column
            .filter(|_| form.sides.len() == 1)
            .into_iter()
            .for_each(|column| form.set(Field::OfSide("on", 0), spelt(&column)));
        filter.into_iter().for_each(|filter| form.set(Field::OfSide("where", 0), filter));
        form
    }

    pub fn editing(pipeline: Pipeline, index: usize) -> Self {
        let step = pipeline.steps[index].clone();
        let mut form = Self::new(pipeline, Some(index), step.from.iter().map(|input| input.name.clone()).collect());
        let is_own = |operation: &&Operation| operation.op == step.op && operation.how == step.how;
        form.operation.at = form.operations.iter().position(is_own).unwrap_or(0) as u64;
        form.is_key_chosen = step.op != Op::Filter;
        form.set(Field::Name, &step.name);
        for field in form.fields() {
            match field {
                Field::OfSide(option, side) => {
                    form.set(field, step.get(option).iter().cycle().nth(side).map_or("", |text| text))
                }
                Field::OfStep(option) => form.set(field, step.get(option).join(", ")),
                _ => {}
            }
        }
        form
    }

    fn new(pipeline: Pipeline, editing: Option<usize>, names: Vec<String>) -> Self {
        let given = names.iter().enumerate().filter_map(|(side, name)| Some((side, pipeline.inputs.get(name)?)));
        let values = given.flat_map(|(side, input)| {
            input.options.given().map(move |(option, text)| (Field::Read(option, side), Entry::new(text)))
        });
        Self {
            values: values.collect(),
            operations: operations::for_inputs(names.len().min(3)),
            sides: names
                .into_iter()
                .map(|name| Side { name, preview: Latest::default(), shows_reading: false })
                .collect(),
            pipeline,
            editing,
            operation: Cursor::default(),
            field: Cursor::default(),
            focus: Pane::Operations,
            suggestions: Latest::default(),
            is_key_chosen: false,
            checked: Ok(None),
            refused: None,
        }
    }

    fn operation(&self) -> &'static Operation {
        self.operations[self.operation.index().min(self.operations.len() - 1)]
    }

    fn labels(&self) -> Vec<String> {
        self.sides.iter().map(|side| label(&self.pipeline, &side.name)).collect()
    }

    /// The inputs that are files. One that is read twice is there once.
    fn files(&self) -> impl Iterator<Item = (usize, &Side)> {
        self.sides
            .iter()
            .enumerate()
            .filter(|(_, side)| self.pipeline.inputs.contains_key(&side.name))
            .unique_by(|(_, side)| &side.name)
    }

    fn fields(&self) -> Vec<Field> {
        let files = self.files().map(|(index, side)| (index, side.shows_reading)).collect_vec();
        Field::all(self.operation().op, self.sides.len(), &files)
    }

    fn current(&self) -> Option<Field> {
        self.fields().get(self.field.index()).copied().filter(|_| self.focus == Pane::Fields)
    }

    fn text(&self, field: Field) -> &str {
        self.values.get(&field).map_or("", Entry::text)
    }

    fn set(&mut self, field: Field, text: impl Into<String>) {
        self.values.insert(field, Entry::new(text));
    }

    fn table(&self, side: usize) -> Option<&Table> {
        self.sides[side].preview.get().map(|preview| &preview.table)
    }

    fn columns(&self, side: usize) -> Vec<String> {
        self.table(side).map_or_else(Vec::new, |table| table.schema().names().map(spelt).collect())
    }

    /// The words that Tab completes in a field.
    fn vocabulary(&self, field: Field) -> Vec<String> {
        let words = |words: &[&str]| words.iter().map(ToString::to_string).collect_vec();
        match field {
            Field::OfSide(_, side) => self.columns(side),
            Field::OfStep("match") => words(&["case", "number", "date", "invisible", "exact"]),
            Field::OfStep("agg") if self.text(field).matches('(').count() == self.text(field).matches(')').count() => {
                words(&["sum(", "min(", "max(", "mean(", "distinct("])
            }
            Field::OfStep("agg") => self.columns(0),
            Field::OfStep("select" | "having") => {
                let whole =
                    self.checked.as_ref().ok().and_then(Option::as_ref).map(|bound| bound.schema(&Default::default()));
                let inputs = (0..self.sides.len()).flat_map(|side| self.columns(side));
                let counts = (self.operation().op == Op::Group).then(|| "count".to_owned());
                whole.iter().flat_map(|schema| schema.names().map(spelt)).chain(counts).chain(inputs).unique().collect()
            }
            _ => Vec::new(),
        }
    }

    fn step(&self) -> Result<Step> {
        let Operation { op, how, .. } = self.operation();
        let mut step = Step { how: *how, ..Step::new(RESULT, *op, self.sides.iter().map(|side| side.name.clone())) };
        for field in self.fields() {
            let of_each = |option| {
                (0..self.sides.len()).map(|side| self.text(Field::OfSide(option, side)).to_owned()).collect_vec()
            };
            match field {
                Field::OfSide(option, 0) => step.set(option, &of_each(option))?,
                Field::OfStep(option) => step.set(option, &[self.text(field).to_owned()])?,
                _ => {}
            }
        }
        Ok(step)
    }

    /// A side as an input with the read options in the form, unless it is a step.
    fn input(&self, side: usize) -> Option<Result<InputSpec>> {
        let (first, _) = self.files().find(|(_, file)| file.name == self.sides[side].name)?;
        let mut input = self.pipeline.inputs.get(&self.sides[side].name)?.clone();
        let read = ReadOptions::NAMES
            .into_iter()
            .try_for_each(|option| input.options.set(option, self.text(Field::Read(option, first))));
        Some(read.map(|()| input))
    }

    fn build(&self) -> Result<Pipeline> {
        let (mut pipeline, step) = (self.pipeline.clone(), self.step()?);
        for (index, side) in self.sides.iter().enumerate() {
            self.input(index)
                .transpose()?
                .into_iter()
                .for_each(|input| _ = pipeline.inputs.insert(side.name.clone(), input));
        }
        let index = self.editing.unwrap_or(pipeline.steps.len());
        match pipeline.steps.get_mut(index) {
            Some(old) => *old = Step { name: old.name.clone(), ..step },
            None => push_step(&mut pipeline, step),
        }
        let (old, new) = (pipeline.steps[index].name.clone(), self.text(Field::Name).trim());
        if !new.is_empty() {
            rename_step(&mut pipeline, &old, new);
        }
        pipeline.validate().map(|()| pipeline)
    }

    /// `output` gives an earlier step's rows.
    pub fn settle(&mut self, workers: &Workers, output: impl Fn(&str) -> Option<Table>) {
        self.sides.iter_mut().for_each(|side| _ = side.preview.poll());
        if self.suggestions.poll() && !self.is_key_chosen {
            let shares_name = || self.columns(0).iter().any(|name| self.columns(1).contains(name));
            let best = self
                .suggestions
                .get()
                .and_then(|all| all.first())
                .filter(|best| best.is_convincing() || !shares_name());
            best.map(|_| 0).into_iter().for_each(|best| self.take_suggestion(best));
        }
        let step = self.step();
        for index in 0..self.sides.len() {
            let subject = match (self.input(index), &step) {
                (Some(Ok(input)), Ok(step)) => Some(Subject::Input(input, step.names_used(index))),
                (Some(_), _) => None,
                (None, _) => output(&self.sides[index].name).map(Subject::Table),
            };
            subject
                .into_iter()
                .for_each(|subject| self.sides[index].preview.want(subject, |subject| subject.ask(workers)));
        }
        let tables: Option<Vec<Table>> = (0..self.sides.len()).map(|side| self.table(side).cloned()).collect();
        if let Some([left, right, ..]) = tables.as_deref() {
            let sources = [left.source(), right.source()];
            let key = (0..2).map(|side| (self.sides[side].name.clone(), self.columns(side))).collect();
            self.suggestions.want(key, |_| {
                workers.ask(Lane::Quick, move |inquiry| {
                    Ok(suggest_keys(&inquiry.engine, [&*sources[0], &*sources[1]], u64::MAX))
                })
            });
        } else if !self.is_key_chosen
            && self.operation().op == Op::Group
            && self.text(Field::OfSide("on", 0)).is_empty()
        {
            self.columns(0).into_iter().take(1).for_each(|first| self.set(Field::OfSide("on", 0), first));
        }
        if !self.is_waiting() {
            let unreadable = self.sides.iter().find_map(|side| side.preview.error().cloned()).map_or(Ok(()), Err);
            let bind = |tables: Vec<Table>| Bound::new(workers.engine(), &self.step()?, &tables);
            self.checked = self.build().and(unreadable).and_then(|()| tables.map(bind).transpose());
        }
    }

    /// Whether the key or the check is still to come.
    pub fn is_waiting(&self) -> bool {
        self.sides.iter().any(|side| side.preview.is_pending())
            || (self.suggestions.is_pending() && !self.is_key_chosen)
    }

    fn take_suggestion(&mut self, index: usize) {
        let names = self.suggestions.get().and_then(|all| all.get(index)).map(|pair| pair.names.clone());
        names.into_iter().flatten().enumerate().for_each(|(side, name)| self.set(Field::OfSide("on", side), name));
    }

    /// Which suggestion the key is, if it is one.
    fn suggestion(&self) -> Option<usize> {
        let is_key = |pair: &Suggestion| (0..2).all(|side| pair.names[side] == self.text(Field::OfSide("on", side)));
        self.suggestions.get()?.iter().position(is_key)
    }

    pub fn is_typing(&self) -> bool {
        self.current().is_some_and(Field::takes_text)
    }

    /// Edits the current field, and says whether `edit` did.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Entry) -> bool) -> bool {
        let Some(field) = self.current().filter(|field| field.takes_text()) else { return false };
        let was_edited = edit(self.values.entry(field).or_default());
        self.is_key_chosen |= was_edited && matches!(field, Field::OfSide("on", _));
        was_edited
    }

    /// Goes through the current field's choices.
    pub fn cycle(&mut self, forward: bool) {
        let turn = |at: usize, count: usize| (at + if forward { 1 } else { count - 1 }) % count;
        match self.current() {
            Some(Field::Reading(side)) => self.sides[side].shows_reading ^= true,
            Some(Field::Pair) => {
                let count = self.suggestions.get().map_or(0, Vec::len);
                self.take_suggestion(self.suggestion().map_or(0, |at| turn(at, count)));
                self.is_key_chosen = true;
            }
            Some(field) if !field.takes_text() => {
                let choices = [&[""], field.choices()].concat();
                let at = choices.iter().position(|choice| *choice == self.text(field)).unwrap_or(0);
                self.set(field, choices[turn(at, choices.len())]);
            }
            _ => {}
        }
    }

    pub fn step_cursor(&mut self, motion: Motion) {
        let (operations, fields) = (self.operations.len() as u64, self.fields().len() as u64);
        match (self.focus, motion) {
            (Pane::Operations, _) => self.operation.step(motion, operations),
            (_, Motion::Left | Motion::Right) => self.cycle(motion == Motion::Right),
            (_, Motion::Up) if self.field.at == 0 => self.focus = Pane::Operations,
            _ => self.field.step(motion, fields),
        }
    }

    /// Completes the word at the cursor, or else goes to the next field.
    pub fn tab(&mut self) {
        let words = self.current().map(|field| self.vocabulary(field)).unwrap_or_default();
        let is_completed = self.edit(|entry| entry.complete(&words));
        match self.focus {
            _ if is_completed => {}
            Pane::Operations => (self.focus, self.field.at) = (Pane::Fields, 0),
            _ if self.field.index() + 1 >= self.fields().len() => self.focus = Pane::Operations,
            _ => self.field.at += 1,
        }
    }

    /// Goes to a row, and says whether the cursor was there already.
    pub fn point_at(&mut self, pane: Pane, row: u64) -> bool {
        let cursor = if pane == Pane::Fields { &mut self.field } else { &mut self.operation };
        (std::mem::replace(&mut cursor.at, row), std::mem::replace(&mut self.focus, pane)) == (row, pane)
    }

    /// Chooses the operation with this digit. The tenth has 0.
    pub fn choose(&mut self, digit: usize) {
        let index = (digit + 9) % 10;
        if index < self.operations.len() {
            self.point_at(Pane::Operations, index as u64);
        }
    }

    /// Makes the first input the last.
    pub fn swap(&mut self) {
        let count = self.sides.len();
        self.sides.rotate_left(1);
        self.values =
            self.values.drain().map(|(field, entry)| (field.moved(|side| (side + count - 1) % count), entry)).collect();
    }

    /// Leaves the fields, and says whether the cursor was among them.
    pub fn back(&mut self) -> bool {
        std::mem::replace(&mut self.focus, Pane::Operations) == Pane::Fields
    }

    /// The pipeline before this step, and what the step reads, unless the step is an old one.
    pub fn picks(&self) -> Option<(Pipeline, Vec<Pick>)> {
        let is_new = |name: &str| !self.pipeline.used_inputs().contains_key(name);
        let pick = |side: &Side| match self.pipeline.inputs.get(&side.name).filter(|_| is_new(&side.name)) {
            Some(input) => Pick::File(input.clone()),
            None => Pick::Table(side.name.clone()),
        };
        let mut pipeline = self.pipeline.clone();
        pipeline.inputs.retain(|name, _| !is_new(name));
        self.editing.is_none().then(|| (pipeline, self.sides.iter().map(pick).collect()))
    }

    /// The pipeline to run, unless the form has a fault or Enter means something else here.
    pub fn submit(&mut self) -> Option<Pipeline> {
        if let Some(Field::Reading(_)) = self.current() {
            self.cycle(true);
            return None;
        }
        let fault = self.checked.as_ref().err().cloned();
        let is_insisted = fault == std::mem::replace(&mut self.refused, fault.clone());
        self.build().ok().filter(|_| fault.is_none() || is_insisted)
    }
}
