//! A condition, bound to a table's columns and applied to batches.
//!
//! Each test narrows a list of rows, so a later test never sees a row that an earlier one settled.
//! As in SQL, a test of a missing value is neither true nor false: `not` asks for the false rows.

use std::{cmp::Ordering, sync::Arc};

use foldhash::HashSet;
use regex::Regex;

use crate::{
    data::{
        Batch, ColumnView, Error, Marks, Matching, Number, Numeric, Remark, Result, RowFilter, Schema, Tally, words,
    },
    pipeline::{Comparison, Condition, Expression, Operand},
};

/// A column that must hold numbers.
#[derive(Clone)]
pub struct NumberColumn {
    pub index: usize,
    marks: Arc<Marks>,
    /// As in `orders.csv, column total`.
    subject: String,
}

/// The cells of one batch that said `NA` or the like.
#[derive(Clone, Copy, Default)]
pub struct MissingCells {
    count: usize,
    first_row: u32,
}

impl NumberColumn {
    pub fn new(schema: &Schema, index: usize, owner: &str) -> Self {
        let column = &schema.columns[index];
        Self { index, marks: column.marks.clone(), subject: format!("{owner}, column {}", column.name) }
    }

    #[inline(always)]
    pub fn classify(&self, batch: &Batch<'_>, cell: &[u8], row: u32, missing: &mut MissingCells) -> Result<Numeric> {
        let numeric = self.marks.number(cell).map_err(|error| error.at(batch.place(row)))?;
        if let Numeric::Missing = numeric {
            missing.first_row = if missing.count == 0 { row } else { missing.first_row };
            missing.count += 1;
        }
        Ok(numeric)
    }

    /// The cell's number, or none if it is missing. Any other cell is an error, never a zero.
    #[inline(always)]
    pub fn number(
        &self,
        batch: &Batch<'_>,
        cell: &[u8],
        row: u32,
        missing: &mut MissingCells,
    ) -> Result<Option<Number>> {
        match self.classify(batch, cell, row, missing)? {
            Numeric::Number(number) => Ok(Some(number)),
            Numeric::Empty | Numeric::Missing => Ok(None),
            Numeric::Other => Err(self.not_a_number(batch, cell, row)),
        }
    }

    #[cold]
    fn not_a_number(&self, batch: &Batch<'_>, cell: &[u8], row: u32) -> Error {
        Error::fault(format!(
            "{} in {} is not a number",
            words::quoted(cell),
            self.subject.rsplit(", ").next().unwrap_or_default()
        ))
        .at(batch.place(row))
        .remedy("mend the cell, or leave such rows out first, as in --where \"x ~ '^[0-9.]+$'\"")
    }

    pub fn report(&self, missing: MissingCells, batch: &Batch<'_>, tally: &mut Tally) {
        tally.remark(Remark::MissingNumber, &self.subject, missing.count, || batch.place(missing.first_row));
    }
}

enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Number(NumberColumn, Comparison, Number),
    Text(usize, Comparison, String),
    Columns(NumberColumn, Comparison, NumberColumn),
    OneOf(usize, HashSet<Vec<u8>>),
    Matches(usize, Regex),
    IsEmpty(usize),
}

pub struct Predicate {
    test: Test,
    /// Whether it keeps the rows that the condition would leave out.
    is_inverted: bool,
}

impl Predicate {
    pub fn bind(expression: &Expression, schema: &Schema, owner: &str) -> Result<Self> {
        Ok(Self { test: Test::bind(&expression.condition, schema, owner)?, is_inverted: false })
    }

    pub fn inverted(self) -> Self {
        Self { is_inverted: true, ..self }
    }
}

impl RowFilter for Predicate {
    fn apply(&self, batch: &mut Batch<'_>, tally: &mut Tally) -> Result<()> {
        let passing = self.test.rows_where(true, batch, batch.rows(), tally)?;
        batch.narrow(if self.is_inverted { without(batch.rows(), &passing) } else { passing });
        Ok(())
    }
}

/// `rows` less `some` of them. Both are in order.
fn without(rows: &[u32], some: &[u32]) -> Vec<u32> {
    let mut some = some.iter().peekable();
    rows.iter().filter(|row| some.next_if_eq(row).is_none()).copied().collect()
}

/// The rows for which `test` gives `wanted`.
#[inline]
fn select(rows: &[u32], wanted: bool, mut test: impl FnMut(u32) -> Result<Option<bool>>) -> Result<Vec<u32>> {
    let (mut chosen, mut count) = (vec![0; rows.len()], 0);
    for &row in rows {
        chosen[count] = row;
        count += usize::from(test(row)? == Some(wanted));
    }
    chosen.truncate(count);
    Ok(chosen)
}

/// Tests a cell's text, trimmed and composed as a key is. An empty cell is missing.
#[inline]
fn with_text<T>(
    batch: &Batch<'_>,
    cells: ColumnView<'_>,
    row: u32,
    test: impl FnOnce(&[u8]) -> T,
) -> Result<Option<T>> {
    Ok(match cells.cell(row).trim_ascii() {
        [] => None,
        cell if cells.is_ascii() => Some(test(cell)),
        cell => Some(test(Matching::composed(batch.utf8(cell, row)?).as_bytes())),
    })
}

