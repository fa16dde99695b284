//! One step of a pipeline, and the one place where its options are read from text and written back.

use strum::{Display, EnumString, VariantArray, VariantNames};

use super::{Aggregate, Expression};
use crate::data::{Error, Matching, Result, names_in, words};

pub const MAX_SET_INPUTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum SetOp {
    Difference,
    Intersection,
    Union,
    Symmetric,
}

impl SetOp {
    /// Whether a key is in the result, given one bit for each of the `inputs` that holds it.
    #[inline]
    pub fn keeps(self, tags: u64, inputs: usize) -> bool {
        match self {
            Self::Difference => tags == 1,
            Self::Intersection => tags.count_ones() as usize == inputs,
            Self::Union => tags != 0,
            Self::Symmetric => tags.count_ones() == 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Join,
    Set(SetOp),
    Distinct,
    Group,
    Filter,
}

impl VariantNames for Op {
    const VARIANTS: &'static [&'static str] =
        &["join", "difference", "intersection", "union", "symmetric", "distinct", "group", "filter"];
}

impl std::str::FromStr for Op {
    type Err = strum::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Join, Self::Distinct, Self::Group, Self::Filter]
            .into_iter()
            .find(|op| op.to_string() == text)
            .map_or_else(|| text.parse().map(Self::Set), Ok)
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Join => f.write_str("join"),
            Self::Set(op) => op.fmt(f),
            Self::Distinct => f.write_str("distinct"),
            Self::Group => f.write_str("group"),
            Self::Filter => f.write_str("filter"),
        }
    }
}

