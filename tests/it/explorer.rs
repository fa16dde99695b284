//! The explorer, driven as a user drives it.

use portable_pty::PtySize;

use crate::{
    support::{Sandbox, eventually},
    terminal::{ESC, Terminal},
};

const SMALL: (u16, u16) = (80, 24);

fn pets() -> Sandbox {
    Sandbox::with(&[
        ("owners.csv", "login,town\nann,Oslo\nbob,Rome\ncy,Oslo\ndi,Lima\n"),
        ("pets.csv", "pet,owner,kilos\nrex,ann,30\ntom,Bob,4\nkit,cy,10\nzip,ann,2\nstray,eve,5\n"),
    ])
}

#[test]
fn from_an_empty_start_to_a_saved_pipeline_that_gives_the_same_rows() {
    let sandbox = pets();
    let mut terminal = Terminal::explore(&sandbox, "", SMALL);
    terminal.press("/pets /own\r").shows("key of pets.csv +owner").press("\r").shows("1 of 3 ");
    terminal.shows("1 key would match but for case").press("m").shows("1 of 4 ");
    terminal.press("#to\t\rn\r2\t\tsu\tki\t)\r").shows("group join on town").shows("Oslo +3 +42").shows("Rome +1 +4");
    terminal
        .press("q")
        .shows("not saved")
        .press("nW\r")
        .shows("Saved pipeline.toml")
        .shows("watching · run 4")
        .press("q");
    assert!(terminal.ends());
    sandbox.sh("tenon run pipeline.toml").prints("town,count,sum_kilos\nOslo,3,42\nRome,1,4\n");
}

#[test]
fn both_demos_follow_an_appended_row() {
    let review = "\nId:   999\nASIN: X\n  title: T\n  group: Book\n  salesrank: 1\n    2004-1-1  cutomer: A0  rating: 5  votes: 1  helpful: 1\n";
    let log = "hugoh90\tfly\t192.0.2.1\t2026-03-15 08:00:00\n";
    for (demo, file, text, before, after, added) in [
        ("semijoin", "logs.tsv", log, "1,149", "1,150", "hugoh90 +fly"),
        ("difference", "amazon-meta.txt", review, "92", "93", "A0 "),
    ] {
        let sandbox = Sandbox::new();
        let mut terminal = Terminal::explore(&sandbox, &format!("demo {demo}"), (120, 30));
        terminal.shows(&format!("1 of {before} ")).press("jj").shows(&format!("3 of {before} "));
        sandbox.append(&format!("{}/{file}", sandbox.sh("ls").out.trim()), text);
        terminal.shows(&format!("3 of {after} ")).shows(&format!("{file} changed"));
        terminal.press("4").shows(r"\+1 added").shows(&format!(r"\+1 +{added}"));
    }
}

#[test]
fn a_table_can_be_sorted_filtered_searched_and_written() {
    let sandbox = pets();
    let mut terminal = Terminal::explore(&sandbox, "pets.csv", SMALL);
    terminal.press("\r").shows("1 of 5 ").press("llss").shows("1 +rex.*\n.*2 +kit.*\n.*3 +stray");
    terminal.press("fki\t < 10\r").shows(r"1 of 3 \(from 5\)").press("/ZIP\r").shows("no cell has that text");
    terminal.press("/zip\r").shows("3 of 3").press("w\x15pets.csv\r").shows("would be read as the input");
    terminal.press("w\x15owners.csv\r").shows("Replace it").press("y").shows("Wrote 3 rows");
    assert_eq!(sandbox.read("owners.csv"), "pet,owner,kilos\nstray,eve,5\ntom,Bob,4\nzip,ann,2\n");
    sandbox.append("pets.csv", "ace,di,9\n");
    terminal.shows(r"3 of 4 \(from 6\)").shows(r"1\+ ace");
}

#[test]
fn counters_and_shares_open_as_rows_and_feed_new_steps() {
    let sandbox = pets();
    let mut terminal = Terminal::explore(&sandbox, "pets.csv owners.csv", (130, 40));
    terminal
        .press("\r")
        .shows("many-to-one")
        .click("Unmatched records")
        .click("Unmatched records")
        .shows("unmatched records · result");
    terminal.shows("tom +Bob").shows("1 of 2 ").click("owners.csv only").press("\r").shows("bob +Rome.*\n.*di +Lima");
    terminal
        .press("n")
        .shows("Added a step")
        .shows("│ 2 rows")
        .press("\r\r")
        .shows("filter anti")
        .shows("bob +Rome")
        .shows("= anti");
    terminal.press("u").shows("owners.csv ⋈ pets.csv on login = owner · anti").press("d").shows("1 of 3 ").press("Y");
    terminal.shows("Copied tenon join pets.csv owners.csv --on owner --on login");
}

