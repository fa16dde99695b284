//! How one input column spells numbers and dates.
//!
//! The first cell that fits only one reading settles it for the whole column. That cell is looked
//! for, from the top, only when some cell needs the answer, so whole numbers and ISO dates cost nothing.

use std::{
    ops::ControlFlow,
    sync::{OnceLock, Weak},
};

use jiff::civil::Date;
use polars::prelude::DataType;

use super::{
    Cancel, DateOrder, DecimalMark, Error, Kind, Number, Result, Source, SpeltDate, is_missing, scan, words::quoted,
};

/// A cell, where a number is needed.
#[derive(Debug)]
pub enum Numeric {
    Number(Number),
    Empty,
    /// A word such as `NA`.
    Missing,
    Other,
}

#[derive(Debug)]
pub struct Marks {
    origin: Option<(Weak<dyn Source>, usize, Cancel)>,
    /// Whether `1.250` is a fraction when nothing says otherwise. It is not in a semicolon file.
    point_is_usual: bool,
    /// Reads the numbers that the column's type spells without digits.
    in_words: fn(&[u8]) -> Option<Number>,
    decimal: OnceLock<Result<Option<DecimalMark>>>,
    order: OnceLock<Result<Option<DateOrder>>>,
}

impl Marks {
    /// For text that tenon spells: a decimal point, and ISO dates.
    pub fn plain() -> Self {
        Self {
            origin: None,
            point_is_usual: true,
            in_words: |_| None,
            decimal: Ok(Some(DecimalMark::Point)).into(),
            order: OnceLock::new(),
        }
    }

    /// For a column of `source`, with whatever the user has said about it.
    pub fn of(
        source: Weak<dyn Source>,
        (column, kind): (usize, &Kind),
        cancel: &Cancel,
        point_is_usual: bool,
        (decimal, order): (Option<DecimalMark>, Option<DateOrder>),
    ) -> Self {
        fn given<T>(value: Option<T>) -> OnceLock<Result<Option<T>>> {
            value.map_or_else(OnceLock::new, |value| Ok(Some(value)).into())
        }
        Self {
            origin: Some((source, column, cancel.clone())),
            point_is_usual,
            in_words: match kind {
                Kind::Typed(DataType::Float32 | DataType::Float64) => Number::infinite,
                Kind::Typed(DataType::Duration(_)) => Number::seconds,
                _ => |_| None,
            },
            decimal: given(decimal),
            order: given(order),
        }
    }

    /// Whether a cell was read by custom, because none in the column settled its mark.
    pub fn is_provisional(&self) -> bool {
        matches!(self.decimal.get(), Some(Ok(None)))
    }

    #[inline(always)]
    fn settled_mark(&self) -> Option<DecimalMark> {
        *self.decimal.get()?.as_ref().ok()?
    }

    /// Whether `1.250` is a fraction, unless a cell proves otherwise.
    pub fn has_usual_point(&self) -> bool {
        self.settled_mark().map_or(self.point_is_usual, |mark| mark == DecimalMark::Point)
    }

    /// Takes over what was settled for an earlier version with the same rows.
    pub fn inherit(&self, earlier: &Self) {
        if let Some(Ok(mark)) = earlier.decimal.get() {
            _ = self.decimal.set(Ok(*mark));
        }
    }

    fn settle<T: Copy>(
        &self,
        answer: &OnceLock<Result<Option<T>>>,
        proves: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        let look = || {
            let Some((source, column, cancel)) = &self.origin else { return Ok(None) };
            let Some(source) = source.upgrade() else { return Ok(None) };
            scan(&*source, |batch, _| {
                cancel.check()?;
                let cells = batch.column(*column)?;
                let proof = batch.rows().iter().find_map(|row| proves(cells.cell(*row).trim_ascii()));
                Ok(proof.map_or(ControlFlow::Continue(()), ControlFlow::Break))
            })
        };
        answer.get_or_init(look).clone()
    }

    /// Reads a cell as a number. The error, which lacks only its place, is for a doubt about the marks.
    #[inline(always)]
    pub fn number(&self, cell: &[u8]) -> Result<Numeric> {
        let cell = cell.trim_ascii();
        let point = self.settled_mark().map(DecimalMark::byte);
        Number::plain(cell, point).map_or_else(|| self.marked_number(cell), |number| Ok(Numeric::Number(number)))
    }

    fn marked_number(&self, cell: &[u8]) -> Result<Numeric> {
        if let Some(number) = self.settled_mark().and_then(|mark| Number::parse(cell, mark)) {
            return Ok(Numeric::Number(number));
        }
        if cell.is_empty() {
            return Ok(Numeric::Empty);
        } else if !Number::is_spelt(cell) {
            let other = if is_missing(cell) { Numeric::Missing } else { Numeric::Other };
            return Ok((self.in_words)(cell).map_or(other, Numeric::Number));
        }
        let proves =
            |cell: &[u8]| match (Number::parse(cell, DecimalMark::Point), Number::parse(cell, DecimalMark::Comma)) {
                (Some(_), None) => Some(DecimalMark::Point),
                (None, Some(_)) => Some(DecimalMark::Comma),
                _ => None,
            };
        let doubt = |what: &str| {
            Error::fault(format!("{} {what}", quoted(cell)))
                .remedy("say which mark starts the fraction: --decimal . or --decimal ,")
        };
        let has_marks = cell.iter().any(|byte| matches!(byte, b'.' | b','));
        let settled = if has_marks { self.settle(&self.decimal, proves)? } else { Some(DecimalMark::Point) };
        let usual = (self.point_is_usual && !cell.contains(&b',')).then_some(DecimalMark::Point);
        let mark = settled.or(usual).ok_or_else(|| doubt("could be a fraction or thousands"))?;
        let number = Number::parse(cell, mark)
            .ok_or_else(|| doubt(&format!("does not fit its column's decimal mark, \"{mark}\"")))?;
        Ok(Numeric::Number(number))
    }

    /// Reads a trimmed cell as a date, if it is one. The error lacks only its place.
    pub fn date(&self, cell: &[u8]) -> Result<Option<Date>> {
        let (day_first, month_first) = match SpeltDate::parse(cell) {
            None => return Ok(None),
            Some(SpeltDate::Certain(date)) => return Ok(Some(date)),
            Some(SpeltDate::Ordered { day_first, month_first }) => (day_first, month_first),
        };
        let (date, doubt) = match self.settle(&self.order, |cell| SpeltDate::parse(cell)?.proves())? {
            Some(DateOrder::Dmy) => (day_first, "has the month first, in a column that has the day first"),
            Some(DateOrder::Mdy) => (month_first, "has the day first, in a column that has the month first"),
            None => (None, "could have the day or the month first, and no cell in its column says which"),
        };
        date.map(Some).ok_or_else(|| {
            Error::fault(format!("{} {doubt}", quoted(cell))).remedy("give --date-order dmy or --date-order mdy")
        })
    }
}
