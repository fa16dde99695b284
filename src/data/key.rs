//! A batch's keys, as byte strings that compare and sort as the keys do.
//!
//! A key of one column is its cell. The parts of a longer key are joined by a 0 byte, with 0 and 1
//! inside a part escaped, so that parts never run together and byte order is order part by part.

use std::{borrow::Cow, sync::Arc};

use super::{BLOCK, Batch, ColumnView, Marks, Matching, Piece, Result, Schema};

/// Which keys count as empty, and so have no bytes at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blank {
    /// A join's rule: a key with an empty part matches nothing.
    AnyPart,
    /// The rule of sets and groups.
    AllParts,
}

/// Which columns make a key, and how they compare.
#[derive(Clone, Debug)]
pub struct KeySpec {
    pub(crate) columns: Vec<usize>,
    pub(crate) matching: Matching,
    marks: Vec<Arc<Marks>>,
    blank: Blank,
    /// The parts from this one on compare strictly, whatever the rules.
    strict_from: usize,
    /// Whether a cell that the rules can't settle compares as plain text, instead of failing.
    is_lenient: bool,
}

impl KeySpec {
    /// The key of the columns in `list`, such as `a,b`, under the default comparison.
    pub fn on(source: &dyn super::Source, list: &str) -> Result<Self> {
        let schema = source.schema();
        Ok(Self::new(schema, schema.find_all(list, source.name())?, Matching::default(), Blank::AllParts))
    }

    pub(crate) fn new(schema: &Schema, columns: Vec<usize>, matching: Matching, blank: Blank) -> Self {
        Self {
            marks: columns.iter().map(|column| schema.columns[*column].marks.clone()).collect(),
            strict_from: columns.len(),
            columns,
            matching,
            blank,
            is_lenient: false,
        }
    }

    /// The same key, in a table that starts with its columns.
    pub(crate) fn alone(&self) -> Self {
        Self { columns: (0..self.columns.len()).collect(), ..self.clone() }
    }

    /// The same key with one more column, which compares strictly.
    pub(crate) fn and(&self, schema: &Schema, column: usize) -> Self {
        let mut longer = self.clone();
        longer.columns.push(column);
        longer.marks.push(schema.columns[column].marks.clone());
        longer
    }

    /// The same key under other rules, for asking what would match. It never fails.
    pub(crate) fn supposing(&self, matching: Matching) -> Self {
        Self { is_lenient: true, ..self.under(matching) }
    }

    /// The form in which a key with these parts compares, where the rules can settle it.
    pub(crate) fn form_of(&self, parts: impl Iterator<Item = impl AsRef<[u8]>>, key: &mut Vec<u8>) {
        let mut part = Vec::new();
        key.clear();
        for (index, cell) in parts.take(self.marks.len()).enumerate() {
            if self.normalize(index, &String::from_utf8_lossy(cell.as_ref()), &mut part).is_ok() {
                push_key_part(key, part[..].into(), index, self.marks.len());
            }
        }
    }

    fn normalize(&self, index: usize, cell: &str, part: &mut Vec<u8>) -> Result<()> {
        let matching = if index < self.strict_from { self.matching } else { self.matching.strict() };
        part.clear();
        match matching.normalize(cell, &self.marks[index], part) {
            Err(_) if self.is_lenient => matching.strict().normalize(cell, &self.marks[index], part),
            outcome => outcome,
        }
    }

    pub(crate) fn under(&self, matching: Matching) -> Self {
        Self { matching, ..self.clone() }
    }

    /// The key of every row of the batch, in order.
    pub fn keys<'b>(&self, batch: &'b Batch<'_>) -> Result<Keys<'b>> {
        let views = batch.columns(&self.columns)?;
        if let [view] = views[..]
            && !self.matching.is_loose()
        {
            let keys = self.borrowed(view, batch.rows());
            let is_composed = |key| {
                simdutf8::basic::from_utf8(key).is_ok_and(|key| matches!(Matching::composed(key), Cow::Borrowed(_)))
            };
            if view.ascii || keys.iter().all(|key| key.is_ascii() || is_composed(key)) {
                return Ok(keys);
            }
        }
        self.rewritten(&views, batch)
    }

