//! A result as an aligned table, for when standard output is a terminal.

use std::io::{BufWriter, Write};

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::{
    data::{Dataset, Error, Result, words},
    format::Shape,
};

/// The first rows set the widths. A later cell that is wider is printed whole, and pushes its row along.
const PAGE: u64 = 10_000;
const WIDEST: usize = 60;

pub fn print(rows: &Dataset) -> Result<()> {
    let (names, first) = (rows.schema.names().map(String::from).collect_vec(), rows.rows(0..PAGE)?);
    let header = rows.schema.named.then_some(&names);
    let layout = |column: usize| {
        let width = first.iter().chain(header).map(|row| words::visible(&row[column]).width()).max().unwrap_or(0);
        (width.min(WIDEST), Shape::are_numbers(first.iter().take(200).map(|row| row[column].as_str())))
    };
    let layout = (0..names.len()).map(layout).collect_vec();
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut print = |row: &Vec<String>| {
        let cell = |(cell, (width, is_number)): (&String, &(usize, bool))| {
            words::padded(cell, words::visible(cell).width().max(*width), *is_number)
        };
        writeln!(out, "{}", row.iter().zip(&layout).map(cell).join("  ").trim_end())
            .map_err(|error| Error::io("standard output", error))
    };
    let rule = layout.iter().map(|(width, _)| "─".repeat(*width)).collect();
    header.into_iter().chain(header.and(Some(&rule))).chain(&first).try_for_each(&mut print)?;
    (PAGE..rows.row_count())
        .step_by(PAGE as usize)
        .try_for_each(|start| rows.rows(start..start + PAGE)?.iter().try_for_each(&mut print))
}
