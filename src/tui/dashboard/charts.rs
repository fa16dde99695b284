//! Draws the tabs that are not tables: the tasks, the runs, and the trend over the runs.

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use strum::IntoEnumIterator;

use super::{
    Dashboard,
    history::{Record, describe},
    panels::{amount, time},
    subject::counter_title,
};
use crate::{
    data::{
        Counter,
        words::{self, counted, grouped, padded},
    },
    engine::{Phase, Progress},
    tui::{
        canvas::{Canvas, Line, Pane, spans, take_left, take_top},
        theme::Ink,
    },
};

const PHASES: [(Phase, Ink, &str); 3] =
    [(Phase::Map, Ink::Left, "█"), (Phase::Reduce, Ink::Both, "▓"), (Phase::Sort, Ink::Right, "▒")];

/// A bar chart from zero, as lines from the top down.
fn columns(values: &[u64], height: u64) -> impl Iterator<Item = String> {
    let most = values.iter().copied().max().unwrap_or(0).max(1);
    let eighths = move |value: &u64| (*value as f64 / most as f64 * (height * 8) as f64).ceil() as u64;
    (0..height).rev().map(move |level| {
        let cell = |value| {
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][eighths(value).saturating_sub(level * 8).min(8) as usize]
        };
        values.iter().map(cell).collect()
    })
}

fn timeline(progress: &Progress, width: usize) -> Vec<Line> {
    let total =
        progress.timeline.iter().flatten().map(|span| span.end).max().unwrap_or_default().as_secs_f64().max(1e-9);
    let worker = |(index, spans): (usize, &Vec<crate::engine::Span>)| {
        let mut cells = vec![(Ink::Dim, "·"); width];
        for span in spans {
            let [from, to] = [span.start, span.end]
                .map(|at| ((at.as_secs_f64() / total * width as f64) as usize).min(width.saturating_sub(1)));
            let look = PHASES.iter().find(|(phase, ..)| *phase == span.phase).map(|(_, ink, mark)| (*ink, *mark));
            cells.iter_mut().take(to + 1).skip(from).for_each(|cell| *cell = look.unwrap_or(*cell));
        }
        let tasks = counted(spans.iter().map(|span| span.tasks).sum(), "task");
        let cells = cells.into_iter().map(|(ink, mark)| (ink, mark.to_owned()));
        spans![Plain format!("worker {:<3}", index + 1)]
            .into_iter()
            .chain(cells)
            .chain(spans![Dim format!(" {tasks}")])
            .collect()
    };
    progress.timeline.iter().enumerate().map(worker).collect()
}

impl Dashboard {
    pub(super) fn draw_tasks(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let mut area = area.inner(Margin::new(1, 0));
        let Some((_, job)) = self.place().and_then(|place| place.job) else {
            return canvas.line(area, &spans![Dim "An input has no tasks. ] goes on to a job."]);
        };
        if self.is_remote {
            return canvas.line(area, &spans![Dim "Spark's own web page shows its tasks."]);
        }
        let progress = job.progress().clone();
        let legend = PHASES
            .iter()
            .flat_map(|(phase, ink, mark)| [(*ink, format!("  {mark} ")), (Ink::Plain, phase.to_string())]);
        let heading = spans![Strong "Workers", Dim time(progress.elapsed())]
            .into_iter()
            .chain(legend)
            .chain(spans![Dim "  · idle"]);
        let mut workers = timeline(&progress, usize::from(area.width).saturating_sub(24));
        workers.truncate(usize::from(area.height).saturating_sub(5).max(2));
        let idle = workers.is_empty().then(|| spans![Dim "No task ran here."]);
        canvas.lines(&mut area, [heading.collect()].into_iter().chain(workers).chain(idle).chain([Line::new()]));

        let sizes = &progress.partitions;
        let Some(&largest) = sizes.iter().max() else {
            return canvas
                .line(area, &spans![Dim "This job shuffles nothing: its mappers write the output themselves."]);
        };
        let (used, total) = (sizes.iter().filter(|size| **size > 0).count() as u64, sizes.iter().sum::<u64>());
        let skew = largest as f64 * used as f64 / total.max(1) as f64;
        let summary = spans![
            Strong "Partitions",
            Dim format!("  {used} of {} in use, {} in all; ", sizes.len(), words::bytes(total)),
            Plain format!("the largest has {}, {skew:.1} times the mean", words::bytes(largest)),
        ];
        canvas.lines(&mut area, [summary]);
        let per_cell = sizes.len().div_ceil(usize::from(area.width).max(1));
        let tallest = sizes.chunks(per_cell).map(|some| some.iter().copied().max().unwrap_or(0)).collect_vec();
        let height = area.height.min(10).into();
        canvas.lines(&mut area, columns(&tallest, height).map(|line| spans![Both line]));
    }

