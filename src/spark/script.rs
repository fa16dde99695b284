//! A whole pipeline as statements, for the client to run or for the user to take elsewhere.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    lower::{Statement, lower},
    read::{check_options, cluster_path, read},
    sql::{cache, identifier, prelude},
    write::with_names,
};
use crate::{
    data::{Result, Tally},
    engine::Engine,
    format::{Input, Opener},
    pipeline::{Pipeline, Step, is_url},
    plan::{Bound, StepRun},
};

/// The view that holds each input's and each step's rows.
pub struct Views(HashMap<String, String>);

impl Views {
    pub fn lower(&mut self, pipeline: &Pipeline, bound: Bound) -> Result<(StepRun, Vec<Statement>)> {
        let Step { name, from, .. } = bound.step.clone();
        let sources = from.iter().filter_map(|input| self.0.get(&input.name).cloned()).collect_vec();
        let (step, statements) = lower(pipeline, bound, &sources)?;
        self.0.extend(statements.last().map(|last| (name, last.view.clone())));
        Ok((step, statements))
    }
}

pub struct Script {
    /// Settings, functions, and the inputs' views.
    pub setup: Vec<String>,
    pub views: Views,
    pub steps: Vec<(StepRun, Vec<Statement>)>,
}

impl Script {
    /// Whatever Spark can't do in the same way is refused here.
    pub fn of(pipeline: &Pipeline, inputs: &IndexMap<String, Arc<Input>>, run: &str, engine: &Engine) -> Result<Self> {
        let (mut setup, mut views) = (prelude(), Views(HashMap::new()));
        for (number, (name, input)) in (1..).zip(inputs) {
            let view = format!("input{number}");
            setup.extend(read(&view, &cluster_path(&pipeline.inputs[name].path)?, input, run)?);
            views.0.insert(name.clone(), view);
        }
        let steps = Bound::all(engine, pipeline, inputs)?
            .into_iter()
            .map(|bound| views.lower(pipeline, bound))
            .collect::<Result<_>>()?;
        Ok(Self { setup, views, steps })
    }
}

/// `tenon sql`. Each input's columns are learnt from the file itself, or from a local sample of it.
pub fn script(pipeline: &Pipeline, samples: &[(String, PathBuf)], engine: &Engine) -> Result<String> {
    let mut local = pipeline.clone();
    samples.iter().try_for_each(|(name, path)| local.set_path(name, path))?;
    let open = |(name, spec): (&str, &crate::pipeline::InputSpec)| {
        check_options(&spec.options)?;
        let path =
            spec.path.to_str().and_then(|path| path.strip_prefix("file://")).map_or(spec.path.clone(), PathBuf::from);
        let opener = Opener { alias: Some(pipeline.inputs[name].path.display().to_string()), ..Opener::default() };
        let opened = opener.open(&path, &spec.options, &pipeline.names_used(name));
        let remedy =
            format!("its columns must be known: give --sample {name}=PATH, a local file that starts as it does");
        Ok((name.to_owned(), opened.map_err(|error| if is_url(&path) { error.remedy(remedy) } else { error })?))
    };
    let Script { mut setup, steps, .. } =
        Script::of(pipeline, &local.used_inputs().into_iter().map(open).collect::<Result<_>>()?, "script", engine)?;
    for Statement { view, taps, select, .. } in steps.iter().flat_map(|(_, statements)| statements) {
        let taps = taps.iter().map(|tap| format!("  {} AS (\n    {})", tap.view, tap.select)).join(",\n");
        setup.push(cache(view, &format!("WITH\n{taps}\n{select}")));
    }
    if let Some((step, [.., last])) = steps.last().map(|(step, statements)| (step, &statements[..])) {
        let rows = with_names(last, &step.bound.schema(&Tally::default()), |index, _| format!("c{index}"));
        setup.push(format!(
            "CREATE OR REPLACE TEMPORARY VIEW {} AS {rows}",
            identifier(&step.bound.step.name.replace([' ', '-'], "_"))
        ));
    }
    Ok(setup
        .iter()
        .map(|statement| format!("{statement};\n{}", if statement.starts_with("SET") { "" } else { "\n" }))
        .collect())
}
