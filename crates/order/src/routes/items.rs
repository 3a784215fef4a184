use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use sellout_contract::{Code, Item, ItemTerms, Page, Sku};
use sellout_runtime::web::{Admin, Body, Named, Paging, Problem, Query};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shop, WithShop};
use crate::rules::Command;
use crate::store::{self, ItemRow};

pub(super) fn routes() -> OpenApiRouter<Arc<Shop>> {
    OpenApiRouter::new().routes(routes!(list_items)).routes(routes!(get_item)).routes(routes!(put_item))
}

/// List items
#[utoipa::path(get, path = "/api/items", tag = "Items", params(Paging), security(()),
    responses((status = 200, description = "A page of items", body = Page<Item>)))]
async fn list_items(State(shop): WithShop, Query(paging): Query<Paging>) -> Result<Json<Page<Item>>, Problem> {
    let (after, limit) = (paging.after_name()?, paging.limit);
    let rows = shop.db.read(move |tx| store::items(tx, after, limit + 1)).await?;
    let page = Page::of(rows, limit, |item| item.sku.to_cursor());
    let available = shop.stock.available(page.data.iter().map(|item| item.sku.clone()).collect()).await;
    Ok(Json(page.map(|row| with_stock(row, available.as_deref()))))
}

/// Get an item
#[utoipa::path(get, path = "/api/items/{sku}", tag = "Items", params(("sku" = String, Path)), security(()),
    responses((status = 200, description = "The item", body = Item)))]
async fn get_item(State(shop): WithShop, Named(sku): Named<Sku>) -> Result<Json<Item>, Problem> {
    let (found, available) = tokio::join!(shop.items.load(vec![sku.clone()]), shop.stock.available(vec![sku.clone()]));
    let row = found?.get(&sku).cloned().ok_or_else(|| Code::NotFound.because(format!("there is no item {sku:?}")))?;
    Ok(Json(with_stock(row, available.as_deref())))
}

/// Create an item, or change its name and price
///
/// It never touches quantities: adjust the stock for that.
#[utoipa::path(put, path = "/api/admin/items/{sku}", tag = "Items", params(("sku" = String, Path)), request_body = ItemTerms,
    responses((status = 200, description = "The item", body = Item)))]
async fn put_item(
    State(shop): WithShop,
    _: Admin,
    Named(sku): Named<Sku>,
    Body(terms): Body<ItemTerms>,
) -> Result<Json<Item>, Problem> {
    shop.writer.submit(Command::PutItem(sku.clone(), terms.clone())).await?;
    let available = shop.stock.available(vec![sku.clone()]).await;
    Ok(Json(with_stock(ItemRow { sku, name: terms.name, price: terms.price }, available.as_deref())))
}

fn with_stock(ItemRow { sku, name, price }: ItemRow, available: Option<&BTreeMap<Sku, i64>>) -> Item {
    Item { available: available.and_then(|units| units.get(&sku).copied()), sku, name, price }
}