impl Op {
    /// How many inputs it takes.
    pub fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::Join => 2..=2,
            Self::Set(_) => 2..=MAX_SET_INPUTS,
            _ => 1..=1,
        }
    }

    /// Whether the option with this name means anything to it.
    pub fn takes(self, option: &str) -> bool {
        match option {
            "how" | "strategy" | "min-match" => self == Self::Join,
            "agg" | "having" => self == Self::Group,
            "on" | "match" | "sort" => self != Self::Filter,
            _ => true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum How {
    #[default]
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

impl How {
    /// Whether the result is some of the left rows, as they are.
    pub fn only_filters(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }

    /// Whether rows of this side (0 is the left) that have no partner are in the result.
    pub fn keeps_unmatched(self, side: usize) -> bool {
        matches!((self, side), (Self::Full, _) | (Self::Left | Self::Anti, 0) | (Self::Right, 1))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    #[default]
    Auto,
    Semijoin,
    Replicated,
    Repartition,
}

/// A step's use of an input or an earlier step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Use {
    pub name: String,
    /// The key's columns, as a list such as `a,b`.
    pub on: Option<String>,
    pub filter: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: String,
    pub op: Op,
    pub from: Vec<Use>,
    pub how: How,
    pub strategy: Strategy,
    pub matching: Matching,
    pub select: Option<String>,
    pub sort: bool,
    pub aggregates: Vec<Aggregate>,
    pub having: Option<Expression>,
    pub min_match: Option<f64>,
}

impl Step {
    /// The options' names, as flags, pipeline files and the explorer's form all spell them.
    pub const OPTIONS: [&str; 10] =
        ["how", "strategy", "on", "where", "match", "agg", "having", "select", "sort", "min-match"];

    pub fn new(name: &str, op: Op, from: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            name: name.into(),
            op,
            from: from.into_iter().map(|name| Use { name: name.into(), ..Use::default() }).collect(),
            how: How::default(),
            strategy: Strategy::default(),
            matching: Matching::default(),
            select: None,
            sort: false,
            aggregates: Vec::new(),
            having: None,
            min_match: None,
        }
    }

    /// The same step, without its own name and those of what it reads.
    pub fn nameless(&self) -> Self {
        let from = self.from.iter().map(|input| Use { name: String::new(), ..input.clone() }).collect();
        Self { name: String::new(), from, ..self.clone() }
    }

    /// One value for each of `count` inputs: the only one given, or one each.
    pub fn spread<'a>(option: &str, values: &'a [String], count: usize) -> Result<impl Iterator<Item = &'a str>> {
        if values.len() > 1 && values.len() != count {
            let remedy = if option == "on" {
                "give one for all inputs or one for each; a key of several columns is a,b"
            } else {
                "give one for all inputs or one for each"
            };
            return Err(Error::usage(format!(
                "{option}: {} values for {}",
                values.len(),
                words::counted(count as u64, "input")
            ))
            .remedy(remedy));
        }
        Ok(values.iter().map(String::as_str).cycle().take(count))
    }

    /// Sets an option from its text. `on` and `where` take a value for each input, and `agg` any number.
    pub fn set(&mut self, option: &str, values: &[String]) -> Result<()> {
        if !Self::OPTIONS.contains(&option) {
            return Err(Error::usage(format!("no option {}", words::quoted(option)))
                .remedy(words::nearest(option, Self::OPTIONS)));
        } else if !self.op.takes(option) && values.iter().any(|value| !value.is_empty()) {
            return Err(Error::usage(format!("{option} means nothing to a {}", self.op)).remedy("leave it out"));
        }
        let wrong = |cause: String| Error::usage(cause).at(option);
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let expression =
            |text: &str| given(text).map(|text| Expression::parse(&text).map_err(|error| error.at(option))).transpose();
        let (list, each) = (given(&values.join(",")), Self::spread(option, values, self.from.len()));
        let single = || if values.len() > 1 { Err(wrong("it takes one value".into())) } else { Ok(list.as_deref()) };
        match option {
            "on" => self.from.iter_mut().zip(each?).for_each(|(input, on)| input.on = given(on)),
            "where" => self
                .from
                .iter_mut()
                .zip(each?)
                .try_for_each(|(input, text)| expression(text).map(|filter| input.filter = filter))?,
            "how" => self.how = single()?.map(words::choice).transpose().map_err(wrong)?.unwrap_or_default(),
            "strategy" => self.strategy = single()?.map(words::choice).transpose().map_err(wrong)?.unwrap_or_default(),
            "match" => self.matching = list.unwrap_or_default().parse().map_err(wrong)?,
            "select" => self.select = list,
            "sort" => {
                self.sort = single()?
                    .map(str::parse)
                    .transpose()
                    .map_err(|_| wrong("it is true or false".into()))?
                    .unwrap_or_default()
            }
            "agg" => self.aggregates = Aggregate::parse_list(&list.unwrap_or_default()).map_err(wrong)?,
            "having" => self.having = expression(single()?.unwrap_or_default())?,
            _ => {
                let share = |text: &str| text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
                self.min_match = single()?
                    .map(|text| share(text).ok_or_else(|| wrong("give a share from 0 to 1, such as 0.95".into())))
                    .transpose()?;
            }
        }
        Ok(())
    }

    /// An option's values, as [`Self::set`] reads them. The default is no values.
    pub fn get(&self, option: &str) -> Vec<String> {
        fn unless<T: PartialEq + Default + ToString>(value: T) -> Vec<String> {
            if value == T::default() { Vec::new() } else { vec![value.to_string()] }
        }
        match option {
            "on" => Self::gather(self.from.iter().map(|input| input.on.clone())),
            "where" => Self::gather(self.from.iter().map(|input| input.filter.as_ref().map(ToString::to_string))),
            "how" => unless(self.how),
            "strategy" => unless(self.strategy),
            "match" => unless(self.matching),
            "select" => self.select.iter().cloned().collect(),
            "sort" => unless(self.sort),
            "agg" => self.aggregates.iter().map(ToString::to_string).collect(),
            "having" => self.having.iter().map(ToString::to_string).collect(),
            _ => self.min_match.iter().map(ToString::to_string).collect(),
        }
    }

    /// The inverse of [`Self::spread`].
    pub fn gather(values: impl Iterator<Item = Option<String>>) -> Vec<String> {
        let mut values: Vec<String> = values.map(Option::unwrap_or_default).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
            values.retain(|value| !value.is_empty());
        }
        values
    }

    /// The column names that the step asks of one of its inputs.
    pub fn names_used(&self, input: usize) -> Vec<String> {
        let Use { on, filter, .. } = &self.from[input];
        let selects_input = self.op == Op::Filter || self.op == Op::Join && (input == 0 || !self.how.only_filters());
        let lists = on.iter().chain(self.select.iter().filter(|_| selects_input));
        let mut names: Vec<String> = lists.flat_map(|list| names_in(list)).collect();
        names.extend(filter.iter().flat_map(Expression::columns).map(String::from));
        names.extend(self.aggregates.iter().map(|aggregate| aggregate.column.clone()));
        names
    }
}
