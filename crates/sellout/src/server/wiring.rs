//! Puts the roles together. This is the one place that chooses between back ends.

use std::sync::Arc;

use anyhow::{Context, Result};
use prometheus_client::registry::Registry;
use sellout_bus::{Bus, InProcess, RabbitMq};
use sellout_contract::{Secret, Service};
use sellout_db::Db;
use sellout_gateway::{Gateway, RateLimits, Sampling, ShopLogin, Surroundings};
use sellout_order::PrecheckControls;
use sellout_redis::Redis;
use sellout_runtime::observe::Metrics;
use sellout_runtime::{
    Breaker, CallKey, Controls, Host, Live, Peer, Peers, Roster, Rule, Running, Upstream, UpstreamSettings,
    derive_number, live,
};
use sellout_telemetry::{Exporters, logs};
use tokio_util::sync::CancellationToken;

use super::discovery::Discovery;
use super::plan::Plan;
use crate::settings::{Settings, Update, check_override};

pub(super) type Follower = Box<dyn Fn(&Update) + Send + Sync>;

/// The roles of this process, as they are being started.
pub(super) struct Wiring<'a> {
    first: &'a Update,
    secret: &'a Secret,
    discovery: Option<&'a Discovery>,
    stopping: CancellationToken,
    pub(super) bus: Arc<dyn Bus>,
    pub(super) redis: Option<Redis>,
    pub(super) services: Vec<Running>,
    pub(super) controls: Arc<Controls>,
    pub(super) registry: Registry,
    metrics: Metrics,
    pub(super) exporters: Exporters,
    /// Each has to be told of every edit to the settings.
    pub(super) followers: Vec<Follower>,
}

impl<'a> Wiring<'a> {
    pub(super) fn new(
        first: &'a Update,
        secret: &'a Secret,
        plan: &Plan,
        discovery: Option<&'a Discovery>,
        stopping: CancellationToken,
    ) -> Result<Self> {
        let bus: Arc<dyn Bus> = match &first.settings.broker {
            None => Arc::new(InProcess::expecting(plan.services.len())),
            Some(broker) => {
                let hearing =
                    [sellout_order::HEARS, sellout_stock::HEARS, sellout_account::HEARS, sellout_points::HEARS];
                let notify = (!first.settings.webhooks.is_empty()).then_some((Service::Notify, sellout_notify::HEARS));
                Arc::new(RabbitMq::new(
                    broker.url.0.clone(),
                    Peers::SERVICES.into_iter().zip(hearing).chain(notify).collect(),
                ))
            }
        };
        let (mut registry, tracing) = (Registry::with_prefix("sellout"), &first.settings.tracing);
        let [zipkin, otlp] = [&tracing.zipkin_url, &tracing.otlp_url].map(|url| Some(url.as_ref()?.0.0.clone()));
        Ok(Self {
            first,
            secret,
            discovery,
            stopping,
            bus,
            redis: None,
            services: Vec::new(),
            controls: Arc::default(),
            metrics: Metrics::register(&mut registry),
            registry,
            exporters: Exporters::new(zipkin, otlp)?,
            followers: vec![Box::new(|update| logs::configure(update.settings.log))],
        })
    }

    pub(super) fn start_services(&mut self, databases: &[(Service, Db)]) -> Result<()> {
        let Settings { capacity, points, orders, webhooks, .. } = &self.first.settings;
        let tracer = |(service, _): &(Service, Db)| Ok((*service, self.exporters.tracer_for(service.into())?));
        let host = Host {
            tracers: databases.iter().map(tracer).collect::<Result<_>>()?,
            bus: self.bus.clone(),
            controls: self.controls.clone(),
            queue_capacity: capacity.queue.get(),
            stopping: self.stopping.clone(),
            metrics: self.metrics.clone(),
        };
        // Backwards, because the order service needs stock's peer.
        for (service, db) in databases.iter().rev() {
            let running = match service {
                Service::Order => sellout_order::start(
                    &host,
                    db,
                    self.peer(Service::Stock, None)?.0,
                    self.precheck_controls(),
                    orders.external_hold(),
                ),
                Service::Stock => {
                    sellout_stock::start(&host, db, self.rule("flow.deductions", |settings| settings.flow.deductions))
                }
                Service::Account => sellout_account::start(&host, db),
                Service::Points => sellout_points::start(&host, db, sellout_points::Points { per: points.per }),
                Service::Notify => sellout_notify::start(
                    &host,
                    db,
                    webhooks.iter().map(|(name, hook)| hook.endpoint(name)).collect::<Result<_>>()?,
                )?,
            };
            self.services.push(running);
        }
        Ok(())
    }

