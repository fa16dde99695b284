//! Text to read and scroll: the help, a whole row, a column's profile, a key's trace, the notes.

use std::cell::Cell;

use itertools::Itertools;
use ratatui::layout::{Constraint, Margin, Rect};
use unicode_width::UnicodeWidthStr;

use crate::{
    data::{
        Result,
        words::{self, counted, grouped, padded},
    },
    insight::{Profile, Trace, spelt_out},
    tui::{
        canvas::{Canvas, Line, bar, error_lines, spans, wrapped},
        commands::{Motion, Scope, bindings},
        query::Query,
        theme::Ink,
    },
};

pub enum Content {
    Help(&'static [Scope]),
    /// The row's number, and each column's name and cell.
    Row(u64, Vec<(String, String)>),
    Profile(Profile),
    Trace(Trace),
    /// The dashboard has the text.
    Notes,
}

pub struct Sheet {
    content: Result<Result<Content>, Query<Content>>,
    top: Cell<usize>,
    height: Cell<usize>,
}

impl Sheet {
    pub fn of(content: Content) -> Self {
        Self { content: Ok(Ok(content)), top: Cell::new(0), height: Cell::new(0) }
    }

    pub fn awaiting(query: Query<Content>) -> Self {
        Self { content: Err(query), ..Self::of(Content::Notes) }
    }

