//! What views draw on. All text passes through here, where it is clipped and made harmless.

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
    style::Style,
    widgets::{Block, BorderType, Clear, Widget},
};
use unicode_width::UnicodeWidthStr;

use super::{
    commands::Command,
    cursor::Cursor,
    theme::{Ink, Theme},
};
use crate::data::{Error, words};

pub type Line = Vec<(Ink, String)>;

/// A [`Line`], as in `spans![Dim "rows ", Plain count]`.
macro_rules! spans {
    ($($ink:ident $text:expr),* $(,)?) => { vec![$(($crate::tui::theme::Ink::$ink, ToString::to_string(&$text))),*] };
}
pub(super) use spans;

/// A part of the screen that has rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Entries,
    Operations,
    Fields,
    Jobs,
    Counters,
    Overlap,
    Table,
    Palette,
}

/// What is under the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Command(Command),
    Pane(Pane),
    Row(Pane, u64),
    Cell(u64, usize),
    Heading(usize),
}

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: &'a Theme,
    /// Later spots lie over earlier ones.
    pub spots: Vec<(Rect, Spot)>,
    pub caret: Option<Position>,
}

pub fn width_of(line: &Line) -> u16 {
    line.iter().map(|(_, text)| words::visible(text).width()).sum::<usize>().min(u16::MAX.into()) as u16
}

/// Takes up to `height` rows off the top of `area`.
pub fn take_top(area: &mut Rect, height: u16) -> Rect {
    let top = Rect { height: height.min(area.height), ..*area };
    (area.y, area.height) = (area.y + top.height, area.height - top.height);
    top
}

pub fn take_bottom(area: &mut Rect, height: u16) -> Rect {
    let mut bottom = *area;
    *area = take_top(&mut bottom, area.height.saturating_sub(height));
    bottom
}

pub fn take_left(area: &mut Rect, width: u16) -> Rect {
    let left = Rect { width: width.min(area.width), ..*area };
    (area.x, area.width) = (area.x + left.width, area.width - left.width);
    left
}

/// `text` in lines of `width`, with `prefix` before the first and as much space before the others.
pub fn wrapped(ink: Ink, prefix: &str, text: &str, width: u16) -> Vec<Line> {
    let (text, indent) = (words::clipped(text, 20_000), " ".repeat(prefix.width()));
    let options = textwrap::Options::new(width.max(12).into())
        .initial_indent(prefix)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&text, options).into_iter().map(|line| vec![(ink, line.into_owned())]).collect()
}

pub fn error_lines(error: &Error, width: u16) -> Vec<Line> {
    let remedy = error.hint().into_iter().flat_map(|remedy| wrapped(Ink::Plain, "  ", remedy, width));
    wrapped(Ink::Bad, "✗ ", error.message(), width).into_iter().chain(remedy).collect()
}

