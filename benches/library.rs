//! Runs a pipeline file through the library, and prints the seconds that it took.

use std::{path::PathBuf, time::Instant};

fn main() -> tenon::Result<()> {
    let (file, start) = (PathBuf::from(std::env::args().nth(1).unwrap_or_default()), Instant::now());
    let _run = tenon::run(&tenon::Pipeline::load(&file)?, &tenon::Engine::new(0, tenon::Budget::default())?)?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
