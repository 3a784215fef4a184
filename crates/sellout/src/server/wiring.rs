//! Puts the roles together. This is the one place that chooses between back ends.

use std::sync::Arc;

use anyhow::{Context, Result};
use prometheus_client::registry::Registry;
use sellout_bus::{Bus, InProcess, RabbitMq};
use sellout_contract::{Secret, Service};
use sellout_db::Db;
use sellout_gateway::{Gateway, Tokens};
use sellout_runtime::{Breaker, CallKey, Host, Peer, Peers, Running, Upstream};
use tokio_util::sync::CancellationToken;

use crate::settings::Settings;

/// The roles of this process, as they are being started.
pub(super) struct Wiring<'a> {
    settings: &'a Settings,
    secret: &'a Secret,
    pub(super) bus: Arc<dyn Bus>,
    pub(super) services: Vec<Running>,
    pub(super) breakers: Vec<Arc<Breaker>>,
    pub(super) metrics: Registry,
}

impl<'a> Wiring<'a> {
    pub(super) fn new(settings: &'a Settings, secret: &'a Secret) -> Self {
        let bus: Arc<dyn Bus> = match &settings.broker.url {
            None => Arc::new(InProcess::expecting(Peers::SERVICES.len())),
            Some(url) => {
                let hearing =
                    [sellout_order::HEARS, sellout_stock::HEARS, sellout_account::HEARS, sellout_points::HEARS];
                Arc::new(RabbitMq::new(url.0.clone(), Peers::SERVICES.into_iter().zip(hearing).collect()))
            }
        };
        Self {
            settings,
            secret,
            bus,
            services: Vec::new(),
            breakers: Vec::new(),
            metrics: Registry::with_prefix("sellout"),
        }
    }

    pub(super) fn start_services(&mut self, databases: &[(Service, Db)], stopping: CancellationToken) -> Result<()> {
        let host = Host::new(self.bus.clone(), self.settings.capacity.queue.get(), stopping, &mut self.metrics);
        // Backwards, because the order service needs stock's peer.
        for (service, db) in databases.iter().rev() {
            let running = match service {
                Service::Order => {
                    let precheck = &self.settings.precheck;
                    let precheck_breaker = self.breaker("precheck", precheck.breaker_settings());
                    let settings = sellout_order::Settings { precheck_timeout: precheck.timeout.0, precheck_breaker };
                    sellout_order::start(&host, db, self.peer(Service::Stock, false)?, &settings)
                }
                Service::Stock => sellout_stock::start(&host, db),
                Service::Account => sellout_account::start(&host, db),
                Service::Points => {
                    sellout_points::start(&host, db, sellout_points::Points { per: self.settings.points.per })
                }
            };
            self.services.push(running);
        }
        Ok(())
    }

    pub(super) fn start_gateway(&mut self) -> Result<Gateway> {
        let peers = Peers::SERVICES.iter().map(|&service| self.peer(service, true)).collect::<Result<Vec<_>>>()?;
        let peers = Peers::new(|service| peers[service as usize].clone());
        let api = vec![
            sellout_order::openapi(),
            sellout_stock::openapi(),
            sellout_account::openapi(),
            sellout_points::openapi(),
        ];
        let Settings { currency, auth, capacity, trusted_proxies, rate_limits, .. } = self.settings;
        let settings = sellout_gateway::Settings {
            currency: currency.0.0.code(),
            login_ttl: auth.login_ttl.0,
            body_timeout: capacity.idle_timeout.0,
            trusted_proxies: trusted_proxies.0.iter().map(|network| network.0).collect(),
            per_buyer: rate_limits.per_buyer,
            per_address: rate_limits.per_address,
            orders: rate_limits.orders,
        };
        Ok(Gateway::new(settings, Tokens::new(self.secret), peers, api, &mut self.metrics))
    }

    /// A service of this process is called directly, unless `upstreams` says otherwise.
    fn peer(&mut self, service: Service, with_breaker: bool) -> Result<Peer> {
        let upstreams = &self.settings.upstreams;
        let urls = upstreams.urls_of(service);
        if let Some(local) = self.services.iter().find(|running| running.service == service && urls.is_empty()) {
            return Ok(local.peer.clone());
        }
        let breaker = with_breaker.then(|| self.breaker(service.into(), upstreams.breaker_settings()));
        let upstream =
            Upstream { service, urls, key: CallKey::derive(self.secret), timeout: upstreams.timeout.0, breaker };
        upstream.into_peer().with_context(|| format!("`upstreams.{service}` cannot be used"))
    }

    fn breaker(&mut self, name: &'static str, settings: sellout_runtime::BreakerSettings) -> Arc<Breaker> {
        self.breakers.push_mut(Arc::new(Breaker::new(name, settings))).clone()
    }
}
