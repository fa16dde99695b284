//! Draws the picker.

use ratatui::layout::{Margin, Rect};

use super::{Found, Kind, Picker, Row};
use crate::{
    data::words,
    pipeline::is_pipeline_file,
    tui::{
        canvas::{Canvas, Line, Pane, error_lines, spans, take_left, take_top, wrapped},
        draft::{Pick, label},
        preview::Preview,
        theme::Ink,
    },
};

impl Picker {
    fn name_of(&self, pick: &Pick) -> String {
        match pick {
            Pick::File(input) => input.path.file_name().unwrap_or_default().display().to_string(),
            Pick::Table(name) => label(&self.pipeline, name),
        }
    }

    /// What has been picked, and what to do next.
    pub fn headline(&self) -> Line {
        let next = match self.marks.len() {
            0 => "Mark the first file with space, then choose the second with enter.",
            1 => "Enter on another combines them; on this one, uses it alone.",
            _ => "Enter goes on.",
        };
        let marks = self
            .marks
            .iter()
            .zip(1..)
            .flat_map(|(pick, number)| spans![Good format!("{number} "), Strong self.name_of(pick), Plain "  "]);
        marks.chain(spans![Dim next]).collect()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let width = (area.width * 2 / 5).clamp(32, 60);
        let folder =
            if self.folder.as_os_str().is_empty() { "this folder".into() } else { self.folder.display().to_string() };
        let mut list = canvas.panel(take_left(&mut area, width), &format!("Files in {folder}"), true);
        if let Some(search) = &self.search {
            let mut row = take_top(&mut list, 1);
            canvas.write(&mut row, &spans![Accent " / "]);
            search.draw(canvas, row, "a name, a path or a glob", true);
        }
        canvas.list(list, (Pane::Entries, true), (&self.cursor, self.length()), |canvas, line, index| {
            self.row(index).into_iter().for_each(|row| self.draw_row(canvas, line, &row));
        });
        take_top(&mut list, self.length().min(1000) as u16);
        if let Some(error) = self.listing.error() {
            canvas.lines(&mut list, error_lines(error, width - 2));
        } else if self.length() == 0 && !self.is_listing() {
            canvas.line(list, &spans![Dim "   Nothing matches."]);
        }

        let (title, about) = match self.current() {
            Some(Row::Table(name)) => (label(&self.pipeline, name), ""),
            Some(Row::Found(found)) => (
                found.name.clone(),
                match found.kind {
                    Kind::Parent => "The folder above.",
                    Kind::Folder => "A folder. Enter opens it. Space marks it as one input, made of all its files.",
                    _ if is_pipeline_file(&found.path) => "A saved pipeline. Enter runs it.",
                    _ => "",
                },
            ),
            None => (String::new(), ""),
        };
        Preview::draw(canvas, area, &title, self.preview.get().ok_or(self.preview.error()), &[]);
        if self.preview.key().is_none() {
            let mut inside = area.inner(Margin::new(2, 1));
            canvas.lines(&mut inside, wrapped(Ink::Dim, "", about, area.width.saturating_sub(4)));
        }
    }

    fn draw_row(&self, canvas: &mut Canvas<'_>, mut line: Rect, row: &Row<'_>) {
        let mark = self.pick_of(row).and_then(|pick| self.marks.iter().position(|marked| *marked == pick));
        canvas.write(&mut line, &spans![Good mark.map_or("  ".into(), |index| format!("{:<2}", index + 1))]);
        let (name, note) = match row {
            Row::Table(name) if self.pipeline.step(name).is_some() => (spans![Strong name], "step".into()),
            Row::Table(name) => (spans![Strong label(&self.pipeline, name)], "input".into()),
            Row::Found(Found { name, kind: Kind::Folder | Kind::Parent, .. }) => {
                (spans![Accent name, Accent "/"], String::new())
            }
            Row::Found(Found { name, kind: Kind::File { bytes }, .. }) => (spans![Plain name], words::bytes(*bytes)),
            Row::Found(Found { name, .. }) => (spans![Plain name], String::new()),
        };
        canvas.write_right(&mut line, &spans![Dim format!(" {note}")]);
        canvas.line(line, &name);
    }
}
