//! Development tasks: `cargo xtask --help`.

use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Run every test
    Test,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test => {
            let status = Command::new(env!("CARGO")).args(["test", "--workspace", "--locked"]).status()?;
            ensure!(status.success(), "the tests failed");
            Ok(())
        }
    }
}
