use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::{Port, Process, Program, project_file};

/// The project's own front door.
pub struct Nginx {
    _process: Process,
    pub port: Port,
    _home: TempDir,
}

impl Nginx {
    pub fn before(gateways: &[&Port]) -> Result<Self> {
        let (home, port) = (TempDir::with_prefix("sellout-nginx-")?, Port::reserve());
        // Started by root, its workers run as `nobody`.
        fs::set_permissions(&home, fs::Permissions::from_mode(0o755))?;
        fs::copy(project_file("deploy/nginx/nginx.conf"), home.path().join("nginx.conf"))?;
        fs::write(home.path().join("listen.conf"), format!("listen {port};"))?;
        let servers: String = gateways.iter().map(|gateway| format!("server {gateway} max_fails=0;")).collect();
        fs::write(home.path().join("gateways.conf"), servers)?;

        let mut command = Command::new(Program::Nginx.path()?);
        command.arg("-p").arg(home.path()).arg("-c").arg(home.path().join("nginx.conf")).args([
            "-e",
            "stderr",
            "-g",
            "daemon off;",
        ]);
        let mut process = Process::start(command)?;
        process.wait_for_port(&port)?;
        Ok(Self { _process: process, port, _home: home })
    }
}
