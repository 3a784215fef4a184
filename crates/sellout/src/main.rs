//! The `sellout` binary: its command line, its settings, and the wiring of the services.

mod commands;
mod data_dir;
mod server;
mod settings;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::commands::{audit, bench, demo, serve, token};
use crate::settings::Sources;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let level = if matches!(cli.command, Command::Serve(_)) { LevelFilter::INFO } else { LevelFilter::WARN };
    let filter = EnvFilter::builder().with_default_directive(level.into()).with_env_var("SELLOUT_LOG").from_env_lossy();
    // The SDK logs every attempt to reconnect. Sellout says once that Nacos is away.
    let filter = filter.add_directive("nacos_sdk=off".parse().expect("the directive is valid"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).log_internal_errors(false);
    logs.with_ansi(std::io::stderr().is_terminal()).with_writer(std::io::stderr).init();

    run(cli).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(COULD_NOT_RUN)
    })
}

#[tokio::main]
async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let sources = Sources::read(cli.config.as_deref()).await?;
    match cli.command {
        Command::Serve(args) => serve::run(args, sources).await,
        Command::Demo(args) => demo::run(args, sources.settings).await,
        Command::Token(args) => token::run(args, &sources.settings),
        Command::Audit(args) => audit::run(args, &sources.settings).await,
        Command::Bench(args) => bench::run(args, sources.settings).await,
    }
}
