//! Turns keys and the mouse into text and commands.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{App, Effect, Overlay, Risk, Screen};
use crate::tui::{
    canvas::{Pane, Spot},
    commands::{Command, Motion, command_for},
    entry::Entry,
    overlay::Content,
};

const ROWS_PER_NOTCH: usize = 3;

impl App {
    pub(super) fn press(&mut self, key: KeyEvent) {
        let is_interrupt = key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL;
        // A pipe or a slow disk can keep an answer away for ever, and the user must still be able to leave.
        if is_interrupt || (key.code == KeyCode::Esc && !self.typed_ahead.is_empty()) {
            self.typed_ahead.clear();
        }
        self.typed_ahead.push_back(key);
    }

    /// Acts on the oldest key, unless it has to wait. Says whether it did.
    pub(super) fn press_typed_ahead(&mut self) -> bool {
        let Some(&key) = self.typed_ahead.front() else { return false };
        let command = command_for(key, self.scopes());
        let must_wait = match &self.screen {
            _ if self.overlay.is_some() => false,
            Screen::Picker(picker) => {
                let is_text = picker.is_searching() && matches!(key.code, KeyCode::Char(c) if c != ' ');
                picker.is_listing()
                    && !is_text
                    && matches!(command, Some(Command::Open | Command::Mark | Command::Move(_)))
            }
            Screen::Form(form) => form.is_waiting() && matches!(command, Some(Command::Open | Command::NextPane)),
            Screen::Dashboard => {
                let needs_row = matches!(command, Some(Command::Open | Command::Trace | Command::Copy));
                needs_row && self.dashboard.grid().is_some_and(|grid| grid.is_loading() && grid.current_row().is_none())
            }
        };
        if !must_wait {
            self.typed_ahead.pop_front();
            self.message = None;
            self.take_key(key, command);
        }
        !must_wait
    }

