//! The terminal's modes, its input, and the signals that must leave it as it was found.

use std::{
    io::{self, BufWriter, IsTerminal, Stdout},
    mem::ManuallyDrop,
    os::unix::fs::FileTypeExt,
    sync::atomic::{AtomicBool, Ordering},
};

use crossterm::{
    clipboard::CopyToClipboard,
    cursor,
    event::{self, Event, KeyEvent, KeyEventKind, MouseEvent, MouseEventKind},
    execute, terminal,
};
use parking_lot::Mutex;
use ratatui::{backend::CrosstermBackend, buffer::Buffer, layout::Position};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
};
use signal_hook::{
    consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use crate::{
    data::{Error, Result},
    spark,
};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// Held for a frame, so that a signal does not restore the terminal in the middle of one.
static DRAWING: Mutex<()> = Mutex::new(());

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Mouse(MouseEvent),
    Resized,
    /// The process goes on after Ctrl-Z.
    Resumed,
    /// The terminal is gone.
    Closed,
}

/// Whether standard input is data rather than the keyboard.
pub fn is_piped() -> bool {
    let is_device = std::fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.file_type().is_char_device());
    !io::stdin().is_terminal() && !is_device
}

/// Gives the terminal back, and says whether the explorer had it.
pub fn restore_terminal() -> bool {
    let was_taken = IS_TAKEN.swap(false, Ordering::SeqCst);
    if was_taken {
        // If the terminal is gone, there is nothing to restore.
        _ = execute!(
            io::stdout(),
            event::DisableBracketedPaste,
            event::DisableMouseCapture,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
        _ = terminal::disable_raw_mode();
    }
    was_taken
}

fn take_terminal() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(io::stdout(), terminal::EnterAlternateScreen, event::EnableMouseCapture, event::EnableBracketedPaste)
}

fn fault(error: io::Error) -> Error {
    Error::io("the terminal", error)
}

/// Dropping it restores the terminal. ratatui's own drop would panic if the terminal is gone.
pub struct Terminal(ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Terminal {
    pub fn open(send: impl Fn(Input) + Clone + Send + 'static) -> Result<Self> {
        let signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT]).map_err(fault)?;
        let backend = CrosstermBackend::new(BufWriter::with_capacity(256 << 10, io::stdout()));
        let terminal = Self(ManuallyDrop::new(ratatui::Terminal::new(backend).map_err(fault)?));
        take_terminal().map_err(fault)?;
        let (send_signal, send_closed) = (send.clone(), send.clone());
        std::thread::spawn(move || hear_hangup(send_closed));
        std::thread::spawn(move || hear_signals(signals, send_signal));
        std::thread::spawn(move || hear_input(send));
        Ok(terminal)
    }

    /// `draw` returns where the text cursor is, if anything is being typed.
    pub fn draw(&mut self, draw: impl FnOnce(&mut Buffer) -> Option<Position>) -> Result<()> {
        let _drawing = DRAWING.lock();
        if !IS_TAKEN.load(Ordering::SeqCst) {
            return Ok(());
        }
        let frame = |frame: &mut ratatui::Frame<'_>| {
            draw(frame.buffer_mut()).into_iter().for_each(|caret| frame.set_cursor_position(caret));
        };
        self.0.draw(frame).map(drop).map_err(fault)
    }

    /// Asks the terminal to copy, which works over SSH too.
    pub fn copy(&self, text: &str) -> Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text)).map_err(fault)
    }

    pub fn suspend(&self) -> Result<()> {
        // In the session's own group there is no shell above, and so nobody to say when to go on.
        if rustix::process::getsid(None) == Ok(rustix::process::getpgrp()) {
            return Ok(());
        }
        // The whole group, as the terminal itself would: a shell waits for every process of a pipeline.
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP).map_err(|error| fault(error.into()))
    }

    pub fn resume(&mut self) -> Result<()> {
        // After SIGSTOP a shell resets the terminal, while crossterm still takes it for raw.
        _ = terminal::disable_raw_mode();
        take_terminal().and_then(|()| self.0.size()).and_then(|size| self.0.resize(size.into())).map_err(fault)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore_terminal();
    }
}

fn hear_signals(mut signals: Signals, send: impl Fn(Input)) {
    for signal in signals.forever() {
        if signal == SIGCONT {
            send(Input::Resumed);
        } else {
            // A frame can be stuck behind a terminal that has stopped reading.
            let _drawing = DRAWING.try_lock_for(std::time::Duration::from_millis(200));
            restore_terminal();
            if signal != SIGTSTP {
                spark::close_connections();
            }
            _ = emulate_default_handler(signal);
        }
    }
}

/// A terminal can go without a signal, and crossterm then reads its end for ever.
fn hear_hangup(send: impl Fn(Input)) {
    let stdout = io::stdout();
    let mut screen = [PollFd::new(&stdout, PollFlags::empty())];
    while poll(&mut screen, None) == Err(Errno::INTR) {}
    if screen[0].revents().contains(PollFlags::HUP) {
        send(Input::Closed);
    }
}

fn hear_input(send: impl Fn(Input)) {
    while let Ok(event) = event::read() {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => send(Input::Key(key)),
            Event::Mouse(MouseEvent {
                kind: MouseEventKind::Moved | MouseEventKind::Drag(_) | MouseEventKind::Up(_),
                ..
            }) => {}
            Event::Mouse(mouse) => send(Input::Mouse(mouse)),
            Event::Paste(text) => send(Input::Paste(text)),
            Event::Resize(..) => send(Input::Resized),
            _ => {}
        }
    }
    send(Input::Closed);
}
