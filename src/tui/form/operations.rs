//! The operations that the form offers, in plain words.

use crate::pipeline::{How, Op, SetOp};

pub struct Operation {
    pub op: Op,
    pub how: How,
    pub name: &'static str,
    /// Whether it keeps what only the first input has, what all have, and what only the others have.
    pub keeps: [bool; 3],
    /// `{a}` is the first input, and `{b}` the others.
    pub about: &'static str,
}

const fn join(how: How, name: &'static str, keeps: u8, about: &'static str) -> Operation {
    Operation { how, ..other(Op::Join, name, keeps, about) }
}

const fn other(op: Op, name: &'static str, keeps: u8, about: &'static str) -> Operation {
    Operation { op, how: How::Inner, name, keeps: [keeps & 4 != 0, keeps & 2 != 0, keeps & 1 != 0], about }
}

const OPERATIONS: [Operation; 13] = [
    join(How::Inner, "inner join", 0b010, "matching rows of both, side by side"),
    join(How::Left, "left join", 0b110, "every row of {a}, beside any match"),
    join(How::Right, "right join", 0b011, "every row of {b}, beside any match"),
    join(How::Full, "full join", 0b111, "every row of both, side by side where they match"),
    join(How::Semi, "semi join", 0b010, "rows of {a} that appear in {b}"),
    join(How::Anti, "anti join", 0b100, "rows of {a} that are not in {b}"),
    other(Op::Set(SetOp::Difference), "difference", 0b100, "keys of {a} that are not in {b}"),
    other(Op::Set(SetOp::Intersection), "intersection", 0b010, "keys that every input has"),
    other(Op::Set(SetOp::Union), "union", 0b111, "keys that any input has, each once"),
    other(Op::Set(SetOp::Symmetric), "symmetric", 0b101, "keys that just one input has"),
    other(Op::Filter, "filter", 0b110, "rows of {a} that pass a condition, or all of them"),
    other(Op::Group, "group", 0b101, "a count of the rows for each key, with sums if you like"),
    other(Op::Distinct, "distinct", 0b010, "each different key of {a}, once"),
];

/// The operations that take this many inputs.
pub fn for_inputs(count: usize) -> Vec<&'static Operation> {
    OPERATIONS.iter().filter(|operation| operation.op.arity().contains(&count)).collect()
}
