//! An optimised build of Sellout that runs in any shape, and the ways to talk to it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use jsonwebtoken::{EncodingKey, Header};
use sellout_testbed::{Backends, Node, Program, Shape, run};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{cargo, succeed};

const TOKEN_TTL: Duration = Duration::from_hours(24);

/// Its processes stop before its folder goes.
pub(crate) struct Shop {
    pub(crate) nodes: Vec<Node>,
    pub(crate) folder: TempDir,
    pub(crate) binary: PathBuf,
    pub(crate) secret: String,
}

/// Builds it, unless `SELLOUT_BINARY` names one.
pub(crate) fn release_binary() -> Result<PathBuf> {
    if let Some(binary) = std::env::var_os("SELLOUT_BINARY") {
        return Ok(std::path::absolute(binary)?);
    }
    succeed(&mut cargo("build --release --locked"))?;
    // Beside this program's own folder, wherever cargo's target folder is.
    Ok(std::env::current_exe()?.parent().unwrap_or(Path::new(".")).with_file_name("release").join("sellout"))
}

impl Shop {
    pub(crate) fn start(binary: &Path, shape: Shape, backends: &Backends, settings: &[(&str, &str)]) -> Result<Self> {
        let folder = TempDir::with_prefix("sellout-shop-")?;
        let secret: String = std::iter::repeat_with(fastrand::alphanumeric).take(48).collect();
        let settings = [settings, &[("SELLOUT_AUTH__SECRET", &secret)]].concat();
        let nodes = shape.launch(binary, folder.path(), backends, &settings)?;
        let mut shop = Self { nodes, folder, binary: binary.to_owned(), secret };
        shop.wait_until_ready()?;
        Ok(shop)
    }

    /// After `kill -9`. Gives the seconds until it is ready.
    pub(crate) fn restart(&mut self) -> Result<f64> {
        let began = Instant::now();
        self.nodes.iter_mut().try_for_each(|node| node.process.restart())?;
        self.wait_until_ready().map(|()| began.elapsed().as_secs_f64())
    }

    /// How many requests its first gateway has refused with this code.
    pub(crate) fn refusals(&self, code: &str) -> Result<f64> {
        let (metrics, _) = fetch(&format!("http://{}/metrics", self.nodes[0].internal), &[])?;
        let series = format!("sellout_refusals_total{{code=\"{code}\"}} ");
        Ok(metrics.lines().find_map(|line| line.strip_prefix(&series)).context("there is no such code")?.parse()?)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        self.nodes.iter_mut().try_for_each(|Node { process, internal, .. }| {
            process.wait_for("the shop", |_| fetch(&format!("http://{internal}/readyz"), &[]).is_ok())
        })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.nodes[0].public)
    }

    /// One of Sellout's commands, aimed at this shop.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command.env("SELLOUT_LISTEN", self.nodes[0].public.to_string()).env("SELLOUT_AUTH__SECRET", &self.secret);
        command
    }

    pub(crate) fn token(&self, name: &str, roles: &[&str]) -> Result<String> {
        let expires = (SystemTime::UNIX_EPOCH.elapsed()? + TOKEN_TTL).as_secs();
        let mut claims = json!({"sub": name, "exp": expires});
        if !roles.is_empty() {
            claims["roles"] = json!(roles);
        }
        Ok(jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(self.secret.as_bytes())?)?)
    }

    /// Sends a request such as `PUT /api/admin/items/a {"price": 1}` as an admin. Gives the answer and its seconds.
    pub(crate) fn time(&self, request: &str) -> Result<(String, f64)> {
        let mut parts = request.splitn(3, ' ');
        let (method, path) = parts.next().zip(parts.next()).context("a request needs a method and a path")?;
        let bearer = format!("Authorization: Bearer {}", self.token("operator", &["ADMIN"])?);
        let key = format!("Idempotency-Key: {}", fastrand::u64(..));
        let mut options = vec!["--request", method, "--header", &bearer, "--header", &key];
        options.extend(parts.flat_map(|body| ["--data-raw", body]));
        fetch(&(self.url() + path), &options).with_context(|| format!("{method} {path}"))
    }

    pub(crate) fn ask(&self, request: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.time(request)?.0)?)
    }

    /// Of all its processes together. `field` is `VmRSS` for now, or `VmHWM` for the peak.
    pub(crate) fn memory_mib(&self, field: &str) -> Result<f64> {
        let kib = |pid: u32| {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
            let kib = status.split(field).nth(1).and_then(|rest| rest.split_whitespace().nth(1));
            anyhow::Ok(kib.context("a process has ended")?.parse::<f64>()?)
        };
        Ok(self.nodes.iter().filter_map(|node| node.process.id()).map(kib).sum::<Result<f64>>()? / 1024.0)
    }
}

/// Gives the body of a good answer, and its seconds without those of starting curl.
pub(crate) fn fetch(url: &str, options: &[&str]) -> Result<(String, f64)> {
    let mut curl = Command::new(Program::Curl.path()?);
    curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--write-out", "\n%{time_total}", url]);
    let output = run(curl.args(options))?;
    let (body, seconds) = output.rsplit_once('\n').context("curl gave no time")?;
    Ok((body.to_owned(), seconds.parse()?))
}
