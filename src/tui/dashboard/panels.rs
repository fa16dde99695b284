//! Draws the upper panels: jobs, counters and overlap.

use std::time::Duration;

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::{
    Dashboard, Item,
    subject::{ELSEWHERE, counter_title},
};
use crate::{
    data::{
        Counter, Source,
        words::{self, brief, grouped, padded},
    },
    engine::{JobStatus, Phase, Reuse},
    insight::Account,
    tui::{
        canvas::{Canvas, Line, Pane, bar, spans, take_left, take_top, width_of, wrapped},
        theme::Ink,
    },
};

/// A time in a fixed width, so that nothing beside it moves.
pub fn time(took: Duration) -> String {
    format!(" {:>6}", words::seconds(took))
}

pub fn amount(counter: Counter, value: u64) -> String {
    if counter.counts_bytes() { words::bytes(value) } else { grouped(value) }
}

/// As in `+1.0k`, or nothing if there was no change.
pub fn delta(before: Option<u64>, now: u64) -> Line {
    match before {
        Some(before) if before < now => spans![Good format!(" +{}", brief(now - before))],
        Some(before) if before > now => spans![Warn format!(" −{}", brief(before - now))],
        _ => Line::new(),
    }
}

/// The ink of a share of the overlap.
pub fn ink_of(account: &Account, tags: u64) -> Ink {
    match tags {
        0 => Ink::Dim,
        _ if tags.count_ones() as usize == account.names.len() => Ink::Both,
        1 => Ink::Left,
        _ => Ink::Right,
    }
}

/// A job's mark, its middle and its right end.
fn job_parts(job: &JobStatus, has_stopped: bool, is_remote: bool) -> [Line; 3] {
    let progress = job.progress();
    let flow =
        format!("{:>5} → {:<5}", brief(progress.tally.get(Counter::MapInputRecords)), brief(progress.output_records));
    match progress.phase {
        Phase::Done if progress.reuse == Reuse::Everything => {
            [spans![Good "= "], spans![Plain flow], spans![Dim " reused"]]
        }
        Phase::Done => [spans![Good "✓ "], spans![Plain flow], spans![Dim time(progress.elapsed())]],
        Phase::Waiting => [spans![Dim "· "], spans![Dim if has_stopped { "not run" } else { "waiting" }], Line::new()],
        _ if has_stopped => [spans![Bad "✗ "], spans![Dim "stopped"], Line::new()],
        phase => {
            let (done, rate) =
                ((progress.share() * 100.0) as u64, progress.done as f64 / progress.elapsed().as_secs_f64().max(0.001));
            let end = if is_remote {
                time(progress.elapsed())
            } else if phase == Phase::Map {
                format!("{}/s", words::bytes(rate as u64))
            } else {
                phase.to_string()
            };
            [spans![Accent "▶ "], spans![Accent bar(done, 100, 7), Plain format!("{done:>3}%")], spans![Dim end]]
        }
    }
}

impl Dashboard {
    pub(super) fn draw_jobs(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let inside = canvas.panel(area, "Jobs", self.focus == Pane::Jobs);
        let Some(run) = self.shown() else { return };
        let (items, live) = (Item::all(run), self.running().unwrap_or(run));
        let widest = items.iter().map(|item| item.label(run).width()).max().unwrap_or(0);
        let width = widest.min(usize::from(inside.width).saturating_sub(26).max(6));
        canvas.list(
            inside,
            (Pane::Jobs, self.focus == Pane::Jobs),
            (&self.jobs, items.len()),
            |canvas, mut row, index| {
                let item = &items[index];
                let job = item.place(live).or_else(|| item.place(run)).and_then(|place| place.job);
                let [mark, middle, end] = match (item, job) {
                    (Item::Input(name), _) => {
                        let input = run.state().inputs.get(name).cloned();
                        let size = |input: &crate::format::Input| {
                            if self.is_remote { "Spark".into() } else { words::bytes(input.size().stored) }
                        };
                        let facts = input.map(
                            |input| spans![Plain format!("{:>7}", size(&input)), Dim "  ", Dim input.description()],
                        );
                        [spans![Plain "  "], facts.unwrap_or_default(), Line::new()]
                    }
                    (_, job) => job
                        .map(|(_, job)| job_parts(&job, live.outcome().is_some(), self.is_remote))
                        .unwrap_or_default(),
                };
                canvas.write_right(&mut row, &end);
                let name = padded(&item.label(run), width, false) + " ";
                let name = if matches!(item, Item::Input(_)) { spans![Plain name] } else { spans![Strong name] };
                canvas.line(row, &[mark, name, middle].concat());
            },
        );
    }

