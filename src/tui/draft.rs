//! The pipeline that is being built, with its undo history.

use crate::{
    data::{Error, Result, words},
    pipeline::{InputSpec, Op, Pipeline, RESULT, Step},
};

/// Something that a new step can read.
#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    File(InputSpec),
    /// An input or a step of the pipeline.
    Table(String),
}

#[derive(Default)]
pub struct Draft {
    pipeline: Pipeline,
    undo: Vec<Pipeline>,
    redo: Vec<Pipeline>,
    saved: Option<Pipeline>,
}

impl Draft {
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    pub fn change(&mut self, pipeline: Pipeline) {
        let old = std::mem::replace(&mut self.pipeline, pipeline);
        if old != self.pipeline && !old.steps.is_empty() {
            self.undo.push(old);
            self.redo.clear();
        }
    }

    /// Takes a pipeline as it stands in its file.
    pub fn load(&mut self, pipeline: Pipeline) {
        if self.pipeline.file == pipeline.file {
            self.change(pipeline)
        } else {
            self.pipeline = pipeline
        }
        self.mark_saved();
    }

    pub fn mark_saved(&mut self) {
        self.saved = Some(self.pipeline.clone());
    }

    pub fn undo(&mut self) -> Result<()> {
        let earlier = self.undo.pop().ok_or_else(|| Error::usage("nothing to undo"))?;
        self.redo.push(std::mem::replace(&mut self.pipeline, earlier));
        Ok(())
    }

    pub fn redo(&mut self) -> Result<()> {
        let later = self.redo.pop().ok_or_else(|| Error::usage("nothing to redo"))?;
        self.undo.push(std::mem::replace(&mut self.pipeline, later));
        Ok(())
    }

    /// Whether dropping it would lose work. One step is quick to make again.
    pub fn is_at_risk(&self) -> bool {
        self.pipeline.steps.len() > 1 && self.saved.as_ref() != Some(&self.pipeline)
    }
}

/// What to call an input or a step on the screen.
pub fn label(pipeline: &Pipeline, name: &str) -> String {
    match pipeline.inputs.get(name).map(|input| &input.path) {
        Some(path) if path.as_os_str() == "-" => "standard input".into(),
        Some(path) => path.file_name().unwrap_or(path.as_os_str()).display().to_string(),
        None => name.into(),
    }
}

pub fn rename_step(pipeline: &mut Pipeline, old: &str, new: &str) {
    for step in &mut pipeline.steps {
        let names = step.from.iter_mut().map(|input| &mut input.name).chain([&mut step.name]);
        names.filter(|name| *name == old).for_each(|name| new.clone_into(name));
    }
}

/// Adds the new last step. The one that was called the result gets a name that says what it does.
pub fn push_step(pipeline: &mut Pipeline, step: Step) {
    let old = pipeline.step(RESULT).map(|old| match old.op {
        Op::Join if old.how.only_filters() => old.how.to_string(),
        op => op.to_string(),
    });
    pipeline.steps.push(Step { name: String::new(), ..step });
    if let Some(name) = old.map(|name| pipeline.unused_name(&name)) {
        rename_step(pipeline, RESULT, &name);
    }
    let name = pipeline.unused_name(RESULT);
    rename_step(pipeline, "", &name);
}

pub fn without_step(pipeline: &Pipeline, name: &str) -> Result<Pipeline> {
    if let Some(reader) = pipeline.steps.iter().find(|step| step.from.iter().any(|input| input.name == name)) {
        return Err(Error::usage(format!("the step {} reads this one", words::quoted(&reader.name)))
            .remedy("remove that first"));
    } else if pipeline.steps.len() == 1 {
        return Err(Error::usage("this is the only step").remedy("e edits it, and N starts over"));
    }
    let mut shorter = pipeline.clone();
    shorter.steps.retain(|step| step.name != name);
    Ok(shorter)
}
