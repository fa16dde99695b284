//! Draws a table: frozen header and key, numbers to the right, and sideways scrolling.

use itertools::Itertools;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::{Grid, Page};
use crate::{
    data::words::{self, grouped, padded},
    insight::RowChanges,
    tui::{
        canvas::{Canvas, Line, Pane, Spot, bar, error_lines, spans, take_left, take_top},
        theme::Ink,
    },
};

/// A column is no wider than this unless the user asks, or there is room.
const NARROW: usize = 32;
const GAP: usize = 2;

/// What a table's owner knows about its rows.
#[derive(Default)]
pub struct Dressing<'a> {
    /// The key's columns, which stay when the table scrolls sideways.
    pub key: Vec<usize>,
    /// Whether the last column is a count, to be drawn as a bar too.
    pub has_bars: bool,
    pub changes: Option<&'a RowChanges>,
    /// What to say when there are no rows.
    pub if_empty: &'a str,
}

/// Each column's width, for a table that has `room`. A heading has one more cell for a sort arrow.
fn widths(page: &Page, room: usize, wide: &[usize]) -> Vec<usize> {
    let natural =
        page.widths.iter().zip(&page.names).map(|(cells, name)| words::visible(name).width().max(*cells).max(1));
    let narrow: usize = natural.clone().map(|width| width.min(NARROW) + GAP).sum();
    let most = NARROW + room.saturating_sub(narrow) / natural.clone().filter(|width| *width > NARROW).count().max(1);
    let width = |(column, natural): (usize, usize)| natural.min(if wide.contains(&column) { usize::MAX } else { most });
    natural.enumerate().map(width).map(|width| width.min(room.saturating_sub(GAP).max(1))).collect()
}

/// Writes a cell and the gap after it, and returns where the cell is.
fn cell(canvas: &mut Canvas<'_>, row: &mut Rect, (ink, text): (Ink, &str), width: usize, is_numeric: bool) -> Rect {
    let area = take_left(row, width as u16);
    take_left(row, GAP as u16);
    // Part of a number would pass for another number.
    if !is_numeric || usize::from(area.width) >= text.width().min(width) {
        canvas.line(area, &vec![(ink, padded(text, area.width.into(), is_numeric))]);
    } else {
        canvas.line(area, &spans![Dim "…"]);
    }
    area
}

/// Draws the first rows and columns that fit, for a preview.
pub fn draw_plain(canvas: &mut Canvas<'_>, mut area: Rect, page: &Page, key: &[usize]) {
    let widths = widths(page, area.width.into(), &[]);
    for (index, cells) in [&page.names].into_iter().chain(&page.rows).enumerate().take(area.height.into()) {
        let mut row = take_top(&mut area, 1);
        for (column, text) in cells.iter().enumerate().take(area.width.into()) {
            let ink = if key.contains(&column) {
                Ink::Accent
            } else if index == 0 {
                Ink::Strong
            } else {
                Ink::Plain
            };
            cell(canvas, &mut row, (ink, text), widths[column], page.is_numeric[column]);
        }
    }
}

