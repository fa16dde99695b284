//! The explorer: state, `update(state, event)`, and views that only draw.
//!
//! Its own thread does no file work. Whatever reads or computes is a [`query::Query`].

mod app;
mod canvas;
mod commands;
mod cursor;
mod dashboard;
mod draft;
mod entry;
mod form;
mod grid;
mod overlay;
mod picker;
mod preview;
mod query;
mod terminal;
mod theme;

use std::time::Duration;

pub use app::Start;
pub use commands::manual as key_manual;
use crossbeam_channel::Receiver;
pub use terminal::{is_piped, restore_terminal};

use self::{
    app::{App, Effect, Event},
    terminal::{Input, Terminal},
    theme::Theme,
};
use crate::{data::Result, runner::Session, spark};

/// How often progress is drawn. With nothing running, nothing is.
const TICK: Duration = Duration::from_millis(50);

/// Runs the explorer. It returns only with an error, since quitting ends the process.
pub fn explore(start: Start, session: Session, theme: Option<&str>) -> Result<()> {
    let (events, received) = crossbeam_channel::unbounded();
    let mut app = App::new(start, session, Theme::load(theme)?, events.clone())?;
    let terminal = Terminal::open(move |input| _ = events.send(Event::Input(input)))?;
    let outcome = show_until_quit(&mut app, terminal, &received);
    spark::close_connections();
    outcome?;
    // Freeing gigabytes would only delay the end, and so would the allocator's exit handler.
    signal_hook::low_level::exit(0)
}

fn show_until_quit(app: &mut App, mut terminal: Terminal, received: &Receiver<Event>) -> Result<()> {
    loop {
        app.settle();
        terminal.draw(|buffer| app.draw(buffer))?;
        let first = if app.is_busy() { received.recv_timeout(TICK).ok() } else { received.recv().ok() };
        // Events that came together get one frame.
        for event in first.into_iter().chain(received.try_iter().take(64)) {
            if let Event::Input(Input::Resumed) = event {
                terminal.resume()?;
            }
            app.update(event);
            app.settle();
            for effect in app.take_effects() {
                match effect {
                    Effect::Copy(text) => terminal.copy(&text)?,
                    Effect::Suspend => terminal.suspend()?,
                    Effect::Quit => return Ok(()),
                }
            }
        }
    }
}
