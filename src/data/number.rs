//! Exact decimal numbers, read as people spell them.

use std::{cmp::Ordering, fmt};

use bigdecimal::{BigDecimal, RoundingMode, num_bigint::BigInt};

use super::{read_record, read_varint, write_record, write_varint};

/// Floats end at about 1e±324. Larger exponents would only be a way to fill memory.
const MAX_EXPONENT: i64 = 400;
const MAX_DIGITS: usize = 1000;
const INFINITE_SCALE: i64 = -(MAX_EXPONENT + MAX_DIGITS as i64 + 1);
const MEAN_DECIMALS: u32 = 10;

/// The character before a number's fraction. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantNames, strum::EnumString, strum::Display)]
pub enum DecimalMark {
    #[strum(to_string = ".", serialize = "point", serialize = "dot")]
    Point,
    #[strum(to_string = ",", serialize = "comma")]
    Comma,
}

impl DecimalMark {
    #[inline]
    pub fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }
}

/// Whether a trimmed cell is one of the usual words for "no number".
pub fn is_missing(cell: &[u8]) -> bool {
    ["NA", "N/A", "#N/A", "NaN", "null", "\\N"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Appends a float's plain text: the fewest digits that read back the same, with no exponent.
#[inline]
pub fn write_float(number: f64, out: &mut Vec<u8>) {
    // Outside this range the quick formatter uses an exponent.
    if (1e-4..1e15).contains(&number.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(number).as_bytes();
        out.extend_from_slice(text.strip_suffix(b".0").unwrap_or(text));
    } else {
        out.extend_from_slice(number.to_string().as_bytes());
    }
}

/// A decimal number that keeps its count of decimals and never rounds.
#[derive(Clone, Debug)]
pub enum Number {
    Small { units: i128, scale: u32 },
    Big(Box<BigDecimal>),
}

impl Number {
    /// The usual case: a few digits, and a fraction only after `point`. With no `point` it reads alike in every locale.
    #[inline(always)]
    pub fn plain(text: &[u8], point: Option<u8>) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.len() > 18 || !digits.last()?.is_ascii_digit() {
            return None;
        }
        let (mut units, mut scale) = (0i64, 0);
        for (at, byte) in digits.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ ..10 => units = units * 10 + i64::from(digit),
                _ if Some(*byte) == point && scale == 0 => scale = (digits.len() - at - 1) as u32,
                _ => return None,
            }
        }
        Some(Self::Small { units: i128::from(if digits.len() < text.len() { -units } else { units }), scale })
    }

    /// Reads a sign, digits in groups, a fraction and an exponent.
    pub fn parse(text: &[u8], mark: DecimalMark) -> Option<Self> {
        let (point, grouping) = (mark.byte(), if mark == DecimalMark::Point { b',' } else { b'.' });
        let (negative, text) = match text {
            [b'-', rest @ ..] | [0xe2, 0x88, 0x92, rest @ ..] => (true, rest),
            [b'+', rest @ ..] | rest => (false, rest),
        };
        let whole = &text[..whole_part(text, grouping)?];
        let (fraction, rest) = match &text[whole.len()..] {
            [first, rest @ ..] if *first == point => rest.split_at(leading_digits(rest)),
            rest => (&rest[..0], rest),
        };
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse::<i16>().ok().map(i64::from)?,
            _ => return None,
        };
        let length = whole.len() + fraction.len();
        if length == 0 || length > MAX_DIGITS || exponent.abs() > MAX_EXPONENT {
            return None;
        }
        let digits = whole.iter().filter(|byte| byte.is_ascii_digit()).chain(fraction).map(|byte| byte - b'0');
        let (sign, scale) = (if negative { -1 } else { 1 }, fraction.len() as i64 - exponent);
        Some(if length <= 38 && (0..=38).contains(&scale) {
            Self::Small {
                units: sign * digits.fold(0, |units, digit| units * 10 + i128::from(digit)),
                scale: scale as u32,
            }
        } else {
            let units = digits.fold(BigInt::from(0), |units, digit| units * 10 + digit) * sign;
            Self::Big(Box::new(BigDecimal::new(units, scale).with_scale(scale.max(0))))
        })
    }

    /// A float's `inf` or `-inf`, as a number beyond all that can be spelt. It compares, but can't be added.
    pub fn infinite(text: &[u8]) -> Option<Self> {
        let sign: i8 = match text {
            b"inf" => 1,
            b"-inf" => -1,
            _ => return None,
        };
        Some(Self::Big(Box::new(BigDecimal::new(sign.into(), INFINITE_SCALE))))
    }

    #[inline]
    pub fn is_infinite(&self) -> bool {
        matches!(self, Self::Big(big) if big.fractional_digit_count() == INFINITE_SCALE)
    }

    /// A duration such as `PT1M30S`, in seconds.
    pub fn seconds(text: &[u8]) -> Option<Self> {
        let duration: jiff::SignedDuration = str::from_utf8(text).ok()?.parse().ok()?;
        Some(Self::Small { units: duration.as_nanos(), scale: 9 }.reduced())
    }

    /// Whether the text is a number under either mark.
    pub fn is_spelt(text: &[u8]) -> bool {
        Self::parse(text, DecimalMark::Point).is_some() || Self::parse(text, DecimalMark::Comma).is_some()
    }

    fn big(&self) -> BigDecimal {
        match self {
            Self::Small { units, scale } => BigDecimal::new((*units).into(), (*scale).into()),
            Self::Big(big) => (**big).clone(),
        }
    }

    /// Both numbers' units at the larger scale, if they fit.
    #[inline(always)]
    fn aligned(&self, other: &Self) -> Option<(i128, i128, u32)> {
        let (Self::Small { units: a, scale: s }, Self::Small { units: b, scale: t }) = (self, other) else {
            return None;
        };
        Some(match s.cmp(t) {
            Ordering::Equal => (*a, *b, *s),
            Ordering::Less => (shifted(*a, t - s)?, *b, *t),
            Ordering::Greater => (*a, shifted(*b, s - t)?, *s),
        })
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        let small = self.aligned(other).and_then(|(a, b, scale)| Some(Self::Small { units: a.checked_add(b)?, scale }));
        *self = small.unwrap_or_else(|| {
            let scale = self.scale().max(other.scale());
            Self::Big(Box::new((self.big() + other.big()).with_scale(scale.into())))
        });
    }

    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        self.aligned(other).map_or_else(|| self.big().cmp(&other.big()), |(a, b, _)| a.cmp(&b))
    }

    /// How many decimals it has.
    #[inline]
    pub fn scale(&self) -> u32 {
        match self {
            Self::Small { scale, .. } => *scale,
            Self::Big(big) => big.fractional_digit_count().max(0) as u32,
        }
    }

    /// This sum over `count`, rounded half away from zero at ten decimals more than it has.
    pub fn mean(&self, count: u64) -> Self {
        let (scale, count) = (self.scale() + MEAN_DECIMALS, i128::from(count));
        if let Self::Small { units, .. } = self
            && let Some(units) =
                units.checked_mul(10i128.pow(MEAN_DECIMALS)).and_then(|u| u.checked_add(u.signum() * (count / 2)))
        {
            return Self::Small { units: units / count, scale }.reduced();
        }
        Self::Big(Box::new((self.big() / BigDecimal::from(count)).with_scale_round(scale.into(), RoundingMode::HalfUp)))
            .reduced()
    }

    /// The same value without trailing zeros, so that equal numbers print alike.
    pub fn reduced(self) -> Self {
        match self {
            Self::Small { mut units, mut scale } => {
                while scale > 0 && units % 10 == 0 {
                    (units, scale) = (units / 10, scale - 1);
                }
                Self::Small { units, scale }
            }
            Self::Big(big) => Self::Big(Box::new(big.normalized())),
        }
    }

    /// Appends the number's bytes, for a shuffle.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Small { units, scale } => {
                let folded = (units << 1 ^ units >> 127) as u128;
                [u64::from(*scale) + 1, folded as u64, (folded >> 64) as u64]
                    .into_iter()
                    .for_each(|word| write_varint(out, word));
            }
            Self::Big(big) => {
                let (units, scale) = big.as_bigint_and_scale();
                out.push(0);
                write_record(out, &units.to_signed_bytes_le()[..], |out| write_varint(out, scale as u64));
            }
        }
    }

    #[inline]
    pub fn decode(encoded: &mut &[u8]) -> Self {
        let Some(scale) = read_varint(encoded).checked_sub(1) else {
            let (units, mut scale) = read_record(encoded);
            return Self::Big(Box::new(BigDecimal::new(
                BigInt::from_signed_bytes_le(units),
                read_varint(&mut scale) as i64,
            )));
        };
        let folded = u128::from(read_varint(encoded)) | u128::from(read_varint(encoded)) << 64;
        Self::Small { units: (folded >> 1) as i128 ^ -((folded & 1) as i128), scale: scale as u32 }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Small { units, scale } => *units as f64 / 10f64.powi(*scale as i32),
            Self::Big(big) => bigdecimal::ToPrimitive::to_f64(&**big).unwrap_or(f64::NAN),
        }
    }
}

