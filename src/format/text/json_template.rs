//! The quick way through JSON Lines. Most lines differ from the one before only in their values,
//! so the text between the values is compared instead of parsed. Any other line goes to the parser.

use std::ops::Range;

use crate::data::{BLOCK, Piece};

/// A field's value, with its place in the record.
pub enum Value<'a> {
    Null,
    Bool(Range<usize>),
    Number(Range<usize>),
    String(Range<usize>),
    /// A string that had escapes, without them.
    Unescaped(&'a [u8]),
    Array(Range<usize>),
}

/// A valid line, with its values taken out.
#[derive(Default)]
pub struct Template {
    /// The text before each value and after the last, and then a block of padding.
    text: Vec<u8>,
    befores: Vec<Range<usize>>,
    ending: Range<usize>,
    /// Where the last value ended in the line that is being learnt.
    learnt: usize,
}

impl Template {
    pub fn forget(&mut self) {
        self.text.clear();
        self.befores.clear();
        (self.ending, self.learnt) = (0..0, 0);
    }

    fn keep(&mut self, text: &[u8]) -> Range<usize> {
        self.text.extend_from_slice(text);
        self.text.len() - text.len()..self.text.len()
    }

    /// Takes note of the next value of a line.
    pub fn learn(&mut self, line: &[u8], value: Range<usize>) {
        let before = self.keep(&line[self.learnt..value.start]);
        self.befores.push(before);
        self.learnt = value.end;
    }

    /// Ends a line that has turned out to be valid.
    pub fn complete(&mut self, line: &[u8]) {
        self.ending = self.keep(&line[self.learnt..]);
        self.text.extend([0; BLOCK]);
    }

    /// If `text` starts with a line like the template, gives its values, and returns its length with its line end.
    #[inline]
    pub fn read(&self, text: &[u8], values: &mut Vec<Value<'static>>) -> Option<usize> {
        let after = |at: usize, known: &Range<usize>| {
            let end = at + known.len();
            (end < text.len() && Piece::of(text, at..end).equals(Piece::of(&self.text, known.clone()))).then_some(end)
        };
        let mut at = (!self.ending.is_empty()).then_some(0)?;
        values.clear();
        for before in &self.befores {
            let value;
            (value, at) = plain_value(text, after(at, before)?)?;
            values.push(value);
        }
        at = after(at, &self.ending)?;
        match text[at..] {
            [b'\r', b'\n', ..] => Some(at + 2),
            [b'\n', ..] => Some(at + 1),
            _ => None,
        }
    }
}

/// The value at `start` and its end, if it is a literal, a number without an exponent or a string without escapes.
#[inline(always)]
fn plain_value(text: &[u8], start: usize) -> Option<(Value<'static>, usize)> {
    let digits_from = |at: usize| {
        Some(at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|end| *end > at)
    };
    Some(match text[start..] {
        [b'"', ..] => {
            let end = start + 1 + plain_length(&text[start + 1..])?;
            (text[end] == b'"').then_some((Value::String(start + 1..end), end + 1))?
        }
        [b'n', b'u', b'l', b'l', ..] => (Value::Null, start + 4),
        [b't', b'r', b'u', b'e', ..] => (Value::Bool(start..start + 4), start + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => (Value::Bool(start..start + 5), start + 5),
        _ => {
            let first = start + usize::from(text[start] == b'-');
            let whole = digits_from(first).filter(|end| text[first] != b'0' || *end == first + 1)?;
            let end = if text.get(whole) == Some(&b'.') { digits_from(whole + 1)? } else { whole };
            (Value::Number(start..end), end)
        }
    })
}

/// How many bytes come before a quote, a backslash or a control character, looking at eight at a time.
#[inline(always)]
fn plain_length(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    // The lowest bit that this sets is exact.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7;
    text.as_chunks().0.iter().enumerate().find_map(|(index, word)| {
        let word = u64::from_le_bytes(*word);
        let stops =
            below(word ^ (ONES * u64::from(b'"')), 1) | below(word ^ (ONES * u64::from(b'\\')), 1) | below(word, b' ');
        (stops != 0).then(|| index * 8 + stops.trailing_zeros() as usize / 8)
    })
}
