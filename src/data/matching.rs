//! How keys compare: every rule turns a cell into a form that is equal for equal keys.

use std::{fmt, io::Write, str::FromStr};

use itertools::Itertools;
use strum::IntoEnumIterator;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::{Marks, Numeric, Result, words};

/// A way to loosen the comparison of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Rule {
    Case,
    Number,
    Date,
    /// Ignores zero-width and control characters, and reads every kind of space as a plain one.
    Invisible,
}

/// The value of `--match`. The default trims spaces and composes accents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matching {
    exact: bool,
    rules: u8,
}

impl Matching {
    pub fn with(self, rule: Rule) -> Self {
        Self { exact: false, rules: self.rules | 1 << rule as u8 }
    }

    pub fn loosest() -> Self {
        Rule::iter().fold(Self::default(), Self::with)
    }

    #[inline]
    pub fn has(self, rule: Rule) -> bool {
        self.rules & 1 << rule as u8 != 0
    }

    pub fn rules(self) -> impl Iterator<Item = Rule> {
        Rule::iter().filter(move |rule| self.has(*rule))
    }

    pub const EXACT: Self = Self { exact: true, rules: 0 };

    #[inline]
    pub fn is_exact(self) -> bool {
        self.exact
    }

    /// Whether equal keys can be spelt differently, so that outputs must remember a spelling.
    #[inline]
    pub fn is_loose(self) -> bool {
        self.rules != 0
    }

    /// The comparison that gives a key's spelling.
    pub fn strict(self) -> Self {
        Self { rules: 0, ..self }
    }

    /// Appends the form in which `cell` compares. The error lacks only its place.
    pub fn normalize(self, cell: &str, marks: &Marks, out: &mut Vec<u8>) -> Result<()> {
        if self.exact {
            out.extend_from_slice(cell.as_bytes());
            return Ok(());
        }
        let cleaned: String;
        let mut cell = cell.trim_ascii();
        if self.has(Rule::Invisible) && !cell.bytes().all(|byte| byte.is_ascii_graphic()) {
            let spaced = |c: char| if c.is_whitespace() { Some(' ') } else { (!is_zero_width(c)).then_some(c) };
            cleaned = cell.chars().filter_map(spaced).dedup_by(|a, b| *a == ' ' && *b == ' ').collect();
            cell = cleaned.trim_ascii();
        }
        // Writing to a vector can't fail.
        if self.has(Rule::Date)
            && let Some(date) = marks.date(cell.as_bytes())?
        {
            _ = write!(out, "{date}");
        } else if self.has(Rule::Number)
            && let Numeric::Number(number) = marks.number(cell.as_bytes())?
        {
            _ = write!(out, "{}", number.reduced());
        } else if self.has(Rule::Case) && cell.is_ascii() {
            out.extend(cell.bytes().map(|byte| byte.to_ascii_lowercase()));
        } else if self.has(Rule::Case) {
            out.extend(caseless::Caseless::default_case_fold(cell.nfd()).nfc().collect::<String>().bytes());
        } else {
            out.extend_from_slice(Self::composed(cell).as_bytes());
        }
        Ok(())
    }

    /// The text in Unicode NFC.
    #[inline]
    pub fn composed(text: &str) -> std::borrow::Cow<'_, str> {
        // Every character below U+0300, whose first byte is below 0xCC, is composed already.
        if text.bytes().all(|byte| byte < 0xcc) || is_nfc_quick(text.chars()) == IsNormalized::Yes {
            text.into()
        } else {
            text.nfc().collect::<String>().into()
        }
    }

    /// Whether a reader could overlook this character, or take it for a plain space.
    pub fn is_invisible(c: char) -> bool {
        c != ' ' && (c.is_whitespace() || is_zero_width(c))
    }
}

fn is_zero_width(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

impl FromStr for Matching {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim() == "exact" {
            return Ok(Self::EXACT);
        }
        text.split(',').map(str::trim).filter(|name| !name.is_empty()).try_fold(Self::default(), |matching, name| {
            match name.parse() {
                Ok(rule) => Ok(matching.with(rule)),
                Err(_) if name == "exact" => Err("exact can't be combined with a looser rule".into()),
                Err(_) => Err(format!(
                    "no rule {}; {}",
                    words::quoted(name),
                    words::nearest(name, Rule::iter().map(<&str>::from).chain(["exact"]))
                )),
            }
        })
    }
}

impl fmt::Display for Matching {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.exact { f.write_str("exact") } else { write!(f, "{}", self.rules().map(<&str>::from).format(",")) }
    }
}
