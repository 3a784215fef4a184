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
use prometheus_client::registry::Registry;
use sellout_bus::Bus;
use sellout_contract::Service;
use sellout_runtime::web::with_fallbacks;
use sellout_runtime::{Breaker, Peer, Probe};
use serde_json::json;
use tokio_util::sync::CancellationToken;

pub(super) struct Health {
    pub(super) probes: Vec<(Service, Probe)>,
    pub(super) runs_gateway: bool,
    pub(super) bus: Arc<dyn Bus>,
    pub(super) breakers: Vec<Arc<Breaker>>,
    pub(super) metrics: Registry,
    pub(super) stopping: CancellationToken,
}

impl Health {
    pub(super) const PATHS: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

    pub(super) fn into_peer(self) -> Peer {
        let [healthz, readyz, metrics] = Self::PATHS;
        let routes = Router::new().route(healthz, get("ok\n")).route(readyz, get(ready)).route(metrics, get(scrape));
        Peer::new(with_fallbacks(routes.with_state(Arc::new(self))))
    }
}

/// A process that takes orders is ready if it can do that, whatever else is down. Any other has to be able to settle them.
async fn ready(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let troubles =
        join_all(health.probes.iter().map(async |(service, probe)| (*service, probe.check().await.err()))).await;
    let (troubles, broker): (BTreeMap<_, _>, _) = (troubles.into_iter().collect(), health.bus.trouble());
    let can_work = match troubles.get(&Service::Order) {
        Some(trouble) => trouble.is_none(),
        None => health.runs_gateway || (broker.is_none() && troubles.values().all(Option::is_none)),
    };
    let stopping = health.stopping.is_cancelled();
    let ready = can_work && !stopping;

    let or_ok = |trouble: Option<String>| trouble.unwrap_or_else(|| "ok".to_owned());
    let roles: BTreeMap<_, _> = troubles.into_iter().map(|(service, trouble)| (service, or_ok(trouble))).collect();
    let state = |breaker: &Arc<Breaker>| (breaker.name, if breaker.is_open() { "open" } else { "closed" });
    let breakers: BTreeMap<_, _> = health.breakers.iter().map(state).collect();
    let body =
        json!({"ready": ready, "stopping": stopping, "roles": roles, "broker": or_ok(broker), "breakers": breakers});
    (if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(body))
}

async fn scrape(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &health.metrics).expect("a string takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
