//! Finds the programs that the tests need, and installs them where that can be done.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::run;

#[derive(Clone, Copy, Debug)]
pub enum Program {
    Postgres,
    PgBouncer,
    RabbitMq,
    Redis,
    /// For the network namespace in which Nacos runs.
    Ip,
    /// A Python that can import pika.
    Pika,
}

impl Program {
    pub const ALL: [Self; 6] = [Self::Postgres, Self::PgBouncer, Self::RabbitMq, Self::Redis, Self::Ip, Self::Pika];

    pub fn path(self) -> Result<PathBuf> {
        self.find().with_context(|| format!("{} is missing; `cargo xtask test` installs it", self.package()))
    }

    /// Says so first, and uses apt. Elsewhere it fails with what to install.
    pub fn install_missing(wanted: &[Self]) -> Result<()> {
        let missing: Vec<_> =
            wanted.iter().filter(|program| program.find().is_none()).map(|program| program.package()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        ensure!(on_path("apt-get").next().is_some(), "install these, and put them on the PATH: {}", missing.join(", "));
        eprintln!("Installing {} with apt, which may also start them as services.", missing.join(", "));
        for arguments in [vec!["update"], [&["install", "--yes", "--no-install-recommends"], &missing[..]].concat()] {
            let mut apt = Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
            let status = apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(arguments).status()?;
            ensure!(status.success(), "apt-get failed");
        }
        wanted.iter().try_for_each(|program| program.path().map(drop))
    }

    fn package(self) -> &'static str {
        match self {
            Self::Postgres => "postgresql",
            Self::PgBouncer => "pgbouncer",
            Self::RabbitMq => "rabbitmq-server",
            Self::Redis => "redis-server",
            Self::Ip => "iproute2",
            Self::Pika => "python3-pika",
        }
    }

    /// What is on the PATH comes first, so that another version can be tried.
    fn find(self) -> Option<PathBuf> {
        let existing = |path: &str| Some(PathBuf::from(path)).filter(|path| path.is_file());
        match self {
            Self::Postgres => on_path("postgres").next().or_else(|| {
                let versions = Path::new("/usr/lib/postgresql").read_dir().ok()?.flatten();
                versions.map(|version| version.path().join("bin/postgres")).filter(|path| path.is_file()).max()
            }),
            Self::PgBouncer => on_path("pgbouncer").next().or_else(|| existing("/usr/sbin/pgbouncer")),
            // Debian's script in /usr/sbin changes user, and would run on the system's own data.
            Self::RabbitMq => on_path("rabbitmq-server")
                .find(|path| !path.starts_with("/usr/sbin") && !path.starts_with("/sbin"))
                .or_else(|| existing("/usr/lib/rabbitmq/bin/rabbitmq-server")),
            Self::Redis => on_path("redis-server").next(),
            Self::Ip => on_path("ip").next().or_else(|| existing("/usr/sbin/ip")),
            Self::Pika => {
                on_path("python3").find(|python| run(Command::new(python).args(["-c", "import pika"])).is_ok())
            }
        }
    }
}

pub(crate) fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(name)).filter(|path| path.is_file())
}
