//! The parallel reader against an independent one, at every split size.

use fastrand::Rng;
use tenon::{Budget, Engine};

use crate::support::{self, Sandbox, Table, delimited, result_of};

fn random_rows(random: &mut Rng) -> Table {
    let (width, pieces) =
        (random.usize(2..5), ["a", "bc", "é", ",", ";", "\t", "\"", "\n", "\r\n", " ", "\",\"", "\\"]);
    let variety = random.usize(2..=pieces.len());
    let cell = |random: &mut Rng| (0..random.usize(..4)).map(|_| pieces[random.usize(..variety)]).collect::<String>();
    // The first cell is never blank and the second never padded, which tenon reads in ways of its own.
    let row = |random: &mut Rng| {
        (0..width).map(|column| if column < 2 { "r" } else { "" }.to_owned() + &cell(random)).collect()
    };
    [(0..width).map(|column| format!("h{column}")).collect()]
        .into_iter()
        .chain((0..random.usize(1..8)).map(|_| row(random)))
        .collect()
}

fn read_at_every_split_size(name: &str, bytes: &[u8], options: &str, expected: &[Vec<String>]) {
    let sandbox = Sandbox::new();
    sandbox.write(name, bytes);
    let toml = format!("[inputs.t]\npath = '{name}'\n{options}\n[[steps]]\nop = 'filter'\nfrom = 't'");
    let engine = Engine::new(3, Budget::new(1 << 30)).unwrap();
    for size in 1..=bytes.len() {
        let rows = support::run(&sandbox, &toml, &engine.clone().with_split_size(size)).map(|run| result_of(&run));
        assert_eq!(rows.as_deref(), Ok(expected), "splits of {size} in {:?}", String::from_utf8_lossy(bytes));
    }
}

#[test]
fn delimited_text_reads_as_the_csv_crate_reads_it() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let (separator, name) = [(b',', "comma"), (b';', "semicolon"), (b'\t', "tab")][random.usize(..3)];
        let style = [csv::QuoteStyle::Necessary, csv::QuoteStyle::Always][random.usize(..2)];
        let end = [csv::Terminator::CRLF, csv::Terminator::Any(b'\n')][random.usize(..2)];
        let mut bytes = delimited(
            &random_rows(&mut random),
            csv::WriterBuilder::new().delimiter(separator).quote_style(style).terminator(end),
        );
        if random.bool() {
            bytes.extend(b"r5\" nail".iter().chain(&[separator]).chain(b"stray\" quotes"));
        }
        let mut reader = csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(&bytes[..]);
        let width = reader.headers().unwrap().len();
        let padded =
            |row: csv::StringRecord| row.iter().chain(std::iter::repeat("")).take(width).map(String::from).collect();
        let expected: Table = reader.records().map(|row| padded(row.unwrap())).collect();
        read_at_every_split_size(
            "t.csv",
            &bytes,
            &format!("delimiter = '{name}'\nheader = 'yes'\nskip = 0"),
            &expected,
        );
    }
}

#[test]
fn json_reads_as_serde_wrote_it() {
    for seed in 0..12 {
        let rows = random_rows(&mut Rng::with_seed(seed));
        let object =
            |row: &Vec<String>| rows[0].iter().cloned().zip(row.iter().cloned()).collect::<serde_json::Value>();
        let objects: Vec<_> = rows[1..].iter().map(object).collect();
        let text = match seed % 3 {
            0 => objects.iter().map(|object| format!("{object}\n")).collect(),
            1 => serde_json::to_string(&objects).unwrap(),
            _ => serde_json::to_string_pretty(&objects).unwrap(),
        };
        read_at_every_split_size("t.json", text.as_bytes(), "", &rows[1..]);
    }
}

#[test]
fn amazon_metadata_has_a_row_for_each_review() {
    let text = "# comment\r\nTotal items: 3\r\n\r\nId:   0\r\nASIN: 01\r\n  title: T\r\nId:  \r\n  discontinued product\r\n\r\n\
        Id:   1\r\nASIN: 02\r\n  title: A title: that\r\nruns on\r\n  group: Book\r\n  salesrank: -1\r\n  similar: 0\r\n  \
        categories: 1\r\n   |Books[1]\r\n  reviews: total: 2  downloaded: 2  avg rating: 5\r\n    \
        2000-7-8  cutomer:  A1  rating: 5  votes:  10  helpful:   9\r\n    2003-12-14  cutomer: A2  rating: 1  votes: 0  helpful: 0\r\n";
    let rows = [
        "1|02|A title: that runs on|Book||2000-07-08|A1|5|10|9",
        "1|02|A title: that runs on|Book||2003-12-14|A2|1|0|0",
    ];
    read_at_every_split_size("t.txt", text.as_bytes(), "", &rows.map(|row| row.split('|').map(String::from).collect()));
}

#[test]
fn utf16_that_ends_in_half_a_character_reads_alike() {
    read_at_every_split_size("t.txt", b"\xff\xfea\0b\0c", "", &[vec!["ab\u{fffd}".into()]]);
}
