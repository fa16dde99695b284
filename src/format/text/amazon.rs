//! SNAP's Amazon product metadata, as one row per review.

use std::ops::Range;

use memchr::memmem;

use super::{Findings, Parser, parser::next_line};
use crate::data::Cells;

pub struct Amazon;

const ID: usize = 0;
const ASIN: usize = 1;
const TITLE: usize = 2;
const GROUP: usize = 3;
const SALESRANK: usize = 4;
const REMEDY: &str = "mend the line";

impl Amazon {
    pub const NAMES: [&str; 10] =
        ["id", "asin", "title", "group", "salesrank", "date", "customer", "rating", "votes", "helpful"];

    pub fn recognises(head: &[u8]) -> bool {
        let mut range = 0..head.len();
        let top: Vec<_> = std::iter::from_fn(|| next_line(head, &mut range)).take(6).map(|line| &head[line]).collect();
        top.windows(2).any(|pair| pair[0].starts_with(b"Id:") && pair[1].starts_with(b"ASIN:"))
    }
}

fn trimmed(bytes: &[u8], span: Range<usize>) -> Range<usize> {
    let start = span.end - bytes[span.clone()].trim_ascii_start().len();
    start..start + bytes[start..span.end].trim_ascii_end().len()
}

/// The date and the four values of `2000-7-28  cutomer: A2J  rating: 5  votes: 10  helpful: 9`.
fn review(bytes: &[u8], line: Range<usize>) -> Option<([u8; 10], [Range<usize>; 4])> {
    let text = &bytes[..line.end];
    let word_at = |start: usize| start..start + text[start..].iter().take_while(|byte| **byte != b' ').count();
    let spaces_from = |start: usize| start + text[start..].iter().take_while(|byte| **byte == b' ').count();
    let date = word_at(line.start);
    let mut at = date.end;
    let mut values: [Range<usize>; 4] = Default::default();
    // The data set spells it "cutomer".
    for (value, label) in values.iter_mut().zip([&b"cutomer:"[..], b"rating:", b"votes:", b"helpful:"]) {
        at = spaces_from(at);
        let has = |label: &&[u8]| text[at..].starts_with(label);
        let label = Some(label)
            .filter(has)
            .or_else(|| Some(&b"customer:"[..]).filter(|other| label[0] == b'c' && has(other)))?;
        *value = Some(word_at(spaces_from(at + label.len()))).filter(|span| !span.is_empty())?;
        at = value.end;
    }
    let mut iso = *b"0000-00-00";
    let mut parts = text[date].split(|byte| *byte == b'-');
    for (end, length) in [(4, 4), (7, 2), (10, 2)] {
        let part =
            parts.next().filter(|part| (1..=length).contains(&part.len()) && part.iter().all(u8::is_ascii_digit))?;
        iso[end - part.len()..end].copy_from_slice(part);
    }
    (at == line.end).then_some((iso, values))
}

impl Parser for Amazon {
    /// A record is a product, which is whole only when the next one starts.
    fn whole_records(&self, text: &[u8], line_end: u8) -> usize {
        memmem::rfind(text, &[line_end, b'I', b'd', b':']).map_or(0, |at| at + 1)
    }

    fn parse(&self, cells: &mut Cells, mut range: Range<usize>, findings: &mut Findings) -> usize {
        cells.reset(Self::NAMES.len());
        cells.ascii = cells.bytes[range.clone()].is_ascii();
        let mut product: Option<[Range<usize>; 5]> = None;
        let mut in_title = false;
        while let Some(whole_line) = next_line(&cells.bytes, &mut range) {
            let line = trimmed(&cells.bytes, whole_line.clone());
            let (text, is_indented) = (&cells.bytes[line.clone()], line.start > whole_line.start);
            let after = |label: &[u8]| {
                text.starts_with(label).then(|| trimmed(&cells.bytes, line.start + label.len()..line.end))
            };
            let continues_title = std::mem::take(&mut in_title) && !text.starts_with(b"group:");
            if let Some(id) = after(b"Id:").filter(|_| !is_indented) {
                if findings.is_full(cells) {
                    return line.start;
                }
                product.insert(Default::default())[ID] = id;
                continue;
            }
            let Some(fields) = &mut product else {
                if !text.starts_with(b"#") && !text.starts_with(b"Total items:") {
                    findings.bad_row(line, "this line comes before any product's Id", "check --format");
                }
                continue;
            };
            if continues_title {
                let title = [&cells.bytes[fields[TITLE].clone()], b" ", text].concat();
                // A title that was joined before is the last thing in the buffer.
                if fields[TITLE].start >= range.end {
                    cells.bytes.truncate(fields[TITLE].start);
                }
                (fields[TITLE], in_title) = (cells.append(&title), title.len() < 4096);
            } else if text[0].is_ascii_digit() {
                let Some((date, values)) = review(&cells.bytes, line.clone()) else {
                    findings.bad_row(line, "a review needs a date, cutomer, rating, votes and helpful", REMEDY);
                    continue;
                };
                let date = cells.append(&date);
                let [id, asin, title, group, rank] = fields.clone();
                let [customer, rating, votes, helpful] = values;
                let row = [id, asin, title, group, rank, date, customer, rating, votes, helpful];
                cells.starts.extend(row.iter().map(|span| span.start as u32));
                cells.ends.extend(row.iter().map(|span| span.end as u32));
                cells.anchors.push(line.start as u32);
            } else if text[0] == b'|'
                || [&b"similar:"[..], b"categories:", b"reviews:", b"discontinued product"]
                    .iter()
                    .any(|label| text.starts_with(label))
            {
            } else if let Some(asin) = after(b"ASIN:") {
                fields[ASIN] = asin;
            } else if let Some(title) = after(b"title:") {
                (fields[TITLE], in_title) = (title, true);
            } else if let Some(group) = after(b"group:") {
                fields[GROUP] = group;
            } else if let Some(rank) = after(b"salesrank:") {
                fields[SALESRANK] = if matches!(&cells.bytes[rank.clone()], b"0" | b"-1") { 0..0 } else { rank };
            } else {
                findings.bad_row(line, "this line is no part of a product", REMEDY);
            }
        }
        range.end
    }
}
