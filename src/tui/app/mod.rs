//! The explorer's whole state, and how events change it.

mod actions;
mod files;
mod input;
mod view;

use std::{collections::VecDeque, path::PathBuf};

use crossbeam_channel::Sender;
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use self::files::{Saving, Written};
use super::{
    canvas::{Line, Spot, spans},
    commands::Scope,
    dashboard::Dashboard,
    draft::{Draft, Pick},
    form::Form,
    overlay::{Palette, Prompt, Sheet},
    picker::Picker,
    query::{Query, Workers},
    terminal::Input,
    theme::Theme,
};
use crate::{
    data::{Error, Result},
    pipeline::{InputSpec, Pipeline},
    runner::{self, Demo, Recipe, Runner, Session},
};

/// What the explorer opens on.
pub enum Start {
    Files(Vec<InputSpec>),
    Pipeline(PathBuf),
    Demo(Demo),
}

pub enum Event {
    Input(Input),
    /// With the time of day.
    Run(runner::Event, String),
    /// A query has its answer.
    Answered,
}

/// What only the owner of the terminal can do.
pub enum Effect {
    Copy(String),
    Suspend,
    Quit,
}

enum Screen {
    Picker(Box<Picker>),
    Form(Box<Form>),
    Dashboard,
}

/// Something that loses work, and so waits for a yes.
enum Risk {
    Quit,
    StartOver,
    Open(PathBuf),
    Overwrite(Saving),
}

enum Overlay {
    Prompt(Prompt),
    Palette(Palette),
    Sheet(Sheet),
    Confirm(Risk),
}

pub struct App {
    theme: Theme,
    workers: Workers,
    runner: Runner,
    screen: Screen,
    overlay: Option<Overlay>,
    dashboard: Dashboard,
    draft: Draft,
    /// The pipeline file that each run reads anew. An edit in the explorer ends that.
    followed: Option<PathBuf>,
    /// The column and the filter of the table that a new step was started from.
    leads: (Option<String>, Option<String>),
    saving: Option<Query<Written>>,
    /// Shown in place of the hints until the next key.
    message: Option<Line>,
    /// Keys that were typed ahead of something that they depend on.
    typed_ahead: VecDeque<KeyEvent>,
    spots: Vec<(Rect, Spot)>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(start: Start, session: Session, theme: Theme, events: Sender<Event>) -> Result<Self> {
        let answered = events.clone();
        let workers = Workers::new(&session, move || _ = answered.send(Event::Answered))?;
        let runner = Runner::start(session, move |event| {
            let is_timed = matches!(event, runner::Event::Changed(_) | runner::Event::Finished(..));
            let clock = is_timed.then(|| jiff::ZonedDateTime::now().strftime("%H:%M:%S").to_string());
            _ = events.send(Event::Run(event, clock.unwrap_or_default()));
        })?;
        let mut app = Self {
            theme,
            dashboard: Dashboard::new(workers.cluster.is_some()),
            workers,
            runner,
            screen: Screen::Picker(Box::default()),
            overlay: None,
            draft: Draft::default(),
            followed: None,
            leads: (None, None),
            saving: None,
            message: None,
            typed_ahead: VecDeque::new(),
            spots: Vec::new(),
            effects: Vec::new(),
        };
        match start {
            Start::Files(files) if files.is_empty() => {}
            Start::Files(files) => app.open_form(Pipeline::default(), files.into_iter().map(Pick::File).collect()),
            Start::Pipeline(file) => app.follow(file),
            Start::Demo(demo) => {
                let file = demo.unpack()?;
                let folder = file.with_file_name("");
                app.message = Some(
                    spans![Plain "The demo is in ", Strong folder.display(), Plain ". Edit a file there, and watch."],
                );
                app.follow(file);
            }
        }
        Ok(app)
    }

    pub fn update(&mut self, event: Event) {
        match event {
            Event::Input(Input::Key(key)) => self.press(key),
            Event::Input(Input::Paste(text)) => self.paste(&text),
            Event::Input(Input::Mouse(mouse)) => self.point(mouse),
            Event::Input(Input::Closed) => self.effects.push(Effect::Quit),
            Event::Input(Input::Resized | Input::Resumed) | Event::Answered => {}
            Event::Run(event, clock) => {
                if let runner::Event::Started(run) = &event
                    && self.followed.is_some()
                    && self.followed == run.pipeline.file
                {
                    self.draft.load(run.pipeline.clone());
                }
                self.dashboard.hear(event, clock);
            }
        }
    }

    /// Takes in answers, starts whatever the screen now needs, and goes on with keys that were waiting for that.
    pub fn settle(&mut self) {
        loop {
            if let Some(written) = self.saving.as_mut().and_then(Query::take) {
                self.saving = None;
                self.take_written(written);
            }
            let table = |name: &str| self.dashboard.table(name);
            match &mut self.screen {
                Screen::Picker(picker) => picker.settle(&self.workers, table),
                Screen::Form(form) => form.settle(&self.workers, table),
                Screen::Dashboard => {
                    self.dashboard.settle(&self.workers).into_iter().for_each(|error| self.complain(&error))
                }
            }
            if let Some(Overlay::Sheet(sheet)) = &mut self.overlay {
                sheet.settle();
            }
            if !self.press_typed_ahead() {
                return;
            }
        }
    }

    /// Whether there is progress to draw.
    pub fn is_busy(&self) -> bool {
        let is_reading = matches!(&self.overlay, Some(Overlay::Sheet(sheet)) if sheet.is_busy());
        is_reading || self.saving.is_some() || (matches!(self.screen, Screen::Dashboard) && self.dashboard.is_busy())
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    fn scopes(&self) -> &'static [Scope] {
        match self.screen {
            Screen::Picker(_) => &[Scope::Picker, Scope::Everywhere],
            Screen::Form(_) => &[Scope::Form, Scope::Everywhere],
            Screen::Dashboard => &[Scope::Dashboard, Scope::Table, Scope::Everywhere],
        }
    }

    fn say(&mut self, text: impl ToString) {
        self.message = Some(spans![Good "✓ ", Plain text]);
    }

    fn complain(&mut self, error: &Error) {
        self.message = Some(spans![Bad "✗ ", Plain error]);
    }

    fn open_form(&mut self, pipeline: Pipeline, picks: Vec<Pick>) {
        self.screen = Screen::Form(Box::new(Form::adding(pipeline, picks, self.leads.clone())));
    }

    /// Runs a pipeline file, and again whenever it is edited.
    fn follow(&mut self, file: PathBuf) {
        self.runner.run(Recipe::File(file.clone(), Vec::new()));
        (self.followed, self.screen) = (Some(file), Screen::Dashboard);
    }

    fn run_draft(&mut self) {
        self.runner.run(Recipe::Fixed(self.draft.pipeline().clone()));
        (self.followed, self.screen) = (None, Screen::Dashboard);
    }

    fn run_changed(&mut self, pipeline: Pipeline) {
        self.draft.change(pipeline);
        self.run_draft();
    }
}
