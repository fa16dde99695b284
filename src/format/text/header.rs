//! Which of a delimited file's first rows is its header, if any is.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Shape, delimited::SampleRow};
use crate::data::Schema;

/// How far down a header can be.
pub const TOP_ROWS: usize = 20;

/// What a row's content says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Names,
    Data,
    Unclear,
}

/// The first of the top rows that holds one of these folded names.
pub fn row_with_name(rows: &[SampleRow], names: &HashSet<String>) -> Option<usize> {
    if names.is_empty() {
        return None;
    }
    rows.iter().take(TOP_ROWS).position(|row| row.cells.iter().any(|cell| names.contains(&Schema::fold(cell))))
}

/// Compares the first row with those below it, column by column.
pub fn verdict(rows: &[SampleRow]) -> Verdict {
    let Some((first, below)) = rows.split_first() else { return Verdict::Unclear };
    let (mut names, mut data) = (false, false);
    for (column, cell) in first.cells.iter().enumerate().take(200) {
        let cells = || below.iter().filter_map(|row| row.cells.get(column));
        let shapes = cells().map(|cell| Shape::of(cell)).filter(|shape| *shape != Shape::Blank).collect_vec();
        let mostly = |wanted: &dyn Fn(Shape) -> bool| {
            shapes.iter().filter(|shape| wanted(**shape)).count() * 3 >= shapes.len() * 2
        };
        match Shape::of(cell) {
            Shape::Blank => {}
            Shape::Words => {
                names |= !shapes.is_empty() && mostly(&|shape| shape != Shape::Words) && !cells().contains(cell)
            }
            // A year or a date over other shapes can be a name, but proves nothing.
            shape => data |= mostly(&|other| other == shape),
        }
    }
    match (names, data) {
        (true, false) => Verdict::Names,
        (false, true) => Verdict::Data,
        _ => Verdict::Unclear,
    }
}

/// How many rows at the top are titles: rows that stand alone, or narrow ones over a clear header.
pub fn titles(rows: &[SampleRow]) -> usize {
    let filled = |row: &SampleRow| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let alone =
        |row: &SampleRow| filled(row) == 1 && !row.cells[0].is_empty() && Shape::of(&row.cells[0]) != Shape::Number;
    let usual_width = usual_width(rows);
    let top = &rows[..rows.len().min(TOP_ROWS)];
    let is_header = |row: usize| row < rows.len() && filled(&rows[row]) > 1 && verdict(&rows[row..]) == Verdict::Names;

    let bare = top.iter().take_while(|row| row.cells.len() == 1 && alone(row)).count();
    // A spreadsheet pads its titles with separators, but a row of data can look like that too.
    let padded = top.iter().take_while(|row| alone(row)).count();
    let narrow = top
        .iter()
        .take_while(|row| alone(row) || row.cells.len() < usual_width || row.cells[0].starts_with('#'))
        .count();
    if usual_width < 2 {
        0
    } else if is_header(narrow) {
        narrow
    } else if rows.get(padded).is_some_and(|row| filled(row) > 1)
        && (padded == bare || verdict(&rows[padded..]) != Verdict::Data)
    {
        padded
    } else {
        bare.min(rows.len() - 1)
    }
}

/// The commonest width above 1, and of equally common ones the first.
pub fn usual_width(rows: &[SampleRow]) -> usize {
    let widths = || rows.iter().map(|row| row.cells.len()).filter(|width| *width > 1);
    let counts = widths().counts();
    widths().min_by_key(|width| std::cmp::Reverse(counts[width])).unwrap_or(1)
}