    /// The result's size and the run's time over the last runs, and what the last one changed.
    pub(super) fn trend(&self, width: u16) -> Vec<Line> {
        let good = self
            .history
            .0
            .iter()
            .filter(|record| record.rows.is_ok())
            .take(usize::from(width).saturating_sub(24) / 2)
            .collect_vec();
        let Some(last) = good.first() else { return Vec::new() };
        let series = |value: &dyn Fn(&Record) -> u64| good.iter().rev().map(|record| value(record)).collect_vec();
        let (rows, times) =
            (series(&|record| record.rows.unwrap_or(0)), series(&|record| record.took.as_micros() as u64));
        // A few rows more among millions would not show from zero.
        let floor =
            rows.iter().minmax().into_option().map_or(0, |(least, most)| least.saturating_sub((most - least) / 7 + 1));
        let chart = |values: &[u64]| columns(values, 1).join("").chars().flat_map(|cell| [cell; 2]).collect::<String>();
        let summary = match (self.insights.changes.get(), self.insights.changes.pending()) {
            (_, Some(query)) => spans![Dim format!("comparing with the run before{}", query.progress())],
            (Some(changes), _) => spans![
                Good format!("+{} added", grouped(changes.added)),
                Warn format!("  −{} removed", grouped(changes.removed)),
                Dim " since the run before",
            ],
            _ if good.len() == 1 => {
                spans![Dim "When an input changes, the rows that are added and removed are listed here."]
            }
            _ => Line::new(),
        };
        vec![
            spans![Plain "rows ", Strong format!("{:>13} ", grouped(last.rows.unwrap_or(0))), Both chart(&rows.iter().map(|rows| rows - floor).collect_vec())],
            spans![Plain "time ", Strong format!("{:>13} ", time(last.took)), Left chart(&times)],
            summary,
        ]
    }

    pub(super) fn draw_runs(&self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let records = &self.history.0;
        let (half, third) = (area.width / 2, (area.height / 3).max(2));
        let list = if area.width >= 110 { take_left(&mut area, half) } else { take_top(&mut area, third) };
        canvas.list(list, (Pane::Table, self.focus == Pane::Table), (&self.runs, records.len()), |canvas, row, index| {
            let record = &records[index];
            let what = record.pipeline.steps.last().map(|step| describe(&record.pipeline, step));
            let line = spans![
                Warn if self.baseline == Some(record.number) { "*" } else { " " },
                Strong format!("run {:<3} ", record.number),
                Dim record.clock,
                Plain format!(" {:>15} {}  ", record.rows.map_or_else(String::from, |rows| counted(rows, "row")), time(record.took)),
                Accent padded(record.strategy.as_deref().unwrap_or_default(), 12, false),
                Dim what.unwrap_or_default(),
            ];
            canvas.line(row, &line);
        });
        let Some(chosen) = records.get(self.runs.index()).or(records.back()) else { return };
        let marked =
            records.iter().find(|record| Some(record.number) == self.baseline && record.number != chosen.number);
        let compared = marked.or_else(|| self.history.before(chosen.number)).into_iter().chain([chosen]).collect_vec();
        let row = |label: String, ink: Ink, cell: &dyn Fn(&Record) -> String| {
            let cells = compared.iter().map(|record| (ink, padded(&cell(record), 16, true)));
            spans![Plain format!("  {label:<24}")].into_iter().chain(cells).collect::<Line>()
        };
        let total = |record: &Record, counter| record.jobs.iter().map(|job| job.counters.get(counter)).sum::<u64>();
        let counters = Counter::iter().filter(|counter| compared.iter().any(|record| total(record, *counter) > 0));
        // What differs is what the comparison is for.
        let counters =
            counters.sorted_by_key(|counter| compared.iter().map(|record| total(record, *counter)).all_equal());
        let jobs = compared.iter().flat_map(|record| &record.jobs).map(|job| &job.name).unique().map(|name| {
            row(format!("job {}", words::clipped(name, 20)), Ink::Plain, &|record| {
                record.jobs.iter().find(|job| job.name == *name).map_or_else(String::new, |job| time(job.took))
            })
        });
        let head = [row("space sets the baseline".into(), Ink::Strong, &|record| format!("run {}", record.number))];
        let counters = counters
            .map(|counter| row(counter_title(counter), Ink::Plain, &|record| amount(counter, total(record, counter))));
        canvas.lines(&mut area, head.into_iter().chain(counters).chain(jobs));
    }
}
