//! Lays out the dashboard, and draws its notices and its table.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use strum::VariantArray;

use super::{Dashboard, Item, Subject, history::describe, panels::time};
use crate::{
    data::{
        ErrorKind,
        words::{self, counted},
    },
    insight::{NearMiss, spelt_out, stands_for_rows},
    tui::{
        canvas::{Canvas, Line, Pane, Spot, error_lines, spans, take_left, take_top, width_of, wrapped},
        commands::{Command, Tab},
        grid::Dressing,
        theme::Ink,
    },
};

/// From this width on, the overlap has a panel of its own.
const WIDE: u16 = 120;

/// A key, with the part that differs from `other` brought out.
fn against(key: &str, other: &str) -> Line {
    let (key, other) = (spelt_out(key).chars().collect_vec(), spelt_out(other).chars().collect_vec());
    let start = key.iter().zip(&other).take_while(|(a, b)| a == b).count().min(key.len() - 1).min(other.len() - 1);
    let end = key[start..].iter().rev().zip(other[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [before, own, after] =
        [&key[..start], &key[start..key.len() - end], &key[key.len() - end..]].map(String::from_iter);
    spans![Plain before, Found own, Plain after]
}

fn near_miss_line(near: &NearMiss, examples: usize) -> Line {
    let pairs = near.examples.iter().take(examples);
    let pairs = pairs.flat_map(|(left, right)| {
        [spans![Plain "  "], against(left, right), spans![Dim " ≠ "], against(right, left)].concat()
    });
    let words = spans![Warn format!("! {} would match but for {}", counted(near.keys, "key"), near.difference())];
    words.into_iter().chain(pairs).collect()
}

impl Dashboard {
    /// What is being run, and the state of things.
    pub fn headline(&self, width: u16) -> (Line, Line) {
        let Some(run) = self.latest.as_ref() else { return (Line::new(), spans![Dim "starting"]) };
        let step = self.step_index(&run.pipeline).map(|index| describe(&run.pipeline, &run.pipeline.steps[index]));
        let strategy = self.step().and_then(|step| step.plan).map(|(plan, _)| format!(" · {}", plan.strategy()));
        let mut state = match self.failure() {
            _ if self.is_running() => spans![Accent "▶ running"],
            Some(error) if error.kind() == ErrorKind::Cancelled => spans![Warn "■ cancelled"],
            Some(_) => spans![Bad "✗ failed"],
            None if self.is_paused => spans![Warn "‖ paused"],
            None if self.is_remote => spans![Good "● on Spark"],
            None => spans![Good "● watching"],
        };
        if width >= WIDE || self.change.is_none() {
            state.extend(spans![Dim format!(" · run {} ·", run.number), Dim time(run.elapsed())]);
        }
        if let Some((file, clock)) = &self.change {
            let name = words::clipped(&file.file_name().unwrap_or_default().to_string_lossy(), usize::from(width) / 6);
            state.extend(spans![Dim " · ", Plain name, Dim format!(" changed {clock}")]);
        }
        (spans![Strong step.unwrap_or_default(), Dim strategy.filter(|_| width >= 100).unwrap_or_default()], state)
    }

    fn warnings(&self) -> Vec<String> {
        let own = self.shown().map(|run| run.warnings()).unwrap_or_default();
        own.into_iter().chain(self.insights.warnings.get().into_iter().flatten().cloned()).collect()
    }

    /// Everything that the notices have no room for.
    pub fn notes(&self, width: u16) -> Vec<Line> {
        let mut lines = self.failure().map_or_else(Vec::new, |error| error_lines(&error, width));
        lines.extend(self.warnings().iter().flat_map(|warning| wrapped(Ink::Warn, "! ", warning, width)));
        lines
            .extend(self.account().iter().flat_map(|account| &account.near_misses).map(|near| near_miss_line(near, 1)));
        for (run, step) in self.shown().into_iter().flat_map(|run| run.steps().into_iter().map(move |step| (run, step)))
        {
            lines.extend(lines.last().map(|_| Line::new()));
            lines.extend(wrapped(Ink::Strong, "", &describe(&run.pipeline, &step.bound.step), width));
            let reason =
                step.plan.iter().map(|(plan, reason)| format!("The strategy is {}, since {reason}.", plan.strategy()));
            let jobs = step.jobs.iter().map(|(_, job)| format!("{}: {}", job.name(), job.about));
            lines.extend(reason.chain(jobs).flat_map(|text| wrapped(Ink::Plain, "  ", &text, width)));
        }
        lines
    }

    /// What the thing under the cursor is.
    fn caption(&self) -> String {
        let counter = self.counted().get(self.counters.index()).map(|(counter, _)| *counter);
        match (self.focus, counter, self.place()) {
            (Pane::Counters, Some(counter), _) => {
                format!("{}.{}", counter.meaning(), if stands_for_rows(counter) { " Enter shows them." } else { "" })
            }
            (Pane::Overlap, ..) => match self.shares().get(self.overlap.index()).zip(self.account()) {
                Some((tags, account)) => {
                    format!("{}: {}. Enter shows them.", account.label(*tags), account.rows_of(*tags))
                }
                None => {
                    self.near_miss().map_or_else(String::new, |near| format!("Enter runs again, by {}.", near.remedy()))
                }
            },
            (.., Some(place)) => {
                let reason = place
                    .step
                    .plan
                    .iter()
                    .map(|(plan, reason)| format!(" The strategy is {}, since {reason}.", plan.strategy()));
                place.job.map_or("An input, as tenon reads it.".into(), |(_, job)| {
                    job.about.clone() + &reason.collect::<String>()
                })
            }
            _ => String::new(),
        }
    }

    /// The lines between the panels and the table.
    fn draw_notices(&self, canvas: &mut Canvas<'_>, area: &mut Rect, has_overlap_panel: bool) {
        let (width, is_tall) = (area.width.saturating_sub(2), area.height >= 15);
        let mut lines = Vec::new();
        if !self.is_zoomed {
            let mut caption = wrapped(Ink::Dim, "", &self.caption(), if is_tall { width } else { u16::MAX });
            caption.resize(if is_tall { 2 } else { 1 }, Line::new());
            lines.extend(caption.into_iter().chain((!has_overlap_panel).then(|| self.overlap_strip())));
        }
        let failure = self.failure().filter(|error| error.kind() != ErrorKind::Cancelled);
        lines.extend(failure.iter().flat_map(|error| error_lines(error, width)).take(5));
        let (first, warnings) = (lines.len(), self.warnings());
        let near = self
            .near_miss()
            .filter(|_| self.tab != Tab::Unmatched)
            .map(|near| (near_miss_line(near, 1), "  m matches them"));
        let warned = warnings.iter().map(|warning| (spans![Warn format!("! {warning}")], "  ! reads more"));
        let notices =
            near.into_iter().chain(warned).take(usize::from(area.height) / 7).filter(|_| !self.is_zoomed).collect_vec();
        lines.extend(notices.iter().map(|(line, _)| line.clone()));
        for (index, line) in lines.iter().enumerate() {
            let mut row = take_top(area, 1).inner(Margin::new(1, 0));
            if let Some((_, hint)) = index.checked_sub(first).map(|index| notices[index].clone()) {
                let command = if hint.contains('!') { Command::Notes } else { Command::Loosen };
                canvas.spot(row, Spot::Command(command));
                if command == Command::Loosen || width_of(line) > row.width {
                    canvas.write_right(&mut row, &spans![Accent hint[..3], Dim hint[3..]]);
                }
            }
            canvas.line(row, line);
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let is_wide = area.width >= WIDE;
        if !self.is_zoomed {
            let items = self.shown().map_or(0, |run| Item::all(run).len()) as u16;
            let height = (area.height / 3).clamp(5, (items + 2).max(13)).min(area.height.saturating_sub(4));
            let mut top = take_top(&mut area, height);
            let jobs = if is_wide { top.width * 35 / 100 } else { top.width * 53 / 100 };
            self.draw_jobs(canvas, take_left(&mut top, jobs));
            if is_wide {
                let counters = (top.width * 2 / 5).max(36);
                self.draw_counters(canvas, take_left(&mut top, counters));
            }
            if is_wide || self.focus == Pane::Overlap {
                self.draw_overlap(canvas, top)
            } else {
                self.draw_counters(canvas, top)
            }
        }
        self.draw_notices(canvas, &mut area, is_wide);
        self.draw_table(canvas, area);
    }

    fn draw_table(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let is_focused = self.focus == Pane::Table;
        let mut inside = canvas.panel(area, "", is_focused);
        let (mut top, mut bottom) = (Canvas::top_edge(area), Canvas::bottom_edge(area));
        for (tab, digit) in Tab::VARIANTS.iter().zip(1..) {
            let text = if *tab == self.tab {
                spans![Cursor format!(" {digit} {tab} ")]
            } else {
                spans![Dim format!(" {digit} "), Plain tab, Plain " "]
            };
            let written = canvas.on_border(&mut top, &text);
            canvas.spot(written, Spot::Command(Command::Show(*tab)));
        }
        let is_old =
            self.shown().zip(self.latest.as_ref()).is_some_and(|(shown, latest)| shown.number != latest.number);
        if self.is_stale || is_old {
            canvas.on_border_right(&mut bottom, &spans![Warn " stale "]);
        }
        let Some(subject) = self.subject() else {
            return match self.tab {
                Tab::Tasks => self.draw_tasks(canvas, inside),
                Tab::Runs => self.draw_runs(canvas, inside),
                _ => canvas.line(inside.inner(Margin::new(1, 0)), &self.lack_of_account()),
            };
        };
        let above = match &subject {
            Subject::Changes => self.trend(inside.width),
            Subject::Share(..) => {
                let near = self
                    .account()
                    .iter()
                    .flat_map(|account| &account.near_misses)
                    .map(|near| near_miss_line(near, 3))
                    .collect_vec();
                let loosen = near.first().map(|_| spans![Accent "m", Dim " matches them  "]).unwrap_or_default();
                near.into_iter()
                    .take(4)
                    .chain([[loosen, spans![Accent "o", Dim " shows their keys, then the other side"]].concat()])
                    .collect()
            }
            _ => Vec::new(),
        };
        canvas.lines(&mut take_top(&mut inside, above.len() as u16).inner(Margin::new(1, 0)), above);
        let Some(grid) = self.grids.get(&subject) else { return };
        let rows = self
            .shown()
            .and_then(|run| run.result())
            .filter(|rows| subject == Subject::Rows(Item::Job(rows.name.clone())));
        let if_empty = match (&subject, self.step().and_then(|step| step.matches())) {
            (Subject::Changes, _) => "No row has changed.".into(),
            (Subject::Rows(Item::Job(_)), Some((matched, rows))) => {
                format!("No rows: {} of {} found a partner.", words::grouped(matched), counted(rows, "left row"))
            }
            _ => "No rows.".into(),
        };
        let dressing = Dressing {
            key: self.key_columns(&subject, grid.names()),
            has_bars: matches!(subject, Subject::Keys(_) | Subject::Frequencies(..)),
            changes: rows.and_then(|rows| self.insights.changes_to(&rows)).filter(|_| self.change.is_some()),
            if_empty: &if_empty,
        };
        grid.draw(canvas, inside, &dressing, is_focused);
        canvas.on_border_right(&mut bottom, &grid.position());
        let title = spans![Strong format!(" {} ", self.title(&subject))];
        let fits_above = width_of(&title) <= top.width;
        canvas.on_border_right(if fits_above { &mut top } else { &mut bottom }, &title);
        canvas.on_border(&mut bottom, &grid.status());
    }
}
