//! The conditions of `--where` and `--having`: a small part of SQL.

use std::{fmt, sync::Arc};

use regex::Regex;
use sqlparser::{
    ast::{self, BinaryOperator, Expr, UnaryOperator, Value},
    dialect::GenericDialect,
    parser::{Parser, ParserError},
    tokenizer::{Token, Tokenizer},
};

use crate::data::{DecimalMark, Error, Number, Result, words};

const MAX_DEPTH: usize = 128;
const MAX_TOKENS: usize = 200_000;
/// Every other word is a column's name, even `group`, `user` or `date`.
const KEYWORDS: [&str; 12] =
    ["and", "or", "not", "in", "between", "like", "ilike", "escape", "is", "null", "true", "false"];
const REMEDY: &str =
    "write it like total > 100 and state in ('CA', 'OR'), with text in single quotes and odd names in double quotes";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    #[inline]
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    /// The comparison with its sides swapped.
    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Operand {
    Column(String),
    Number(Number),
    Text(String),
}

/// A condition. Each test has a column on its left.
#[derive(Clone, Debug)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Compare(String, Comparison, Operand),
    /// The column's text is one of these.
    OneOf(String, Vec<String>),
    Matches(String, Regex),
    IsEmpty(String),
}

/// A condition, and the text that it was written as.
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    pub condition: Arc<Condition>,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self> {
        let wrong = |cause: String| Error::usage(format!("{}: {cause}", words::quoted(text))).remedy(REMEDY);
        let tokens =
            Tokenizer::new(&GenericDialect, text).tokenize().map_err(|error| wrong(error.message.to_lowercase()))?;
        let mut depth = 0usize;
        let mut is_too_deep = |token: &Token| {
            depth = (depth + usize::from(*token == Token::LParen)).saturating_sub(usize::from(*token == Token::RParen));
            depth > MAX_DEPTH
        };
        let too_deep = || {
            Error::usage(format!("the expression is nested deeper than the limit of {MAX_DEPTH} levels"))
                .remedy("simplify it")
        };
        if tokens.iter().any(&mut is_too_deep) {
            return Err(too_deep());
        } else if tokens.len() > MAX_TOKENS {
            return Err(Error::usage("the expression is too long")
                .remedy("put the values in a file, and join to it with --how semi"));
        }
        let as_name = |token| match token {
            Token::Word(word) if !KEYWORDS.iter().any(|keyword| word.value.eq_ignore_ascii_case(keyword)) => {
                Token::make_word(&word.value, Some('"'))
            }
            other => other,
        };
        let mut parser = Parser::new(&GenericDialect)
            .with_recursion_limit(MAX_DEPTH * 4)
            .with_tokens(tokens.into_iter().map(as_name).collect());
        let tree = parser.parse_expr().map_err(|error| match error {
            ParserError::RecursionLimitExceeded => too_deep(),
            ParserError::ParserError(cause) | ParserError::TokenizerError(cause) => {
                wrong(cause.replace("Expected:", "expected").replace("found: EOF", "found the end"))
            }
        })?;
        match parser.next_token().token {
            Token::EOF => Ok(Self {
                text: text.into(),
                condition: Arc::new(condition(tree, 0).map_err(|cause| cause.map_or_else(too_deep, wrong))?),
            }),
            extra => Err(wrong(format!("{extra} is out of place"))),
        }
    }

    pub fn columns(&self) -> Vec<&str> {
        let (mut names, mut stack) = (Vec::new(), vec![&*self.condition]);
        while let Some(condition) = stack.pop() {
            match condition {
                Condition::All(parts) | Condition::Any(parts) => stack.extend(parts.iter().rev()),
                Condition::Not(inner) => stack.push(inner),
                Condition::Compare(name, _, Operand::Column(other)) => names.extend([name.as_str(), other]),
                Condition::Compare(name, ..)
                | Condition::OneOf(name, _)
                | Condition::Matches(name, ..)
                | Condition::IsEmpty(name) => names.push(name),
            }
        }
        names
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// An error is its cause, or None for too much nesting.
type Lowered<T> = Result<T, Option<String>>;

fn negated_if(negate: bool, condition: Condition) -> Condition {
    if negate { Condition::Not(Box::new(condition)) } else { condition }
}

fn condition(tree: Expr, depth: usize) -> Lowered<Condition> {
    use BinaryOperator as Op;
    if depth > MAX_DEPTH {
        return Err(None);
    }
    Ok(match tree {
        Expr::Nested(inner) => condition(*inner, depth)?,
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => negated_if(true, condition(*expr, depth + 1)?),
        Expr::BinaryOp { left, op: joiner @ (Op::And | Op::Or), right } => {
            // A long chain leans left. Walking it in a loop keeps it from counting as nesting.
            let (mut parts, mut rest) = (vec![*right], *left);
            while matches!(&rest, Expr::BinaryOp { op, .. } if *op == joiner) {
                let Expr::BinaryOp { left, right, .. } = rest else { return Err(None) };
                parts.push(*right);
                rest = *left;
            }
            let parts =
                parts.into_iter().chain([rest]).rev().map(|part| condition(part, depth + 1)).collect::<Lowered<_>>()?;
            if joiner == Op::And { Condition::All(parts) } else { Condition::Any(parts) }
        }
        Expr::BinaryOp {
            left,
            op: op @ (Op::PGRegexMatch | Op::PGRegexNotMatch | Op::PGRegexIMatch | Op::PGRegexNotIMatch),
            right,
        } => {
            let flags = if matches!(op, Op::PGRegexIMatch | Op::PGRegexNotIMatch) { "(?i)" } else { "" };
            let test = matches(&left, format!("{flags}{}", text(&right)?))?;
            negated_if(matches!(op, Op::PGRegexNotMatch | Op::PGRegexNotIMatch), test)
        }
        Expr::BinaryOp { left, op, right } => {
            let comparison = match op {
                Op::Eq => Comparison::Equal,
                Op::NotEq => Comparison::NotEqual,
                Op::Lt => Comparison::Less,
                Op::LtEq => Comparison::LessOrEqual,
                Op::Gt => Comparison::Greater,
                Op::GtEq => Comparison::GreaterOrEqual,
                other => return Err(Some(format!("{other} is not a comparison"))),
            };
            compare(&left, comparison, &right)?
        }
        Expr::IsNull(name) => Condition::IsEmpty(column(&name)?),
        Expr::IsNotNull(name) => negated_if(true, Condition::IsEmpty(column(&name)?)),
        Expr::Between { expr, negated, low, high } => negated_if(
            negated,
            Condition::All(vec![
                compare(&expr, Comparison::GreaterOrEqual, &low)?,
                compare(&expr, Comparison::LessOrEqual, &high)?,
            ]),
        ),
        Expr::In { expr, target: ast::InTarget::List(list), negated, global: false } => {
            let texts: Option<Vec<_>> =
                list.iter().map(|item| text(item).ok().filter(|text| !text.trim().is_empty())).collect();
            let one_by_one = || {
                list.iter()
                    .map(|item| compare(&expr, Comparison::Equal, item))
                    .collect::<Lowered<_>>()
                    .map(Condition::Any)
            };
            negated_if(negated, texts.map_or_else(one_by_one, |texts| Ok(Condition::OneOf(column(&expr)?, texts)))?)
        }
        Expr::Like { negated, expr, pattern, escape_char, any: false } => {
            negated_if(negated, like(&expr, "(?s)", &pattern, escape_char)?)
        }
        Expr::ILike { negated, expr, pattern, escape_char, any: false } => {
            negated_if(negated, like(&expr, "(?is)", &pattern, escape_char)?)
        }
        _ => return Err(Some("a part of it compares nothing".into())),
    })
}

fn compare(left: &Expr, comparison: Comparison, right: &Expr) -> Lowered<Condition> {
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    if let Expr::Value(ast::ValueWithSpan { value: Value::Boolean(truth), .. }) = right {
        let test = matches(left, format!("(?i)\\A{truth}\\z"))?;
        return if is_equality {
            Ok(negated_if(comparison == Comparison::NotEqual, test))
        } else {
            Err(Some("true and false have no order".into()))
        };
    }
    match (operand(left)?, operand(right)?) {
        (Operand::Column(name), Operand::Text(text)) if is_equality && text.trim().is_empty() => {
            Ok(negated_if(comparison == Comparison::NotEqual, Condition::IsEmpty(name)))
        }
        (Operand::Column(name), other) => Ok(Condition::Compare(name, comparison, other)),
        (_, Operand::Column(_)) => compare(right, comparison.mirrored(), left),
        _ => Err(Some("a comparison needs a column on one side".into())),
    }
}

fn matches(name: &Expr, pattern: String) -> Lowered<Condition> {
    Ok(Condition::Matches(column(name)?, Regex::new(&pattern).map_err(words::regex_fault)?))
}

fn like(name: &Expr, flags: &str, pattern: &Expr, escape: Option<Box<Expr>>) -> Lowered<Condition> {
    let escape = escape.map(|escape| text(&escape)).transpose()?.and_then(|escape| escape.chars().next());
    let (pattern, mut regex) = (text(pattern)?, format!("{flags}\\A"));
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            _ if Some(c) == escape => regex += &regex::escape(&chars.next().unwrap_or(c).to_string()),
            '%' => regex += ".*",
            '_' => regex += ".",
            _ => regex += &regex::escape(&c.to_string()),
        }
    }
    // A leading `%` is the same as no anchor, which searches faster.
    matches(name, (regex + "\\z").replacen(&format!("{flags}\\A.*"), flags, 1))
}