#[test]
fn an_error_leaves_the_last_result_marked_stale() {
    let sandbox = pets();
    let mut terminal = Terminal::explore(&sandbox, "pets.csv", SMALL);
    terminal.press("\r").shows("1 of 5 ");
    sandbox.append("pets.csv", "a,b,c,d\n");
    terminal.shows("✗ pets.csv, line 7").shows("stale").shows("rex +ann").press("p");
    sandbox.write("pets.csv", "pet,owner,kilos\nnew,al,1\n");
    terminal.press("p").shows("watching").shows("new +al");
}

#[test]
fn piped_input_leaves_the_keyboard_alive_and_is_never_obeyed() {
    let script = r#"printf 'name,n\n\033[2J\033]0;x\007,1\n東京,2\n' | NO_COLOR=1 "$TENON" --theme dark"#;
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(&sandbox, script, SMALL);
    terminal.shows("Work on standard input").press("\r").shows(r"1 +␛\[2J␛\]0;x␇ +1").shows("東京 +2").press("q");
    assert!(terminal.ends());
    assert!(!String::from_utf8_lossy(&terminal.bytes.lock()).contains("38;2;"));
}

#[test]
fn signals_give_the_terminal_back() {
    let sandbox = pets();
    // A shell with job control, which waits for a line before it goes on.
    let mut terminal = Terminal::start(&sandbox, r#"set -m; "$TENON"; jobs -p > pid; read; fg; exit"#, SMALL);
    terminal.shows("owners.csv").press("\x1a");
    assert!(eventually(|| !terminal.parser.lock().screen().alternate_screen()));
    assert!(eventually(|| sandbox.read("pid").ends_with('\n')));
    terminal.press("\r").shows("owners.csv");
    sandbox.sh("kill -TERM $(cat pid)").succeeds();
    assert!(!terminal.ends());
}

#[test]
fn random_keys_and_sizes_cause_no_panic() {
    let named = [
        "\r", "\r", "\r", "\t", "\t", ESC, ESC, "\x1b[Z", "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[5~", "\x1b[6~",
        "\x7f", "\x14", "é", "東",
    ];
    // No key quits, and the folder is too deep for the picker to climb out of the sandbox.
    let letters = "123456790 []<>#_!:?,'\"(=defghijklmnoprstuwxyzFGNOSTUWY";
    for (seed, arguments) in
        ["owners.csv pets.csv", "semijoin.toml", "difference.toml", "logs.tsv", "odd.csv odd.csv pets.csv"]
            .into_iter()
            .enumerate()
    {
        let (sandbox, mut random) = (pets(), fastrand::Rng::with_seed(seed as u64));
        let deep = "a/".repeat(30);
        sandbox.write(&format!("{deep}odd.csv"), "東京,\"x\ny\",\n\u{1b}[1m,e\u{301}\u{202e},1\n,,2\n");
        sandbox.sh(&format!("cp *.csv '{}'/sample-data/* {deep}", crate::support::ROOT)).succeeds();
        let mut terminal = Terminal::start(&sandbox, &format!("cd {deep}; exec \"$TENON\" {arguments}"), SMALL);
        terminal.shows(" tenon ");
        for _ in 0..900 {
            match random.u8(..40) {
                0 => {
                    let [cols, rows] =
                        [200, 60].map(|most| if random.bool() { random.u16(1..8) } else { random.u16(1..most) });
                    terminal.pty.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
                }
                1..4 => {
                    _ = terminal.press(&format!(
                        "\x1b[<{};{};{}M",
                        [0, 0, 64, 65][random.usize(..4)],
                        random.u8(1..90),
                        random.u8(1..30)
                    ))
                }
                4..18 => _ = terminal.press(named[random.usize(..named.len())]),
                _ => _ = terminal.press(&random.choice(letters.chars().collect::<Vec<_>>()).unwrap().to_string()),
            }
            std::thread::sleep(std::time::Duration::from_millis(2));
            if terminal.child.try_wait().unwrap().is_some() {
                panic!("seed {seed}:\n{}", terminal.screen());
            }
        }
        terminal.press("\x03\x03\x03");
        assert!(terminal.ends(), "seed {seed}:\n{}", terminal.screen());
    }
}

#[test]
fn a_burst_of_input_is_read_to_its_end_and_only_a_shell_can_suspend() {
    let sandbox = Sandbox::with_samples();
    let mut terminal = Terminal::explore(&sandbox, "semijoin.toml", (100, 30));
    assert!(terminal.shows("watching").press(&format!("{}\x1aq", "\x1b[<65;10;20M".repeat(200))).ends());
}
