//! A glance at a table: how it is read, and its first rows.

use std::ops::ControlFlow;

use ratatui::layout::{Margin, Rect};

use super::{
    canvas::{Canvas, error_lines, spans, take_top, wrapped},
    grid::{Page, draw_plain},
    query::{Lane, Query, Workers},
    theme::Ink,
};
use crate::{
    data::{Error, Result, scan, words},
    format::{Depth, Opener},
    pipeline::{InputSpec, is_url},
    plan::Table,
};

const ROWS: usize = 80;

pub struct Preview {
    pub table: Table,
    pub facts: String,
    warnings: Vec<String>,
    page: Page,
    /// What stopped the first rows from being read.
    fault: Option<Error>,
}

/// What to look at.
#[derive(Clone)]
pub enum Subject {
    /// An input, and the column names that help to find its header.
    Input(InputSpec, Vec<String>),
    Table(Table),
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Input(a, a_names), Self::Input(b, b_names)) => a == b && a_names == b_names,
            (Self::Table(a), Self::Table(b)) => a.identity() == b.identity(),
            _ => false,
        }
    }
}

impl Subject {
    pub fn ask(&self, workers: &Workers) -> Query<Preview> {
        let (subject, opener) = (self.clone(), Opener { depth: Depth::Glance, ..workers.opener().clone() });
        let cluster = workers.cluster.clone();
        workers.ask(Lane::Quick, move |inquiry| {
            let cancel = inquiry.engine.cancel.clone();
            Ok(Preview::of(match (subject, cluster) {
                (Subject::Input(input, names), Some(cluster)) if is_url(&input.path) => {
                    Table::Input(cluster.sample(&input, &names, &cancel)?)
                }
                (Subject::Input(input, names), _) => {
                    Table::Input(Opener { cancel, ..opener }.open(&input.path, &input.options, &names)?)
                }
                (Subject::Table(table), _) => table,
            }))
        })
    }
}

impl Preview {
    fn of(table: Table) -> Self {
        let (source, mut rows) = (table.source(), Vec::new());
        let read = scan(&*source, |batch, bytes| {
            batch.narrow(batch.rows().iter().copied().take(ROWS - rows.len()).collect());
            rows.extend(batch.strings(batch.rows(), source.schema().width())?);
            Ok(if rows.len() == ROWS || bytes > 4 << 20 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        let (facts, warnings) = match &table {
            Table::Input(input) => (input.description(), input.warnings()),
            Table::Rows(rows) => (words::counted(rows.row_count(), "row"), Vec::new()),
        };
        Self { page: Page::new(source.schema(), 0, rows), table, facts, warnings, fault: read.err() }
    }

    /// Draws a panel with the preview, or with why there is none. `key` is the columns to bring out.
    pub fn draw(
        canvas: &mut Canvas<'_>,
        area: Rect,
        title: &str,
        preview: Result<&Self, Option<&Error>>,
        key: &[usize],
    ) {
        let mut inside = canvas.panel(area, title, false).inner(Margin::new(1, 0));
        let width = inside.width;
        let preview = match preview {
            Ok(preview) => preview,
            Err(error) => {
                return canvas.lines(&mut inside, error.into_iter().flat_map(|error| error_lines(error, width)));
            }
        };
        canvas.line(take_top(&mut inside, 1), &spans![Dim preview.facts]);
        canvas.lines(&mut inside, preview.warnings.iter().flat_map(|warning| wrapped(Ink::Warn, "! ", warning, width)));
        canvas.lines(&mut inside, preview.fault.iter().flat_map(|error| error_lines(error, width)));
        draw_plain(canvas, inside, &preview.page, key);
    }
}
