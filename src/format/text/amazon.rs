//! SNAP's Amazon product metadata, as one row per review.

use std::ops::Range;

use memchr::memmem;

use super::{
    Findings, Parser,
    parser::{Lines, next_line},
};
use crate::data::{Cells, Piece};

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

#[inline(always)]
fn trimmed(bytes: &[u8], span: Range<usize>) -> Range<usize> {
    let start = span.end - bytes[span.clone()].trim_ascii_start().len();
    start..start + bytes[start..span.end].trim_ascii_end().len()
}

/// `2000-7-8` as `2000-07-08`.
#[inline(always)]
fn iso_date(text: &[u8]) -> Option<[u8; 10]> {
    let ([y1, y2, y3, y4, b'-'], rest) = text.split_first_chunk()? else { return None };
    let [m1, m2, d1, d2] = match *rest {
        [m1, m2, b'-', d1, d2] => [m1, m2, d1, d2],
        [m2, b'-', d1, d2] => [b'0', m2, d1, d2],
        [m1, m2, b'-', d2] => [m1, m2, b'0', d2],
        [m2, b'-', d2] => [b'0', m2, b'0', d2],
        _ => return None,
    };
    let are_digits = [*y1, *y2, *y3, *y4, m1, m2, d1, d2].iter().fold(true, |all, byte| all & byte.is_ascii_digit());
    are_digits.then_some([*y1, *y2, *y3, *y4, b'-', m1, m2, b'-', d1, d2])
}

/// The one word among the spaces of a span.
#[inline(always)]
fn word(bytes: &[u8], span: Range<usize>) -> Option<Range<usize>> {
    let (mut start, mut end) = (span.start, span.end);
    while start < end && bytes[start] == b' ' {
        start += 1;
    }
    while start < end && bytes[end - 1] == b' ' {
        end -= 1;
    }
    // A space inside a word needs a byte on each side.
    (start < end && (end - start < 3 || !Piece::of(bytes, start..end).has(|byte| byte == b' '))).then_some(start..end)
}

/// The date and the four values of `2000-7-28  cutomer: A2J  rating: 5  votes: 10  helpful: 9`.
#[inline(always)]
fn review(bytes: &[u8], line: Range<usize>, colons: &[u32]) -> Option<([u8; 10], [Range<usize>; 4])> {
    let [first, second, third, last] = <[u32; 4]>::try_from(colons).ok()?.map(|at| at as usize);

    // The data set spells it "cutomer".
    let top = &bytes[line.start..first];
    let date = top.strip_suffix(b" cutomer").or_else(|| top.strip_suffix(b" customer"))?;
    let values = [
        word(bytes, first + 1..second - bytes[..second].ends_with(b" rating").then_some(7)?)?,
        word(bytes, second + 1..third - bytes[..third].ends_with(b" votes").then_some(6)?)?,
        word(bytes, third + 1..last - bytes[..last].ends_with(b" helpful").then_some(8)?)?,
        word(bytes, last + 1..line.end)?,
    ];
    Some((iso_date(date.trim_ascii_end())?, values))
}

impl Parser for Amazon {
    /// A record is a product, which is whole only when the next one starts.
    fn whole_records(&self, text: &[u8], line_end: u8) -> usize {
        memmem::rfind(text, &[line_end, b'I', b'd', b':']).map_or(0, |at| at + 1)
    }

    fn parse(&self, cells: &mut Cells, range: Range<usize>, findings: &mut Findings) -> usize {
        cells.reset(Self::NAMES.len());
        let (mut lines, mut end) = (Lines::scan(cells, range.clone(), b':'), range.end);
        let mut product: Option<[Range<usize>; 5]> = None;
        let mut in_title = false;
        while let Some((whole_line, colons)) = lines.next(&cells.bytes) {
            let line = trimmed(&cells.bytes, whole_line.clone());
            let (text, is_indented) = (&cells.bytes[line.clone()], line.start > whole_line.start);
            let after = |label: &[u8]| {
                text.starts_with(label).then(|| trimmed(&cells.bytes, line.start + label.len()..line.end))
            };
            let continues_title = std::mem::take(&mut in_title) && !text.starts_with(b"group:");
            if let Some(id) = after(b"Id:").filter(|_| !is_indented) {
                if findings.is_full(cells) {
                    end = line.start;
                    break;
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
                let Some((date, values)) = review(&cells.bytes, line.clone(), colons) else {
                    findings.bad_row(line, "a review needs a date, cutomer, rating, votes and helpful", REMEDY);
                    continue;
                };
                let date = cells.append(&date);
                let [id, asin, title, group, rank] = fields.clone();
                let [customer, rating, votes, helpful] = values;
                let row = [id, asin, title, group, rank, date, customer, rating, votes, helpful];
                cells.starts.extend_from_slice(&row.each_ref().map(|span| span.start as u32));
                cells.ends.extend_from_slice(&row.each_ref().map(|span| span.end as u32));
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
        lines.finish(cells);
        end
    }
}
