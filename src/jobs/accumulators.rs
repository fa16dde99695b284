//! What a group has gathered so far for each of its aggregates.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::{
    data::{Number, read_record, read_varint, write_record, write_varint},
    engine::Partial,
};

/// Most cells fit in the group's own value, which saves a cache miss for each row.
type Cell = SmallVec<[u8; 16]>;

/// The least or greatest cell, both as text and as a number: which counts is known only at the end.
#[derive(Clone, Default)]
pub struct Extreme {
    pub is_max: bool,
    pub as_text: Cell,
    pub as_number: Option<Box<(Number, Cell)>>,
}

impl Extreme {
    fn beats(&self, order: Ordering) -> bool {
        order == if self.is_max { Ordering::Greater } else { Ordering::Less }
    }

    #[inline]
    pub fn offer_text(&mut self, cell: &[u8]) {
        if !cell.is_empty() && (self.as_text.is_empty() || self.beats(cell.cmp(&self.as_text))) {
            self.as_text = Cell::from_slice(cell);
        }
    }

    /// Equal numbers go by their text, so the answer does not depend on the order of the rows.
    #[inline]
    pub fn offer_number(&mut self, number: Number, cell: &[u8]) {
        if self
            .as_number
            .as_deref()
            .is_none_or(|(best, text)| self.beats(number.compare(best).then_with(|| cell.cmp(text))))
        {
            match &mut self.as_number {
                Some(best) => **best = (number, Cell::from_slice(cell)),
                none => *none = Some(Box::new((number, Cell::from_slice(cell)))),
            }
        }
    }
}

#[derive(Clone, Default)]
pub enum Accumulator {
    #[default]
    Nothing,
    Sum {
        total: Number,
        cells: u64,
    },
    Extreme(Extreme),
    Count(u64),
}

impl Accumulator {
    #[inline]
    pub fn add(&mut self, number: Number, more: u64) {
        let Self::Sum { total, cells } = self else { return *self = Self::Sum { total: number, cells: more } };
        total.add(&number);
        *cells += more;
    }

    #[inline]
    pub fn count(&mut self, more: u64) {
        *self = Self::Count(more + if let Self::Count(count) = self { *count } else { 0 });
    }

    #[inline]
    pub fn with_extreme(&mut self, is_max: bool, update: impl FnOnce(&mut Extreme)) {
        if !matches!(self, Self::Extreme(_)) {
            *self = Self::Extreme(Extreme { is_max, ..Extreme::default() });
        }
        if let Self::Extreme(extreme) = self {
            update(extreme);
        }
    }
}

const NOTHING: u64 = 0;
const SUM: u64 = 1;
const COUNT: u64 = 2;
const MIN: u64 = 3;
const MAX: u64 = 4;

/// A group's accumulators, one for each aggregate.
#[derive(Default)]
pub struct Accumulators(pub SmallVec<[Accumulator; 2]>);

impl Accumulators {
    #[inline]
    pub fn make_room(&mut self, aggregates: usize) -> &mut [Accumulator] {
        if self.0.is_empty() {
            self.0.reserve_exact(aggregates);
            (0..aggregates).for_each(|_| self.0.push(Accumulator::Nothing));
        }
        &mut self.0
    }
}

impl Partial for Accumulators {
    fn encode(&self, out: &mut Vec<u8>) {
        write_varint(out, self.0.len() as u64);
        for accumulator in &self.0 {
            match accumulator {
                Accumulator::Nothing => write_varint(out, NOTHING),
                Accumulator::Count(count) => [COUNT, *count].into_iter().for_each(|word| write_varint(out, word)),
                Accumulator::Sum { total, cells } => {
                    [SUM, *cells].into_iter().for_each(|word| write_varint(out, word));
                    total.encode(out);
                }
                Accumulator::Extreme(extreme) => {
                    write_varint(out, if extreme.is_max { MAX } else { MIN });
                    write_record(out, &extreme.as_text[..], |out| {
                        if let Some((number, text)) = extreme.as_number.as_deref() {
                            number.encode(out);
                            out.extend_from_slice(text);
                        }
                    });
                }
            }
        }
    }

    fn absorb(&mut self, encoded: &mut &[u8]) {
        self.make_room(read_varint(encoded) as usize);
        for accumulator in &mut self.0 {
            match read_varint(encoded) {
                NOTHING => {}
                COUNT => accumulator.count(read_varint(encoded)),
                SUM => {
                    let cells = read_varint(encoded);
                    accumulator.add(Number::decode(encoded), cells);
                }
                which => accumulator.with_extreme(which == MAX, |extreme| {
                    let (text, mut number) = read_record(encoded);
                    extreme.offer_text(text);
                    if !number.is_empty() {
                        extreme.offer_number(Number::decode(&mut number), number);
                    }
                }),
            }
        }
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        let own = |accumulator: &Accumulator| match accumulator {
            Accumulator::Extreme(extreme) => {
                extreme.as_text.len().saturating_sub(16) * 2
                    + extreme.as_number.as_ref().map_or(0, |_| size_of::<(Number, Cell)>())
            }
            _ => 0,
        };
        usize::from(self.0.spilled()) * self.0.capacity() * size_of::<Accumulator>()
            + self.0.iter().map(own).sum::<usize>()
    }

    fn reset(&mut self) {
        self.0.clear();
    }
}
