//! Columns, and how the names that users type find them.

use std::{collections::HashSet, sync::Arc};

use jiff::tz::Offset;
use polars::prelude::DataType;
use unicode_normalization::UnicodeNormalization;

use super::{Error, Marks, Matching, Result, timestamp_text, words};

pub const MAX_COLUMNS: usize = 16_384;

/// What a column's text stands for. Jobs see only text; typed outputs turn it back.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Text,
    /// The rest of a line, which headerless tab-separated output writes back unquoted.
    Rest,
    /// JSON that has no one columnar type: an array, or a number too long for a float.
    Json,
    Typed(DataType),
}

impl Kind {
    pub const INTEGER: Self = Self::Typed(DataType::Int64);

    /// A literal as a cell of this kind would spell it, to be compared with such cells.
    pub fn spelling_of(&self, literal: &str) -> String {
        let text = Matching::composed(literal.trim_ascii()).into_owned();
        // A date alone stays, as the start of every time on that day.
        let (Self::Typed(DataType::Datetime(_, zone)), true) = (self, text.contains(':')) else { return text };
        let in_utc = text.parse().map(|instant| Offset::UTC.to_datetime(instant));
        in_utc.or_else(|_| text.parse()).map_or(text, |time| timestamp_text(time, zone.is_some()).to_string())
    }

    /// A kind that holds the cells of both.
    pub fn widen(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Typed(DataType::Null), known) | (known, Self::Typed(DataType::Null)) => known.clone(),
            (Self::Typed(a), Self::Typed(b)) if [a, b].iter().all(|t| t.is_integer() && **t != DataType::UInt64) => {
                Self::INTEGER
            }
            _ => Self::Text,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    /// Shared with every column made from this one, so that they all read numbers and dates alike.
    pub marks: Arc<Marks>,
}

impl Column {
    /// A column whose numbers tenon spells itself.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, marks: Arc::new(Marks::plain()) }
    }
}

/// The columns of an input or an output.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) columns: Vec<Column>,
    /// Whether the names came from somewhere, as `c1`, `c2`... do not.
    pub(crate) named: bool,
}

impl Schema {
    /// Text columns with these names.
    pub fn of(names: &[&str]) -> Self {
        Self::new(names.iter().map(|name| Column::new(*name, Kind::Text)).collect(), true)
    }

    pub(crate) fn new(columns: Vec<Column>, named: bool) -> Self {
        Self { columns, named }
    }

    /// The columns' names, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    /// Whether the columns have the same names and kinds.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.named == other.named
            && self.columns.iter().map(|c| (&c.name, &c.kind)).eq(other.columns.iter().map(|c| (&c.name, &c.kind)))
    }

    pub(crate) fn all(&self) -> Vec<usize> {
        (0..self.width()).collect()
    }

    /// A name as it compares: trimmed, composed, and without case.
    pub(crate) fn fold(name: &str) -> String {
        name.trim().to_lowercase().nfc().collect()
    }

    /// The names among these references to columns, folded. A position says nothing of a header.
    pub(crate) fn folded_names(references: &[String]) -> HashSet<String> {
        references.iter().filter(|name| name.parse::<usize>().is_err()).map(|name| Self::fold(name)).collect()
    }

    /// The column with this name: an exact match first, then one in any case.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.names().position(|known| known == name.trim()).or_else(|| {
            let wanted = Self::fold(name);
            self.names().position(|known| Self::fold(known) == wanted)
        })
    }

    /// The column with this name or, failing that, at this position from 1.
    pub(crate) fn find(&self, name: &str, owner: &str) -> Result<usize> {
        let by_number = || name.trim().parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < self.width());
        self.position(name).or_else(by_number).ok_or_else(|| {
            let mut remedy = words::nearest(name, self.names());
            if !self.named {
                remedy += " (it was read without a header; see --header and --delimiter)";
            }
            Error::usage(format!("{owner} has no column {}", words::quoted(name))).remedy(remedy)
        })
    }

    /// The columns of a list such as `a,b`.
    pub(crate) fn find_all(&self, list: &str, owner: &str) -> Result<Vec<usize>> {
        match self.position(list) {
            Some(column) => Ok(vec![column]),
            None => names_in(list).iter().map(|name| self.find(name, owner)).collect(),
        }
    }

    /// The list that [`Self::find_all`] reads as these columns.
    pub(crate) fn list(&self, columns: &[usize]) -> String {
        let spelt = columns.iter().map(|column| match &self.columns[*column].name {
            name if name.contains([',', '"']) => format!("\"{}\"", name.replace('"', "\"\"")),
            name => name.clone(),
        });
        spelt.collect::<Vec<_>>().join(",")
    }

    pub(crate) fn select(&self, columns: &[usize]) -> Self {
        Self::new(columns.iter().map(|column| self.columns[*column].clone()).collect(), self.named)
    }

    /// Adds columns, giving a clashing name `suffix` until it is unique.
    pub(crate) fn extend(&mut self, columns: impl IntoIterator<Item = Column>, suffix: &str) {
        let mut taken: HashSet<_> = self.names().map(Self::fold).collect();
        for mut column in columns {
            while !taken.insert(Self::fold(&column.name)) {
                column.name += suffix;
            }
            self.columns.push(column);
        }
    }
}

/// The names in a comma-separated list. A name with a comma goes in double quotes, as in CSV.
pub fn names_in(list: &str) -> Vec<String> {
    let (mut names, mut name, mut quoted) = (Vec::new(), String::new(), false);
    let mut chars = list.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' if quoted && chars.next_if_eq(&'"').is_some() => name.push('"'),
            '"' if quoted || name.trim().is_empty() => quoted = !quoted,
            ',' if !quoted => names.push(std::mem::take(&mut name)),
            _ => name.push(c),
        }
    }
    names.push(name);
    names.iter().map(|name| name.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_wins_over_a_position_and_an_exact_name_over_another_case() {
        let schema = Schema::of(&["ID", "id", "1", "a,\"b"]);
        assert_eq!(schema.find_all("id, Id,1,2", "t").unwrap(), [1, 0, 2, 1]);
        assert_eq!(schema.find_all(&schema.list(&[3, 0]), "t").unwrap(), [3, 0]);
        assert!(schema.find("5", "t").is_err());
    }
}
