//! `cargo xtask bench`: the cases that `docs/performance.md` names.

mod baseline;
mod crowd;
mod features;
mod market;
mod rates;
mod size;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use sellout_testbed::{Backends, MySql, Postgres, Program, Shape};

use self::market::Market;
use crate::shop::{Shop, release_binary};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to measure [default: everything, which takes over an hour]
    cases: Vec<Case>,
    /// Each figure is the median of so many runs. `soak` runs once
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Keep the orders of `soak` and `ten-million` in this folder, so that they need not be made again
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Case {
    /// A hot sale on one machine, beside one PostgreSQL transaction per order
    Sale,
    /// Ordinary carts over 5,000 items, beside the same
    Carts,
    /// A hot sale with a process per role, on PostgreSQL and RabbitMQ, beside the same
    Split,
    /// That on MariaDB, beside one transaction per order on MariaDB
    SplitMysql,
    /// A sold-out sale, beside nginx, Lua and Redis
    Refuse,
    /// Orders that arrive at half of the top rate
    Latency,
    /// Twice the top rate, over 10,000 connections
    Overload,
    /// What monitoring and an open console cost a sale
    Watched,
    /// Many sales, repeat buyers, reads in a burst, payments and webhooks
    Features,
    /// A million buyers in a queue, and 100,000 holds that end together
    Queue,
    /// Pages, audit, export, import and backup with a million orders stored
    Million,
    /// Half an hour of load
    Soak,
    /// The rate, memory and restart with ten million orders stored
    TenMillion,
}

/// What one run found, by name.
#[derive(Default)]
struct Figures(Vec<(String, f64)>);

struct Lab {
    binary: PathBuf,
    /// The data that `soak` and `ten-million` add to.
    large_folder: PathBuf,
}

pub(crate) fn run(Args { cases, runs, keep }: Args) -> Result<()> {
    use Program::{Curl, MariaDb, Nginx, NginxLua, NginxRedis, RabbitMq, Redis, Wrk};
    Program::install_missing(&[Curl, MariaDb, Nginx, NginxLua, NginxRedis, Program::Postgres, RabbitMq, Redis, Wrk])?;
    // wrk inherits the limit.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let scratch = tempfile::TempDir::with_prefix("sellout-large-")?;
    let large_folder = std::path::absolute(keep.as_deref().unwrap_or(scratch.path()))?;
    let lab = Lab { binary: release_binary()?, large_folder };
    for &case in if cases.is_empty() { Case::value_variants() } else { &cases } {
        let runs = (0..if case == Case::Soak { 1 } else { runs }).map(|_| lab.measure(case));
        println!("\n{}", table(case, &runs.collect::<Result<Vec<_>>>()?));
    }
    Ok(())
}

impl Lab {
    fn measure(&self, case: Case) -> Result<Figures> {
        match case {
            Case::Sale => self.on_one_machine(Market::hot_sale),
            Case::Carts => self.on_one_machine(|market| market.carts(5000)),
            Case::Split => self.split::<Postgres>(baseline::transactions_on_postgres),
            Case::SplitMysql => self.split::<MySql>(baseline::transactions_on_mysql),
            Case::Refuse => self.refuse(),
            Case::Latency => self.latency(),
            Case::Overload => self.overload(),
            Case::Watched => self.watched(),
            Case::Features => self.features(),
            Case::Queue => self.queue(),
            Case::Million => self.million(),
            Case::Soak => self.soak(),
            Case::TenMillion => self.ten_million(),
        }
    }

    fn one_machine(&self, settings: &[(&str, &str)]) -> Result<Market> {
        Market::open(Shop::start(&self.binary, Shape::OneMachine, &Backends::default(), settings)?)
    }
}

impl Figures {
    fn with(mut self, name: impl Into<String>, value: f64) -> Self {
        self.0.push((name.into(), value));
        self
    }
}

/// Runs `work`, and `chore` with pauses of a second for as long as that takes.
fn meanwhile<T: Send>(work: impl FnOnce() -> Result<T> + Send, mut chore: impl FnMut() -> Result<()>) -> Result<T> {
    std::thread::scope(|threads| {
        let working = threads.spawn(work);
        while !working.is_finished() {
            chore()?;
            std::thread::sleep(Duration::from_secs(1));
        }
        working.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn table(case: Case, runs: &[Figures]) -> Table {
    let written = |value: &f64| format!("{value:.*}", if *value < 10.0 { 2 } else { usize::from(*value < 100.0) });
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header([&*format!("{case:?}"), "Median", "Each run"]);
    for (row, (name, _)) in runs[0].0.iter().enumerate() {
        let values: Vec<_> = runs.iter().map(|run| run.0[row].1).collect();
        let each = values.iter().map(written).collect::<Vec<_>>().join(", ");
        table.add_row([name.clone(), written(&median(values)), each]);
    }
    table.column_mut(1).into_iter().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
