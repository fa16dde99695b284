//! The processor's own instructions: vector search, chosen at run time, and prefetching.

use std::ops::{Range, RangeInclusive};

use fearless_simd::{prelude::*, u8x32, u8x64};

/// Evaluates an expression with the best vector instructions that this processor has. What it calls must be inlined.
macro_rules! with_simd {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}
pub(crate) use with_simd;

use super::Piece;

/// What the scanner saw besides separators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// How many positions were written.
    pub marks: usize,
    pub line_feeds: usize,
    pub returns: usize,
    pub has_quotes: bool,
    pub ascii: bool,
}

/// Writes to the front of `marks` the position of every separator, quote, CR and LF in `range`.
///
/// `marks` only grows, so that a reused buffer is never cleared.
pub fn find_marks(bytes: &[u8], range: Range<usize>, separator: u8, quote: u8, marks: &mut Vec<u32>) -> Census {
    with_simd!(simd => find_marks_with(simd, bytes, range, separator, quote, marks))
}

#[inline(always)]
fn find_marks_with<S: Simd>(
    simd: S,
    bytes: &[u8],
    range: Range<usize>,
    separator: u8,
    quote: u8,
    marks: &mut Vec<u32>,
) -> Census {
    let (blocks, rest) = bytes[range.clone()].as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let [separator, quote, line_feed, carriage_return] = [separator, quote, b'\n', b'\r'];
    let (mut census, mut quotes, mut all) = (Census::default(), 0, u8x64::splat(simd, 0));
    for index in 0..=blocks.len() {
        let (block, wanted) = blocks.get(index).map_or((&last, (1 << rest.len()) - 1), |block| (block, u64::MAX));
        let block = u8x64::from_slice(simd, block);
        let feeds = block.simd_eq(u8x64::splat(simd, line_feed)).to_bitmask();
        let returns = block.simd_eq(u8x64::splat(simd, carriage_return)).to_bitmask();
        let quoted = block.simd_eq(u8x64::splat(simd, quote)).to_bitmask();
        let mut found = (block.simd_eq(u8x64::splat(simd, separator)).to_bitmask() | feeds | returns | quoted) & wanted;
        all |= block;
        quotes |= quoted;
        census.line_feeds += feeds.count_ones() as usize;
        census.returns += returns.count_ones() as usize;

        if marks.len() < census.marks + 64 {
            marks.resize(census.marks + (16 << 10), 0);
        }
        // Eight at a time, writing junk past the last: a loop with an exact count would mispredict.
        let (base, count) = ((range.start + index * 64) as u32, found.count_ones() as usize);
        for group in marks[census.marks..census.marks + 64].as_chunks_mut::<8>().0 {
            for slot in group {
                *slot = base + found.trailing_zeros();
                found &= found.wrapping_sub(1);
            }
            if found == 0 {
                break;
            }
        }
        census.marks += count;
    }
    Census { has_quotes: quotes != 0, ascii: all.as_slice().is_ascii(), ..census }
}

/// Some ASCII characters, as the first of each range and how many follow it.
pub struct AsciiSet(Vec<(u8, u8)>);

impl AsciiSet {
    /// The ASCII part of these ranges of characters.
    pub fn of(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        let ascii = ranges.into_iter().filter(|range| *range.start() < 128);
        Self(ascii.map(|range| (*range.start() as u8, (127.min(*range.end()) - range.start()) as u8)).collect())
    }

    /// Where the set's characters at the start of `range` end.
    #[inline(always)]
    pub fn end_of_run<S: Simd>(&self, simd: S, bytes: &[u8], range: Range<usize>) -> usize {
        let mut end = range.start;
        while end < range.end {
            let block = match bytes[end..].first_chunk::<32>() {
                Some(block) => u8x32::from_slice(simd, block),
                None => u8x32::from_slice(simd, &Piece::from(&bytes[end..]).copied()),
            };
            let mut inside = 0;
            for (first, more) in &self.0 {
                inside |= (block - u8x32::splat(simd, *first)).simd_le(u8x32::splat(simd, *more)).to_bitmask();
            }
            end += (inside as u32).trailing_ones() as usize;
            if inside as u32 != u32::MAX {
                break;
            }
        }
        end.min(range.end)
    }
}

/// As [`prefetch`], for an item that may be larger than a cache line.
#[inline(always)]
pub fn prefetch_whole<T>(items: &[T], index: usize) {
    let start = items.as_ptr().wrapping_add(index).cast::<u8>();
    (0..size_of::<T>()).step_by(64).for_each(|offset| prefetch_at(start.wrapping_add(offset)));
    if size_of::<T>() > 16 {
        prefetch_at(start.wrapping_add(size_of::<T>() - 1));
    }
}

/// Starts loading `items[index]` into the cache. Any index is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_at(items.as_ptr().wrapping_add(index).cast());
}

#[inline(always)]
#[allow(unsafe_code)]
fn prefetch_at(_address: *const u8) {
    // SAFETY: a prefetch is a hint. It reads nothing, and never faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn vector_search_equals_a_byte_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let alphabet = &b",\nab\r\"\xe9\0"[..random.usize(1..=8)];
            let bytes: Vec<u8> = (0..random.usize(1..300)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let range = random.usize(..bytes.len())..bytes.len();
            let text = &bytes[range.clone()];
            let wanted: Vec<u32> =
                range.clone().filter(|at| b",\"\r\n".contains(&bytes[*at])).map(|at| at as u32).collect();
            let count = |byte| text.iter().filter(|b| **b == byte).count();
            let census = Census {
                marks: wanted.len(),
                line_feeds: count(b'\n'),
                returns: count(b'\r'),
                has_quotes: count(b'"') > 0,
                ascii: text.is_ascii(),
            };
            for level in [Level::new(), Level::baseline()] {
                let mut marks = Vec::new();
                assert_eq!(
                    dispatch!(level, simd => find_marks_with(simd, &bytes, range.clone(), b',', b'"', &mut marks)),
                    census
                );
                assert_eq!(marks[..wanted.len()], wanted);
            }
        }
    }
}
