//! The settings for what lies outside this process.

use std::num::NonZeroUsize;
use std::time::Duration;

use axum::http::Uri;
use sellout_bus::BrokerUrl;
use sellout_contract::{Service, Span};
use sellout_db::Location;
use sellout_runtime::BreakerSettings;
use serde::Deserialize;

use super::values::{BaseUrl, List, Parsed, Share};

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Database {
    url: Option<Parsed<Location>>,
    order_url: Option<Parsed<Location>>,
    stock_url: Option<Parsed<Location>>,
    account_url: Option<Parsed<Location>>,
    points_url: Option<Parsed<Location>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Broker {
    pub(crate) url: Option<Parsed<BrokerUrl>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Upstreams {
    order: List<BaseUrl>,
    stock: List<BaseUrl>,
    account: List<BaseUrl>,
    points: List<BaseUrl>,
    pub(crate) timeout: Span,
    breaker: Breaker,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Precheck {
    pub(crate) timeout: Span,
    breaker: Breaker,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Breaker {
    window: Option<NonZeroUsize>,
    error_share: Option<Share>,
    slow_share: Option<Share>,
    slow_call: Option<Span>,
    probe_every: Option<Span>,
}

impl Database {
    pub(crate) fn location_of(&self, service: Service) -> Option<Location> {
        let own = match service {
            Service::Order => &self.order_url,
            Service::Stock => &self.stock_url,
            Service::Account => &self.account_url,
            Service::Points => &self.points_url,
        };
        own.as_ref().or(self.url.as_ref()).map(|url| url.0.clone())
    }
}

impl Upstreams {
    pub(crate) fn urls_of(&self, service: Service) -> Vec<Uri> {
        let urls = match service {
            Service::Order => &self.order,
            Service::Stock => &self.stock,
            Service::Account => &self.account,
            Service::Points => &self.points,
        };
        urls.0.iter().map(|url| url.0.clone()).collect()
    }

    /// While this breaker is open no orders are taken, so it probes often. An order that waited out its precheck is not slow.
    pub(crate) fn breaker_settings(&self) -> BreakerSettings {
        self.breaker.or(Duration::from_secs(3), Duration::from_secs(1))
    }
}

impl Precheck {
    pub(crate) fn breaker_settings(&self) -> BreakerSettings {
        self.breaker.or(Duration::from_secs(1), Duration::from_secs(5))
    }
}

impl Breaker {
    fn or(&self, slow_call: Duration, probe_every: Duration) -> BreakerSettings {
        BreakerSettings {
            window: self.window.unwrap_or(const { NonZeroUsize::new(20).unwrap() }),
            error_share: self.error_share.map_or(0.5, |share| share.0),
            slow_share: self.slow_share.map_or(0.5, |share| share.0),
            slow_call: self.slow_call.map_or(slow_call, |span| span.0),
            probe_every: self.probe_every.map_or(probe_every, |span| span.0),
        }
    }
}

impl Default for Upstreams {
    fn default() -> Self {
        let [order, stock, account, points] = Default::default();
        Self { order, stock, account, points, timeout: Span(Duration::from_secs(5)), breaker: Breaker::default() }
    }
}

impl Default for Precheck {
    fn default() -> Self {
        Self { timeout: Span(Duration::from_secs(2)), breaker: Breaker::default() }
    }
}
