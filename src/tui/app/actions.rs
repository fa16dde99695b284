//! What each command does.

use strum::VariantArray;

use super::{App, Effect, Overlay, Risk, Screen, files::Saving};
use crate::{
    data::{Error, Result, names_in, words},
    insight::{Direction, Search},
    pipeline::{Expression, Op, Pipeline, Step, Strategy},
    tui::{
        commands::{Command, Motion},
        dashboard::{Feeding, Opening},
        draft::{Pick, push_step, without_step},
        entry::{path_of, spelt},
        form::Form,
        grid::{Arrangement, Grid},
        overlay::{Asking, Content, Palette, Prompt, Sheet},
        picker::{Choice, Picker},
        query::Lane,
    },
};

fn no_table() -> Error {
    Error::usage("no table is on show")
}

impl App {
    pub(super) fn perform(&mut self, command: Command) {
        self.try_to_perform(command).unwrap_or_else(|error| self.complain(&error));
    }

    fn try_to_perform(&mut self, command: Command) -> Result<()> {
        match (command, &mut self.screen) {
            (Command::Quit, _) => self.risk(Risk::Quit),
            (Command::Suspend, _) => self.effects.push(Effect::Suspend),
            (Command::Help, _) => self.read(Content::Help(self.scopes())),
            (Command::Palette, _) => self.overlay = Some(Overlay::Palette(Palette::new(self.scopes()))),
            (Command::OpenPipeline, _) => self.ask(Asking::Open, ""),
            (Command::NextTheme, _) => {
                self.theme = self.theme.next()?;
                self.say(format!("The theme is {}.", self.theme.name));
            }
            (Command::Move(motion), Screen::Picker(picker)) => picker.step(motion),
            (Command::Mark, Screen::Picker(picker)) => picker.mark(),
            (Command::Find, Screen::Picker(picker)) => picker.start_search(),
            (Command::Open, Screen::Picker(picker)) => match (picker.open(), picker.pipeline.clone()) {
                (Some(Choice::Inputs(picks)), pipeline) => self.open_form(pipeline, picks),
                (Some(Choice::PipelineFile(file)), _) => self.risk(Risk::Open(file)),
                (None, _) => {}
            },
            (Command::Back, Screen::Picker(picker)) => {
                let leaves = !picker.back() && !self.draft.pipeline().steps.is_empty();
                if leaves {
                    self.screen = Screen::Dashboard;
                }
            }
            (Command::Move(motion), Screen::Form(form)) => form.step_cursor(motion),
            (Command::NextPane, Screen::Form(form)) => form.tab(),
            (Command::Swap, Screen::Form(form)) => form.swap(),
            (Command::Open, Screen::Form(form)) => {
                form.submit().into_iter().for_each(|pipeline| self.run_changed(pipeline))
            }
            (Command::Back, Screen::Form(form)) => {
                let was_in_fields = form.back();
                if !was_in_fields {
                    let picker = |(pipeline, picks)| Screen::Picker(Box::new(Picker::new(pipeline, picks)));
                    self.screen = form.picks().map_or(Screen::Dashboard, picker);
                }
            }
            (_, Screen::Dashboard) => self.on_dashboard(command)?,
            _ => {}
        }
        Ok(())
    }

    fn on_dashboard(&mut self, command: Command) -> Result<()> {
        let dashboard = &mut self.dashboard;
        match command {
            Command::Move(motion) => dashboard.step_cursor(motion),
            Command::Back => dashboard.back(),
            Command::NextPane | Command::PreviousPane => dashboard.next_pane(command == Command::NextPane),
            Command::NextJob => dashboard.step_job(Motion::Down),
            Command::PreviousJob => dashboard.step_job(Motion::Up),
            Command::Show(tab) => dashboard.show(tab),
            Command::Zoom => dashboard.toggle_zoom(),
            Command::Other => dashboard.next_part(),
            Command::Mark => dashboard.mark_run(),
            Command::Notes => self.read(Content::Notes),
            Command::Open => match dashboard.open() {
                Opening::Row => self.open_row(),
                Opening::NearMiss => self.on_pipeline(Command::Loosen)?,
                Opening::Nothing => {}
            },
            Command::RunAgain => self.runner.again(),
            Command::Pause => {
                dashboard.is_paused ^= true;
                self.runner.pause(dashboard.is_paused);
            }
            Command::Cancel => {
                if self.saving.take().is_none() && !dashboard.cancel() {
                    self.runner.cancel();
                }
            }
            Command::TraceTyped => self.ask(Asking::Key, ""),
            Command::Trace => match dashboard.current_key() {
                Some(key) => self.trace(key)?,
                None => self.ask(Asking::Key, ""),
            },
            _ => return self.on_pipeline(command),
        }
        Ok(())
    }