    /// Edits whatever is being typed, and says whether `edit` did.
    fn edit(&mut self, edit: impl FnOnce(&mut Entry) -> bool) -> bool {
        match (&mut self.overlay, &mut self.screen) {
            (Some(Overlay::Prompt(prompt)), _) => edit(&mut prompt.entry).then(|| prompt.fault = None).is_some(),
            (Some(Overlay::Palette(palette)), _) => palette.edit(edit),
            (None, Screen::Picker(picker)) => picker.edit(edit),
            (None, Screen::Form(form)) => form.edit(edit),
            _ => false,
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let (None, Screen::Picker(picker)) = (&self.overlay, &mut self.screen) {
            picker.start_search();
        }
        self.edit(|entry| {
            entry.paste(text);
            true
        });
    }

    fn take_key(&mut self, key: KeyEvent, command: Option<Command>) {
        // Names are searched for without their spaces, so that Space can mark during a search too.
        let marks =
            self.overlay.is_none() && matches!(self.screen, Screen::Picker(_)) && command == Some(Command::Mark);
        if !marks && self.edit(|entry| entry.press(key)) {
            return;
        }
        match (self.overlay.take(), &mut self.screen, key.code) {
            (Some(Overlay::Confirm(risk)), _, KeyCode::Char('y' | 'Y')) => self.take_risk(risk),
            (Some(Overlay::Confirm(Risk::Quit)), ..) if command == Some(Command::Quit) => {
                self.effects.push(Effect::Quit)
            }
            (Some(Overlay::Confirm(_)), ..) | (Some(_), _, KeyCode::Esc) => {}
            (Some(Overlay::Prompt(prompt)), _, KeyCode::Enter) => self.answer(prompt),
            (Some(Overlay::Prompt(mut prompt)), _, KeyCode::Tab) => {
                prompt.entry.complete(&prompt.words);
                self.overlay = Some(Overlay::Prompt(prompt));
            }
            (None, Screen::Form(form), KeyCode::BackTab) => form.step_cursor(Motion::Up),
            (None, Screen::Form(form), KeyCode::Char(' ')) => form.cycle(true),
            (None, Screen::Form(form), KeyCode::Char(digit @ '0'..='9')) => form.choose(digit as usize - '0' as usize),
            (Some(Overlay::Sheet(_)), _, KeyCode::Char('q')) => {}
            (overlay, ..) => {
                self.overlay = overlay;
                command.into_iter().for_each(|command| self.command(command));
            }
        }
    }

    /// Gives a command to whatever is on top.
    fn command(&mut self, command: Command) {
        match (self.overlay.take(), command) {
            (None, _) | (_, Command::Quit) => self.perform(command),
            (Some(Overlay::Palette(palette)), Command::Open) => {
                palette.chosen().into_iter().for_each(|chosen| self.perform(chosen))
            }
            (Some(Overlay::Sheet(_)), Command::Open | Command::Help | Command::Cancel | Command::Notes) => {}
            (Some(Overlay::Sheet(sheet)), Command::Copy) => {
                let Some(Content::Row(_, cells)) = sheet.content() else { return };
                self.copy("the row", itertools::join(cells.iter().map(|(_, cell)| cell), "\t"));
            }
            (Some(Overlay::Sheet(_)), Command::Trace | Command::Frequencies) => self.perform(command),
            (Some(mut overlay), _) => {
                match (&mut overlay, command) {
                    (Overlay::Palette(palette), Command::Move(motion)) => palette.step(motion),
                    (Overlay::Sheet(sheet), Command::Move(motion)) => sheet.scroll(motion),
                    (_, Command::Suspend | Command::NextTheme) => self.perform(command),
                    _ => {}
                }
                self.overlay = Some(overlay);
            }
        }
    }

    pub(super) fn point(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let under = || self.spots.iter().rev().filter(|(area, _)| area.contains(position)).map(|(_, spot)| *spot);
        let pane = under().find_map(|spot| if let Spot::Pane(pane) = spot { Some(pane) } else { None });
        let (motion, times) = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => return self.click(under().next()),
            MouseEventKind::ScrollUp => (Motion::Up, ROWS_PER_NOTCH),
            MouseEventKind::ScrollDown => (Motion::Down, ROWS_PER_NOTCH),
            MouseEventKind::ScrollLeft if pane == Some(Pane::Table) => (Motion::Left, 1),
            MouseEventKind::ScrollRight if pane == Some(Pane::Table) => (Motion::Right, 1),
            _ => return,
        };
        if let (None, Screen::Dashboard, Some(pane)) = (&self.overlay, &self.screen, pane) {
            self.dashboard.focus_on(pane);
        }
        let is_long = self.overlay.is_some() || matches!(pane, Some(Pane::Table | Pane::Entries));
        (0..if is_long { times } else { 1 }).for_each(|_| self.command(Command::Move(motion)));
    }

    /// A click goes to a row, and a click on the current row opens it.
    fn click(&mut self, spot: Option<Spot>) {
        self.message = None;
        let is_second = match (&mut self.overlay, &mut self.screen, spot) {
            (Some(Overlay::Palette(palette)), _, Some(Spot::Row(Pane::Palette, row))) => {
                palette.cursor.at = row;
                true
            }
            (Some(_), ..) => return self.overlay = None,
            (_, _, Some(Spot::Command(command))) => return self.perform(command),
            (_, Screen::Picker(picker), Some(Spot::Row(_, row))) => picker.point_at(row),
            (_, Screen::Form(form), Some(Spot::Row(Pane::Fields, row))) => {
                if form.point_at(Pane::Fields, row) {
                    form.cycle(true);
                }
                false
            }
            (_, Screen::Form(form), Some(Spot::Row(pane, row))) => form.point_at(pane, row) && !form.is_waiting(),
            (_, Screen::Dashboard, Some(Spot::Row(pane, row))) => self.dashboard.point_at(pane, row, None),
            (_, Screen::Dashboard, Some(Spot::Cell(row, column))) => {
                self.dashboard.point_at(Pane::Table, row, Some(column))
            }
            (_, Screen::Dashboard, Some(Spot::Pane(pane))) => return self.dashboard.focus_on(pane),
            (_, Screen::Dashboard, Some(Spot::Heading(column))) => {
                self.dashboard.point_at(Pane::Table, 0, Some(column));
                return self.perform(Command::Sort);
            }
            _ => false,
        };
        if is_second {
            self.command(Command::Open);
        }
    }
}
