//! r-nacos, the server that Nacos's Rust SDK is tested against.
//!
//! The SDK learns its own address by pointing a socket at a public one, so it is only ever run where no route leads out.

use std::io::{self, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;

use crate::programs::tools;
use crate::{Port, Process, Program};

const VERSION: &str = "0.8.8";
const MAX_STARTS: usize = 30;

pub struct Nacos {
    pub process: Process,
    pub port: Port,
    other_ports: [Port; 2],
    home: TempDir,
}

impl Nacos {
    /// Builds it into the target folder, saying so first, unless it is there.
    pub fn install() -> Result<()> {
        if !tools()?.join("bin/rnacos").is_file() {
            eprintln!("Building r-nacos {VERSION} into {}, which takes a few minutes.", tools()?.display());
            let mut cargo = Command::new(env!("CARGO"));
            cargo
                .args(["install", "rnacos", "--version", VERSION, "--locked", "--debug", "--quiet", "--root"])
                .arg(tools()?);
            ensure!(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").status()?.success(), "r-nacos could not be built");
        }
        Ok(())
    }

    /// Fails outside [`without_network`], before anything has been started.
    pub fn start() -> Result<Self> {
        let routes = std::fs::read_to_string("/proc/self/net/route")?;
        ensure!(routes.lines().count() <= 1, "this needs a network with loopback only: run `cargo xtask test nacos`");

        let (home, [port, grpc, console]) =
            (TempDir::with_prefix("sellout-nacos-")?, Port::reserve_apart([0, 1000, 2000]));
        let mut command = Command::new(tools()?.join("bin/rnacos"));
        command.current_dir(&home).env("HOME", home.path()).env("RNACOS_DATA_DIR", home.path().join("data"));
        command.envs(["RNACOS_SDK_HOST", "RNACOS_CONSOLE_HOST"].map(|host| (host, "127.0.0.1")));
        command.env("RNACOS_HTTP_PORT", port.number.to_string()).env("RNACOS_RAFT_NODE_ADDR", grpc.to_string());
        let mut nacos = Self { process: Process::start(command)?, port, other_ports: [grpc, console], home };
        nacos.restart_empty()?;
        Ok(nacos)
    }

    /// r-nacos can panic in a race of its own as it starts. It then goes on serving, and drops every write in silence.
    pub fn restart_empty(&mut self) -> Result<()> {
        const CANARY: &str = "/nacos/v1/cs/configs?dataId=canary&group=canary";
        for _ in 0..MAX_STARTS {
            self.process.kill();
            std::fs::remove_dir_all(self.home.path().join("data")).ok();
            let panics = |process: &Process| process.output().matches("panicked").count();
            let panics_before = panics(&self.process);
            self.process.restart()?;
            self.process.wait_for_port(&self.other_ports[0])?;
            let stores_writes = || {
                ask(&self.port, &format!("POST {CANARY}&content=alive")).ok();
                ask(&self.port, &format!("GET {CANARY}")).is_ok_and(|answer| answer.ends_with("alive"))
            };
            self.process.wait_for("Nacos", |process| panics(process) > panics_before || stores_writes())?;
            if panics(&self.process) == panics_before {
                return Ok(());
            }
        }
        bail!("r-nacos panicked in each of {MAX_STARTS} starts: {}", self.process.output())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.port)
    }
}

/// The same command, in a network namespace of its own that has only loopback. It needs Linux.
pub fn without_network(command: &Command) -> Result<Command> {
    let as_user = if rustix::process::geteuid().is_root() { &[][..] } else { &["--map-current-user", "--keep-caps"] };
    let mut isolated = Command::new("unshare");
    isolated
        .arg("--net")
        .args(as_user)
        .args(["sh", "-c", r#""$0" link set lo up && exec "$@""#])
        .arg(Program::Ip.path()?);
    isolated.arg(command.get_program()).args(command.get_args());
    command.get_current_dir().iter().for_each(|folder| _ = isolated.current_dir(folder));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => isolated.env(name, value),
            None => isolated.env_remove(name),
        };
    }
    Ok(isolated)
}

fn ask(port: &Port, request: &str) -> io::Result<String> {
    let mut connection = TcpStream::connect(port.address())?;
    connection.set_read_timeout(Some(Duration::from_secs(2)))?;
    connection.write_all(
        format!("{request} HTTP/1.1\r\nHost: nacos\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes(),
    )?;
    io::read_to_string(connection)
}
