//! What the gateway and the audit ask. The gateway never forwards a request here.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use sellout_contract::{Finding, Order, OrderId, OrderRange, Resend, SaleLot, Sku};
use sellout_runtime::web::{Body, Problem};

use super::{Shop, WithShop};
use crate::store;

pub(super) fn routes() -> Router<Arc<Shop>> {
    Router::new()
        .route("/internal/unknown-sku", post(unknown_sku))
        .route("/internal/orders", post(orders))
        .route("/internal/page-end", post(page_end))
        .route("/internal/resend", post(resend))
        .route("/internal/lots", get(lots))
        .route("/internal/check", get(check))
}

/// The first of these SKUs that is not in the catalogue.
async fn unknown_sku(State(shop): WithShop, Body(skus): Body<Vec<Sku>>) -> Result<Json<Option<Sku>>, Problem> {
    let known = shop.items.load(skus.clone()).await?;
    Ok(Json(skus.into_iter().find(|sku| !known.contains_key(sku))))
}

async fn orders(State(shop): WithShop, Body(range): Body<OrderRange>) -> Result<Json<Vec<Order>>, Problem> {
    let rows = shop.db.read(move |tx| store::orders_in(tx, range)).await?;
    Ok(Json(rows.into_iter().map(Order::from).collect()))
}

async fn page_end(State(shop): WithShop, Body(range): Body<OrderRange>) -> Result<Json<Option<OrderId>>, Problem> {
    Ok(Json(shop.db.read(move |tx| store::page_end(tx, range)).await?))
}

/// Returns how many were sent again.
async fn resend(State(shop): WithShop, Body(wanted): Body<Resend>) -> Json<u64> {
    Json(crate::resend::send_again(&shop.writer, wanted).await)
}

async fn lots(State(shop): WithShop) -> Result<Json<Vec<SaleLot>>, Problem> {
    Ok(Json(shop.db.read(store::lots).await?))
}

async fn check(State(shop): WithShop) -> Result<Json<Vec<Finding>>, Problem> {
    Ok(Json(shop.db.scan(store::check).await?))
}
