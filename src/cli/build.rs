//! Turns arguments into the values that the explorer builds too.

use std::path::PathBuf;

use super::arguments::{
    CommonArguments, ExplorerArguments, KeyArguments, Operation, ReadArguments, Resources, RunOptions,
};
use crate::{
    data::{Budget, Error, Result, words},
    engine::Engine,
    format::ReadOptions,
    pipeline::{InputSpec, Op, Pipeline, RESULT, Step, is_pipeline_file},
    runner::{Outputs, Session},
    spark::Cluster,
    tui::Start,
};

/// An option's error names the option. Here that is a flag.
fn as_flag(error: Error) -> Error {
    error.hint().into_iter().fold(Error::usage(format!("--{}", error.message())), Error::remedy)
}

impl ReadArguments {
    fn inputs(&self, paths: Vec<PathBuf>) -> Result<Vec<InputSpec>> {
        let mut inputs: Vec<_> =
            paths.into_iter().map(|path| InputSpec { path, options: ReadOptions::default() }).collect();
        for (name, values) in ReadOptions::NAMES.into_iter().zip(self.values()) {
            let values = Step::spread(name, values, inputs.len()).map_err(as_flag)?;
            inputs
                .iter_mut()
                .zip(values)
                .try_for_each(|(input, value)| input.options.set(name, value))
                .map_err(as_flag)?;
        }
        Ok(inputs)
    }
}

impl Operation {
    pub fn pipeline(self) -> Result<(Pipeline, RunOptions)> {
        let (op, paths, key, common, own): (_, _, KeyArguments, CommonArguments, Vec<(&str, Vec<String>)>) = match self
        {
            Self::Join { left, right, how, strategy, min_match, key, common } => (
                Op::Join,
                vec![left, right],
                key,
                common,
                vec![("how", vec![how]), ("strategy", vec![strategy]), ("min-match", Vec::from_iter(min_match))],
            ),
            Self::Set { operation, files, key, common } => (Op::Set(operation), files, key, common, Vec::new()),
            Self::Distinct { file, key, common } => (Op::Distinct, vec![file], key, common, Vec::new()),
            Self::Group { file, agg, having, key, common } => {
                (Op::Group, vec![file], key, common, vec![("agg", agg), ("having", Vec::from_iter(having))])
            }
            Self::Filter { file, common } => (Op::Filter, vec![file], KeyArguments::default(), common, Vec::new()),
        };
        let mut pipeline = Pipeline::default();
        let names: Vec<_> = common.read.inputs(paths)?.into_iter().map(|input| pipeline.add_input(input)).collect();
        let mut step = Step::new(RESULT, op, names);
        let shared = [("on", key.on), ("match", key.matching), ("where", common.filter), ("select", common.select)];
        shared.into_iter().chain(own).try_for_each(|(option, values)| step.set(option, &values)).map_err(as_flag)?;
        step.sort = key.sort;
        pipeline.steps.push(step);
        pipeline.validate().map(|()| (pipeline, common.run))
    }
}

impl ExplorerArguments {
    pub fn start(&self) -> Result<Start> {
        let is_word =
            |file: &&PathBuf| !file.exists() && file.to_str().is_some_and(|name| name.chars().all(char::is_alphabetic));
        if let Some(word) = self.files.first().filter(is_word) {
            let remedy = words::nearest(
                &word.to_string_lossy(),
                ["join", "set", "distinct", "group", "filter", "run", "sql", "demo"],
            );
            return Err(Error::usage(format!(
                "no file or command is named {}",
                words::quoted(&*word.to_string_lossy())
            ))
            .remedy(remedy));
        }
        Ok(match &self.files[..] {
            [file] if is_pipeline_file(file) => Start::Pipeline(file.clone()),
            [] if crate::tui::is_piped() => Start::Files(self.read.inputs(vec!["-".into()])?),
            files => Start::Files(self.read.inputs(files.to_vec())?),
        })
    }
}

impl Resources {
    pub fn session(&self, outputs: Outputs) -> Result<Session> {
        let engine =
            Engine::new(self.threads.unwrap_or(0).into(), self.memory.map_or_else(Budget::default, Budget::new))?;
        let cluster = self.spark.as_deref().filter(|address| !address.is_empty()).map(Cluster::parse).transpose()?;
        Ok(Session {
            cluster,
            ..Session::new(self.split_size.into_iter().fold(engine, Engine::with_split_size), outputs)
        })
    }
}
