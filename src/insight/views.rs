//! Other ways to look at a table: filtered, sorted, searched.

use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};

use super::Inquiry;
use crate::{
    data::{Counter, Dataset, Error, Numeric, Result},
    engine::{Feed, Phase},
    jobs::{Predicate, sort_by},
    pipeline::Expression,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Down,
    Up,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowSort {
    pub column: String,
    pub is_descending: bool,
}

/// Text to find in any cell. It ignores case unless it has a capital.
#[derive(Clone, Debug)]
pub struct Search {
    pub text: String,
    regex: Regex,
}

impl Search {
    pub fn new(text: &str) -> Result<Self> {
        let regex =
            RegexBuilder::new(&regex::escape(text)).case_insensitive(!text.chars().any(char::is_uppercase)).build();
        Ok(Self { text: text.into(), regex: regex.map_err(|_| Error::usage("that text is too long to find"))? })
    }

    pub fn is_in(&self, cell: &str) -> bool {
        self.regex.is_match(cell.as_bytes())
    }
}

impl Inquiry {
    /// The rows that pass `filter`, in the order of `sort`: numbers by value, then text by its bytes, then empty cells.
    pub fn arrange(
        &self,
        rows: &Arc<Dataset>,
        filter: Option<&Expression>,
        sort: Option<&RowSort>,
    ) -> Result<Arc<Dataset>> {
        let mut feed = Feed::new(rows.clone(), 0);
        if let Some(filter) = filter {
            feed = feed.narrowed(Predicate::bind(filter, &rows.schema, &rows.name)?);
        }
        let Some(RowSort { column, is_descending }) = sort else { return self.rows(&feed) };
        let column = rows.schema.find(column, &rows.name)?;
        let (marks, flip) = (&rows.schema.columns[column].marks, if *is_descending { 0xff } else { 0 });
        self.table(&rows.name, rows.schema.clone(), |job, output| {
            sort_by(job, &feed, &rows.schema.all(), output, |batch, push| {
                let (cells, mut key) = (batch.column(column)?, Vec::new());
                batch.rows().iter().try_for_each(|&row| {
                    let cell = cells.cell(row).trim_ascii();
                    key.clear();
                    match marks.number(cell) {
                        Ok(Numeric::Number(number)) => {
                            // A float's bits sort as it does once the sign is flipped, and all of a negative one's.
                            let bits = (number.to_f64() + 0.0).to_bits();
                            key.push(0);
                            key.extend(
                                (bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)).to_be_bytes().map(|byte| byte ^ flip),
                            );
                            key.extend(
                                cell.iter()
                                    .filter(|_| cell.len() > 15)
                                    .map(|byte| byte ^ flip ^ if bits >> 63 == 1 { 0xff } else { 0 }),
                            );
                        }
                        Ok(Numeric::Empty) => key.push(2),
                        _ => key.extend([1].into_iter().chain(cell.iter().chain(&[0]).map(|byte| byte ^ flip))),
                    }
                    push(&key, row)
                })
            })
        })
    }

    /// The next row and column with the text, after row `from` or before it, going round at the end.
    pub fn find(
        &self,
        rows: &Dataset,
        search: &Search,
        from: u64,
        direction: Direction,
    ) -> Result<Option<(u64, usize)>> {
        let mut blocks: Vec<_> = rows.blocks_from(0).collect();
        let here =
            blocks.partition_point(|block| block.first_row + block.rows <= from).min(blocks.len().saturating_sub(1));
        blocks.rotate_left(here);
        // The first block is searched twice: on from the row, and at last up to it.
        blocks.extend(blocks.first().cloned());
        if direction == Direction::Up {
            blocks.reverse();
        }
        let (job, mut buffer, mut found) = (self.job("find"), Vec::new(), None);
        job.begin(Phase::Map, blocks.len() as u64);
        for (index, block) in blocks.iter().enumerate() {
            self.engine.cancel.check()?;
            job.task(0, 1, |tally| {
                tally.add(Counter::BytesRead, block.blob.len());
                // A quote is doubled in the block's text, so only other searches can skip reading its rows.
                if !search.text.contains('"') && !search.regex.is_match(block.blob.read(&mut buffer)?) {
                    return Ok(());
                }
                let cells = rows.rows(block.first_row..block.first_row + block.rows)?;
                let hits = cells.iter().enumerate().filter_map(|(row, cells)| {
                    Some((block.first_row + row as u64, cells.iter().position(|cell| search.is_in(cell))?))
                });
                let mut hits = hits.filter(|(row, _)| {
                    index > 0 || if direction == Direction::Down { *row > from } else { *row < from }
                });
                found = if direction == Direction::Down { hits.next() } else { hits.next_back() };
                Ok(())
            })?;
            if found.is_some() {
                break;
            }
        }
        Ok(found)
    }
}
