//! Draws the frame: the headline, the screen, the hint bar and any overlay.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
};

use super::{App, Overlay, Risk, Screen};
use crate::tui::{
    canvas::{Canvas, Line, Spot, spans, take_bottom, take_top, width_of},
    commands::{Binding, Command, Scope, bindings},
};

impl App {
    /// Returns where the text cursor is, if anything is being typed.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        let mut canvas = Canvas::new(buffer, &self.theme);
        let (screen, mut area) = (canvas.area(), canvas.area());
        let (mut top, bottom) = (take_top(&mut area, 1), take_bottom(&mut area, 1).inner(Margin::new(1, 0)));
        let (headline, state) = match &self.screen {
            Screen::Picker(picker) => (picker.headline(), Line::new()),
            Screen::Form(form) => (form.headline(), Line::new()),
            Screen::Dashboard => self.dashboard.headline(screen.width),
        };
        canvas.write(&mut top, &spans![Cursor " tenon ", Plain " "]);
        canvas.write_right(&mut top, &[spans![Plain " "], state, spans![Plain " "]].concat());
        canvas.line(top, &headline);
        match &self.screen {
            Screen::Picker(picker) => picker.draw(&mut canvas, area),
            Screen::Form(form) => form.draw(&mut canvas, area),
            Screen::Dashboard => self.dashboard.draw(&mut canvas, area),
        }
        match (&self.overlay, &self.message) {
            (Some(Overlay::Confirm(risk)), _) => canvas.line(bottom, &question(risk)),
            (_, Some(message)) => canvas.line(bottom, message),
            _ if self.saving.is_some() => canvas.line(bottom, &spans![Warn "writing  ", Accent "x", Dim " cancels"]),
            _ => self.draw_hints(&mut canvas, bottom),
        }
        canvas.caret.take_if(|_| self.overlay.is_some());
        if matches!(self.overlay, Some(Overlay::Palette(_) | Overlay::Sheet(_))) {
            canvas.fade();
        }
        match &self.overlay {
            Some(Overlay::Prompt(prompt)) => prompt.draw(&mut canvas, screen),
            Some(Overlay::Palette(palette)) => palette.draw(&mut canvas, screen),
            Some(Overlay::Sheet(sheet)) => sheet.draw(&mut canvas, screen, |width| self.dashboard.notes(width)),
            Some(Overlay::Confirm(_)) | None => {}
        }
        self.spots = canvas.spots;
        canvas.caret
    }

    fn draw_hints(&self, canvas: &mut Canvas<'_>, mut row: Rect) {
        let is_typing = match &self.screen {
            Screen::Picker(picker) => picker.is_searching(),
            Screen::Form(form) => form.is_typing(),
            Screen::Dashboard => false,
        };
        // While text is typed, a letter is no command.
        let is_shown = |binding: &&Binding| !binding.hint.is_empty() && (!is_typing || binding.first_key().len() > 1);
        let (last, first): (Vec<_>, Vec<_>) =
            bindings(self.scopes()).filter(is_shown).partition(|binding| binding.scope == Scope::Everywhere);
        let text = |binding: &Binding| spans![Accent binding.first_key(), Dim format!(" {}  ", binding.hint)];
        let is_roomy = row.width >= 100 || first.len() < 5;
        for binding in last
            .into_iter()
            .filter(|binding| is_roomy || binding.command != Command::Palette)
            .collect_vec()
            .into_iter()
            .rev()
        {
            let written = canvas.write_right(&mut row, &text(binding));
            canvas.spot(written, Spot::Command(binding.command));
        }
        for binding in first {
            if width_of(&text(binding)) <= row.width {
                let written = canvas.write(&mut row, &text(binding));
                canvas.spot(written, Spot::Command(binding.command));
            }
        }
        if is_typing {
            canvas.line(row, &spans![Accent "esc", Dim " back"]);
        }
    }
}

fn question(risk: &Risk) -> Line {
    let text = match risk {
        Risk::Overwrite(saving) => format!("{} is there already. Replace it?", saving.path.display()),
        Risk::Quit => "The pipeline is not saved (W saves it). Quit?".into(),
        Risk::StartOver | Risk::Open(_) => "The pipeline is not saved (W saves it). Leave it?".into(),
    };
    spans![Warn text, Accent "  y", Dim " yes", Accent "  n", Dim " no"]
}
