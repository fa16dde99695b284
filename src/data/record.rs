//! The records of shuffles and sorts: a key and a value, each after its length.

use super::{BLOCK, Piece};

#[inline(always)]
pub fn write_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a number from the front of `bytes`.
#[inline(always)]
pub fn read_varint(bytes: &mut &[u8]) -> u64 {
    if let [byte @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return u64::from(*byte);
    }
    let (mut number, mut shift) = (0, 0);
    while let [byte, rest @ ..] = *bytes {
        *bytes = rest;
        number |= u64::from(byte & 0x7f) << shift;
        if *byte < 0x80 {
            break;
        }
        shift += 7;
    }
    number
}

/// Appends a record whose value is whatever `value` appends.
#[inline(always)]
pub fn write_record<'k>(out: &mut Vec<u8>, key: impl Into<Piece<'k>>, value: impl FnOnce(&mut Vec<u8>)) {
    let key = key.into();
    write_varint(out, key.length() as u64);
    key.append_to::<BLOCK>(out);
    let length_at = out.len();
    out.push(0);
    value(out);
    match out.len() - length_at - 1 {
        short @ ..0x80 => out[length_at] = short as u8,
        long => widen_length(out, length_at, long),
    }
}

fn widen_length(out: &mut Vec<u8>, at: usize, length: usize) {
    let end = out.len();
    write_varint(out, length as u64);
    let mut varint = [0; 10];
    let width = out.len() - end;
    varint[..width].copy_from_slice(&out[end..]);
    out.copy_within(at + 1..end, at + width);
    out[at..at + width].copy_from_slice(&varint[..width]);
    out.pop();
}

/// Takes a record from the front of `bytes`.
#[inline(always)]
fn read_pieces<'a>(bytes: &mut &'a [u8]) -> (Piece<'a>, Piece<'a>) {
    let mut field = || {
        let length = read_varint(bytes) as usize;
        let field = Piece::of(bytes, 0..length);
        *bytes = &bytes[length..];
        field
    };
    (field(), field())
}

#[inline(always)]
pub fn read_record<'a>(bytes: &mut &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let (key, value) = read_pieces(bytes);
    (key.bytes(), value.bytes())
}

#[inline]
pub fn records(mut page: &[u8]) -> impl Iterator<Item = (Piece<'_>, Piece<'_>)> {
    std::iter::from_fn(move || (!page.is_empty()).then(|| read_pieces(&mut page)))
}
