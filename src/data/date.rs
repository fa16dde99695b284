//! Dates as people spell them.

use std::fmt::{self, Display};

use jiff::civil::{Date, DateTime};

/// What follows a timestamp that has a zone.
pub const UTC: &str = "+00:00";

/// A typed timestamp's plain text.
pub fn timestamp_text(time: DateTime, has_zone: bool) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{} {}{}", time.date(), time.time(), if has_zone { UTC } else { "" }))
}

/// Whether `02/03/2024` starts with the day or the month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantNames, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

/// What a cell says about its date, before the column's order is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpeltDate {
    Certain(Date),
    /// The year comes last, and at least one of the two readings is a date.
    Ordered {
        day_first: Option<Date>,
        month_first: Option<Date>,
    },
}

impl SpeltDate {
    pub fn parse(cell: &[u8]) -> Option<Self> {
        if !(8..=32).contains(&cell.len()) {
            return None;
        }
        let text = str::from_utf8(cell).ok()?;
        let text = ["T00:00:00", " 00:00:00", " 00:00"]
            .iter()
            .find_map(|midnight| text.strip_suffix(midnight))
            .unwrap_or(text);
        let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
        let (a, b, c, None) = (parts.next()?, parts.next()?, parts.next()?, parts.next()) else { return None };
        let date = |year: &str, month: Option<i8>, day: &str| {
            Date::new(digits(year, 4..=4)?, month?, digits(day, 1..=2)?).ok()
        };
        let number = |month: &str| digits(month, 1..=2);
        let certain =
            date(a, number(b), c).or_else(|| date(c, month_named(b), a)).or_else(|| date(c, month_named(a), b));
        if certain.is_some() {
            return certain.map(Self::Certain);
        }
        match (date(c, number(b), a), date(c, number(a), b)) {
            (None, None) => None,
            // Nobody puts the month first with dots.
            (day_first, _) if text.contains('.') => day_first.map(Self::Certain),
            (Some(same), other) if other == Some(same) => Some(Self::Certain(same)),
            (day_first, month_first) => Some(Self::Ordered { day_first, month_first }),
        }
    }

    /// The order that this cell proves, by a part over 12.
    pub fn proves(self) -> Option<DateOrder> {
        match self {
            Self::Ordered { month_first: None, .. } => Some(DateOrder::Dmy),
            Self::Ordered { day_first: None, .. } => Some(DateOrder::Mdy),
            _ => None,
        }
    }
}

fn digits<T: std::str::FromStr>(text: &str, length: std::ops::RangeInclusive<usize>) -> Option<T> {
    (length.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().ok())?
}

fn month_named(name: &str) -> Option<i8> {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let starts =
        |month: &&str| name.len() >= 3 && month.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    MONTHS.iter().position(starts).map(|index| index as i8 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let day = SpeltDate::Certain(jiff::civil::date(2024, 1, 31));
        for text in ["2024-01-31", "2024/1/31", "31.01.2024", "31 Jan 2024", "January 31, 2024", "2024-01-31 00:00:00"]
        {
            assert_eq!(SpeltDate::parse(text.as_bytes()), Some(day), "{text}");
        }
        let proof = |text: &str| SpeltDate::parse(text.as_bytes()).unwrap().proves();
        assert_eq!(
            [proof("31/01/2024"), proof("1/31/2024"), proof("02/03/2024")],
            [Some(DateOrder::Dmy), Some(DateOrder::Mdy), None]
        );
        for text in ["2024-02-30", "31/31/2024", "10.0.0.1", "2024-01-31 10:00:00"] {
            assert_eq!(SpeltDate::parse(text.as_bytes()), None, "{text}");
        }
    }
}
