//! A question on the bottom line.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};

use crate::{
    data::Error,
    tui::{
        canvas::{Canvas, error_lines, spans, take_bottom},
        entry::Entry,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    Find,
    Filter,
    Place,
    Key,
    Write,
    /// A file to write a table to, so that a new step can read it.
    WriteForStep,
    Save,
    Open,
}

pub struct Prompt {
    pub asking: Asking,
    pub entry: Entry,
    /// The names that Tab completes.
    pub words: Vec<String>,
    pub fault: Option<Error>,
}

impl Prompt {
    pub fn new(asking: Asking, text: impl Into<String>) -> Self {
        Self { asking, entry: Entry::new(text), words: Vec::new(), fault: None }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let (question, placeholder) = match self.asking {
            Asking::Find => ("Find", "text in any cell; a capital makes case count"),
            Asking::Filter => ("Where", "such as  age > 30 and state in ('CA', 'OR')"),
            Asking::Place => ("Go to", "a row's number or a column's name"),
            Asking::Key => ("Trace the key", "its value, or a,b for a key of two columns"),
            Asking::Write => ("Write to", "a .csv, .tsv, .jsonl, .parquet or .arrow file"),
            Asking::WriteForStep => ("A step can read this table once it is a file", "such as rows.csv"),
            Asking::Save => ("Save the pipeline as", "such as pipeline.toml"),
            Asking::Open => ("Open the pipeline", "such as pipeline.toml"),
        };
        let offered = self.entry.completions(&self.words).into_iter().take(200).join("  ");
        let notes = match &self.fault {
            Some(error) => error_lines(error, area.width.saturating_sub(2)),
            None => Vec::from_iter((!offered.is_empty()).then(|| spans![Accent offered])),
        };
        let mut area = take_bottom(&mut area, notes.len() as u16 + 1);
        canvas.clear(area);
        area = area.inner(Margin::new(1, 0));
        let mut row = take_bottom(&mut area, 1);
        canvas.lines(&mut area, notes);
        canvas.write(&mut row, &spans![Strong question, Accent " › "]);
        self.entry.draw(canvas, row, placeholder, true);
    }
}
