//! A shop in a temporary folder, for `demo` and `bench`. It shares no data and no secret with a real one.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use axum::http::Uri;
use clap::ValueEnum;
use sellout_bench::{Load, Report, Scenario, Shop};
use sellout_contract::Secret;
use sellout_gateway::Tokens;
use sellout_runtime::Peer;
use tempfile::TempDir;

use super::local_url;
use crate::data_dir::generate_secret;
use crate::server::{Role, Server};
use crate::settings::Sources;

pub(super) const ANY_LOCAL_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

pub(super) struct Throwaway {
    pub(super) url: Uri,
    pub(super) secret: Secret,
    server: Server,
    _folder: TempDir,
}

impl Throwaway {
    pub(super) async fn start(real: &Sources, listen: SocketAddr, demo: Option<Peer>) -> Result<Self> {
        let (folder, secret) = (TempDir::with_prefix("sellout-")?, generate_secret()?);
        let own = [
            ("listen", listen.to_string()),
            ("internal_listen", ANY_LOCAL_PORT.to_string()),
            ("data_dir", folder.path().to_str().context("the temporary folder's name is not UTF-8")?.to_owned()),
            ("auth.secret", String::from_utf8_lossy(secret.as_bytes()).into_owned()),
        ];
        let server = Server::start(Role::value_variants(), real.for_throwaway(own)?, demo).await?;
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

/// Runs the crowd on a thread of its own, so that it never waits behind the server's tasks. Dropping this stops it.
pub(super) async fn send_crowd(url: &Uri, secret: &Secret, scenario: &Scenario, load: Load) -> Result<Report> {
    let (url, secret, scenario) = (url.clone(), secret.clone(), scenario.clone());
    let (mut done, report) = tokio::sync::oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name("crowd".to_owned()).spawn(move || {
        runtime.block_on(async {
            let press = async { sellout_bench::run(&connect(&url, &secret)?, &scenario, load).await };
            tokio::select! {
                report = press => drop(done.send(report)),
                () = done.closed() => {}
            }
        });
    })?;
    report.await?
}
