//! Formats other than delimited text, in and out.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::support::{ROOT, Sandbox};

const AWKWARD: &str = "k,text\n007,\"a,b\"\n x ,\"\"\"q\"\" and\ttab\"\nnée,\"two\nlines\"\n\"\",\nNA,\\N\n";

#[test]
fn whatever_is_written_reads_back_the_same() {
    let sandbox = Sandbox::with(&[("t.csv", AWKWARD)]);
    for name in ["o.csv", "o.tsv", "o.jsonl", "o.parquet", "o.arrow", "o.csv.gz", "o.jsonl.zst"] {
        sandbox
            .sh(&format!("tenon filter t.csv -o {name} && tenon filter {name} --to csv --select k,text"))
            .prints(AWKWARD);
    }
}

#[test]
fn types_survive_from_typed_input_to_typed_output() {
    let json = "{\"n\":7,\"x\":1.5,\"yes\":true,\"s\":\"7\",\"a.b\":null}\n{\"n\":-9007199254740993,\"x\":2,\"yes\":null,\"s\":null,\"a.b\":\"z\"}\n";
    let sandbox = Sandbox::with(&[("t.jsonl", json)]);
    sandbox
        .sh("tenon filter t.jsonl -o t.parquet && tenon filter t.parquet -o t.arrow && tenon filter t.arrow --to jsonl")
        .prints(json);
}

#[test]
fn any_format_joins_to_any_other() {
    let sandbox = Sandbox::with(&[
        ("t.json", r#"[{"\u0069d": 7.0, "who": {"name": "\u0061l"}}, {"id": 8, "late": [1]}]"#),
        ("k.csv", "id,v\n7,x\n8,y\n9,z\n"),
    ]);
    for name in ["t.json", "t.parquet", "t.arrow"] {
        let convert = if name == "t.json" { String::new() } else { format!("tenon filter t.json -o {name} &&") };
        sandbox.sh(&format!("{convert} tenon join k.csv {name}")).prints("id,v,who.name,late\n7,x,al,\n8,y,,[1]\n");
    }
}

#[test]
fn a_workbook_is_read_below_its_title() {
    let (sandbox, mut book) = (Sandbox::new(), Workbook::new());
    book.add_worksheet().write(0, 0, "notes").unwrap();
    let sheet = book.add_worksheet().set_name("Sales").unwrap();
    sheet.write(0, 1, "Sales in March").unwrap().write_row(2, 1, ["id", "day", "total"]).unwrap();
    for (row, id, total) in [(3, "007", 2.5), (4, "8", 10.0)] {
        let day = ExcelDateTime::from_ymd(2024, 3, row as u8).unwrap();
        sheet
            .write(row, 1, id)
            .unwrap()
            .write_with_format(row, 2, day, &Format::new().set_num_format("d/m/yy"))
            .unwrap();
        sheet.write(row, 3, total).unwrap();
    }
    book.save(sandbox.path("t.xlsx")).unwrap();
    sandbox
        .sh("tenon filter t.xlsx --sheet sales --to csv")
        .prints("id,day,total\n007,2024-03-03,2.5\n8,2024-03-04,10\n");
    sandbox.sh("tenon distinct t.xlsx --on id").prints("id\n007\n8\n").says(&["read the sheet \"Sales\""]);
    sandbox.sh("tenon filter t.xlsx --sheet sale").fails(2, &["did you mean \"Sales\"?"]);
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let sandbox = Sandbox::with(&[("t.csv", AWKWARD)]);
    for name in ["o.parquet", "o.arrow", "o.csv.gz", "o.csv.zst"] {
        sandbox
            .sh(&format!("tenon filter t.csv -o {name} && head -c 40 {name} > cut.{name} && tenon filter cut.{name}"))
            .fails(1, &["error: cut."]);
    }
}

#[test]
fn an_output_of_many_parts_has_the_same_bytes_at_any_split_size() {
    let row = |n: usize| {
        format!("{{\"n\":{n},\"few\":{},\"x\":{}}}\n", ["\"a\"", "null", "\"é\""][n % 3], ["0.25", "null"][n % 7 / 6])
    };
    let json: String = (0..70_000).map(row).collect();
    let sandbox = Sandbox::with(&[("t.jsonl", &json)]);
    sandbox.sh("tenon filter t.jsonl -o t.parquet").succeeds();
    let pairs =
        [("t.jsonl", "o.parquet"), ("t.parquet", "o.arrow"), ("t.parquet", "o.jsonl.gz"), ("t.parquet", "o.jsonl.zst")];
    for (input, output) in pairs {
        // A small budget makes small groups.
        let write = format!("tenon filter {input} --where 'n <> 3' --memory 16M -o {output}");
        sandbox.sh(&format!("{write} --threads 1 && mv {output} first")).succeeds();
        sandbox.sh(&format!("{write} --threads 4 --split-size 7000 && cmp first {output}")).succeeds();
        assert!(
            sandbox.sh(&format!("tenon filter {output} --to jsonl")).succeeds().out == json.replace(&row(3), ""),
            "{output}"
        );
    }
}

#[test]
fn a_cell_that_is_not_utf8_is_named_by_its_line_when_it_must_be_typed() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", b"k,v\na,\xc3\nb,\xa9\n");
    for name in ["o.parquet", "o.arrow", "o.jsonl"] {
        sandbox.sh(&format!("tenon filter t.csv -o {name}")).fails(1, &["t.csv, line 2", "--encoding"]);
    }
}

