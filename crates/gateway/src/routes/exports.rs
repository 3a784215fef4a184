use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use sellout_contract::{Order, OrderId, Refusal, Sale, SaleId, Service};
use sellout_files::{orders_csv, orders_csv_header};
use sellout_runtime::Peer;
use sellout_runtime::web::{Admin, Problem, Query};
use serde::Deserialize;
use tokio::task::{JoinHandle, spawn_blocking};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront, sale_path};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Selection {
    /// Only this sale's.
    sale: Option<SaleId>,
}

type NextPage = JoinHandle<Result<Vec<Order>, Refusal>>;

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(export_orders))
}

/// Export orders as CSV
///
/// Oldest first, each as it stands when its page is read. If it cannot go on, the connection is broken.
#[utoipa::path(get, path = "/api/admin/exports/orders", tag = "Files", params(Selection),
    responses((status = 200, description = "The orders", content_type = "text/csv", body = String)))]
async fn export_orders(
    State(front): WithFront,
    _: Admin,
    Query(Selection { sale }): Query<Selection>,
) -> Result<Response, Problem> {
    let (orders, currency) = (front.peers[Service::Order].clone(), front.settings.currency);
    // Before the answer begins, while a failure can still be told as one.
    match &sale {
        Some(sale) => orders.get::<Sale>(&sale_path(sale)).await.map(drop)?,
        None => orders.get::<serde_json::Value>("/internal/stats").await.map(drop)?,
    }
    let pages = stream::try_unfold(fetch(&orders, &sale, OrderId::default()), move |page| {
        let (orders, sale) = (orders.clone(), sale.clone());
        async move {
            let page = page.await??;
            // The next page is read while this one is written.
            let Some(next) = page.last().map(|last| fetch(&orders, &sale, last.id)) else { return Ok(None) };
            Ok::<_, axum::BoxError>(Some((
                Bytes::from(spawn_blocking(move || orders_csv(&page, currency)).await?),
                next,
            )))
        }
    });
    let head =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=\"orders.csv\"")];
    Ok((head, Body::from_stream(stream::iter([Ok(orders_csv_header().into())]).chain(pages))).into_response())
}

fn fetch(orders: &Peer, sale: &Option<SaleId>, after: OrderId) -> NextPage {
    let (orders, wanted) = (orders.clone(), (sale.clone(), after));
    tokio::spawn(async move { orders.post("/internal/export", &wanted).await })
}
