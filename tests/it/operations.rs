//! Every operation against the model, across strategies, threads, split sizes and budgets.

use fastrand::Rng;
use tenon::{Budget, Counter::*, Engine, Run};

use crate::{
    model::{self, Key, NAMES},
    support::{self, Sandbox, Table, delimited, result_of},
};

/// Random inputs in files, and the start of a step that reads them.
pub struct Trial {
    pub sandbox: Sandbox,
    random: Rng,
    pub key: Key,
    /// The inputs' rows, and those that pass the step's filter.
    all: Vec<Table>,
    pub tables: Vec<Table>,
    pub toml: String,
}

impl Trial {
    pub fn new(seed: u64, inputs: usize) -> Self {
        let (sandbox, mut random, mut toml) = (Sandbox::new(), Rng::with_seed(seed), String::new());
        let all: Vec<Table> = (0..inputs).map(|_| model::random_table(&mut random)).collect();
        for (index, table) in all.iter().enumerate() {
            let (extension, separator) = [("csv", b','), ("tsv", b'\t')][random.usize(..2)];
            let rows = [&[NAMES.map(String::from).to_vec()][..], table].concat();
            sandbox.write(
                &format!("{index}.{extension}"),
                delimited(&rows, csv::WriterBuilder::new().delimiter(separator)),
            );
            toml += &format!("[inputs.t{index}]\npath = '{index}.{extension}'\nformat = '{extension}'\n");
        }
        let (key, filters) =
            (Key { width: random.usize(1..=2), ignores_case: random.u8(..4) == 0 }, random.u8(..3) == 0);
        let from: Vec<_> = (0..inputs).map(|index| format!("t{index}")).collect();
        toml += &format!("[[steps]]\nfrom = {from:?}\non = '{}'\n", NAMES[..key.width].join(","));
        toml += if key.ignores_case { "match = 'case'\n" } else { "" };
        toml += if filters { "where = \"n > 10 or j = 'y'\"\n" } else { "" };
        let tables = all.iter().map(|table| if filters { model::filtered(table) } else { table.clone() }).collect();
        Self { sandbox, random, key, all, tables, toml }
    }

    fn run(&mut self, options: &str) -> std::sync::Arc<Run> {
        let budget = Budget::new([1 << 10, 24 << 10, 1 << 30][self.random.usize(..3)]);
        let engine = Engine::new(self.random.usize(1..=4), budget).unwrap();
        let engine = engine.with_split_size([7, 100, 1 << 20][self.random.usize(..3)]);
        let run = support::run(&self.sandbox, &format!("{}{options}", self.toml), &engine).unwrap();
        for job in run.jobs() {
            let counters = job.counters();
            assert_eq!(
                counters.get(MapOutputRecords) * counters.get(ReduceInputGroups).min(1),
                counters.get(ReduceInputRecords)
            );
            let fates =
                [MatchedRecords, UnmatchedRecords, EmptyKeyRecords, FilteredOutRecords].map(|fate| counters.get(fate));
            if fates[0] + fates[1] > 0 {
                assert_eq!(
                    fates.iter().sum::<u64>(),
                    counters.get(MapInputRecords),
                    "{} of {}{options}",
                    job.name(),
                    self.toml
                );
            }
        }
        run
    }
}

fn sorted(mut table: Table) -> Table {
    table.sort();
    table
}

#[test]
fn joins_agree_with_the_model() {
    for (seed, how) in (0..90).zip(["inner", "left", "right", "full", "semi", "anti"].into_iter().cycle()) {
        let mut trial = Trial::new(seed, 2);
        let expected = model::join(how, trial.key, &trial.tables[0], &trial.tables[1]);
        let matched = model::join("semi", trial.key, &trial.tables[0], &trial.tables[1]).len();
        for strategy in ["auto", "semijoin", "replicated", "repartition"] {
            let run = trial.run(&format!("op = 'join'\nhow = '{how}'\nstrategy = '{strategy}'"));
            if matches!(how, "semi" | "anti") {
                assert_eq!(result_of(&run), expected, "seed {seed}, {strategy}");
            } else {
                assert_eq!(sorted(result_of(&run)), sorted(expected.clone()), "seed {seed}, {strategy}");
            }
            let counters = run.jobs().pop().unwrap().counters();
            let counted = [LeftRecords, LeftMatchedRecords].map(|counter| counters.get(counter) as usize);
            assert_eq!(counted, [trial.tables[0].len(), matched], "seed {seed}, {strategy}");
        }
    }
}

#[test]
fn a_sorted_join_is_in_the_order_of_its_key() {
    for seed in 0..15 {
        let mut trial = Trial::new(seed, 2);
        let (rows, strict) =
            (result_of(&trial.run("op = 'join'\nhow = 'full'\nsort = true")), Key { ignores_case: false, ..trial.key });
        assert!(rows.is_sorted_by_key(|row| strict.of(row)), "seed {seed}");
        assert_eq!(
            sorted(rows),
            sorted(model::join("full", trial.key, &trial.tables[0], &trial.tables[1])),
            "seed {seed}"
        );
    }
}

#[test]
fn sets_agree_with_the_model() {
    let operations = ["difference", "intersection", "union", "symmetric", "distinct"];
    for (seed, op) in (0..120).zip(operations.into_iter().cycle()) {
        let mut trial = Trial::new(seed, if op == "distinct" { 1 } else { 2 + seed as usize % 3 });
        let run = trial.run(&format!("op = '{op}'"));
        assert_eq!(result_of(&run), model::set(op, trial.key, &trial.tables), "seed {seed}");
        let (counters, rows) = (run.jobs()[0].counters(), |tables: &[Table]| tables.concat().len());
        assert_eq!(
            [MapInputRecords, FilteredOutRecords, ReduceInputGroups].map(|counter| counters.get(counter) as usize),
            [
                rows(&trial.all),
                rows(&trial.all) - rows(&trial.tables),
                model::set("union", trial.key, &trial.tables).len()
            ],
        );
    }
}

#[test]
fn groups_agree_with_the_model() {
    for seed in 0..60 {
        let mut trial = Trial::new(seed, 1);
        let run = trial.run("op = 'group'\nagg = ['sum(n)', 'min(n)', 'max(note)', 'distinct(n)']");
        assert_eq!(result_of(&run), model::group(trial.key, &trial.tables[0]), "seed {seed}");
    }
}

#[test]
fn output_has_the_same_bytes_at_every_thread_count_and_split_size() {
    for (seed, strategy) in (0..9).zip(["semijoin", "replicated", "repartition"].into_iter().cycle()) {
        let trial = Trial::new(seed + 200, 2);
        trial.sandbox.write("p.toml", format!("{}op = 'join'\nhow = 'full'\nstrategy = '{strategy}'", trial.toml));
        let expected = trial.sandbox.sh("tenon run p.toml --threads 1").out;
        trial.sandbox.sh("tenon run p.toml --threads 5 --split-size 33").prints(&expected);
    }
}

#[test]
fn a_small_budget_spills_and_a_held_side_gives_way() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", (0..20_000).fold("k,v\n".to_owned(), |text, row| text + &format!("key{row},{row}\n")));
    let expected = sandbox.sh("tenon join t.csv t.csv --on k --sort").out;
    sandbox
        .sh("tenon join t.csv t.csv --on k --sort --strategy replicated --memory 200K --report r.json")
        .prints(&expected);
    let report = sandbox.json("r.json");
    assert_eq!(report["strategy"], "repartition");
    assert!(report["jobs"][0]["counters"]["spilled_records"].as_u64() > Some(0));
}
