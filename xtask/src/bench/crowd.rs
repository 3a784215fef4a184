//! The load. It comes from wrk, which costs little and can press a baseline with the very same requests.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sellout_testbed::{Program, run};
use tempfile::TempDir;

use super::baseline::script;

pub(super) struct Crowd {
    folder: Arc<TempDir>,
    connections: u32,
    seconds: u32,
}

/// One crowd's run.
pub(super) struct Rush {
    pub(super) began: Instant,
    pub(super) seconds: f64,
    pub(super) answered: f64,
    pub(super) refused: f64,
    pub(super) p99_ms: f64,
}

impl Crowd {
    /// It goes round both lists. A request is such as `POST /api/orders {"lines": []}`.
    pub(super) fn new(tokens: &[String], requests: &[String]) -> Result<Self> {
        let folder = TempDir::with_prefix("sellout-crowd-")?;
        fs::write(folder.path().join("tokens"), tokens.join("\n"))?;
        fs::write(folder.path().join("requests"), requests.join("\n"))?;
        Ok(Self { folder: folder.into(), connections: 256, seconds: 8 })
    }

    pub(super) fn with(&self, connections: u32, seconds: u32) -> Self {
        Self { folder: self.folder.clone(), connections, seconds }
    }

    pub(super) fn press(&self, url: &str) -> Result<Rush> {
        let mut wrk = Command::new(Program::Wrk.path()?);
        wrk.args(["--threads=1", "--timeout=30s", &format!("--connections={}", self.connections)]);
        wrk.args([&format!("--duration={}s", self.seconds), "--script"]).arg(script("crowd.lua"));
        let report = run(wrk.args([url, &fastrand::u32(..).to_string()]).current_dir(self.folder.path()))?;
        let [micros, answered, refused, lost, p99]: [f64; 5] =
            serde_json::from_str(report.lines().last().unwrap_or_default())?;
        ensure!(lost == 0.0, "some requests got no answer:\n{report}");
        let began = Instant::now() - Duration::from_micros(micros as u64);
        Ok(Rush { began, seconds: micros / 1e6, answered, refused, p99_ms: p99 / 1e3 })
    }
}

impl Rush {
    pub(super) fn rate(&self) -> f64 {
        self.answered / self.seconds
    }
}
