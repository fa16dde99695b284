//! Commands, expressions and pipeline files.

use crate::support::Sandbox;

const PEOPLE: &str = "name,age,state\nann,30,CA\nbob,,OR\ncy,7,ca\ndi o'day,NA,\n";

#[test]
fn the_semi_join_has_three_jobs_and_keeps_their_output() {
    let sandbox = Sandbox::with(&[
        ("log.tsv", "user\tact\nbo\tin\nal\tin\nbo\tout\nzed\tin\n"),
        ("users.tsv", "user\tage\nal\t1\nbo\t2\ncy\t3\n"),
    ]);
    sandbox
        .sh("tenon join log.tsv users.tsv --strategy semijoin --keep k --report r.json")
        .prints("user\tact\tage\nbo\tin\t2\nal\tin\t1\nbo\tout\t2\n")
        .says(&["3 of 4 left rows found a partner"]);
    sandbox.sh("cat k/unique/part-* k/filtered/part-* k/*/_SUCCESS").prints("al\nbo\nzed\nal\t1\nbo\t2\n");
    let job = |job: &serde_json::Value| {
        format!("{} {} {}", job["name"], job["counters"]["map_input_records"], job["output_records"])
    };
    let jobs: Vec<_> = sandbox.json("r.json")["jobs"].as_array().unwrap().iter().map(job).collect();
    assert_eq!(jobs, ["\"unique\" 4 3", "\"filtered\" 3 2", "\"result\" 4 3"]);
}

#[test]
fn the_sample_difference_is_what_its_steps_give_one_by_one() {
    let sandbox = Sandbox::with_samples();
    let top = "tenon distinct amazon-meta.txt --on customer --where 'salesrank < 100'";
    let frequent = "tenon group amazon-meta.txt --on customer --having 'count > 100' --select customer";
    let expected =
        sandbox.sh(&format!("echo customer; LC_ALL=C comm -23 <({top} | tail -n +2) <({frequent} | tail -n +2)")).out;
    assert_eq!(expected.lines().count(), 93);
    sandbox.sh("tenon run difference.toml").prints(&expected).has_no_warning();
}

#[test]
fn conditions_follow_sql() {
    let sandbox = Sandbox::with(&[("p.csv", PEOPLE)]);
    for (condition, names) in [
        ("age > 8", "ann"),
        ("age > '8'", "di o'day"),
        ("not age > 8", "cy"),
        ("age is null", "bob"),
        ("age between 7 and 29.5 or state = 'OR'", "bob cy"),
        ("state not in ('CA', 'OR')", "cy"),
        ("state ilike 'c_'", "ann cy"),
        ("name like '%''%'", "di o'day"),
        ("name ~ '^[ab]' and 10 < \"AGE\"", "ann"),
        ("name > state", "ann bob cy"),
    ] {
        let outcome =
            sandbox.sh(&format!("tenon filter p.csv --select name --where {}", shlex::try_quote(condition).unwrap()));
        assert_eq!(outcome.succeeds().out.lines().skip(1).collect::<Vec<_>>().join(" "), names, "{condition}");
    }
}

#[test]
fn sums_are_exact() {
    let sandbox =
        Sandbox::with(&[("t.csv", "k,v\na,0.10\na,0.2\nb,99999999999999999999999999999999999999\nb,2\nc,NA\n")]);
    let sum = format!("1{}1", "0".repeat(37));
    sandbox
        .sh("tenon group t.csv --on k --agg 'sum(v)' --agg 'mean(v)' --select k,sum_v,mean_v")
        .prints(&format!("k,sum_v,mean_v\na,0.30,0.15\nb,{sum},5{}.5\nc,,\n", "0".repeat(37)))
        .says(&["warning:", "1 cell for a missing number"]);
}

#[test]
fn a_wrong_command_exits_with_2_and_names_the_remedy() {
    let sandbox = Sandbox::with(&[
        ("p.csv", PEOPLE),
        ("p.toml", "[inputs.p]\npath = 'p.csv'\n[[steps]]\nop = 'filter'\nfrom = 'p'\nwher = 'x'\n"),
    ]);
    for (command, phrases) in [
        ("group p.csv --on stat", &["no column \"stat\"", "did you mean \"state\"?"][..]),
        ("filter p.csv --where 'age >'", &["--where", "found the end"]),
        ("filter p.csv --where 'state = CA'", &["single quotes"]),
        ("join p.csv p.csv", &["more than one column name", "--on name"]),
        ("filter p.csv -o p.csv", &["input"]),
        ("run p.toml", &["p.toml, line 6", "did you mean \"where\"?"]),
        ("p.csv", &["needs a terminal", "tenon join"]),
    ] {
        sandbox.sh(&format!("tenon {command}")).fails(2, phrases);
    }
    assert_eq!(sandbox.read("p.csv"), PEOPLE);
}

/// Files of a released version must open in every later one. This text is never to be changed.
#[test]
fn a_pipeline_file_of_version_1_runs() {
    let toml = r#"version = 1
        [inputs.people]
        path = "../p.csv"
        format = "csv"
        delimiter = ","
        quote = '"'
        header = "yes"
        skip = 0
        encoding = "utf-8"
        decimal = "."
        date-order = "dmy"
        bad-rows = "skip"
        [[steps]]
        name = "states"
        op = "group"
        from = "people"
        on = "state"
        match = "case"
        agg = ["sum(age)", "distinct(name)"]
        having = "count > 1"
        [[steps]]
        name = "result"
        op = "join"
        from = ["people", "states"]
        on = ["state", "1"]
        where = ["age is not null", ""]
        how = "left"
        strategy = "replicated"
        select = "name,sum_age"
        sort = true
        min-match = 0.25"#;
    let sandbox =
        Sandbox::with(&[("p.csv", PEOPLE), ("saved/p.toml", toml), ("other.csv", "name,age,state\nx,1,A\ny,2,A\n")]);
    sandbox.sh("tenon run saved/p.toml").prints("name,sum_age\ndi o'day,\nann,37\ncy,\n");
    sandbox.sh("tenon run saved/p.toml --input people=other.csv").prints("name,sum_age\nx,3\ny,3\n");
}

#[test]
fn messages_show_control_characters() {
    let sandbox = Sandbox::with(&[("t.csv", "k,v\na,1\nb,\x1b[2J\n")]);
    sandbox.sh("tenon group t.csv --on k --agg 'sum(v)'").fails(1, &["t.csv, line 3", "␛[2J"]);
}

#[test]
fn a_doubtful_number_matters_to_a_maximum_only_among_numbers() {
    let sandbox = Sandbox::with(&[("text.csv", "k;v\na;1.250\na;beta\n"), ("numbers.csv", "k;v\na;1.250\na;3\n")]);
    for size in ["1", "1M"] {
        sandbox
            .sh(&format!("tenon group text.csv --on k --agg 'max(v)' --split-size {size}"))
            .prints("k,count,max_v\na,2,beta\n");
        sandbox
            .sh(&format!("tenon group numbers.csv --on k --agg 'max(v)' --split-size {size}"))
            .fails(1, &["line 2", "--decimal"]);
    }
}
