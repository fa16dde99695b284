//! Files as people really save them.

use crate::support::Sandbox;

const CLEAN: &str = "id,name,total\n1,Zoë,1234.5\n2,Bo,7\n3,Zoë,0.25\n";
const SUMS: &str = "tenon group t.csv --on name --where 'id > 0' --agg 'sum(total)' --to csv | tail -n +2";

#[test]
fn every_way_to_save_a_table_gives_the_same_sums() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
        CLEAN.replace("1234.5", "\"1,234.5\""),
        CLEAN.replace("id,name,total", " ID ,Name,TOTAL"),
        CLEAN.replacen("Zoë", "Zoe\u{308} ", 1),
        format!("Sales, by name\nMarch,,\n\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf16]) {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", &bytes);
        assert_eq!(sandbox.sh(SUMS).out, "Bo,1,7\nZoë,2,1234.75\n", "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn what_is_ambiguous_or_broken_names_its_cause() {
    for (bytes, phrases) in [
        (&b"id;name;total\n1;a;1.250\n"[..], &["line 2", "1.250", "--decimal"][..]),
        (b"id,name,total\n1,a,5\n2,\"b,5\n3,c,5\n", &["line 3", "never closes"]),
        (b"id,name,total\n1,a,5\n2,b,5,6\n", &["line 3", "4 cells", "--bad-rows skip"]),
        (b"id,name,total\n1,Zo\xeb,5\n", &["line 2", "--encoding"]),
        (b"id,name,total\n1,a,five\n", &["line 2", "\"five\"", "not a number"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", bytes);
        sandbox.sh(SUMS).fails(1, phrases);
    }
}

#[test]
fn bad_and_short_rows_are_counted() {
    let sandbox = Sandbox::with(&[("t.csv", "a,b\n1,2\n3,4,5\n6\nTotal,2\n")]);
    sandbox.sh("tenon filter t.csv --bad-rows skip").prints("a,b\n1,2\n6,\nTotal,2\n").says(&[
        "skipped 1 bad row",
        "line 3",
        "padded 1 short row",
        "looks like a total",
    ]);
}

#[test]
fn lists_and_key_value_text_lose_no_line() {
    let sandbox = Sandbox::with(&[
        ("a.txt", "pear, ripe\napple\nfig\n"),
        ("b.txt", "fig\n"),
        ("kv", "fig\t1\t\"x\nyam\t2\nkiwi\n"),
    ]);
    sandbox.sh("tenon set difference a.txt b.txt").prints("apple\npear, ripe\n").has_no_warning();
    sandbox.sh("tenon filter kv").prints(&sandbox.read("kv"));
    sandbox.sh("tenon join kv b.txt --how semi").prints("fig\t1\t\"x\n");
}

#[test]
fn a_folder_is_one_table() {
    let files = [
        ("d/year=2024/a.csv", "k,v\nx,1\n"),
        ("d/year=2025/b.csv", "V,k\n2,y\n"),
        ("d/_SUCCESS", ""),
        ("d/.crc", "junk"),
    ];
    let sandbox = Sandbox::with(&files);
    sandbox.sh("tenon filter d").prints("k,v,year\nx,1,2024\ny,2,2025\n");
    sandbox.sh("tenon filter 'd/*/b.*'").prints("V,k,year\n2,y,2025\n");
    sandbox.sh("mkdir none; tenon filter none").fails(1, &["no files"]);
}

#[test]
fn pipes_can_be_read_twice() {
    let sandbox = Sandbox::with(&[("t.csv", CLEAN)]);
    let expected = sandbox.sh("tenon join t.csv t.csv --on id --to csv").out;
    sandbox
        .sh("gzip -c t.csv | tenon join - <(cat t.csv) --on id --strategy semijoin --split-size 9")
        .prints(&expected);
}

#[test]
fn a_pattern_makes_rows_of_a_log() {
    let sandbox = Sandbox::with(&[("a.log", "GET /a 200\nstarting\nGET /b 404\nGET /a 500\n")]);
    sandbox
        .sh(r"tenon group a.log --pattern 'GET (?<path>\S+) (?<status>\d+)' --on path --agg 'max(status)'")
        .prints("path\tcount\tmax_status\n/a\t2\t500\n/b\t1\t404\n")
        .says(&["1 line did not match"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = Sandbox::with(&[
        ("t.csv", CLEAN),
        ("wide.csv", &"a,".repeat(17_000).repeat(2)),
        ("deep.jsonl", &"{\"a\":".repeat(200)),
    ]);
    sandbox.sh("tenon filter wide.csv --header no").fails(1, &["16,384"]);
    sandbox.sh("tenon filter deep.jsonl").fails(1, &["128"]);
    sandbox
        .sh(&format!("tenon filter t.csv --where '{}id > 1{}'", "(".repeat(200), ")".repeat(200)))
        .fails(2, &["128"]);
    sandbox.sh(&format!("tenon set union {}", "t.csv ".repeat(65))).fails(2, &["64"]);
    sandbox.sh(&format!("tenon set intersection {} --on id", "t.csv ".repeat(64))).prints("id\n1\n2\n3\n");
    sandbox.write("long.csv", [CLEAN.as_bytes(), &vec![b'x'; 65 << 20]].concat());
    sandbox.sh("tenon filter long.csv").fails(1, &["64 MiB"]);
}
