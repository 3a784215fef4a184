use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::{Port, Process, Program, run, wait_until};

/// One Redis process: a server, a replica, a sentinel or a node of a cluster.
pub struct Redis {
    pub process: Process,
    pub port: Port,
    _bus: Port,
    _home: TempDir,
}

impl Redis {
    pub fn start() -> Result<Self> {
        Self::start_with("", &[])
    }

    /// A master called `shop`, its replica, and a sentinel that gives up on the master after half a second.
    pub fn behind_sentinel() -> Result<[Self; 3]> {
        let master = Self::start_with("repl-diskless-sync-delay 0", &[])?;
        let replica = Self::start_with(&format!("replicaof 127.0.0.1 {}", master.port.number), &[])?;
        replica.wait_for_answer("info replication", "master_link_status:up")?;
        let watch = format!(
            "sentinel monitor shop 127.0.0.1 {} 1\nsentinel down-after-milliseconds shop 500",
            master.port.number
        );
        let sentinel = Self::start_with(&format!("{watch}\nsentinel failover-timeout shop 2000"), &["--sentinel"])?;
        sentinel.wait_for_answer("sentinel replicas shop", &replica.port.number.to_string())?;
        Ok([master, replica, sentinel])
    }

    /// Whether this sentinel has made `replica` the master. The replica is not asked: its promotion cuts off its clients.
    pub fn has_promoted(&self, replica: &Self) -> Result<bool> {
        Ok(self
            .ask("sentinel get-master-addr-by-name shop")?
            .lines()
            .any(|line| line == replica.port.number.to_string()))
    }

    pub fn cluster() -> Result<[Self; 3]> {
        let node = || Self::start_with("cluster-enabled yes\ncluster-port @BUS@", &[]);
        let nodes = [node()?, node()?, node()?];
        nodes[0]
            .ask(&format!("--cluster create {} {} {} --cluster-yes", nodes[0].port, nodes[1].port, nodes[2].port))?;
        nodes.iter().try_for_each(|node| node.wait_for_answer("cluster info", "cluster_state:ok"))?;
        Ok(nodes)
    }

    /// Runs `redis-cli` with these words.
    pub fn ask(&self, words: &str) -> Result<String> {
        self.run(words.split(' '))
    }

    /// Gives its digest.
    pub fn load_script(&self, script: &str) -> Result<String> {
        self.run(["script", "load", script])
    }

    fn run<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<String> {
        let mut cli = Command::new(Program::Redis.path()?.with_file_name("redis-cli"));
        Ok(run(cli.args(["-h", "127.0.0.1", "-p", &self.port.number.to_string()]).args(words))?.trim().to_owned())
    }

    fn wait_for_answer(&self, words: &str, expected: &str) -> Result<()> {
        wait_until(expected, || Ok(self.ask(words)?.contains(expected).then_some(())))
    }

    pub fn start_with(settings: &str, flags: &[&str]) -> Result<Self> {
        let (home, port, bus) = (TempDir::with_prefix("sellout-redis-")?, Port::reserve(), Port::reserve());
        let (file, settings) = (home.path().join("redis.conf"), settings.replace("@BUS@", &bus.number.to_string()));
        std::fs::write(&file, format!("bind 127.0.0.1\nport {}\nsave \"\"\n{settings}\n", port.number))?;
        let mut command = Command::new(Program::Redis.path()?);
        command.arg(file).args(flags).current_dir(&home);
        let mut process = Process::start(command)?;
        process.wait_for_port(&port)?;
        Ok(Self { process, port, _bus: bus, _home: home })
    }
}
