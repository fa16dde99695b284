//! The form's fields: which there are, and what each one says of itself.

use strum::VariantNames;

use crate::{
    format::{Format, ReadOptions},
    pipeline::{Op, Step, Strategy},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// Which of the suggested pairs of columns is the key.
    Pair,
    /// `on` or `where`, for one input.
    OfSide(&'static str, usize),
    /// One of the step's other options.
    OfStep(&'static str),
    Name,
    /// Opens and closes an input's read options.
    Reading(usize),
    Read(&'static str, usize),
}

impl Field {
    /// The fields of a step. `files` are the inputs that are files, each with whether its read options are open.
    pub fn all(op: Op, inputs: usize, files: &[(usize, bool)]) -> Vec<Self> {
        let each = |option| (0..inputs).filter(move |_| op.takes(option)).map(move |side| Self::OfSide(option, side));
        let mut fields: Vec<_> = each("on").chain((inputs > 1).then_some(Self::Pair)).collect();
        let of_step = |option: &'static str| {
            (op.takes(option) && (option != "sort" || op == Op::Join)).then_some(Self::OfStep(option))
        };
        fields.extend(["agg", "having"].into_iter().filter_map(of_step).chain(each("where")));
        fields.extend(
            Step::OPTIONS
                .into_iter()
                .filter(|option| !["how", "on", "where", "agg", "having"].contains(option))
                .filter_map(of_step),
        );
        fields.push(Self::Name);
        for &(side, is_open) in files {
            fields.push(Self::Reading(side));
            fields.extend(ReadOptions::NAMES.into_iter().filter(|_| is_open).map(|option| Self::Read(option, side)));
        }
        fields
    }

    /// The same field of another input.
    pub fn moved(self, to: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::OfSide(option, side) => Self::OfSide(option, to(side)),
            Self::Reading(side) => Self::Reading(to(side)),
            Self::Read(option, side) => Self::Read(option, to(side)),
            other => other,
        }
    }

    pub fn label(self, inputs: &[String]) -> String {
        match self {
            Self::Pair => "suggested".into(),
            Self::OfSide("on", side) => format!("key of {}", inputs[side]),
            Self::OfSide(_, side) => format!("{} where", inputs[side]),
            Self::OfStep("agg") => "aggregates".into(),
            Self::OfStep("select") => "columns".into(),
            Self::OfStep("sort") => "sort by key".into(),
            Self::OfStep(option) => option.into(),
            Self::Name => "step name".into(),
            Self::Reading(side) => format!("read {}", inputs[side]),
            Self::Read(option, _) => format!("  {option}"),
        }
    }

    /// What an empty field means.
    pub fn placeholder(self, op: Op) -> &'static str {
        match self {
            Self::OfSide("on", _) if op == Op::Join => "the column name that both have",
            Self::OfSide("on", _) if op == Op::Group => "the columns to group by",
            Self::OfSide("on", _) => "the whole row",
            Self::OfSide(..) => "every row, or such as  age > 30 and state = 'CA'",
            Self::OfStep("agg") => "only a count, or such as  sum(total), max(date)",
            Self::OfStep("having") => "every group, or such as  count > 100",
            Self::OfStep("match") => "strictly, or any of  case,number,date,invisible",
            Self::OfStep("select") => "all",
            Self::OfStep("strategy") => "auto",
            Self::OfStep("sort") => "false",
            Self::OfStep(_) => "any share of the left rows, or such as  0.95",
            Self::Read("pattern", _) => r"none, or such as  (?<ip>\S+) (?<path>\S+)",
            Self::Read("bad-rows", _) => "fail",
            Self::Read("encoding", _) => "UTF-8, or such as  windows-1252",
            Self::Name => "chosen for you",
            _ => "detected",
        }
    }

    /// The values that the arrow keys go through, besides none. A field that has them takes no typing.
    pub fn choices(self) -> &'static [&'static str] {
        match self {
            Self::OfStep("strategy") => &Strategy::VARIANTS[1..],
            Self::OfStep("sort") => &["true"],
            Self::Read("format", _) => Format::VARIANTS,
            Self::Read("header", _) => &["yes", "no"],
            Self::Read("decimal", _) => &[".", ","],
            Self::Read("date-order", _) => &["dmy", "mdy"],
            Self::Read("bad-rows", _) => &["skip"],
            _ => &[],
        }
    }

    pub fn takes_text(self) -> bool {
        self.choices().is_empty() && !matches!(self, Self::Pair | Self::Reading(_))
    }
}
