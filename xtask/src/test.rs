use anyhow::Result;
use sellout_testbed::{Postgres, Program, RabbitMq};

use crate::{cargo, succeed};

/// The black-box tests take one each.
const VIRTUAL_HOSTS: usize = 64;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Part {
    /// What plain `cargo test` runs, which needs no server
    Quick,
    /// The black-box tests again, on two instances with PostgreSQL
    Instances,
    /// The black-box tests again, on a process per role with PostgreSQL and RabbitMQ
    Split,
    /// The tests that start and break servers of their own
    Servers,
}

pub(crate) fn run(parts: &[Part], filter: Option<&str>) -> Result<()> {
    if parts.iter().any(|part| !matches!(part, Part::Quick)) {
        Program::install_missing(&Program::ALL)?;
    }
    for part in parts {
        eprintln!("\n== {part:?} ==");
        let black_box = || cargo("test --workspace --locked --test shop --");
        match part {
            Part::Quick => succeed(cargo("test --workspace --locked --").args(filter))?,
            Part::Servers => {
                succeed(cargo("test --workspace --locked --tests --no-fail-fast -- --ignored").args(filter))?
            }
            Part::Instances => {
                succeed(black_box().args(filter).env("SELLOUT_TEST_POSTGRES", Postgres::start()?.url()))?
            }
            Part::Split => {
                let (postgres, rabbitmq) = (Postgres::start()?, RabbitMq::start(VIRTUAL_HOSTS)?);
                succeed(
                    black_box()
                        .args(filter)
                        .env("SELLOUT_TEST_POSTGRES", postgres.url())
                        .env("SELLOUT_TEST_RABBITMQ", rabbitmq.url()),
                )?;
            }
        }
    }
    Ok(())
}