fn operand(tree: &Expr) -> Lowered<Operand> {
    let number = |text: String| {
        Number::parse(text.as_bytes(), DecimalMark::Point)
            .map(Operand::Number)
            .ok_or(Some(format!("{text} is not a number")))
    };
    match tree {
        Expr::Nested(inner) => operand(inner),
        Expr::Identifier(name) => Ok(Operand::Column(name.value.clone())),
        Expr::CompoundIdentifier(names) => {
            Ok(Operand::Column(names.iter().map(|name| name.value.as_str()).collect::<Vec<_>>().join(".")))
        }
        Expr::Value(literal) => match &literal.value {
            Value::Number(digits, _) => number(digits.clone()),
            Value::SingleQuotedString(text) => Ok(Operand::Text(text.clone())),
            Value::Null => Err(Some("nothing equals null; write is null".into())),
            other => Err(Some(format!("{other} is not a number or a quoted text"))),
        },
        Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr }
            if matches!(**expr, Expr::Value(_)) =>
        {
            number(format!("{sign}{expr}"))
        }
        _ => Err(Some("only columns, numbers and quoted texts can be compared".into())),
    }
}

fn column(tree: &Expr) -> Lowered<String> {
    if let Operand::Column(name) = operand(tree)? { Ok(name) } else { Err(Some(format!("{tree} is not a column"))) }
}

fn text(tree: &Expr) -> Lowered<String> {
    if let Operand::Text(text) = operand(tree)? { Ok(text) } else { Err(Some(format!("{tree} is not a quoted text"))) }
}
