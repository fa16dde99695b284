//! What a cell looks like, which is how a row of names is told from a row of data.

use crate::data::{Number, SpeltDate, is_missing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Empty, or a word such as `NA`.
    Blank,
    Number,
    /// A date, a time, or both.
    Date,
    /// An e-mail, web or IP address.
    Address,
    /// Letters with many digits, as in `A22P3AFKSW4UW` or a UUID.
    Code,
    Words,
}

impl Shape {
    /// Whether these cells are numbers, apart from blank ones.
    pub fn are_numbers<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
        let mut shapes = cells.map(Self::of).filter(|shape| *shape != Self::Blank).peekable();
        shapes.peek().is_some() && shapes.all(|shape| shape == Self::Number)
    }

    pub fn of(cell: &str) -> Self {
        let cell = cell.trim();
        let amount = cell.trim_matches(['$', '€', '£', '¥', '%', '(', ')', ' ', '\u{a0}']);
        let digits = cell.bytes().filter(u8::is_ascii_digit).count();
        let is_timestamp =
            || cell.split([' ', 'T']).next().is_some_and(|day| SpeltDate::parse(day.as_bytes()).is_some());
        let is_email = || cell.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
        if cell.is_empty() || is_missing(cell.as_bytes()) {
            Self::Blank
        } else if Number::is_spelt(amount.as_bytes()) {
            Self::Number
        } else if SpeltDate::parse(cell.as_bytes()).is_some() || is_timestamp() {
            Self::Date
        } else if !cell.contains(' ')
            && (is_email() || cell.contains("://") || cell.parse::<std::net::IpAddr>().is_ok())
        {
            Self::Address
        } else if digits >= 3 && cell.bytes().all(|byte| byte.is_ascii_digit() || b":./- ".contains(&byte)) {
            if cell.contains(':') { Self::Date } else { Self::Code }
        } else if digits >= 3
            && cell.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_hexdigit() || byte == b'-')
        {
            Self::Code
        } else {
            Self::Words
        }
    }
}
