//! `--watch`: once the inputs are quiet, the output is what a fresh run gives.

use std::{fs, process::Child, time::Duration};

use fastrand::Rng;

use crate::support::{Sandbox, eventually};

struct Watching(Child);

impl Watching {
    fn start(sandbox: &Sandbox, command: &str) -> Self {
        Self(sandbox.shell(&format!("exec tenon {command} --watch -o out.csv --report r.json 2> log")).spawn().unwrap())
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

/// The counters that are the same on every run, for each job.
fn logical(report: &serde_json::Value) -> String {
    let names =
        ["map_input_records", "filtered_out_records", "matched_records", "unmatched_records", "reduce_input_groups"];
    let job = |job: &serde_json::Value| {
        format!("{} {:?}\n", job["output_records"], names.map(|name| job["counters"][name].as_u64()))
    };
    report["jobs"].as_array().into_iter().flatten().map(job).collect()
}

#[track_caller]
fn catches_up(sandbox: &Sandbox, command: &str, story: &str) {
    sandbox.sh(&format!("tenon {command} -o fresh.csv --report fresh.json")).succeeds();
    let state = |output, report| (sandbox.read(output), logical(&sandbox.json(report)));
    if !eventually(|| state("out.csv", "r.json") == state("fresh.csv", "fresh.json")) {
        assert_eq!(
            state("out.csv", "r.json"),
            state("fresh.csv", "fresh.json"),
            "{command} after {story}\n{}",
            sandbox.read("log")
        );
    }
}

fn rows(random: &mut Rng, most: usize) -> String {
    (0..random.usize(1..most)).map(|_| format!("key{},{}\n", random.u16(..150), random.u8(..100))).collect()
}

/// Makes one random change, and says what it was.
fn change(sandbox: &Sandbox, random: &mut Rng) -> String {
    let name = ["a.csv", "a.csv", "b/1.csv", "b/2.csv"][random.usize(..4)];
    let (old, new) = (sandbox.read(name), format!("k,n\n{}", rows(random, 200)));
    let kind = if old.is_empty() { 5 } else { random.u8(..10) };
    match kind {
        0 => {
            // The same size and the same time.
            let file = fs::File::options().write(true).open(sandbox.path(name)).unwrap();
            let time = file.metadata().unwrap().modified().unwrap();
            std::os::unix::fs::FileExt::write_all_at(&file, old.replacen("key1", "key2", 3).as_bytes(), 0).unwrap();
            file.set_modified(time).unwrap();
        }
        1 => sandbox.write(name, old.split_inclusive('\n').take(random.usize(2..30)).collect::<String>()),
        2 => {
            sandbox.write("saving", new);
            fs::rename(sandbox.path("saving"), sandbox.path(name)).unwrap();
        }
        3 => {
            fs::rename(sandbox.path(name), sandbox.path("rotated")).unwrap();
            sandbox.write(name, new);
        }
        4 => {
            fs::remove_file(sandbox.path(name)).unwrap();
            std::thread::sleep(Duration::from_millis(random.u64(..20)));
            sandbox.write(name, old.replacen("key", "Key", 1) + &rows(random, 5));
        }
        5 => sandbox.write(name, new),
        6 => ["key", "77,", "5\n"].into_iter().for_each(|part| sandbox.append(name, part)),
        _ => sandbox.append(name, &rows(random, 20)),
    }
    format!("change {kind} to {name}; ")
}

#[test]
fn random_changes_end_in_what_a_fresh_run_gives() {
    let hows = ["inner", "left", "right", "full", "semi", "anti"];
    let joins = hows.iter().flat_map(|how| {
        ["semijoin", "replicated", "repartition"]
            .map(|strategy| format!("join a.csv b --on k --how {how} --strategy {strategy}"))
    });
    let sets =
        ["difference", "intersection", "union", "symmetric"].map(|op| format!("set {op} a.csv b --on k --match case"));
    let others = [
        "distinct b",
        "group a.csv --on k --agg 'sum(n), max(n)'",
        "group b --on k --agg 'distinct(n)'",
        "filter b --where 'n > 50'",
        "run p.toml",
    ];
    for (seed, command) in joins.chain(sets).chain(others.map(String::from)).enumerate() {
        let (sandbox, mut random, mut story) = (Sandbox::new(), Rng::with_seed(seed as u64), String::new());
        ["a.csv", "b/1.csv"]
            .into_iter()
            .for_each(|name| sandbox.write(name, format!("k,n\n{}", rows(&mut random, 200))));
        sandbox.write(
            "p.toml",
            "inputs = {a.path = 'a.csv', b.path = 'b'}\nsteps = [{name = 'big', op = 'filter', from = 'a', where = 'n > 20'},
            {name = 'counts', op = 'group', from = 'b', on = 'k'}, {op = 'join', from = ['big', 'counts'], on = 'k'}]",
        );
        let command = format!("{command} --split-size 300");
        let _watching = Watching::start(&sandbox, &command);
        for _ in 0..6 {
            catches_up(&sandbox, &command, &story);
            // Changes that follow each other closely fall in the middle of runs.
            for _ in 0..random.usize(1..4) {
                story += &change(&sandbox, &mut random);
                std::thread::sleep(Duration::from_millis(random.u64(..12)));
            }
        }
        catches_up(&sandbox, &command, &story);
    }
}

#[test]
fn an_append_maps_only_the_new_rows() {
    let (sandbox, command) = (Sandbox::with_samples(), "group logs.tsv --on user");
    let _watching = Watching::start(&sandbox, command);
    catches_up(&sandbox, command, "the start");
    let row = "newcomer\tview\t192.0.2.1\t2026-03-15 08:00:00\n";
    sandbox.append("logs.tsv", row);
    catches_up(&sandbox, command, "an append");
    let report = sandbox.json("r.json");
    assert_eq!((&report["run"], &report["jobs"][0]["counters"]["bytes_read"]), (&2.into(), &row.len().into()));
}

#[test]
fn a_broken_input_keeps_the_output_until_it_is_mended() {
    let (sandbox, command) = (Sandbox::with(&[("a.csv", "k,n\nx,1\n")]), "group a.csv --on k --agg 'sum(n)'");
    let _watching = Watching::start(&sandbox, command);
    catches_up(&sandbox, command, "the start");
    sandbox.append("a.csv", "x,oops\n");
    assert!(eventually(|| sandbox.read("log").contains("\"oops\"")));
    assert_eq!(sandbox.read("out.csv"), "k,count,sum_n\nx,1,1\n");
    sandbox.write("a.csv", "k,n\nx,1\nx,25");
    catches_up(&sandbox, command, "a save with no final line end");
}

#[test]
fn links_and_the_pipeline_file_are_followed() {
    let toml = "inputs.a.path = 'link.csv'\nsteps = [{op = 'filter', from = 'a'}]";
    let sandbox = Sandbox::with(&[("x/one.csv", "k,n\nx,1\n"), ("y/two.csv", "k,n\ny,2\n"), ("p.toml", toml)]);
    sandbox.sh("ln -s x/one.csv link.csv").succeeds();
    let _watching = Watching::start(&sandbox, "run p.toml");
    for change in [
        ":",
        "echo z,3 >> x/one.csv",
        "ln -sf y/two.csv link.csv",
        "echo w,4 >> y/two.csv",
        "sed s/filter/distinct/ p.toml > q; mv q p.toml",
    ] {
        sandbox.sh(change).succeeds();
        catches_up(&sandbox, "run p.toml", change);
    }
}

#[test]
fn a_folder_that_cannot_be_watched_is_no_change() {
    let sandbox = Sandbox::with(&[("d/a.csv", "k,n\nx,1\n")]);
    sandbox.sh("mkdir d/.hidden && ln -s .. d/.hidden/up").succeeds();
    let _watching = Watching::start(&sandbox, "filter d");
    catches_up(&sandbox, "filter d", "the start");
    sandbox.append("d/a.csv", "y,2\n");
    catches_up(&sandbox, "filter d", "an append");
    assert_eq!(sandbox.json("r.json")["run"], 2);
}
