//! A line of text that is being typed, with completion.

use std::path::PathBuf;

use crossterm::event::{Event, KeyEvent};
use ratatui::layout::{Position, Rect};
use tui_input::{Input, InputRequest, backend::crossterm::to_input_request};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, spans};
use crate::data::words;

#[derive(Clone, Default)]
pub struct Entry(Input);

impl Entry {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Input::new(text.into()))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    /// Says whether the key was one that edits text.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        to_input_request(&Event::Key(key)).map(|request| self.0.handle(request)).is_some()
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.trim_matches(['\n', '\r']).replace(['\n', '\r'], " ");
        self.replace_before(self.before().len(), &text);
    }

    fn before(&self) -> &str {
        let text = self.text();
        &text[..text.char_indices().nth(self.0.cursor()).map_or(text.len(), |(at, _)| at)]
    }

    /// Replaces the text from byte `start` to the cursor.
    fn replace_before(&mut self, start: usize, new: &str) {
        let (before, after) = (format!("{}{new}", &self.text()[..start]), &self.text()[self.before().len()..]);
        self.0 = Input::new(format!("{before}{after}"));
        self.0.handle(InputRequest::SetCursor(before.chars().count()));
    }

    /// Where the word that ends at the cursor starts.
    fn word_start(&self) -> usize {
        let before = self.before();
        let open_quote = before.rfind('"').filter(|_| before.matches('"').count() % 2 == 1);
        open_quote.unwrap_or_else(|| before.trim_end_matches(|c| !" ,()<>=~!".contains(c)).len())
    }

    /// The names that the word at the cursor could become.
    pub fn completions<'a>(&self, names: &'a [String]) -> Vec<&'a str> {
        let word = self.before()[self.word_start()..].trim_start_matches('"').to_lowercase();
        names
            .iter()
            .map(String::as_str)
            .filter(|name| name.trim_start_matches('"').to_lowercase().starts_with(&word))
            .collect()
    }

    /// Completes a word that has been begun, and says whether there was one.
    pub fn complete(&mut self, names: &[String]) -> bool {
        let (start, names) = (self.word_start(), self.completions(names));
        let word = &self.before()[start..];
        let Some(name) = names.first().filter(|_| !word.is_empty() && !names.contains(&word)) else { return false };
        self.replace_before(start, name);
        true
    }

    /// Draws the text, or else the placeholder. The caret is shown if it has the focus.
    pub fn draw(&self, canvas: &mut Canvas<'_>, row: Rect, placeholder: &str, is_focused: bool) {
        let (mut shown, mut caret) = (self.text(), words::visible(self.before()).width());
        while is_focused && caret + 2 > row.width.into() && caret > 0 {
            let Some(first) = shown.chars().next() else { break };
            caret = caret.saturating_sub(words::visible(&shown[..first.len_utf8()]).width());
            shown = &shown[first.len_utf8()..];
        }
        canvas.line(row, &if self.text().is_empty() { spans![Dim placeholder] } else { spans![Plain shown] });
        if is_focused && !row.is_empty() {
            canvas.caret = Some(Position::new(row.x + (caret as u16).min(row.width - 1), row.y));
        }
    }
}

/// A column's name as a list or a condition spells it.
pub fn spelt(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_') && !name.starts_with(|c: char| c.is_numeric());
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// A typed path. There is no shell here to expand `~`.
pub fn path_of(text: &str) -> PathBuf {
    text.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}
