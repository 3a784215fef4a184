//! Development tasks: `cargo xtask --help`.

mod bench;
mod drill;
mod outage;
mod shop;
mod stack;
mod test;

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use sellout_testbed::{interrupt, unless_interrupted};
use tokio::signal::unix::{SignalKind, signal};

use crate::stack::Stack;

#[derive(Parser)]
enum Task {
    /// Run every test, installing the servers that they need
    Test {
        /// Only this part
        part: Option<test::Part>,
        /// Only tests whose names contain this
        filter: Option<String>,
    },
    /// Cause each fault in the split system while orders flow, and show how it held
    Drill {
        /// Only the drills whose names contain this
        name: Option<String>,
        /// Use an optimised build, for times that mean more
        #[arg(long)]
        release: bool,
    },
    /// Run the rules through 100,000 seeds of disorder, or through `--seeds N`; `--seed N` replays one
    Simulate {
        #[arg(allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Measure each published figure, beside its baseline where it has one
    Bench(bench::Args),
    /// Start PostgreSQL, RabbitMQ and a process for each role, until Ctrl-C
    Stack {
        /// Processes for each role
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=8))]
        copies: u8,
    },
    /// Measure a long broker outage under load, and the drain afterwards
    Outage {
        /// How long the broker is down
        #[arg(long, default_value_t = 70)]
        seconds: u64,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // Caught, so that the private servers are stopped before this process ends.
    let (mut interrupted, mut terminated) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut task = tokio::task::spawn_blocking(|| run(Task::parse()));
    loop {
        tokio::select! {
            outcome = &mut task => return outcome?,
            _ = interrupted.recv() => interrupt(),
            _ = terminated.recv() => interrupt(),
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Test { part, filter } => {
            test::run(part.as_ref().map_or(test::Part::value_variants(), std::slice::from_ref), filter.as_deref())
        }
        Task::Drill { name, release } => drill::run(name.as_deref(), release),
        Task::Simulate { options } => {
            succeed(cargo("run --profile profiling --locked --example simulate --").args(options))
        }
        Task::Bench(args) => bench::run(args),
        Task::Outage { seconds } => outage::run(Stack::start(1)?, seconds),
        Task::Stack { copies } => {
            let stack = Stack::start(copies.into())?;
            stack.describe();
            while unless_interrupted().is_ok() {
                std::thread::sleep(Duration::from_millis(100));
            }
            Ok(())
        }
    }
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' ')).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    // Cargo sets these for this program. Build scripts that watch them would otherwise run again.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    unless_interrupted()?;
    ensure!(
        command.status()?.success(),
        "the command with the arguments `{}` failed",
        command.get_args().collect::<Vec<_>>().join(" ".as_ref()).display()
    );
    Ok(())
}
