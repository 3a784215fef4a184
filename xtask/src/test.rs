use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use sellout_testbed::{Database, MySql, Nacos, Postgres, Program, RabbitMq, project_file, without_network};

use crate::{cargo, succeed};

/// The black-box tests take one each.
const VIRTUAL_HOSTS: usize = 100;
/// They mostly wait, and more would use up a database's connections.
const AT_ONCE: &str = "--test-threads=4";
const IN_NO_OTHER_SHAPE: [&str; 3] = ["--skip=one_machine::", "--skip=backups::", "--skip=commands::the_demo"];

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Part {
    /// What plain `cargo test` runs, which needs no server
    Quick,
    /// The black-box tests again, on two instances with PostgreSQL
    Instances,
    /// The black-box tests again, on a process per role with PostgreSQL and RabbitMQ
    Split,
    /// Like `instances`, on MariaDB, or on whichever `mysqld` is first on the PATH
    MysqlInstances,
    /// Like `split`, on the same
    MysqlSplit,
    /// The tests that start and break servers of their own
    Servers,
    /// Those that start Nacos, in a network namespace with loopback only
    Nacos,
    /// The console and the buyer's page: their linter and types, then both in Chromium
    Pages,
    /// What `cargo xtask drill` runs
    Drills,
}

pub(crate) fn run(parts: &[Part], filter: Option<&str>) -> Result<()> {
    let has_everything =
        parts.iter().all(|part| matches!(part, Part::Quick)) || Program::install_missing(&Program::for_tests())?;
    if !has_everything {
        eprintln!("Without micromamba, the tests whose names end in `with_conda` are skipped.");
    }
    let skipped = if has_everything { &[][..] } else { &["--skip", "with_conda"] };
    let began = Instant::now();
    for part in parts {
        eprintln!("\n== {part:?}, after {} s ==", began.elapsed().as_secs());
        let black_box = || cargo("test --workspace --locked --test shop --");
        match part {
            Part::Quick => succeed(cargo("test --workspace --locked --no-fail-fast --").args(filter))?,
            Part::Servers => succeed(
                cargo("test --workspace --locked --tests --no-fail-fast -- --ignored --skip nacos:: --skip drills::")
                    .args(skipped)
                    .args(filter),
            )?,
            Part::Nacos => {
                Nacos::install()?;
                succeed(&mut cargo("test --workspace --locked --test shop --no-run"))?;
                succeed(&mut without_network(
                    black_box()
                        .args(["--ignored", "--skip", "drills::"])
                        .arg(format!("nacos::{}", filter.unwrap_or_default())),
                )?)?;
            }
            Part::Pages => {
                succeed(&mut cargo("test --workspace --locked --test shop --no-run"))?;
                for arguments in ["ci --engine-strict --no-audit --no-fund", "run check", "test"] {
                    succeed(
                        Command::new("npm")
                            .args(arguments.split(' '))
                            .current_dir(project_file("crates/console"))
                            .env("SELLOUT_BINARY", std::env::current_exe()?.with_file_name("sellout")),
                    )
                    .context("the pages' checks, which need Node.js 26 or later, did not pass")?;
                }
            }
            Part::Drills => crate::drill::run(filter, false)?,
            Part::Instances => on_instances::<Postgres>(black_box().args(filter))?,
            Part::Split => when_split::<Postgres>(black_box().args(filter))?,
            Part::MysqlInstances => on_instances::<MySql>(black_box().args(filter))?,
            Part::MysqlSplit => when_split::<MySql>(black_box().args(filter))?,
        }
    }
    Ok(())
}

fn on_instances<Server: Database>(tests: &mut Command) -> Result<()> {
    let server = Server::start()?;
    succeed(tests.env("SELLOUT_TEST_DATABASE", server.url()).arg(AT_ONCE).args(IN_NO_OTHER_SHAPE))
}

fn when_split<Server: Database>(tests: &mut Command) -> Result<()> {
    let rabbitmq = RabbitMq::start(VIRTUAL_HOSTS)?;
    on_instances::<Server>(tests.env("SELLOUT_TEST_RABBITMQ", rabbitmq.url()))
}
