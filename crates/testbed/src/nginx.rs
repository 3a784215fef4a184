use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::{Port, Process, Program, project_file};

pub struct Nginx {
    process: Process,
    pub port: Port,
    _home: TempDir,
}

impl Nginx {
    /// The project's own front door.
    pub fn before(gateways: &[&Port]) -> Result<Self> {
        let conf = fs::read_to_string(project_file("deploy/nginx/nginx.conf"))?;
        let servers = gateways.iter().map(|gateway| format!("server {gateway} max_fails=0;")).collect();
        Self::start(|port| {
            vec![("nginx.conf", conf), ("listen.conf", format!("listen {port};")), ("gateways.conf", servers)]
        })
    }

    /// `files` gives `nginx.conf` and what that includes, for the port that it has to listen on.
    pub fn start(files: impl FnOnce(&Port) -> Vec<(&'static str, String)>) -> Result<Self> {
        let (home, port) = (TempDir::with_prefix("sellout-nginx-")?, Port::reserve());
        // Started by root, its workers run as `nobody`.
        fs::set_permissions(&home, fs::Permissions::from_mode(0o755))?;
        files(&port).into_iter().try_for_each(|(name, text)| fs::write(home.path().join(name), text))?;

        let mut command = Command::new(Program::Nginx.path()?);
        command.arg("-p").arg(home.path()).arg("-c").arg(home.path().join("nginx.conf")).args([
            "-e",
            "stderr",
            "-g",
            "daemon off;",
        ]);
        let mut process = Process::start(command)?;
        process.wait_for_port(&port)?;
        Ok(Self { process, port, _home: home })
    }

    pub fn log(&self) -> String {
        self.process.output()
    }
}
