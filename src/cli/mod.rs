//! The command line.

mod arguments;
mod build;
mod console;
mod explain;
mod headless;
mod table;

use std::{
    io::{IsTerminal, Write},
    process::ExitCode,
    sync::Arc,
};

use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command};
use crate::{
    data::{Budget, Error, ErrorKind, Result},
    engine::Engine,
    format::panic_is_caught,
    pipeline::Pipeline,
    runner::{Outputs, Recipe},
    spark,
    tui::{self, Start},
};

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic_is_caught() {
            let was_exploring = tui::restore_terminal();
            report_panic(panic);
            // The other threads would go on without a screen.
            if was_exploring {
                std::process::exit(101);
            }
        }
    }));
    // A file size limit then fails a write, as a full disk does, instead of killing the process.
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    let Err(error) = dispatch(Arguments::parse()) else { return ExitCode::SUCCESS };
    let status = match error.kind() {
        ErrorKind::ClosedPipe => return ExitCode::SUCCESS,
        ErrorKind::Usage | ErrorKind::NoKey => 2,
        ErrorKind::TooFewMatches => 3,
        _ => 1,
    };
    console::print_error(&error);
    ExitCode::from(status)
}

fn dispatch(arguments: Arguments) -> Result<()> {
    let print = |bytes: &[u8]| std::io::stdout().write_all(bytes).map_err(|error| Error::io("standard output", error));
    let (recipe, options) = match arguments.command {
        None => return explore(arguments.explorer.start()?, &arguments.explorer.screen),
        Some(Command::Demo { demo, screen }) => return explore(Start::Demo(demo), &screen),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tenon", &mut script);
            return print(&script);
        }
        Some(Command::Sql { pipeline, samples }) => {
            return print(
                spark::script(&Pipeline::load(&pipeline)?, &samples, &Engine::new(1, Budget::default())?)?.as_bytes(),
            );
        }
        Some(Command::Keys) => return print(tui::key_manual().as_bytes()),
        Some(Command::Man) => return print(&arguments::man_page().map_err(|error| Error::io("the man page", error))?),
        Some(Command::Run { pipeline, inputs, run }) => (Recipe::File(pipeline, inputs), run),
        Some(Command::Operation(operation)) => {
            let (pipeline, run) = operation.pipeline()?;
            (Recipe::Fixed(pipeline), run)
        }
    };
    headless::run(recipe, &options)
}

fn explore(start: Start, screen: &arguments::ScreenOptions) -> Result<()> {
    if !std::io::stdout().is_terminal() {
        let remedy = match &start {
            Start::Pipeline(file) => format!("use tenon run {}", file.display()),
            Start::Demo(demo) => format!("use tenon run {}", demo.unpack()?.display()),
            Start::Files(_) => "use tenon join, set, distinct, group or filter; tenon --help lists them".into(),
        };
        return Err(Error::usage("the explorer needs a terminal").remedy(remedy));
    }
    let outputs = Outputs { is_shown: true, shows_every_job: true, ..Outputs::default() };
    tui::explore(start, screen.resources.session(outputs)?, screen.theme.as_deref())
}
