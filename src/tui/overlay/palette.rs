//! Every command of a screen, to be found by its words.

use itertools::Itertools;
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use ratatui::layout::{Constraint, Rect};

use crate::tui::{
    canvas::{Canvas, Pane, spans, take_top},
    commands::{Binding, Command, Motion, Scope, bindings},
    cursor::Cursor,
    entry::Entry,
};

pub struct Palette {
    scopes: &'static [Scope],
    entry: Entry,
    pub cursor: Cursor,
}

impl Palette {
    pub fn new(scopes: &'static [Scope]) -> Self {
        Self { scopes, entry: Entry::default(), cursor: Cursor::default() }
    }

    fn matches(&self) -> Vec<&'static Binding> {
        let pattern = Pattern::new(self.entry.text(), CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
        let offered =
            bindings(self.scopes).filter(|binding| !matches!(binding.command, Command::Move(_) | Command::Palette));
        let scored = offered.filter_map(|binding| {
            Some((pattern.score(Utf32Str::new(binding.about, &mut buffer), &mut matcher)?, binding))
        });
        scored.sorted_by_key(|(score, _)| std::cmp::Reverse(*score)).map(|(_, binding)| binding).collect()
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut Entry) -> bool) -> bool {
        let was_edited = edit(&mut self.entry);
        self.cursor.at *= u64::from(!was_edited);
        was_edited
    }

    pub fn step(&mut self, motion: Motion) {
        self.cursor.step(motion, self.matches().len() as u64);
    }

    pub fn chosen(&self) -> Option<Command> {
        self.matches().get(self.cursor.index()).map(|binding| binding.command)
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, screen: Rect) {
        let area = screen.centered(Constraint::Length(78), Constraint::Length(screen.height.saturating_sub(4).min(24)));
        canvas.clear(area);
        let (mut inside, matches) = (canvas.panel(area, "Commands", true), self.matches());
        let mut row = take_top(&mut inside, 1);
        canvas.write(&mut row, &spans![Accent " : "]);
        self.entry.draw(canvas, row, "type a few letters", true);
        canvas.list(inside, (Pane::Palette, true), (&self.cursor, matches.len()), |canvas, mut row, index| {
            canvas.write_right(&mut row, &spans![Accent " ", Accent matches[index].first_key()]);
            canvas.line(row, &spans![Plain " ", Plain matches[index].about]);
        });
    }
}
