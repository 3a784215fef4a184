//! The `sellout` binary: its command line, its settings, and the wiring of the services.

mod commands;
mod data_dir;
mod server;
mod settings;

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread::available_parallelism;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use sellout_telemetry::logs::{self, Level};
use tokio::runtime::{Builder, Runtime};

use crate::commands::{audit, backup, bench, completions, demo, export, import, ready, serve, token};
use crate::settings::Sources;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// 1 is left for a check that ran and failed.
const COULD_NOT_RUN: u8 = 2;

/// An order engine for flash sales
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The settings file [default: sellout.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the shop
    Serve(serve::Args),
    /// Send a crowd at a sale in a throwaway shop, and stay up to be tried
    Demo(demo::Args),
    /// Print a token
    Token(token::Args),
    /// Check that orders, stock, money and points agree: exits 0 if they do, 1 if not, 2 if it could not check
    Audit(audit::Args),
    /// Load-test the whole chain, in a throwaway shop unless --url names another
    Bench(bench::Args),
    /// Load items or credits from CSV or XLSX, all rows or none: exits 1 if the file has problems
    Import(import::Args),
    /// Write orders as CSV
    Export(export::Args),
    /// Copy a shop on SQLite as it stands at one instant, while it runs
    Backup(backup::Args),
    /// Ask the process at `internal_listen` whether it is ready: exits 0 if it is
    Ready,
    /// Print a script that completes these commands in a shell
    Completions { shell: Shell },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let log = logs::start(if matches!(cli.command, Command::Serve(_)) { Level::Debug } else { Level::Warn });
    let outcome = runtime_for(&cli.command).map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli)));
    drop(log);
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(COULD_NOT_RUN)
    })
}

/// Leaves a core to the services' writers, for which every order waits.
fn runtime_for(command: &Command) -> io::Result<Runtime> {
    let has_writers = !matches!(command, Command::Serve(args) if args.is_gateway_alone());
    let workers = available_parallelism().map_or(1, NonZeroUsize::get) - usize::from(has_writers);
    Builder::new_multi_thread().worker_threads(workers.max(1)).enable_all().build()
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let local = || {
        let sources = Sources::read(cli.config.as_deref())?;
        logs::configure(sources.settings.log);
        anyhow::Ok(sources)
    };
    let sources = async || {
        let mut sources = local()?;
        sources.join_nacos().await?;
        logs::configure(sources.settings.log);
        anyhow::Ok(sources)
    };
    match cli.command {
        Command::Serve(args) => serve::run(args, sources().await?).await,
        Command::Demo(args) => demo::run(args, &sources().await?).await,
        Command::Token(args) => token::run(args, &sources().await?.settings),
        Command::Audit(args) => audit::run(args, &sources().await?.settings).await,
        Command::Import(args) => import::run(args, &sources().await?.settings).await,
        Command::Export(args) => export::run(args, &sources().await?.settings).await,
        Command::Backup(args) => backup::run(args, &sources().await?.settings),
        Command::Bench(args) => bench::run(args, &sources().await?).await,
        // A health check must not depend on Nacos.
        Command::Ready => ready::run(&local()?.settings).await,
        Command::Completions { shell } => completions::run(shell, Cli::command()),
    }
}