    /// The usual case: the keys are the cells themselves, less their spaces.
    fn borrowed<'b>(&self, view: ColumnView<'b>, rows: &[u32]) -> Keys<'b> {
        let trims = !self.matching.is_exact();
        let span = |&row: &u32| {
            let (start, end) = if trims { view.trimmed_span(row) } else { view.span(row) };
            Span { start, end, row }
        };
        Keys { text: Cow::Borrowed(view.bytes), spans: rows.iter().map(span).collect() }
    }

    fn rewritten(&self, views: &[ColumnView<'_>], batch: &Batch<'_>) -> Result<Keys<'static>> {
        let (mut text, mut spans, mut scratch) =
            (Vec::with_capacity(batch.rows().len() * 24), Vec::with_capacity(batch.rows().len()), Vec::new());
        for &row in batch.rows() {
            let (start, mut empty_parts) = (text.len(), 0);
            for (index, view) in views.iter().enumerate() {
                let cell = view.cell(row);
                let part = if self.matching == Matching::default() && (view.ascii || cell.is_ascii()) {
                    view.trimmed(row)
                } else {
                    self.normalize(index, batch.utf8(cell, row)?, &mut scratch)
                        .map_err(|error| error.at(batch.place(row)))?;
                    Piece::from(&scratch[..])
                };
                empty_parts += usize::from(part.is_empty());
                push_key_part(&mut text, part, index, views.len());
            }
            if empty_parts == views.len() || (empty_parts > 0 && self.blank == Blank::AnyPart) {
                text.truncate(start);
            }
            spans.push(Span { start: start as u32, end: text.len() as u32, row });
        }
        Ok(Keys { text: Cow::Owned(text), spans })
    }
}

/// Appends part `index` of a key that has `count` parts.
#[inline]
fn push_key_part(key: &mut Vec<u8>, part: Piece<'_>, index: usize, count: usize) {
    if index > 0 {
        key.push(0);
    }
    if count == 1 || !part.has_any([0, 1, 0, 1]) {
        return part.append_to::<BLOCK>(key);
    }
    for &byte in part.bytes() {
        if byte > 1 { key.push(byte) } else { key.extend([1, byte + 1]) }
    }
}

/// The `count` parts of a key.
#[inline]
pub fn key_parts(key: &[u8], count: usize) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let parts = key.splitn(count, |byte| *byte == 0).chain(std::iter::repeat(&[][..])).take(count);
    parts.map(move |part| {
        if count == 1 || !part.contains(&1) {
            return Cow::Borrowed(part);
        }
        let mut bytes = part.iter().copied();
        Cow::Owned(
            std::iter::from_fn(|| {
                bytes.next().and_then(|byte| if byte == 1 { Some(bytes.next()? - 1) } else { Some(byte) })
            })
            .collect(),
        )
    })
}

#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    end: u32,
    row: u32,
}

/// The keys of some rows. An empty key has no bytes.
#[derive(Debug)]
pub struct Keys<'a> {
    text: Cow<'a, [u8]>,
    spans: Vec<Span>,
}

impl Keys<'_> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    pub(crate) fn getter<'k>(&'k self) -> impl Fn(usize) -> Piece<'k> + Copy {
        let (text, spans) = (&*self.text, &self.spans[..]);
        move |index| Piece::of(text, spans[index].start as usize..spans[index].end as usize)
    }

    /// The batch row that a key came from.
    #[inline(always)]
    pub fn row(&self, index: usize) -> u32 {
        self.spans[index].row
    }

    #[inline]
    pub(crate) fn pieces(&self) -> impl ExactSizeIterator<Item = Piece<'_>> {
        (0..self.len()).map(self.getter())
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.pieces().map(Piece::bytes)
    }

    /// The batch rows whose keys pass a test.
    pub(crate) fn rows_where(&self, test: impl Fn(&[u8]) -> bool) -> Vec<u32> {
        self.iter().zip(&self.spans).filter(|(key, _)| test(key)).map(|(_, span)| span.row).collect()
    }

    pub(crate) fn count_empty(&self) -> usize {
        self.spans.iter().filter(|span| span.start == span.end).count()
    }

    /// Leaves out the empty keys, and says how many there were.
    pub(crate) fn drop_empty(&mut self) -> usize {
        let empty = self.count_empty();
        if empty > 0 {
            self.spans.retain(|span| span.start < span.end);
        }
        empty
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_part_by_part_and_come_apart_again() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut key = || {
            let parts: Vec<Vec<u8>> =
                (0..3).map(|_| (0..random.usize(..3)).map(|_| random.u8(..4)).collect()).collect();
            let mut key = Vec::new();
            parts.iter().enumerate().for_each(|(index, part)| push_key_part(&mut key, part[..].into(), index, 3));
            assert_eq!(key_parts(&key, 3).collect::<Vec<_>>(), parts);
            (parts, key)
        };
        for _ in 0..5000 {
            let (a, b) = (key(), key());
            assert_eq!(a.0.cmp(&b.0), a.1.cmp(&b.1));
        }
    }
}
