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
use sellout_contract::Service;
use sellout_runtime::web::with_fallbacks;
use sellout_runtime::{Probe, Running};
use serde_json::json;
use tokio_util::sync::CancellationToken;

struct Health {
    probes: Vec<(Service, Probe)>,
    metrics: Registry,
    stopping: CancellationToken,
}

pub(super) fn routes(services: &[Running], metrics: Registry, stopping: CancellationToken) -> Router {
    let probes = services.iter().map(|running| (running.service, running.probe.clone())).collect();
    let routes =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(scrape));
    with_fallbacks(routes.with_state(Arc::new(Health { probes, metrics, stopping })))
}

async fn ready(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let outcomes = join_all(health.probes.iter().map(async |(service, probe)| (*service, probe.check().await))).await;
    let stopping = health.stopping.is_cancelled();
    let ready = !stopping && outcomes.iter().all(|(_, outcome)| outcome.is_ok());
    let describe =
        |(service, outcome): (Service, Result<(), String>)| (service, outcome.err().unwrap_or_else(|| "ok".to_owned()));
    let roles: BTreeMap<_, _> = outcomes.into_iter().map(describe).collect();
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({"ready": ready, "stopping": stopping, "roles": roles})))
}

async fn scrape(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &health.metrics).expect("a string takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
