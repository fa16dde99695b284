//! Writing a table or the pipeline to a file.

use std::{path::PathBuf, sync::Arc};

use super::{App, Overlay, Risk, Screen};
use crate::{
    data::{Dataset, Result, words},
    format::{OutputFile, Target},
    pipeline::{InputSpec, Pipeline},
    runner::{check_is_no_input, write_table},
    tui::{draft::Pick, entry::path_of, picker::Picker, query::Lane},
};

enum Content {
    Pipeline,
    Table { rows: Arc<Dataset>, target: Target, is_for_step: bool },
}

pub struct Saving {
    pub path: PathBuf,
    content: Content,
}

pub enum Written {
    Done(Saving),
    /// Nothing was written, since the file is there already.
    Exists(Saving),
}

impl Saving {
    pub fn pipeline(name: &str) -> Self {
        let mut path = path_of(name);
        if path.extension().is_none() {
            path.set_extension("toml");
        }
        Self { path, content: Content::Pipeline }
    }

    pub fn table(name: &str, rows: Arc<Dataset>, is_for_step: bool) -> Result<Self> {
        // To a target, `-` is standard output, which is the screen.
        let path = path_of(if name == "-" { "./-" } else { name });
        Ok(Self { content: Content::Table { rows, target: Target::new(Some(path.clone()), None)?, is_for_step }, path })
    }
}

impl App {
    pub(super) fn save(&mut self, saving: Saving, may_replace: bool) {
        let pipeline = self.draft.pipeline().clone();
        let lane = if matches!(saving.content, Content::Pipeline) { Lane::Quick } else { Lane::Asked };
        self.saving = Some(self.workers.ask(lane, move |inquiry| {
            let file = pipeline.file.clone().filter(|_| lane == Lane::Asked);
            check_is_no_input(&Pipeline { file, ..pipeline.clone() }, "the file", &saving.path)?;
            match &saving.content {
                _ if !may_replace && saving.path.exists() => return Ok(Written::Exists(saving)),
                Content::Pipeline => OutputFile::replace(&saving.path, pipeline.to_toml(&saving.path)?.as_bytes())?,
                Content::Table { rows, target, .. } => write_table(&inquiry.engine, rows, target)?,
            }
            Ok(Written::Done(saving))
        }));
    }

    pub(super) fn take_written(&mut self, written: Result<Written>) {
        let Saving { path, content } = match written {
            Ok(Written::Done(saving)) => saving,
            Ok(Written::Exists(saving)) => return self.overlay = Some(Overlay::Confirm(Risk::Overwrite(saving))),
            Err(error) => return self.complain(&error),
        };
        match content {
            Content::Table { rows, is_for_step, .. } => {
                self.say(format!("Wrote {} to {}", words::counted(rows.row_count(), "row"), path.display()));
                if is_for_step {
                    let file = Pick::File(InputSpec { path, ..InputSpec::default() });
                    self.leads.1 = None;
                    self.screen = Screen::Picker(Box::new(Picker::new(self.draft.pipeline().clone(), vec![file])));
                }
            }
            Content::Pipeline => {
                self.draft.mark_saved();
                self.say(format!("Saved {0}. From a script: tenon run {0}", path.display()));
                // A pipe is known only by the name that it was first opened under.
                if self.workers.opener().pipes.lock().is_empty() && self.followed.as_ref() != Some(&path) {
                    self.follow(path);
                }
            }
        }
    }
}
