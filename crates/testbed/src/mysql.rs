use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::nobody::{give_away, unprivileged, unprivileged_folder};
use crate::{Certificates, Database, Port, Process, Program, run, wait_until};

/// MariaDB, or whichever `mysqld` is first on the PATH. Its user `root` needs no password.
pub struct MySql {
    process: Process,
    pub port: Port,
    pub certificates: Certificates,
    is_mariadb: bool,
    _home: TempDir,
}

impl MySql {
    /// With the server's default durability, with TLS, and with no binary log unless `options` ask for one.
    pub fn start_with(options: &[&str]) -> Result<Self> {
        let (home, port, server) = (unprivileged_folder()?, Port::reserve(), Program::MariaDb.path()?);
        let is_mariadb = is_mariadb()?;
        let certificates = Certificates::write_to(home.path())?;
        give_away(&certificates.key)?;
        let at_home = |option: &str, name: &str| format!("--{option}={}", home.path().join(name).display());
        // Servers that share a folder for temporary files delete each other's.
        let common = ["--no-defaults".to_owned(), at_home("datadir", "data"), at_home("tmpdir", "")];
        let mut command = unprivileged(server.clone());
        command.args(&common);
        if is_mariadb {
            let as_root = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"];
            run(unprivileged("mariadb-install-db".into()).args(&common).args(as_root))?;
        } else {
            run(unprivileged(server).args(&common).arg("--initialize-insecure"))?;
            command.args(["--mysqlx=OFF", "--skip-log-bin"]);
        }
        command.args(["--bind-address=127.0.0.1", "--max-connections=500", &at_home("socket", "socket")]);
        command.args([format!("--port={}", port.number), format!("--server-id={}", port.number)]);
        command.arg(format!("--ssl-cert={}", certificates.certificate.display()));
        command.arg(format!("--ssl-key={}", certificates.key.display())).args(options);
        let mut server = Self { process: Process::start(command)?, port, certificates, is_mariadb, _home: home };
        server.wait_until_ready()?;
        server.run("SET sql_log_bin = 0; CREATE DATABASE shop")?;
        Ok(server)
    }

    fn run(&self, sql: &str) -> Result<String> {
        mysql(&format!("mysql://root@{}/", self.port), sql)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let url = format!("mysql://root@{}/", self.port);
        self.process.wait_for("MySQL", |_| mysql(&url, "SELECT 1").is_ok())
    }
}

impl Database for MySql {
    fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    fn name(&self) -> &'static str {
        if self.is_mariadb { "MariaDB" } else { "MySQL" }
    }

    fn port(&self) -> &Port {
        &self.port
    }

    fn url_at(&self, hosts: &str) -> String {
        format!("mysql://root@{hosts}/shop")
    }

    fn crash(&mut self) {
        self.process.kill();
    }

    fn restart(&mut self) -> Result<()> {
        self.process.restart()?;
        self.wait_until_ready()
    }

    fn with_synchronous_standby() -> Result<[Self; 2]> {
        const LOGGED: [&str; 2] = ["--log-bin=log", "--sync-binlog=1"];
        let (on_primary, on_standby, follow) = if is_mariadb()? {
            (
                ["--rpl-semi-sync-master-enabled", "--rpl-semi-sync-master-wait-point=AFTER_SYNC"],
                ["--rpl-semi-sync-slave-enabled", "--binlog-format=ROW"],
                "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_USER = 'root', MASTER_PORT",
            )
        } else {
            (
                ["--plugin-load=semisync_source.so", "--rpl-semi-sync-source-enabled"],
                ["--plugin-load=semisync_replica.so", "--rpl-semi-sync-replica-enabled"],
                "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_USER = 'root', SOURCE_PORT",
            )
        };
        let [primary, standby] = [on_primary, on_standby].map(|own| Self::start_with(&[LOGGED, own].concat()));
        let (primary, standby) = (primary?, standby?);
        standby.run(&format!("SET GLOBAL read_only = 1; {follow} = {}; START REPLICA", primary.port.number))?;
        let clients = || primary.run("SHOW STATUS LIKE 'Rpl_semi_sync_%_clients'");
        wait_until("the standby to follow", || Ok(clients()?.ends_with('1').then_some(())))?;
        Ok([primary, standby])
    }

    /// A standby acknowledges what it has received, so it has to apply all of that first.
    fn promote(&self) -> Result<()> {
        let has_caught_up = || Ok(self.run("SHOW PROCESSLIST")?.contains("has read all relay log").then_some(()));
        wait_until("the standby to catch up", has_caught_up)?;
        self.run("STOP REPLICA; SET GLOBAL read_only = 0").map(drop)
    }
}

fn is_mariadb() -> Result<bool> {
    Ok(run(Command::new(Program::MariaDb.path()?).arg("--version"))?.contains("MariaDB"))
}

/// Runs SQL as `root` on a server of the tests' own, and gives its rows as lines.
pub fn mysql(url: &str, sql: &str) -> Result<String> {
    let (port, database) = url.rsplit(':').next().and_then(|end| end.split_once('/')).context("the URL has no port")?;
    let mut client = Command::new("mysql");
    client.args(["--no-defaults", "--host=127.0.0.1", "--user=root", "--batch", "--skip-column-names", "--port", port]);
    Ok(run(client.args(["--execute", sql]).args(Some(database).filter(|name| !name.is_empty())))?.trim().to_owned())
}