/// A bar in `width` cells, a little lower than its row so that it stands clear of the next. Anything above zero shows.
pub fn bar(part: u64, whole: u64, width: usize) -> String {
    let cells = ((part.min(whole) as f64 / whole.max(1) as f64 * width as f64).round() as usize).max((part > 0).into());
    words::padded(&"▆".repeat(cells.min(width)), width, false)
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: &'a Theme) -> Self {
        let mut canvas = Self { buffer, theme, spots: Vec::new(), caret: None };
        canvas.clear(canvas.area());
        canvas
    }

    pub fn area(&self) -> Rect {
        self.buffer.area
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.tint(area, Ink::Plain);
    }

    /// Sets back all that has been drawn, for something to lie over it.
    pub fn fade(&mut self) {
        self.buffer.set_style(
            self.area(),
            Style::reset().patch(self.theme.style(Ink::Plain)).patch(self.theme.style(Ink::Dim)),
        );
    }

    pub fn tint(&mut self, area: Rect, ink: Ink) {
        self.buffer.set_style(area, self.theme.style(ink));
    }

    pub fn spot(&mut self, area: Rect, spot: Spot) {
        self.spots.push((area, spot));
    }

    /// Writes at the left of `row`, and leaves in it what is still free. Returns what was written on.
    pub fn write(&mut self, row: &mut Rect, line: &Line) -> Rect {
        let start = *row;
        for (ink, text) in line.iter().filter(|_| !start.is_empty()) {
            let text = words::clipped(text, row.width.into());
            // The plain background is the whole screen's, and would cover a row's own.
            let style =
                Style { bg: self.theme.style(*ink).bg.filter(|_| *ink != Ink::Plain), ..self.theme.style(*ink) };
            let (end, _) = self.buffer.set_stringn(row.x, row.y, &text, row.width.into(), style);
            take_left(row, end - row.x);
        }
        Rect { width: row.x - start.x, height: start.height.min(1), ..start }
    }

    /// As [`Self::write`], at the right.
    pub fn write_right(&mut self, row: &mut Rect, line: &Line) -> Rect {
        let mut right = *row;
        *row = take_left(&mut right, row.width.saturating_sub(width_of(line)));
        self.write(&mut right, line)
    }

    pub fn line(&mut self, mut row: Rect, line: &Line) {
        self.write(&mut row, line);
    }

    /// Writes from the top of `area`, and leaves in it what is still free.
    pub fn lines(&mut self, area: &mut Rect, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().take(area.height.into()).for_each(|line| self.line(take_top(area, 1), &line));
    }

    /// Draws a border with a title, and returns the inside.
    pub fn panel(&mut self, area: Rect, title: &str, is_focused: bool) -> Rect {
        let (border, heading) = if is_focused { (Ink::Accent, Ink::Accent) } else { (Ink::Border, Ink::Strong) };
        let kind = if is_focused { BorderType::Thick } else { BorderType::Rounded };
        Block::bordered().border_type(kind).border_style(self.theme.style(border)).render(area, self.buffer);
        if !title.is_empty() {
            self.on_border(&mut Self::top_edge(area), &vec![(heading, format!(" {title} "))]);
        }
        area.inner(Margin::new(1, 1))
    }

    /// Writes over a border, whose own style would otherwise show through.
    pub fn on_border(&mut self, edge: &mut Rect, line: &Line) -> Rect {
        self.clear(Rect { width: width_of(line).min(edge.width), ..*edge });
        self.write(edge, line)
    }

    pub fn on_border_right(&mut self, edge: &mut Rect, line: &Line) {
        let mut right = *edge;
        *edge = take_left(&mut right, edge.width.saturating_sub(width_of(line)));
        self.on_border(&mut right, line);
    }

    pub fn top_edge(area: Rect) -> Rect {
        take_top(&mut area.inner(Margin::new(1, 0)), 1)
    }

    pub fn bottom_edge(area: Rect) -> Rect {
        take_bottom(&mut area.inner(Margin::new(1, 0)), 1)
    }

    /// Draws the rows of a list that fit, with a pointer at the cursor. `row` draws each in the space after that.
    pub fn list(
        &mut self,
        mut area: Rect,
        (pane, is_focused): (Pane, bool),
        (cursor, length): (&Cursor, usize),
        mut row: impl FnMut(&mut Self, Rect, usize),
    ) {
        self.spot(area, Spot::Pane(pane));
        let (whole, window) = (area, cursor.window(length as u64, area.height));
        for index in window.clone() {
            let mut line = take_top(&mut area, 1);
            self.spot(line, Spot::Row(pane, index));
            let is_current = index == cursor.at.min(length as u64 - 1);
            if is_current && is_focused {
                self.tint(line, Ink::Row);
            }
            self.write(
                &mut line,
                &spans![Accent if is_current && (is_focused || pane == Pane::Jobs) { "▸" } else { " " }],
            );
            row(self, Rect { width: line.width.saturating_sub(1), ..line }, index as usize);
        }
        self.scroll_marks(whole, window.start > 0, window.end < length as u64);
    }

    /// Shows at the right edge that there is more above or below.
    pub fn scroll_marks(&mut self, mut area: Rect, has_above: bool, has_below: bool) {
        let ends = [(take_top(&mut area, 1), has_above, "↑"), (take_bottom(&mut area, 1), has_below, "↓")];
        for (mut row, _, arrow) in ends.into_iter().filter(|(_, has_more, _)| *has_more) {
            self.write_right(&mut row, &spans![Dim arrow]);
        }
    }
}
