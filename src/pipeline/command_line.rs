//! The command that runs the same pipeline from a script.

use super::{Op, Pipeline, Step};
use crate::format::ReadOptions;

impl Pipeline {
    /// The command line, quoted for a POSIX shell. A pipeline of several steps has none.
    pub(crate) fn command_line(&self) -> Option<String> {
        let [step] = &self.steps[..] else { return None };
        let inputs: Vec<_> = step.from.iter().map(|input| self.inputs.get(&input.name)).collect::<Option<_>>()?;
        let mut words = vec!["tenon".to_owned()];
        words.extend(matches!(step.op, Op::Set(_)).then(|| "set".to_owned()));
        words.push(step.op.to_string());
        for input in &inputs {
            let path = input.path.to_str()?;
            words.push(if path.starts_with('-') && path != "-" { format!("./{path}") } else { path.into() });
        }
        let read_option = |name: &str| {
            Step::gather(
                inputs.iter().map(|input| input.options.given().find(|given| given.0 == name).map(|given| given.1)),
            )
        };
        let options = Step::OPTIONS
            .into_iter()
            .map(|name| (name, step.get(name)))
            .chain(ReadOptions::NAMES.map(|name| (name, read_option(name))));
        for (name, value) in options.flat_map(|(name, values)| values.into_iter().map(move |value| (name, value))) {
            match name {
                "sort" => words.push("--sort".into()),
                _ if value.starts_with('-') => words.push(format!("--{name}={value}")),
                _ => words.extend([format!("--{name}"), value]),
            }
        }
        shlex::try_join(words.iter().map(String::as_str)).ok()
    }
}
