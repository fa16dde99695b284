//! Logs: each line that holds a match is a row, and each named group a column.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::{Findings, Parser, parser::Lines, pattern_path::PreferredPath};
use crate::data::{Cells, Simd, with_simd};

pub struct Pattern {
    regex: Regex,
    /// The same for ASCII text. Without Unicode's classes it is small enough for a much faster engine.
    ascii: Regex,
    path: Option<PreferredPath>,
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
        Ok(Self { regex, ascii, path: PreferredPath::of(pattern), groups })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.regex.capture_names().flatten()
    }

    #[inline(always)]
    fn read(&self, simd: impl Simd, cells: &mut Cells, lines: &mut Lines, findings: &mut Findings) {
        // A copy has its own scratch space, for which threads would otherwise queue.
        let regex = if cells.ascii { &self.ascii } else { &self.regex }.clone();
        let (mut found, mut slots) = (regex.capture_locations(), vec![0; regex.captures_len() * 2]);
        while !findings.is_full(cells)
            && let Some((line, _)) = lines.next(&cells.bytes)
        {
            let text = &cells.bytes[line.clone()];
            let is_ascii = cells.ascii || text.is_ascii();
            if is_ascii
                && let Some(path) = &self.path
                && path.follow(simd, &cells.bytes, &line, &mut slots).is_some()
            {
                self.groups.iter().for_each(|group| cells.push(slots[group * 2]..slots[group * 2 + 1]));
            } else if !is_ascii && simdutf8::basic::from_utf8(text).is_err() {
                // `.` and `\w` stop at a stray byte, which would cut a cell short without a word.
                let remedy = "name the file's encoding, as in --encoding windows-1252";
                findings.bad_row(line, "the line is not valid UTF-8", remedy);
                continue;
            } else if regex.captures_read(&mut found, text).is_some() {
                for group in &self.groups {
                    cells.push(found.get(*group).map_or(0..0, |(start, end)| line.start + start..line.start + end));
                }
            } else {
                findings.lines_without_match.at(line.start);
                continue;
            }
            cells.anchors.push(line.start as u32);
        }
    }
}

impl Parser for Pattern {
    fn parse(&self, cells: &mut Cells, range: Range<usize>, findings: &mut Findings) -> usize {
        cells.reset(self.groups.len());
        let mut lines = Lines::scan(cells, range, b'\n');
        with_simd!(simd => self.read(simd, cells, &mut lines, findings));
        let end = lines.next_start;
        lines.finish(cells);
        end
    }
}
