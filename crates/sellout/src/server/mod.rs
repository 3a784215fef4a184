//! Puts the services together. This is the one place that chooses back ends.

mod health;
mod listener;
mod signals;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use prometheus_client::registry::Registry;
use sellout_bus::InProcess;
use sellout_contract::Service;
use sellout_db::{Db, Location};
use sellout_gateway::{Gateway, Tokens};
use sellout_runtime::{Host, Peers, Running};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use self::listener::{Listener, Serving};
pub(crate) use self::signals::Signals;
use crate::data_dir::DataDir;
use crate::settings::Settings;

/// Whatever is left after this is safe in the outboxes, and goes out after the next start.
const SETTLE_WITHIN: Duration = Duration::from_secs(10);

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    public: Serving,
    internal: Serving,
    services: Vec<Running>,
    stopping: CancellationToken,
    _data_dir: DataDir,
}

impl Server {
    pub(crate) async fn start(settings: &Settings) -> Result<Self> {
        let data_dir = DataDir::claim(&settings.data_dir)?;
        let databases = open_databases(settings)?;
        let secret = settings.auth.secret.clone().map_or_else(|| data_dir.secret(), Ok)?;
        let public = Listener::bind(settings.listen, &settings.capacity).context("`listen` cannot be used")?;
        let internal =
            Listener::bind(settings.internal_listen, &settings.capacity).context("`internal_listen` cannot be used")?;
        let address = public.address()?;
        tracing::info!("serving on http://{address}, with health and metrics on http://{}", internal.address()?);

        let (mut metrics, stopping) = (Registry::with_prefix("sellout"), CancellationToken::new());
        let bus = Arc::new(InProcess::expecting(databases.len()));
        let host = Host::new(bus, settings.capacity.queue.get(), stopping.clone(), &mut metrics);
        let services = start_services(&host, &databases, settings);

        let peers = Peers::new(|service| services[service as usize].peer.clone());
        let api = vec![
            sellout_order::openapi(),
            sellout_stock::openapi(),
            sellout_account::openapi(),
            sellout_points::openapi(),
        ];
        let tokens = Tokens::new(&secret);
        let gateway = Arc::new(Gateway::new(gateway_settings(settings), tokens, peers, api, &mut metrics));
        let public = public.serve(move |request, remote| {
            let gateway = gateway.clone();
            async move { gateway.handle(request, remote).await }
        });
        let health = health::routes(&services, metrics, stopping.clone());
        let internal = internal.serve(move |request, _| {
            let answer = health.clone().oneshot(request.map(Body::new));
            async move { answer.await.unwrap_or_else(|never| match never {}) }
        });
        Ok(Self { address, public, internal, services, stopping, _data_dir: data_dir })
    }

    /// Answers the requests that have arrived, lets their orders settle, and closes.
    pub(crate) async fn stop(self) {
        self.stopping.cancel();
        self.public.stop().await;
        // Twice, because an event may pass from a service that has not been looked at yet to one that has.
        let is_idle = || self.services.iter().chain(&self.services).all(Running::is_idle);
        let deadline = Instant::now() + SETTLE_WITHIN;
        while !is_idle() && Instant::now() < deadline {
            sleep(Duration::from_millis(10)).await;
        }
        self.internal.stop().await;
        for service in self.services {
            service.stop().await;
        }
    }
}

/// In the order of [`Peers::SERVICES`]. All are checked before any is changed, so newer data is left as it was.
fn open_databases(settings: &Settings) -> Result<[Db; 4]> {
    let location = Location::Folder(settings.data_dir.clone());
    let schemas = [sellout_order::SCHEMA, sellout_stock::SCHEMA, sellout_account::SCHEMA, sellout_points::SCHEMA];
    let databases = schemas.map(|schema| Db::new(&location, schema));
    for step in [Db::check, Db::migrate] {
        for (service, db) in Peers::SERVICES.iter().zip(&databases) {
            step(db).with_context(|| format!("the {service} database cannot be opened"))?;
        }
    }
    Ok(databases)
}

fn start_services(host: &Host, databases: &[Db; 4], settings: &Settings) -> Vec<Running> {
    let db = |service: Service| &databases[service as usize];
    let stock = sellout_stock::start(host, db(Service::Stock));
    let order_settings = sellout_order::Settings { precheck_timeout: settings.precheck.timeout.0 };
    let order = sellout_order::start(host, db(Service::Order), stock.peer.clone(), &order_settings);
    let account = sellout_account::start(host, db(Service::Account));
    let points = sellout_points::start(host, db(Service::Points), sellout_points::Points { per: settings.points.per });
    vec![order, stock, account, points]
}

fn gateway_settings(settings: &Settings) -> sellout_gateway::Settings {
    sellout_gateway::Settings {
        currency: settings.currency.0.0.code(),
        login_ttl: settings.auth.login_ttl.0,
        body_timeout: settings.capacity.idle_timeout.0,
        trusted_proxies: settings.trusted_proxies.0.iter().map(|network| network.0).collect(),
        per_buyer: settings.rate_limits.per_buyer,
        per_address: settings.rate_limits.per_address,
        orders: settings.rate_limits.orders,
    }
}
