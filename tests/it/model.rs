//! The operations, written as plainly as they can be, and random tables to try them on.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::support::Table;

/// The key is the first column, or the first two.
pub const NAMES: [&str; 4] = ["k", "j", "n", "note"];

pub fn random_table(random: &mut Rng) -> Table {
    let (rows, keys) = ([0, 3, 40, 400][random.usize(..4)], [2, 12, 300][random.usize(..3)]);
    let odd = ["", " ", "a,b", "say \"hi\"", "two\nlines", "tab\there", "\u{1}", "\0", "née", "NA", "007", "7"];
    let mut row = || {
        let key = match random.u8(..10) {
            0 => odd[random.usize(..odd.len())].into(),
            1 => format!(" Key{} ", random.usize(..keys)),
            2 => format!("{}{}", "a long key ".repeat(4), random.usize(..keys)),
            _ => format!("key{}", random.usize(..keys)),
        };
        let number = if random.u8(..8) == 0 { String::new() } else { random.i32(-50..200).to_string() };
        vec![
            key,
            ["x", "y", "", "x\0"][random.usize(..4)].into(),
            number,
            format!("n{}", odd[random.usize(..odd.len())]),
        ]
    };
    (0..rows).map(|_| row()).collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub width: usize,
    pub ignores_case: bool,
}

impl Key {
    fn spelling(self, row: &[String]) -> Vec<String> {
        row[..self.width].iter().map(|part| part.trim_ascii().to_owned()).collect()
    }

    pub fn of(self, row: &[String]) -> Vec<String> {
        self.spelling(row).into_iter().map(|part| if self.ignores_case { part.to_lowercase() } else { part }).collect()
    }

    pub fn pairs(self, left: &[String], right: &[String]) -> bool {
        self.of(left) == self.of(right) && !self.of(left).contains(&String::new())
    }
}

/// The rows that pass `n > 10 or j = 'y'`.
pub fn filtered(table: &Table) -> Table {
    table.iter().filter(|row| row[2].parse().is_ok_and(|n: i32| n > 10) || row[1] == "y").cloned().collect()
}

pub fn join(how: &str, key: Key, left: &Table, right: &Table) -> Table {
    let (mut rows, blanks) = (Table::new(), vec![String::new(); NAMES.len() - key.width]);
    for row in left {
        let partners: Vec<_> = right.iter().filter(|other| key.pairs(row, other)).collect();
        match (how, partners.is_empty()) {
            ("semi", false) | ("anti", true) => rows.push(row.clone()),
            ("semi" | "anti", _) => {}
            ("left" | "full", true) => rows.push([&row[..], &blanks].concat()),
            _ => rows.extend(partners.iter().map(|other| [&row[..], &other[key.width..]].concat())),
        }
    }
    let alone =
        right.iter().filter(|row| matches!(how, "right" | "full") && !left.iter().any(|other| key.pairs(other, row)));
    rows.extend(alone.map(|row| [&row[..key.width], &blanks, &row[key.width..]].concat()));
    rows
}

/// Each key's first spelling, and its rows with their inputs' numbers.
fn by_key(key: Key, inputs: &[Table]) -> BTreeMap<Vec<String>, Vec<(usize, &Vec<String>)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (input, table) in inputs.iter().enumerate() {
        table.iter().for_each(|row| groups.entry(key.of(row)).or_default().push((input, row)));
    }
    groups.into_values().map(|rows| (key.spelling(rows[0].1), rows)).collect()
}

pub fn set(op: &str, key: Key, inputs: &[Table]) -> Table {
    let keeps = |holders: BTreeSet<usize>| match op {
        "difference" => holders == [0].into(),
        "intersection" => holders.len() == inputs.len(),
        "symmetric" => holders.len() == 1,
        _ => true,
    };
    let kept =
        by_key(key, inputs).into_iter().filter(|(_, rows)| keeps(rows.iter().map(|(input, _)| *input).collect()));
    kept.map(|(key, _)| key).filter(|key| !key.concat().is_empty()).collect()
}

/// With `sum(n)`, `min(n)`, `max(note)` and `distinct(n)`.
pub fn group(key: Key, table: &Table) -> Table {
    let row = |(key, rows): (Vec<String>, Vec<(usize, &Vec<String>)>)| {
        let numbers: Vec<i32> = rows.iter().filter_map(|(_, row)| row[2].parse().ok()).collect();
        let or_empty = |number: Option<i32>| number.map_or(String::new(), |number| number.to_string());
        let cells = [
            rows.len().to_string(),
            or_empty(numbers.iter().copied().reduce(|a, b| a + b)),
            or_empty(numbers.iter().copied().min()),
            rows.iter().map(|(_, row)| row[3].trim_ascii()).max().unwrap().into(),
            numbers.iter().collect::<BTreeSet<_>>().len().to_string(),
        ];
        [&key[..], &cells].concat()
    };
    by_key(key, std::slice::from_ref(table)).into_iter().map(row).collect()
}
