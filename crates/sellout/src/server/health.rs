//! `/healthz`, `/readyz` and `/metrics`.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use futures_util::future::join_all;
use prometheus_client::encoding::text::{encode, encode_registry};
use prometheus_client::registry::Registry;
use sellout_bus::Bus;
use sellout_contract::Service;
use sellout_redis::Redis;
use sellout_runtime::web::with_fallbacks;
use sellout_runtime::{BreakerState, Controls, Peer, Probe};
use sellout_telemetry::Readings;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

pub(super) struct Health {
    pub(super) probes: Vec<(Service, Probe)>,
    pub(super) services: Vec<(Service, Peer)>,
    pub(super) runs_gateway: bool,
    pub(super) bus: Arc<dyn Bus>,
    pub(super) redis: Option<Redis>,
    pub(super) controls: Arc<Controls>,
    pub(super) registry: Registry,
    pub(super) stopping: CancellationToken,
}

/// Each part is `ok`, or what is wrong with it.
#[derive(Serialize)]
pub(super) struct Readiness {
    pub(super) ready: bool,
    stopping: bool,
    roles: BTreeMap<Service, String>,
    broker: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    redis: Option<String>,
    breakers: BTreeMap<String, BreakerState>,
}

impl Health {
    pub(super) const PATHS: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

    pub(super) fn peer(self: Arc<Self>) -> Peer {
        let [healthz, readyz, metrics] = Self::PATHS;
        let routes = Router::new().route(healthz, get("ok\n")).route(readyz, get(ready)).route(metrics, get(scrape));
        Peer::new(with_fallbacks(routes.with_state(self)))
    }

    /// A process that takes orders is ready if it can do that, whatever else is down. Any other has to be able to settle them.
    pub(super) async fn readiness(&self) -> Readiness {
        let troubles =
            join_all(self.probes.iter().map(async |(service, probe)| (*service, probe.check().await.err()))).await;
        let (troubles, broker): (BTreeMap<_, _>, _) = (troubles.into_iter().collect(), self.bus.trouble());
        let can_work = match troubles.get(&Service::Order) {
            Some(trouble) => trouble.is_none(),
            None => self.runs_gateway || (broker.is_none() && troubles.values().all(Option::is_none)),
        };
        let or_ok = |trouble: Option<String>| trouble.unwrap_or_else(|| "ok".to_owned());
        Readiness {
            ready: can_work && !self.stopping.is_cancelled(),
            stopping: self.stopping.is_cancelled(),
            roles: troubles.into_iter().map(|(service, trouble)| (service, or_ok(trouble))).collect(),
            broker: or_ok(broker),
            redis: self.redis.as_ref().map(|redis| or_ok(redis.trouble())),
            breakers: self.controls.report().breakers,
        }
    }
}

async fn ready(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let readiness = health.readiness().await;
    (if readiness.ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(readiness))
}

async fn scrape(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let roles =
        health.services.iter().map(|(service, _)| service.into()).chain(health.runs_gateway.then_some("gateway"));
    let Readings(readings) = Readings::take(&roles.collect::<Vec<_>>(), &health.services, &health.controls).await;
    let mut text = String::new();
    encode_registry(&mut text, &health.registry)
        .and_then(|()| encode(&mut text, &readings))
        .expect("a string takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
