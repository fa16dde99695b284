//! The key columns of each of a step's inputs, named or not.

use itertools::Itertools;

use super::Table;
use crate::{
    data::{Error, ErrorKind, Result, words},
    pipeline::{Op, Step, Use},
};

pub fn key_columns(step: &Step, tables: &[Table]) -> Result<Vec<Vec<usize>>> {
    let named = |(input, table): (&Use, &Table)| {
        input.on.as_ref().map(|on| table.schema().find_all(on, table.name())).transpose()
    };
    let named: Vec<Option<Vec<usize>>> = step.from.iter().zip(tables).map(named).collect::<Result<_>>()?;
    let keys: Vec<Vec<usize>> = match (step.op, named.iter().position(Option::is_some)) {
        (Op::Filter, _) => return Ok(vec![Vec::new()]),
        (Op::Group, None) if tables[0].schema().width() > 1 => {
            return Err(Error::usage("a group needs a key")
                .remedy(format!("give --on; {}", words::nearest("", tables[0].schema().names()))));
        }
        (Op::Join, None) => shared_column(tables)?,
        (_, None) => tables.iter().map(|table| paired(&tables[0], &tables[0].schema().all(), table)).collect(),
        (_, Some(model)) => {
            let columns = named[model].clone().unwrap_or_default();
            named
                .into_iter()
                .zip(tables)
                .map(|(own, table)| own.unwrap_or_else(|| paired(&tables[model], &columns, table)))
                .collect()
        }
    };
    match keys.iter().zip(tables).find(|(key, _)| key.len() != keys[0].len()) {
        None => Ok(keys),
        Some((key, table)) => {
            let count = |key: &[usize]| words::counted(key.len() as u64, "column");
            let cause = format!(
                "the key of {} has {}, and that of {} has {}",
                tables[0].name(),
                count(&keys[0]),
                table.name(),
                count(key)
            );
            Err(Error::usage(cause).remedy("give --on as many columns for each input"))
        }
    }
}

/// The columns of `table` that go with these of `model`: shared names first, the others by position.
fn paired(model: &Table, columns: &[usize], table: &Table) -> Vec<usize> {
    let (theirs, own) = (model.schema(), table.schema());
    let mut taken = vec![false; own.width()];
    let mut claim = |column: usize| (!std::mem::replace(&mut taken[column], true)).then_some(column);
    let same_place = |column: usize| {
        own.columns.get(column).is_some_and(|other| other.name == theirs.columns[column].name).then_some(column)
    };
    let by_name = |column: &usize| {
        same_place(*column)
            .or_else(|| own.position(&theirs.columns[*column].name))
            .filter(|_| own.named == theirs.named)
    };
    let named = columns.iter().map(|column| by_name(column).and_then(&mut claim)).collect_vec();
    if own.width() != columns.len() && (columns.len() == theirs.width() || named.contains(&None)) {
        // The whole row is its key, and the caller reports that the widths differ.
        return own.all();
    }
    let mut others = (0..own.width()).filter(|column| !taken[*column]);
    named.into_iter().filter_map(|column| column.or_else(|| others.next())).collect()
}

/// A join's key when none is named.
fn shared_column(tables: &[Table]) -> Result<Vec<Vec<usize>>> {
    let [left, right] = [0, 1].map(|side| tables[side].schema());
    if !left.named && !right.named {
        return Ok(vec![vec![0]; 2]);
    }
    let shared =
        left.names().enumerate().filter_map(|(column, name)| Some((column, right.position(name)?))).collect_vec();
    if let [(left, right)] = shared[..] {
        return Ok(vec![vec![left], vec![right]]);
    }
    let cause = format!(
        "{} and {} share {} column name",
        tables[0].name(),
        tables[1].name(),
        if shared.is_empty() { "no" } else { "more than one" }
    );
    let choices = shared.iter().take(6).map(|(column, _)| format!("--on {}", left.list(&[*column]))).join(", ");
    Err(Error::new(ErrorKind::NoKey, cause).remedy(if shared.is_empty() {
        "give --on once for each input".into()
    } else {
        format!("choose the key: {choices}")
    }))
}
