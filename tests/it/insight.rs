//! What matched, what did not, and why.

use std::collections::BTreeSet;

use crate::{model, operations::Trial, support::Sandbox};

#[test]
fn the_overlap_agrees_with_the_joins_row_counts() {
    for seed in 0..25 {
        let trial = Trial::new(seed, 2);
        trial.sandbox.write("p.toml", format!("{}op = 'join'", trial.toml));
        trial.sandbox.sh("tenon run p.toml --explain --report r.json --split-size 200").succeeds();
        let (report, [left, right]) = (trial.sandbox.json("r.json"), [&trial.tables[0], &trial.tables[1]]);
        let rows = |how, a, b| model::join(how, trial.key, a, b);
        let keys = |rows: Vec<Vec<String>>| {
            rows.iter()
                .map(|row| trial.key.of(row))
                .filter(|key| !key.contains(&String::new()))
                .collect::<BTreeSet<_>>()
                .len()
        };
        let found = &report["keys"];
        let counted = ["left_only", "both", "right_only"].map(|share| found[share].as_u64().unwrap() as usize);
        assert_eq!(
            counted,
            [rows("anti", left, right), rows("semi", left, right), rows("anti", right, left)].map(keys),
            "seed {seed}"
        );
        for (side, own, other) in [(0, left, right), (1, right, left)] {
            let of_share = |share: usize| found["combinations"][share]["rows"][side].as_u64().unwrap() as usize;
            let empty = found["empty_key_rows"][side].as_u64().unwrap() as usize;
            assert_eq!(
                [of_share(1), of_share(side * 2) + empty],
                ["semi", "anti"].map(|how| rows(how, own, other).len()),
                "seed {seed}"
            );
        }
        assert_eq!(report["rows"], rows("inner", left, right).len());
    }
}

fn near_misses() -> Sandbox {
    let left = "k,a\nsame,1\nAnn,2\n007,3\n31/01/2024,4\nno\u{a0}break,5\nBO\u{200b},6\nlost,7\n";
    Sandbox::with(&[("l.csv", left), ("r.csv", "k,b\nsame,1\nann,2\n7.0,3\n2024-01-31,4\nno break,5\nbo,6\n")])
}

#[test]
fn each_near_miss_is_counted_under_its_rule() {
    let sandbox = near_misses();
    sandbox.sh("tenon join l.csv r.csv").says(&[
        "--match case",
        "\"Ann\" and \"ann\"",
        "--match number",
        "--match date",
        "<U+00A0>",
    ]);
    sandbox.sh("tenon join l.csv r.csv --explain --report r.json").says(&["one-to-one"]);
    let expected = serde_json::json!({"case": 1, "number": 1, "date": 1, "invisible": 1, "combined": 1});
    assert_eq!(sandbox.json("r.json")["keys"]["near_misses"], expected);
    sandbox
        .sh("tenon join l.csv r.csv --how anti --match case,number,date,invisible")
        .prints("k,a\nlost,7\n")
        .has_no_warning();
}

#[test]
fn a_date_that_reads_two_ways_is_not_guessed() {
    let sandbox = Sandbox::with(&[("l.csv", "day\n02/03/2024\n"), ("r.csv", "day\n2024-03-02\n")]);
    sandbox.sh("tenon join l.csv r.csv --on day --match date").fails(1, &["02/03/2024", "--date-order"]);
    sandbox.sh("tenon join l.csv r.csv --on day --match date --date-order dmy").prints("day\n02/03/2024\n");
}

#[test]
fn a_wrong_key_gets_a_better_one_named() {
    let sandbox = Sandbox::with_samples();
    sandbox
        .sh("sed 1s/user/login/ users.tsv > u.tsv; tenon join logs.tsv u.tsv --on ip --on login")
        .says(&["try --on user --on login"]);
    sandbox.sh("tenon join logs.tsv u.tsv").fails(2, &["--on user --on login"]);
}

#[test]
fn a_trace_gives_the_lines_and_the_reason() {
    near_misses().sh("tenon join l.csv r.csv --trace Ann").says(&[
        "l.csv, line 3",
        "not in the result",
        "r.csv has \"ann\"",
    ]);
}

#[test]
fn too_few_matches_write_nothing() {
    let sandbox = near_misses();
    sandbox.sh("tenon join l.csv r.csv --min-match 0.5 -o out.csv").fails(3, &["1 of 7"]);
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn a_join_that_multiplies_gets_a_warning() {
    let sandbox = Sandbox::with(&[("t.csv", &format!("k,v\n{}", "a,1\n".repeat(300)))]);
    sandbox
        .sh("tenon join t.csv t.csv --on k --explain -o /dev/null")
        .says(&["warning: this join will multiply", "many-to-many"]);
}

#[test]
fn serial_numbers_that_happen_to_meet_are_not_the_likeliest_key() {
    let orders: String = (1..=5000).map(|order| format!("{order},{}\n", order * 7 % 100 + 1)).collect();
    let people: String = (1..=100).map(|id| format!("{id},name{id}\n")).collect();
    Sandbox::with(&[
        ("orders.csv", &format!("order_id,buyer\n{orders}")),
        ("people.csv", &format!("id,name\n{people}")),
    ])
    .sh("tenon join orders.csv people.csv")
    .fails(2, &["the likely keys are --on buyer --on id"]);
}