    pub(super) async fn start_gateway(&mut self, port: u16, demo: Option<Peer>) -> Result<Gateway> {
        let mut peers = Vec::new();
        for service in Peers::SERVICES.into_iter().chain(self.reaches_notify().then_some(Service::Notify)) {
            let breaker = Breaker::new(service.into(), self.follow(|settings| settings.upstreams.breaker.into()));
            peers.push((service, self.peer(service, Some(self.controls.add_breaker(breaker)))?));
        }
        let redis = self.first.settings.redis.as_ref();
        self.redis =
            redis.map(|redis| Redis::connect(redis.url.0.clone(), derive_number(self.secret, "keys in Redis")));
        let settings = self.gateway_settings(port, demo);
        let surroundings = Surroundings {
            services: peers,
            api: vec![
                sellout_order::openapi(),
                sellout_stock::openapi(),
                sellout_account::openapi(),
                sellout_points::openapi(),
            ],
            redis: self.redis.clone(),
            controls: self.controls.clone(),
            registry: &mut self.registry,
            metrics: self.metrics.clone(),
            tracer: self.exporters.tracer_for("gateway")?,
            stopping: self.stopping.clone(),
        };
        Ok(Gateway::start(settings, surroundings).await)
    }

    fn reaches_notify(&self) -> bool {
        let Settings { upstreams, webhooks, .. } = &self.first.settings;
        self.services.iter().any(|running| running.service == Service::Notify)
            || !upstreams.urls_of(Service::Notify).is_empty()
            || (self.discovery.is_some() && !webhooks.is_empty())
    }

    fn gateway_settings(&mut self, port: u16, demo: Option<Peer>) -> sellout_gateway::Settings {
        let Settings { currency, auth, capacity, .. } = &self.first.settings;
        sellout_gateway::Settings {
            name: format!("{}:{port}", rustix::system::uname().nodename().to_string_lossy()),
            currency: currency.0.0,
            check_override,
            demo,
            secret: self.secret.clone(),
            login_ttl: auth.login_ttl.0,
            body_timeout: capacity.idle_timeout.0,
            shop_login: self.follow(|Settings { auth, .. }| ShopLogin {
                secret: auth.buyer_secret.clone(),
                jwks_url: auth.jwks_url.as_ref().map(|url| url.0.0.clone()),
                issuer: auth.issuer.clone(),
                audience: auth.audience.clone(),
            }),
            rate_limits: RateLimits {
                per_buyer: self.follow(|settings| settings.rate_limits.per_buyer),
                per_address: self.follow(|settings| settings.rate_limits.per_address),
                orders: self.follow(|settings| settings.rate_limits.orders),
            },
            trusted_proxies: self
                .follow(|settings| settings.trusted_proxies.0.iter().map(|network| network.0).collect()),
            cors_origins: self
                .follow(|settings| settings.cors_origins.0.iter().map(|origin| origin.0.clone()).collect()),
            sampling: self.follow(|Settings { tracing, .. }| Sampling {
                share: tracing.sample.0,
                trusted_callers: tracing.trusted_callers.0.iter().map(|network| network.0).collect(),
            }),
            in_force: self.follow_updates(|update| update.report.clone()),
        }
    }

    fn precheck_controls(&mut self) -> PrecheckControls {
        let breaker = Breaker::new("precheck", self.follow(|settings| settings.precheck.breaker.into()));
        PrecheckControls {
            timeout: self.follow(|settings| settings.precheck.timeout.0),
            breaker: self.controls.add_breaker(breaker),
            flow: self.rule("flow.prechecks", |settings| settings.flow.prechecks),
        }
    }

    fn peer(&mut self, service: Service, breaker: Option<Arc<Breaker>>) -> Result<(Peer, Roster)> {
        let local = self.services.iter().find(|running| running.service == service).map(|running| running.peer.clone());
        let discovered =
            self.discovery.filter(|_| local.is_none()).map_or_default(|discovery| discovery.follow(service));
        let settings = self.follow(move |Settings { upstreams, .. }| UpstreamSettings {
            urls: upstreams.urls_of(service),
            timeout: upstreams.timeout.0,
        });
        let upstream = Upstream { service, settings, discovered, local, key: CallKey::derive(self.secret), breaker };
        upstream.start().with_context(|| format!("`upstreams.{service}` cannot be used"))
    }

    fn rule(&mut self, name: &'static str, rate: fn(&Settings) -> u32) -> Arc<Rule> {
        let rate = self.follow(rate);
        self.controls.add_rule(Rule::new(name, rate, 0))
    }

    /// A value that keeps up with edits to the settings.
    fn follow<T: Send + Sync + 'static>(&mut self, pick: impl Fn(&Settings) -> T + Send + Sync + 'static) -> Live<T> {
        self.follow_updates(move |update| pick(&update.settings))
    }

    fn follow_updates<T: Send + Sync + 'static>(
        &mut self,
        pick: impl Fn(&Update) -> T + Send + Sync + 'static,
    ) -> Live<T> {
        let value = live(pick(self.first));
        let followed = value.clone();
        self.followers.push(Box::new(move |update| followed.store(Arc::new(pick(update)))));
        value
    }
}