/// `units` times ten to the `decimals`.
#[inline(always)]
fn shifted(units: i128, decimals: u32) -> Option<i128> {
    match (i64::try_from(units), 10i64.checked_pow(decimals)) {
        // This can't overflow, and saves a slow check.
        (Ok(units), Some(power)) => Some(i128::from(units) * i128::from(power)),
        _ => units.checked_mul(10i128.checked_pow(decimals)?),
    }
}

fn leading_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of the digits before the fraction, with their thousands marks.
fn whole_part(text: &[u8], grouping: u8) -> Option<usize> {
    let first = leading_digits(text);
    let mark_length = match text[first..] {
        [byte, ..] if byte == grouping || byte == b' ' || byte == b'\'' => 1,
        [0xc2, 0xa0, ..] => 2,
        [0xe2, 0x80, 0xaf | 0x99, ..] => 3,
        _ => return Some(first),
    };
    let mark = &text[first..first + mark_length];
    let (mut end, mut groups, mut pairs, mut last) = (first, 0, 0, 0);
    while let Some(rest) = text[end..].strip_prefix(mark) {
        last = leading_digits(rest);
        groups += 1;
        pairs += usize::from(last == 2);
        end += mark_length + last;
        if !(2..=3).contains(&last) {
            return None;
        }
    }
    let indian = mark == b"," && pairs + 1 == groups && first <= 2;
    ((1..=3).contains(&first) && text[0] != b'0' && last == 3 && (pairs == 0 || indian)).then_some(end)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Small { units, scale: 0 } => f.write_str(itoa::Buffer::new().format(*units)),
            Self::Small { units, scale } => {
                let digits = format!("{:01$}", units.unsigned_abs(), *scale as usize + 1);
                let (whole, fraction) = digits.split_at(digits.len() - *scale as usize);
                write!(f, "{}{whole}.{fraction}", if *units < 0 { "-" } else { "" })
            }
            Self::Big(big) => f.write_str(&big.to_plain_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark::*, *};

    fn read(text: &str, mark: DecimalMark) -> Option<String> {
        Number::parse(text.as_bytes(), mark).map(|number| number.to_string())
    }

    #[test]
    fn spellings() {
        for (text, mark, value) in [
            ("1,234.50", Point, "1234.50"),
            ("1.234,5", Comma, "1234.5"),
            ("1\u{a0}234,5", Comma, "1234.5"),
            ("12,34,567", Point, "1234567"),
            ("\u{2212}.5", Point, "-0.5"),
            ("+1.5E3", Point, "1500"),
            ("25e-3", Point, "0.025"),
        ] {
            assert_eq!(read(text, mark).as_deref(), Some(value), "{text}");
        }
        for text in ["", "-", ".", "1,23", "0,123", "1234,567", "1.2.3", "1e", "1e999", "12 34", "$5", "e5"] {
            assert_eq!(read(text, Point), None, "{text}");
        }
    }

    #[test]
    fn sums_stay_exact_past_128_bits() {
        let mut sum = Number::parse("9".repeat(38).as_bytes(), Point).unwrap();
        sum.add(&Number::parse(b"1.50", Point).unwrap());
        assert_eq!(sum.to_string(), format!("1{}.50", "0".repeat(38)));
        assert_eq!(Number::parse(b"0.3", Point).unwrap().mean(3).to_string(), "0.1");
        assert_eq!(Number::plain(b"-2", None).unwrap().mean(3).to_string(), "-0.6666666667");
    }
}