impl Test {
    fn bind(condition: &Condition, schema: &Schema, owner: &str) -> Result<Self> {
        let each =
            |parts: &[Condition]| parts.iter().map(|part| Self::bind(part, schema, owner)).collect::<Result<_>>();
        let find = |name: &str| schema.find(name, owner);
        let numbers = |name: &str| Ok::<_, Error>(NumberColumn::new(schema, find(name)?, owner));
        let plain = |column: usize, text: &str| schema.columns[column].kind.spelling_of(text);
        Ok(match condition {
            Condition::All(parts) => Self::All(each(parts)?),
            Condition::Any(parts) => Self::Any(each(parts)?),
            Condition::Not(inner) => Self::Not(Box::new(Self::bind(inner, schema, owner)?)),
            Condition::Compare(name, comparison, Operand::Number(number)) => {
                Self::Number(numbers(name)?, *comparison, number.clone())
            }
            Condition::Compare(name, comparison, Operand::Text(text)) => {
                find(name).map(|column| Self::Text(column, *comparison, plain(column, text)))?
            }
            Condition::Compare(name, comparison, Operand::Column(other)) => {
                let as_text =
                    |error: Error| error.remedy(format!("to compare with that text, write '{other}' in single quotes"));
                Self::Columns(
                    numbers(name)?,
                    *comparison,
                    numbers(other).map_err(|error| {
                        if error.hint().is_some_and(|hint| hint.ends_with('?')) { error } else { as_text(error) }
                    })?,
                )
            }
            Condition::OneOf(name, texts) => {
                let column = find(name)?;
                Self::OneOf(column, texts.iter().map(|text| plain(column, text).into_bytes()).collect())
            }
            Condition::Matches(name, regex) => Self::Matches(find(name)?, regex.clone()),
            Condition::IsEmpty(name) => Self::IsEmpty(find(name)?),
        })
    }

    fn rows_where(&self, wanted: bool, batch: &Batch<'_>, rows: &[u32], tally: &mut Tally) -> Result<Vec<u32>> {
        match (self, wanted) {
            (Self::Not(inner), _) => inner.rows_where(!wanted, batch, rows, tally),
            (Self::All(parts), true) | (Self::Any(parts), false) => {
                parts.iter().try_fold(rows.to_vec(), |left, part| part.rows_where(wanted, batch, &left, tally))
            }
            (Self::All(parts) | Self::Any(parts), _) => {
                let unsettled = |left: Vec<u32>, part: &Self| {
                    Ok::<_, Error>(without(&left, &part.rows_where(wanted, batch, &left, tally)?))
                };
                Ok(without(rows, &parts.iter().try_fold(rows.to_vec(), unsettled)?))
            }
            (Self::Number(column, comparison, literal), _) => {
                let (cells, mut missing) = (batch.column(column.index)?, MissingCells::default());
                let test = |row| {
                    Ok(column
                        .number(batch, cells.cell(row), row, &mut missing)?
                        .map(|number| comparison.holds(number.compare(literal))))
                };
                select(rows, wanted, test).inspect(|_| column.report(missing, batch, tally))
            }
            (Self::Text(column, comparison, text), _) => {
                let cells = batch.column(*column)?;
                select(rows, wanted, |row| {
                    with_text(batch, cells, row, |cell| comparison.holds(cell.cmp(text.as_bytes())))
                })
            }
            (Self::Columns(left, comparison, right), _) => select(rows, wanted, |row| {
                Ok(compare_cells(batch, [left, right], row)?.map(|order| comparison.holds(order)))
            }),
            (Self::OneOf(column, texts), _) => {
                let cells = batch.column(*column)?;
                select(rows, wanted, |row| with_text(batch, cells, row, |cell| texts.contains(cell)))
            }
            (Self::Matches(column, regex), _) => {
                // A copy has its own scratch space, for which threads would otherwise queue.
                let (cells, regex) = (batch.column(*column)?, regex.clone());
                select(rows, wanted, |row| {
                    with_text(batch, cells, row, |cell| str::from_utf8(cell).is_ok_and(|cell| regex.is_match(cell)))
                })
            }
            (Self::IsEmpty(column), _) => {
                let cells = batch.column(*column)?;
                select(rows, wanted, |row| Ok(Some(cells.cell(row).trim_ascii().is_empty())))
            }
        }
    }
}

/// Two cells compare as numbers if both are, and otherwise as text.
fn compare_cells(batch: &Batch<'_>, columns: [&NumberColumn; 2], row: u32) -> Result<Option<Ordering>> {
    let [left, right] = [batch.column(columns[0].index)?, batch.column(columns[1].index)?];
    let classify = |column: &NumberColumn, cells: ColumnView<'_>| {
        column.classify(batch, cells.cell(row), row, &mut MissingCells::default())
    };
    Ok(match (classify(columns[0], left)?, classify(columns[1], right)?) {
        (Numeric::Number(a), Numeric::Number(b)) => Some(a.compare(&b)),
        (Numeric::Number(_), Numeric::Missing) | (Numeric::Missing, Numeric::Number(_)) => None,
        _ => with_text(batch, left, row, |a| with_text(batch, right, row, |b| a.cmp(b)))?.transpose()?.flatten(),
    })
}
