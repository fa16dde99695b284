//! What the user asked for: inputs and steps. Commands, pipeline files and the explorer all build this.

mod aggregate;
mod command_line;
mod expression;
mod file;
mod model;
mod step;

pub(crate) use aggregate::{Aggregate, Function};
pub(crate) use expression::{Comparison, Condition, Expression, Operand};
pub(crate) use file::is_pipeline_file;
pub use model::Pipeline;
pub(crate) use model::{InputSpec, RESULT, is_url};
pub(crate) use step::{How, Op, SetOp, Step, Strategy, Use};
