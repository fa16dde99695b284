//! The real program in a pseudo-terminal.

use std::{
    io::{Read, Write},
    sync::Arc,
};

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{PROGRAM, Sandbox, eventually};

/// Escape as the keyboard protocol spells it, so that it can't run together with the next key.
pub const ESC: &str = "\x1b[27u";

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    pub pty: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    pub parser: Arc<Mutex<vt100::Parser>>,
    /// Everything that the program has written.
    pub bytes: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    /// Runs a shell script, in which `$TENON` is the program.
    pub fn start(sandbox: &Sandbox, script: &str, (cols, rows): (u16, u16)) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new("bash");
        command.args(["-c", script]);
        command.cwd(sandbox.path(""));
        command.env("TENON", PROGRAM);
        command.env("TMPDIR", sandbox.path(""));
        ["NO_COLOR", "TENON_THEME"].into_iter().for_each(|name| command.env_remove(name));
        let (mut output, keys) = (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
        let (parser, bytes) = (
            Arc::new(Mutex::new(vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0))),
            Arc::default(),
        );
        let terminal =
            Self { child: pair.slave.spawn_command(command).unwrap(), pty: pair.master, keys, parser, bytes };
        let (parser, bytes, mut buffer) = (terminal.parser.clone(), terminal.bytes.clone(), vec![0; 1 << 16]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                bytes.lock().extend(&buffer[..length]);
                parser.lock().process(&buffer[..length]);
            }
        });
        terminal
    }

    /// The explorer, once it has taken the terminal.
    pub fn explore(sandbox: &Sandbox, arguments: &str, size: (u16, u16)) -> Self {
        let mut terminal = Self::start(sandbox, &format!("exec \"$TENON\" {arguments}"), size);
        terminal.shows(" tenon ");
        terminal
    }

    pub fn screen(&self) -> String {
        let parser = self.parser.lock();
        parser.screen().rows(0, parser.screen().size().1.get()).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until the screen matches a regular expression.
    #[track_caller]
    pub fn shows(&mut self, pattern: &str) -> &mut Self {
        let regex = regex::Regex::new(pattern).unwrap();
        assert!(eventually(|| regex.is_match(&self.screen())), "no {pattern} in\n{}", self.screen());
        self
    }

    /// Clicks on the first place that shows this text.
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.shows(&regex::escape(text)).screen();
        let (row, before) =
            screen.lines().enumerate().find_map(|(row, line)| Some((row, line.split_once(text)?.0))).unwrap();
        self.press(&format!("\x1b[<0;{};{}M", before.chars().count() + 1, row + 1))
    }

    /// Waits for the end, checks that the terminal is as it was, and says whether the program succeeded.
    #[track_caller]
    pub fn ends(&mut self) -> bool {
        assert!(eventually(|| self.child.try_wait().unwrap().is_some()), "it goes on:\n{}", self.screen());
        let is_restored = |screen: &vt100::Screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        assert!(eventually(|| is_restored(self.parser.lock().screen())));
        self.child.wait().unwrap().success()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}