    fn on_pipeline(&mut self, command: Command) -> Result<()> {
        let mut pipeline = self.draft.pipeline().clone();
        let no_step = || Error::usage("there is no pipeline yet").remedy("mend its file, or start over with N");
        let index = self.dashboard.step_index(&pipeline).ok_or_else(no_step);
        match command {
            Command::Edit => self.screen = Screen::Form(Box::new(Form::editing(pipeline, index?))),
            Command::AddStep => self.add_step(pipeline),
            Command::RemoveStep => {
                let name = &pipeline.steps[index?].name;
                self.run_changed(without_step(&pipeline, name)?);
                self.say(format!("Removed the step {name}. u brings it back."));
            }
            Command::NextStrategy => {
                let used = self.dashboard.step().and_then(|step| step.plan).map(|(plan, _)| plan.strategy());
                let step: &mut Step = &mut pipeline.steps[index?];
                let used =
                    used.filter(|_| step.op == Op::Join).ok_or_else(|| Error::usage("only a join has a strategy"))?;
                let named = &Strategy::VARIANTS[1..];
                step.strategy =
                    named.iter().cycle().skip_while(|other| **other != used).nth(1).copied().unwrap_or_default();
                self.run_changed(pipeline);
                self.say("The tab 6 compares this run with the last.");
            }
            Command::Loosen => {
                let near = self.dashboard.near_miss().ok_or_else(|| Error::usage("no near misses have been found"))?;
                let said = format!("Running again, by {}. u undoes it.", near.remedy());
                pipeline.steps[index?].matching = near.matching;
                self.run_changed(pipeline);
                self.say(said);
            }
            Command::Undo => self.draft.undo().map(|()| self.run_draft())?,
            Command::Redo => self.draft.redo().map(|()| self.run_draft())?,
            Command::StartOver => self.risk(Risk::StartOver),
            Command::Save => {
                let file = self.followed.as_ref().or(pipeline.file.as_ref());
                index
                    .map(|_| file.map_or("pipeline.toml".into(), |file| file.display().to_string()))
                    .map(|name| self.ask(Asking::Save, name))?;
            }
            Command::CopyScript => {
                let of_file =
                    || Some(format!("tenon run {}", shlex::try_quote(self.followed.as_ref()?.to_str()?).ok()?));
                let unsaved = || Error::usage("several steps need a pipeline file").remedy("save one with W");
                let line = pipeline.command_line().or_else(of_file).ok_or_else(unsaved)?;
                self.copy(&line.clone(), line);
            }
            _ => return self.on_table(command),
        }
        Ok(())
    }

    fn add_step(&mut self, mut pipeline: Pipeline) {
        let grid = self.dashboard.grid();
        let filter = grid.and_then(|grid| grid.arrangement().filter.as_ref()).map(ToString::to_string);
        self.leads = (grid.and_then(Grid::current_name).cloned(), filter);
        let name = match self.dashboard.feeding() {
            None => return self.ask(Asking::WriteForStep, ""),
            Some(Feeding::Named(name)) => name,
            Some(Feeding::Derived(step)) => {
                push_step(&mut pipeline, *step);
                self.run_changed(pipeline.clone());
                self.say("Added a step that gives this table.");
                pipeline.steps.last().map(|step| step.name.clone()).unwrap_or_default()
            }
        };
        self.screen = Screen::Picker(Box::new(Picker::new(pipeline, vec![Pick::Table(name)])));
    }

