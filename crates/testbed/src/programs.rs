//! Finds the programs that the tests need, and installs them where that can be done.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::run;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Program {
    Postgres,
    PgBouncer,
    MariaDb,
    RabbitMq,
    Redis,
    /// For the network namespace in which Nacos runs.
    Ip,
    /// A Python that can import pika.
    Pika,
    Prometheus,
    Alertmanager,
    Jaeger,
    Nginx,
    Chromium,
    Curl,
    Wrk,
    NginxLua,
    NginxRedis,
    // These only check the files under `deploy/`.
    Keepalived,
    Systemd,
    ShellCheck,
    Compose,
    Kustomize,
    ActionLint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Debian,
    CondaForge,
}

impl Program {
    const ONLY_FOR_BENCHMARKS: [Self; 4] = [Self::Curl, Self::Wrk, Self::NginxLua, Self::NginxRedis];

    pub fn for_tests() -> Vec<Self> {
        let all = <Self as strum::VariantArray>::VARIANTS.iter().copied();
        all.filter(|program| !Self::ONLY_FOR_BENCHMARKS.contains(program)).collect()
    }

    pub fn path(self) -> Result<PathBuf> {
        self.find().with_context(|| format!("{} is missing; `cargo xtask test` installs it", self.package().1))
    }

    /// Says so first, and uses apt. Elsewhere it fails with what to install.
    ///
    /// What Debian lacks is installed only if micromamba is there. Returns whether all of that is there too.
    pub fn install_missing(wanted: &[Self]) -> Result<bool> {
        let missing = |source| -> Vec<_> {
            let packages = wanted.iter().filter(|program| program.find().is_none()).map(|program| program.package());
            packages.filter(|(from, _)| *from == source).map(|(_, package)| package).collect()
        };
        install_with_apt(&missing(Source::Debian))?;
        install_with_micromamba(&missing(Source::CondaForge))?;
        Ok(missing(Source::CondaForge).is_empty())
    }

    fn package(self) -> (Source, &'static str) {
        match self {
            Self::Postgres => (Source::Debian, "postgresql"),
            Self::PgBouncer => (Source::Debian, "pgbouncer"),
            Self::RabbitMq => (Source::Debian, "rabbitmq-server"),
            Self::Redis => (Source::Debian, "redis-server"),
            Self::Ip => (Source::Debian, "iproute2"),
            Self::Pika => (Source::Debian, "python3-pika"),
            Self::Prometheus => (Source::Debian, "prometheus"),
            Self::Alertmanager => (Source::Debian, "prometheus-alertmanager"),
            Self::Jaeger => (Source::CondaForge, "jaeger-all-in-one"),
            Self::Nginx => (Source::Debian, "nginx"),
            Self::MariaDb => (Source::Debian, "mariadb-server"),
            Self::Chromium => (Source::Debian, "chromium"),
            Self::Keepalived => (Source::Debian, "keepalived"),
            Self::Systemd => (Source::Debian, "systemd"),
            Self::ShellCheck => (Source::Debian, "shellcheck"),
            Self::Compose => (Source::CondaForge, "docker-compose"),
            Self::Kustomize => (Source::CondaForge, "kustomize"),
            Self::ActionLint => (Source::CondaForge, "actionlint"),
            Self::Curl => (Source::Debian, "curl"),
            Self::Wrk => (Source::Debian, "wrk"),
            Self::NginxLua => (Source::Debian, "libnginx-mod-http-lua"),
            Self::NginxRedis => (Source::Debian, "lua-nginx-redis"),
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
            // Debian's script in /usr/sbin changes user, and would run on the system's own data.
            Self::RabbitMq => on_path("rabbitmq-server")
                .find(|path| !path.starts_with("/usr/sbin") && !path.starts_with("/sbin"))
                .or_else(|| existing("/usr/lib/rabbitmq/bin/rabbitmq-server")),
            Self::MariaDb => on_path("mysqld").next().or_else(|| installed("mariadbd")),
            Self::NginxLua => existing("/usr/lib/nginx/modules/ngx_http_lua_module.so"),
            Self::NginxRedis => existing("/usr/share/lua/5.1/nginx/redis.lua"),
            Self::Ip => installed("ip"),
            Self::Systemd => installed("systemd-analyze"),
            Self::Alertmanager => installed("alertmanager").or_else(|| installed("prometheus-alertmanager")),
            Self::Pika => {
                on_path("python3").find(|python| run(Command::new(python).args(["-c", "import pika"])).is_ok())
            }
            _ => installed(self.package().1),
        }
    }
}

fn install_with_apt(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    ensure!(on_path("apt-get").next().is_some(), "install these, and put them on the PATH: {}", packages.join(", "));
    eprintln!("Installing {} with apt, which may also start them as services.", packages.join(", "));
    for arguments in [vec!["update"], [&["install", "--yes", "--no-install-recommends"], packages].concat()] {
        let mut apt = Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
        let status = apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(arguments).status()?;
        ensure!(status.success(), "apt-get failed");
    }
    Ok(())
}

fn install_with_micromamba(packages: &[&str]) -> Result<()> {
    let Some(micromamba) = on_path("micromamba").next().filter(|_| !packages.is_empty()) else { return Ok(()) };
    let prefix = tools()?.join("conda");
    eprintln!("Installing {} into {} with micromamba.", packages.join(", "), prefix.display());
    let verb = if prefix.join("conda-meta").exists() { "install" } else { "create" };
    run(Command::new(micromamba)
        .args([verb, "--yes", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(packages))
    .map(drop)
}

fn installed(name: &str) -> Option<PathBuf> {
    let elsewhere = [Some("/usr/sbin".into()), tools().ok().map(|tools| tools.join("conda/bin"))];
    on_path(name).chain(elsewhere.into_iter().flatten().map(|folder| folder.join(name))).find(|path| path.is_file())
}

/// Where programs that are not the system's are kept.
pub(crate) fn tools() -> Result<PathBuf> {
    let this = env::current_exe()?;
    let target = this.ancestors().find(|folder| folder.join("CACHEDIR.TAG").is_file());
    Ok(target.map_or_else(|| project_file("target"), PathBuf::from).join("tools"))
}

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub(crate) fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(name)).filter(|path| path.is_file())
}
