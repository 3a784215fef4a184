use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::post;
use http_body_util::Full;
use sellout_contract::{Code, Service, Sku, StockAdjustments, Time};
use sellout_runtime::web::{Admin, Problem, no_such_route, parse_json, whole_body};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};
use crate::Settings;

#[derive(Serialize, ToSchema)]
struct Shop {
    /// ISO 4217.
    #[schema(example = "USD")]
    currency: &'static str,
    /// How many digits of an amount are its minor unit.
    decimals: u32,
    now: Time,
    /// Whether this is `sellout demo`.
    demo: bool,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new()
        .routes(routes!(get_shop))
        .route("/api/admin/stock", post(adjust_known_stock))
        .route("/api/admin/demo/crowd", post(send_crowd))
}

/// Get the shop's currency and clock
#[utoipa::path(get, path = "/api/shop", tag = "Items", security(()),
    responses((status = 200, description = "The shop", body = Shop)))]
async fn get_shop(State(front): WithFront) -> Json<Shop> {
    let Settings { currency, demo, .. } = &front.settings;
    Json(Shop {
        currency: currency.code(),
        decimals: sellout_files::decimals_of(*currency),
        now: Time::now(),
        demo: demo.is_some(),
    })
}

/// Stock does not know the catalogue, and would keep a misspelt SKU's units where nobody could buy them.
async fn adjust_known_stock(State(front): WithFront, _: Admin, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let body = whole_body(body).await?;
    let StockAdjustments { adjustments } = parse_json(&body)?;
    let skus: Vec<_> = adjustments.into_iter().map(|adjustment| adjustment.sku).collect();
    if let Some(sku) = front.peers[Service::Order].post::<Option<Sku>>("/internal/unknown-sku", &skus).await? {
        return Err(Code::UnknownItem.because(format!("{sku:?} is not in the catalogue; nothing was changed")).into());
    }
    Ok(front.peers[Service::Stock].send(Request::from_parts(head, Full::new(body))).await)
}

async fn send_crowd(State(front): WithFront, _: Admin, request: Request) -> Result<Response, Problem> {
    let demo = front.settings.demo.as_ref().ok_or_else(|| no_such_route(request.uri()))?;
    Ok(demo.send(request.map(|_| Full::default())).await)
}
