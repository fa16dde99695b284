//! A column's profile. The engine counts each value, in bounded memory, and Polars sums up the counts.

use std::sync::Arc;

use parking_lot::Mutex;
use polars::prelude::*;

use super::{Inquiry, inquiry::count_in};
use crate::{
    data::{self, Batch, Blank, Dataset, Error, KeySpec, Kind, Marks, Matching, Numeric, Result},
    engine::{Feed, Order},
    jobs::CountRows,
};

const COMMONEST: usize = 12;
const BINS: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Numbers {
    pub cells: u64,
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    /// Each bin's lower bound and count.
    pub histogram: Vec<(f64, u64)>,
}

pub struct Profile {
    pub column: String,
    pub rows: u64,
    /// Cells that are empty or, among numbers, a word such as `NA`.
    pub missing: u64,
    pub distinct: u64,
    pub commonest: Vec<(String, u64)>,
    /// Set when every cell that is not missing is a number.
    pub numbers: Option<Numbers>,
}

/// One batch of values and their counts.
struct Counts {
    frame: DataFrame,
    numbers: Float64Chunked,
    weights: Float64Chunked,
    empty: u64,
    missing: u64,
    has_text: bool,
}

fn polars_fault(error: PolarsError) -> Error {
    Error::fault(error.to_string())
}

impl Counts {
    fn of(batch: &Batch<'_>, marks: &Marks) -> Result<Self> {
        let (values, counts) = (batch.column(0)?, batch.column(1)?);
        let (mut texts, mut totals, mut numbers, mut empty, mut missing, mut has_text) =
            (Vec::new(), Vec::new(), Vec::new(), 0, 0, false);
        for &row in batch.rows() {
            let (value, count) = (values.cell(row), count_in(counts.cell(row)));
            let numeric = marks.number(value).unwrap_or(Numeric::Other);
            match numeric {
                Numeric::Empty => {
                    empty += count;
                    continue;
                }
                Numeric::Number(_) => {}
                Numeric::Missing => missing += count,
                Numeric::Other => has_text = true,
            }
            numbers.push(if let Numeric::Number(number) = numeric { Some(number.to_f64()) } else { None });
            texts.push(batch.utf8(value, row)?);
            totals.push(count);
        }
        let numbers: Float64Chunked = numbers.into_iter().collect();
        let weights = numbers.iter().zip(&totals).map(|(number, count)| number.map(|_| *count as f64)).collect();
        Ok(Self {
            frame: df!("value" => texts, "count" => totals).map_err(polars_fault)?,
            numbers,
            weights,
            empty,
            missing,
            has_text,
        })
    }
}

fn commonest(frame: DataFrame) -> PolarsResult<DataFrame> {
    let options = SortMultipleOptions::default().with_order_descending_multi([true, false]).with_multithreaded(false);
    Ok(frame.sort(["count", "value"], options)?.head(Some(COMMONEST)))
}

impl Inquiry {
    /// Each value of a column, with its count.
    pub fn frequencies(&self, rows: &Arc<Dataset>, column: usize, order: Order) -> Result<Arc<Dataset>> {
        let key = KeySpec::new(&rows.schema, vec![column], Matching::default(), Blank::AllParts);
        let mut schema = data::Schema { named: true, ..rows.schema.select(&[column]) };
        schema.extend([data::Column::new("count", Kind::INTEGER)], "_2");
        self.fold(vec![(Feed::new(rows.clone(), 0), key)], CountRows, schema, order)
    }

    pub fn profile(&self, rows: &Arc<Dataset>, column: usize) -> Result<Profile> {
        let frequencies = self.frequencies(rows, column, Order::Any)?;
        let (feed, marks) = ([Feed::new(frequencies.clone(), 0)], &rows.schema.columns[column].marks);

        let numbers = Numbers { min: f64::INFINITY, max: f64::NEG_INFINITY, ..Numbers::default() };
        let totals = Mutex::new((None::<DataFrame>, numbers, [0, 0], false));
        self.job("profile").map_each(&feed, |_, batch, _, _| {
            let counts = Counts::of(batch, marks)?;
            let own = commonest(counts.frame).map_err(polars_fault)?;
            let (top, numbers, [empty, missing], has_text) = &mut *totals.lock();
            *top = Some(
                top.as_ref()
                    .map_or(Ok(own.clone()), |top| top.vstack(&own).and_then(commonest))
                    .map_err(polars_fault)?,
            );
            numbers.cells += counts.weights.sum().unwrap_or(0.0) as u64;
            numbers.sum += (&counts.numbers * &counts.weights).sum().unwrap_or(0.0);
            (numbers.min, numbers.max) = counts
                .numbers
                .min_max()
                .map_or((numbers.min, numbers.max), |(min, max)| (min.min(numbers.min), max.max(numbers.max)));
            (*empty, *missing, *has_text) =
                (*empty + counts.empty, *missing + counts.missing, *has_text || counts.has_text);
            Ok(())
        })?;
        let (top, mut numbers, [empty, missing], has_text) = totals.into_inner();
        let is_numeric = !has_text && numbers.cells > 0 && (numbers.max - numbers.min).is_finite();
        if is_numeric {
            numbers.histogram = self.histogram(&feed, marks, numbers.min, numbers.max)?;
        }
        let pairs = |top: DataFrame| {
            let pairs = top
                .column("value")?
                .str()?
                .iter()
                .flatten()
                .map(String::from)
                .zip(top.column("count")?.u64()?.iter().flatten());
            Ok(pairs.collect())
        };
        Ok(Profile {
            column: rows.schema.columns[column].name.clone(),
            rows: rows.row_count(),
            missing: empty + if is_numeric { missing } else { 0 },
            distinct: frequencies.row_count() - u64::from(empty > 0),
            commonest: top.map_or(Ok(Vec::new()), pairs).map_err(polars_fault)?,
            numbers: is_numeric.then_some(numbers),
        })
    }

    fn histogram(&self, feed: &[Feed], marks: &Marks, min: f64, max: f64) -> Result<Vec<(f64, u64)>> {
        // Bins start at round numbers: their width is 1, 2 or 5 times a power of ten.
        let least = ((max - min) / BINS as f64).max(if min.fract() == 0.0 && max.fract() == 0.0 { 1.0 } else { 1e-9 });
        let power = 10f64.powf(least.log10().floor());
        let width =
            [1.0, 2.0, 5.0].into_iter().map(|step| step * power).find(|width| *width >= least).unwrap_or(10.0 * power);
        let first = (min / width).floor();
        let bins = Mutex::new(vec![0; (((max / width).floor() - first) as usize).min(2 * BINS) + 1]);
        self.job("profile").map_each(feed, |_, batch, _, _| {
            let counts = Counts::of(batch, marks)?;
            let places = counts.numbers.apply_values(|number| (number / width).floor() - first);
            let mut bins = bins.lock();
            let last = bins.len() - 1;
            places
                .iter()
                .flatten()
                .zip(counts.weights.iter().flatten())
                .for_each(|(place, count)| bins[(place as usize).min(last)] += count as u64);
            Ok(())
        })?;
        Ok(bins
            .into_inner()
            .into_iter()
            .enumerate()
            .map(|(bin, count)| ((first + bin as f64) * width, count))
            .collect())
    }
}
