use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::nobody::{give_away, unprivileged, unprivileged_folder};
use crate::{Certificates, Database, Port, Process, Program, Signal, run};

/// A server with its default durability and TLS, on which the user `postgres` needs no password.
pub struct Postgres {
    process: Process,
    pub port: Port,
    pub certificates: Certificates,
    _home: TempDir,
}

pub struct PgBouncer {
    _process: Process,
    port: Port,
    _home: TempDir,
}

impl Database for Postgres {
    fn start() -> Result<Self> {
        Self::start_with(|data| {
            run(unprivileged(Postgres::tool("initdb")?)
                .args(["--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync"])
                .arg(data))
        })
    }

    fn name(&self) -> &'static str {
        "PostgreSQL"
    }

    fn port(&self) -> &Port {
        &self.port
    }

    fn url_at(&self, hosts: &str) -> String {
        format!("postgres://postgres@{hosts}/postgres")
    }

    /// Its workers leave its process group, so only it can stop them.
    fn crash(&mut self) {
        self.process.signal(Signal::QUIT);
        self.process.wait_for_exit().ok();
    }

    fn restart(&mut self) -> Result<()> {
        self.crash();
        self.process.restart()?;
        self.wait_until_ready()
    }

    fn with_synchronous_standby() -> Result<[Self; 2]> {
        let primary = Self::start()?;
        let url = primary.url();
        let copy = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname", &url, "--pgdata"];
        let standby =
            Self::start_with(|data| run(unprivileged(Postgres::tool("pg_basebackup")?).args(copy).arg(data)))?;
        psql(&url, "ALTER SYSTEM SET synchronous_standby_names = '*'")?;
        psql(&url, "SELECT pg_reload_conf()")?;
        let is_following = || Ok((psql(&url, "SELECT sync_state FROM pg_stat_replication")? == "sync").then_some(()));
        crate::wait_until("the standby to follow", is_following)?;
        Ok([primary, standby])
    }

    fn promote(&self) -> Result<()> {
        psql(&self.url(), "SELECT pg_promote()").map(drop)
    }
}

impl Postgres {
    /// One of the programs that come with the server.
    pub fn tool(name: &str) -> Result<PathBuf> {
        Ok(Program::Postgres.path()?.canonicalize()?.with_file_name(name))
    }

    /// Dumps the database as the docs say, and gives the URL of a new one that is restored from that.
    pub fn dump_and_restore(&self) -> Result<String> {
        let (dump, copy) = (tempfile::NamedTempFile::new()?, format!("{}_copy", self.url()));
        run(Command::new(Postgres::tool("pg_dump")?)
            .args(["--format=custom", "--schema=sellout_*", &self.url(), "--file"])
            .arg(dump.path()))?;
        psql(&self.url(), "CREATE DATABASE postgres_copy")?;
        run(Command::new(Postgres::tool("pg_restore")?)
            .args(["--single-transaction", "--dbname", &copy])
            .arg(dump.path()))?;
        Ok(copy)
    }

    /// A pooler in transaction mode, with fewer server connections than Sellout has.
    pub fn behind_pgbouncer(&self) -> Result<PgBouncer> {
        let (home, port) = (unprivileged_folder()?, Port::reserve());
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 6\n",
            self.port.number, port.number
        );
        fs::write(home.path().join("pgbouncer.ini"), settings)?;
        let mut command = unprivileged(Program::PgBouncer.path()?);
        command.arg(home.path().join("pgbouncer.ini"));
        let mut process = Process::start(command)?;
        process.wait_for_port(&port)?;
        Ok(PgBouncer { _process: process, port, _home: home })
    }

    fn start_with(make_data: impl FnOnce(&Path) -> Result<String>) -> Result<Self> {
        let (home, port) = (unprivileged_folder()?, Port::reserve());
        let (data, certificates) = (home.path().join("data"), Certificates::write_to(home.path())?);
        give_away(&certificates.key)?;
        make_data(&data)?;
        let mut command = unprivileged(Program::Postgres.path()?);
        command.arg("-D").arg(data).args([
            "-h",
            "127.0.0.1",
            "-p",
            &port.number.to_string(),
            "-k",
            "",
            "-N",
            "300",
            "--ssl=on",
        ]);
        command.arg(format!("--ssl_cert_file={}", certificates.certificate.display()));
        command.arg(format!("--ssl_key_file={}", certificates.key.display()));
        let mut server = Self { process: Process::start(command)?, port, certificates, _home: home };
        server.wait_until_ready()?;
        Ok(server)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let url = self.url();
        self.process.wait_for("PostgreSQL", |_| psql(&url, "SELECT 1").is_ok())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

impl PgBouncer {
    pub fn url(&self) -> String {
        format!("postgres://postgres@{}/postgres?pgbouncer=true", self.port)
    }
}

/// Runs SQL, and gives its rows as lines.
pub fn psql(url: &str, sql: &str) -> Result<String> {
    Ok(run(Command::new(Postgres::tool("psql")?).args([
        "--no-psqlrc",
        "--tuples-only",
        "--no-align",
        "--command",
        sql,
        url,
    ]))?
    .trim()
    .to_owned())
}