    pub(super) fn draw_counters(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let (is_focused, counted) = (self.focus == Pane::Counters, self.counted());
        let Some((run, item)) = self.shown().zip(self.item()) else {
            canvas.panel(area, "Counters", is_focused);
            return;
        };
        if let Item::Input(name) = &item {
            let mut inside =
                canvas.panel(area, &format!("Input · {}", item.label(run)), is_focused).inner(Margin::new(1, 0));
            let Some(input) = run.state().inputs.get(name).cloned() else { return };
            let texts = [(Ink::Plain, input.description()), (Ink::Dim, input.schema().names().take(500).join(", "))];
            let width = inside.width;
            return canvas.lines(&mut inside, texts.iter().flat_map(|(ink, text)| wrapped(*ink, "", text, width)));
        }
        let inside = canvas.panel(area, &format!("Counters · {}", item.label(run)), is_focused);
        let before = self.history.before(run.number).filter(|before| before.pipeline == run.pipeline);
        let before = before.and_then(|before| before.jobs.iter().find(|job| Item::Job(job.name.clone()) == item));
        let has_reducers =
            self.place().is_some_and(|place| place.job.is_some_and(|(role, _)| place.step.has_reducers(role)));
        let change = |&(counter, value): &(Counter, u64)| {
            delta(before.filter(|_| !counter.is_physical(has_reducers)).map(|job| job.counters.get(counter)), value)
        };
        let room = counted.iter().map(|entry| width_of(&change(entry))).max().unwrap_or(0);
        canvas.list(inside, (Pane::Counters, is_focused), (&self.counters, counted.len()), |canvas, mut row, index| {
            let (counter, value) = counted[index];
            let mut end = row;
            row = take_left(&mut end, row.width.saturating_sub(room));
            canvas.line(end, &change(&counted[index]));
            canvas.write_right(&mut row, &spans![Strong format!(" {}", amount(counter, value))]);
            let is_loss = matches!(counter, Counter::BadRecords | Counter::SpilledRecords);
            canvas.line(row, &vec![(if is_loss { Ink::Warn } else { Ink::Plain }, counter_title(counter))]);
        });
    }

    /// Why there is no account to draw.
    pub(super) fn lack_of_account(&self) -> Line {
        match (self.insights.account.pending(), self.insights.account.error()) {
            _ if self.is_remote => spans![Dim ELSEWHERE],
            (Some(query), _) => spans![Dim format!("counting the keys{}", query.progress())],
            (_, Some(error)) => spans![Dim error],
            _ if self.is_running() => spans![Dim "The keys are counted after the run."],
            _ if self.failure().is_some() => Line::new(),
            _ => spans![Dim "This step has no key."],
        }
    }

    pub(super) fn draw_overlap(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let is_focused = self.focus == Pane::Overlap;
        let title =
            self.account().and_then(Account::cardinality).map_or("Keys".into(), |kind| format!("Keys · {kind}"));
        let mut inside = canvas.panel(area, &title, is_focused);
        let Some(found) = self.insights.account.get() else {
            return canvas.line(inside.inner(Margin::new(1, 0)), &self.lack_of_account());
        };
        let (account, shares) = (&found.account, self.shares());
        let most = shares.iter().map(|tags| account.share(*tags).keys).max().unwrap_or(0);
        let width = shares
            .iter()
            .take(64)
            .map(|tags| account.label(*tags).width())
            .max()
            .unwrap_or(0)
            .min(usize::from(inside.width) / 2);
        let length = shares.len() + account.near_misses.len();
        canvas.list(inside, (Pane::Overlap, is_focused), (&self.overlap, length), |canvas, mut row, index| {
            let Some(&tags) = shares.get(index) else {
                let near = &account.near_misses[index - shares.len()];
                return canvas.line(
                    row,
                    &spans![Warn format!("! {} would match but for {}", grouped(near.keys), near.difference())],
                );
            };
            canvas.write(&mut row, &spans![Plain padded(&account.label(tags), width, false), Plain " "]);
            if tags == 0 {
                canvas.write_right(&mut row, &spans![Dim account.rows_of(0)]);
                return;
            }
            let keys = account.share(tags).keys;
            let change = delta(found.before.as_ref().map(|old| old.get(&tags).map_or(0, |share| share.keys)), keys);
            if row.width > 44 {
                canvas
                    .write_right(&mut row, &spans![Dim format!("{:>23}", words::clipped(&account.rows_of(tags), 22))]);
            }
            let count = spans![Strong padded(&grouped(keys), grouped(most).len() + 1, true)];
            let length =
                usize::from(row.width).saturating_sub(grouped(most).len() + if found.before.is_some() { 7 } else { 1 });
            canvas.line(row, &[vec![(ink_of(account, tags), bar(keys, most, length))], count, change].concat());
        });
        take_top(&mut inside, length.min(1000) as u16 + 1);
        let hot = account.hottest.iter().map(|hot| {
            let rows = hot.rows.iter().map(|rows| grouped(*rows)).join(" × ");
            spans![Plain " ", Plain padded(&hot.key, width.max(12), false), Dim format!(" {rows}")]
        });
        let heading =
            account.hottest.first().filter(|_| inside.height > 1).map(|_| spans![Dim " Keys with the most rows"]);
        canvas.lines(&mut inside, heading.clone().into_iter().chain(hot.filter(|_| heading.is_some())));
    }

    /// The overlap on one line, for a narrow screen.
    pub(super) fn overlap_strip(&self) -> Line {
        let Some(account) = self.account() else { return self.lack_of_account() };
        let shares =
            account.combinations().into_iter().take(3).map(|tags| (tags, account.share(tags).keys)).collect_vec();
        let total = shares.iter().map(|(_, keys)| keys).sum::<u64>().max(1);
        let cells = |keys: u64| ((keys * 12 + total / 2) / total).max(u64::from(keys > 0)) as usize;
        let mark = |tags: u64| if ink_of(account, tags) == Ink::Both { "█" } else { "▒" };
        let bars = shares.iter().map(|(tags, keys)| (ink_of(account, *tags), mark(*tags).repeat(cells(*keys))));
        let counts = shares.iter().flat_map(|(tags, keys)| {
            [
                (Ink::Plain, "  ".into()),
                (ink_of(account, *tags), account.label(*tags)),
                (Ink::Strong, format!(" {}", grouped(*keys))),
            ]
        });
        spans![Dim "keys "].into_iter().chain(bars).chain(counts).collect()
    }
}
