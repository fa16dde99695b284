//! The manual's commands work as it shows them, and its generated parts are current.

use std::fs;

use crate::support::{ROOT, Sandbox};

fn page(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{name}")).unwrap()
}

/// In a `console` block, a line that starts with `$` is a command, and the lines after it are its standard output.
#[test]
fn commands_print_what_the_pages_show() {
    for name in
        ["README.md", "docs/tutorial.md", "docs/cookbook.md", "docs/reference.md", "docs/formats.md", "docs/spark.md"]
    {
        let (sandbox, text) = (Sandbox::with_samples(), page(name));
        let blocks = text.split("```console").skip(1).map(|block| block.split("```").next().unwrap());
        let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
        assert!(!examples.is_empty(), "{name} has no examples");
        for example in examples {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            // `head` closes its pipe early, which other programs take for a failure.
            let outcome = sandbox.sh(&format!("set +o pipefail; {command}"));
            assert_eq!(outcome.succeeds().out.trim_end(), shown.trim_end(), "{name}: {command}");
        }
    }
}

#[test]
fn the_list_of_keys_is_current() {
    let keys = Sandbox::new().sh("tenon keys").out;
    assert!(
        keys.contains("| `q`") && page("docs/explorer.md").ends_with(&keys),
        "end docs/explorer.md with `tenon keys`"
    );
}

#[test]
fn the_reference_has_every_option_and_counter() {
    let (sandbox, reference) = (Sandbox::new(), page("docs/reference.md"));
    let help =
        sandbox.sh("for command in demo join set distinct group filter run sql; do tenon $command --help; done").out;
    let option = regex::Regex::new("--[a-z-]+").unwrap();
    let options = option.find_iter(&help).map(|found| found.as_str()).filter(|option| *option != "--help");
    let counters = tenon::Tally::default().iter().map(|(counter, _)| counter.name()).collect::<Vec<_>>();
    options
        .chain(counters)
        .for_each(|name| assert!(reference.contains(&format!("`{name}")), "{name} is not in the reference"));
}

#[test]
fn completions_and_the_man_page_have_the_options() {
    for command in ["completions bash", "completions zsh", "completions fish", "man | tr -d '\\\\'"] {
        assert!(Sandbox::new().sh(&format!("tenon {command}")).succeeds().out.contains("min-match"), "{command}");
    }
}