fn with_pyarrows_files() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["types.parquet", "types.arrows", "int96.parquet"] {
        std::fs::copy(format!("{ROOT}/tests/it/pyarrow/{name}"), sandbox.path(name)).unwrap();
    }
    sandbox
}

#[test]
fn other_writers_types_keep_their_values() {
    let sandbox = with_pyarrows_files();
    let expected = "k\tuntil\ttook\tx\tat\tlists\ttags\n\
        1\t9999-12-31 00:00:00\tPT9S\t9\t00:00:05\t[[0.37970486136133474]]\t[\"a\"]\n\
        1\t2024-01-01 12:00:00\tPT10S\t10\t01:00:00\t[]\t[\"b\",\"a\"]\n1\t\t\t-inf\t\t\t\n";
    for name in ["types.parquet", "types.arrows"] {
        sandbox.sh(&format!("tenon filter {name} -o o.parquet && tenon filter o.parquet")).prints(expected);
    }
    sandbox.sh("tenon distinct int96.parquet").prints("until\n2024-01-01 12:00:00\n9999-12-31 00:00:00\n");
    sandbox.sh("cat types.arrows types.arrows | tenon filter -").fails(1, &["does not end where the file does"]);
}

#[test]
fn typed_values_compare_by_what_they_stand_for() {
    let sandbox = with_pyarrows_files();
    sandbox
        .sh("tenon group types.parquet --on k --agg 'max(took), sum(took), min(x), max(x)'")
        .prints("k\tcount\tmax_took\tsum_took\tmin_x\tmax_x\n1\t3\tPT10S\t19\t-inf\t10\n");
    sandbox.sh("tenon group types.parquet --on k --agg 'sum(x)'").fails(1, &["row 3", "infinity"]);
    for time in ["2024-01-01T12:00", "2024-01-01 14:00:00+02:00"] {
        sandbox.sh(&format!("tenon filter types.parquet --where \"until = '{time}'\" --select x")).prints("x\n10\n");
    }
}

#[test]
fn a_full_disk_is_named_in_every_format() {
    let sandbox = Sandbox::with_samples();
    for format in ["csv", "jsonl", "parquet", "arrow"] {
        sandbox.sh(&format!("ulimit -f 1; tenon filter logs.tsv -o o.{format}")).fails(1, &["free some space"]);
    }
}
