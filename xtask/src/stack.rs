use anyhow::Result;
use sellout_testbed::{Backends, Database, Node, Postgres, Program, RabbitMq, Shape};

use crate::shop::{Shop, release_binary};

/// Its fields stop in this order.
pub(crate) struct Stack {
    pub(crate) shop: Shop,
    pub(crate) rabbitmq: RabbitMq,
    pub(crate) postgres: Postgres,
}

impl Stack {
    pub(crate) fn start(copies: usize) -> Result<Self> {
        Program::install_missing(&[Program::Postgres, Program::RabbitMq, Program::Curl])?;
        let binary = release_binary()?;

        eprintln!("Starting PostgreSQL, RabbitMQ and {} processes.", 5 * copies);
        let (postgres, rabbitmq) = (Postgres::start()?, RabbitMq::start(0)?);
        let backends = Backends { database: Some(postgres.url()), broker: Some(rabbitmq.url()) };
        Ok(Self { shop: Shop::start(&binary, Shape::Split(copies), &backends, &[])?, rabbitmq, postgres })
    }

    pub(crate) fn describe(&self) {
        let Self { postgres, rabbitmq, shop: Shop { nodes, binary, secret, .. } } = self;
        println!("\n{:10}{:8}{:24}log", "role", "pid", "health");
        for Node { role, process, internal, .. } in nodes {
            let (role, pid, health) = (role.unwrap_or("all"), process.id().unwrap_or(0), format!("http://{internal}"));
            println!("{role:10}{pid:<8}{health:24}{}", process.log_path().display());
        }
        let gateway = &nodes[0].public;
        println!("\nPostgreSQL  {}\nRabbitMQ    {}\nAPI         http://{gateway}/docs", postgres.url(), rabbitmq.url());
        println!(
            "\nTo use it from another terminal:\n\n  export SELLOUT_LISTEN={gateway} SELLOUT_AUTH__SECRET={secret}"
        );
        println!("  {} bench --url http://{gateway}\n\nCtrl-C stops it all and deletes its data.", binary.display());
    }
}
