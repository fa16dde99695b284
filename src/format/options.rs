//! What the user can say about how to read an input. Whatever is left unsaid is detected.

use std::{fmt, str::FromStr};

use strum::{Display, EnumString, VariantNames};

use crate::data::{DateOrder, DecimalMark, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Format {
    Csv,
    Tsv,
    Kv,
    Lines,
    Jsonl,
    Json,
    Parquet,
    Arrow,
    Xlsx,
    AmazonMeta,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Header {
    #[strum(to_string = "yes", serialize = "true")]
    Yes,
    #[strum(to_string = "no", serialize = "false")]
    No,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum BadRows {
    #[default]
    Fail,
    Skip,
}

/// A separator or a quote: one ASCII character, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte(pub Option<u8>);

impl FromStr for Byte {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = |hex| u8::from_str_radix(hex, 16).ok();
        let byte = match text {
            "none" => return Ok(Self(None)),
            "tab" | "\\t" => Some(b'\t'),
            "space" => Some(b' '),
            "comma" => Some(b','),
            "semicolon" => Some(b';'),
            "pipe" => Some(b'|'),
            _ if text.len() == 1 => text.bytes().next(),
            _ => text.strip_prefix("\\x").and_then(code),
        };
        match byte {
            Some(byte) if byte.is_ascii() && !b"\0\r\n".contains(&byte) => Ok(Self(Some(byte))),
            _ => Err(format!(
                "{} is not one ASCII character, a code such as \\x01, or tab, space or none",
                words::quoted(text)
            )),
        }
    }
}

impl fmt::Display for Byte {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.write_str("none"),
            Some(b'\t') => f.write_str("tab"),
            Some(b' ') => f.write_str("space"),
            Some(byte) if byte.is_ascii_control() => write!(f, "\\x{byte:02x}"),
            Some(byte) => write!(f, "{}", byte as char),
        }
    }
}

/// The input options. The default detects everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    pub(crate) format: Option<Format>,
    pub(crate) pattern: Option<String>,
    pub(crate) delimiter: Option<Byte>,
    pub(crate) quote: Option<Byte>,
    pub(crate) header: Option<Header>,
    pub(crate) skip: Option<usize>,
    pub(crate) encoding: Option<String>,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) sheet: Option<String>,
    pub(crate) bad_rows: Option<BadRows>,
}

impl ReadOptions {
    /// The options' names, as flags, pipeline files and the explorer's form all spell them.
    pub(crate) const NAMES: [&str; 11] = [
        "format",
        "pattern",
        "delimiter",
        "quote",
        "header",
        "skip",
        "encoding",
        "decimal",
        "date-order",
        "sheet",
        "bad-rows",
    ];

    /// Sets an option from its name and text, as in `set("delimiter", ";")`. Empty text unsets it.
    pub fn set(&mut self, name: &str, text: &str) -> crate::data::Result<()> {
        fn parsed<T>(text: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>, String> {
            (!text.is_empty()).then(|| parse(text)).transpose()
        }
        let known_encoding = |label: &str| match encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(_) => Ok(label.to_owned()),
            None => Err(format!("{} is unknown; try windows-1252, utf-16le, shift_jis or gbk", words::quoted(label))),
        };
        let outcome = match name {
            "format" => parsed(text, words::choice).map(|value| self.format = value),
            "pattern" => parsed(text, |text| super::text::Pattern::new(text).map(|_| text.into()))
                .map(|value| self.pattern = value),
            "delimiter" => parsed(text, str::parse).map(|value| self.delimiter = value),
            "quote" => parsed(text, str::parse).map(|value| self.quote = value),
            "header" => parsed(text, words::choice).map(|value| self.header = value),
            "skip" => parsed(text, |text| text.parse().map_err(|_| "give a number of lines".into()))
                .map(|value| self.skip = value),
            "encoding" => parsed(text, known_encoding).map(|value| self.encoding = value),
            "decimal" => parsed(text, words::choice).map(|value| self.decimal = value),
            "date-order" => parsed(text, words::choice).map(|value| self.date_order = value),
            "sheet" => parsed(text, |text| Ok(text.into())).map(|value| self.sheet = value),
            "bad-rows" => parsed(text, words::choice).map(|value| self.bad_rows = value),
            _ => Err(format!("no such option; {}", words::nearest(name, Self::NAMES))),
        };
        outcome.map_err(|cause| crate::data::Error::usage(cause).at(name))
    }

    /// The options that are set, as [`Self::set`] reads them.
    pub(crate) fn given(&self) -> impl Iterator<Item = (&'static str, String)> {
        fn text(value: &Option<impl ToString>) -> Option<String> {
            value.as_ref().map(ToString::to_string)
        }
        let values = [
            text(&self.format),
            text(&self.pattern),
            text(&self.delimiter),
            text(&self.quote),
            text(&self.header),
            text(&self.skip),
            text(&self.encoding),
            text(&self.decimal),
            text(&self.date_order),
            text(&self.sheet),
            text(&self.bad_rows),
        ];
        Self::NAMES.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)))
    }
}
