//! Logs: each line that holds a match is a row, and each named group a column.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::{Findings, Parser, parser::next_line};
use crate::data::Cells;

pub struct Pattern {
    regex: Regex,
    /// The same for ASCII text. Without Unicode's classes it is small enough for a much faster engine.
    ascii: Regex,
    /// The named groups' numbers.
    groups: Vec<usize>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let regex = Regex::new(pattern).map_err(crate::data::words::regex_fault)?;
        let groups: Vec<_> =
            regex.capture_names().enumerate().filter_map(|(group, name)| name.and(Some(group))).collect();
        if groups.is_empty() {
            return Err("it has no named group; write each column as (?<name>...)".into());
        }
        // Under (?i), a letter outside ASCII can match one inside it.
        let ascii = RegexBuilder::new(pattern).unicode(!pattern.is_ascii()).build().unwrap_or_else(|_| regex.clone());
        Ok(Self { regex, ascii, groups })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.regex.capture_names().flatten()
    }
}

impl Parser for Pattern {
    fn parse(&self, cells: &mut Cells, mut range: Range<usize>, findings: &mut Findings) -> usize {
        cells.reset(self.groups.len());
        cells.ascii = cells.bytes[range.clone()].is_ascii();
        // A copy has its own scratch space, for which threads would otherwise queue.
        let regex = if cells.ascii { &self.ascii } else { &self.regex }.clone();
        let mut found = regex.capture_locations();
        while !findings.is_full(cells)
            && let Some(line) = next_line(&cells.bytes, &mut range)
        {
            let text = &cells.bytes[line.clone()];
            // `.` and `\w` stop at a stray byte, which would cut a cell short without a word.
            if !cells.ascii && simdutf8::basic::from_utf8(text).is_err() {
                findings.bad_row(
                    line,
                    "the line is not valid UTF-8",
                    "name the file's encoding, as in --encoding windows-1252",
                );
            } else if regex.captures_read(&mut found, text).is_some() {
                cells.anchors.push(line.start as u32);
                for group in &self.groups {
                    cells.push(found.get(*group).map_or(0..0, |(start, end)| line.start + start..line.start + end));
                }
            } else {
                findings.lines_without_match.at(line.start);
            }
        }
        range.start
    }
}
