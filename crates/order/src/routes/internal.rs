//! What the gateway and the audit ask. The gateway never forwards a request here.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use sellout_contract::{
    BuyerId, Finding, ItemTerms, Order, OrderId, OrderRange, OrdersWaiting, ProbeId, Resend, SaleId, SaleLot, Service,
    Sku, Time, Timeline,
};
use sellout_db::Rows;
use sellout_runtime::web::{Body, Problem};

use super::{Shop, WithShop};
use crate::rules::{Answer, Command, no_such_order};
use crate::store::{self, ItemRow, OrderFilter, PaymentRow, ProbeAnswer, Sort};

const ORDERS_PER_EXPORT: i64 = 2000;

pub(super) fn routes() -> Router<Arc<Shop>> {
    Router::new()
        .route("/internal/unknown-sku", post(unknown_sku))
        .route("/internal/items", post(items))
        .route("/internal/put-items", post(put_items))
        .route("/internal/export", post(export))
        .route("/internal/orders", post(orders))
        .route("/internal/page-end", post(page_end))
        .route("/internal/resend", post(resend))
        .route("/internal/gate", post(lease_gate))
        .route("/internal/sale-buyers", post(sale_buyers))
        .route("/internal/probe", post(send_probe))
        .route("/internal/probe-answers", post(probe_answers))
        .route("/internal/starting-by", post(starting_by))
        .route("/internal/timeline", post(timeline))
        .route("/internal/waiting", get(waiting))
        .route("/internal/lots", get(lots))
        .route("/internal/check", get(check))
}

/// The first of these SKUs that is not in the catalogue.
async fn unknown_sku(State(shop): WithShop, Body(skus): Body<Vec<Sku>>) -> Result<Json<Option<Sku>>, Problem> {
    let known = shop.items.load(skus.clone()).await?;
    Ok(Json(skus.into_iter().find(|sku| !known.contains_key(sku))))
}

async fn items(State(shop): WithShop, Body(skus): Body<Vec<Sku>>) -> Result<Json<BTreeMap<Sku, ItemTerms>>, Problem> {
    let known: Rows<ItemRow> = shop.db.read(move |tx| tx.find(skus)).await?;
    Ok(Json(known.into_iter().map(|ItemRow { sku, name, price }| (sku, ItemTerms { name, price })).collect()))
}

/// All or none.
async fn put_items(State(shop): WithShop, Body(items): Body<Vec<(Sku, ItemTerms)>>) -> Result<Json<()>, Problem> {
    shop.writer.deliver(items.into_iter().map(|(sku, terms)| Command::PutItem(sku, terms)).collect()).await?;
    Ok(Json(()))
}

async fn export(
    State(shop): WithShop,
    Body((sale, after)): Body<(Option<SaleId>, OrderId)>,
) -> Result<Json<Vec<Order>>, Problem> {
    let filter = OrderFilter { sale, status: None, buyer: None, sort: Sort::Oldest };
    let rows = shop.db.read(move |tx| store::orders(tx, &filter, Some(after), ORDERS_PER_EXPORT)).await?;
    Ok(Json(rows.into_iter().map(Order::from).collect()))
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

async fn lease_gate(State(shop): WithShop, Body(sale): Body<SaleId>) -> Result<Answer, Problem> {
    shop.writer.submit(Command::LeaseGate(sale)).await
}

async fn sale_buyers(State(shop): WithShop, Body(sale): Body<SaleId>) -> Result<Json<Vec<BuyerId>>, Problem> {
    Ok(Json(shop.db.read(move |tx| store::buyers_of(tx, &sale)).await?))
}

async fn send_probe(State(shop): WithShop, Body(sale): Body<SaleId>) -> Result<Answer, Problem> {
    shop.writer.submit(Command::SendProbe(sale)).await
}

/// The latest probe that each service has answered.
async fn probe_answers(
    State(shop): WithShop,
    Body(sale): Body<SaleId>,
) -> Result<Json<BTreeMap<Service, ProbeId>>, Problem> {
    let answers: Rows<ProbeAnswer> = shop.db.read(move |tx| tx.find([sale])).await?;
    Ok(Json(answers.iter().map(|answer| (answer.service, answer.probe)).collect()))
}

async fn starting_by(State(shop): WithShop, Body(time): Body<Time>) -> Result<Json<Vec<(SaleId, Time)>>, Problem> {
    Ok(Json(shop.db.read(move |tx| store::starting_between(tx, Time::now(), time)).await?))
}

async fn timeline(State(shop): WithShop, Body(id): Body<OrderId>) -> Result<Json<Timeline>, Problem> {
    let mut timeline: Timeline =
        shop.orders.load(vec![id]).await?.get(&id).ok_or_else(|| no_such_order(id))?.clone().into();
    timeline
        .steps
        .extend(shop.db.read(move |tx| store::payments_for(tx, id)).await?.into_iter().flat_map(PaymentRow::steps));
    Ok(Json(timeline))
}

async fn waiting(State(shop): WithShop) -> Result<Json<Vec<OrdersWaiting>>, Problem> {
    Ok(Json(shop.db.read(store::orders_waiting).await?))
}

async fn lots(State(shop): WithShop) -> Result<Json<Vec<SaleLot>>, Problem> {
    Ok(Json(shop.db.read(store::lots).await?))
}

async fn check(State(shop): WithShop) -> Result<Json<Vec<Finding>>, Problem> {
    Ok(Json(shop.db.scan(store::check).await?))
}
