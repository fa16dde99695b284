//! A pipeline, and the checks that need no data.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;

use super::{Op, Step, step::MAX_SET_INPUTS};
use crate::{
    data::{Error, Result, words},
    format::ReadOptions,
};

/// The name of a command's only step.
pub const RESULT: &str = "result";

/// Whether a path is one that only a cluster can read, such as `hdfs://host/logs`.
pub fn is_url(path: &Path) -> bool {
    let scheme = path.to_str().and_then(|path| path.split_once("://"));
    scheme.is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputSpec {
    pub path: PathBuf,
    pub options: ReadOptions,
}

/// Named inputs, and steps that each read inputs or earlier steps. The last step is the result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    pub(crate) inputs: IndexMap<String, InputSpec>,
    pub(crate) steps: Vec<Step>,
    /// The file that it was read from.
    pub(crate) file: Option<PathBuf>,
}

impl Pipeline {
    /// Adds an input under a name made from its path, unless it is there already, and returns the name.
    pub(crate) fn add_input(&mut self, input: InputSpec) -> String {
        if let Some((name, _)) = self.inputs.iter().find(|(_, known)| **known == input) {
            return name.clone();
        }
        let file = input.path.file_name().unwrap_or_default().to_string_lossy();
        let stem: String = file
            .split('.')
            .next()
            .unwrap_or_default()
            .chars()
            .map(|c| if c.is_alphanumeric() { c } else { '_' })
            .collect();
        let name = self.unused_name(
            Some(stem.trim_matches('_')).filter(|stem| !stem.is_empty() && *stem != RESULT).unwrap_or("input"),
        );
        self.inputs.insert(name.clone(), input);
        name
    }

    /// `wanted`, with a number after it if an input or a step has that name.
    pub(crate) fn unused_name(&self, wanted: &str) -> String {
        let is_free = |name: &String| !self.inputs.contains_key(name) && self.step(name).is_none();
        [wanted.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{wanted}{number}")))
            .find(is_free)
            .unwrap_or_default()
    }

    pub(crate) fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    /// Points an input at another path.
    pub fn set_path(&mut self, input: &str, path: &Path) -> Result<()> {
        let remedy = words::nearest(input, self.inputs.keys().map(String::as_str));
        let spec = self.inputs.get_mut(input).ok_or_else(|| {
            Error::usage(format!("the pipeline has no input {}", words::quoted(input))).remedy(remedy)
        })?;
        spec.path = path.into();
        Ok(())
    }

    /// The inputs that some step reads, in order of first use.
    pub(crate) fn used_inputs(&self) -> IndexMap<&str, &InputSpec> {
        let names = self.steps.iter().flat_map(|step| &step.from).map(|input| input.name.as_str());
        names.filter_map(|name| Some((name, self.inputs.get(name)?))).collect()
    }

    /// The column names that steps ask of an input.
    pub(crate) fn names_used(&self, input: &str) -> Vec<String> {
        let uses = self.steps.iter().flat_map(|step| (0..step.from.len()).map(move |index| (step, index)));
        uses.filter(|(step, index)| step.from[*index].name == input)
            .flat_map(|(step, index)| step.names_used(index))
            .collect()
    }

    /// Whether no step reads a column of this input without naming it.
    pub(crate) fn reads_only_named_columns(&self, input: &str) -> bool {
        let names_all = |step: &Step, side: usize| match step.op {
            Op::Filter => step.select.is_some(),
            // The check for a wrong key looks at every column.
            Op::Join => false,
            _ => step.from[side].on.is_some(),
        };
        self.steps
            .iter()
            .all(|step| (0..step.from.len()).all(|side| step.from[side].name != input || names_all(step, side)))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.steps.is_empty() {
            return Err(
                Error::usage("the pipeline has no steps").remedy("add a [[steps]] table with name, op and from")
            );
        }
        let mut known: HashSet<&str> = self.inputs.keys().map(String::as_str).collect();
        for step in &self.steps {
            self.validate_step(step, &known).map_err(|error| self.in_step(step, error))?;
            known.insert(&step.name);
        }
        Ok(())
    }

    /// Names the step in an error, unless the pipeline is a plain command.
    pub(crate) fn in_step(&self, step: &Step, error: Error) -> Error {
        if self.steps.len() == 1 && self.file.is_none() {
            error
        } else {
            error.at(format_args!("step {}", words::quoted(&step.name)))
        }
    }

    fn validate_step(&self, step: &Step, known: &HashSet<&str>) -> Result<()> {
        // A step's name becomes a folder's under --keep.
        if step.name.is_empty() || !step.name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | ' ')) {
            return Err(Error::usage("its name can't name a folder").remedy("use letters, digits, spaces, _ and -"));
        } else if known.contains(&*step.name) {
            return Err(Error::usage("an input or an earlier step has the same name").remedy("rename one of them"));
        } else if !step.op.arity().contains(&step.from.len()) {
            let takes = match step.op {
                Op::Set(_) => format!("from 2 inputs to the limit of {MAX_SET_INPUTS}"),
                op => words::counted(*op.arity().start() as u64, "input"),
            };
            return Err(Error::usage(format!("a {} takes {takes}, not {}", step.op, step.from.len()))
                .remedy("a folder or a quoted glob is one input"));
        }
        match step.from.iter().find(|input| !known.contains(&*input.name)) {
            None => Ok(()),
            Some(input) if self.step(&input.name).is_some() => {
                Err(Error::usage(format!("it reads {}, which does not come before it", words::quoted(&input.name)))
                    .remedy("reorder the steps"))
            }
            Some(input) => {
                let names = self
                    .inputs
                    .keys()
                    .chain(self.steps.iter().map(|step| &step.name))
                    .map(String::as_str)
                    .filter(|name| known.contains(name));
                Err(Error::usage(format!("no input or step is named {}", words::quoted(&input.name)))
                    .remedy(words::nearest(&input.name, names)))
            }
        }
    }
}
