//! Short byte strings, copied, compared and searched without a branch on their length.
//!
//! Keys and cells vary in length, so `memcpy` and `memcmp` mispredict on most of them. A piece knows
//! what follows it in its buffer, which lets it work on a whole block and ignore the excess.

use std::ops::{Deref, Range};

/// The bytes in a block.
pub const BLOCK: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// The piece, and the rest of its buffer.
    onwards: &'a [u8],
    length: usize,
}

/// A block whose first `length` bytes have every bit set.
#[inline(always)]
fn mask(length: usize) -> &'static [u8; BLOCK] {
    static SLOPE: [[u8; BLOCK]; 2] = [[0xff; BLOCK], [0; BLOCK]];
    SLOPE.as_flattened()[BLOCK - length.min(BLOCK)..].first_chunk().unwrap_or(&SLOPE[1])
}

#[inline(always)]
fn words(block: &[u8; BLOCK]) -> [u64; 4] {
    std::array::from_fn(|index| u64::from_le_bytes(block.as_chunks().0[index]))
}

impl<'a> Piece<'a> {
    #[inline(always)]
    pub fn of(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self { onwards: &buffer[range.start..], length: range.end - range.start }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.onwards[..self.length]
    }

    /// The same as `len`, without the check that making a slice takes.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.length
    }

    /// The piece and enough of what follows to make `N` bytes, if it is that short and its buffer that long.
    #[inline(always)]
    fn block<const N: usize>(self) -> Option<&'a [u8; N]> {
        self.onwards.first_chunk().filter(|_| self.length <= N)
    }

    /// Appends the piece, which is quickest if it is at most `N` bytes long.
    #[inline(always)]
    pub fn append_to<const N: usize>(self, out: &mut Vec<u8>) {
        let Some(block) = self.block::<N>() else { return out.extend_from_slice(self.bytes()) };
        let end = out.len() + self.length;
        out.extend_from_slice(block);
        out.truncate(end);
    }

    /// Copies the piece to the start of `room`, which has at least `N` bytes, and may spoil the rest of those.
    #[inline(always)]
    pub fn copy_to<const N: usize>(self, room: &mut [u8]) {
        match self.block::<N>() {
            Some(block) => room[..N].copy_from_slice(block),
            None => room[..self.length].copy_from_slice(self.bytes()),
        }
    }

    /// A short piece as little-endian words, padded with zeros.
    #[inline(always)]
    pub fn padded(self) -> Option<[u64; 4]> {
        match self.block() {
            Some(block) => Some(std::array::from_fn(|index| words(block)[index] & words(mask(self.length))[index])),
            None if self.length > BLOCK => None,
            None => Some(words(&self.copied())),
        }
    }

    /// A short piece, padded with zeros.
    #[inline(never)]
    pub(super) fn copied(self) -> [u8; BLOCK] {
        let mut block = [0; BLOCK];
        block[..self.length].copy_from_slice(self.bytes());
        block
    }

    #[inline(always)]
    pub fn equals(self, other: Piece<'_>) -> bool {
        let (Some(own), Some(others)) = (self.block(), other.block()) else { return self.bytes() == other.bytes() };
        let [own, others, mask] = [own, others, mask(self.length)].map(words);
        (0..4).fold((self.length ^ other.length) as u64, |all, index| all | (own[index] ^ others[index]) & mask[index])
            == 0
    }

    #[inline(always)]
    pub fn has_any(self, wanted: [u8; 4]) -> bool {
        self.has(|byte| (byte == wanted[0]) | (byte == wanted[1]) | (byte == wanted[2]) | (byte == wanted[3]))
    }

    /// Whether a byte passes a test, which should have no branch.
    #[inline(always)]
    pub fn has(self, test: impl Fn(u8) -> bool) -> bool {
        let is_wanted = |byte: u8| u8::from(test(byte));
        match self.block::<BLOCK>() {
            Some(block) => {
                block.iter().zip(mask(self.length)).fold(0, |any, (byte, mask)| any | is_wanted(*byte) & mask) != 0
            }
            None => self.bytes().iter().fold(0, |any, byte| any | is_wanted(*byte)) != 0,
        }
    }
}

impl Deref for Piece<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl<'a> From<&'a [u8]> for Piece<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self { onwards: bytes, length: bytes.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_piece_makes_no_difference() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let buffer: Vec<u8> = (0..random.usize(..90)).map(|_| u8::from(random.u8(..24) == 0)).collect();
            let [a, b] = [(); 2].map(|()| {
                let start = random.usize(..=buffer.len());
                Piece::of(&buffer, start..random.usize(start..=buffer.len()))
            });
            let mut copy = vec![9];
            a.append_to::<BLOCK>(&mut copy);
            assert_eq!(copy[1..], *a);
            assert_eq!(a.equals(b), *a == *b);
            assert_eq!(a.has_any([1, 2, 3, 4]), a.contains(&1));
            assert_eq!(a.padded(), Piece::from(a.bytes()).padded());
        }
    }
}
