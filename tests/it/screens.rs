//! A snapshot of each screen, small and large.

use regex::{Captures, Regex};

use crate::{
    support::Sandbox,
    terminal::{ESC, Terminal},
};

/// The screen without what depends on the clock.
fn timeless(screen: &str) -> String {
    let times =
        Regex::new(r"[ \d]{3}\d ms|[ \d]\d\.\d\d s|\d\d:\d\d:\d\d +[\d,]+ rows|changed \d\d:\d\d:\d\d").unwrap();
    let screen = times.replace_all(screen, |time: &Captures<'_>| match time[0].rsplit_once(':') {
        Some((before, after)) => format!("{}hh:mm:ss{}", &before[..before.len() - 5], &after[2..]),
        None => "   time".into(),
    });
    let charts = Regex::new(r"(worker \d +|┃ time +time )([·█▓▒▁▂▃▄▅▆▇]+)").unwrap();
    charts
        .replace_all(&screen, |chart: &Captures<'_>| format!("{}{}", &chart[1], "~".repeat(chart[2].chars().count())))
        .into()
}

#[test]
fn every_screen_looks_as_it_did() {
    for size in [(80, 24), (160, 48)] {
        let sandbox = Sandbox::with_samples();
        let mut terminal = Terminal::explore(&sandbox, "--threads 1", size);
        let mut look = |name: &str, keys: &str, signs: &[&str]| {
            terminal.press(keys);
            signs.iter().for_each(|sign| _ = terminal.shows(sign));
            let name = format!("{name}-{}x{}", size.0, size.1);
            // A frame can arrive in parts, so the screen gets time to become the one on record.
            let recorded = std::fs::read_to_string(format!("{}/tests/it/snapshots/{name}.snap", crate::support::ROOT));
            match recorded.ok().filter(|_| std::env::var_os("INSTA_UPDATE").is_none()) {
                Some(recorded) => {
                    _ = crate::support::eventually(|| {
                        recorded.trim_end().ends_with(timeless(&terminal.screen()).trim_end())
                    })
                }
                None => std::thread::sleep(std::time::Duration::from_millis(500)),
            }
            insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
                insta::assert_snapshot!(name, timeless(&terminal.screen()));
            });
        };
        look("picker", "jj j", &["jonasb36"]);
        look("form", "\r", &["overlap"]);
        look("rows", "\r", &["1 of 1,149", "m matches"]);
        look("row", "\r", &["Row 1"]);
        look("trace", "t", &["in 14 rows"]);
        look("profile", &format!("{ESC}lllli"), &["Histogram"]);
        look("notes", &format!("{ESC}!"), &["Notes"]);
        look("help", &format!("{ESC}?"), &["The dashboard"]);
        look("palette", &format!("{ESC}:write"), &[": write"]);
        look("unmatched", &format!("{ESC}3"), &["1 of 51"]);
        look("keys", "[[2", &["1 of 77"]);
        look("tasks", "5", &["Partitions"]);
        sandbox.append("logs.tsv", "hugoh90\tfly\t192.0.2.1\t2026-03-15 08:00:00\n");
        look("changes", "4", &[r"\+1 added"]);
        look("runs", "6", &["baseline"]);
    }
}
