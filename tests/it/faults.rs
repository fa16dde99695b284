//! Full disks, files that change under a run, and runs that are killed.

use std::{io::Read, process::Stdio};

use crate::support::Sandbox;

fn large() -> Sandbox {
    let rows = (0..100_000).fold("k,v\n".to_owned(), |text, row| text + &format!("key{row:06},{row:06}\n"));
    Sandbox::with(&[("t.csv", &rows), ("u.csv", &rows), ("out.csv", "old\n"), ("tmp/.keep", "")])
}

#[test]
fn a_full_disk_leaves_the_earlier_output() {
    let sandbox = large();
    sandbox.sh("ulimit -f 64; tenon filter t.csv -o out.csv").fails(1, &["out.csv", "free some space"]);
    sandbox
        .sh("ulimit -f 64; TMPDIR=tmp tenon distinct t.csv --memory 1M -o out.csv")
        .fails(1, &["temporary file", "TMPDIR"]);
    sandbox.sh("cat out.csv; ls -A . tmp").prints("old\n.:\nout.csv\nt.csv\ntmp\nu.csv\n\ntmp:\n.keep\n");
}

#[test]
fn an_unreadable_input_leaves_the_earlier_output() {
    let sandbox = large();
    sandbox.sh("tenon filter tt.csv -o out.csv").fails(1, &["tt.csv", "did you mean \"t.csv\"?"]);
    sandbox.sh("ln -s loop loop; tenon filter loop -o out.csv").fails(1, &["loop"]);
    assert_eq!(sandbox.read("out.csv"), "old\n");
}

/// Starts a join, and lets `meddle` act while it is stuck in its last job behind an unread pipe.
fn meddled(sandbox: &Sandbox, options: &str, meddle: impl FnOnce(&mut std::process::Child)) -> std::process::Output {
    let script = format!("TMPDIR=tmp exec tenon join t.csv u.csv --on k --threads 1 --split-size 4K {options}");
    let mut child = sandbox.shell(&script).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 1000]).unwrap();
    meddle(&mut child);
    child.wait_with_output().unwrap()
}

#[test]
fn a_file_that_changes_between_passes_never_gives_a_mixed_result() {
    let edit = "printf x | dd of=t.csv bs=1 seek=1500000 conv=notrunc";
    for (change, cause) in [(edit, "rewritten"), ("dd if=/dev/null of=t.csv bs=1 seek=1000000", "cut short")] {
        let sandbox = large();
        let output = meddled(&sandbox, "--strategy semijoin", |_| _ = sandbox.sh(change).succeeds());
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn rows_appended_during_a_run_are_no_part_of_it() {
    let sandbox = large();
    let expected = sandbox.sh("tenon join t.csv u.csv --on k").out;
    let output = meddled(&sandbox, "--strategy semijoin", |_| sandbox.append("t.csv", "key000001,late\n"));
    assert!(output.status.success() && output.stdout == expected.as_bytes()[1000..]);
}

#[test]
fn a_killed_run_leaves_no_temporary_file() {
    let sandbox = large();
    meddled(&sandbox, "--strategy repartition --memory 1M", |child| child.kill().unwrap());
    sandbox.sh("ls -A tmp").prints(".keep\n");
}

#[test]
fn a_closed_pipe_is_no_error() {
    large().sh("tenon filter t.csv | head -n 1").prints("k,v\n");
    large().sh("tenon filter t.csv --keep k | head -n 1; LC_ALL=C ls k/result").prints("k,v\n_SUCCESS\npart-00000\n");
}
