//! A shop in a temporary folder, for `demo` and `bench`. It shares no data and no secret with a real one.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use axum::http::Uri;
use sellout_bench::{Load, Report, Scenario, Shop};
use sellout_contract::Secret;
use sellout_gateway::Tokens;
use tempfile::TempDir;

use super::local_url;
use crate::data_dir::generate_secret;
use crate::server::{Role, Server};
use crate::settings::{Settings, Sources};

pub(super) const ANY_LOCAL_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

pub(super) struct Throwaway {
    pub(super) url: Uri,
    pub(super) secret: Secret,
    server: Server,
    _folder: TempDir,
}

impl Throwaway {
    /// It takes only the limits from `real`, so that it behaves as the real shop would and can reach nothing of it.
    pub(super) async fn start(real: Settings, listen: SocketAddr) -> Result<Self> {
        let (folder, secret) = (TempDir::with_prefix("sellout-")?, generate_secret()?);
        let Settings { currency, rate_limits, flow, precheck, points, capacity, .. } = real;
        let mut settings = Settings { currency, rate_limits, flow, precheck, points, capacity, ..Settings::default() };
        (settings.listen, settings.internal_listen) = (listen, ANY_LOCAL_PORT);
        (settings.data_dir, settings.auth.secret) = (folder.path().into(), Some(secret.clone()));
        let server = Server::start(&Role::ALL, Sources::fixed(settings)).await?;
        let url = local_url(server.public_address().context("the gateway is not running")?);
        Ok(Self { url, secret, server, _folder: folder })
    }

    pub(super) async fn stop(self) {
        self.server.stop().await;
    }
}

pub(super) fn connect(url: &Uri, secret: &Secret) -> Result<Shop> {
    Shop::new(url.clone(), Tokens::new(secret))
}

/// Runs the crowd on a thread of its own, so that it never waits behind the server's tasks.
pub(super) async fn send_crowd(url: &Uri, secret: &Secret, scenario: &Scenario, load: Load) -> Result<Report> {
    let (url, secret, scenario) = (url.clone(), secret.clone(), scenario.clone());
    let (done, report) = tokio::sync::oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name("crowd".to_owned()).spawn(move || {
        done.send(runtime.block_on(async { sellout_bench::run(&connect(&url, &secret)?, &scenario, load).await })).ok()
    })?;
    report.await?
}
