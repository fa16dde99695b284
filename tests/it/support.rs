//! A scratch folder in which to run the real program.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tenon");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub type Table = Vec<Vec<String>>;

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub script: String,
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub fn with_samples() -> Self {
        let sandbox = Self::new();
        sandbox.sh(&format!("cp {}/* .", shlex::try_quote(&format!("{ROOT}/sample-data")).unwrap())).prints("");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        fs::File::options().append(true).open(self.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// The file's text, or nothing if it is not there.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap_or_default()
    }

    /// A shell in the folder, with the program on its path.
    pub fn shell(&self, script: &str) -> Command {
        let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", script]).current_dir(&self.0).env("PATH", path);
        command
    }

    pub fn sh(&self, script: &str) -> Outcome {
        let output = self.shell(script).output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        assert!(!err.contains("panicked"), "{script}: {err}");
        Outcome { script: script.into(), status: output.status.code().unwrap_or(-1), out, err }
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        assert_eq!(self.status, 0, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(&self, expected: &str) -> &Self {
        assert_eq!(self.succeeds().out, expected, "{}\n{}", self.script, self.err);
        self
    }

    /// Standard error has each of these.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) -> &Self {
        phrases.iter().for_each(|phrase| assert!(self.err.contains(phrase), "no {phrase:?} in {self:#?}"));
        self
    }

    #[track_caller]
    pub fn fails(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.says(phrases).status, status, "{self:#?}");
    }

    #[track_caller]
    pub fn has_no_warning(&self) {
        assert!(!self.succeeds().err.contains("warning:"), "{self:#?}");
    }
}

/// Waits for something that is sure to happen. The patience only keeps a failure from hanging.
pub fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// Delimited text, from a writer that is not tenon's.
pub fn delimited(rows: &[Vec<String>], builder: &mut csv::WriterBuilder) -> Vec<u8> {
    let mut writer = builder.from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

/// Runs a pipeline through the library.
pub fn run(sandbox: &Sandbox, toml: &str, engine: &tenon::Engine) -> tenon::Result<std::sync::Arc<tenon::Run>> {
    tenon::run(&tenon::Pipeline::from_toml(toml, &sandbox.path("pipeline.toml"))?, engine)
}

pub fn result_of(run: &tenon::Run) -> Table {
    run.result().unwrap().rows(0..u64::MAX).unwrap()
}