impl Grid {
    /// The columns to draw: keys that would be out of sight, then those from the first on, as far as the cursor at least.
    fn shown_columns(&self, widths: &[usize], key: &[usize], room: usize) -> Vec<usize> {
        let (current, space) = (self.place().1, |column: &usize| widths[*column] + GAP);
        let may_freeze = key.iter().map(space).sum::<usize>() + space(&current) <= room;
        let reach = |first: usize, last: usize| (first..=last).take(room).map(|column| space(&column)).sum::<usize>();
        let is_hidden =
            move |first: usize, key: usize| key < first || (key > current && reach(first, key) > room + GAP);
        let frozen =
            |first: usize| key.iter().copied().filter(move |key| may_freeze && is_hidden(first, *key)).sorted().dedup();
        let fits =
            |first: &usize| frozen(*first).map(|key| space(&key)).sum::<usize>() + reach(*first, current) <= room + GAP;
        let nearest = self.first_column.get().clamp(current.saturating_sub(room), current);
        let first = (nearest..current).find(fits).unwrap_or(current);
        self.first_column.set(first);
        let (frozen, mut used) = (frozen(first).collect_vec(), 0);
        let starts_inside = |column: &usize| {
            used += space(column);
            used - space(column) < room
        };
        let others = (first..widths.len()).filter(|column| !frozen.contains(column));
        frozen.iter().copied().chain(others).take_while(starts_inside).collect()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, mut area: Rect, dressing: &Dressing<'_>, is_focused: bool) {
        canvas.spot(area, Spot::Pane(Pane::Table));
        if let Some(error) = self.fault.as_ref().or(self.page.error()) {
            let width = area.width;
            take_left(&mut area, 1);
            return canvas.lines(&mut area, error_lines(error, width.saturating_sub(2)));
        }
        let Some(page) = self.page.get().filter(|page| !page.names.is_empty()) else { return };
        let (length, (current_row, current_column)) = (self.row_count(), self.place());
        let mut heading = take_top(&mut area, 1);
        let window = self.cursor.window(length, area.height);
        let digits = grouped(window.end).len().max(2);
        let room = usize::from(area.width).saturating_sub(digits + 2 + GAP);
        let widths = widths(page, room, &self.wide_columns);
        let key = dressing.key.iter().copied().filter(|column| *column < widths.len()).collect_vec();
        let columns = self.shown_columns(&widths, &key, room);

        let scrolled = if self.first_column.get() > 0 { "‹" } else { "" };
        canvas.write(&mut heading, &spans![Dim padded(scrolled, digits + 2, true), Plain " ".repeat(GAP)]);
        let mut edge = heading;
        for &column in &columns {
            let ink = if key.contains(&column) { Ink::Accent } else { Ink::Strong };
            let area = cell(canvas, &mut heading, (ink, &page.names[column]), widths[column], page.is_numeric[column]);
            canvas.spot(area, Spot::Heading(column));
            if let Some(sort) = self.arrangement.sort.as_ref().filter(|sort| sort.column == page.names[column]) {
                let after = Rect { x: area.right(), width: 1, ..area }.intersection(edge);
                canvas.line(after, &spans![Warn if sort.is_descending { "↓" } else { "↑" }]);
            }
        }
        if columns.last() != Some(&(widths.len() - 1)) {
            canvas.write_right(&mut edge, &spans![Dim " ›"]);
        }
        if length == 0 && matches!(self.base, Some((_, true))) {
            let why = if self.arrangement.filter.is_some() { "No row passes the filter." } else { dressing.if_empty };
            canvas.lines(&mut area, [Line::new(), spans![Dim format!("  {why}")]]);
        }

        let count = |cells: &[String]| cells.last().and_then(|count| count.parse().ok()).unwrap_or(0);
        let most = page.rows.iter().map(|cells| count(cells)).max().filter(|_| dressing.has_bars);
        for number in window {
            let mut row = take_top(&mut area, 1);
            let Some(cells) = page.row(number) else { continue };
            canvas.spot(row, Spot::Row(Pane::Table, number));
            if number == current_row && is_focused {
                canvas.tint(row, Ink::Row);
            }
            let is_new = dressing.changes.is_some_and(|all| all.is_new((!self.is_arranged()).then_some(number), cells));
            let gutter = spans![
                Accent if number == current_row { "▸" } else { " " },
                Dim padded(&grouped(number + 1), digits + 1, true),
                Good if is_new { "+ " } else { "  " },
            ];
            canvas.write(&mut row, &gutter);
            for &column in &columns {
                let ink = match &self.search {
                    _ if is_focused && (number, column) == (current_row, current_column) => Ink::Cursor,
                    Some(search) if search.is_in(&cells[column]) => Ink::Found,
                    _ if is_new => Ink::Good,
                    _ => Ink::Plain,
                };
                let area = cell(canvas, &mut row, (ink, &cells[column]), widths[column], page.is_numeric[column]);
                canvas.spot(area, Spot::Cell(number, column));
            }
            if let Some(most) = most {
                canvas.line(row, &spans![Both bar(count(cells), most, usize::from(row.width).min(30))]);
            }
        }
    }

    /// The filter, the search and any work, for the left of the table's lower edge.
    pub fn status(&self) -> Line {
        let filter = self.arrangement.filter.iter().flat_map(|filter| spans![Dim " where ", Accent filter, Plain " "]);
        let search =
            self.search.iter().flat_map(|search| spans![Dim " /", Accent search.text, Dim "  > next  < previous "]);
        let work = self.activity().into_iter().flat_map(|work| spans![Warn format!(" {work} "), Dim "x cancels "]);
        work.chain(filter).chain(search).collect()
    }

    /// As in `12 of 3,400`.
    pub fn position(&self) -> Line {
        let Some((base, is_whole)) = &self.base else { return Line::new() };
        let (length, more) = (self.row_count(), if *is_whole { "" } else { "+" });
        let from =
            if length < base.row_count() { format!(" (from {})", grouped(base.row_count())) } else { String::new() };
        spans![Dim format!(" {} of {}{more}{from} ", grouped((self.place().0 + 1).min(length)), grouped(length))]
    }
}
