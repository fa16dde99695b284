//! Conditions and aggregates in Spark SQL.

use itertools::Itertools;

use super::sql::{literal, refusal};
use crate::{
    data::{Result, Schema, words},
    pipeline::{Comparison, Condition, Function, Operand},
};

/// What Java's regular expressions lack, or read in another way.
const RUST_ONLY: [&str; 11] = ["(?P", "[:", "--", "~~", "\\p", "\\P", "\\<", "\\>", "\\b{", "\\u{", "\\v"];

/// A column's cell without its spaces, for reading as a number.
fn number_cell(schema: &Schema, column: usize) -> Result<String> {
    if !schema.columns[column].marks.has_usual_point() {
        return Err(refusal(format!(
            "the numbers in {} may have a decimal comma (--decimal . says that they don't)",
            schema.columns[column].name
        )));
    }
    Ok(format!("tenon_trim(c{column})"))
}

pub fn condition(tree: &Condition, schema: &Schema) -> Result<String> {
    let find = |name: &str| schema.find(name, "the table");
    let text = |name: &str| find(name).map(|column| format!("nullif(tenon_text(c{column}), '')"));
    let plain = |column: usize, text: &str| literal(&schema.columns[column].kind.spelling_of(text));
    let all = |parts: &[Condition], joiner: &str| {
        Ok(format!("({})", parts.iter().map(|part| condition(part, schema)).collect::<Result<Vec<_>>>()?.join(joiner)))
    };
    match tree {
        Condition::All(parts) => all(parts, " AND "),
        Condition::Any(parts) => all(parts, " OR "),
        Condition::Not(inner) => Ok(format!("(NOT {})", condition(inner, schema)?)),
        Condition::IsEmpty(name) => Ok(format!("(tenon_trim(c{}) = '')", find(name)?)),
        Condition::OneOf(name, texts) => {
            let column = find(name)?;
            Ok(format!("({} IN ({}))", text(name)?, texts.iter().map(|text| plain(column, text)).join(", ")))
        }
        Condition::Matches(name, regex) => {
            let pattern = regex.as_str();
            let is_flag = |rest: &str| !rest.trim_start_matches(['i', 's']).starts_with([')', ':']);
            let unescaped = pattern.replace("\\\\", "").replace("\\-", "").replace("\\(", "").replace("\\[", "");
            if RUST_ONLY.iter().any(|part| unescaped.contains(part)) || unescaped.split("(?").skip(1).any(is_flag) {
                return Err(refusal(format!(
                    "Java reads the regular expression {} in another way",
                    words::quoted(pattern)
                )));
            }
            Ok(format!("({} RLIKE {})", text(name)?, literal(&format!("(?Ud){pattern}"))))
        }
        Condition::Compare(name, comparison, operand) => {
            let sign = match comparison {
                Comparison::Equal => "=",
                Comparison::NotEqual => "<>",
                Comparison::Less => "<",
                Comparison::LessOrEqual => "<=",
                Comparison::Greater => ">",
                Comparison::GreaterOrEqual => ">=",
            };
            Ok(match operand {
                Operand::Text(other) => format!("({} {sign} {})", text(name)?, plain(find(name)?, other)),
                Operand::Number(number) => {
                    format!("(tenon_number({}) {sign} tenon_number('{number}'))", number_cell(schema, find(name)?)?)
                }
                Operand::Column(other) => {
                    let (a, b) = (number_cell(schema, find(name)?)?, number_cell(schema, find(other)?)?);
                    let is_numeric = |a: &str, b: &str| {
                        format!("tenon_is_number({a}) AND (tenon_is_number({b}) OR tenon_is_missing({b}))")
                    };
                    format!(
                        "IF({} OR {}, tenon_number({a}) {sign} tenon_number({b}), {} {sign} {})",
                        is_numeric(&a, &b),
                        is_numeric(&b, &a),
                        text(name)?,
                        text(other)?
                    )
                }
            })
        }
    }
}

/// One aggregate: what each row gives it, as columns named after `slot`, and its value for a group.
/// `rows` is the query of the rows, for what depends on all of them.
pub fn aggregate(
    function: Function,
    slot: usize,
    (schema, column): (&Schema, usize),
    rows: &str,
    key: &str,
) -> Result<[String; 2]> {
    let total = format!("tenon_sum(CAST(sum(n{slot}) AS STRING), max(s{slot}))");
    Ok(match function {
        Function::Distinct => {
            [format!("nullif({key}(c{column}), '') AS t{slot}"), format!("CAST(count(DISTINCT t{slot}) AS STRING)")]
        }
        Function::Sum | Function::Mean => {
            let cell = number_cell(schema, column)?;
            let value = if function == Function::Sum {
                total
            } else {
                format!("tenon_mean({total}, max(s{slot}), count(n{slot}))")
            };
            [format!("tenon_number({cell}) AS n{slot}, tenon_scale({cell}) AS s{slot}"), value]
        }
        Function::Min | Function::Max => {
            let cell = number_cell(schema, column)?;
            let has_text =
                format!("(SELECT bool_or(NOT (tenon_is_number({cell}) OR tenon_is_missing({cell}))) FROM {rows})");
            let number = format!("IF({has_text}, IF({cell} = '', NULL, 0), tenon_number({cell}))");
            [
                format!("{number} AS n{slot}, {cell} AS t{slot}"),
                format!("{function}(IF(n{slot} IS NULL, NULL, struct(n{slot}, t{slot}))).t{slot}"),
            ]
        }
    })
}