    pub fn settle(&mut self) {
        if let Some(answer) = self.content.as_mut().err().and_then(Query::take) {
            self.content = Ok(answer);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.content.is_err()
    }

    pub fn content(&self) -> Option<&Content> {
        self.content.as_ref().ok()?.as_ref().ok()
    }

    pub fn scroll(&self, motion: Motion) {
        self.top.update(|top| top.saturating_add_signed(motion.rows(self.height.get() as u64) as isize));
    }

    /// `notes` gives the dashboard's notes at a width.
    pub fn draw(&self, canvas: &mut Canvas<'_>, screen: Rect, notes: impl FnOnce(u16) -> Vec<Line>) {
        let outer = screen.width.min(if matches!(self.content(), Some(Content::Profile(_))) { 78 } else { 110 });
        let width = outer.saturating_sub(5);
        let (title, keys, lines) = match &self.content {
            Err(query) => (String::new(), "", vec![spans![Dim format!("working{}", query.progress())]]),
            Ok(Err(error)) => (String::new(), "", error_lines(error, width)),
            Ok(Ok(Content::Help(scopes))) => ("Keys".into(), "", help(scopes)),
            Ok(Ok(Content::Row(number, cells))) => {
                (format!("Row {}", grouped(number + 1)), "t trace  y copy  ", row(cells, width))
            }
            Ok(Ok(Content::Profile(found))) => {
                (format!("Column {}", found.column), "F every value  ", profile(found, width))
            }
            Ok(Ok(Content::Trace(found))) => (format!("The key {}", spelt_out(&found.key)), "", trace(found, width)),
            Ok(Ok(Content::Notes)) => ("Notes on this run".into(), "", notes(width)),
        };
        let height = (lines.len().min(1000) as u16 + 2).min(screen.height.saturating_sub(2).max(3));
        let area = screen.centered(Constraint::Length(outer), Constraint::Length(height));
        canvas.clear(area);
        let inside = canvas.panel(area, &title, true);
        canvas.on_border_right(&mut Canvas::bottom_edge(area), &spans![Dim format!(" {keys}esc close ")]);
        let (height, length) = (usize::from(inside.height), lines.len());
        self.height.set(height);
        self.top.update(|top| top.min(length.saturating_sub(height)));
        canvas.lines(&mut inside.inner(Margin::new(1, 0)), lines.into_iter().skip(self.top.get()));
        canvas.scroll_marks(inside, self.top.get() > 0, self.top.get() + height < length);
    }
}

fn help(scopes: &[Scope]) -> Vec<Line> {
    let section = |scope: &Scope| {
        let keys = bindings(&[*scope])
            .map(|binding| spans![Accent format!("{:>10}  ", binding.keys), Plain binding.about])
            .collect_vec();
        [Line::new(), spans![Strong scope]].into_iter().chain(keys)
    };
    scopes.iter().flat_map(section).skip(1).collect()
}

fn row(cells: &[(String, String)], width: u16) -> Vec<Line> {
    let names = cells.iter().map(|(name, _)| name.width()).max().unwrap_or(0).min(usize::from(width) / 3);
    let field = |(name, cell): &(String, String)| {
        let lines = wrapped(Ink::Plain, "", cell, width.saturating_sub(names as u16 + 2));
        let labels = [name.as_str()].into_iter().chain(std::iter::repeat(""));
        labels
            .zip(lines)
            .map(|(label, line)| [spans![Accent padded(label, names, true), Plain "  "], line].concat())
            .collect_vec()
    };
    cells.iter().flat_map(field).collect()
}

/// Labelled counts, with a bar for each.
fn bars(counts: Vec<(String, u64)>, whole: u64, is_right_aligned: bool, width: u16) -> Vec<Line> {
    let most = counts.iter().map(|(_, count)| *count).max().unwrap_or(0);
    let labels = counts.iter().map(|(label, _)| label.width()).max().unwrap_or(0).min(usize::from(width) * 2 / 5);
    let length = usize::from(width).saturating_sub(labels + grouped(most).len() + 10);
    let line = |(label, count): &(String, u64)| {
        spans![
            Plain padded(label, labels, is_right_aligned),
            Both format!(" {} ", bar(*count, most, length)),
            Plain padded(&grouped(*count), grouped(most).len(), true),
            Dim format!("{:>7}", words::percent(*count, whole)),
        ]
    };
    counts.iter().map(line).collect()
}

fn profile(profile: &Profile, width: u16) -> Vec<Line> {
    let short = |number: f64| format!("{number:.6}").trim_end_matches('0').trim_end_matches('.').to_owned();
    let mut lines = vec![spans![
        Strong counted(profile.rows, "row"),
        Plain format!("  {}  {} missing", counted(profile.distinct, "different value"), grouped(profile.missing)),
    ]];
    if let Some(numbers) = &profile.numbers {
        let facts = [
            ("min", numbers.min),
            ("mean", numbers.sum / numbers.cells as f64),
            ("max", numbers.max),
            ("sum", numbers.sum),
        ];
        lines.push(
            facts
                .into_iter()
                .flat_map(|(name, value)| spans![Dim name, Plain format!(" {}  ", short(value))])
                .collect(),
        );
        lines.extend([Line::new(), spans![Strong "Histogram"]]);
        let bins = numbers.histogram.iter().map(|(from, count)| (format!("from {}", short(*from)), *count));
        lines.extend(bars(bins.collect(), numbers.cells, false, width));
    }
    lines.extend([Line::new(), spans![Strong "Commonest"]]);
    lines.extend(bars(profile.commonest.clone(), profile.rows, profile.numbers.is_some(), width));
    lines
}

fn trace(trace: &Trace, width: u16) -> Vec<Line> {
    let mut lines = wrapped(Ink::Strong, "", &trace.conclusion(), width);
    lines.push(Line::new());
    for (job, deed) in &trace.jobs {
        lines.extend(wrapped(Ink::Plain, "▸ ", &format!("The job {job} {deed}."), width));
    }
    for input in &trace.inputs {
        lines.extend([Line::new(), spans![Accent input.summary()]]);
        let row = |(place, cells, passed): &(String, Vec<String>, bool)| spans![Dim format!("  {place}  "), Warn if *passed { "" } else { "filtered out  " }, Plain cells.join("  ")];
        lines.extend(input.first.iter().map(row));
        lines.extend(
            input.similar.iter().map(|key| spans![Warn format!("  ! it has the similar key {}", spelt_out(key))]),
        );
    }
    lines
}
