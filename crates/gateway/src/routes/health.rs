use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures_util::future::join_all;
use sellout_contract::{OrdersWaiting, SaleId, Service, ServiceStats, Time};
use sellout_runtime::Peer;
use sellout_runtime::web::{Admin, Named};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};
use crate::pulse::Sample;

/// A little longer than an instance waits for its own database.
const ANSWER_WITHIN: Duration = Duration::from_millis(2500);

#[derive(Serialize, ToSchema)]
struct Health {
    roles: BTreeMap<&'static str, RoleHealth>,
    waiting: Vec<OrdersWaiting>,
}

/// A figure is null where it cannot be had.
#[derive(Default, Serialize, ToSchema)]
struct RoleHealth {
    instances: Vec<InstanceHealth>,
    outbox_pending: Option<i64>,
    outbox_age_ms: Option<u64>,
    dead_letters: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct InstanceHealth {
    name: String,
    /// Whether it can do its own job.
    ready: bool,
    /// One that is ready may still have some, such as a broker that is down.
    trouble: Option<String>,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(get_health)).routes(routes!(get_pulse))
}

/// Get how each role and its instances stand
#[utoipa::path(get, path = "/api/admin/health", tag = "Books", responses((status = 200, description = "The roles", body = Health)))]
async fn get_health(State(front): WithFront, _: Admin) -> Json<Health> {
    let of_service = async |(service, peer): (Service, &Peer)| {
        let instances =
            join_all(front.rosters[&service].instances().into_iter().map(|(name, peer)| instance(name, peer)));
        let (instances, stats) = tokio::join!(instances, ask::<ServiceStats>(peer, "/internal/stats"));
        let age = |stats: &ServiceStats| {
            stats.backlog.oldest().map_or(0, |since| Time::now().since(since).as_millis() as u64)
        };
        let stats = stats.ok();
        let (outbox_pending, dead_letters) =
            stats.as_ref().map(|stats| (stats.backlog.outbox_pending(), stats.dead_letters)).unzip();
        (service.into(), RoleHealth { instances, outbox_pending, outbox_age_ms: stats.as_ref().map(age), dead_letters })
    };
    let (services, waiting) = tokio::join!(
        join_all(front.peers.iter().map(of_service)),
        ask(&front.peers[Service::Order], "/internal/waiting")
    );
    let redis = front.gates.redis_trouble().map(|cause| format!("Redis: {cause}"));
    let gateway = |name: &String| InstanceHealth {
        name: name.clone(),
        ready: true,
        trouble: redis.clone().filter(|_| *name == front.settings.name),
    };
    let gateways =
        RoleHealth { instances: front.gateways.lock().iter().map(gateway).collect(), ..RoleHealth::default() };
    Json(Health {
        roles: services.into_iter().chain([("gateway", gateways)]).collect(),
        waiting: waiting.unwrap_or_default(),
    })
}

async fn instance(name: String, peer: Peer) -> InstanceHealth {
    let (ready, trouble) = ask(&peer, "/internal/condition").await.unwrap_or_else(|cause| (false, Some(cause)));
    InstanceHealth { name, ready, trouble }
}

async fn ask<T: DeserializeOwned>(peer: &Peer, path: &str) -> Result<T, String> {
    timeout(ANSWER_WITHIN, peer.get(path))
        .await
        .map_err(|_| "it does not answer")?
        .map_err(|refusal| refusal.to_string())
}

/// Get a sale's orders, refusals and latency for each of the last 120 seconds
///
/// They are those of all gateways together. Latencies are rounded up, by a fifth at most.
#[utoipa::path(get, path = "/api/admin/sales/{id}/pulse", tag = "Sales", params(("id" = String, Path)),
    responses((status = 200, description = "The samples, oldest first", body = Vec<Sample>)))]
async fn get_pulse(State(front): WithFront, _: Admin, Named(sale): Named<SaleId>) -> Json<Vec<Sample>> {
    Json(front.pulse.of(&sale))
}
