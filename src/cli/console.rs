//! Standard error: notes, warnings, errors and a progress bar. Users' text is shown, never obeyed.

use std::{
    io::{IsTerminal, Write},
    time::Duration,
};

use crossterm::style::{Color, Colored, Stylize};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    data::{Error, words},
    engine::Phase,
    plan::Run,
};

const TICK: Duration = Duration::from_millis(100);

fn print(label: &str, color: Color, text: &str) {
    let is_styled = std::io::stderr().is_terminal() && !Colored::ansi_color_disabled();
    let label = if is_styled && !label.is_empty() { label.with(color).bold().to_string() } else { label.into() };
    // Nobody is left to tell if standard error is closed.
    _ = std::io::stderr().write_all(format!("{label}{}\n", words::visible(text)).as_bytes());
}

pub fn print_error(error: &Error) {
    print("error: ", Color::Red, error.message());
    error.hint().inspect(|remedy| print("  help: ", Color::Cyan, remedy));
}

pub struct Console {
    is_quiet: bool,
    bar: ProgressBar,
}

impl Console {
    pub fn new(is_quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { is_quiet, bar: if is_quiet { ProgressBar::hidden() } else { ProgressBar::new(1000).with_style(style) } }
    }

    /// Something that was asked for, which `--quiet` does not hide.
    pub fn answer(&self, text: &str) {
        self.bar.suspend(|| print("", Color::Reset, text));
    }

    pub fn note(&self, text: &str) {
        if !self.is_quiet {
            self.answer(text);
        }
    }

    pub fn warn(&self, text: &str) {
        self.bar.suspend(|| print("warning: ", Color::Yellow, text));
    }

    /// Does the work of a run. One that takes long enough shows its progress on a terminal.
    pub fn with_progress<T>(&self, run: &Run, work: impl FnOnce() -> T) -> T {
        if self.bar.is_hidden() {
            return work();
        }
        let (done, finished) = crossbeam_channel::bounded::<()>(0);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while finished.recv_timeout(TICK).is_err_and(|error| error.is_timeout()) {
                    let Some(job) = run
                        .jobs()
                        .into_iter()
                        .find(|job| !matches!(job.progress().phase, Phase::Done | Phase::Waiting))
                    else {
                        continue;
                    };
                    let (phase, share) =
                        Some(job.progress()).map(|progress| (progress.phase, progress.share())).unwrap_or_default();
                    self.bar.set_message(format!("{}: {phase}", words::visible(job.name())));
                    self.bar.set_position((share * 1000.0) as u64);
                }
                self.bar.finish_and_clear();
            });
            let outcome = work();
            drop(done);
            outcome
        })
    }
}
