use std::path::{Path, PathBuf};

use anyhow::Result;
use sellout_testbed::{Backends, Node, Postgres, Program, RabbitMq, Shape};
use tempfile::TempDir;

use crate::{cargo, succeed};

/// Its fields stop in this order.
pub(crate) struct Stack {
    pub(crate) nodes: Vec<Node>,
    pub(crate) rabbitmq: RabbitMq,
    pub(crate) postgres: Postgres,
    pub(crate) folder: TempDir,
    pub(crate) binary: PathBuf,
    pub(crate) secret: String,
}

impl Stack {
    pub(crate) fn start(copies: usize) -> Result<Self> {
        Program::install_missing(&[Program::Postgres, Program::RabbitMq])?;
        succeed(&mut cargo("build --release --locked"))?;
        let binary = release_binary()?;

        eprintln!("Starting PostgreSQL, RabbitMQ and {} processes.", 5 * copies);
        let (postgres, rabbitmq, folder) =
            (Postgres::start()?, RabbitMq::start(0)?, TempDir::with_prefix("sellout-stack-")?);
        let backends = Backends { database: Some(postgres.url()), broker: Some(rabbitmq.url()) };
        let secret: String = std::iter::repeat_with(fastrand::alphanumeric).take(48).collect();
        let mut nodes =
            Shape::Split(copies).launch(&binary, folder.path(), &backends, &[("SELLOUT_AUTH__SECRET", &secret)])?;
        nodes.iter_mut().try_for_each(|node| node.process.wait_for_port(&node.internal))?;
        Ok(Self { nodes, rabbitmq, postgres, folder, binary, secret })
    }

    pub(crate) fn describe(&self) {
        println!("\n{:10}{:8}{:24}log", "role", "pid", "health");
        for Node { role, process, internal, .. } in &self.nodes {
            let (role, pid, health) = (role.unwrap_or("all"), process.id().unwrap_or(0), format!("http://{internal}"));
            println!("{role:10}{pid:<8}{health:24}{}", process.log_path().display());
        }
        let Self { postgres, rabbitmq, binary, secret, .. } = self;
        let gateway = &self.nodes[0].public;
        println!("\nPostgreSQL  {}\nRabbitMQ    {}\nAPI         http://{gateway}/docs", postgres.url(), rabbitmq.url());
        println!(
            "\nTo use it from another terminal:\n\n  export SELLOUT_LISTEN={gateway} SELLOUT_AUTH__SECRET={secret}"
        );
        println!("  {} bench --url http://{gateway}\n\nCtrl-C stops it all and deletes its data.", binary.display());
    }
}

/// Beside this program's own folder, wherever cargo's target folder is.
fn release_binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.parent().unwrap_or(Path::new(".")).with_file_name("release").join("sellout"))
}
