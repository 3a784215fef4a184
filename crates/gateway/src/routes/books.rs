use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use futures_util::FutureExt;
use futures_util::future::join_all;
use sellout_contract::{AuditReport, OrderId, Service, ServiceStats, Stats, Status, Timeline};
use sellout_runtime::web::{Admin, Named, Problem};
use strum::VariantArray;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new()
        .routes(routes!(get_stats))
        .routes(routes!(audit))
        .routes(routes!(repair))
        .routes(routes!(get_timeline))
}

/// Get current figures
#[utoipa::path(get, path = "/api/admin/stats", tag = "Books", responses((status = 200, description = "The figures", body = Stats)))]
async fn get_stats(State(front): WithFront, _: Admin) -> Json<Stats> {
    let all =
        join_all(front.peers.iter().map(|(_, peer)| peer.get::<ServiceStats>("/internal/stats").map(Result::ok))).await;
    let count =
        |service: Service, name: &str| Some(all[service as usize].as_ref()?.counts.get(name).copied().unwrap_or(0));
    let total = |figure: fn(&ServiceStats) -> i64| all.iter().map(|stats| stats.as_ref().map(figure)).sum();
    Json(Stats {
        orders: Status::VARIANTS.iter().map(|&status| Some((status, count(Service::Order, status.into())?))).collect(),
        points_issued: count(Service::Points, Stats::POINTS_ISSUED),
        outbox_pending: total(|stats| stats.backlog.outbox_pending()),
        dead_letters: total(|stats| stats.dead_letters),
    })
}

/// Check that the books agree
///
/// It is safe during a sale. It takes time in proportion to the orders that are stored.
#[utoipa::path(get, path = "/api/admin/audit", tag = "Books",
    responses((status = 200, description = "What was found", body = AuditReport)))]
async fn audit(State(front): WithFront, _: Admin) -> Result<Json<AuditReport>, Problem> {
    let _turn = front.auditing.lock().await;
    Ok(Json(sellout_audit::audit(&front.peers).await?))
}

/// Mend what a broker has lost
///
/// Sends again every order and sale that a ledger has not heard of, and audits again. It changes no book by hand.
#[utoipa::path(post, path = "/api/admin/audit/repair", tag = "Books",
    responses((status = 200, description = "What is still found afterwards", body = AuditReport)))]
async fn repair(State(front): WithFront, _: Admin) -> Result<Json<AuditReport>, Problem> {
    let _turn = front.auditing.lock().await;
    Ok(Json(sellout_audit::repair(&front.peers).await?))
}

/// Get an order's timeline
///
/// Each stored step, and where whatever it still waits for has got to. It is there whether or not the order was traced.
#[utoipa::path(get, path = "/api/admin/orders/{id}/timeline", tag = "Orders", params(("id" = String, Path)),
    responses((status = 200, description = "The timeline", body = Timeline)))]
async fn get_timeline(State(front): WithFront, _: Admin, Named(id): Named<OrderId>) -> Result<Json<Timeline>, Problem> {
    Ok(Json(sellout_audit::timeline(&front.peers, id).await?))
}