    fn on_table(&mut self, command: Command) -> Result<()> {
        let title = self.dashboard.table_title();
        let grid = self.dashboard.grid_mut().ok_or_else(no_table)?;
        match command {
            Command::Sort => grid.cycle_sort(),
            Command::Widen => grid.toggle_width(),
            Command::FindNext | Command::FindPrevious if grid.search.is_some() => {
                grid.find(if command == Command::FindNext { Direction::Down } else { Direction::Up }, &self.workers);
            }
            Command::Find | Command::FindNext | Command::FindPrevious => self.ask(Asking::Find, ""),
            Command::GoTo | Command::Filter => {
                let filter = grid.arrangement().filter.as_ref().map(ToString::to_string).unwrap_or_default();
                let prompt = if command == Command::GoTo {
                    Prompt::new(Asking::Place, "")
                } else {
                    Prompt::new(Asking::Filter, filter)
                };
                self.overlay = Some(Overlay::Prompt(Prompt {
                    words: grid.names().iter().map(|name| spelt(name)).collect(),
                    ..prompt
                }));
            }
            Command::Profile => {
                let (rows, column) = (grid.finished_rows()?, grid.place().1);
                let query =
                    self.workers.ask(Lane::Asked, move |inquiry| inquiry.profile(&rows, column).map(Content::Profile));
                self.overlay = grid.current_name().map(|_| Overlay::Sheet(Sheet::awaiting(query)));
            }
            Command::Frequencies => {
                let column = grid.finished_rows().and(grid.current_name().cloned().ok_or_else(no_table))?;
                self.dashboard.count_values(column);
            }
            Command::Copy => {
                let cell = grid.current_row().and_then(|row| row.get(grid.place().1)).cloned().ok_or_else(no_table)?;
                self.copy(&words::quoted(&cell), cell);
            }
            Command::Write => {
                let name: Vec<_> =
                    title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
                grid.finished_rows().map(|_| self.ask(Asking::Write, name.join("-") + ".csv"))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn ask(&mut self, asking: Asking, text: impl Into<String>) {
        self.overlay = Some(Overlay::Prompt(Prompt::new(asking, text)));
    }

    fn read(&mut self, content: Content) {
        self.overlay = Some(Overlay::Sheet(Sheet::of(content)));
    }

    pub(super) fn copy(&mut self, what: &str, text: String) {
        self.effects.push(Effect::Copy(text));
        self.say(format!("Copied {what}"));
    }

    fn open_row(&mut self) {
        let Some((grid, row)) = self.dashboard.grid().and_then(|grid| Some((grid, grid.current_row()?))) else {
            return;
        };
        self.read(Content::Row(grid.place().0, grid.names().iter().cloned().zip(row.iter().cloned()).collect()));
    }

    fn trace(&mut self, key: Vec<String>) -> Result<()> {
        if self.dashboard.is_remote {
            return Err(Error::usage("a trace needs the inputs on this machine"));
        }
        let step = self.dashboard.step().filter(|step| step.bound.step.op != Op::Filter);
        let step = step.ok_or_else(|| Error::usage("this step has no key"))?;
        let is_one_part = step.bound.sides[0].key.columns.len() == 1;
        let parts = if let ([typed], false) = (&key[..], is_one_part) { names_in(typed) } else { key };
        let query = self.workers.ask(Lane::Asked, move |inquiry| inquiry.trace(&step, &parts).map(Content::Trace));
        self.overlay = Some(Overlay::Sheet(Sheet::awaiting(query)));
        Ok(())
    }

    /// Acts on a prompt's text. If that is wrong, the prompt stays and says why.
    pub(super) fn answer(&mut self, prompt: Prompt) {
        if let Err(error) = self.try_answer(prompt.asking, prompt.entry.text().trim()) {
            self.overlay = Some(Overlay::Prompt(Prompt { fault: Some(error), ..prompt }));
        }
    }

    fn try_answer(&mut self, asking: Asking, text: &str) -> Result<()> {
        let given = Some(text).filter(|text| !text.is_empty());
        let grid = self.dashboard.grid_mut().ok_or_else(no_table);
        match (asking, given) {
            (Asking::Filter, _) => {
                let (grid, filter) = (grid?, given.map(Expression::parse).transpose()?);
                let rows = grid.rows().ok_or_else(no_table)?;
                filter
                    .iter()
                    .flat_map(Expression::columns)
                    .try_for_each(|name| rows.schema.find(name, "the table").map(drop))?;
                grid.arrange(Arrangement { filter, ..grid.arrangement().clone() });
            }
            (Asking::Find, _) => {
                let grid = grid?;
                grid.search = given.map(Search::new).transpose()?;
                grid.find(Direction::Down, &self.workers);
            }
            (_, None) => {}
            (Asking::Place, Some(text)) => match (grid?, text.replace([',', '_'], "").parse::<u64>()) {
                (grid, Ok(number)) => grid.cursor.go_to(number.saturating_sub(1), grid.row_count()),
                (grid, Err(_)) => {
                    grid.column = grid.rows().ok_or_else(no_table)?.schema.find_all(text, "the table")?[0]
                }
            },
            (Asking::Key, Some(text)) => self.trace(vec![text.into()])?,
            (Asking::Open, Some(text)) => self.risk(Risk::Open(path_of(text))),
            (Asking::Save, Some(text)) => self.save(Saving::pipeline(text), false),
            (Asking::Write | Asking::WriteForStep, Some(text)) => {
                let saving = Saving::table(text, grid?.finished_rows()?, asking == Asking::WriteForStep)?;
                self.save(saving, false);
            }
        }
        Ok(())
    }

    /// Goes ahead, after asking if that would lose a pipeline.
    fn risk(&mut self, risk: Risk) {
        if self.draft.is_at_risk() { self.overlay = Some(Overlay::Confirm(risk)) } else { self.take_risk(risk) }
    }

    pub(super) fn take_risk(&mut self, risk: Risk) {
        match risk {
            Risk::Quit => self.effects.push(Effect::Quit),
            Risk::Open(file) => self.follow(file),
            Risk::Overwrite(saving) => self.save(saving, true),
            Risk::StartOver => (self.screen, self.leads) = (Screen::Picker(Box::default()), (None, None)),
        }
    }
}
