//! Draws the form.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::{Field, Form, Operation};
use crate::{
    data::words::padded,
    tui::{
        canvas::{Canvas, Line, Pane, error_lines, spans, take_bottom, take_left, take_top},
        entry::Entry,
        preview::Preview,
        theme::Ink,
    },
};

const SIDES: [Ink; 3] = [Ink::Left, Ink::Both, Ink::Right];
/// The form's own width. Previews get the rest, if that is enough for them.
const WIDTH: u16 = 84;

impl Form {
    pub fn headline(&self) -> Line {
        let verb = if self.editing.is_some() {
            "Edit the step on "
        } else if self.sides.len() > 1 {
            "Combine "
        } else {
            "Work on "
        };
        let labels = self.labels().into_iter().enumerate().map(|(side, label)| vec![(SIDES[side.min(1) * 2], label)]);
        spans![Plain verb].into_iter().chain(Itertools::intersperse(labels, spans![Plain " and "]).flatten()).collect()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let mut form = area;
        if area.width >= WIDTH + 36 {
            form = take_left(&mut area, WIDTH);
            self.draw_previews(canvas, area);
        }
        let height = (self.operations.len() as u16 + 2).min(form.height.saturating_sub(10).max(5));
        let inside = canvas.panel(take_top(&mut form, height), "What do you want?", self.focus == Pane::Operations);
        let list = (&self.operation, self.operations.len());
        canvas.list(inside, (Pane::Operations, true), list, |canvas, row, index| {
            canvas.line(row, &self.operation_line(index, self.operations[index]));
        });

        let (fields, labels) = (self.fields(), self.labels());
        let needed = fields.len() as u16 + 5;
        if form.width == canvas.area().width && form.height >= needed + 6 {
            let mut below = form;
            form = take_top(&mut below, needed);
            self.draw_previews(canvas, below);
        }
        let mut inside = canvas.panel(form, "How?", self.focus == Pane::Fields);
        let notes = self.notes(inside.width.saturating_sub(2));
        canvas.lines(&mut take_bottom(&mut inside, notes.len().min(3) as u16).inner(Margin::new(1, 0)), notes);
        let width = fields.iter().map(|field| field.label(&labels).width()).max().unwrap_or(0).min(28);
        let list = (&self.field, fields.len());
        canvas.list(inside, (Pane::Fields, self.focus == Pane::Fields), list, |canvas, mut row, index| {
            canvas.write(&mut row, &spans![Strong padded(&fields[index].label(&labels), width, false), Plain "  "]);
            self.draw_value(canvas, row, fields[index]);
        });
    }

    fn operation_line(&self, index: usize, operation: &Operation) -> Line {
        let mut line = spans![Dim format!("{} ", (index + 1) % 10)];
        if self.sides.len() > 1 {
            let part = |(is_kept, ink): (&bool, Ink)| {
                if *is_kept { (ink, "■■".into()) } else { (Ink::Dim, "··".into()) }
            };
            line.extend(operation.keeps.iter().zip(SIDES).map(part));
        }
        let labels = self.labels();
        let other = if let [_, other] = &labels[..] { other } else { "the others" };
        // A file's name may itself hold `{b}`.
        let about = operation.about.split("{a}").map(|part| part.replace("{b}", other)).join(&labels[0]);
        line.extend(spans![Strong format!(" {:<13}", operation.name), Plain about]);
        line
    }

    fn draw_value(&self, canvas: &mut Canvas<'_>, row: Rect, field: Field) {
        let (is_current, placeholder) = (self.current() == Some(field), field.placeholder(self.operation().op));
        let value = match field {
            Field::Pair => match (self.suggestions.get().map(Vec::as_slice), self.suggestion()) {
                (None, _) => spans![Dim "comparing the columns' values…"],
                (Some([]), _) => spans![Warn "! no two columns have values in common"],
                (Some(all), at) => {
                    let pair = &all[at.unwrap_or(0)];
                    let (names, share) = (pair.names.iter().dedup().join(" = "), pair.share * 100.0);
                    let place = at.map_or("→ takes it".into(), |at| format!("{} of {}", at + 1, all.len()));
                    spans![Plain format!("‹ {names} ›"), Dim format!("  about {share:.0}% overlap · {place}")]
                }
            },
            Field::Reading(side) => {
                let facts = self.sides[side].preview.get().map_or("", |preview| &preview.facts);
                spans![Plain if self.sides[side].shows_reading { "▾ " } else { "▸ " }, Dim facts]
            }
            _ if field.takes_text() => {
                return self.values.get(&field).unwrap_or(&Entry::default()).draw(canvas, row, placeholder, is_current);
            }
            _ if self.text(field).is_empty() => spans![Dim format!("‹ {placeholder} ›")],
            _ => spans![Plain format!("‹ {} ›", self.text(field))],
        };
        canvas.line(row, &value);
    }

    /// What is wrong, and what can be typed.
    fn notes(&self, width: u16) -> Vec<Line> {
        let (field, blank) = (self.current(), Entry::default());
        let words = field.map(|field| self.vocabulary(field)).unwrap_or_default();
        let entry = field.and_then(|field| self.values.get(&field)).unwrap_or(&blank);
        let is_half_typed = entry.clone().complete(&words);
        let offered =
            if is_half_typed { entry.completions(&words) } else { words.iter().map(String::as_str).collect() };
        let names =
            spans![Dim if is_half_typed { "tab completes  " } else { "" }, Accent offered.iter().take(200).join("  ")];
        match &self.checked {
            Err(error) if self.refused.as_ref() == Some(error) && self.build().is_ok() => error_lines(error, width)
                .into_iter()
                .take(2)
                .chain([spans![Dim "  Enter again runs it all the same."]])
                .collect(),
            // A name that is being typed is not wrong yet.
            Err(error) if !is_half_typed || self.refused.as_ref() == Some(error) => error_lines(error, width),
            _ => Vec::from_iter((!offered.is_empty()).then_some(names)),
        }
    }

    fn draw_previews(&self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let count = self.sides.len().min(usize::from(area.height / 6).max(1));
        let bound =
            self.checked.as_ref().ok().and_then(Option::as_ref).filter(|bound| bound.sides.len() == self.sides.len());
        for (index, (side, label)) in self.sides.iter().zip(self.labels()).enumerate().take(count) {
            let height = area.height / (count - index) as u16;
            let key = bound.map_or(&[][..], |bound| &bound.sides[index].key.columns);
            Preview::draw(
                canvas,
                take_top(&mut area, height),
                &label,
                side.preview.get().ok_or(side.preview.error()),
                key,
            );
        }
    }
}
