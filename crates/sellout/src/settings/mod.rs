//! Settings. Later wins: `defaults.toml`, the file, Nacos, the environment, the console.

mod layers;
mod sources;
mod values;
mod webhooks;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use axum::http::Uri;
use sellout_bus::BrokerUrl;
use sellout_contract::{Payment, Secret, Service, Span};
use sellout_db::Location;
use sellout_nacos::NacosUrl;
use sellout_redis::RedisUrl;
use sellout_runtime::BreakerSettings;
use serde::Deserialize;

pub(crate) use self::layers::check_override;
pub(crate) use self::sources::{Sources, Update};
pub(crate) use self::values::BaseUrl;
use self::values::{Chance, Currency, List, Network, Origin, Parsed, Share, Timeout, TraceLink, WebUrl, whole};

/// The keys, and the sections, whose edits take effect while the server runs.
const LIVE: &[&str] = &[
    "log.",
    "tracing.link",
    "tracing.sample",
    "tracing.trusted_callers",
    "auth.buyer_secret",
    "auth.jwks_url",
    "auth.issuer",
    "auth.audience",
    "upstreams.",
    "rate_limits.",
    "flow.",
    "precheck.",
    "trusted_proxies",
    "cors_origins",
];

/// Those that an admin may change in the console.
const CONSOLE: &[&str] = &["rate_limits.", "flow.", "precheck.", "upstreams.timeout", "upstreams.breaker."];

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Settings {
    pub(crate) listen: SocketAddr,
    pub(crate) internal_listen: SocketAddr,
    pub(crate) data_dir: PathBuf,
    pub(crate) currency: Parsed<Currency>,
    pub(crate) trusted_proxies: List<Network>,
    pub(crate) cors_origins: List<Origin>,
    pub(crate) auth: Auth,
    #[serde(default)]
    pub(crate) database: Database,
    pub(crate) broker: Option<Server<BrokerUrl>>,
    pub(crate) redis: Option<Server<RedisUrl>>,
    pub(crate) nacos: Nacos,
    pub(crate) upstreams: Upstreams,
    pub(crate) rate_limits: RateLimits,
    pub(crate) flow: Flow,
    pub(crate) precheck: Precheck,
    pub(crate) points: Points,
    pub(crate) orders: Orders,
    #[serde(default)]
    pub(crate) webhooks: BTreeMap<String, webhooks::Webhook>,
    pub(crate) capacity: Capacity,
    pub(crate) tracing: Tracing,
    pub(crate) log: sellout_telemetry::logs::Settings,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Tracing {
    pub(crate) zipkin_url: Option<Parsed<WebUrl>>,
    pub(crate) otlp_url: Option<Parsed<WebUrl>>,
    #[expect(dead_code, reason = "it is only checked here: the console reads it from the settings in force")]
    link: Option<Parsed<TraceLink>>,
    pub(crate) sample: Chance,
    pub(crate) trusted_callers: List<Network>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Auth {
    pub(crate) secret: Option<Secret>,
    pub(crate) login_ttl: Timeout,
    pub(crate) buyer_secret: Option<Secret>,
    pub(crate) jwks_url: Option<Parsed<WebUrl>>,
    pub(crate) issuer: Option<String>,
    pub(crate) audience: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Database {
    url: Option<Parsed<Location>>,
    order_url: Option<Parsed<Location>>,
    stock_url: Option<Parsed<Location>>,
    account_url: Option<Parsed<Location>>,
    points_url: Option<Parsed<Location>>,
    notify_url: Option<Parsed<Location>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(bound = "Parsed<Url>: Deserialize<'de>")]
pub(crate) struct Server<Url> {
    pub(crate) url: Parsed<Url>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Nacos {
    pub(crate) url: Option<Parsed<NacosUrl>>,
    namespace: String,
    group: String,
    data_id: String,
    /// The address at which others reach this process.
    pub(crate) advertise: Option<std::net::IpAddr>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Upstreams {
    order: List<BaseUrl>,
    stock: List<BaseUrl>,
    account: List<BaseUrl>,
    points: List<BaseUrl>,
    notify: List<BaseUrl>,
    pub(crate) timeout: Timeout,
    pub(crate) breaker: Breaker,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct RateLimits {
    #[serde(deserialize_with = "whole")]
    pub(crate) per_buyer: u32,
    #[serde(deserialize_with = "whole")]
    pub(crate) per_address: u32,
    #[serde(deserialize_with = "whole")]
    pub(crate) orders: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Flow {
    #[serde(deserialize_with = "whole")]
    pub(crate) prechecks: u32,
    #[serde(deserialize_with = "whole")]
    pub(crate) deductions: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Precheck {
    pub(crate) timeout: Timeout,
    pub(crate) breaker: Breaker,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct Breaker {
    #[serde(deserialize_with = "whole")]
    window: NonZeroUsize,
    error_share: Share,
    slow_share: Share,
    slow_call: Timeout,
    probe_every: Timeout,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Orders {
    payment: Payment,
    #[serde(deserialize_with = "sellout_contract::limits::waiting_time")]
    hold: Span,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Points {
    #[serde(deserialize_with = "whole")]
    pub(crate) per: NonZeroU32,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Capacity {
    #[serde(deserialize_with = "whole")]
    pub(crate) queue: NonZeroUsize,
    #[serde(deserialize_with = "whole")]
    pub(crate) connections: NonZeroUsize,
    pub(crate) idle_timeout: Timeout,
}

impl Default for Settings {
    fn default() -> Self {
        layers::Layers::default().resolve().expect("the defaults are valid")
    }
}

impl Orders {
    pub(crate) fn external_hold(&self) -> Option<Span> {
        (self.payment == Payment::External).then_some(self.hold)
    }
}

impl Database {
    pub(crate) fn location_of(&self, service: Service) -> Option<Location> {
        let own =
            [&self.order_url, &self.stock_url, &self.account_url, &self.points_url, &self.notify_url][service as usize];
        own.as_ref().or(self.url.as_ref()).map(|url| url.0.clone())
    }
}

impl Upstreams {
    pub(crate) fn urls_of(&self, service: Service) -> Vec<Uri> {
        [&self.order, &self.stock, &self.account, &self.points, &self.notify][service as usize]
            .0
            .iter()
            .map(|url| url.0.clone())
            .collect()
    }
}

impl From<Breaker> for BreakerSettings {
    fn from(Breaker { window, error_share, slow_share, slow_call, probe_every }: Breaker) -> Self {
        Self {
            window,
            error_share: error_share.0,
            slow_share: slow_share.0,
            slow_call: slow_call.0,
            probe_every: probe_every.0,
        }
    }
}
