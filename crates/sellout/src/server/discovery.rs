//! Tells Nacos where this process's roles are, and asks it where the others are.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::Uri;
use futures_util::future::join_all;
use sellout_contract::Service;
use sellout_nacos::{ASK_EVERY, Nacos};
use sellout_runtime::{Live, live};
use tokio::net::{UdpSocket, lookup_host};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::health::Health;

/// Time for every caller to ask Nacos once more, and to act on the answer.
const CALLERS_NOTICE_WITHIN: Duration = Duration::from_secs(2);

pub(super) struct Discovery {
    pub(super) nacos: Arc<Nacos>,
    pub(super) advertise: Option<IpAddr>,
}

pub(super) struct Registration {
    leave: CancellationToken,
    task: JoinHandle<()>,
}

impl Discovery {
    /// The service's instances, from now on.
    pub(super) fn follow(&self, service: Service) -> Live<Vec<Uri>> {
        let parse = |urls: Vec<String>| urls.iter().flat_map(|url| url.parse()).collect::<Vec<Uri>>();
        let (nacos, known) = (self.nacos.clone(), live(parse(self.nacos.remembered_instances(service.into()))));
        let followed = Arc::downgrade(&known);
        tokio::spawn(async move {
            while let Some(known) = followed.upgrade() {
                known.store(Arc::new(parse(nacos.instances(service.into()).await)));
                sleep(ASK_EVERY).await;
            }
        });
        known
    }

    /// Registers each role at its port once the process is ready, and keeps doing so, because Nacos may restart.
    pub(super) fn register(self, roles: Vec<(&'static str, SocketAddr)>, health: Arc<Health>) -> Registration {
        let leave = CancellationToken::new();
        let told_to_leave = leave.clone();
        let task = tokio::spawn(async move {
            let mut registered = Vec::new();
            told_to_leave.run_until_cancelled(self.stay_registered(&roles, &health, &mut registered)).await;
            let left = join_all(registered.iter().map(|(role, address)| self.nacos.leave(role, *address))).await;
            if left.iter().any(Result::is_ok) {
                sleep(CALLERS_NOTICE_WITHIN).await;
            }
        });
        Registration { leave, task }
    }

    async fn stay_registered(
        &self,
        roles: &[(&'static str, SocketAddr)],
        health: &Health,
        registered: &mut Vec<(&'static str, SocketAddr)>,
    ) {
        while !health.readiness().await.ready {
            sleep(ASK_EVERY / 10).await;
        }
        let mut was_fine = true;
        loop {
            let outcome = async {
                for &(role, listening) in roles {
                    let entry = (role, SocketAddr::new(self.own_address(listening).await?, listening.port()));
                    if !registered.contains(&entry) {
                        registered.push(entry);
                    }
                    self.nacos.register(role, entry.1).await?;
                }
                anyhow::Ok(())
            };
            let outcome = outcome.await;
            if let (Err(error), true) = (&outcome, std::mem::replace(&mut was_fine, outcome.is_ok())) {
                tracing::warn!("registering failed, and will be retried: {error:#}");
            }
            sleep(ASK_EVERY * 2).await;
        }
    }

    /// A process that listens on every interface is reached at the one that leads to Nacos.
    async fn own_address(&self, listening: SocketAddr) -> Result<IpAddr> {
        if let Some(known) = self.advertise.or(Some(listening.ip())).filter(|address| !address.is_unspecified()) {
            return Ok(known);
        }
        let nacos = lookup_host(self.nacos.server()).await?.find(|address| address.is_ipv4() == listening.is_ipv4());
        // Connecting a UDP socket picks the route and sends nothing.
        let socket = UdpSocket::bind((listening.ip(), 0)).await?;
        socket.connect(nacos.context("set `nacos.advertise` to this machine's address")?).await?;
        Ok(socket.local_addr()?.ip())
    }
}

impl Registration {
    /// Returns once callers have had time to go elsewhere.
    pub(super) async fn leave(self) {
        self.leave.cancel();
        self.task.await.ok();
    }
}
