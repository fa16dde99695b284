//! A group's aggregates, such as `sum(total)`.

use std::fmt;

use crate::data::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Function {
    Sum,
    Min,
    Max,
    #[strum(to_string = "mean", serialize = "avg")]
    Mean,
    Distinct,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aggregate {
    pub function: Function,
    pub column: String,
}

impl Aggregate {
    /// Reads `sum(a), max(b)`. A column's name may hold commas and paired brackets.
    pub fn parse_list(mut text: &str) -> Result<Vec<Self>, String> {
        let mut aggregates = Vec::new();
        loop {
            text = text.trim_start_matches([',', ' ']);
            if text.is_empty() {
                return Ok(aggregates);
            }
            let malformed = || format!("{} is not of the form sum(column)", words::quoted(text));
            let (function, rest) = text.split_once('(').ok_or_else(malformed)?;
            let mut depth = 1;
            let closes = |c: char| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            };
            let (column, rest) = rest.split_once(closes).ok_or_else(malformed)?;
            if function.trim().eq_ignore_ascii_case("count") {
                return Err("every group has a count already; distinct(column) counts different values".into());
            }
            let column = column.trim();
            let column = column.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(column);
            aggregates.push(Self { function: words::choice(function.trim())?, column: column.into() });
            text = rest;
        }
    }
}

impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.function, self.column)
    }
}
